//! Estimating a sparse precision matrix from samples, through its Cholesky factor.
//!
//! The samples are independent draws of `x ~ N(0, Q⁻¹)`, and `Q = R'R` with `R` sparse and upper
//! triangular. Row `i` of `R` says that `R_ii x_i + Σ R_ij x_j` is standard normal, so it is a node
//! whose *parents* are the later variables `j`. The parameter vector `θ` holds the logarithms of
//! the diagonal, then the other entries column by column, top to bottom.
//!
//! ```
//! use gdag::precision::{Estimator, FactorPattern, Graph, Order, PrecisionMatrix};
//!
//! let mut rng = gdag::seeded(1);
//! let graph = Graph::new(4, [(0, 1), (1, 2), (2, 3), (3, 0)])?;
//! let truth = PrecisionMatrix::random(&graph, &mut rng);
//! let pattern = FactorPattern::from_graph(&graph, Order::Given)?;
//! let samples = truth.factor(&pattern)?.sample(100_000, &mut rng)?;
//!
//! let estimate = Estimator::new().fit(&pattern, &samples)?;
//! assert!((estimate.precision()?.get(0, 1) - truth.get(0, 1)).abs() < 0.05);
//! # Ok::<(), gdag::precision::Error>(())
//! ```
//!
//! Indices count from 0. Work runs on the caller's rayon pool, and no result depends on its size.

mod decomposition;
mod error;
mod estimate;
mod factor;
mod graph;
mod kernel;
mod likelihood;
mod matrix;
mod moments;
mod network;
mod pattern;
mod products;
mod samples;
mod search;
mod selection;
mod triangle;

pub use error::{Error, Result, Variables};
pub use estimate::{Estimate, Estimator};
pub use factor::Factor;
pub use gdag_sparse::Error as ResourceError;
pub use graph::Graph;
pub use likelihood::{GradientCheck, Likelihood};
pub use matrix::PrecisionMatrix;
pub use moments::Mean;
pub use network::Network;
pub use pattern::{FactorPattern, Order};
pub use samples::Samples;
pub use search::Search;

/// One entry of a sparse matrix: its row, its column and its value.
pub type Entry = (usize, usize, f64);
