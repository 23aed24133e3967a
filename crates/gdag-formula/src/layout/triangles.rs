//! The vertices of a mesh, between which a field is linear.

use std::f64::consts::PI;
use std::sync::Arc;

use gdag::components::{Extension, Process};
use gdag::mesh::{Location, Mesh, Point, Region, Surface};
use gdag::{Model, Parameter};

use super::meshing::Meshing;
use super::{
    Coordinate, Dimension, Layout, Marginal, Number, Placement, Site, Space, Values, only,
};
use crate::formula::{MeshTerm, ProcessTerm, Syntax};
use crate::frame::Factor;
use crate::{Frame, Result};

/// A mesh is too coarse for a range of fewer edges than this, or on the data's own grid than that.
const LEAST_EDGES: [f64; 2] = [3.0, 1.5];
/// It is refined to so many edges in a range, or to this share of its edge, if that changes enough.
const ENOUGH_EDGES: f64 = 6.0;
const FINEST_SHARE: f64 = 0.25;
const WORTHWHILE: f64 = 0.75;
/// A triangle of a made mesh is in the margin if its edge is so many times the usual one.
const MARGIN: f64 = 1.3;
/// A footprint is the mean of so many points along each edge, and along each of its sides at most.
const POINTS_PER_EDGE: f64 = 3.0;
const MOST_POINTS_ACROSS: usize = 60;

#[derive(Clone, Debug)]
pub(crate) struct Triangles {
    call: Syntax,
    term: MeshTerm,
    space: Space,
    pub(super) mesh: Arc<Mesh>,
    /// The median where the observed rows are.
    pub edge: f64,
    is_own_grid: bool,
    finest: Option<f64>,
    pub(super) range: Parameter,
    /// Those of an anisotropic field.
    pub stretch: Option<[Parameter; 2]>,
}

impl Triangles {
    /// From the site of each row, where a product has so many `copies` of the mesh.
    pub fn place(
        (call, term): (&ProcessTerm, &MeshTerm),
        (space, sites): (Space, &[Site]),
        range: Parameter,
        copies: f64,
        frame: &Frame,
    ) -> Result<(Self, Placement)> {
        let distinct = Factor::of_keys(
            sites
                .iter()
                .map(|site| Some(space.point(site).map(f64::to_bits))),
        );
        let places: Vec<Point> = distinct
            .levels
            .iter()
            .map(|bits| bits.map(f64::from_bits))
            .collect();
        let Meshing {
            mesh,
            is_own_grid,
            finest,
        } = Meshing::new(
            &call.syntax,
            term,
            (space.surface(), &places),
            copies,
            frame,
        )?;
        let locate = |(level, &place): (usize, &Point)| {
            let problem = || format!("({}, {}) is {}", place[0], place[1], outside(term));
            mesh.locate(place)
                .ok_or_else(|| frame.error(distinct.first_row_of(level), problem()))
        };
        let locations = places
            .iter()
            .enumerate()
            .map(locate)
            .collect::<Result<Vec<_>>>()?;
        let mut edges = Vec::from_iter(locations.iter().map(|own| own.edge));
        let triangles = Self {
            call: call.syntax.clone(),
            term: term.clone(),
            edge: *edges
                .select_nth_unstable_by(locations.len() / 2, f64::total_cmp)
                .1,
            mesh: mesh.into(),
            stretch: None,
            space,
            is_own_grid,
            finest,
            range,
        };
        let weights = Vec::from_iter(locations.iter().map(|own| triangles.weigh(own)));
        let rows = distinct.codes.iter().map(|&code| &weights[code as usize]);
        Ok((triangles, Placement::padded(rows)))
    }

    /// The weights at even points of the square with this `side` around `site`. Those outside the mesh
    /// are left out, as land is from a footprint at sea.
    pub(super) fn across(&self, site: &Site, side: f64) -> Vec<Vec<(usize, f64)>> {
        let [x, y] = self.space.point(site);
        let units = match self.mesh.surface() {
            Surface::Sphere { radius } => {
                [y.to_radians().cos(), 1.0].map(|share| share * radius.to_radians())
            }
            _ => [1.0; 2],
        };
        let count =
            ((POINTS_PER_EDGE * side / self.edge).ceil() as usize).clamp(1, MOST_POINTS_ACROSS);
        let offset = |index: usize| side * ((index as f64 + 0.5) / count as f64 - 0.5);
        let points = (0..count * count).map(|at| {
            [
                x + offset(at % count) / units[0],
                y + offset(at / count) / units[1],
            ]
        });
        points
            .filter_map(|point| Some(self.mesh.locate(point)?.weights.to_vec()))
            .collect()
    }

    /// The shortest range that the mesh resolves.
    pub fn shortest_range(&self) -> f64 {
        LEAST_EDGES[usize::from(self.is_own_grid)] * self.edge
    }

    /// The heaviest first.
    fn weigh(&self, location: &Location) -> Vec<(usize, f64)> {
        let mut weights = location.weights.to_vec();
        weights.sort_by(|a, b| b.1.total_cmp(&a.1));
        match self.is_own_grid && weights[0].1 >= 1.0 - 2.0 * Region::GRID_ROUNDING {
            true => only(weights[0].0),
            false => weights,
        }
    }

    fn locate(&self, site: &Site) -> Option<Location> {
        self.mesh.locate(self.space.point(site))
    }
}

/// The variance that a field loses at a `location` whose triangle is large for its `range`: between
/// the corners, and at them, where they stand for wide means. The latter is a square lattice's.
fn unresolved(location: &Location, range: f64) -> f64 {
    let square = 8.0 * (location.edge / range).powi(2);
    let at_corners = match square > 4.0 {
        true => (4.0 * PI * square / ((square + 4.0).powi(2) - 12.0)).min(1.0),
        false => 1.0,
    };
    // Near enough to the Matérn correlation along an edge.
    let distance = (1.5 * square).sqrt();
    let correlation = (1.0 + distance) * (-distance).exp();
    let concentration: f64 = location.weights.iter().map(|own| own.1 * own.1).sum();
    (1.0 - at_corners * (correlation + (1.0 - correlation) * concentration)).max(0.0)
}

fn outside(term: &MeshTerm) -> String {
    match (&term.file, &term.boundary) {
        (Some(file), _) => format!("outside the mesh {file}"),
        (_, Some(file)) => format!("outside the boundary {file}"),
        _ => "far outside the places with a response, and so outside the mesh".into(),
    }
}

impl Layout for Triangles {
    fn len(&self) -> usize {
        self.mesh.vertices()
    }

    fn dimensions(&self) -> Vec<Dimension> {
        let coordinate = |(axis, name): (usize, &Syntax)| {
            let values =
                (0..self.len()).map(|vertex| self.space.site(self.mesh.point(vertex))[axis]);
            Coordinate::new(name, Values::Numbers(values.collect()))
        };
        vec![Dimension::unordered(
            self.term.axes.iter().enumerate().map(coordinate).collect(),
        )]
    }

    fn description(&self) -> String {
        let grid = if self.is_own_grid {
            ", on the data's grid,"
        } else {
            ""
        };
        let (count, edge, space) = (self.len(), rounded(self.edge), self.space.description());
        format!("a mesh of {count} vertices with edges of {edge}{grid}{space}")
    }

    fn process(&self, model: &mut Model, number: Number<'_>) -> Result<Process> {
        Ok(match self.stretch {
            Some(stretch) => Process::anisotropic_spde(
                model,
                &self.mesh,
                number(self.range),
                stretch.map(number),
            ),
            None => Process::spde(model, &self.mesh, number(self.range)),
        })
    }

    fn marginal(&self) -> Marginal {
        Marginal::Varying
    }

    fn sites(&self, frame: &Frame, _: &mut Vec<String>) -> Result<Vec<Site>> {
        self.space.sites(frame)
    }

    fn weights(&self, site: &Site) -> Option<Vec<(usize, f64)>> {
        let has_margin = self.term.file.is_none() && self.term.boundary.is_none();
        let location = self
            .locate(site)
            .filter(|own| !has_margin || own.edge < MARGIN * self.edge)?;
        Some(self.weigh(&location))
    }

    fn extend(&self, sites: &[Site], values: &[f64]) -> Result<Vec<Option<Extension>>> {
        let extension = |location: Location| Extension {
            weights: location.weights.to_vec(),
            variance: unresolved(&location, values[self.range.index()]),
        };
        Ok(sites
            .iter()
            .map(|site| self.locate(site).map(extension))
            .collect())
    }

    fn reach(&self) -> String {
        format!("it lies {}", outside(&self.term))
    }

    fn finer_edge(&self, values: &[f64]) -> Option<(&Syntax, f64)> {
        let range =
            Some(values[self.range.index()]).filter(|&range| range < self.shortest_range())?;
        let edge = (range / ENOUGH_EDGES)
            .max(FINEST_SHARE * self.edge)
            .max(self.finest?);
        (edge < WORTHWHILE * self.edge).then(|| (&self.call, rounded(edge)))
    }

    fn mesh(&self) -> Option<&Mesh> {
        Some(&self.mesh)
    }
}

/// To two digits.
fn rounded(length: f64) -> f64 {
    format!("{length:.1e}")
        .parse()
        .expect("a number reads back")
}
