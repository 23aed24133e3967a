//! Wald intervals for the reported parameters, on scales where they cannot cross a bound.

use gdag::{Estimates, Model, Standing};

use super::{ParameterEstimate, Status};
use crate::regression::{Link, Report};
use crate::{Regression, Result};

/// The normal quantile of a 95% interval.
pub(super) const QUANTILE: f64 = 1.959_963_984_540_054;

/// The step of a central difference, on the scale where a parameter has no bounds.
const NUDGE: f64 = 1e-4;

/// The reported parameters, with their errors by the delta method.
pub(super) fn estimate_all(
    regression: &Regression,
    estimates: &Estimates,
) -> Result<Vec<ParameterEstimate>> {
    let mut all = Vec::new();
    for report in &regression.parameters.reports {
        all.extend(estimate(report, regression.model(), estimates)?);
    }
    for own in all
        .iter_mut()
        .filter(|own| regression.parameters.is_held(&own.name))
    {
        (own.status, own.sd, own.lower, own.upper) = (Status::Held, None, None, None);
    }
    Ok(all)
}

fn estimate(
    report: &Report,
    model: &Model,
    estimates: &Estimates,
) -> Result<Vec<ParameterEstimate>> {
    let values = (report.translate)(model, estimates.values())?;
    let gradients = gradients(report, model, estimates.values())?;
    let describe = |(((name, link), value), gradient): ((&(String, Link), f64), Vec<f64>)| {
        let error = estimates
            .standard_error_of(&gradient)
            .and_then(|error| match error {
                0.0 => Err(Standing::LowerBound),
                _ => Ok(error),
            });
        let end = |sign: f64| {
            Some(link.invert(link.apply(value) + sign * QUANTILE * error.ok()? * link.slope(value)))
        };
        ParameterEstimate {
            name: name.clone(),
            estimate: value,
            sd: error.ok(),
            lower: end(-1.0),
            upper: end(1.0),
            status: match error {
                Ok(_) => Status::Interior,
                Err(Standing::LowerBound | Standing::UpperBound) => Status::Boundary,
                Err(_) => Status::Undetermined,
            },
        }
    };
    Ok(report
        .outputs
        .iter()
        .zip(values)
        .zip(gradients)
        .map(describe)
        .collect())
}

/// The gradient of each output of `report` in all the parameters of the model.
fn gradients(report: &Report, model: &Model, values: &[f64]) -> Result<Vec<Vec<f64>>> {
    let mut gradients = vec![vec![0.0; values.len()]; report.outputs.len()];
    for &input in &report.inputs {
        let (index, support) = (input.index(), model.parameter_prior(input)?.support());
        let free = support.unconstrain(values[index]);
        let [below, above] = [-NUDGE, NUDGE].map(|step| {
            let mut moved = values.to_vec();
            moved[index] = support.constrain(free + step).value;
            (report.translate)(model, &moved).map(|outputs| (moved[index], outputs))
        });
        let ((from, below), (to, above)) = (below?, above?);
        for ((gradient, below), above) in gradients.iter_mut().zip(below).zip(above) {
            gradient[index] = if to > from {
                (above - below) / (to - from)
            } else {
                0.0
            };
        }
    }
    Ok(gradients)
}

impl Link {
    pub(super) fn apply(self, value: f64) -> f64 {
        match self {
            Self::Identity => value,
            Self::Log => value.ln(),
            Self::Logit => (value / (1.0 - value)).ln(),
            Self::Fisher => value.atanh(),
        }
    }

    pub(super) fn slope(self, value: f64) -> f64 {
        match self {
            Self::Identity => 1.0,
            Self::Log => value.recip(),
            Self::Logit => (value * (1.0 - value)).recip(),
            Self::Fisher => (1.0 - value * value).recip(),
        }
    }

    pub(super) fn invert(self, linked: f64) -> f64 {
        match self {
            Self::Identity => linked,
            Self::Log => linked.exp(),
            Self::Logit => (1.0 + (-linked).exp()).recip(),
            Self::Fisher => linked.tanh(),
        }
    }
}
