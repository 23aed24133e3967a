//! A chain of the no-U-turn sampler, whose whole state is plain data.

use rand::Rng;
use serde::{Deserialize, Serialize};

use super::trajectory::{Place, Trajectory};
use super::tuning::{StepSize, Window};
use super::{Ellipsoid, Priors, Statistics};
use crate::LogDensity;

/// The scales change after these percentages of the warm-up. The rest tunes only the step size.
const RESCALINGS: [usize; 3] = [10, 30, 70];

/// A chain of the no-U-turn sampler.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Nuts {
    metric: Ellipsoid,
    step: StepSize,
    window: Window,
    warmup: usize,
    iterations: usize,
    /// The gradient where the chain is, once it is known.
    gradient: Option<Vec<f64>>,
}

impl Nuts {
    /// A chain for a posterior roughly of this `shape`, which takes out the correlations. For
    /// `warmup` iterations it tunes its scales, and its step size to a `target_acceptance`.
    pub fn new(shape: Ellipsoid, warmup: usize, target_acceptance: f64) -> Self {
        Self {
            metric: shape,
            step: StepSize::new(target_acceptance),
            window: Window::default(),
            warmup,
            iterations: 0,
            gradient: None,
        }
    }

    /// Makes one iteration from the `position` where the last one ended, which has this
    /// `log_density`, and returns the position after it.
    ///
    /// # Errors
    /// If the likelihood fails beyond recovery. The chain is then as it was.
    pub fn advance<D: LogDensity>(
        &mut self,
        (likelihood, priors): (&mut D, &Priors),
        (position, log_density): (&[f64], f64),
        rng: &mut dyn Rng,
    ) -> Result<(Vec<f64>, Statistics), D::Error> {
        let mut start = Place {
            position: position.to_vec(),
            log_density,
            gradient: vec![0.0; position.len()],
        };
        match &self.gradient {
            Some(gradient) => start.gradient.clone_from(gradient),
            None => _ = priors.posterior(likelihood, position, &mut start.gradient)?,
        }
        let is_tuning = self.iterations < self.warmup;
        let trajectory = Trajectory {
            density: &mut |position, gradient| priors.try_posterior(likelihood, position, gradient),
            metric: &self.metric,
            step_size: self.step.size(is_tuning),
            rng,
            statistics: Statistics::default(),
        };
        let (end, statistics) = trajectory.run(&start)?;
        self.iterations += 1;
        if is_tuning {
            self.tune(&end, statistics.acceptance);
        }
        self.gradient = Some(end.gradient);
        Ok((end.position, statistics))
    }

    fn tune(&mut self, place: &Place, acceptance: f64) {
        self.step.tune(acceptance);
        let ends = RESCALINGS.map(|percentage| self.warmup.saturating_mul(percentage) / 100);
        if ends.iter().any(|&end| self.iterations <= end) {
            self.window.add(&self.metric, place);
        }
        if ends.contains(&self.iterations)
            && let Some(scales) = self.window.scales()
        {
            self.metric = self.metric.stretched(&scales);
            self.step.restart();
        }
    }
}
