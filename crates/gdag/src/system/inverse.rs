//! Marginal variances, from the selected inverse.

use gdag_sparse::{Buffer, NONE, Scalar};
use rayon::prelude::*;

use super::accuracy::{MARGIN, VARIANCE_FLOOR, worse, worst};
use super::{Arithmetic, Context, Outcome, RUN, System};
use crate::Result;

pub(super) struct Inverse<T> {
    /// On the pattern of the matrix.
    pub values: Buffer<T>,
    /// The size of the terms in each diagonal entry.
    pub sums: Buffer<f64>,
    pub variances: Buffer<f64>,
    inverted: bool,
    /// The largest relative error of `variances`, once they have been checked.
    pub error: Option<f64>,
}

impl<T> Inverse<T> {
    pub fn invalidate(&mut self) {
        (self.inverted, self.error) = (false, None);
    }
}

impl<T: Scalar> System<T> {
    /// The inverse on the pattern of the matrix, computed once per factorisation.
    pub(super) fn invert(&mut self, context: Context<'_>) -> Result<&mut Inverse<T>> {
        let structure = context.rows.structure;
        let inverse = match &mut self.inverse {
            Some(inverse) => inverse,
            none => {
                let cost = self.cost;
                let what = || format!("inverting a Cholesky factor with {} entries", cost.entries);
                context
                    .memory
                    .check(cost.inverse_bytes * Self::WIDTH, what)?;
                none.insert(Inverse {
                    values: Buffer::zeroed(structure.analysis.lower().indices().len())?,
                    sums: Buffer::zeroed(structure.size())?,
                    variances: Buffer::zeroed(structure.size())?,
                    inverted: false,
                    error: None,
                })
            }
        };
        if !inverse.inverted {
            self.factor
                .invert(&mut inverse.values, &mut inverse.sums, context.cancellation)?;
            inverse.inverted = true;
        }
        Ok(inverse)
    }

    /// The marginal variance of each node's column.
    pub fn variances(&mut self, context: Context<'_>) -> Outcome<&[f64]> {
        if self.invert(context)?.error.is_none() {
            let (error, column) = self.check_variances(context);
            self.vouch(context, error, column)?;
            self.invert(context)?.error = Some(worse(error, self.summary.variance_error));
        }
        Ok(&self.invert(context)?.variances)
    }

    /// Fills in the variances, and returns the largest relative error with its column.
    fn check_variances(&mut self, context: Context<'_>) -> (f64, u32) {
        let (structure, lower) = (
            context.rows.structure,
            context.rows.structure.analysis.lower(),
        );
        let Inverse {
            values,
            sums,
            variances,
            ..
        } = self.inverse.as_mut().expect("the matrix was inverted");
        let (values, sums, sensitivities) = (
            &values[..],
            &sums[..],
            self.summary
                .accuracy
                .refined
                .then_some(&self.sensitivities[..]),
        );
        let roundoff = self.summary.roundoff;
        let error = |column: usize| {
            roundoff * (sums[column] + sensitivities.map_or(0.0, |all| all[column]))
        };
        let diagonal = variances
            .par_iter_mut()
            .zip(lower.starts())
            .with_min_len(RUN);
        diagonal.for_each(|(variance, &start)| *variance = values[start].rounded().max(0.0));
        if structure.layout.exact.is_empty() {
            let variances = &variances[..];
            return worst(variances.len(), |column| error(column) / variances[column]);
        }
        // Partial sums and multipliers are no one's answer, and a determined node's is known.
        let mut floors = vec![f64::INFINITY; variances.len()];
        structure
            .column_of
            .iter()
            .filter(|&&column| column != NONE)
            .for_each(|&column| floors[column as usize] = 0.0);
        structure
            .determined
            .iter()
            .for_each(|&column| floors[column as usize] = f64::INFINITY);
        variances
            .iter_mut()
            .zip(&floors)
            .filter(|(_, floor)| floor.is_infinite())
            .for_each(|(variance, _)| *variance = 0.0);
        // Only the last resort settles for the floor, so that tiny variances are mostly right too.
        if Arithmetic::of::<T>() == Arithmetic::DoubleDouble {
            let conditional = Self::conditional_variances(&self.matrix, context);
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
        let variances = &variances[..];
        worst(variances.len(), |column| {
            error(column) / variances[column].max(floors[column])
        })
    }
}
