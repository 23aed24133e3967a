//! Wald intervals for the reported parameters, on scales where they cannot cross a bound.

use gdag::{Estimates, Model, Parameter, Standing};

use super::{ParameterEstimate, Status};
use crate::Result;
use crate::regression::{Link, Report};

/// The normal quantile of a 95% interval.
pub(super) const QUANTILE: f64 = 1.959_963_984_540_054;

/// The step of a central difference, in standard errors.
const NUDGE: f64 = 1e-3;

/// The outputs of `report`, with their errors by the delta method.
pub(super) fn estimate(
    report: &Report,
    model: &Model,
    estimates: &Estimates,
) -> Result<Vec<ParameterEstimate>> {
    let values = (report.translate)(model, estimates.values())?;
    let slopes = report
        .inputs
        .iter()
        .map(|&input| slopes(report, model, estimates, input));
    let slopes: Option<Vec<_>> = slopes.collect();
    let standard_error = |output: usize| {
        let inputs = report.inputs.iter().zip(slopes.as_ref()?);
        let pairs = inputs
            .clone()
            .flat_map(|a| inputs.clone().map(move |b| (a, b)));
        let terms =
            pairs.map(|(a, b)| Some(a.1[output] * b.1[output] * estimates.covariance(*a.0, *b.0)?));
        terms
            .sum::<Option<f64>>()
            .map(f64::sqrt)
            .filter(|error| error.is_finite())
    };
    let describe = |(output, ((name, link), &value)): (usize, (&(String, Link), &f64))| {
        let sd = standard_error(output);
        let end = |sign: f64| sd.map(|sd| link.shift(value, sign * QUANTILE * sd));
        ParameterEstimate {
            name: name.clone(),
            estimate: value,
            sd,
            lower: end(-1.0),
            upper: end(1.0),
            status: status(&report.inputs, estimates),
        }
    };
    Ok(report
        .outputs
        .iter()
        .zip(&values)
        .enumerate()
        .map(describe)
        .collect())
}

/// The derivative of each output by `input`, if that has a standard error.
fn slopes(
    report: &Report,
    model: &Model,
    estimates: &Estimates,
    input: Parameter,
) -> Option<Vec<f64>> {
    let (lower, upper) = model.parameter_prior(input).ok()?.support().bounds();
    let room = (estimates[input] - lower).min(upper - estimates[input]);
    let step = NUDGE * estimates.standard_error(input)?.min(room);
    let [below, above] = [-step, step].map(|step| {
        let mut values = estimates.values().to_vec();
        values[input.index()] += step;
        (report.translate)(model, &values).ok()
    });
    Some(
        above?
            .iter()
            .zip(below?)
            .map(|(above, below)| (above - below) / (2.0 * step))
            .collect(),
    )
}

fn status(inputs: &[Parameter], estimates: &Estimates) -> Status {
    let any = |standing| {
        inputs
            .iter()
            .any(|&input| estimates.standing(input) == Some(standing))
    };
    if any(Standing::LowerBound) || any(Standing::UpperBound) {
        Status::Boundary
    } else if any(Standing::Undetermined) {
        Status::Undetermined
    } else {
        Status::Interior
    }
}

impl Link {
    /// `value` moved by what is `change` to first order, along a straight line on this scale.
    fn shift(self, value: f64, change: f64) -> f64 {
        match self {
            Self::Identity => value + change,
            Self::Log => value * (change / value).exp(),
            Self::Fisher => (value.atanh() + change / (1.0 - value * value)).tanh(),
        }
    }
}
