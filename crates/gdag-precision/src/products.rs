//! The samples' cross-products on a pattern.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatRef, Par};
use gdag_sparse::Cancellation;

use super::triangle::{Triangle, take};
use super::{Result, kernel};

/// A block with so many rows is worth copying for a matrix product.
const DENSE_ROWS: usize = 12;

/// The rows and the samples of one matrix product.
const TILE_ROWS: usize = 128;
const TILE_SAMPLES: usize = 256;

/// For each entry of `rows`, the inner product of the `column`s of its two indices.
pub(super) fn cross_products<'a>(
    rows: &Triangle,
    column: impl Fn(u32) -> &'a [f64] + Sync,
    cancellation: &Cancellation,
) -> Result<Vec<f64>> {
    let tiles = |task: Range<usize>| {
        let starts = task.clone().step_by(TILE_ROWS);
        starts.map(move |start| start..task.end.min(start + TILE_ROWS))
    };
    let tasks = rows.tasks_of_blocks(column(0).len());
    let tasks: Vec<_> = tasks.into_iter().flat_map(tiles).collect();
    let mut products = vec![0.0; rows.entries()];
    rows.run(&tasks, &mut products, cancellation, |task, mut products| {
        let mut columns = Vec::new();
        for block in rows.blocks(task) {
            columns.clear();
            columns.extend(rows[block.start].iter().map(|&index| column(index)));
            let tile = (block.len() >= DENSE_ROWS).then(|| tile(&columns, block.len()));
            for row in 0..block.len() {
                let products = take(&mut products, columns.len() - row);
                match &tile {
                    Some(tile) => products.copy_from_slice(&tile.col_as_slice(row)[row..]),
                    None => kernel::multiply(products, columns[row], &columns[row..]),
                }
            }
        }
        Ok(())
    })?;
    Ok(products)
}

/// The products of all `columns` with the `first` few of them.
fn tile(columns: &[&[f64]], first: usize) -> Mat<f64> {
    let length = columns[0].len();
    let (mut products, mut copy) = (Mat::zeros(columns.len(), first), Vec::new());
    for start in (0..length).step_by(TILE_SAMPLES) {
        let part = start..length.min(start + TILE_SAMPLES);
        copy.clear();
        for column in columns {
            copy.extend_from_slice(&column[part.clone()]);
        }
        let all = MatRef::from_column_major_slice(&copy, part.len(), columns.len());
        let some = all.subcols(0, first);
        matmul(
            &mut products,
            Accum::Add,
            all.transpose(),
            some,
            1.0,
            Par::Seq,
        );
    }
    products
}
