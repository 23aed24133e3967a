//! The options that choose a response's distribution.

use anyhow::{Context, Result};
use gdag_formula::Formula;

#[derive(clap::Args)]
pub struct LikelihoodOptions {
    /// gaussian, poisson, negative-binomial, binomial, gamma, beta, tweedie or student
    #[arg(long, value_name = "NAME")]
    family: Option<String>,
    /// identity, log, logit, probit or cloglog; by default the family's usual one
    #[arg(long, value_name = "NAME")]
    link: Option<String>,
    /// Maximise over the fixed effects; the default but for the gaussian family
    #[arg(long)]
    ml: bool,
    /// Integrate the fixed effects out; the default for the gaussian family
    #[arg(long, conflicts_with = "ml")]
    reml: bool,
    /// Keep Laplace's approximation, even where the default would correct it
    #[arg(long)]
    laplace: bool,
    /// Fixed effects for the logarithm of the noise's sd or the family's dispersion, such as '~ sex'
    #[arg(long, value_name = "TERMS")]
    dispersion: Option<String>,
    /// Fixed effects for the logit of an extra chance of zero, such as '~ 1'
    #[arg(long, value_name = "TERMS")]
    zero_inflation: Option<String>,
    /// Where the response is only a limit that the reading lies below, such as 'y <= 0.5'
    #[arg(long, value_name = "CONDITION")]
    censored_below: Option<String>,
    /// Where it is a limit that the reading lies above
    #[arg(long, value_name = "CONDITION")]
    censored_above: Option<String>,
}

impl LikelihoodOptions {
    pub fn added_to(&self, formula: Formula) -> Result<Formula> {
        let options = [
            ("family", self.family.as_deref()),
            ("link", self.link.as_deref()),
            (
                "method",
                self.ml.then_some("ml").or(self.reml.then_some("reml")),
            ),
            ("laplace", self.laplace.then_some("true")),
            ("dispersion", self.dispersion.as_deref()),
            ("zero_inflation", self.zero_inflation.as_deref()),
            ("censored_below", self.censored_below.as_deref()),
            ("censored_above", self.censored_above.as_deref()),
        ];
        let mut given = options
            .into_iter()
            .filter_map(|(key, text)| Some((key, text?)));
        given.try_fold(formula, |formula, (key, text)| {
            formula
                .set(key, text)
                .with_context(|| format!("--{}", key.replace('_', "-")))
        })
    }
}
