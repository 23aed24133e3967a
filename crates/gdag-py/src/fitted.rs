//! A formula at the estimates of its parameters.

use std::path::PathBuf;
use std::sync::Mutex;

use gdag_figure::Format;
use gdag_formula::{Answer, Component, Query, Target, Values};
use numpy::{IntoPyArray, ToPyArray};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::Array;
use crate::answer::{self, Answered, answered};
use crate::error::{Result, invalid};
use crate::formula::Formula;
use crate::frame::Frame;
use crate::runtime::{Job, wait_for};
use crate::solver::Solver;

/// A coordinate's name, whether it holds times, and its values.
type Coordinate = (String, bool, Py<PyAny>);
/// A component's name, the coordinates of each dimension, and its values' means and sds.
type Estimated<'py> = (String, Vec<Vec<Coordinate>>, Array<'py>, Array<'py>);

fn answer_at_estimates(
    fitted: &mut gdag_formula::Fitted,
    new: Option<&Frame>,
    query: &Query,
) -> gdag_formula::Result<(Target, Answer)> {
    let target = fitted.regression().target(new.map(|new| &new.0), query)?;
    fitted.answer(&target).map(|answer| (target, answer))
}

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
    #[staticmethod]
    fn open(py: Python<'_>, path: PathBuf, solver: &Solver) -> Result<Self> {
        let bytes = Job::new("Reading").run(py, || Ok(gdag_formula::read_file(path)?))?;
        Self::from_bytes(py, &bytes, solver)
    }

    #[staticmethod]
    fn from_bytes(py: Python<'_>, bytes: &[u8], solver: &Solver) -> Result<Self> {
        let job = Job::new("Opening the fit");
        let solver = solver.another(&job);
        let fitted = job.run(py, || Ok(gdag_formula::Fitted::from_bytes(bytes, solver)?))?;
        Ok(Self::new(fitted, job))
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> Result<()> {
        Ok(self
            .ask(py, |fitted| Ok(fitted.save(path)))?
            .map_err(PyErr::from)?)
    }

    fn to_bytes<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyBytes>> {
        let bytes = self.ask(py, |fitted| fitted.to_bytes())?;
        Ok(PyBytes::new_with(py, bytes.len(), |copy| {
            copy.copy_from_slice(&bytes);
            Ok(())
        })?)
    }

    fn formula(&self, py: Python<'_>) -> Result<Formula> {
        Ok(Formula(
            wait_for(py, &self.fitted)?.regression().formula().clone(),
        ))
    }

    /// The names of those that the fit holds.
    fn columns(&self, py: Python<'_>) -> Result<Vec<String>> {
        let fitted = wait_for(py, &self.fitted)?;
        Ok(fitted
            .regression()
            .frame()
            .columns()
            .map(String::from)
            .collect())
    }

    /// The summary as JSON and as text.
    fn summary(&self, py: Python<'_>) -> Result<(String, String)> {
        let fitted = wait_for(py, &self.fitted)?;
        let summary = fitted.summary();
        Ok((
            serde_json::to_string(summary).map_err(invalid)?,
            summary.to_string(),
        ))
    }

    /// The estimates in the model's own terms, which are not those of the summary.
    fn values(&self, py: Python<'_>) -> Result<Vec<f64>> {
        Ok(wait_for(py, &self.fitted)?.values().to_vec())
    }

    /// The log score, the root mean square error and the number of rows scored.
    fn leave_one_out(&self, py: Python<'_>) -> Result<(f64, f64, usize)> {
        let scores = self.ask(py, gdag_formula::Fitted::leave_one_out)?;
        Ok((scores.log_score, scores.rmse, scores.rows))
    }

    /// A contrast, as JSON.
    fn contrast(&self, py: Python<'_>, text: &str) -> Result<String> {
        serde_json::to_string(&self.ask(py, |fitted| fitted.contrast(text))?).map_err(invalid)
    }

    /// A joint test, as JSON.
    fn test(&self, py: Python<'_>, hypothesis: &str) -> Result<String> {
        serde_json::to_string(&self.ask(py, |fitted| fitted.test(hypothesis))?).map_err(invalid)
    }

    fn covariance(&self, py: Python<'_>) -> Result<Vec<Vec<f64>>> {
        self.ask(py, gdag_formula::Fitted::covariance)
    }

    fn profile(&self, py: Python<'_>, name: &str) -> Result<[f64; 2]> {
        self.ask(py, |fitted| fitted.profile(name))
    }

    /// The comparison of distinct `fits`, as JSON.
    #[staticmethod]
    fn compare(py: Python<'_>, mut fits: Vec<Bound<'_, Self>>) -> Result<String> {
        // Locks taken in one order cannot wait for each other, and none may be taken twice.
        fits.sort_by_key(Bound::as_ptr);
        fits.dedup_by_key(|fit| fit.as_ptr());
        let locked = fits.iter().map(|fit| wait_for(py, &fit.get().fitted));
        let locked = locked.collect::<PyResult<Vec<_>>>()?;
        let comparison =
            gdag_formula::Fitted::compare(&Vec::from_iter(locked.iter().map(|fit| &**fit)))?;
        serde_json::to_string(&comparison).map_err(invalid)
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

    /// Answers a query, given as JSON, about the `new` rows or else the data's.
    fn answer<'py>(
        &self,
        py: Python<'py>,
        new: Option<&Frame>,
        query: &str,
    ) -> Result<Answered<'py>> {
        let query = answer::query(query)?;
        let found = self.ask(py, |fitted| answer_at_estimates(fitted, new, &query))?;
        Ok(answered(py, found))
    }

    /// The bytes of a file with this `extension`.
    fn plot<'py>(
        &self,
        py: Python<'py>,
        new: Option<&Frame>,
        query: &str,
        extension: &str,
    ) -> Result<Bound<'py, PyBytes>> {
        let format = Format::of_extension(extension)
            .ok_or_else(|| invalid("a figure's name must end in .png or .svg"))?;
        let query = answer::query(query)?;
        let figure = self.ask(py, |fitted| {
            let found = new
                .map(|_| answer_at_estimates(fitted, new, &query))
                .transpose()?;
            Ok(gdag_figure::draw(
                fitted,
                found.as_ref().map(|own| (&own.0, &own.1)),
                format,
            ))
        })?;
        Ok(PyBytes::new(py, &figure.map_err(invalid)?))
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
    pub fn new(fitted: gdag_formula::Fitted, job: Job) -> Self {
        Self {
            fitted: Mutex::new(fitted),
            job,
        }
    }

    fn ask<T: Send>(
        &self,
        py: Python<'_>,
        question: impl FnOnce(&mut gdag_formula::Fitted) -> gdag_formula::Result<T> + Send,
    ) -> Result<T> {
        let fitted = &mut *wait_for(py, &self.fitted)?;
        self.job.report("Finding the fitted values".into());
        self.job.run(py, || Ok(question(fitted)?))
    }
}
