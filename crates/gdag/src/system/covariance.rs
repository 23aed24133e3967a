//! Covariances of linear combinations: looked up in the selected inverse, solved for, or both.
//!
//! Split a combination into the part `h` in some columns whose solutions `Σ eⱼ` are at hand, and the
//! rest `r`. Its variance is `(h + 2r)'Σh + r'Σr`, so only `r` need be on the pattern of the matrix.

use gdag_sparse::{DoubleDouble, LANES, Lanes, Pattern, Scalar, parallel};

use super::accuracy::{MARGIN, VARIANCE_FLOOR};
use super::table::{Table, for_each_entry, is_on_pattern};
use super::{Arithmetic, Context, Failure, Outcome, System};
use crate::blocks::{Sums, total, worse};
use crate::rows::fill;
use crate::{Error, Result};

/// What repeating the factorisation and its inverse in double-double costs, in factorisations.
const FALL_BACK: u64 = 60;

/// Parallel loops over combinations take this many at a time.
const COMBINATIONS: usize = 256;

/// The sorted, distinct columns of a linear combination, with their coefficients.
pub(crate) type Combination = Vec<(u32, f64)>;

/// How variances are to be found. One that the route cannot reach is solved for by itself.
pub(crate) struct Route {
    pub inverts: bool,
    /// The ascending columns to solve for.
    pub columns: Vec<u32>,
}

/// The solutions for up to [`LANES`] combinations.
pub(super) struct Columns<T> {
    solutions: Sums<T, LANES>,
    /// `|Σa|²` of each in the norm of the [bounds](super::accuracy), and what its own terms add.
    sensitivities: Lanes<f64>,
    own: Lanes<f64>,
}

/// `(h + 2r)'Σh`, and `Σ |hⱼ| √sⱼ`.
type Solved<T> = (T, f64);

impl<T: Scalar> System<T> {
    /// The posterior covariance of two combinations that are not empty. Asking about every node or
    /// every edge costs one inversion, and not a solve each. So does adding an intercept to each.
    pub fn covariance(
        &self,
        context: Context<'_>,
        a: &Combination,
        b: &Combination,
    ) -> Outcome<f64> {
        let lower = context.blocks.structure.analysis.lower();
        let is_held = |(a, b)| for_each_entry(lower, a, b, |_, _, _| ()).is_some();
        let first_hub = lower.len().saturating_sub(LANES) as u32;
        let rest = &a[..a.partition_point(|term| term.0 < first_hub)];
        let mut found = None;
        if [(&a[..], &a[..]), (b, b), (a, b)].into_iter().all(is_held) {
            found = self
                .table(context)?
                .and_then(|table| table.covariance(a, b));
        } else if a == b
            && is_on_pattern(lower, rest)
            && let Some(table) = self.table(context)?
        {
            let hubs: Vec<u32> = (first_hub..lower.len() as u32).collect();
            let allocate = || self.columns(context);
            let solve = |columns: &mut _| self.solve_units(context, &hubs, columns);
            let columns = self.hubs.get_or_make(context.is_shared, allocate, solve)?;
            let solved = columns.part(&hubs, &hubs, a);
            found = self.complete(Some(&table), rest, solved);
        }
        match found.filter(|found| self.vouch(context, (found.1, 0)).is_ok()) {
            Some((covariance, _)) => Ok(covariance),
            None => self.solve_for(context, a, b),
        }
    }

    /// The covariance of two combinations that are not empty, from one solve.
    pub fn solve_for(
        &self,
        context: Context<'_>,
        a: &Combination,
        b: &Combination,
    ) -> Outcome<f64> {
        if a == b {
            return Ok(self.solve_each(context, &[a])?[0]);
        }
        self.with_columns(context, |columns| {
            let vanishes = self
                .solve_and_judge(context, &[a, b], columns)?
                .contains(&0.0);
            Ok(if vanishes { 0.0 } else { columns.dot(a, 1) })
        })
    }

    /// The variance of each of the `combinations`.
    pub fn variances_of(
        &self,
        context: Context<'_>,
        combinations: &[Combination],
        route: &Route,
    ) -> Outcome<Vec<f64>> {
        let table = if route.inverts {
            self.table(context)?
        } else {
            None
        };
        let solved = self.solve_columns(context, combinations, &route.columns)?;
        let runs = combinations
            .chunks(COMBINATIONS)
            .zip(solved.chunks(COMBINATIONS));
        let found = parallel::map(runs, |(combinations, solved)| {
            let mut rest = Combination::new();
            let complete = |(combination, &solved): (&Combination, _)| {
                rest.clone_from(combination);
                rest.retain(|term| route.columns.binary_search(&term.0).is_err());
                self.complete(table.as_ref(), &rest, solved)
            };
            let running = combinations
                .iter()
                .take_while(|_| !context.cancellation.is_cancelled());
            running.zip(solved).map(complete).collect::<Vec<_>>()
        });
        let found = found.concat();
        if found.len() < combinations.len() {
            return Err(Error::Cancelled.into());
        }
        let is_good = |found: &(f64, f64)| self.vouch(context, (found.1, 0)).is_ok();
        let (mut variances, mut unknown) = (vec![0.0; found.len()], Vec::new());
        for (index, found) in found.iter().enumerate() {
            match found.filter(is_good) {
                Some((variance, _)) => variances[index] = variance,
                None => unknown.push(index),
            }
        }
        let cancelling = unknown
            .iter()
            .filter(|&&index| found[index].is_some())
            .count();
        if Arithmetic::of::<T>() == Arithmetic::Double
            && 4 * cancelling as u64 * self.cost.entries
                > FALL_BACK * (self.cost.flops + self.cost.entries * 100)
        {
            return Err(Failure::Inaccurate {
                error: f64::INFINITY,
                column: 0,
            });
        }
        for indices in unknown.chunks(LANES) {
            let some: Vec<_> = indices.iter().map(|&index| &combinations[index]).collect();
            for (&index, variance) in indices.iter().zip(self.solve_each(context, &some)?) {
                variances[index] = variance;
            }
        }
        Ok(variances)
    }

    /// What the solutions for `all` these columns give of each combination's variance.
    fn solve_columns(
        &self,
        context: Context<'_>,
        combinations: &[Combination],
        all: &[u32],
    ) -> Outcome<Vec<Solved<T>>> {
        let batches_of = |combination: &Combination| {
            let places = combination
                .iter()
                .filter_map(|term| all.binary_search(&term.0).ok());
            let mut batches: Vec<u32> = places.map(|place| (place / LANES) as u32).collect();
            batches.dedup();
            batches
        };
        let batches: Pattern = combinations.iter().map(batches_of).collect();
        let users = batches.transpose(all.len().div_ceil(LANES));
        let mut solved = vec![(T::ZERO, 0.0); combinations.len()];
        for (batch, users) in all.chunks(LANES).zip(users.iter()) {
            self.with_columns(context, |columns| {
                self.solve_units(context, batch, columns)?;
                let parts = parallel::map(users.chunks(COMBINATIONS), |users| {
                    let part = |&user: &u32| columns.part(batch, all, &combinations[user as usize]);
                    users.iter().map(part).collect::<Vec<_>>()
                });
                for (&user, (sum, size)) in users.iter().zip(parts.into_iter().flatten()) {
                    solved[user as usize].0 += sum;
                    solved[user as usize].1 += size;
                }
                Ok(())
            })?;
        }
        Ok(solved)
    }

    /// A variance and its relative error, from what was solved for and the `rest`.
    fn complete(
        &self,
        table: Option<&Table<'_, T>>,
        rest: &[(u32, f64)],
        (sum, size): Solved<T>,
    ) -> Option<(f64, f64)> {
        let (variance, error) = match rest {
            [] => (0.0, 0.0),
            _ => table?.variance(rest)?,
        };
        if size == 0.0 {
            return Some((variance, error));
        }
        // By (3), the error of `a'Σb` is `u |Σa| |Σb|`, and `|Σr|²` is at most `κ r'Σr`.
        let u = self.summary.roundoff;
        let size_of_rest = match self.sensitivities() {
            Some(all) => rest
                .iter()
                .map(|&(j, x)| x.abs() * all[j as usize].sqrt())
                .sum(),
            None => (self.summary.variance_error / u * variance).sqrt(),
        };
        let absolute = u * size * (size + 2.0 * size_of_rest) + error * variance;
        let variance = sum.rounded() + variance;
        Some((variance, absolute / variance.max(0.0)))
    }

    /// The selected inverse, unless there is not the memory for it. Solves need no more.
    fn table<'a>(&'a self, context: Context<'a>) -> Outcome<Option<Table<'a, T>>> {
        let variances = match self.certified_variances(context) {
            Err(Failure::Other(Error::OutOfMemory { .. })) => return Ok(None),
            outcome => outcome?,
        };
        let inverse = self.inverse(context)?;
        Ok(Some(Table {
            lower: context.blocks.structure.analysis.lower(),
            values: &inverse.values,
            variances: &variances.values,
            error: worse(variances.error.0, self.summary.variance_error),
            rounding: (!context.blocks.has_exact_rows())
                .then_some((self.summary.roundoff, &inverse.sums[..])),
        }))
    }

    /// The variances of up to [`LANES`] combinations.
    fn solve_each(&self, context: Context<'_>, combinations: &[&Combination]) -> Outcome<Vec<f64>> {
        self.with_columns(context, |columns| {
            if context.blocks.has_exact_rows() {
                return self.solve_and_judge(context, combinations, columns);
            }
            // Certifying vouched for `u κ`, which bounds the error of any variance.
            let sides = columns.load(combinations);
            let forms = self.factor.quadratic_forms(sides, context.cancellation)?;
            Ok(forms.map(T::rounded)[..combinations.len()].to_vec())
        })
    }

    /// The same with whole solutions, by which each variance is judged.
    fn solve_and_judge(
        &self,
        context: Context<'_>,
        combinations: &[&Combination],
        columns: &mut Columns<T>,
    ) -> Outcome<Vec<f64>> {
        self.solve_into(context, combinations, columns)?;
        let settles =
            Arithmetic::of::<T>() == Arithmetic::DoubleDouble && context.blocks.has_exact_rows();
        let judge = |(lane, combination): (usize, &&Combination)| {
            let (sensitivity, own) = (columns.sensitivities[lane], columns.own[lane]);
            let absolute = self.summary.roundoff * (sensitivity + own);
            let variance = columns.dot(combination, lane);
            let is_zero = variance < MARGIN * absolute;
            let floor = f64::from(settles && is_zero) * VARIANCE_FLOOR * worse(own, sensitivity);
            self.vouch(context, (absolute / variance.max(floor), combination[0].0))?;
            Ok(if is_zero { 0.0 } else { variance })
        };
        combinations.iter().enumerate().map(judge).collect()
    }

    fn solve_units(
        &self,
        context: Context<'_>,
        batch: &[u32],
        columns: &mut Columns<T>,
    ) -> Result<()> {
        let units: Vec<Combination> = batch.iter().map(|&column| vec![(column, 1.0)]).collect();
        self.solve_into(context, &units.iter().collect::<Vec<_>>(), columns)
    }

    fn solve_into(
        &self,
        context: Context<'_>,
        combinations: &[&Combination],
        columns: &mut Columns<T>,
    ) -> Result<()> {
        self.factor
            .solve(columns.load(combinations), context.cancellation)?;
        let (solutions, magnitudes) = (columns.solutions.get(), self.factor.magnitudes());
        let conditional = self.conditional_variances(context);
        for (lane, combination) in combinations.iter().enumerate() {
            let own = combination
                .iter()
                .map(|&(j, x)| x * x * conditional(j as usize));
            columns.own[lane] = own.sum();
            columns.sensitivities[lane] = total(solutions.len(), |column| {
                magnitudes[column] * solutions[column][lane].rounded().powi(2)
            });
        }
        Ok(())
    }

    fn columns(&self, context: Context<'_>) -> Result<Columns<T>> {
        Ok(Columns {
            solutions: self.take_lanes(context)?,
            sensitivities: [0.0; LANES],
            own: [0.0; LANES],
        })
    }

    fn with_columns<R>(
        &self,
        context: Context<'_>,
        work: impl FnOnce(&mut Columns<T>) -> Outcome<R>,
    ) -> Outcome<R> {
        let mut columns = self.columns(context)?;
        let outcome = work(&mut columns);
        parallel::lock(&self.lanes).push(columns.solutions);
        outcome
    }
}

impl<T: Scalar> Columns<T> {
    /// Puts a combination in each lane.
    fn load(&mut self, combinations: &[&Combination]) -> &mut [Lanes<T>] {
        let sides = self.solutions.get_mut();
        fill(sides, |_| [T::ZERO; LANES]);
        for (lane, &combination) in combinations.iter().enumerate() {
            for &(column, x) in combination {
                sides[column as usize][lane] = T::from(x);
            }
        }
        sides
    }

    /// A combination of the solution in `lane`.
    fn dot(&self, combination: &Combination, lane: usize) -> f64 {
        let solutions = self.solutions.get();
        let term = |sum: DoubleDouble, &(column, x): &(u32, f64)| {
            sum.plus_product(x.into(), solutions[column as usize][lane].widened())
        };
        combination.iter().fold(DoubleDouble::ZERO, term).0
    }

    /// What these solutions, for a `batch` of `all` the columns, give of a combination's variance.
    fn part(&self, batch: &[u32], all: &[u32], combination: &Combination) -> Solved<T> {
        let (mut sums, mut solved) = ([T::ZERO; LANES], (T::ZERO, 0.0));
        for &(column, x) in combination {
            let x = T::from(if all.binary_search(&column).is_ok() {
                x
            } else {
                2.0 * x
            });
            for (sum, &entry) in sums.iter_mut().zip(&self.solutions.get()[column as usize]) {
                *sum += x * entry;
            }
        }
        for &(column, x) in combination {
            if let Ok(lane) = batch.binary_search(&column) {
                solved.0 += T::from(x) * sums[lane];
                solved.1 += x.abs() * (self.sensitivities[lane] + self.own[lane]).sqrt();
            }
        }
        solved
    }
}
