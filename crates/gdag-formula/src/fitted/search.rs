//! Finding the estimates of a regression's parameters.

use gdag::{Design, Estimates, Fit, Solver, Trial};

use super::linear::Inference;
use super::{Fitted, Summary};
use crate::{Regression, Result};

/// An autoregression of a higher order than its data need creeps towards a pure wave at each peak of
/// their periodogram, without end. So beyond this order an ascent has only so many evaluations a parameter.
const LONG_MEMORY: usize = 8;
const PATIENCE: usize = 8;

impl Regression {
    /// Estimates the parameters by REML or ML, or by their posterior mode if any was given a prior.
    ///
    /// # Errors
    /// If `solver` fails or is cancelled. Failure to converge is no error: see [`Summary::converged`].
    pub fn fit(self, solver: Solver) -> Result<Fitted> {
        self.fit_with_progress(solver, |_| ())
    }

    /// [`Self::fit`], calling `progress` after each evaluation of the likelihood.
    pub fn fit_with_progress(
        mut self,
        mut solver: Solver,
        mut progress: impl FnMut(Trial<'_>) + Send,
    ) -> Result<Fitted> {
        self.maximise_fixed_effects();
        let fit = self.search(&mut solver, &mut progress);
        let estimates = match self.parameters.have_priors {
            true => fit.maximise_posterior(),
            false => fit.maximise_likelihood(),
        };
        let estimates = estimates.map_err(|error| self.explain(error))?;
        if let Some(refined) = self.refined(estimates.values())? {
            return refined.fit_with_progress(solver, progress);
        }
        self.fitted(estimates, None, solver)
    }

    /// Averages the effects and every later prediction over the posterior of the parameters, which
    /// have the priors of [sampling](Self::sample). It takes about twice as long as a large fit.
    ///
    /// # Errors
    /// As for [`Self::fit`], and if the posterior is improper. An integration that fails its own
    /// check is no error: see [`Summary::converged`].
    pub fn integrate(self, solver: Solver) -> Result<Fitted> {
        self.integrate_with_progress(solver, |_| ())
    }

    /// [`Self::integrate`], calling `progress` after each evaluation of the likelihood.
    pub fn integrate_with_progress(
        self,
        mut solver: Solver,
        mut progress: impl FnMut(Trial<'_>) + Send,
    ) -> Result<Fitted> {
        let integrated = self.search(&mut solver, &mut progress).integrate();
        let (estimates, design) = integrated.map_err(|error| self.explain(error))?;
        if let Some(refined) = self.refined(estimates.values())? {
            return refined.integrate_with_progress(solver, progress);
        }
        self.fitted(estimates, Some(design), solver)
    }

    /// A fit of the model, with the user's holds.
    pub(super) fn search<'a>(
        &'a self,
        solver: &'a mut Solver,
        progress: impl FnMut(Trial<'_>) + Send + 'a,
    ) -> Fit<'a> {
        let model = self.estimated().0;
        let mut fit = Fit::new(model)
            .solver(solver)
            .progress(progress)
            .watch(&self.fixed_nodes());
        if self.parameters.longest_memory > LONG_MEMORY {
            fit = fit.ascent_limit(PATIENCE * (model.parameters().len() + LONG_MEMORY));
        }
        if self.formula().likelihood.is_laplace {
            fit = fit.laplace();
        }
        let holds = self.parameters.holds.iter();
        let parameters = Vec::from_iter(model.parameters());
        holds.fold(fit, |fit, &(own, value)| {
            fit.hold(parameters[own.index()], value)
        })
    }

    pub(super) fn inference<'a>(
        &'a self,
        estimates: &'a Estimates,
        design: Option<&'a Design>,
        solver: &'a mut Solver,
    ) -> Inference<'a> {
        Inference {
            model: self.estimated().0,
            is_student: !self.model.has_families() && !self.model.maximises(),
            solver,
            estimates,
            design,
        }
    }

    /// The fit with these `estimates` and any `design`, which were just found or were saved.
    pub(super) fn fitted(
        mut self,
        mut estimates: Estimates,
        design: Option<Design>,
        mut solver: Solver,
    ) -> Result<Fitted> {
        if design.is_none() {
            self.maximise_fixed_effects();
        }
        if self.collapsed.is_some() {
            estimates = estimates.record().restore(&self.model)?;
        }
        estimates.assign_to(&mut self.model)?;
        solver = solver.approximation(
            estimates
                .approximation()
                .map(|own| own.method)
                .unwrap_or_default(),
        );
        let summary = Summary::new(
            &self,
            self.inference(&estimates, design.as_ref(), &mut solver),
        )?;
        Ok(Fitted {
            design,
            regression: self,
            solver,
            summary,
            values: estimates.values().to_vec(),
            estimates,
            prediction: None,
        })
    }
}
