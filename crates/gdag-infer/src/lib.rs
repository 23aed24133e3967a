//! Inference on a few parameters, given their log density and its gradient.
//!
//! This crate knows nothing of graphs or matrices. A model reaches it as a [`LogDensity`], and
//! each parameter as a [`Support`], usually that of its [`Prior`]. The [`Maximiser`] finds a mode,
//! the module [`sample`] holds Markov chains, and a [`Summary`] judges their [`Draws`].

mod density;
mod diagnose;
mod maximise;
mod prior;
pub mod sample;
mod support;

pub use density::LogDensity;
pub use diagnose::{Draws, DrawsError, Summary, Variable};
pub use maximise::{
    Convergence, Held, Landscape, LowerMaximum, MaximiseError, Maximiser, Maximum, Probe, Role,
    Standing,
};
pub use prior::Prior;
pub use support::{Constrained, Support};
