//! Improves an approximation by importance sampling, and measures how well chains will move on it.
//!
//! Every round's draws are kept, and weighed against the mixture of all rounds' proposals (Cornuet,
//! Marin, Mira and Robert, 2012). So a region that one round has found is never forgotten.

use rand::Rng;

use super::approximation::LogSum;
use super::{Approximation, clusters};

const MOST_ROUNDS: usize = 10;
/// The pilot ends after this many rounds that do not cut the holding time to [`PROGRESS`] of it.
const PATIENCE: usize = 3;
const PROGRESS: f64 = 0.85;
/// The share of each later approximation that stays with the first, which knows the modes.
const FIRST_SHARE: f64 = 0.05;
/// The weights are flattened until a fit has this many effective draws for each coordinate.
const DRAWS_PER_COORDINATE: f64 = 12.0;
/// The share of the posterior that counts as a tail.
const TAIL: f64 = 0.1;

/// What a [`Pilot`] may spend, and what it aims at.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    /// The evaluations of the first round, and of each later one.
    pub draws: [usize; 2],
    /// The rounds that are made however good the approximation looks.
    pub least_rounds: usize,
    /// A [holding time](Pilot::holding_time) that needs no further round.
    pub holding_time: f64,
}

/// An approximation for [independence proposals](super::Independence), with its quality.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Pilot {
    /// The best approximation found.
    pub approximation: Approximation,
    /// The proposals that one effective draw takes in the worst tail of any coordinate. It is 1 for
    /// an exact approximation.
    pub holding_time: f64,
}

impl Pilot {
    /// Tries `first`, and refits it for as long as that pays.
    ///
    /// `log_densities` evaluates many positions at once, so it can do so in parallel.
    ///
    /// # Errors
    /// Those of `log_densities`.
    pub fn run<E>(
        first: Approximation,
        budget: Budget,
        rng: &mut impl Rng,
        mut log_densities: impl FnMut(&[Vec<f64>]) -> Result<Vec<f64>, E>,
    ) -> Result<Self, E> {
        let (mut pool, mut trial, mut idle) = (Pool::default(), first.clone(), 0);
        loop {
            let draws = budget.draws[pool.rounds.len().min(1)];
            let positions: Vec<Vec<f64>> = (0..draws).map(|_| trial.sample(rng)).collect();
            let heights = log_densities(&positions)?;
            pool.add(trial, positions, heights);

            let times = pool.holding_times();
            let least = |times: &[f64]| times.iter().copied().fold(f64::INFINITY, f64::min);
            let (rounds, holding_time) = (times.len(), least(&times));
            let is_idle = times[rounds - 1] > PROGRESS * least(&times[..rounds - 1]);
            idle = if is_idle { idle + 1 } else { 0 };
            let is_good = rounds >= budget.least_rounds && holding_time <= budget.holding_time;
            let next = (!is_good && idle < PATIENCE && rounds < MOST_ROUNDS)
                .then(|| clusters::fit(&pool.positions, &pool.counts()?, rng));
            let Some(next) = next.flatten() else {
                let best = times.iter().rposition(|&time| time == holding_time);
                return Ok(Self {
                    approximation: pool.rounds.swap_remove(best.unwrap_or(0)).approximation,
                    holding_time,
                });
            };
            trial = next.blend(first.clone(), FIRST_SHARE);
        }
    }
}

/// The draws of all rounds.
#[derive(Default)]
struct Pool {
    positions: Vec<Vec<f64>>,
    /// The posterior's log density at each position, up to a constant.
    heights: Vec<f64>,
    /// That of the mixture of all rounds, up to a constant.
    sources: Vec<f64>,
    rounds: Vec<Round>,
}

struct Round {
    approximation: Approximation,
    draws: usize,
    /// The approximation's log density at each of the pool's positions.
    heights: Vec<f64>,
}

impl Pool {
    fn add(&mut self, approximation: Approximation, positions: Vec<Vec<f64>>, heights: Vec<f64>) {
        self.rounds.push(Round {
            approximation,
            draws: positions.len(),
            heights: Vec::new(),
        });
        self.positions.extend(positions);
        self.heights.extend(heights);
        for Round {
            approximation,
            heights,
            ..
        } in &mut self.rounds
        {
            let fresh = self.positions[heights.len()..].iter();
            heights.extend(fresh.map(|position| approximation.log_density(position)));
        }
        let source = |index: usize| {
            let rounds = self.rounds.iter();
            LogSum::of(rounds.map(|round| (round.draws as f64).ln() + round.heights[index]))
        };
        self.sources = (0..self.positions.len()).map(source).collect();
    }

    /// The importance weights of a distribution with these `heights`, raised to a `power` and
    /// scaled to add up to 1.
    fn weights(&self, heights: &[f64], power: f64) -> Vec<f64> {
        let logs = || {
            heights
                .iter()
                .zip(&self.sources)
                .map(|(own, source)| power * (own - source))
        };
        let total = LogSum::of(logs());
        logs().map(|log| (log - total).exp()).collect()
    }

    /// What each position is worth as a draw from the posterior, or from a distribution on the way
    /// to it if a few would rule the fit. `None` if hardly any could be evaluated.
    fn counts(&self) -> Option<Vec<f64>> {
        let wanted = DRAWS_PER_COORDINATE * self.positions[0].len() as f64;
        let wanted = wanted.min(self.positions.len() as f64 / 4.0);
        (0..40).find_map(|step| {
            let weights = self.weights(&self.heights, 0.75_f64.powi(step));
            let worth = 1.0 / weights.iter().map(|weight| weight * weight).sum::<f64>();
            (worth >= wanted).then(|| weights.iter().map(|weight| worth * weight).collect())
        })
    }

    /// The holding time of each round's approximation, judged by the draws of all.
    fn holding_times(&self) -> Vec<f64> {
        let weights = self.weights(&self.heights, 1.0);
        let mut tails: Vec<Vec<(usize, f64)>> = Vec::new();
        for axis in 0..self.positions[0].len() {
            let order = order_by(&Vec::from_iter(self.positions.iter().map(|own| own[axis])));
            tails.push(tail(order.iter().copied(), &weights));
            tails.push(tail(order.iter().rev().copied(), &weights));
        }
        let worst = |round: &Round| {
            let chances = self.chances_to_move(round);
            // A wait of geometric length has this integrated autocorrelation.
            let time = |&(index, share): &(usize, f64)| share * (2.0 / chances[index] - 1.0);
            let times = tails.iter().map(|tail| tail.iter().map(time).sum::<f64>());
            times.fold(1.0, f64::max)
        };
        match weights.iter().all(|weight| weight.is_finite()) {
            true => self.rounds.iter().map(worst).collect(),
            false => vec![f64::INFINITY; self.rounds.len()],
        }
    }

    /// The probability that a chain at each position accepts a proposal of this `round`.
    fn chances_to_move(&self, round: &Round) -> Vec<f64> {
        let proposed = self.weights(&round.heights, 1.0);
        let ratios = Vec::from_iter(self.heights.iter().zip(&round.heights).map(|(a, b)| a - b));
        let mut chances = vec![1.0; ratios.len()];
        let (mut above, mut below) = (1.0_f64, LogSum::EMPTY);
        for index in order_by(&ratios) {
            below.add(proposed[index].ln() + ratios[index]);
            above -= proposed[index];
            if ratios[index].is_finite() {
                chances[index] = above.max(0.0) + (below.value() - ratios[index]).exp();
            }
        }
        chances
    }
}

/// The first positions in this `order` that make up a [`TAIL`], each with its share of it.
fn tail(order: impl Iterator<Item = usize>, weights: &[f64]) -> Vec<(usize, f64)> {
    let shares = order.scan(TAIL, |left, index| {
        let taken = weights[index].min(*left);
        *left -= taken;
        Some((index, taken / TAIL))
    });
    shares.filter(|&(_, share)| share > 0.0).collect()
}

fn order_by(keys: &[f64]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..keys.len()).collect();
    order.sort_by(|&a, &b| keys[a].total_cmp(&keys[b]));
    order
}
