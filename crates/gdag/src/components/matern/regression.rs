//! The regression of a Matérn field at one point on its values at some others.

use super::Smoothness;
use super::tree::squared_distance;
use crate::{Dual, DualNum};

/// The share of a variance that elimination cannot tell from zero.
const ROUNDING: f64 = 1e-15;

/// Room to work in.
#[derive(Default)]
pub(super) struct Regression {
    matrix: Vec<Dual>,
}

impl Regression {
    /// Writes in `found` the precision at `point` given the points `around`, and then their weights.
    pub fn solve<'a, const D: usize>(
        &mut self,
        around: impl Iterator<Item = &'a [f64; D]>,
        point: &'a [f64; D],
        smoothness: Smoothness,
        range: Dual,
        found: &mut [Dual],
    ) {
        let points: Vec<_> = around.chain([point]).collect();
        let variogram = |i: usize, j: usize| {
            smoothness.variogram(squared_distance(points[i], points[j]).sqrt(), range)
        };
        regress(points.len(), variogram, &mut self.matrix, found);
    }
}

impl Smoothness {
    /// One minus the correlation, with all its digits however close the points are.
    fn variogram(self, distance: f64, range: Dual) -> Dual {
        let (nu, linear, quadratic) = match self {
            Self::Half => (0.5f64, 0.0, 0.0),
            Self::ThreeHalves => (1.5, 1.0, 0.0),
            Self::FiveHalves => (2.5, 1.0, 1.0 / 3.0),
        };
        // The correlation is `e⁻ˢ` times the start of the series of `eˢ`, or nearly so.
        let s = if range.re > 0.0 {
            (8.0 * nu).sqrt() * distance / range.re
        } else {
            f64::NAN
        };
        let decay = (-s).exp();
        let value = if s < 0.5 {
            let tail = TAIL.iter().rev().fold(0.0, |sum, term| sum * s + term);
            decay * s * (1.0 - linear + s * (0.5 - quadratic + s * tail))
        } else {
            1.0 - decay * (1.0 + s * (linear + s * quadratic))
        };
        let slope = decay * (1.0 - linear + s * (linear - 2.0 * quadratic + s * quadratic));
        Dual::new(value, -slope * s * range.eps / range.re)
    }
}

/// `1/3!, 1/4!, …`, as far as matters below ½.
const TAIL: [f64; 14] = {
    let (mut terms, mut k) = ([1.0 / 6.0; 14], 1);
    while k < terms.len() {
        terms[k] = terms[k - 1] / (k + 3) as f64;
        k += 1;
    }
    terms
};

/// The reciprocal of what is `left` of a `variance`. If that is lost in rounding, a neighbour adds
/// nothing to the nearer ones and gets no weight, and the `last` point is all but determined.
fn pivot(left: Dual, variance: Dual, is_last: bool) -> Dual {
    match left.re <= ROUNDING * variance.re {
        false => left.recip(),
        true if is_last => (variance * ROUNDING).recip(),
        true => 0.0.into(),
    }
}

/// Writes the precision of the last of `len` values given the others, and then their weights.
///
/// Correlations near 1 would cancel, so this works on the first value and on the differences of the
/// others from it, whose covariances come from the `variogram`.
fn regress(
    len: usize,
    variogram: impl Fn(usize, usize) -> Dual,
    matrix: &mut Vec<Dual>,
    regression: &mut [Dual],
) {
    matrix.resize(len * len, 0.0.into());
    // Below the diagonal goes `L`, on it `1/D`, and above it `D L'`.
    matrix[0] = 1.0.into();
    for i in 1..len {
        let from_first = variogram(i, 0);
        (matrix[i * len], matrix[i]) = (-from_first, -from_first);
        for j in 1..=i {
            let covariance = if j < i {
                from_first - matrix[j] - variogram(i, j)
            } else {
                from_first * 2.0
            };
            let rest = (0..j).fold(covariance, |rest, k| {
                rest - matrix[j * len + k] * matrix[k * len + i]
            });
            matrix[j * len + i] = rest;
            matrix[i * len + j] = if j < i {
                rest * matrix[j * len + j]
            } else {
                pivot(rest, covariance, i + 1 == len)
            };
        }
    }
    let last = len - 1;
    regression[0] = matrix[last * len + last];
    let weights = &mut regression[1..len];
    for j in (0..last).rev() {
        weights[j] = (j + 1..last).fold(matrix[last * len + j], |rest, k| {
            rest - matrix[k * len + j] * weights[k]
        });
    }
    if let [first, others @ ..] = weights {
        *first += -others.iter().copied().sum::<Dual>() + 1.0;
    }
}
