//! REML and kriging from a dense covariance, which shares nothing with the library.

use std::f64::consts::TAU;

use faer::linalg::solvers::{Llt, Solve};
use faer::{Mat, Side};
use gdag_formula::Fitted;

use crate::assert_close;

/// A parameter's value by name.
pub type Values<'a> = &'a dyn Fn(&str) -> f64;

/// `y` is the `flat` columns, plus a `signal` with this covariance, plus independent `noise`.
pub struct Dense<'a> {
    pub y: &'a [f64],
    pub flat: &'a [&'a [f64]],
    pub signal: &'a dyn Fn(Values<'_>, usize, usize) -> f64,
    pub noise: &'a dyn Fn(Values<'_>, usize) -> f64,
}

pub fn equal_noise(value: Values<'_>, _: usize) -> f64 {
    value("residual_sd")
}

struct Answer {
    log_likelihood: f64,
    /// The mean and sd of each flat coefficient, and then of each row.
    moments: Vec<(f64, f64)>,
}

fn log_determinant(factor: &Llt<f64>) -> f64 {
    factor
        .L()
        .diagonal()
        .column_vector()
        .iter()
        .map(|entry| 2.0 * entry.ln())
        .sum()
}

impl Dense<'_> {
    /// Checks the likelihood, that it is a maximum, the fixed effects and every row's moments.
    #[track_caller]
    pub fn check(&self, fitted: &mut Fitted) {
        let summary = fitted.summary().clone();
        let estimate = |name: &str| {
            summary
                .parameter(name)
                .unwrap_or_else(|| panic!("no {name} in {summary}"))
                .estimate
        };
        let answer = self.solve(&estimate);
        assert_close(summary.log_marginal_likelihood, answer.log_likelihood, 1e-6);
        for parameter in summary
            .parameters
            .iter()
            .filter(|parameter| parameter.sd.is_some())
        {
            for step in [-0.05, 0.05].map(|share| share * parameter.sd.unwrap()) {
                let moved = |name: &str| estimate(name) + f64::from(name == parameter.name) * step;
                assert!(
                    self.solve(&moved).log_likelihood <= answer.log_likelihood,
                    "{summary}"
                );
            }
        }
        let fixed = summary.fixed.iter().map(|effect| (effect.mean, effect.sd));
        let rows = fitted
            .means()
            .unwrap()
            .into_iter()
            .zip(fitted.sds().unwrap());
        let (effects, expected_rows) = answer.moments.split_at(self.flat.len());
        for (found, &(mean, sd)) in fixed.zip(effects).chain(rows.zip(expected_rows)) {
            assert_close(found.0, mean, 1e-5 * sd);
            assert_close(found.1, sd, 1e-5 * sd);
        }
    }

    fn solve(&self, values: Values<'_>) -> Answer {
        let seen: Vec<_> = (0..self.y.len())
            .filter(|&row| !self.y[row].is_nan())
            .collect();
        let (n, p) = (seen.len(), self.flat.len());
        let covariance = Mat::from_fn(n, n, |i, j| {
            (self.signal)(values, seen[i], seen[j])
                + f64::from(i == j) * (self.noise)(values, seen[i]).powi(2)
        });
        let covariance = covariance.llt(Side::Lower).unwrap();
        let x = Mat::from_fn(n, p, |i, j| self.flat[j][seen[i]]);
        let y = Mat::from_fn(n, 1, |i, _| self.y[seen[i]]);
        let information = (x.transpose() * covariance.solve(&x))
            .llt(Side::Lower)
            .unwrap();
        let beta = information.solve(x.transpose() * covariance.solve(&y));
        let residual = &y - &x * &beta;
        let weighted = covariance.solve(&residual);
        let dot = |a: &Mat<f64>, b: &Mat<f64>| (a.transpose() * b)[(0, 0)];
        let moments = |own: Mat<f64>, shared: Mat<f64>, prior: f64| {
            let gain = covariance.solve(&shared);
            let left = &own - x.transpose() * &gain;
            let variance = prior - dot(&shared, &gain) + dot(&left, &information.solve(&left));
            (dot(&own, &beta) + dot(&shared, &weighted), variance.sqrt())
        };
        let effect = |j| {
            moments(
                Mat::from_fn(p, 1, |i, _| f64::from(i == j)),
                Mat::zeros(n, 1),
                0.0,
            )
        };
        let row = |row| {
            let shared = Mat::from_fn(n, 1, |i, _| (self.signal)(values, row, seen[i]));
            moments(
                Mat::from_fn(p, 1, |j, _| self.flat[j][row]),
                shared,
                (self.signal)(values, row, row),
            )
        };
        let determinants = log_determinant(&covariance) + log_determinant(&information);
        Answer {
            log_likelihood: -0.5
                * ((n - p) as f64 * TAU.ln() + determinants + dot(&residual, &weighted)),
            moments: (0..p)
                .map(effect)
                .chain((0..self.y.len()).map(row))
                .collect(),
        }
    }
}
