//! Marginal variances from the selected inverse, and covariances of linear combinations.

use gdag_sparse::{Buffer, DoubleDouble, LANES, NONE, Scalar};
use rayon::prelude::*;

use super::accuracy::{MARGIN, VARIANCE_FLOOR, total, worse, worst};
use super::{Arithmetic, Context, Outcome, RUN, System};
use crate::{Error, Result};

/// A combination with more terms is cheaper to solve for than to look up.
const SHORT: usize = 32;

/// The sorted, distinct columns of a linear combination, with their coefficients.
pub(crate) type Combination = Vec<(u32, f64)>;

pub(super) struct Inverse<T> {
    /// On the pattern of the matrix.
    pub values: Buffer<T>,
    /// The size of the terms in each diagonal entry.
    sums: Buffer<f64>,
    variances: Buffer<f64>,
    inverted: bool,
    /// The largest relative error of `variances`, once they have been checked.
    error: Option<f64>,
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

    /// The posterior covariance of two linear combinations.
    pub fn covariance(
        &mut self,
        context: Context<'_>,
        a: &Combination,
        b: &Combination,
    ) -> Outcome<f64> {
        if a.is_empty() || b.is_empty() {
            return Ok(0.0);
        }
        match self.look_up(context, a, b) {
            Ok(Some(covariance)) => Ok(covariance),
            // A solve needs no more memory.
            Ok(None) | Err(super::Failure::Other(Error::OutOfMemory { .. })) => {
                self.solve_for(context, a, b)
            }
            Err(failure) => Err(failure),
        }
    }

    /// The covariance from the selected inverse, if that holds its terms and they do not cancel.
    /// Asking about every node or every edge then costs one inversion, and not a solve each.
    fn look_up(
        &mut self,
        context: Context<'_>,
        a: &Combination,
        b: &Combination,
    ) -> Outcome<Option<f64>> {
        let lower = context.rows.structure.analysis.lower();
        let terms = |a: &Combination, b: &Combination| -> Option<Vec<(usize, f64, f64)>> {
            let pairs = a.iter().flat_map(|&a| b.iter().map(move |&b| (a, b)));
            pairs
                .map(|((i, x), (j, y))| Some((lower.position(i.min(j) as usize, i.max(j))?, x, y)))
                .collect()
        };
        if a.len().max(b.len()) > SHORT {
            return Ok(None);
        }
        let (Some(aa), Some(bb), Some(ab)) = (terms(a, a), terms(b, b), terms(a, b)) else {
            return Ok(None);
        };
        let variances = self.variances(context)?;
        if let ([(column, x)], true) = (&a[..], a == b) {
            return Ok(Some(x * x * variances[*column as usize]));
        }
        let spread = |c: &Combination| {
            c.iter()
                .map(|&(column, x)| x.abs() * variances[column as usize].sqrt())
                .sum::<f64>()
        };
        let spreads = [spread(a), spread(b)];
        // The errors of a variance that counts as zero are not bounded by it.
        let vanishes = a
            .iter()
            .chain(b)
            .any(|&(column, _)| variances[column as usize] == 0.0);
        let inverse = self.invert(context)?;
        let sum = |terms: &[(usize, f64, f64)]| {
            let term = |sum: T, &(entry, x, y): &(usize, f64, f64)| {
                sum.plus_product(T::from(x) * T::from(y), inverse.values[entry])
            };
            terms.iter().fold(T::ZERO, term).rounded()
        };
        let cancellation = worse(
            spreads[0].powi(2) / sum(&aa).max(0.0),
            spreads[1].powi(2) / sum(&bb).max(0.0),
        );
        let (error, covariance) = (
            inverse.error.unwrap_or(f64::INFINITY) * cancellation,
            sum(&ab),
        );
        Ok((!vanishes && self.vouch(context, error, 0).is_ok()).then_some(covariance))
    }

    /// The covariance of two combinations that are not empty, from one solve.
    pub fn solve_for(
        &mut self,
        context: Context<'_>,
        a: &Combination,
        b: &Combination,
    ) -> Outcome<f64> {
        let lanes = self.lanes.get_mut();
        lanes
            .par_iter_mut()
            .with_min_len(RUN)
            .for_each(|lanes| *lanes = [T::ZERO; LANES]);
        for (lane, combination) in [a, b].into_iter().enumerate() {
            combination
                .iter()
                .for_each(|&(column, x)| lanes[column as usize][lane] = T::from(x));
        }
        self.factor.solve(lanes, context.cancellation)?;
        let (lanes, magnitudes) = (&*lanes, self.factor.magnitudes());
        let dot = |c: &Combination, lane: usize| {
            let term = |sum: DoubleDouble, &(column, x): &(u32, f64)| {
                sum.plus_product(x.into(), lanes[column as usize][lane].widened())
            };
            c.iter().fold(DoubleDouble::ZERO, term).0
        };
        let settles = Arithmetic::of::<T>() == Arithmetic::DoubleDouble
            && !context.rows.structure.layout.exact.is_empty();
        let conditional = Self::conditional_variances(&self.matrix, context);
        let (mut error, mut vanishes) = (0.0, false);
        for (lane, combination) in [a, b].into_iter().enumerate() {
            let variance = dot(combination, lane);
            let own: f64 = combination
                .iter()
                .map(|&(column, x)| x * x * conditional(column as usize))
                .sum();
            let solution = total(lanes.len(), |column| {
                magnitudes[column] * lanes[column][lane].rounded().powi(2)
            });
            let absolute = self.summary.roundoff * (solution + own);
            let is_zero = variance < MARGIN * absolute;
            let floor = if settles && is_zero {
                VARIANCE_FLOOR * worse(own, solution)
            } else {
                0.0
            };
            error = worse(error, absolute / variance.max(floor));
            vanishes |= is_zero;
        }
        let covariance = if vanishes { 0.0 } else { dot(a, 1) };
        self.vouch(context, error, a[0].0)?;
        Ok(covariance)
    }
}
