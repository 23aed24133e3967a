//! The fixed effects as nodes with flat priors.

use gdag::components::Field;
use gdag::{Expression, Model, Node, Term};

use crate::design::{Basis, ByRow, Coding, Vector};

/// A coefficient of the design matrix.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FixedEffect {
    /// As R would call it.
    pub name: String,
    /// The coefficient, in terms of the model's nodes.
    pub value: Expression,
    /// The variables whose interaction it belongs to.
    pub term: Vec<String>,
    pub(crate) least_squares: f64,
}

/// The columns of a basis, each with its node.
#[derive(Clone, Debug)]
pub(super) struct FixedPart {
    pub coding: Coding,
    pub nodes: Field,
    /// The columns in the observed rows.
    dense: Vec<(Node, Vec<f64>)>,
    sparse: ByRow,
    /// The coefficients of the design's centred columns.
    centred: Coefficients,
}

/// Each coefficient is its least-squares value plus multiples of the nodes.
#[derive(Clone, Debug)]
struct Coefficients {
    least_squares: Vec<f64>,
    multiples: ByRow,
}

impl Coefficients {
    fn new(least_squares: &Vector, recipes: &[&Vector], count: usize) -> Self {
        Self {
            least_squares: least_squares.to_dense(count),
            multiples: ByRow::new(recipes.iter().copied().enumerate(), count),
        }
    }

    fn times(&self, column: usize, value: f64, nodes: &Field) -> Expression {
        let multiples = self.multiples.at(column).iter().filter(|own| own.1 != 0.0);
        let terms = multiples.map(|&(node, multiple)| nodes[node as usize] * (value * multiple));
        terms.sum::<Expression>() + value * self.least_squares[column]
    }
}

impl FixedPart {
    /// The nodes are deviations from the recipe `least_squares`.
    pub fn new(
        model: &mut Model,
        basis: Basis,
        least_squares: &Vector,
        rows: usize,
    ) -> (Self, Vec<FixedEffect>) {
        let (columns, count) = (&basis.columns, basis.names.len());
        let nodes = model.fixed_effects(columns.iter().map(|column| &basis.names[column.index]));
        let recipes = Vec::from_iter(columns.iter().map(|column| &column.recipe));
        let uncentred = Vec::from_iter(recipes.iter().map(|recipe| basis.uncentred(recipe)));
        let original = Coefficients::new(
            &basis.uncentred(least_squares),
            &Vec::from_iter(&uncentred),
            count,
        );
        let effects = columns.iter().map(|column| FixedEffect {
            name: basis.names[column.index].clone(),
            value: original.times(column.index, 1.0, &nodes),
            term: basis.coding.term_of(column.index),
            least_squares: original.least_squares[column.index],
        });
        let effects = effects.collect();
        let vectors = columns.iter().map(|column| &column.vector).enumerate();
        let part = Self {
            sparse: ByRow::new(vectors.filter(|own| own.1.as_dense().is_none()), rows),
            centred: Coefficients::new(least_squares, &recipes, count),
            dense: (basis.columns.into_iter().zip(nodes.nodes()))
                .filter_map(|(column, &node)| Some((node, column.vector.into_dense()?)))
                .collect(),
            coding: basis.coding,
            nodes,
        };
        (part, effects)
    }

    /// Visits the deviation from the least-squares fit in an observed `row`.
    #[inline]
    pub fn for_each_term(&self, row: usize, visit: &mut impl FnMut(Term)) {
        for (node, values) in &self.dense {
            visit(*node * values[row]);
        }
        for &(column, value) in self.sparse.at(row) {
            visit(self.nodes[column as usize] * value);
        }
    }

    /// Adds to `sum` the whole fixed part of a row with these `entries` in the centred columns.
    pub fn add_to(&self, sum: &mut Expression, entries: &[(u32, f64)]) {
        for &(column, value) in entries {
            *sum += self.centred.times(column as usize, value, &self.nodes);
        }
    }

    /// The number of terms in the first `rows`.
    pub fn terms(&self, rows: usize) -> usize {
        let terms = |row| self.dense.len() + self.sparse.at(row).len();
        (0..rows).map(terms).sum()
    }
}
