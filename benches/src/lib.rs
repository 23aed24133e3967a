//! The benchmark models, and the work that is timed on them.
//!
//! The families are those of `peers/models.py`, drawn from another random generator.

mod families;
pub mod precision;
mod shape;
mod variants;
mod workload;

pub use shape::{BENCHMARKS, Shape};
pub use variants::{masked, with_fixed_effects};
pub use workload::{Stage, Varying, Workload};
