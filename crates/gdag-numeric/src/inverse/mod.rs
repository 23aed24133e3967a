//! The selected inverse: `Z = M⁻¹` on the pattern of `L`.
//!
//! With `M = L D L'`, the product `Z L = L'⁻¹ D⁻¹` is upper triangular with the diagonal `D⁻¹`. Its
//! lower triangle is the recurrence of Takahashi, Fagan and Chin (1973):
//!
//! ```text
//! Z[i,j] = δ[i,j] / d[j] − Σ Z[i,k] L[k,j]   over k > j, for i ≥ j.                (1)
//! ```
//!
//! If `L[i,j]` and `L[k,j]` are on the pattern then so is `Z[i,k]`, so nothing outside it is needed
//! (Erisman and Tinney, 1975). For a panel with the columns `J` and the rows `B` below them, (1)
//! becomes three dense steps (Lin and others, 2011):
//!
//! ```text
//! Z[B,J] = −Z[B,B] L[B,J] L[J,J]⁻¹                                                  (2)
//!      S = −Z[B,J]' L[B,J]                                                          (3)
//! Z[i,j] = S[i,j] + δ[i,j] / d[j] − Σ Z[i,k] L[k,j]   over k > j in J, for i in J.  (4)
//! ```
//!
//! `Z[B,B]` lies in the panel's ancestors, so the panels are taken from the root down. This file
//! shares out the steps, and [`recurrence`] computes them.

mod ancestor;
mod recurrence;

use std::ops::Range;

use gdag_sparse::{Cancellation, LANES, Result, Scalar, parallel};
use gdag_symbolic::TILE_WINDOWS;

use crate::scratch::ScratchPool;
pub use recurrence::Inversion;
use recurrence::{Step, pieces};

/// A panel with more flops than this shares its rows among the workers.
const PARALLEL_FLOPS: usize = 20_000_000;

impl<T: Scalar> Inversion<'_, T> {
    /// Inverts consecutive `panels`, whose ancestors are finished.
    pub fn run(
        &self,
        panels: Range<usize>,
        scratch: &ScratchPool<T>,
        cancellation: &Cancellation,
    ) -> Result<()> {
        let panel = &self.symbolic.panels[panels.start];
        let (width, height) = (panel.width as usize, panel.height as usize);
        if panels.len() > 1 || 2 * width * (height - width).pow(2) < PARALLEL_FLOPS {
            return scratch.with(|scratch| {
                for index in panels.rev() {
                    for step in self.steps(index) {
                        self.step(index, step, scratch.tile);
                    }
                }
            });
        }
        let in_parallel = |steps: Vec<Step>| {
            let outcomes = parallel::map(steps.into_iter(), |step| {
                cancellation.check()?;
                scratch.with(|scratch| self.step(panels.start, step, scratch.tile))
            });
            outcomes.into_iter().collect::<Result<()>>()
        };
        // How the rows are shared out does not change the order of any sum.
        let rows = (height - width)
            .div_ceil(4 * rayon::current_num_threads())
            .next_multiple_of(LANES)
            .clamp(6 * LANES, 32 * LANES);
        in_parallel(pieces(width..height, rows).map(Step::Below).collect())?;
        in_parallel(pieces(0..width, 3 * LANES).map(Step::Across).collect())?;
        in_parallel(vec![Step::Within])
    }

    /// The fewest steps that invert a panel.
    fn steps(&self, index: usize) -> impl Iterator<Item = Step> {
        let panel = &self.symbolic.panels[index];
        let (width, height) = (panel.width as usize, panel.height as usize);
        let below = pieces(width..height, TILE_WINDOWS / panel.windows()).map(Step::Below);
        below.chain([Step::Across(0..width), Step::Within])
    }
}
