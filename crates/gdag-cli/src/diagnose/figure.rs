//! The trace and the density of each variable, with a colour for each chain.

use anyhow::Result;
use gdag::sampling::{Draws, Summary, Variable};

use plotters::prelude::*;

use super::density;
use gdag_figure::page::{
    self, Area, Axis, COLOURS, Chart, Format, chart, heading, label, shortened,
};

const WIDTH: u32 = 1800;
const TRACE_WIDTH: u32 = 1200;
const TITLE_HEIGHT: u32 = 130;
const ROW_HEIGHT: u32 = 270;
/// A density leaves out this share of the draws at each end, which could stretch it into a spike.
const TRIMMED: f64 = 0.002;

/// The figure, as the bytes of a file.
pub fn draw(
    draws: &Draws,
    summary: &Summary,
    variables: &[&Variable],
    format: Format,
) -> Result<Vec<u8>> {
    let height = TITLE_HEIGHT + ROW_HEIGHT * variables.len() as u32;
    page::render(format, (WIDTH, height), |page| {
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
        .filter(|value| value.is_finite())
        .collect();
    sorted.sort_unstable_by(f64::total_cmp);
    if sorted.is_empty() {
        return Ok(row.draw_text("No draws to show", &label(28), (140, 110))?);
    }
    let (left, right) = row.margin(48, 10, 0, 50).split_horizontally(TRACE_WIDTH);
    let placed = |axis: &Axis| {
        values
            .iter()
            .map(|&value| axis.place(value))
            .collect::<Vec<_>>()
    };

    let (draws, up) = (
        Axis::over([1.0, length.max(2) as f64]),
        Axis::over(sorted.iter().copied()),
    );
    let trace = |chain| {
        outline(chain)
            .into_iter()
            .map(|(draw, place)| (draws.place(draw), place))
            .collect()
    };
    let heights = placed(&up);
    plot(
        &mut chart(&left, &draws, &up)?,
        heights.chunks(length).map(trace),
        0.6,
        1,
    )?;

    let skipped = (TRIMMED * sorted.len() as f64) as usize;
    let across = Axis::over([sorted[skipped], sorted[sorted.len() - 1 - skipped]]);
    let curves = density::estimate(placed(&across).chunks(length), &across.range);
    let up = Axis::over(
        curves
            .iter()
            .flatten()
            .map(|point| 1.05 * point.1)
            .chain([0.0]),
    )
    .without_ticks();
    let curve = |curve: Vec<(f64, f64)>| {
        curve
            .into_iter()
            .map(|(place, height)| (place, up.place(height)))
            .collect()
    };
    plot(
        &mut chart(&right, &across, &up)?,
        curves.into_iter().map(curve),
        0.9,
        2,
    )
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
