//! Makes the mesh of a region.
//!
//! Its vertices are a square lattice, whose finite elements couple only four neighbours and so
//! factorise fastest. Outside the region the lattice doubles its spacing band by band, which puts
//! the mesh's rim far away for few vertices. A field is distorted within a range of the rim.

use std::collections::BTreeSet;
use std::f64::consts::PI;

use rstar::RTree;
use rstar::primitives::Line;

use crate::chart::Chart;
use crate::globe::globe;
use crate::grid::{Grid, ROUNDING};
use crate::triangulate::{hull, triangulate};
use crate::{Error, Mesh, Point, Result, Surface};

/// The margin is at least this share of the region's diameter.
const MARGIN: f64 = 0.6;
/// Each band of the margin is this many of its own cells wide.
const BAND: f64 = 1.5;
/// A vertex of the lattice stays this many edges away from a boundary.
const CLEARANCE: f64 = 0.6;
const MOST_VERTICES: f64 = 1e7;

/// A part of a surface that a mesh is to cover.
#[derive(Clone, Debug)]
pub struct Region {
    surface: Surface,
    /// None holds the whole sphere.
    chart: Option<Chart>,
    /// The corners of a convex polygon around it all, on the chart.
    outline: Vec<Point>,
    grid: Option<Grid>,
    /// Those of a boundary, on the chart.
    rings: Vec<Vec<Point>>,
    is_equilateral: bool,
}

impl Region {
    /// The convex hull of `points`, or the rectangle of their grid if they lie on one. If they
    /// stray over 50 degrees from their centre, it is the whole sphere.
    ///
    /// # Errors
    /// If a point is not on the surface, or all are the same.
    pub fn around(surface: Surface, points: &[Point]) -> Result<Self> {
        surface.check(points)?;
        if points
            .iter()
            .all(|&point| surface.embed(point) == surface.embed(points[0]))
        {
            return Err(Error::NoExtent);
        }
        let mut region = Self {
            surface,
            chart: None,
            outline: Vec::new(),
            grid: None,
            rings: Vec::new(),
            is_equilateral: false,
        };
        let points = distinct(points.to_vec());
        for chart in Chart::all_for(surface, &points) {
            let flat = distinct(
                points
                    .iter()
                    .map(|&point| chart.project(surface, point))
                    .collect(),
            );
            (region.chart, region.outline, region.grid) =
                (Some(chart), hull(&flat), Grid::of(&flat));
            if region.grid.is_some() {
                let [[left, bottom], [right, top]] = bounds(&region.outline);
                region.outline = vec![[left, bottom], [right, bottom], [right, top], [left, top]];
                break;
            }
        }
        Ok(region)
    }

    /// What lies inside an odd number of these `rings`, such as a coast with islands. Its mesh has
    /// no margin, and nothing in it crosses a ring.
    ///
    /// # Errors
    /// If a ring has fewer than three points, or they stray over 50 degrees from their centre.
    pub fn within(surface: Surface, rings: &[Vec<Point>]) -> Result<Self> {
        let points = rings.concat();
        surface.check(&points)?;
        if rings.is_empty() || rings.iter().any(|ring| distinct(ring.clone()).len() < 3) {
            return Err(Error::BadBoundary("has a ring of fewer than three points"));
        }
        let chart = Chart::all_for(surface, &points).pop();
        let chart = chart.ok_or(Error::BadBoundary(
            "covers too much of the sphere; give a mesh of your own",
        ))?;
        let project = |ring: &Vec<Point>| {
            ring.iter()
                .map(|&point| chart.project(surface, point))
                .collect()
        };
        let rings: Vec<Vec<Point>> = rings.iter().map(project).collect();
        Ok(Self {
            surface,
            chart: Some(chart),
            outline: hull(&distinct(rings.concat())),
            grid: None,
            rings,
            is_equilateral: false,
        })
    }

    /// Makes the triangles equilateral, unless the points lie on a grid. They cost more than halves of
    /// squares, but favour no diagonal, which an estimate of anisotropy would mistake for the field's.
    #[must_use]
    pub fn equilateral(mut self) -> Self {
        self.is_equilateral = self.grid.is_none();
        self
    }

    /// The spacing of the points' own grid, if they lie on one.
    pub fn grid_edge(&self) -> Option<f64> {
        self.grid.map(Grid::edge)
    }

    /// How far a point of that grid may be from its vertex, as a share of the spacing.
    pub const GRID_ROUNDING: f64 = ROUNDING;

    /// The edge that puts about so many `vertices` in the region.
    pub fn edge_for(&self, vertices: f64) -> f64 {
        // The root of `area / edge² + perimeter / edge = vertices`.
        let (area, perimeter) = self.measures();
        (perimeter + (perimeter * perimeter + 4.0 * area * vertices).sqrt()) / (2.0 * vertices)
    }

    /// The mesh whose triangles in the region have sides of about this `edge`. On a grid, that is
    /// rounded to a multiple or a fraction of the grid's spacing.
    ///
    /// # Errors
    /// If the edge is not positive or is absurdly short, or a boundary crosses itself.
    pub fn mesh(&self, edge: f64) -> Result<Mesh> {
        if !(edge > 0.0 && edge.is_finite()) {
            return Err(Error::BadEdge(edge));
        }
        let (area, perimeter) = self.measures();
        let vertices = (area / edge + perimeter) / edge;
        if vertices > MOST_VERTICES {
            return Err(Error::TooFine { edge, vertices });
        }
        let chart = match (self.chart, self.surface) {
            (Some(chart), _) => chart,
            (None, Surface::Sphere { radius }) => return globe(radius, vertices as usize),
            (None, Surface::Plane) => unreachable!("the plane is its own chart"),
        };
        let edge = edge.min(self.diameter());
        let square = Grid {
            corner: bounds(&self.outline)[0],
            spacing: [edge; 2],
        };
        let Grid { corner, spacing } = self.grid.map_or(square, |grid| grid.with_edge(edge));
        // From here on, the lattice is that of the whole numbers. A slant keeps its cells' area.
        let (slant, height) = if self.is_equilateral {
            (0.5, 0.75_f64.powf(0.25))
        } else {
            (0.0, 1.0)
        };
        let spacing = [spacing[0] / height, spacing[1] * height];
        let to_lattice = |ring: &[Point]| -> Vec<Point> {
            let scaled = ring
                .iter()
                .map(|own| [0, 1].map(|axis| (own[axis] - corner[axis]) / spacing[axis]));
            scaled.map(|[x, y]| [x - slant * y, y]).collect()
        };
        let to_chart = |[x, y]: Point| {
            [
                corner[0] + (x + slant * y) * spacing[0],
                corner[1] + y * spacing[1],
            ]
        };
        let outline = to_lattice(&self.outline);
        let (mut points, sides) = match &self.rings[..] {
            [] => (
                graded(&outline, MARGIN * self.diameter() / edge),
                Vec::new(),
            ),
            rings => bounded(
                &outline,
                &Vec::from_iter(rings.iter().map(|ring| to_lattice(ring))),
            ),
        };
        points.retain(|&point| chart.clamp(to_chart(point)) == to_chart(point));
        let (points, mut triangles) = triangulate(&points, sides)?;
        triangles.retain(|corners| !is_sliver(corners.map(|corner| points[corner])));
        let vertices = points
            .into_iter()
            .map(|point| chart.lift(self.surface, to_chart(point)));
        Mesh::in_space(self.surface, vertices.collect(), triangles)
    }

    fn diameter(&self) -> f64 {
        let [lower, upper] = bounds(&self.outline);
        (upper[0] - lower[0]).hypot(upper[1] - lower[1])
    }

    /// The area and the perimeter.
    fn measures(&self) -> (f64, f64) {
        match (self.chart, self.surface) {
            (None, Surface::Sphere { radius }) => (4.0 * PI * radius * radius, 0.0),
            _ => sides(&self.outline).fold((0.0, 0.0), |(area, perimeter), [a, b]| {
                (
                    area + (a[0] * b[1] - a[1] * b[0]) / 2.0,
                    perimeter + (b[0] - a[0]).hypot(b[1] - a[1]),
                )
            }),
        }
    }
}

/// The lattice in and near the convex `outline`, and ever coarser ones out to this `margin`.
fn graded(outline: &[Point], margin: f64) -> Vec<Point> {
    let (mut points, mut spacing, mut reach) = (BTreeSet::new(), 1, 0.0);
    while reach < margin {
        reach += BAND * spacing as f64;
        points.extend(lattice(outline, spacing, reach));
        spacing *= 2;
    }
    points
        .into_iter()
        .map(|point| point.map(|coordinate| coordinate as f64))
        .collect()
}

/// The points of a lattice with this `spacing` that lie within `reach` of the convex `outline`,
/// along both axes at once.
fn lattice(outline: &[Point], spacing: i64, reach: f64) -> impl Iterator<Item = [i64; 2]> {
    let multiples = move |least: f64, most: f64| {
        let [first, last] = [
            ((least - reach) / spacing as f64).ceil(),
            ((most + reach) / spacing as f64).floor(),
        ];
        (first as i64..=last as i64).map(move |multiple| multiple * spacing)
    };
    let [lower, upper] = bounds(outline);
    multiples(lower[0], upper[0]).flat_map(move |x| {
        // The part of each side that is within reach of this column.
        let [left, right] = [x as f64 - reach, x as f64 + reach];
        let near =
            sides(outline).filter(|[a, b]| a[0].max(b[0]) >= left && a[0].min(b[0]) <= right);
        let heights = near.flat_map(|[a, b]| {
            [a, b].map(|end| match end[0].clamp(left, right) {
                cut if cut == end[0] => end[1],
                cut => a[1] + (b[1] - a[1]) * (cut - a[0]) / (b[0] - a[0]),
            })
        });
        let (least, most) = heights.fold((f64::MAX, f64::MIN), |(least, most), y| {
            (least.min(y), most.max(y))
        });
        multiples(least, most).map(move |y| [x, y])
    })
}

/// The `rings`, cut into sides no longer than 1, and the lattice away from them.
fn bounded(outline: &[Point], rings: &[Vec<Point>]) -> (Vec<Point>, Vec<[usize; 2]>) {
    let (mut points, mut joins) = (Vec::new(), Vec::new());
    for ring in rings {
        let first = points.len();
        for [a, b] in sides(ring) {
            let pieces = (b[0] - a[0]).hypot(b[1] - a[1]).ceil();
            let cut =
                |piece| [0, 1].map(|axis| a[axis] + (b[axis] - a[axis]) * piece as f64 / pieces);
            points.extend((0..pieces as usize).map(cut));
        }
        joins.extend(
            (first..points.len())
                .map(|at| [at, if at + 1 < points.len() { at + 1 } else { first }]),
        );
    }
    let shore = RTree::bulk_load(
        joins
            .iter()
            .map(|&[a, b]| Line::new(points[a], points[b]))
            .collect(),
    );
    let inner = lattice(outline, 1, 0.0).map(|point| point.map(|coordinate| coordinate as f64));
    points.extend(inner.filter(|&point| {
        shore
            .locate_within_distance(point, CLEARANCE * CLEARANCE)
            .next()
            .is_none()
    }));
    (points, joins)
}

/// Rounding can leave a triangle between three points of one straight side.
fn is_sliver([a, b, c]: [Point; 3]) -> bool {
    let [first, second] = [b, c].map(|end| [end[0] - a[0], end[1] - a[1]]);
    let size = first[0].hypot(first[1]).max(second[0].hypot(second[1]));
    (first[0] * second[1] - first[1] * second[0]).abs() < 1e-8 * size * size
}

fn sides(ring: &[Point]) -> impl Iterator<Item = [Point; 2]> {
    (0..ring.len()).map(|at| [ring[at], ring[(at + 1) % ring.len()]])
}

/// The lower and the upper corner of the rectangle around `points`.
fn bounds(points: &[Point]) -> [Point; 2] {
    let corner = |choose: fn(f64, f64) -> f64| {
        [0, 1].map(|axis| {
            points
                .iter()
                .map(|point| point[axis])
                .fold(points[0][axis], choose)
        })
    };
    [corner(f64::min), corner(f64::max)]
}

/// Sorted, and without repeats.
fn distinct(mut points: Vec<Point>) -> Vec<Point> {
    points.sort_unstable_by(|a, b| a.partial_cmp(b).expect("coordinates are finite"));
    points.dedup();
    points
}
