//! What was read in each row: the response, with its trials, its weight and any censoring.

use gdag::{Coefficient, Family};

use crate::error::{excerpt, listed};
use crate::formula::{Distribution, Likelihood, Noise, Syntax};
use crate::frame::{Factor, Variable, label_of};
use crate::{Formula, Frame, Result};

/// A share of some trials may have been rounded, by up to this many successes.
const ROUNDING: f64 = 0.05;

/// Each vector has an entry for each row, or is empty if the formula has no such thing.
#[derive(Clone, Debug, Default)]
pub(crate) struct Readings {
    /// The response as the formula writes it, or the successes of a binomial one. NaN is missing.
    pub values: Vec<f64>,
    trials: Vec<f64>,
    /// What multiplies the log density.
    weights: Vec<f64>,
    /// The sd of normal noise, but for a common factor. It is not finite for a weight of zero.
    noise: Vec<f64>,
    censoring: Vec<Censoring>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Censoring {
    None,
    Below,
    Above,
}

/// The arguments of one row's family, of which each family takes what it needs.
#[derive(Clone, Copy)]
pub(super) struct Arguments {
    pub dispersion: Coefficient,
    /// Tweedie's power or Student's degrees of freedom.
    pub shape: Coefficient,
    pub extra_zeros: Option<Coefficient>,
}

impl Readings {
    /// Those of `frame`, where a binomial response may be text with these two `labels`.
    pub fn new(formula: &Formula, frame: &Frame, labels: &[String]) -> Result<Self> {
        let (likelihood, response) = (&formula.likelihood, &formula.response);
        let mut readings = Self::unread(likelihood, frame)?;
        readings.censoring = censoring(likelihood, frame)?;
        if likelihood.distribution != Distribution::Binomial {
            readings.values = frame.numbers(response)?.into_owned();
        } else if let [successes, failures] = formula.response_parts()?[..] {
            readings.values = frame.numbers(successes)?.into_owned();
            let failures = frame.numbers(failures)?;
            readings.trials =
                Vec::from_iter(readings.values.iter().zip(&*failures).map(|(a, b)| a + b));
        } else {
            readings.values = shares(response, frame, labels)?;
            readings.count_successes(response, frame)?;
        }
        Ok(readings)
    }

    /// Those of rows to predict, which have only weights. A row without one has the weight 1.
    pub fn unread(likelihood: &Likelihood, frame: &Frame) -> Result<Self> {
        let mut readings = Self {
            values: vec![f64::NAN; frame.len()],
            ..Self::default()
        };
        match &likelihood.noise {
            Noise::Weights(weights) if frame.is_new() && !frame.has(weights) => {}
            Noise::KnownSd(sd) if frame.is_new() && !frame.has(sd) => {
                readings.noise = readings.values.clone()
            }
            noise if likelihood.distribution == Distribution::Gaussian => {
                readings.noise = relative_noise(noise, frame)?
            }
            Noise::Weights(weights) => readings.weights = frame.numbers(weights)?.into_owned(),
            _ => {}
        }
        Ok(readings)
    }

    /// As in R, the weight of a share is its number of trials.
    fn count_successes(&mut self, response: &Syntax, frame: &Frame) -> Result<()> {
        self.trials = vec![1.0; self.values.len()];
        for (row, share) in self.values.iter_mut().enumerate() {
            let weight = *self.weights.get(row).unwrap_or(&1.0);
            let successes = *share * weight;
            let is_whole = weight.fract() == 0.0
                && weight > 1.0
                && (successes - successes.round()).abs() <= ROUNDING;
            if is_whole && (0.0..=1.0).contains(share) {
                (*share, self.trials[row], self.weights[row]) = (successes.round(), weight, 1.0);
            } else if successes.abs() > 0.0 && *share != 1.0 {
                return Err(frame.error(
                    row,
                    format!(
                        "`{response}` is {}; a binomial response is 0 or 1, one of two labels, \
                     `cbind(successes, failures)`, or a share of as many trials as its weight",
                        label_of(*share)
                    ),
                ));
            }
        }
        Ok(())
    }

    pub fn trials(&self, row: usize) -> f64 {
        self.trials
            .get(row)
            .copied()
            .filter(|&trials| trials > 0.0)
            .unwrap_or(1.0)
    }

    pub fn noise(&self, row: usize) -> f64 {
        *self.noise.get(row).unwrap_or(&1.0)
    }

    pub fn censoring(&self, row: usize) -> Censoring {
        *self.censoring.get(row).unwrap_or(&Censoring::None)
    }

    /// The response, and for a binomial one the share of successes.
    pub fn shown(&self) -> Vec<f64> {
        let share = |(row, value): (usize, &f64)| value / self.trials.get(row).unwrap_or(&1.0);
        self.values.iter().enumerate().map(share).collect()
    }

    /// The distribution of the reading in `row`, as it is fitted.
    pub(super) fn observed_family(
        &self,
        likelihood: &Likelihood,
        row: usize,
        arguments: Arguments,
    ) -> Family {
        let trials = *self.trials.get(row).unwrap_or(&1.0);
        let family = self.family(likelihood, row, trials, arguments);
        family.weighted(*self.weights.get(row).unwrap_or(&1.0))
    }

    pub(super) fn family(
        &self,
        likelihood: &Likelihood,
        row: usize,
        trials: f64,
        arguments: Arguments,
    ) -> Family {
        let Arguments {
            dispersion,
            shape,
            extra_zeros,
        } = arguments;
        let family = match likelihood.distribution {
            Distribution::Gaussian => match self.censoring(row) {
                Censoring::None => Family::normal(dispersion),
                Censoring::Below => Family::censored_below(dispersion),
                Censoring::Above => Family::censored_above(dispersion),
            },
            Distribution::Poisson => Family::poisson(),
            Distribution::NegativeBinomial => Family::negative_binomial(dispersion),
            Distribution::Binomial => Family::binomial(trials),
            Distribution::Gamma => Family::gamma(dispersion),
            Distribution::Beta => Family::beta(dispersion),
            Distribution::Tweedie => Family::tweedie(dispersion, shape),
            Distribution::Student => Family::student(dispersion, shape),
        };
        extra_zeros
            .into_iter()
            .fold(family.link(likelihood.link()), Family::zero_inflated)
    }

    /// Names the first row whose value its family cannot have.
    pub(super) fn check(&self, formula: &Formula, frame: &Frame) -> Result<()> {
        let (likelihood, any) = (&formula.likelihood, Coefficient::from(0.5));
        let arguments = Arguments {
            dispersion: any,
            shape: any,
            extra_zeros: likelihood.zero_inflation.as_ref().map(|_| any),
        };
        for (row, &value) in self
            .values
            .iter()
            .enumerate()
            .filter(|_| !likelihood.is_normal())
        {
            let checked = self
                .observed_family(likelihood, row, arguments)
                .check(value);
            checked
                .map_err(|problem| frame.error(row, format!("`{}` {problem}", formula.response)))?;
        }
        Ok(())
    }

    /// The readings on the scale of the linear predictor, pulled in from any end of their range.
    pub(super) fn linked(&self, likelihood: &Likelihood) -> Vec<f64> {
        let (link, count) = (likelihood.link(), self.values.len() as f64);
        let least = match likelihood.distribution {
            Distribution::Poisson | Distribution::NegativeBinomial => 0.5,
            _ => self.values.iter().map(|value| value.abs()).sum::<f64>() / count / 20.0,
        };
        let linked = |(row, &value): (usize, &f64)| match (likelihood.distribution, link) {
            (Distribution::Binomial, _) => link.apply((value + 0.5) / (self.trials(row) + 1.0)),
            (_, gdag::Link::Identity) => value,
            (_, gdag::Link::Log) => (value.max(0.0) + least).ln(),
            _ => link.apply(value.clamp(0.005, 0.995)),
        };
        self.values.iter().enumerate().map(linked).collect()
    }
}

/// The failure and the success of a binomial response that is text, or else nothing.
pub(super) fn labels(formula: &Formula, observed: &Frame) -> Result<Vec<String>> {
    let response = &formula.response;
    if formula.likelihood.distribution != Distribution::Binomial
        || formula.response_parts()?.len() > 1
    {
        return Ok(Vec::new());
    }
    match observed.variable(response, &mut Vec::new())? {
        Variable::Numbers(_) => Ok(Vec::new()),
        Variable::Factor(factor) if factor.levels.len() == 2 => Ok(factor.levels),
        Variable::Factor(factor) => Err(response.error(format!(
            "a binomial response has two labels, but this has {}; say which is success, as in `{response} == \"{}\"`",
            listed(&factor.levels),
            excerpt(&factor.levels[0])
        ))),
    }
}

fn shares(response: &Syntax, frame: &Frame, labels: &[String]) -> Result<Vec<f64>> {
    if labels.is_empty() {
        return Ok(frame.numbers(response)?.into_owned());
    }
    let own: Factor = frame.labels(response)?;
    let known = frame.recognise(&own, labels, response)?.into_iter();
    Ok(own.spread(
        &Vec::from_iter(known.map(|code| code.map_or(f64::NAN, f64::from))),
        f64::NAN,
    ))
}

/// A row whose flag is missing is not censored, since such columns are often left empty.
fn censoring(likelihood: &Likelihood, frame: &Frame) -> Result<Vec<Censoring>> {
    let mut all = Vec::new();
    for (side, flags) in [Censoring::Below, Censoring::Above]
        .into_iter()
        .zip(&likelihood.censoring)
    {
        let Some(syntax) = flags else { continue };
        all.resize(frame.len(), Censoring::None);
        for (row, &flag) in frame
            .numbers(syntax)?
            .iter()
            .enumerate()
            .filter(|own| own.1.abs() > 0.0)
        {
            if flag != 1.0 || std::mem::replace(&mut all[row], side) != Censoring::None {
                let rule =
                    "censoring is a condition or a column of 0 and 1, and has one side in a row";
                return Err(frame.error(row, format!("`{syntax}` is {}; {rule}", label_of(flag))));
            }
        }
    }
    Ok(all)
}

/// By row, what is known of the noise's sd. It is not finite where the weight is zero or missing.
pub(super) fn relative_noise(noise: &Noise, frame: &Frame) -> Result<Vec<f64>> {
    let Some(syntax) = noise.syntax() else {
        return Ok(Vec::new());
    };
    let sd = |(row, &value): (usize, &f64)| match noise {
        Noise::Weights(_) if value < 0.0 => Err((row, "a weight cannot be negative")),
        Noise::Weights(_) => Ok(value.sqrt().recip()),
        _ if value <= 0.0 => Err((row, "a noise sd must be positive")),
        _ => Ok(value),
    };
    let values = frame.numbers(syntax)?;
    let sds: std::result::Result<_, _> = values.iter().enumerate().map(sd).collect();
    sds.map_err(|(row, rule)| frame.error(row, format!("`{syntax}` is {}; {rule}", values[row])))
}
