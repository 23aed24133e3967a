//! The results of a fit, as plain data.

use std::collections::BTreeMap;

use gdag::{Convergence, Estimates, Posterior};
use serde::{Serialize, Serializer};

use super::intervals::QUANTILE;
use super::{cautions, moments};
use crate::regression::RESIDUAL_SD;
use crate::{Regression, Result};

/// The estimates of a fit. It prints as a table, and serialises to what `gdag fit --json` prints.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// As R would print it.
    pub formula: String,
    /// What was maximised.
    pub method: Method,
    /// With flat priors on the fixed effects, this is lme4's REML log likelihood.
    pub log_marginal_likelihood: f64,
    /// The noise of a row of weight 1, unless the noise was known.
    pub residual_sd: Option<f64>,
    /// Whether the estimates are a maximum. If not, they are only the best point found.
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
    /// That times the parameters' priors.
    PosteriorMode,
}

/// A fixed effect, given the estimated parameters.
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
    /// The lower end of a 95% normal interval.
    pub lower: f64,
    /// The upper end.
    pub upper: f64,
}

/// A standard deviation, correlation or range.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ParameterEstimate {
    /// One of [`Regression::parameter_names`].
    #[serde(skip)]
    pub name: String,
    /// The value at the maximum.
    pub estimate: f64,
    /// The standard error, if the fit converged and the status is [`Status::Interior`].
    pub sd: Option<f64>,
    /// The lower end of a 95% Wald interval, on the log scale or Fisher's.
    pub lower: Option<f64>,
    /// The upper end.
    pub upper: Option<f64>,
    /// Whether the data determine it.
    pub status: Status,
}

/// Where an estimate stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// At a proper maximum.
    Interior,
    /// As good as at a variance of zero or a correlation of ±1, which lme4 calls singular.
    Boundary,
    /// The likelihood is flat in it.
    Undetermined,
}

impl Summary {
    pub(super) fn new(
        regression: &Regression,
        estimates: &Estimates,
        parameters: Vec<ParameterEstimate>,
        posterior: &mut Posterior<'_>,
    ) -> Result<Self> {
        let effects = regression.fixed_effects();
        let (means, sds) = moments(posterior, effects.len(), |index| &effects[index].value)?;
        let fixed =
            (0..effects.len()).map(|i| FixedEstimate::new(&effects[i].name, means[i], sds[i]));
        let second_maximum = cautions::second_maximum(regression, estimates)?;
        let cautions = cautions::notes(regression, estimates, &parameters, second_maximum.as_ref());
        let components = regression.components().iter();
        Ok(Self {
            formula: regression.formula().to_string(),
            method: if regression.parameters.have_priors {
                Method::PosteriorMode
            } else {
                Method::Reml
            },
            log_marginal_likelihood: posterior.log_marginal_likelihood(),
            residual_sd: parameters
                .iter()
                .rfind(|found| found.name == RESIDUAL_SD)
                .map(|found| found.estimate),
            converged: estimates.converged(),
            convergence: estimates.convergence(),
            second_maximum,
            evaluations: estimates.evaluations(),
            observed: regression.observed_rows.len(),
            predicted: regression.unobserved.iter().map(|own| own.rows.len()).sum(),
            fixed: fixed.collect(),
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

impl FixedEstimate {
    fn new(name: &str, mean: f64, sd: f64) -> Self {
        Self {
            name: name.into(),
            mean,
            sd,
            lower: mean - QUANTILE * sd,
            upper: mean + QUANTILE * sd,
        }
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
