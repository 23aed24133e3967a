//! Where each row lies: on a grid, in a region of a graph, or at a point.

mod graph;
mod grid;
mod spacing;

use crate::frame::{label_of, time_label};

pub use self::graph::Graph;

pub(crate) use self::grid::Grid;

/// A named value for each index along one dimension of a [`Component`](crate::Component).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Coordinate {
    /// The column, as the formula writes it.
    pub name: String,
    /// One for each index.
    pub values: Values,
}

/// The values of a [`Coordinate`].
#[derive(Clone, Debug, PartialEq)]
pub enum Values {
    /// In the column's units.
    Numbers(Vec<f64>),
    /// In seconds since 1970.
    Times(Vec<f64>),
    /// Groups, regions or the names of coefficients.
    Labels(Vec<String>),
}

impl Coordinate {
    pub(crate) fn new(name: impl ToString, values: Values) -> Self {
        let name = name.to_string();
        Self { name, values }
    }
}

impl Values {
    /// The number of values.
    pub fn len(&self) -> usize {
        match self {
            Self::Numbers(values) | Self::Times(values) => values.len(),
            Self::Labels(labels) => labels.len(),
        }
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The value at `index` as text.
    ///
    /// # Panics
    /// Like a slice, if there is no such value.
    pub fn label(&self, index: usize) -> String {
        match self {
            Self::Numbers(values) => label_of(values[index]),
            Self::Times(seconds) => time_label(seconds[index], false),
            Self::Labels(labels) => labels[index].clone(),
        }
    }
}
