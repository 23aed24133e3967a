//! Replaces draws by the normal quantiles of their ranks, which have moments whatever the tails.

use std::f64::consts::{SQRT_2, TAU};

use super::chains::Chains;

/// The normal score of each whole and half rank among a fixed number of draws.
pub(super) struct Scores(Vec<f64>);

impl Scores {
    pub fn new(count: usize) -> Self {
        // Blom's (1958) offset. Entry `i` is for the rank `1 + i/2`.
        let score = |index| normal_quantile((index as f64 / 2.0 + 0.625) / (count as f64 + 0.25));
        let mut scores: Vec<f64> = (0..count).map(score).collect();
        let upper: Vec<f64> = scores.iter().rev().skip(1).map(|score| -score).collect();
        scores.extend(upper);
        Self(scores)
    }

    /// Equal values share their mean rank. NaN stays as it is.
    pub fn normalise(&self, mut chains: Chains) -> Chains {
        let mut sorted: Vec<(f64, usize)> = chains.values.iter().copied().zip(0..).collect();
        sorted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let mut below = 0;
        for ties in sorted.chunk_by(|a, b| a.0 == b.0) {
            for &(_, index) in ties.iter().filter(|(value, _)| !value.is_nan()) {
                chains.values[index] = self.0[2 * below + ties.len() - 1];
            }
            below += ties.len();
        }
        chains
    }
}

/// For a probability up to a half. The log of the distribution function is concave, so Newton's
/// method rises to the quantile from any start below it.
fn normal_quantile(probability: f64) -> f64 {
    let mut quantile = -(-2.0 * probability.ln()).sqrt();
    loop {
        let below = libm::erfc(-quantile / SQRT_2) / 2.0;
        let density = (-quantile * quantile / 2.0).exp() / TAU.sqrt();
        let step = (probability / below).ln() * below / density;
        quantile += step;
        if step < 1e-9 {
            return quantile;
        }
    }
}
