//! What a summary says of the parameters' posterior.

use gdag::Design;
use serde::Serialize;

use super::{ParameterEstimate, Status};
use crate::{Regression, Result};

/// How a fit was [integrated](Regression::integrate) over its parameters.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Integration {
    /// The logarithm of the likelihood's integral over the parameters' priors. Like REML's
    /// likelihood, it compares only models with the same flat fixed effects.
    pub log_evidence: f64,
    /// How many values of the parameters the effects and the predictions are averaged over.
    pub points: usize,
    /// What the weighed draws behind them are worth, or `None` if the posterior is nearly normal.
    pub effective_draws: Option<f64>,
    /// Whether the integration passed its own check. If not, only sampling will do.
    pub reliable: bool,
}

impl Integration {
    pub(super) fn new(design: &Design) -> Self {
        Self {
            log_evidence: design.log_evidence,
            points: design.points.len(),
            effective_draws: design.effective_draws,
            reliable: design.is_reliable(),
        }
    }
}

/// The posterior mean, standard deviation and central interval of each reported parameter.
pub(super) fn marginals(
    regression: &Regression,
    design: &Design,
) -> Result<Vec<ParameterEstimate>> {
    let reported = design
        .draws
        .iter()
        .map(|(_, values)| regression.parameters_at(values));
    let reported = reported.collect::<Result<Vec<_>>>()?;
    let marginal = |(index, name): (usize, &str)| {
        let mut draws = Vec::from_iter(
            design
                .draws
                .iter()
                .zip(&reported)
                .map(|(draw, own)| (draw.0, own[index])),
        );
        draws.sort_by(|a, b| a.1.total_cmp(&b.1));
        let (least, is_held) = (draws[0].1, regression.parameters.is_held(name));
        let mean = least
            + draws
                .iter()
                .map(|(weight, value)| weight * (value - least))
                .sum::<f64>();
        let variance: f64 = draws
            .iter()
            .map(|(weight, value)| weight * (value - mean).powi(2))
            .sum();
        let quantile = |mut share: f64| {
            let found = draws.iter().find(|(weight, _)| {
                share -= weight;
                share <= 0.0
            });
            found.map(|draw| draw.1).filter(|_| !is_held)
        };
        ParameterEstimate {
            name: name.into(),
            estimate: mean,
            sd: (!is_held).then(|| variance.sqrt()),
            lower: quantile(0.025),
            upper: quantile(0.975),
            status: if is_held {
                Status::Held
            } else {
                Status::Interior
            },
        }
    };
    Ok(regression
        .parameter_names()
        .enumerate()
        .map(marginal)
        .collect())
}
