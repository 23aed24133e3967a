//! The solvers that work at once, over one analysis and within one memory limit.

use std::sync::atomic::{AtomicUsize, Ordering};

use gdag_sparse::{Cost, Memory, parallel};

use super::evaluator::{Evaluator, Target};
use crate::{Error, Result, Solver};

/// A solver that falls back on double-double holds three times its memory in `f64`.
const FALLBACK_FACTOR: u64 = 3;

pub(super) struct Workers<'a> {
    own: &'a mut Solver,
    clones: Vec<Solver>,
}

impl<'a> Workers<'a> {
    /// Up to `wanted` workers, beside the bytes that the run has `kept`. A single worker still uses all
    /// threads, inside each factorisation.
    pub fn new(
        solver: &'a mut Solver,
        wanted: usize,
        cost: Cost,
        memory: Memory,
        kept: u64,
    ) -> Self {
        let each = FALLBACK_FACTOR * (cost.bytes + cost.inverse_bytes);
        let fits = |&count: &usize| {
            memory
                .check(count as u64 * each + kept, String::new)
                .is_ok()
        };
        let count = (2..=wanted).rev().find(fits).unwrap_or(1);
        Self {
            clones: vec![solver.clone(); count - 1],
            own: solver,
        }
    }

    pub fn first<'s, 'b>(&'s mut self, target: &'s Target<'b>) -> Evaluator<'s, 'b> {
        Evaluator::new(target, self.own)
    }

    /// Does the jobs `0..count`, each on whichever worker is free. No result depends on which, since
    /// a solver's answers do not depend on its past.
    pub fn map<T: Send>(
        &mut self,
        target: &Target<'_>,
        count: usize,
        job: impl Fn(&Evaluator<'_, '_>, usize) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let next = AtomicUsize::new(0);
        let work = |solver: &mut Solver| {
            let (evaluator, mut done) = (Evaluator::new(target, solver), Vec::new());
            loop {
                let index = next.fetch_add(1, Ordering::Relaxed);
                if index >= count || target.monitor.check().is_err() {
                    return done;
                }
                done.push((
                    index,
                    job(&evaluator, index).inspect_err(|_| target.monitor.fail()),
                ));
            }
        };
        let solvers: Vec<_> = std::iter::once(&mut *self.own)
            .chain(&mut self.clones)
            .collect();
        let mut done: Vec<_> = parallel::map(solvers.into_iter(), work)
            .into_iter()
            .flatten()
            .collect();
        // A failure cancels the other jobs, and is the error to report.
        done.sort_by_key(|(index, outcome)| (matches!(outcome, Err(Error::Cancelled)), *index));
        done.into_iter().map(|(_, outcome)| outcome).collect()
    }
}
