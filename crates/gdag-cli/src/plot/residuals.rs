//! Residuals against fitted values, and their distribution.

use std::f64::consts::TAU;

use anyhow::Result;
use plotters::prelude::*;

use super::Panel;
use super::bands::dots;
use crate::figure::{Area, Axis, COLOURS, chart};

pub(super) fn panels(response: &[f64], means: &[f64]) -> [Panel; 2] {
    let pairs = means
        .iter()
        .zip(response)
        .map(|(&mean, observed)| (mean, observed - mean));
    let pairs: Vec<_> = pairs.filter(|pair| pair.1.is_finite()).collect();
    let residuals: Vec<f64> = pairs.iter().map(|pair| pair.1).collect();
    [
        Panel::new("Residuals", move |area| scatter(area, &pairs)),
        Panel::new("Residuals beside a normal curve", move |area| {
            histogram(area, &residuals)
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

fn histogram(area: &Area<'_>, residuals: &[f64]) -> Result<()> {
    let across = Axis::over(residuals.iter().flat_map(|&residual| [residual, -residual]))
        .padded(0.03)
        .titled("residual");
    let (count, places) = (
        residuals.len() as f64,
        residuals.iter().map(|&residual| across.place(residual)),
    );
    let mut counts = vec![0.0; (3.0 * count.cbrt()).clamp(5.0, 100.0) as usize];
    let (bins, low) = (counts.len(), across.range.start);
    let width = (across.range.end - low) / bins as f64;
    places
        .clone()
        .for_each(|place| counts[(((place - low) / width) as usize).min(bins - 1)] += 1.0);
    let variance =
        (places.map(|place| place * place).sum::<f64>() / count).max(width * width / 100.0);
    let expected = |place: f64| {
        count * width * (-place * place / (2.0 * variance)).exp() / (TAU * variance).sqrt()
    };
    let up = Axis::over(counts.iter().copied().chain([0.0, expected(0.0)]));
    let mut chart = chart(area, &across, &up)?;
    let edge = |bin: f64| low + bin * width;
    let bar = |(bin, &count): (usize, &f64)| {
        Rectangle::new(
            [
                (edge(bin as f64), 0.0),
                (edge(bin as f64 + 0.95), up.place(count)),
            ],
            COLOURS[0].mix(0.4).filled(),
        )
    };
    chart.draw_series(counts.iter().enumerate().map(bar))?;
    let curve = (0..=8 * bins)
        .map(|step| edge(step as f64 / 8.0))
        .map(|place| (place, up.place(expected(place))));
    chart.draw_series([PathElement::new(
        curve.collect::<Vec<_>>(),
        COLOURS[5].stroke_width(2),
    )])?;
    Ok(())
}
