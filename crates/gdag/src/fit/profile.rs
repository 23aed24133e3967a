//! Intervals from the profile of the likelihood.

use super::{Fit, Target, explain};
use crate::{Result, Solver};

impl Fit<'_> {
    /// The 95% profile interval of a `function` of the parameters: the values at which the highest
    /// likelihood is within 1.92 of the maximum. An end that the data do not set is infinite.
    ///
    /// The model must [be at](super::Estimates::assign_to) its maximum likelihood. The function
    /// should have no bounds, as the logarithm of a standard deviation has none. Its rough
    /// `standard_error` saves evaluations; if there is none, give 1.
    ///
    /// # Errors
    /// As for [`Fit::maximise_likelihood`], and on cancellation.
    ///
    /// # Examples
    /// ```
    /// use gdag::{Fit, Model, Prior, Sd};
    ///
    /// let mut model = Model::new();
    /// let mean = model.parameter("mean", Prior::flat());
    /// model.observe(3.0, mean, Sd(1.0));
    /// Fit::new(&model).maximise_likelihood()?.assign_to(&mut model)?;
    ///
    /// let [lower, upper] = Fit::new(&model).profile(|values| values[mean.index()], 1.0)?;
    /// assert!((lower - 1.04).abs() < 0.01 && (upper - 4.96).abs() < 0.01);
    /// # Ok::<(), gdag::Error>(())
    /// ```
    pub fn profile(
        mut self,
        function: impl Fn(&[f64]) -> f64,
        standard_error: f64,
    ) -> Result<[f64; 2]> {
        self.profile_of(&function, standard_error)
    }

    // Not generic, so that the work is compiled here and not in the caller's crate.
    fn profile_of(
        &mut self,
        function: &dyn Fn(&[f64]) -> f64,
        standard_error: f64,
    ) -> Result<[f64; 2]> {
        let (model, maximiser, mut own_solver) = (self.model, self.maximiser, Solver::new());
        let solver = self.solver.take().unwrap_or(&mut own_solver);
        solver.approximation = self.approximation.unwrap_or_default();
        let (mut likelihood, start) = self.objective(solver, Target::Likelihood)?;
        let (free, holds) = (
            likelihood.select(&Vec::from_iter(model.parameters())),
            likelihood.holds(),
        );
        let of_free = |values: &[f64]| function(&holds.complete(values));
        let found = maximiser.profile(&mut likelihood, &start, &of_free, standard_error);
        found.map_err(|error| explain(error, model, &free))
    }
}
