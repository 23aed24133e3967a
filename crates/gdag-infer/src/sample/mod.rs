//! Markov chains on a few parameters.
//!
//! The chains move a *position*, whose coordinates range over the whole real line. [`Priors`] maps
//! it to the parameters' values and finds the [`Ellipsoid`] that describes the posterior near a
//! [`Mode`]. [`RandomWalk`] and [`Nuts`] start from that. A [`Pilot`] grows it into an
//! [`Approximation`] of the whole posterior, from which [`Independence`] chains propose.

mod approximation;
mod clusters;
mod design;
mod ellipsoid;
mod metropolis;
mod moments;
mod nuts;
mod pilot;
mod priors;
mod ridges;
mod stride;
mod trajectory;
mod tuning;
mod warp;

use serde::{Deserialize, Serialize};

pub use approximation::Approximation;
pub use design::Design;
pub use ellipsoid::Ellipsoid;
pub use metropolis::{Independence, Proposal, RandomWalk};
pub use nuts::Nuts;
pub use pilot::{Budget, Pilot};
pub use priors::{Mode, Priors};
pub use stride::Stride;

/// What a sampler did in one iteration.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Statistics {
    /// The log posterior density of the position afterwards, up to a constant.
    pub log_density: f64,
    /// The share of the proposals that were accepted. NUTS gives their mean probability.
    pub acceptance: f64,
    /// How often the likelihood was evaluated.
    pub evaluations: u32,
    /// How many proposals were rejected because the model could not be evaluated there.
    pub failures: u32,
    /// Whether the trajectory of NUTS diverged.
    pub divergent: bool,
    /// The step size of NUTS.
    pub step_size: Option<f64>,
}
