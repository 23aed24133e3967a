//! The log density of the observations and the parameters, with the latent nodes integrated out.

use gdag_infer::LogDensity;

use super::Trial;
use crate::{Arithmetic, Error, Model, Prior, Result, Solver};

/// The step of central differences on the unconstrained line.
const DIFFERENCE: f64 = 1e-4;

/// A search towards a bound stops this far short of the last model that can be answered at all, so
/// that variances can still be had at the estimates.
const HEADROOM: f64 = 1e3;

pub(super) struct Marginal<'a> {
    model: &'a Model,
    solver: &'a mut Solver,
    /// Empty for the likelihood alone.
    priors: Vec<&'a Prior>,
    progress: Box<dyn FnMut(Trial<'_>) + 'a>,
    evaluations: usize,
    /// Whether differences cost less than the exact gradient, as they can on a cluster.
    by_differences: bool,
}

impl<'a> Marginal<'a> {
    pub fn new(
        model: &'a Model,
        solver: &'a mut Solver,
        priors: Vec<&'a Prior>,
        progress: Box<dyn FnMut(Trial<'_>) + 'a>,
    ) -> Result<Self> {
        let by_differences = solver.analyse(model)?.inverse_factorisations()
            > 2.0 * (1 + model.parameters().len()) as f64;
        Ok(Self {
            model,
            solver,
            priors,
            progress,
            evaluations: 0,
            by_differences,
        })
    }

    pub fn log_prior(&self, values: &[f64]) -> f64 {
        let priors = self.priors.iter().zip(values);
        priors.map(|(prior, &value)| prior.log_density(value)).sum()
    }

    fn log_likelihood(
        &mut self,
        values: &[f64],
        gradient: &mut [f64],
        information: Option<&mut Vec<f64>>,
    ) -> Result<f64> {
        if self.by_differences {
            self.differentiate(values, gradient)?;
        }
        let mut posterior = self.solver.posterior_at(self.model, values)?;
        if !self.by_differences {
            gradient.copy_from_slice(posterior.gradient()?.values());
        }
        if let Some(information) = information {
            *information = posterior.information()?;
        }
        let accuracy = posterior.accuracy();
        let is_at_edge = accuracy.arithmetic == Arithmetic::DoubleDouble
            && accuracy.estimated_error * HEADROOM > posterior.request.tolerance;
        if is_at_edge && self.evaluations > 0 {
            return Ok(f64::NAN);
        }
        // Read last, since the gradient may have moved the posterior to finer arithmetic.
        Ok(posterior.log_marginal_likelihood())
    }

    fn differentiate(&mut self, values: &[f64], gradient: &mut [f64]) -> Result<()> {
        for (parameter, slope) in self.model.parameters().zip(gradient) {
            let (index, support) = (
                parameter.index(),
                self.model.parameter_prior(parameter)?.support(),
            );
            let [below, above] = [-DIFFERENCE, DIFFERENCE].map(|step| {
                let mut moved = values.to_vec();
                moved[index] = support
                    .constrain(support.unconstrain(values[index]) + step)
                    .value;
                self.solver
                    .posterior_at(self.model, &moved)
                    .map(|posterior| posterior.log_marginal_likelihood())
            });
            let jacobian = support
                .constrain(support.unconstrain(values[index]))
                .jacobian;
            *slope = (above? - below?) / (2.0 * DIFFERENCE * jacobian);
        }
        Ok(())
    }

    fn log_density(
        &mut self,
        values: &[f64],
        gradient: &mut [f64],
        information: Option<&mut Vec<f64>>,
    ) -> Result<f64> {
        let log_likelihood = self.log_likelihood(values, gradient, information);
        self.evaluations += 1;
        (self.progress)(Trial {
            evaluations: self.evaluations,
            values,
            log_marginal_likelihood: log_likelihood.clone().ok().filter(|value| !value.is_nan()),
        });
        for ((slope, prior), &value) in gradient.iter_mut().zip(&self.priors).zip(values) {
            *slope += prior.log_density_derivative(value);
        }
        Ok(log_likelihood? + self.log_prior(values))
    }
}

impl LogDensity for Marginal<'_> {
    type Error = Error;

    fn evaluate(&mut self, values: &[f64], gradient: &mut [f64]) -> Result<f64> {
        self.log_density(values, gradient, None)
    }

    fn evaluate_informed(
        &mut self,
        values: &[f64],
        gradient: &mut [f64],
        information: &mut Vec<f64>,
    ) -> Result<f64> {
        self.log_density(values, gradient, Some(information))
    }

    fn is_recoverable(error: &Error) -> bool {
        error.is_recoverable()
    }
}
