//! The one thing that this crate knows about a model.

use crate::{Landscape, Probe};

/// A log density, or a log likelihood, of a few parameters, with its exact gradient.
pub trait LogDensity {
    /// Why an evaluation can fail.
    type Error;

    /// Returns the log density at `values` and writes its derivatives into `gradient`.
    ///
    /// # Errors
    /// Whatever stops the evaluation; see [`is_recoverable`](Self::is_recoverable).
    fn evaluate(&mut self, values: &[f64], gradient: &mut [f64]) -> Result<f64, Self::Error>;

    /// Like [`evaluate`](Self::evaluate), but may also fill the empty `information` with a positive
    /// definite estimate of minus the Hessian, by rows. A rough one already shortens a search.
    ///
    /// # Errors
    /// The same.
    fn evaluate_informed(
        &mut self,
        values: &[f64],
        gradient: &mut [f64],
        information: &mut Vec<f64>,
    ) -> Result<f64, Self::Error> {
        information.clear();
        self.evaluate(values, gradient)
    }

    /// Where other maxima may lie, seen from one at these `values`. Without a landscape, a search
    /// ends at the first maximum.
    ///
    /// # Errors
    /// The same.
    fn landscape(&mut self, _values: &[f64]) -> Result<Option<Landscape>, Self::Error> {
        Ok(None)
    }

    /// A cheap look at the density, which need not be accurate. It may move the `values` uphill.
    ///
    /// # Errors
    /// The same.
    fn probe(&mut self, values: &mut [f64]) -> Result<Probe, Self::Error> {
        let log_density = self.evaluate(values, &mut vec![0.0; values.len()])?;
        Ok(Probe {
            log_density,
            fit: None,
        })
    }

    /// Lets the next evaluation be off by about `error`, as one far from the maximum may be.
    fn loosen(&mut self, _error: f64) {}

    /// Whether the last evaluation made use of that.
    fn was_rough(&self) -> bool {
        false
    }

    /// The shortest step in a search coordinate over which the gradient may be differenced. One that
    /// is the result of an iteration needs a longer step than an exact one.
    fn least_difference(&self) -> f64 {
        0.0
    }

    /// Whether `error` condemns only the point that caused it, so that a search may go on.
    fn is_recoverable(error: &Self::Error) -> bool
    where
        Self: Sized;

    /// Whether `error` asks a search to end with the best that it has found.
    fn is_cancellation(_error: &Self::Error) -> bool
    where
        Self: Sized,
    {
        false
    }
}
