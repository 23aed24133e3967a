//! Fitting and sampling a formula.

use gdag_formula::Regression;
use pyo3::prelude::*;

use crate::answer::{self, Answered, answered};
use crate::error::{Result, invalid};
use crate::fit;
use crate::fitted::Fitted;
use crate::frame::Frame;
use crate::runtime::Job;
use crate::sampling::{Run, Settings};
use crate::solver::Solver;

/// Values of the parameters, each with a weight.
type Points = Vec<(f64, Vec<f64>)>;

#[pyclass(frozen, module = "gdag._native")]
pub struct Formula(pub gdag_formula::Formula);

#[pymethods]
impl Formula {
    #[new]
    fn new(text: &str, settings: Vec<(String, String)>) -> Result<Self> {
        let formula = gdag_formula::Formula::parse(text)?;
        let set =
            |formula: gdag_formula::Formula, (key, text): &(String, String)| formula.set(key, text);
        Ok(Self(settings.iter().try_fold(formula, set)?))
    }

    /// This formula, which also uses the columns of these `expressions`.
    fn keep(&self, expressions: Vec<String>) -> Result<Self> {
        let keep = |formula: gdag_formula::Formula, own: &String| formula.keep(own);
        Ok(Self(expressions.iter().try_fold(self.0.clone(), keep)?))
    }

    fn uses(&self, column: &str) -> bool {
        self.0.uses(column)
    }

    fn predictor_needs(&self, column: &str) -> bool {
        self.0.predictor_needs(column)
    }

    fn new_rows_need(&self, column: &str) -> bool {
        self.0.new_rows_need(column)
    }

    fn fit(
        &self,
        py: Python<'_>,
        frame: &Frame,
        solver: &Solver,
        integrate: bool,
    ) -> Result<Fitted> {
        let job = Job::new("Fitting");
        let solver = solver.another(&job);
        let fitted = job.run(py, || {
            let regression = Regression::new(&self.0, &frame.0)?;
            let report = |trial: gdag::Trial<'_>| fit::report(&job, trial);
            Ok(match integrate {
                true => regression.integrate_with_progress(solver, report)?,
                false => regression.fit_with_progress(solver, report)?,
            })
        })?;
        Ok(Fitted::new(fitted, job))
    }

    /// That at these `values`, or NaN if they do not suit the model.
    fn log_marginal_likelihood(
        &self,
        py: Python<'_>,
        frame: &Frame,
        solver: &Solver,
        values: Vec<f64>,
    ) -> Result<f64> {
        let job = Job::new("Conditioning");
        let mut solver = solver.another(&job);
        job.run(py, || {
            let regression = Regression::new(&self.0, &frame.0)?;
            let model = regression.model();
            Ok(match model.parameters().len() == values.len() {
                true => solver
                    .posterior_at(model, &values)?
                    .log_marginal_likelihood(),
                false => f64::NAN,
            })
        })
    }

    /// The scores, as JSON.
    fn validate(
        &self,
        py: Python<'_>,
        frame: &Frame,
        solver: &Solver,
        hold_out: &str,
        folds: usize,
    ) -> Result<String> {
        let job = Job::new("Validating");
        let solver = solver.another(&job);
        let scores = job.run(py, || {
            Ok(Regression::new(&self.0, &frame.0)?.validate(hold_out, folds, &solver)?)
        })?;
        serde_json::to_string(&scores).map_err(invalid)
    }

    /// Answers a query, given as JSON, under a mixture of `points`.
    fn answer<'py>(
        &self,
        py: Python<'py>,
        frame: &Frame,
        solver: &Solver,
        points: Points,
        new: Option<&Frame>,
        query: &str,
    ) -> Result<Answered<'py>> {
        let (job, query) = (Job::new("Predicting"), answer::query(query)?);
        let mut solver = solver.another(&job);
        let found = job.run(py, || {
            let regression = Regression::new(&self.0, &frame.0)?;
            let target = regression.target(new.map(|new| &new.0), &query)?;
            let answer = regression.answer(&target, &points, &mut solver)?;
            Ok((target, answer))
        })?;
        Ok(answered(py, found))
    }

    /// The run, the notes, and the draws of the parameters that predictions average over.
    fn sample(
        &self,
        py: Python<'_>,
        frame: &Frame,
        solver: &Solver,
        settings: Settings,
    ) -> Result<(Run, Vec<String>, Points)> {
        let job = Job::new("Sampling");
        let mut solver = solver.another(&job);
        let (sampled, summary, notes) = job.run(py, || {
            let regression = Regression::new(&self.0, &frame.0)?;
            let configure = settings.configuration(&mut solver, &job);
            let sampled = regression.sample(settings.draws, configure)?;
            let summary = sampled.summary();
            Ok((sampled, summary, regression.notes().to_vec()))
        })?;
        let run = Run::new(py, sampled.samples(), sampled.draws(), &summary);
        Ok((run, notes, sampled.points()))
    }
}
