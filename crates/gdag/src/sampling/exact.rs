//! Exact draws where observations have [families](crate::Family).
//!
//! A draw of the nodes from Laplace's approximation is a function of the parameters and of standard
//! normal noise. The exact posterior of those two is the approximate one, times the normal density of
//! the noise, times the ratio of the true likelihood to its quadratic. Where the approximation is good
//! that ratio hardly varies, so the parameters move as freely as if the nodes were integrated out.

use std::f64::consts::FRAC_PI_2;

use gdag_infer::sample::{Proposal, Statistics};
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};

use super::evaluator::{Evaluator, Point, Snapshot};
use super::kernel::Kernel;
use crate::{Draw, Posterior, Result};

/// The acceptance probability that moves of the noise are tuned for.
const ACCEPTANCE: f64 = 0.8;
/// The most steps in such a move.
const MOST_STEPS: f64 = 64.0;
/// A chain starts with noise whose log ratio is above this, for each node and in all.
const LEAST_RATIO: (f64, f64) = (-0.05, -10.0);

/// What a chain's state has besides the parameters. It is empty for a Gaussian model.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Noise {
    pub values: Vec<f64>,
    /// The part of the point's log density that the approximation lacks.
    pub log_ratio: f64,
}

/// Moves the parameters with the noise held, and then the noise with the parameters held.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Exact {
    /// Proposes the parameters, as it would for the approximation.
    pub proposer: Kernel,
    /// So many pairs of moves make an iteration.
    pub sweeps: u32,
    /// The angle that the noise turns in a step, and how often that has been tuned.
    step: f64,
    trials: u32,
}

impl Exact {
    pub fn new(proposer: Kernel) -> Self {
        Self {
            proposer,
            sweeps: 1,
            step: 0.5,
            trials: 0,
        }
    }

    /// Moves `point`. After an error, neither that nor this kernel is of any use.
    pub fn advance(
        &mut self,
        evaluator: &Evaluator<'_, '_>,
        point: &mut Point,
        statistics: &mut Statistics,
        rng: &mut impl Rng,
    ) -> Result<Snapshot> {
        let mut snapshot = Snapshot::default();
        for _ in 0..self.sweeps {
            snapshot = self.sweep(evaluator, point, statistics, rng)?;
        }
        statistics.acceptance /= f64::from(self.sweeps);
        statistics.step_size = Some(self.step);
        Ok(snapshot)
    }

    fn sweep(
        &mut self,
        evaluator: &Evaluator<'_, '_>,
        point: &mut Point,
        statistics: &mut Statistics,
        rng: &mut impl Rng,
    ) -> Result<Snapshot> {
        let (priors, mut proposer) = (&evaluator.target.priors, self.proposer.clone());
        let proposal = propose(&mut proposer, evaluator, point, statistics, rng)?;
        let (position, mut moved) = (proposal.position(), None);
        let (values, log_prior) = (priors.values(position), priors.log_density(position));
        if log_prior > f64::NEG_INFINITY {
            statistics.evaluations += 1;
            // The noise moves while the proposal's factor is still at hand.
            let outcome = evaluator.approximate(&values, |posterior| {
                let log_ratio =
                    posterior.exact_draw(&point.noise.values, &mut Draw::default(), None)?;
                let log_density = posterior.log_marginal_likelihood() + log_prior + log_ratio;
                if !proposal.is_accepted_at(log_density - point.log_density) {
                    return Ok(None);
                }
                let mut next = Point {
                    values: values.clone(),
                    position: position.to_vec(),
                    ..point.clone()
                };
                let snapshot = self.move_noise(evaluator, posterior, &mut next, rng)?;
                Ok(Some((next, snapshot)))
            });
            match outcome {
                Err(error) if error.is_recoverable() => statistics.failures += 1,
                outcome => moved = outcome?,
            }
        }
        let (is_accepted, snapshot) = match moved {
            Some((next, snapshot)) => {
                (*point, self.proposer) = (next, proposer);
                (true, snapshot)
            }
            None => {
                statistics.evaluations += 1;
                let values = point.values.clone();
                (
                    false,
                    evaluator.approximate(&values, |posterior| {
                        self.move_noise(evaluator, posterior, point, rng)
                    })?,
                )
            }
        };
        if let Kernel::RandomWalk(walk) = &mut self.proposer {
            walk.adapt(&point.position, is_accepted);
        }
        statistics.acceptance += f64::from(is_accepted);
        Ok(snapshot)
    }

    /// Hamiltonian dynamics, in which the noise's own density is a rotation and so is exact
    /// (Beskos, Pinski, Sanz-Serna and Stuart, 2011). A quarter of a turn gives fresh noise.
    fn move_noise(
        &mut self,
        evaluator: &Evaluator<'_, '_>,
        posterior: &mut Posterior<'_>,
        point: &mut Point,
        rng: &mut impl Rng,
    ) -> Result<Snapshot> {
        let mut noise = point.noise.values.clone();
        let (mut force, mut draw, mut trial) =
            (vec![0.0; noise.len()], Draw::default(), Draw::default());
        let mut momentum: Vec<f64> = noise.iter().map(|_| rng.sample(StandardNormal)).collect();
        let energy = |noise: &[f64], momentum: &[f64]| {
            noise
                .iter()
                .zip(momentum)
                .map(|(a, b)| a * a + b * b)
                .sum::<f64>()
                / 2.0
        };
        point.noise.log_ratio = posterior.exact_draw(&noise, &mut draw, Some(&mut force))?;
        let (mut log_ratio, before) = (
            point.noise.log_ratio,
            energy(&noise, &momentum) - point.noise.log_ratio,
        );

        // Steps of varied length get past the places where the usual one is unstable.
        let steps = (FRAC_PI_2 / (self.step * rng.random_range(0.4..1.4))).ceil();
        let step = FRAC_PI_2 / steps;
        let (sine, cosine) = step.sin_cos();
        for _ in 0..steps.min(MOST_STEPS) as usize {
            for ((noise, momentum), force) in noise.iter_mut().zip(&mut momentum).zip(&force) {
                let kicked = *momentum + step / 2.0 * force;
                (*noise, *momentum) = (
                    cosine * *noise + sine * kicked,
                    cosine * kicked - sine * *noise,
                );
            }
            log_ratio = posterior.exact_draw(&noise, &mut trial, Some(&mut force))?;
            if !(log_ratio.is_finite() && force.iter().all(|force| force.is_finite())) {
                log_ratio = f64::NEG_INFINITY;
                break;
            }
            momentum
                .iter_mut()
                .zip(&force)
                .for_each(|(momentum, force)| *momentum += step / 2.0 * force);
        }
        let fall = before - energy(&noise, &momentum) + log_ratio;
        let probability = if fall.is_nan() {
            0.0
        } else {
            fall.exp().min(1.0)
        };
        if rng.random::<f64>() < probability {
            (point.noise, draw) = (
                Noise {
                    values: noise,
                    log_ratio,
                },
                trial,
            );
        }
        if point.moves.is_none() {
            self.trials += 1;
            let gain = f64::from(self.trials).powf(-0.6);
            // Beyond half a turn, even the shortest choice is a single step.
            self.step = (self.step * (gain * (probability - ACCEPTANCE)).exp()).min(4.0);
        }
        let log_prior = evaluator.target.priors.log_density(&point.position);
        point.log_density = posterior.log_marginal_likelihood() + log_prior + point.noise.log_ratio;
        evaluator.target.snapshot(point, Some(posterior), draw)
    }
}

/// NUTS leaves the approximation's posterior unchanged, so only the ratio judges where it ends.
fn propose(
    proposer: &mut Kernel,
    mut evaluator: &Evaluator<'_, '_>,
    point: &Point,
    statistics: &mut Statistics,
    rng: &mut impl Rng,
) -> Result<Proposal> {
    Ok(match proposer {
        Kernel::Independence(proposals, _) => proposals.propose(&point.position, rng),
        Kernel::RandomWalk(walk) => walk.propose(&point.position, rng),
        Kernel::Nuts(nuts) => {
            let (priors, height) = (
                &evaluator.target.priors,
                point.log_density - point.noise.log_ratio,
            );
            let (position, own) =
                nuts.advance((&mut evaluator, priors), (&point.position, height), rng)?;
            statistics.evaluations += own.evaluations;
            statistics.failures += own.failures;
            statistics.divergent |= own.divergent;
            Proposal::screened(position, own.log_density - height, rng)
        }
        Kernel::Gibbs(_) | Kernel::Exact(_) => unreachable!("only a marginal method proposes"),
    })
}

/// Gives `point` fresh noise, or less of it where the approximation's draws are far too wide.
pub(super) fn start(
    evaluator: &Evaluator<'_, '_>,
    point: &mut Point,
    rng: &mut impl Rng,
) -> Result<()> {
    let count = evaluator.target.model.len();
    let normal: Vec<f64> = (0..count).map(|_| rng.sample(StandardNormal)).collect();
    let log_prior = evaluator.target.priors.log_density(&point.position);
    evaluator.approximate(&point.values, |posterior| {
        for scale in [1.0, 0.5, 0.25, 0.0] {
            let values = Vec::from_iter(normal.iter().map(|own| scale * own));
            let log_ratio = posterior.exact_draw(&values, &mut Draw::default(), None)?;
            point.noise = Noise { values, log_ratio };
            point.log_density = posterior.log_marginal_likelihood() + log_prior + log_ratio;
            if log_ratio > LEAST_RATIO.0 * count as f64 + LEAST_RATIO.1 {
                break;
            }
        }
        Ok(())
    })
}

/// Whether saved noise still makes the draw that it made, which a rewritten model's need not.
pub(super) fn is_current(evaluator: &Evaluator<'_, '_>, point: &Point) -> Result<bool> {
    let Noise { values, log_ratio } = &point.noise;
    let same = |posterior: &mut Posterior<'_>| {
        Ok((posterior.exact_draw(values, &mut Draw::default(), None)? - log_ratio).abs() < 0.01)
    };
    Ok(values.len() == evaluator.target.model.len()
        && evaluator.approximate(&point.values, same)?)
}
