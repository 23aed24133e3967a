//! The storage of a factor, and the sweeps over it.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use gdag_sparse::parallel::lock;
use gdag_sparse::{
    Buffer, Cancellation, Factor, Factorised, LANES, Lanes, Memory, Result, Scalar, vectorised,
};
use gdag_symbolic::Symbolic;

use crate::ascent::{Ascent, Input, SIDES, Tally};
use crate::descent::Descent;
use crate::forward::Forward;
use crate::inverse::Inversion;
use crate::schedule::Schedule;
use crate::scratch::ScratchPool;
use crate::shared::Shared;
use crate::structure::Structure;

/// `M = L D L'`, with `L` unit lower triangular and stored in panels.
pub struct Supernodal<T> {
    pub structure: Arc<Structure>,
    pub values: Buffer<T>,
    pub pivots: Buffer<T>,
    magnitudes: Buffer<f64>,
    forward: Buffer<T>,
    /// Room for the inverse and its diagonal, kept from one inversion for the next.
    inverse: Mutex<Option<(Buffer<T>, Buffer<f64>)>>,
    scratch: ScratchPool<T>,
    ascent: Schedule<Tally>,
    descent: Schedule<[f64; 2]>,
}

impl<T: Scalar> Supernodal<T> {
    pub fn new(structure: Arc<Structure>) -> Result<Self> {
        let size = structure.symbolic.lower.len();
        Ok(Self {
            values: Buffer::zeroed(structure.symbolic.storage)?,
            pivots: Buffer::zeroed(size)?,
            magnitudes: Buffer::zeroed(size)?,
            forward: Buffer::zeroed(size * LANES)?,
            inverse: Mutex::new(None),
            scratch: ScratchPool::new(structure.symbolic.storage),
            ascent: Schedule::default(),
            descent: Schedule::default(),
            structure,
        })
    }

    /// Overwrites `sides` with `L⁻¹` times them. Returns whether the panel that starts at each
    /// column has a nonzero.
    pub fn solve_forward(
        &self,
        sides: &mut [Lanes<T>],
        cancellation: &Cancellation,
    ) -> Result<Vec<AtomicBool>> {
        let plan = &self.structure.plan;
        let mut reached = Vec::new();
        Memory::default().reserve(&mut reached, sides.len(), "a solve")?;
        reached.resize_with(sides.len(), AtomicBool::default);
        let forward = Forward {
            structure: &self.structure,
            values: Shared::finished(&self.values),
            pivots: Shared::finished(&self.pivots),
            sides: Shared::new(sides),
        };
        Schedule::default().run(&plan.ascent, cancellation, &|task| {
            forward.solve(plan.stages_of(task), &reached);
            Ok(())
        })?;
        Ok(reached)
    }

    /// Overwrites `sides` with `L'⁻¹ D⁻¹` times them.
    pub fn solve_backward(
        &self,
        sides: &mut [Lanes<T>],
        cancellation: &Cancellation,
    ) -> Result<()> {
        let Structure { symbolic, plan, .. } = &*self.structure;
        let descent = Descent {
            symbolic,
            values: &self.values,
            pivots: &self.pivots,
            solution: Shared::new(sides),
        };
        Schedule::default().run(&plan.descent, cancellation, &|task| {
            let panels = &symbolic.panels[plan.panels_of(task)];
            self.scratch.with(|scratch| descent.solve(panels, scratch))
        })?;
        Ok(())
    }

    /// Eliminating a multiplier before some of its row's variables enlarges their entries, and so
    /// their rounding errors.
    fn add_growth(&mut self) {
        let symbolic = &self.structure.symbolic;
        for panel in &symbolic.panels {
            for (j, column) in panel
                .columns()
                .enumerate()
                .filter(|&(_, column)| symbolic.negative[column])
            {
                let size = self.pivots[column].rounded().abs();
                for (i, &row) in symbolic.rows(panel).iter().enumerate().skip(j + 1) {
                    self.magnitudes[row as usize] +=
                        size * self.values[panel.values(i..i).start + j].rounded().powi(2);
                }
            }
        }
    }

    /// The memory of a factor, and what its inverse adds.
    pub fn bytes(symbolic: &Symbolic) -> (u64, u64) {
        let (storage, size) = (symbolic.storage as u64, symbolic.lower.len() as u64);
        let bytes = |values: u64| values * size_of::<T>() as u64;
        (
            bytes(storage + size * (LANES as u64 + 2)),
            bytes(storage + size),
        )
    }
}

impl<T: Scalar> Factor<T> for Supernodal<T> {
    fn refactorise(
        &mut self,
        matrix: &[T],
        sides: &mut [[T; 2]],
        cancellation: &Cancellation,
    ) -> Result<Factorised> {
        let (structure, scratch) = (&*self.structure, &self.scratch);
        let Structure { symbolic, plan, .. } = structure;
        let ascent = Ascent {
            forward: Forward {
                structure,
                values: Shared::new(&mut self.values),
                pivots: Shared::new(&mut self.pivots),
                sides: Shared::new(self.forward.as_chunks_mut().0),
            },
            magnitudes: Shared::new(&mut self.magnitudes),
        };
        let input = Input {
            matrix,
            sides: Shared::new(sides),
        };
        let tallies = self.ascent.run(&plan.ascent, cancellation, &|task| {
            scratch.with(|scratch| ascent.factorise(input, plan.stages_of(task), scratch))
        })?;

        let descent = Descent {
            symbolic,
            values: &self.values,
            pivots: &self.pivots,
            solution: Shared::new(sides),
        };
        let parts = self.descent.run(&plan.descent, cancellation, &|task| {
            scratch.with(|scratch| {
                descent.conclude(
                    &self.magnitudes,
                    &symbolic.panels[plan.panels_of(task)],
                    scratch,
                )
            })
        })?;
        let squares: Lanes<f64> =
            std::array::from_fn(|lane| tallies.iter().map(|tally| tally.squares[lane]).sum());
        let (trace, norm) = trace_and_norm(&squares[SIDES..]);
        let outcome = Factorised {
            log_determinant: parts.iter().map(|part| part[0]).sum(),
            explained: squares[0],
            trace,
            norm,
            solution_magnitude: parts.iter().map(|part| part[1]).sum(),
            failed_pivot: tallies.iter().filter_map(|tally| tally.failed_pivot).min(),
        };
        if self.structure.has_multipliers {
            self.add_growth();
        }
        Ok(outcome)
    }

    fn solve(&self, sides: &mut [Lanes<T>], cancellation: &Cancellation) -> Result<()> {
        self.solve_forward(sides, cancellation)?;
        self.solve_backward(sides, cancellation)
    }

    /// `b' M⁻¹ b = Σ yⱼ² / dⱼ`, where `y = L⁻¹ b`.
    fn quadratic_forms(
        &self,
        sides: &mut [Lanes<T>],
        cancellation: &Cancellation,
    ) -> Result<Lanes<T>> {
        let reached = self.solve_forward(sides, cancellation)?;
        let panels = self.structure.symbolic.panels.iter();
        let panels = panels.filter(|panel| reached[panel.first as usize].load(Relaxed));
        Ok(vectorised(
            #[inline(always)]
            || {
                let mut forms = [T::ZERO; LANES];
                for column in panels.flat_map(|panel| panel.columns()) {
                    let inverse = T::from(1.0) / self.pivots[column];
                    for (form, &y) in forms.iter_mut().zip(&sides[column]) {
                        *form = form.plus_product(T::ZERO.plus_product(y, inverse), y);
                    }
                }
                forms
            },
        ))
    }

    fn invert(
        &self,
        values: &mut [T],
        sums: &mut [f64],
        cancellation: &Cancellation,
    ) -> Result<()> {
        let Structure { symbolic, plan, .. } = &*self.structure;
        // The lock is not held meanwhile: a waiting worker may take on another inversion.
        let kept = lock(&self.inverse).take();
        let (mut inverse, mut diagonal) = match kept {
            Some(buffers) => buffers,
            None => (
                Buffer::zeroed(symbolic.storage)?,
                Buffer::zeroed(self.pivots.len())?,
            ),
        };
        let inversion = Inversion {
            symbolic,
            values: &self.values,
            pivots: &self.pivots,
            inverse: Shared::new(&mut inverse),
            diagonal: Shared::new(&mut diagonal),
            selected: Shared::new(values),
            sums: Shared::new(sums),
        };
        Schedule::default().run(&plan.descent, cancellation, &|task| {
            inversion.run(plan.panels_of(task), &self.scratch, cancellation)
        })?;
        *lock(&self.inverse) = Some((inverse, diagonal));
        Ok(())
    }

    fn magnitudes(&self) -> &[f64] {
        &self.magnitudes
    }
}

/// The trace and the Frobenius norm of a matrix, from its quadratic `forms` in probes. Their mean is
/// the one, and their standard deviation is between 0.9 and 1.4 times the other.
fn trace_and_norm(forms: &[f64]) -> (f64, f64) {
    let trace = forms.iter().sum::<f64>() / forms.len() as f64;
    let variance =
        forms.iter().map(|form| (form - trace).powi(2)).sum::<f64>() / (forms.len() - 1) as f64;
    (trace, trace.min(2.0 * variance.sqrt()))
}
