//! From the root to the leaves: the division by the pivots, and the backward solve.

use std::ops::Range;

use gdag_sparse::{LANES, Lanes, Scalar, log_product, vectorised};
use gdag_symbolic::{PANEL_WIDTH, Panel, Symbolic};
use pulp::Simd;

use crate::ascent::SIDES;
use crate::kernel::{Left, Product, Right, by_width, clear, for_lanes, prefetch, times, with_simd};
use crate::scratch::Scratch;
use crate::shared::Shared;

/// Rows are taken a few at a time, so that a wide panel is read in the order of its storage.
const ROWS: usize = 16;

/// How many values ahead the factor is fetched from memory. The processor does not foresee a walk
/// that goes up within a panel and down between them.
const LOOKAHEAD: usize = 1024;

/// The arrays of a backward solve for `N` right-hand sides.
///
/// A panel writes its own columns of the solution. It reads those of its ancestors, which the plan
/// finishes first.
#[derive(Clone, Copy)]
pub struct Descent<'a, T, const N: usize> {
    pub symbolic: &'a Symbolic,
    pub values: &'a [T],
    pub pivots: &'a [T],
    pub solution: Shared<'a, [T; N]>,
}

fn columns(panels: &[Panel]) -> Range<usize> {
    panels[0].columns().start..panels[panels.len() - 1].columns().end
}

impl<T: Scalar> Descent<'_, T, SIDES> {
    /// Finishes the solve that a factorisation began, for the columns of these panels. Returns their
    /// parts of the log determinant and of the first solution's magnitude.
    pub fn conclude(
        self,
        magnitudes: &[f64],
        panels: &[Panel],
        scratch: Scratch<'_, T>,
    ) -> [f64; 2] {
        self.substitute(panels, scratch);
        let columns = columns(panels);
        // SAFETY: these are the panels' own columns.
        let solution = unsafe { self.solution.read(columns.clone()) };
        let terms = solution
            .iter()
            .zip(&magnitudes[columns.clone()])
            .map(|(x, magnitude)| magnitude * x[0].rounded().powi(2));
        let pivots = &self.pivots[columns];
        [
            vectorised(
                #[inline(always)]
                || log_product(pivots, |pivot| pivot.rounded().abs()),
            ),
            terms.sum(),
        ]
    }
}

impl<T: Scalar> Descent<'_, T, LANES> {
    /// Finishes a forward solve in place, for the columns of these panels.
    pub fn solve(self, panels: &[Panel], scratch: Scratch<'_, T>) {
        // SAFETY: these are the panels' own columns.
        let solution = unsafe { self.solution.write(columns(panels)) };
        with_simd!(
            |simd| for (x, &pivot) in solution.iter_mut().zip(&self.pivots[columns(panels)]) {
                *x = times(simd, *x, [T::from(1.0) / pivot; LANES]);
            }
        );
        self.substitute(panels, scratch);
    }
}

impl<T: Scalar, const N: usize> Descent<'_, T, N> {
    fn substitute(self, panels: &[Panel], scratch: Scratch<'_, T>) {
        let known = &mut scratch.packed.as_flattened_mut().as_chunks_mut::<N>().0[..PANEL_WIDTH];
        with_simd!(|simd| {
            let descent = self;
            for panel in panels.iter().rev() {
                descent.panel(simd, panel, known, scratch.tile);
            }
        });
    }

    #[inline(always)]
    fn panel<S: Simd>(&self, simd: S, panel: &Panel, known: &mut [[T; N]], tile: &mut [Lanes<T>]) {
        by_width!(simd, |panel| {
            // Row `n` holds minus `L' x` so far, for right-hand side `n`.
            let sums = &mut tile[..N * panel.windows()];
            self.below(simd, panel, known, sums);
            self.within(simd, panel, sums);
        });
    }

    #[inline(always)]
    fn below<S: Simd>(&self, simd: S, panel: &Panel, known: &mut [[T; N]], sums: &mut [Lanes<T>]) {
        let (width, size) = (
            panel.width as usize,
            panel.values(0..panel.height as usize).len(),
        );
        let address = |offset: usize| self.values.as_ptr().wrapping_add(offset);
        if size < LOOKAHEAD {
            prefetch::<true, _>(address(panel.offset).wrapping_sub(LOOKAHEAD), size);
        }
        clear(simd, sums);
        let mut start = width;
        for rows in self.symbolic.rows(panel)[width..].chunks(if width > LANES {
            ROWS
        } else {
            PANEL_WIDTH
        }) {
            if size >= LOOKAHEAD {
                prefetch::<true, _>(
                    address(panel.values(start..start).start + LOOKAHEAD.max(ROWS * width)),
                    rows.len() * width,
                );
            }
            for (copy, &row) in known.iter_mut().zip(rows) {
                // SAFETY: the row belongs to an ancestor.
                *copy = unsafe { self.solution.read(row as usize..row as usize + 1) }[0];
            }
            self.subtract(
                simd,
                panel,
                start..start + rows.len(),
                known,
                (sums, panel.windows()),
            );
            start += rows.len();
        }
    }

    #[inline(always)]
    fn within<S: Simd>(&self, simd: S, panel: &Panel, sums: &mut [Lanes<T>]) {
        let (width, windows) = (panel.width as usize, panel.windows());
        // SAFETY: these are the panel's own columns.
        let solution = unsafe { self.solution.write(panel.columns()) };
        for w in (0..windows).rev() {
            let rows = w * LANES..width.min((w + 1) * LANES);
            let (own, lower) = (
                &mut solution[rows.clone()],
                &self.values[panel.values(rows.clone())][rows.start..],
            );
            let mut block = [[T::ZERO; N]; LANES];
            for_lanes!(j < own.len(), {
                for n in 0..N {
                    block[j][n] = own[j][n] + sums[n * windows + w][j];
                }
            });
            for_lanes!(rev j < own.len(), {
                let (x, lower) = (block[j], &lower[j * width..][..j]);
                for_lanes!(k < j, {
                    for n in 0..N {
                        block[k][n] = block[k][n].plus_product(-lower[k], x[n]);
                    }
                });
                own[j] = x;
            });
            if w > 0 {
                self.subtract(simd, panel, rows, own, (sums, w));
            }
        }
    }

    /// Subtracts the first `count` windows of some `rows` of `L`, times their solutions, from `sums`.
    #[inline(always)]
    fn subtract<S: Simd>(
        &self,
        simd: S,
        panel: &Panel,
        rows: Range<usize>,
        known: &[[T; N]],
        (sums, count): (&mut [Lanes<T>], usize),
    ) {
        let (depth, windows) = (rows.len(), panel.windows());
        let left = Left {
            values: known.as_flattened(),
            row: |n| n,
            depth: |k| k * N,
            span: (depth - 1) * N + 1,
        };
        let right = Right::rows(
            &self.values[panel.values(rows).start..],
            panel.width as usize,
        );
        Product { left, right, depth }.subtract_from(
            simd,
            sums,
            0..N,
            |_| count,
            (|n| n * windows, |w| w),
        );
    }
}
