//! The covariates and factors that a design is made of.

use std::borrow::Cow;

use super::evaluate::to_factor;
use super::{Cells, Factor, Frame, polynomial};
use crate::Result;
use crate::formula::Syntax;

/// What a variable brings to a design.
pub(crate) enum Variable<'a> {
    /// Columns, each with what it adds to the variable's name.
    Numbers(Vec<(String, Cow<'a, [f64]>)>),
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
        if syntax.function() == Some("poly") {
            let columns = self.polynomials(syntax)?;
            let is_named = columns.len() > 1;
            let suffix = |degree: usize| match is_named {
                true => degree.to_string(),
                false => String::new(),
            };
            let named = (1..)
                .zip(columns)
                .map(|(degree, column)| (suffix(degree), column.into()));
            return Ok(Variable::Numbers(named.collect()));
        }
        let cells = self.typed(syntax, true)?;
        if let Cells::Times(times) = &*cells {
            notes.push(format!(
                "`{syntax}` counts {}s since the start of 1970; \
                 for an effect of each date, write `factor({syntax})`.",
                times.unit()
            ));
        }
        Ok(match &*cells {
            Cells::Numbers(_) | Cells::Times(_) => {
                Variable::Numbers(vec![(String::new(), self.to_numbers(cells, syntax)?)])
            }
            _ => Variable::Factor(to_factor(&cells)),
        })
    }

    fn polynomials(&self, call: &Syntax) -> Result<Vec<Vec<f64>>> {
        let ([x], [degree, raw]) = call.arguments(["x"], ["degree", "raw"])?;
        let degree = degree.map_or(Ok(1), |degree| degree.count(1, 25))?;
        if raw.map_or(Ok(false), Syntax::flag)? {
            let power = |power| self.map(x, call, |x| x.powi(power));
            return (1..=degree as i32).map(power).collect();
        }
        let values = self.numbers(x)?;
        let distinct = Factor::distinct(&values).levels.len();
        if degree >= distinct {
            let problem = format!("the degree must be less than the {distinct} distinct values");
            return Err(call.error(problem));
        }
        Ok(polynomial::orthogonal(&values, degree))
    }
}
