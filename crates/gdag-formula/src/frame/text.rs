//! Deciding what a column of text holds.

use foldhash::HashMap;
use unicode_normalization::UnicodeNormalization;

use super::dates::read_dates;
use super::{Cells, Factor, Frame};
use crate::error::{excerpt, listed};
use crate::formula::Syntax;
use crate::table::parse_number;
use crate::{Error, Result};

impl Frame {
    /// The flags, dates, numbers or categories that `text` spells.
    pub(super) fn interpret(
        &self,
        text: &Factor,
        name: &Syntax,
        may_be_factor: bool,
    ) -> Result<Cells> {
        let flags: Option<Vec<_>> = text.levels.iter().map(|level| flag(level)).collect();
        if let Some(flags) = flags {
            return Ok(Cells::Flags(text.spread(&flags, f64::NAN)));
        }
        let advice = match may_be_factor {
            true => format!("; if the column holds categories, write `factor({name})`"),
            false => String::new(),
        };
        let fault = |(level, problem): (usize, String)| {
            self.bad_cell(text, level, name, &(problem + &advice))
        };
        if let Some(times) = read_dates(text, None).map_err(fault)? {
            return Ok(Cells::Times(times));
        }
        let are_numerals = text
            .levels
            .iter()
            .all(|level| parse_number(level).is_some());
        let is_numeric = match are_numerals {
            true => text.levels.iter().any(|level| is_long_integer(level)),
            false => is_mostly(text, |level| resembles_number(&text.levels[level])),
        };
        if may_be_factor && !is_numeric {
            return Ok(Cells::Categories(text.sorted()));
        }
        self.parse_numbers(text, name, &advice).map(Cells::Numbers)
    }

    fn parse_numbers(&self, text: &Factor, name: &Syntax, advice: &str) -> Result<Vec<f64>> {
        let parse = |(level, label): (usize, &String)| {
            parse_number(label).ok_or_else(|| {
                let problem = format!(
                    "is not a number; write one like -1234.5, or leave the cell empty{advice}"
                );
                self.bad_cell(text, level, name, &problem)
            })
        };
        let numbers = text.levels.iter().enumerate().map(parse);
        Ok(text.spread(&numbers.collect::<Result<Vec<_>>>()?, f64::NAN))
    }

    pub(super) fn bad_cell(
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

/// A note on two `labels` of the column `name` that may be one, typed in two ways.
pub(crate) fn lookalikes(labels: &[String], name: &Syntax) -> Option<String> {
    let mut words = labels
        .iter()
        .filter(|label| label.contains(char::is_alphabetic));
    let mut seen = HashMap::default();
    words.find_map(|label| {
        let letters = label
            .trim_end_matches('.')
            .nfkc()
            .filter(|letter| !letter.is_whitespace());
        let earlier = seen.insert(
            String::from_iter(letters.flat_map(char::to_lowercase)),
            label,
        )?;
        let both = listed(&[earlier, label]);
        Some(format!(
            "`{name}` has labels that look alike, but count as two: {both}."
        ))
    })
}

/// Whether `holds` for the levels of over half of the filled rows.
pub(super) fn is_mostly(text: &Factor, holds: impl Fn(usize) -> bool) -> bool {
    let votes =
        Vec::from_iter((0..text.levels.len()).map(|level| if holds(level) { 1 } else { -1 }));
    text.spread(&votes, 0_i64).into_iter().sum::<i64>() > 0
}

/// Whether `text` is a whole number too long for `f64`, which might merge two identifiers.
#[inline]
pub(super) fn is_long_integer(text: &str) -> bool {
    text.len() > 15 && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn flag(text: &str) -> Option<f64> {
    match text {
        "TRUE" | "True" | "true" | "T" => Some(1.0),
        "FALSE" | "False" | "false" | "F" => Some(0.0),
        _ => None,
    }
}

/// Whether `text` is a number but for a currency, a percent sign or thousands separators.
fn resembles_number(text: &str) -> bool {
    let is_dressing = |c: char| c.is_whitespace() || ",.'%$€£¥()".contains(c);
    parse_number(&text.replace(is_dressing, "")).is_some()
}
