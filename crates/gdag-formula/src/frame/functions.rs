//! The functions that a formula may apply to its columns.

use std::borrow::Cow;

use super::dates::read_dates;
use super::polynomial::standardised;
use super::{Cells, Factor, Frame, month_of};
use crate::Result;
use crate::error::suggestion;
use crate::formula::{PROCESSES, Syntax};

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

const OTHER_FUNCTIONS: [&str; 16] = [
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
    "weekdays",
    "months",
    "offset",
];

/// What mgcv and splines call a smooth function of a covariate.
const SMOOTHS: [&str; 5] = ["s", "te", "ns", "bs", "gp"];

impl Frame {
    pub(super) fn call(&self, function: &str, call: &Syntax) -> Result<Cow<'_, Cells>> {
        let only = || call.arguments(["x"], []).map(|([x], [])| x);
        Ok(Cow::Owned(match function {
            "I" => return self.evaluate(only()?),
            "factor" | "as.factor" => Cells::Categories(self.factor(only()?)?),
            "as.numeric" => Cells::Numbers(self.numbers(only()?)?.into_owned()),
            "log" => {
                let ([x], [base]) = call.arguments(["x"], ["base"])?;
                let divisor = base.map_or(Ok(1.0), |base| base.number().map(f64::ln))?;
                Cells::Numbers(self.map(x, call, |x| x.ln() / divisor)?)
            }
            "round" => {
                let ([x], [digits]) = call.arguments(["x"], ["digits"])?;
                let scale = 10_f64.powf(digits.map_or(Ok(0.0), Syntax::number)?.round());
                Cells::Numbers(self.map(x, call, |x| (x * scale).round_ties_even() / scale)?)
            }
            "ifelse" => {
                let (arguments, []) = call.arguments(["test", "yes", "no"], [])?;
                let [test, yes, no] = arguments.map(|argument| self.numbers(argument));
                let (test, yes, no) = (test?, yes?, no?);
                let pick = |row: usize| match test[row] {
                    0.0 => no[row],
                    missing if missing.is_nan() => missing,
                    _ => yes[row],
                };
                Cells::Numbers((0..self.len()).map(pick).collect())
            }
            "weekdays" => self.calendar(only()?, "%A")?,
            "months" => self.calendar(only()?, "%B")?,
            "pmin" | "pmax" => {
                let ([a, b], []) = call.arguments(["x", "y"], [])?;
                let pick = if function == "pmin" {
                    f64::min
                } else {
                    f64::max
                };
                Cells::Numbers(self.combine(&self.numbers(a)?, &self.numbers(b)?, call, pick)?)
            }
            "scale" => {
                let ([x], options) = call.arguments(["x"], ["center", "scale"])?;
                let [centres, scales] = options.map(|option| option.map_or(Ok(true), Syntax::flag));
                Cells::Numbers(standardised(&self.numbers(x)?, centres?, scales?))
            }
            "relevel" => {
                let ([x, baseline], []) = call.arguments(["x", "ref"], [])?;
                let (factor, level) = self.level(x, &baseline.text()?, baseline)?;
                let mut order: Vec<_> = (0..factor.levels.len()).collect();
                order[..=level].rotate_right(1);
                Cells::Categories(factor.with_levels(&order))
            }
            "as.Date" => self.dates(call)?,
            _ => {
                let apply = elementwise(function, call)?;
                Cells::Numbers(self.map(only()?, call, apply)?)
            }
        }))
    }

    /// The part of each date that `format` spells, as a factor.
    fn calendar(&self, dates: &Syntax, format: &str) -> Result<Cells> {
        let Cells::Times(times) = &*self.measured(dates)? else {
            return Err(dates.error("expected dates; read numbers with `as.Date(day, \"%Y%m%d\")`"));
        };
        let part =
            |time| month_of(time).map_or(String::new(), |(_, day)| day.format(format).to_string());
        Ok(Cells::Categories(
            Factor::of_numbers(&times.seconds, part).sorted(),
        ))
    }

    fn dates(&self, call: &Syntax) -> Result<Cells> {
        let ([x], [format]) = call.arguments(["x"], ["format"])?;
        let (text, format) = (self.factor(x)?, format.map(Syntax::text).transpose()?);
        let fault = |(level, problem): (usize, String)| self.bad_cell(&text, level, x, &problem);
        let times = read_dates(&text, format.as_deref()).map_err(fault)?;
        let problem = "these are not dates; give their form, as in `as.Date(day, \"%d/%m/%Y\")`";
        times.map(Cells::Times).ok_or_else(|| x.error(problem))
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
