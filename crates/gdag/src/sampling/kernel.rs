//! One iteration of each method.

use gdag_infer::sample::{Independence, Nuts, Proposal, RandomWalk, Statistics, Stride};
use rand::Rng;
use serde::{Deserialize, Serialize};

use super::evaluator::{Evaluator, Point, Snapshot, Visit};
use super::exact::Exact;
use crate::{Draw, Result};

/// What a method remembers between iterations.
#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Kernel {
    /// With the number of proposals in an iteration.
    Independence(Independence, u32),
    RandomWalk(RandomWalk),
    Nuts(Nuts),
    Gibbs(Vec<Stride>),
    Exact(Box<Exact>),
}

/// Where an iteration has moved to, if it has.
pub(super) type Arrival = Option<(Point, Snapshot)>;

impl Kernel {
    /// One iteration from the point `here`, whose latent nodes Gibbs finds in `draw`. If it fails,
    /// nothing has changed.
    pub fn advance(
        &mut self,
        mut evaluator: &Evaluator<'_, '_>,
        here: &Point,
        draw: &Draw,
        rng: &mut impl Rng,
    ) -> Result<(Statistics, Arrival)> {
        let mut next = Point {
            seed: rng.next_u64(),
            moves: here.moves.map(|moves| moves + 1),
            ..here.clone()
        };
        let mut statistics = Statistics::default();
        let snapshot = match self {
            Self::Independence(proposals, count) => {
                let mut snapshot = None;
                for left in (0..*count).rev() {
                    let proposal = proposals.propose(&next.position, rng);
                    snapshot =
                        metropolis(evaluator, &proposal, &mut next, left == 0, &mut statistics)?;
                }
                statistics.acceptance /= f64::from(*count);
                match snapshot {
                    None if statistics.acceptance > 0.0 => Some(evaluator.snapshot(&next)?),
                    last => last,
                }
            }
            Self::RandomWalk(walk) => {
                let proposal = walk.propose(&next.position, rng);
                let snapshot = metropolis(evaluator, &proposal, &mut next, true, &mut statistics)?;
                walk.adapt(&next.position, snapshot.is_some());
                snapshot
            }
            Self::Nuts(nuts) => {
                let (priors, mut advanced) = (&evaluator.target.priors, nuts.clone());
                let start = (&here.position[..], here.log_density);
                (next.position, statistics) =
                    advanced.advance((&mut evaluator, priors), start, rng)?;
                (next.values, next.log_density) =
                    (priors.values(&next.position), statistics.log_density);
                let snapshot = evaluator.snapshot(&next)?;
                *nuts = advanced;
                Some(snapshot)
            }
            Self::Exact(exact) => {
                let mut advanced = exact.clone();
                let snapshot = advanced.advance(evaluator, &mut next, &mut statistics, rng)?;
                *exact = advanced;
                Some(snapshot)
            }
            Self::Gibbs(strides) => {
                gibbs(evaluator, strides, draw, (&mut next, &mut statistics), rng)?
            }
        };
        statistics.log_density = next.log_density;
        Ok((statistics, snapshot.map(|snapshot| (next, snapshot))))
    }
}

/// Moves `point` to the `proposal` if that is accepted, and then gives a snapshot, which is empty
/// unless the move `is_last` in its iteration.
fn metropolis(
    evaluator: &Evaluator<'_, '_>,
    proposal: &Proposal,
    point: &mut Point,
    is_last: bool,
    statistics: &mut Statistics,
) -> Result<Option<Snapshot>> {
    let (priors, position) = (&evaluator.target.priors, proposal.position());
    let log_prior = priors.log_density(position);
    if log_prior == f64::NEG_INFINITY {
        return Ok(None);
    }
    let trial = Point {
        values: priors.values(position),
        seed: point.seed,
        moves: point.moves.filter(|_| is_last),
        ..Point::default()
    };
    statistics.evaluations += 1;
    let is_accepted = |height| proposal.is_accepted_at(height + log_prior - point.log_density);
    let visit = evaluator.visit(&trial, is_accepted)?;
    statistics.failures += u32::from(matches!(visit, Visit::Failed));
    let Visit::Accepted(height, snapshot) = visit else {
        return Ok(None);
    };
    statistics.acceptance += 1.0;
    (point.values, point.position) = (trial.values, position.to_vec());
    point.log_density = height + log_prior;
    Ok(Some(snapshot))
}

fn gibbs(
    evaluator: &Evaluator<'_, '_>,
    strides: &mut Vec<Stride>,
    draw: &Draw,
    (next, statistics): (&mut Point, &mut Statistics),
    rng: &mut impl Rng,
) -> Result<Option<Snapshot>> {
    let (target, mut tuned) = (evaluator.target, strides.clone());
    let gibbs = target.gibbs.as_ref().expect("a Gibbs run has its updates");
    *statistics = gibbs.sweep(
        &mut next.values,
        draw,
        &mut tuned,
        (&mut evaluator.solver.borrow_mut(), rng),
    )?;
    statistics.evaluations = 1;
    let visit = evaluator.visit(next, |_| true)?;
    if next.moves.is_none() {
        *strides = tuned;
    }
    let Visit::Accepted(log_likelihood, snapshot) = visit else {
        statistics.acceptance = 0.0;
        statistics.failures += 1;
        return Ok(None);
    };
    next.position = target.priors.position(&next.values);
    next.log_density = log_likelihood + target.priors.log_density(&next.position);
    Ok(Some(snapshot))
}
