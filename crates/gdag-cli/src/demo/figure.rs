//! The demo's figure: four maps of one month, and the equator through all of them.

use anyhow::Result;
use colorous::{INFERNO, RED_BLUE, RED_YELLOW_BLUE};
use ndarray::{Array2, Array3, ArrayView2, Axis, s};

use plotters::prelude::*;

use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::fill::Filled;
use super::sea::{CREDIT, LATITUDE, LONGITUDE, Steps, TIME, calendar};
use gdag_figure::page::{self, Area, FAINT_INK, Format, Palette, heading, label};

const SIZE: (u32, u32) = (2000, 1300);

/// November 2007, when La Niña had drawn a cold tongue along the equator.
const MAPPED_MONTH: usize = 19;
/// Where to name each event, in years.
const EVENTS: [(&str, f64); 4] = [
    ("El Niño", 2006.9),
    ("La Niña", 2008.12),
    ("El Niño", 2009.88),
    ("La Niña", 2010.62),
];

/// The figure, as the bytes of a PNG file.
pub fn draw(readings: &Array3<Option<f64>>, filled: &Filled) -> Result<Vec<u8>> {
    page::render(Format::Png, SIZE, |page| lay_out(page, readings, filled))
}

fn lay_out(page: &Area<'_>, readings: &Array3<Option<f64>>, filled: &Filled) -> Result<()> {
    let (cells, seen) = (readings.len(), readings.iter().flatten().count());
    let summary = format!(
        "One Gaussian model of {} cell-months, fitted to the {:.0}% that the simulated clouds leave visible",
        indicatif::HumanCount(cells as u64),
        100.0 * seen as f64 / cells as f64
    );
    page.draw_text(
        "Filling gaps in Pacific sea surface temperature",
        &heading(54),
        (40, 40),
    )?;
    page.draw_text(&summary, &label(32), (40, 98))?;
    page.draw_text(&CREDIT.join(" "), &label(23), (40, SIZE.1 as i32 - 40))?;
    let (left, right) = page.margin(160, 60, 20, 10).split_horizontally(1230);
    draw_maps(&left, readings, filled)?;
    draw_equator(&right, &filled.mean)
}

fn draw_maps(area: &Area<'_>, readings: &Array3<Option<f64>>, filled: &Filled) -> Result<()> {
    let month = MAPPED_MONTH.min(readings.len_of(Axis(0)) - 1);
    let seen = readings.mapv(|reading| reading.unwrap_or(f64::NAN));
    let [seen, mean, sd, draw] = [&seen, &filled.mean, &filled.sd, &filled.draw]
        .map(|field| field.index_axis(Axis(0), month));
    let temperature = Palette::spanning(mean.iter().copied(), RED_YELLOW_BLUE, true);
    let uncertainty = Palette::spanning(sd.iter().copied().chain([0.0]), INFERNO, false);
    let (year, month) = calendar(month);
    let maps = [
        (
            &*format!("Data for {year}-{month:02}, with clouds in grey"),
            seen,
            &temperature,
        ),
        ("Posterior mean", mean, &temperature),
        ("Posterior standard deviation", sd, &uncertainty),
        ("One draw from the posterior", draw, &temperature),
    ];
    for (area, (title, values, palette)) in area.split_evenly((4, 1)).iter().zip(maps) {
        let panel = Panel {
            title,
            values,
            palette,
            rows: LATITUDE,
            row_label: latitude_label,
        };
        panel.draw(area, &[])?;
    }
    Ok(())
}

/// Longitude against time, less each cell's mean for that month of the year.
fn draw_equator(area: &Area<'_>, mean: &Array3<f64>) -> Result<()> {
    let equator = LATITUDE
        .index(0.0)
        .unwrap_or(0)
        .min(mean.len_of(Axis(1)) - 1);
    let line = mean.index_axis(Axis(1), equator);
    let anomaly = Array2::from_shape_fn(line.dim(), |(month, column)| {
        let every_year = line.slice(s![month % 12..;12, column]);
        line[(month, column)] - every_year.sum() / every_year.len() as f64
    });
    let reach = anomaly.fold(0.1_f64, |most, value| most.max(value.abs()));
    let panel = Panel {
        title: "The equator: anomaly of the posterior mean",
        values: anomaly.view(),
        palette: &Palette::spanning([-reach, reach], RED_BLUE, true),
        rows: TIME,
        row_label: |year| {
            if year.fract() == 0.0 {
                year.to_string()
            } else {
                String::new()
            }
        },
    };
    panel.draw(area, &EVENTS)
}

/// A heat map with longitude across, and its colour bar.
struct Panel<'a> {
    title: &'a str,
    values: ArrayView2<'a, f64>,
    palette: &'a Palette,
    rows: Steps,
    row_label: fn(&f64) -> String,
}

impl Panel<'_> {
    /// Each note is written across the middle, at its position along the rows.
    fn draw(&self, area: &Area<'_>, notes: &[(&'static str, f64)]) -> Result<()> {
        area.draw_text(self.title, &heading(32), (80, 16))?;
        let (map, bar) = area
            .margin(52, 0, 0, 0)
            .split_horizontally(area.dim_in_pixel().0 - 120);
        let (rows, columns) = self.values.dim();
        let span = self.rows.edge(0)..self.rows.edge(rows);
        let mut chart = ChartBuilder::on(&map)
            .x_label_area_size(46)
            .y_label_area_size(80)
            .build_cartesian_2d(LONGITUDE.edge(0)..LONGITUDE.edge(columns), span.clone())?;
        chart
            .configure_mesh()
            .disable_mesh()
            .axis_style(FAINT_INK)
            .label_style(label(26))
            .x_labels(6)
            .x_label_formatter(&longitude_label)
            .y_labels(5)
            .y_label_formatter(&self.row_label)
            .draw()?;
        let corner = |row, column| (LONGITUDE.edge(column), self.rows.edge(row));
        chart.draw_series(self.values.indexed_iter().map(|((row, column), &value)| {
            let corners = [corner(row, column), corner(row + 1, column + 1)];
            Rectangle::new(corners, self.palette.colour(value).filled())
        }))?;
        let outline = [corner(0, 0), corner(rows, columns)];
        chart.draw_series([Rectangle::new(outline, FAINT_INK)])?;
        let style = heading(32).pos(Pos::new(HPos::Center, VPos::Center));
        let shown = notes.iter().filter(|(_, place)| span.contains(place));
        chart.draw_series(shown.map(|&(note, place)| {
            Text::new(note, (LONGITUDE.centre(columns / 2), place), &style)
        }))?;
        area.draw_text("°C", &label(26), (map.dim_in_pixel().0 as i32 + 16, 22))?;
        self.palette.draw_bar(&bar.margin(0, 46, 18, 6))
    }
}

fn longitude_label(&east: &f64) -> String {
    match east - 180.0 {
        0.0 => "180°".into(),
        ..0.0 => format!("{east}°E"),
        _ => format!("{}°W", 360.0 - east),
    }
}

fn latitude_label(&north: &f64) -> String {
    match north {
        0.0 => "0°".into(),
        ..0.0 => format!("{}°S", -north),
        _ => format!("{north}°N"),
    }
}
