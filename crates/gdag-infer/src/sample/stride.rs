//! The length of a random walk's steps, tuned by stochastic approximation.

use serde::{Deserialize, Serialize};

/// A step length that seeks the best acceptance rate (Andrieu and Thoms, 2008).
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Stride {
    length: f64,
    target: f64,
    trials: u64,
}

impl Stride {
    /// The best stride for a standard normal of this `dimension`.
    pub fn new(dimension: usize) -> Self {
        let dimension = dimension.max(1) as f64;
        Self {
            length: 2.38 / dimension.sqrt(),
            // The best rate falls from 0.44 in one dimension to 0.234 in many.
            target: 0.234 + 0.206 / dimension,
            trials: 0,
        }
    }

    /// The standard deviation of a step.
    pub fn length(self) -> f64 {
        self.length
    }

    /// Learns from one proposal, a little less each time.
    pub fn tune(&mut self, accepted: bool) {
        self.trials += 1;
        let gain = 2.0 * (self.trials as f64).powf(-0.6);
        self.length *= (gain * (f64::from(accepted) - self.target)).exp();
    }
}
