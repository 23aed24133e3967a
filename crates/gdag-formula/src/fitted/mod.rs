//! Estimating a regression's parameters, and what follows from the estimates.

mod display;
mod intervals;
mod summary;

use gdag::{Estimates, Expression, Fit, Linear, Posterior, Solver, Trial};

use crate::regression::ATTEMPTS;
use crate::{Component, Regression, Result};

pub use self::summary::{FixedEstimate, Method, ParameterEstimate, Status, Summary};

/// Up to this many nodes, a model with a field is fitted from every starting point.
const SMALL: usize = 5_000;

/// Solving for so few predictions is cheaper than analysing a model that announces them.
const FEW: usize = 64;

/// A later attempt must gain this much log likelihood to count as another maximum.
const GAIN: f64 = 1e-5;

/// A [`Regression`] at the estimates of its parameters.
///
/// # Examples
/// ```
/// use gdag::Solver;
/// use gdag_formula::{Formula, Frame, Regression};
///
/// let formula = Formula::parse("y ~ (1 | batch)")?;
/// let table = formula.table(b"batch,y\na,1\na,3\nb,7\nb,9\nb,\nc,\n")?;
/// let regression = Regression::new(&formula, &Frame::read(&table, &formula)?)?;
/// let mut fitted = regression.fit(Solver::new())?;
///
/// assert!((fitted.summary().residual_sd.unwrap() - 2_f64.sqrt()).abs() < 1e-2);
/// let (means, sds) = (fitted.means()?, fitted.sds()?);
/// assert!((means[5] - 5.0).abs() < 1e-9 && sds[5] > sds[4]);
/// # Ok::<(), gdag_formula::Error>(())
/// ```
#[derive(Debug)]
pub struct Fitted {
    regression: Regression,
    solver: Solver,
    summary: Summary,
}

/// The posterior of each of a [`Component`]'s values, in their order.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ComponentEstimates {
    /// The means, which lme4 calls conditional modes.
    pub means: Vec<f64>,
    /// The standard deviations, which include the uncertainty of the fixed effects.
    pub sds: Vec<f64>,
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
        // The likelihood of a field often has a second maximum, such as one without the field.
        let is_thorough =
            self.model.len() <= SMALL && self.components().iter().any(Component::is_field);
        let mut best = self.maximise(0, &mut solver, &mut count)?;
        for attempt in 1..ATTEMPTS {
            if best.1.converged() && !is_thorough {
                break;
            }
            match self.maximise(attempt, &mut solver, &mut count) {
                Ok(other) if is_better(&other, &best) => best = other,
                Err(error) if !error.is_recoverable() => return Err(error.into()),
                _ => {}
            }
        }
        best.1.assign_to(&mut self.model)?;
        let summary = Summary::new(
            &self,
            &best.1,
            evaluations,
            &mut solver.posterior(&self.model)?,
        )?;
        Ok(Fitted {
            regression: self,
            solver,
            summary,
        })
    }

    /// The height and the place of the maximum that one starting point leads to.
    fn maximise(
        &mut self,
        attempt: usize,
        solver: &mut Solver,
        progress: impl FnMut(Trial<'_>),
    ) -> gdag::Result<(f64, Estimates)> {
        self.parameters.start(&mut self.model, attempt)?;
        let fit = Fit::new(&self.model).solver(solver).progress(progress);
        if !self.parameters.have_priors {
            return fit
                .maximise_likelihood()
                .map(|found| (found.log_marginal_likelihood(), found));
        }
        let found = fit.maximise_posterior()?;
        let mut height = found.log_marginal_likelihood();
        for parameter in self.model.parameters() {
            height += self
                .model
                .parameter_prior(parameter)?
                .log_density(found[parameter]);
        }
        Ok((height, found))
    }
}

fn is_better(new: &(f64, Estimates), old: &(f64, Estimates)) -> bool {
    let is_surer = new.1.converged() && !old.1.converged();
    new.0 > old.0 + if is_surer { -GAIN } else { GAIN }
}

/// The means and the standard deviations of `count` expressions.
fn moments<L: Linear>(
    posterior: &mut Posterior<'_>,
    count: usize,
    value: impl Fn(usize) -> L + Sync,
) -> Result<(Vec<f64>, Vec<f64>)> {
    // The variances come first, since they may move the whole posterior to finer arithmetic.
    let sds = posterior
        .variances_of(count, &value)?
        .into_iter()
        .map(f64::sqrt)
        .collect();
    let means = (0..count).map(|index| posterior.mean(value(index)));
    Ok((means.collect::<gdag::Result<_>>()?, sds))
}

impl Fitted {
    /// The estimates, to print or to serialise.
    pub fn summary(&self) -> &Summary {
        &self.summary
    }

    /// The regression, whose model now has the estimates for its values.
    pub fn regression(&self) -> &Regression {
        &self.regression
    }

    /// The fitted or predicted mean of each row of the frame, or NaN if it has no
    /// [predictor](Regression::predictor).
    pub fn means(&mut self) -> Result<Vec<f64>> {
        let (regression, posterior) = self.posterior()?;
        let mean = |row| {
            regression
                .predictor(row)
                .map_or(Ok(f64::NAN), |row| posterior.mean(row))
        };
        Ok((0..regression.response().len())
            .map(mean)
            .collect::<gdag::Result<_>>()?)
    }

    /// The standard deviation of each of the [means](Self::means), given the estimated parameters.
    /// It leaves out the noise of a new response.
    pub fn sds(&mut self) -> Result<Vec<f64>> {
        let regression = &self.regression;
        let predictor = |row: usize| regression.predictor(row);
        let announced = (regression.predicted.len() > FEW).then(|| {
            let mut model = regression.model.clone();
            let rows = regression.predicted.iter().map(|&row| row as usize);
            rows.filter_map(predictor)
                .for_each(|mean| model.announce(mean));
            model
        });
        let mut posterior =
            (self.solver).posterior(announced.as_ref().unwrap_or(&regression.model))?;
        let mean = |row| predictor(row).into_iter().sum::<Expression>();
        let variances = posterior.variances_of(regression.response().len(), mean)?;
        let sd =
            |(row, variance): (usize, f64)| predictor(row).map_or(f64::NAN, |_| variance.sqrt());
        Ok(variances.into_iter().enumerate().map(sd).collect())
    }

    /// The random effects and the fields, in the order of [`Regression::components`].
    pub fn components(&mut self) -> Result<Vec<ComponentEstimates>> {
        let (regression, mut posterior) = self.posterior()?;
        let estimate = |component: &Component| {
            let count = component.shape().into_iter().product();
            let (means, sds) = moments(&mut posterior, count, |offset| component.value(offset))?;
            Ok(ComponentEstimates { means, sds })
        };
        regression.components().iter().map(estimate).collect()
    }

    /// The regression, and the posterior of its nodes given the estimates, for any other question.
    pub fn posterior(&mut self) -> Result<(&Regression, Posterior<'_>)> {
        Ok((
            &self.regression,
            self.solver.posterior(&self.regression.model)?,
        ))
    }
}
