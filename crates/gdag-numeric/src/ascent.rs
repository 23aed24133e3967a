//! From the leaves to the root: the factorisation, and the forward solve while a panel is in cache.

use std::ops::Range;

use gdag_sparse::{LANES, Lanes, Scalar, probe, two_sum};
use gdag_symbolic::{PANEL_WIDTH, Panel, Stage};
use pulp::Simd;

use crate::contribution::Tile;
use crate::forward::{Forward, LOOKAHEAD};
use crate::kernel::{
    Diagonal, add, add_rows, by_width, clear, rounded, solve_down, solve_left_to_right, store,
    strided, times, transpose, widened, with_simd,
};
use crate::scratch::{BLOCK_WINDOWS, Scratch};
use crate::shared::Shared;

/// The first lanes of a factorisation's forward solve are the caller's; the rest are probes.
pub const SIDES: usize = 2;

/// Long sums into a small panel are compensated after each so many updates.
const BATCH: usize = 16;

/// Rounding errors grow by one unit for about so many additions in a row, when the terms are alike.
const ADDITIONS_PER_UNIT: f64 = 8.0;

/// The arrays of an ascent.
///
/// A stage writes its own tile and, if that holds the diagonal block, its panel's columns of the
/// vectors. It reads its sources and its panel's diagonal tile, which the plan finishes first.
#[derive(Clone, Copy)]
pub struct Ascent<'a, T> {
    pub forward: Forward<'a, T>,
    pub magnitudes: Shared<'a, f64>,
}

/// What a factorisation starts from.
#[derive(Clone, Copy)]
pub struct Input<'a, T> {
    pub matrix: &'a [T],
    /// Right-hand sides, which become `D⁻¹ L⁻¹` times them.
    pub sides: Shared<'a, [T; SIDES]>,
}

/// What some stages add to the outcome of a factorisation.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    /// `b' M⁻¹ b` for each lane `b`, if no pivot is negative.
    pub squares: Lanes<f64>,
    pub failed_pivot: Option<u32>,
}

impl<T: Scalar> Ascent<'_, T> {
    /// Factorises and solves forward.
    pub fn factorise(
        self,
        input: Input<'_, T>,
        stages: &[Stage],
        mut scratch: Scratch<'_, T>,
    ) -> Tally {
        with_simd!(|simd| {
            // Local copies stay in registers.
            let (ascent, input, mut tally) = (self, input, Tally::default());
            for stage in stages {
                ascent.stage(simd, input, stage, &mut scratch, &mut tally);
            }
            tally
        })
    }

    #[inline(always)]
    fn stage<S: Simd>(
        &self,
        simd: S,
        input: Input<'_, T>,
        stage: &Stage,
        scratch: &mut Scratch<'_, T>,
        tally: &mut Tally,
    ) {
        let (panel, _) = self.forward.parts(stage);
        let size = stage.rows.len() * panel.windows();
        let sums = &mut scratch.tile[..size
            + if stage.rows.start == 0 {
                panel.width as usize
            } else {
                0
            }];
        let additions = self.gather(simd, stage, (sums, size), scratch.packed, scratch.spare);
        let (tile, forward_sums) = sums.split_at_mut(size);
        by_width!(simd, |panel| {
            let (width, rows) = (
                panel.width as usize,
                stage.rows.start as usize..stage.rows.end as usize,
            );
            // SAFETY: a tile's stages run one after another, and before any reader.
            let stored = unsafe { self.forward.values.write(panel.padded_values(rows.clone())) };
            if rows.start == 0 {
                self.add_forward(simd, (input, additions), (panel, stage.first), forward_sums);
            }
            if !stage.first {
                add_rows(tile, width, stored);
            }
            if stage.last {
                self.add_matrix(input.matrix, panel, rows.clone(), tile);
                self.finish(
                    simd,
                    panel,
                    rows.clone(),
                    (tile, scratch.packed),
                    &mut tally.failed_pivot,
                );
            }
            store(simd, tile, width, stored);
            if stage.last && rows.start == 0 {
                // SAFETY: the stage holds the diagonal block.
                let (forward, sides) = unsafe {
                    (
                        self.forward.sides.write(panel.columns()),
                        input.sides.write(panel.columns()),
                    )
                };
                solve_down(simd, tile.as_flattened(), panel.windows() * LANES, forward);
                let mut squares = [0.0; LANES];
                for ((side, &forward), &inverse) in sides
                    .iter_mut()
                    .zip(&*forward)
                    .zip(scratch.packed.as_flattened())
                {
                    side.copy_from_slice(&times(simd, forward, [inverse; LANES])[..SIDES]);
                    let scaled = times(simd, rounded(forward), [inverse.rounded().abs(); LANES]);
                    squares = f64::lanes_plus_product(simd, squares, scaled, rounded(forward));
                }
                tally.squares = add(simd, tally.squares, squares);
            }
        });
    }

    /// Fills `sums` with minus the stage's updates: `size` windows of the tile, and then those of
    /// the right-hand sides. Returns the most roundings that an entry of the panel suffers.
    #[inline(always)]
    fn gather<S: Simd>(
        &self,
        simd: S,
        stage: &Stage,
        (sums, size): (&mut [Lanes<T>], usize),
        packed: &mut [Lanes<T>],
        spare: &mut [Lanes<T>],
    ) -> usize {
        let (panel, updates) = self.forward.parts(stage);
        let additions = self.forward.structure.plan.additions[stage.panel as usize] as usize;
        let compensated = additions > 2 * BATCH && 4 * sums.len() <= BLOCK_WINDOWS;
        let kept = if compensated { sums.len() } else { 0 };
        let (totals, errors) = spare[..2 * kept].split_at_mut(kept);
        clear(simd, sums);
        clear(simd, totals);
        clear(simd, errors);
        for (index, update) in updates.iter().enumerate() {
            self.forward.prefetch(updates.get(index + LOOKAHEAD));
            let (mut source, (values, forward_sums)) = (
                self.forward.contribution(update, panel),
                sums.split_at_mut(size),
            );
            if let Some(next) = updates.get(index + 1) {
                source.next = (
                    self.forward.values.address(next.offset),
                    next.width as usize,
                );
            }
            source.update(
                simd,
                Tile {
                    values,
                    windows: panel.windows(),
                    top: stage.rows.start as usize,
                },
                packed,
            );
            if stage.rows.start == 0 {
                source.forward(simd, self.forward.solved(update), forward_sums);
            }
            if compensated && index % BATCH == BATCH - 1 {
                compensate(
                    sums.as_flattened_mut(),
                    totals.as_flattened_mut(),
                    errors.as_flattened_mut(),
                );
            }
        }
        for ((sum, total), error) in sums.iter_mut().zip(&*totals).zip(&*errors) {
            *sum = add(simd, add(simd, *sum, *error), *total);
        }
        if compensated { BATCH } else { additions }
    }

    /// Adds `sums` to the right-hand sides. The first stage sets those, with probes the size of
    /// the rounding errors that each column will suffer.
    #[inline(always)]
    fn add_forward<S: Simd>(
        &self,
        simd: S,
        (input, additions): (Input<'_, T>, usize),
        (panel, first): (&Panel, bool),
        sums: &[Lanes<T>],
    ) {
        let columns = panel.columns();
        // SAFETY: the stage holds the diagonal block.
        let (forward, magnitudes, sides) = unsafe {
            (
                self.forward.sides.write(columns.clone()),
                self.magnitudes.write(columns.clone()),
                input.sides.read(columns.clone()),
            )
        };
        if !first {
            for (forward, &sum) in forward.iter_mut().zip(sums) {
                *forward = add(simd, *forward, sum);
            }
            return;
        }
        let growth = 1.0 + additions as f64 / ADDITIONS_PER_UNIT;
        let starts = &self.forward.structure.symbolic.lower.starts()[columns.clone()];
        for (j, (forward, magnitude)) in forward.iter_mut().zip(magnitudes).enumerate() {
            // A multiplier's diagonal entry is zero, but its row is scaled as if it were 1.
            let diagonal = input.matrix[starts[j]].rounded();
            *magnitude = growth * if diagonal > 0.0 { diagonal } else { 1.0 };
            let mut start = widened(times(
                simd,
                probe(columns.start + j),
                [magnitude.sqrt(); LANES],
            ));
            start[..SIDES].copy_from_slice(&sides[j]);
            *forward = add(simd, start, sums[j]);
        }
    }

    #[inline(always)]
    fn add_matrix(&self, matrix: &[T], panel: &Panel, rows: Range<usize>, tile: &mut [Lanes<T>]) {
        let (symbolic, tile) = (&self.forward.structure.symbolic, tile.as_flattened_mut());
        let (entries, stride) = (symbolic.entries(panel), panel.windows() * LANES);
        for (place, &value) in symbolic.places[entries.clone()]
            .iter()
            .zip(&matrix[entries])
        {
            let (row, column) = place.get();
            // The rows of other tiles fall outside this one.
            if let Some(sum) =
                tile.get_mut((row * stride + column).wrapping_sub(rows.start * stride))
            {
                *sum += value;
            }
        }
    }

    /// Turns a tile that has all its updates into rows of `L`, and leaves the reciprocals of the
    /// pivots at the start of the scratch.
    #[inline(always)]
    fn finish<S: Simd>(
        &self,
        simd: S,
        panel: &Panel,
        rows: Range<usize>,
        (tile, transposed): (&mut [Lanes<T>], &mut [Lanes<T>]),
        failed: &mut Option<u32>,
    ) {
        let (width, windows) = (panel.width as usize, panel.windows());
        let (inverses, transposed) = transposed.split_at_mut(PANEL_WIDTH / LANES);
        if rows.start == 0 {
            // SAFETY: the stage holds the diagonal block.
            let pivots = unsafe { self.forward.pivots.write(panel.columns()) };
            let negative = &self.forward.structure.symbolic.negative[panel.columns()];
            Diagonal {
                pivots,
                inverses,
                transposed,
            }
            .factorise(
                simd,
                tile,
                #[inline(always)]
                |j, pivot| {
                    let size = if negative[j] {
                        -pivot.rounded()
                    } else {
                        pivot.rounded()
                    };
                    if (f64::MIN_POSITIVE..f64::INFINITY).contains(&size) {
                        pivot
                    } else {
                        self.replace_pivot(panel.first as usize + j, failed)
                    }
                },
            );
        } else {
            // SAFETY: the diagonal tile is finished.
            let (lower, pivots) = unsafe {
                (
                    self.forward.values.read(panel.values(0..width)),
                    self.forward.pivots.read(panel.columns()),
                )
            };
            for (w, lower) in lower.chunks(LANES * width).enumerate() {
                let packed = &mut transposed[w * windows * LANES..][..width.min((w + 1) * LANES)];
                transpose(
                    simd,
                    strided(simd, lower, width, lower.len() / width),
                    |_| T::from(1.0),
                    packed,
                );
            }
            clear(simd, inverses);
            for (inverse, &pivot) in inverses.as_flattened_mut().iter_mut().zip(pivots) {
                *inverse = T::from(1.0) / pivot;
            }
        }
        let below = width.max(rows.start) - rows.start..rows.len();
        solve_left_to_right(simd, (tile, windows), below.clone(), width, transposed);
        for row in below {
            for (window, &inverses) in tile[row * windows..][..windows].iter_mut().zip(&*inverses) {
                *window = times(simd, *window, inverses);
            }
        }
    }

    #[cold]
    fn replace_pivot(self, column: usize, failed: &mut Option<u32>) -> T {
        failed.get_or_insert(column as u32);
        // SAFETY: the caller holds the diagonal block.
        let tiny = T::ROUNDOFF * unsafe { self.magnitudes.read(column..column + 1) }[0];
        T::from(if self.forward.structure.symbolic.negative[column] {
            -tiny
        } else {
            tiny
        })
    }
}

/// Moves `sums` into `totals`, keeping what rounding loses in `errors`.
#[inline(always)]
fn compensate<T: Scalar>(sums: &mut [T], totals: &mut [T], errors: &mut [T]) {
    for ((sum, total), error) in sums.iter_mut().zip(totals).zip(errors) {
        let lost;
        (*total, lost) = two_sum(*total, std::mem::replace(sum, T::ZERO));
        *error += lost;
    }
}
