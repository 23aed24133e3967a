//! Fits an independence proposal by importance sampling, and measures how good it is.

use rand::Rng;

use super::Ellipsoid;
use super::moments::Moments;

/// A proposal of this efficiency is not worth another round.
const GOOD: f64 = 0.75;
/// The most rounds after the first.
const REFITS: usize = 3;
/// Each of those evaluates at least this many positions per coordinate.
const DRAWS_PER_COORDINATE: usize = 60;
/// A round must multiply the efficiency by this for another to follow.
const PROGRESS: f64 = 1.15;

/// An ellipsoid for [independence proposals](super::Metropolis::independence), with its quality.
#[derive(Clone, Debug)]
pub struct Pilot {
    /// The best ellipsoid found.
    pub ellipsoid: Ellipsoid,
    /// The effective share of an importance sample from it, from 0 to 1. It is measured on
    /// positions that the ellipsoid was not fitted to.
    pub efficiency: f64,
}

impl Pilot {
    /// Tries `guess` on `draws` positions, and refits it for as long as that pays.
    ///
    /// `log_densities` evaluates many positions at once, so it can do so in parallel.
    ///
    /// # Errors
    /// Those of `log_densities`.
    pub fn run<E>(
        guess: Ellipsoid,
        mut draws: usize,
        rng: &mut impl Rng,
        mut log_densities: impl FnMut(&[Vec<f64>]) -> Result<Vec<f64>, E>,
    ) -> Result<Self, E> {
        let dimension = guess.dimension();
        let mut moments = Moments::new(&guess, 2.0 + dimension as f64);
        let mut trial = guess.clone();
        let mut best = Self {
            ellipsoid: guess,
            efficiency: 0.0,
        };
        for _ in 0..=REFITS {
            let positions: Vec<Vec<f64>> = (0..draws).map(|_| trial.sample(rng)).collect();
            let weights = weigh(&trial, &positions, log_densities(&positions)?);
            let efficiency = effective_count(&weights) / draws as f64;
            // A few heavy weights make a low efficiency too noisy to judge progress by.
            let stalled = efficiency > GOOD / 2.0 && efficiency < PROGRESS * best.efficiency;
            if efficiency > best.efficiency {
                best = Self {
                    ellipsoid: trial.clone(),
                    efficiency,
                };
            }
            if efficiency >= GOOD || stalled {
                break;
            }
            for (position, weight) in positions.iter().zip(as_counts(weights)) {
                moments.add(position, weight);
            }
            trial = moments.ellipsoid().unwrap_or(trial);
            draws = draws.max(DRAWS_PER_COORDINATE * dimension);
        }
        Ok(best)
    }
}

/// The importance weights, as shares of the largest.
fn weigh(proposal: &Ellipsoid, positions: &[Vec<f64>], mut weights: Vec<f64>) -> Vec<f64> {
    for (weight, position) in weights.iter_mut().zip(positions) {
        *weight -= proposal.log_density(position);
    }
    let largest = weights.iter().copied().fold(f64::MIN, f64::max);
    weights.iter().map(|log| (log - largest).exp()).collect()
}

/// How many independent draws these weighted ones are worth.
fn effective_count(weights: &[f64]) -> f64 {
    let squares: f64 = weights.iter().map(|weight| weight * weight).sum();
    weights.iter().sum::<f64>().powi(2) / squares.max(f64::MIN_POSITIVE)
}

/// Truncates the weights, so that no position rules a fit (Ionides, 2008), and scales them to add
/// up to what they are worth.
fn as_counts(mut weights: Vec<f64>) -> impl Iterator<Item = f64> {
    let limit = weights.iter().sum::<f64>() / (weights.len() as f64).sqrt();
    weights
        .iter_mut()
        .for_each(|weight| *weight = weight.min(limit));
    let scale = effective_count(&weights) / weights.iter().sum::<f64>().max(f64::MIN_POSITIVE);
    weights.into_iter().map(move |weight| scale * weight)
}
