//! What the no-U-turn sampler learns in its warm-up: a step size, and the scale of each axis.

use serde::{Deserialize, Serialize};

use super::Ellipsoid;
use super::trajectory::Place;

/// The step size for the standard space of an ellipsoid, before any tuning.
const FIRST_STEP: f64 = 0.5;
/// The constants γ, t₀ and κ of dual averaging (Hoffman and Gelman, 2014).
const SHRINKAGE: f64 = 0.05;
const DELAY: f64 = 10.0;
const FORGETTING: f64 = 0.75;
/// Scales are not taken from fewer iterations than this.
const SHORTEST_WINDOW: usize = 15;

/// A step size that seeks a mean acceptance probability, by dual averaging.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct StepSize {
    target: f64,
    trials: f64,
    shortfall: f64,
    /// The logarithms of the size that the search leans towards, the next to try, and their mean.
    anchor: f64,
    trial: f64,
    mean: f64,
}

impl StepSize {
    pub fn new(target: f64) -> Self {
        Self::from(FIRST_STEP.ln(), target)
    }

    fn from(log_size: f64, target: f64) -> Self {
        Self {
            target,
            trials: 0.0,
            shortfall: 0.0,
            anchor: log_size + 2.0_f64.ln(),
            trial: log_size,
            mean: log_size,
        }
    }

    pub fn size(self, is_tuning: bool) -> f64 {
        if is_tuning { self.trial } else { self.mean }.exp()
    }

    pub fn tune(&mut self, acceptance: f64) {
        self.trials += 1.0;
        self.shortfall += (self.target - acceptance - self.shortfall) / (self.trials + DELAY);
        self.trial = self.anchor - self.trials.sqrt() / SHRINKAGE * self.shortfall;
        self.mean += self.trials.powf(-FORGETTING) * (self.trial - self.mean);
    }

    pub fn restart(&mut self) {
        *self = Self::from(self.mean, self.target);
    }
}

/// The positions and gradients since the scales last changed, in the metric's standard space.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Window(Vec<[Vec<f64>; 2]>);

impl Window {
    pub fn add(&mut self, metric: &Ellipsoid, place: &Place) {
        let mut gradient = place.gradient.clone();
        metric.pull_back(&mut gradient);
        self.0.push([metric.standardise(&place.position), gradient]);
    }

    /// The scales at which positions and gradients vary equally, as they do for a standard normal.
    /// This empties the window, unless it is too short to give any.
    pub fn scales(&mut self) -> Option<Vec<f64>> {
        let count = Some(self.0.len()).filter(|&count| count >= SHORTEST_WINDOW)?;
        let draws = std::mem::take(&mut self.0);
        let scale = |axis: usize| {
            let [of_position, of_gradient] = [0, 1].map(|kind| {
                let values = || draws.iter().map(|draw| draw[kind][axis]);
                let mean = values().sum::<f64>() / count as f64;
                values().map(|value| (value - mean).powi(2)).sum::<f64>()
            });
            Some((of_position / of_gradient).powf(0.25)).filter(|scale| scale.is_normal())
        };
        (0..draws[0][0].len()).map(scale).collect()
    }
}
