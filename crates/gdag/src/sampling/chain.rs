//! One chain: its state, and the loop that advances it.

use std::time::{Duration, Instant};

use gdag_infer::sample::{Independence, Statistics};
use rand::Rng;
use rand_xoshiro::Xoshiro256PlusPlus;
use serde::{Deserialize, Serialize};

use super::averages::Sums;
use super::evaluator::{Evaluator, Point, Snapshot};
use super::exact;
use super::kernel::Kernel;
use crate::{Draw, Result};

/// A chain between two iterations.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Chain {
    rng: Xoshiro256PlusPlus,
    kernel: Kernel,
    point: Point,
    /// The iterations of warm-up that are left.
    pub warmup: usize,
    /// Warm-up included.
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
    pub draws: usize,
    pub interval: Option<Duration>,
}

impl Chain {
    pub fn new(rng: Xoshiro256PlusPlus, kernel: Kernel, point: Point, warmup: usize) -> Self {
        Self {
            rng,
            kernel,
            point,
            warmup,
            evaluations: 0,
            values: Vec::new(),
            statistics: Vec::new(),
            nodes: Sums::default(),
            expressions: Sums::default(),
        }
    }

    pub fn parameters(&self) -> &[f64] {
        &self.point.values
    }

    /// Adds a constant to every log density.
    pub fn shift(&mut self, offset: f64) {
        self.point.log_density += offset;
        self.statistics
            .iter_mut()
            .for_each(|draw| draw.log_density += offset);
    }

    /// Gives an exact chain these `proposals`, and so many `sweeps` in an iteration.
    pub fn propose_exactly(&mut self, proposals: Independence, sweeps: u32) {
        if let Kernel::Exact(exact) = &mut self.kernel {
            (exact.proposer, exact.sweeps) = (Kernel::Independence(proposals, 1), sweeps);
        }
    }

    /// Makes so many iterations before the warm-up, and gives the position and the acceptance of each.
    pub fn rehearse(
        &mut self,
        evaluator: &Evaluator<'_, '_>,
        length: usize,
    ) -> Result<Vec<(Vec<f64>, f64)>> {
        let iterate = |_| {
            let (statistics, arrival) =
                self.kernel
                    .advance(evaluator, &self.point, &Draw::default(), &mut self.rng)?;
            if let Some((point, _)) = arrival {
                self.point = point;
            }
            Ok((self.point.position.clone(), statistics.acceptance))
        };
        (0..length).map(iterate).collect()
    }

    /// If a resumed chain's noise has lost its meaning, gives it new noise and another `warmup`.
    pub fn renew_noise(mut self, evaluator: &Evaluator<'_, '_>, warmup: usize) -> Result<Self> {
        if !exact::is_current(evaluator, &self.point)? {
            exact::start(evaluator, &mut self.point, &mut self.rng)?;
            (self.warmup, self.point.moves) = (warmup, None);
        }
        Ok(self)
    }

    /// Replaces the running sums by those of what the evaluator averages, over the same draws.
    pub fn average_again(mut self, evaluator: &Evaluator<'_, '_>) -> Result<Self> {
        (self.nodes, self.expressions) = Default::default();
        let (records, count) = (&evaluator.target.records, self.point.values.len());
        let (mut point, mut snapshot, mut rng) = (Point::default(), None, self.rng.clone());
        rng.long_jump();
        for row in self
            .values
            .chunks(count + records.names.len())
            .filter(|_| records.averages())
        {
            if count == 0 || point.values != row[..count] {
                (point.values, point.seed) = (row[..count].to_vec(), rng.next_u64());
                point.moves = Some(point.moves.map_or(0, |moves| moves + 1));
                snapshot = Some(evaluator.snapshot(&point)?);
            }
            let snapshot = snapshot.as_ref().expect("the first draw is a move");
            self.nodes.add(&snapshot.nodes);
            self.expressions.add(&snapshot.expressions);
        }
        Ok(self)
    }

    /// Runs to the end of the `schedule` or to an error, and hands itself to `save` either way.
    pub fn run(
        mut self,
        evaluator: &Evaluator<'_, '_>,
        schedule: Schedule,
        save: impl Fn(Self) -> Result<()>,
    ) -> Result<()> {
        let (mut snapshot, mut saved, mut outcome) = (None, Instant::now(), Ok(()));
        while outcome.is_ok() && self.statistics.len() < schedule.draws {
            if self.warmup == 0 && self.point.moves.is_none() {
                (self.point.moves, snapshot) = (Some(0), None);
            }
            outcome = self.iterate(evaluator, &mut snapshot);
            if schedule
                .interval
                .is_some_and(|interval| saved.elapsed() >= interval)
            {
                save(self.clone())?;
                saved = Instant::now();
            }
        }
        save(self).and(outcome)
    }

    /// Changes nothing unless it succeeds, so that a cancelled iteration can be made again.
    fn iterate(
        &mut self,
        evaluator: &Evaluator<'_, '_>,
        snapshot: &mut Option<Snapshot>,
    ) -> Result<()> {
        let snapshot = match snapshot {
            Some(snapshot) => snapshot,
            none => none.insert(evaluator.snapshot(&self.point)?),
        };
        let mut rng = self.rng.clone();
        let (statistics, arrival) =
            self.kernel
                .advance(evaluator, &self.point, &snapshot.draw, &mut rng)?;
        self.rng = rng;
        self.warmup = self.warmup.saturating_sub(1);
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
