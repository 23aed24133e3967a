//! Deciding what a column of text holds.

use std::borrow::Cow;

use super::dates::{Form, read_dates};
use super::times::Times;
use super::{Cells, Factor, Frame};
use crate::error::excerpt;
use crate::formula::Syntax;
use crate::table::parse_number;
use crate::{Error, Result};

/// Whether the observed rows held times, and if so whether those count in months.
#[derive(Clone, Copy)]
struct Measure(Option<bool>);

impl Frame {
    /// `syntax` as numbers, flags or times, which any text must spell. Categories stay as they are.
    pub(crate) fn measured(&self, syntax: &Syntax) -> Result<Cow<'_, Cells>> {
        self.measure(self.evaluate(syntax)?, syntax, "")
    }

    /// [`Self::measured`], which also reads the labels of categories.
    pub(crate) fn position_along(&self, syntax: &Syntax) -> Result<Cow<'_, Cells>> {
        let mut cells = self.evaluate(syntax)?;
        if let Cells::Categories(factor) = &*cells {
            cells = Cow::Owned(Cells::Text(factor.occurring()));
        }
        let cells = self.measure(cells, syntax, "")?;
        self.check_finite(cells.values(), syntax)?;
        Ok(cells)
    }

    /// `syntax` as whatever it holds. Text is categories unless it may be meant otherwise.
    pub(super) fn typed(&self, syntax: &Syntax) -> Result<Cow<'_, Cells>> {
        let cells = self.evaluate(syntax)?;
        let advice = format!("; if the column holds categories, write `factor({syntax})`");
        if let Cells::Text(text) | Cells::Spelt(text) = &*cells
            && !text.levels.iter().all(|level| flag(level).is_some())
            && !holds_numbers(text, matches!(*cells, Cells::Spelt(_)))
            && matches!(read_dates(text, None), Ok(None))
        {
            return Ok(Cow::Owned(Cells::Categories(text.sorted())));
        }
        self.measure(cells, syntax, &advice)
    }

    fn measure<'a>(
        &self,
        mut cells: Cow<'a, Cells>,
        syntax: &Syntax,
        advice: &str,
    ) -> Result<Cow<'a, Cells>> {
        if let Cells::Text(text) | Cells::Spelt(text) = &*cells {
            cells = Cow::Owned(self.interpret(text, syntax, advice)?);
        }
        let own = match &*cells {
            Cells::Times(times) => Some(times.counts_months),
            _ => None,
        };
        let Measure(usual) = self.frozen(syntax, || Ok(Measure(own)))?;
        let filled = (0..self.rows).find(|&row| !cells.is_missing(row));
        let times = match (&*cells, usual, filled) {
            _ if own == usual => return Ok(cells),
            (Cells::Times(times), Some(_), _) => times.clone(),
            (_, None, None) => return Ok(Cow::Owned(Cells::Numbers(vec![f64::NAN; self.rows]))),
            (_, Some(_), None) => Times {
                local: vec![f64::NAN; self.rows],
                ..Times::default()
            },
            (_, _, Some(row)) => {
                let kind = if own.is_some() { "numbers" } else { "dates" };
                let problem = format!("`{syntax}` holds {kind} in the data, so it must here too");
                return Err(self.error(row, problem));
            }
        };
        Ok(Cow::Owned(Cells::Times(Times {
            counts_months: usual == Some(true),
            ..times
        })))
    }

    /// The flags, dates or numbers that `text` spells.
    fn interpret(&self, text: &Factor, name: &Syntax, advice: &str) -> Result<Cells> {
        let flags = text.levels.iter().map(|level| flag(level).map(f64::from));
        if let Some(flags) = flags.collect::<Option<Vec<_>>>() {
            return Ok(Cells::Flags(text.spread(&flags, f64::NAN)));
        }
        if let Some(times) = self.dates(text, name, advice)? {
            return Ok(Cells::Times(times));
        }
        let parse = |(level, label): (usize, &String)| {
            if let Some(doubt) = self.origin.doubts.get(label) {
                return Err(self.error(text.first_row_of(level), doubt.clone()));
            }
            parse_number(label).ok_or_else(|| {
                let advice = match label.starts_with(BOUNDS) && advice.is_empty() {
                    true => "; for a response beyond a limit, write the limit, and mark its rows with `--censored-below` or `--censored-above`",
                    false => advice,
                };
                let problem = format!(
                    "is not a number; write one like -1234.5, or leave the cell empty{advice}"
                );
                self.bad_cell(text, level, name, &problem)
            })
        };
        let numbers = text.levels.iter().enumerate().map(parse);
        let numbers = numbers.collect::<Result<Vec<_>>>()?;
        Ok(Cells::Numbers(text.spread(&numbers, f64::NAN)))
    }

    /// The dates in `text`, read like those of the observed rows if they can be.
    pub(super) fn dates(
        &self,
        text: &Factor,
        name: &Syntax,
        advice: &str,
    ) -> Result<Option<Times>> {
        let read = |usual| {
            read_dates(text, usual)
                .map_err(|(level, problem)| self.bad_cell(text, level, name, &(problem + advice)))
        };
        let mut own = None;
        let usual: Option<Form> = self.frozen(name, || {
            Ok(own.insert(read(None)?).as_ref().map(|found| found.1))
        })?;
        Ok(own.map_or_else(|| read(usual), Ok)?.map(|found| found.0))
    }

    pub(crate) fn bad_cell(
        &self,
        text: &Factor,
        level: usize,
        name: &Syntax,
        problem: &str,
    ) -> Error {
        let (cell, name) = (
            excerpt(&text.levels[level]),
            name.to_string().replace('`', ""),
        );
        let problem = format!("`{cell}` in the column `{name}` {problem}");
        self.error(text.first_row_of(level), problem)
    }
}

/// Whether `text` may be meant as numbers: half of its rows or of its labels look like them.
/// Numerals that did not come from a file were made text on purpose, or to keep their digits.
fn holds_numbers(text: &Factor, is_from_file: bool) -> bool {
    let labels = &text.levels;
    let numerals = labels.iter().filter(|label| parse_number(label).is_some());
    let resembling = labels.iter().filter(|label| resembles_number(label));
    match numerals.count() {
        all if all == labels.len() => is_from_file || labels.iter().any(|own| is_long_integer(own)),
        0 => is_mostly(text, |level| {
            resembles_number(&labels[level]) && !labels[level].starts_with(BOUNDS)
        }),
        _ => {
            2 * resembling.count() >= labels.len()
                || is_mostly(text, |level| resembles_number(&labels[level]))
        }
    }
}

/// Whether `holds` for the levels of over half of the filled rows.
pub(super) fn is_mostly(text: &Factor, holds: impl Fn(usize) -> bool) -> bool {
    let votes =
        Vec::from_iter((0..text.levels.len()).map(|level| if holds(level) { 1 } else { -1 }));
    text.spread(&votes, 0_i64).into_iter().sum::<i64>() > 0
}

/// Whether `text` is a whole number too long for `f64`, which might merge two identifiers.
pub(super) fn is_long_integer(text: &str) -> bool {
    text.len() > 15 && text.bytes().all(|byte| byte.is_ascii_digit())
}

pub(super) fn flag(text: &str) -> Option<bool> {
    match text {
        "TRUE" | "True" | "true" | "T" => Some(true),
        "FALSE" | "False" | "false" | "F" => Some(false),
        _ => None,
    }
}

/// What marks a reading as beyond a limit of detection.
const BOUNDS: [char; 4] = ['<', '>', '≤', '≥'];

/// Whether `text` is a number but for a bound, a currency, a percent sign or thousands separators.
fn resembles_number(text: &str) -> bool {
    let is_dressing = |c: char| c.is_whitespace() || ",.'%$€£¥()=".contains(c);
    parse_number(&text.trim_start_matches(BOUNDS).replace(is_dressing, "")).is_some()
}
