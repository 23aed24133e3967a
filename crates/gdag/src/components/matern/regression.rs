//! The regression of a Matérn field at one point on its values at some others.

use super::correlation::Kernel;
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
        kernel: &Kernel,
        found: &mut [Dual],
    ) {
        let points: Vec<_> = around.chain([point]).collect();
        let variogram = |i: usize, j: usize| kernel.variogram(points[i], points[j]);
        regress(points.len(), variogram, &mut self.matrix, found);
    }
}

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
