//! Point estimates of a model's parameters.

use gdag::{Fit, Trial};
use pyo3::prelude::*;

use crate::error::Result;
use crate::model::Model;
use crate::runtime::Job;
use crate::solver::Solver;

#[derive(IntoPyObject)]
pub struct Estimates {
    values: Vec<f64>,
    standings: Vec<Option<String>>,
    covariance: Vec<Vec<Option<f64>>>,
    log_marginal_likelihood: f64,
    converged: bool,
    convergence: String,
    evaluations: usize,
    text: String,
    /// As JSON.
    approximation: String,
}

#[pyfunction]
pub fn maximise(
    model: &Bound<'_, Model>,
    solver: &Solver,
    with_priors: bool,
    tolerance: f64,
    evaluation_limit: usize,
    laplace: bool,
) -> Result<Estimates> {
    let shared = Model::snapshot(model)?;
    let found = solver.run(model.py(), &shared, "Fitting", |state, job| {
        let fit = Fit::new(&shared.model)
            .solver(state.solver())
            .tolerance(tolerance)
            .evaluation_limit(evaluation_limit)
            .progress(|trial| report(job, trial));
        let fit = if laplace { fit.laplace() } else { fit };
        Ok(match with_priors {
            true => fit.maximise_posterior()?,
            false => fit.maximise_likelihood()?,
        })
    })?;
    let parameters = || shared.model.parameters();
    let standing = |parameter| {
        found
            .standing(parameter)
            .map(|standing| standing.to_string())
    };
    let row = |first| {
        parameters()
            .map(|second| found.covariance(first, second))
            .collect()
    };
    Ok(Estimates {
        values: found.values().to_vec(),
        standings: parameters().map(standing).collect(),
        covariance: parameters().map(row).collect(),
        log_marginal_likelihood: found.log_marginal_likelihood(),
        converged: found.converged(),
        convergence: found.convergence().to_string(),
        evaluations: found.evaluations(),
        text: found.to_string(),
        approximation: serde_json::json!(found.approximation()).to_string(),
    })
}

pub fn report(job: &Job, trial: Trial<'_>) {
    if let Some(likelihood) = trial.log_marginal_likelihood {
        let evaluations = trial.evaluations;
        job.report(format!(
            "Fitting: evaluation {evaluations}, log likelihood {likelihood:.3}"
        ));
    }
}
