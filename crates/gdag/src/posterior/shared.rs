//! A posterior that owns what it needs, for a service to keep and to share among threads.

use std::fmt;
use std::sync::Arc;

use rand::Rng;

use super::{Gradient, Posterior};
use crate::{Accuracy, Draw, Linear, Model, Result, Solver};

/// A [`Posterior`] that owns its solver and its model, and answers any number of threads at once.
///
/// The first question that needs the variances computes them, on threads of its own, while others
/// that need them wait. No answer depends on what else was asked.
///
/// ```
/// use gdag::{Model, Sd, Solver};
///
/// let mut model = Model::new();
/// let level = model.latent(10.0, Sd(2.0));
/// let reading = model.observe(14.0, level, Sd(2.0));
/// let posterior = Solver::new().into_posterior(model)?;
/// let variance = std::thread::scope(|scope| scope.spawn(|| posterior.variance(level)).join());
/// assert!((variance.unwrap()? - 2.0).abs() < 1e-12);
///
/// // The next posterior shares the analysis, and the last one still answers meanwhile.
/// let mut model = posterior.model().clone();
/// model.set_value(reading, 18.0)?;
/// let next = posterior.solver().into_posterior(model)?;
/// assert!((next.mean(level)? - posterior.mean(level)? - 2.0).abs() < 1e-12);
/// # Ok::<(), gdag::Error>(())
/// ```
pub struct SharedPosterior {
    solver: Solver,
    model: Arc<Model>,
}

impl Solver {
    /// Conditions `model` as [`Self::posterior`] does, and keeps it.
    pub fn into_posterior(mut self, model: impl Into<Arc<Model>>) -> Result<SharedPosterior> {
        let model = model.into();
        self.posterior(&model)?;
        Ok(SharedPosterior {
            solver: self,
            model,
        })
    }
}

impl fmt::Debug for SharedPosterior {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.borrow().fmt(f)
    }
}

impl SharedPosterior {
    /// The model that was conditioned.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// A solver with the same settings and analysis.
    pub fn solver(&self) -> Solver {
        self.solver.clone()
    }

    /// This posterior, for code that takes a [`Posterior`]. It costs nothing, and each thread may
    /// have one.
    #[allow(clippy::should_implement_trait)] // As `RefCell::borrow`, it returns a view.
    pub fn borrow(&self) -> Posterior<'_> {
        self.solver.last_posterior(&self.model, true)
    }

    /// See [`Posterior::log_marginal_likelihood`].
    pub fn log_marginal_likelihood(&self) -> f64 {
        self.borrow().log_marginal_likelihood()
    }

    /// See [`Posterior::accuracy`].
    pub fn accuracy(&self) -> Accuracy {
        self.borrow().accuracy()
    }

    /// See [`Posterior::mean`].
    pub fn mean(&self, expression: impl Linear) -> Result<f64> {
        self.borrow().mean(expression)
    }

    /// See [`Posterior::means`].
    pub fn means(&self) -> Vec<f64> {
        self.borrow().means()
    }

    /// See [`Posterior::variance`].
    pub fn variance(&self, expression: impl Linear) -> Result<f64> {
        self.borrow().variance(expression)
    }

    /// See [`Posterior::variances`].
    pub fn variances(&self) -> Result<Vec<f64>> {
        self.borrow().variances()
    }

    /// See [`Posterior::variances_of`].
    pub fn variances_of<L: Linear>(
        &self,
        count: usize,
        expression: impl Fn(usize) -> L + Sync,
    ) -> Result<Vec<f64>> {
        self.borrow().variances_of(count, expression)
    }

    /// See [`Posterior::covariance`].
    pub fn covariance(&self, a: impl Linear, b: impl Linear) -> Result<f64> {
        self.borrow().covariance(a, b)
    }

    /// See [`Posterior::sample`].
    pub fn sample(&self, rng: &mut (impl Rng + ?Sized)) -> Result<Draw> {
        self.borrow().sample(rng)
    }

    /// See [`Posterior::samples`].
    pub fn samples(&self, count: usize, rng: &mut (impl Rng + ?Sized)) -> Result<Vec<Draw>> {
        self.borrow().samples(count, rng)
    }

    /// See [`Posterior::log_density`].
    pub fn log_density(&self, values: &[f64]) -> Result<f64> {
        self.borrow().log_density(values)
    }

    /// See [`Posterior::gradient`].
    pub fn gradient(&self) -> Result<Gradient> {
        self.borrow().gradient()
    }
}
