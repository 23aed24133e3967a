//! Comparing fits by their likelihoods, where those mean the same.

use std::collections::HashSet;
use std::fmt;

use serde::Serialize;
use statrs::distribution::{ChiSquared, ContinuousCDF};

use super::display::{p_value, printable, write_table};
use super::{Fitted, Method, Status};
use crate::{Error, Result};

/// The result of [`Fitted::compare`]. It prints as a table.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// From the fewest estimates to the most.
    pub fits: Vec<ComparedFit>,
    /// What else a reader should know.
    pub notes: Vec<String>,
}

/// One row of a [`Comparison`].
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ComparedFit {
    /// As R would print it.
    pub formula: String,
    /// The number of fixed effects and parameters that were estimated.
    pub estimates: usize,
    /// At the maximum.
    pub log_likelihood: f64,
    /// Akaike's criterion. Lower is better.
    pub aic: f64,
    /// Schwarz's.
    pub bic: f64,
    /// Twice the gain in log likelihood over the row before, if this fit adds to that one.
    pub chi_squared: Option<f64>,
    /// How many estimates it adds.
    pub df: Option<usize>,
    /// The chance of so large a gain if the row before is true.
    pub p_value: Option<f64>,
}

impl Fitted {
    /// Gives the AIC of each of the `fits`, and tests each against the next smaller by their
    /// likelihood ratio, if it has all of that one's effects and parameters.
    ///
    /// # Errors
    /// If their likelihoods cannot be compared: they are of other responses, or by REML with other
    /// fixed effects, or one has priors or did not converge.
    pub fn compare(fits: &[&Self]) -> Result<Comparison> {
        let mut fits = fits.to_vec();
        fits.sort_by_key(|fit| fit.estimated().len());
        let (mut rows, mut notes) = (Vec::<ComparedFit>::new(), Vec::new());
        let mut methods = Vec::from_iter(
            fits.iter()
                .filter_map(|fit| fit.approximation())
                .map(|own| own.method),
        );
        methods.dedup();
        let is_mixed = methods.len() > 1;
        notes.extend(is_mixed.then_some("The fits were approximated in different ways, so those by Laplace's have their likelihoods corrected."));
        for (index, fit) in fits.iter().enumerate() {
            if let Some(problem) = fits[..=index].iter().find_map(|other| fit.obstacle(other)) {
                let formula = &fit.summary.formula;
                return Err(Error::Data(format!(
                    "`{formula}` cannot be compared by its likelihood: {problem}"
                )));
            }
            let shift = fit
                .approximation()
                .and_then(|own| own.likelihood_shift)
                .filter(|_| is_mixed);
            let (estimates, log_likelihood) = (
                fit.estimated().len(),
                fit.summary.log_marginal_likelihood + shift.unwrap_or(0.0),
            );
            let smaller = index.checked_sub(1).filter(|&before| {
                rows[before].estimates < estimates
                    && fits[before].estimated().is_subset(&fit.estimated())
            });
            let test = smaller.map(|before| {
                let gain = (log_likelihood - rows[before].log_likelihood).max(0.0);
                (2.0 * gain, estimates - rows[before].estimates)
            });
            notes.extend(match smaller {
                None if index > 0 => Some("A fit that does not add to the one before has no test; go by its AIC."),
                Some(before) if fits[before].summary.parameters.len() < fit.summary.parameters.len() => {
                    Some("Where a variance is tested against zero, the p-value is up to twice too large.")
                }
                _ => None,
            });
            let criterion = |price: f64| price * estimates as f64 - 2.0 * log_likelihood;
            rows.push(ComparedFit {
                formula: fit.summary.formula.clone(),
                aic: criterion(2.0),
                bic: criterion((fit.summary.observed as f64).ln()),
                chi_squared: test.map(|test| test.0),
                df: test.map(|test| test.1),
                p_value: test.and_then(|(statistic, df)| {
                    Some(ChiSquared::new(df as f64).ok()?.sf(statistic))
                }),
                estimates,
                log_likelihood,
            });
        }
        notes.sort_unstable();
        notes.dedup();
        Ok(Comparison {
            fits: rows,
            notes: notes.into_iter().map(String::from).collect(),
        })
    }

    /// The names of the fixed effects and of the model's free parameters, each with which it is.
    fn estimated(&self) -> HashSet<(bool, &str)> {
        let (model, summary) = (self.regression.model(), &self.summary);
        let is_free = |name: &&str| {
            summary
                .parameter(name)
                .is_none_or(|own| own.status != Status::Held)
        };
        let parameters = model
            .parameters()
            .flat_map(|own| model.parameter_name(own))
            .filter(is_free);
        let effects = summary.fixed.iter().map(|effect| (true, &effect.name[..]));
        effects
            .chain(parameters.map(|name| (false, name)))
            .collect()
    }

    /// Without random terms, nothing is approximated.
    fn approximation(&self) -> Option<gdag::Adequacy> {
        self.summary
            .approximation
            .filter(|_| !self.summary.components.is_empty())
    }

    /// Why this fit's likelihood does not mean what the `other`'s does.
    fn obstacle(&self, other: &Self) -> Option<&'static str> {
        let (own, theirs) = (&self.regression, &other.regression);
        let responses = |fit: &Self| {
            let rows = fit.regression.observed_rows.iter();
            let mut values =
                Vec::from_iter(rows.map(|&row| fit.regression.response()[row as usize]));
            values.sort_by(f64::total_cmp);
            values
        };
        // Equal names and equal least-squares estimates mean equal columns.
        let has_same_effects = own.fixed_effects().len() == theirs.fixed_effects().len()
            && own.fixed_effects().iter().all(|effect| {
                let mut same = theirs
                    .fixed_effects()
                    .iter()
                    .filter(|their| their.name == effect.name);
                same.any(|their| {
                    (their.least_squares - effect.least_squares).abs()
                        <= 1e-7 * effect.least_squares.abs()
                            + 1e-7
                                * self
                                    .summary
                                    .fixed_effect(&effect.name)
                                    .map_or(0.0, |own| own.sd)
                })
            });
        Some(if self.summary.aic.is_none() {
            "it has priors, or did not converge; compare held-out scores"
        } else if self.summary.method != other.summary.method {
            "the fits are by different methods"
        } else if own.formula().likelihood.counts_chances()
            != theirs.formula().likelihood.counts_chances()
        {
            "one likelihood is a probability where the other is a density; compare held-out errors"
        } else if self
            .approximation()
            .zip(other.approximation())
            .is_some_and(|(a, b)| {
                a.method != b.method && a.likelihood_shift.and(b.likelihood_shift).is_none()
            })
        {
            "the likelihoods are approximated in different ways; ask for Laplace's approximation in all or in none, or compare held-out scores"
        } else if own.collapsed.is_some() != theirs.collapsed.is_some() {
            "their fields are approximated in different ways; compare held-out scores"
        } else if responses(self) != responses(other) {
            "the fits are of different responses; use the same rows, and the same transformation"
        } else if self.summary.method == Method::Reml && !has_same_effects {
            "REML's likelihood compares only fits with the same fixed effects; fit by ML, or test the effects within the larger fit"
        } else if own.parameters.flat_terms != theirs.parameters.flat_terms {
            "the flat start of a random walk or a season is in one likelihood and not in the other; compare held-out scores"
        } else {
            return None;
        })
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let heading = [
            "Formula",
            "Estimates",
            "Log likelihood",
            "AIC",
            "BIC",
            "Chi-squared",
            "df",
            "p",
        ];
        let row = |fit: &ComparedFit| {
            vec![
                printable(&fit.formula),
                fit.estimates.to_string(),
                format!("{:.2}", fit.log_likelihood),
                format!("{:.1}", fit.aic),
                format!("{:.1}", fit.bic),
                fit.chi_squared
                    .map_or(String::new(), |own| format!("{own:.3}")),
                fit.df.map_or(String::new(), |own| own.to_string()),
                fit.p_value.map_or(String::new(), p_value),
            ]
        };
        write_table(f, &heading, self.fits.iter().map(row))?;
        self.notes.iter().try_for_each(|note| writeln!(f, "{note}"))
    }
}
