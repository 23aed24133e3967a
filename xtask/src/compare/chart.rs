//! The headline charts: a bar for each model's speed-up over its fastest peer.

use std::path::Path;

use anyhow::Result;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::canvas;

const BAR: RGBColor = RGBColor(0, 114, 178);

pub struct Bar {
    pub name: String,
    pub speedup: f64,
    /// gdag's, with its unit.
    pub time: String,
}

pub fn geometric_mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    (values.map(f64::ln).sum::<f64>() / count).exp()
}

/// `what` was timed beside the `peers`.
pub fn draw(path: &Path, [what, peers]: [&str; 2], bars: &[Bar]) -> Result<()> {
    let (count, speedups) = (bars.len() as f64, bars.iter().map(|bar| bar.speedup));
    let (longest, mean) = (
        speedups.clone().fold(1.0, f64::max),
        geometric_mean(speedups),
    );
    let area = canvas::page(path, (800, 120 + 32 * bars.len() as u32))?;
    let mut chart = ChartBuilder::on(&area)
        .caption(
            format!("{what}: {mean:.1}× in geometric mean"),
            ("sans-serif", 22),
        )
        .margin(16)
        .margin_left(
            30 + 9 * bars
                .iter()
                .map(|bar| bar.name.len() as u32)
                .max()
                .unwrap_or(0),
        )
        .x_label_area_size(48)
        .build_cartesian_2d(0.0..1.35 * longest, 0.0..count)?;
    chart
        .configure_mesh()
        .disable_mesh()
        .x_desc(format!("gdag's speed over {peers} (the line)"))
        .label_style(("sans-serif", 16))
        .draw()?;
    let text = |side| TextStyle::from(("sans-serif", 16)).pos(Pos::new(side, VPos::Center));
    for (rank, bar) in bars.iter().rev().enumerate() {
        let (middle, speedup) = (rank as f64 + 0.5, bar.speedup);
        let plot = chart.plotting_area();
        plot.draw(&Rectangle::new(
            [(0.0, middle - 0.35), (speedup, middle + 0.35)],
            BAR.filled(),
        ))?;
        let (left, y) = chart.backend_coord(&(0.0, middle));
        area.draw_text(&bar.name, &text(HPos::Right), (left - 8, y))?;
        let (right, _) = chart.backend_coord(&(speedup.max(1.0), middle));
        let label = format!("{speedup:.1}×, {}", bar.time);
        area.draw_text(&label, &text(HPos::Left), (right + 8, y))?;
    }
    chart.draw_series(LineSeries::new(
        [(1.0, 0.0), (1.0, count)],
        BLACK.stroke_width(2),
    ))?;
    Ok(area.present()?)
}
