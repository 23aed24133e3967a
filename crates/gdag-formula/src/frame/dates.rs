//! Dates and times of day, in the usual spellings.

use std::borrow::Cow;

use chrono::format::{Item, Parsed, StrftimeItems, parse_and_remainder};
use chrono::{Datelike, NaiveTime, Timelike, Weekday};
use rayon::prelude::*;

use super::Factor;
use super::text::is_mostly;
use super::times::{Times, midnight, month_start, time_label};
use crate::error::excerpt;

/// Spellings of a date. A dash stands for any of `-/.` or a space, and `%B` for a long or a short
/// name. The empty one leaves only a time of day.
const DATES: [&str; 23] = [
    "%Y-%m-%d",
    "%d-%m-%Y",
    "%m-%d-%Y",
    "%d-%m-%y",
    "%m-%d-%y",
    "%y-%m-%d",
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
    "%G-W%V",
    "",
];
const CLOCKS: [&str; 4] = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p"];
const ZONES: [&str; 3] = ["", " %#z", " UTC"];

/// How many labels decide which spellings are tried on the rest.
const SAMPLED: usize = 5;

/// A level that is no date, and what is wrong with it.
type Fault = (usize, String);

/// Which of [`DATES`] a column is written in.
#[derive(Clone, Copy)]
pub(super) struct Form(&'static str);

/// The dates that `text` spells in the user's `format`.
pub(super) fn read_dates_as(text: &Factor, format: &str) -> Result<Times, Fault> {
    let reading = Reading::new(Spelling::new(format, false), text);
    if let Some(level) = reading.first_failure() {
        let problem = format!("is not a date of the form {format}, with a year");
        return Err((level, problem));
    }
    reading.check_century()?;
    Ok(reading.times(text))
}

/// The dates that `text` spells, and their form, unless it is mostly not dates. A `usual` form that
/// fits them all leaves no doubt.
pub(super) fn read_dates(
    text: &Factor,
    usual: Option<Form>,
) -> Result<Option<(Times, Form)>, Fault> {
    if let Some(form) = usual {
        let reading = Reading::new(Spelling::new(form.0, true), text);
        if reading.failures == 0 {
            return Ok(Some((reading.times(text), form)));
        }
    }
    let is_likely = |spelling: &Spelling<'_>| {
        let mut sample = text.levels.iter().take(SAMPLED);
        sample.any(|label| spelling.read(label).is_some())
    };
    let spellings = DATES.into_iter().map(|date| Spelling::new(date, true));
    let readings = spellings
        .filter(is_likely)
        .map(|own| Reading::new(own, text));
    let readings: Vec<_> = readings.collect();
    let Some(best) = readings.iter().min_by_key(|reading| reading.failures) else {
        return Ok(None);
    };
    if let Some(level) = best.first_failure() {
        if !is_mostly(text, |level| !best.local[level].is_nan()) {
            return Ok(None);
        }
        let readable = best.local.iter().position(|seconds| !seconds.is_nan());
        let example = excerpt(&text.levels[readable.unwrap_or(level)]);
        let problem = format!("is not a date like the column's others; write it like `{example}`");
        return Err((level, problem));
    }
    (readings.iter()).try_for_each(|other| best.check_against(other))?;
    best.check_year(text)?;
    best.check_century()?;
    Ok(Some((best.times(text), Form(best.spelling.format))))
}

/// Every level of a column under one spelling.
struct Reading<'a> {
    spelling: Spelling<'a>,
    local: Vec<f64>,
    offsets: Vec<f64>,
    failures: usize,
}

impl<'a> Reading<'a> {
    fn new(spelling: Spelling<'a>, text: &Factor) -> Self {
        let read = |label: &String| spelling.read(label).unwrap_or((f64::NAN, f64::NAN));
        let all: Vec<_> = text.levels.par_iter().map(read).collect();
        let (local, offsets): (Vec<_>, Vec<_>) = all.into_iter().unzip();
        Self {
            failures: local.iter().filter(|seconds| seconds.is_nan()).count(),
            spelling,
            local,
            offsets,
        }
    }

    fn first_failure(&self) -> Option<usize> {
        self.local.iter().position(|seconds| seconds.is_nan())
    }

    fn times(&self, text: &Factor) -> Times {
        let has_zone = self.offsets.iter().any(|offset| !offset.is_nan());
        Times {
            local: text.spread(&self.local, f64::NAN),
            offsets: match has_zone {
                true => text.spread(&self.offsets, f64::NAN),
                false => Vec::new(),
            },
            counts_months: self.spelling.lacks_day(),
        }
    }

    fn check_against(&self, other: &Self) -> Result<(), Fault> {
        let differs = |&level: &usize| self.local[level] != other.local[level];
        match (0..self.local.len()).find(differs) {
            Some(level) if other.failures == 0 => Err((
                level,
                format!(
                    "could be {} or {}; write dates like 2020-01-31, or give their order in the \
                     formula, as in `as.Date(column, \"%d/%m/%Y\")`, or `as.POSIXct` to keep a time",
                    time_label(self.local[level], false),
                    time_label(other.local[level], false)
                ),
            )),
            _ => Ok(()),
        }
    }

    /// `Jan 21` is a month of 2021 only if some other label cannot be a day.
    fn check_year(&self, text: &Factor) -> Result<(), Fault> {
        let day = Spelling::new("%Y-%B-%d", true);
        let is_day = |label: &String| day.read(&format!("2000-{label}")).is_some();
        if self.spelling.format == "%B-%y" && text.levels.iter().all(is_day) {
            let problem = "could be a day or a month and a year; write the year with four digits, \
                           or for months use `as.Date(column, \"%b-%y\")` in the formula";
            return Err((0, problem.into()));
        }
        Ok(())
    }

    /// Two-digit years run from 1970 to 2069, so a series through 1969 would be torn apart.
    fn check_century(&self) -> Result<(), Fault> {
        let (early, late) = (month_start(12 * 30), month_start(12 * 60));
        let torn = self.local.iter().position(|&seconds| seconds > late);
        match torn.filter(|_| self.local.iter().any(|&seconds| seconds < early)) {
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

    fn has(&self, fields: &[&str]) -> bool {
        fields.iter().any(|field| self.format.contains(field))
    }

    fn counts_weeks(&self) -> bool {
        self.has(&["%V", "%W", "%U"])
    }

    fn lacks_day(&self) -> bool {
        let has_day = self.has(&["%d", "%e", "%j", "%F", "%D", "%-d"]) || self.counts_weeks();
        !has_day && self.has(&["%m", "%b", "%B", "%q", "%Y", "%y"])
    }

    /// The local seconds since 1970 that `text` spells, and their offset or NaN.
    fn read(&self, text: &str) -> Option<(f64, f64)> {
        if self.format.is_empty() {
            return self.read_clock(text);
        }
        // Those who put the year first write `01`, and never `1`.
        let is_padded = || text.as_bytes().get(1).is_some_and(u8::is_ascii_digit);
        if self.format.starts_with("%y") && !is_padded() {
            return None;
        }
        let dashed = match self.is_loose && text.contains(['/', '.', ' ']) {
            // With one point, `2020.10` is a number.
            true if text.parse::<f64>().is_ok() => return None,
            true => Cow::Owned(text.replace(['/', '.', ' '], "-")),
            false => Cow::Borrowed(text),
        };
        let mut parsed = Parsed::new();
        let rest = parse_and_remainder(&mut parsed, &dashed, self.date.iter()).ok()?;
        let day = self.midnight(&mut parsed)?;
        let (clock, offset) = match &text[text.len() - rest.len()..] {
            "" => self.clock(&mut parsed).unwrap_or((0.0, f64::NAN)),
            rest => self.read_clock(rest.strip_prefix(['T', ' ', ','])?)?,
        };
        Some((day + clock, offset))
    }

    /// The start of the day, week, month or quarter.
    fn midnight(&self, parsed: &mut Parsed) -> Option<f64> {
        if let Some(quarter) = parsed.quarter().filter(|_| parsed.month().is_none()) {
            parsed.set_month(i64::from(3 * quarter - 2)).ok()?;
        }
        if self.counts_weeks() && parsed.weekday().is_none() {
            parsed.set_weekday(Weekday::Mon).ok()?;
        } else if self.lacks_day() {
            parsed.set_day(1).ok()?;
        }
        // `%Y` would also read the 20 of `20-01-31`.
        let date = parsed.to_naive_date().ok()?;
        (date.year() >= 1000).then(|| midnight(date))
    }

    fn read_clock(&self, text: &str) -> Option<(f64, f64)> {
        self.clocks.iter().find_map(|clock| {
            let mut parsed = Parsed::new();
            chrono::format::parse(&mut parsed, text, clock.iter()).ok()?;
            self.clock(&mut parsed)
        })
    }

    /// The seconds since midnight, and the offset or NaN.
    fn clock(&self, parsed: &mut Parsed) -> Option<(f64, f64)> {
        if parsed.minute().is_none() {
            parsed.set_minute(0).ok()?;
        }
        let offset = parsed.offset().map_or(f64::NAN, f64::from);
        Some((seconds_of(parsed.to_naive_time().ok()?), offset))
    }
}

fn seconds_of(time: NaiveTime) -> f64 {
    f64::from(time.num_seconds_from_midnight()) + 1e-9 * f64::from(time.nanosecond())
}
