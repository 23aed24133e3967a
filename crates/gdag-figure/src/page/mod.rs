//! The page, font and inks that all figures share.

mod axis;
mod canvas;
mod palette;

use anyhow::{Result, anyhow};
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::register_font;

pub use axis::{Axis, Chart, chart, shortened, shortened_to};
pub use canvas::Canvas;
pub use palette::Palette;

/// A part of a page.
pub type Area<'a> = DrawingArea<Canvas<'a>, Shift>;

const FONT: &str = "sans-serif";
/// For headings and data.
pub const INK: RGBColor = RGBColor(34, 38, 44);
/// For axes and labels.
pub const FAINT_INK: RGBColor = RGBColor(96, 102, 112);

/// Okabe and Ito's colours, which stay apart for colour-blind readers.
pub const COLOURS: [RGBColor; 6] = [
    RGBColor(0, 114, 178),
    RGBColor(230, 159, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(86, 180, 233),
    RGBColor(213, 94, 0),
];

/// The kind of a figure's file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Pixels.
    Png,
    /// Shapes and text.
    Svg,
}

impl Format {
    /// The format of a file whose name ends in a dot and this `extension`.
    pub fn of_extension(extension: &str) -> Option<Self> {
        match &extension.to_lowercase()[..] {
            "png" => Some(Self::Png),
            "svg" => Some(Self::Svg),
            _ => None,
        }
    }
}

/// The bytes of a file of what `draw` puts on a white page.
pub fn render(
    format: Format,
    size: (u32, u32),
    draw: impl FnOnce(&Area<'_>) -> Result<()>,
) -> Result<Vec<u8>> {
    let regular = include_bytes!("../../assets/OpenSans-Regular.ttf");
    let bold = include_bytes!("../../assets/OpenSans-Semibold.ttf");
    register_font(FONT, FontStyle::Normal, regular)
        .and(register_font(FONT, FontStyle::Bold, bold))
        .map_err(|_| anyhow!("the embedded font is damaged"))?;

    if format == Format::Svg {
        let mut text = String::new();
        let page = Canvas::Shapes(SVGBackend::with_string(&mut text, size)).into_drawing_area();
        page.fill(&WHITE)?;
        draw(&page)?;
        page.present()?;
        drop(page);
        // Smoothed edges would show as seams between the cells of a map.
        let crisp = text.replacen(
            "<rect",
            "<style>rect{shape-rendering:crispEdges}</style><rect",
            1,
        );
        return Ok(crisp.into_bytes());
    }
    let mut pixels = vec![u8::MAX; 3 * size.0 as usize * size.1 as usize];
    draw(&Canvas::Pixels(BitMapBackend::with_buffer(&mut pixels, size)).into_drawing_area())?;

    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, size.0, size.1);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&pixels)?;
    writer.finish()?;
    Ok(file)
}

/// Bold text of this size.
pub fn heading(size: u32) -> TextStyle<'static> {
    (FONT, size, FontStyle::Bold).into_font().color(&INK)
}

/// Faint text of this size.
pub fn label(size: u32) -> TextStyle<'static> {
    (FONT, size).into_font().color(&FAINT_INK)
}
