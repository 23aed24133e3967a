//! The value of an expression in every row.
//!
//! As in R, an infinite or undefined part does no harm unless it reaches the result:
//! `ifelse(x > 0, log(x), 0)` has a value in every row.

use std::borrow::Cow;
use std::f64::consts::PI;

use super::times::Times;
use super::{Cells, DAY, Factor, Frame, month_start};
use crate::Result;
use crate::error::excerpt;
use crate::formula::{Kind, Syntax, arithmetic};

/// The squares of larger numbers, summed over rows and multiplied by precisions, could overflow.
const LARGEST: f64 = 1e100;

/// The result of arithmetic such as `log(-1)`. Any other NaN is a missing value.
const UNDEFINED: f64 = f64::from_bits(f64::NAN.to_bits() | 0x0bad_0bad);

pub(super) fn is_missing(value: f64) -> bool {
    value.is_nan() && value.to_bits() != UNDEFINED.to_bits()
}

/// `apply` of two numbers. If either is missing so is the result, and no row is lost unseen.
fn checked(a: f64, b: f64, apply: impl Fn(f64, f64) -> f64) -> f64 {
    match apply(a, b) {
        _ if is_missing(a) || is_missing(b) => f64::NAN,
        value if value.is_nan() || a.is_nan() || b.is_nan() => UNDEFINED,
        value => value,
    }
}

pub(super) fn combine(a: &[f64], b: &[f64], apply: impl Fn(f64, f64) -> f64) -> Vec<f64> {
    let pairs = a.iter().zip(b);
    pairs.map(|(&a, &b)| checked(a, b, &apply)).collect()
}

impl Frame {
    /// `syntax` as numbers, each finite or missing.
    pub(crate) fn numbers(&self, syntax: &Syntax) -> Result<Cow<'_, [f64]>> {
        let values = self.operand(syntax)?;
        self.check_finite(&values, syntax)?;
        Ok(values)
    }

    /// Clears `is_complete` for each row in which `syntax` has no value.
    pub(crate) fn strike_missing(&self, syntax: &Syntax, is_complete: &mut [bool]) -> Result<()> {
        let cells = self.evaluate(syntax.underlying()?)?;
        for (row, is_complete) in is_complete.iter_mut().enumerate() {
            *is_complete &= !cells.is_missing(row);
        }
        Ok(())
    }

    pub(crate) fn check_finite(&self, values: &[f64], syntax: &Syntax) -> Result<()> {
        let is_fine = |value: f64| value.abs() <= LARGEST || is_missing(value);
        let Some(row) = values.iter().position(|&value| !is_fine(value)) else {
            return Ok(());
        };
        let value = match values[row] {
            value if value.is_nan() => "undefined".into(),
            value => format!("{value:e}"),
        };
        let name = excerpt(&syntax.to_string());
        let problem = format!("`{name}` is {value}; correct this row, or leave its cell empty");
        Err(self.error(row, problem))
    }

    /// `syntax` as numbers, which may be infinite or undefined.
    pub(super) fn operand(&self, syntax: &Syntax) -> Result<Cow<'_, [f64]>> {
        self.to_numbers(self.measured(syntax)?, syntax)
    }

    /// Times count in days or months since the start of 1970.
    pub(super) fn to_numbers<'a>(
        &self,
        cells: Cow<'a, Cells>,
        syntax: &Syntax,
    ) -> Result<Cow<'a, [f64]>> {
        Ok(match cells {
            Cow::Borrowed(Cells::Numbers(values) | Cells::Flags(values)) => values.into(),
            Cow::Owned(Cells::Numbers(values) | Cells::Flags(values)) => values.into(),
            cells => match &*cells {
                Cells::Times(times) => {
                    let seconds = self.seconds(times, syntax)?.into_iter();
                    seconds.map(|seconds| times.count(seconds)).collect()
                }
                _ => return Err(syntax.error("expected numbers, but these are categories")),
            },
        })
    }

    /// Two operands as numbers in one unit.
    pub(super) fn in_one_unit<'a>(
        &self,
        [a, b]: [Cow<'a, Cells>; 2],
        [first, second]: [&Syntax; 2],
    ) -> Result<[Cow<'a, [f64]>; 2]> {
        let (Cells::Times(a), Cells::Times(b)) = (&*a, &*b) else {
            return Ok([self.to_numbers(a, first)?, self.to_numbers(b, second)?]);
        };
        let unit = if a.counts_months { b } else { a };
        let have_zones = !a.offsets.is_empty() && !b.offsets.is_empty();
        Ok([a, b].map(|times| {
            let seconds = match have_zones {
                true => times.at_offset(0.0),
                false => times.local.clone(),
            };
            seconds.into_iter().map(|own| unit.count(own)).collect()
        }))
    }

    pub(super) fn evaluate(&self, syntax: &Syntax) -> Result<Cow<'_, Cells>> {
        let constant = |value| vec![value; self.rows];
        Ok(Cow::Owned(match &syntax.kind {
            Kind::Name(name) => match (self.position(name), &name[..]) {
                (Ok(None), "pi") => Cells::Numbers(constant(PI)),
                (Ok(None), "NA") => Cells::Flags(constant(f64::NAN)),
                (Ok(None), "TRUE" | "FALSE") => Cells::Flags(constant(f64::from(name == "TRUE"))),
                _ => return self.column(name, syntax).map(Cow::Borrowed),
            },
            Kind::Number(value) => Cells::Numbers(constant(*value)),
            Kind::Text(text) => Cells::Text(Factor {
                levels: vec![text.clone()],
                codes: vec![0; self.rows],
            }),
            Kind::Parentheses(inner) | Kind::Prefix("+", inner) => return self.evaluate(inner),
            Kind::Prefix("-", inner) => Cells::Numbers(self.map(inner, |x| -x)?),
            Kind::Prefix(_, inner) => Cells::Flags(self.map(inner, |x| f64::from(x == 0.0))?),
            Kind::Chain(first, rest) => return self.chain(first, rest, syntax),
            Kind::Call(function, _) => return self.call(function, syntax),
        }))
    }

    pub(super) fn map(&self, input: &Syntax, apply: impl Fn(f64) -> f64) -> Result<Vec<f64>> {
        let values = self.operand(input)?;
        Ok(combine(&values, &values, |x, _| apply(x)))
    }

    fn chain(
        &self,
        first: &Syntax,
        rest: &[(&str, Syntax)],
        whole: &Syntax,
    ) -> Result<Cow<'_, Cells>> {
        if let Some((labelled, label, is_equal)) = whole.as_label_test() {
            return self.test_label(labelled, label, is_equal).map(Cow::Owned);
        }
        let mut cells = self.measured(first)?;
        for (operator, next) in rest {
            let operands = [cells, self.measured(next)?];
            if let Some(times) = shifted(&operands, operator) {
                cells = Cow::Owned(Cells::Times(times));
                continue;
            }
            let [a, b] = self.in_one_unit(operands, [first, next])?;
            cells = Cow::Owned(operate(operator, &a, &b).ok_or_else(|| {
                whole.error(format!(
                    "`{operator}` joins terms, and cannot be inside a function"
                ))
            })?);
        }
        Ok(cells)
    }
}

/// Times plus or minus a number of their own units, which are times again.
fn shifted([a, b]: &[Cow<'_, Cells>; 2], operator: &str) -> Option<Times> {
    let (times, shifts, sign) = match (&**a, operator, &**b) {
        (Cells::Times(times), "+", Cells::Numbers(shifts))
        | (Cells::Numbers(shifts), "+", Cells::Times(times)) => (times, shifts, 1.0),
        (Cells::Times(times), "-", Cells::Numbers(shifts)) => (times, shifts, -1.0),
        _ => return None,
    };
    let is_whole = |shift: &f64| shift.is_nan() || shift.fract() == 0.0 && shift.abs() < 1e6;
    if times.counts_months && !shifts.iter().all(is_whole) {
        return None;
    }
    let later = |seconds, shift: f64| match times.counts_months {
        true => month_start((times.count(seconds) + sign * shift) as i64),
        false => seconds + sign * shift * DAY,
    };
    Some(Times {
        local: combine(&times.local, shifts, later),
        ..times.clone()
    })
}

fn operate(operator: &str, a: &[f64], b: &[f64]) -> Option<Cells> {
    if let Some(apply) = arithmetic(operator) {
        return Some(Cells::Numbers(combine(a, b, apply)));
    }
    // One false operand decides `&`, and one true operand `|`, whatever the other is.
    let logical = |deciding: bool| {
        let decides = |x: f64| !x.is_nan() && (x != 0.0) == deciding;
        let value = |(&a, &b): (&f64, &f64)| match decides(a) || decides(b) {
            true => f64::from(deciding),
            false => checked(a, b, |_, _| f64::from(!deciding)),
        };
        a.iter().zip(b).map(value).collect()
    };
    let compare = |holds: fn(&f64, &f64) -> bool| combine(a, b, |a, b| holds(&a, &b).into());
    Some(Cells::Flags(match operator {
        "==" => compare(f64::eq),
        "!=" => compare(f64::ne),
        "<" => compare(f64::lt),
        "<=" => compare(f64::le),
        ">" => compare(f64::gt),
        ">=" => compare(f64::ge),
        "&" => logical(false),
        "|" => logical(true),
        _ => return None,
    }))
}
