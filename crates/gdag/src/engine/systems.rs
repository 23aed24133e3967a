//! One system in each arithmetic, and the move from `f64` to double-double.

use gdag_sparse::{Analysis, DoubleDouble, Memory};

use crate::rows::Structure;
use crate::system::{Context, Failure, Lazy, Outcome, System};
use crate::{Accuracy, Error, Result};

/// Newton's method converges with solves whose relative error is below this.
const USABLE: f64 = 1e-2;

pub(crate) struct Systems {
    double: System<f64>,
    precise: Lazy<System<DoubleDouble>>,
    /// Whether `f64` failed to condition. A later question that it fails does not change this, so
    /// no answer depends on what was asked before.
    needs_precise: bool,
}

/// A system in either arithmetic.
#[derive(Clone, Copy)]
pub(crate) enum Either<'a> {
    Double(&'a System<f64>),
    Precise(&'a System<DoubleDouble>),
}

/// Evaluates `$body` on `$either` system.
macro_rules! on_system {
    ($either:expr, |$system:ident| $body:expr) => {
        match $either {
            $crate::engine::Either::Double($system) => $body,
            $crate::engine::Either::Precise($system) => $body,
        }
    };
}
pub(crate) use on_system;

impl Systems {
    pub fn new(structure: &Structure, memory: Memory) -> Result<Self> {
        Ok(Self {
            double: System::new(structure, memory, Analysis::factor)?,
            precise: Lazy::default(),
            needs_precise: false,
        })
    }

    pub fn bytes(&self) -> u64 {
        self.double.bytes() * if self.precise.has_memory() { 3 } else { 1 }
    }

    /// Solves and certifies, in `f64` if that is accurate enough. Before double-double is tried on a
    /// matrix that broke down, `check` may blame its numbers.
    pub fn condition(
        &mut self,
        context: Context<'_>,
        seed: Option<u64>,
        check: &dyn Fn() -> Result<()>,
    ) -> Outcome<()> {
        self.precise.reset();
        self.needs_precise = false;
        let outcome = self.double.factorise(context, seed);
        if outcome.is_err() {
            check()?;
        }
        match outcome.and_then(|()| self.double.certify(context)) {
            Err(Failure::Inaccurate { .. }) if context.allows_precise => {
                self.in_precise(context, |precise| {
                    precise.factorise(context, seed)?;
                    precise.certify(context)
                })
            }
            outcome => outcome,
        }
    }

    /// Factorises for steps that nothing need vouch for: in `f64`, unless they would be far off.
    pub fn factorise(
        &mut self,
        context: Context<'_>,
        check: &dyn Fn() -> Result<()>,
    ) -> Outcome<()> {
        self.precise.reset();
        self.needs_precise = false;
        let error = match self.double.factorise(context, None) {
            Ok(()) if self.double.solve_error() < USABLE => return Ok(()),
            Err(Failure::Other(error)) => return Err(error.into()),
            _ => check().map(|()| f64::INFINITY)?,
        };
        if !context.allows_precise {
            return Err(Failure::Inaccurate { error, column: 0 });
        }
        self.in_precise(context, |precise| {
            precise.factorise(context, None)?;
            match precise.solve_error() {
                error if error < USABLE => Ok(()),
                error => Err(Failure::Inaccurate { error, column: 0 }),
            }
        })
    }

    /// Overwrites `vector` with its solution, which nothing vouches for.
    pub fn solve(&self, context: Context<'_>, vector: &mut [f64]) -> Result<()> {
        on_system!(self.first(), |system| system.solve(context, vector))
    }

    /// Does `work` in double-double, which then gives the answers.
    pub fn in_precise<R>(
        &mut self,
        context: Context<'_>,
        work: impl FnOnce(&mut System<DoubleDouble>) -> Outcome<R>,
    ) -> Outcome<R> {
        let result = work(self.precise.storage(|| allocate(context))?)?;
        self.precise.finish();
        self.needs_precise = true;
        Ok(result)
    }

    /// The system that was conditioned.
    pub fn first(&self) -> Either<'_> {
        match self.precise.get() {
            Some(precise) if self.needs_precise => Either::Precise(precise),
            _ => Either::Double(&self.double),
        }
    }

    /// Puts a question, again in double-double if `f64` cannot vouch for its answer.
    pub fn ask<'a, R>(
        &'a self,
        context: Context<'_>,
        question: impl Fn(Either<'a>) -> Outcome<R>,
    ) -> Outcome<R> {
        match question(self.first()) {
            Err(Failure::Inaccurate { .. }) if !self.needs_precise => {
                let condition = |precise: &mut System<_>| {
                    precise.factorise(context, None)?;
                    precise.certify(context)
                };
                let allocate = || allocate(context);
                let precise = self
                    .precise
                    .get_or_make(context.is_shared, allocate, condition)?;
                question(Either::Precise(precise))
            }
            outcome => outcome,
        }
    }

    /// The accuracy of each system that has given answers, the coarser first.
    pub fn accuracies(&self) -> impl Iterator<Item = Accuracy> {
        let double = (!self.needs_precise).then(|| self.double.accuracy());
        double
            .into_iter()
            .chain(self.precise.get().map(System::accuracy))
    }
}

fn allocate(context: Context<'_>) -> Result<System<DoubleDouble>> {
    let system = System::new(
        context.blocks.structure,
        context.memory,
        Analysis::precise_factor,
    );
    system.map_err(|mut error| {
        if let Error::OutOfMemory { what, .. } = &mut error {
            what.insert_str(
                0,
                "the model is too ill-conditioned for f64, or improper, and ",
            );
        }
        error
    })
}
