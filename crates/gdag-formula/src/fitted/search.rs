//! Finding the estimates of a regression's parameters.

use gdag::{Estimates, Fit, Solver, Trial};

use super::{Fitted, ParameterEstimate, Summary, intervals};
use crate::regression::ATTEMPTS;
use crate::{Component, Regression, Result};

/// Up to this many nodes, a model with a field is fitted from every starting point.
const SMALL: usize = 5_000;

/// Log likelihoods that differ by less than this count as equal.
const GAIN: f64 = 1e-5;

/// Where a search ended.
struct Maximum {
    /// The log likelihood, plus the log prior if the parameters have priors.
    height: f64,
    estimates: Estimates,
}

impl Maximum {
    fn is_better_than(&self, other: &Self) -> bool {
        let is_surer = self.estimates.converged() && !other.estimates.converged();
        self.height > other.height + if is_surer { -GAIN } else { GAIN }
    }
}

impl Regression {
    /// Estimates the parameters by REML, or by their posterior mode if any was given a prior.
    ///
    /// # Errors
    /// If `solver` fails or is cancelled. Failure to converge is no error: see [`Summary::converged`].
    pub fn fit(self, solver: Solver) -> Result<Fitted> {
        self.fit_with_progress(solver, |_| ())
    }

    /// [`Self::fit`], calling `progress` after each evaluation of the likelihood.
    pub fn fit_with_progress(
        mut self,
        mut solver: Solver,
        mut progress: impl FnMut(Trial<'_>),
    ) -> Result<Fitted> {
        let mut evaluations = 0;
        let mut count = |mut trial: Trial<'_>| {
            evaluations += 1;
            trial.evaluations = evaluations;
            progress(trial);
        };
        let mut found = None;
        if let Some(mut smaller) = self.of_observed_rows.take() {
            let (estimates, parameters) = smaller.search(&mut solver, &mut count)?;
            // The whole model now serves only to predict, so one analysis will do.
            self.announce_predictions();
            // Rows to predict can change the likelihood, by making a step finer or adding to a
            // lattice. Then, as after a failure, the whole model is searched after all.
            let expected = estimates.log_marginal_likelihood();
            let is_same = |own: &Summary| (own.log_marginal_likelihood - expected).abs() < GAIN;
            found = self
                .settle(&estimates, parameters, &mut solver)
                .ok()
                .filter(is_same)
                .zip(Some(estimates));
        }
        let (mut summary, estimates) = match found {
            Some(found) => found,
            None => {
                let (estimates, parameters) = self.search(&mut solver, &mut count)?;
                (self.settle(&estimates, parameters, &mut solver)?, estimates)
            }
        };
        summary.evaluations = evaluations;
        Ok(Fitted {
            regression: self,
            solver,
            summary,
            values: estimates.values().to_vec(),
            prediction: None,
        })
    }

    /// Moves the model to `estimates`, which may be those of its observed rows, and summarises it.
    fn settle(
        &mut self,
        estimates: &Estimates,
        parameters: Vec<ParameterEstimate>,
        solver: &mut Solver,
    ) -> Result<Summary> {
        for (parameter, &value) in Vec::from_iter(self.model.parameters().zip(estimates.values())) {
            self.model.set(parameter, value)?;
        }
        Summary::new(
            self,
            estimates,
            parameters,
            &mut solver.posterior(&self.model)?,
        )
    }

    /// The highest maximum that the starting points lead to, and its named parameters.
    fn search(
        &mut self,
        solver: &mut Solver,
        mut progress: impl FnMut(Trial<'_>),
    ) -> Result<(Estimates, Vec<ParameterEstimate>)> {
        // The likelihood of a field often has a second maximum, such as one without the field.
        let is_thorough =
            self.model.len() <= SMALL && self.components().iter().any(Component::is_field);
        let mut best = self.climb(0, solver, &mut progress)?;
        for attempt in 1..ATTEMPTS {
            if best.estimates.converged() && !is_thorough {
                break;
            }
            match self.climb(attempt, solver, &mut progress) {
                Ok(other) if other.is_better_than(&best) => best = other,
                Err(error) if !error.is_recoverable() => return Err(error.into()),
                _ => {}
            }
        }
        let mut parameters = Vec::new();
        for report in &self.parameters.reports {
            parameters.extend(intervals::estimate(report, &self.model, &best.estimates)?);
        }
        Ok((best.estimates, parameters))
    }

    /// The maximum that one starting point leads to.
    fn climb(
        &mut self,
        attempt: usize,
        solver: &mut Solver,
        progress: impl FnMut(Trial<'_>),
    ) -> gdag::Result<Maximum> {
        self.parameters.start(&mut self.model, attempt)?;
        let fit = Fit::new(&self.model).solver(solver).progress(progress);
        let estimates = match self.parameters.have_priors {
            true => fit.maximise_posterior()?,
            false => fit.maximise_likelihood()?,
        };
        let mut height = estimates.log_marginal_likelihood();
        if self.parameters.have_priors {
            for parameter in self.model.parameters() {
                let prior = self.model.parameter_prior(parameter)?;
                height += prior.log_density(estimates[parameter]);
            }
        }
        Ok(Maximum { height, estimates })
    }
}
