//! The solver: settings, and the analysis and memory that it keeps between models.

use std::fmt;
use std::ops::RangeInclusive;
use std::sync::Arc;

use gdag_numeric::Native;
use gdag_sparse::{Backend, Cancellation, Cost, Ordering, Pattern, Settings};
use rand::Rng;

use crate::approximation::Latitude;
use crate::engine::{Asked, Determinants, Effort, Engine, Request};
use crate::rows::Structure;
use crate::{Approximation, Draw, Error, Model, Posterior, Result, WarmStart};

/// Answers are rounded to `f64`, and the error bounds hold only for small errors.
const TOLERANCES: RangeInclusive<f64> = 1e-12..=1e-2;

/// Conditions models on their observations.
///
/// A solver keeps its ordering, analysis and memory for as long as the models that it is given
/// differ only in their numbers. It runs in the current rayon pool, and no result depends on the
/// number of threads. A clone shares the analysis, so it is the way to start another chain.
pub struct Solver {
    backend: Arc<dyn Backend>,
    settings: Settings,
    tolerance: f64,
    pub(crate) approximation: Approximation,
    structure: Option<Arc<Structure>>,
    engine: Option<Engine>,
    determinants: Determinants,
}

impl Default for Solver {
    fn default() -> Self {
        Self {
            backend: Arc::new(Native),
            settings: Settings::default(),
            tolerance: 1e-6,
            approximation: Approximation::default(),
            structure: None,
            engine: None,
            determinants: Determinants::default(),
        }
    }
}

impl Clone for Solver {
    fn clone(&self) -> Self {
        Self {
            backend: self.backend.clone(),
            settings: self.settings.clone(),
            tolerance: self.tolerance,
            approximation: self.approximation,
            structure: self.structure.clone(),
            engine: None,
            determinants: Determinants::default(),
        }
    }
}

impl fmt::Debug for Solver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Solver")
            .field("settings", &self.settings)
            .field("tolerance", &self.tolerance)
            .finish_non_exhaustive()
    }
}

impl Solver {
    /// A solver with the default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the relative error that every answer is within, from 1e-12 to 0.01. The default is 1e-6.
    #[must_use]
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// Sets how a model with [families](crate::Family) is approximated. The default is Laplace's way.
    /// A [`Fit`](crate::Fit) leaves its solver set to the one that it chose.
    #[must_use]
    pub fn approximation(self, approximation: Approximation) -> Self {
        Self {
            approximation,
            ..self
        }
    }

    /// Sets what factorises the model. The default runs in this process; the `gdag-mumps` crate has
    /// one for a cluster. Models, answers and their tolerance stay as they are.
    #[must_use]
    pub fn backend(self, backend: impl Backend + 'static) -> Self {
        Self {
            backend: Arc::new(backend),
            structure: None,
            ..self.clone()
        }
    }

    /// Sets how the variables are ordered. The default tries several ways and keeps the cheapest.
    #[must_use]
    pub fn ordering(self, ordering: Ordering) -> Self {
        Self {
            settings: Settings {
                ordering,
                ..self.settings.clone()
            },
            structure: None,
            ..self.clone()
        }
    }

    /// Sets the number of workers that the ordering is chosen for. The default is 4. Give the number
    /// of cores on a large machine: long, thin models then take more flops but less time.
    #[must_use]
    pub fn workers(self, workers: usize) -> Self {
        Self {
            settings: Settings {
                workers,
                ..self.settings.clone()
            },
            structure: None,
            ..self.clone()
        }
    }

    /// Refuses work that would need more than so many bytes. By default the limit is what the
    /// system has available.
    #[must_use]
    pub fn memory_limit(mut self, bytes: u64) -> Self {
        self.settings.memory.limit = Some(bytes);
        self.clone()
    }

    /// Lets `cancellation` stop this solver from another thread. The solver and the model stay
    /// usable.
    #[must_use]
    pub fn cancellation(mut self, cancellation: Cancellation) -> Self {
        self.settings.cancellation = cancellation;
        self
    }

    /// Orders and analyses `model`, and says what conditioning it will take. The other methods do
    /// this themselves when they need to.
    pub fn analyse(&mut self, model: &Model) -> Result<Cost> {
        Ok(self.structure(model)?.cost())
    }

    /// Conditions `model` on its observations.
    ///
    /// # Errors
    /// [`Error::Unidentified`] if the posterior is improper, [`Error::IllConditioned`] if it cannot
    /// be computed to the tolerance, and any fault in how the model was built.
    ///
    /// # Examples
    /// Equally precise prior and data meet halfway:
    /// ```
    /// use gdag::{Model, Sd, Solver};
    ///
    /// let mut model = Model::new();
    /// let level = model.latent(10.0, Sd(2.0));
    /// model.observe(14.0, level, Sd(2.0));
    ///
    /// let mut solver = Solver::new();
    /// let posterior = solver.posterior(&model)?;
    /// assert!((posterior.mean(level)? - 12.0).abs() < 1e-12);
    /// # Ok::<(), gdag::Error>(())
    /// ```
    pub fn posterior<'a>(&'a mut self, model: &'a Model) -> Result<Posterior<'a>> {
        self.condition(model, &model.parameter_values, None)
    }

    /// The posterior at other `values` of the [parameters](Model::parameters) than the model's own.
    pub fn posterior_at<'a>(
        &'a mut self,
        model: &'a Model,
        values: &[f64],
    ) -> Result<Posterior<'a>> {
        self.condition(model, values, None)
    }

    /// The same, for many calls on a model with [families](crate::Family). The search for the mode
    /// begins at `start`, which is then moved to where it ended.
    ///
    /// The answer depends on `start` only within the tolerance, unless there are several modes. Nodes that
    /// are [maximised over](Model::maximise_over) are found only as closely as the likelihood needs.
    pub fn posterior_from<'a>(
        &'a mut self,
        model: &'a Model,
        values: &[f64],
        start: &mut WarmStart,
    ) -> Result<Posterior<'a>> {
        let latitude = Latitude {
            is_searching: true,
            ..Latitude::default()
        };
        self.posterior_within(model, values, (start, &[]), (0.0, latitude))
    }

    /// The same to a looser `tolerance` than the solver's, if it is, and with any `pull` times the
    /// fixed effects added to the likelihood.
    pub(crate) fn posterior_within<'a>(
        &'a mut self,
        model: &'a Model,
        values: &[f64],
        (start, pull): (&mut WarmStart, &[f64]),
        (tolerance, latitude): (f64, Latitude),
    ) -> Result<Posterior<'a>> {
        let tolerance = tolerance.clamp(self.checked_tolerance()?, *TOLERANCES.end());
        let asked = Asked {
            method: self.approximation,
            start,
            pull,
            latitude,
        };
        let effort = if latitude.is_double {
            Effort::None
        } else {
            Effort::Full
        };
        self.run(model, values, None, (tolerance, effort), asked)?;
        Ok(self.last_posterior(model, false))
    }

    /// The best approximation that the model which was last conditioned allows.
    pub(crate) fn best_approximation(&self) -> Approximation {
        match self.engine.as_ref().and_then(Engine::groups) {
            Some(_) => Approximation::Quadrature,
            None => Approximation::ExpectationPropagation,
        }
    }

    fn asked<'a>(&self, start: &'a mut WarmStart, latitude: Latitude) -> Asked<'a> {
        Asked {
            method: self.approximation,
            start,
            pull: &[],
            latitude,
        }
    }

    /// One step of a sampler: the posterior, and a `draw` from it in the same sweep. This is
    /// [`Self::posterior`] and [`Posterior::sample`], for little more than the cost of the first.
    pub fn step<'a>(
        &'a mut self,
        model: &'a Model,
        rng: &mut (impl Rng + ?Sized),
        draw: &mut Draw,
    ) -> Result<Posterior<'a>> {
        self.step_at(model, &model.parameter_values, rng, draw)
    }

    /// A [step](Self::step) at other `values` of the parameters than the model's own.
    pub fn step_at<'a>(
        &'a mut self,
        model: &'a Model,
        values: &[f64],
        rng: &mut (impl Rng + ?Sized),
        draw: &mut Draw,
    ) -> Result<Posterior<'a>> {
        self.step_with_seed(model, values, rng.next_u64(), draw)
    }

    // Not generic, so that the work is compiled here and not in the caller's crate.
    fn step_with_seed<'a>(
        &'a mut self,
        model: &'a Model,
        values: &[f64],
        seed: u64,
        draw: &mut Draw,
    ) -> Result<Posterior<'a>> {
        let posterior = self.condition(model, values, Some(seed))?;
        match posterior.engine.first_deviation() {
            Some(deviation) => posterior.write(draw, Some(deviation)),
            None => posterior.for_each_deviation(1, &mut || seed, &mut |deviation| {
                posterior.write(draw, Some(deviation));
            })?,
        }
        Ok(posterior)
    }

    /// The log marginal likelihood, and the weighted sum of all rows' squared residuals, only
    /// roughly.
    pub(crate) fn sketch(
        &mut self,
        model: &Model,
        values: &[f64],
        start: &mut WarmStart,
        latitude: Latitude,
    ) -> Result<(f64, f64)> {
        let effort = if latitude.is_double {
            Effort::None
        } else {
            Effort::Precise
        };
        let engine = self.run(
            model,
            values,
            None,
            (*TOLERANCES.end(), effort),
            self.asked(start, latitude),
        )?;
        Ok((engine.log_marginal_likelihood(), engine.summary().misfit))
    }

    /// Puts the model's [determinants](Model::log_determinant) among its other `slots`.
    pub(crate) fn fill_determinants(&mut self, model: &Model, slots: &mut [f64]) -> Result<()> {
        let (mut determinants, held) = (
            std::mem::take(&mut self.determinants),
            self.engine.as_ref().map_or(0, Engine::bytes),
        );
        let result = determinants.fill(self.request(model, false), held, slots);
        self.determinants = determinants;
        result
    }

    /// The posterior of the `model` that was last conditioned.
    pub(crate) fn last_posterior<'a>(&'a self, model: &'a Model, is_shared: bool) -> Posterior<'a> {
        Posterior {
            engine: self.engine.as_ref().expect("a model was conditioned"),
            determinants: &self.determinants,
            request: self.request(model, is_shared),
        }
    }

    fn request<'a>(&'a self, model: &'a Model, is_shared: bool) -> Request<'a> {
        Request {
            model,
            backend: &*self.backend,
            settings: &self.settings,
            tolerance: self.tolerance,
            is_shared,
            effort: Effort::Full,
        }
    }

    fn structure(&mut self, model: &Model) -> Result<Arc<Structure>> {
        model.check()?;
        self.settings.cancellation.check()?;
        let seen = self
            .engine
            .as_ref()
            .is_some_and(|engine| engine.numbers.revision == Some(model.revision()));
        if let Some(structure) = self
            .structure
            .as_ref()
            .filter(|structure| seen || structure.fits(model))
        {
            return Ok(structure.clone());
        }
        (self.structure, self.engine) = (None, None);
        let structure = Structure::new(model, &Pattern::default(), &*self.backend, &self.settings)?;
        Ok(self.structure.insert(Arc::new(structure)).clone())
    }

    fn condition<'a>(
        &'a mut self,
        model: &'a Model,
        parameters: &[f64],
        seed: Option<u64>,
    ) -> Result<Posterior<'a>> {
        let (effort, start) = (
            (self.checked_tolerance()?, Effort::Full),
            &mut WarmStart::default(),
        );
        self.run(
            model,
            parameters,
            seed,
            effort,
            self.asked(start, Latitude::default()),
        )?;
        Ok(self.last_posterior(model, false))
    }

    fn checked_tolerance(&self) -> Result<f64> {
        let (least, most, tolerance) = (TOLERANCES.start(), TOLERANCES.end(), self.tolerance);
        match TOLERANCES.contains(&tolerance) {
            true => Ok(tolerance),
            false => Err(Error::InvalidArgument(format!(
                "the tolerance is {tolerance:e}; expected {least:e} to {most}"
            ))),
        }
    }

    fn run(
        &mut self,
        model: &Model,
        parameters: &[f64],
        seed: Option<u64>,
        (tolerance, effort): (f64, Effort),
        asked: Asked<'_>,
    ) -> Result<&Engine> {
        let structure = self.structure(model)?;
        model.admit(parameters)?;
        let engine = match &mut self.engine {
            Some(engine) => engine,
            none => none.insert(Engine::new(structure, &self.settings)?),
        };
        let request = Request {
            model,
            backend: &*self.backend,
            settings: &self.settings,
            tolerance,
            is_shared: false,
            effort,
        };
        let held = engine.bytes();
        let slots = engine.evaluate(model, parameters, asked.latitude.follows_on)?;
        self.determinants.fill(request, held, slots)?;
        engine.condition(request, seed, Some(asked))?;
        Ok(engine)
    }
}
