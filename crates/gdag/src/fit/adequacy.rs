//! How far the Laplace approximation can be trusted in a fit, and what is better.

use std::fmt;

use gdag_infer::{Convergence, Held, MaximiseError, Maximiser, Maximum, Standing, Support};
use serde::{Deserialize, Serialize};

use super::objective::Objective;
use crate::{Approximation, Error, Model, Node, Result, Solver, WarmStart};

/// An error of so many standard errors is worth correcting.
const MATERIAL: f64 = 0.1;

/// Expectation propagation leaves up to about this share of the error of Laplace's estimates, where
/// quadrature can tell. It is trusted while that is below so many standard errors.
const LEFT_BY_PROPAGATION: f64 = 0.2;
const TOLERABLE: f64 = 0.5;

/// The tolerance at which an error is measured.
const ROUGH: f64 = 1e-2;

/// How a fit integrated out the latent nodes of a model with [families](crate::Family).
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Adequacy {
    /// What the estimates and the likelihood come from.
    pub method: Approximation,
    /// The most that a better approximation moves any of Laplace's estimates, in standard errors. It
    /// is NaN if that was [not asked](crate::Fit::laplace), or could not be measured.
    pub laplace_shift: f64,
    /// If false, the estimates may be materially wrong, and the exact posterior should be sampled.
    pub trusted: bool,
}

impl Adequacy {
    fn new(method: Approximation, laplace_shift: f64) -> Self {
        let trusted = match method {
            Approximation::Laplace => laplace_shift <= TOLERABLE,
            Approximation::Quadrature => true,
            Approximation::ExpectationPropagation => {
                laplace_shift * LEFT_BY_PROPAGATION <= TOLERABLE
            }
        };
        Self {
            method,
            laplace_shift,
            trusted,
        }
    }

    pub(super) fn unmeasured(method: Approximation) -> Self {
        Self {
            method,
            laplace_shift: f64::NAN,
            trusted: true,
        }
    }
}

impl fmt::Display for Adequacy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            method,
            laplace_shift: shift,
            trusted,
        } = *self;
        write!(f, "By {method}")?;
        match method {
            _ if shift.is_nan() && trusted => {}
            _ if shift.is_nan() => f.write_str(", whose error could not be measured")?,
            Approximation::Laplace => write!(
                f,
                ", whose estimates are off by about {shift:.2} standard errors at most"
            )?,
            _ => write!(
                f,
                ", since Laplace's estimates are off by up to {shift:.1} standard errors"
            )?,
        }
        f.write_str(if trusted {
            ""
        } else {
            "; the fit may be materially wrong, so sample the exact posterior"
        })
    }
}

/// Measures the error of Laplace's `maximum`, and replaces it by a better one if that is material.
pub(super) fn correct(
    model: &Model,
    (maximiser, objective): (&Maximiser, &mut Held<Objective<'_>>),
    starts: &[(Support, f64)],
    maximum: &mut Maximum,
) -> Result<Adequacy> {
    let start = objective.density.marginal.start.clone();
    let adequacy = match try_correcting(model, (maximiser, objective), starts, maximum) {
        Err(Error::Cancelled) => {
            maximum.convergence = Convergence::Cancelled;
            None
        }
        Err(error) if error.is_recoverable() => None,
        outcome => Some(outcome?),
    };
    let adequacy = adequacy.unwrap_or(Adequacy::new(Approximation::Laplace, f64::NAN));
    objective.density.marginal.solver.approximation = adequacy.method;
    if adequacy.method == Approximation::Laplace {
        objective.density.marginal.start = start;
    }
    Ok(adequacy)
}

fn try_correcting(
    model: &Model,
    (maximiser, objective): (&Maximiser, &mut Held<Objective<'_>>),
    starts: &[(Support, f64)],
    maximum: &mut Maximum,
) -> Result<Adequacy> {
    let (solver, start) = (
        &mut *objective.density.marginal.solver,
        &mut objective.density.marginal.start,
    );
    let baseline = Baseline::new(model, solver, maximum, start)?;
    let method = solver.best_approximation();
    solver.approximation = method;
    let mut shift = f64::NAN;
    if maximum.convergence == Convergence::Converged {
        shift = baseline.predicted_shift(model, solver, maximum, start)?;
    }
    if shift < MATERIAL {
        return Ok(Adequacy::new(Approximation::Laplace, shift));
    }
    // A climb cannot leave a bound.
    let (standings, values) = (
        objective.select(&maximum.standings),
        objective.select(&maximum.values),
    );
    let start_of = |(index, &(support, start)): (usize, &(Support, f64))| match standings[index] {
        Standing::Interior => (support, values[index]),
        _ => (support, start),
    };
    objective.density.marginal.is_local = true;
    let mut better = match maximiser.maximise(
        objective,
        &Vec::from_iter(starts.iter().enumerate().map(start_of)),
    ) {
        Ok(better) if better.convergence == Convergence::Converged => objective.restore(better),
        Ok(better) if better.convergence == Convergence::Cancelled => return Err(Error::Cancelled),
        Err(MaximiseError::Density(error)) if !error.is_recoverable() => return Err(error),
        _ => return Ok(Adequacy::new(Approximation::Laplace, shift)),
    };
    let marginal = &mut objective.density.marginal;
    let posterior = marginal
        .solver
        .posterior_from(model, &better.values, &mut marginal.start)?;
    let shift = baseline.distance(&better.values, &posterior.engine.quadratic.estimates);
    better.evaluations += maximum.evaluations;
    *maximum = better;
    Ok(Adequacy::new(method, shift))
}

/// What Laplace's `maximum` is compared with.
struct Baseline {
    values: Vec<f64>,
    errors: Vec<Option<f64>>,
    effects: Vec<f64>,
    effect_errors: Vec<f64>,
    gradient: Vec<f64>,
}

impl Baseline {
    /// The `solver` must be set to Laplace's approximation.
    fn new(
        model: &Model,
        solver: &mut Solver,
        maximum: &Maximum,
        start: &mut WarmStart,
    ) -> Result<Self> {
        let mut posterior = solver.posterior_from(model, &maximum.values, start)?;
        let effects: Vec<Node> = model
            .maximised
            .iter()
            .filter_map(|&node| model.node(node as usize))
            .collect();
        let variances = posterior.variances_of(effects.len(), |index| effects[index])?;
        Ok(Self {
            values: maximum.values.clone(),
            errors: (0..maximum.values.len())
                .map(|index| maximum.standard_error(index))
                .collect(),
            effects: posterior.engine.quadratic.estimates.clone(),
            effect_errors: variances.into_iter().map(f64::sqrt).collect(),
            gradient: posterior.gradient()?.values().to_vec(),
        })
    }

    /// How far one Newton step under the `solver`'s approximation moves the estimates.
    fn predicted_shift(
        &self,
        model: &Model,
        solver: &mut Solver,
        maximum: &Maximum,
        start: &WarmStart,
    ) -> Result<f64> {
        let mut posterior =
            solver.posterior_within(model, &self.values, &mut start.clone(), ROUGH)?;
        let (effects, gradient) = (&posterior.engine.quadratic.estimates, posterior.gradient()?);
        let gradient = gradient.values();
        let moved = |(i, value): (usize, &f64)| {
            let term =
                |j: usize| Some(maximum.covariance(i, j)? * (gradient[j] - self.gradient[j]));
            value + (0..gradient.len()).filter_map(term).sum::<f64>()
        };
        Ok(self.distance(
            &Vec::from_iter(self.values.iter().enumerate().map(moved)),
            effects,
        ))
    }

    /// How far the estimates are from these `values` and fixed `effects`.
    fn distance(&self, values: &[f64], effects: &[f64]) -> f64 {
        let values =
            (0..values.len()).filter_map(|i| Some((values[i] - self.values[i]) / self.errors[i]?));
        let effects =
            (0..effects.len()).map(|i| (effects[i] - self.effects[i]) / self.effect_errors[i]);
        values
            .chain(effects)
            .map(f64::abs)
            .fold(0.0, crate::blocks::worse)
    }
}
