//! Metropolis–Hastings with independence and random-walk proposals.
//!
//! The caller evaluates the density, and so learns whether a proposal is accepted while it still
//! holds the work of evaluating it.

use rand::{Rng, RngExt};
use serde::{Deserialize, Serialize};

use super::moments::Moments;
use super::{Approximation, Ellipsoid, Stride, clusters};

/// The share of random-walk proposals among independence proposals. They free a chain from a place
/// where the approximation is too thin.
const WALKING_SHARE: f64 = 0.1;
/// The share of refitted proposals that stays with the earlier ones.
const KEPT_SHARE: f64 = 0.25;
/// Below this acceptance, fresh draws are of little use.
const LOW_ACCEPTANCE: f64 = 0.2;
/// How many positions per coordinate the first ellipsoid is worth, against those of the warm-up.
const TRUST: f64 = 20.0;
/// The iterations between two changes of a random walk's shape.
const RESHAPING_PERIOD: usize = 25;

/// A position to evaluate, with the height that it must pass.
#[derive(Clone, Debug)]
pub struct Proposal {
    position: Vec<f64>,
    threshold: f64,
}

impl Proposal {
    /// The end of a move that leaves another density unchanged, which has risen by this much. Only
    /// the difference of the two densities is left to judge it (Christen and Fox, 2005).
    pub fn screened(position: Vec<f64>, rise: f64, rng: &mut impl Rng) -> Self {
        Self {
            position,
            threshold: rise + rng.random::<f64>().ln(),
        }
    }

    /// Where the chain would go.
    pub fn position(&self) -> &[f64] {
        &self.position
    }

    /// Whether the chain goes there if the log density is so much higher. NaN is never accepted.
    pub fn is_accepted_at(&self, rise: f64) -> bool {
        rise > self.threshold
    }
}

/// Proposals that are mostly fresh draws from an approximation.
///
/// # Examples
/// ```
/// use gdag_infer::sample::{Approximation, Ellipsoid, Independence};
/// use rand::SeedableRng;
///
/// let log_density = |position: &[f64]| -(position[0] - 3.0).powi(2) / 2.0;
/// let guess = Ellipsoid::new(vec![2.5], |_, _| 1.5).unwrap();
/// let chain = Independence::new(Approximation::new(vec![(1.0, guess)]));
///
/// let mut rng = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(1);
/// let (mut position, mut sum) = (vec![2.5], 0.0);
/// for _ in 0..10_000 {
///     let proposal = chain.propose(&position, &mut rng);
///     if proposal.is_accepted_at(log_density(proposal.position()) - log_density(&position)) {
///         position = proposal.position().to_vec();
///     }
///     sum += position[0];
/// }
/// assert!((sum / 10_000.0 - 3.0).abs() < 0.05);
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Independence {
    approximation: Approximation,
    /// The share of the proposals that are steps of a random walk, and the length of those.
    walking_share: f64,
    stride: f64,
}

impl Independence {
    /// Fresh draws from `approximation`, and one step of a random walk in ten.
    pub fn new(approximation: Approximation) -> Self {
        Self {
            stride: Stride::new(approximation.dimension()).length(),
            walking_share: WALKING_SHARE,
            approximation,
        }
    }

    /// Proposals that suit these `positions` of chains, which are `worth` so many independent draws.
    /// If the chains' `acceptance` was low, more of the proposals are steps, and shorter ones.
    #[must_use]
    pub fn refitted(
        self,
        positions: &[Vec<f64>],
        worth: f64,
        acceptance: f64,
        rng: &mut impl Rng,
    ) -> Self {
        let counts = vec![worth / positions.len() as f64; positions.len()];
        let mut refitted = match clusters::fit(positions, &counts, rng) {
            Some(fitted) => Self {
                approximation: fitted.blend(self.approximation, KEPT_SHARE),
                ..self
            },
            None => self,
        };
        if acceptance < LOW_ACCEPTANCE {
            (refitted.walking_share, refitted.stride) = (0.5, refitted.stride / 2.0);
        }
        refitted
    }

    /// The next position to evaluate, for a chain that is `here`.
    pub fn propose(&self, here: &[f64], rng: &mut impl Rng) -> Proposal {
        let (position, log_ratio) = if rng.random_bool(self.walking_share) {
            self.approximation.step(here, self.stride, rng)
        } else {
            let position = self.approximation.sample(rng);
            let log_ratio =
                self.approximation.log_density(here) - self.approximation.log_density(&position);
            (position, log_ratio)
        };
        Proposal {
            position,
            threshold: rng.random::<f64>().ln() - log_ratio,
        }
    }
}

/// Proposals near the chain, which learn the posterior's covariance during a warm-up (Haario,
/// Saksman and Tamminen, 2001).
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RandomWalk {
    ellipsoid: Ellipsoid,
    stride: Stride,
    /// The iterations of adaptation that are left.
    warmup: usize,
    visited: Moments,
}

impl RandomWalk {
    /// Steps in the shape of `ellipsoid` at first, which adapt for `warmup` iterations.
    pub fn new(ellipsoid: Ellipsoid, warmup: usize) -> Self {
        Self {
            stride: Stride::new(ellipsoid.dimension()),
            visited: Moments::new(&ellipsoid, TRUST * ellipsoid.dimension().max(1) as f64),
            ellipsoid,
            warmup,
        }
    }

    /// The next position to evaluate, for a chain that is `here`.
    pub fn propose(&self, here: &[f64], rng: &mut impl Rng) -> Proposal {
        Proposal {
            position: self.ellipsoid.step(here, self.stride.length(), rng),
            threshold: rng.random::<f64>().ln(),
        }
    }

    /// Ends an iteration that has left the chain `here`.
    pub fn adapt(&mut self, here: &[f64], accepted: bool) {
        if self.warmup == 0 {
            return;
        }
        self.warmup -= 1;
        self.stride.tune(accepted);
        self.visited.add(here, 1.0);
        if self.warmup.is_multiple_of(RESHAPING_PERIOD)
            && let Some(ellipsoid) = self.visited.ellipsoid()
        {
            self.ellipsoid = ellipsoid;
        }
    }
}
