//! What a reader should know about where a search ended.

use gdag::{Convergence, Design, Estimates, Parameter, Standing};

use super::display::rounded;
use super::{FixedEstimate, ParameterEstimate, SecondMaximum, Status};
use crate::error::listed;
use crate::{Regression, Result};

/// No more rows than this are named.
const MOST_NAMED: usize = 8;

pub(super) fn second_maximum(
    regression: &Regression,
    estimates: &Estimates,
) -> Result<Option<SecondMaximum>> {
    let Some(second) = estimates
        .lower_maxima()
        .first()
        .filter(|own| own.is_nearly_as_high())
    else {
        return Ok(None);
    };
    let names = regression.parameter_names().map(String::from);
    Ok(Some(SecondMaximum {
        shortfall: second.shortfall,
        parameters: names
            .zip(regression.parameters_at(&second.values)?)
            .collect(),
    }))
}

pub(super) fn of_effects(effects: &[FixedEstimate]) -> Option<String> {
    let names = Vec::from_iter(
        effects
            .iter()
            .filter(|own| own.is_unsettled && own.name != "(Intercept)")
            .map(|own| &own.name),
    );
    (!names.is_empty()).then(|| {
        format!(
            "The interval of {} is too narrow, since the estimate itself moves with the variances. \
             Integrate over those, or add any interaction with a random slope that the model lacks.",
            listed(&names)
        )
    })
}

pub(super) fn notes(
    regression: &Regression,
    estimates: &Estimates,
    parameters: &[ParameterEstimate],
    second: Option<&SecondMaximum>,
) -> Vec<String> {
    if estimates.convergence() == Convergence::Unbounded {
        return vec![unbounded(regression, estimates)];
    }
    let mut notes = Vec::from_iter(regression.parameters.cautions_at(estimates.values()));
    let mut reported = parameters;
    for report in &regression.parameters.reports {
        let own = reported
            .split_off(..report.outputs.len())
            .unwrap_or_default();
        let shows_it = own
            .iter()
            .any(|parameter| parameter.status != Status::Interior);
        if !shows_it
            && report
                .inputs
                .iter()
                .any(|&input| is_at_bound(estimates, input))
        {
            let names = listed(&Vec::from_iter(own.iter().map(|parameter| &parameter.name)));
            notes.push(format!(
                "{names} are at a boundary together, which lme4 calls singular."
            ));
        }
    }
    notes.extend(second.map(|second| {
        let named = parameters.iter().take(MOST_NAMED).map(|ParameterEstimate { name, estimate, .. }| {
            let value = second.parameters[name];
            format!("`{name}` = {}", rounded(value, value.abs().max(estimate.abs() / 100.0)))
        });
        format!(
            "A second maximum is only {:.2} lower, at {}. The intervals ignore it; `gdag sample` weighs both.",
            second.shortfall,
            Vec::from_iter(named).join(", ")
        )
    }));
    notes
}

pub(super) fn of_design(design: &Design) -> Option<String> {
    let draws = design.effective_draws.filter(|_| !design.is_reliable())?;
    Some(format!(
        "The posterior is too irregular to integrate: its draws are worth only {draws:.0}. \
         Use `gdag sample`."
    ))
}

fn is_at_bound(estimates: &Estimates, parameter: Parameter) -> bool {
    matches!(
        estimates.standing(parameter),
        Some(Standing::LowerBound | Standing::UpperBound)
    )
}

fn unbounded(regression: &Regression, estimates: &Estimates) -> String {
    let model = regression.model();
    let runaways = model
        .parameters()
        .filter(|&own| is_at_bound(estimates, own));
    let names = listed(&Vec::from_iter(
        runaways.flat_map(|own| model.parameter_name(own)),
    ));
    let exact = estimates.exact_observations();
    let places = exact
        .iter()
        .take(MOST_NAMED)
        .filter_map(|node| regression.place_of(node.index()));
    let places = Vec::from_iter(places).join(", ");
    let cause = match exact.len().saturating_sub(MOST_NAMED) {
        _ if exact.is_empty() => "the responses".into(),
        0 => places,
        more => format!("{places} and {more} more"),
    };
    format!(
        "The likelihood has no maximum: it rises without end at the bound of {names}, since the model \
         fits {cause} exactly, as it does equal readings at one place or time. Remove rows that are \
         copies, give the known noise, or give `residual_sd` a prior such as `log_normal(0, 1)`."
    )
}
