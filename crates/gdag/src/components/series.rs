//! Processes in time.

use std::sync::Arc;

use super::Process;
use super::factor::{Factor, Spread};
use crate::{Coefficient, Dual, DualNum, Error, Model, Result};

/// Beyond this period, a season's sums cost more than the exact nodes that do without them.
const LONG_SEASON: usize = 32;

impl Process {
    /// A stationary series of `len` values with variance 1 and correlation `rho` to the power of the
    /// number of steps between them.
    pub fn ar1(model: &mut Model, len: usize, rho: impl Into<Coefficient>) -> Self {
        Self::autoregression(model, len, &[rho.into()])
    }

    /// The values of [`Self::ar1`] at these `steps` alone. A gap costs nothing, however long.
    ///
    /// # Errors
    /// Unless the steps ascend.
    pub fn ar1_at(model: &mut Model, steps: &[i64], rho: impl Into<Coefficient>) -> Result<Self> {
        if let Some(pair) = steps.windows(2).find(|pair| pair[0] >= pair[1]) {
            return Err(Error::InvalidArgument(format!(
                "step {} follows step {}; sort the steps, and give each once",
                pair[1], pair[0]
            )));
        }
        let gaps: Vec<u64> = steps
            .windows(2)
            .map(|pair| pair[1].abs_diff(pair[0]))
            .collect();
        let mut distinct = gaps.clone();
        distinct.sort_unstable();
        distinct.dedup();
        let powers = distinct.clone();
        let derived = model.derive_many([rho.into()], move |[rho]| {
            let correlations = powers.iter().map(|&gap| power(rho, gap));
            correlations
                .flat_map(|correlation| [correlation, unexplained(correlation).recip()])
                .collect()
        });
        Ok(Self::new(Factor::directed(
            &[steps.len()],
            move |t, parents| {
                let Some(previous) = t.checked_sub(1) else {
                    return Spread::unit();
                };
                let gap = distinct.partition_point(|&gap| gap < gaps[previous]);
                parents.push((previous, derived[2 * gap]));
                Spread::Precision(derived[2 * gap + 1])
            },
        )))
    }

    /// A stationary autoregression of `len` values with variance 1, from its partial
    /// autocorrelations. Any between −1 and 1 will do, which makes them the parameters to estimate.
    pub fn autoregression(
        model: &mut Model,
        len: usize,
        partials: &[impl Into<Coefficient> + Copy],
    ) -> Self {
        let derived = model.derive_all(&coefficients(partials), |partials| {
            predictors(partials, 1.0.into())
        });
        Self::new(predicted(len, partials.len(), derived))
    }

    /// The weights of the latest values, often called φ, in the [autoregression](Self::autoregression)
    /// with these partial autocorrelations.
    ///
    /// ```
    /// use gdag::components::Process;
    ///
    /// assert_eq!(Process::autoregression_weights(&[0.5, -0.5]), [0.75, -0.5]);
    /// ```
    pub fn autoregression_weights(partials: &[f64]) -> Vec<f64> {
        let partials: Vec<Dual> = partials.iter().map(|&partial| partial.into()).collect();
        let all = predictors(&partials, 1.0.into());
        let weights = &all[all.len() - partials.len()..];
        weights.iter().map(|weight| weight.re).collect()
    }

    /// A stationary series `x[t] = Σ ar[k] x[t−1−k] + e[t] + Σ ma[k] e[t−1−k]` of `len` values, whose
    /// innovations `e` have variance 1. A model fails to condition if `ar` is not stationary.
    pub fn arma(
        model: &mut Model,
        len: usize,
        ar: &[impl Into<Coefficient> + Copy],
        ma: &[impl Into<Coefficient> + Copy],
    ) -> Self {
        let derived = model.derive_all(&coefficients(ar), |ar| {
            let partials = partial_autocorrelations(ar);
            predictors(
                &partials,
                partials.iter().copied().map(unexplained).product(),
            )
        });
        // The two filters commute, so the series is a moving average of a pure autoregression.
        let (ma, order) = (coefficients(ma), ma.len());
        let hidden = predicted(len.saturating_add(order), ar.len(), derived);
        if order == 0 {
            return Self::new(hidden);
        }
        Self::new(hidden.with_outputs(&[len], move |t, terms| {
            terms.push((t + order, 1.0.into()));
            terms.extend((t..t + order).rev().zip(ma.iter().copied()));
        }))
    }

    /// `len` values whose differences of this `order` are standard normal. The first `order` values
    /// are flat [starts](Self::starts).
    pub fn random_walk(len: usize, order: usize) -> Self {
        let binomials = (1..=order.min(len)).scan(-1.0, |binomial, lag| {
            *binomial *= -((order + 1 - lag) as f64) / lag as f64;
            Some(*binomial)
        });
        // The polynomial that is 1 at one start and 0 at the others.
        Self::recurrence(len, binomials.collect(), move |start| {
            let others = (0..order).filter(|&other| other != start);
            let at = |t: usize| {
                others
                    .clone()
                    .map(|other| (t as f64 - other as f64) / (start as f64 - other as f64))
                    .product()
            };
            [start]
                .into_iter()
                .chain(order..len)
                .map(|t| (t, at(t)))
                .collect()
        })
    }

    /// `len` values of which every `period` consecutive ones sum to a standard normal. The first
    /// `period − 1` are flat [starts](Self::starts).
    ///
    /// # Errors
    /// If the period is below 2.
    pub fn seasonal(len: usize, period: usize) -> Result<Self> {
        if period < 2 {
            return Err(Error::InvalidArgument(format!(
                "a season has period {period}; expected 2 or more"
            )));
        }
        let mut process = Self::recurrence(len, vec![-1.0; (period - 1).min(len)], move |start| {
            let every =
                |first: usize, value: f64| (first..len).step_by(period).map(move |t| (t, value));
            every(start, 1.0).chain(every(period - 1, -1.0)).collect()
        });
        if period > LONG_SEASON && len > period {
            process.factors = Vec::from_iter(
                process
                    .factors
                    .into_iter()
                    .map(|plain| long_season(plain, period)),
            );
        }
        Ok(process)
    }

    /// A series that weighs its latest values by `weights`, once it has that many.
    fn recurrence(
        len: usize,
        weights: Vec<f64>,
        direction: impl Fn(usize) -> Vec<(usize, f64)> + Send + Sync + 'static,
    ) -> Self {
        let starts = Some((weights.len(), Arc::new(direction) as _));
        let recurs = len > weights.len();
        let factor = Factor::directed(&[len], move |t, parents| {
            if t < weights.len() {
                return Spread::Flat;
            }
            parents.extend(
                (0..t)
                    .rev()
                    .zip(weights.iter().map(|&weight| weight.into())),
            );
            Spread::unit()
        });
        Self::new(Factor {
            starts,
            recurs,
            ..factor
        })
    }
}

/// The `plain` season again, with three parents for each value in place of a whole period.
///
/// Each innovation `e` gets a variable, just before its value. Two consecutive sums differ in their
/// ends alone, so `x[t] = x[t − period] + e[t] − e[t − 1]` exactly.
fn long_season(plain: Factor, period: usize) -> Factor {
    let (len, starts) = (plain.variables, period - 1);
    let of_value = move |t: usize| if t < starts { t } else { 2 * t - starts + 1 };
    let factor = Factor::directed(&[2 * len - starts], move |variable, parents| {
        let Some(later) = variable.checked_sub(starts) else {
            return Spread::Flat;
        };
        if later % 2 == 0 {
            return Spread::unit();
        }
        parents.push((variable - 1, 1.0.into()));
        match (starts + later / 2).checked_sub(period) {
            Some(before) => parents.extend([
                (of_value(before), 1.0.into()),
                (variable - 3, (-1.0).into()),
            ]),
            None => parents.extend((0..starts).map(|start| (start, (-1.0).into()))),
        }
        Spread::Exact
    });
    Factor {
        starts: plain.starts.clone(),
        plain: Some(Arc::new(plain)),
        ..factor.selecting((0..len).map(of_value).collect())
    }
}

pub(super) fn coefficients(values: &[impl Into<Coefficient> + Copy]) -> Vec<Coefficient> {
    values.iter().map(|&value| value.into()).collect()
}

/// `1 − ρ²`, without cancelling near ±1.
pub(super) fn unexplained(rho: Dual) -> Dual {
    (-rho + 1.0) * (rho + 1.0)
}

fn power(base: Dual, exponent: u64) -> Dual {
    let sign = if exponent.is_multiple_of(2) {
        base.re.signum()
    } else {
        1.0
    };
    let lower = sign * base.re.abs().powf((exponent - 1) as f64);
    Dual::new(lower * base.re, exponent as f64 * lower * base.eps)
}

/// For each order from 0 on, the precision of the best prediction from so many latest values, and
/// then their weights (Durbin, 1960). The series has this marginal `precision`.
fn predictors(partials: &[Dual], mut precision: Dual) -> Vec<Dual> {
    let (mut all, mut weights) = (vec![precision], Vec::<Dual>::new());
    for &partial in partials {
        let earlier = weights.iter().zip(weights.iter().rev());
        weights = earlier
            .map(|(&a, &b)| a - partial * b)
            .chain([partial])
            .collect();
        precision /= unexplained(partial);
        all.push(precision);
        all.extend(&weights);
    }
    all
}

/// The recursion of [`predictors`], backwards.
fn partial_autocorrelations(ar: &[Dual]) -> Vec<Dual> {
    let (mut weights, mut partials) = (ar.to_vec(), Vec::new());
    while let Some(partial) = weights.pop() {
        let earlier = weights.iter().zip(weights.iter().rev());
        weights = earlier
            .map(|(&a, &b)| (a + partial * b) / unexplained(partial))
            .collect();
        partials.insert(0, partial);
    }
    partials
}

fn predicted(len: usize, order: usize, predictors: Vec<Coefficient>) -> Factor {
    let factor = Factor::directed(&[len], move |t, parents| {
        let known = t.min(order);
        let own = &predictors[known * (known + 1) / 2..][..=known];
        parents.extend((0..t).rev().zip(own[1..].iter().copied()));
        Spread::Precision(own[0])
    });
    Factor {
        recurs: len > order,
        ..factor
    }
}
