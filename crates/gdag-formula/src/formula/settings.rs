//! A formula's options by name and as text, which is how bindings give them and files hold them.

use super::{Formula, Noise, Syntax};
use crate::error::{choices, excerpt};
use crate::{Error, Result};

const KEYS: [&str; 2] = ["weights", "noise_sd"];
const PRIOR: &str = "prior ";

impl Formula {
    /// Applies the option whose method is called `key`. A prior's key is `prior NAME`.
    ///
    /// # Errors
    /// If there is no such option, or as for its method.
    pub fn set(self, key: &str, text: &str) -> Result<Self> {
        if let Some(name) = key.strip_prefix(PRIOR) {
            return self.prior(name, text);
        }
        match key {
            "weights" => self.weights(text),
            "noise_sd" => self.noise_sd(text),
            _ => {
                let (advice, key) = (choices(key, &KEYS), excerpt(key));
                Err(Error::Data(format!(
                    "a formula has no option `{key}`; {advice}"
                )))
            }
        }
    }

    /// The text to [parse](Self::parse) and the options to [set](Self::set), for this formula again.
    pub(crate) fn settings(&self) -> (String, Vec<(String, String)>) {
        // Every field is named, so that a new one cannot be left out of saved fits unnoticed.
        let Self {
            response,
            right: _,
            noise,
            priors,
            kept: _,
            columns: _,
        } = self;
        let text = |syntax: &Syntax| syntax.place.source().to_owned();
        let mut settings = match noise {
            Noise::Equal => Vec::new(),
            Noise::Weights(weights) => vec![("weights".into(), text(weights))],
            Noise::KnownSd(sd) => vec![("noise_sd".into(), text(sd))],
        };
        settings.extend(
            priors
                .iter()
                .map(|prior| (format!("{PRIOR}{}", prior.name), text(&prior.syntax))),
        );
        (text(response), settings)
    }
}
