//! The fixed effects as nodes with flat priors.

use gdag::components::Field;
use gdag::{Expression, Model, Node, Term};

use crate::design::{Basis, ByRow};

/// A coefficient of the design matrix.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FixedEffect {
    /// As R would call it.
    pub name: String,
    /// The coefficient, in terms of the model's nodes.
    pub value: Expression,
}

/// The columns of a basis, each with its node.
#[derive(Clone, Debug)]
pub(super) struct FixedPart {
    nodes: Field,
    dense: Vec<(Node, Vec<f64>)>,
    sparse: ByRow,
}

impl FixedPart {
    pub fn new(model: &mut Model, basis: Basis, positions: usize) -> (Self, Vec<FixedEffect>) {
        let nodes = model.fixed_effects(basis.columns.iter().map(|column| &column.name));
        let sparse = ByRow::new(basis.columns.iter().map(|column| &column.vector), positions);
        let (mut dense, mut effects) = (Vec::new(), Vec::new());
        for (column, &node) in basis.columns.into_iter().zip(nodes.nodes()) {
            let terms = column
                .multiples
                .iter()
                .map(|&(other, multiple)| nodes[other] * multiple);
            effects.push(FixedEffect {
                name: column.name,
                value: terms.sum::<Expression>() + column.least_squares,
            });
            dense.extend(column.vector.into_dense().map(|values| (node, values)));
        }
        (
            Self {
                nodes,
                dense,
                sparse,
            },
            effects,
        )
    }

    #[inline]
    pub fn for_each_term(&self, position: usize, visit: &mut impl FnMut(Term)) {
        for (node, values) in &self.dense {
            visit(*node * values[position]);
        }
        for &(column, value) in self.sparse.at(position) {
            visit(self.nodes[column as usize] * value);
        }
    }

    /// The number of terms at the first `positions`.
    pub fn terms(&self, positions: usize) -> usize {
        let terms = |position| self.dense.len() + self.sparse.at(position).len();
        (0..positions).map(terms).sum()
    }
}
