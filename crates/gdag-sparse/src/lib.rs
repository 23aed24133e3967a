//! The vocabulary that gdag's crates share: patterns, graphs, permutations, scalars, memory, and
//! the [`Backend`] interface between a model and whatever factorises it.

mod available;
mod backend;
mod cancellation;
mod error;
mod graph;
mod memory;
pub mod parallel;
mod pattern;
mod permutation;
mod scalar;

pub use backend::{
    Analysis, Backend, Cost, Factor, Factorised, LANES, Lanes, Ordering, Problem, Settings, mix,
    probe,
};
pub use cancellation::Cancellation;
pub use error::{Error, Result, narrow};
pub use graph::Graph;
pub use memory::{Buffer, HUGE_PAGE, Memory};
pub use pattern::Pattern;
pub use permutation::Permutation;
pub use scalar::{DoubleDouble, Scalar, log_product, two_sum, vectorised};

/// Stands for "none" in a list of indices.
pub const NONE: u32 = u32::MAX;
