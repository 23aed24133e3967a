//! How far the Laplace approximation can be trusted in a fit, and what is better.

use std::fmt;

use gdag_infer::{Convergence, Held, MaximiseError, Maximiser, Maximum, Standing, Support};
use serde::{Deserialize, Serialize};

use super::marginal::Marginal;
use super::objective::Objective;
use super::visits::{Neighbourhood, Reading, Visit, visit_at};
use crate::approximation::Latitude;
use crate::blocks::worse;
use crate::{Approximation, Error, Model, Result};

/// An error of so many standard errors is worth correcting, and one of so many is not vouched for.
const MATERIAL: f64 = 0.1;
const TOLERABLE: f64 = 0.5;

/// A dear model corrects its estimates by Newton's method with Laplace's curvature, if that moves none
/// further than this on the unconstrained line. A step of up to so many standard errors is the last.
const SAME_CURVATURE: f64 = 0.05;
const LAST_STEP: f64 = 1.0;
const NEWTON_STEPS: usize = 4;

/// A dear search that is to be corrected may leave this much to gain, which a last Newton step then takes.
pub(super) const LEFT_TO_POLISH: f64 = 1e-3;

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
    /// is NaN if that was [not asked](crate::Fit::approximation), or could not be measured.
    pub laplace_shift: f64,
    /// About the largest error that `method` leaves in an estimate, likewise.
    pub estimated_error: f64,
    /// If false, that is over half a standard error or unknown, and the exact posterior should be
    /// sampled. A `method` that was asked for is always trusted.
    pub trusted: bool,
    /// What the best approximation would add to the log likelihood, if that is known. With it, fits
    /// by different methods can be compared.
    #[serde(default)]
    pub likelihood_shift: Option<f64>,
}

impl Adequacy {
    fn new(method: Approximation, laplace_shift: f64, estimated_error: f64) -> Self {
        Self {
            method,
            laplace_shift,
            estimated_error,
            trusted: estimated_error <= TOLERABLE,
            likelihood_shift: (method != Approximation::Laplace).then_some(0.0),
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
            ..
        } = *self;
        write!(f, "By {method}")?;
        if method != Approximation::Laplace && shift >= MATERIAL {
            write!(
                f,
                ", since Laplace's estimates are off by up to {shift:.1} standard errors"
            )?;
        }
        match method {
            _ if error.is_nan() && !trusted => f.write_str("; its error could not be measured")?,
            _ if error.is_nan() || method == Approximation::Quadrature => {}
            Approximation::Laplace if trusted && error > TOLERABLE => write!(
                f,
                ", as asked, although that is off by about {error:.1} standard errors"
            )?,
            _ => write!(
                f,
                "; its own error is up to about {error:.2} standard errors"
            )?,
        }
        f.write_str(if trusted {
            ""
        } else {
            ", so sample the exact posterior instead"
        })
    }
}

/// A maximum, and what is known of the fixed effects about it.
type Found<'a> = (&'a mut Maximum, &'a mut Option<Neighbourhood>);

/// How to look for another maximum, and the first starts.
type Search<'a> = (&'a Maximiser, &'a [(Support, f64)]);

/// Measures the error of Laplace's maximum. Given a `search`, it replaces that by a better one if the
/// error is material.
pub(super) fn correct(
    objective: &mut Held<Objective<'_>>,
    search: Option<Search<'_>>,
    (maximum, neighbourhood): Found<'_>,
) -> Result<Adequacy> {
    let start = objective.density.marginal.start.clone();
    let mut adequacy = Adequacy::new(Approximation::Laplace, f64::NAN, f64::NAN);
    let mut known = neighbourhood.take();
    match try_correcting(objective, search, (maximum, &mut known), &mut adequacy) {
        Err(Error::Cancelled) => maximum.convergence = Convergence::Cancelled,
        Err(error) if !error.is_recoverable() => return Err(error),
        _ => *neighbourhood = known.filter(|known| !known.at.covariance.is_empty()),
    }
    objective.density.marginal.solver.approximation = adequacy.method;
    if adequacy.method == Approximation::Laplace {
        objective.density.marginal.start = start;
    }
    adequacy.trusted |= search.is_none();
    Ok(adequacy)
}

/// Keeps `adequacy` true of `maximum` at each point where it may fail.
fn try_correcting(
    objective: &mut Held<Objective<'_>>,
    search: Option<Search<'_>>,
    (maximum, known): Found<'_>,
    adequacy: &mut Adequacy,
) -> Result<()> {
    let marginal = &mut objective.density.marginal;
    let (model, plain) = (marginal.model, maximum.clone());
    let laplace = match visit_at(&marginal.visits, &plain.values) {
        Some(visit) => visit.clone(),
        None => visit(marginal, &plain.values)?,
    };
    let polish = Polish::new(&objective.density, &plain, &laplace);
    let marginal = &mut objective.density.marginal;
    let variances = match known {
        Some(known) => {
            known.at = marginal.measure_effects(&plain.values)?;
            Vec::from_iter((0..known.nodes.len()).map(|i| known.at.covariance[i][i]))
        }
        None => effect_variances(marginal, &plain.values)?,
    };
    let method = marginal.solver.best_approximation();
    marginal.solver.approximation = method;
    marginal.visits.clear();
    let distance = |values: &[f64], effects: &[f64]| {
        let values = in_standard_errors(&plain, &difference(values, &plain.values));
        let effects = difference(effects, laplace.means())
            .into_iter()
            .zip(&variances);
        effects
            .map(|(shift, variance)| shift.abs() / variance.sqrt())
            .fold(values, worse)
    };
    let mut values = plain.values.clone();
    for round in 0..NEWTON_STEPS * usize::from(plain.convergence == Convergence::Converged) {
        let better = visit(marginal, &values)?;
        // Laplace's gradient at its maximum is minus that of the priors.
        let slopes = difference(&better.gradient, &laplace.gradient);
        let step = newton_step(&plain, &slopes);
        values
            .iter_mut()
            .zip(&step)
            .for_each(|(value, step)| *value += step);
        let rise = |(i, step): (usize, &f64)| step * (laplace.gradient[i] + slopes[i] / 2.0);
        let gain = better.log_likelihood - laplace.log_likelihood
            + step.iter().enumerate().map(rise).sum::<f64>();
        let shift = distance(&values, better.means());
        if round == 0 {
            let stays = shift < MATERIAL || search.is_none();
            let error = if stays && search.is_some() {
                own_error(marginal, &better.values, &plain)?
            } else {
                0.0
            };
            *adequacy = Adequacy {
                likelihood_shift: (shift <= TOLERABLE).then_some(gain),
                ..Adequacy::new(Approximation::Laplace, shift, shift + error)
            };
            if stays {
                polish.apply(model, (maximum, known));
                return Ok(());
            }
        }
        let moves = difference(
            &model.unconstrain(&values),
            &model.unconstrain(&plain.values),
        );
        let Some(effects) = known
            .as_mut()
            .filter(|_| moves.iter().all(|own| own.abs() <= SAME_CURVATURE))
        else {
            break;
        };
        if in_standard_errors(&plain, &step) <= LAST_STEP {
            let error = own_error(marginal, &better.values, &plain)?;
            effects.at.means = better.means().to_vec();
            effects.follow(&step);
            maximum.log_density += gain + objective.density.log_prior(&values)
                - objective.density.log_prior(&plain.values);
            (maximum.values, *adequacy) = (values, Adequacy::new(method, shift, error));
            polish.apply(model, (maximum, known));
            return Ok(());
        }
    }
    let Some(mut better) = search
        .map(|search| climb_on(objective, search, &plain))
        .transpose()?
        .flatten()
    else {
        return Ok(());
    };
    let marginal = &mut objective.density.marginal;
    let shift = distance(&better.values, visit(marginal, &better.values)?.means());
    *adequacy = Adequacy::new(method, shift, own_error(marginal, &better.values, &better)?);
    better.evaluations += plain.evaluations;
    (*maximum, *known) = (better, None);
    if let Some(mut found) = marginal.neighbourhood(maximum) {
        found.at = marginal.measure_effects(&maximum.values)?;
        *known = Some(found);
    }
    Ok(())
}

/// The Newton step that is left where a search of Laplace's approximation ended, and its gain.
struct Polish(Vec<f64>, f64);

impl Polish {
    fn new(objective: &Objective<'_>, maximum: &Maximum, visit: &Visit) -> Self {
        let mut slopes = visit.gradient.clone();
        objective.add_prior_slopes(&maximum.values, &mut slopes);
        let step = newton_step(maximum, &slopes);
        let gains = step
            .iter()
            .zip(&slopes)
            .filter(|pair| *pair.0 != 0.0)
            .map(|(step, slope)| step * slope / 2.0);
        Self(step.clone(), gains.sum())
    }

    fn apply(&self, model: &Model, (maximum, known): Found<'_>) {
        let values = Vec::from_iter(
            maximum
                .values
                .iter()
                .zip(&self.0)
                .map(|(value, step)| value + step),
        );
        if let Some(known) = known.as_mut().filter(|_| model.admit(&values).is_ok()) {
            (maximum.values, maximum.log_density) = (values, maximum.log_density + self.1);
            known.follow(&self.0);
        }
    }
}

/// The nearest maximum to `plain` under the solver's approximation, if it can be found.
fn climb_on(
    objective: &mut Held<Objective<'_>>,
    (maximiser, starts): Search<'_>,
    plain: &Maximum,
) -> Result<Option<Maximum>> {
    // A climb cannot leave a bound.
    let (standings, values) = (
        objective.select(&plain.standings),
        objective.select(&plain.values),
    );
    let start_of = |(index, &(support, start)): (usize, &(Support, f64))| match standings[index] {
        Standing::Interior => (support, values[index]),
        _ => (support, start),
    };
    objective.density.marginal.is_local = true;
    match maximiser.maximise(
        objective,
        &Vec::from_iter(starts.iter().enumerate().map(start_of)),
    ) {
        Ok(better) if better.convergence == Convergence::Converged => {
            Ok(Some(objective.restore(better)))
        }
        Ok(better) if better.convergence == Convergence::Cancelled => Err(Error::Cancelled),
        Err(MaximiseError::Density(error)) => Err(error),
        _ => Ok(None),
    }
}

/// How closely the solver's approximation is followed while its error is measured.
fn roughly(marginal: &Marginal<'_>) -> (f64, Latitude) {
    let is_propagated = marginal.solver.approximation == Approximation::ExpectationPropagation;
    let slack = f64::from(marginal.is_dear) * ROUGH;
    (
        f64::from(is_propagated) * ROUGH,
        Latitude {
            is_searching: true,
            slack,
            ..Latitude::default()
        },
    )
}

/// A rough evaluation, by the solver's approximation.
fn visit(marginal: &mut Marginal<'_>, values: &[f64]) -> Result<Visit> {
    let reading = Reading {
        with_gradient: true,
        with_information: false,
        watched: &marginal.model.maximised,
    };
    Visit::new(
        &mut marginal.posterior(values, &[], roughly(marginal))?,
        values,
        reading,
    )
}

fn effect_variances(marginal: &mut Marginal<'_>, values: &[f64]) -> Result<Vec<f64>> {
    let model = marginal.model;
    let effects = Vec::from_iter(
        model
            .maximised
            .iter()
            .filter_map(|&node| model.node(node as usize)),
    );
    marginal
        .posterior(values, &[], roughly(marginal))?
        .variances_of(effects.len(), |index| effects[index])
}

/// How far the leading error of the solver's approximation, which was last evaluated at these `values`,
/// would move a `maximum` near them, in standard errors.
fn own_error(marginal: &mut Marginal<'_>, values: &[f64], maximum: &Maximum) -> Result<f64> {
    if marginal.solver.approximation != Approximation::ExpectationPropagation {
        return Ok(0.0);
    }
    let (model, start) = (marginal.model, marginal.start.clone());
    let error = marginal
        .solver
        .last_posterior(model, false)
        .propagation_error()?;
    let (mut slopes, mut neglected) = (vec![0.0; values.len()], 0.0_f64);
    // A dear model is content with a bound that can be vouched for.
    let negligible = if marginal.is_dear {
        TOLERABLE - MATERIAL
    } else {
        MATERIAL / 2.0
    };
    for (index, parameter) in model.parameters().enumerate() {
        let Some(standard_error) = maximum.standard_error(index) else {
            continue;
        };
        let (support, mut moved) = (model.parameter_prior(parameter)?.support(), values.to_vec());
        let free = support.unconstrain(values[index]);
        let bound = (STEEPEST * error * standard_error / support.constrain(free).jacobian).abs();
        if bound < negligible {
            neglected = neglected.max(bound);
            continue;
        }
        moved[index] = support.constrain(free + STEP).value;
        // The sites hardly move, so a dear model leaves them as they are.
        let (tolerance, mut latitude) = roughly(marginal);
        latitude.slack *= f64::MAX;
        let near = marginal
            .posterior(&moved, &[], (tolerance, latitude))?
            .propagation_error()?;
        slopes[index] = (near - error) / (moved[index] - values[index]);
        marginal.start.clone_from(&start);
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
