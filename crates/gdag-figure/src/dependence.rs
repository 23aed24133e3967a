//! Dependence that the model left in its residuals: in time, and in space.

use anyhow::Result;
use gdag::rand::RngExt;
use gdag_formula::Places;
use plotters::prelude::*;

use crate::page::{Area, Axis, COLOURS, FAINT_INK, chart};
use crate::{Panel, QUANTILE, numbers};

const LAGS: usize = 30;
const BINS: usize = 15;

/// A variogram takes all pairs if there are no more, and otherwise so many at random.
const PAIRS: usize = 2_000_000;

const KILOMETRES_PER_DEGREE: f64 = 111.2;

/// The mean of some terms, at a lag or a distance.
#[derive(Clone, Copy, Default)]
struct Bin {
    at: f64,
    sum: f64,
    count: f64,
}

/// What the rows of one series have in common.
pub fn series_of(places: &Places, row: usize) -> (u32, [u64; 2]) {
    let place = places.space.as_ref().map(|both| {
        both.each_ref()
            .map(|own| numbers(own).map_or(0, |all| all[row].to_bits()))
    });
    (places.groups[row], place.unwrap_or_default())
}

pub fn panels(places: &Places, residuals: &[f64]) -> Vec<Panel> {
    let rows = Vec::from_iter((0..residuals.len()).filter(|&row| residuals[row].is_finite()));
    let times = places.time.as_ref().and_then(numbers);
    let mut panels = Vec::new();
    if let Some(bins) =
        times.and_then(|times| autocorrelation(places, times, rows.clone(), residuals))
    {
        panels.push(Panel::new(
            "Autocorrelation of the residuals",
            move |area| draw(area, &bins, "steps apart", 0.0),
        ));
    }
    if let Some(bins) = variogram(places, times, rows, residuals) {
        let unit = if places.is_geographic {
            "kilometres apart"
        } else {
            "distance"
        };
        panels.push(Panel::new("Variogram of the residuals", move |area| {
            draw(area, &bins, unit, 1.0)
        }));
    }
    panels
}

/// Within each series, by the usual gap between its times.
fn autocorrelation(
    places: &Places,
    times: &[f64],
    mut rows: Vec<usize>,
    residuals: &[f64],
) -> Option<Vec<Bin>> {
    let series = |row: &usize| series_of(places, *row);
    rows.sort_by(|a, b| {
        series(a)
            .cmp(&series(b))
            .then(times[*a].total_cmp(&times[*b]))
    });
    let neighbours = rows
        .windows(2)
        .filter(|pair| series(&pair[0]) == series(&pair[1]));
    let mut gaps = Vec::from_iter(
        neighbours
            .map(|pair| times[pair[1]] - times[pair[0]])
            .filter(|&gap| gap > 0.0),
    );
    gaps.sort_by(f64::total_cmp);
    let (step, mut bins) = (*gaps.get(gaps.len() / 2)?, vec![Bin::default(); LAGS + 1]);
    for own in rows.chunk_by(|a, b| series(a) == series(b)) {
        for (index, &row) in own.iter().enumerate() {
            let later = own[index + 1..].iter().take(4 * LAGS);
            let lags =
                later.map(|&other| (((times[other] - times[row]) / step).round() as usize, other));
            for (lag, other) in lags.take_while(|pair| pair.0 <= LAGS) {
                bins[lag].add(lag as f64, residuals[row] * residuals[other]);
            }
        }
    }
    filled(bins.split_off(1))
}

/// Within each time, out to half of the map.
fn variogram(
    places: &Places,
    times: Option<&[f64]>,
    mut rows: Vec<usize>,
    residuals: &[f64],
) -> Option<Vec<Bin>> {
    let [xs, ys] = places
        .space
        .as_ref()?
        .each_ref()
        .map(|own| numbers(own).unwrap_or_default());
    let distance = |a: usize, b: usize| match (xs[a] - xs[b], ys[a] - ys[b]) {
        (east, north) if places.is_geographic => {
            let east = ((east + 180.0).rem_euclid(360.0) - 180.0)
                * ((ys[a] + ys[b]) / 2.0).to_radians().cos();
            KILOMETRES_PER_DEGREE * east.hypot(north)
        }
        (east, north) => east.hypot(north),
    };
    let time = |row: &usize| times.map_or(0.0, |times| times[*row]);
    let reach = rows
        .iter()
        .map(|&row| distance(rows[0], row))
        .fold(0.0, f64::max)
        / 2.0;
    rows.sort_by(|a, b| time(a).total_cmp(&time(b)));
    let (mut bins, mut rng, partners) = (
        vec![Bin::default(); BINS],
        gdag::seeded(0),
        PAIRS / rows.len().max(1) + 1,
    );
    for own in rows.chunk_by(|a, b| time(a) == time(b)) {
        for (index, &row) in own.iter().enumerate() {
            for other in 0..index.min(partners) {
                let other = own[if index > partners {
                    rng.random_range(0..index)
                } else {
                    other
                }];
                let apart = distance(row, other);
                if let Some(bin) = bins.get_mut((apart / reach * BINS as f64) as usize) {
                    bin.add(apart, (residuals[row] - residuals[other]).powi(2) / 2.0);
                }
            }
        }
    }
    filled(bins)
}

impl Bin {
    fn add(&mut self, at: f64, term: f64) {
        self.count += 1.0;
        self.sum += term;
        self.at += (at - self.at) / self.count;
    }
}

fn filled(mut bins: Vec<Bin>) -> Option<Vec<Bin>> {
    bins.retain(|bin| bin.count >= 10.0);
    (!bins.is_empty()).then_some(bins)
}

/// The means, over a line at what independent residuals are `expected` to give and a rough band.
fn draw(area: &Area<'_>, bins: &[Bin], title: &str, expected: f64) -> Result<()> {
    let error = |bin: &Bin| QUANTILE * ((1.0 + expected) / bin.count).sqrt();
    let heights = bins.iter().flat_map(|bin| {
        [
            bin.sum / bin.count,
            expected - error(bin),
            expected + error(bin),
        ]
    });
    let up = Axis::over(heights.chain([0.0, 0.2])).padded(0.05);
    let across = Axis::over(bins.iter().map(|bin| bin.at).chain([0.0]))
        .padded(0.02)
        .titled(title);
    let mut chart = chart(area, &across, &up)?;
    let at = |bin: &Bin, height: f64| (across.place(bin.at), up.place(height));
    let band = (bins.iter().map(|bin| at(bin, expected - error(bin))))
        .chain(bins.iter().rev().map(|bin| at(bin, expected + error(bin))));
    chart.draw_series([Polygon::new(Vec::from_iter(band), COLOURS[0].mix(0.15))])?;
    let level = [across.range.start, across.range.end].map(|x| (x, up.place(expected)));
    chart.draw_series([PathElement::new(level, FAINT_INK)])?;
    chart.draw_series(
        bins.iter()
            .map(|bin| Circle::new(at(bin, bin.sum / bin.count), 6, COLOURS[0].filled())),
    )?;
    Ok(())
}
