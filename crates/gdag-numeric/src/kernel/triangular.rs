//! The diagonal block of a panel: its factorisation, and substitution with it.
//!
//! The block holds the unit triangle `L` without its diagonal, and zeros elsewhere.

use std::ops::Range;

use gdag_sparse::{LANES, Lanes, Scalar};
use pulp::Simd;

use super::dispatch::{apart, for_lanes};
use super::product::{Left, Product, Right, block_rows, for_row_blocks};
use super::windows::{add, less, strided, times, transpose, window};

/// The product of rows of a tile, from column `start` on, with `right`.
#[inline(always)]
fn tile_product<'a, T: Scalar>(
    tile: &'a [Lanes<T>],
    windows: usize,
    columns: Range<usize>,
    right: Right<'a, T>,
) -> Product<'a, T, impl Fn(usize) -> usize + Copy, impl Fn(usize) -> usize + Copy> {
    let (start, depth) = (columns.start, columns.len());
    let row = move |i| i * windows * LANES + start;
    Product {
        left: Left {
            values: tile.as_flattened(),
            row,
            depth: |k| k,
            span: depth,
        },
        right,
        depth,
    }
}

/// Replaces the first `columns` of some `rows` of a tile, `X`, by `X L'⁻¹`. `transposed` holds each
/// window of `L'` in turn, with as many rows as the tile has lanes.
#[inline(always)]
pub fn solve_left_to_right<T: Scalar, S: Simd>(
    simd: S,
    (tile, windows): (&mut [Lanes<T>], usize),
    rows: Range<usize>,
    columns: usize,
    transposed: &[Lanes<T>],
) {
    apart!(simd, {
        for_row_blocks!(block_rows::<T, S>(), rows, |row, R| {
            for w in 0..columns.div_ceil(LANES) {
                let upper = &transposed[w * windows * LANES..][..(w + 1) * LANES];
                let product = tile_product(tile, windows, 0..w * LANES, Right::packed(upper, 0));
                let mut block = product.negated_block::<S, R, 1>(simd, row, 0, None);
                for (i, [x]) in block.iter_mut().enumerate() {
                    *x = add(simd, *x, tile[(row + i) * windows + w]);
                }
                for_lanes!(lane < (columns - w * LANES).min(LANES) - 1, {
                    for [x] in &mut block {
                        *x = less(simd, *x, x[lane], upper[w * LANES + lane]);
                    }
                });
                for (i, [x]) in block.iter().enumerate() {
                    tile[(row + i) * windows + w] = *x;
                }
            }
        });
    })
}

/// Finishes window `w` of some `rows` of `X L⁻¹`, whose later windows are finished. With `within`
/// false, it only takes off what those contribute. `lower` holds the rows of `L`.
#[inline(always)]
pub fn solve_right_to_left<T: Scalar, S: Simd>(
    simd: S,
    tile: &mut [Lanes<T>],
    rows: Range<usize>,
    (w, within): (usize, bool),
    (lower, width): (&[T], usize),
) {
    apart!(simd, {
        let (windows, later) = (width.div_ceil(LANES), width.min((w + 1) * LANES));
        for_row_blocks!(block_rows::<T, S>(), rows, |row, R| {
            let product = tile_product(
                tile,
                windows,
                later..width,
                Right::rows(&lower[later * width..], width),
            );
            let mut block = product.negated_block::<S, R, 1>(simd, row, w, None);
            for (i, [x]) in block.iter_mut().enumerate() {
                *x = add(simd, *x, tile[(row + i) * windows + w]);
            }
            for_lanes!(rev lane < if within { width - w * LANES } else { 0 }, {
                if lane > 0 {
                    let lower = window(lower, (w * LANES + lane) * width + w * LANES);
                    for [x] in &mut block {
                        *x = less(simd, *x, x[lane], lower);
                    }
                }
            });
            for (i, [x]) in block.iter().enumerate() {
                tile[(row + i) * windows + w] = *x;
            }
        });
    })
}

/// Replaces `sides`, one window for each row of `L`, by `L⁻¹` times them. The rows of `L` are
/// `stride` apart.
#[inline(always)]
pub fn solve_down<T: Scalar, S: Simd>(simd: S, lower: &[T], stride: usize, sides: &mut [Lanes<T>]) {
    apart!(simd, {
        for start in (0..sides.len().div_ceil(LANES)).map(|w| w * LANES) {
            let (earlier, own) = sides.split_at_mut(start);
            let count = own.len().min(LANES);
            if start > 0 {
                let left = Left {
                    values: lower,
                    row: |j| (start + j) * stride,
                    depth: |k| k,
                    span: start,
                };
                let product = Product {
                    left,
                    right: Right::packed(earlier, 0),
                    depth: start,
                };
                product.subtract_from(simd, own, 0..count, |_| 1, (|j| j, |w| w));
            }
            let mut block = [[T::ZERO; LANES]; LANES];
            for_lanes!(j < own.len(), {
                let lower = &lower[(start + j) * stride + start..][..j];
                block[j] = own[j];
                for_lanes!(k < j, {
                    block[j] = less(simd, block[j], lower[k], block[k])
                });
                own[j] = block[j];
            });
        }
    })
}

/// What factorising a diagonal block yields besides `L`.
pub struct Diagonal<'a, T> {
    pub pivots: &'a mut [T],
    /// The reciprocals of the pivots.
    pub inverses: &'a mut [Lanes<T>],
    /// `L'`, as [`solve_left_to_right`] takes it.
    pub transposed: &'a mut [Lanes<T>],
}

impl<T: Scalar> Diagonal<'_, T> {
    /// Factorises the lower triangle at the top of `tile` as `L D L'`, a window of rows at a time.
    /// Each pivot passes through `accept`, with its column.
    #[inline(always)]
    pub fn factorise<S: Simd>(
        &mut self,
        simd: S,
        tile: &mut [Lanes<T>],
        mut accept: impl FnMut(usize, T) -> T,
    ) {
        apart!(simd, {
            let width = self.pivots.len();
            let windows = width.div_ceil(LANES);
            for w in 0..windows {
                let rows = w * LANES..width.min((w + 1) * LANES);
                if w > 0 {
                    self.eliminate_earlier(simd, tile, rows.clone());
                }
                let own = &mut tile[rows.start * windows..rows.end * windows];
                let mut block = [[T::ZERO; LANES]; LANES];
                for_lanes!(i < rows.len(), {
                    block[i] = own[i * windows + w];
                    if windows > 1 {
                        own[i * windows..][w..windows].fill([T::ZERO; LANES]);
                    }
                });
                let (mut lower, mut inverses) = ([[T::ZERO; LANES]; LANES], [T::ZERO; LANES]);
                let pivots = &mut self.pivots[rows.clone()];
                for_lanes!(j < rows.len(), {
                    pivots[j] = accept(rows.start + j, block[j][j]);
                    inverses[j] = T::from(1.0) / pivots[j];
                    for i in j + 1..LANES {
                        lower[i][j] = block[i][j] * inverses[j];
                        for k in j + 1..i + 1 {
                            block[i][k] = block[i][k].plus_product(-lower[i][j], block[k][j]);
                        }
                    }
                });
                self.inverses[w] = inverses;
                let upper = &mut self.transposed[(w * windows + w) * LANES..][..LANES];
                for_lanes!(i < rows.len(), {
                    own[i * windows + w] = lower[i];
                    for_lanes!(k < LANES, { upper[i][k] = lower[k][i] });
                });
            }
        })
    }

    /// Finds the part of a window of `rows` of `L` that lies left of their own window, and takes
    /// its contribution off that.
    #[inline(always)]
    fn eliminate_earlier<S: Simd>(&mut self, simd: S, tile: &mut [Lanes<T>], rows: Range<usize>) {
        let (windows, w) = (self.pivots.len().div_ceil(LANES), rows.start / LANES);
        solve_left_to_right(
            simd,
            (tile, windows),
            rows.clone(),
            rows.start,
            self.transposed,
        );
        // The rows now hold `L D`.
        let scaled = &mut self.transposed[w * windows * LANES..];
        let own = tile[rows.start * windows..rows.end * windows].as_flattened();
        let inverses = self.inverses[..w].as_flattened();
        transpose(
            simd,
            strided(simd, own, windows * LANES, rows.len()),
            |k| inverses[k],
            &mut scaled[..rows.start],
        );
        for_row_blocks!(block_rows::<T, S>(), rows.clone(), |row, R| {
            let product = tile_product(tile, windows, 0..rows.start, Right::packed(scaled, 0));
            for (i, [x]) in product
                .negated_block::<S, R, 1>(simd, row, 0, None)
                .into_iter()
                .enumerate()
            {
                let sum = &mut tile[(row + i) * windows + w];
                *sum = add(simd, *sum, x);
            }
        });
        for row in rows {
            for (window, &inverses) in tile[row * windows..][..w].iter_mut().zip(&*self.inverses) {
                *window = times(simd, *window, inverses);
            }
        }
    }
}
