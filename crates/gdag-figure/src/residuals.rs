//! Quantile residuals against the fitted values, and against the normal distribution.

use std::f64::consts::SQRT_2;

use anyhow::Result;
use plotters::prelude::*;
use statrs::function::erf::erf_inv;

use crate::Panel;
use crate::bands::dots;
use crate::page::{Area, Axis, COLOURS, chart};

/// A quantile plot thins its middle to about so many dots, and keeps as many in its tails.
const QUANTILES: usize = 400;

pub fn panels(means: &[f64], residuals: &[f64]) -> [Panel; 2] {
    let pairs = means.iter().copied().zip(residuals.iter().copied());
    let pairs = Vec::from_iter(pairs.filter(|pair| pair.1.is_finite()));
    let mut sorted = Vec::from_iter(pairs.iter().map(|pair| pair.1));
    sorted.sort_by(f64::total_cmp);
    [
        Panel::new("Quantile residuals", move |area| scatter(area, &pairs)),
        Panel::new("Residuals against normal quantiles", move |area| {
            quantiles(area, &sorted)
        }),
    ]
}

fn scatter(area: &Area<'_>, pairs: &[(f64, f64)]) -> Result<()> {
    let across = Axis::over(pairs.iter().map(|pair| pair.0))
        .padded(0.02)
        .titled("fitted value");
    let up = Axis::over(pairs.iter().flat_map(|pair| [pair.1, -pair.1])).padded(0.03);
    let mut chart = chart(area, &across, &up)?;
    let places: Vec<_> = pairs
        .iter()
        .map(|&(mean, residual)| (across.place(mean), up.place(residual)))
        .collect();
    chart.draw_series(dots(&places))?;
    chart.draw_series([PathElement::new(
        [(across.range.start, 0.0), (across.range.end, 0.0)],
        COLOURS[0].stroke_width(2),
    )])?;
    Ok(())
}

fn quantiles(area: &Area<'_>, sorted: &[f64]) -> Result<()> {
    let (count, stride) = (sorted.len(), sorted.len().div_ceil(QUANTILES).max(1));
    let is_shown = |&rank: &usize| rank % stride == 0 || rank.min(count - rank) < QUANTILES / 2;
    let normal = |rank: usize| SQRT_2 * erf_inv((2 * rank + 1) as f64 / count as f64 - 1.0);
    let pairs = Vec::from_iter(
        (0..count)
            .filter(is_shown)
            .map(|rank| (normal(rank), sorted[rank])),
    );
    let across = Axis::over(pairs.iter().map(|pair| pair.0))
        .padded(0.03)
        .titled("normal quantile");
    let up = Axis::over(pairs.iter().flat_map(|pair| [pair.0, pair.1])).padded(0.03);
    let mut chart = chart(area, &across, &up)?;
    let at = |&(x, y): &(f64, f64)| (across.place(x), up.place(y));
    let diagonal = pairs
        .first()
        .into_iter()
        .chain(pairs.last())
        .map(|pair| at(&(pair.0, pair.0)));
    chart.draw_series([PathElement::new(
        Vec::from_iter(diagonal),
        COLOURS[0].stroke_width(2),
    )])?;
    chart.draw_series(dots(&Vec::from_iter(pairs.iter().map(at))))?;
    Ok(())
}
