//! All that is known of a factor before numbers arrive.

use gdag_sparse::{Cancellation, Problem, Result, Settings};
use gdag_symbolic::{Outline, Plan, Symbolic};

use crate::choose::choose;

/// Chooses the order, and outlines a factor that so many `processes` will share.
pub fn outline(problem: Problem<'_>, settings: &Settings, processes: usize) -> Result<Outline> {
    let (graph, variables) = (problem.graph, problem.variables());
    let elimination = choose(problem, settings)?;
    settings.cancellation.check()?;
    Outline::new(graph, elimination, variables, settings.memory, processes)
}

/// The layout of a factor and the plan for computing it.
pub struct Structure {
    pub symbolic: Symbolic,
    pub plan: Plan,
    pub has_multipliers: bool,
    pub entries: u64,
    pub flops: u64,
}

impl Structure {
    pub fn new(problem: Problem<'_>, settings: &Settings) -> Result<Self> {
        Self::from_outline(outline(problem, settings, 1)?, &settings.cancellation)
    }

    pub fn from_outline(outline: Outline, cancellation: &Cancellation) -> Result<Self> {
        let (entries, flops) = (outline.entries(), outline.flops());
        let symbolic = Symbolic::new(outline)?;
        cancellation.check()?;
        Ok(Self {
            plan: Plan::new(&symbolic)?,
            has_multipliers: symbolic.negative.contains(&true),
            symbolic,
            entries,
            flops,
        })
    }
}
