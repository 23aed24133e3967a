//! Means with their intervals along an axis, over any data.

use anyhow::Result;
use plotters::prelude::*;

use crate::QUANTILE;
use crate::page::{Area, Axis, COLOURS, INK, chart};

/// A band has at most this many segments, each spanning all its points' intervals.
const SEGMENTS: usize = 2000;

/// More dots than this show nothing new, so they are thinned.
const MOST_DOTS: usize = 50_000;

#[derive(Clone, Copy)]
pub struct Point {
    pub across: f64,
    pub mean: f64,
    /// Those of the 95% interval.
    pub ends: [f64; 2],
    /// Not a number if there is no datum.
    pub observed: f64,
}

impl Point {
    pub fn normal(across: f64, mean: f64, sd: f64) -> Self {
        let (ends, observed) = ([mean - QUANTILE * sd, mean + QUANTILE * sd], f64::NAN);
        Self {
            across,
            mean,
            ends,
            observed,
        }
    }
}

pub struct Bands {
    across: Axis,
    /// Each sorted along the axis.
    lines: Vec<Vec<Point>>,
}

impl Bands {
    pub fn along(across: Axis, lines: Vec<Vec<Point>>) -> Self {
        Self { across, lines }
    }

    /// The points in the order of their means.
    pub fn ranked(title: &str, mut points: Vec<Point>) -> Self {
        points.sort_by(|a, b| a.mean.total_cmp(&b.mean));
        (1..)
            .zip(&mut points)
            .for_each(|(rank, point)| point.across = f64::from(rank));
        Self::along(
            Axis::over([1.0, points.len() as f64]).titled(title),
            vec![points],
        )
    }

    pub fn draw(&self, area: &Area<'_>) -> Result<()> {
        let ends = |point: &Point| point.ends;
        let all = self.lines.iter().flatten();
        let up = Axis::over(
            all.clone()
                .flat_map(ends)
                .chain(all.clone().map(|point| point.observed)),
        )
        .padded(0.03);
        let across = self.across.clone().padded(0.01);
        let mut chart = chart(area, &across, &up)?;
        let at = |point: &Point, height: f64| (across.place(point.across), up.place(height));
        let data: Vec<_> = all
            .filter(|point| point.observed.is_finite())
            .map(|point| at(point, point.observed))
            .collect();
        chart.draw_series(dots(&data))?;
        let lines = self
            .lines
            .iter()
            .map(|line| line.iter().copied().filter(|point| point.mean.is_finite()));
        for (line, colour) in lines
            .map(Vec::from_iter)
            .filter(|line| !line.is_empty())
            .zip(COLOURS.iter().cycle())
        {
            let segments = line.chunks(line.len().div_ceil(SEGMENTS).max(1));
            let edge = |side: usize, pick: fn(f64, f64) -> f64| {
                segments.clone().map(move |points| {
                    at(
                        &points[0],
                        points
                            .iter()
                            .map(|point| ends(point)[side])
                            .fold(f64::NAN, pick),
                    )
                })
            };
            let outline: Vec<_> = edge(0, f64::min).chain(edge(1, f64::max).rev()).collect();
            chart.draw_series([Polygon::new(outline, colour.mix(0.25))])?;
            let mean = |points: &[Point]| {
                at(
                    &points[0],
                    points
                        .iter()
                        .map(|point| point.mean / points.len() as f64)
                        .sum(),
                )
            };
            chart.draw_series([PathElement::new(
                segments.clone().map(mean).collect::<Vec<_>>(),
                colour.stroke_width(2),
            )])?;
        }
        Ok(())
    }
}

/// Dots that are smaller and fainter the more there are.
pub fn dots(places: &[(f64, f64)]) -> impl Iterator<Item = Circle<(f64, f64), u32>> {
    let (radius, opacity) = match places.len() {
        ..1_000 => (4, 0.6),
        1_000..10_000 => (2, 0.4),
        _ => (1, 0.2),
    };
    let shown = places
        .iter()
        .step_by(places.len().div_ceil(MOST_DOTS).max(1));
    shown.map(move |&place| Circle::new(place, radius, INK.mix(opacity).filled()))
}
