//! Estimates that outlive their model.

use gdag_infer::Maximum;
use serde::{Deserialize, Serialize};

use super::{Estimates, Neighbourhood, Target};
use crate::{Adequacy, Error, Model, Result};

/// All of some [`Estimates`] but the handles of their model, to store in a format that can hold
/// infinities and NaN.
// Saved fits hold these fields by name, so a new one needs a default.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EstimatesRecord {
    target: Target,
    names: Vec<String>,
    maximum: Maximum,
    log_marginal_likelihood: f64,
    exact: Vec<usize>,
    #[serde(default)]
    adequacy: Option<Adequacy>,
    #[serde(default)]
    neighbourhood: Option<Neighbourhood>,
}

impl Estimates {
    /// What [`EstimatesRecord::restore`] makes these estimates from.
    pub fn record(&self) -> EstimatesRecord {
        let Self {
            target,
            parameters: _,
            names,
            maximum,
            log_marginal_likelihood,
            exact,
            exact_labels: _,
            adequacy,
            start: _,
            neighbourhood,
        } = self.clone();
        let exact = exact.iter().map(|node| node.index()).collect();
        EstimatesRecord {
            target,
            names,
            maximum,
            log_marginal_likelihood,
            exact,
            adequacy,
            neighbourhood,
        }
    }
}

impl EstimatesRecord {
    /// The estimates, for a `model` that was built as theirs was.
    ///
    /// # Errors
    /// If it has other parameters.
    pub fn restore(self, model: &Model) -> Result<Estimates> {
        let names = model
            .parameters()
            .map(|parameter| model.parameter_name(parameter));
        let names = names.collect::<Result<Vec<_>>>()?;
        let counts = [self.maximum.values.len(), self.maximum.standings.len()];
        if names != self.names || counts != [names.len(); 2] {
            let problem = format!(
                "the estimates are of {:?}, and the model has {names:?}",
                self.names
            );
            return Err(Error::InvalidArgument(problem));
        }
        let exact = self
            .exact
            .iter()
            .filter_map(|&index| model.node(index))
            .collect();
        let mut estimates = Estimates::new(model, self.target, self.maximum, 0.0, exact)?;
        estimates.log_marginal_likelihood = self.log_marginal_likelihood;
        estimates.adequacy = self.adequacy;
        estimates.neighbourhood = self.neighbourhood.filter(|own| own.suits(model));
        Ok(estimates)
    }
}
