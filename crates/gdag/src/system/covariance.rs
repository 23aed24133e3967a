//! Covariances of linear combinations: looked up in the selected inverse, or solved for.

use gdag_sparse::{DoubleDouble, LANES, Pattern, Scalar, vectorised};
use rayon::prelude::*;

use super::accuracy::{MARGIN, VARIANCE_FLOOR, total, worse};
use super::{Arithmetic, Context, Failure, Outcome, RUN, System};
use crate::{Error, Result};

/// What repeating the factorisation and its inverse in double-double costs, in factorisations.
const FALL_BACK: u64 = 60;

/// The sorted, distinct columns of a linear combination, with their coefficients.
pub(crate) type Combination = Vec<(u32, f64)>;

impl<T: Scalar> System<T> {
    /// The posterior covariance of two linear combinations. Asking about every node or every edge
    /// costs one inversion, and not a solve each.
    pub fn covariance(
        &mut self,
        context: Context<'_>,
        a: &Combination,
        b: &Combination,
    ) -> Outcome<f64> {
        if a.is_empty() || b.is_empty() {
            return Ok(0.0);
        }
        let lower = context.rows.structure.analysis.lower();
        let is_held = [(a, a), (b, b), (a, b)]
            .iter()
            .all(|(a, b)| for_each_entry(lower, a, b, |_, _, _| ()).is_some());
        if is_held && self.can_look_up(context)? {
            let table = self.table(context);
            let found = table
                .look_up(lower, a)
                .zip(table.look_up(lower, b))
                .and_then(|(first, second)| {
                    let covariance = match first.0.min(second.0) {
                        _ if a == b => first.0,
                        0.0 => return None,
                        _ => table.product(lower, a, b)?,
                    };
                    Some((covariance, worse(first.1, second.1)))
                });
            if let Some((covariance, _)) =
                found.filter(|found| self.vouch(context, found.1, 0).is_ok())
            {
                return Ok(covariance);
            }
        }
        self.solve_for(context, a, b)
    }

    /// The variance of each of `count` combinations.
    pub fn variances_of(
        &mut self,
        context: Context<'_>,
        count: usize,
        combination: &(dyn Fn(usize) -> Result<Combination> + Sync),
    ) -> Outcome<Vec<f64>> {
        let (lower, cost) = (context.rows.structure.analysis.lower(), self.cost);
        let solves = |count: usize| 4 * count.next_multiple_of(LANES) as u64 * cost.entries;
        let (mut variances, mut errors) = (vec![0.0; count], vec![f64::NAN; count]);
        if solves(count) > cost.inverse_flops && self.can_look_up(context)? {
            let table = self.table(context);
            let each = variances.par_iter_mut().zip(&mut errors).enumerate();
            each.try_for_each(|(index, (variance, error))| {
                context.cancellation.check()?;
                (*variance, *error) = table
                    .look_up(lower, &combination(index)?)
                    .unwrap_or((0.0, f64::NAN));
                Ok::<_, Error>(())
            })?;
        }
        let is_good = |error: f64| error * MARGIN <= context.tolerance;
        let cancelling = errors
            .iter()
            .filter(|&&error| !is_good(error) && !error.is_nan())
            .count();
        if Arithmetic::of::<T>() == Arithmetic::Double
            && solves(cancelling) > FALL_BACK * (cost.flops + cost.entries * 100)
        {
            return Err(Failure::Inaccurate {
                error: f64::INFINITY,
                column: 0,
            });
        }
        self.vouch(
            context,
            errors
                .iter()
                .copied()
                .filter(|&error| is_good(error))
                .fold(0.0, f64::max),
            0,
        )?;
        let unknown: Vec<usize> = (0..count)
            .filter(|&index| !is_good(errors[index]))
            .collect();
        for indices in unknown.chunks(LANES) {
            let combinations: Vec<Combination> = indices
                .iter()
                .map(|&index| combination(index))
                .collect::<Result<_>>()?;
            let solved = self.solve_each(context, &combinations.iter().collect::<Vec<_>>())?;
            indices
                .iter()
                .zip(solved)
                .for_each(|(&index, variance)| variances[index] = variance);
        }
        Ok(variances)
    }

    /// The covariance of two combinations that are not empty, from one solve.
    pub fn solve_for(
        &mut self,
        context: Context<'_>,
        a: &Combination,
        b: &Combination,
    ) -> Outcome<f64> {
        let vanishes = self.solve_each(context, &[a, b])?.contains(&0.0);
        Ok(if vanishes { 0.0 } else { self.dot(a, 1) })
    }

    /// Whether the selected inverse is at hand. Without the memory for it, solves need no more.
    fn can_look_up(&mut self, context: Context<'_>) -> Outcome<bool> {
        match self.variances(context) {
            Err(Failure::Other(Error::OutOfMemory { .. })) => Ok(false),
            outcome => outcome.map(|_| true),
        }
    }

    fn table(&self, context: Context<'_>) -> Table<'_, T> {
        let inverse = self.inverse.as_ref().expect("the matrix was inverted");
        Table {
            values: &inverse.values,
            variances: &inverse.variances,
            error: inverse.error.unwrap_or(f64::INFINITY),
            rounding: context
                .rows
                .structure
                .layout
                .exact
                .is_empty()
                .then_some((self.summary.roundoff, &inverse.sums[..])),
        }
    }

    /// Solves for a combination in each lane, and returns their variances.
    fn solve_each(
        &mut self,
        context: Context<'_>,
        combinations: &[&Combination],
    ) -> Outcome<Vec<f64>> {
        let lanes = self.lanes.get_mut();
        lanes
            .par_iter_mut()
            .with_min_len(RUN)
            .for_each(|lanes| *lanes = [T::ZERO; LANES]);
        for (lane, combination) in combinations.iter().enumerate() {
            combination
                .iter()
                .for_each(|&(column, x)| lanes[column as usize][lane] = T::from(x));
        }
        self.factor.solve(lanes, context.cancellation)?;
        let settles = Arithmetic::of::<T>() == Arithmetic::DoubleDouble
            && !context.rows.structure.layout.exact.is_empty();
        let judge = |(lane, combination): (usize, &&Combination)| {
            let Some(&(first, _)) = combination.first() else {
                return Ok(0.0);
            };
            let (lanes, magnitudes) = (self.lanes.get(), self.factor.magnitudes());
            let conditional = Self::conditional_variances(&self.matrix, context);
            let own: f64 = combination
                .iter()
                .map(|&(column, x)| x * x * conditional(column as usize))
                .sum();
            let solution = total(lanes.len(), |column| {
                magnitudes[column] * lanes[column][lane].rounded().powi(2)
            });
            let (variance, absolute) = (
                self.dot(combination, lane),
                self.summary.roundoff * (solution + own),
            );
            let is_zero = variance < MARGIN * absolute;
            let floor = if settles && is_zero {
                VARIANCE_FLOOR * worse(own, solution)
            } else {
                0.0
            };

            self.vouch(context, absolute / variance.max(floor), first)?;
            Ok(if is_zero { 0.0 } else { variance })
        };
        combinations.iter().enumerate().map(judge).collect()
    }

    /// A combination of the solution in `lane`.
    fn dot(&self, combination: &Combination, lane: usize) -> f64 {
        let lanes = self.lanes.get();
        let term = |sum: DoubleDouble, &(column, x): &(u32, f64)| {
            sum.plus_product(x.into(), lanes[column as usize][lane].widened())
        };
        combination.iter().fold(DoubleDouble::ZERO, term).0
    }
}

/// The selected inverse, with the relative error of its variances.
struct Table<'a, T> {
    values: &'a [T],
    variances: &'a [f64],
    error: f64,
    /// The roundoff, and the size of the terms in each variance. They bound an entry's own rounding
    /// unless there are exact rows.
    rounding: Option<(f64, &'a [f64])>,
}

impl<T: Scalar> Table<'_, T> {
    /// The variance of a combination and its relative error, which grows as its terms cancel.
    fn look_up(&self, lower: &Pattern, a: &Combination) -> Option<(f64, f64)> {
        let variance = |column: u32| self.variances[column as usize];
        match a[..] {
            [] => Some((0.0, 0.0)),
            [(column, x)] => Some((x * x * variance(column), 0.0)),
            // The errors of a variance that counts as zero are not bounded by it.
            _ if a.iter().any(|&(column, _)| variance(column) == 0.0) => None,
            _ => {
                let total = self.product(lower, a, a)?;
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
    fn product(&self, lower: &Pattern, a: &Combination, b: &Combination) -> Option<f64> {
        vectorised(
            #[inline(always)]
            || {
                let mut sum = T::ZERO;
                for_each_entry(
                    lower,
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

/// Visits entries of the matrix with coefficients, whose products sum to `a'Σb`. `None` if one is not
/// on its pattern.
#[inline(always)]
fn for_each_entry(
    lower: &Pattern,
    a: &Combination,
    b: &Combination,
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
