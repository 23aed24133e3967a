//! Minimising `ℓ` with a general optimiser, which knows nothing of the closed form.

use gdag_infer::{Convergence, LogDensity, MaximiseError, Maximiser, Support};
use gdag_sparse::Cancellation;

use super::{Error, Likelihood, Result};

/// The optimiser measures the whole curvature, in a dense matrix.
const MOST_PARAMETERS: usize = 3_000;

/// Where a general optimiser ended.
#[derive(Clone, Debug)]
pub struct Search {
    /// The best parameters found.
    pub theta: Vec<f64>,
    /// Why the search ended.
    pub convergence: Convergence,
    /// The least `ℓ` so far, after each evaluation.
    pub trace: Vec<f64>,
}

impl Likelihood {
    /// Minimises `ℓ` from `start` by L-BFGS, in at most so many `evaluations`.
    ///
    /// This is for checking and teaching, with up to 3,000 parameters.
    /// [`Estimator::fit`](super::Estimator::fit) finds the same point directly, or says why there
    /// is none.
    pub fn minimise(&mut self, start: &[f64], evaluations: usize) -> Result<Search> {
        self.minimise_until(start, evaluations, &Cancellation::new())
    }

    /// The same as [`minimise`](Self::minimise), but `cancellation` can stop it.
    pub fn minimise_until(
        &mut self,
        start: &[f64],
        evaluations: usize,
        cancellation: &Cancellation,
    ) -> Result<Search> {
        if start.len() > MOST_PARAMETERS {
            return Err(Error::InvalidArgument(format!(
                "the optimiser takes at most {MOST_PARAMETERS} parameters; use the closed form"
            )));
        }
        let maximiser = Maximiser {
            tolerance: 1e-10,
            evaluation_limit: evaluations,
            ..Maximiser::default()
        };
        let start: Vec<_> = start.iter().map(|&value| (Support::Real, value)).collect();
        let mut traced = Traced {
            likelihood: self,
            cancellation,
            trace: Vec::new(),
        };
        match maximiser.maximise(&mut traced, &start) {
            Ok(maximum) => Ok(Search {
                theta: maximum.values,
                convergence: maximum.convergence,
                trace: traced.trace,
            }),
            Err(MaximiseError::Density(error)) => Err(error),
            Err(error) => Err(Error::InvalidArgument(error.to_string())),
        }
    }
}

struct Traced<'a> {
    likelihood: &'a mut Likelihood,
    cancellation: &'a Cancellation,
    trace: Vec<f64>,
}

impl LogDensity for Traced<'_> {
    type Error = Error;

    fn evaluate(&mut self, theta: &[f64], gradient: &mut [f64]) -> Result<f64> {
        self.cancellation.check()?;
        let value = self.likelihood.value_and_gradient(theta, gradient)?;
        let least = self.trace.last().map_or(value, |least| least.min(value));
        self.trace.push(least);
        gradient.iter_mut().for_each(|slope| *slope = -*slope);
        Ok(-value)
    }

    fn is_recoverable(error: &Error) -> bool {
        matches!(error, Error::InvalidArgument(_))
    }
}
