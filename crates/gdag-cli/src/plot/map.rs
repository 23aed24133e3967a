//! Values over a plane: cells if they lie on a grid, and otherwise dots.

use anyhow::Result;
use plotters::prelude::*;

use crate::figure::{Area, Axis, FAINT_INK, Palette, chart};

/// Points are on a grid if they fill at least one in so many of its cells.
const SPARSEST_GRID: usize = 4;

pub struct Map {
    pub axes: [Axis; 2],
    pub places: Vec<[f64; 2]>,
    pub values: Vec<f64>,
    pub palette: Palette,
}

impl Map {
    pub fn draw(&self, area: &Area<'_>) -> Result<()> {
        let (map, bar) = area.split_horizontally(area.dim_in_pixel().0 - 130);
        self.palette.draw_bar(&bar.margin(0, 70, 18, 0))?;
        let [columns, rows] = [0, 1].map(|axis| self.lines(axis));
        let is_grid = columns.saturating_mul(rows) <= SPARSEST_GRID * self.places.len();
        let margin = |lines: usize| {
            if is_grid {
                0.5 / (lines.max(2) - 1) as f64
            } else {
                0.03
            }
        };
        let (across, up) = (
            self.axes[0].clone().padded(margin(columns)),
            self.axes[1].clone().padded(margin(rows)),
        );
        let mut chart = chart(&map, &across, &up)?;
        let cells = self.places.iter().zip(&self.values);
        let cells = cells.map(|(&[x, y], &value)| {
            (
                (across.place(x), up.place(y)),
                self.palette.colour(value).filled(),
            )
        });
        if is_grid {
            // Cells overlap a little, so that rounded coordinates leave no seams.
            let half = |axis: &Axis, lines: usize| {
                (axis.range.end - axis.range.start) * (0.5 / lines as f64 + 1e-3)
            };
            let (dx, dy) = (half(&across, columns), half(&up, rows));
            chart.draw_series(cells.map(|((x, y), colour)| {
                Rectangle::new([(x - dx, y - dy), (x + dx, y + dy)], colour)
            }))?;
        } else {
            let radius = (150.0 / (self.places.len() as f64).sqrt()).clamp(2.0, 12.0) as u32;
            let outlines = cells.clone().filter(|_| radius > 4);
            chart.draw_series(cells.map(|(place, colour)| Circle::new(place, radius, colour)))?;
            chart.draw_series(outlines.map(|(place, _)| Circle::new(place, radius, FAINT_INK)))?;
        }
        Ok(())
    }

    /// The number of lines along an `axis` of the coarsest even grid that holds the places.
    fn lines(&self, axis: usize) -> usize {
        let mut distinct: Vec<f64> = self.places.iter().map(|place| place[axis]).collect();
        distinct.sort_unstable_by(f64::total_cmp);
        distinct.dedup();
        let step = distinct
            .windows(2)
            .map(|pair| pair[1] - pair[0])
            .fold(f64::INFINITY, f64::min);
        let span = distinct.last().unwrap_or(&0.0) - distinct.first().unwrap_or(&0.0);
        ((span / step).round() as usize).saturating_add(1)
    }
}
