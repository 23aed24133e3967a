//! Estimating sparse precision matrices.

use std::sync::Mutex;

use gdag::precision::{self, Entry, Estimator, Graph, Mean, Order, PrecisionMatrix, Samples};
use numpy::{IntoPyArray, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::error::{Result, choose};
use crate::expressions::{Expressions, Storage};
use crate::matrix::{Matrix, Triplets, triplets};
use crate::memory::{copied, with_room};
use crate::model::Model;
use crate::runtime::{Job, wait_for};
use crate::{Array, Given};

const ORDERS: [(&str, Order); 2] = [
    ("given", Order::Given),
    ("fill_reducing", Order::FillReducing),
];
const MEANS: [(&str, Mean); 2] = [("zero", Mean::Zero), ("estimated", Mean::Estimated)];

/// A row for each sample, and perhaps the names of the columns.
type Table<'py> = (PyReadonlyArray2<'py, f64>, Option<Vec<String>>);

fn samples(py: Python<'_>, (values, names): Table<'_>) -> Result<Samples> {
    let values = values.as_array();
    Job::new("Reading the samples").run(py, || {
        let value = |sample, variable| values[[sample, variable]];
        let samples = Samples::from_fn(values.nrows(), values.ncols(), value)?;
        Ok(match names {
            Some(names) => samples.named(names)?,
            None => samples,
        })
    })
}

/// One variable after another.
fn columns(samples: &Samples) -> Result<Vec<f64>> {
    let mut values = with_room(samples.count() * samples.variables())?;
    (0..samples.variables())
        .for_each(|variable| values.extend_from_slice(samples.variable(variable)));
    Ok(values)
}

fn graph(matrix: &Matrix) -> Result<Graph> {
    Ok(Graph::new(matrix.side()?, matrix.positions())?)
}

fn both_triangles(matrix: &PrecisionMatrix) -> impl Iterator<Item = Entry> {
    let above = matrix.entries().filter(|entry| entry.0 != entry.1);
    matrix
        .entries()
        .chain(above.map(|(row, column, value)| (column, row, value)))
}

#[pyclass(frozen, module = "gdag._native")]
pub struct FactorPattern(precision::FactorPattern);

#[pymethods]
impl FactorPattern {
    #[new]
    fn new(py: Python<'_>, matrix: &Matrix) -> Result<Self> {
        Job::new("Reading the pattern").run(py, || {
            Ok(Self(precision::FactorPattern::new(
                matrix.side()?,
                matrix.positions(),
            )?))
        })
    }

    #[staticmethod]
    fn from_graph(py: Python<'_>, matrix: &Matrix, order: &str) -> Result<Self> {
        let (job, order) = (Job::new("Ordering"), choose("order", order, &ORDERS)?);
        job.run(py, || {
            Ok(Self(precision::FactorPattern::from_graph_until(
                &graph(matrix)?,
                order,
                &job.cancellation,
            )?))
        })
    }

    fn with_order(&self, order: Vec<usize>) -> Result<Self> {
        Ok(Self(self.0.with_order(&order)?))
    }

    fn sizes(&self) -> (usize, usize) {
        (self.0.variables(), self.0.parameters())
    }

    fn order<'py>(&self, py: Python<'py>) -> Array<'py, usize> {
        self.0.order().collect::<Vec<_>>().into_pyarray(py)
    }

    fn positions<'py>(&self, py: Python<'py>) -> Result<Triplets<'py>> {
        triplets(
            py,
            self.0.positions().map(|(row, column)| (row, column, 1.0)),
        )
    }

    fn samples_needed(&self, mean: &str) -> Result<usize> {
        Ok(self.0.samples_needed(choose("mean", mean, &MEANS)?))
    }
}

#[pyclass(frozen, module = "gdag._native")]
pub struct Factor(precision::Factor);

#[pymethods]
impl Factor {
    #[new]
    fn new(py: Python<'_>, pattern: &FactorPattern, theta: Given) -> Result<Self> {
        let theta = copied(&theta)?;
        Job::new("Reading the factor").run(py, || {
            Ok(Self(precision::Factor::from_theta(&pattern.0, &theta)?))
        })
    }

    #[staticmethod]
    fn from_precision(py: Python<'_>, pattern: &FactorPattern, matrix: &Matrix) -> Result<Self> {
        Job::new("Factorising").run(py, || {
            let matrix = PrecisionMatrix::new(matrix.side()?, matrix.entries())?;
            Ok(Self(matrix.factor(&pattern.0)?))
        })
    }

    fn pattern(&self) -> FactorPattern {
        FactorPattern(self.0.pattern().clone())
    }

    fn theta<'py>(&self, py: Python<'py>) -> Array<'py> {
        self.0.theta().into_pyarray(py)
    }

    fn entries<'py>(&self, py: Python<'py>) -> Result<Triplets<'py>> {
        triplets(py, self.0.entries())
    }

    fn precision<'py>(&self, py: Python<'py>) -> Result<Triplets<'py>> {
        let matrix = Job::new("Multiplying").run(py, || Ok(self.0.precision()?))?;
        triplets(py, both_triangles(&matrix))
    }

    fn sample<'py>(&self, py: Python<'py>, count: usize, seed: u64) -> Result<Array<'py>> {
        let (job, mut rng) = (Job::new("Drawing"), gdag::seeded(seed));
        let draw = || columns(&self.0.sample_until(count, &mut rng, &job.cancellation)?);
        Ok(job.run(py, draw)?.into_pyarray(py))
    }

    fn standardise<'py>(&self, py: Python<'py>, table: Table<'py>) -> Result<Array<'py>> {
        let samples = samples(py, table)?;
        let standardise = || columns(&self.0.standardise(&samples)?);
        Ok(Job::new("Standardising")
            .run(py, standardise)?
            .into_pyarray(py))
    }

    /// NaN stands for a value that is not `known`.
    fn model(
        &self,
        py: Python<'_>,
        mean: Vec<f64>,
        known: Vec<f64>,
    ) -> Result<(Model, Expressions)> {
        let known: Vec<_> = known
            .iter()
            .map(|&value| (!value.is_nan()).then_some(value))
            .collect();
        let (model, nodes) = Job::new("Building the model")
            .run(py, || Ok(self.0.model::<gdag::Model>(&mean, &known)?))?;
        Ok((Model::of(model), Expressions(Storage::Nodes(nodes))))
    }
}

#[pyclass(frozen, module = "gdag._native")]
pub struct Likelihood(Mutex<precision::Likelihood>);

#[pymethods]
impl Likelihood {
    #[new]
    fn new(py: Python<'_>, pattern: &FactorPattern, table: Table<'_>) -> Result<Self> {
        let (job, samples) = (Job::new("Preparing the likelihood"), samples(py, table)?);
        let new = || {
            Ok(precision::Likelihood::new_until(
                &pattern.0,
                &samples,
                &job.cancellation,
            )?)
        };
        Ok(Self(Mutex::new(job.run(py, new)?)))
    }

    fn value(&self, py: Python<'_>, theta: Given) -> Result<f64> {
        let (likelihood, theta) = (&mut *wait_for(py, &self.0)?, copied(&theta)?);
        Job::new("Evaluating").run(py, || Ok(likelihood.value(&theta)?))
    }

    fn value_and_gradient<'py>(&self, py: Python<'py>, theta: Given) -> Result<(f64, Array<'py>)> {
        let (likelihood, theta) = (&mut *wait_for(py, &self.0)?, copied(&theta)?);
        let mut gradient = vec![0.0; theta.len()];
        let value = Job::new("Evaluating").run(py, || {
            Ok(likelihood.value_and_gradient(&theta, &mut gradient)?)
        })?;
        Ok((value, gradient.into_pyarray(py)))
    }
}

/// The factor, the mean, the negative log likelihood, and the matrix if it has exact zeros to keep.
type Estimate<'py> = (Factor, Array<'py>, f64, Option<Triplets<'py>>);

fn estimator(job: &Job, mean: &str, prior: Option<f64>) -> Result<Estimator> {
    let estimator = Estimator::new()
        .mean(choose("mean", mean, &MEANS)?)
        .cancellation(job.cancellation.clone());
    Ok(match prior {
        Some(samples) => estimator.prior(samples),
        None => estimator,
    })
}

fn returned<'py>(
    py: Python<'py>,
    estimate: precision::Estimate,
    matrix: Option<PrecisionMatrix>,
) -> Result<Estimate<'py>> {
    Ok((
        Factor(estimate.factor),
        estimate.mean.into_pyarray(py),
        estimate.negative_log_likelihood,
        matrix
            .map(|matrix| triplets(py, both_triangles(&matrix)))
            .transpose()?,
    ))
}

#[pyfunction]
pub fn fit_precision<'py>(
    py: Python<'py>,
    pattern: &FactorPattern,
    table: Table<'py>,
    mean: &str,
    prior: Option<f64>,
) -> Result<Estimate<'py>> {
    let (job, samples) = (Job::new("Estimating the factor"), samples(py, table)?);
    let estimate = job.run(py, || {
        Ok(estimator(&job, mean, prior)?.fit(&pattern.0, &samples)?)
    })?;
    returned(py, estimate, None)
}

#[pyfunction]
pub fn select_precision<'py>(
    py: Python<'py>,
    matrix: &Matrix,
    order: &str,
    table: Table<'py>,
    mean: &str,
    prior: Option<f64>,
) -> Result<Estimate<'py>> {
    let (job, samples) = (Job::new("Estimating the precision"), samples(py, table)?);
    let order = choose("order", order, &ORDERS)?;
    let (matrix, estimate) = job.run(py, || {
        let estimate = estimator(&job, mean, prior)?.select(&graph(matrix)?, order, &samples)?;
        Ok((estimate.precision()?, estimate))
    })?;
    returned(py, estimate, Some(matrix))
}
