//! A rising map of one coordinate that takes the skew out of its distribution.

use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, Normal};

/// The outermost knots leave this many effective draws beyond them.
const DRAWS_BEYOND: f64 = 10.0;
/// No piece is flatter than this share of the mean slope, however the draws are tied.
const LEAST_SLOPE: f64 = 0.05;

/// A piecewise linear map from normal scores to a coordinate. Its outer pieces go on for ever.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Warp {
    /// The score of the first knot. The knots are evenly spaced about zero.
    first: f64,
    spacing: f64,
    knots: Vec<f64>,
}

impl Warp {
    pub fn identity() -> Self {
        Self {
            first: -0.5,
            spacing: 1.0,
            knots: vec![-0.5, 0.5],
        }
    }

    /// The map through the quantiles of `draws`, each a value and what it is worth.
    pub fn through(mut draws: Vec<(f64, f64)>) -> Self {
        draws.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let (worth, normal) = (
            draws.iter().map(|draw| draw.1).sum::<f64>(),
            Normal::standard(),
        );
        let first = normal.inverse_cdf((DRAWS_BEYOND / worth).min(0.1));
        let pieces = 2 * ((worth.sqrt() / 12.0) as usize).clamp(1, 5);
        let spacing = -2.0 * first / pieces as f64;
        let (mut below, mut next) = (0.0, 0);
        let quantile = |knot: usize| {
            let wanted = worth * normal.cdf(first + spacing * knot as f64);
            while next + 1 < draws.len() && below + draws[next].1 < wanted {
                (below, next) = (below + draws[next].1, next + 1);
            }
            draws[next].0
        };
        let mut knots: Vec<f64> = (0..=pieces).map(quantile).collect();
        let least = LEAST_SLOPE * (knots[pieces] - knots[0]) / pieces as f64;
        for knot in 1..=pieces {
            knots[knot] = knots[knot].max(knots[knot - 1] + least);
        }
        match knots.is_sorted_by(|a, b| a < b) {
            true => Self {
                first,
                spacing,
                knots,
            },
            false => Self::identity(),
        }
    }

    /// The coordinate that has this `score`.
    pub fn place(&self, score: f64) -> f64 {
        let steps = (score - self.first) / self.spacing;
        let piece = (steps as usize).min(self.knots.len() - 2);
        self.knots[piece] + (steps - piece as f64) * (self.knots[piece + 1] - self.knots[piece])
    }

    /// The score of `coordinate`, and its derivative.
    pub fn score(&self, coordinate: f64) -> (f64, f64) {
        let inner = &self.knots[1..self.knots.len() - 1];
        let piece = inner.partition_point(|&knot| knot <= coordinate);
        let slope = self.spacing / (self.knots[piece + 1] - self.knots[piece]);
        let start = self.first + self.spacing * piece as f64;
        (start + slope * (coordinate - self.knots[piece]), slope)
    }
}
