//! Counting the steps between numbers that lie on a grid, perhaps after rounding.

use num_integer::Integer;

/// A gap may miss a whole number of steps by this part of a step, as the middles of months do.
const JITTER: f64 = 0.05;

/// A step may itself be rounded, by this part.
const DRIFT: f64 = 1e-3;

/// A step that no gap shows is believed only if the median gap is at most so many steps.
const SPARSEST_DECIMALS: i64 = 10;
const SPARSEST_INTEGERS: i64 = 400;

/// Beyond this many steps, `f64` cannot count them.
const MOST_STEPS: f64 = 1e15;

/// The place of each value on a grid that starts at the first.
#[derive(Debug, PartialEq)]
pub(super) struct Spacing {
    pub step: f64,
    pub counts: Vec<i64>,
    /// The part of a step by which a value may miss the grid.
    pub slack: f64,
}

#[derive(Debug, PartialEq)]
pub(super) enum Irregular {
    /// The value at `index` is off the grid of this `step`, on which the others lie.
    Stray { index: usize, step: f64 },
    /// There is no grid, unless it is one of a very `fine` step.
    Scattered { fine: Option<f64> },
}

impl Spacing {
    /// The common spacing of distinct, ascending `values`.
    pub fn find(values: &[f64]) -> Result<Self, Irregular> {
        let unit = last_digit(values);
        let exact = unit.map(|unit| Self::exact(values, unit));
        let is_plain = |exact: &Self| values.len() < 2 || gaps(&exact.counts).any(|gap| gap == 1);
        if !exact.as_ref().is_some_and(is_plain)
            && let Some(rounded) = Self::rounded(values, unit)
        {
            return Ok(rounded);
        }
        let exact = exact.ok_or(Irregular::Scattered { fine: None })?;
        let median = median_gap(&exact.counts);
        if let Some(index) = exact.stray(median) {
            let step = exact.step * median as f64;
            return Err(Irregular::Stray { index, step });
        }
        let sparsest = if unit == Some(1.0) {
            SPARSEST_INTEGERS
        } else {
            SPARSEST_DECIMALS
        };
        match median <= sparsest {
            true => Ok(exact),
            false => Err(Irregular::Scattered {
                fine: Some(exact.step),
            }),
        }
    }

    /// The places of distinct, ascending `values` on a grid of the user's `step`.
    pub fn given(values: &[f64], step: f64) -> Result<Self, Irregular> {
        let slack = match last_digit(values) {
            Some(1.0) => JITTER.min(0.99 / step),
            unit => slack(unit, step),
        };
        let mut counts = vec![0];
        for (index, pair) in (1..).zip(values.windows(2)) {
            let (gap, total) = ((pair[1] - pair[0]) / step, (pair[1] - values[0]) / step);
            let count = counts[index - 1] as f64 + gap.round();
            let misses = |steps: f64, whole: f64| (steps - whole).abs() > slack + DRIFT * whole;
            if misses(gap, gap.round()) || misses(total, count) || count > MOST_STEPS {
                return Err(Irregular::Stray { index, step });
            }
            counts.push(count as i64);
        }
        Ok(Self {
            step,
            counts,
            slack,
        })
    }

    fn exact(values: &[f64], unit: f64) -> Self {
        let units = values
            .iter()
            .map(|value| ((value - values[0]) / unit).round() as i64);
        let divisor = units
            .clone()
            .fold(0, |divisor, units| units.gcd(&divisor))
            .max(1);
        Self {
            step: divisor as f64 * unit,
            counts: units.map(|units| units / divisor).collect(),
            slack: DRIFT,
        }
    }

    /// The grid whose step is about the smallest gap, if every gap is near a multiple of it.
    fn rounded(values: &[f64], unit: Option<f64>) -> Option<Self> {
        let gaps = values.windows(2).map(|pair| pair[1] - pair[0]);
        let noise = 1e-12 * magnitude(values);
        let mut ascending: Vec<_> = gaps.clone().filter(|&gap| gap > noise).collect();
        ascending.sort_by(f64::total_cmp);
        let (mut step, mut length, mut count) = (*ascending.first().unwrap_or(&1.0), 0.0, 0.0);
        for gap in ascending {
            (length, count) = (length + gap, count + (gap / step).round());
            step = length / count;
        }
        // Small whole numbers are exact: 0, 10 and 21 have gaps of 10 and 11.
        let least = unit.map_or(0.0, |unit| if unit == 1.0 { 100.0 } else { 5.0 * unit });
        let slack = slack(unit, step);
        let mut counts = vec![0];
        for steps in gaps.map(|gap| gap / step) {
            if (steps - steps.round()).abs() > slack || step < least || count > MOST_STEPS {
                return None;
            }
            counts.push(counts[counts.len() - 1] + steps.round() as i64);
        }
        Some(Self {
            step,
            counts,
            slack,
        })
    }

    /// A value off the grid of so many `steps`, if nine in ten lie on it.
    fn stray(&self, steps: i64) -> Option<usize> {
        let mut phases: Vec<_> = self.counts.iter().map(|count| count % steps).collect();
        let common = *phases.select_nth_unstable(self.counts.len() / 2).1;
        let mut strays = (0..phases.len()).filter(|&index| self.counts[index] % steps != common);
        let first = strays.next()?;
        (10 * (1 + strays.count()) <= phases.len()).then_some(first)
    }
}

fn gaps(counts: &[i64]) -> impl Iterator<Item = i64> {
    let all = counts.windows(2).map(|pair| pair[1] - pair[0]);
    all.filter(|&gap| gap > 0)
}

/// The usual number of steps from one of `counts` to the next, where that is later.
pub(super) fn median_gap(counts: &[i64]) -> i64 {
    let mut gaps: Vec<_> = gaps(counts).collect();
    match gaps.len() {
        0 => 1,
        len => *gaps.select_nth_unstable((len - 1) / 2).1,
    }
}

/// How far from a whole number of steps a gap may be, between values rounded to `unit`.
fn slack(unit: Option<f64>, step: f64) -> f64 {
    unit.map_or(JITTER, |unit| (0.95 * unit / step).clamp(JITTER, 0.25))
}

fn magnitude(ascending: &[f64]) -> f64 {
    ascending[0].abs().max(ascending[ascending.len() - 1].abs())
}

/// The worth of the last decimal place that the `values` use, unless they use nearly all.
pub(super) fn last_digit(values: &[f64]) -> Option<f64> {
    let magnitude = magnitude(values);
    let scales = std::iter::successors(Some(1.0), |scale| Some(scale * 10.0));
    let mut scales =
        scales.take_while(|&scale| scale * magnitude < if scale == 1.0 { 4e18 } else { 1e13 });
    let is_whole = |&scale: &f64| {
        let noise = (1e-12 * magnitude * scale).min(1e-3);
        values
            .iter()
            .all(|value| (value * scale - (value * scale).round()).abs() <= noise)
    };
    scales.find(is_whole).map(f64::recip)
}
