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
        self.weight += weight;
        let share = weight / self.weight;
        for (index, row) in self.products.iter_mut().enumerate() {
            let scaled = weight * (1.0 - share) * (position[index] - self.mean[index]);
            for ((product, other), mean) in row.iter_mut().zip(position).zip(&self.mean) {
                *product += scaled * (other - mean);
            }
        }
        for (mean, coordinate) in self.mean.iter_mut().zip(position) {
            *mean += share * (coordinate - *mean);
        }
    }

    pub fn weight(&self) -> f64 {
        self.weight
    }

    /// `None` if rounding has made the covariance singular.
    pub fn ellipsoid(&self) -> Option<Ellipsoid> {
        Ellipsoid::new(self.mean.clone(), |row, column| {
            self.products[row][column] / self.weight
        })
    }
}
