//! Markov chains, and the diagnostics of their draws.

use std::path::PathBuf;
use std::time::Duration;

use gdag::sampling::{self, Draws, Method, Progress, Sampler, Summary};
use numpy::{PyArray1, ToPyArray};
use pyo3::prelude::*;

use crate::Given;
use crate::error::{Result, choose, invalid};
use crate::expressions::Expressions;
use crate::memory::copied;
use crate::model::Model;
use crate::runtime::Job;
use crate::solver::Solver;

const METHODS: [(&str, Method); 5] = [
    ("automatic", Method::Automatic),
    ("independence", Method::Independence),
    ("random_walk", Method::RandomWalk),
    ("nuts", Method::Nuts),
    ("gibbs", Method::Gibbs),
];

/// The choices that a run of a model and a run of a formula have in common.
#[derive(FromPyObject)]
pub struct Settings {
    pub draws: usize,
    chains: usize,
    seed: u64,
    #[pyo3(from_py_with = method)]
    method: Method,
    warmup: Option<usize>,
    target_acceptance: f64,
    checkpoint: Option<PathBuf>,
    #[pyo3(from_py_with = seconds)]
    checkpoint_interval: Duration,
}

fn method(name: &Bound<'_, PyAny>) -> PyResult<Method> {
    Ok(choose("method", name.extract()?, &METHODS)?)
}

fn seconds(number: &Bound<'_, PyAny>) -> PyResult<Duration> {
    Ok(Duration::try_from_secs_f64(number.extract()?).map_err(invalid)?)
}

impl Settings {
    /// What applies these settings to a sampler.
    pub fn configuration<'a>(
        &'a self,
        solver: &'a mut gdag::Solver,
        job: &'a Job,
    ) -> impl FnOnce(Sampler<'a>) -> Sampler<'a> {
        move |sampler| {
            let mut sampler = sampler
                .solver(solver)
                .chains(self.chains)
                .seed(self.seed)
                .method(self.method)
                .target_acceptance(self.target_acceptance)
                .checkpoint_interval(self.checkpoint_interval)
                .progress(move |progress| job.report(describe(progress)));
            if let Some(iterations) = self.warmup {
                sampler = sampler.warmup(iterations);
            }
            if let Some(path) = &self.checkpoint {
                sampler = sampler.checkpoint(path);
            }
            sampler
        }
    }
}

fn describe(progress: Progress) -> String {
    match progress.total {
        Some(total) => format!("Sampling: iteration {} of {total}", progress.iterations),
        None => format!("Finding the posterior: evaluation {}", progress.evaluations),
    }
}

/// The names are those of the command line's JSON.
#[derive(IntoPyObject)]
struct Variable {
    mean: f64,
    sd: f64,
    q5: f64,
    median: f64,
    q95: f64,
    rhat: Option<f64>,
    ess_bulk: Option<f64>,
    ess_tail: Option<f64>,
    mcse_mean: Option<f64>,
}

#[derive(IntoPyObject)]
pub struct Diagnosis {
    names: Vec<String>,
    variables: Vec<Variable>,
    chains: usize,
    warnings: Vec<String>,
    text: String,
}

impl Diagnosis {
    fn new(draws: &Draws, summary: &Summary) -> Self {
        let row = |variable: &sampling::Variable| Variable {
            mean: variable.mean,
            sd: variable.sd,
            q5: variable.q5,
            median: variable.median,
            q95: variable.q95,
            rhat: variable.rhat,
            ess_bulk: variable.ess_bulk,
            ess_tail: variable.ess_tail,
            mcse_mean: variable.mcse_mean,
        };
        Self {
            names: draws.names().to_vec(),
            variables: summary.variables().iter().map(row).collect(),
            chains: draws.chains(),
            warnings: summary.warnings(),
            text: summary.to_string(),
        }
    }
}

/// `values` run by chain, draw and variable.
#[pyfunction]
pub fn diagnose(
    py: Python<'_>,
    names: Vec<String>,
    chains: usize,
    values: Given,
) -> Result<Diagnosis> {
    let draws = Draws::new(names, chains, copied(&values)?).map_err(invalid)?;
    Job::new("Diagnosing").run(py, || {
        Ok(Diagnosis::new(
            &draws,
            &gdag_table::draws::summarise(&draws)?,
        ))
    })
}

/// What the sampler did for each draw.
#[derive(IntoPyObject)]
struct Statistics {
    log_density: Vec<f64>,
    acceptance: Vec<f64>,
    evaluations: Vec<u32>,
    failures: Vec<u32>,
    divergent: Vec<bool>,
    step_size: Vec<Option<f64>>,
}

#[derive(IntoPyObject)]
pub struct Run {
    diagnosis: Diagnosis,
    values: Py<PyArray1<f64>>,
    statistics: Statistics,
    method: Option<&'static str>,
    warmup: usize,
    means: Py<PyArray1<f64>>,
    variances: Py<PyArray1<f64>>,
}

impl Run {
    pub fn new(
        py: Python<'_>,
        samples: &sampling::Samples,
        draws: &Draws,
        summary: &Summary,
    ) -> Self {
        let each = || samples.statistics().iter();
        let method = METHODS.iter().find(|method| method.1 == samples.method());
        let averages = samples.expression_averages();
        Self {
            diagnosis: Diagnosis::new(draws, summary),
            values: draws.values().to_pyarray(py).unbind(),
            statistics: Statistics {
                log_density: each().map(|draw| draw.log_density).collect(),
                acceptance: each().map(|draw| draw.acceptance).collect(),
                evaluations: each().map(|draw| draw.evaluations).collect(),
                failures: each().map(|draw| draw.failures).collect(),
                divergent: each().map(|draw| draw.divergent).collect(),
                step_size: each().map(|draw| draw.step_size).collect(),
            },
            method: method.map(|method| method.0),
            warmup: samples.warmup(),
            means: averages.means.to_pyarray(py).unbind(),
            variances: averages.variances.to_pyarray(py).unbind(),
        }
    }
}

/// Each of `updates` is a parameter's index and a function of the nodes, the parameters and a seed.
#[pyfunction]
pub fn sample(
    model: &Bound<'_, Model>,
    solver: &Solver,
    settings: Settings,
    names: Vec<String>,
    recorded: &Expressions,
    averaged: &Expressions,
    updates: Vec<(usize, Py<PyAny>)>,
) -> Result<Run> {
    let shared = Model::snapshot(model)?;
    let (samples, summary) = solver.run(model.py(), &shared, "Sampling", |state, job| {
        let configure = settings.configuration(state.solver(), job);
        let mut sampler = configure(Sampler::new(&shared.model)).average(averaged.elements());
        for (name, element) in names.iter().zip(recorded.elements()) {
            sampler = sampler.record(name, element);
        }
        for (index, update) in &updates {
            let parameter = shared.model.parameters().nth(*index);
            let parameter = parameter.ok_or(gdag::Error::ForeignHandle { node: None })?;
            sampler = sampler.update([parameter], move |given, rng| {
                let value = job.raised.catch(|py| {
                    let arguments = (
                        given.nodes().to_pyarray(py),
                        given.parameters(),
                        rng.next_u64(),
                    );
                    update.call1(py, arguments)?.extract(py)
                });
                [value.unwrap_or(f64::NAN)]
            });
        }
        let samples = sampler.run(settings.draws)?;
        let summary = samples.summary();
        Ok((samples, summary))
    })?;
    Ok(Run::new(model.py(), &samples, samples.draws(), &summary))
}
