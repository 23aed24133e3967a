//! Equations (2) to (4) of the [selected inverse](super), on one panel.

use std::ops::Range;

use gdag_sparse::{LANES, Lanes, Scalar};
use gdag_symbolic::{Block, PANEL_WIDTH, Panel, Symbolic};
use pulp::Simd;

use super::ancestor::Ancestor;
use crate::kernel::{
    Left, Product, Right, add_rows, call, clear, for_lanes, rounded, solve_right_to_left, store,
    times, window, with_simd,
};
use crate::shared::Shared;

/// The arrays of an inversion.
///
/// A panel writes its own part of each array. It reads its ancestors', which the plan finishes
/// first.
pub struct Inversion<'a, T> {
    pub symbolic: &'a Symbolic,
    pub values: &'a [T],
    pub pivots: &'a [T],
    /// `Z` in the layout of `L`, with both triangles of each diagonal block.
    pub inverse: Shared<'a, T>,
    /// The size of each diagonal entry of `Z`.
    pub diagonal: Shared<'a, f64>,
    /// `Z` on the pattern of the matrix.
    pub selected: Shared<'a, T>,
    /// The size of the terms in each diagonal entry.
    pub sums: Shared<'a, f64>,
}

/// The steps of a panel, in order. Different rows of one step are independent.
#[derive(Clone)]
pub enum Step {
    /// Rows of (2), which lie below the diagonal block.
    Below(Range<usize>),
    /// Rows of (3), which are kept in the diagonal block until (4) replaces them.
    Across(Range<usize>),
    /// All of (4).
    Within,
}

impl<T: Scalar> Inversion<'_, T> {
    /// Takes a `step` of the panel at `index`, working in `tile`.
    pub fn step(&self, index: usize, step: Step, tile: &mut [Lanes<T>]) {
        let panel = &self.symbolic.panels[index];
        let (Step::Below(rows) | Step::Across(rows)) = step.clone() else {
            return with_simd!(|simd| self.within(simd, panel, tile));
        };
        let tile = &mut tile[..rows.len() * panel.windows()];
        let range = panel.padded_values(rows.clone());
        with_simd!(|simd| {
            clear(simd, tile);
            match step {
                Step::Below(_) => self.below(simd, index, rows, tile),
                _ => call(
                    simd,
                    #[inline(always)]
                    || self.across(simd, panel, rows, tile),
                ),
            }
            // SAFETY: these rows are this step's alone.
            let stored = unsafe { self.inverse.write(range) };
            store(simd, tile, panel.width as usize, stored);
        });
    }

    /// Equation (2): `−Z[rows,B] L[B,J]`, one ancestor at a time, and then times `L[J,J]⁻¹`.
    #[inline(always)]
    fn below<S: Simd>(&self, simd: S, index: usize, rows: Range<usize>, tile: &mut [Lanes<T>]) {
        let panel = &self.symbolic.panels[index];
        for &block in &self.symbolic.outgoing[index] {
            let block = &self.symbolic.blocks[block as usize];
            if block.start as usize >= rows.end {
                break;
            }
            let ancestor = self.ancestor(panel, block);
            let (top, Range { start, end }) = (rows.start, ancestor.columns.clone());
            ancestor.subtract_columns(simd, (tile, top), top.max(start)..rows.end);
            let own = top.max(start)..rows.end.min(end);
            if !own.is_empty() {
                for later in pieces(end..panel.height as usize, PANEL_WIDTH) {
                    ancestor.subtract_rows(simd, (tile, top), own.clone(), later);
                }
            }
        }
        let lower = (&self.values[panel.offset..], panel.width as usize);
        for some in pieces(0..rows.len(), 3 * LANES) {
            for w in (0..panel.windows()).rev() {
                solve_right_to_left(simd, tile, some.clone(), (w, true), lower);
            }
        }
    }

    #[inline(always)]
    fn ancestor(&self, panel: &Panel, block: &Block) -> Ancestor<'_, T> {
        let (target, start) = (
            &self.symbolic.panels[block.target as usize],
            block.start as usize,
        );
        let relative = &self.symbolic.relative[block.relative as usize..];
        Ancestor {
            // SAFETY: the target is an ancestor.
            inverse: unsafe { self.inverse.read(target.values(0..target.height as usize)) },
            stride: target.width as usize,
            columns: start..start + block.count as usize,
            relative: &relative[..panel.height as usize - start],
            shift: target.shift,
            lower: &self.values[panel.offset..],
            width: panel.width as usize,
        }
    }

    /// Equation (3): the lower triangle of `−Z[B,rows]' L[B,J]`.
    #[inline(always)]
    fn across<S: Simd>(&self, simd: S, panel: &Panel, rows: Range<usize>, tile: &mut [Lanes<T>]) {
        let (width, windows) = (panel.width as usize, panel.windows());
        for below in pieces(width..panel.height as usize, PANEL_WIDTH / 2) {
            // SAFETY: the steps below the diagonal block are finished.
            let values = unsafe { self.inverse.read(panel.values(below.clone())) };
            let left = Left {
                values,
                row: |i| i,
                depth: |k| k * width,
                span: values.len() - width + 1,
            };
            let product = Product {
                left,
                right: Right::rows(&self.values[panel.values(below.clone()).start..], width),
                depth: below.len(),
            };
            let place = (|row: usize| (row - rows.start) * windows, |w| w);
            product.subtract_from(simd, tile, rows.clone(), |row| row / LANES + 1, place);
        }
    }

    /// Equation (4), a window of columns at a time from the last. Then reports the panel.
    #[inline(always)]
    fn within<S: Simd>(&self, simd: S, panel: &Panel, tile: &mut [Lanes<T>]) {
        let (width, windows) = (panel.width as usize, panel.windows());
        let (lower, pivots) = (&self.values[panel.offset..], &self.pivots[panel.columns()]);
        // SAFETY: the panel's other steps are finished.
        let stored = unsafe { self.inverse.write(panel.values(0..panel.height as usize)) };
        let tile = &mut tile[..width * windows];
        clear(simd, tile);
        add_rows(tile, width, stored);
        for w in (0..windows).rev() {
            let own = w * LANES..width.min((w + 1) * LANES);
            // The rows below the window, and their mirror image to its right.
            solve_right_to_left(simd, tile, own.end..width, (w, true), (lower, width));
            for row in own.end..width {
                for lane in 0..LANES {
                    tile[(own.start + lane) * windows + row / LANES][row % LANES] =
                        tile[row * windows + w][lane];
                }
            }
            // The window's own rows: first the terms of later windows, and then its own.
            solve_right_to_left(simd, tile, own.clone(), (w, false), (lower, width));
            let mut block = [[T::ZERO; LANES]; LANES];
            for_lanes!(i < own.len(), {
                block[i] = tile[(own.start + i) * windows + w]
            });
            let mut own_lower = [[T::ZERO; LANES]; LANES];
            for_lanes!(k < own.len(), {
                own_lower[k] = window(lower, (own.start + k) * width + own.start)
            });
            invert_window::<T, S>(&mut block, &own_lower, &pivots[own.clone()]);
            for_lanes!(i < own.len(), {
                tile[(own.start + i) * windows + w] = block[i]
            });
        }
        store(simd, tile, width, &mut stored[..width * width]);
        self.report(simd, panel, stored);
    }

    /// Copies out `Z` on the pattern of the matrix. Its diagonal entry `j` was summed from terms of
    /// about `1 / |d[j]| + Σ L[k,j]² |Z[k,k]|`, which bounds its rounding error.
    #[inline(always)]
    fn report<S: Simd>(&self, simd: S, panel: &Panel, stored: &[T]) {
        let (width, entries) = (panel.width as usize, self.symbolic.entries(panel));
        // SAFETY: these are the panel's own entries and columns.
        let (selected, diagonal, sums) = unsafe {
            (
                self.selected.write(entries.clone()),
                self.diagonal.write(panel.columns()),
                self.sums.write(panel.columns()),
            )
        };
        for (value, place) in selected.iter_mut().zip(&self.symbolic.places[entries]) {
            let (row, column) = place.get();
            *value = stored[row * width + column];
        }
        for (j, size) in diagonal.iter_mut().enumerate() {
            *size = stored[j * width + j].rounded().abs();
        }
        let squares = &mut [[0.0; LANES]; PANEL_WIDTH / LANES][..panel.windows()];
        for (local, &row) in self.symbolic.rows(panel).iter().enumerate() {
            // SAFETY: a row past the panel's columns belongs to an ancestor.
            let size = diagonal.get(local).unwrap_or_else(|| unsafe {
                &self.diagonal.read(row as usize..row as usize + 1)[0]
            });
            for (w, square) in squares.iter_mut().enumerate() {
                let lower = rounded(window(
                    self.values,
                    panel.offset + local * width + w * LANES,
                ));
                *square = f64::lanes_plus_product(
                    simd,
                    *square,
                    times(simd, lower, [*size; LANES]),
                    lower,
                );
            }
        }
        for ((sum, square), pivot) in sums
            .iter_mut()
            .zip(squares.as_flattened())
            .zip(&self.pivots[panel.columns()])
        {
            *sum = square + pivot.rounded().abs().recip();
        }
    }
}

/// Equation (4) within one window, which turns its `block` of `S` into that of `Z`.
#[inline(always)]
fn invert_window<T: Scalar, S: Simd>(
    block: &mut Lanes<Lanes<T>>,
    lower: &Lanes<Lanes<T>>,
    pivots: &[T],
) {
    // Lanes past the panel's width hold whatever follows it in memory.
    for_lanes!(i < LANES, { block[i][i + 1..].fill(T::ZERO) });
    for_lanes!(rev j < pivots.len(), {
        block[j][j] += T::from(1.0) / pivots[j];
        for i in (j..LANES).rev() {
            let mut sum = block[i][j];
            for k in (j + 1..LANES).rev() {
                sum = sum.plus_product(-block[i][k], lower[k][j]);
            }
            (block[i][j], block[j][i]) = (sum, sum);
        }
    });
}

/// `range` in pieces of `length`, and a shorter last one.
#[inline(always)]
pub fn pieces(range: Range<usize>, length: usize) -> impl Iterator<Item = Range<usize>> {
    let end = range.end;
    range
        .step_by(length)
        .map(move |start| start..end.min(start + length))
}
