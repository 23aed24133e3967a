//! Axes that take numbers of any size, and times.

use std::ops::Range;

use anyhow::Result;
use gdag_formula::Values;
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;

use super::{Area, Canvas, FAINT_INK, label};

const HOUR: f64 = 3600.0;
const DAY: f64 = 24.0 * HOUR;
const YEAR: f64 = 365.2425 * DAY;

/// The characters of a user's name that a figure shows.
const LONGEST_NAME: usize = 40;

/// An area with axes.
pub type Chart<'a, 'b> = ChartContext<'a, Canvas<'b>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;

/// A chart's own coordinates count in `unit`s, since plotters finds no ticks on an axis of tiny
/// numbers, and overflows on one of huge numbers.
#[derive(Clone)]
pub struct Axis {
    /// In the chart's coordinates.
    pub range: Range<f64>,
    unit: f64,
    ticks: Ticks,
    title: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Ticks {
    None,
    Numbers,
    Times,
    Months,
    Years,
}

impl Axis {
    /// An axis over the finite `values`.
    pub fn over(values: impl IntoIterator<Item = f64>) -> Self {
        let finite = values.into_iter().filter(|value| value.is_finite());
        let (low, high) = finite.fold((f64::MAX, f64::MIN), |(low, high), value| {
            (low.min(value), high.max(value))
        });
        let (low, high) = if low <= high { (low, high) } else { (0.0, 0.0) };
        let largest = low.abs().max(high.abs());
        let unit = if largest.is_normal() {
            10f64.powf(largest.log10().floor())
        } else {
            1.0
        };
        let (low, high) = (low / unit, high / unit);
        let margin = if high - low > 1e-9 { 0.0 } else { 0.1 };
        Self {
            range: low - margin..high + margin,
            unit,
            ticks: Ticks::Numbers,
            title: String::new(),
        }
    }

    /// The same axis, for seconds since 1970.
    pub fn of_times(self) -> Self {
        let (low, high) = (self.range.start * self.unit, self.range.end * self.unit);
        let (unit, ticks) = match high - low {
            span if span > 6.0 * YEAR => (YEAR, Ticks::Years),
            span if span > YEAR / 2.0 => (YEAR / 12.0, Ticks::Months),
            span if span > 6.0 * DAY => (DAY, Ticks::Times),
            _ => (HOUR, Ticks::Times),
        };
        Self {
            range: low / unit..high / unit,
            unit,
            ticks,
            ..self
        }
    }

    /// The same axis, bare.
    pub fn without_ticks(self) -> Self {
        Self {
            ticks: Ticks::None,
            ..self
        }
    }

    /// The same axis, with a name.
    pub fn titled(self, title: &str) -> Self {
        Self {
            title: shortened(title),
            ..self
        }
    }

    /// Widens each end by this share.
    pub fn padded(self, share: f64) -> Self {
        let margin = share * (self.range.end - self.range.start);
        Self {
            range: self.range.start - margin..self.range.end + margin,
            ..self
        }
    }

    /// Its length in the values' own units.
    pub fn span(&self) -> f64 {
        self.value(self.range.end - self.range.start)
    }

    /// The pixels that its ticks and title take, as the horizontal axis and as the vertical.
    pub fn room(&self) -> [u32; 2] {
        let wide = if self.ticks == Ticks::Times { 150 } else { 110 };
        [36, wide].map(|ticks| {
            ticks * u32::from(self.ticks != Ticks::None) + 34 * u32::from(!self.title.is_empty())
        })
    }

    /// Where `value` lies in a chart's coordinates.
    pub fn place(&self, value: f64) -> f64 {
        value / self.unit
    }

    /// The value at a `place`.
    pub fn value(&self, place: f64) -> f64 {
        place * self.unit
    }

    /// The label of a tick, without the rounding errors of its spacing.
    pub fn tick(&self, place: f64) -> String {
        let value = if self.ticks == Ticks::Years {
            1970.0 + place
        } else {
            self.value(place)
        };
        let value: f64 = format!("{value:.11e}").parse().unwrap_or(value);
        match self.ticks {
            Ticks::None => String::new(),
            // Months differ in length, so a tick is within days of the start of one.
            Ticks::Months => {
                let middle = Values::Times(vec![((value / DAY).round() + 15.0) * DAY]).label(0);
                middle.rsplit_once('-').unwrap_or_default().0.into()
            }
            Ticks::Times => Values::Times(vec![value]).label(0),
            _ if value == 0.0 || (1e-4..1e7).contains(&value.abs()) => format!("{}", value + 0.0),
            _ => format!("{value:e}"),
        }
    }
}

/// An empty chart with these axes.
pub fn chart<'a, 'b>(area: &'a Area<'b>, across: &Axis, up: &Axis) -> Result<Chart<'a, 'b>> {
    let mut chart = ChartBuilder::on(area)
        .margin_left(if up.ticks == Ticks::None { 40 } else { 10 })
        .x_label_area_size(across.room()[0])
        .y_label_area_size(up.room()[1])
        .build_cartesian_2d(across.range.clone(), up.range.clone())?;
    chart
        .configure_mesh()
        .disable_mesh()
        .axis_style(FAINT_INK)
        .label_style(label(24))
        .x_labels(
            if across.ticks == Ticks::Times { 4 } else { 6 }
                .min(area.dim_in_pixel().0 as usize / 130)
                .max(2),
        )
        .y_labels(5)
        .x_desc(&across.title)
        .y_desc(&up.title)
        .x_label_formatter(&|&place| across.tick(place))
        .y_label_formatter(&|&place| up.tick(place))
        .draw()?;
    Ok(chart)
}

/// A user's `name` on one line, and short enough for a figure.
pub fn shortened(name: &str) -> String {
    shortened_to(name, LONGEST_NAME)
}

/// [`shortened`], to so many characters.
pub fn shortened_to(name: &str, characters: usize) -> String {
    let name = name.replace(char::is_control, " ");
    match name.char_indices().nth(characters) {
        Some((end, _)) => format!("{}…", &name[..end]),
        None => name,
    }
}
