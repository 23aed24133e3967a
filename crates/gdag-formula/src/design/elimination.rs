//! Finding which combinations of columns vanish.
//!
//! Cross-products settle most columns, but hold only half of the digits. A column that they leave
//! in doubt has its projection subtracted row by row, and what is left either vanishes or takes the
//! column's place. That change of variables has determinant 1, so it leaves a likelihood alone.
//!
//! Columns with the fewest entries come first, so that the levels of a factor cause no fill.

use std::borrow::Cow;

use super::Vector;
use super::cholesky::{Cholesky, Entries};
use super::products::Products;
use crate::{Error, Result};

/// A column is in doubt if less than this part of its sum of squares is its own.
const DOUBTFUL: f64 = 1e-6;

/// What is left of a sum is rounding error if it is this small beside the terms.
const ROUNDING: f64 = 1e-14;

/// A smaller multiple of a column is left out of a subtraction, which keeps the result sparse.
const NEGLIGIBLE: f64 = 1e-12;

/// A new row breaks a dependence if it misses by this part of the column's largest value.
const BROKEN: f64 = 1e-5;

/// A combination of the original columns.
#[derive(Clone)]
pub(super) struct Mixture<'a> {
    pub vector: Cow<'a, Vector>,
    /// The multiple of each original column.
    pub recipe: Vector,
    /// The sum of the norms of all that went into it.
    pub size: f64,
}

/// A combination of columns that vanishes in the observed rows. A row in which it does not is one
/// that they cannot predict.
#[derive(Clone, Debug)]
pub(crate) struct Dependence {
    pub recipe: Vector,
    /// How far from zero rounding may take it.
    pub slack: f64,
}

pub(super) struct Elimination<'a> {
    /// The independent columns, each under its original index.
    pub accepted: Vec<(usize, Mixture<'a>)>,
    /// The others, likewise.
    pub dependent: Vec<(usize, Dependence)>,
    norms: Vec<f64>,
    products: Products,
    cholesky: Cholesky,
}

impl<'a> Elimination<'a> {
    /// Sorts `columns`, each with its index and its size, into those that are independent and those
    /// of which all but a `tolerance` is spanned.
    pub fn new(
        mut columns: Vec<(usize, &'a Vector, f64)>,
        rows: usize,
        tolerance: f64,
    ) -> Result<Self> {
        columns.sort_by_key(|column| column.1.len());
        let mut elimination = Self {
            products: Products::new(columns.iter().map(|column| (column.0, column.1)), rows)?,
            accepted: Vec::new(),
            dependent: Vec::new(),
            norms: Vec::new(),
            cholesky: Cholesky::default(),
        };
        for (index, vector, size) in columns {
            let mixture = Mixture {
                vector: Cow::Borrowed(vector),
                recipe: Vector::sparse(vec![(index as u32, 1.0)]),
                size,
            };
            elimination.settle(index, mixture, tolerance)?;
        }
        Ok(elimination)
    }

    fn settle(&mut self, index: usize, mut left: Mixture<'a>, tolerance: f64) -> Result<()> {
        let (original, largest) = (left.vector.norm(), left.vector.largest());
        if !original.is_finite() {
            let problem = "a product of covariates is too large; rescale them";
            return Err(Error::Data(problem.into()));
        }
        let mut norm = original;
        // Each round gains at least six digits.
        for _ in 0..4 {
            let projection = self.project(Some(index), &left);
            let spanned: f64 = projection.iter().map(|entry| entry.1 * entry.1).sum();
            let own = norm * norm - spanned;
            if own > DOUBTFUL * norm * norm && own.sqrt() > ROUNDING * left.size {
                self.cholesky.push(&projection, own.sqrt())?;
                self.products.accept(&left.vector);
                self.accepted.push((index, left));
                self.norms.push(norm);
                return Ok(());
            }
            left = self.less(&left, &projection);
            norm = left.vector.norm();
            if norm <= (tolerance * original).max(ROUNDING * left.size) {
                break;
            }
        }
        let dependence = Dependence {
            slack: (BROKEN * largest).max(ROUNDING * left.size),
            recipe: left.recipe,
        };
        self.dependent.push((index, dependence));
        Ok(())
    }

    /// What the accepted columns leave of `response`, or `None` if that is only rounding error.
    pub fn residual(&mut self, response: Vector) -> Option<Mixture<'a>> {
        let mut left = Mixture {
            size: response.norm(),
            vector: Cow::Owned(response),
            recipe: Vector::default(),
        };
        loop {
            let (before, projection) = (left.vector.norm(), self.project(None, &left));
            left = self.less(&left, &projection);
            match left.vector.norm() {
                norm if norm <= ROUNDING * left.size => return None,
                norm if norm < DOUBTFUL.sqrt() * before => continue,
                _ => return Some(left),
            }
        }
    }

    fn project(&mut self, index: Option<usize>, mixture: &Mixture<'_>) -> Entries {
        let original = |index, mixture: &Mixture<'_>| {
            matches!(mixture.vector, Cow::Borrowed(_)).then_some(index)
        };
        let accepted = |place: usize| {
            let (index, mixture) = &self.accepted[place];
            (original(*index, mixture), &*mixture.vector)
        };
        let own = index.and_then(|index| original(index, mixture));
        let products = self.products.with(own, &mixture.vector, &accepted);
        self.cholesky.project(&products)
    }

    fn less(&mut self, mixture: &Mixture<'_>, projection: &Entries) -> Mixture<'a> {
        let least = NEGLIGIBLE * mixture.vector.norm();
        let mut terms = vec![(mixture, 1.0)];
        for (place, multiple) in self.cholesky.multiples(projection) {
            if multiple.abs() * self.norms[place] > least {
                terms.push((&self.accepted[place].1, -multiple));
            }
        }
        let (vectors, recipes): (Vec<_>, Vec<_>) = (terms.iter())
            .map(|&(term, multiple)| ((&*term.vector, multiple), (&term.recipe, multiple)))
            .unzip();
        let sizes = terms
            .iter()
            .map(|(term, multiple)| term.size * multiple.abs());
        Mixture {
            vector: Cow::Owned(Vector::combination(&vectors)),
            recipe: Vector::combination(&recipes),
            size: sizes.sum(),
        }
    }
}
