//! Parts of models that compose: effects, series and fields.
//!
//! A [`Process`] is a Gaussian prior of unit scale on an array of values, and [`Process::by`]
//! multiplies any two. [`Model::field`](crate::Model::field) scales one and adds its nodes to a
//! model. [`Effects`] are random effects, whose variances may reach zero.
//!
//! ```
//! use gdag::components::Process;
//! use gdag::{Model, Prior, Sd, Solver};
//!
//! let mut model = Model::new();
//! let rho = model.parameter("rho", Prior::uniform(0.0, 1.0));
//! let days = Process::ar1(&mut model, 30, rho);
//! let sites = Process::matern(&mut model, &[[0.0, 0.0], [1.0, 0.0], [0.0, 2.0]], 5.0)?;
//! let ozone = model.field("ozone", &days.by(&sites), Sd(2.0))?;
//! model.observe(1.0, ozone[[10, 2]], Sd(2.0));
//!
//! let mut solver = Solver::new();
//! let posterior = solver.posterior(&model)?;
//! assert!((posterior.mean(ozone[[11, 2]])? - 0.25).abs() < 1e-12);
//! # Ok::<(), gdag::Error>(())
//! ```

mod bym2;
mod dynamic;
mod effects;
mod extension;
mod factor;
mod field;
mod matern;
mod neighbours;
mod process;
mod product;
mod series;
mod smooth;
mod spde;
mod starma;
mod undirected;

pub use effects::Effects;
pub use extension::Extension;
pub use field::Field;
pub use matern::{Correlation, Matern, Readings, Smoothness};
pub use neighbours::Neighbours;
pub use process::Process;
pub use smooth::Spline;
pub use starma::Lag;
