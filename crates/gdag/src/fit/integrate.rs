//! The posterior of the parameters, from a fixed design in place of chains.

use gdag_infer::sample::{Design, Priors};

use super::{Estimates, Fit, Target, explain};
use crate::{Error, Result, Solver};

/// The search for the modes may leave this much log density.
const TOLERANCE: f64 = 0.01;
/// A model is cheap if so many evaluations go unnoticed.
const CHEAP: usize = 100;

impl Fit<'_> {
    /// Integrates over the posterior of the parameters, as INLA does. Returns its mode, roughly and
    /// without standard errors, and weighted values over which to average any other answer.
    ///
    /// A small model gets thousands of evaluations. A large one gets two for each parameter, if
    /// those show its posterior to be nearly normal, and otherwise some hundreds. The result is the
    /// same each time, and says whether it [can be relied on](Design::is_reliable).
    ///
    /// # Errors
    /// As for [`Fit::maximise_posterior`], and if the posterior is improper.
    ///
    /// # Examples
    /// ```
    /// use gdag::{Fit, Model, Precision, Prior};
    ///
    /// let mut model = Model::new();
    /// let precision = model.parameter("precision", Prior::gamma(2.0, 1.0));
    /// for value in [1.0, -1.0, 2.0, 0.0] {
    ///     model.observe(value, 0.0, Precision(precision));
    /// }
    ///
    /// // The posterior is gamma(4, 4).
    /// let (_, design) = Fit::new(&model).integrate()?;
    /// let mean: f64 = design.points.iter().map(|(weight, values)| weight * values[0]).sum();
    /// assert!(design.is_reliable() && (mean - 1.0).abs() < 0.03);
    /// # Ok::<(), gdag::Error>(())
    /// ```
    pub fn integrate(mut self) -> Result<(Estimates, Design)> {
        let (model, mut own_solver) = (self.model, Solver::new());
        if model.maximises() {
            let problem =
                "a model that maximises over its fixed effects has no posterior to integrate";
            return Err(Error::InvalidArgument(problem.into()));
        }
        let solver = self.solver.take().unwrap_or(&mut own_solver);
        (self.maximiser.tolerance, self.maximiser.standard_errors) = (TOLERANCE, false);
        let estimates = self.search(solver, Target::Posterior)?;

        let (mut likelihood, _) = self.objective(solver, Target::Likelihood)?;
        likelihood.density.count_from(estimates.evaluations());
        likelihood.density.marginal.start = estimates.start.clone();
        let is_cheap = likelihood.density.marginal.free_probes() >= CHEAP;
        let free = likelihood.select(&Vec::from_iter(model.parameters()));
        let priors = free.iter().map(|&own| model.parameter_prior(own).cloned());
        let priors = Priors(priors.collect::<Result<_>>()?);
        let starts = Vec::from_iter(
            estimates
                .starts(model)
                .map(|values| likelihood.select(values)),
        );
        let modes = priors
            .modes(&mut likelihood, &starts)
            .map_err(|error| explain(error, model, &free))?;
        if let Some(index) = modes[0].improper {
            return Err(Error::InvalidParameter {
                name: model.parameter_name(free[index])?.into(),
                problem:
                    "the data do not bound it, so its posterior is improper; give it a proper prior"
                        .into(),
            });
        }
        let mut design = priors.design(&mut likelihood, &modes, is_cheap)?;
        for (_, values) in design.points.iter_mut().chain(&mut design.draws) {
            *values = likelihood.complete(values);
        }
        Ok((estimates, design))
    }
}
