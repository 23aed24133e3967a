//! Point estimates of a model's parameters, with the latent nodes integrated out.

mod adequacy;
mod effects;
mod estimates;
mod integrate;
mod marginal;
mod objective;
mod probes;
mod profile;
mod unbounded;
mod vanishing;
mod visits;

use gdag_infer::{Convergence, Held, MaximiseError, Maximiser, Support};

use self::estimates::Target;
use self::objective::Objective;
use crate::{Approximation, Error, Model, Node, Parameter, Result, Solver};

pub use self::adequacy::Adequacy;
pub use self::effects::Effect;
pub use self::estimates::{Estimates, EstimatesRecord};
pub(crate) use self::marginal::Marginal;

/// Estimates a model's parameters from the marginal likelihood and its exact gradient.
///
/// The search climbs from the model's current values. It then probes each variance and correlation
/// for a higher maximum, the more closely the cheaper the model is.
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
    progress: Box<dyn FnMut(Trial<'_>) + Send + 'a>,
    approximation: Option<Approximation>,
    /// Whether the error of Laplace's approximation is measured although it was asked for.
    measures: bool,
    holds: Vec<(Parameter, f64)>,
    watched: Vec<Node>,
}

/// The covariances of more nodes than this would slow each evaluation.
const MOST_WATCHED: usize = 32;

/// An objective of the free parameters, with the support and the starting value of each.
type Problem<'a> = (Held<Objective<'a>>, Vec<(Support, f64)>);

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
            approximation: None,
            measures: false,
            holds: Vec::new(),
            watched: Vec::new(),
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

    /// Ends the search after this many evaluations, with the best point so far. The default is 10,000.
    pub fn evaluation_limit(mut self, evaluations: usize) -> Self {
        self.maximiser.evaluation_limit = evaluations;
        self
    }

    /// Ends it likewise once the climb to any one maximum has taken so many.
    pub fn ascent_limit(mut self, evaluations: usize) -> Self {
        self.maximiser.ascent_limit = evaluations;
        self
    }

    /// Whether to compute standard errors, as by default. Leaving them out saves an evaluation for
    /// each parameter, unless the curvature is needed to tell whether the fit has converged.
    pub fn standard_errors(mut self, wanted: bool) -> Self {
        self.maximiser.standard_errors = wanted;
        self
    }

    /// Uses this `approximation` for a model with [families](crate::Family), and does not measure its
    /// error. By default a fit begins with Laplace's, and goes on with a better one if that would move
    /// an estimate by a tenth of its standard error; see [`Estimates::approximation`].
    pub fn approximation(mut self, approximation: Approximation) -> Self {
        (self.approximation, self.measures) = (Some(approximation), false);
        self
    }

    /// Uses the plain Laplace [approximation](Self::approximation), as most other software does, and
    /// only measures its error.
    pub fn laplace(mut self) -> Self {
        (self.approximation, self.measures) = (Some(Approximation::Laplace), true);
        self
    }

    /// Has a large fit note the moments of a few flat `nodes` as it goes, so that their
    /// [effects](Solver::effects) take no further evaluation. Those that are
    /// [maximised over](Model::maximise_over) need no mention.
    pub fn watch(mut self, nodes: &[Node]) -> Self {
        self.watched = nodes.to_vec();
        self
    }

    /// Holds `parameter` at `value`, which may be on a bound, and estimates only the others.
    pub fn hold(mut self, parameter: Parameter, value: f64) -> Self {
        self.holds.push((parameter, value));
        self
    }

    /// Calls `report` after each evaluation.
    pub fn progress(mut self, report: impl FnMut(Trial<'_>) + Send + 'a) -> Self {
        self.progress = Box::new(report);
        self
    }

    /// Maximises the marginal likelihood within the supports of the priors, ignoring their
    /// densities. Where fixed effects are nodes with flat priors, this is REML.
    ///
    /// # Errors
    /// If a parameter starts on a bound, the model cannot be evaluated at the start, or a later
    /// error is not [recoverable](Error::is_recoverable). Failure to converge is no error, and
    /// neither is a cancellation once the start has been evaluated: see [`Estimates::convergence`].
    pub fn maximise_likelihood(self) -> Result<Estimates> {
        self.maximise(Target::Likelihood)
    }

    /// Maximises the marginal likelihood times the priors. No Jacobian is added, so this is the
    /// posterior mode of the parameters as they were declared, but see [`Prior::penalty`](crate::Prior::penalty).
    ///
    /// # Errors
    /// As for [`Fit::maximise_likelihood`].
    pub fn maximise_posterior(self) -> Result<Estimates> {
        self.maximise(Target::Posterior)
    }

    fn maximise(mut self, target: Target) -> Result<Estimates> {
        let mut own_solver = Solver::new();
        let solver = self.solver.take().unwrap_or(&mut own_solver);
        self.search(solver, target)
    }

    fn search(&mut self, solver: &mut Solver, target: Target) -> Result<Estimates> {
        let corrects = self.model.has_families() && self.approximation.is_none();
        let measures = corrects || self.model.has_families() && self.measures;
        self.maximiser.standard_errors |= corrects;
        solver.approximation = self.approximation.unwrap_or_default();
        let mut adequacy = Adequacy::unmeasured(solver.approximation);
        let (model, maximiser, watched) = (self.model, self.maximiser, self.nodes_to_watch());
        let (mut objective, start) = self.objective(solver, target)?;
        if objective.density.marginal.is_dear && maximiser.standard_errors {
            objective.density.marginal.watched = watched;
        }
        let free = objective.select(&Vec::from_iter(model.parameters()));
        let mut first = maximiser;
        if corrects && !objective.density.marginal.watched.is_empty() {
            first.tolerance = first.tolerance.max(adequacy::LEFT_TO_POLISH);
        }
        let found = first.maximise(&mut objective, &start);
        let mut maximum = objective.restore(found.map_err(|error| explain(error, model, &free))?);
        let mut neighbourhood = objective.density.marginal.neighbourhood(&maximum);
        if measures && maximiser.standard_errors {
            let search = corrects.then_some((&maximiser, &start[..]));
            adequacy =
                adequacy::correct(&mut objective, search, (&mut maximum, &mut neighbourhood))?;
        } else if model.has_families() {
            neighbourhood = None;
        }
        objective
            .density
            .marginal
            .vanishing
            .retreat(&mut maximum.values);
        let warm_start = std::mem::take(&mut objective.density.marginal.start);
        let log_prior = objective.density.log_prior(&maximum.values);
        let exact = match maximum.convergence {
            Convergence::Unbounded => unbounded::exact_observations(model, solver, &maximum)?,
            _ => Vec::new(),
        };
        let mut estimates = Estimates::new(model, target, maximum, log_prior, exact)?;
        (estimates.adequacy, estimates.start) =
            (model.has_families().then_some(adequacy), warm_start);
        estimates.neighbourhood = neighbourhood;
        Ok(estimates)
    }

    fn nodes_to_watch(&self) -> Vec<u32> {
        let (mut nodes, mut most) = (self.model.maximised.clone(), effects::MOST_MEASURED);
        if !self.model.has_families() {
            nodes.extend(
                self.watched
                    .iter()
                    .filter(|&&node| self.model.is_flat(node))
                    .map(|node| node.index() as u32),
            );
            most = MOST_WATCHED;
        }
        nodes.sort_unstable();
        nodes.dedup();
        if nodes.len() <= most {
            nodes
        } else {
            Vec::new()
        }
    }

    fn objective<'b>(&'b mut self, solver: &'b mut Solver, target: Target) -> Result<Problem<'b>> {
        let (model, tolerance) = (self.model, self.maximiser.tolerance);
        model.check()?;
        if !(tolerance.is_finite() && tolerance > 0.0) {
            return Err(Error::InvalidArgument(format!(
                "a fit's tolerance must be finite and positive, not {tolerance}"
            )));
        }
        let mut holds = vec![None; model.parameters().len()];
        for &(parameter, value) in &self.holds {
            model.get(parameter)?;
            holds[parameter.index()] = Some(value);
        }
        let (mut start, mut priors) = (Vec::new(), Vec::new());
        for (parameter, hold) in model.parameters().zip(&holds) {
            let prior = model.parameter_prior(parameter)?;
            start.push((prior.support(), model.get(parameter)?));
            priors.push((target == Target::Posterior && hold.is_none()).then_some(prior));
        }
        let mut marginal = Marginal::new(model, solver)?;
        marginal
            .held
            .extend(self.holds.iter().map(|(parameter, _)| parameter.index()));
        let objective = Held::new(Objective::new(marginal, priors, &mut *self.progress), holds);
        let start = objective.select(&start);
        Ok((objective, start))
    }
}

fn explain(error: MaximiseError<Error>, model: &Model, free: &[Parameter]) -> Error {
    match error {
        MaximiseError::Density(error) => error,
        MaximiseError::StartNotFinite => Error::InvalidArgument(error.to_string()),
        MaximiseError::StartOutside { index } => Error::InvalidParameter {
            name: model.parameter_name(free[index]).unwrap_or_default().into(),
            problem: "a fit cannot start on a bound; set a value inside the prior".into(),
        },
    }
}
