//! Means and variances over the parameters' posterior, by the law of total variance.

use serde::{Deserialize, Serialize};

/// Posterior means and variances, with the parameters integrated out.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Averages {
    /// The mean of each.
    pub means: Vec<f64>,
    /// The variance of each.
    pub variances: Vec<f64>,
}

/// Means given one value of the parameters and, perhaps, unbiased estimates of the variances.
#[derive(Default)]
pub(super) struct Moments {
    pub means: Vec<f64>,
    pub variances: Option<Vec<f64>>,
}

impl Moments {
    /// Given a draw, its `values` have no variance.
    pub fn of_draw(values: Vec<f64>) -> Self {
        Self {
            variances: Some(vec![0.0; values.len()]),
            means: values,
        }
    }
}

/// Running sums of [`Moments`].
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Sums {
    count: f64,
    means: Vec<f64>,
    /// The squared deviations of the conditional means, summed as by Welford (1962).
    squares: Vec<f64>,
    variance_count: f64,
    variances: Vec<f64>,
}

impl Sums {
    pub fn add(&mut self, moments: &Moments) {
        self.add_means(&moments.means, 1.0);
        if let Some(variances) = &moments.variances {
            self.variance_count += 1.0;
            add_each(&mut self.variances, variances);
        }
    }

    pub fn pool<'a>(chains: impl Iterator<Item = &'a Self>) -> Averages {
        let mut all = Self::default();
        for chain in chains {
            all.add_means(&chain.means, chain.count);
            all.variance_count += chain.variance_count;
            add_each(&mut all.squares, &chain.squares);
            add_each(&mut all.variances, &chain.variances);
        }
        let parts = all.variances.iter().zip(&all.squares);
        Averages {
            variances: parts
                .map(|(within, between)| within / all.variance_count + between / all.count)
                .collect(),
            means: all.means,
        }
    }

    fn add_means(&mut self, means: &[f64], weight: f64) {
        self.means.resize(means.len(), 0.0);
        self.squares.resize(means.len(), 0.0);
        self.count += weight;
        let share = weight / self.count;
        for ((mean, square), value) in self.means.iter_mut().zip(&mut self.squares).zip(means) {
            let deviation = value - *mean;
            *mean += share * deviation;
            *square += weight * (1.0 - share) * deviation * deviation;
        }
    }
}

fn add_each(sums: &mut Vec<f64>, terms: &[f64]) {
    sums.resize(terms.len(), 0.0);
    sums.iter_mut()
        .zip(terms)
        .for_each(|(sum, term)| *sum += term);
}
