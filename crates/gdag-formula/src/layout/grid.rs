//! A column of numbers or dates as steps along a grid.

use super::packed::packed_calendar;
use super::spacing::{Irregular, Spacing};
use super::unit::{Unit, natural_unit, read_step};
use super::{Coordinate, Values};
use crate::formula::{Axis, Syntax};
use crate::frame::{Cells, DAY, Factor, Frame};
use crate::{Error, Result};

/// A grid with every step filled in may always be this long, or else so many times its values.
const ALWAYS_FILLED: i64 = 1_000_000;
const MOST_DILUTION: i64 = 50;

/// The steps of the observed rows, which any others are measured by.
#[derive(Debug)]
pub(crate) struct Grid {
    pub axis: Axis,
    /// Those that occur, counted from 0.
    pub steps: Vec<i64>,
    /// The column's value, or seconds since 1970, at each of them.
    values: Vec<f64>,
    unit: Unit,
    step: f64,
    slack: f64,
}

impl Grid {
    /// The grid, and the index among its steps of each row.
    pub fn new(axis: &Axis, frame: &Frame) -> Result<(Self, Vec<u32>)> {
        let (values, own_unit) = values(&axis.column, frame)?;
        let distinct = Factor::distinct(&values);
        let given = axis.step.as_ref().map(|step| read_step(step, own_unit));
        let (unit, step) = match (given.transpose()?, own_unit) {
            (Some((unit, step)), _) => (unit, Some(step)),
            (None, Unit::Numbers) => {
                check_unpacked(axis, &distinct.levels).map(|()| (own_unit, None))?
            }
            (None, Unit::Months) => (own_unit, None),
            (None, Unit::Seconds(_)) => (natural_unit(&distinct.levels), None),
        };
        let count = |&value: &f64| unit.count(value, distinct.levels[0]);
        let counted = Vec::from_iter(distinct.levels.iter().map(count));
        let spacing = match step {
            Some(step) => Spacing::given(&counted, step),
            None => Spacing::find(&counted),
        };
        let spacing = spacing.map_err(|fault| match fault {
            Irregular::Stray { index, step } => {
                let (value, step) = (unit.label(distinct.levels[index]), unit.describe(step));
                let problem = format!(
                    "{value} in the column `{}` is not on a grid with steps of {step}; \
                     correct it, or set a finer `step =`",
                    axis.column
                );
                frame.error(distinct.first_row_of(index), problem)
            }
            Irregular::Scattered { fine } => scattered(axis, fine.map(|step| unit.describe(step))),
        })?;

        // Values that differ by rounding share a step.
        let (mut steps, mut values, mut codes) = (Vec::new(), Vec::new(), Vec::new());
        for (&count, &value) in spacing.counts.iter().zip(&distinct.levels) {
            if steps.last() != Some(&count) {
                steps.push(count);
                values.push(value);
            }
            codes.push(steps.len() as u32 - 1);
        }
        let grid = Self {
            axis: axis.clone(),
            steps,
            values,
            unit,
            step: spacing.step,
            slack: spacing.slack,
        };
        Ok((grid, distinct.spread(&codes, 0)))
    }

    /// The number of steps from the first to the last, with both.
    pub fn span(&self) -> i64 {
        self.steps[self.steps.len() - 1] + 1
    }

    /// Refuses to fill in the steps without a row if a stray value would make far too many.
    pub fn check_filled(&self) -> Result<()> {
        let (steps, span) = (&self.steps, self.span());
        if span <= ALWAYS_FILLED.max(MOST_DILUTION * steps.len() as i64) {
            return Ok(());
        }
        let widest = (1..steps.len()).max_by_key(|&index| steps[index] - steps[index - 1]);
        let [from, to] =
            [1, 0].map(|back| self.unit.label(self.values[widest.unwrap_or(1) - back]));
        Err(self.axis.column.error(format!(
            "the {} values of `{}` would make a grid of {span} steps of {}, with nothing \
             between {from} and {to}; \
             correct any stray value, or use `ar1`, for which gaps cost nothing",
            steps.len(),
            self.axis.column,
            self.unit.describe(self.step)
        )))
    }

    /// The step of each row of `frame`, which has a fraction if the row is off the grid.
    pub fn locate(&self, frame: &Frame) -> Result<Vec<f64>> {
        self.locate_column(&self.axis.column, frame)
    }

    /// The same for another `column` in the same units.
    pub fn locate_column(&self, column: &Syntax, frame: &Frame) -> Result<Vec<f64>> {
        let locate = |value: f64| {
            // A rounded step drifts, so the count starts from the nearest earlier value.
            let from = self.values.partition_point(|&own| own <= value).max(1) - 1;
            let [start, end] =
                [self.values[from], value].map(|own| self.unit.count(own, self.values[from]));
            let steps = (end - start) / self.step;
            let is_whole = (steps - steps.round()).abs() <= self.slack;
            self.steps[from] as f64 + if is_whole { steps.round() } else { steps }
        };
        Ok(values(column, frame)?.0.into_iter().map(locate).collect())
    }

    /// The column's values at these `steps`.
    pub fn coordinate(&self, steps: impl Iterator<Item = i64>) -> Coordinate {
        let value = |step: i64| {
            let from = self.steps.partition_point(|&own| own <= step).max(1) - 1;
            match step - self.steps[from] {
                0 => self.values[from],
                ahead => (self.unit).advance(self.values[from], ahead as f64 * self.step),
            }
        };
        let kind = match self.unit {
            Unit::Numbers => Values::Numbers,
            _ => Values::Times,
        };
        Coordinate::new(&self.axis.column, kind(steps.map(value).collect()))
    }

    /// Such as "year from 1871 to 1970 in steps of 1".
    pub fn description(&self) -> String {
        let [first, last] = [0, self.values.len() - 1].map(|at| self.unit.label(self.values[at]));
        let (column, step) = (&self.axis.column, self.unit.describe(self.step));
        format!("{column} from {first} to {last} in steps of {step}")
    }
}

/// The column's values, with the unit in which a plain `step` counts.
fn values(column: &Syntax, frame: &Frame) -> Result<(Vec<f64>, Unit)> {
    Ok(match &*frame.position_along(column)? {
        Cells::Times(times) if times.counts_months => (times.local.clone(), Unit::Months),
        Cells::Times(times) => (frame.seconds(times, column)?, Unit::Seconds(DAY)),
        numbers => (numbers.values().to_vec(), Unit::Numbers),
    })
}

fn check_unpacked(axis: &Axis, ascending: &[f64]) -> Result<()> {
    let column = &axis.column;
    let Some((kind, forms)) = packed_calendar(ascending) else {
        return Ok(());
    };
    let calls = Vec::from_iter(
        forms
            .iter()
            .map(|form| format!("`as.Date({column}, \"{form}\")`")),
    );
    let cure = Some(calls.join(" or ")).filter(|calls| !calls.is_empty());
    Err(column.error(format!(
        "these numbers look like {kind}, whose differences are not their gaps; if they are, write {}, and if not, set `step =`",
        cure.unwrap_or("them like 2020-01-31 23:30".into())
    )))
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
