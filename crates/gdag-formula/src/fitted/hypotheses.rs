//! The covariance of the fixed effects, their contrasts, and joint tests of them.

use std::fmt;

use faer::{Mat, Side};
use gdag::Expression;
use serde::Serialize;
use statrs::distribution::{ChiSquared, ContinuousCDF, FisherSnedecor};

use super::display::{p_value, printable};
use super::{Fitted, FixedEstimate, contrast};
use crate::error::listed;
use crate::{Error, Result};

/// Contrasts repeat each other if their correlations have an eigenvalue below this.
const REPEATED: f64 = 1e-9;

/// The result of [`Fitted::test`].
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct JointTest {
    /// As it was written.
    #[serde(skip)]
    pub hypothesis: String,
    /// Wald's statistic over its degrees of freedom.
    pub f: f64,
    /// The number of independent contrasts.
    pub df: usize,
    /// Satterthwaite's, as lmerTest combines them. Without any, `f × df` is referred to χ².
    pub denominator_df: Option<f64>,
    /// The chance of so large a statistic if the hypothesis holds.
    pub p_value: f64,
}

impl Fitted {
    /// The covariance matrix of the fixed effects, by rows, in the order of the summary.
    ///
    /// # Errors
    /// If it does not fit in memory, or the solver fails.
    pub fn covariance(&mut self) -> Result<Vec<Vec<f64>>> {
        let effects = self.regression.estimated().1.iter();
        let effects = Vec::from_iter(effects.map(|effect| effect.value.clone()));
        self.inference().covariance(&effects)
    }

    /// A linear function of the fixed effects, with its interval and its test against zero. It is
    /// written with the summary's names, as in `dietC - dietB` or `(Intercept) + 10 * day`.
    ///
    /// # Errors
    /// If the text is not such a function, or the solver fails.
    pub fn contrast(&mut self, text: &str) -> Result<FixedEstimate> {
        let contrasts = contrast::parse(text, self.regression.estimated().1)?;
        if contrasts.len() > 1 {
            return Err(Error::Data(format!(
                "`{text}` is several contrasts; give one at a time, or test them jointly"
            )));
        }
        Ok(self
            .inference()
            .estimate(&[text.trim()], &contrasts)?
            .remove(0))
    }

    /// [`Self::contrast`], from a weight for each fixed effect in the order of the summary.
    ///
    /// # Errors
    /// If there is another number of `weights`, or the solver fails.
    pub fn contrast_of(&mut self, weights: &[f64]) -> Result<FixedEstimate> {
        let effects = self.regression.fixed_effects();
        if weights.len() != effects.len() {
            let (found, expected) = (weights.len(), effects.len());
            return Err(Error::Data(format!(
                "there are {found} weights for {expected} fixed effects"
            )));
        }
        let terms = effects
            .iter()
            .zip(weights)
            .filter(|(_, weight)| **weight != 0.0);
        let sum = terms.fold(Expression::from(0.0), |sum, (effect, &weight)| {
            sum + effect.value.clone() * weight
        });
        Ok(self.inference().estimate(&[""], &[sum])?.remove(0))
    }

    /// Tests that all effects of a term, such as `diet`, are zero; or that a list of
    /// [contrasts](Self::contrast) are, such as `dietB, dietC = 2 * day`.
    ///
    /// # Errors
    /// If the text is neither, the term is part of an interaction, or the fit was integrated.
    pub fn test(&mut self, hypothesis: &str) -> Result<JointTest> {
        if self.design.is_some() {
            return Err(Error::Data(
                "a joint test needs a fit that is not integrated".into(),
            ));
        }
        let contrasts = match self.effects_of_term(hypothesis)? {
            Some(effects) => effects,
            None => contrast::parse(hypothesis, self.regression.estimated().1)?,
        };
        let mut inference = self.inference();
        let axes = principal_axes(&contrasts, &inference.covariance(&contrasts)?)?;
        let found = inference.estimate(&vec![""; axes.len()], &axes)?;
        let squares: f64 = found.iter().map(|own| (own.mean / own.sd).powi(2)).sum();
        let freedoms = Vec::from_iter(found.iter().map(|own| own.df));
        let (df, denominator_df) = (axes.len() as f64, combined(&freedoms));
        let p_value = match denominator_df {
            Some(denominator) => FisherSnedecor::new(df, denominator)
                .ok()
                .map(|f| f.sf(squares / df)),
            None => ChiSquared::new(df).ok().map(|chi| chi.sf(squares)),
        };
        Ok(JointTest {
            hypothesis: hypothesis.trim().into(),
            f: squares / df,
            df: axes.len(),
            denominator_df,
            p_value: p_value.ok_or_else(|| {
                Error::Data(format!("`{hypothesis}` holds whatever the effects are"))
            })?,
        })
    }

    /// The effects of the fixed term that is written as `text`, if there is one.
    fn effects_of_term(&self, text: &str) -> Result<Option<Vec<Expression>>> {
        let (effects, bare) = (self.regression.estimated().1, |text: &str| {
            text.replace(' ', "")
        });
        let Some(term) = effects
            .iter()
            .map(|effect| &effect.term)
            .find(|term| bare(&term.join(":")) == bare(text))
        else {
            return Ok(None);
        };
        let (own, others): (Vec<_>, Vec<_>) =
            effects.iter().partition(|effect| effect.term == *term);
        if let Some(wider) = others
            .iter()
            .find(|other| term.iter().all(|part| other.term.contains(part)))
        {
            return Err(Error::Data(format!(
                "`{text}` is part of `{}`, so its effects hold only at the baseline of the rest; \
                 test that interaction, or list the contrasts that you mean with commas, from {}",
                wider.term.join(":"),
                listed(&Vec::from_iter(own.iter().map(|effect| &effect.name))),
            )));
        }
        Ok(Some(
            own.into_iter().map(|effect| effect.value.clone()).collect(),
        ))
    }
}

/// Uncorrelated combinations that span the `contrasts`: the eigenvectors of their `covariance`.
fn principal_axes(contrasts: &[Expression], covariance: &[Vec<f64>]) -> Result<Vec<Expression>> {
    let variances = Vec::from_iter((0..contrasts.len()).map(|at| covariance[at][at]));
    let largest = variances.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
    // Contrasts in very different units would otherwise hide the smaller ones in rounding.
    let unit = |&variance: &f64| {
        if variance > 1e-4 * largest {
            largest
        } else {
            variance.max(f64::MIN_POSITIVE)
        }
    };
    let units = Vec::from_iter(variances.iter().map(unit).map(f64::sqrt));
    let scaled = Mat::from_fn(units.len(), units.len(), |i, j| {
        covariance[i][j] / units[i] / units[j]
    });
    let eigen = scaled
        .self_adjoint_eigen(Side::Lower)
        .map_err(|_| Error::Data("the contrasts have no finite covariance".into()))?;
    let axis = |column: usize| {
        let terms = (0..units.len())
            .map(|row| contrasts[row].clone() * (eigen.U()[(row, column)] / units[row]));
        terms.fold(Expression::new(), |sum, term| sum + term)
    };
    Ok((0..units.len())
        .filter(|&column| eigen.S()[column] > REPEATED)
        .map(axis)
        .collect())
}

/// The denominator with which F has the mean of the mean of the axes' t² (Fai and Cornelius, 1996).
fn combined(freedoms: &[Option<f64>]) -> Option<f64> {
    let least = freedoms.iter().flatten().copied().reduce(f64::min)?;
    if least <= 2.0 {
        return Some(least);
    }
    let excess: f64 = freedoms
        .iter()
        .flatten()
        .map(|freedom| 2.0 / (freedom - 2.0))
        .sum();
    Some(2.0 + 2.0 * freedoms.len() as f64 / excess)
}

impl fmt::Display for JointTest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Test of {}: ", printable(&self.hypothesis))?;
        match self.denominator_df {
            Some(denominator) => write!(
                f,
                "F = {:.3} on {} and {denominator:.1} df",
                self.f, self.df
            )?,
            None => write!(
                f,
                "chi-squared = {:.3} on {} df",
                self.f * self.df as f64,
                self.df
            )?,
        }
        write!(f, ", p = {}", p_value(self.p_value))
    }
}
