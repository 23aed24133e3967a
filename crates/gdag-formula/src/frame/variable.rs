//! The covariates and factors that a design is made of.

use std::borrow::Cow;

use super::labels::to_factor;
use super::polynomial::{Polynomials, Scaling};
use super::{Cells, Factor, Frame};
use crate::Result;
use crate::formula::Syntax;

/// The columns of one variable, of which `poly` has several.
pub(crate) type Covariates<'a> = Vec<Cow<'a, [f64]>>;

/// What a variable brings to a design.
pub(crate) enum Variable<'a> {
    Numbers(Covariates<'a>),
    Factor(Factor),
}

impl Variable<'_> {
    /// The most columns that it makes.
    pub fn width(&self) -> usize {
        match self {
            Self::Numbers(columns) => columns.len(),
            Self::Factor(factor) => factor.levels.len(),
        }
    }
}

impl Frame {
    /// `syntax` as a covariate or a factor, whichever its values make it. Dates add to the `notes`.
    pub(crate) fn variable(
        &self,
        syntax: &Syntax,
        notes: &mut Vec<String>,
    ) -> Result<Variable<'_>> {
        if matches!(syntax.function(), Some("poly" | "scale")) {
            return self.covariates(syntax).map(Variable::Numbers);
        }
        let cells = self.typed(syntax)?;
        self.check_finite(cells.values(), syntax)?;
        if let Cells::Times(times) = &*cells {
            notes.push(format!(
                "`{syntax}` counts {}s since the start of 1970; \
                 for an effect of each date, write `factor({syntax})`.",
                times.unit()
            ));
        }
        Ok(match &*cells {
            Cells::Numbers(_) | Cells::Times(_) => {
                Variable::Numbers(vec![self.to_numbers(cells, syntax)?])
            }
            _ => Variable::Factor(to_factor(&cells)),
        })
    }

    /// `syntax` as columns of numbers, each finite or missing.
    pub(crate) fn covariates(&self, syntax: &Syntax) -> Result<Covariates<'_>> {
        let columns = match syntax.function() {
            Some("poly") => self.polynomials(syntax)?,
            Some("scale") => self.scaled(syntax)?,
            _ => return Ok(vec![self.numbers(syntax)?]),
        };
        (columns.iter()).try_for_each(|column| self.check_finite(column, syntax))?;
        Ok(columns.into_iter().map(Cow::Owned).collect())
    }

    fn scaled(&self, call: &Syntax) -> Result<Vec<Vec<f64>>> {
        let ([x], [centre, spread]) = call.arguments(["x"], ["center", "scale"])?;
        let given = |option: Option<&Syntax>, neutral: f64| match option.map(Syntax::flag) {
            None | Some(Ok(true)) => Ok(None),
            Some(Ok(false)) => Ok(Some(neutral)),
            Some(Err(_)) => option.map(Syntax::number).transpose(),
        };
        let (centre, spread) = (given(centre, 0.0)?, given(spread, 1.0)?);
        let columns = self.covariates(x)?;
        let learn = |column: &Cow<'_, [f64]>| Scaling::new(column, centre, spread);
        let scalings = self.frozen(call, || Ok(Vec::from_iter(columns.iter().map(learn))))?;
        let pairs = scalings.into_iter().zip(&columns);
        Ok(pairs
            .map(|(scaling, column)| scaling.apply(column))
            .collect())
    }

    fn polynomials(&self, call: &Syntax) -> Result<Vec<Vec<f64>>> {
        let ([x], [degree, raw]) = call.arguments(["x"], ["degree", "raw"])?;
        let degree = degree.map_or(Ok(1), |degree| degree.count(1, 25))?;
        if raw.map_or(Ok(false), Syntax::flag)? {
            let power = |power| self.map(x, |x| x.powi(power));
            return (1..=degree as i32).map(power).collect();
        }
        let values = self.numbers(x)?;
        let polynomials = self.frozen(call, || match Factor::distinct(&values).levels.len() {
            distinct if degree < distinct => Ok(Polynomials::new(&values, degree)),
            distinct => Err(call.error(format!(
                "the degree must be less than the {distinct} distinct values"
            ))),
        })?;
        Ok(polynomials.apply(&values))
    }
}

impl Syntax {
    /// The expression that is missing where this is, without any basis or scale around it.
    pub(super) fn underlying(&self) -> Result<&Self> {
        let ([inner], _) = match self.function() {
            Some("poly") => self.arguments(["x"], ["degree", "raw"])?,
            Some("scale") => self.arguments(["x"], ["center", "scale"])?,
            _ => return Ok(self),
        };
        inner.underlying()
    }
}
