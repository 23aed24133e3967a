//! Intervals for the reported parameters from the profile of the likelihood.

use gdag::Trial;

use super::{Fitted, Method, Status};
use crate::error::choices;
use crate::{Error, Result};

impl Fitted {
    /// The 95% profile interval of the parameter called `name`: the values that the likelihood, with
    /// all others estimated again, does not reject. Unlike the summary's, it follows a skewed
    /// likelihood, and exists at a boundary. It takes about as long as five fits.
    ///
    /// # Errors
    /// If there is no such parameter, the fit has priors or did not converge, or the solver fails.
    pub fn profile(&mut self, name: &str) -> Result<[f64; 2]> {
        let (regression, summary) = (&self.regression, &self.summary);
        let Some(place) = summary.parameters.iter().position(|own| own.name == name) else {
            let advice = choices(name, &Vec::from_iter(regression.parameter_names()));
            return Err(Error::Data(format!(
                "there is no parameter `{name}`; {advice}"
            )));
        };
        if matches!(summary.method, Method::PosteriorMode | Method::Integrated)
            || !summary.converged
        {
            return Err(Error::Data(
                "a profile needs a fit that has converged and has no priors; with priors, integrate".into(),
            ));
        }
        let own = &summary.parameters[place];
        if own.status == Status::Held {
            return Ok([own.estimate; 2]);
        }
        let links = Vec::from_iter(regression.parameters.reported().map(|(_, link)| link));
        let link = links[place];
        let function = |values: &[f64]| {
            regression
                .parameters_at(values)
                .map_or(f64::NAN, |all| link.apply(all[place]))
        };
        let error = own
            .sd
            .map_or(1.0, |sd| (sd * link.slope(own.estimate)).min(1.0));
        let fit = regression.search(&mut self.solver, |_: Trial<'_>| ());
        let method = self.estimates.approximation().map(|own| own.method);
        let fit = fit.approximation(method.unwrap_or_default());
        Ok(fit.profile(function, error)?.map(|end| link.invert(end)))
    }
}
