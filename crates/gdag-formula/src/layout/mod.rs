//! Where each row lies: in a group, on a grid, in a region of a graph, or at a point.
//!
//! Each kind of process has a [`Layout`], which the observed rows fix. It then places any other
//! row: on values that the process holds, or beyond them.

mod coordinate;
mod diffusion;
mod graph;
mod grid;
mod groups;
mod joint;
mod lattice;
mod located;
mod means;
mod meshing;
mod packed;
mod placement;
mod points;
mod product;
mod regions;
mod series;
mod smooth;
mod spacing;
mod triangles;
mod unit;

use std::fmt;
use std::sync::Arc;

use gdag::components::{Extension, Process};
use gdag::mesh::Mesh;
use gdag::{Coefficient, Model, Parameter};

use crate::formula::Syntax;
use crate::{Frame, Result};

pub use self::coordinate::{Coordinate, Values};
pub use self::graph::Graph;

pub(crate) use self::diffusion::Diffusion;
pub(crate) use self::grid::Grid;
pub(crate) use self::groups::Groups;
pub(crate) use self::lattice::Lattice;
pub(crate) use self::located::{Located, Tables};
pub(crate) use self::means::Means;
pub(crate) use self::placement::Placement;
pub(crate) use self::points::{Points, Shape, Smoothness, Space};
pub(crate) use self::product::Product;
pub(crate) use self::regions::Regions;
pub(crate) use self::series::Series;
pub(crate) use self::smooth::Knots;
pub(crate) use self::triangles::Triangles;

/// The usual reason why a row is not predicted.
pub(crate) const UNDETERMINED: &str = "the observed rows do not determine it";

/// Where a row lies, in a layout's own terms. Equal sites have one value.
pub(crate) type Site = [f64; 3];

/// Turns a parameter into itself, or into its value.
pub(crate) type Number<'a> = &'a dyn Fn(Parameter) -> Coefficient;

/// A layout, with where its own rows lie in it.
pub(crate) type Placed = (Arc<dyn Layout>, Placement);

/// The values of one process, which form an array, and what they stand for.
pub(crate) trait Layout: fmt::Debug + Send + Sync {
    /// The number of values.
    fn len(&self) -> usize;

    fn dimensions(&self) -> Vec<Dimension>;

    fn description(&self) -> String;

    fn process(&self, model: &mut Model, number: Number<'_>) -> Result<Process>;

    fn marginal(&self) -> Marginal;

    /// The site of each row of `frame`.
    fn sites(&self, frame: &Frame, notes: &mut Vec<String>) -> Result<Vec<Site>>;

    /// The weights of the values that make up the one at `site`, if that needs nothing else.
    fn weights(&self, site: &Site) -> Option<Vec<(usize, f64)>>;

    /// The value at each of `sites`, which have no [weights](Self::weights), when the model's
    /// parameters have these `values`. There is none beyond the layout's [reach](Self::reach).
    fn extend(&self, sites: &[Site], values: &[f64]) -> Result<Vec<Option<Extension>>>;

    /// A process without flat starts that has the values at the ascending offsets `held` and those at
    /// `sites`, with the offset in it of each in turn.
    fn covering(
        &self,
        held: &[usize],
        _sites: &[Site],
        model: &mut Model,
        values: &[f64],
    ) -> Result<(Process, Vec<usize>)> {
        Ok((
            self.process(model, &|own| values[own.index()].into())?,
            held.to_vec(),
        ))
    }

    /// Why a site may have no value, and what to do about it.
    fn reach(&self) -> String {
        UNDETERMINED.into()
    }

    fn points(&self) -> Option<&Points> {
        None
    }

    fn mesh(&self) -> Option<&Mesh> {
        None
    }

    /// The term and the edge that it needs, if its default mesh is too coarse at these `values`.
    fn finer_edge(&self, _values: &[f64]) -> Option<(&Syntax, f64)> {
        None
    }

    /// The least layout that holds the values at these `offsets`, and their offsets in it.
    fn part(&self, _offsets: &[u32]) -> Option<(Arc<dyn Layout>, Vec<u32>)> {
        None
    }
}

/// The prior variance of a process's values.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Marginal {
    Unit,
    Varying,
    /// The process has flat starts.
    Infinite,
}

/// One index of a layout's array.
pub(crate) struct Dimension {
    pub coordinates: Vec<Coordinate>,
    pub tuning: Tuning,
}

/// What the variation along a dimension says about starting values.
#[derive(Clone, Copy)]
pub(crate) enum Tuning {
    None,
    /// Neighbouring indices are typically `gap` steps apart.
    Correlation {
        parameter: Parameter,
        gap: i64,
    },
    /// An innovation is about this share of a difference between neighbours.
    Innovations {
        share: f64,
    },
}

impl Dimension {
    fn unordered(coordinates: Vec<Coordinate>) -> Self {
        Self {
            coordinates,
            tuning: Tuning::None,
        }
    }
}

/// The one value at `offset`.
fn only(offset: usize) -> Vec<(usize, f64)> {
    vec![(offset, 1.0)]
}

/// A value with this `variance` that is independent of all that a process holds.
fn independent(variance: f64) -> Extension {
    Extension {
        weights: Vec::new(),
        variance,
    }
}

/// `step` as a whole number, if it is one.
fn whole(step: f64) -> Option<i64> {
    (step.fract() == 0.0).then_some(step as i64)
}

/// The weights in a product of arrays, from those in each with its number of values.
fn kronecker<'a>(factors: impl Iterator<Item = (&'a [(usize, f64)], usize)>) -> Vec<(usize, f64)> {
    factors.fold(only(0), |product, (own, len)| {
        let times = |&(i, a): &(usize, f64)| own.iter().map(move |&(j, b)| (i * len + j, a * b));
        product.iter().flat_map(times).collect()
    })
}
