//! Formulas, the frames that they read, and their fits.

use std::sync::Mutex;

use gdag_formula::{Column, Component, Graph, Regression, Values};
use numpy::{IntoPyArray, ToPyArray};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use crate::error::{Result, invalid};
use crate::runtime::{Job, wait_for};
use crate::sampling::{Run, Settings};
use crate::solver::Solver;
use crate::{Array, Given, fit};

#[pyclass(frozen, module = "gdag._native")]
pub struct Formula(gdag_formula::Formula);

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

    fn fit(&self, py: Python<'_>, frame: &Frame, solver: &Solver) -> Result<Fitted> {
        let job = Job::new("Fitting");
        let solver = solver.another(&job);
        let fitted = job.run(py, || {
            let regression = Regression::new(&self.0, &frame.0)?;
            Ok(regression.fit_with_progress(solver, |trial| fit::report(&job, trial))?)
        })?;
        Ok(Fitted {
            fitted: Mutex::new(fitted),
            job,
        })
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
        let (sampled, summary, notes) = job.run(py, || {
            let regression = Regression::new(&self.0, &frame.0)?;
            let configure = settings.configuration(&mut solver, &job);
            let sampled = match predict {
                true => regression.sample_and_predict(settings.draws, configure)?,
                false => regression.sample(settings.draws, configure)?,
            };
            let summary = sampled.summary();
            Ok((sampled, summary, regression.notes().to_vec()))
        })?;
        let run = Run::new(py, sampled.samples(), sampled.draws(), &summary);
        Ok((
            run,
            notes,
            sampled.means().to_pyarray(py),
            sampled.sds().to_pyarray(py),
        ))
    }
}

#[pyclass(module = "gdag._native")]
#[derive(Default)]
pub struct Frame(gdag_formula::Frame);

/// NaN or a negative code stands for a missing value.
#[pymethods]
impl Frame {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    fn add_numbers(&mut self, name: &str, values: Given) -> Result<()> {
        Ok(self
            .0
            .add(name, Column::numbers(values.as_array().to_vec()))?)
    }

    fn add_times(&mut self, name: &str, seconds: Given) -> Result<()> {
        Ok(self
            .0
            .add(name, Column::times(seconds.as_array().to_vec()))?)
    }

    fn add_booleans(&mut self, name: &str, values: Given) -> Result<()> {
        Ok(self.0.add(
            name,
            Column::booleans(present(&values, |value| value != 0.0)),
        )?)
    }

    fn add_months(&mut self, name: &str, values: Given) -> Result<()> {
        Ok(self
            .0
            .add(name, Column::months(present(&values, |month| month as i32)))?)
    }

    fn add_categories(&mut self, name: &str, levels: Vec<String>, codes: Given<i64>) -> Result<()> {
        let codes = codes
            .as_array()
            .into_iter()
            .map(|&code| usize::try_from(code).ok());
        Ok(self.0.add(name, Column::categories(levels, codes)?)?)
    }

    fn add_text(
        &mut self,
        py: Python<'_>,
        name: &str,
        labels: Vec<String>,
        codes: Given<i64>,
    ) -> Result<()> {
        let codes = codes.as_array();
        let text = codes
            .iter()
            .map(|&code| labels.get(usize::try_from(code).ok()?));
        let column = Job::new("Reading the data").run(py, || Ok(Column::text(text)))?;
        Ok(self.0.add(name, column)?)
    }

    fn add_unused(&mut self, name: &str) {
        self.0.add_unused(name);
    }

    fn add_graph(
        &mut self,
        name: &str,
        edges: Vec<(String, String)>,
        others: Vec<String>,
    ) -> Result<()> {
        self.0.add_graph(name, Graph::new(edges, others)?);
        Ok(())
    }
}

fn present<'a, T>(
    values: &'a Given,
    convert: impl Fn(f64) -> T + 'a,
) -> impl Iterator<Item = Option<T>> + 'a {
    let values = values.as_array().into_iter();
    values.map(move |&value| (!value.is_nan()).then(|| convert(value)))
}

/// A coordinate's name, whether it holds times, and its values.
type Coordinate = (String, bool, Py<PyAny>);
/// A component's name, the coordinates of each dimension, and its values' means and sds.
type Estimated<'py> = (String, Vec<Vec<Coordinate>>, Array<'py>, Array<'py>);

fn dimensions(py: Python<'_>, component: &Component) -> PyResult<Vec<Vec<Coordinate>>> {
    let convert = |coordinate: &gdag_formula::Coordinate| {
        let values = match &coordinate.values {
            Values::Numbers(values) | Values::Times(values) => {
                values.to_pyarray(py).into_py_any(py)
            }
            Values::Labels(labels) => labels.into_py_any(py),
        };
        Ok((
            coordinate.name.clone(),
            matches!(coordinate.values, Values::Times(_)),
            values?,
        ))
    };
    let dimensions = component.dimensions().iter();
    dimensions
        .map(|coordinates| coordinates.iter().map(convert).collect())
        .collect()
}

#[pyclass(frozen, module = "gdag._native")]
pub struct Fitted {
    fitted: Mutex<gdag_formula::Fitted>,
    /// The one whose cancellation the solver obeys.
    job: Job,
}

#[pymethods]
impl Fitted {
    /// The summary as JSON and as text.
    fn summary(&self, py: Python<'_>) -> Result<(String, String)> {
        let fitted = wait_for(py, &self.fitted)?;
        let summary = fitted.summary();
        Ok((
            serde_json::to_string(summary).map_err(invalid)?,
            summary.to_string(),
        ))
    }

    fn response<'py>(&self, py: Python<'py>) -> Result<Array<'py>> {
        Ok(wait_for(py, &self.fitted)?
            .regression()
            .response()
            .to_pyarray(py))
    }

    fn means<'py>(&self, py: Python<'py>) -> Result<Array<'py>> {
        Ok(self.ask(py, gdag_formula::Fitted::means)?.into_pyarray(py))
    }

    fn sds<'py>(&self, py: Python<'py>) -> Result<Array<'py>> {
        Ok(self.ask(py, gdag_formula::Fitted::sds)?.into_pyarray(py))
    }

    fn components<'py>(&self, py: Python<'py>) -> Result<Vec<Estimated<'py>>> {
        let estimates = self.ask(py, gdag_formula::Fitted::components)?;
        let fitted = wait_for(py, &self.fitted)?;
        let components = fitted.regression().components().iter().zip(estimates);
        components
            .map(|(component, estimates)| {
                let (means, sds) = (
                    estimates.means.into_pyarray(py),
                    estimates.sds.into_pyarray(py),
                );
                Ok((
                    component.name().into(),
                    dimensions(py, component)?,
                    means,
                    sds,
                ))
            })
            .collect()
    }
}

impl Fitted {
    fn ask<T: Send>(
        &self,
        py: Python<'_>,
        question: fn(&mut gdag_formula::Fitted) -> gdag_formula::Result<T>,
    ) -> Result<T> {
        let fitted = &mut *wait_for(py, &self.fitted)?;
        self.job.report("Finding the fitted values".into());
        self.job.run(py, || Ok(question(fitted)?))
    }
}
