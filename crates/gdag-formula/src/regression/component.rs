//! A random term of a model, as an array of values with labels.

use foldhash::HashMap;
use gdag::components::{Effects, Field};
use gdag::{Expression, Linear, Term};
use rand::RngExt;

use crate::Coordinate;
use crate::design::Vector;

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
            Nodes::Effects(effects, picks) => {
                effects.dot(offset / picks.len(), &picks[offset % picks.len()])
            }
            Nodes::Field(field) => field[offset].into(),
        }
    }

    /// What arbitrary values add to the first `positions`, for a field or for each named coefficient
    /// that has `most` values there at most. Whatever spans this spans the term.
    pub(super) fn draws(&self, positions: usize, most: usize) -> Vec<(Option<String>, Vector)> {
        let names = match self.nodes {
            Nodes::Field(_) => vec![None],
            Nodes::Effects(..) => {
                let labels = &self.dimensions[1][0].values;
                Vec::from_iter((0..labels.len()).map(|index| Some(labels.label(index))))
            }
        };
        let (width, mut generator) = (names.len(), gdag::seeded(0));
        let draw = |(coefficient, name)| {
            let (mut values, mut sum) = (HashMap::default(), Vec::new());
            for (at, cell) in self.cells[..positions].iter().enumerate() {
                let covariate = *self
                    .covariates
                    .get(at * width + coefficient)
                    .unwrap_or(&1.0);
                if covariate != 0.0 {
                    let value = values
                        .entry(cell)
                        .or_insert_with(|| generator.random::<f64>());
                    sum.push((at as u32, covariate * *value));
                }
                if values.len() > most {
                    return None;
                }
            }
            (!sum.is_empty()).then(|| (name, Vector::sparse(sum)))
        };
        names.into_iter().enumerate().filter_map(draw).collect()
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
