//! A centre and a covariance, as the map from a standard space to positions.

use rand::{Rng, RngExt};
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};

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
            let mut entries = Vec::with_capacity(row + 1);
            solve(
                &factor,
                (0..row).map(|column| covariance(row, column)),
                &mut entries,
            );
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

    /// The logarithm of the volume, against that of the unit sphere.
    pub(super) fn log_volume(&self) -> f64 {
        let diagonal = self.factor.iter().map(|row| row[row.len() - 1]);
        diagonal.map(f64::ln).sum()
    }

    /// The same with each axis of the standard space stretched by one of the `scales`.
    pub(super) fn stretched(&self, scales: &[f64]) -> Self {
        let stretch = |row: &Vec<f64>| row.iter().zip(scales).map(|(a, b)| a * b).collect();
        Self {
            centre: self.centre.clone(),
            factor: self.factor.iter().map(stretch).collect(),
        }
    }

    /// The squared length of `position` in the standard space, where `scratch` is left to hold it.
    pub(super) fn square(&self, position: &[f64], scratch: &mut Vec<f64>) -> f64 {
        let offsets = position.iter().zip(&self.centre).map(|(a, b)| a - b);
        solve(&self.factor, offsets, scratch);
        dot(scratch, scratch)
    }

    /// The position of a point of the standard space, where the ellipsoid is the unit sphere.
    pub(super) fn place(&self, standard: &[f64]) -> Vec<f64> {
        self.shift(&self.centre, standard)
    }

    /// The inverse of [`Self::place`].
    pub(super) fn standardise(&self, position: &[f64]) -> Vec<f64> {
        let mut standard = Vec::new();
        self.square(position, &mut standard);
        standard
    }

    /// Turns a gradient by the position into one by the standard coordinates.
    pub(super) fn pull_back(&self, gradient: &mut [f64]) {
        for column in 0..gradient.len() {
            let below = self.factor[column..].iter().zip(&gradient[column..]);
            gradient[column] = below.map(|(row, slope)| row[column] * slope).sum();
        }
    }

    /// `origin`, moved by a vector of the standard space.
    pub(super) fn shift(&self, origin: &[f64], standard: &[f64]) -> Vec<f64> {
        let rows = origin.iter().zip(&self.factor);
        rows.map(|(start, row)| start + dot(row, standard))
            .collect()
    }
}

pub(super) fn dot(first: &[f64], second: &[f64]) -> f64 {
    first.iter().zip(second).map(|(a, b)| a * b).sum()
}

/// Forward substitution.
fn solve(factor: &[Vec<f64>], targets: impl Iterator<Item = f64>, solution: &mut Vec<f64>) {
    solution.clear();
    for (row, target) in factor.iter().zip(targets) {
        solution.push((target - dot(row, solution)) / row[solution.len()]);
    }
}
