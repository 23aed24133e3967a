//! A formula's options by name and as text, which is how bindings give them and files hold them.

use super::{Formula, Syntax};
use crate::Result;

const PRIOR: &str = "prior ";

impl Formula {
    /// Applies an option, given as text.
    ///
    /// | Key | Text |
    /// |---|---|
    /// | `weights`, `noise_sd`, `family` | As for the methods of these names |
    /// | `prior NAME` | As for [`Self::prior`] |
    /// | `link` | `identity`, `log`, `logit`, `probit` or `cloglog` |
    /// | `method` | `ml` or `reml`; by default REML for the Gaussian family alone |
    /// | `laplace` | `true` keeps Laplace's approximation where the default would correct it |
    /// | `dispersion` | Fixed effects for the logarithm of the noise's sd or the family's dispersion, as in `~ x` |
    /// | `zero_inflation` | Fixed effects for the logit of an extra chance of zero |
    /// | `censored_below`, `censored_above` | A condition that holds where the response is only a limit |
    ///
    /// # Errors
    /// If there is no such option, or its text is malformed.
    pub fn set(mut self, key: &str, text: &str) -> Result<Self> {
        if let Some(name) = key.strip_prefix(PRIOR) {
            return self.prior(name, text);
        }
        self.likelihood.set(key, text)?;
        self.indexed()
    }

    /// The text to [parse](Self::parse) and the options to [set](Self::set), for this formula again.
    pub(crate) fn settings(&self) -> (String, Vec<(String, String)>) {
        // Every field is named, so that a new one cannot be left out of saved fits unnoticed.
        let Self {
            response,
            right: _,
            likelihood,
            priors,
            kept: _,
            columns: _,
        } = self;
        let text = |syntax: &Syntax| syntax.place.source().to_owned();
        let mut settings = likelihood.options.clone();
        settings.extend(
            priors
                .iter()
                .map(|prior| (format!("{PRIOR}{}", prior.name), text(&prior.syntax))),
        );
        (text(response), settings)
    }
}
