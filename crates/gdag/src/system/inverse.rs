//! The selected inverse, and the marginal variances on its diagonal.

use gdag_sparse::{Buffer, NONE, Scalar};

use super::accuracy::{MARGIN, VARIANCE_FLOOR};
use super::{Arithmetic, Context, Outcome, System};
use crate::Result;
use crate::blocks::{Moments, worst};
use crate::rows::fill;

pub(super) struct Inverse<T> {
    /// On the pattern of the matrix.
    pub values: Buffer<T>,
    /// The size of the terms in each diagonal entry.
    pub sums: Buffer<f64>,
}

pub(super) struct Variances {
    pub values: Buffer<f64>,
    /// Their largest relative error, and its column.
    pub error: (f64, u32),
}

impl<T: Scalar> System<T> {
    pub(super) fn inverse(&self, context: Context<'_>) -> Result<&Inverse<T>> {
        let lower = context.blocks.structure.analysis.lower();
        let allocate = || {
            let what = || {
                format!(
                    "inverting a Cholesky factor with {} entries",
                    self.cost.entries
                )
            };
            context
                .memory
                .check(self.cost.inverse_bytes * Self::WIDTH, what)?;
            Ok(Inverse {
                values: Buffer::zeroed(lower.indices().len())?,
                sums: Buffer::zeroed(lower.len())?,
            })
        };
        self.inverse
            .get_or_make(context.is_shared, allocate, |Inverse { values, sums }| {
                self.factor.invert(values, sums, context.cancellation)?;
                for &column in context.blocks.held() {
                    values[lower.starts()[column as usize]] = T::ZERO;
                }
                Ok(())
            })
    }

    /// The means, and the covariances on the pattern of the matrix. Nothing vouches for the latter.
    pub fn moments(&self, context: Context<'_>) -> Result<Moments<'_, T>> {
        Ok(Moments {
            means: self.means(),
            covariances: &self.inverse(context)?.values,
            excess: &|_, _| 0.0,
        })
    }

    /// The marginal variance of each node's column.
    pub fn variances(&self, context: Context<'_>) -> Outcome<&[f64]> {
        Ok(&self.certified_variances(context)?.values)
    }

    pub(super) fn certified_variances(&self, context: Context<'_>) -> Outcome<&Variances> {
        let inverse = self.inverse(context)?;
        let allocate = || {
            Ok(Variances {
                values: Buffer::zeroed(inverse.sums.len())?,
                error: (0.0, 0),
            })
        };
        let variances = self
            .variances
            .get_or_make(context.is_shared, allocate, |variances| {
                variances.error = self.find_variances(context, inverse, &mut variances.values);
                Outcome::Ok(())
            })?;
        self.vouch(context, variances.error)?;
        Ok(variances)
    }

    /// Fills in the `variances`, and returns the largest relative error with its column.
    fn find_variances(
        &self,
        context: Context<'_>,
        Inverse { values, sums }: &Inverse<T>,
        variances: &mut [f64],
    ) -> (f64, u32) {
        let structure = context.blocks.structure;
        let (lower, sensitivities) = (structure.analysis.lower(), self.sensitivities());
        let (values, sums) = (&values[..], &sums[..]);
        // The recurrence's own rounding, and bound (3).
        let error = |column: usize| {
            self.summary.roundoff * (sums[column] + sensitivities.map_or(0.0, |all| all[column]))
        };
        fill(variances, |column| {
            values[lower.starts()[column]].rounded().max(0.0)
        });
        if !context.blocks.has_exact_rows() {
            return worst(variances.len(), |column| error(column) / variances[column]);
        }
        // Partial sums and multipliers are no one's answer, and a determined node's is known.
        let mut floors = vec![f64::INFINITY; variances.len()];
        for &column in structure.column_of.iter().filter(|&&column| column != NONE) {
            floors[column as usize] = 0.0;
        }
        for &column in &structure.determined {
            floors[column as usize] = f64::INFINITY;
        }
        for (variance, floor) in variances.iter_mut().zip(&floors) {
            *variance = if floor.is_finite() { *variance } else { 0.0 };
        }
        // Only the last resort settles for the floor, so that tiny variances are mostly right too.
        if Arithmetic::of::<T>() == Arithmetic::DoubleDouble {
            let conditional = self.conditional_variances(context);
            // What cannot be told from zero is zero, even where the neighbours are too.
            for (column, (variance, floor)) in variances.iter_mut().zip(&mut floors).enumerate() {
                if *variance < MARGIN * error(column) {
                    (*variance, *floor) = (0.0, floor.max(VARIANCE_FLOOR * conditional(column)));
                }
            }
            for (a, b) in lower.pairs().map(|(a, b)| (a as usize, b as usize)) {
                floors[a] = floors[a].max(VARIANCE_FLOOR * variances[b]);
                floors[b] = floors[b].max(VARIANCE_FLOOR * variances[a]);
            }
        }
        worst(variances.len(), |column| {
            error(column) / variances[column].max(floors[column])
        })
    }
}
