//! Answering a query: columns for the rows, and a table for their groups.

use gdag::{Link, Solver};
use rayon::prelude::*;

use super::groups::Totals;
use super::{GroupAnswer, Prediction, Target};
use crate::regression::{QUANTILE, chance_above};
use crate::{Regression, Result, memory};

/// Means and totals by group are found from at least so many joint draws.
const GROUP_DRAWS: usize = 2_000;

/// Named columns of numbers, with NaN where there is none.
pub type Columns = Vec<(String, Vec<f64>)>;

/// What a [`Query`](crate::Query) asked for.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Answer {
    /// `fitted`, `fitted_sd` and any others, with a value for each row.
    pub columns: Columns,
    /// The means and totals by group, if those were asked for.
    pub groups: Option<GroupAnswer>,
}

impl Answer {
    /// The column called `name`.
    pub fn column(&self, name: &str) -> Option<&[f64]> {
        let found = self.columns.iter().find(|column| column.0 == name);
        found.map(|column| &column.1[..])
    }
}

impl Regression {
    /// Answers `target` under a mixture of `points`, each a weight and the parameters' values.
    ///
    /// # Errors
    /// If the values do not suit the parameters, the draws do not fit in memory, or `solver` fails.
    pub fn answer(
        &self,
        target: &Target,
        points: &[(f64, Vec<f64>)],
        solver: &mut Solver,
    ) -> Result<Answer> {
        let query = &target.query;
        let kept = query.draws.saturating_add(query.replicates);
        memory::ensure_room(kept.saturating_mul(size_of::<f64>() * (target.len() + 16)))?;
        let prediction = self.average(points, &self.wanted_by(target)?, solver)?;
        let (mut columns, mut expected) = (Vec::new(), Vec::new());
        let has_response = query.intervals || !self.formula().has_identity_link();
        if has_response || query.exceeds.is_some() || query.by.is_some() {
            columns = self.on_data_scale(target, &prediction, points)?;
            expected = columns[0].1.clone();
            columns.retain(|(name, _)| match name.starts_with("response") {
                true => has_response,
                false if name.ends_with("exceeds") => query.exceeds.is_some(),
                false => query.intervals,
            });
        }
        let first = [("fitted", prediction.means), ("fitted_sd", prediction.sds)];
        columns.splice(..0, first.map(|(name, values)| (name.into(), values)));
        if query.residuals {
            columns.push(("residual".into(), self.residuals(target, points, solver)?));
        }
        let count = query.draws.max(query.replicates);
        let mut totals = target.grouping.as_ref().map(Totals::new);
        let count = totals.as_ref().map_or(count, |_| count.max(GROUP_DRAWS));
        let (mut draws, mut replicates, mut noise) =
            (Vec::new(), Vec::new(), gdag::seeded(!query.seed));
        self.for_each_draw(target, points, count, solver, &mut |draw, outcomes| {
            if draws.len() < query.draws {
                draws.push((format!("draw_{}", draws.len() + 1), draw.to_vec()));
            }
            if replicates.len() < query.replicates {
                let reading = |(row, &own): (usize, &f64)| outcomes.simulate(row, own, &mut noise);
                let name = format!("replicate_{}", replicates.len() + 1);
                replicates.push((name, draw.iter().enumerate().map(reading).collect()));
            }
            (totals.as_mut()).map_or(Ok(()), |totals| {
                totals.add(|row| outcomes.expected(row, draw[row], 0.0))
            })
        })?;
        columns.extend(draws.into_iter().chain(replicates));
        Ok(Answer {
            columns,
            groups: totals.map(|totals| totals.finish(&expected, query.exceeds)),
        })
    }

    /// The intervals and chances of each row's mean and of a new reading. The noise is that of the
    /// mean of the `points`.
    fn on_data_scale(
        &self,
        target: &Target,
        prediction: &Prediction,
        points: &[(f64, Vec<f64>)],
    ) -> Result<Columns> {
        const NAMES: [&str; 7] = [
            "response",
            "response_lower",
            "response_upper",
            "reading_lower",
            "reading_upper",
            "exceeds",
            "reading_exceeds",
        ];
        let outcomes = self.outcomes(&target.frame, &centre(points))?;
        let limit = target.query.exceeds.unwrap_or(f64::NAN);
        let of_row = |row: usize| {
            let (mean, sd) = (prediction.means[row], prediction.sds[row]);
            let at = |z: f64| outcomes.expected(row, mean + z * sd, 0.0);
            let [lower, upper, exceeds] = match target.query.intervals || !limit.is_nan() {
                true => outcomes.forecast(row, mean, sd * sd, limit),
                false => [f64::NAN; 3],
            };
            let expected = outcomes.expected(row, mean, sd * sd);
            [
                expected,
                at(-QUANTILE),
                at(QUANTILE),
                lower,
                upper,
                chance_above(at, limit),
                exceeds,
            ]
        };
        let rows: Vec<_> = (0..target.len()).into_par_iter().map(of_row).collect();
        let column = |(at, name): (usize, &&str)| {
            (name.to_string(), rows.iter().map(|row| row[at]).collect())
        };
        Ok(NAMES.iter().enumerate().map(column).collect())
    }

    /// Quantile residuals (Dunn and Smyth, 1996). They are taken at one draw of the linear predictor
    /// and not at its mean, which makes them standard normal (Waagepetersen, 2006).
    fn residuals(
        &self,
        target: &Target,
        points: &[(f64, Vec<f64>)],
        solver: &mut Solver,
    ) -> Result<Vec<f64>> {
        let (mut residuals, mut rng) = (Vec::new(), gdag::seeded(!target.query.seed));
        self.for_each_draw(target, points, 1, solver, &mut |draw, outcomes| {
            let ranks = draw
                .iter()
                .enumerate()
                .map(|(row, &own)| outcomes.rank(row, own, &mut rng));
            let quantile = |rank: f64| {
                if rank.is_nan() {
                    rank
                } else {
                    Link::Probit.apply(rank.clamp(1e-15, 1.0 - 1e-15))
                }
            };
            residuals.extend(ranks.map(quantile));
            Ok(())
        })?;
        Ok(residuals)
    }
}

/// The weighted mean of the parameters' values.
fn centre(points: &[(f64, Vec<f64>)]) -> Vec<f64> {
    let total: f64 = points.iter().map(|point| point.0).sum();
    let mean = |at: usize| {
        points
            .iter()
            .map(|point| point.0 / total * point.1[at])
            .sum()
    };
    (0..points.first().map_or(0, |point| point.1.len()))
        .map(mean)
        .collect()
}
