//! gdag's own sparse direct solver: a supernodal `L D L'` factorisation, solves and the selected
//! inverse, in parallel on the caller's rayon pool and with the same bits at any thread count.
//!
//! [`Cholesky`] offers it for a matrix of your own.

mod ascent;
mod cholesky;
mod choose;
mod contribution;
mod descent;
mod factor;
mod forward;
mod inverse;
mod kernel;
mod multipliers;
mod native;
mod schedule;
mod scratch;
mod shared;
mod structure;
mod sweep;
pub mod trace;

pub use cholesky::{Cholesky, Error};
pub use faer;
pub use gdag_sparse::{
    Cancellation, Cost, Error as ResourceError, Memory, Ordering, Permutation, Settings,
};
pub use native::Native;
pub use structure::outline;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
