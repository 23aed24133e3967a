//! Finding which columns the earlier ones span.
//!
//! Cross-products settle most columns, but hold only half of the digits. A column that they leave
//! in doubt has its projection subtracted row by row, and what is left either vanishes or takes the
//! column's place. That change of variables has determinant 1, so it leaves a likelihood alone.

use std::borrow::Cow;
use std::ops::Range;

use rayon::prelude::*;

use super::Vector;
use super::cholesky::{Cholesky, Projection};
use super::products::Products;
use crate::{Error, Result};

/// A column is in doubt if less than this part of its sum of squares is its own.
const DOUBTFUL: f64 = 1e-6;

/// What is left of a sum is rounding error if it is this small beside the terms.
const ROUNDING: f64 = 1e-14;

/// A smaller multiple of a column is left out of a subtraction, which keeps the result sparse.
const NEGLIGIBLE: f64 = 1e-12;

/// A row to predict breaks a dependence if it misses by this part of the column's largest value.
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

pub(super) struct Elimination<'a> {
    /// A dependent column is left as the combination that vanishes.
    pub columns: Vec<Mixture<'a>>,
    pub dependent: Vec<usize>,
    /// The positions of rows to predict in which a dependence does not hold.
    pub unpredictable: Vec<u32>,
    observed: usize,
    products: Products,
    cholesky: Cholesky,
    /// The columns in the factor with their norms, and each column's place among them.
    accepted: Vec<(usize, f64)>,
    places: Vec<Option<usize>>,
}

impl<'a> Elimination<'a> {
    pub fn new(columns: Vec<Mixture<'a>>, observed: usize) -> Self {
        let vectors: Vec<_> = columns.iter().map(|column| &*column.vector).collect();
        Self {
            products: Products::new(&vectors, observed),
            places: vec![None; columns.len()],
            columns,
            observed,
            dependent: Vec::new(),
            unpredictable: Vec::new(),
            cholesky: Cholesky::default(),
            accepted: Vec::new(),
        }
    }

    /// Forgets which columns were accepted.
    pub fn restart(&mut self) {
        (self.cholesky, self.accepted) = Default::default();
        self.places.fill(None);
    }

    /// Whether `column` has a nonzero product with any of the `others`.
    pub fn overlaps(&self, column: usize, others: Range<usize>) -> bool {
        let products = self.products.of(column);
        products
            .iter()
            .any(|(other, product)| others.contains(other) && *product != 0.0)
    }

    /// Adds `column` to the factor, and says so, if it is clearly independent of those there.
    pub fn try_accept(&mut self, column: usize) -> Result<bool> {
        let products = self.products.of(column);
        let square = products
            .iter()
            .find(|product| product.0 == column)
            .map_or(0.0, |own| own.1);
        if !square.is_finite() {
            return Err(Error::Data(
                "a product of covariates is too large; rescale them".into(),
            ));
        }
        let projection = self.project(products);
        let own = square - projection.squared_norm();
        let is_clear = own > DOUBTFUL * square && own.sqrt() > ROUNDING * self.columns[column].size;
        if is_clear {
            self.cholesky.push(projection, own.sqrt())?;
            self.places[column] = Some(self.accepted.len());
            self.accepted.push((column, square.sqrt()));
        }
        Ok(is_clear)
    }

    /// Accepts `column`, or finds that all but a `tolerance` of it is spanned.
    pub fn settle(&mut self, column: usize, tolerance: f64) -> Result<()> {
        if self.try_accept(column)? {
            return Ok(());
        }
        let vector = &self.columns[column].vector;
        let original = vector.norm(self.observed);
        let seen = vector.entries().filter(|entry| entry.0 < self.observed);
        let largest = seen.fold(0.0, |largest, entry| entry.1.abs().max(largest));
        // Each round gains at least six digits.
        for _ in 0..3 {
            let left = self.without_projection(&self.columns[column], self.products.of(column));
            let vanishes =
                left.vector.norm(self.observed) <= (tolerance * original).max(ROUNDING * left.size);
            self.columns[column] = left;
            if vanishes {
                break;
            }
            self.products
                .replace(column, self.products_with(&self.columns[column].vector));
            if self.try_accept(column)? {
                return Ok(());
            }
        }
        let left = &self.columns[column];
        let allowed = (BROKEN * largest).max(ROUNDING * left.size);
        let broken = left
            .vector
            .entries()
            .filter(|&(at, value)| at >= self.observed && value.abs() > allowed);
        self.unpredictable
            .extend(broken.map(|entry| entry.0 as u32));
        self.dependent.push(column);
        Ok(())
    }

    /// What the accepted columns leave of `response`, or `None` if that is only rounding error.
    pub fn residual(&self, response: Vector) -> Option<Mixture<'a>> {
        let mut left = Mixture {
            size: response.norm(self.observed),
            vector: Cow::Owned(response),
            recipe: Vector::default(),
        };
        loop {
            let before = left.vector.norm(self.observed);
            left = self.without_projection(
                &left,
                self.products_with(&left.vector).into_iter().enumerate(),
            );
            match left.vector.norm(self.observed) {
                norm if norm <= ROUNDING * left.size => return None,
                norm if norm < DOUBTFUL.sqrt() * before => continue,
                _ => return Some(left),
            }
        }
    }

    fn products_with(&self, vector: &Vector) -> Vec<f64> {
        let dense = vector.to_dense(self.observed);
        self.columns
            .par_iter()
            .map(|column| column.vector.dot(&dense))
            .collect()
    }

    fn project(&self, products: impl IntoIterator<Item = (usize, f64)>) -> Projection {
        let place = |(column, product): (usize, f64)| Some((self.places[column]?, product));
        self.cholesky
            .project(&Vec::from_iter(products.into_iter().filter_map(place)))
    }

    fn without_projection(
        &self,
        mixture: &Mixture<'_>,
        products: impl IntoIterator<Item = (usize, f64)>,
    ) -> Mixture<'a> {
        let least = NEGLIGIBLE * mixture.vector.norm(self.observed);
        let mut terms = vec![(mixture, 1.0)];
        for (place, multiple) in self.cholesky.multiples(&self.project(products)) {
            let (column, norm) = self.accepted[place];
            terms.extend(
                (multiple.abs() * norm > least).then_some((&self.columns[column], -multiple)),
            );
        }
        let (vectors, recipes): (Vec<_>, Vec<_>) = (terms.iter())
            .map(|&(term, multiple)| ((&*term.vector, multiple), (&term.recipe, multiple)))
            .unzip();
        Mixture {
            vector: Cow::Owned(Vector::combination(&vectors)),
            recipe: Vector::combination(&recipes),
            size: terms
                .iter()
                .map(|(term, multiple)| term.size * multiple.abs())
                .sum(),
        }
    }
}
