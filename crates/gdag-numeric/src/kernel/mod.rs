//! Dense kernels on *windows*: runs of [`LANES`](gdag_sparse::LANES) columns in a row of a panel.
//!
//! Everything here is inlined into its caller, to get the caller's vector instructions.

// Short loops over lanes index several arrays at once, and must unroll.
#![allow(clippy::needless_range_loop)]

mod dispatch;
mod product;
mod triangular;
mod windows;

pub(crate) use dispatch::{by_width, call, enable, for_lanes, instructions, is_fast, with_simd};
pub use product::{Left, Product, Right};
pub use triangular::{Diagonal, solve_down, solve_left_to_right, solve_right_to_left};
pub use windows::{
    add, add_rows, clear, less, prefetch, rounded, store, strided, times, transpose, widened,
    window,
};
