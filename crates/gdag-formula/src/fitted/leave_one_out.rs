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
    /// Predicts each response from all the others, exactly but with the parameters held at their
    /// estimates. Unlike REML's likelihood, the scores compare models with different fixed effects.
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
        let scale = self.summary.residual_sd.unwrap_or(1.0);
        let (mut log_score, mut squares, mut rows) = (0.0, 0.0, 0);
        for (row, noise) in self.regression.relative_noise() {
            // Deleting a row divides its residual and its noise variance by one less its leverage.
            let share = 1.0 - (fitted.sds[row] / (scale * noise)).powi(2);
            if share > LEAST_SHARE {
                let error = (self.regression.response()[row] - fitted.means[row]) / share;
                let variance = (scale * noise).powi(2) / share;
                log_score -= 0.5 * ((TAU * variance).ln() + error * error / variance);
                squares += error * error;
                rows += 1;
            }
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
