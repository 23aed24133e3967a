//! Replaces draws by the normal quantiles of their ranks, which have moments whatever the tails.

use statrs::distribution::{ContinuousCDF, Normal};

use super::chains::Chains;

/// The normal score of each whole and half rank among a fixed number of draws.
pub(super) struct Scores(Vec<f64>);

impl Scores {
    pub fn new(count: usize) -> Self {
        // Blom's (1958) offset. Entry `i` is for the rank `1 + i/2`.
        let score = |index| {
            Normal::standard().inverse_cdf((index as f64 / 2.0 + 0.625) / (count as f64 + 0.25))
        };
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
