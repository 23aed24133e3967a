//! The products of a vector with the columns accepted so far.

use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::{Accum, Mat, Par};
use foldhash::HashMap;
use rayon::prelude::*;

use super::Vector;
use super::cholesky::Entries;
use crate::{Result, memory};

/// The rows of dense columns that are copied to cache and multiplied at once.
const TILE: usize = 512;

/// The most partial sums. It is fixed, so that no bit depends on the number of threads.
const TASKS: usize = 16;

const NONE: usize = usize::MAX;

/// The accepted column at a place, with its index if it is still the original one.
type Accepted<'a, 'b> = &'b (dyn Fn(usize) -> (Option<usize>, &'a Vector) + Sync);

pub(super) struct Products {
    /// The products of the original dense columns, all formed at once, and the row of each index.
    lower: Mat<f64>,
    rows: HashMap<usize, usize>,
    /// The places of the accepted columns that are dense.
    dense: Vec<usize>,
    /// The entries of the others, as a linked list for each row: the next link, a place and a value.
    heads: Vec<usize>,
    links: Vec<(usize, u32, f64)>,
    /// A zero for each accepted column.
    sums: Vec<f64>,
}

impl Products {
    pub fn new<'a>(
        columns: impl Iterator<Item = (usize, &'a Vector)>,
        rows: usize,
    ) -> Result<Self> {
        let dense = columns.filter_map(|(index, column)| Some((index, column.as_dense()?)));
        let dense: Vec<_> = dense.collect();
        let copies = 1 + rows.div_ceil(8 * TILE).min(TASKS);
        memory::ensure_room(copies * size_of::<f64>() * dense.len() * (dense.len() + TILE))?;
        Ok(Self {
            lower: dense_products(&dense, rows),
            rows: dense.iter().map(|column| column.0).zip(0..).collect(),
            dense: Vec::new(),
            heads: vec![NONE; rows],
            links: Vec::new(),
            sums: Vec::new(),
        })
    }

    pub fn accept(&mut self, column: &Vector) {
        let place = self.sums.len();
        self.sums.push(0.0);
        if column.as_dense().is_some() {
            return self.dense.push(place);
        }
        for (row, value) in column.entries() {
            let next = std::mem::replace(&mut self.heads[row], self.links.len());
            self.links.push((next, place as u32, value));
        }
    }

    /// The products of `vector`, which may be the original column `own`, less some that are zero.
    pub fn with(
        &mut self,
        own: Option<usize>,
        vector: &Vector,
        accepted: Accepted<'_, '_>,
    ) -> Entries {
        if let Some(values) = vector.as_dense() {
            let row = |index: Option<usize>| self.rows.get(&index?);
            let product = |place| match (row(own), row(accepted(place).0)) {
                (Some(&a), Some(&b)) => (place, self.lower[(a.max(b), a.min(b))]),
                _ => (place, accepted(place).1.dot(values)),
            };
            return (0..self.sums.len()).into_par_iter().map(product).collect();
        }
        let mut touched = Vec::new();
        for (row, value) in vector.entries() {
            let mut link = self.heads[row];
            while let Some(&(next, place, theirs)) = self.links.get(link) {
                let sum = &mut self.sums[place as usize];
                touched.extend((*sum == 0.0).then_some(place as usize));
                (*sum, link) = (*sum + value * theirs, next);
            }
        }
        let sparse = touched
            .into_iter()
            .map(|at| (at, std::mem::take(&mut self.sums[at])));
        let dense = (self.dense.iter())
            .filter_map(|&place| Some((place, vector.dot(accepted(place).1.as_dense()?))));
        sparse.chain(dense).filter(|entry| entry.1 != 0.0).collect()
    }
}

/// The lower triangle of the products.
fn dense_products(columns: &[(usize, &[f64])], rows: usize) -> Mat<f64> {
    let (width, share) = (columns.len(), rows.div_ceil(TASKS).max(8 * TILE));
    let partial_sum = |task: usize| {
        let (mut sum, mut tile) = (Mat::zeros(width, width), Mat::zeros(TILE, width));
        let end = rows.min((task + 1) * share);
        for first in (task * share..end).step_by(TILE) {
            let height = TILE.min(end - first);
            for (place, (_, values)) in columns.iter().enumerate() {
                tile.col_as_slice_mut(place)[..height].copy_from_slice(&values[first..][..height]);
            }
            let (tile, full) = (tile.subrows(0, height), BlockStructure::Rectangular);
            let lower = BlockStructure::TriangularLower;
            matmul(
                &mut sum,
                lower,
                Accum::Add,
                tile.transpose(),
                full,
                tile,
                full,
                1.0,
                Par::Seq,
            );
        }
        sum
    };
    let sums: Vec<_> = (0..rows.div_ceil(share))
        .into_par_iter()
        .map(partial_sum)
        .collect();
    sums.into_iter()
        .fold(Mat::zeros(width, width), |total, sum| total + sum)
}
