//! The forward solve, and the reading of earlier panels that it shares with the factorisation.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use gdag_sparse::{LANES, Lanes, Scalar};
use gdag_symbolic::{Panel, Stage, Update};

use crate::contribution::Contribution;
use crate::kernel::{prefetch, solve_down, with_simd};
use crate::shared::Shared;
use crate::structure::Structure;

/// How many updates ahead a source is fetched from memory.
pub const LOOKAHEAD: usize = 12;

/// The arrays of a sweep from the leaves to the root.
///
/// A stage that holds a panel's diagonal block writes that panel's columns of the right-hand sides.
/// It reads its sources, which the plan finishes first.
#[derive(Clone, Copy)]
pub struct Forward<'a, T> {
    pub structure: &'a Structure,
    pub values: Shared<'a, T>,
    pub pivots: Shared<'a, T>,
    /// Right-hand sides, which become `L⁻¹` times them.
    pub sides: Shared<'a, Lanes<T>>,
}

impl<T: Scalar> Forward<'_, T> {
    /// Solves with the factor as it is. A panel whose sides may have a nonzero marks its first
    /// column as `reached`, and the others cost no arithmetic.
    pub fn solve(self, stages: &[Stage], reached: &[AtomicBool]) {
        let is_reached = |update: &&Update| reached[update.first as usize].load(Relaxed);
        with_simd!(|simd| {
            for stage in stages.iter().filter(|stage| stage.rows.start == 0) {
                let (panel, updates) = self.parts(stage);
                // SAFETY: the stage holds the diagonal block, and a solve writes no values.
                let (sides, lower) = unsafe {
                    (
                        self.sides.write(panel.columns()),
                        self.values.read(panel.values(0..panel.width as usize)),
                    )
                };
                for (index, update) in updates.iter().enumerate() {
                    self.prefetch(updates.get(index + LOOKAHEAD).filter(is_reached));
                    if is_reached(&update) {
                        self.contribution(update, panel)
                            .forward(simd, self.solved(update), sides);
                    }
                }
                if stage.last && sides.as_flattened().iter().any(|&side| side != T::ZERO) {
                    reached[panel.first as usize].store(true, Relaxed);
                    solve_down(simd, lower, panel.width as usize, sides);
                }
            }
        });
    }

    #[inline(always)]
    pub fn parts(&self, stage: &Stage) -> (&Panel, &[Update]) {
        let Structure { symbolic, plan, .. } = self.structure;
        (
            &symbolic.panels[stage.panel as usize],
            &plan.updates[stage.updates.start as usize..stage.updates.end as usize],
        )
    }

    #[inline(always)]
    pub fn prefetch(&self, update: Option<&Update>) {
        if let Some(update) = update {
            let (first, last_row) = (update.first as usize, update.rows.1 as usize - 1);
            for row in [0, last_row] {
                prefetch::<true, _>(
                    self.values
                        .address(update.offset + row * update.width as usize),
                    1,
                );
                prefetch::<true, _>(
                    self.structure
                        .symbolic
                        .relative
                        .as_ptr()
                        .wrapping_add(update.relative as usize + row),
                    1,
                );
            }
            prefetch::<true, _>(self.pivots.address(first), 1);
            if update.rows.0 == 0 {
                prefetch::<true, _>(self.sides.address(first), LANES.min(update.width as usize));
            }
        }
    }

    #[inline(always)]
    pub fn contribution(&self, update: &Update, target: &Panel) -> Contribution<'_, T> {
        let end = update.rows.1 as usize;
        // SAFETY: the plan finishes a source before the stages that it updates.
        let (values, pivots) = unsafe {
            (
                self.values
                    .read(update.offset..update.offset + end * update.width as usize),
                self.pivots.read(update.source_columns()),
            )
        };
        Contribution {
            values,
            pivots,
            relative: &self.structure.symbolic.relative[update.relative as usize..][..end],
            shift: target.shift,
            block: update.columns as usize,
            rows: update.rows.0 as usize..end,
            next: (values.as_ptr(), 0),
        }
    }

    #[inline(always)]
    pub fn solved(&self, update: &Update) -> &[Lanes<T>] {
        // SAFETY: the plan finishes a source before the stages that it updates.
        unsafe { self.sides.read(update.source_columns()) }
    }
}
