//! Finding the estimates of a regression's parameters.

use gdag::{Estimates, Fit, Solver, Trial};

use super::{Fitted, Summary, intervals};
use crate::{Regression, Result};

impl Regression {
    /// Estimates the parameters by REML, or by their posterior mode if any was given a prior.
    ///
    /// # Errors
    /// If `solver` fails or is cancelled. Failure to converge is no error: see [`Summary::converged`].
    pub fn fit(self, solver: Solver) -> Result<Fitted> {
        self.fit_with_progress(solver, |_| ())
    }

    /// [`Self::fit`], calling `progress` after each evaluation of the likelihood.
    pub fn fit_with_progress(
        self,
        mut solver: Solver,
        mut progress: impl FnMut(Trial<'_>) + Send,
    ) -> Result<Fitted> {
        let fit = Fit::new(&self.model)
            .solver(&mut solver)
            .progress(&mut progress);
        let estimates = match self.parameters.have_priors {
            true => fit.maximise_posterior()?,
            false => fit.maximise_likelihood()?,
        };
        if let Some(refined) = self.refined(estimates.values())? {
            return refined.fit_with_progress(solver, progress);
        }
        self.fitted(estimates, solver)
    }

    /// The fit with these `estimates`, which were just found or were saved.
    pub(super) fn fitted(mut self, estimates: Estimates, mut solver: Solver) -> Result<Fitted> {
        estimates.assign_to(&mut self.model)?;
        let mut parameters = Vec::new();
        for report in &self.parameters.reports {
            parameters.extend(intervals::estimate(report, &self.model, &estimates)?);
        }
        let mut posterior = solver.posterior(&self.model)?;
        let summary = Summary::new(&self, &estimates, parameters, &mut posterior)?;
        Ok(Fitted {
            regression: self,
            solver,
            summary,
            values: estimates.values().to_vec(),
            estimates,
            prediction: None,
        })
    }
}
