//! The results of a fit, as plain data.

use std::collections::BTreeMap;

use gdag::{Adequacy, Convergence};
use serde::{Serialize, Serializer};

use super::linear::Inference;
use super::{Integration, cautions, integrated, intervals};
use crate::regression::RESIDUAL_SD;
use crate::{Regression, Result};

/// The estimates of a fit. It prints as a table, and serialises to what `gdag fit --json` prints.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// As R would print it.
    pub formula: String,
    /// The response's distribution, as [`Formula::family`](crate::Formula::family) names it.
    pub family: &'static str,
    /// The function of its mean that the formula models.
    pub link: &'static str,
    /// How the random terms were integrated out, unless that was exact.
    pub approximation: Option<Adequacy>,
    /// What was maximised.
    pub method: Method,
    /// lme4's REML log likelihood, or the log likelihood of a fit by ML.
    pub log_marginal_likelihood: f64,
    /// Akaike's criterion, counted as in lme4, of a fit that has converged and has no priors.
    pub aic: Option<f64>,
    /// How the parameters were integrated over, if they were.
    pub integration: Option<Integration>,
    /// The noise of a row of weight 1, unless the noise was known.
    pub residual_sd: Option<f64>,
    /// Whether the estimates are a maximum. If not, they are only the best point found. Of an
    /// integrated fit, whether the integration is reliable. It is false too if the
    /// [approximation](Self::approximation) is not trusted.
    pub converged: bool,
    /// Why the search ended.
    pub convergence: Convergence,
    /// Another maximum that is nearly as high, if the search met one.
    pub second_maximum: Option<SecondMaximum>,
    /// How often the likelihood was evaluated.
    pub evaluations: usize,
    /// The number of rows that were fitted.
    pub observed: usize,
    /// The number of other rows that have a prediction.
    pub predicted: usize,
    /// The fixed effects, in R's order.
    #[serde(serialize_with = "fixed_by_name")]
    pub fixed: Vec<FixedEstimate>,
    /// The standard deviations, correlations and ranges.
    #[serde(serialize_with = "parameters_by_name")]
    pub parameters: Vec<ParameterEstimate>,
    /// The fixed effects that were dropped, since earlier ones span them.
    pub aliased: Vec<String>,
    /// Each random term's name, with its groups or its grid.
    pub components: Vec<(String, String)>,
    /// What else a reader should know.
    pub notes: Vec<String>,
}

/// A maximum within 2 of the highest log likelihood: a second explanation of the data.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SecondMaximum {
    /// By how much it is lower.
    pub shortfall: f64,
    /// The value of each parameter there, by name.
    pub parameters: BTreeMap<String, f64>,
}

/// What a fit maximises.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Method {
    /// The likelihood with the fixed effects integrated out.
    Reml,
    /// The likelihood, in the fixed effects too.
    Ml,
    /// Either, times the parameters' priors.
    PosteriorMode,
    /// Nothing: the parameters were integrated over.
    Integrated,
}

/// A fixed effect, or a contrast of them.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct FixedEstimate {
    /// As R would call it.
    #[serde(skip)]
    pub name: String,
    /// The estimate.
    pub mean: f64,
    /// Its standard error.
    pub sd: f64,
    /// Satterthwaite's degrees of freedom, unless the interval is a normal or a posterior one.
    pub df: Option<f64>,
    /// The lower end of a 95% interval.
    pub lower: f64,
    /// The upper end.
    pub upper: f64,
    /// Of the two-sided test against zero, unless the fit was integrated.
    pub p_value: Option<f64>,
    /// Whether the estimate moves so much with the variances that Student's interval is too narrow.
    #[serde(skip)]
    pub is_unsettled: bool,
}

/// A standard deviation, correlation or range.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ParameterEstimate {
    /// One of [`Regression::parameter_names`].
    #[serde(skip)]
    pub name: String,
    /// The value at the maximum, or the posterior mean of an integrated fit.
    pub estimate: f64,
    /// The standard error, if the fit converged and the status is [`Status::Interior`].
    pub sd: Option<f64>,
    /// The lower end of a 95% Wald interval, on the log scale or Fisher's, or of a posterior one.
    pub lower: Option<f64>,
    /// The upper end.
    pub upper: Option<f64>,
    /// Whether the data determine it.
    pub status: Status,
}

/// Where an estimate stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Status {
    /// At a proper maximum.
    Interior,
    /// As good as at a variance of zero or a correlation of ±1, which lme4 calls singular.
    Boundary,
    /// The likelihood is flat in it.
    Undetermined,
    /// It was [held](crate::Formula::hold) at its value.
    Held,
}

impl Summary {
    pub(super) fn new(regression: &Regression, mut inference: Inference<'_>) -> Result<Self> {
        let Inference {
            model,
            estimates,
            design,
            ..
        } = inference;
        let (names, effects): (Vec<_>, Vec<_>) = (regression.estimated().1.iter())
            .map(|effect| (&effect.name[..], effect.value.clone()))
            .unzip();
        let (fixed, log_marginal_likelihood) = (
            inference.estimate(&names, &effects)?,
            estimates.log_marginal_likelihood(),
        );
        let (method, parameters, second_maximum) = match design {
            Some(design) => (
                Method::Integrated,
                integrated::marginals(regression, design)?,
                None,
            ),
            None => (
                if regression.parameters.have_priors {
                    Method::PosteriorMode
                } else if regression.formula().likelihood.is_ml() {
                    Method::Ml
                } else {
                    Method::Reml
                },
                intervals::estimate_all(regression, estimates)?,
                cautions::second_maximum(regression, estimates)?,
            ),
        };
        let mut cautions = match design {
            Some(design) => Vec::from_iter(cautions::of_design(design)),
            None => cautions::notes(regression, estimates, &parameters, second_maximum.as_ref()),
        };
        cautions.extend(cautions::of_effects(&fixed));
        let converged = design.map_or(estimates.converged(), gdag::Design::is_reliable);
        let approximation = estimates.approximation();
        let converged = converged && approximation.is_none_or(|own| own.trusted);
        let [family, link] = regression.formula().likelihood.names();
        let count = fixed.len() + model.parameters().len() - regression.parameters.holds.len();
        let has_aic = converged && design.is_none() && regression.formula().only_holds();
        let components = regression.components().iter();
        Ok(Self {
            formula: regression.formula().to_string(),
            family,
            link,
            approximation,
            method,
            log_marginal_likelihood,
            aic: has_aic.then_some(2.0 * (count as f64 - log_marginal_likelihood)),
            integration: design.map(Integration::new),
            residual_sd: parameters
                .iter()
                .rfind(|found| found.name == RESIDUAL_SD)
                .map(|found| found.estimate),
            converged,
            convergence: estimates.convergence(),
            second_maximum,
            evaluations: estimates.evaluations(),
            observed: regression.observed_rows.len(),
            predicted: regression.unobserved.iter().map(|own| own.rows.len()).sum(),
            fixed,
            parameters,
            aliased: regression.aliased.clone(),
            components: components
                .map(|own| (own.name().into(), own.description().into()))
                .collect(),
            notes: regression.notes().iter().cloned().chain(cautions).collect(),
        })
    }

    /// The fixed effect called `name`.
    pub fn fixed_effect(&self, name: &str) -> Option<&FixedEstimate> {
        self.fixed.iter().find(|effect| effect.name == name)
    }

    /// The parameter called `name`.
    pub fn parameter(&self, name: &str) -> Option<&ParameterEstimate> {
        self.parameters
            .iter()
            .find(|parameter| parameter.name == name)
    }
}

fn fixed_by_name<S: Serializer>(
    all: &[FixedEstimate],
    serializer: S,
) -> std::result::Result<S::Ok, S::Error> {
    serializer.collect_map(all.iter().map(|estimate| (&estimate.name, estimate)))
}

fn parameters_by_name<S: Serializer>(
    all: &[ParameterEstimate],
    serializer: S,
) -> std::result::Result<S::Ok, S::Error> {
    serializer.collect_map(all.iter().map(|estimate| (&estimate.name, estimate)))
}
