//! Dates and times of day, in the usual spellings.

use std::borrow::Cow;

use chrono::format::{Item, Parsed, StrftimeItems, parse_and_remainder};
use chrono::{DateTime, Datelike, NaiveDate, NaiveTime, Timelike};
use rayon::prelude::*;

use super::Factor;
use super::text::is_mostly;
use crate::error::excerpt;

pub(crate) const DAY: f64 = 86_400.0;

/// Spellings of a date. A dash stands for any of `-/.` or a space, and `%B` for a long or a short
/// name. The empty one leaves only a time of day.
const DATES: [&str; 21] = [
    "%Y-%m-%d",
    "%d-%m-%Y",
    "%m-%d-%Y",
    "%d-%m-%y",
    "%m-%d-%y",
    "%d-%B-%Y",
    "%d-%B-%y",
    "%d%B%Y",
    "%B-%d-%Y",
    "%B-%d,-%Y",
    "%Y-%B-%d",
    "%Y-%m",
    "%m-%Y",
    "%B-%Y",
    "%B-%y",
    "%Y-%B",
    "%YM%m",
    "%YQ%q",
    "%Y-Q%q",
    "Q%q-%Y",
    "",
];
const CLOCKS: [&str; 4] = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p"];
const ZONES: [&str; 3] = ["", " %#z", " UTC"];

/// How many labels decide which spellings are tried on the rest.
const SAMPLED: usize = 5;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Times {
    /// Since the start of 1970, or NaN.
    pub seconds: Vec<f64>,
    /// Whether the dates were given without a day.
    pub counts_months: bool,
}

impl Times {
    /// Days or months since the start of 1970.
    pub fn numbers(&self) -> Vec<f64> {
        let number = |&seconds: &f64| match self.counts_months {
            true => month_of(seconds).map_or(f64::NAN, |(month, _)| month as f64),
            false => seconds / DAY,
        };
        self.seconds.iter().map(number).collect()
    }

    pub fn unit(&self) -> &'static str {
        if self.counts_months { "month" } else { "day" }
    }
}

/// The month of a time, with January 1970 as 0, and its date.
pub(crate) fn month_of(seconds: f64) -> Option<(i64, NaiveDate)> {
    let time = DateTime::from_timestamp(seconds.floor() as i64, 0).filter(|_| !seconds.is_nan())?;
    let month = 12 * i64::from(time.year() - 1970) + i64::from(time.month0());
    Some((month, time.date_naive()))
}

/// The inverse of [`month_of`], or infinity beyond the calendar.
pub(crate) fn month_start(month: i64) -> f64 {
    let year = i32::try_from(1970 + month.div_euclid(12)).ok();
    let date =
        year.and_then(|year| NaiveDate::from_ymd_opt(year, month.rem_euclid(12) as u32 + 1, 1));
    date.map_or(f64::INFINITY, midnight)
}

/// A time in ISO's form, without the time of day at midnight, or only its month.
pub(crate) fn time_label(seconds: f64, as_month: bool) -> String {
    match DateTime::from_timestamp_micros((seconds * 1e6).round() as i64) {
        Some(time) if as_month => time.format("%Y-%m").to_string(),
        Some(time) if seconds % DAY == 0.0 => time.date_naive().to_string(),
        Some(time) => time.naive_utc().to_string(),
        None => seconds.to_string(),
    }
}

fn midnight(date: NaiveDate) -> f64 {
    date.and_time(NaiveTime::MIN).and_utc().timestamp() as f64
}

/// A level that is no date, and what is wrong with it.
type Fault = (usize, String);

/// The dates that `text` spells, in the user's `format` if there is one. Without one, text that
/// is mostly not dates gives `None`.
pub(super) fn read_dates(text: &Factor, format: Option<&str>) -> Result<Option<Times>, Fault> {
    let formats = format.as_ref().map_or(&DATES[..], std::slice::from_ref);
    let spellings = formats
        .iter()
        .map(|date| Spelling::new(date, format.is_none()));
    let is_likely = |spelling: &Spelling<'_>| {
        format.is_some()
            || text
                .levels
                .iter()
                .take(SAMPLED)
                .any(|l| spelling.read(l).is_some())
    };
    let readings: Vec<_> = spellings
        .filter(is_likely)
        .map(|s| Reading::new(s, text))
        .collect();
    let Some(best) = readings.iter().min_by_key(|reading| reading.failures) else {
        return Ok(None);
    };
    if let Some(level) = best.seconds.iter().position(|seconds| seconds.is_nan()) {
        if format.is_none() && !is_mostly(text, |level| !best.seconds[level].is_nan()) {
            return Ok(None);
        }
        let problem = match format {
            Some(format) => format!("is not a date of the form {format}"),
            None => {
                let readable = best.seconds.iter().position(|seconds| !seconds.is_nan());
                let example = excerpt(&text.levels[readable.unwrap_or(level)]);
                format!("is not a date like the column's others; write it like `{example}`")
            }
        };
        return Err((level, problem));
    }
    readings
        .iter()
        .try_for_each(|other| best.check_against(other))?;
    best.check_century()?;
    Ok(Some(Times {
        seconds: text.spread(&best.seconds, f64::NAN),
        counts_months: best.spelling.lacks_day(),
    }))
}

/// Every level of a column under one spelling.
struct Reading<'a> {
    spelling: Spelling<'a>,
    seconds: Vec<f64>,
    failures: usize,
}

impl<'a> Reading<'a> {
    fn new(spelling: Spelling<'a>, text: &Factor) -> Self {
        let read = |label: &String| spelling.read(label).unwrap_or(f64::NAN);
        let seconds: Vec<_> = text.levels.par_iter().map(read).collect();
        Self {
            failures: seconds.iter().filter(|seconds| seconds.is_nan()).count(),
            spelling,
            seconds,
        }
    }

    fn check_against(&self, other: &Self) -> Result<(), Fault> {
        let differs = |&level: &usize| self.seconds[level] != other.seconds[level];
        match (0..self.seconds.len()).find(differs) {
            Some(level) if other.failures == 0 => Err((
                level,
                format!(
                    "could be {} or {}; write dates as year-month-day, or give the order of day \
                     and month in the formula, as in `as.Date(column, \"%d/%m/%Y\")`",
                    time_label(self.seconds[level], false),
                    time_label(other.seconds[level], false)
                ),
            )),
            _ => Ok(()),
        }
    }

    /// Two-digit years run from 1970 to 2069, so a series through 1969 would be torn apart.
    fn check_century(&self) -> Result<(), Fault> {
        let (early, late) = (month_start(12 * 30), month_start(12 * 50 + 12 * 10));
        let torn = self.seconds.iter().position(|&seconds| seconds > late);
        match torn.filter(|_| self.seconds.iter().any(|&seconds| seconds < early)) {
            Some(level) if self.spelling.format.contains("%y") => Err((
                level,
                "could be in either century; write years with four digits".into(),
            )),
            _ => Ok(()),
        }
    }
}

struct Spelling<'a> {
    format: &'a str,
    date: Vec<Item<'a>>,
    clocks: Vec<Vec<Item<'a>>>,
    /// Whether a dash in the format stands for any separator.
    is_loose: bool,
}

impl<'a> Spelling<'a> {
    fn new(format: &'a str, is_loose: bool) -> Self {
        let clock = |zone| {
            CLOCKS.map(|clock| {
                StrftimeItems::new(clock)
                    .chain(StrftimeItems::new(zone))
                    .collect()
            })
        };
        Self {
            format,
            date: StrftimeItems::new(format).collect(),
            clocks: ZONES.into_iter().flat_map(clock).collect(),
            is_loose,
        }
    }

    fn lacks_day(&self) -> bool {
        let days = ["%d", "%e", "%j", "%F", "%D", "%-d"];
        !self.format.is_empty() && !days.iter().any(|day| self.format.contains(day))
    }

    /// The seconds since 1970 that `text` spells.
    fn read(&self, text: &str) -> Option<f64> {
        if self.format.is_empty() {
            return self.read_clock(text);
        }
        let dashed = match self.is_loose && text.contains(['/', '.', ' ']) {
            // With one point, `2020.10` is a number.
            true if text.parse::<f64>().is_ok() => return None,
            true => Cow::Owned(text.replace(['/', '.', ' '], "-")),
            false => Cow::Borrowed(text),
        };
        let mut parsed = Parsed::new();
        let rest = parse_and_remainder(&mut parsed, &dashed, self.date.iter()).ok()?;
        if let Some(quarter) = parsed.quarter().filter(|_| parsed.month().is_none()) {
            parsed.set_month(i64::from(3 * quarter - 2)).ok()?;
        }
        if self.lacks_day() {
            parsed.set_day(1).ok()?;
        }
        // `%Y` would also read the 20 of `20-01-31`.
        let date = parsed
            .to_naive_date()
            .ok()
            .filter(|date| date.year() >= 1000)?;
        let clock = match &text[text.len() - rest.len()..] {
            "" => parsed.to_naive_time().map_or(0.0, seconds_of),
            rest => self.read_clock(rest.strip_prefix(['T', ' ', ','])?)?,
        };
        Some(midnight(date) + clock)
    }

    /// The seconds since midnight in Greenwich.
    fn read_clock(&self, text: &str) -> Option<f64> {
        self.clocks.iter().find_map(|clock| {
            let mut parsed = Parsed::new();
            chrono::format::parse(&mut parsed, text, clock.iter()).ok()?;
            let offset = parsed.offset().unwrap_or(0);
            Some(seconds_of(parsed.to_naive_time().ok()?) - f64::from(offset))
        })
    }
}

fn seconds_of(time: NaiveTime) -> f64 {
    f64::from(time.num_seconds_from_midnight()) + 1e-9 * f64::from(time.nanosecond())
}
