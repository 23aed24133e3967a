//! How far the Laplace approximation can be trusted in a fit, and what is better.

use std::fmt;

use gdag_infer::{Convergence, Held, MaximiseError, Maximiser, Maximum, Standing, Support};
use serde::{Deserialize, Serialize};

use super::marginal::Marginal;
use super::objective::Objective;
use crate::approximation::MANY_OBSERVATIONS;
use crate::blocks::worse;
use crate::{Approximation, Error, Model, Node, Result};

/// An error of so many standard errors is worth correcting, and one of so many is not vouched for.
const MATERIAL: f64 = 0.1;
const TOLERABLE: f64 = 0.5;

/// A large model corrects an error of up to so many standard errors by one Newton step.
const ONE_STEP: f64 = 1.0;

/// The tolerance at which an error is measured.
const ROUGH: f64 = 1e-2;

/// The step on the unconstrained line over which the error of expectation propagation is differenced,
/// and a bound on the slope of its logarithm there.
const STEP: f64 = 0.05;
const STEEPEST: f64 = 6.0;

/// How a fit integrated out the latent nodes of a model with [families](crate::Family).
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Adequacy {
    /// What the estimates and the likelihood come from.
    pub method: Approximation,
    /// The most that a better approximation moves any of Laplace's estimates, in standard errors. It
    /// is NaN if that was [not asked](crate::Fit::laplace), or could not be measured.
    pub laplace_shift: f64,
    /// About the largest error that `method` leaves in an estimate, likewise.
    pub estimated_error: f64,
    /// If false, that is over half a standard error or unknown, and the exact posterior should be sampled.
    pub trusted: bool,
}

impl Adequacy {
    fn new(method: Approximation, laplace_shift: f64, estimated_error: f64) -> Self {
        Self {
            method,
            laplace_shift,
            estimated_error,
            trusted: estimated_error <= TOLERABLE,
        }
    }

    pub(super) fn unmeasured(method: Approximation) -> Self {
        Self {
            trusted: true,
            ..Self::new(method, f64::NAN, f64::NAN)
        }
    }
}

impl fmt::Display for Adequacy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            method,
            laplace_shift: shift,
            estimated_error: error,
            trusted,
        } = *self;
        write!(f, "By {method}")?;
        if method != Approximation::Laplace && !shift.is_nan() {
            write!(
                f,
                ", since Laplace's estimates are off by up to {shift:.1} standard errors"
            )?;
        }
        match method {
            _ if error.is_nan() && !trusted => f.write_str("; its error could not be measured")?,
            _ if error.is_nan() || method == Approximation::Quadrature => {}
            _ => write!(f, "; its own error is about {error:.2} standard errors")?,
        }
        f.write_str(if trusted {
            ""
        } else {
            ", so sample the exact posterior instead"
        })
    }
}

pub(super) fn is_one_step(model: &Model, shift: f64) -> bool {
    shift <= ONE_STEP && model.observed_count() > MANY_OBSERVATIONS
}

/// Measures the error of Laplace's `maximum`, and replaces it by a better one if that is material.
pub(super) fn correct(
    model: &Model,
    (maximiser, objective): (&Maximiser, &mut Held<Objective<'_>>),
    starts: &[(Support, f64)],
    maximum: &mut Maximum,
) -> Result<Adequacy> {
    let start = objective.density.marginal.start.clone();
    let mut adequacy = Adequacy::new(Approximation::Laplace, f64::NAN, f64::NAN);
    match try_correcting(
        model,
        (maximiser, objective),
        starts,
        maximum,
        &mut adequacy,
    ) {
        Err(Error::Cancelled) => maximum.convergence = Convergence::Cancelled,
        Err(error) if !error.is_recoverable() => return Err(error),
        _ => {}
    }
    objective.density.marginal.solver.approximation = adequacy.method;
    if adequacy.method == Approximation::Laplace {
        objective.density.marginal.start = start;
    }
    Ok(adequacy)
}

/// Keeps `adequacy` true of `maximum` at each point where it may fail.
fn try_correcting(
    model: &Model,
    (maximiser, objective): (&Maximiser, &mut Held<Objective<'_>>),
    starts: &[(Support, f64)],
    maximum: &mut Maximum,
    adequacy: &mut Adequacy,
) -> Result<()> {
    let marginal = &mut objective.density.marginal;
    let (laplace, errors) = (
        Evaluation::new(model, marginal, &maximum.values)?,
        effect_errors(model, marginal)?,
    );
    let (method, plain) = (marginal.solver.best_approximation(), maximum.clone());
    marginal.solver.approximation = method;
    let distance = |values: &[f64], effects: &[f64]| {
        let values = in_standard_errors(&plain, &difference(values, &plain.values));
        let effects = difference(effects, &laplace.effects)
            .into_iter()
            .zip(&errors);
        effects
            .map(|(shift, error)| (shift / error).abs())
            .fold(values, worse)
    };
    if maximum.convergence == Convergence::Converged {
        let better = Evaluation::new(model, marginal, &maximum.values)?;
        let slopes = difference(&better.gradient, &laplace.gradient);
        let step = newton_step(maximum, &slopes);
        let values: Vec<f64> = maximum
            .values
            .iter()
            .zip(&step)
            .map(|(a, b)| a + b)
            .collect();
        let shift = distance(&values, &better.effects);
        *adequacy = Adequacy::new(Approximation::Laplace, shift, shift);
        if shift < MATERIAL {
            *adequacy = Adequacy::new(
                Approximation::Laplace,
                shift,
                shift + own_error(model, marginal, maximum)?,
            );
            return Ok(());
        }
        if is_one_step(model, shift) && model.admit(&values).is_ok() {
            let error = own_error(model, marginal, maximum)?;
            let gain: f64 = step.iter().zip(&slopes).map(|(a, b)| a * b / 2.0).sum();
            let of_priors =
                objective.density.log_prior(&values) - objective.density.log_prior(&maximum.values);
            let rise: f64 = step.iter().zip(&laplace.gradient).map(|(a, b)| a * b).sum();
            maximum.log_density +=
                better.log_likelihood - laplace.log_likelihood + gain + rise + of_priors;
            (maximum.values, *adequacy) = (values, Adequacy::new(method, shift, error));
            return Ok(());
        }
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
        Err(MaximiseError::Density(error)) => return Err(error),
        _ => return Ok(()),
    };
    let marginal = &mut objective.density.marginal;
    let shift = distance(
        &better.values,
        &Evaluation::new(model, marginal, &better.values)?.effects,
    );
    *adequacy = Adequacy::new(method, shift, own_error(model, marginal, &better)?);
    better.evaluations += maximum.evaluations;
    *maximum = better;
    Ok(())
}

/// A rough one, by the solver's approximation.
struct Evaluation {
    log_likelihood: f64,
    gradient: Vec<f64>,
    effects: Vec<f64>,
}

impl Evaluation {
    fn new(model: &Model, marginal: &mut Marginal<'_>, values: &[f64]) -> Result<Self> {
        let mut posterior = match marginal.solver.approximation {
            Approximation::ExpectationPropagation => {
                marginal
                    .solver
                    .posterior_within(model, values, &mut marginal.start, ROUGH)
            }
            _ => marginal
                .solver
                .posterior_from(model, values, &mut marginal.start),
        }?;
        Ok(Self {
            log_likelihood: posterior.log_marginal_likelihood(),
            gradient: posterior.gradient()?.values().to_vec(),
            effects: posterior.engine.quadratic.estimates.clone(),
        })
    }
}

/// The standard deviations of the fixed effects, at the last evaluation.
fn effect_errors(model: &Model, marginal: &Marginal<'_>) -> Result<Vec<f64>> {
    let nodes = model.maximised.iter();
    let effects: Vec<Node> = nodes
        .filter_map(|&node| model.node(node as usize))
        .collect();
    let mut posterior = marginal.solver.last_posterior(model, false);
    let variances = posterior.variances_of(effects.len(), |index| effects[index])?;
    Ok(variances.into_iter().map(f64::sqrt).collect())
}

/// How far the leading error of the solver's approximation, which was last evaluated at the `maximum`,
/// would move that, in standard errors.
fn own_error(model: &Model, marginal: &mut Marginal<'_>, maximum: &Maximum) -> Result<f64> {
    if marginal.solver.approximation != Approximation::ExpectationPropagation {
        return Ok(0.0);
    }
    let error = marginal
        .solver
        .last_posterior(model, false)
        .propagation_error()?;
    let (mut slopes, mut neglected) = (vec![0.0; maximum.values.len()], 0.0_f64);
    for (index, parameter) in model.parameters().enumerate() {
        let Some(standard_error) = maximum.standard_error(index) else {
            continue;
        };
        let (support, mut values) = (
            model.parameter_prior(parameter)?.support(),
            maximum.values.clone(),
        );
        let free = support.unconstrain(values[index]);
        let bound = (STEEPEST * error * standard_error / support.constrain(free).jacobian).abs();
        if bound < MATERIAL / 2.0 {
            neglected = neglected.max(bound);
            continue;
        }
        values[index] = support.constrain(free + STEP).value;
        let moved =
            marginal
                .solver
                .posterior_within(model, &values, &mut marginal.start.clone(), ROUGH)?;
        slopes[index] =
            (moved.propagation_error()? - error) / (values[index] - maximum.values[index]);
    }
    Ok(worse(
        neglected,
        in_standard_errors(maximum, &newton_step(maximum, &slopes)),
    ))
}

fn difference(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a - b).collect()
}

/// How far a `maximum` moves when its density gains these `slopes`.
fn newton_step(maximum: &Maximum, slopes: &[f64]) -> Vec<f64> {
    let step = |i| {
        (0..slopes.len())
            .filter_map(|j| Some(maximum.covariance(i, j)? * slopes[j]))
            .sum()
    };
    (0..slopes.len()).map(step).collect()
}

/// The longest part of a `step`, among the parameters that have standard errors.
fn in_standard_errors(maximum: &Maximum, step: &[f64]) -> f64 {
    let parts = (0..step.len()).filter_map(|i| Some(step[i].abs() / maximum.standard_error(i)?));
    parts.fold(0.0, worse)
}
