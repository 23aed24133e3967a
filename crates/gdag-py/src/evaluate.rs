//! The values of expressions in draws.

use gdag::{Coefficient, Node};
use numpy::{IntoPyArray, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::Array;
use crate::error::{Result, invalid};
use crate::expressions::{Element, Expressions};
use crate::memory::{ensure_room, with_room};
use crate::model::Model;
use crate::runtime::is_inside_job;

/// The value of each expression in each row of `draws`, at these `values` of the parameters.
#[pyfunction]
pub fn evaluate<'py>(
    py: Python<'py>,
    model: &Model,
    expressions: &Expressions,
    mut values: Vec<f64>,
    draws: PyReadonlyArray2<f64>,
) -> Result<Array<'py>> {
    let draws = draws.as_array();
    let terms = || expressions.elements().flat_map(Element::terms);
    if let Some(node) = terms()
        .filter_map(|term| term.node)
        .find(|node| node.index() >= draws.ncols())
    {
        return Err(invalid(format!(
            "node {} was added after this draw was made",
            node.index()
        )));
    }
    values.extend(model.values.iter().skip(values.len()));
    let mut coefficients: Vec<Coefficient> = with_room(expressions.size(expressions.len()))?;
    coefficients.extend(terms().map(|term| term.coefficient));
    ensure_room(coefficients.len(), size_of::<f64>())?;
    let evaluate = || Ok(model.shared.model.values_at(&coefficients, &values)?);
    let coefficients = match is_inside_job() {
        // A Gibbs update reads its draw from one of the pool's threads.
        true => evaluate()?,
        false => model.shared.job("Evaluating").run(py, evaluate)?,
    };
    let mut sums = with_room(draws.nrows().saturating_mul(expressions.len()))?;
    for draw in draws.rows() {
        let value = |node: Option<Node>| node.map_or(1.0, |node| draw[node.index()]);
        let mut coefficients = coefficients.iter();
        sums.extend(expressions.elements().map(|element| {
            let terms = element.terms().zip(&mut coefficients);
            terms
                .map(|(term, coefficient)| coefficient * value(term.node))
                .sum::<f64>()
        }));
    }
    Ok(sums.into_pyarray(py))
}
