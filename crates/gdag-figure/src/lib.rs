//! What a statistician looks at first in a fit: its predictions, its residuals, and each random term.
//!
//! ```
//! use gdag::Solver;
//! use gdag_figure::Format;
//! use gdag_formula::{Formula, Frame, Regression};
//!
//! let formula = Formula::parse("y ~ (1 | batch)")?;
//! let data = Frame::read(&formula.table(b"batch,y\na,1\na,3\nb,7\nb,9\n")?, &formula)?;
//! let mut fitted = Regression::new(&formula, &data)?.fit(Solver::new())?;
//! assert!(gdag_figure::draw(&mut fitted, None, Format::Svg)?.starts_with(b"<svg"));
//! # Ok::<(), anyhow::Error>(())
//! ```

mod bands;
mod dependence;
mod intervals;
mod map;
pub mod page;
mod residuals;
mod rows;
mod terms;

use anyhow::Result;
use gdag_formula::{Answer, Coordinate, Fitted, Query, Target, Values};

use self::page::{Area, Axis, heading, label, shortened, shortened_to};
use self::rows::Rows;

pub use self::page::Format;

const WIDTH: u32 = 2000;
const TITLE_HEIGHT: u32 = 130;
const ROW_HEIGHT: u32 = 520;
const LONGEST_TITLE: usize = 140;
const MOST_PANELS: usize = 16;

/// A map is flat if it is so many times as wide as high.
const FLAT: f64 = 4.0;

/// The normal quantile of a 95% interval.
const QUANTILE: f64 = 1.959964;

type Draw = dyn Fn(&Area<'_>) -> Result<()>;

/// A title, and what to draw under it.
struct Panel {
    title: String,
    draw: Box<Draw>,
    /// If it is a map, its width over its height.
    shape: Option<f64>,
}

impl Panel {
    fn new(title: impl Into<String>, draw: impl Fn(&Area<'_>) -> Result<()> + 'static) -> Self {
        Self {
            title: title.into(),
            draw: Box::new(draw),
            shape: None,
        }
    }
}

/// The bytes of a figure of a fit, which starts with the predictions of any `new` rows.
///
/// # Errors
/// If the fit's solver fails.
pub fn draw(
    fitted: &mut Fitted,
    new: Option<(&Target, &Answer)>,
    format: Format,
) -> Result<Vec<u8>> {
    let mut query = Query::default();
    query.residuals = true;
    let target = fitted.regression().target(None, &query)?;
    let answer = fitted.answer(&target)?;
    let data = Rows::new(
        fitted.regression(),
        &target,
        &answer,
        fitted.regression().response(),
    );
    let new = new.map(|(target, answer)| Rows::new(fitted.regression(), target, answer, &[]));
    let residuals = answer.column("residual").unwrap_or_default();

    let mut panels = new.as_ref().unwrap_or(&data).maps();
    panels.extend(residuals::panels(&data.means, residuals));
    panels.extend(dependence::panels(&data.places, residuals));
    panels.extend(terms::panels(fitted, new.as_ref().unwrap_or(&data))?);
    panels.truncate(MOST_PANELS - 1);
    panels.push(data.along_time(new.as_ref()));
    // Maps come first, so that each stays beside its standard deviation.
    panels.sort_by_key(|panel| panel.shape.is_none());
    let summary = fitted.summary();
    let verdict = ["The fit did not converge. ", ""][usize::from(summary.converged)];
    let caption = format!("{verdict}Bands and bars are 95% intervals.");
    lay_out(format, [&summary.formula, &caption], &panels)
}

/// The panels of each row, and its height. A flat map, or a last panel, has a row to itself.
fn rows(mut panels: &[Panel]) -> Vec<(&[Panel], u32)> {
    let mut rows = Vec::new();
    while let Some(first) = panels.first() {
        let flat = first.shape.filter(|&shape| shape > FLAT);
        let (own, rest) = panels.split_at(panels.len().min(2 - usize::from(flat.is_some())));
        let height = flat.map_or(ROW_HEIGHT, |shape| {
            (f64::from(WIDTH - 300) / shape) as u32 + 180
        });
        rows.push((own, height));
        panels = rest;
    }
    rows
}

fn lay_out(format: Format, [title, caption]: [&str; 2], panels: &[Panel]) -> Result<Vec<u8>> {
    let rows = rows(panels);
    let height = TITLE_HEIGHT + rows.iter().map(|row| row.1).sum::<u32>();
    page::render(format, (WIDTH, height), |page| {
        let title = shortened_to(title, LONGEST_TITLE);
        let size = if title.len() > LONGEST_TITLE / 2 {
            32
        } else {
            46
        };
        page.draw_text(&title, &heading(size), (30, 24))?;
        page.draw_text(caption, &label(28), (30, 76))?;
        let mut rest = page.margin(TITLE_HEIGHT, 0, 0, 0);
        for &(panels, height) in &rows {
            let (row, below) = rest.split_vertically(height);
            for (area, panel) in row.split_evenly((1, panels.len())).iter().zip(panels) {
                area.draw_text(&shortened_to(&panel.title, 64), &heading(32), (30, 6))?;
                (panel.draw)(&area.margin(56, 20, 0, 50))?;
            }
            rest = below;
        }
        Ok(())
    })
}

fn numbers(coordinate: &Coordinate) -> Option<&[f64]> {
    match &coordinate.values {
        Values::Numbers(values) | Values::Times(values) => Some(values),
        Values::Labels(_) => None,
    }
}

/// An axis for `coordinate`, over these `values` of it.
fn axis(coordinate: &Coordinate, values: impl IntoIterator<Item = f64>) -> Axis {
    let axis = Axis::over(values).titled(&shortened(&coordinate.name));
    match coordinate.values {
        Values::Times(_) => axis.of_times(),
        _ => axis,
    }
}
