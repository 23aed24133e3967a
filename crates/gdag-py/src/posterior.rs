//! The questions that a posterior answers, for vectors of expressions.

use std::sync::Arc;

use gdag::{Arithmetic, Draw};
use numpy::IntoPyArray;
use pyo3::prelude::*;

use crate::error::Result;
use crate::expressions::Expressions;
use crate::memory::{array, copied, ensure_room, with_room};
use crate::model::Model;
use crate::solver::{Conditions, Solver};
use crate::{Array, Given};

/// Asking for every node pays when at least one in so many is wanted.
const WORTH_ALL: usize = 16;

#[pyclass(frozen, module = "gdag._native")]
pub struct Posterior {
    solver: Py<Solver>,
    conditions: Arc<Conditions>,
}

#[pymethods]
impl Posterior {
    /// The posterior, its log marginal likelihood and, given a seed, a draw.
    #[staticmethod]
    fn condition<'py>(
        py: Python<'py>,
        solver: Py<Solver>,
        model: PyRef<Model>,
        values: Vec<f64>,
        seed: Option<u64>,
    ) -> Result<(Self, f64, Array<'py>)> {
        let shared = model.shared.clone();
        // Other threads may change the model meanwhile.
        drop(model);
        let conditions = Arc::new(Conditions { shared, values });
        let mut draw = Draw::default();
        let likelihood = solver
            .get()
            .run(py, &conditions.shared, "Conditioning", |state, _| {
                state.condition(&conditions, seed.map(|seed| (seed, &mut draw)))?;
                state.ask(&conditions, |posterior| {
                    Ok(posterior.log_marginal_likelihood())
                })
            })?;
        Ok((
            Self { solver, conditions },
            likelihood,
            array(py, draw.values())?,
        ))
    }

    /// The estimated error, whether the arithmetic is double-double, and whether the mean is refined.
    fn accuracy(&self, py: Python<'_>) -> Result<(f64, bool, bool)> {
        let accuracy = self.ask(py, "Conditioning", |posterior| Ok(posterior.accuracy()))?;
        let is_precise = accuracy.arithmetic == Arithmetic::DoubleDouble;
        Ok((accuracy.estimated_error, is_precise, accuracy.refined))
    }

    /// Of every node, unless there are `expressions`.
    fn means<'py>(&self, py: Python<'py>, expressions: Option<&Expressions>) -> Result<Array<'py>> {
        self.ensure_room_for(expressions)?;
        self.ask_vector(py, "Finding means", |posterior| match expressions {
            Some(few) if !self.are_most_nodes(few) => {
                few.elements().map(|one| posterior.mean(one)).collect()
            }
            _ => Ok(select(posterior.means(), expressions)),
        })
    }

    /// Of every node, unless there are `expressions`.
    fn variances<'py>(
        &self,
        py: Python<'py>,
        expressions: Option<&Expressions>,
    ) -> Result<Array<'py>> {
        self.ensure_room_for(expressions)?;
        self.ask_vector(py, "Finding variances", |posterior| match expressions {
            Some(few) if !self.are_most_nodes(few) => {
                posterior.variances_of(few.len(), |index| few.at(index))
            }
            _ => Ok(select(posterior.variances()?, expressions)),
        })
    }

    fn covariances<'py>(
        &self,
        py: Python<'py>,
        a: &Expressions,
        b: &Expressions,
    ) -> Result<Array<'py>> {
        let pairs = 0..a.common_len(b)?;
        ensure_room(pairs.len(), 2 * size_of::<f64>())?;
        self.ask_vector(py, "Finding covariances", |posterior| {
            pairs
                .map(|index| posterior.covariance(a.at(index), b.at(index)))
                .collect()
        })
    }

    fn estimate_variances<'py>(
        &self,
        py: Python<'py>,
        draws: usize,
        seed: u64,
    ) -> Result<(Array<'py>, Array<'py>)> {
        let estimate = self.ask(py, "Estimating variances", |posterior| {
            posterior.estimate_variances(draws, &mut gdag::seeded(seed))
        })?;
        Ok((
            estimate.values.into_pyarray(py),
            estimate.standard_errors.into_pyarray(py),
        ))
    }

    /// One draw after another.
    fn samples<'py>(&self, py: Python<'py>, count: usize, seed: u64) -> Result<Array<'py>> {
        let draws = self.ask(py, "Drawing", |posterior| {
            posterior.samples(count, &mut gdag::seeded(seed))
        })?;
        let mut values = with_room(count * self.conditions.shared.model.len())?;
        draws
            .into_iter()
            .for_each(|draw| values.extend(draw.values()));
        Ok(Vec::<f64>::into_pyarray(values, py))
    }

    fn log_density(&self, py: Python<'_>, values: Given) -> Result<f64> {
        let values = copied(&values)?;
        self.ask(py, "Conditioning", |posterior| {
            posterior.log_density(&values)
        })
    }

    fn gradient<'py>(&self, py: Python<'py>) -> Result<Array<'py>> {
        self.ask_vector(py, "Finding the gradient", |posterior| {
            Ok(posterior.gradient()?.values().to_vec())
        })
    }
}

impl Posterior {
    fn ask<T: Send>(
        &self,
        py: Python<'_>,
        status: &str,
        question: impl FnOnce(&mut gdag::Posterior<'_>) -> gdag::Result<T> + Send,
    ) -> Result<T> {
        let (solver, conditions) = (self.solver.get(), &self.conditions);
        solver.run(py, &conditions.shared, status, |state, _| {
            state.ask(conditions, question)
        })
    }

    fn ask_vector<'py>(
        &self,
        py: Python<'py>,
        status: &str,
        question: impl FnOnce(&mut gdag::Posterior<'_>) -> gdag::Result<Vec<f64>> + Send,
    ) -> Result<Array<'py>> {
        Ok(self.ask(py, status, question)?.into_pyarray(py))
    }

    /// An answer may be selected from one for every node, or be gathered in a vector that doubles.
    fn ensure_room_for(&self, expressions: Option<&Expressions>) -> Result<()> {
        let count = expressions.map_or(self.conditions.shared.model.len(), Expressions::len);
        ensure_room(count, 2 * size_of::<f64>())
    }

    /// Whether these are many plain nodes, all of them this posterior's.
    fn are_most_nodes(&self, expressions: &Expressions) -> bool {
        let model = &self.conditions.shared.model;
        expressions.nodes().is_some_and(|nodes| {
            nodes.len() * WORTH_ALL >= model.len()
                && nodes
                    .iter()
                    .all(|&node| model.node(node.index()) == Some(node))
        })
    }
}

impl Drop for Posterior {
    fn drop(&mut self) {
        self.solver.get().release(&self.conditions);
    }
}

fn select(by_node: Vec<f64>, wanted: Option<&Expressions>) -> Vec<f64> {
    match wanted.and_then(Expressions::nodes) {
        Some(nodes) => nodes.iter().map(|node| by_node[node.index()]).collect(),
        None => by_node,
    }
}
