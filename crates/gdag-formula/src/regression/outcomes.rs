//! How the readings of some rows follow from their linear predictors.

use std::f64::consts::{LN_2, LN_10, PI, SQRT_2, TAU};

use gdag::rand_distr::StandardNormal;
use rand::{Rng, RngExt};
use statrs::function::erf::erfc;

use super::response::relative_noise;
use crate::formula::{Kind, Noise, Syntax};
use crate::{Frame, Regression, Result};

/// The normal quantile of a 95% interval.
pub(crate) const QUANTILE: f64 = 1.959_963_984_540_054;

/// The readings of some rows, at some values of the parameters.
pub(crate) struct Outcomes {
    /// The standard deviation of each row's noise, or NaN.
    sds: Vec<f64>,
    scale: Scale,
}

/// How a response such as `log(y + 1)` turns back into the data's own column.
#[derive(Clone, Copy)]
enum Scale {
    Plain,
    Logarithm { of_base: f64, shift: f64 },
    Root { shift: f64 },
}

/// How a reading scores against a prediction of it.
pub(crate) struct Score {
    pub log_density: f64,
    pub crps: f64,
    pub error: f64,
    /// The chance of a lower reading.
    pub rank: f64,
}

pub(crate) fn normal_cdf(z: f64) -> f64 {
    erfc(-z / SQRT_2) / 2.0
}

impl Scale {
    fn of(response: &Syntax) -> Self {
        let (Some(function), Ok(([x], []))) = (response.function(), response.arguments(["x"], []))
        else {
            return Self::Plain;
        };
        let shift = match &x.kind {
            Kind::Chain(_, rest) if rest.len() == 1 && rest[0].0 == "+" => {
                rest[0].1.number().unwrap_or(0.0)
            }
            _ => 0.0,
        };
        let logarithm = |of_base, shift| Self::Logarithm { of_base, shift };
        match function {
            "log" => logarithm(1.0, shift),
            "log1p" => logarithm(1.0, shift + 1.0),
            "log2" => logarithm(LN_2, shift),
            "log10" => logarithm(LN_10, shift),
            "sqrt" => Self::Root { shift },
            _ => Self::Plain,
        }
    }

    /// The mean on the data's scale of a normal response.
    fn expected(self, mean: f64, variance: f64) -> f64 {
        match self {
            Self::Plain => mean,
            Self::Logarithm { of_base, shift } => {
                (of_base * mean + of_base * of_base * variance / 2.0).exp() - shift
            }
            Self::Root { shift } => mean.max(0.0).powi(2) + variance - shift,
        }
    }
}

impl Regression {
    /// Those of the rows of `frame`. A row without a weight has the weight 1.
    pub(crate) fn outcomes(&self, frame: &Frame, values: &[f64]) -> Result<Outcomes> {
        let scale = self.model.values_at(&[self.noise_scale], values)?[0];
        let mut sds = match &self.formula.noise {
            Noise::Weights(weights) if !frame.has(weights) => Vec::new(),
            noise => relative_noise(noise, frame)?,
        };
        sds.resize(frame.len(), 1.0);
        sds.iter_mut().for_each(|sd| {
            *sd = if sd.is_finite() {
                *sd * scale
            } else {
                f64::NAN
            }
        });
        Ok(Outcomes {
            sds,
            scale: Scale::of(&self.formula.response),
        })
    }

    /// The response in each row of `frame`, as the formula writes it.
    pub(crate) fn readings(&self, frame: &Frame) -> Result<Vec<f64>> {
        Ok(frame.numbers(&self.formula.response)?.into_owned())
    }
}

/// In each method the linear predictor of `row` is normal, with a `mean` and a `variance`.
impl Outcomes {
    /// The mean of a reading, on the data's scale.
    pub fn expected(&self, row: usize, mean: f64, variance: f64) -> f64 {
        self.scale.expected(mean, variance + self.sds[row].powi(2))
    }

    /// A reading on the data's scale, given the linear predictor.
    pub fn simulate(&self, row: usize, predictor: f64, rng: &mut impl Rng) -> f64 {
        let noise: f64 = rng.sample(StandardNormal);
        self.scale.expected(predictor + self.sds[row] * noise, 0.0)
    }

    /// The 95% interval of a reading on the data's scale, and the chance that it exceeds `limit`.
    pub fn forecast(&self, row: usize, mean: f64, variance: f64, limit: f64) -> [f64; 3] {
        let sd = (variance + self.sds[row].powi(2)).sqrt();
        let at = |z: f64| self.scale.expected(mean + z * sd, 0.0);
        [at(-QUANTILE), at(QUANTILE), chance_above(at, limit)]
    }

    /// The chance of a lower reading than this one, given the linear predictor.
    pub fn rank(&self, row: usize, reading: f64, predictor: f64, _: &mut impl Rng) -> f64 {
        normal_cdf((reading - predictor) / self.sds[row])
    }

    pub fn score(&self, row: usize, reading: f64, mean: f64, variance: f64) -> Score {
        let sd = (variance + self.sds[row].powi(2)).sqrt();
        let z = (reading - mean) / sd;
        let (rank, log_density) = (normal_cdf(z), -0.5 * (z * z + TAU.ln()));
        Score {
            log_density: log_density - sd.ln(),
            // Gneiting and Raftery (2007), with the sign that makes less better.
            crps: sd * (z * (2.0 * rank - 1.0) + 2.0 * log_density.exp() - PI.sqrt().recip()),
            error: reading - mean,
            rank,
        }
    }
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
