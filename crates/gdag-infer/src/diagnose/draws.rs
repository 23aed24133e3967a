//! The output of chains of equal length.

use std::collections::HashSet;

/// Named variables, drawn by chains of equal length.
#[derive(Clone, Debug, PartialEq)]
pub struct Draws {
    names: Vec<String>,
    chains: usize,
    length: usize,
    values: Vec<f64>,
}

/// Why numbers do not make [`Draws`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)] // Each message documents its fields.
pub enum DrawsError {
    /// There is no variable, no chain or no draw.
    #[error("there are no draws; expected at least one chain, one draw and one variable")]
    Empty,
    /// The values do not fill the array.
    #[error("{values} values do not make {chains} equally long chains of {variables} variables")]
    Ragged {
        values: usize,
        chains: usize,
        variables: usize,
    },
    /// A name is not unique.
    #[error("two variables are called `{name}`; rename one")]
    RepeatedName { name: String },
}

impl Draws {
    /// Takes `values` as an array by chain, draw and variable, the last changing fastest.
    ///
    /// # Errors
    /// If the array is empty or incomplete, or a name is repeated.
    pub fn new(names: Vec<String>, chains: usize, values: Vec<f64>) -> Result<Self, DrawsError> {
        let per_draw = chains.saturating_mul(names.len());
        if per_draw == 0 || values.is_empty() {
            return Err(DrawsError::Empty);
        }
        if !values.len().is_multiple_of(per_draw) {
            return Err(DrawsError::Ragged {
                values: values.len(),
                chains,
                variables: names.len(),
            });
        }
        Self::check_names(&names)?;
        Ok(Self {
            length: values.len() / per_draw,
            names,
            chains,
            values,
        })
    }

    /// Checks names before the draws have been paid for.
    ///
    /// # Errors
    /// If a name is repeated.
    pub fn check_names(names: &[String]) -> Result<(), DrawsError> {
        let mut seen = HashSet::new();
        match names.iter().find(|name| !seen.insert(*name)) {
            Some(name) => Err(DrawsError::RepeatedName { name: name.clone() }),
            None => Ok(()),
        }
    }

    /// The variables' names.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The number of chains.
    pub fn chains(&self) -> usize {
        self.chains
    }

    /// The number of draws in each chain.
    pub fn length(&self) -> usize {
        self.length
    }

    /// All values by chain, draw and variable, the last changing fastest.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// Each draw of all variables, one chain after another.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = &[f64]> {
        self.values.chunks(self.names.len())
    }

    /// The draws of the variable called `name`, one chain after another.
    pub fn variable(&self, name: &str) -> Option<Vec<f64>> {
        Some(self.column(self.names.iter().position(|own| own == name)?))
    }

    pub(super) fn column(&self, index: usize) -> Vec<f64> {
        self.rows().map(|row| row[index]).collect()
    }
}
