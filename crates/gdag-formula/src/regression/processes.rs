//! Each kind of process: its parameters, and its layout over the observed rows.

use std::sync::Arc;

use gdag::components::Process;
use gdag::mesh::Surface;
use gdag::{Parameter, Prior};

use super::{Builder, Link};
use crate::Result;
use crate::formula::{Axis, Dynamics, Family, FieldTerm, PointsTerm, ProcessTerm, SMOOTHNESSES};
use crate::layout::{
    Grid, Groups, Knots, Lattice, Placed, Points, Regions, Series, Shape, Smoothness, Space,
};

/// A series whose ends are more correlated than this cannot be told from one that is not stationary.
const UNDECAYED: f64 = 0.99;

/// The same holds of a Matérn field whose range is so many times its points' extent.
const BEYOND: f64 = 5.0;

impl Builder<'_> {
    pub(super) fn place(&mut self, term: &ProcessTerm, field: &FieldTerm) -> Result<Placed> {
        match &term.family {
            Family::Independent { groups } => {
                let (groups, codes) = Groups::new(groups, self.frame, &mut self.notes)?;
                Ok((Arc::new(groups), codes.into()))
            }
            Family::Series { time, dynamics } => self.series(term, time, *dynamics),
            Family::Mesh(mesh) => self.mesh_field(term, mesh, field),
            Family::Smooth(smooth) => Knots::place(&term.syntax, smooth, self.frame),
            Family::Areal(areal) if areal.is_mixed => {
                let name = self.parameters.name(&[&term.name(), "phi"]);
                if let Some(prior) = self.parameters.prior_of(&name) {
                    prior.set_graph(&self.frame.graph(&areal.graph)?.neighbours()?)?;
                }
                let phi =
                    (self.parameters).declare(&mut self.model, &name, Prior::uniform(0.0, 1.0))?;
                self.parameters.report(phi, Link::Logit);
                Regions::place(areal, Some(phi), self.frame, &mut self.notes)
            }
            Family::Areal(areal) => {
                let rho = (!areal.is_intrinsic).then(|| self.correlation(term, "rho"));
                let rho = rho.transpose()?;
                rho.inspect(|&rho| self.parameters.guess(rho, 0.8));
                Regions::place(areal, rho, self.frame, &mut self.notes)
            }
            Family::Star { axes } => self.star(term, axes),
            Family::Matern(points) => self.matern(term, points),
        }
    }

    fn series(&mut self, term: &ProcessTerm, time: &Axis, dynamics: Dynamics) -> Result<Placed> {
        let (grid, indices) = self.grid(term, time, dynamics.memory())?;
        let partials = match dynamics {
            Dynamics::Autoregression { order: 1 } => {
                let rho = self.correlation(term, "rho")?;
                let state = format!(
                    "so near 1 that its term hardly varies along `{0}`, or drifts freely; \
                     try the model without `ar1({0})`, or with `rw1({0})` in its place.",
                    time.column
                );
                let limit = UNDECAYED.powf(((grid.span() - 1) as f64).recip());
                self.parameters.caution(rho, limit, &state);
                vec![rho]
            }
            Dynamics::Autoregression { order } => {
                let partial = |lag| self.correlation(term, &format!("partial{lag}"));
                let partials = (1..=order).map(partial).collect::<Result<Vec<_>>>()?;
                self.parameters.longest_memory = order.max(self.parameters.longest_memory);
                self.report_coefficients(term, partials.clone());
                partials
            }
            _ => Vec::new(),
        };
        match &term.extent {
            Some(until) => Series::place_periods(grid, until, dynamics, partials, self.frame),
            None => Series::place(grid, &indices, dynamics, partials),
        }
    }

    /// The grid of a process whose values depend on so many earlier ones.
    pub(super) fn grid(
        &self,
        term: &ProcessTerm,
        axis: &Axis,
        memory: usize,
    ) -> Result<(Grid, Vec<u32>)> {
        let (grid, indices) = Grid::new(axis, self.frame)?;
        let extent = match grid.span() {
            1 => "has only one value in the rows with a response".into(),
            span if span <= memory as i64 => format!("spans only {span} steps"),
            _ => return Ok((grid, indices)),
        };
        let (column, least) = (&axis.column, memory + 1);
        Err((term.syntax).error(format!(
            "`{column}` {extent}, and this term needs {least}; remove the term"
        )))
    }

    fn correlation(&mut self, term: &ProcessTerm, role: &str) -> Result<Parameter> {
        let name = self.parameters.name(&[&term.name(), role]);
        let parameter = self.parameters.correlation(&mut self.model, &name)?;
        self.parameters.report(parameter, Link::Fisher);
        Ok(parameter)
    }

    /// Also reports an autoregression's coefficients.
    fn report_coefficients(&mut self, term: &ProcessTerm, partials: Vec<Parameter>) {
        let output = |lag| {
            let name = self.parameters.name(&[&term.name(), &format!("phi{lag}")]);
            (name, Link::Identity)
        };
        let outputs = (1..=partials.len()).map(output).collect();
        self.parameters
            .report_as(partials.clone(), outputs, move |_, values| {
                let partials = partials.iter().map(|partial| values[partial.index()]);
                Ok(Process::autoregression_weights(&Vec::from_iter(partials)))
            });
    }

    fn star(&mut self, term: &ProcessTerm, [x, y, time]: &[Axis; 3]) -> Result<Placed> {
        let (x, y) = (Grid::new(x, self.frame)?, Grid::new(y, self.frame)?);
        let times = self.grid(term, time, 1)?;
        let name = self.parameters.name(&[&term.name(), "alpha"]);
        let alpha = (self.parameters).declare(&mut self.model, &name, Prior::normal(0.0, 1.0))?;
        self.parameters.report(alpha, Link::Identity);
        Lattice::place([x, y, times], alpha)
    }

    fn matern(&mut self, call: &ProcessTerm, term: &PointsTerm) -> Result<Placed> {
        let (space, sites) = Space::new(&term.axes, term.sphere, self.frame)?;
        if term.is_anisotropic && (term.axes.len() < 2 || space.surface() != Surface::Plane) {
            let problem = "anisotropy needs two coordinates on the plane; project them, set `sphere = FALSE`, or use `spde`";
            return Err(call.syntax.error(problem));
        }
        let range = self.range(call, space.diameter(&sites))?;
        let smoothness = match term.smoothness {
            Some(known) => Smoothness::Known(known),
            None => {
                let own = self.declare(
                    call,
                    "smoothness",
                    Prior::uniform(SMOOTHNESSES[0], SMOOTHNESSES[1]),
                )?;
                self.parameters.guess(own, 0.8);
                self.parameters.report(own, Link::Log);
                Smoothness::Estimated(own)
            }
        };
        let stretch = term
            .is_anisotropic
            .then(|| self.stretch(call))
            .transpose()?;
        let shape = Shape {
            range,
            smoothness,
            stretch,
            neighbours: term.neighbours,
        };
        Ok(Points::place(space, &sites, shape))
    }

    /// The range of a field whose points span this `diameter`.
    pub(super) fn range(&mut self, term: &ProcessTerm, diameter: f64) -> Result<Parameter> {
        if diameter == 0.0 {
            let problem = "every row with a response is at one point; remove the term";
            return Err(term.syntax.error(problem));
        }
        let name = self.parameters.name(&[&term.name(), "range"]);
        let prior = Prior::log_normal((diameter / 5.0).ln(), 1.5);
        let range = self.parameters.declare(&mut self.model, &name, prior)?;
        self.parameters.guess(range, 0.15 * diameter);
        self.parameters.report(range, Link::Log);
        let state = "far beyond the points' extent, where the data cannot tell it from the sd; \
                     give it a prior, or on a line use `rw1` or `rw2`.";
        self.parameters.caution(range, BEYOND * diameter, state);
        Ok(range)
    }
}
