//! A random term as a map, as series, or as groups in order, by the coordinates that it has.

use colorous::{INFERNO, RED_BLUE};
use gdag_formula::{Component, ComponentEstimates, Coordinate, Values};

use super::bands::{Bands, Point};
use super::map::Map;
use super::{Panel, axis, numbers};
use crate::figure::{COLOURS, Palette, shortened};

/// Random effects get a panel for each of up to so many coefficients.
const MOST_COEFFICIENTS: usize = 3;

/// A coordinate with the number of its dimension.
type Along<'a> = (usize, &'a Coordinate);

struct Term<'a> {
    component: &'a Component,
    estimates: &'a ComponentEstimates,
    shape: Vec<usize>,
}

pub(super) fn panels(component: &Component, estimates: &ComponentEstimates) -> Vec<Panel> {
    let term = Term {
        component,
        estimates,
        shape: component.shape(),
    };
    let dimensions = component.dimensions();
    let all = dimensions
        .iter()
        .enumerate()
        .flat_map(|(dimension, own)| own.iter().map(move |coordinate| (dimension, coordinate)));
    let mut numeric: Vec<Along<'_>> = all
        .filter(|(_, coordinate)| numbers(coordinate).is_some())
        .collect();
    // A map is of points or sites if there are any, and of time only for want of anything else.
    numeric.sort_by_key(|&(dimension, coordinate)| {
        (
            dimensions[dimension].len() == 1,
            matches!(coordinate.values, Values::Times(_)),
        )
    });
    match numeric[..] {
        [across, up, ..] => term.maps(across, up),
        [along] => vec![term.series(along)],
        [] if component.is_field() => {
            vec![term.ranked(shortened(component.name()), 0..estimates.means.len())]
        }
        [] => (0..term.shape[1].min(MOST_COEFFICIENTS))
            .map(|coefficient| term.coefficient(coefficient))
            .collect(),
    }
}

impl Term<'_> {
    fn position(&self, offset: usize, (dimension, coordinate): Along<'_>) -> f64 {
        numbers(coordinate).map_or(0.0, |values| {
            values[self.component.index(offset, dimension)]
        })
    }

    fn point(&self, offset: usize, across: f64) -> Point {
        Point {
            across,
            mean: self.estimates.means[offset],
            sd: self.estimates.sds[offset],
            observed: f64::NAN,
        }
    }

    fn ranked(&self, title: String, offsets: impl Iterator<Item = usize>) -> Panel {
        let bands = Bands::ranked(
            "in order of their effects",
            offsets.map(|offset| self.point(offset, 0.0)).collect(),
        );
        Panel::new(title, move |area| bands.draw(area))
    }

    fn coefficient(&self, coefficient: usize) -> Panel {
        let name = self.component.dimensions()[1][0].values.label(coefficient);
        let offsets = (coefficient..self.estimates.means.len()).step_by(self.shape[1]);
        self.ranked(
            shortened(&format!("{}: {name}", self.component.name())),
            offsets,
        )
    }

    /// A line for each of the first few groups.
    fn series(&self, along: Along<'_>) -> Panel {
        let (len, stride) = (
            self.shape[along.0],
            self.shape[along.0 + 1..].iter().product::<usize>(),
        );
        let firsts = (0..self.estimates.means.len())
            .filter(|&offset| self.component.index(offset, along.0) == 0);
        let line = |first: usize| {
            let offsets = (first..).step_by(stride).take(len);
            offsets
                .map(|offset| self.point(offset, self.position(offset, along)))
                .collect()
        };
        let (groups, mut title) = (firsts.clone().count(), shortened(self.component.name()));
        if groups > COLOURS.len() {
            title += &format!(", {} of {groups}", COLOURS.len());
        }
        let bands = Bands::along(
            axis(along.1),
            firsts.take(COLOURS.len()).map(line).collect(),
        );
        Panel::new(title, move |area| bands.draw(area))
    }

    /// The mean and the sd, midway along any other dimension.
    fn maps(&self, across: Along<'_>, up: Along<'_>) -> Vec<Panel> {
        let others = || {
            (0..self.shape.len()).filter(|&dimension| dimension != across.0 && dimension != up.0)
        };
        let is_shown = |&offset: &usize| {
            others().all(|other| self.component.index(offset, other) == self.shape[other] / 2)
        };
        let offsets: Vec<usize> = (0..self.estimates.means.len()).filter(is_shown).collect();
        let slice = |other: usize| {
            let coordinate = &self.component.dimensions()[other][0];
            format!(
                " at {} = {}",
                coordinate.name,
                coordinate.values.label(self.shape[other] / 2)
            )
        };
        let slices = shortened(&others().map(slice).collect::<String>());
        let map = |title: String, all: &[f64], palette: fn(&[f64]) -> Palette| {
            let values: Vec<f64> = offsets.iter().map(|&offset| all[offset]).collect();
            let places = offsets
                .iter()
                .map(|&offset| [across, up].map(|along| self.position(offset, along)))
                .collect();
            let map = Map {
                axes: [axis(across.1), axis(up.1)],
                places,
                palette: palette(&values),
                values,
            };
            Panel::new(title, move |area| map.draw(area))
        };
        let about_zero = |means: &[f64]| {
            Palette::spanning(means.iter().flat_map(|&mean| [mean, -mean]), RED_BLUE, true)
        };
        let from_zero =
            |sds: &[f64]| Palette::spanning(sds.iter().copied().chain([0.0]), INFERNO, false);
        vec![
            map(
                format!("{}{slices}", shortened(self.component.name())),
                &self.estimates.means,
                about_zero,
            ),
            map(
                "Its standard deviation".into(),
                &self.estimates.sds,
                from_zero,
            ),
        ]
    }
}
