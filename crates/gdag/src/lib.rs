//! Exact Bayesian computation in large linear Gaussian DAG models.
//!
//! Write a [`Model`] node by node, condition it with a [`Solver`], and ask the [`Posterior`] for
//! means, variances, draws and the marginal likelihood. [`Fit`] estimates the model's parameters.
//! Means, variances and the likelihood are right to 1e-6, or the call fails and says why.
//!
//! ```
//! use gdag::{Flat, Model, Sd, Solver};
//!
//! // A random walk, seen with noise and one gap.
//! let mut model = Model::new();
//! let mut levels = vec![model.latent(0.0, Flat)];
//! for (t, reading) in [Some(1.0), None, Some(3.0)].into_iter().enumerate() {
//!     levels.push(model.latent(levels[t], Sd(1.0)));
//!     if let Some(value) = reading {
//!         model.observe(value, levels[t + 1], Sd(1.0));
//!     }
//! }
//!
//! let mut solver = Solver::new();
//! let mut posterior = solver.posterior(&model)?;
//! assert!((posterior.mean(levels[2])? - 2.0).abs() < 1e-12);
//! assert!((posterior.variance(levels[2])? - 1.0).abs() < 1e-12);
//! # Ok::<(), gdag::Error>(())
//! ```

mod approximation;
mod blocks;
pub mod components;
mod draw;
mod engine;
mod error;
mod family;
mod fit;
mod model;
mod posterior;
pub mod precision;
mod rows;
pub mod sampling;
mod solver;
mod system;

pub use approximation::{Approximation, WarmStart};
pub use draw::{Draw, accept, seeded};
pub use error::{Error, Label, Result};
pub use family::{Density, Family, Link, Real, Response};
pub use fit::{Adequacy, Effect, Estimates, EstimatesRecord, Fit, Trial};
pub use gdag_infer::sample::Design;
pub use gdag_infer::{Convergence, LowerMaximum, Prior, Standing, Support};
pub use gdag_mesh as mesh;
pub use gdag_sparse::{Cancellation, Cost, Ordering};
pub use model::{
    Coefficient, Exact, Expression, Flat, Linear, Model, Node, Noise, Parameter, Precision, Sd,
    Term, Variance,
};
pub use num_dual::{Dual64 as Dual, DualNum};
pub use posterior::{EstimatedVariances, Gradient, LeftOut, Posterior, SharedPosterior};
pub use solver::Solver;
pub use system::{Accuracy, Arithmetic};
pub use {rand, rand_distr};
