//! What a statistician looks at first in a fit: fitted values, residuals, and each random term.

mod bands;
mod map;
mod residuals;
mod terms;

use anyhow::Result;
use gdag_formula::{ComponentEstimates, Coordinate, Fitted, Prediction, Values};

use self::bands::{Bands, Point};
use crate::figure::{self, Area, Axis, heading, label, shortened, shortened_to};

const WIDTH: u32 = 2000;
const TITLE_HEIGHT: u32 = 130;
const ROW_HEIGHT: u32 = 520;
const LONGEST_TITLE: usize = 140;
const MOST_PANELS: usize = 12;

type Draw = dyn Fn(&Area<'_>) -> Result<()>;

/// A title, and what to draw under it.
struct Panel {
    title: String,
    draw: Box<Draw>,
}

impl Panel {
    fn new(title: impl Into<String>, draw: impl Fn(&Area<'_>) -> Result<()> + 'static) -> Self {
        Self {
            title: title.into(),
            draw: Box::new(draw),
        }
    }
}

/// The figure, as the bytes of a PNG file.
pub fn draw(
    fitted: &Fitted,
    Prediction { means, sds, .. }: &Prediction,
    estimates: &[ComponentEstimates],
) -> Result<Vec<u8>> {
    let (regression, summary) = (fitted.regression(), fitted.summary());
    let mut panels = vec![fitted_values(fitted, means, sds)];
    panels.extend(residuals::panels(regression.response(), means));
    for (component, estimates) in regression.components().iter().zip(estimates) {
        panels.extend(terms::panels(component, estimates));
    }
    panels.truncate(MOST_PANELS);
    // With an odd number of panels, the fitted values get a whole row.
    let (wide, narrow) = panels.split_at(panels.len() % 2);
    let rows = panels.len().div_ceil(2);
    figure::png((WIDTH, TITLE_HEIGHT + ROW_HEIGHT * rows as u32), |page| {
        let title = shortened_to(&summary.formula, LONGEST_TITLE);
        let verdict = if summary.converged {
            ""
        } else {
            "The fit did not converge. "
        };
        page.draw_text(
            &title,
            &heading(if title.len() > LONGEST_TITLE / 2 {
                32
            } else {
                46
            }),
            (30, 24),
        )?;
        page.draw_text(
            &format!(
                "{verdict}Bands are 95% intervals of the mean, given the estimated parameters."
            ),
            &label(28),
            (30, 76),
        )?;
        let rows = page.margin(TITLE_HEIGHT, 0, 0, 0).split_evenly((rows, 1));
        let halves = rows[wide.len()..]
            .iter()
            .flat_map(|row| row.split_evenly((1, 2)));
        for (area, panel) in rows[..wide.len()]
            .iter()
            .cloned()
            .chain(halves)
            .zip(wide.iter().chain(narrow))
        {
            area.draw_text(&panel.title, &heading(32), (30, 6))?;
            (panel.draw)(&area.margin(56, 20, 0, 50))?;
        }
        Ok(())
    })
}

/// The rows along the first series in the formula, or else in the order of their fitted values.
fn fitted_values(fitted: &Fitted, means: &[f64], sds: &[f64]) -> Panel {
    let regression = fitted.regression();
    let series = regression
        .components()
        .iter()
        .enumerate()
        .find_map(|(index, component)| match component.dimensions() {
            [dimension] if dimension.len() == 1 => {
                Some((index, &dimension[0], numbers(&dimension[0])?))
            }
            _ => None,
        });
    let point = |row: usize| {
        let across = series.map_or(Some(means[row]), |(index, _, times)| {
            Some(times[regression.cell(index, row)?])
        })?;
        Some(Point {
            across,
            mean: means[row],
            sd: sds[row],
            observed: regression.response()[row],
        })
    };
    let mut points: Vec<Point> = (0..means.len())
        .filter(|&row| means[row].is_finite())
        .filter_map(point)
        .collect();
    points.sort_by(|a, b| a.across.total_cmp(&b.across));
    let bands = match series {
        Some((_, coordinate, _)) => Bands::along(axis(coordinate), vec![points]),
        None => Bands::ranked("rows, by fitted value", points),
    };
    Panel::new("Fitted values and data", move |area| bands.draw(area))
}

fn numbers(coordinate: &Coordinate) -> Option<&[f64]> {
    match &coordinate.values {
        Values::Numbers(values) | Values::Times(values) => Some(values),
        Values::Labels(_) => None,
    }
}

fn axis(coordinate: &Coordinate) -> Axis {
    let axis = Axis::over(numbers(coordinate).unwrap_or_default().iter().copied())
        .titled(&shortened(&coordinate.name));
    if matches!(coordinate.values, Values::Times(_)) {
        axis.of_times()
    } else {
        axis
    }
}
