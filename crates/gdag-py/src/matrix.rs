//! Sparse matrices, on their way from SciPy and back.

use std::iter::once;

use gdag::precision::Entry;
use gdag_table::memory::extend;
use numpy::IntoPyArray;
use pyo3::prelude::*;

use crate::error::{Result, invalid};
use crate::memory::copied;
use crate::{Array, Given};

/// The rows, columns and values of a matrix's entries.
pub type Triplets<'py> = (Array<'py, usize>, Array<'py, usize>, Array<'py>);

/// A matrix in compressed rows, whose indices have been checked.
#[pyclass(frozen, module = "gdag._native")]
pub struct Matrix {
    pub width: usize,
    starts: Vec<usize>,
    columns: Vec<u32>,
    values: Vec<f64>,
}

#[pymethods]
impl Matrix {
    #[new]
    fn new(width: usize, starts: Given<usize>, columns: Given<u32>, values: Given) -> Result<Self> {
        let (starts, columns) = (copied(&starts)?, copied(&columns)?);
        let values = copied(&values)?;
        let is_sound = starts.is_sorted()
            && starts.last().is_some_and(|&end| end <= columns.len())
            && columns.len() == values.len()
            && columns.iter().all(|&column| (column as usize) < width);
        if !is_sound {
            return Err(invalid("the sparse matrix has indices outside its shape"));
        }
        Ok(Self {
            width,
            starts,
            columns,
            values,
        })
    }

    pub fn height(&self) -> usize {
        self.starts.len() - 1
    }
}

impl Matrix {
    pub fn entry_count(&self) -> usize {
        self.values.len()
    }

    /// The columns and values of one row.
    pub fn row(&self, row: usize) -> impl Iterator<Item = (usize, f64)> {
        let entries = self.starts[row]..self.starts[row + 1];
        entries.map(|entry| (self.columns[entry] as usize, self.values[entry]))
    }

    pub fn entries(&self) -> impl Iterator<Item = Entry> {
        let of_row = |row| {
            self.row(row)
                .map(move |(column, value)| (row, column, value))
        };
        (0..self.height()).flat_map(of_row)
    }

    /// Where the matrix is not zero.
    pub fn positions(&self) -> impl Iterator<Item = (usize, usize)> {
        let nonzeros = self.entries().filter(|entry| entry.2 != 0.0);
        nonzeros.map(|(row, column, _)| (row, column))
    }

    /// The number of rows, which must be that of the columns.
    pub fn side(&self) -> Result<usize> {
        match (self.height(), self.width) {
            (height, width) if height == width => Ok(height),
            (height, width) => Err(invalid(format!(
                "the matrix is {height} by {width}; expected a square one"
            ))),
        }
    }
}

pub fn triplets(py: Python<'_>, entries: impl Iterator<Item = Entry>) -> Result<Triplets<'_>> {
    let (mut rows, mut columns, mut values) = (Vec::new(), Vec::new(), Vec::new());
    for (row, column, value) in entries {
        extend(&mut rows, once(row))?;
        extend(&mut columns, once(column))?;
        extend(&mut values, once(value))?;
    }
    Ok((
        rows.into_pyarray(py),
        columns.into_pyarray(py),
        values.into_pyarray(py),
    ))
}
