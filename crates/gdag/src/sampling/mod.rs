//! Draws from the joint posterior of a model's parameters and latent nodes.
//!
//! A [`Sampler`] runs parallel Markov chains by one [`Method`], and returns [`Samples`]. Their
//! [`Summary`] says whether the chains have converged.
//!
//! ```
//! use gdag::sampling::Sampler;
//! use gdag::{Flat, Model, Prior, Sd};
//!
//! let mut model = Model::new();
//! let sigma = model.parameter("sigma", Prior::half_normal(5.0));
//! let level = model.latent(0.0, Flat);
//! for value in [8.1, 10.4, 12.0, 9.3, 10.9, 9.3] {
//!     model.observe(value, level, Sd(sigma));
//! }
//!
//! let samples = Sampler::new(&model).record("level", level).seed(1).run(1_000)?;
//! let summary = samples.summary();
//! assert!(summary.converged());
//! assert!((summary.get("level").unwrap().mean - 10.0).abs() < 0.1);
//! println!("{summary}");
//! # Ok::<(), gdag::Error>(())
//! ```

mod averages;
mod chain;
mod checkpoint;
mod conditional;
mod evaluator;
mod exact;
mod explore;
mod gibbs;
mod kernel;
mod monitor;
mod prepare;
mod records;
mod rehearsal;
mod run;
mod sampler;
mod samples;
mod workers;

pub use averages::Averages;
pub use gdag_infer::sample::Statistics;
pub use gdag_infer::{Draws, DrawsError, Summary, Variable};
pub use gibbs::Given;
pub use monitor::Progress;
pub use sampler::{Method, Sampler};
pub use samples::{Evaluations, Samples};
