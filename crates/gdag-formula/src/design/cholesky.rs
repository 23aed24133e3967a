//! A Cholesky factor of cross-products that grows a column at a time, so that any can be refused.

use super::vector::dot;
use crate::{Result, memory};

/// Each row is stored from its first nonzero, so that the levels of one factor cost nothing.
#[derive(Default)]
pub(super) struct Cholesky {
    /// Each row's first column, and where its entries start. They end with the diagonal.
    rows: Vec<(usize, usize)>,
    entries: Vec<f64>,
}

/// A vector's coordinates in the orthonormal basis of the factor's columns, from `first` on.
pub(super) struct Projection {
    first: usize,
    coordinates: Vec<f64>,
}

impl Projection {
    pub fn squared_norm(&self) -> f64 {
        dot(&self.coordinates, &self.coordinates)
    }
}

impl Cholesky {
    /// Projects a vector that has these `products` with the columns.
    pub fn project(&self, products: &[(usize, f64)]) -> Projection {
        let nonzero = products.iter().filter(|product| product.1 != 0.0);
        let first = nonzero
            .clone()
            .map(|product| product.0)
            .min()
            .unwrap_or(self.rows.len());
        let mut coordinates = vec![0.0; self.rows.len() - first];
        nonzero.for_each(|&(column, product)| coordinates[column - first] = product);
        for index in first..self.rows.len() {
            let (start, row, diagonal) = self.row(index);
            let shared = start.max(first);
            let known = dot(&row[shared - start..], &coordinates[shared - first..]);
            coordinates[index - first] = (coordinates[index - first] - known) / diagonal;
        }
        Projection { first, coordinates }
    }

    /// The multiples of the columns that add up to `projection`, less some that are zero.
    pub fn multiples(&self, projection: &Projection) -> Vec<(usize, f64)> {
        let mut left = [&vec![0.0; projection.first][..], &projection.coordinates].concat();
        let mut multiples = Vec::new();
        for index in (0..left.len()).rev() {
            if left[index] != 0.0 {
                let (start, row, diagonal) = self.row(index);
                let multiple = left[index] / diagonal;
                (left[start..].iter_mut().zip(row))
                    .for_each(|(left, entry)| *left -= multiple * entry);
                multiples.push((index, multiple));
            }
        }
        multiples
    }

    /// Adds a column that lies at `distance` from its `projection`.
    pub fn push(&mut self, projection: Projection, distance: f64) -> Result<()> {
        self.rows.push((projection.first, self.entries.len()));
        memory::extend(&mut self.entries, projection.coordinates.into_iter())?;
        memory::extend(&mut self.entries, [distance].into_iter())
    }

    /// A row's first column, its entries left of the diagonal, and the diagonal.
    fn row(&self, index: usize) -> (usize, &[f64], f64) {
        let (first, start) = self.rows[index];
        let diagonal = start + index - first;
        (
            first,
            &self.entries[start..diagonal],
            self.entries[diagonal],
        )
    }
}
