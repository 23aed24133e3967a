//! The functions that a formula may apply to its columns.

use std::borrow::Cow;

use super::dates::read_dates;
use super::polynomial::standardised;
use super::{Cells, Frame};
use crate::Result;
use crate::error::choices;
use crate::formula::{PROCESSES, Syntax};

type Elementwise = (&'static str, fn(f64) -> f64);

const ELEMENTWISE: [Elementwise; 11] = [
    ("log2", f64::log2),
    ("log10", f64::log10),
    ("log1p", f64::ln_1p),
    ("exp", f64::exp),
    ("sqrt", f64::sqrt),
    ("abs", f64::abs),
    ("sin", f64::sin),
    ("cos", f64::cos),
    ("tan", f64::tan),
    ("floor", f64::floor),
    ("ceiling", f64::ceil),
];

const OTHER_FUNCTIONS: [&str; 12] = [
    "I",
    "log",
    "pmin",
    "pmax",
    "scale",
    "poly",
    "factor",
    "as.factor",
    "relevel",
    "as.numeric",
    "as.Date",
    "offset",
];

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
        call.error(match names.contains(&function) {
            true => {
                format!("`{function}` makes a term, and cannot stand where one value is needed")
            }
            false => format!(
                "there is no term or function `{function}`; {}",
                choices(function, &names)
            ),
        })
    })
}
