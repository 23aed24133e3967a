//! The parameters of fields on meshes, and the refinement of a mesh that proves too coarse.

use std::sync::Arc;

use gdag::mesh::Mesh;
use gdag::{Parameter, Prior};

use super::component::Nodes;
use super::{Builder, Component, Link, Regression};
use crate::Result;
use crate::formula::{FieldTerm, MeshTerm, ProcessTerm, Scale};
use crate::layout::{Diffusion, Layout, Means, Placed, Space, Triangles};

/// A short-range field starts at so many edges, or at this share of the points' extent.
const SHORT_START: (f64, f64) = (8.0, 0.07);
/// A diffusion's rows reach twice as far as a product's, which makes it as dear as so many of them.
const DIFFUSION_COPIES: f64 = 3.0;

impl Builder<'_> {
    pub(super) fn mesh_field(
        &mut self,
        call: &ProcessTerm,
        term: &MeshTerm,
        field: &FieldTerm,
    ) -> Result<Placed> {
        let (space, sites) = Space::new(&term.axes, term.sphere, self.frame)?;
        let diameter = space.diameter(&sites);
        let range = self.range(call, diameter)?;
        let times = term
            .time
            .as_ref()
            .map(|time| self.grid(call, time, 1))
            .transpose()?;
        let copies = self.copies(call, field)?
            * times
                .as_ref()
                .map_or(1.0, |own| DIFFUSION_COPIES * own.0.span() as f64);
        let (mut triangles, placement) =
            Triangles::place((call, term), (space, &sites), range, copies, self.frame)?;
        if term.scale == Some(Scale::Short) {
            self.parameters.guess(
                range,
                (SHORT_START.0 * triangles.edge).min(SHORT_START.1 * diameter),
            );
        }
        let state = "too short for its mesh, which distorts the field and its sd; \
                     give a shorter `edge =` or a finer mesh, or use `matern`.";
        self.parameters
            .caution_within(range, 0.0..triangles.shortest_range(), state);
        if term.is_anisotropic {
            triangles.stretch = Some(self.stretch(call)?);
        }
        if let Some(side) = &call.extent {
            return Means::over_footprints(triangles, side, self.frame);
        }
        let Some(times) = times else {
            return Ok((Arc::new(triangles), placement));
        };
        let typical = (times.0.span() as f64).sqrt();
        let duration = self.declare(call, "duration", Prior::log_normal(typical.ln(), 1.5))?;
        self.parameters.report(duration, Link::Log);
        let drift = term.has_drift.then(|| self.drift(call, diameter / 20.0));
        Diffusion::place(times, (triangles, placement), duration, drift.transpose()?)
    }

    /// About how many values the other processes of the `field` have together.
    fn copies(&self, own: &ProcessTerm, field: &FieldTerm) -> Result<f64> {
        let others = field
            .processes
            .iter()
            .filter(|other| !std::ptr::eq(*other, own));
        let count = |other: &ProcessTerm| {
            Ok(self.frame.labels(other.coordinates()[0])?.levels.len() as f64)
        };
        others.map(count).product()
    }

    /// Reports the ratio of the longest range to the shortest, and the direction of the longest.
    pub(super) fn stretch(&mut self, call: &ProcessTerm) -> Result<[Parameter; 2]> {
        let [along, across] =
            ["stretch1", "stretch2"].map(|role| self.declare(call, role, Prior::normal(0.0, 1.0)));
        let stretch = [along?, across?];
        let outputs = [("ratio", Link::Log), ("angle", Link::Identity)];
        let outputs =
            outputs.map(|(role, link)| (self.parameters.name(&[&call.name(), role]), link));
        self.parameters
            .report_as(stretch.into(), outputs.into(), move |_, values| {
                let [along, across] = stretch.map(|own| values[own.index()]);
                // The cut is at the angle −45°, away from the axes, along which fields often lie.
                let angle =
                    (across.atan2(along).to_degrees() / 2.0 + 45.0).rem_euclid(180.0) - 45.0;
                Ok(vec![along.hypot(across).exp(), angle])
            });
        Ok(stretch)
    }

    fn drift(&mut self, call: &ProcessTerm, scale: f64) -> Result<[Parameter; 2]> {
        let [first, second] =
            ["drift1", "drift2"].map(|role| self.declare(call, role, Prior::normal(0.0, scale)));
        let drift = [first?, second?];
        drift
            .iter()
            .for_each(|&own| self.parameters.report(own, Link::Identity));
        Ok(drift)
    }

    pub(super) fn declare(
        &mut self,
        call: &ProcessTerm,
        role: &str,
        prior: Prior,
    ) -> Result<Parameter> {
        let name = self.parameters.name(&[&call.name(), role]);
        self.parameters.declare(&mut self.model, &name, prior)
    }
}

impl Component {
    /// The mesh of a field that has one. Its vertices are one of the [dimensions](Self::dimensions).
    pub fn mesh(&self) -> Option<&Mesh> {
        self.layouts().iter().find_map(|layout| layout.mesh())
    }

    pub(super) fn field_sd(&self) -> Option<Parameter> {
        match &self.nodes {
            Nodes::Field(field) => Some(field.sd),
            Nodes::Effects(_) => None,
        }
    }

    pub(super) fn layouts(&self) -> &[Arc<dyn Layout>] {
        match &self.nodes {
            Nodes::Field(field) => field.product.layouts(),
            Nodes::Effects(_) => &[],
        }
    }
}

impl Regression {
    /// The same on finer meshes, if a default one is too coarse for these `values` of the parameters.
    /// Its formula states their edges, so it is not refined again.
    pub(crate) fn refined(&self, values: &[f64]) -> Result<Option<Self>> {
        let layouts = self.components().iter().flat_map(Component::layouts);
        let edges = Vec::from_iter(layouts.filter_map(|layout| layout.finer_edge(values)));
        if edges.is_empty() {
            return Ok(None);
        }
        let mut refined = Self::new(&self.formula().with_edges(&edges)?, self.frame())?;
        refined.notes.push(
            "The default mesh was too coarse for the range, and was refined to the `edge` shown."
                .into(),
        );
        Ok(Some(refined))
    }
}
