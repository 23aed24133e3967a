//! A solver that any number of posteriors take turns at.
//!
//! In Rust a posterior borrows its solver, so a stale one does not compile. In Python it knows its
//! model and values instead, and conditions again if the solver has been used in between.

use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex};

use gdag::{Cancellation, Draw, Ordering, Posterior};
use pyo3::prelude::*;
use self_cell::{MutBorrow, self_cell};

use crate::error::{Error, Result, choose};
use crate::model::{Model, Shared};
use crate::runtime::{Job, wait_for};

/// A model at certain values of its parameters. Its address is its identity.
pub struct Conditions {
    pub shared: Arc<Shared>,
    pub values: Vec<f64>,
}

self_cell!(
    struct Conditioned {
        owner: (Arc<Conditions>, MutBorrow<gdag::Solver>),
        #[not_covariant]
        dependent: Posterior,
    }
);

/// The solver is `idle` or `conditioned`. At first, and after a panic, it is a copy of `blank`.
pub struct State {
    idle: Option<gdag::Solver>,
    conditioned: Option<Conditioned>,
    blank: gdag::Solver,
}

impl State {
    /// The solver, with its analysis and memory but without a posterior.
    pub fn solver(&mut self) -> &mut gdag::Solver {
        let solver = self.take();
        self.idle.insert(solver)
    }

    fn take(&mut self) -> gdag::Solver {
        let conditioned = self.conditioned.take();
        let held = conditioned.map(|conditioned| conditioned.into_owner().1.into_inner());
        held.or(self.idle.take())
            .unwrap_or_else(|| self.blank.clone())
    }

    fn holds(&self, conditions: &Arc<Conditions>) -> bool {
        let held = self.conditioned.as_ref();
        held.is_some_and(|held| Arc::ptr_eq(&held.borrow_owner().0, conditions))
    }

    /// Factorises, and fills any `draw` from its seed in the same sweep.
    pub fn condition(
        &mut self,
        conditions: &Arc<Conditions>,
        draw: Option<(u64, &mut Draw)>,
    ) -> Result<()> {
        let owner = (conditions.clone(), MutBorrow::new(self.take()));
        let outcome = Conditioned::try_new_or_recover(owner, |(conditions, solver)| {
            let (solver, model, values) = (
                solver.borrow_mut(),
                &conditions.shared.model,
                &conditions.values,
            );
            match draw {
                Some((seed, draw)) => solver.step_at(model, values, &mut gdag::seeded(seed), draw),
                None => solver.posterior_at(model, values),
            }
        });
        self.conditioned = Some(outcome.map_err(|((_, solver), error)| {
            self.idle = Some(solver.into_inner());
            error
        })?);
        Ok(())
    }

    pub fn ask<T>(
        &mut self,
        conditions: &Arc<Conditions>,
        question: impl FnOnce(&mut Posterior<'_>) -> gdag::Result<T>,
    ) -> Result<T> {
        if !self.holds(conditions) {
            self.condition(conditions, None)?;
        }
        let conditioned = self.conditioned.as_mut().expect("it has been conditioned");
        Ok(conditioned.with_dependent_mut(|_, posterior| question(posterior))?)
    }
}

#[derive(Clone, Copy)]
struct Settings {
    tolerance: f64,
    ordering: Ordering,
    workers: usize,
    memory_limit: Option<u64>,
}

impl Settings {
    fn solver(self, cancellation: &Cancellation) -> gdag::Solver {
        let solver = gdag::Solver::new()
            .tolerance(self.tolerance)
            .ordering(self.ordering)
            .workers(self.workers)
            .cancellation(cancellation.clone());
        match self.memory_limit {
            Some(bytes) => solver.memory_limit(bytes),
            None => solver,
        }
    }
}

#[pyclass(frozen, module = "gdag._native")]
pub struct Solver {
    settings: Settings,
    state: Mutex<State>,
    cancellation: Cancellation,
}

#[pymethods]
impl Solver {
    #[new]
    fn new(
        tolerance: f64,
        ordering: &str,
        workers: NonZeroUsize,
        memory_limit: Option<u64>,
    ) -> Result<Self> {
        let orderings = [
            ("automatic", Ordering::Automatic),
            ("natural", Ordering::Natural),
            ("minimum_degree", Ordering::MinimumDegree),
            ("dissection", Ordering::Dissection),
        ];
        let settings = Settings {
            tolerance,
            ordering: choose("ordering", ordering, &orderings)?,
            workers: workers.get(),
            memory_limit,
        };
        let cancellation = Cancellation::new();
        let state = Mutex::new(State {
            idle: None,
            conditioned: None,
            blank: settings.solver(&cancellation),
        });
        Ok(Self {
            settings,
            state,
            cancellation,
        })
    }

    /// The fields of the model's cost, in their order.
    fn analyse(&self, py: Python<'_>, model: &Model) -> Result<[u64; 5]> {
        let shared = &model.shared;
        let cost = self.run(py, shared, "Ordering", |state, _| {
            Ok(state.solver().analyse(&shared.model)?)
        })?;
        Ok([
            cost.entries,
            cost.flops,
            cost.inverse_flops,
            cost.bytes,
            cost.inverse_bytes,
        ])
    }
}

impl Solver {
    /// Waits for the solver's turn, and does `work` on the `shared` model as a job.
    pub fn run<T: Send>(
        &self,
        py: Python<'_>,
        shared: &Shared,
        status: &str,
        work: impl FnOnce(&mut State, &Job) -> Result<T> + Send,
    ) -> Result<T> {
        let state = &mut *wait_for(py, &self.state)?;
        let mut job = shared.job(status);
        job.cancellation = self.cancellation.clone();
        let outcome = job.run(py, || work(state, &job));
        outcome.map_err(|error| {
            if matches!(error, Error::Python(_)) {
                // Work that was interrupted, or that a callback failed, is not to be built on.
                state.solver();
            }
            shared.explain(error)
        })
    }

    /// A new solver with these settings, for work that keeps one to itself.
    pub fn another(&self, job: &Job) -> gdag::Solver {
        self.settings.solver(&job.cancellation)
    }

    /// Lets go of a finished posterior's model, which can then grow without being copied.
    pub fn release(&self, conditions: &Arc<Conditions>) {
        // A busy solver is about to hold other conditions anyway.
        if let Ok(mut state) = self.state.try_lock()
            && state.holds(conditions)
        {
            state.solver();
        }
    }
}
