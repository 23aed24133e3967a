//! A random term of a model, as an array of values with labels.

use std::sync::Arc;

use foldhash::HashMap;
use gdag::components::Effects;
use gdag::{Expression, Linear, Node, Parameter, Term};
use rand::RngExt;

use crate::Coordinate;
use crate::design::{Coding, Vector};
use crate::formula::Syntax;
use crate::layout::{Groups, Placement, Product};

/// The random effects or the field of one term: an array whose last index runs fastest.
///
/// Random effects have two dimensions, the groups and the coefficients. A field has one for each
/// process, and two for `star`: times, then sites. If its groups have cells of their own, it has a
/// single dimension with all the coordinates.
#[derive(Clone, Debug)]
pub struct Component {
    pub(super) name: String,
    pub(super) description: String,
    pub(super) dimensions: Vec<Vec<Coordinate>>,
    /// The group, or the field's weighted values, in each observed row.
    pub(super) placement: Placement,
    pub(super) nodes: Nodes,
}

#[derive(Clone, Debug)]
pub(super) enum Nodes {
    Effects(Arc<Grouped>),
    Field(Arc<Field>),
}

#[derive(Debug)]
pub(super) struct Grouped {
    /// The effects of the centred covariates, with their standard deviations and partial correlations.
    pub effects: Effects,
    pub sds: Vec<Parameter>,
    pub partials: Vec<Parameter>,
    /// The centred covariates that pick out each original effect.
    pub picks: Vec<Vec<f64>>,
    pub groups: Groups,
    pub coding: Coding,
    /// Those of the observed rows, by rows. Empty if each has a single 1.
    pub covariates: Vec<f64>,
}

#[derive(Debug)]
pub(super) struct Field {
    pub product: Product,
    pub sd: Parameter,
    pub multipliers: Vec<Syntax>,
    pub nodes: Vec<Node>,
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

    pub(super) fn len(&self) -> usize {
        self.shape().into_iter().product()
    }

    /// The index along `dimension` of the value at `offset` in the array.
    ///
    /// # Panics
    /// Like a slice, if there is no such dimension.
    pub fn index(&self, offset: usize, dimension: usize) -> usize {
        let len = |coordinates: &Vec<Coordinate>| coordinates[0].values.len();
        let stride: usize = self.dimensions[dimension + 1..].iter().map(len).product();
        offset / stride % len(&self.dimensions[dimension])
    }

    /// Each coordinate of the value at `offset`, as text.
    pub fn labels(&self, offset: usize) -> impl Iterator<Item = String> {
        let dimensions = self.dimensions.iter().enumerate();
        dimensions.flat_map(move |(dimension, coordinates)| {
            let index = self.index(offset, dimension);
            coordinates.iter().map(move |own| own.values.label(index))
        })
    }

    /// The value at `offset` in the array, in terms of the model's nodes.
    ///
    /// # Panics
    /// Like a slice, if the offset is outside the [shape](Self::shape).
    pub fn value(&self, offset: usize) -> Expression {
        match &self.nodes {
            Nodes::Effects(grouped) => {
                let Grouped { effects, picks, .. } = &**grouped;
                effects.dot(offset / picks.len(), &picks[offset % picks.len()])
            }
            Nodes::Field(field) => field.nodes[offset].into(),
        }
    }

    /// What arbitrary values add to the observed rows, for a field or for each named coefficient that
    /// has `most` values there at most. Whatever spans this spans the term.
    pub(super) fn draws(&self, most: usize) -> Vec<(Option<String>, Vector)> {
        let (names, covariates) = match &self.nodes {
            Nodes::Field(_) => (vec![None], &[][..]),
            Nodes::Effects(grouped) => {
                let labels = &self.dimensions[1][0].values;
                let names = (0..labels.len()).map(|index| Some(labels.label(index)));
                (names.collect(), &grouped.covariates[..])
            }
        };
        let (width, mut generator) = (names.len(), gdag::seeded(0));
        let draw = |(coefficient, name)| {
            let (mut values, mut sum) = (HashMap::default(), Vec::new());
            for row in 0..self.placement.rows() {
                let covariate = covariates.get(row * width + coefficient).unwrap_or(&1.0);
                for (cell, weight) in self
                    .placement
                    .of(row)
                    .filter(|own| own.1 * covariate != 0.0)
                {
                    let value = values
                        .entry(cell)
                        .or_insert_with(|| generator.random::<f64>());
                    sum.push((row as u32, covariate * weight * *value));
                }
                if values.len() > most {
                    return None;
                }
            }
            (!sum.is_empty()).then(|| (name, Vector::sparse(sum)))
        };
        names.into_iter().enumerate().filter_map(draw).collect()
    }

    /// Visits what this adds to the mean of an observed `row`.
    #[inline]
    pub(super) fn for_each_term(&self, row: usize, visit: &mut impl FnMut(Term)) {
        for (cell, weight) in self.placement.of(row) {
            match &self.nodes {
                Nodes::Field(_) if weight == 0.0 && self.placement.width > 1 => {}
                Nodes::Field(field) => visit(field.nodes[cell] * weight),
                Nodes::Effects(own) if own.covariates.is_empty() => visit(own.effects.of(cell)),
                Nodes::Effects(own) => {
                    let covariates = &own.covariates[row * own.sds.len()..][..own.sds.len()];
                    own.effects.dot(cell, covariates).for_each_term(visit);
                }
            }
        }
    }
}
