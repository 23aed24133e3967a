//! A random term as a map, as curves, or as groups in order, by the coordinates that it has.

use std::collections::BTreeMap;

use anyhow::Result;
use gdag_formula::{Component, ComponentEstimates, Coordinate, Fitted, Values};

use crate::bands::{Bands, Point};
use crate::intervals::{self, Interval};
use crate::map::Map;
use crate::page::{COLOURS, shortened};
use crate::rows::Rows;
use crate::{Panel, axis, numbers};

/// A map of a mesh is not cut down to fewer.
const FEWEST_VERTICES: usize = 20;

/// Random effects get a panel for each of up to so many coefficients.
const MOST_COEFFICIENTS: usize = 3;

/// A coordinate with the number of its dimension.
type Along<'a> = (usize, &'a Coordinate);

struct Term<'a> {
    component: &'a Component,
    estimates: &'a ComponentEstimates,
    coordinates: Vec<Along<'a>>,
}

/// The panels of every term. Maps are for the time at which the `rows` are first mapped.
pub fn panels(fitted: &mut Fitted, rows: &Rows) -> Result<Vec<Panel>> {
    let (components, mut panels) = (fitted.regression().components().to_vec(), Vec::new());
    for (component, estimates) in components.iter().zip(&fitted.components()?) {
        let dimensions = component.dimensions().iter().enumerate();
        let coordinates = dimensions.flat_map(|(at, own)| own.iter().map(move |own| (at, own)));
        let term = Term {
            coordinates: coordinates.collect(),
            component,
            estimates,
        };
        let numeric = Vec::from_iter(
            term.coordinates
                .iter()
                .copied()
                .filter(|own| numbers(own.1).is_some()),
        );
        let named = |wanted: &Coordinate| {
            numeric
                .iter()
                .copied()
                .find(|own| own.1.name == wanted.name)
        };
        let space = rows
            .places
            .space
            .as_ref()
            .and_then(|[across, up]| Some([named(across)?, named(up)?]));
        match (space, &numeric[..]) {
            (Some(space), _) => panels.extend(term.maps(space, rows, rows.places.is_geographic)),
            (None, &[across, up, ..]) => panels.extend(term.maps([across, up], rows, false)),
            (None, &[along]) => panels.push(term.curves(along, fitted)?),
            (None, []) => panels.extend(term.groups()),
        }
    }
    Ok(panels)
}

impl Term<'_> {
    fn offsets(&self) -> std::ops::Range<usize> {
        0..self.estimates.means.len()
    }

    fn number(&self, offset: usize, (dimension, coordinate): Along<'_>) -> f64 {
        numbers(coordinate).map_or(0.0, |all| all[self.component.index(offset, dimension)])
    }

    fn label(&self, offset: usize, (dimension, coordinate): Along<'_>) -> String {
        coordinate
            .values
            .label(self.component.index(offset, dimension))
    }

    fn others(&self, shown: &[Along<'_>]) -> Vec<Along<'_>> {
        let is_shown = |own: &Along<'_>| shown.iter().any(|other| std::ptr::eq(other.1, own.1));
        self.coordinates
            .iter()
            .copied()
            .filter(|own| !is_shown(own))
            .collect()
    }

    /// A panel for each coefficient of random effects, or one for a field.
    fn groups(&self) -> Vec<Panel> {
        let (names, coefficients) = match self.component.is_field() {
            true => (&self.coordinates[..], None),
            false => (&self.coordinates[..1], Some(&self.coordinates[1].1.values)),
        };
        let count = coefficients.map_or(1, Values::len);
        let panel = |first: usize| {
            let interval = |offset: usize| Interval {
                name: Vec::from_iter(names.iter().map(|&own| self.label(offset, own))).join(":"),
                mean: self.estimates.means[offset],
                sd: self.estimates.sds[offset],
            };
            let coefficient =
                coefficients.map_or(String::new(), |all| format!(": {}", all.label(first)));
            let groups = self.offsets().skip(first).step_by(count).map(interval);
            intervals::panel(
                shortened(&format!("{}{coefficient}", self.component.name())),
                groups.collect(),
            )
        };
        (0..count.min(MOST_COEFFICIENTS)).map(panel).collect()
    }

    /// A curve for each of the first few groups. A single one is centred, since its level is the
    /// intercept's business and would hide its shape in a wide band.
    fn curves(&self, along: Along<'_>, fitted: &mut Fitted) -> Result<Panel> {
        let (others, mut lines) = (self.others(&[along]), BTreeMap::<_, Vec<_>>::new());
        for offset in self.offsets() {
            let group = Vec::from_iter(others.iter().map(|&own| self.label(offset, own)));
            let (mean, sd) = (self.estimates.means[offset], self.estimates.sds[offset]);
            lines.entry(group).or_default().push(Point::normal(
                self.number(offset, along),
                mean,
                sd,
            ));
        }
        let (groups, mut title) = (lines.len(), shortened(self.component.name()));
        let mut lines = Vec::from_iter(lines.into_values().take(COLOURS.len()));
        if let [only] = &mut lines[..] {
            self.centre(only, fitted)?;
            title += ", centred";
        } else if groups > lines.len() {
            title += &format!(", {} of {groups}", lines.len());
        }
        let bands = Bands::along(
            axis(along.1, lines.iter().flatten().map(|own| own.across)),
            lines,
        );
        Ok(Panel::new(title, move |area| bands.draw(area)))
    }

    /// Subtracts the mean of all values from each, with standard deviations from joint draws.
    fn centre(&self, points: &mut [Point], fitted: &mut Fitted) -> Result<()> {
        const BATCHES: usize = 50;
        const BATCH: usize = 8;
        let count = points.len() as f64;
        let level = points.iter().map(|point| point.mean).sum::<f64>() / count;
        let mut squares = vec![0.0; points.len()];
        let (_, mut posterior) = fitted.posterior()?;
        let mut rng = gdag::seeded(0);
        for _ in 0..BATCHES {
            for draw in posterior.samples(BATCH, &mut rng)? {
                let values = self
                    .offsets()
                    .map(|offset| draw.value(self.component.value(offset)));
                let values = values.collect::<gdag::Result<Vec<_>>>()?;
                let drawn = values.iter().sum::<f64>() / count;
                for ((sum, point), own) in squares.iter_mut().zip(&*points).zip(values) {
                    *sum += (own - drawn - (point.mean - level)).powi(2);
                }
            }
        }
        for (point, sum) in points.iter_mut().zip(squares) {
            *point = Point::normal(
                point.across,
                point.mean - level,
                (sum / (BATCHES * BATCH) as f64).sqrt(),
            );
        }
        Ok(())
    }

    /// The mean and the sd: at the time nearest to that of the `rows`, and midway along anything else.
    fn maps(&self, space: [Along<'_>; 2], rows: &Rows, is_geographic: bool) -> Vec<Panel> {
        let first = rows.slices().first().map(|own| own[0]);
        let time = rows.places.time.as_ref().zip(first);
        let (mut offsets, mut slices) = (Vec::from_iter(self.offsets()), String::new());
        for other in self.others(&space) {
            let mut chosen = offsets[offsets.len() / 2];
            if let Some((time, row)) = time.filter(|own| own.0.name == other.1.name) {
                let wanted = numbers(time).map_or(0.0, |all| all[row]);
                let gap = |offset: &usize| (self.number(*offset, other) - wanted).abs();
                chosen = offsets
                    .iter()
                    .copied()
                    .min_by(|a, b| gap(a).total_cmp(&gap(b)))
                    .unwrap_or(chosen);
            }
            let label = self.label(chosen, other);
            let values = &other.1.values;
            let is_chosen =
                Vec::from_iter((0..values.len()).map(|index| values.label(index) == label));
            offsets.retain(|&offset| is_chosen[self.component.index(offset, other.0)]);
            slices += &format!(" at {} = {label}", other.1.name);
        }
        // A mesh reaches far beyond the rows, where its values would take the map and its colours.
        let places = rows
            .places
            .space
            .iter()
            .flatten()
            .filter(|_| self.component.mesh().is_some());
        for place in places {
            let (Some(all), Some(&own)) = (
                numbers(place),
                space.iter().find(|own| own.1.name == place.name),
            ) else {
                continue;
            };
            let [least, most] =
                [f64::min, f64::max].map(|pick| all.iter().copied().fold(f64::NAN, pick));
            let is_inside = |offset: &usize| (least..=most).contains(&self.number(*offset, own));
            if offsets.iter().filter(|offset| is_inside(offset)).count() >= FEWEST_VERTICES {
                offsets.retain(is_inside);
            }
        }
        let map = |all: &[f64]| {
            let cell = |&offset: &usize| {
                (
                    space.map(|own| self.component.index(offset, own.0)),
                    all[offset],
                )
            };
            Map::new(
                space.map(|own| own.1),
                is_geographic,
                offsets.iter().map(cell),
            )
        };
        let shown = |all: &[f64]| offsets.iter().map(|&offset| all[offset]).collect();
        let ComponentEstimates { means, sds, .. } = self.estimates;
        let title = format!("{}{slices}", shortened(self.component.name()));
        vec![
            map(means).panel(title, Map::deviations(shown(means))),
            map(sds).panel(
                "That term's standard deviation".into(),
                Map::spreads(shown(sds)),
            ),
        ]
    }
}
