//! The labels of a term's values.

use crate::frame::{label_of, time_label};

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
    /// In seconds since 1970, by the data's own clock.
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

    /// The values at these `indices`.
    pub(crate) fn select(&self, indices: impl Iterator<Item = usize>) -> Self {
        match self {
            Self::Numbers(all) => Self::Numbers(indices.map(|index| all[index]).collect()),
            Self::Times(all) => Self::Times(indices.map(|index| all[index]).collect()),
            Self::Labels(all) => Self::Labels(indices.map(|index| all[index].clone()).collect()),
        }
    }

    /// Adds `later` values of the same kind.
    pub(crate) fn append(&mut self, later: Self) {
        match (self, later) {
            (Self::Numbers(all) | Self::Times(all), Self::Numbers(own) | Self::Times(own)) => {
                all.extend(own)
            }
            (Self::Labels(all), Self::Labels(own)) => all.extend(own),
            _ => unreachable!("a coordinate has one kind of value"),
        }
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
