//! Columns that are stored whole or by their entries.

use crate::frame::Factor;

/// A value for each row, or for each of some columns.
#[derive(Clone, Debug, Default)]
pub(crate) struct Vector {
    /// The ascending positions of the values, unless the vector is dense.
    positions: Vec<u32>,
    values: Vec<f64>,
}

impl Vector {
    pub fn dense(values: Vec<f64>) -> Self {
        let positions = Vec::new();
        Self { positions, values }
    }

    /// From entries in any order. Those of one position are added.
    pub fn sparse(mut entries: Vec<(u32, f64)>) -> Self {
        entries.sort_by_key(|entry| entry.0);
        let total =
            |same: &[(u32, f64)]| (same[0].0, same.iter().map(|entry| entry.1).sum::<f64>());
        let (positions, values) = entries.chunk_by(|a, b| a.0 == b.0).map(total).unzip();
        Self { positions, values }
    }

    /// The values, if there is one for every position.
    pub fn as_dense(&self) -> Option<&[f64]> {
        (self.positions.len() != self.values.len()).then_some(&self.values)
    }

    pub fn into_dense(self) -> Option<Vec<f64>> {
        self.as_dense().is_some().then_some(self.values)
    }

    /// The number of entries.
    pub fn len(&self) -> usize {
        self.values.len()
    }

    pub fn entries(&self) -> impl Iterator<Item = (usize, f64)> + Clone {
        let position = |entry: usize| self.positions.get(entry).map_or(entry, |&at| at as usize);
        self.values
            .iter()
            .enumerate()
            .map(move |(entry, &value)| (position(entry), value))
    }

    /// The entry at `position` of a sparse vector.
    pub fn get(&self, position: usize) -> Option<f64> {
        Some(self.values[self.positions.binary_search(&(position as u32)).ok()?])
    }

    pub fn norm(&self) -> f64 {
        dot(&self.values, &self.values).sqrt()
    }

    pub fn largest(&self) -> f64 {
        (self.values.iter()).fold(0.0, |largest, value| value.abs().max(largest))
    }

    pub fn dot(&self, dense: &[f64]) -> f64 {
        match self.as_dense() {
            Some(values) => dot(values, dense),
            None => self.entries().map(|(at, value)| value * dense[at]).sum(),
        }
    }

    pub fn to_dense(&self, len: usize) -> Vec<f64> {
        let mut dense = vec![0.0; len];
        self.entries().for_each(|(at, value)| dense[at] = value);
        dense
    }

    /// The mean of the entries.
    pub fn mean(&self) -> f64 {
        self.values.iter().sum::<f64>() / self.len().max(1) as f64
    }

    /// Subtracts `shift` from every entry.
    pub fn lower(&mut self, shift: f64) {
        self.values.iter_mut().for_each(|value| *value -= shift);
    }

    pub fn times(&self, factor: impl Fn(usize) -> f64) -> Self {
        Self {
            positions: self.positions.clone(),
            values: self
                .entries()
                .map(|(at, value)| value * factor(at))
                .collect(),
        }
    }

    /// The part in each level of `factor`.
    pub fn split(&self, factor: &Factor) -> Vec<Self> {
        let mut parts = vec![Self::default(); factor.levels.len()];
        for (at, value) in self.entries() {
            if let Some(part) = parts.get_mut(factor.codes[at] as usize) {
                part.positions.push(at as u32);
                part.values.push(value);
            }
        }
        parts
    }

    /// The sum of vectors times numbers, which is sparse if they all are.
    pub fn combination(terms: &[(&Self, f64)]) -> Self {
        let Some(len) = terms
            .iter()
            .find_map(|term| term.0.as_dense().map(<[f64]>::len))
        else {
            let scaled = terms.iter().flat_map(|&(vector, multiple)| {
                vector
                    .entries()
                    .map(move |(at, value)| (at as u32, multiple * value))
            });
            return Self::sparse(scaled.collect());
        };
        let mut sum = vec![0.0; len];
        for &(vector, multiple) in terms {
            match vector.as_dense() {
                Some(values) => sum
                    .iter_mut()
                    .zip(values)
                    .for_each(|(sum, value)| *sum += multiple * value),
                None => vector
                    .entries()
                    .for_each(|(at, value)| sum[at] += multiple * value),
            }
        }
        Self::dense(sum)
    }
}

/// The product of two slices, as far as the shorter goes.
pub(super) fn dot(a: &[f64], b: &[f64]) -> f64 {
    let len = a.len().min(b.len());
    faer::ColRef::from_slice(&a[..len]).transpose() * faer::ColRef::from_slice(&b[..len])
}

/// The entries of vectors, gathered by position.
#[derive(Clone, Debug)]
pub(crate) struct ByRow {
    starts: Vec<usize>,
    entries: Vec<(u32, f64)>,
}

impl ByRow {
    /// From vectors, each with its column.
    pub fn new<'a>(
        columns: impl Iterator<Item = (usize, &'a Vector)> + Clone,
        positions: usize,
    ) -> Self {
        let entries = columns.flat_map(|(column, vector)| {
            vector
                .entries()
                .map(move |(at, value)| (at, column as u32, value))
        });
        Self::gather(entries, positions)
    }

    /// From the position, column and value of each entry.
    pub fn gather(
        entries: impl Iterator<Item = (usize, u32, f64)> + Clone,
        positions: usize,
    ) -> Self {
        let mut starts = vec![0; positions + 2];
        entries.clone().for_each(|(at, ..)| starts[at + 2] += 1);
        (2..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
        let mut gathered = vec![(0, 0.0); starts[positions + 1]];
        for (at, column, value) in entries {
            gathered[starts[at + 1]] = (column, value);
            starts[at + 1] += 1;
        }
        Self {
            starts,
            entries: gathered,
        }
    }

    /// The column and value of each entry at `position`.
    #[inline]
    pub fn at(&self, position: usize) -> &[(u32, f64)] {
        &self.entries[self.starts[position]..self.starts[position + 1]]
    }
}
