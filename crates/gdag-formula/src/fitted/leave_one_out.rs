//! How well a model predicts each response from the others.

use std::f64::consts::TAU;

use serde::Serialize;

use super::Fitted;
use crate::{Error, Result};

/// Below this share of its own, the others' prediction of a row is lost in the solver's tolerance.
const LEAST_SHARE: f64 = 1e-5;

/// The result of [`Fitted::leave_one_out`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct LeaveOneOut {
    /// The sum of the responses' log predictive densities. Higher is better.
    pub log_score: f64,
    /// The root mean square of the errors of prediction.
    pub rmse: f64,
    /// The number of rows scored. One that alone determines a fixed effect is not.
    pub rows: usize,
}

impl Fitted {
    /// Predicts each response from all the others, with the parameters held at their estimates.
    /// This is exact for normal readings, and otherwise deletes each from the posterior's normal
    /// approximation. Unlike REML's likelihood, the scores compare models with different fixed effects.
    ///
    /// # Errors
    /// If the estimated noise is next to zero, or the solver fails.
    pub fn leave_one_out(&mut self) -> Result<LeaveOneOut> {
        if self.design.is_some() {
            return Err(Error::Data(
                "leaving one out needs a fit that is not integrated".into(),
            ));
        }
        let fitted = self.predict()?;
        let outcomes = self
            .regression
            .outcomes(&self.regression.observed, &self.values)?;
        let (regression, mut posterior) = self.posterior()?;
        let others = match regression.model.has_families() {
            true => posterior.leave_one_out()?,
            false => Vec::new(),
        };
        let mut others = others.iter().peekable();
        let (mut log_score, mut squares, mut rows) = (0.0, 0.0, 0);
        for (position, &row) in regression.observed_rows.iter().enumerate() {
            let (score, error) =
                match others.next_if(|own| own.node.index() == regression.node_of(position)) {
                    Some(own) if own.variance.is_infinite() => continue,
                    Some(own) => (
                        own.log_score,
                        outcomes.error(position, own.mean, own.variance),
                    ),
                    None => {
                        // Deleting a row divides its residual and its noise variance by one less its leverage.
                        let (noise, row) = (outcomes.noise_sd(position), row as usize);
                        let share = 1.0 - (fitted.sds[row] / noise).powi(2);
                        if share <= LEAST_SHARE {
                            continue;
                        }
                        let (error, variance) = (
                            outcomes.error(position, fitted.means[row], 0.0) / share,
                            noise * noise / share,
                        );
                        (
                            -0.5 * ((TAU * variance).ln() + error * error / variance),
                            error,
                        )
                    }
                };
            (log_score, squares, rows) = (log_score + score, squares + error * error, rows + 1);
        }
        if 2 * rows < self.summary.observed {
            return Err(Error::Data(
                "the fit passes through most responses, so leaving one out cannot be computed \
                 from it; hold some rows out and predict them instead"
                    .into(),
            ));
        }
        Ok(LeaveOneOut {
            log_score,
            rmse: (squares / rows as f64).sqrt(),
            rows,
        })
    }
}
