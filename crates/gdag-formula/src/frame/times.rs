//! Times as their own clocks and calendars show them.

use chrono::{DateTime, Datelike, NaiveDate, NaiveTime};
use num_integer::Integer;

use super::{Factor, Frame};
use crate::Result;
use crate::formula::Syntax;

pub(crate) const DAY: f64 = 86_400.0;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Times {
    /// The seconds since the start of 1970 by the local clock, or NaN.
    pub local: Vec<f64>,
    /// The seconds by which that clock is ahead of Greenwich. Empty if no time has a zone, and NaN
    /// for one that has none.
    pub offsets: Vec<f64>,
    /// Whether the dates were given without a day.
    pub counts_months: bool,
}

/// How times are counted when their clocks change.
#[derive(Clone, Copy)]
enum Clock {
    /// As they are shown, so that days are a day apart.
    Local,
    /// As they pass, on a clock that keeps this offset, so that hours are an hour apart.
    Fixed(f64),
}

impl Times {
    pub fn unit(&self) -> &'static str {
        if self.counts_months { "month" } else { "day" }
    }

    /// `seconds` as days or months since the start of 1970.
    pub fn count(&self, seconds: f64) -> f64 {
        match self.counts_months {
            true => month_of(seconds).map_or(seconds, |(month, _)| month as f64),
            false => seconds / DAY,
        }
    }

    /// The seconds on a clock that is always `offset` ahead of Greenwich.
    pub fn at_offset(&self, offset: f64) -> Vec<f64> {
        let own = |row: usize| self.offsets.get(row).filter(|own| !own.is_nan());
        let shifted = |(row, local): (usize, &f64)| local + offset - own(row).unwrap_or(&offset);
        self.local.iter().enumerate().map(shifted).collect()
    }

    /// The clock by which the times keep to the longer step.
    fn natural_clock(&self) -> Clock {
        let Some(offset) = self.offsets.iter().copied().reduce(f64::min) else {
            return Clock::Local;
        };
        let step = |seconds: &[f64]| {
            let distinct = Factor::distinct(seconds).levels;
            let gaps = distinct.windows(2).map(|pair| (pair[1] - pair[0]) as i64);
            gaps.fold(0, |step, gap| gap.gcd(&step))
        };
        let (local, fixed) = (step(&self.local), step(&self.at_offset(offset)));
        // Hourly times can seem two hours apart where the clocks go forward.
        match local > fixed.max(2 * 3600) || local == fixed && local % DAY as i64 == 0 {
            true => Clock::Local,
            false => Clock::Fixed(offset),
        }
    }
}

impl Frame {
    /// The seconds of `times`, which are the value of `syntax`, on the clock of the observed rows.
    pub(crate) fn seconds(&self, times: &Times, syntax: &Syntax) -> Result<Vec<f64>> {
        Ok(match self.frozen(syntax, || Ok(times.natural_clock()))? {
            Clock::Local => times.local.clone(),
            Clock::Fixed(offset) => times.at_offset(offset),
        })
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

pub(super) fn midnight(date: NaiveDate) -> f64 {
    date.and_time(NaiveTime::MIN).and_utc().timestamp() as f64
}
