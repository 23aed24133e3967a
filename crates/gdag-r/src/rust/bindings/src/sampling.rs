//! Draws from the posterior of a formula.

use gdag::Cancellation;
use gdag::sampling::Progress;
use gdag_formula::Regression;
use savvy::{Result, Sexp};
use serde::Deserialize;

use crate::convert::{Arguments, list, numbers, to_r};
use crate::job::Job;
use crate::model::model;

#[derive(Deserialize)]
struct Settings {
    draws: usize,
    chains: usize,
    seed: u64,
    warmup: Option<usize>,
    checkpoint: Option<String>,
}

pub fn sample(arguments: &Arguments) -> Result<Sexp> {
    let ((formula, frame), job) = (model(arguments)?, Job::new(arguments, Cancellation::new())?);
    let settings: Settings = arguments.parse("sampler")?;
    let report =
        |progress: Progress| job.report(format!("Sampling: iteration {}", progress.iterations));
    let (summary, sampled, notes) = job.run(|| {
        let (regression, mut solver) = (Regression::new(&formula, &frame)?, job.solver());
        let solver = &mut solver;
        let sampled = regression.sample(settings.draws, |sampler| {
            let solver = solver;
            let sampler = sampler
                .solver(solver)
                .chains(settings.chains)
                .seed(settings.seed)
                .progress(report);
            let sampler = settings
                .warmup
                .into_iter()
                .fold(sampler, |sampler, count| sampler.warmup(count));
            settings
                .checkpoint
                .iter()
                .fold(sampler, |sampler, path| sampler.checkpoint(path))
        })?;
        Ok((sampled.summary(), sampled, regression.notes().to_vec()))
    })?;
    list! {
        names: sampled.draws().names().try_into(),
        values: numbers(sampled.draws().values()),
        text: to_r(&summary.to_string()),
        warnings: to_r(&summary.warnings()),
        notes: to_r(&notes),
    }
}
