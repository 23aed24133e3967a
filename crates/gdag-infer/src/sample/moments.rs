//! The running mean and covariance of weighted positions.

use serde::{Deserialize, Serialize};

use super::Ellipsoid;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Moments {
    weight: f64,
    mean: Vec<f64>,
    /// The weighted sums of the products of deviations, in the lower triangle.
    products: Vec<Vec<f64>>,
}

impl Moments {
    /// Starts as if positions of this total `weight` had had the moments of `guess`.
    pub fn new(guess: &Ellipsoid, weight: f64) -> Self {
        let row = |row| (0..=row).map(move |column| weight * guess.covariance(row, column));
        Self {
            weight,
            mean: guess.centre().to_vec(),
            products: (0..guess.dimension())
                .map(|index| row(index).collect())
                .collect(),
        }
    }

    pub fn add(&mut self, position: &[f64], weight: f64) {
        let deviations: Vec<f64> = position
            .iter()
            .zip(&self.mean)
            .map(|(a, b)| a - b)
            .collect();
        self.weight += weight;
        let share = weight / self.weight;
        for (index, deviation) in deviations.iter().enumerate() {
            self.mean[index] += share * deviation;
            for (product, other) in self.products[index].iter_mut().zip(&deviations) {
                *product += weight * (1.0 - share) * deviation * other;
            }
        }
    }

    /// `None` if rounding has made the covariance singular.
    pub fn ellipsoid(&self) -> Option<Ellipsoid> {
        Ellipsoid::new(self.mean.clone(), |row, column| {
            self.products[row][column] / self.weight
        })
    }
}
