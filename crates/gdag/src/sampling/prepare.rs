//! All that comes before the chains: the mode, the choice of method, and the starts.

use gdag_infer::MaximiseError;
use gdag_infer::sample::{Ellipsoid, Metropolis, Mode, NutsSettings, Pilot, Stride};
use rand::Rng;
use rand_xoshiro::Xoshiro256PlusPlus;
use serde::{Deserialize, Serialize};

use super::chain::Chain;
use super::evaluator::{Evaluator, Point, Target};
use super::kernel::Kernel;
use super::lanes::Lanes;
use super::sampler::{Method, Options};
use crate::{Error, Model, Result, seeded};

/// The search for the mode and the proposals hold matrices of this order.
const MOST_PARAMETERS: usize = 500;
/// The positions on which the first proposal is tried, for a large and for a small model.
const PILOT_DRAWS: [usize; 2] = [100, 1_000];
/// Below this efficiency, independence proposals get stuck too long to be trusted.
const LEAST_EFFICIENCY: f64 = 0.35;
/// Independence proposals are tuned by the pilot, so a chain needs only to forget its start: it
/// discards about this many effective draws.
const EFFECTIVE_WARMUP: f64 = 20.0;
const NUTS_WARMUP: usize = 300;
const LONG_WARMUP: usize = 1_000;
/// Chains start further apart than posterior draws, so that R-hat can tell if they never meet.
const DISPERSION: f64 = 1.5;
/// A start that cannot be evaluated is drawn again, half as far out, up to so many times.
const ATTEMPTS: i32 = 30;

/// A run whose chains have their starts. This is what a checkpoint holds.
#[derive(Serialize, Deserialize)]
pub(super) struct State {
    /// Never [`Method::Automatic`].
    pub method: Method,
    pub warmup: usize,
    /// The evaluations that the preparation took.
    pub likelihoods: u64,
    pub gradients: u64,
    pub chains: Vec<Chain>,
}

/// Refuses what is plain before any evaluation.
pub(super) fn check(model: &Model, method: Method) -> Result<()> {
    let count = model.parameter_values.len();
    if method != Method::Gibbs && count > MOST_PARAMETERS {
        return Err(Error::InvalidArgument(format!(
            "the model has {count} parameters, but only Gibbs sampling takes over \
             {MOST_PARAMETERS}; write those that enter linearly as latent nodes"
        )));
    }
    for parameter in model.parameters() {
        let support = model.parameter_prior(parameter)?.support();
        if !support.unconstrain(model.get(parameter)?).is_finite() {
            let problem = "a chain cannot start on a bound; set a value inside the prior";
            return Err(invalid(model, parameter.index(), problem));
        }
    }
    Ok(())
}

pub(super) fn prepare(
    target: &Target<'_>,
    lanes: &mut Lanes<'_>,
    options: Options,
    keeps_journal: bool,
) -> Result<State> {
    let mut state = State {
        method: options.method,
        warmup: options.warmup.unwrap_or(LONG_WARMUP),
        likelihoods: options.chains as u64,
        gradients: 0,
        chains: Vec::new(),
    };
    let ellipsoid = match options.method {
        Method::Gibbs => None,
        _ => Some(state.explore(target, lanes, options)?),
    };
    state.chains = lanes.map(target, options.chains, |evaluator, index| {
        let mut rng = stream(options, 1 + index);
        let (point, log_density) = start(evaluator, ellipsoid.as_ref(), &mut rng)?;
        let (start, warmup) = (target.priors.position(&point.values), state.warmup);
        let kernel =
            match (ellipsoid.clone(), state.method) {
                (None, _) => Kernel::Gibbs {
                    strides: vec![Stride::new(1); start.len()],
                    log_density,
                },
                (Some(ellipsoid), Method::Nuts) => {
                    let settings = NutsSettings {
                        ellipsoid,
                        start,
                        warmup,
                        target_acceptance: options.target_acceptance,
                        seed: rng.next_u64(),
                    };
                    Kernel::Nuts(settings, keeps_journal.then(Default::default))
                }
                (Some(ellipsoid), Method::RandomWalk) => Kernel::Metropolis(
                    Metropolis::random_walk(ellipsoid, start, log_density, warmup),
                ),
                (Some(ellipsoid), _) => {
                    Kernel::Metropolis(Metropolis::independence(ellipsoid, start, log_density))
                }
            };
        Ok(Chain::new(rng, kernel, point))
    })?;
    Ok(state)
}

impl State {
    /// Finds the shape of the marginal posterior, and with it the method and its warm-up.
    fn explore(
        &mut self,
        target: &Target<'_>,
        lanes: &mut Lanes<'_>,
        options: Options,
    ) -> Result<Ellipsoid> {
        let mode = find_mode(&lanes.first(target))?;
        self.gradients = mode.evaluations as u64;
        let mut pilot = Pilot {
            ellipsoid: mode.ellipsoid,
            efficiency: 1.0,
        };
        if pilot.ellipsoid.dimension() == 0 {
            self.method = Method::Independence;
        } else if matches!(self.method, Method::Automatic | Method::Independence) {
            let evaluate = |positions: &[Vec<f64>]| {
                self.likelihoods += positions.len() as u64;
                lanes.map(target, positions.len(), |lane, index| {
                    lane.log_density(&positions[index])
                })
            };
            let draws = PILOT_DRAWS[usize::from(target.is_small)];
            pilot = Pilot::run(pilot.ellipsoid, draws, &mut stream(options, 0), evaluate)?;
            let is_poor = self.method == Method::Automatic && pilot.efficiency < LEAST_EFFICIENCY;
            self.method = if is_poor {
                Method::Nuts
            } else {
                Method::Independence
            };
        }
        self.warmup = options.warmup.unwrap_or(match self.method {
            Method::Independence => LONG_WARMUP.min((EFFECTIVE_WARMUP / pilot.efficiency) as usize),
            Method::Nuts => NUTS_WARMUP,
            _ => LONG_WARMUP,
        });
        Ok(pilot.ellipsoid)
    }
}

fn find_mode(mut evaluator: &Evaluator<'_, '_>) -> Result<Mode> {
    let Target { model, priors, .. } = evaluator.target;
    let problem = "the data do not bound it, so its posterior is improper; give it a proper prior";
    match priors.mode(&mut evaluator, &model.parameter_values) {
        Ok(Mode {
            improper: Some(index),
            ..
        }) => Err(invalid(model, index, problem)),
        Ok(mode) => Ok(mode),
        Err(MaximiseError::Density(error)) => Err(error),
        Err(error) => Err(Error::InvalidArgument(error.to_string())),
    }
}

/// A random point with its log density: around the `ellipsoid`, or else the model's own values.
fn start(
    evaluator: &Evaluator<'_, '_>,
    ellipsoid: Option<&Ellipsoid>,
    rng: &mut impl Rng,
) -> Result<(Point, f64)> {
    let Target { model, priors, .. } = evaluator.target;
    for attempt in 0..ATTEMPTS {
        let scale = 0.5_f64.powi(attempt);
        let mut position = match ellipsoid {
            Some(ellipsoid) => ellipsoid.step(ellipsoid.centre(), scale * DISPERSION, rng),
            None => priors.position(&model.parameter_values),
        };
        if let Some(gibbs) = &evaluator.target.gibbs {
            gibbs.scatter(&mut position, scale / 2.0, rng);
        }
        let log_density = evaluator.log_density(&position)?;
        if log_density.is_finite() {
            let point = Point {
                values: priors.values(&position),
                seed: rng.next_u64(),
                moves: None,
            };
            return Ok((point, log_density));
        }
    }
    Err(Error::InvalidArgument(
        "no start for the chains can be evaluated; give the parameters firmer priors".into(),
    ))
}

/// Streams that cannot overlap: number 0 for the pilot, and then one for each chain.
fn stream(options: Options, number: usize) -> Xoshiro256PlusPlus {
    let mut rng = seeded(options.seed);
    (0..number).for_each(|_| rng.jump());
    rng
}

fn invalid(model: &Model, index: usize, problem: &str) -> Error {
    let parameter = model.parameters().nth(index);
    let name = parameter.and_then(|parameter| model.parameter_name(parameter).ok());
    Error::InvalidParameter {
        name: name.unwrap_or_default().into(),
        problem: problem.into(),
    }
}
