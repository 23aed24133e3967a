//! The rows' means, given the parameters or averaged over them.

use std::ops::Range;

use gdag::{Expression, Posterior, Solver};

use crate::regression::Unobserved;
use crate::{Error, Frame, Query, Regression, Result, Target};

/// The result of [`Regression::predict`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Prediction {
    /// The mean of each row, or NaN if it lacks a predictor or the observed rows do not determine it.
    pub means: Vec<f64>,
    /// The standard deviation of each mean. It leaves out the noise of a new response.
    pub sds: Vec<f64>,
    /// Of the observed rows, at the given parameters, or its mean over several.
    pub log_marginal_likelihood: f64,
    /// Which of a frame of new rows were not predicted, and why.
    pub notes: Vec<String>,
}

/// Some rows, each of which is known by its number.
pub(crate) struct Wanted<'a> {
    numbers: Range<usize>,
    /// Their places among the observed rows.
    observed: Range<usize>,
    unobserved: Vec<&'a Unobserved>,
}

impl Regression {
    /// The means of these `rows` of the frame when the model's parameters have these `values`,
    /// such as [those](crate::Fitted::values) of a fit to the same observed rows.
    ///
    /// # Errors
    /// If the rows are not the frame's, the values do not suit the parameters, or `solver` fails.
    pub fn predict(
        &self,
        values: &[f64],
        rows: Range<usize>,
        solver: &mut Solver,
    ) -> Result<Prediction> {
        self.predict_over(&[(1.0, values.to_vec())], rows, solver)
    }

    /// [`Self::predict`] for a mixture of `points`, each a weight and the parameters' values. The
    /// standard deviations then include the uncertainty of the parameters.
    pub fn predict_over(
        &self,
        points: &[(f64, Vec<f64>)],
        rows: Range<usize>,
        solver: &mut Solver,
    ) -> Result<Prediction> {
        self.average(points, &self.wanted(rows)?, solver)
    }

    /// [`Self::predict_over`] for the rows of another `frame`, which needs only the predictors.
    pub fn predict_rows(
        &self,
        points: &[(f64, Vec<f64>)],
        frame: &Frame,
        solver: &mut Solver,
    ) -> Result<Prediction> {
        let target = self.target(Some(frame), &Query::default())?;
        let prediction = self.average(points, &self.wanted_by(&target)?, solver)?;
        let notes = target.notes().to_vec();
        Ok(Prediction {
            notes,
            ..prediction
        })
    }

    pub(super) fn wanted_by<'a>(&'a self, target: &'a Target) -> Result<Wanted<'a>> {
        let numbers = 0..target.len();
        match &target.rows {
            None => self.wanted(numbers),
            Some(rows) => Ok(Wanted {
                numbers,
                observed: 0..0,
                unobserved: vec![rows],
            }),
        }
    }

    pub(crate) fn wanted(&self, numbers: Range<usize>) -> Result<Wanted<'_>> {
        let count = self.response().len();
        if numbers.end > count {
            let problem = format!(
                "there are {count} rows to predict from, not {}",
                numbers.end
            );
            return Err(Error::Data(problem));
        }
        let before = |number| (self.observed_rows).partition_point(|&row| (row as usize) < number);
        Ok(Wanted {
            observed: before(numbers.start)..before(numbers.end),
            unobserved: self.unobserved.iter().map(|rows| &**rows).collect(),
            numbers,
        })
    }

    pub(super) fn average(
        &self,
        points: &[(f64, Vec<f64>)],
        wanted: &Wanted<'_>,
        solver: &mut Solver,
    ) -> Result<Prediction> {
        let count = wanted.numbers.len();
        let (mut means, mut variances) = (vec![0.0; count], vec![0.0; count]);
        let (mut total, mut likelihood) = (0.0, 0.0);
        for (weight, values) in points {
            let mut posterior = solver.posterior_at(&self.model, values)?;
            let own = self.moments(&mut posterior, values, wanted, true)?;
            total += weight;
            let share = weight / total;
            likelihood += share * (posterior.log_marginal_likelihood() - likelihood);
            for ((mean, variance), own) in means.iter_mut().zip(&mut variances).zip(own) {
                let shift = own.0 - *mean;
                *mean += share * shift;
                *variance += share * (own.1 + (1.0 - share) * shift * shift - *variance);
            }
        }
        Ok(Prediction {
            means,
            sds: variances.into_iter().map(f64::sqrt).collect(),
            log_marginal_likelihood: likelihood,
            notes: Vec::new(),
        })
    }

    /// The mean of each wanted row under the `posterior` at these `values`, with its variance if asked.
    pub(crate) fn moments(
        &self,
        posterior: &mut Posterior<'_>,
        values: &[f64],
        wanted: &Wanted<'_>,
        has_variances: bool,
    ) -> Result<Vec<(f64, f64)>> {
        let mut all = vec![(f64::NAN, f64::NAN); wanted.numbers.len()];
        let mut fill = |count: usize,
                        row: &(dyn Fn(usize) -> (usize, f64) + Sync),
                        mean: &(dyn Fn(usize) -> Expression + Sync)| {
            let variances = match has_variances {
                true => posterior.variances_of(count, mean)?,
                false => vec![f64::NAN; count],
            };
            for (index, variance) in variances.into_iter().enumerate() {
                let (number, noise) = row(index);
                all[number - wanted.numbers.start] =
                    (posterior.mean(mean(index))?, variance + noise);
            }
            Result::Ok(())
        };
        let first = wanted.observed.start;
        fill(
            wanted.observed.len(),
            &|index| (self.observed_rows[first + index] as usize, 0.0),
            &|index| self.observed_predictor(first + index),
        )?;
        for table in &wanted.unobserved {
            let before = |number| table.rows.partition_point(|row| row.0 < number);
            let rows = &table.rows[before(wanted.numbers.start)..before(wanted.numbers.end)];
            if !rows.is_empty() {
                let means = table.at(self, values)?;
                fill(
                    rows.len(),
                    &|index| {
                        (
                            rows[index].0,
                            means.noise(rows[index].1).unwrap_or(f64::NAN),
                        )
                    },
                    &|index| means.expression(rows[index].1),
                )?;
            }
        }
        Ok(all)
    }
}
