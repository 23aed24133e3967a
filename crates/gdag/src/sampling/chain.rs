//! One chain: its state, and the loop that advances it.

use std::time::{Duration, Instant};

use gdag_infer::sample::Statistics;
use rand_xoshiro::Xoshiro256PlusPlus;
use serde::{Deserialize, Serialize};

use super::averages::Sums;
use super::evaluator::{Evaluator, Point, Snapshot};
use super::kernel::{Kernel, Mover};
use crate::Result;

/// A chain between two iterations.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Chain {
    rng: Xoshiro256PlusPlus,
    kernel: Kernel,
    point: Point,
    /// Warm-up included, as in `evaluations`.
    pub iterations: usize,
    pub evaluations: u64,
    /// The parameters and the recorded variables of each draw.
    pub values: Vec<f64>,
    pub statistics: Vec<Statistics>,
    pub nodes: Sums,
    pub expressions: Sums,
}

/// How far a chain runs, and how often it is saved on the way.
#[derive(Clone, Copy)]
pub(super) struct Schedule {
    pub warmup: usize,
    pub draws: usize,
    pub interval: Option<Duration>,
}

impl Chain {
    pub fn new(rng: Xoshiro256PlusPlus, kernel: Kernel, point: Point) -> Self {
        Self {
            rng,
            kernel,
            point,
            iterations: 0,
            evaluations: 0,
            values: Vec::new(),
            statistics: Vec::new(),
            nodes: Sums::default(),
            expressions: Sums::default(),
        }
    }

    /// Runs to the end of the `schedule` or to an error, and hands itself to `save` either way.
    pub fn run(
        mut self,
        evaluator: &Evaluator<'_, '_>,
        schedule: Schedule,
        save: impl Fn(Self) -> Result<()>,
    ) -> Result<()> {
        let mut mover = Mover::new(evaluator, self.kernel.clone(), self.iterations);
        let (mut snapshot, mut saved, mut outcome) = (None, Instant::now(), Ok(()));
        while outcome.is_ok() && self.statistics.len() < schedule.draws {
            if self.iterations == schedule.warmup {
                (self.point.moves, snapshot) = (Some(0), None);
            }
            outcome = self.iterate(evaluator, &mut mover, &mut snapshot);
            if schedule
                .interval
                .is_some_and(|interval| saved.elapsed() >= interval)
            {
                self.kernel = mover.kernel();
                save(self.clone())?;
                saved = Instant::now();
            }
        }
        self.kernel = mover.kernel();
        save(self).and(outcome)
    }

    /// Changes nothing unless it succeeds, so that a cancelled iteration can be made again.
    fn iterate(
        &mut self,
        evaluator: &Evaluator<'_, '_>,
        mover: &mut Mover<'_, '_, '_>,
        snapshot: &mut Option<Snapshot>,
    ) -> Result<()> {
        let snapshot = match snapshot {
            Some(snapshot) => snapshot,
            none => none.insert(evaluator.snapshot(&self.point)?),
        };
        let mut rng = self.rng.clone();
        let (statistics, arrival) = mover.advance(&self.point, &snapshot.draw, &mut rng)?;
        self.rng = rng;
        self.iterations += 1;
        self.evaluations += u64::from(statistics.evaluations);
        if let Some(arrival) = arrival {
            (self.point, *snapshot) = arrival;
        }
        if self.point.moves.is_some() {
            self.values
                .extend(self.point.values.iter().chain(&snapshot.variables));
            self.statistics.push(statistics);
            self.nodes.add(&snapshot.nodes);
            self.expressions.add(&snapshot.expressions);
        }
        evaluator
            .target
            .monitor
            .report(|progress| progress.iterations += 1);
        Ok(())
    }
}
