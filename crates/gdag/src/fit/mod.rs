//! Point estimates of a model's parameters, with the latent nodes integrated out.

mod marginal;

use std::fmt;
use std::ops::Index;

use gdag_infer::{Convergence, MaximiseError, Maximiser, Maximum, Standing};

use crate::{Error, Model, Parameter, Result, Solver};
use marginal::Marginal;

/// Estimates a model's parameters from the marginal likelihood and its exact gradient.
///
/// The search starts at the model's current values and finds a local maximum.
///
/// # Examples
/// A level with a flat prior is integrated out, so the estimate is the sample standard deviation:
/// ```
/// use gdag::{Fit, Flat, Model, Prior, Sd, Solver};
///
/// let mut model = Model::new();
/// let sigma = model.parameter("sigma", Prior::flat_positive());
/// let level = model.latent(0.0, Flat);
/// for value in [8.0, 10.0, 12.0] {
///     model.observe(value, level, Sd(sigma));
/// }
///
/// let mut solver = Solver::new();
/// let fit = Fit::new(&model).solver(&mut solver).maximise_likelihood()?;
/// assert!(fit.converged());
/// assert!((fit[sigma] - 2.0).abs() < 1e-3);
///
/// let posterior = solver.posterior_at(&model, fit.values())?;
/// assert!((posterior.mean(level)? - 10.0).abs() < 1e-9);
/// # Ok::<(), gdag::Error>(())
/// ```
#[must_use = "a fit does nothing until it is maximised"]
pub struct Fit<'a> {
    model: &'a Model,
    solver: Option<&'a mut Solver>,
    maximiser: Maximiser,
    progress: Box<dyn FnMut(Trial<'_>) + 'a>,
}

/// One evaluation in the course of a [`Fit`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Trial<'a> {
    /// How many evaluations there have been, this one included.
    pub evaluations: usize,
    /// The values tried, in the order of [`Model::parameters`].
    pub values: &'a [f64],
    /// `None` if the model could not be evaluated there.
    pub log_marginal_likelihood: Option<f64>,
}

impl<'a> Fit<'a> {
    /// A fit of `model` with default settings and a solver of its own.
    pub fn new(model: &'a Model) -> Self {
        Self {
            model,
            solver: None,
            maximiser: Maximiser::default(),
            progress: Box::new(|_| ()),
        }
    }

    /// Uses `solver`, with its settings and cancellation. It keeps its analysis for later calls.
    pub fn solver(mut self, solver: &'a mut Solver) -> Self {
        self.solver = Some(solver);
        self
    }

    /// Stops once less than this much log density is left to gain, which puts each estimate within
    /// about `√(2 gain)` standard errors of the maximum. The default is `1e-6`.
    pub fn tolerance(mut self, gain: f64) -> Self {
        self.maximiser.tolerance = gain;
        self
    }

    /// Gives up, unconverged, after this many evaluations. The default is 2,000.
    pub fn evaluation_limit(mut self, evaluations: usize) -> Self {
        self.maximiser.evaluation_limit = evaluations;
        self
    }

    /// Calls `report` after each evaluation.
    pub fn progress(mut self, report: impl FnMut(Trial<'_>) + 'a) -> Self {
        self.progress = Box::new(report);
        self
    }

    /// Maximises the marginal likelihood within the supports of the priors, ignoring their
    /// densities. Where fixed effects are nodes with flat priors, this is REML.
    ///
    /// # Errors
    /// If a parameter starts on a bound, the model cannot be evaluated at the start, or a later
    /// error is not [recoverable](Error::is_recoverable). Failure to converge is no error: see
    /// [`Estimates::converged`].
    pub fn maximise_likelihood(self) -> Result<Estimates> {
        self.maximise(Target::Likelihood)
    }

    /// Maximises the marginal likelihood times the priors. No Jacobian is added, so this is the
    /// posterior mode of the parameters as they were declared.
    ///
    /// # Errors
    /// As for [`Fit::maximise_likelihood`].
    pub fn maximise_posterior(self) -> Result<Estimates> {
        self.maximise(Target::Posterior)
    }

    fn maximise(self, target: Target) -> Result<Estimates> {
        let (model, tolerance) = (self.model, self.maximiser.tolerance);
        model.check()?;
        if !(tolerance.is_finite() && tolerance > 0.0) {
            return Err(Error::InvalidArgument(format!(
                "a fit's tolerance must be finite and positive, not {tolerance}"
            )));
        }
        let (mut parameters, mut start, mut priors) = (Vec::new(), Vec::new(), Vec::new());
        for parameter in model.parameters() {
            let prior = model.parameter_prior(parameter)?;
            parameters.push((parameter, model.parameter_name(parameter)?.to_owned()));
            start.push((prior.support(), model.get(parameter)?));
            priors.extend((target == Target::Posterior).then_some(prior));
        }
        let mut own_solver = Solver::new();
        let solver = self.solver.unwrap_or(&mut own_solver);
        let mut marginal = Marginal::new(model, solver, priors, self.progress)?;
        let found = self.maximiser.maximise(&mut marginal, &start);
        let maximum = found.map_err(|error| explain(error, &parameters))?;
        Ok(Estimates {
            log_marginal_likelihood: maximum.log_density - marginal.log_prior(&maximum.values),
            target,
            parameters,
            maximum,
        })
    }
}

fn explain(error: MaximiseError<Error>, parameters: &[(Parameter, String)]) -> Error {
    match error {
        MaximiseError::Density(error) => error,
        MaximiseError::StartNotFinite => Error::InvalidArgument(error.to_string()),
        MaximiseError::StartOutside { index } => Error::InvalidParameter {
            name: parameters[index].1.clone(),
            problem: "a fit cannot start on a bound; set a value inside the prior".into(),
        },
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Target {
    Likelihood,
    Posterior,
}

/// The result of a [`Fit`]. Index it by a parameter for its estimate, or print it for a table.
#[derive(Clone, Debug)]
pub struct Estimates {
    target: Target,
    parameters: Vec<(Parameter, String)>,
    maximum: Maximum,
    log_marginal_likelihood: f64,
}

impl Estimates {
    /// The estimates in the order of [`Model::parameters`], ready for [`Solver::posterior_at`].
    pub fn values(&self) -> &[f64] {
        &self.maximum.values
    }

    /// The estimate of `parameter`, or `None` if it belongs to another model.
    pub fn get(&self, parameter: Parameter) -> Option<f64> {
        Some(self.maximum.values[self.position(parameter)?])
    }

    /// Whether `parameter` ended inside its support, on a bound or undetermined. `None` if it
    /// belongs to another model.
    pub fn standing(&self, parameter: Parameter) -> Option<Standing> {
        Some(self.maximum.standings[self.position(parameter)?])
    }

    /// The standard error from the curvature at the maximum. There is none on a bound, where the
    /// curvature is singular, or if the fit did not converge.
    pub fn standard_error(&self, parameter: Parameter) -> Option<f64> {
        self.maximum.standard_error(self.position(parameter)?)
    }

    /// The covariance of two estimates that have standard errors, with any parameter on a bound
    /// held there.
    pub fn covariance(&self, first: Parameter, second: Parameter) -> Option<f64> {
        self.maximum
            .covariance(self.position(first)?, self.position(second)?)
    }

    /// The log marginal likelihood at the estimates, without the parameters' priors.
    pub fn log_marginal_likelihood(&self) -> f64 {
        self.log_marginal_likelihood
    }

    /// Whether the estimates are a maximum. If not, they are only the best point found.
    pub fn converged(&self) -> bool {
        self.maximum.convergence == Convergence::Converged
    }

    /// Why the search ended.
    pub fn convergence(&self) -> Convergence {
        self.maximum.convergence
    }

    /// How often the likelihood and its gradient were evaluated, standard errors included.
    pub fn evaluations(&self) -> usize {
        self.maximum.evaluations
    }

    /// Makes the estimates the current values of `model`.
    ///
    /// # Errors
    /// [`Error::ForeignHandle`] unless `model` is the one that was fitted, or a copy of it.
    pub fn assign_to(&self, model: &mut Model) -> Result<()> {
        let mut estimates = self.parameters.iter().zip(self.values());
        estimates.try_for_each(|(&(parameter, _), &value)| model.set(parameter, value))
    }

    fn position(&self, parameter: Parameter) -> Option<usize> {
        let (own, _) = self.parameters.get(parameter.index())?;
        (*own == parameter).then_some(parameter.index())
    }
}

impl Index<Parameter> for Estimates {
    type Output = f64;

    /// # Panics
    /// If `parameter` belongs to another model. [`Estimates::get`] does not.
    fn index(&self, parameter: Parameter) -> &f64 {
        let position = self.position(parameter);
        &self.maximum.values[position.expect("the parameter belongs to another model")]
    }
}

impl fmt::Display for Estimates {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let title = match self.target {
            Target::Likelihood => "Maximum likelihood",
            Target::Posterior => "Posterior mode",
        };
        let (convergence, evaluations) = (self.convergence(), self.evaluations());
        writeln!(f, "{title}: {convergence} after {evaluations} evaluations")?;
        let widths = self.parameters.iter().map(|(_, name)| name.chars().count());
        let width = widths.fold("parameter".len(), usize::max);
        writeln!(
            f,
            "{:width$}  {:>12}  standard error",
            "parameter", "estimate"
        )?;
        for (index, (_, name)) in self.parameters.iter().enumerate() {
            let estimate = significant(self.maximum.values[index], 6);
            let error = match self.maximum.standard_error(index) {
                Some(error) => significant(error, 3),
                None => self.maximum.standings[index].to_string(),
            };
            writeln!(f, "{name:width$}  {estimate:>12}  {error}")?;
        }
        write!(
            f,
            "Log marginal likelihood: {:.4}",
            self.log_marginal_likelihood
        )
    }
}

/// `number` to so many significant digits, with an exponent only if it is large or small.
fn significant(number: f64, digits: usize) -> String {
    let exponent = number.abs().log10().floor();
    if (-4.0..6.0).contains(&exponent) {
        let decimals = (digits as f64 - 1.0 - exponent).max(0.0) as usize;
        format!("{number:.decimals$}")
    } else {
        format!("{number:.*e}", digits - 1)
    }
}
