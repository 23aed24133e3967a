//! Markov chains on a few parameters.
//!
//! The chains move a *position*, whose coordinates range over the whole real line. [`Priors`] maps
//! it to the parameters' values and finds the [`Ellipsoid`] that describes the posterior near its
//! mode. A [`Pilot`] refines that by importance sampling. [`Metropolis`] and [`Nuts`] start from it.

mod ellipsoid;
mod metropolis;
mod moments;
mod nuts;
mod pilot;
mod priors;
mod stride;

use serde::{Deserialize, Serialize};

pub use ellipsoid::Ellipsoid;
pub use metropolis::{Metropolis, Proposal};
pub use nuts::{Journal, Nuts, NutsError, NutsSettings};
pub use pilot::Pilot;
pub use priors::{Mode, Priors};
pub use stride::Stride;

/// What a sampler did in one iteration.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Statistics {
    /// The log posterior density of the position afterwards, up to a constant.
    pub log_density: f64,
    /// The share of the proposals that were accepted. NUTS counts whether it moved.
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
