//! Adding nodes in bulk.
//!
//! gdag remembers a bad number and refuses the model from then on. In a notebook that would cost
//! the user the whole model, so a block is checked before any of it is added.

use gdag::{Coefficient, Label, Linear, Node};
use numpy::ndarray::ArrayView1;
use pyo3::prelude::*;

use crate::error::{Error, Result, choose, invalid};
use crate::expressions::{Element, Expressions, Storage};
use crate::matrix::Matrix;
use crate::memory::with_room;

/// Smaller blocks leave the model to grow by doubling, which reserving exactly would defeat.
const LEAST_TO_RESERVE: usize = 1 << 16;

/// The scale on which noise is given.
#[derive(Clone, Copy)]
pub enum Measure {
    Precision,
    Variance,
    Sd,
}

impl FromPyObject<'_, '_> for Measure {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let options = [
            ("Precision", Self::Precision),
            ("Variance", Self::Variance),
            ("Sd", Self::Sd),
        ];
        Ok(choose("kind of noise", object.extract()?, &options)?)
    }
}

/// Evaluates `$body` with `$value` as the type of noise that `$measure` names.
macro_rules! with_noise {
    ($measure:expr, $value:expr, |$noise:ident| $body:expr) => {
        with_noise!($measure, $value, $noise, $body, Precision Variance Sd)
    };
    ($measure:expr, $value:expr, $noise:ident, $body:expr, $($kind:ident)*) => {
        match $measure {
            $(Measure::$kind => {
                let $noise = gdag::$kind($value);
                $body
            })*
        }
    };
}
pub(crate) use with_noise;

/// Nodes that are added together.
pub struct Block<'a> {
    pub count: usize,
    /// NaN for a latent node.
    pub values: Option<ArrayView1<'a, f64>>,
    pub mean: &'a Expressions,
    pub noise: (Measure, &'a Expressions),
    /// A factor and a matrix for each set of coefficients on the block's own earlier nodes.
    pub within: Vec<(Coefficient, &'a Matrix)>,
    pub name: Option<&'a str>,
}

impl Block<'_> {
    pub fn add_to(&self, model: &mut gdag::Model) -> Result<Vec<Node>> {
        self.check_sizes()?;
        let entries = self.within.iter().map(|(_, matrix)| matrix.entry_count());
        let edges = self.mean.size(self.count).saturating_add(entries.sum());
        if edges.max(self.count) >= LEAST_TO_RESERVE {
            model.reserve(self.count, edges)?;
        }
        (0..self.count).try_for_each(|offset| self.check(model.len(), offset))?;

        let mut nodes = with_room(self.count)?;
        for offset in 0..self.count {
            let mean = Mean {
                block: self,
                earlier: &nodes,
            };
            let (value, noise) = (self.value(offset), self.noise.1.at(offset).coefficient()?);
            nodes.push(with_noise!(
                self.noise.0,
                noise,
                |noise| match value.is_nan() {
                    true => model.latent(mean, noise),
                    false => model.observe(value, mean, noise),
                }
            ));
        }
        Ok(nodes)
    }

    fn value(&self, offset: usize) -> f64 {
        self.values.map_or(f64::NAN, |values| values[offset])
    }

    fn check_sizes(&self) -> Result<()> {
        let count = self.count;
        self.mean.expect_len(count)?;
        self.noise.1.expect_len(count)?;
        if self.values.is_some_and(|values| values.len() != count) {
            return Err(invalid(format!("expected {count} observed values")));
        }
        for (factor, matrix) in &self.within {
            if matrix.side()? != count || !is_finite(*factor) {
                return Err(invalid(format!(
                    "the coefficients of {count} nodes must be a {count} by {count} matrix with a finite factor"
                )));
            }
        }
        Ok(())
    }

    fn check(&self, first: usize, offset: usize) -> Result<()> {
        let refuse = |problem: String| self.refusal(first, offset, &problem);
        if self.value(offset).is_infinite() {
            return Err(refuse(
                "an infinite value; expected a finite number, or NaN if it is missing".into(),
            ));
        }
        if !self.mean.at(offset).is_finite() {
            return Err(refuse(
                "a NaN or an infinity in its mean; expected finite numbers".into(),
            ));
        }
        let noise = self.noise.1.at(offset).coefficient()?;
        match &self.noise.1.0 {
            Storage::Numbers(numbers) => match numbers[offset.min(numbers.len() - 1)] {
                number if number >= 0.0 => {}
                number => return Err(refuse(format!("the noise {number}; expected zero or more"))),
            },
            // A flat prior has an infinite factor, so only NaN is ruled out.
            _ if noise != noise * 1.0 => return Err(refuse("a NaN in its noise".into())),
            _ => {}
        }
        for (column, value) in self
            .within
            .iter()
            .flat_map(|(_, matrix)| matrix.row(offset))
        {
            if !value.is_finite() {
                return Err(refuse(format!(
                    "the coefficient {value} in column {column}; expected a finite number"
                )));
            }
            if column >= offset && value != 0.0 {
                return Err(refuse(format!(
                    "a coefficient in row {offset}, column {column}; a node depends only on earlier ones, \
                     so the matrix must be strictly lower triangular"
                )));
            }
        }
        Ok(())
    }

    #[cold]
    fn refusal(&self, first: usize, offset: usize, problem: &str) -> Error {
        let (index, name) = (first + offset, self.name.map(String::from));
        invalid(match (self.count, self.name) {
            (1, _) => format!("{} has {problem}", Label { index, name }),
            (_, Some(name)) => format!("`{name}[{offset}]` has {problem}"),
            (_, None) => format!("element {offset} of the new nodes has {problem}"),
        })
    }
}

/// The mean of the block's next node.
struct Mean<'a, 'b> {
    block: &'a Block<'b>,
    earlier: &'a [Node],
}

impl Linear for Mean<'_, '_> {
    #[inline]
    fn for_each_term(&self, visit: &mut impl FnMut(gdag::Term)) {
        let offset = self.earlier.len();
        self.block.mean.at(offset).for_each_term(visit);
        for &(factor, matrix) in &self.block.within {
            // Any later column is a stored zero.
            for (column, value) in matrix.row(offset).filter(|entry| entry.0 < offset) {
                visit(self.earlier[column] * (factor * value));
            }
        }
    }
}

/// A coefficient hides its number, but zero times that is zero only if it is finite.
#[inline]
fn is_finite(coefficient: Coefficient) -> bool {
    coefficient * 0.0 == coefficient * -0.0
}

impl Element<'_> {
    #[inline]
    fn is_finite(self) -> bool {
        self.terms().all(|term| is_finite(term.coefficient))
    }
}

impl Expressions {
    pub fn expect_finite(&self) -> Result<()> {
        match self.elements().position(|element| !element.is_finite()) {
            Some(offset) => Err(invalid(format!(
                "element {offset} has a NaN or an infinity; expected finite numbers"
            ))),
            None => Ok(()),
        }
    }
}
