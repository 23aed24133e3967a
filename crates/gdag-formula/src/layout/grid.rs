//! A column of numbers or dates as steps along a grid.

use chrono::{Datelike, NaiveDate};

use super::spacing::{Irregular, Spacing};
use super::{Coordinate, Values};
use crate::error::choices;
use crate::formula::{Axis, Kind, Syntax};
use crate::frame::{Cells, DAY, Factor, Frame, Rows, label_of, month_of, month_start, time_label};
use crate::{Error, Result};

/// A grid with every step filled in may always be this long, or else so many times its values.
const ALWAYS_FILLED: i64 = 1_000_000;
const MOST_DILUTION: i64 = 50;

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
enum Unit {
    Numbers,
    Seconds(f64),
    Months,
}

pub(crate) struct Grid<'a> {
    axis: &'a Axis,
    /// The steps that occur, counted from 0, and that of each position.
    pub steps: Factor<i64>,
    pub median_gap: i64,
    /// The column's value, or seconds since 1970, at each step that occurs.
    values: Vec<f64>,
    unit: Unit,
    step: f64,
}

impl<'a> Grid<'a> {
    pub fn new(axis: &'a Axis, frame: &Frame, rows: &Rows) -> Result<Self> {
        let (distinct, mut unit) = distinct_values(axis, frame, rows)?;
        let given = axis
            .step
            .as_ref()
            .map(|step| read_step(step, unit))
            .transpose()?;
        if unit == Unit::Seconds(DAY) {
            unit = natural_unit(&distinct.levels);
        }
        let unit = given.map_or(unit, |given| given.0);
        let counted: Vec<_> = distinct
            .levels
            .iter()
            .map(|&value| unit.count(value, distinct.levels[0]))
            .collect();
        let spacing = given.map_or_else(
            || Spacing::find(&counted),
            |given| Spacing::given(&counted, given.1),
        );
        let spacing = spacing.map_err(|fault| match fault {
            Irregular::Stray { index, step } => {
                let (value, step) = (unit.label(distinct.levels[index]), unit.describe(step));
                frame.error(
                    rows.all()[distinct.first_row_of(index)] as usize,
                    format!(
                        "{value} in the column `{}` is not on a grid with steps of {step}; \
                     correct it, or set a finer `step =`",
                        axis.column
                    ),
                )
            }
            Irregular::Scattered { fine } => scattered(axis, fine.map(|step| unit.describe(step))),
        })?;

        // Values that differ by rounding share a step.
        let (mut levels, mut values, mut codes) = (Vec::new(), Vec::new(), Vec::new());
        for (&count, &value) in spacing.counts.iter().zip(&distinct.levels) {
            if levels.last() != Some(&count) {
                levels.push(count);
                values.push(value);
            }
            codes.push(levels.len() as u32 - 1);
        }
        Ok(Self {
            axis,
            steps: distinct.recoded(levels, &codes),
            median_gap: spacing.median_gap(),
            values,
            unit,
            step: spacing.step,
        })
    }

    /// Adds the steps at which there is no row, unless a stray value would make far too many.
    pub fn filled(self) -> Result<Self> {
        let steps = &self.steps.levels;
        let len = steps[steps.len() - 1] + 1;
        if len > ALWAYS_FILLED.max(MOST_DILUTION * steps.len() as i64) {
            let widest = (1..steps.len()).max_by_key(|&index| steps[index] - steps[index - 1]);
            let [from, to] =
                [1, 0].map(|back| self.unit.label(self.values[widest.unwrap_or(1) - back]));
            return Err(self.axis.column.error(format!(
                "the {} values of `{}` would make a grid of {len} steps of {}, with nothing \
                 between {from} and {to}; \
                 correct any stray value, or use `ar1`, for which gaps cost nothing",
                steps.len(),
                self.axis.column,
                self.unit.describe(self.step)
            )));
        }
        let mut values = Vec::with_capacity(len as usize);
        for (index, (&step, &value)) in steps.iter().zip(&self.values).enumerate() {
            let gap = steps.get(index + 1).map_or(1, |next| next - step);
            values.push(value);
            values.extend((1..gap).map(|ahead| self.unit.advance(value, ahead as f64 * self.step)));
        }
        let codes: Vec<_> = steps.iter().map(|&step| step as u32).collect();
        Ok(Self {
            steps: self.steps.recoded((0..len).collect(), &codes),
            values,
            ..self
        })
    }

    pub fn len(&self) -> usize {
        self.values.len()
    }

    /// The values at these indices among the steps.
    pub fn coordinate(&self, indices: impl Iterator<Item = usize>) -> Coordinate {
        let values = indices.map(|index| self.values[index]).collect();
        let kind = if self.unit == Unit::Numbers {
            Values::Numbers
        } else {
            Values::Times
        };
        Coordinate::new(&self.axis.column, kind(values))
    }

    /// Such as "`year` from 1871 to 1970 in steps of 1".
    pub fn description(&self) -> String {
        let [first, last] = [0, self.len() - 1].map(|index| self.unit.label(self.values[index]));
        format!(
            "{} from {first} to {last} in steps of {}",
            self.axis.column,
            self.unit.describe(self.step)
        )
    }
}

impl Unit {
    /// `value` in this unit, which for times runs from `origin`.
    fn count(self, value: f64, origin: f64) -> f64 {
        match self {
            Self::Numbers => value,
            Self::Seconds(length) => (value - origin) / length,
            Self::Months => month_of(value).map_or(0.0, |(month, _)| month as f64),
        }
    }

    fn advance(self, value: f64, units: f64) -> f64 {
        match self {
            Self::Numbers => value + units,
            Self::Seconds(length) => value + units * length,
            Self::Months => month_start((self.count(value, 0.0) + units).round() as i64),
        }
    }

    fn label(self, value: f64) -> String {
        if self == Self::Numbers {
            label_of(value)
        } else {
            time_label(value, self == Self::Months)
        }
    }

    fn describe(self, step: f64) -> String {
        let number = label_of(format!("{step:.5e}").parse().unwrap_or(step));
        match UNITS.iter().find(|known| known.1 == self) {
            Some((name, ..)) => format!("{number} {name}{}", if step == 1.0 { "" } else { "s" }),
            None => number,
        }
    }
}

/// The column's values, with the unit in which a plain `step` counts.
fn distinct_values(axis: &Axis, frame: &Frame, rows: &Rows) -> Result<(Factor<f64>, Unit)> {
    let cells = frame.measured(&axis.column)?;
    if let Cells::Times(times) = &*cells {
        let unit = if times.counts_months {
            Unit::Months
        } else {
            Unit::Seconds(DAY)
        };
        return Ok((Factor::distinct(&rows.select(&times.seconds)), unit));
    }
    let distinct = Factor::distinct(&rows.select(&frame.to_numbers(cells, &axis.column)?));
    if let Some(form) = packed_dates(&distinct.levels).filter(|_| axis.step.is_none()) {
        let column = &axis.column;
        return Err(column.error(format!(
            "these numbers look like dates; \
             write `as.Date({column}, \"{form}\")` if they are, or add `step = 1` if not"
        )));
    }
    Ok((distinct, Unit::Numbers))
}

/// The form of numbers such as 20201231 and 20210101, whose differences are not their gaps.
fn packed_dates(ascending: &[f64]) -> Option<&'static str> {
    let is_date = |number: f64| {
        let whole = number as u32;
        number.fract() == 0.0
            && (1800..2200).contains(&(whole / 10_000))
            && NaiveDate::from_ymd_opt(whole as i32 / 10_000, whole / 100 % 100, whole % 100)
                .is_some()
    };
    let has_jump =
        (ascending[0] / 100.0).floor() != (ascending[ascending.len() - 1] / 100.0).floor();
    let all =
        |packed: fn(f64) -> f64| has_jump && ascending.iter().all(|&value| is_date(packed(value)));
    (all(|day| day).then_some("%Y%m%d")).or(all(|month| 100.0 * month + 1.0).then_some("%Y%m"))
}

/// Months for times that keep to one part of the month, or the longest unit that divides all gaps.
fn natural_unit(ascending: &[f64]) -> Unit {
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
fn read_step(step: &Syntax, own: Unit) -> Result<(Unit, f64)> {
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

fn scattered(axis: &Axis, fine: Option<String>) -> Error {
    let fine = fine.map_or(String::new(), |step| {
        format!(", unless its step is as small as {step}")
    });
    axis.column.error(format!(
        "the values of `{0}` are not on a regular grid{fine}; \
         set `step =`, round them as in `round({0}, 1)`, or use `matern({0})`, which needs no grid",
        axis.column
    ))
}
