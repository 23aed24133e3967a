//! Fill-reducing orders of a graph's vertices. Each function returns the vertices in the order of
//! their elimination, and the same order on every run, whatever else is running.
//!
//! This crate proposes. It cannot tell what an order costs, so choosing is left to its caller.

mod band;
mod bits;
mod cut;
mod dissection;
mod levels;
mod minimum_degree;
mod multilevel;
mod periphery;
mod queue;
mod refine;
mod search;
mod separator;

pub use band::{cuthill_mckee, front_sizes, sections};
pub use dissection::dissection;
pub use minimum_degree::minimum_degree;
pub use periphery::{Core, core};
