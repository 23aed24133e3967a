//! Queries about rows, and their answers.

use gdag_formula::{Answer, Columns, Query, Target};
use numpy::IntoPyArray;
use pyo3::prelude::*;

use crate::Array;
use crate::error::{Result, invalid};

type Named<'py> = Vec<(String, Array<'py>)>;

/// The rows' columns, the groups' labels and columns, and notes on any row that has no answer.
pub type Answered<'py> = (
    Named<'py>,
    Vec<(String, Vec<String>)>,
    Named<'py>,
    Vec<String>,
);

pub fn query(json: &str) -> Result<Query> {
    serde_json::from_str(json).map_err(invalid)
}

pub fn answered<'py>(py: Python<'py>, (target, answer): (Target, Answer)) -> Answered<'py> {
    let named = |columns: Columns| {
        let array = |(name, values): (String, Vec<f64>)| (name, values.into_pyarray(py));
        columns.into_iter().map(array).collect()
    };
    let (labels, groups) = answer
        .groups
        .map(|own| (own.labels, own.columns))
        .unwrap_or_default();
    let labels = labels.into_iter().map(|own| {
        let labels = (0..own.values.len()).map(|index| own.values.label(index));
        (own.name, labels.collect())
    });
    (
        named(answer.columns),
        labels.collect(),
        named(groups),
        target.notes().to_vec(),
    )
}
