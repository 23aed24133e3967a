//! What a run returns.

use gdag_infer::sample::Statistics;
use gdag_infer::{Draws, Summary};

use super::averages::{Averages, Sums};
use super::prepare::State;
use super::sampler::Method;
use crate::{Error, Result};

/// The result of a [`Sampler`](super::Sampler). Read its [summary](Self::summary) before relying on it.
#[derive(Clone, Debug, PartialEq)]
pub struct Samples {
    draws: Draws,
    statistics: Vec<Statistics>,
    nodes: Averages,
    expressions: Averages,
    method: Method,
    warmup: usize,
    evaluations: Evaluations,
}

/// How often a run evaluated the likelihood to move its chains, from the search for the mode on.
///
/// Latent nodes add one evaluation to each draw of NUTS, and at most one to a draw that takes
/// several independence proposals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Evaluations {
    /// Without the gradient: one factorisation each.
    pub likelihoods: u64,
    /// With the gradient, which takes about three times as long.
    pub gradients: u64,
}

impl Samples {
    pub(super) fn new(state: State, names: Vec<String>) -> Result<Self> {
        let chains = || state.chains.iter();
        let (mut likelihoods, mut gradients) = (state.likelihoods, state.gradients);
        let moving: u64 = chains().map(|chain| chain.evaluations).sum();
        match state.method {
            Method::Nuts => gradients += moving,
            _ => likelihoods += moving,
        }
        let values = chains().flat_map(|chain| &chain.values).copied().collect();
        Ok(Self {
            draws: Draws::new(names, chains().len(), values)
                .map_err(|error| Error::InvalidArgument(error.to_string()))?,
            statistics: chains()
                .flat_map(|chain| &chain.statistics)
                .copied()
                .collect(),
            nodes: Sums::pool(chains().map(|chain| &chain.nodes)),
            expressions: Sums::pool(chains().map(|chain| &chain.expressions)),
            method: state.method,
            warmup: state.warmup,
            evaluations: Evaluations {
                likelihoods,
                gradients,
            },
        })
    }

    /// The draws of the parameters, in the order of their declaration, and then those of the
    /// [recorded](super::Sampler::record) variables.
    pub fn draws(&self) -> &Draws {
        &self.draws
    }

    /// Computes estimates and diagnostics of all variables, and a verdict on the run.
    pub fn summary(&self) -> Summary {
        Summary::new(&self.draws).with_statistics(&self.statistics)
    }

    /// What the sampler did for each draw, one chain after another.
    pub fn statistics(&self) -> &[Statistics] {
        &self.statistics
    }

    /// The mean and variance of every node, by [index](crate::Node::index). They are empty unless
    /// [asked for](super::Sampler::average_nodes).
    pub fn node_averages(&self) -> &Averages {
        &self.nodes
    }

    /// The mean and variance of each [averaged](super::Sampler::average) expression, in order.
    pub fn expression_averages(&self) -> &Averages {
        &self.expressions
    }

    /// The method that ran, which is never [`Method::Automatic`].
    pub fn method(&self) -> Method {
        self.method
    }

    /// The iterations that each chain discarded.
    pub fn warmup(&self) -> usize {
        self.warmup
    }

    /// The work that the run took.
    pub fn evaluations(&self) -> Evaluations {
        self.evaluations
    }
}
