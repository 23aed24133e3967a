//! Finds the shape of the marginal posterior, and with it the method that suits it.

use gdag_infer::MaximiseError;
use gdag_infer::sample::{Approximation, Budget, Ellipsoid, Mode, Pilot};
use rand::Rng;

use super::evaluator::{Evaluator, Target};
use super::sampler::Method;
use super::workers::Workers;
use crate::{Error, Model, Result};

/// With more parameters, no mixture is close enough to be worth its pilot.
const MOST_FOR_MIXTURES: usize = 40;
/// If an effective draw in a tail takes more proposals than this, NUTS is as quick, and safer.
const LONGEST_HOLD: f64 = 60.0;
/// The share of the first proposals that are spread widely, in a small model.
const SCOUTING: f64 = 0.2;

/// What the chains are to do.
pub(super) struct Plan {
    /// Never [`Method::Automatic`] or [`Method::Gibbs`].
    pub method: Method,
    /// Around the mode with the most mass.
    pub peak: Ellipsoid,
    pub approximation: Approximation,
    /// The independence proposals in an iteration.
    pub proposals: u32,
}

pub(super) fn explore(
    target: &Target<'_>,
    workers: &mut Workers<'_>,
    method: Method,
    rng: &mut impl Rng,
) -> Result<Plan> {
    let modes = find_modes(&workers.first(target))?;
    let dimension = target.priors.0.len();
    let mut plan = Plan {
        method,
        peak: modes[0].ellipsoid.clone(),
        approximation: Mode::mixture(&modes),
        proposals: 1,
    };
    match method {
        _ if dimension == 0 => plan.method = Method::Independence,
        Method::Automatic if dimension > MOST_FOR_MIXTURES => plan.method = Method::Nuts,
        Method::Automatic | Method::Independence => {
            let budget = budget(target);
            let scouting = if target.is_small() { SCOUTING } else { 0.0 };
            if dimension <= MOST_FOR_MIXTURES {
                plan.approximation =
                    target
                        .priors
                        .approximate(&mut &workers.first(target), &modes, scouting)?;
            }
            let evaluate = |positions: &[Vec<f64>]| {
                workers.map(target, positions.len(), |worker, index| {
                    worker.log_density(&positions[index])
                })
            };
            let pilot = Pilot::run(plan.approximation, budget, rng, evaluate)?;
            let is_poor = method == Method::Automatic && pilot.holding_time > LONGEST_HOLD;
            plan.method = if is_poor {
                Method::Nuts
            } else {
                Method::Independence
            };
            plan.proposals =
                (pilot.holding_time.min(LONGEST_HOLD) / budget.holding_time).ceil() as u32;
            plan.approximation = pilot.approximation;
        }
        _ => {}
    }
    Ok(plan)
}

/// The holding time is also the most iterations that an effective draw in a tail may take.
fn budget(target: &Target<'_>) -> Budget {
    let dimension = target.priors.0.len().min(MOST_FOR_MIXTURES);
    match target.is_small() {
        true => Budget {
            draws: [500 + 200 * dimension; 2],
            least_rounds: 2,
            holding_time: 2.0,
        },
        false => Budget {
            draws: [100, 80 * dimension],
            least_rounds: 1,
            holding_time: 4.0,
        },
    }
}

/// The distinct modes, the one with the most mass first.
fn find_modes(mut evaluator: &Evaluator<'_, '_>) -> Result<Vec<Mode>> {
    let Target { model, priors, .. } = evaluator.target;
    let problem = "the data do not bound it, so its posterior is improper; give it a proper prior";
    let found = evaluator.search()?;
    let starts = Vec::from_iter(found.starts(model).map(<[f64]>::to_vec));
    match priors.modes(&mut evaluator, &starts) {
        Ok(modes) => match modes[0].improper {
            Some(index) => Err(invalid(model, index, problem)),
            None => Ok(modes),
        },
        Err(MaximiseError::Density(error)) => Err(error),
        Err(error) => Err(Error::InvalidArgument(error.to_string())),
    }
}

pub(super) fn invalid(model: &Model, index: usize, problem: &str) -> Error {
    let parameter = model.parameters().nth(index);
    let name = parameter.and_then(|parameter| model.parameter_name(parameter).ok());
    Error::InvalidParameter {
        name: name.unwrap_or_default().into(),
        problem: problem.into(),
    }
}
