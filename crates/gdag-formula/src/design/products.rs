//! The cross-products of columns over the observed rows.

use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::{Accum, Mat, Par};
use rayon::prelude::*;

use super::{ByRow, Vector};

/// The rows of dense columns that are copied to cache and multiplied at once.
const TILE: usize = 512;

/// The most partial sums. It is fixed, so that no bit depends on the number of threads.
const TASKS: usize = 16;

pub(super) struct Products {
    /// For a dense or a replaced column, its products with every column.
    whole: Vec<(usize, Vec<f64>)>,
    /// For any other, its nonzero products with the others of its kind.
    sparse: Vec<Vec<(u32, f64)>>,
    /// Each column's place in `whole`, if it has one.
    places: Vec<Option<usize>>,
}

impl Products {
    pub fn new(columns: &[&Vector], observed: usize) -> Self {
        let dense = columns.iter().enumerate();
        let dense: Vec<_> = dense
            .filter_map(|(index, column)| Some((index, &column.as_dense()?[..observed])))
            .collect();
        let mut places = vec![None; columns.len()];
        (dense.iter().enumerate()).for_each(|(place, &(index, _))| places[index] = Some(place));
        let lower = dense_products(&dense, observed);
        let whole = dense.par_iter().enumerate().map(|(own, &(index, values))| {
            let product = |(column, place): (&&Vector, &Option<usize>)| match *place {
                Some(other) => lower[(own.max(other), own.min(other))],
                None => column.dot(values),
            };
            (index, columns.iter().zip(&places).map(product).collect())
        });
        Self {
            whole: whole.collect(),
            sparse: sparse_products(columns, observed),
            places,
        }
    }

    /// The products of `column` with the others, and with itself, less some that are zero.
    pub fn of(&self, column: usize) -> Vec<(usize, f64)> {
        if let Some(place) = self.places[column] {
            return self.whole[place].1.iter().copied().enumerate().collect();
        }
        let sparse = self.sparse[column]
            .iter()
            .map(|&(other, product)| (other as usize, product));
        let whole = self
            .whole
            .iter()
            .map(|(other, products)| (*other, products[column]));
        sparse
            .filter(|&(other, _)| self.places[other].is_none())
            .chain(whole)
            .collect()
    }

    /// Records the `products` of the vector that has taken the place of `column`.
    pub fn replace(&mut self, column: usize, products: Vec<f64>) {
        (self.whole.iter_mut()).for_each(|(other, theirs)| theirs[column] = products[*other]);
        match self.places[column] {
            Some(place) => self.whole[place].1 = products,
            None => {
                self.places[column] = Some(self.whole.len());
                self.whole.push((column, products));
            }
        }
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

fn sparse_products(columns: &[&Vector], observed: usize) -> Vec<Vec<(u32, f64)>> {
    if columns.iter().all(|column| column.as_dense().is_some()) {
        return vec![Vec::new(); columns.len()];
    }
    let by_row = ByRow::new(columns.iter().copied(), observed);
    let products = |sums: &mut Vec<f64>, column: &&Vector| {
        let mut touched = Vec::new();
        let is_counted = |&(at, _): &(usize, f64)| at < observed && column.as_dense().is_none();
        for (at, value) in column.entries().take_while(is_counted) {
            for &(other, theirs) in by_row.at(at) {
                touched.extend((sums[other as usize] == 0.0).then_some(other));
                sums[other as usize] += value * theirs;
            }
        }
        let take = |other: u32| (other, std::mem::take(&mut sums[other as usize]));
        touched
            .into_iter()
            .map(take)
            .filter(|product| product.1 != 0.0)
            .collect()
    };
    columns
        .par_iter()
        .map_init(|| vec![0.0; columns.len()], products)
        .collect()
}
