//! The native back end, up to the point where numbers arrive.

use std::sync::Arc;

use gdag_sparse::{
    Analysis, Backend, Cancellation, Cost, DoubleDouble, Factor, Pattern, Permutation, Problem,
    Result, Settings,
};
use gdag_symbolic::{Outline, Panel, Plan, Symbolic};

use crate::choose::choose;
use crate::factor::Supernodal;

/// The back end that runs in this process, on the caller's rayon pool.
#[derive(Clone, Copy, Debug, Default)]
pub struct Native;

impl Native {
    /// Finishes the analysis that [`outline`] began, in the same numbering.
    pub fn complete(outline: Outline, cancellation: &Cancellation) -> Result<Arc<dyn Analysis>> {
        Ok(Arc::new(Structure::from_outline(outline, cancellation)?))
    }
}

impl Backend for Native {
    fn analyse(&self, problem: Problem<'_>, settings: &Settings) -> Result<Arc<dyn Analysis>> {
        Ok(Arc::new(Structure::new(problem, settings)?))
    }
}

/// Chooses the order, and outlines a factor that so many `processes` will share.
pub fn outline(problem: Problem<'_>, settings: &Settings, processes: usize) -> Result<Outline> {
    let (graph, variables) = (problem.graph, problem.variables());
    let elimination = choose(problem, settings)?;
    settings.cancellation.check()?;
    Outline::new(graph, &elimination, variables, settings.memory, processes)
}

/// The layout of a factor and the plan for computing it.
pub struct Structure {
    pub symbolic: Symbolic,
    pub plan: Plan,
    pub has_multipliers: bool,
    cost: Cost,
}

impl Structure {
    pub fn new(problem: Problem<'_>, settings: &Settings) -> Result<Self> {
        Self::from_outline(outline(problem, settings, 1)?, &settings.cancellation)
    }

    fn from_outline(outline: Outline, cancellation: &Cancellation) -> Result<Self> {
        let (entries, flops) = (outline.entries, outline.flops);
        let symbolic = Symbolic::new(outline)?;
        cancellation.check()?;
        let plan = Plan::new(&symbolic)?;
        let (bytes, inverse_bytes) = Supernodal::<f64>::bytes(&symbolic);
        let cost = Cost {
            entries,
            flops,
            inverse_flops: flops.saturating_mul(2),
            bytes: bytes + symbolic.bytes() + plan.bytes(),
            inverse_bytes,
        };
        Ok(Self {
            has_multipliers: symbolic.negative.contains(&true),
            symbolic,
            plan,
            cost,
        })
    }
}

impl Analysis for Structure {
    fn numbering(&self) -> &Permutation {
        &self.symbolic.order
    }

    fn lower(&self) -> &Pattern {
        &self.symbolic.lower
    }

    fn groups(&self) -> Vec<(usize, Option<usize>)> {
        self.symbolic.panels.iter().map(Panel::group).collect()
    }

    fn cost(&self) -> Cost {
        self.cost
    }

    fn factor(self: Arc<Self>) -> Result<Box<dyn Factor<f64>>> {
        Ok(Box::new(Supernodal::new(self)?))
    }

    fn precise_factor(self: Arc<Self>) -> Result<Box<dyn Factor<DoubleDouble>>> {
        Ok(Box::new(Supernodal::new(self)?))
    }
}
