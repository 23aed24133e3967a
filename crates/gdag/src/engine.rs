//! The state behind a posterior: the rows, and a system in each arithmetic that has been needed.

use std::sync::Arc;

use gdag_sparse::{Analysis, DoubleDouble, LANES, Settings};

use crate::model::Role;
use crate::rows::{Numbers, Structure};
use crate::system::{Context, Failure, Outcome, System, WeightedRows};
use crate::{Error, Model, Result};

pub(crate) struct Engine {
    pub structure: Arc<Structure>,
    pub numbers: Numbers,
    double: System<f64>,
    precise: Option<System<DoubleDouble>>,
    /// Whether the answers come from `precise`.
    fell_back: bool,
    /// How many more covariances are solved for singly, before the whole inverse is the better buy.
    pub single_solves: u64,
}

/// What the user asked for.
#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub model: &'a Model,
    pub settings: &'a Settings,
    pub tolerance: f64,
}

/// The system that gives the answers.
pub(crate) enum Active<A, B> {
    Double(A),
    Precise(B),
}

/// Evaluates `$body` on whichever system is `$active`.
macro_rules! on_system {
    ($active:expr, |$system:ident| $body:expr) => {
        match $active {
            $crate::engine::Active::Double($system) => $body,
            $crate::engine::Active::Precise($system) => $body,
        }
    };
}
pub(crate) use on_system;

type ActiveMut<'a> = Active<&'a mut System<f64>, &'a mut System<DoubleDouble>>;

impl Engine {
    pub fn new(structure: Arc<Structure>, settings: &Settings) -> Result<Self> {
        let double = System::new(&structure, settings.memory, Analysis::factor)?;
        Ok(Self {
            numbers: Numbers::new(&structure)?,
            structure,
            double,
            precise: None,
            fell_back: false,
            single_solves: 0,
        })
    }

    /// Conditions the model at these `parameters`, in `f64` if that is accurate enough.
    pub fn condition(
        &mut self,
        request: Request<'_>,
        parameters: &[f64],
        seed: Option<u64>,
    ) -> Result<()> {
        self.numbers
            .update(&self.structure, request.model, parameters)?;
        self.fell_back = false;
        // An inverse of two factorisations is always worth it. A dearer one must be earned.
        let cost = self.structure.analysis.cost();
        let excess = cost
            .inverse_flops
            .saturating_sub(cost.flops.saturating_mul(2));
        self.single_solves = excess / (4 * LANES as u64 * cost.entries.max(1));
        let (active, context) = self.split(request);
        match on_system!(active, |system| system.condition(context, seed)) {
            Ok(()) => Ok(()),
            Err(Failure::Other(error)) => Err(error),
            Err(Failure::Inaccurate { .. }) => match self.fall_back(request, seed) {
                Err(error @ Error::IllConditioned { .. }) => {
                    Err(self.diagnose(request)?.unwrap_or(error))
                }
                result => result,
            },
        }
    }

    /// The log marginal likelihood and the misfit, in double-double only if that is `allowed`.
    pub fn sketch(
        &mut self,
        request: Request<'_>,
        parameters: &[f64],
        allowed: bool,
    ) -> Result<(f64, f64)> {
        (self.numbers).update(&self.structure, request.model, parameters)?;
        self.fell_back = false;
        let (active, context) = self.split(request);
        match on_system!(active, |system| system.condition(context, None)) {
            Err(Failure::Inaccurate { .. }) if allowed => self.fall_back(request, None)?,
            outcome => outcome.map_err(|failure| self.explain(request, failure))?,
        }
        let summary = on_system!(self.active(), |system| system.summary);
        Ok((summary.log_marginal_likelihood, summary.misfit))
    }

    pub fn active(&self) -> Active<&System<f64>, &System<DoubleDouble>> {
        match &self.precise {
            Some(precise) if self.fell_back => Active::Precise(precise),
            _ => Active::Double(&self.double),
        }
    }

    pub fn context<'a>(&'a self, request: Request<'a>) -> Context<'a> {
        context(&self.structure, &self.numbers, request, self.held())
    }

    /// Puts a question, again in double-double if `f64` cannot vouch for its answer.
    pub fn ask<R>(
        &mut self,
        request: Request<'_>,
        mut question: impl FnMut(ActiveMut<'_>, Context<'_>) -> Outcome<R>,
    ) -> Result<R> {
        loop {
            let (active, context) = self.split(request);
            match question(active, context) {
                Err(Failure::Inaccurate { .. }) if !self.fell_back => {
                    self.fall_back(request, None)?
                }
                outcome => return outcome.map_err(|failure| self.explain(request, failure)),
            }
        }
    }

    fn held(&self) -> u64 {
        self.double.bytes() + self.precise.as_ref().map_or(0, System::bytes)
    }

    fn split<'a>(&'a mut self, request: Request<'a>) -> (ActiveMut<'a>, Context<'a>) {
        let context = context(&self.structure, &self.numbers, request, self.held());
        match &mut self.precise {
            Some(precise) if self.fell_back => (Active::Precise(precise), context),
            _ => (Active::Double(&mut self.double), context),
        }
    }

    /// Conditions in double-double. If that fails, a posterior keeps its answers so far.
    fn fall_back(&mut self, request: Request<'_>, seed: Option<u64>) -> Result<()> {
        let memory = request.settings.memory.holding(self.held());
        let precise = match &mut self.precise {
            Some(precise) => precise,
            none => none.insert(
                System::new(&self.structure, memory, Analysis::precise_factor)
                    .map_err(blame_accuracy)?,
            ),
        };
        let outcome = precise.condition(
            context(&self.structure, &self.numbers, request, memory.held),
            seed,
        );
        outcome.map_err(|failure| self.explain(request, failure))?;
        self.fell_back = true;
        Ok(())
    }

    /// Why a model that failed in double-double is singular, if it is.
    fn diagnose(&mut self, request: Request<'_>) -> Result<Option<Error>> {
        let mut nodes = request.model.nodes.iter();
        let can_be_singular = nodes.any(|node| {
            if node.role() == Role::Latent {
                node.is_flat()
            } else {
                node.is_exact()
            }
        });
        let Some(precise) = self.precise.as_mut().filter(|_| can_be_singular) else {
            return Ok(None);
        };
        self.numbers.equilibrate(&self.structure, request.model);
        precise.diagnose(context(&self.structure, &self.numbers, request, 0))
    }

    fn explain(&self, request: Request<'_>, failure: Failure) -> Error {
        match failure {
            Failure::Other(error) => error,
            Failure::Inaccurate { error, column } => Error::IllConditioned {
                node: request.model.label(self.structure.node_at(column)),
                estimated_error: error,
                tolerance: request.tolerance,
            },
        }
    }
}

/// Says why a model that has been factorised wants memory again.
fn blame_accuracy(mut error: Error) -> Error {
    if let Error::OutOfMemory { what, .. } = &mut error {
        what.insert_str(
            0,
            "the model is too ill-conditioned for f64, or improper, and ",
        );
    }
    error
}

fn context<'a>(
    structure: &'a Structure,
    numbers: &'a Numbers,
    request: Request<'a>,
    held: u64,
) -> Context<'a> {
    Context {
        model: request.model,
        rows: WeightedRows { structure, numbers },
        tolerance: request.tolerance,
        memory: request.settings.memory.holding(held),
        cancellation: &request.settings.cancellation,
    }
}
