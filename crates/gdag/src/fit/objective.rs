//! What a fit maximises: the marginal likelihood, perhaps times the priors.

use gdag_infer::{Landscape, LogDensity, Probe};

use super::{Marginal, Trial};
use crate::{Error, Prior, Result};

type Progress<'a> = &'a mut dyn FnMut(Trial<'_>);

pub(super) struct Objective<'a> {
    pub marginal: Marginal<'a>,
    /// Those that count.
    priors: Vec<Option<&'a Prior>>,
    progress: Progress<'a>,
    evaluations: usize,
}

impl<'a> Objective<'a> {
    pub fn new(
        marginal: Marginal<'a>,
        priors: Vec<Option<&'a Prior>>,
        progress: Progress<'a>,
    ) -> Self {
        Self {
            marginal,
            priors,
            progress,
            evaluations: 0,
        }
    }

    pub fn log_prior(&self, values: &[f64]) -> f64 {
        let priors = self.priors.iter().zip(values);
        priors
            .filter_map(|(&prior, &value)| Some(prior?.penalty(value).0))
            .sum()
    }

    pub fn add_prior_slopes(&self, values: &[f64], gradient: &mut [f64]) {
        for ((slope, prior), &value) in gradient.iter_mut().zip(&self.priors).zip(values) {
            *slope += prior.map_or(0.0, |prior| prior.penalty(value).1);
        }
    }

    /// Numbers the evaluations on from so many earlier ones.
    pub fn count_from(&mut self, evaluations: usize) {
        self.evaluations = evaluations;
    }

    fn report(&mut self, values: &[f64], log_likelihood: Option<f64>) {
        self.evaluations += 1;
        (self.progress)(Trial {
            evaluations: self.evaluations,
            values,
            log_marginal_likelihood: log_likelihood.filter(|value| !value.is_nan()),
        });
    }

    fn with_priors(
        &mut self,
        values: &[f64],
        gradient: &mut [f64],
        log_likelihood: Result<f64>,
    ) -> Result<f64> {
        // A search towards a bound stops short of the last model that can be answered at all, so
        // that variances can still be had at the estimates.
        let is_refused = self.marginal.is_at_edge && self.evaluations > 0;
        let log_likelihood = log_likelihood.map(|found| if is_refused { f64::NAN } else { found });
        self.report(values, log_likelihood.as_ref().ok().copied());
        self.add_prior_slopes(values, gradient);
        Ok(log_likelihood? + self.log_prior(values))
    }
}

impl LogDensity for Objective<'_> {
    type Error = Error;

    fn evaluate(&mut self, values: &[f64], gradient: &mut [f64]) -> Result<f64> {
        let log_likelihood = self.marginal.evaluate(values, gradient);
        self.with_priors(values, gradient, log_likelihood)
    }

    fn evaluate_informed(
        &mut self,
        values: &[f64],
        gradient: &mut [f64],
        information: &mut Vec<f64>,
    ) -> Result<f64> {
        let log_likelihood = self
            .marginal
            .evaluate_informed(values, gradient, information);
        self.with_priors(values, gradient, log_likelihood)
    }

    fn landscape(&mut self, values: &[f64]) -> Result<Option<Landscape>> {
        self.marginal.landscape(values)
    }

    fn probe(&mut self, values: &mut [f64]) -> Result<Probe> {
        let probe = self.marginal.probe(values);
        self.report(values, probe.as_ref().ok().map(|probe| probe.log_density));
        probe.map(|probe| Probe {
            log_density: probe.log_density + self.log_prior(values),
            ..probe
        })
    }

    fn loosen(&mut self, error: f64) {
        self.marginal.loosen(error);
    }

    fn was_rough(&self) -> bool {
        self.marginal.was_rough()
    }

    fn least_difference(&self) -> f64 {
        self.marginal.least_difference()
    }

    fn is_recoverable(error: &Error) -> bool {
        error.is_recoverable()
    }

    fn is_cancellation(error: &Error) -> bool {
        matches!(error, Error::Cancelled)
    }
}
