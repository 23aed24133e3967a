//! Looks covariances up in the selected inverse.

use gdag_sparse::{Pattern, Scalar, vectorised};

use super::Combination;
use crate::blocks::worse;

/// The selected inverse, with the relative error of its variances.
pub(super) struct Table<'a, T> {
    pub lower: &'a Pattern,
    pub values: &'a [T],
    pub variances: &'a [f64],
    pub error: f64,
    /// The roundoff, and the size of the terms in each variance. They bound an entry's own rounding
    /// unless there are exact rows.
    pub rounding: Option<(f64, &'a [f64])>,
}

impl<T: Scalar> Table<'_, T> {
    /// A covariance, and its error relative to the standard deviations.
    pub fn covariance(&self, a: &Combination, b: &Combination) -> Option<(f64, f64)> {
        let first = self.variance(a)?;
        if a == b {
            return Some(first);
        }
        let second = self
            .variance(b)
            .filter(|second| first.0.min(second.0) != 0.0)?;
        Some((self.product(a, b)?, worse(first.1, second.1)))
    }

    /// The variance of a combination and its relative error, which grows as its terms cancel.
    pub fn variance(&self, a: &[(u32, f64)]) -> Option<(f64, f64)> {
        let variance = |column: u32| self.variances[column as usize];
        match *a {
            [(column, x)] => Some((x * x * variance(column), self.error)),
            // The errors of a variance that counts as zero are not bounded by it.
            _ if a.iter().any(|&(column, _)| variance(column) == 0.0) => None,
            _ => {
                let total = self.product(a, a)?;
                let cancellation = |sizes: &[f64]| {
                    let spread = a
                        .iter()
                        .map(|&(column, x)| x.abs() * sizes[column as usize].sqrt());
                    spread.sum::<f64>().powi(2) / total.max(0.0)
                };
                // Errors that entries inherit, from the factor or from each other, are those of a nearby
                // matrix and cancel as the terms do. Each entry's last rounding does not.
                let error = match self.rounding {
                    Some((roundoff, sums)) => self.error + roundoff * cancellation(sums),
                    None => self.error * cancellation(self.variances),
                };
                Some((total, error))
            }
        }
    }

    /// `a'Σb`.
    fn product(&self, a: &[(u32, f64)], b: &[(u32, f64)]) -> Option<f64> {
        vectorised(
            #[inline(always)]
            || {
                let mut sum = T::ZERO;
                for_each_entry(
                    self.lower,
                    a,
                    b,
                    #[inline(always)]
                    |entry, x, y| {
                        sum = sum.plus_product(
                            T::ZERO.plus_product(x.into(), y.into()),
                            self.values[entry],
                        );
                    },
                )?;
                Some(sum.rounded())
            },
        )
    }
}

/// Whether the matrix has an entry for each pair of a combination's columns.
pub(crate) fn is_on_pattern(lower: &Pattern, a: &[(u32, f64)]) -> bool {
    for_each_entry(lower, a, a, |_, _, _| ()).is_some()
}

/// Visits entries of the matrix with coefficients, whose products sum to `a'Σb`. `None` if one is not
/// on its pattern.
#[inline(always)]
pub(super) fn for_each_entry(
    lower: &Pattern,
    a: &[(u32, f64)],
    b: &[(u32, f64)],
    mut visit: impl FnMut(usize, f64, f64),
) -> Option<()> {
    // Each pair is found in the column of its earlier member. A variance has each pair twice.
    let sides = if std::ptr::eq(a, b) {
        &[(a, b, 1.0, 2.0)][..]
    } else {
        &[(a, b, 1.0, 1.0), (b, a, 0.0, 1.0)]
    };
    for &(a, b, on_diagonal, below) in sides {
        for &(column, x) in a {
            let mut entries = lower.range(column as usize);
            for &(row, y) in &b[b.partition_point(|term| term.0 < column)..] {
                let rows = &lower.indices()[entries.clone()];
                entries.start += if rows.first() == Some(&row) {
                    0
                } else {
                    rows.binary_search(&row).ok()?
                };
                visit(
                    entries.start,
                    x * if row == column { on_diagonal } else { below },
                    y,
                );
                entries.start += 1;
            }
        }
    }
    Some(())
}
