//! Matching a call's arguments to their names, and reading those that are constants.

use super::syntax::{Argument, Kind, Syntax};
use crate::Result;
use crate::error::suggestion;

impl Syntax {
    /// The function's name, if this is a call.
    pub fn function(&self) -> Option<&str> {
        match &self.kind {
            Kind::Call(function, _) => Some(function),
            _ => None,
        }
    }

    /// The arguments of a call, in the order of the `required` and `optional` names. As in R,
    /// those without a name fill the places that the named ones leave.
    pub fn arguments<const R: usize, const O: usize>(
        &self,
        required: [&str; R],
        optional: [&str; O],
    ) -> Result<([&Self; R], [Option<&Self>; O])> {
        let Kind::Call(function, given) = &self.kind else {
            return Err(self.error("expected a function with its arguments"));
        };
        let names = [&required[..], &optional[..]].concat();
        let usage = format!("the arguments are `{function}({})`", names.join(", "));
        let mut found = vec![None; names.len()];
        let (named, unnamed): (Vec<_>, Vec<_>) = given.iter().partition(|a| a.name.is_some());
        for Argument { name, value } in named.into_iter().chain(unnamed) {
            let place = match name {
                None => found.iter().position(Option::is_none),
                Some(name) => Some(names.iter().position(|known| known == name).ok_or_else(
                    || {
                        let advice = suggestion(name, &names).unwrap_or(usage.clone());
                        value.error(format!("`{function}` has no argument `{name}`; {advice}"))
                    },
                )?),
            };
            match place {
                Some(place) if found[place].is_none() => found[place] = Some(value),
                _ => return Err(value.error(format!("this argument is one too many; {usage}"))),
            }
        }
        if let Some(absent) = found[..R].iter().position(Option::is_none) {
            return Err(self.error(format!("`{}` is missing; {usage}", names[absent])));
        }
        Ok((
            std::array::from_fn(|place| found[place].unwrap_or(self)),
            std::array::from_fn(|place| found[R + place]),
        ))
    }

    /// For `x == "label"` or `x != "label"`: `x`, the label, and whether they are to be equal.
    pub fn as_label_test(&self) -> Option<(&Self, &Self, bool)> {
        let Kind::Chain(first, rest) = &self.kind else {
            return None;
        };
        let [(operator @ ("==" | "!="), second)] = &rest[..] else {
            return None;
        };
        match (&first.kind, &second.kind) {
            (_, Kind::Text(_)) => Some((first, second, *operator == "==")),
            (Kind::Text(_), _) => Some((second, first, *operator == "==")),
            _ => None,
        }
    }

    /// The value of arithmetic on numbers, such as `1/12`.
    pub fn number(&self) -> Result<f64> {
        let value = match &self.kind {
            Kind::Number(number) => *number,
            Kind::Parentheses(inner) | Kind::Prefix("+", inner) => inner.number()?,
            Kind::Prefix("-", inner) => -inner.number()?,
            Kind::Chain(first, rest) => {
                let mut value = first.number()?;
                for (operator, next) in rest {
                    let next = next.number()?;
                    value = arithmetic(operator).map_or(f64::NAN, |apply| apply(value, next));
                }
                value
            }
            _ => f64::NAN,
        };
        (value.is_finite().then_some(value)).ok_or_else(|| self.error("expected a number"))
    }

    /// A whole number from `least` to `most`.
    pub fn count(&self, least: usize, most: usize) -> Result<usize> {
        let is_allowed = |n: &f64| n.fract() == 0.0 && (least as f64..=most as f64).contains(n);
        let count = self.number().ok().filter(is_allowed).map(|n| n as usize);
        count.ok_or_else(|| self.error(format!("expected a whole number from {least} to {most}")))
    }

    pub fn flag(&self) -> Result<bool> {
        match &self.kind {
            Kind::Name(name) if matches!(&name[..], "TRUE" | "True" | "T") => Ok(true),
            Kind::Name(name) if matches!(&name[..], "FALSE" | "False" | "F") => Ok(false),
            _ => Err(self.error("expected TRUE or FALSE")),
        }
    }

    /// A string or a number as text. A shell may have removed the string's quotes.
    pub fn text(&self) -> Result<String> {
        match &self.kind {
            Kind::Text(text) | Kind::Name(text) => Ok(text.clone()),
            Kind::Number(_) => Ok(self.to_string()),
            _ => Err(self.error("expected text between quotes")),
        }
    }
}

/// What an arithmetic operator does to two numbers.
pub(crate) fn arithmetic(operator: &str) -> Option<fn(f64, f64) -> f64> {
    Some(match operator {
        "+" => |a, b| a + b,
        "-" => |a, b| a - b,
        "*" => |a, b| a * b,
        "/" => |a, b| a / b,
        "^" => f64::powf,
        "%%" => remainder,
        "%/%" => |a, b| ((a - remainder(a, b)) / b).round(),
        _ => return None,
    })
}

/// With the sign of `b`, as in R.
fn remainder(a: f64, b: f64) -> f64 {
    match a % b {
        rest if rest * b < 0.0 => rest + b,
        rest => rest,
    }
}
