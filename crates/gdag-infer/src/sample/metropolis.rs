//! Metropolis–Hastings with random-walk and independence proposals.

use rand::{Rng, RngExt};
use serde::{Deserialize, Serialize};

use super::moments::Moments;
use super::{Ellipsoid, Stride};

/// The share of random-walk proposals among independence proposals. They free a chain from a place
/// where the ellipsoid is too thin.
const WALKING_SHARE: f64 = 0.1;
/// How many positions per coordinate the first ellipsoid is worth, against those of the warm-up.
const TRUST: f64 = 20.0;
/// The iterations between two changes of a random walk's shape.
const RESHAPING_PERIOD: usize = 25;

/// A Metropolis–Hastings chain, whose caller evaluates the density.
///
/// The caller learns whether a proposal is accepted while it still holds the work of evaluating it.
/// Nothing changes before [`Self::advance`], so an interrupted iteration can be made again.
///
/// # Examples
/// ```
/// use gdag_infer::sample::{Ellipsoid, Metropolis};
/// use rand::SeedableRng;
///
/// let log_density = |position: &[f64]| -(position[0] - 3.0).powi(2) / 2.0;
/// let guess = Ellipsoid::new(vec![2.5], |_, _| 1.5).unwrap();
/// let mut chain = Metropolis::independence(guess, vec![2.5], log_density(&[2.5]));
///
/// let mut rng = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(1);
/// let mut sum = 0.0;
/// for _ in 0..10_000 {
///     let proposal = chain.propose(&mut rng);
///     let height = log_density(proposal.position());
///     chain.advance(proposal, height);
///     sum += chain.position()[0];
/// }
/// assert!((sum / 10_000.0 - 3.0).abs() < 0.05);
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Metropolis {
    position: Vec<f64>,
    log_density: f64,
    ellipsoid: Ellipsoid,
    stride: Stride,
    walking_share: f64,
    /// The iterations of adaptation that are left.
    warmup: usize,
    visited: Moments,
}

/// A position to evaluate, with the height that it must pass.
#[derive(Clone, Debug)]
pub struct Proposal {
    position: Vec<f64>,
    threshold: f64,
}

impl Metropolis {
    /// A random walk from `position`, which has this `log_density`. It learns the posterior's
    /// covariance during the first `warmup` iterations (Haario, Saksman and Tamminen, 2001).
    pub fn random_walk(
        ellipsoid: Ellipsoid,
        position: Vec<f64>,
        log_density: f64,
        warmup: usize,
    ) -> Self {
        Self {
            stride: Stride::new(position.len()),
            visited: Moments::new(&ellipsoid, TRUST * position.len().max(1) as f64),
            walking_share: 1.0,
            position,
            log_density,
            ellipsoid,
            warmup,
        }
    }

    /// A chain that mostly proposes fresh draws from a heavy-tailed version of `ellipsoid`.
    pub fn independence(ellipsoid: Ellipsoid, position: Vec<f64>, log_density: f64) -> Self {
        Self {
            walking_share: WALKING_SHARE,
            ..Self::random_walk(ellipsoid, position, log_density, 0)
        }
    }

    /// Where the chain is.
    pub fn position(&self) -> &[f64] {
        &self.position
    }

    /// The log density there.
    pub fn log_density(&self) -> f64 {
        self.log_density
    }

    /// The next position to evaluate.
    pub fn propose(&self, rng: &mut impl Rng) -> Proposal {
        let ellipsoid = &self.ellipsoid;
        let mut threshold = self.log_density + rng.random::<f64>().ln();
        let position = if rng.random_bool(self.walking_share) {
            ellipsoid.step(&self.position, self.stride.length(), rng)
        } else {
            let position = ellipsoid.sample(rng);
            threshold += ellipsoid.log_density(&position) - ellipsoid.log_density(&self.position);
            position
        };
        Proposal {
            position,
            threshold,
        }
    }

    /// Ends an iteration, given the `log_density` of its proposal, and says whether the chain moved.
    pub fn advance(&mut self, proposal: Proposal, log_density: f64) -> bool {
        let accepted = proposal.is_accepted_at(log_density);
        if accepted {
            (self.position, self.log_density) = (proposal.position, log_density);
        }
        if self.warmup > 0 {
            self.warmup -= 1;
            self.adapt(accepted);
        }
        accepted
    }

    fn adapt(&mut self, accepted: bool) {
        self.stride.tune(accepted);
        self.visited.add(&self.position, 1.0);
        if self.warmup.is_multiple_of(RESHAPING_PERIOD)
            && let Some(ellipsoid) = self.visited.ellipsoid()
        {
            self.ellipsoid = ellipsoid;
        }
    }
}

impl Proposal {
    /// Where the chain would go.
    pub fn position(&self) -> &[f64] {
        &self.position
    }

    /// Whether the chain will go there if it has this `log_density`. NaN is never accepted.
    pub fn is_accepted_at(&self, log_density: f64) -> bool {
        log_density > self.threshold
    }
}
