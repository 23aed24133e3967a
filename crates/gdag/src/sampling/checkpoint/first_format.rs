//! Checkpoints of format 1. These types are frozen: they are that format.
//!
//! Its hashes were of one release's graph, and so prove nothing now. But it holds the log density of
//! every draw, which is witness enough. Its tuning is left behind, and the chains warm up again from
//! where they stood.

use gdag_infer::sample::Statistics;
use rand_xoshiro::Xoshiro256PlusPlus;
use serde::Deserialize;

use super::Refusal;
use super::witness::{self, Height};
use crate::sampling::evaluator::Evaluator;
use crate::sampling::prepare::Origin;
use crate::sampling::sampler::{Method, Options};
use crate::{Error, Result};

/// The bytes of the two hashes, which come before the run.
pub(super) const HASHES: usize = 16;

#[derive(Deserialize)]
pub(super) struct Run {
    pub method: Method,
    pub warmup: usize,
    _evaluations: (u64, u64),
    chains: Vec<Chain>,
}

#[derive(Deserialize)]
struct Chain {
    rng: Xoshiro256PlusPlus,
    kernel: Kernel,
    parameters: Vec<f64>,
    _seed_and_moves: (u64, Option<u64>),
    _iterations: usize,
    evaluations: u64,
    values: Vec<f64>,
    statistics: Vec<Statistics>,
    _sums: [Sums; 2],
}

type Ellipsoid = (Vec<f64>, Vec<Vec<f64>>);
type Stride = (f64, f64, u64);
type Moments = (f64, Vec<f64>, Vec<Vec<f64>>);
type Sums = (f64, Vec<f64>, Vec<f64>, f64, Vec<f64>);
/// A digest, a log density and a gradient.
type Evaluation = (u64, Option<f64>, Vec<f64>);

#[derive(Deserialize)]
enum Kernel {
    Metropolis {
        _position: Vec<f64>,
        log_density: f64,
        _tuning: (Ellipsoid, Stride, f64, usize, Moments),
    },
    Nuts {
        _ellipsoid: Ellipsoid,
        start: Vec<f64>,
        _settings: (usize, f64, u64),
        journal: Option<Vec<Evaluation>>,
    },
    Gibbs {
        _strides: Vec<Stride>,
        log_density: f64,
    },
}

impl Run {
    /// Where each chain goes on from, unless the run is not this one.
    pub fn origins(
        self,
        evaluator: &Evaluator<'_, '_>,
        options: Options,
        refuse: impl Fn(Refusal) -> Error,
    ) -> Result<Vec<Origin>> {
        let target = evaluator.target;
        let (count, recorded) = (target.priors.0.len(), target.records.names.len());
        let is_alike = self.chains.len() == options.chains
            && [self.method, Method::Automatic].contains(&options.method)
            && options.warmup.is_none_or(|warmup| warmup == self.warmup);
        if !is_alike {
            return Err(refuse(Refusal::Settings));
        }
        let fits = |chain: &Chain| {
            chain.parameters.len() == count
                && chain.values.len() == (count + recorded) * chain.statistics.len()
        };
        if !self.chains.iter().all(fits) {
            return Err(refuse(Refusal::Model));
        }
        let heights = Vec::from_iter(
            self.chains
                .iter()
                .flat_map(|chain| chain.heights(evaluator)),
        );
        let offset = match witness::offset(evaluator, &heights)? {
            _ if heights.is_empty() => 0.0,
            Some(offset) => offset,
            None => return Err(refuse(Refusal::Model)),
        };
        for row in self
            .chains
            .iter()
            .filter_map(|chain| chain.values.get(..count + recorded))
        {
            if !witness::is_plausible(evaluator, &row[..count], &row[count..])? {
                return Err(refuse(Refusal::Model));
            }
        }
        Ok(self
            .chains
            .into_iter()
            .map(|chain| chain.origin(offset))
            .collect())
    }
}

impl Chain {
    /// Of one point that the kernel knows, and of the first and the last draw.
    fn heights(&self, evaluator: &Evaluator<'_, '_>) -> Vec<Height> {
        let known = match &self.kernel {
            Kernel::Metropolis { log_density, .. } | Kernel::Gibbs { log_density, .. } => {
                Some((self.parameters.clone(), *log_density))
            }
            Kernel::Nuts { start, journal, .. } => {
                let first = journal.iter().flatten().next().and_then(|first| first.1);
                first.map(|log_density| (evaluator.target.priors.values(start), log_density))
            }
        };
        let (count, draws) = (self.parameters.len(), self.statistics.len());
        let drawn = [0, draws.saturating_sub(1)]
            .into_iter()
            .filter(|_| draws > 0)
            .map(|draw| {
                let row = &self.values[draw * (self.values.len() / draws)..];
                (row[..count].to_vec(), self.statistics[draw].log_density)
            });
        let all = known
            .into_iter()
            .chain(drawn)
            .filter(|(_, height)| height.is_finite());
        all.map(|(values, log_density)| Height {
            values,
            log_density,
            error: 0.0,
        })
        .collect()
    }

    fn origin(mut self, offset: f64) -> Origin {
        self.statistics
            .iter_mut()
            .for_each(|draw| draw.log_density += offset);
        Origin {
            rng: self.rng,
            parameters: self.parameters,
            evaluations: self.evaluations,
            values: self.values,
            statistics: self.statistics,
        }
    }
}
