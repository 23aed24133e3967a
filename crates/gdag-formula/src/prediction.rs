//! The rows' means, given the parameters.

use std::ops::Range;

use gdag::{Expression, Model, Posterior, Solver};

use crate::{Error, Regression, Result};

/// Solving for so few predictions is cheaper than analysing a model that announces them.
const FEW: usize = 64;

/// The result of [`Regression::predict`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Prediction {
    /// The mean of each row, or NaN if it has no [predictor](Regression::predictor).
    pub means: Vec<f64>,
    /// The standard deviation of each mean. It leaves out the noise of a new response.
    pub sds: Vec<f64>,
    /// Of the observed rows, at the given parameters.
    pub log_marginal_likelihood: f64,
}

impl Regression {
    /// The means of these `rows` of the frame when the model's parameters have these `values`,
    /// such as [those](crate::Fitted::values) of a fit to fewer rows.
    ///
    /// Added rows can change what a parameter means, by making a step finer or moving the centre of
    /// `scale(x)`. The likelihood then differs from the fit's.
    ///
    /// # Errors
    /// If the rows are not the frame's, the values do not suit the parameters, or `solver` fails.
    pub fn predict(
        &self,
        values: &[f64],
        rows: Range<usize>,
        solver: &mut Solver,
    ) -> Result<Prediction> {
        let count = self.response().len();
        if rows.end > count {
            let problem = format!("there are {count} rows to predict from, not {}", rows.end);
            return Err(Error::Data(problem));
        }
        let announced = self.announcing(&rows);
        let mut posterior =
            solver.posterior_at(announced.as_ref().unwrap_or(&self.model), values)?;

        // The variances come first, since they may move the whole posterior to finer arithmetic.
        let predictor = |index: usize| self.predictor(rows.start + index);
        let mean = |index| predictor(index).into_iter().sum::<Expression>();
        let variances = posterior.variances_of(rows.len(), mean)?;
        let sd = |(index, variance)| predictor(index).map_or(f64::NAN, |_| f64::sqrt(variance));
        Ok(Prediction {
            sds: variances.into_iter().enumerate().map(sd).collect(),
            means: self.means(&posterior, rows)?,
            log_marginal_likelihood: posterior.log_marginal_likelihood(),
        })
    }

    /// A copy of the model that announces those of the `rows` that are predicted, if that pays.
    fn announcing(&self, rows: &Range<usize>) -> Option<Model> {
        let predicted = self.predicted.iter().map(|&row| row as usize);
        let predicted = predicted.filter(|row| rows.contains(row));
        (predicted.clone().count() > FEW).then(|| {
            let mut model = self.model.clone();
            let means = predicted.filter_map(|row| self.predictor(row));
            means.for_each(|mean| model.announce(mean));
            model
        })
    }

    pub(crate) fn means(&self, posterior: &Posterior<'_>, rows: Range<usize>) -> Result<Vec<f64>> {
        let mean = |row| (self.predictor(row)).map_or(Ok(f64::NAN), |row| posterior.mean(row));
        Ok(rows.map(mean).collect::<gdag::Result<_>>()?)
    }
}
