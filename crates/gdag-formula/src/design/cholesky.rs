//! A sparse Cholesky factor of cross-products that grows a row at a time, so that any can be
//! refused.

use std::collections::BinaryHeap;

use super::vector::dot;
use crate::{Result, memory};

/// The positions and values of a row's entries, ascending.
pub(super) type Entries = Vec<(usize, f64)>;

#[derive(Default)]
pub(super) struct Cholesky {
    rows: Vec<Row>,
    /// All zero or false between calls.
    work: Vec<f64>,
    is_reached: Vec<bool>,
}

struct Row {
    /// The columns of the entries before the run.
    scattered: Vec<u32>,
    /// The first of the consecutive columns with which the row ends.
    run: usize,
    values: Vec<f64>,
    diagonal: f64,
    /// The first later row with an entry in this one's column: its parent in the elimination tree.
    parent: Option<usize>,
}

impl Row {
    fn entries(&self) -> impl Iterator<Item = (usize, f64)> {
        let columns = self.scattered.iter().map(|&column| column as usize);
        columns.chain(self.run..).zip(self.values.iter().copied())
    }

    fn dot(&self, dense: &[f64]) -> f64 {
        let scattered = self.entries().take(self.scattered.len());
        let first: f64 = scattered.map(|(at, value)| value * dense[at]).sum();
        first + dot(&self.values[self.scattered.len()..], &dense[self.run..])
    }
}

impl Cholesky {
    /// The coordinates, in the orthonormal basis of the columns, of a vector that has these
    /// `products` with them. They lie on the paths from those to the roots of the tree (Liu, 1990).
    pub fn project(&mut self, products: &[(usize, f64)]) -> Entries {
        let mut reach = Vec::new();
        for &(column, product) in products {
            self.work[column] = product;
            let mut next = Some(column);
            while let Some(column) = next.filter(|&column| !self.is_reached[column]) {
                self.is_reached[column] = true;
                reach.push(column);
                next = self.rows[column].parent;
            }
        }
        reach.sort_unstable();
        for &column in &reach {
            let row = &self.rows[column];
            self.work[column] = (self.work[column] - row.dot(&self.work)) / row.diagonal;
        }
        reach.into_iter().map(|at| (at, self.take(at))).collect()
    }

    /// The multiples of the columns that add up to a `projection`.
    pub fn multiples(&mut self, projection: &Entries) -> Entries {
        let mut waiting = BinaryHeap::new();
        for &(column, coordinate) in projection {
            (self.work[column], self.is_reached[column]) = (coordinate, true);
            waiting.push(column);
        }
        let mut multiples = Vec::new();
        while let Some(column) = waiting.pop() {
            let multiple = self.take(column) / self.rows[column].diagonal;
            for (earlier, value) in self.rows[column].entries() {
                self.work[earlier] -= multiple * value;
                if !std::mem::replace(&mut self.is_reached[earlier], true) {
                    waiting.push(earlier);
                }
            }
            multiples.push((column, multiple));
        }
        multiples
    }

    /// Adds a column that lies at `distance` from its `projection`.
    pub fn push(&mut self, projection: &Entries, distance: f64) -> Result<()> {
        memory::ensure_room(size_of_val(&projection[..]))?;
        let own = self.rows.len();
        for &(column, _) in projection {
            self.rows[column].parent.get_or_insert(own);
        }
        let pairs = projection
            .windows(2)
            .rposition(|pair| pair[0].0 + 1 != pair[1].0);
        let (scattered, run) = projection.split_at(pairs.map_or(0, |last| last + 1));
        self.rows.push(Row {
            scattered: scattered.iter().map(|entry| entry.0 as u32).collect(),
            run: run.first().map_or(0, |entry| entry.0),
            values: projection.iter().map(|entry| entry.1).collect(),
            diagonal: distance,
            parent: None,
        });
        self.work.push(0.0);
        self.is_reached.push(false);
        Ok(())
    }

    fn take(&mut self, column: usize) -> f64 {
        self.is_reached[column] = false;
        std::mem::take(&mut self.work[column])
    }
}
