//! A centre and a covariance, as the map from a standard space to positions.

use std::f64::consts::PI;

use libm::lgamma;
use rand::{Rng, RngExt};
use rand_distr::{ChiSquared, StandardNormal};
use serde::{Deserialize, Serialize};

/// The share, the degrees of freedom and the scale of each Student distribution in the heavy-tailed
/// mixture. The first is nearly normal. The second bounds the ratio of a posterior to the mixture,
/// since the logarithm of a variance has an exponential tail at worst.
const MIXTURE: [(f64, f64, f64); 2] = [(0.88, 50.0, 1.0), (0.12, 4.0, 1.3)];

/// The location and the shape of a distribution of positions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ellipsoid {
    centre: Vec<f64>,
    /// The rows of the covariance's lower Cholesky factor, each up to its diagonal.
    factor: Vec<Vec<f64>>,
}

impl Ellipsoid {
    /// `None` unless the `covariance` is positive definite.
    pub fn new(centre: Vec<f64>, covariance: impl Fn(usize, usize) -> f64) -> Option<Self> {
        let mut factor: Vec<Vec<f64>> = Vec::new();
        for row in 0..centre.len() {
            let mut entries = solve(&factor, (0..row).map(|column| covariance(row, column)));
            let pivot = covariance(row, row) - dot(&entries, &entries);
            if !(pivot.is_finite() && pivot > 0.0) {
                return None;
            }
            entries.push(pivot.sqrt());
            factor.push(entries);
        }
        Some(Self { centre, factor })
    }

    /// The mean position.
    pub fn centre(&self) -> &[f64] {
        &self.centre
    }

    /// The number of coordinates.
    pub fn dimension(&self) -> usize {
        self.centre.len()
    }

    /// The covariance of two coordinates.
    pub fn covariance(&self, first: usize, second: usize) -> f64 {
        dot(&self.factor[first], &self.factor[second])
    }

    /// A normal step from `origin`, `scale` times as wide as the ellipsoid.
    pub fn step(&self, origin: &[f64], scale: f64, rng: &mut impl Rng) -> Vec<f64> {
        let noise = |_| scale * rng.sample::<f64, _>(StandardNormal);
        self.shift(origin, &origin.iter().map(noise).collect::<Vec<_>>())
    }

    /// A draw from the heavy-tailed distribution of this location and shape.
    pub(super) fn sample(&self, rng: &mut impl Rng) -> Vec<f64> {
        let (_, freedom, scale) = MIXTURE[usize::from(rng.random_bool(MIXTURE[1].0))];
        let chi_squared = ChiSquared::new(freedom).expect("the degrees of freedom are positive");
        let stretch = (freedom / rng.sample(chi_squared)).sqrt();
        self.step(&self.centre, scale * stretch, rng)
    }

    /// The log density of [`Self::sample`].
    pub(super) fn log_density(&self, position: &[f64]) -> f64 {
        let standard = self.standardise(position);
        let (square, dimension) = (dot(&standard, &standard), self.dimension() as f64);
        let [core, tail] = MIXTURE.map(|(share, freedom, scale)| {
            let (power, width) = (freedom.midpoint(dimension), freedom * scale * scale);
            let normaliser =
                lgamma(power) - lgamma(freedom / 2.0) - dimension / 2.0 * (PI * width).ln();
            share.ln() + normaliser - power * (square / width).ln_1p()
        });
        let diagonal = self.factor.iter().map(|row| row[row.len() - 1]);
        let log_volume: f64 = diagonal.map(f64::ln).sum();
        core.max(tail) + (-(core - tail).abs()).exp().ln_1p() - log_volume
    }

    /// The position of a point of the standard space, where the ellipsoid is the unit sphere.
    pub(super) fn place(&self, standard: &[f64]) -> Vec<f64> {
        self.shift(&self.centre, standard)
    }

    /// The inverse of [`Self::place`].
    pub(super) fn standardise(&self, position: &[f64]) -> Vec<f64> {
        let offsets = position.iter().zip(&self.centre).map(|(a, b)| a - b);
        solve(&self.factor, offsets)
    }

    /// Turns a gradient by the position into one by the standard coordinates.
    pub(super) fn pull_back(&self, gradient: &mut [f64]) {
        for column in 0..gradient.len() {
            let below = self.factor[column..].iter().zip(&gradient[column..]);
            gradient[column] = below.map(|(row, slope)| row[column] * slope).sum();
        }
    }

    fn shift(&self, origin: &[f64], standard: &[f64]) -> Vec<f64> {
        let rows = origin.iter().zip(&self.factor);
        rows.map(|(start, row)| start + dot(row, standard))
            .collect()
    }
}

fn dot(first: &[f64], second: &[f64]) -> f64 {
    first.iter().zip(second).map(|(a, b)| a * b).sum()
}

/// Forward substitution.
fn solve(factor: &[Vec<f64>], targets: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut solution = Vec::with_capacity(factor.len() + 1);
    for (row, target) in factor.iter().zip(targets) {
        solution.push((target - dot(row, &solution)) / row[solution.len()]);
    }
    solution
}
