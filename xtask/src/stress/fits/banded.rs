//! The restricted likelihood of a long series with noise.
//!
//! The filter that whitens the series turns its noise into a moving average, so the filtered
//! response has a banded covariance (Ansley, 1979).

use super::simplex::{Axis, Likelihood, restricted};

#[derive(Clone, Copy)]
pub enum Dynamics {
    /// Of order 1 or 2, beside an intercept.
    Autoregression(usize),
    /// Of order 1 or 2.
    RandomWalk(usize),
}

pub struct Banded {
    pub y: Vec<f64>,
    pub dynamics: Dynamics,
}

impl Likelihood for Banded {
    fn axes(&self) -> Vec<Axis> {
        let size = Axis::Logarithm(-3.5, 3.0);
        match self.dynamics {
            Dynamics::Autoregression(1) => vec![size, Axis::Correlation],
            Dynamics::Autoregression(_) => vec![size, Axis::Cosine, Axis::Correlation],
            Dynamics::RandomWalk(order) => vec![Axis::Logarithm(-6.0 * order as f64, 3.0)],
        }
    }

    fn at(&self, values: &[f64]) -> f64 {
        let variance = values[0] * values[0];
        // For the first, the second and any later value: the filter, and the variance it leaves.
        let (filters, first) = match self.dynamics {
            Dynamics::RandomWalk(1) => ([([1.0, -1.0, 0.0], variance); 3], 1),
            Dynamics::RandomWalk(_) => ([([1.0, -2.0, 1.0], variance); 3], 2),
            Dynamics::Autoregression(_) => {
                let (near, far) = (values[1], values.get(2).copied().unwrap_or(0.0));
                let left = variance * (1.0 - near * near);
                let later = ([1.0, -near * (1.0 - far), -far], left * (1.0 - far * far));
                (
                    [
                        ([1.0, 0.0, 0.0], variance),
                        ([1.0, -near, 0.0], left),
                        later,
                    ],
                    0,
                )
            }
        };
        // Of each of the last two rows: its pivot, its multiplier, and its solved constant and response.
        let (mut last, mut before) = (
            (f64::INFINITY, 0.0, [0.0; 2]),
            (f64::INFINITY, 0.0, [0.0; 2]),
        );
        let (mut log_determinants, mut sums) = (0.0, [0.0; 3]);
        for t in first..self.y.len() {
            let (filter, signal) = filters[t.min(2)];
            let previous = filters[t.saturating_sub(1).min(2)].0;
            let near = filter[1] + filter[2] * previous[1] - filter[2] * last.1;
            let [to_last, to_before] = [near / last.0, filter[2] / before.0];
            let own = signal + 1.0 + filter[1] * filter[1] + filter[2] * filter[2];
            let pivot = own - to_last * near - to_before * filter[2];
            let response = filter
                .iter()
                .zip(self.y[..=t].iter().rev())
                .map(|(a, b)| a * b);
            let filtered = [filter.iter().sum::<f64>(), response.sum()];
            let [one, y] =
                [0, 1].map(|at| filtered[at] - to_last * last.2[at] - to_before * before.2[at]);
            sums = [
                sums[0] + one * one / pivot,
                sums[1] + one * y / pivot,
                sums[2] + y * y / pivot,
            ];
            log_determinants += pivot.ln();
            (before, last) = (last, (pivot, to_last, [one, y]));
        }
        match self.dynamics {
            Dynamics::RandomWalk(order) => {
                restricted(log_determinants, sums[2], self.y.len() - order, false)
            }
            Dynamics::Autoregression(_) => {
                let squares = sums[2] - sums[1] * sums[1] / sums[0];
                restricted(
                    log_determinants + sums[0].ln(),
                    squares,
                    self.y.len() - 1,
                    false,
                )
            }
        }
    }
}
