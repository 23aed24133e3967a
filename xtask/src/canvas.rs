//! The page on which a chart is drawn.

use std::path::Path;

use anyhow::{Result, anyhow};
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::register_font;

/// A white SVG page of so many pixels.
pub fn page(path: &Path, size: (u32, u32)) -> Result<DrawingArea<SVGBackend<'_>, Shift>> {
    // Only for measuring text. plotters insists on one whenever gdag-cli shares its build.
    let font = include_bytes!("../../crates/gdag-figure/assets/OpenSans-Regular.ttf");
    register_font("sans-serif", FontStyle::Normal, font)
        .map_err(|_| anyhow!("the embedded font is damaged"))?;
    let page = SVGBackend::new(path, size).into_drawing_area();
    page.fill(&WHITE)?;
    Ok(page)
}
