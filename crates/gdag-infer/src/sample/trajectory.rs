//! One transition of the no-U-turn sampler (Hoffman and Gelman, 2014), with the multinomial choice
//! of Betancourt (2017).

use rand::{Rng, RngExt};
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};

use super::approximation::LogSum;
use super::ellipsoid::dot;
use super::{Ellipsoid, Statistics};

/// A trajectory doubles at most so many times.
const MOST_DOUBLINGS: u32 = 10;
/// It has diverged once its energy has risen by this much.
const DIVERGENCE: f64 = 1_000.0;

/// Gives the log density of a position and writes its gradient. `None` if it cannot be evaluated.
pub(super) type Density<'a, E> = &'a mut dyn FnMut(&[f64], &mut [f64]) -> Result<Option<f64>, E>;

/// A position that has been evaluated.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Place {
    pub position: Vec<f64>,
    pub log_density: f64,
    pub gradient: Vec<f64>,
}

/// The momentum is in the standard space of the metric.
#[derive(Clone)]
struct Phase {
    place: Place,
    momentum: Vec<f64>,
}

/// A stretch of a trajectory.
struct Tree {
    /// The earliest and the latest.
    ends: [Phase; 2],
    chosen: Place,
    momentum_sum: Vec<f64>,
    log_weight: f64,
}

pub(super) struct Trajectory<'a, E> {
    pub density: Density<'a, E>,
    pub metric: &'a Ellipsoid,
    pub step_size: f64,
    pub rng: &'a mut dyn Rng,
    pub statistics: Statistics,
}

impl<E> Trajectory<'_, E> {
    /// Doubles a trajectory through `start` until it turns back, and chooses a place on it.
    pub fn run(mut self, start: &Place) -> Result<(Place, Statistics), E> {
        let momentum = start
            .position
            .iter()
            .map(|_| self.rng.sample(StandardNormal));
        let phase = Phase {
            place: start.clone(),
            momentum: momentum.collect(),
        };
        let energy = phase.energy();
        let mut tree = Tree::leaf(phase, 0.0);
        for depth in 0..MOST_DOUBLINGS {
            let side = usize::from(self.rng.random::<bool>());
            let Some(fresh) = self.grow(&tree.ends[side], side, depth, energy)? else {
                break;
            };
            // Favouring the new half carries the chain further.
            let is_taken = self.rng.random::<f64>().ln() < fresh.log_weight - tree.log_weight;
            if tree.join(fresh, side, is_taken) {
                break;
            }
        }
        self.statistics.acceptance /= f64::from(self.statistics.evaluations);
        self.statistics.log_density = tree.chosen.log_density;
        self.statistics.step_size = Some(self.step_size);
        Ok((tree.chosen, self.statistics))
    }

    /// The `2^depth` steps beyond `end`, or `None` if they diverge or turn back.
    fn grow(
        &mut self,
        end: &Phase,
        side: usize,
        depth: u32,
        energy: f64,
    ) -> Result<Option<Tree>, E> {
        if depth == 0 {
            let next = self.leapfrog(end, [-self.step_size, self.step_size][side])?;
            let fall = energy - next.energy();
            if fall.is_nan() || fall < -DIVERGENCE {
                self.statistics.divergent = true;
                return Ok(None);
            }
            self.statistics.acceptance += fall.exp().min(1.0);
            return Ok(Some(Tree::leaf(next, fall)));
        }
        let Some(mut tree) = self.grow(end, side, depth - 1, energy)? else {
            return Ok(None);
        };
        let Some(fresh) = self.grow(&tree.ends[side], side, depth - 1, energy)? else {
            return Ok(None);
        };
        let odds_against = (tree.log_weight - fresh.log_weight).exp();
        let is_taken = self.rng.random::<f64>() * (1.0 + odds_against) < 1.0;
        Ok((!tree.join(fresh, side, is_taken)).then_some(tree))
    }

    fn leapfrog(&mut self, from: &Phase, step: f64) -> Result<Phase, E> {
        let mut next = from.clone();
        next.kick(self.metric, step / 2.0);
        let drift: Vec<f64> = next.momentum.iter().map(|speed| step * speed).collect();
        let place = &mut next.place;
        place.position = self.metric.shift(&place.position, &drift);
        let found = (self.density)(&place.position, &mut place.gradient)?;
        place.log_density = found.unwrap_or(f64::NEG_INFINITY);
        self.statistics.evaluations += 1;
        self.statistics.failures += u32::from(found.is_none());
        next.kick(self.metric, step / 2.0);
        Ok(next)
    }
}

impl Phase {
    fn energy(&self) -> f64 {
        dot(&self.momentum, &self.momentum) / 2.0 - self.place.log_density
    }

    fn kick(&mut self, metric: &Ellipsoid, time: f64) {
        let mut force = self.place.gradient.clone();
        metric.pull_back(&mut force);
        for (momentum, force) in self.momentum.iter_mut().zip(force) {
            *momentum += time * force;
        }
    }
}

impl Tree {
    fn leaf(phase: Phase, log_weight: f64) -> Self {
        Self {
            chosen: phase.place.clone(),
            momentum_sum: phase.momentum.clone(),
            ends: [phase.clone(), phase],
            log_weight,
        }
    }

    /// Appends `fresh` on one `side`, and says whether the whole has turned back. So that no turn
    /// hides at the seam, each half is also judged with one step of the other.
    fn join(&mut self, mut fresh: Self, side: usize, is_taken: bool) -> bool {
        let [far, near] = [1 - side, side].map(|end| &self.ends[end].momentum);
        let [next, last] = [1 - side, side].map(|end| &fresh.ends[end].momentum);
        let turns = |ends: [&Vec<f64>; 2], sums: [&Vec<f64>; 2]| {
            ends.iter()
                .any(|end| dot(end, sums[0]) + dot(end, sums[1]) <= 0.0)
        };
        let has_turned = turns([far, last], [&self.momentum_sum, &fresh.momentum_sum])
            || turns([far, next], [&self.momentum_sum, next])
            || turns([near, last], [near, &fresh.momentum_sum]);
        for (sum, term) in self.momentum_sum.iter_mut().zip(&fresh.momentum_sum) {
            *sum += term;
        }
        self.log_weight = LogSum::of([self.log_weight, fresh.log_weight].into_iter());
        std::mem::swap(&mut self.ends[side], &mut fresh.ends[side]);
        if is_taken {
            self.chosen = fresh.chosen;
        }
        has_turned
    }
}
