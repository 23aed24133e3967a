//! The restricted likelihood of a small model, from its dense covariance.

use super::simplex::{Axis, Likelihood, restricted};

const SIZE: Axis = Axis::Logarithm(-3.5, 3.0);

/// A random term. Its first value is its standard deviation over that of the noise.
pub enum Term {
    /// With this covariance, by rows, but for a factor.
    Scaled(Vec<f64>, Axis),
    /// An intercept and a correlated slope of a covariate, in each group.
    Slopes(Vec<usize>, Vec<f64>),
    /// An autoregression of this order, 1 or 2, at these times in each group.
    Autoregression(usize, Vec<usize>, Vec<usize>),
    /// Of smoothness 3/2, at these points.
    Matern(Vec<[f64; 2]>),
}

impl Term {
    pub fn intercepts(groups: &[usize]) -> Self {
        let rows = groups
            .iter()
            .flat_map(|a| groups.iter().map(move |b| f64::from(a == b)));
        Self::Scaled(rows.collect(), SIZE)
    }

    /// A series of `len` values that weighs its latest by `weights`, and its flat starts.
    pub fn recurrence(len: usize, weights: &[f64]) -> (Self, Vec<Vec<f64>>) {
        let mut responses = Vec::from_iter((0..len).map(|impulse| {
            let mut series = Vec::from_iter((0..len).map(|t| f64::from(t == impulse)));
            for t in weights.len()..len {
                series[t] += weights
                    .iter()
                    .zip(series[..t].iter().rev())
                    .map(|(a, b)| a * b)
                    .sum::<f64>();
            }
            series
        }));
        let random = responses.split_off(weights.len());
        let entry = |at: usize| random.iter().map(|own| own[at / len] * own[at % len]).sum();
        (
            Self::Scaled(
                (0..len * len).map(entry).collect(),
                Axis::Logarithm(-7.0, 2.0),
            ),
            responses,
        )
    }

    fn axes(&self) -> Vec<Axis> {
        match self {
            Self::Scaled(_, axis) => vec![*axis],
            Self::Slopes(..) => vec![SIZE, SIZE, Axis::Correlation],
            Self::Autoregression(1, ..) => vec![SIZE, Axis::Correlation],
            Self::Autoregression(..) => vec![SIZE, Axis::Cosine, Axis::Correlation],
            Self::Matern(_) => vec![SIZE, Axis::Logarithm(-5.0, -1.0)],
        }
    }

    /// Adds its covariance to the lower triangle of `rows`.
    fn add(&self, values: &[f64], rows: &mut [Vec<f64>]) {
        let (variance, count) = (values[0] * values[0], rows.len());
        match self {
            Self::Scaled(covariance, _) => add(rows, |i, j| variance * covariance[i * count + j]),
            Self::Slopes(groups, x) => add(rows, |i, j| {
                let shared = values[0] * values[1] * values[2] * (x[i] + x[j]);
                f64::from(groups[i] == groups[j])
                    * (variance + shared + values[1].powi(2) * x[i] * x[j])
            }),
            Self::Autoregression(_, times, groups) => {
                let second = values.get(2).copied().unwrap_or(0.0);
                let mut lags = vec![variance, variance * values[1]];
                for lag in 2..=times.iter().copied().max().unwrap_or(0) {
                    lags.push(values[1] * (1.0 - second) * lags[lag - 1] + second * lags[lag - 2]);
                }
                add(rows, |i, j| {
                    f64::from(groups[i] == groups[j]) * lags[times[i].abs_diff(times[j])]
                });
            }
            Self::Matern(points) => add(rows, |i, j| {
                let [across, up] = [0, 1].map(|axis| points[i][axis] - points[j][axis]);
                let distance = (across * across + up * up).sqrt() / values[1];
                variance * (1.0 + distance) * (-distance).exp()
            }),
        }
    }
}

fn add(rows: &mut [Vec<f64>], entry: impl Fn(usize, usize) -> f64) {
    for (i, row) in rows.iter_mut().enumerate() {
        row.iter_mut()
            .enumerate()
            .for_each(|(j, sum)| *sum += entry(i, j));
    }
}

pub struct Dense {
    /// The columns with flat priors, and then the response.
    pub columns: Vec<Vec<f64>>,
    pub terms: Vec<Term>,
    /// The sd of each row's noise, if that is known.
    pub noise: Option<Vec<f64>>,
}

impl Likelihood for Dense {
    fn axes(&self) -> Vec<Axis> {
        self.terms.iter().flat_map(Term::axes).collect()
    }

    /// With the columns as a border of `V`, the last pivots are those of `−[X y]' V⁻¹ [X y]`.
    fn at(&self, mut values: &[f64]) -> f64 {
        let (count, flat) = (self.columns[0].len(), self.columns.len() - 1);
        let mut rows = Vec::from_iter((0..=count + flat).map(|row| vec![0.0; row + 1]));
        for (i, row) in rows[..count].iter_mut().enumerate() {
            row[i] = self.noise.as_ref().map_or(1.0, |sds| sds[i] * sds[i]);
        }
        for term in &self.terms {
            term.add(values, &mut rows[..count]);
            values = &values[term.axes().len()..];
        }
        for (row, column) in rows[count..].iter_mut().zip(&self.columns) {
            row[..count].copy_from_slice(column);
        }
        let pivots = pivots(rows);
        let signed = |(at, pivot): (usize, &f64)| if at < count { *pivot } else { -pivot };
        let log_determinants = pivots[..count + flat]
            .iter()
            .enumerate()
            .map(signed)
            .map(f64::ln)
            .sum();
        restricted(
            log_determinants,
            -pivots[count + flat],
            count - flat,
            self.noise.is_some(),
        )
    }
}

/// The diagonal of `D` in `L D L'`, from the lower triangle by rows.
fn pivots(mut rows: Vec<Vec<f64>>) -> Vec<f64> {
    let mut column = vec![0.0; rows.len()];
    for k in 0..rows.len() {
        let reciprocal = rows[k][k].recip();
        for (i, row) in rows.iter_mut().enumerate().skip(k + 1) {
            column[i] = row[k];
            let multiple = row[k] * reciprocal;
            if multiple != 0.0 {
                row[k + 1..]
                    .iter_mut()
                    .zip(&column[k + 1..])
                    .for_each(|(own, other)| *own -= multiple * other);
            }
        }
    }
    rows.iter().enumerate().map(|(k, row)| row[k]).collect()
}
