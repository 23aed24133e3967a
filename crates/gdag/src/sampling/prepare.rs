//! All that comes before the chains: the choice of method, and the starts.

use gdag_infer::sample::{Independence, Nuts, RandomWalk, Statistics, Stride};
use rand::Rng;
use rand_xoshiro::Xoshiro256PlusPlus;
use serde::{Deserialize, Serialize};

use super::chain::Chain;
use super::evaluator::{Evaluator, Point, Target};
use super::exact::{self, Exact};
use super::explore::{Plan, explore, invalid};
use super::kernel::Kernel;
use super::rehearsal::rehearse;
use super::sampler::{Method, Options};
use super::workers::Workers;
use crate::{Error, Model, Result, WarmStart, seeded};

/// The search for the mode and the proposals hold matrices of this order.
const MOST_PARAMETERS: usize = 500;
/// Independence proposals are tuned by the pilot, so a chain needs only to forget its start.
const SHORT_WARMUP: usize = 25;
const NUTS_WARMUP: usize = 300;
const LONG_WARMUP: usize = 1_000;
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
    pub anchor: WarmStart,
    pub chains: Vec<Chain>,
}

/// The draws of an earlier run's chain, and where it stood.
pub(super) struct Origin {
    pub rng: Xoshiro256PlusPlus,
    pub parameters: Vec<f64>,
    pub evaluations: u64,
    pub values: Vec<f64>,
    pub statistics: Vec<Statistics>,
}

/// Refuses what is plain before any evaluation.
pub(super) fn check(model: &Model, method: Method) -> Result<()> {
    let count = model.parameter_values.len();
    if method == Method::Gibbs && model.has_families() {
        return Err(Error::InvalidArgument(
            "Gibbs sampling needs Gaussian observations; use another method".into(),
        ));
    }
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

/// Chains that go on from their `origins` or, if there are none, start afresh.
pub(super) fn prepare(
    target: &Target<'_>,
    workers: &mut Workers<'_>,
    options: Options,
    origins: &[Origin],
) -> Result<State> {
    let mut pilot = stream(options, 0);
    let plan = (options.method != Method::Gibbs)
        .then(|| explore(target, workers, options.method, &mut pilot));
    let plan = plan.transpose()?;
    let method = plan.as_ref().map_or(Method::Gibbs, |plan| plan.method);
    let warmup = options.warmup.unwrap_or(match method {
        Method::Independence => SHORT_WARMUP,
        Method::Nuts => NUTS_WARMUP,
        _ => LONG_WARMUP,
    });
    let kernel = match &plan {
        None => Kernel::Gibbs(vec![Stride::new(1); target.priors.0.len()]),
        Some(Plan {
            peak,
            approximation,
            proposals,
            ..
        }) => match method {
            Method::Nuts => {
                Kernel::Nuts(Nuts::new(peak.clone(), warmup, options.target_acceptance))
            }
            Method::RandomWalk => Kernel::RandomWalk(RandomWalk::new(peak.clone(), warmup)),
            _ => Kernel::Independence(Independence::new(approximation.clone()), *proposals),
        },
    };
    let is_exact = target.model.has_families();
    let first = if is_exact {
        Kernel::Exact(Exact::new(kernel.clone()).into())
    } else {
        kernel.clone()
    };
    let mut chains = workers.map(target, options.chains, |evaluator, index| {
        let origin = origins.get(index);
        let mut rng =
            origin.map_or_else(|| stream(options, 1 + index), |origin| origin.rng.clone());
        let mut point = start(evaluator, plan.as_ref(), origin, &mut rng)?;
        if is_exact {
            exact::start(evaluator, &mut point, &mut rng)?;
        }
        let mut chain = Chain::new(rng, first.clone(), point, warmup);
        if let Some(origin) = origin {
            (chain.values, chain.statistics) = (origin.values.clone(), origin.statistics.clone());
            chain.evaluations = origin.evaluations;
        }
        Ok(chain)
    })?;
    if is_exact && let Kernel::Independence(proposals, count) = kernel {
        rehearse(
            (target, workers),
            &mut chains,
            (proposals, count),
            &mut pilot,
        )?;
    }
    let [likelihoods, gradients] = target.monitor.evaluations();
    Ok(State {
        method,
        warmup,
        likelihoods,
        gradients,
        anchor: target.anchor.get().cloned().unwrap_or_default(),
        chains,
    })
}

/// The `origin`'s point, or a random one: by the `plan`, or else around the model's own values.
fn start(
    evaluator: &Evaluator<'_, '_>,
    plan: Option<&Plan>,
    origin: Option<&Origin>,
    rng: &mut impl Rng,
) -> Result<Point> {
    let Target {
        model,
        priors,
        gibbs,
        ..
    } = evaluator.target;
    for attempt in 0..ATTEMPTS {
        let scale = 0.5_f64.powi(attempt);
        let position = match (origin, plan) {
            (Some(origin), _) if attempt == 0 => priors.position(&origin.parameters),
            (_, Some(plan)) if attempt == 0 => plan.approximation.sample(rng),
            (_, Some(Plan { peak, .. })) => peak.step(peak.centre(), scale, rng),
            (_, None) => {
                let mut position = priors.position(&model.parameter_values);
                gibbs
                    .iter()
                    .for_each(|gibbs| gibbs.scatter(&mut position, scale / 2.0, rng));
                position
            }
        };
        let log_density = evaluator.log_density(&position)?;
        if log_density.is_finite() {
            return Ok(Point {
                values: priors.values(&position),
                position,
                log_density,
                seed: rng.next_u64(),
                ..Point::default()
            });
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
