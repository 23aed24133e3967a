//! The columns and graphs that a formula reads.

use gdag_formula::{Column, Graph};
use pyo3::prelude::*;

use crate::Given;
use crate::error::{Result, invalid};
use crate::runtime::Job;

#[pyclass(module = "gdag._native")]
#[derive(Default)]
pub struct Frame(pub gdag_formula::Frame);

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

    fn add_zoned_times(&mut self, name: &str, seconds: Given, offsets: Given) -> Result<()> {
        let (seconds, offsets) = (seconds.as_array(), offsets.as_array());
        let times = seconds.iter().copied().zip(offsets.iter().copied());
        Ok(self.0.add(name, Column::zoned_times(times))?)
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

    /// `ends` holds the two ends of one edge after another, as positions in `regions`.
    fn add_graph(&mut self, name: &str, regions: Vec<String>, ends: Given<usize>) -> Result<()> {
        let region = |&end: &usize| {
            regions
                .get(end)
                .ok_or_else(|| invalid("an edge ends outside the graph"))
        };
        let ends = ends
            .as_array()
            .into_iter()
            .map(region)
            .collect::<Result<Vec<_>>>()?;
        let edges = ends.chunks_exact(2).map(|edge| (edge[0], edge[1]));
        self.0.add_graph(name, Graph::new(edges, &regions)?);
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
