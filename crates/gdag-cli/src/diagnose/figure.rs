//! The trace and the density of each variable, with a colour for each chain.

use std::ops::Range;

use anyhow::Result;
use gdag::sampling::{Draws, Summary, Variable};
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;

use super::density;
use crate::figure::{self, Area, FAINT_INK, heading, label};

const WIDTH: u32 = 1800;
const TRACE_WIDTH: u32 = 1200;
const TITLE_HEIGHT: u32 = 130;
const ROW_HEIGHT: u32 = 270;
/// The characters of a name that fit above its trace.
const LONGEST_NAME: usize = 40;
/// A density leaves out this share of the draws at each end, which could stretch it into a spike.
const TRIMMED: f64 = 0.002;

/// Okabe and Ito's colours, which stay apart for colour-blind readers.
const COLOURS: [RGBColor; 6] = [
    RGBColor(0, 114, 178),
    RGBColor(230, 159, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(86, 180, 233),
    RGBColor(213, 94, 0),
];

type Chart<'a, 'b> =
    ChartContext<'a, BitMapBackend<'b>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;

/// The figure, as the bytes of a PNG file.
pub fn draw(draws: &Draws, summary: &Summary, variables: &[&Variable]) -> Result<Vec<u8>> {
    let height = TITLE_HEIGHT + ROW_HEIGHT * variables.len() as u32;
    figure::png((WIDTH, height), |page| {
        let verdict = match summary.converged() {
            true => "The diagnostics show no problem",
            false => "Not converged",
        };
        let contents = format!(
            "Traces by draw, and densities, with a colour for each chain. Chains: {}. Variables: {} of {}.",
            draws.chains(),
            variables.len(),
            draws.names().len()
        );
        page.draw_text(verdict, &heading(46), (30, 24))?;
        page.draw_text(&contents, &label(28), (30, 76))?;
        let rows = page
            .margin(TITLE_HEIGHT, 0, 0, 0)
            .split_evenly((variables.len(), 1));
        for (row, variable) in rows.iter().zip(variables) {
            let values = draws.variable(&variable.name).unwrap_or_default();
            draw_row(row, variable, &values, draws.length())?;
        }
        Ok(())
    })
}

fn draw_row(row: &Area<'_>, variable: &Variable, values: &[f64], length: usize) -> Result<()> {
    let number = |value: Option<f64>, decimals: usize| match value {
        Some(value) if value >= 1e9 => format!("{value:.0e}"),
        Some(value) => format!("{value:.decimals$}"),
        None => "undefined".into(),
    };
    let (rhat, size) = (number(variable.rhat, 3), number(variable.ess_bulk, 0));
    row.draw_text(&shortened(&variable.name), &heading(32), (30, 6))?;
    let diagnostics = format!("R-hat {rhat}, bulk ESS {size}");
    row.draw_text(&diagnostics, &label(26), (TRACE_WIDTH as i32 + 40, 10))?;
    let finite = values.iter().filter(|value| value.is_finite());
    let Some(largest) = finite.map(|value| value.abs()).reduce(f64::max) else {
        return Ok(row.draw_text("No draws to show", &label(28), (140, 110))?);
    };
    // plotters finds no ticks on an axis of tiny numbers, and overflows on one of huge numbers.
    let unit = match largest.is_normal() {
        true => 10.0_f64.powf(largest.log10().floor()),
        false => 1.0,
    };
    let scaled: Vec<f64> = values.iter().map(|value| value / unit).collect();
    draw_charts(&row.margin(48, 10, 0, 50), &scaled, length, unit)
}

/// The trace and the density of `values`, which are multiples of `unit`.
fn draw_charts(area: &Area<'_>, values: &[f64], length: usize, unit: f64) -> Result<()> {
    let mut sorted: Vec<f64> = values
        .iter()
        .copied()
        .filter(|value| value.is_finite())
        .collect();
    sorted.sort_unstable_by(f64::total_cmp);
    let (left, right) = area.split_horizontally(TRACE_WIDTH);

    let draws = (1.0..length.max(2) as f64, 1.0);
    let mut traces = chart(&left, draws, (span(&sorted, 0.0), Some(unit)))?;
    plot(&mut traces, values.chunks(length).map(outline), 0.6, 1)?;

    let range = span(&sorted, TRIMMED);
    let curves = density::estimate(values.chunks(length), &range);
    let peak = curves
        .iter()
        .flatten()
        .map(|point| point.1)
        .fold(0.0, f64::max);
    let mut densities = chart(&right, (range, unit), (0.0..1.05 * peak, None))?;
    plot(&mut densities, curves.into_iter(), 0.9, 2)
}

/// Each axis comes with the unit of its ticks. Without one, the heights are not labelled.
fn chart<'a, 'b>(
    area: &'a Area<'b>,
    (across, across_unit): (Range<f64>, f64),
    (up, up_unit): (Range<f64>, Option<f64>),
) -> Result<Chart<'a, 'b>> {
    let mut chart = ChartBuilder::on(area)
        .margin_left(if up_unit.is_some() { 10 } else { 40 })
        .x_label_area_size(36)
        .y_label_area_size(if up_unit.is_some() { 130 } else { 0 })
        .build_cartesian_2d(across, up)?;
    chart
        .configure_mesh()
        .disable_mesh()
        .axis_style(FAINT_INK)
        .label_style(label(24))
        .x_labels(6)
        .y_labels(5)
        .x_label_formatter(&|value| tick(value * across_unit))
        .y_label_formatter(&|value| tick(value * up_unit.unwrap_or(1.0)))
        .draw()?;
    Ok(chart)
}

fn plot(
    chart: &mut Chart<'_, '_>,
    lines: impl Iterator<Item = Vec<(f64, f64)>>,
    opacity: f64,
    width: u32,
) -> Result<()> {
    let path = |(line, colour): (_, &RGBColor)| {
        PathElement::new(line, colour.mix(opacity).stroke_width(width))
    };
    chart.draw_series(lines.zip(COLOURS.iter().cycle()).map(path))?;
    Ok(())
}

/// The extremes of the draws under each pixel, which look the same as all of them.
fn outline(chain: &[f64]) -> Vec<(f64, f64)> {
    let run = chain.len().div_ceil(TRACE_WIDTH as usize);
    let extremes = |(index, draws): (usize, &[f64])| {
        let shown = || draws.iter().copied().filter(|draw| draw.is_finite());
        let both = [shown().reduce(f64::min), shown().reduce(f64::max)];
        both.map(|draw| Some(((1 + index * run) as f64, draw?)))
    };
    chain
        .chunks(run)
        .enumerate()
        .flat_map(extremes)
        .flatten()
        .collect()
}

/// The range of the `sorted` draws without a share at each end, wide enough for distinct ticks.
fn span(sorted: &[f64], trimmed: f64) -> Range<f64> {
    let skipped = (trimmed * sorted.len() as f64) as usize;
    let (low, high) = (sorted[skipped], sorted[sorted.len() - 1 - skipped]);
    let margin = if high - low > 1e-9 { 0.0 } else { 0.1 };
    low - margin..high + margin
}

/// A tick's value, without the rounding errors of its spacing.
fn tick(value: f64) -> String {
    let value: f64 = format!("{value:.11e}").parse().unwrap_or(value);
    if value == 0.0 || (1e-4..1e7).contains(&value.abs()) {
        format!("{}", value + 0.0)
    } else {
        format!("{value:e}")
    }
}

fn shortened(name: &str) -> String {
    let name = name.replace(char::is_control, " ");
    match name.char_indices().nth(LONGEST_NAME) {
        Some((end, _)) => format!("{}…", &name[..end]),
        None => name,
    }
}
