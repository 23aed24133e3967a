//! The value of an expression in every row.

use std::borrow::Cow;
use std::f64::consts::PI;

use super::{Cells, Factor, Frame, label_of, time_label};
use crate::Result;
use crate::error::{choices, excerpt};
use crate::formula::{Kind, Syntax, arithmetic};

/// The squares of larger numbers, summed over rows and multiplied by precisions, could overflow.
const LARGEST: f64 = 1e100;

impl Frame {
    /// `syntax` as numbers, each finite or missing.
    pub(crate) fn numbers(&self, syntax: &Syntax) -> Result<Cow<'_, [f64]>> {
        self.to_numbers(self.measured(syntax)?, syntax)
    }

    /// `syntax` as labels.
    pub(crate) fn factor(&self, syntax: &Syntax) -> Result<Factor> {
        Ok(to_factor(&*self.evaluate(syntax)?))
    }

    /// `syntax` as numbers or times, which any text must spell.
    pub(crate) fn measured(&self, syntax: &Syntax) -> Result<Cow<'_, Cells>> {
        self.typed(syntax, false)
    }

    pub(crate) fn to_numbers<'a>(
        &self,
        cells: Cow<'a, Cells>,
        syntax: &Syntax,
    ) -> Result<Cow<'a, [f64]>> {
        let values: Cow<'_, [f64]> = match cells {
            Cow::Borrowed(Cells::Numbers(values) | Cells::Flags(values)) => values.into(),
            Cow::Owned(Cells::Numbers(values) | Cells::Flags(values)) => values.into(),
            cells => match &*cells {
                Cells::Times(times) => times.numbers().into(),
                _ => return Err(syntax.error("expected numbers, but these are categories")),
            },
        };
        match values.iter().position(|value| value.abs() > LARGEST) {
            Some(row) => Err(self.not_finite(row, syntax, values[row])),
            None => Ok(values),
        }
    }

    fn not_finite(&self, row: usize, syntax: &Syntax, value: f64) -> crate::Error {
        let value = if value.is_nan() {
            "undefined".into()
        } else {
            format!("{value:e}")
        };
        let name = excerpt(&syntax.to_string());
        self.error(
            row,
            format!("`{name}` is {value}; correct this row, or leave its cell empty"),
        )
    }

    /// Like [`Self::evaluate`], with any text interpreted.
    pub(super) fn typed(&self, syntax: &Syntax, may_be_factor: bool) -> Result<Cow<'_, Cells>> {
        let cells = self.evaluate(syntax)?;
        match &*cells {
            Cells::Text(text) => self.interpret(text, syntax, may_be_factor).map(Cow::Owned),
            _ => Ok(cells),
        }
    }

    pub(super) fn evaluate(&self, syntax: &Syntax) -> Result<Cow<'_, Cells>> {
        let constant = |value| Cells::Numbers(vec![value; self.len()]);
        Ok(Cow::Owned(match &syntax.kind {
            Kind::Name(name) => match (self.column(name, syntax), &name[..]) {
                (Err(_), "pi") => constant(PI),
                (Err(_), "TRUE" | "FALSE") => constant(f64::from(name == "TRUE")),
                (column, _) => return column.map(Cow::Borrowed),
            },
            Kind::Number(value) => constant(*value),
            Kind::Text(text) => Cells::Text(Factor {
                levels: vec![text.clone()],
                codes: vec![0; self.len()],
            }),
            Kind::Parentheses(inner) | Kind::Prefix("+", inner) => return self.evaluate(inner),
            Kind::Prefix("-", inner) => Cells::Numbers(self.map(inner, syntax, |x| -x)?),
            Kind::Prefix(_, inner) => {
                Cells::Flags(self.map(inner, syntax, |x| f64::from(x == 0.0))?)
            }
            Kind::Chain(first, rest) => self.chain(first, rest, syntax)?,
            Kind::Call(function, _) => return self.call(function, syntax),
        }))
    }

    fn chain(&self, first: &Syntax, rest: &[(&str, Syntax)], whole: &Syntax) -> Result<Cells> {
        if let [(operator @ ("==" | "!="), second)] = rest
            && let Kind::Text(label) = &second.kind
        {
            let (factor, level) = self.level(first, label, second)?;
            let holds = |other| f64::from((other == level) == (*operator == "=="));
            let by_level: Vec<_> = (0..factor.levels.len()).map(holds).collect();
            return Ok(Cells::Flags(factor.spread(&by_level, f64::NAN)));
        }
        let mut values = self.numbers(first)?.into_owned();
        for (operator, next) in rest {
            let apply = arithmetic(operator)
                .or_else(|| condition(operator))
                .ok_or_else(|| {
                    whole.error(format!(
                        "`{operator}` joins terms, and cannot be inside a function"
                    ))
                })?;
            values = self.combine(&values, &self.numbers(next)?, whole, apply)?;
        }
        Ok(match arithmetic(rest[0].0) {
            Some(_) => Cells::Numbers(values),
            None => Cells::Flags(values),
        })
    }

    /// `syntax` as a factor, and the position of the level `label`, which was written at `place`.
    pub(super) fn level(
        &self,
        syntax: &Syntax,
        label: &str,
        place: &Syntax,
    ) -> Result<(Factor, usize)> {
        let factor = self.factor(syntax)?;
        let level = factor
            .levels
            .iter()
            .position(|level| level == label)
            .ok_or_else(|| {
                let advice = choices(label, &factor.levels);
                place.error(format!("`{syntax}` has no level `{label}`; {advice}"))
            })?;
        Ok((factor, level))
    }

    pub(super) fn map(
        &self,
        input: &Syntax,
        whole: &Syntax,
        apply: impl Fn(f64) -> f64,
    ) -> Result<Vec<f64>> {
        let values = self.numbers(input)?;
        self.combine(&values, &values, whole, |x, _| apply(x))
    }

    /// Missing values stay missing. Any other must give a number, so that no row is lost unseen.
    pub(super) fn combine(
        &self,
        a: &[f64],
        b: &[f64],
        whole: &Syntax,
        apply: impl Fn(f64, f64) -> f64,
    ) -> Result<Vec<f64>> {
        let result = |(row, (&a, &b)): (usize, (&f64, &f64))| match apply(a, b) {
            _ if a.is_nan() || b.is_nan() => Ok(f64::NAN),
            value if value.abs() <= LARGEST => Ok(value),
            value => Err(self.not_finite(row, whole, value)),
        };
        a.iter().zip(b).enumerate().map(result).collect()
    }
}

pub(super) fn to_factor(cells: &Cells) -> Factor {
    match cells {
        Cells::Numbers(values) => Factor::of_numbers(values, label_of),
        Cells::Flags(values) => {
            Factor::of_numbers(values, |flag| (flag != 0.0).to_string().to_uppercase())
        }
        Cells::Text(text) => text.sorted(),
        Cells::Categories(factor) => factor.clone(),
        Cells::Times(times) => {
            Factor::of_numbers(&times.seconds, |time| time_label(time, times.counts_months))
        }
    }
}

fn condition(operator: &str) -> Option<fn(f64, f64) -> f64> {
    Some(match operator {
        "==" => |a, b| f64::from(a == b),
        "!=" => |a, b| f64::from(a != b),
        "<" => |a, b| f64::from(a < b),
        "<=" => |a, b| f64::from(a <= b),
        ">" => |a, b| f64::from(a > b),
        ">=" => |a, b| f64::from(a >= b),
        "&" => |a, b| f64::from(a != 0.0 && b != 0.0),
        "|" => |a, b| f64::from(a != 0.0 || b != 0.0),
        _ => return None,
    })
}
