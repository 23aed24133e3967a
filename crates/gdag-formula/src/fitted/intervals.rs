//! Wald intervals for the reported parameters, on scales where they cannot cross a bound.

use gdag::{Estimates, Model, Standing};

use super::{ParameterEstimate, Status};
use crate::Result;
use crate::regression::{Link, Report};

/// The normal quantile of a 95% interval.
pub(super) const QUANTILE: f64 = 1.959_963_984_540_054;

/// The step of a central difference, on the scale where a parameter has no bounds.
const NUDGE: f64 = 1e-4;

/// The outputs of `report`, with their errors by the delta method.
pub(super) fn estimate(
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
        let end = |sign: f64| Some(link.shift(value, sign * QUANTILE * error.ok()?));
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
pub(super) fn gradients(report: &Report, model: &Model, values: &[f64]) -> Result<Vec<Vec<f64>>> {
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
    /// `value` moved by what is `change` to first order, along a straight line on this scale.
    fn shift(self, value: f64, change: f64) -> f64 {
        match self {
            Self::Identity => value + change,
            Self::Log => value * (change / value).exp(),
            Self::Logit => {
                1.0 / (1.0 + (1.0 / value - 1.0) * (-change / (value * (1.0 - value))).exp())
            }
            Self::Fisher => (value.atanh() + change / (1.0 - value * value)).tanh(),
        }
    }
}
