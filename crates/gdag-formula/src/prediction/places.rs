//! Where and when some rows are, for figures.

use super::Target;
use crate::formula::{Family, Syntax};
use crate::frame::{Cells, Factor};
use crate::layout::Space;
use crate::{Coordinate, Regression, Values};

/// Where and when some rows are, as far as a formula says.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Places {
    /// Across and up.
    pub space: Option<[Coordinate; 2]>,
    /// Whether those are a longitude and a latitude.
    pub is_geographic: bool,
    /// The coordinate of a series.
    pub time: Option<Coordinate>,
    /// A number for each combination of groups and regions.
    pub groups: Vec<u32>,
}

impl Regression {
    /// The places of the rows of `target`, less any coordinate that they lack.
    pub fn places(&self, target: &Target) -> Places {
        let frame = &target.frame;
        let coordinate = |axis: &Syntax| {
            let values = match &*frame.position_along(axis).ok()? {
                Cells::Times(times) => Values::Times(times.local.clone()),
                cells => Values::Numbers(cells.values().to_vec()),
            };
            Some(Coordinate::new(axis, values))
        };
        let (axes, has_points) = self.axes();
        let mut all = Vec::from_iter(axes.iter().map(coordinate));
        let is_plain =
            |&at: &usize| matches!(&all[at], Some(own) if matches!(own.values, Values::Numbers(_)));
        let plain = Vec::from_iter((0..all.len()).filter(is_plain));
        let angles = Space::angles(&axes);
        // A product of series is a grid, whose first two axes of plain numbers make the map.
        let space = angles
            .or(has_points.then_some([0, 1]))
            .or(plain.first_chunk().copied());
        let space = space.map(|both| both.map(|at| all[at].take()));
        let factors = self
            .terms
            .groups()
            .filter_map(|group| frame.labels(group).ok());
        let cross = |codes: Vec<u32>, own: Factor| Factor::pairs(&codes, &own.codes).codes;
        Places {
            space: space.and_then(|[across, up]| Some([across?, up?])),
            is_geographic: angles.is_some(),
            time: all.into_iter().flatten().next(),
            groups: factors.fold(vec![0; frame.len()], cross),
        }
    }

    /// The distinct coordinates of the fields, and whether the first two are those of points.
    fn axes(&self) -> (Vec<Syntax>, bool) {
        let mut processes = Vec::from_iter(self.terms.fields.iter().flat_map(|own| &own.processes));
        processes.retain(|own| !own.has_labels());
        processes.sort_by_key(|own| {
            (
                own.coordinates().len() < 2,
                !matches!(own.family, Family::Series { .. }),
            )
        });
        let mut axes: Vec<Syntax> = Vec::new();
        for axis in processes.iter().flat_map(|own| own.coordinates()) {
            if !axes
                .iter()
                .any(|other| other.to_string() == axis.to_string())
            {
                axes.push(axis.clone());
            }
        }
        let has_points = processes
            .first()
            .is_some_and(|own| own.coordinates().len() > 1);
        let has_points = has_points && axes.len() > 1;
        (axes, has_points)
    }
}
