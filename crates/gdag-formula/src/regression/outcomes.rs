//! How the readings of some rows follow from their linear predictors.

use std::f64::consts::{PI, SQRT_2, TAU};
use std::sync::LazyLock;

use gdag::rand_distr::StandardNormal;
use gdag::{Link, Model, Response};
use rand::{Rng, RngExt};
use statrs::function::erf::erfc;

use super::readings::{Arguments, Censoring, Readings};
use super::scale::Scale;
use crate::{Frame, Regression, Result};

/// The normal quantile of a 95% interval.
pub(crate) const QUANTILE: f64 = 1.959_963_984_540_054;

/// Evenly spaced quantiles of a standard normal. A reading that is not normal is drawn once at each,
/// which finds the chances of its 95% interval's tails to about 0.003.
static STRATA: LazyLock<Vec<f64>> = LazyLock::new(|| {
    Vec::from_iter((0..2_000).map(|at| Link::Probit.apply((f64::from(at) + 0.5) / 2e3)))
});

/// The readings of some rows, at some values of the parameters. A binomial one is a share.
pub(crate) struct Outcomes {
    readings: Readings,
    /// The sd of each row's noise, or whatever else is its dispersion, or NaN.
    dispersions: Vec<f64>,
    /// Each row's, unless they are normal.
    responses: Vec<Response>,
    /// Whether each row lacks what its chance of an extra zero depends on, if there is such a chance.
    lacks_mean: Vec<bool>,
    scale: Scale,
}

/// How a reading scores against a prediction of it.
pub(crate) struct Score {
    pub log_density: f64,
    pub crps: f64,
    pub error: f64,
    /// Whether it is within its 95% interval.
    pub is_covered: bool,
}

fn normal_cdf(z: f64) -> f64 {
    erfc(-z / SQRT_2) / 2.0
}

impl Regression {
    /// Those of the rows of `frame`, which have been read unless they are new.
    pub(crate) fn outcomes(&self, frame: &Frame, values: &[f64]) -> Result<Outcomes> {
        let (likelihood, own) = (&self.formula.likelihood, &self.observations);
        let readings = match frame.is_new() {
            true => Readings::unread(likelihood, frame)?,
            false => Readings::new(&self.formula, frame, &self.labels)?,
        };
        let mut dispersions = own.dispersion.at(frame, values)?;
        for (row, dispersion) in dispersions.iter_mut().enumerate() {
            *dispersion = Some(*dispersion * readings.noise(row))
                .filter(|own| own.is_finite())
                .unwrap_or(f64::NAN);
        }
        let zeros = own
            .extra_zeros
            .as_ref()
            .map(|own| own.at(frame, values))
            .transpose()?;
        let shape = self.model.values_at(&[own.shape], values)?[0].into();
        let or_any = |number: f64| if number.is_nan() { 0.5 } else { number }.into();
        let family = |row: usize| {
            let (dispersion, extra_zeros) = (
                or_any(dispersions[row]),
                zeros.as_ref().map(|own| or_any(own[row])),
            );
            readings.family(
                likelihood,
                row,
                readings.trials(row),
                Arguments {
                    dispersion,
                    shape,
                    extra_zeros,
                },
            )
        };
        let families = Vec::from_iter(
            (0..frame.len())
                .filter(|_| !likelihood.is_normal())
                .map(family),
        );
        Ok(Outcomes {
            responses: Model::new().responses(&families, &[])?,
            lacks_mean: zeros.iter().flatten().map(|own| own.is_nan()).collect(),
            scale: Scale::of(&self.formula.response),
            readings,
            dispersions,
        })
    }
}

/// In each method the linear predictor of `row` is normal, with a `mean` and a `variance`.
impl Outcomes {
    /// The standard deviation of normal noise.
    pub fn noise_sd(&self, row: usize) -> f64 {
        self.dispersions[row]
    }

    /// 1, or NaN if the row lacks what its mean depends on.
    fn known(&self, row: usize) -> f64 {
        if self.lacks_mean.get(row) == Some(&true) {
            f64::NAN
        } else {
            1.0
        }
    }

    /// The mean of a reading, on the data's scale.
    pub fn expected(&self, row: usize, mean: f64, variance: f64) -> f64 {
        match (self.responses.get(row), self.scale) {
            _ if mean.is_nan() => mean,
            (None, Scale::Plain) => mean,
            (None, scale) => scale.expected(mean, variance + self.dispersions[row].powi(2)),
            (Some(own), _) if variance == 0.0 => {
                own.mean(mean) * self.known(row) / self.readings.trials(row)
            }
            (Some(own), _) => {
                own.expected(mean, variance) * self.known(row) / self.readings.trials(row)
            }
        }
    }

    /// A reading on the data's scale, given the linear predictor.
    pub fn simulate(&self, row: usize, predictor: f64, rng: &mut impl Rng) -> f64 {
        match self.responses.get(row) {
            _ if (predictor + self.dispersions[row]).is_nan() => f64::NAN,
            Some(own) => own.simulate(predictor, rng) * self.known(row) / self.readings.trials(row),
            None => self.scale.expected(
                predictor + self.dispersions[row] * rng.sample::<f64, _>(StandardNormal),
                0.0,
            ),
        }
    }

    /// Readings in ascending order. Every row has the same seed, so that maps are smooth.
    fn sample(&self, row: usize, mean: f64, variance: f64) -> Vec<f64> {
        let (mut rng, sd) = (gdag::seeded(0), variance.sqrt());
        let mut all = Vec::from_iter(
            STRATA
                .iter()
                .map(|z| self.simulate(row, mean + z * sd, &mut rng)),
        );
        all.sort_unstable_by(f64::total_cmp);
        all
    }

    /// The 95% interval of a reading on the data's scale, and the chance that it exceeds `limit`.
    pub fn forecast(&self, row: usize, mean: f64, variance: f64, limit: f64) -> [f64; 3] {
        if !self.responses.is_empty() {
            let sample = self.sample(row, mean, variance);
            let ([lower, upper], count) = (interval(&sample), sample.len() as f64);
            let above = sample.iter().filter(|&&own| own > limit).count() as f64;
            return [lower, upper, above / count + 0.0 * (lower + upper)];
        }
        let sd = (variance + self.dispersions[row].powi(2)).sqrt();
        let at = |z: f64| self.scale.expected(mean + z * sd, 0.0);
        [at(-QUANTILE), at(QUANTILE), chance_above(at, limit)]
    }

    /// The chance of a lower reading than the row's, given the linear predictor. It is drawn
    /// uniformly from what a count or a limit allows.
    pub fn rank(&self, row: usize, predictor: f64, rng: &mut impl Rng) -> f64 {
        let (value, noise) = (self.readings.values[row], self.dispersions[row]);
        let normal = || normal_cdf((value - predictor) / noise);
        let [least, most] = match (self.responses.get(row), self.readings.censoring(row)) {
            _ if (value + predictor + noise + self.known(row)).is_nan() => return f64::NAN,
            (Some(own), _) => own.cdf(value, predictor),
            (None, Censoring::None) => return normal(),
            (None, Censoring::Below) => [0.0, normal()],
            (None, Censoring::Above) => [normal(), 1.0],
        };
        least + (most - least) * rng.random::<f64>()
    }

    /// The row's reading less its expectation, as the formula writes the response.
    pub fn error(&self, row: usize, mean: f64, variance: f64) -> f64 {
        let expected = self
            .responses
            .get(row)
            .map_or(mean, |_| self.expected(row, mean, variance));
        self.readings.values[row] / self.readings.trials(row) - expected
    }

    /// Unless the row has no reading, a censored one, or no prediction.
    pub fn score(&self, row: usize, mean: f64, variance: f64) -> Option<Score> {
        let (value, error) = (self.readings.values[row], self.error(row, mean, variance));
        if (error + self.dispersions[row]).is_nan()
            || self.readings.censoring(row) != Censoring::None
        {
            return None;
        }
        // Both forms of the CRPS are in Gneiting and Raftery (2007), with the other sign.
        if let Some(response) = self.responses.get(row) {
            let (sample, reading) = (
                self.sample(row, mean, variance),
                value / self.readings.trials(row),
            );
            let ([lower, upper], count) = (interval(&sample), sample.len() as f64);
            let term = |(at, own): (usize, &f64)| {
                (own - reading).abs() - own * ((2 * at + 1) as f64 / count - 1.0)
            };
            return Some(Score {
                log_density: response.log_predictive(value, mean, variance),
                crps: sample.iter().enumerate().map(term).sum::<f64>() / count,
                is_covered: (lower..=upper).contains(&reading),
                error,
            });
        }
        let sd = (variance + self.dispersions[row].powi(2)).sqrt();
        let z = error / sd;
        let log_density = -0.5 * (z * z + TAU.ln());
        Some(Score {
            log_density: log_density - sd.ln(),
            crps: sd
                * (z * (2.0 * normal_cdf(z) - 1.0) + 2.0 * log_density.exp() - PI.sqrt().recip()),
            is_covered: z.abs() <= QUANTILE,
            error,
        })
    }
}

fn interval(sorted: &[f64]) -> [f64; 2] {
    let tail = sorted.len() / 40;
    [sorted[tail], sorted[sorted.len() - 1 - tail]]
}

/// The chance that a rising `function` of a standard normal is above `limit`.
pub(crate) fn chance_above(function: impl Fn(f64) -> f64, limit: f64) -> f64 {
    if limit.is_nan() || function(0.0).is_nan() {
        return f64::NAN;
    }
    let (mut below, mut above) = (-40.0, 40.0);
    for _ in 0..50 {
        let middle = (below + above) / 2.0;
        match function(middle) > limit {
            true => above = middle,
            false => below = middle,
        }
    }
    normal_cdf(-above)
}
