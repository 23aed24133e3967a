//! What the user asks of a run.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use rand::Rng;
use serde::{Deserialize, Serialize};

use super::gibbs::{Given, Update};
use super::monitor::{Progress, Report};
use super::records::Records;
use super::{Samples, run};
use crate::{Error, Linear, Model, Parameter, Result, Solver};

const MOST_CHAINS: usize = 1_000;

/// How a chain moves the parameters. All methods have the same posterior.
// Checkpoints hold a variant by its position, so new ones go last.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Method {
    /// [`Self::Independence`] if a trial shows that its proposals fit the posterior, and
    /// [`Self::Nuts`] otherwise.
    #[default]
    Automatic,
    /// Metropolis on the marginal posterior, with proposals from a mixture that is fitted to its
    /// modes and tails. An iteration is one factorisation, or several if the mixture fits less well.
    Independence,
    /// Adaptive random-walk Metropolis on the marginal posterior. An iteration is one factorisation.
    RandomWalk,
    /// The no-U-turn sampler on the marginal posterior. An iteration is a few gradients.
    Nuts,
    /// Data augmentation: draws all latent nodes given the parameters, and then each parameter given
    /// those. An iteration is one factorisation.
    Gibbs,
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Automatic => "automatic",
            Self::Independence => "independence Metropolis",
            Self::RandomWalk => "random-walk Metropolis",
            Self::Nuts => "NUTS",
            Self::Gibbs => "Gibbs",
        })
    }
}

/// Samples a model's parameters, and on request its latent nodes.
///
/// The draws are of the exact posterior, with [families](crate::Family) too. Nodes that a fit would
/// [maximise over](Model::maximise_over) are drawn like the others.
///
/// The chains run in the current rayon pool. The seed decides every draw, whatever the number of
/// threads. See the [module](super) for an example.
#[must_use = "a sampler does nothing until it is run"]
pub struct Sampler<'a> {
    pub(super) model: &'a Model,
    pub(super) solver: Option<&'a mut Solver>,
    pub(super) options: Options,
    pub(super) records: Records,
    pub(super) updates: Vec<Update<'a>>,
    pub(super) progress: Option<Report<'a>>,
    pub(super) checkpoint: Option<PathBuf>,
    pub(super) checkpoint_interval: Duration,
}

/// The settings that decide the draws.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Options {
    pub method: Method,
    pub chains: usize,
    pub seed: u64,
    pub warmup: Option<usize>,
    pub target_acceptance: f64,
}

impl<'a> Sampler<'a> {
    /// Four chains of the [automatic](Method::Automatic) method, with the seed 0. The search for the
    /// posterior starts at the model's current values.
    pub fn new(model: &'a Model) -> Self {
        Self {
            model,
            solver: None,
            options: Options {
                method: Method::default(),
                chains: 4,
                seed: 0,
                warmup: None,
                target_acceptance: 0.9,
            },
            records: Records::default(),
            updates: Vec::new(),
            progress: None,
            checkpoint: None,
            checkpoint_interval: Duration::from_secs(60),
        }
    }

    /// Sets how the chains move.
    pub fn method(mut self, method: Method) -> Self {
        self.options.method = method;
        self
    }

    /// Sets the number of chains, from 1 to 1,000.
    pub fn chains(mut self, chains: usize) -> Self {
        self.options.chains = chains;
        self
    }

    /// Sets the seed, from which each chain gets a random stream of its own.
    pub fn seed(mut self, seed: u64) -> Self {
        self.options.seed = seed;
        self
    }

    /// Sets how many iterations each chain makes, and discards, before its first draw. The default
    /// is 1,000 for Gibbs and the random walk, 300 for NUTS, and 25 for independence proposals.
    pub fn warmup(mut self, iterations: usize) -> Self {
        self.options.warmup = Some(iterations);
        self
    }

    /// Sets the acceptance probability that NUTS tunes its step size for. The default is 0.9. A
    /// higher one takes more steps, and cures divergences.
    pub fn target_acceptance(mut self, probability: f64) -> Self {
        self.options.target_acceptance = probability;
        self
    }

    /// Uses `solver`, with its analysis, tolerance and cancellation. Its memory limit covers all
    /// chains together: fewer then run at once.
    pub fn solver(mut self, solver: &'a mut Solver) -> Self {
        self.solver = Some(solver);
        self
    }

    /// Keeps every draw of a node, a linear expression or a [derived](Model::derive) value, as a
    /// variable after the parameters.
    pub fn record(mut self, name: impl Into<String>, expression: impl Linear) -> Self {
        self.records.names.push(name.into());
        self.records.variables.push(self.model, expression);
        self
    }

    /// Finds the posterior mean and variance of every node, as [`Samples::node_averages`], without
    /// keeping their draws.
    pub fn average_nodes(mut self) -> Self {
        self.records.averages_nodes = true;
        self
    }

    /// Finds the posterior mean and variance of each of these `expressions`, as
    /// [`Samples::expression_averages`], without keeping their draws. Further calls add to them.
    pub fn average(mut self, expressions: impl IntoIterator<Item = impl Linear>) -> Self {
        for expression in expressions {
            self.records.averaged.push(self.model, expression);
        }
        self
    }

    /// Gives [Gibbs](Method::Gibbs) your own update of these `parameters`, in place of its own.
    ///
    /// `update` returns their new values, and must leave their distribution given all nodes and all
    /// other parameters unchanged. It should keep no state and use no other randomness, or seeds and
    /// checkpoints will not reproduce the run.
    ///
    /// # Examples
    /// ```
    /// use gdag::rand_distr::{Distribution, Normal};
    /// use gdag::sampling::{Method, Sampler};
    /// use gdag::{Model, Prior, Sd};
    ///
    /// let mut model = Model::new();
    /// let mean = model.parameter("mean", Prior::flat());
    /// let level = model.latent(mean, Sd(2.0));
    /// model.observe(5.0, level, Sd(1.0));
    ///
    /// let samples = Sampler::new(&model)
    ///     .method(Method::Gibbs)
    ///     .update([mean], |given, rng| [Normal::new(given[level], 2.0).unwrap().sample(rng)])
    ///     .run(1_000)?;
    /// assert!((samples.summary().get("mean").unwrap().mean - 5.0).abs() < 0.2);
    /// # Ok::<(), gdag::Error>(())
    /// ```
    pub fn update<const N: usize>(
        mut self,
        parameters: [Parameter; N],
        update: impl Fn(Given<'_>, &mut dyn Rng) -> [f64; N] + Send + Sync + 'a,
    ) -> Self {
        self.updates.push(Update {
            parameters: parameters.to_vec(),
            function: Box::new(move |given, rng| update(given, rng).to_vec()),
        });
        self
    }

    /// Calls `report` after each evaluation and iteration, from one of the pool's threads at a time.
    /// It must not use that pool.
    pub fn progress(mut self, report: impl FnMut(Progress) + Send + 'a) -> Self {
        self.progress = Some(Box::new(report));
        self
    }

    /// Saves the run to `path` as it goes and when it stops, and resumes from there if the file
    /// exists. The draws are those of a run that never stopped. Ask for more to extend a finished run.
    /// No other run can use the file meanwhile.
    pub fn checkpoint(mut self, path: impl Into<PathBuf>) -> Self {
        self.checkpoint = Some(path.into());
        self
    }

    /// Sets how often each chain saves itself to the checkpoint. The default is once a minute.
    pub fn checkpoint_interval(mut self, interval: Duration) -> Self {
        self.checkpoint_interval = interval;
        self
    }

    /// Runs each chain until it has so many `draws`.
    ///
    /// # Errors
    /// If a prior or a setting is invalid, the model cannot be evaluated at its current values, the
    /// posterior is plainly improper, the checkpoint is another run's, or a later error is not
    /// [recoverable](Error::is_recoverable). Failure to converge is no error: see
    /// [`Samples::summary`].
    pub fn run(self, draws: usize) -> Result<Samples> {
        self.check(draws)?;
        let integrated = self.model.maximises().then(|| self.model.integrating());
        let model = integrated.as_ref().unwrap_or(self.model);
        // From outside the pool, every parallel loop of a small model would wake another thread.
        rayon::scope(|_| run::run(Sampler { model, ..self }, draws))
    }

    fn check(&self, draws: usize) -> Result<()> {
        self.model.check()?;
        let Options {
            method,
            chains,
            target_acceptance,
            ..
        } = self.options;
        let problem = if !(1..=MOST_CHAINS).contains(&chains) {
            format!("{chains} chains were asked for; expected 1 to {MOST_CHAINS}")
        } else if draws == 0 {
            "0 draws were asked for; expected at least 1".into()
        } else if !(target_acceptance > 0.0 && target_acceptance < 1.0) {
            format!("the target acceptance is {target_acceptance}; expected between 0 and 1")
        } else if !self.updates.is_empty() && method != Method::Gibbs {
            "only Gibbs sampling takes updates of your own; choose `Method::Gibbs`".into()
        } else {
            return self.records.check(self.model);
        };
        Err(Error::InvalidArgument(problem))
    }
}
