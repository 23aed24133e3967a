//! Fitting and sampling a formula.

use gdag_formula::Regression;
use pyo3::prelude::*;

use crate::error::{Result, invalid};
use crate::fitted::{Fitted, Predicted, predicted};
use crate::frame::Frame;
use crate::runtime::Job;
use crate::sampling::{Run, Settings};
use crate::solver::Solver;
use crate::{Array, fit};

#[pyclass(frozen, module = "gdag._native")]
pub struct Formula(pub gdag_formula::Formula);

#[pymethods]
impl Formula {
    #[new]
    fn new(
        text: &str,
        weights: Option<&str>,
        noise_sd: Option<&str>,
        priors: Vec<(String, String)>,
    ) -> Result<Self> {
        let formula = gdag_formula::Formula::parse(text)?;
        let mut formula = match (weights, noise_sd) {
            (Some(_), Some(_)) => {
                return Err(invalid("give either `weights` or `noise_sd`, not both"));
            }
            (Some(weights), None) => formula.weights(weights)?,
            (None, Some(sd)) => formula.noise_sd(sd)?,
            (None, None) => formula,
        };
        for (name, prior) in &priors {
            formula = formula.prior(name, prior)?;
        }
        Ok(Self(formula))
    }

    fn uses(&self, column: &str) -> bool {
        self.0.uses(column)
    }

    fn predictor_needs(&self, column: &str) -> bool {
        self.0.predictor_needs(column)
    }

    fn fit(&self, py: Python<'_>, frame: &Frame, solver: &Solver) -> Result<Fitted> {
        let job = Job::new("Fitting");
        let solver = solver.another(&job);
        let fitted = job.run(py, || {
            let regression = Regression::new(&self.0, &frame.0)?;
            Ok(regression.fit_with_progress(solver, |trial| fit::report(&job, trial))?)
        })?;
        Ok(Fitted::new(fitted, job))
    }

    /// The likelihood and the `new` rows at these `values`, unless they do not suit the model.
    fn predict<'py>(
        &self,
        py: Python<'py>,
        frame: &Frame,
        solver: &Solver,
        values: Vec<f64>,
        new: &Frame,
    ) -> Result<Option<(f64, Predicted<'py>)>> {
        let job = Job::new("Predicting");
        let mut solver = solver.another(&job);
        let found = job.run(py, || {
            let regression = Regression::new(&self.0, &frame.0)?;
            let suits = regression.model().parameters().len() == values.len();
            let predict = || regression.predict_rows(&[(1.0, values)], &new.0, &mut solver);
            Ok(suits.then(predict).transpose()?)
        })?;
        Ok(found.map(|found| (found.log_marginal_likelihood, predicted(py, found))))
    }

    /// The run, the notes and, if it is to `predict`, the mean and the sd of each row.
    fn sample<'py>(
        &self,
        py: Python<'py>,
        frame: &Frame,
        solver: &Solver,
        settings: Settings,
        predict: bool,
    ) -> Result<(Run, Vec<String>, Array<'py>, Array<'py>)> {
        let job = Job::new("Sampling");
        let mut solver = solver.another(&job);
        let (sampled, summary, notes, rows) = job.run(py, || {
            let regression = Regression::new(&self.0, &frame.0)?;
            let configure = settings.configuration(&mut solver, &job);
            let sampled = regression.sample(settings.draws, configure)?;
            let rows = 0..if predict { frame.0.len() } else { 0 };
            let points = if predict {
                sampled.points()
            } else {
                Vec::new()
            };
            let rows = regression.predict_over(&points, rows, &mut solver)?;
            let summary = sampled.summary();
            Ok((sampled, summary, regression.notes().to_vec(), rows))
        })?;
        let run = Run::new(py, sampled.samples(), sampled.draws(), &summary);
        let (means, sds, _) = predicted(py, rows);
        Ok((run, notes, means, sds))
    }
}
