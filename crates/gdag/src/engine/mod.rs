//! The state behind a posterior. Only this knows both the model and its systems.

mod determinants;
mod families;
mod systems;

use std::sync::{Arc, Mutex, OnceLock};

use gdag_sparse::{Backend, LANES, Lanes, Memory, Settings};
use rustc_hash::FxHashMap;

pub(crate) use determinants::Determinants;
pub(crate) use families::Asked;
pub(crate) use systems::{Either, Systems, on_system};

use crate::approximation::{Expectations, Groups, Observations};
use crate::blocks::{Blocks, Fixed, Point, Square};
use crate::model::Jacobian;
use crate::rows::{Numbers, Site, Sites, Structure};
use crate::system::{Context, Failure, Lazy, Outcome, Singularity, Summary};
use crate::{Accuracy, Error, Model, Result};

/// The information in more parameters than this would cost more than the steps that it saves.
const MOST_INFORMED: usize = 32;

pub(crate) struct Engine {
    pub structure: Arc<Structure>,
    pub numbers: Numbers,
    /// The slopes that came with the values of the slots.
    first_slopes: Vec<f64>,
    jacobian: OnceLock<Jacobian>,
    pub quadratic: Quadratic,
    /// Gives the likelihood and the means. Fixed effects are held in it.
    main: Systems,
    /// Gives the variances if there are fixed effects, which are free in it.
    joint: Lazy<Systems>,
    /// Gives the draws if any site's weight is negative, which is dropped in it.
    positive: Lazy<Systems>,
    pub observations: Observations,
    expectations: Option<Expectations>,
    /// The last mode that the joint systems were used to find.
    mode: Option<Vec<f64>>,
    groups: OnceLock<Option<Groups>>,
    /// The covariances that were solved for singly, by the bits of their combinations.
    pub solved: Mutex<FxHashMap<Vec<(u32, u64)>, f64>>,
}

/// What the quadratic log density has besides the model's own numbers.
#[derive(Default)]
pub(crate) struct Quadratic {
    pub sites: Vec<Site>,
    /// The sum of the sites' log densities at their centres.
    pub log_density: f64,
    /// The estimates of the fixed effects.
    pub estimates: Vec<f64>,
}

/// What the user asked for.
#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub model: &'a Model,
    pub backend: &'a dyn Backend,
    pub settings: &'a Settings,
    pub tolerance: f64,
    /// Whether other threads may be putting questions too.
    pub is_shared: bool,
    pub effort: Effort,
}

/// What is spent on a model that `f64` cannot answer.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Effort {
    None,
    Precise,
    /// Double-double, and if that fails too, a search for the cause.
    Full,
}

impl<'a> Request<'a> {
    pub fn context(self, blocks: Blocks<'a>, held: u64) -> Context<'a> {
        Context {
            blocks,
            tolerance: self.tolerance,
            memory: self.settings.memory.holding(held),
            cancellation: &self.settings.cancellation,
            is_shared: self.is_shared,
            allows_precise: self.effort != Effort::None,
        }
    }

    pub fn explain(self, structure: &Structure, failure: Failure) -> Error {
        match failure {
            Failure::Other(error) => error,
            Failure::Inaccurate { error, column } => Error::IllConditioned {
                node: self.model.label(structure.node_at(column)),
                estimated_error: error,
                tolerance: self.tolerance,
            },
        }
    }
}

impl Quadratic {
    /// The blocks, with any fixed effects held at their estimates.
    pub fn blocks<'a>(&'a self, structure: &'a Structure, numbers: &'a Numbers) -> Blocks<'a> {
        Blocks {
            structure,
            numbers,
            sites: self.sites(),
            fixed: match &self.estimates[..] {
                [] => Fixed::Free,
                estimates => Fixed::Held(estimates),
            },
        }
    }

    pub fn sites(&self) -> Sites<'_> {
        Sites {
            all: &self.sites,
            log_density: self.log_density,
            negative: 1.0,
        }
    }
}

impl Engine {
    pub fn new(structure: Arc<Structure>, settings: &Settings) -> Result<Self> {
        Ok(Self {
            main: Systems::new(&structure, settings.memory)?,
            numbers: Numbers::new(&structure)?,
            structure,
            first_slopes: Vec::new(),
            jacobian: OnceLock::new(),
            quadratic: Quadratic::default(),
            joint: Lazy::default(),
            positive: Lazy::default(),
            observations: Observations::default(),
            expectations: None,
            mode: None,
            groups: OnceLock::new(),
            solved: Mutex::default(),
        })
    }

    /// An engine with the variances of `other`, on another `structure` of the same model.
    pub fn like(other: &Self, structure: Arc<Structure>, request: Request<'_>) -> Result<Self> {
        let mut engine = Self::new(structure, request.settings)?;
        let Self {
            structure,
            numbers,
            quadratic,
            main,
            ..
        } = &mut engine;
        numbers.slots.clone_from(&other.numbers.slots);
        numbers.update(structure, request.model)?;
        let nodes = other.structure.site_nodes().into_iter();
        let by_node: FxHashMap<u32, &Site> = nodes.zip(&other.quadratic.sites).collect();
        quadratic.sites = structure
            .site_nodes()
            .iter()
            .map(|node| *by_node[node])
            .collect();
        quadratic.log_density = other.quadratic.log_density;
        numbers.choose_stand_ins(structure, quadratic.sites());
        let context = request.context(quadratic.blocks(structure, numbers), main.bytes());
        let outcome = main.condition(context, None, &|| Ok(()));
        outcome.map_err(|failure| request.explain(structure, failure))?;
        Ok(engine)
    }

    /// Finds the slots at these values of the parameters. If that `follows_on` from the same for
    /// other values, a function whose inputs have not changed does not run again.
    pub fn evaluate(
        &mut self,
        model: &Model,
        parameters: &[f64],
        follows_on: bool,
    ) -> Result<&mut [f64]> {
        let (slots, count) = (&mut self.numbers.slots, model.slots.len());
        if follows_on && slots.len() == count && self.numbers.revision == Some(model.revision()) {
            model
                .slots
                .update(parameters, slots, &mut self.first_slopes);
            return Ok(slots);
        }
        if slots.capacity() < count {
            // A function's outputs are dual numbers, which are then copied.
            let what = || format!("{count} numbers that depend on the parameters");
            Memory::default().check(32 * count as u64, what)?;
        }
        slots.clear();
        self.first_slopes.clear();
        model
            .slots
            .resume(parameters, slots, Some(&mut self.first_slopes));
        Ok(slots)
    }

    /// Conditions the model at the slots that are in the numbers.
    pub fn condition(
        &mut self,
        request: Request<'_>,
        seed: Option<u64>,
        asked: Option<Asked<'_>>,
    ) -> Result<()> {
        (self.jacobian, self.solved, self.expectations) = Default::default();
        self.positive.reset();
        self.joint.reset();
        self.numbers.update(&self.structure, request.model)?;
        if seed.is_some() {
            self.prepare_draws(request)?;
        }
        let outcome = match asked.filter(|_| request.model.has_families()) {
            Some(asked) => self.condition_families(request, asked),
            None => self.condition_normal(request, seed),
        };
        match outcome {
            Err(failure @ Failure::Inaccurate { .. }) if request.effort == Effort::Full => {
                let error = request.explain(&self.structure, failure);
                Err(self.diagnose(request)?.unwrap_or(error))
            }
            outcome => outcome.map_err(|failure| request.explain(&self.structure, failure)),
        }
    }

    /// A model whose nodes are all normal. Its fixed effects are best at their posterior means.
    fn condition_normal(&mut self, request: Request<'_>, seed: Option<u64>) -> Outcome<()> {
        let structure = &*self.structure;
        self.quadratic = Quadratic::default();
        self.numbers.choose_stand_ins(structure, Sites::default());
        let check = || request.model.check_values(&self.numbers.slots);
        if !structure.fixed.is_empty() {
            let blocks = self.quadratic.blocks(structure, &self.numbers);
            let context = request.context(blocks, self.bytes());
            let joint = self
                .joint
                .storage(|| Systems::new(structure, context.memory))?;
            joint.condition(context, None, &check)?;
            let means = on_system!(joint.first(), |system| system.means());
            let estimates = structure
                .fixed
                .iter()
                .map(|&column| means.get::<f64>(column as usize));
            self.quadratic.estimates = estimates.collect();
            self.joint.finish();
        }
        let blocks = self.quadratic.blocks(structure, &self.numbers);
        let context = request.context(blocks, self.bytes());
        self.main.condition(context, seed, &check)
    }

    /// Why a model that failed in double-double is singular, if it is.
    fn diagnose(&mut self, request: Request<'_>) -> Result<Option<Error>> {
        let (structure, model) = (&*self.structure, request.model);
        if structure
            .flat_nodes()
            .chain(structure.exact_observations())
            .next()
            .is_none()
        {
            return Ok(None);
        }
        self.prepare_draws(request)?;
        let quadratic = Quadratic {
            sites: self.numbers.equilibrate(structure, model),
            ..Quadratic::default()
        };
        self.numbers.choose_stand_ins(structure, quadratic.sites());
        let context = request.context(quadratic.blocks(structure, &self.numbers), 0);
        let found = self
            .main
            .in_precise(context, |precise| Ok(precise.diagnose(context)?));
        let found = found.map_err(|failure| request.explain(structure, failure))?;
        Ok(found.map(|singularity| match singularity {
            Singularity::Undetermined(node) => Error::Unidentified {
                node: model.label(node),
            },
            Singularity::Implied(node) => Error::DependentExactRows {
                node: model.label(node),
            },
        }))
    }

    /// The memory that the systems were allowed.
    pub fn bytes(&self) -> u64 {
        self.main.bytes()
            * (1 + u64::from(self.joint.has_memory()) + u64::from(self.positive.has_memory()))
    }

    pub fn context<'a>(&'a self, request: Request<'a>) -> Context<'a> {
        let blocks = self.quadratic.blocks(&self.structure, &self.numbers);
        request.context(blocks, self.bytes())
    }

    pub fn summary(&self) -> Summary {
        on_system!(self.main.first(), |system| system.summary)
    }

    pub fn log_marginal_likelihood(&self) -> f64 {
        let correction = self.expectations.as_ref().map_or(0.0, |own| own.correction);
        self.summary().log_marginal_likelihood + correction
    }

    pub fn means(&self) -> Point<'_> {
        on_system!(self.main.first(), |system| system.means())
    }

    /// The draw that was solved for with the mean, less the mean, if that could be done.
    pub fn first_deviation(&self) -> Option<Point<'_>> {
        let is_whole = self.structure.fixed.is_empty() && self.quadratic.sites.is_empty();
        is_whole.then(|| on_system!(self.main.first(), |system| system.first_deviation()))
    }

    pub fn accuracy(&self) -> Accuracy {
        let all = [&self.main].into_iter().chain(self.joint.get());
        let worse = |a: Accuracy, b: Accuracy| Accuracy {
            estimated_error: a.estimated_error.max(b.estimated_error),
            arithmetic: if b.arithmetic == Default::default() {
                a.arithmetic
            } else {
                b.arithmetic
            },
            refined: a.refined || b.refined,
        };
        all.flat_map(Systems::accuracies)
            .fold(Accuracy::default(), worse)
    }

    /// Puts a question about variances, in which the fixed effects vary too.
    pub fn ask<'a, R>(
        &'a self,
        request: Request<'a>,
        question: impl Fn(Either<'a>, Context<'a>) -> Outcome<R>,
    ) -> Result<R> {
        let (systems, context) = self.spread(request)?;
        let outcome = systems.ask(context, |either| question(either, context));
        outcome.map_err(|failure| request.explain(&self.structure, failure))
    }

    fn spread<'a>(&'a self, request: Request<'a>) -> Result<(&'a Systems, Context<'a>)> {
        let mut context = self.context(request);
        if self.quadratic.estimates.is_empty() {
            return Ok((&self.main, context));
        }
        context.blocks.fixed = Fixed::Free;
        Ok((self.lazily(&self.joint, request, context)?, context))
    }

    /// Further systems, which are conditioned when they are first needed.
    fn lazily<'a>(
        &self,
        systems: &'a Lazy<Systems>,
        request: Request<'_>,
        context: Context<'_>,
    ) -> Result<&'a Systems> {
        let allocate = || Systems::new(&self.structure, context.memory);
        let condition = |systems: &mut Systems| systems.condition(context, None, &|| Ok(()));
        let outcome = systems.get_or_make(request.is_shared, allocate, condition);
        outcome.map_err(|failure| request.explain(&self.structure, failure))
    }

    /// The system that draws come from.
    pub fn for_draws<'a>(&'a self, request: Request<'a>) -> Result<(Either<'a>, Context<'a>)> {
        self.prepare_draws(request)?;
        if self.quadratic.sites.iter().any(|site| site.weight < 0.0) {
            let mut context = self.context(request);
            (context.blocks.fixed, context.blocks.sites.negative) = (Fixed::Free, 0.0);
            return Ok((
                self.lazily(&self.positive, request, context)?.first(),
                context,
            ));
        }
        let (systems, context) = self.spread(request)?;
        Ok((systems.first(), context))
    }

    fn prepare_draws(&self, request: Request<'_>) -> Result<()> {
        let (cross, memory) = (&self.structure.cross, request.settings.memory);
        Ok(self
            .numbers
            .cross
            .copy_rows(cross, request.model, memory.holding(self.bytes()))?)
    }

    /// Adds the derivative of the log marginal likelihood by each slot, the normalisers aside.
    pub fn differentiate(&self, request: Request<'_>, adjoints: &mut [f64]) -> Result<()> {
        let context = self.context(request);
        self.numbers.trace(&self.structure, request.model);
        if request.model.has_families() {
            return self.differentiate_families(request, adjoints);
        }
        on_system!(self.main.first(), |system| {
            context
                .blocks
                .differentiate(system.moments(context)?, adjoints);
        });
        Ok(())
    }

    /// An estimate of the Fisher information in the parameters, by rows. There is none for very many.
    pub fn information(&self, request: Request<'_>) -> Result<Vec<f64>> {
        const HALF: usize = LANES / 2;
        let count = request.model.parameter_values.len();
        if count > MOST_INFORMED {
            return Ok(Vec::new());
        }
        // A solve has lanes for two groups of parameters, so each pair of groups takes one.
        let (mut matrix, groups) = (vec![0.0; count * count], count.div_ceil(HALF).max(2));
        for (a, b) in (1..groups).flat_map(|b| (0..b).map(move |a| (a, b))) {
            let parameters = std::array::from_fn(|lane| [a, b][lane / HALF] * HALF + lane % HALF);
            let parts = self.information_in(request, parameters)?;
            let lanes = || (0..LANES).filter(|&lane| parameters[lane] < count);
            for (i, j) in lanes().flat_map(|i| lanes().map(move |j| (i, j))) {
                matrix[parameters[i] * count + parameters[j]] =
                    parts.iter().map(|part| part[i][j]).sum();
            }
        }
        Ok(matrix)
    }

    /// The same for some `parameters`, in parts.
    fn information_in(
        &self,
        request: Request<'_>,
        parameters: Lanes<usize>,
    ) -> Result<Vec<Square>> {
        let model = request.model;
        self.numbers.trace(&self.structure, model);
        let tangents = model
            .slots
            .tangents(&self.numbers.slots, self.jacobian(model), parameters);
        let mut parts = match model.has_varying_arguments() {
            true => self
                .observations
                .information(model, &self.quadratic.sites, &tangents),
            false => Vec::new(),
        };
        // With families, freeing the fixed effects would take another factorisation.
        let (systems, context) = match self.joint.get() {
            Some(_) if !model.has_families() => self.spread(request)?,
            _ => (&self.main, self.context(request)),
        };
        parts.push(on_system!(systems.first(), |system| system
            .information(context, &tangents))?);
        Ok(parts)
    }

    pub fn jacobian(&self, model: &Model) -> &Jacobian {
        self.jacobian.get().unwrap_or_else(|| {
            // A user's function may run in parallel, so no lock is held meanwhile.
            let jacobian = model
                .slots
                .jacobian(&self.numbers.slots, &self.first_slopes);
            self.jacobian.get_or_init(|| jacobian)
        })
    }
}
