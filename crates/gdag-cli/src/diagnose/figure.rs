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
    let mut sorted: Vec<f64> = values
        .iter()
        .copied()
        .filter(|&value| is_plottable(value))
        .collect();
    if sorted.is_empty() {
        return Ok(row.draw_text("No draws to show", &label(28), (140, 110))?);
    }
    sorted.sort_unstable_by(f64::total_cmp);
    let (left, right) = row.margin(48, 10, 0, 50).split_horizontally(TRACE_WIDTH);

    let mut traces = chart(&left, 1.0..length.max(2) as f64, span(&sorted, 0.0), true)?;
    plot(&mut traces, values.chunks(length).map(outline), 0.6, 1)?;

    let range = span(&sorted, TRIMMED);
    let curve = |chain| density::estimate(chain, &range);
    let curves: Vec<_> = values.chunks(length).map(curve).collect();
    let peak = curves
        .iter()
        .flatten()
        .map(|point| point.1)
        .fold(0.0, f64::max);
    let mut densities = chart(&right, range, 0.0..1.05 * peak, false)?;
    plot(&mut densities, curves.into_iter(), 0.9, 2)
}

fn chart<'a, 'b>(
    area: &'a Area<'b>,
    across: Range<f64>,
    up: Range<f64>,
    has_heights: bool,
) -> Result<Chart<'a, 'b>> {
    let mut chart = ChartBuilder::on(area)
        .margin_left(if has_heights { 10 } else { 40 })
        .x_label_area_size(36)
        .y_label_area_size(if has_heights { 130 } else { 0 })
        .build_cartesian_2d(across, up)?;
    chart
        .configure_mesh()
        .disable_mesh()
        .axis_style(FAINT_INK)
        .label_style(label(24))
        .x_labels(6)
        .y_labels(5)
        .x_label_formatter(&tick)
        .y_label_formatter(&tick)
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
        let shown = || draws.iter().copied().filter(|&draw| is_plottable(draw));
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

/// Beyond this, the width of an axis could overflow.
fn is_plottable(value: f64) -> bool {
    value.abs() < 1e300
}

/// The range of the `sorted` draws without a share at each end, wide enough for distinct ticks.
fn span(sorted: &[f64], trimmed: f64) -> Range<f64> {
    let skipped = (trimmed * sorted.len() as f64) as usize;
    let (low, high) = (sorted[skipped], sorted[sorted.len() - 1 - skipped]);
    let least = (1e-9 * low.abs()).max(1e-300);
    if high - low > least {
        return low..high;
    }
    let margin = if low.abs() > least {
        low.abs() / 10.0
    } else {
        1.0
    };
    low - margin..high + margin
}

/// A tick's value, without the rounding errors of its spacing.
fn tick(value: &f64) -> String {
    let value: f64 = format!("{value:.11e}").parse().unwrap_or(*value);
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
