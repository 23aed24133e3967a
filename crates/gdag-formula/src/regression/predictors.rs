//! What adds up to the mean of each observed row.

use gdag::{Linear, Term};

use super::Component;
use super::fixed::FixedPart;

#[derive(Clone, Debug)]
pub(super) struct Predictors {
    /// The offsets and the least-squares fit, from which the nodes are deviations.
    pub known: Vec<f64>,
    pub fixed: FixedPart,
    pub components: Vec<Component>,
}

impl Predictors {
    /// The part of the mean in `row` that depends on nodes.
    pub fn unknown(&self, row: usize) -> impl Linear + '_ {
        Unknown(self, row)
    }

    /// The number of terms in the unknown parts of the first `rows`.
    pub fn terms(&self, rows: usize) -> usize {
        let mut count = self.fixed.terms(rows);
        for component in &self.components {
            (0..rows).for_each(|at| component.for_each_term(at, &mut |_| count += 1));
        }
        count
    }
}

struct Unknown<'a>(&'a Predictors, usize);

impl Linear for Unknown<'_> {
    #[inline]
    fn for_each_term(&self, visit: &mut impl FnMut(Term)) {
        let Self(predictors, row) = *self;
        predictors.fixed.for_each_term(row, visit);
        for component in &predictors.components {
            component.for_each_term(row, visit);
        }
    }
}
