//! The units in which a grid counts: plain numbers, lengths of time, or calendar months.

use chrono::{Datelike, NaiveDate};

use crate::Result;
use crate::error::choices;
use crate::formula::{Kind, Syntax};
use crate::frame::{DAY, label_of, month_of, month_start, time_label};

const UNITS: [(&str, Unit, f64); 8] = [
    ("second", Unit::Seconds(1.0), 1.0),
    ("minute", Unit::Seconds(60.0), 1.0),
    ("hour", Unit::Seconds(3600.0), 1.0),
    ("day", Unit::Seconds(DAY), 1.0),
    ("month", Unit::Months, 1.0),
    ("week", Unit::Seconds(DAY), 7.0),
    ("quarter", Unit::Months, 3.0),
    ("year", Unit::Months, 12.0),
];

/// What a grid counts in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Unit {
    Numbers,
    Seconds(f64),
    Months,
}

impl Unit {
    /// `value` in this unit, which for times runs from `origin`.
    pub fn count(self, value: f64, origin: f64) -> f64 {
        match self {
            Self::Numbers => value,
            Self::Seconds(length) => (value - origin) / length,
            Self::Months => month_of(value).map_or(0.0, |(month, _)| month as f64),
        }
    }

    pub fn advance(self, value: f64, units: f64) -> f64 {
        match self {
            Self::Numbers => value + units,
            Self::Seconds(length) => value + units * length,
            Self::Months => month_start((self.count(value, 0.0) + units).round() as i64),
        }
    }

    pub fn label(self, value: f64) -> String {
        if self == Self::Numbers {
            label_of(value)
        } else {
            time_label(value, self == Self::Months)
        }
    }

    pub fn describe(self, step: f64) -> String {
        let number = label_of(format!("{step:.5e}").parse().unwrap_or(step));
        match UNITS.iter().find(|known| known.1 == self) {
            Some((name, ..)) => format!("{number} {name}{}", if step == 1.0 { "" } else { "s" }),
            None => number,
        }
    }
}

/// Months for times that keep to one part of the month, or the longest unit that divides all gaps.
pub(super) fn natural_unit(ascending: &[f64]) -> Unit {
    let dates = ascending.iter().filter_map(|&seconds| month_of(seconds));
    let keeps_to = |day: fn(NaiveDate) -> u32| {
        let days = dates.clone().map(|(_, date)| day(date));
        days.clone()
            .max()
            .zip(days.min())
            .is_some_and(|(last, first)| last - first <= 3)
    };
    let is_monthly = dates.clone().is_sorted_by(|a, b| a.0 < b.0)
        && (keeps_to(|date| date.day())
            || keeps_to(|date| u32::from(date.num_days_in_month()) - date.day()));
    let divides = |length: &f64| {
        ascending
            .iter()
            .all(|time| (time - ascending[0]) % length == 0.0)
    };
    match is_monthly {
        true => Unit::Months,
        false => Unit::Seconds([DAY, 3600.0, 60.0].into_iter().find(divides).unwrap_or(1.0)),
    }
}

/// A number in the column's own unit, or text such as `"6 hours"`.
pub(super) fn read_step(step: &Syntax, own: Unit) -> Result<(Unit, f64)> {
    let (unit, count) = match &step.kind {
        Kind::Text(_) | Kind::Name(_) if own != Unit::Numbers => {
            let text = step.text()?;
            let (count, name) = text.split_once(' ').unwrap_or(("1", &text));
            let known = UNITS
                .iter()
                .find(|known| known.0 == name.trim_end_matches('s'));
            let (_, unit, multiple) = known.ok_or_else(|| {
                step.error(format!(
                    "`{name}` is no unit of time; {}",
                    choices(name, &UNITS.map(|known| known.0))
                ))
            })?;
            (
                *unit,
                count.parse().map_or(0.0, |count: f64| count * multiple),
            )
        }
        _ => (own, step.number()?),
    };
    let is_positive = count > 0.0 && count.is_finite();
    (is_positive.then_some((unit, count))).ok_or_else(|| step.error("a step must be positive"))
}
