//! gdag's own sparse direct solver: a supernodal `L D L'` factorisation, solves and the selected
//! inverse, in parallel on the caller's rayon pool and with the same bits at any thread count.

mod analysis;
mod ascent;
mod cholesky;
mod choose;
mod descent;
mod factor;
mod inverse;
mod kernel;
mod schedule;
mod scratch;
mod shared;
mod source;
pub mod trace;

pub use analysis::{Native, outline};
pub use cholesky::{Cholesky, Error};
