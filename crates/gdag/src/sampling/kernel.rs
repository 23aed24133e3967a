//! One iteration of each method.

use gdag_infer::sample::{Journal, Metropolis, Nuts, NutsError, NutsSettings, Statistics, Stride};
use rand::Rng;
use serde::{Deserialize, Serialize};

use super::evaluator::{Evaluator, Point, Snapshot, Visit};
use crate::{Draw, Error, Result};

/// What a method remembers between iterations, in the form that a checkpoint holds.
#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Kernel {
    Metropolis(Metropolis),
    /// Only a run with a checkpoint keeps a journal.
    Nuts(NutsSettings, Option<Journal>),
    Gibbs {
        strides: Vec<Stride>,
        log_density: f64,
    },
}

/// A kernel at work. An iteration that fails leaves it fit to be saved.
pub(super) struct Mover<'e, 'a, 'b> {
    evaluator: &'e Evaluator<'a, 'b>,
    kernel: Kernel,
    nuts: Option<Nuts<&'e Evaluator<'a, 'b>>>,
    /// The iterations that NUTS must make again to be where it was.
    replays: usize,
}

/// Where an iteration has moved to, if it has.
pub(super) type Arrival = Option<(Point, Snapshot)>;

impl<'e, 'a, 'b> Mover<'e, 'a, 'b> {
    pub fn new(evaluator: &'e Evaluator<'a, 'b>, kernel: Kernel, iterations: usize) -> Self {
        Self {
            evaluator,
            kernel,
            nuts: None,
            replays: iterations,
        }
    }

    pub fn kernel(&self) -> Kernel {
        match (&self.kernel, &self.nuts) {
            (Kernel::Nuts(settings, _), Some(nuts)) => {
                Kernel::Nuts(settings.clone(), nuts.journal())
            }
            (kernel, _) => kernel.clone(),
        }
    }

    /// One iteration from the point `here`, whose latent nodes Gibbs finds in `draw`.
    pub fn advance(
        &mut self,
        here: &Point,
        draw: &Draw,
        rng: &mut impl Rng,
    ) -> Result<(Statistics, Arrival)> {
        let evaluator = self.evaluator;
        let next = Point {
            values: here.values.clone(),
            seed: rng.next_u64(),
            moves: here.moves.map(|moves| moves + 1),
        };
        match &mut self.kernel {
            Kernel::Metropolis(chain) => metropolis(evaluator, chain, next, rng),
            Kernel::Gibbs {
                strides,
                log_density,
            } => gibbs(evaluator, (strides, log_density), draw, next, rng),
            Kernel::Nuts(settings, journal) => {
                let chain = match &mut self.nuts {
                    Some(chain) => chain,
                    none => {
                        let priors = evaluator.target.priors.clone();
                        none.insert(Nuts::new(evaluator, priors, settings, journal.clone())?)
                    }
                };
                for _ in 0..std::mem::take(&mut self.replays) {
                    chain.advance()?;
                }
                let (position, statistics) = chain.advance()?;
                let values = evaluator.target.priors.values(&position);
                let next = Point { values, ..next };
                let snapshot = evaluator.snapshot(&next)?;
                Ok((statistics, Some((next, snapshot))))
            }
        }
    }
}

fn metropolis(
    evaluator: &Evaluator<'_, '_>,
    chain: &mut Metropolis,
    mut next: Point,
    rng: &mut impl Rng,
) -> Result<(Statistics, Arrival)> {
    let (priors, proposal) = (&evaluator.target.priors, chain.propose(rng));
    let log_prior = priors.log_density(proposal.position());
    next.values = priors.values(proposal.position());
    let is_possible = log_prior > f64::NEG_INFINITY;
    let visit = match is_possible {
        true => evaluator.visit(&next, |height| proposal.is_accepted_at(height + log_prior))?,
        false => Visit::Rejected,
    };
    let failures = u32::from(matches!(visit, Visit::Failed));
    let (log_density, arrival) = match visit {
        Visit::Accepted(height, snapshot) => (height + log_prior, Some((next, snapshot))),
        _ => (f64::NEG_INFINITY, None),
    };
    let statistics = Statistics {
        acceptance: f64::from(chain.advance(proposal, log_density)),
        log_density: chain.log_density(),
        evaluations: u32::from(is_possible),
        failures,
        ..Statistics::default()
    };
    Ok((statistics, arrival))
}

fn gibbs(
    evaluator: &Evaluator<'_, '_>,
    (strides, log_density): (&mut Vec<Stride>, &mut f64),
    draw: &Draw,
    mut next: Point,
    rng: &mut impl Rng,
) -> Result<(Statistics, Arrival)> {
    let (target, mut tuned) = (evaluator.target, strides.clone());
    let gibbs = target.gibbs.as_ref().expect("a Gibbs run has its updates");
    let mut statistics = gibbs.sweep(&mut next.values, draw, &mut tuned, rng)?;
    let visit = evaluator.visit(&next, |_| true)?;
    if next.moves.is_none() {
        *strides = tuned;
    }
    let arrival = if let Visit::Accepted(log_likelihood, snapshot) = visit {
        let position = target.priors.position(&next.values);
        *log_density = log_likelihood + target.priors.log_density(&position);
        Some((next, snapshot))
    } else {
        statistics.acceptance = 0.0;
        statistics.failures += 1;
        None
    };
    (statistics.evaluations, statistics.log_density) = (1, *log_density);
    Ok((statistics, arrival))
}

impl From<NutsError<Self>> for Error {
    fn from(error: NutsError<Self>) -> Self {
        match error {
            NutsError::Density(error) => error,
            NutsError::Refused(_) => Self::InvalidArgument(error.to_string()),
            NutsError::Strayed => Self::InvalidArgument(
                "NUTS cannot retrace its checkpoint here: resume it with the program and the kind \
                 of processor that wrote it, or delete it"
                    .into(),
            ),
        }
    }
}
