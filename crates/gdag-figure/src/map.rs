//! Values over a plane, with a true aspect: a raster if they lie on a grid, and otherwise dots.

use anyhow::Result;
use colorous::{INFERNO, RED_BLUE, VIRIDIS};
use gdag_formula::{Coordinate, Values};
use plotters::prelude::*;

use crate::page::{Area, Axis, FAINT_INK, Palette, chart};
use crate::{Panel, axis, numbers};

/// Points are on a grid if they fill at least one in so many of the crossings of their lines.
const SPARSEST_GRID: usize = 4;

/// A scale leaves out this share of the values at each end, which could take all of its colours.
const TRIMMED: f64 = 0.01;

/// The pixels of the key.
const KEY: u32 = 130;

pub struct Map {
    axes: [Axis; 2],
    /// The length of a unit across, in units up. There is none if the two are of different kinds.
    aspect: Option<f64>,
    cells: Vec<([f64; 2], f64)>,
}

impl Map {
    /// Each cell has an index into each of the `coordinates`, and a value.
    pub fn new(
        coordinates: [&Coordinate; 2],
        is_geographic: bool,
        cells: impl Iterator<Item = ([usize; 2], f64)>,
    ) -> Self {
        let [xs, ys] = coordinates.map(|own| numbers(own).unwrap_or_default());
        let mut cells = Vec::from_iter(cells.map(|([i, j], value)| ([xs[i], ys[j]], value)));
        if is_geographic {
            join_at_date_line(&mut cells);
        }
        let axes = [0, 1].map(|own| axis(coordinates[own], cells.iter().map(|cell| cell.0[own])));
        let latitude = axes[1].value((axes[1].range.start + axes[1].range.end) / 2.0);
        let aspect = if is_geographic {
            latitude.to_radians().cos()
        } else {
            1.0
        };
        let has_times = coordinates
            .iter()
            .any(|own| matches!(own.values, Values::Times(_)));
        let shape = aspect * axes[0].span() / axes[1].span();
        Self {
            aspect: (!has_times && (0.05..20.0).contains(&shape)).then_some(aspect),
            axes,
            cells,
        }
    }

    pub fn levels(values: Vec<f64>) -> Palette {
        Palette::spanning(ends(values), VIRIDIS, false)
    }

    pub fn spreads(values: Vec<f64>) -> Palette {
        Palette::spanning(ends(values), INFERNO, false)
    }

    pub fn deviations(values: Vec<f64>) -> Palette {
        Palette::spanning(
            ends(values).into_iter().flat_map(|end| [end, -end]),
            RED_BLUE,
            true,
        )
    }

    pub fn panel(self, title: String, palette: Palette) -> Panel {
        let [across, up] = &self.axes;
        Panel {
            shape: Some(
                self.aspect
                    .map_or(1.0, |aspect| aspect * across.span() / up.span()),
            ),
            ..Panel::new(title, move |area| self.draw(area, &palette))
        }
    }

    fn draw(&self, area: &Area<'_>, palette: &Palette) -> Result<()> {
        let [columns, rows] = [0, 1].map(|axis| self.lines(axis));
        let is_grid = columns.len().saturating_mul(rows.len()) <= SPARSEST_GRID * self.cells.len();
        let padded = |axis: usize, lines: &[f64]| {
            let share = if is_grid {
                0.5 / (lines.len().max(2) - 1) as f64
            } else {
                0.03
            };
            self.axes[axis].clone().padded(share)
        };
        let (across, up) = (padded(0, &columns), padded(1, &rows));
        let (map, key) = self.frame(area, [&across, &up]);
        palette.draw_bar(&key.margin(0, across.room()[0], 18, 0))?;
        let mut chart = chart(&map, &across, &up)?;
        let at = |[x, y]: [f64; 2]| (across.place(x), up.place(y));
        if is_grid {
            let (columns, rows) = (Edges::new(columns), Edges::new(rows));
            chart.draw_series(self.cells.iter().map(|&([x, y], value)| {
                let ([left, right], [low, high]) = (columns.around(x), rows.around(y));
                Rectangle::new(
                    [at([left, low]), at([right, high])],
                    palette.colour(value).filled(),
                )
            }))?;
            return Ok(());
        }
        let radius = (150.0 / (self.cells.len() as f64).sqrt()).clamp(2.0, 12.0) as u32;
        let dot =
            |&(place, value): &_| Circle::new(at(place), radius, palette.colour(value).filled());
        chart.draw_series(self.cells.iter().map(dot))?;
        let outlines = self.cells.iter().filter(|_| radius > 4);
        chart.draw_series(outlines.map(|cell| Circle::new(at(cell.0), radius, FAINT_INK)))?;
        Ok(())
    }

    /// The largest part of `area` that gives the map its aspect, and the part for the key beside it.
    fn frame<'a>(&self, area: &Area<'a>, [across, up]: [&Axis; 2]) -> (Area<'a>, Area<'a>) {
        let (room, size) = ((10 + up.room()[1], across.room()[0]), area.dim_in_pixel());
        let (mut width, mut height) =
            (f64::from(size.0 - KEY - room.0), f64::from(size.1 - room.1));
        if let Some(shape) = self.aspect.map(|aspect| aspect * across.span() / up.span()) {
            (width, height) = (width.min(height * shape), height.min(width / shape));
        }
        let (map, rest) = area.split_horizontally(room.0 + width as u32);
        (
            map.split_vertically(room.1 + height as u32).0,
            rest.split_horizontally(KEY).0,
        )
    }

    /// The distinct coordinates along an `axis`, ascending.
    fn lines(&self, axis: usize) -> Vec<f64> {
        let mut distinct = Vec::from_iter(self.cells.iter().map(|cell| cell.0[axis]));
        distinct.sort_unstable_by(f64::total_cmp);
        let rounding = 1e-6 * self.axes[axis].span();
        distinct.dedup_by(|later, earlier| *later - *earlier <= rounding);
        distinct
    }
}

/// The lines of a grid, whose cells reach half way to the next line but do not cross a gap.
struct Edges {
    lines: Vec<f64>,
    widest: f64,
}

impl Edges {
    fn new(lines: Vec<f64>) -> Self {
        let mut gaps = Vec::from_iter(lines.windows(2).map(|pair| pair[1] - pair[0]));
        gaps.sort_by(f64::total_cmp);
        let widest = gaps
            .get(gaps.len() / 2)
            .map_or(f64::MAX, |usual| 1.4 * usual);
        Self { lines, widest }
    }

    fn around(&self, value: f64) -> [f64; 2] {
        let at = self.lines.partition_point(|&line| line <= value).max(1) - 1;
        let gap =
            |other: Option<&f64>| other.map_or(f64::MAX, |other| (other - self.lines[at]).abs());
        let gaps = [
            gap(self.lines.get(at.wrapping_sub(1))),
            gap(self.lines.get(at + 1)),
        ];
        let [below, above] = gaps.map(|gap| {
            if gap > self.widest {
                self.widest / 1.4
            } else {
                gap
            }
        });
        [self.lines[at] - below / 2.0, self.lines[at] + above / 2.0]
    }
}

/// Counts longitudes on past 180 where that keeps a region in one piece.
fn join_at_date_line(cells: &mut [([f64; 2], f64)]) {
    let span = |turn: fn(f64) -> f64| Axis::over(cells.iter().map(|cell| turn(cell.0[0]))).span();
    if span(|east| east.rem_euclid(360.0)) < 0.75 * span(|east| east) {
        cells
            .iter_mut()
            .for_each(|cell| cell.0[0] = cell.0[0].rem_euclid(360.0));
    }
}

fn ends(mut values: Vec<f64>) -> Vec<f64> {
    values.retain(|value| value.is_finite());
    values.sort_by(f64::total_cmp);
    let skipped = (TRIMMED * values.len() as f64) as usize;
    let mut kept = values.into_iter().skip(skipped);
    Vec::from_iter(kept.next().into_iter().chain(kept.nth_back(skipped)))
}
