//! The functions that a formula may apply to its columns.

use std::borrow::Cow;

use super::dates::read_dates_as;
use super::evaluate::combine;
use super::times::Times;
use super::{Cells, DAY, Factor, Frame, Match, find_labels, month_of};
use crate::Result;
use crate::error::suggestion;
use crate::formula::{Kind, PROCESSES, Syntax};

type Elementwise = (&'static str, fn(f64) -> f64);

const ELEMENTWISE: [Elementwise; 12] = [
    ("log2", f64::log2),
    ("log10", f64::log10),
    ("log1p", f64::ln_1p),
    ("exp", f64::exp),
    ("qlogis", |p| (p / (1.0 - p)).ln()),
    ("sqrt", f64::sqrt),
    ("abs", f64::abs),
    ("sin", f64::sin),
    ("cos", f64::cos),
    ("tan", f64::tan),
    ("floor", f64::floor),
    ("ceiling", f64::ceil),
];

const OTHER_FUNCTIONS: [&str; 18] = [
    "I",
    "log",
    "round",
    "ifelse",
    "pmin",
    "pmax",
    "scale",
    "poly",
    "factor",
    "as.factor",
    "relevel",
    "as.numeric",
    "as.Date",
    "as.POSIXct",
    "is.na",
    "weekdays",
    "months",
    "offset",
];

/// What mgcv and splines call a smooth function of a covariate.
const SMOOTHS: [&str; 5] = ["s", "te", "ns", "bs", "gp"];

/// The functions that a formula may call, for a binding that evaluates any others itself.
#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct Vocabulary {
    /// Those that make a series, a smooth or a field.
    pub terms: Vec<&'static str>,
    /// Those of plain numbers.
    pub functions: Vec<&'static str>,
}

impl crate::Formula {
    /// The functions that it may call.
    pub fn vocabulary() -> Vocabulary {
        let others = ["I", "log", "pmin", "pmax", "scale", "poly", "factor"];
        let functions = ELEMENTWISE.iter().map(|own| own.0).chain(others).collect();
        Vocabulary {
            terms: PROCESSES.into(),
            functions,
        }
    }
}

/// The label that `relevel` puts first.
#[derive(Clone)]
struct Baseline(String);

impl Frame {
    pub(super) fn call(&self, function: &str, call: &Syntax) -> Result<Cow<'_, Cells>> {
        let only = || call.arguments(["x"], []).map(|([x], [])| x);
        Ok(Cow::Owned(match function {
            "I" => return self.evaluate(only()?),
            "factor" | "as.factor" => Cells::Categories(self.factor(only()?)?),
            "as.numeric" => Cells::Numbers(self.operand(only()?)?.into_owned()),
            "is.na" => {
                let cells = self.evaluate(only()?)?;
                let lacks = |row| {
                    cells
                        .values()
                        .get(row)
                        .is_some_and(|own: &f64| own.is_nan())
                };
                let flag = |row| f64::from(lacks(row) || cells.is_missing(row));
                Cells::Flags((0..self.rows).map(flag).collect())
            }
            "log" => {
                let ([x], [base]) = call.arguments(["x"], ["base"])?;
                let base = base.map(Syntax::number).transpose()?;
                Cells::Numbers(self.map(x, |x| logarithm(x, base))?)
            }
            "round" => {
                let ([x], [digits]) = call.arguments(["x"], ["digits"])?;
                let digits = digits.map_or(Ok(0.0), Syntax::number)?;
                Cells::Numbers(self.map(x, |x| rounded(x, (digits + 0.5).floor()))?)
            }
            "ifelse" => self.choose(call)?,
            "weekdays" => self.calendar(only()?, "%A")?,
            "months" => self.calendar(only()?, "%B")?,
            "pmin" => self.extreme(call, f64::min)?,
            "pmax" => self.extreme(call, f64::max)?,
            "scale" | "poly" => match &mut self.covariates(call)?[..] {
                [column] => Cells::Numbers(std::mem::take(column).into_owned()),
                _ => return Err(call.error("this has several columns, and one value is needed")),
            },
            "relevel" => self.relevel(call)?,
            "as.POSIXct" => Cells::Times(self.times(call)?),
            "as.Date" => {
                let times = self.times(call)?;
                Cells::Times(Times {
                    local: combine(&times.local, &times.local, |own, _| {
                        (own / DAY).floor() * DAY
                    }),
                    offsets: Vec::new(),
                    ..times
                })
            }
            _ => {
                let apply = elementwise(function, call)?;
                Cells::Numbers(self.map(only()?, apply)?)
            }
        }))
    }

    fn choose(&self, call: &Syntax) -> Result<Cells> {
        let ([test, yes, no], []) = call.arguments(["test", "yes", "no"], [])?;
        let (test, branches) = (
            self.operand(test)?,
            [self.measured(yes)?, self.measured(no)?],
        );
        let are_flags = branches.iter().all(|own| matches!(**own, Cells::Flags(_)));
        let [yes, no] = self.in_one_unit(branches, [yes, no])?;
        let pick = |row: usize| match test[row] {
            0.0 => no[row],
            unknown if unknown.is_nan() => unknown,
            _ => yes[row],
        };
        let kind = if are_flags {
            Cells::Flags
        } else {
            Cells::Numbers
        };
        Ok(kind((0..self.rows).map(pick).collect()))
    }

    fn extreme(&self, call: &Syntax, pick: fn(f64, f64) -> f64) -> Result<Cells> {
        let ([x, y], []) = call.arguments(["x", "y"], [])?;
        let operands = [self.measured(x)?, self.measured(y)?];
        if let [Cells::Times(a), Cells::Times(b)] = [&*operands[0], &*operands[1]] {
            return Ok(Cells::Times(Times {
                local: combine(&a.local, &b.local, pick),
                offsets: Vec::new(),
                counts_months: a.counts_months && b.counts_months,
            }));
        }
        let [a, b] = self.in_one_unit(operands, [x, y])?;
        Ok(Cells::Numbers(combine(&a, &b, pick)))
    }

    fn relevel(&self, call: &Syntax) -> Result<Cells> {
        let ([x, reference], []) = call.arguments(["x", "ref"], [])?;
        let factor = self.factor(x)?;
        let Baseline(label) = self.frozen(call, || {
            let level = self.baseline(&factor, x, reference)?;
            Ok(Baseline(level.map_or(String::new(), |level| {
                factor.levels[level].clone()
            })))
        })?;
        let mut order: Vec<_> = (0..factor.levels.len()).collect();
        order.sort_by_key(|&level| factor.levels[level] != label);
        Ok(Cells::Categories(factor.with_levels(&order)))
    }

    /// To R a number is a level's position, but to many of its users a label.
    fn baseline(&self, factor: &Factor, x: &Syntax, reference: &Syntax) -> Result<Option<usize>> {
        let is_number = matches!(reference.kind, Kind::Number(_));
        let Some(position) = reference
            .count(1, factor.levels.len())
            .ok()
            .filter(|_| is_number)
        else {
            return self.level(factor, x, reference);
        };
        match find_labels(&[reference.text()?], &factor.levels)[0] {
            Match::Known(level) if level as usize + 1 != position => {
                let [by_position, by_label] =
                    [position - 1, level as usize].map(|level| &factor.levels[level]);
                Err(reference.error(format!(
                    "in R this means level number {position}, which is `{by_position}`, and not the \
                     level `{by_label}`; write `ref = \"{by_position}\"` or `ref = \"{by_label}\"`"
                )))
            }
            _ => Ok(Some(position - 1)),
        }
    }

    /// The part of each local date that `format` spells, as a factor.
    fn calendar(&self, dates: &Syntax, format: &str) -> Result<Cells> {
        let Cells::Times(times) = &*self.measured(dates)? else {
            return Err(dates.error("expected dates; read numbers with `as.Date(day, \"%Y%m%d\")`"));
        };
        let part =
            |time| month_of(time).map_or(String::new(), |(_, day)| day.format(format).to_string());
        Ok(Cells::Categories(
            Factor::of_numbers(&times.local, part).sorted(),
        ))
    }

    fn times(&self, call: &Syntax) -> Result<Times> {
        let ([x], [format]) = call.arguments(["x"], ["format"])?;
        if let Cells::Times(times) = &*self.evaluate(x)? {
            return Ok(times.clone());
        }
        let text = self.labels(x)?;
        let Some(format) = format else {
            let problem =
                "these are not dates; give their form, as in `as.Date(day, \"%d/%m/%Y\")`";
            return self.dates(&text, x, "")?.ok_or_else(|| x.error(problem));
        };
        read_dates_as(&text, &format.text()?)
            .map_err(|(level, problem)| self.bad_cell(&text, level, x, &problem))
    }
}

/// Exact at the powers of 2 and 10, as R's is.
fn logarithm(x: f64, base: Option<f64>) -> f64 {
    match base {
        None => x.ln(),
        Some(2.0) => x.log2(),
        Some(10.0) => x.log10(),
        Some(base) => x.ln() / base.ln(),
    }
}

/// Of the two numbers with so many `digits` around `x`, the one that is nearer as doubles are
/// stored, and in a tie the even one. That is R's rule: 0.15 lies just below its decimal.
fn rounded(x: f64, digits: f64) -> f64 {
    let scale = 10_f64.powf(digits.abs().min(308.0));
    let (scaled, unscale): (f64, fn(f64, f64) -> f64) = match digits < 0.0 {
        true => (x / scale, |whole, scale| whole * scale),
        false => (x * scale, |whole, scale| whole / scale),
    };
    if scaled.abs() >= 1e15 {
        return x;
    }
    let (below, above) = (
        unscale(scaled.floor(), scale),
        unscale(scaled.ceil(), scale),
    );
    let is_even = scaled.floor() % 2.0 == 0.0;
    match x - below < above - x || x - below == above - x && is_even {
        true => below,
        false => above,
    }
}

fn elementwise(function: &str, call: &Syntax) -> Result<fn(f64) -> f64> {
    let found = ELEMENTWISE.iter().find(|(name, _)| *name == function);
    found.map(|&(_, apply)| apply).ok_or_else(|| {
        let names = [
            &PROCESSES[..],
            &OTHER_FUNCTIONS,
            &ELEMENTWISE.map(|(name, _)| name),
        ]
        .concat();
        let unknown = |advice| format!("there is no term or function `{function}`; {advice}");
        // Formulas in Python write `C(g)` and `np.log(x)`.
        let meant = if function == "C" {
            "factor"
        } else {
            function.trim_start_matches("np.")
        };
        call.error(if names.contains(&function) {
            format!("`{function}` makes a term, and cannot stand where one value is needed")
        } else if SMOOTHS.contains(&function) {
            unknown("for a smooth curve, write `rw2(round(x, 1))` or `poly(x, 3)`".into())
        } else {
            unknown(suggestion(meant, &names).unwrap_or(format!("there are {}", names.join(", "))))
        })
    })
}
