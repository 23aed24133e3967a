//! Colours for the values of a map.

use anyhow::Result;
use colorous::Gradient;
use plotters::prelude::*;

use super::{Area, Axis, FAINT_INK, label};

const MISSING: RGBColor = RGBColor(206, 208, 212);

/// Colours along an axis, and grey for a missing value.
pub struct Palette {
    axis: Axis,
    gradient: Gradient,
    reversed: bool,
}

impl Palette {
    /// From the least of `values` to the greatest.
    pub fn spanning(
        values: impl IntoIterator<Item = f64>,
        gradient: Gradient,
        reversed: bool,
    ) -> Self {
        Self {
            axis: Axis::over(values),
            gradient,
            reversed,
        }
    }

    /// That of `value`, or of the nearer end.
    pub fn colour(&self, value: f64) -> RGBColor {
        if value.is_nan() {
            return MISSING;
        }
        let (low, high) = (self.axis.range.start, self.axis.range.end);
        let place = ((self.axis.place(value) - low) / (high - low)).clamp(0.0, 1.0);
        let colour = self
            .gradient
            .eval_continuous(if self.reversed { 1.0 - place } else { place });
        RGBColor(colour.r, colour.g, colour.b)
    }

    /// Draws the key: a bar 24 pixels wide, and its ticks.
    pub fn draw_bar(&self, area: &Area<'_>) -> Result<()> {
        const BANDS: u32 = 256;
        let (low, high) = (self.axis.range.start, self.axis.range.end);
        let mut chart = ChartBuilder::on(area)
            .right_y_label_area_size(area.dim_in_pixel().0 - 24)
            .build_cartesian_2d(0.0..1.0, low..high)?;
        chart
            .configure_mesh()
            .disable_mesh()
            .axis_style(FAINT_INK)
            .label_style(label(26))
            .y_labels(6)
            .y_label_formatter(&|&place| format!(" {}", self.axis.tick(place).replace('-', "−")))
            .draw()?;
        let level = |band| low + (high - low) * f64::from(band) / f64::from(BANDS);
        chart.draw_series((0..BANDS).map(|band| {
            let corners = [(0.0, level(band)), (1.0, level(band + 1))];
            Rectangle::new(corners, self.colour(self.axis.value(level(band))).filled())
        }))?;
        Ok(())
    }
}
