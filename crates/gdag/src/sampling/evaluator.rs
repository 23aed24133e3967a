//! One solver's evaluations of the posterior, and what a run reads from them.

use std::cell::RefCell;
use std::sync::OnceLock;

use gdag_infer::LogDensity;
use gdag_infer::sample::Priors;
use serde::{Deserialize, Serialize};

use super::averages::Moments;
use super::exact::Noise;
use super::gibbs::Gibbs;
use super::monitor::Monitor;
use super::records::Records;
use crate::fit::Marginal;
use crate::{Draw, Error, Estimates, Fit, Model, Posterior, Result, Solver, WarmStart, seeded};

/// The nodes' variances cost two factorisations, and depend little on the parameters of a large
/// model. There, they are computed after one move in so many.
const VARIANCE_PERIOD: u64 = 8;

/// An evaluation of up to this much work takes about a millisecond.
const SMALL_WORK: u64 = 10_000_000;
/// The search for maxima may leave this much log density, since each is climbed again.
const SEARCH_TOLERANCE: f64 = 0.1;

/// What all chains share.
pub(super) struct Target<'a> {
    pub model: &'a Model,
    pub priors: Priors,
    pub records: Records,
    pub gibbs: Option<Gibbs<'a>>,
    pub monitor: Monitor<'a>,
    /// What an evaluation takes, in the flops of a factorisation.
    pub work: u64,
    /// Where every search for the nodes' mode begins, so that it depends on the parameters alone.
    pub anchor: OnceLock<WarmStart>,
}

/// A state of a chain, which decides its [`Snapshot`]. A checkpoint thus needs no latent draw.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Point {
    pub values: Vec<f64>,
    /// The same on the unconstrained scale, and the log posterior density of that.
    pub position: Vec<f64>,
    pub log_density: f64,
    /// Of the draw of the latent nodes.
    pub seed: u64,
    /// What makes that draw instead, in a model with families.
    pub noise: Noise,
    /// How often the chain has moved since its warm-up, or `None` before the end of that.
    pub moves: Option<u64>,
}

/// All that a run needs of a point. It is taken on arrival, since a later rejection overwrites the
/// factor.
#[derive(Default)]
pub(super) struct Snapshot {
    pub draw: Draw,
    pub variables: Vec<f64>,
    pub nodes: Moments,
    pub expressions: Moments,
}

/// What a proposal came to.
pub(super) enum Visit {
    /// With its log likelihood.
    Accepted(f64, Snapshot),
    Rejected,
    /// The model cannot be evaluated there.
    Failed,
}

pub(super) struct Evaluator<'a, 'b> {
    pub target: &'a Target<'b>,
    pub solver: RefCell<&'a mut Solver>,
}

impl<'a, 'b> Evaluator<'a, 'b> {
    pub fn new(target: &'a Target<'b>, solver: &'a mut Solver) -> Self {
        Self {
            target,
            solver: RefCell::new(solver),
        }
    }

    /// The log posterior density of `position`, or minus infinity if it cannot be evaluated.
    pub fn log_density(&self, position: &[f64]) -> Result<f64> {
        let priors = &self.target.priors;
        let (point, log_prior) = (
            Point {
                values: priors.values(position),
                ..Point::default()
            },
            priors.log_density(position),
        );
        if log_prior == f64::NEG_INFINITY {
            return Ok(log_prior);
        }
        Ok(match self.visit(&point, |_| true)? {
            Visit::Accepted(log_likelihood, _) => log_likelihood + log_prior,
            _ => f64::NEG_INFINITY,
        })
    }

    /// Evaluates a proposed `point`, and takes its snapshot if its log likelihood is `accepted`.
    pub fn visit(&self, point: &Point, accepted: impl FnOnce(f64) -> bool) -> Result<Visit> {
        let (mut solver, mut draw) = (self.solver.borrow_mut(), Draw::default());
        let mut posterior = match self.condition(&mut solver, point, &mut draw) {
            Err(error) if error.is_recoverable() => return Ok(Visit::Failed),
            posterior => posterior?,
        };
        let log_likelihood = posterior.log_marginal_likelihood();
        if !accepted(log_likelihood) {
            return Ok(Visit::Rejected);
        }
        let snapshot = self.target.snapshot(point, Some(&mut posterior), draw)?;
        Ok(Visit::Accepted(log_likelihood, snapshot))
    }

    /// The snapshot of a point that was reached without one.
    pub fn snapshot(&self, point: &Point) -> Result<Snapshot> {
        let (target, mut draw) = (self.target, Draw::default());
        if !(target.needs_draw(point) || point.moves.is_some() && target.records.needs_posterior())
        {
            return target.snapshot(point, None, draw);
        }
        let mut solver = self.solver.borrow_mut();
        let mut posterior = self.condition(&mut solver, point, &mut draw)?;
        target.snapshot(point, Some(&mut posterior), draw)
    }

    /// The maxima of the posterior density of the parameters' values.
    pub fn search(&self) -> Result<Estimates> {
        let (mut solver, monitor) = (self.solver.borrow_mut(), &self.target.monitor);
        let fit = Fit::new(self.target.model)
            .solver(&mut solver)
            .progress(|_| _ = monitor.count(true));
        let found = fit
            .laplace()
            .tolerance(SEARCH_TOLERANCE)
            .standard_errors(false)
            .maximise_posterior()?;
        if self.target.model.has_families() {
            let mut anchor = WarmStart::default();
            solver.posterior_from(self.target.model, found.values(), &mut anchor)?;
            _ = self.target.anchor.set(anchor);
        }
        Ok(found)
    }

    /// Lets `work` use Laplace's approximation at `values`.
    pub fn approximate<T>(
        &self,
        values: &[f64],
        work: impl FnOnce(&mut Posterior<'_>) -> Result<T>,
    ) -> Result<T> {
        let (mut solver, target) = (self.solver.borrow_mut(), self.target);
        target.monitor.count(false)?;
        work(&mut solver.posterior_from(target.model, values, &mut target.start())?)
    }

    /// Lets `read` see the posterior at `values`. That is no part of the run, and is not counted.
    pub fn inspect<T>(
        &self,
        values: &[f64],
        read: impl FnOnce(&mut Posterior<'_>) -> Result<T>,
    ) -> Result<T> {
        read(
            &mut self
                .solver
                .borrow_mut()
                .posterior_at(self.target.model, values)?,
        )
    }

    fn condition<'s>(
        &'s self,
        solver: &'s mut Solver,
        point: &Point,
        draw: &mut Draw,
    ) -> Result<Posterior<'s>> {
        let model = self.target.model;
        self.target.monitor.count(false)?;
        let needs_draw = self.target.needs_draw(point);
        if needs_draw && !model.has_families() {
            return solver.step_at(model, &point.values, &mut seeded(point.seed), draw);
        }
        let mut posterior =
            solver.posterior_from(model, &point.values, &mut self.target.start())?;
        if needs_draw {
            posterior.exact_draw(&point.noise.values, draw, None)?;
        }
        Ok(posterior)
    }
}

impl LogDensity for &Evaluator<'_, '_> {
    type Error = Error;

    fn evaluate(&mut self, values: &[f64], gradient: &mut [f64]) -> Result<f64> {
        self.target.monitor.count(true)?;
        let mut solver = self.solver.borrow_mut();
        let mut marginal = Marginal::new(self.target.model, &mut solver)?;
        marginal.start = self.target.start();
        marginal.evaluate(values, gradient)
    }

    fn is_recoverable(error: &Error) -> bool {
        error.is_recoverable()
    }
}

impl Target<'_> {
    /// Whether evaluations are cheap enough to spend freely.
    pub fn is_small(&self) -> bool {
        self.work <= SMALL_WORK
    }

    fn start(&self) -> WarmStart {
        self.anchor.get().cloned().unwrap_or_default()
    }

    fn needs_draw(&self, point: &Point) -> bool {
        let is_averaged = self.records.averages_nodes && self.model.has_families();
        self.gibbs.is_some() || point.moves.is_some() && (self.records.needs_draw() || is_averaged)
    }

    pub fn snapshot(
        &self,
        point: &Point,
        posterior: Option<&mut Posterior<'_>>,
        draw: Draw,
    ) -> Result<Snapshot> {
        let mut snapshot = Snapshot {
            draw,
            ..Snapshot::default()
        };
        let Some(moves) = point.moves else {
            return Ok(snapshot);
        };
        let (records, draw, mut slots) = (&self.records, snapshot.draw.values(), Vec::new());
        if records.variables.len() + records.averaged.len() > 0 {
            self.model.evaluate(&point.values, &mut slots)?;
        }
        snapshot.variables = records.variables.evaluate(&slots, draw);
        let Some(posterior) = posterior.filter(|_| records.averages()) else {
            return Ok(snapshot);
        };
        if self.model.has_families() {
            // The approximation's moments would bias the averages.
            snapshot.expressions = Moments::of_draw(records.averaged.evaluate(&slots, draw));
            snapshot.nodes = Moments::of_draw(if records.averages_nodes {
                draw.to_vec()
            } else {
                Vec::new()
            });
            return Ok(snapshot);
        }
        let means = posterior.means();
        // An exact variance could take a solve for each expression. A squared deviation is free.
        let centres = records.averaged.evaluate(&slots, &means);
        let drawn = records.averaged.evaluate(&slots, draw);
        let squares = drawn.iter().zip(&centres).map(|(a, b)| (a - b).powi(2));
        snapshot.expressions.variances = Some(squares.collect());
        snapshot.expressions.means = centres;
        if records.averages_nodes {
            // The first draw is made at move 0 or 1, and might be the only one.
            let is_due = self.is_small() || moves <= 1 || moves.is_multiple_of(VARIANCE_PERIOD);
            let variances = is_due.then(|| posterior.variances()).transpose()?;
            snapshot.nodes = Moments { means, variances };
        }
        Ok(snapshot)
    }
}
