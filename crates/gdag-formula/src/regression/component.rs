//! A random term of a model, as an array of values with labels.

use gdag::components::{Effects, Field};
use gdag::{Expression, Linear, Term};

use crate::Coordinate;

/// The random effects or the field of one term: an array whose last index runs fastest.
///
/// Random effects have two dimensions, the groups and the coefficients. A field has one for each
/// process, and two for `star`: times, then sites.
#[derive(Clone, Debug)]
pub struct Component {
    pub(super) name: String,
    pub(super) description: String,
    pub(super) dimensions: Vec<Vec<Coordinate>>,
    /// The group or the cell of each position.
    pub(super) cells: Vec<u32>,
    /// What multiplies the values at each position, by rows. Empty if that is always a single 1.
    pub(super) covariates: Vec<f64>,
    pub(super) nodes: Nodes,
}

#[derive(Clone, Debug)]
pub(super) enum Nodes {
    /// The effects of centred covariates, and the covariates that pick out each original one.
    Effects(Effects, Vec<Vec<f64>>),
    Field(Field),
}

impl Component {
    /// The grouping factor, or the field's term without its settings.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its groups, regions, points and grids in words.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// Whether this is a field, and not random effects.
    pub fn is_field(&self) -> bool {
        matches!(self.nodes, Nodes::Field(_))
    }

    /// For each dimension, the columns that label its indices: one, or the two or three of a point.
    pub fn dimensions(&self) -> &[Vec<Coordinate>] {
        &self.dimensions
    }

    /// The extent of each dimension.
    pub fn shape(&self) -> Vec<usize> {
        self.dimensions
            .iter()
            .map(|coordinates| coordinates[0].values.len())
            .collect()
    }

    /// The value at `offset` in the array, in terms of the model's nodes.
    ///
    /// # Panics
    /// Like a slice, if the offset is outside the [shape](Self::shape).
    pub fn value(&self, offset: usize) -> Expression {
        match &self.nodes {
            Nodes::Effects(effects, picks) => {
                effects.dot(offset / picks.len(), &picks[offset % picks.len()])
            }
            Nodes::Field(field) => field[offset].into(),
        }
    }

    /// Visits what this adds to the mean at `position`.
    #[inline]
    pub(super) fn for_each_term(&self, position: usize, visit: &mut impl FnMut(Term)) {
        let cell = self.cells[position] as usize;
        match &self.nodes {
            Nodes::Effects(effects, _) if self.covariates.is_empty() => visit(effects.of(cell)),
            Nodes::Effects(effects, picks) => {
                let covariates = &self.covariates[position * picks.len()..][..picks.len()];
                effects.dot(cell, covariates).for_each_term(visit);
            }
            Nodes::Field(field) => {
                visit(field[cell] * *self.covariates.get(position).unwrap_or(&1.0))
            }
        }
    }
}
