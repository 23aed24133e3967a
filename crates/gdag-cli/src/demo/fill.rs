//! From readings with gaps to a whole field. Nothing here can see a hidden value.

use std::time::Instant;

use anyhow::Result;
use gdag::{Cancellation, Cost, Estimates, Fit, Model, Node, Solver};
use ndarray::Array3;
use rand::Rng;

use super::model::sea_temperature;
use crate::progress;

/// The log likelihood that the fit may leave ungained: about a seventh of a standard error.
const TOLERANCE: f64 = 0.01;

/// The fitted model, and the posterior of every cell's temperature at the estimates.
pub struct Filled {
    pub model: Model,
    pub cost: Cost,
    pub estimates: Estimates,
    pub mean: Array3<f64>,
    pub sd: Array3<f64>,
    pub draw: Array3<f64>,
}

/// Where the time went: each stage's key for scripts, its label for people, and its seconds.
pub struct Stopwatch {
    pub stages: Vec<(&'static str, &'static str, f64)>,
    since: Instant,
}

impl Stopwatch {
    pub fn start() -> Self {
        Self {
            stages: Vec::new(),
            since: Instant::now(),
        }
    }

    /// Charges the time since the last call to a stage.
    pub fn finish(&mut self, key: &'static str, label: &'static str) {
        let began = std::mem::replace(&mut self.since, Instant::now());
        self.stages
            .push((key, label, (self.since - began).as_secs_f64()));
    }
}

/// Fits the parameters, starting from the centres of their priors, and fills the gaps.
pub fn fill(
    readings: &Array3<Option<f64>>,
    rng: &mut impl Rng,
    stopwatch: &mut Stopwatch,
    cancellation: &Cancellation,
) -> Result<Filled> {
    let spinner = progress::spinner("Building and analysing the model");
    let (model, level, anomaly) = sea_temperature(readings)?;
    stopwatch.finish("build", "Building the model");

    let mut solver = Solver::new().cancellation(cancellation.clone());
    let cost = solver.analyse(&model)?;
    stopwatch.finish("analyse", "Ordering and analysis");

    let estimates = Fit::new(&model)
        .solver(&mut solver)
        .tolerance(TOLERANCE)
        .progress(|trial| {
            if let Some(likelihood) = trial.log_marginal_likelihood {
                let count = trial.evaluations;
                spinner.set_message(format!(
                    "Fitting: evaluation {count}, log likelihood {likelihood:.2}"
                ));
            }
        })
        .maximise_likelihood()?;
    stopwatch.finish("fit", "Fitting, with standard errors");

    spinner.set_message("Filling the gaps");
    let mut posterior = solver.posterior_at(&model, estimates.values())?;
    let on_grid = |values: &[f64]| {
        let temperature = |cell: &Node| values[level.index()] + values[cell.index()];
        Array3::from_shape_vec(
            readings.dim(),
            anomaly.nodes().iter().map(temperature).collect(),
        )
    };
    let variances = posterior.variances_of(readings.len(), |cell| level + anomaly[cell])?;
    let sd = Array3::from_shape_vec(readings.dim(), variances)?.sqrt();
    let mean = on_grid(&posterior.means())?;
    let draw = on_grid(posterior.sample(rng)?.values())?;
    stopwatch.finish("fill", "Means, variances and a draw");

    Ok(Filled {
        model,
        cost,
        estimates,
        mean,
        sd,
        draw,
    })
}
