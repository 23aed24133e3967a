//! Vertices, triangles, and the search for the triangle that holds a point.

use std::fmt;
use std::sync::OnceLock;

use rstar::RTree;
use rstar::primitives::{GeomWithData, Rectangle};

use crate::vector::{Vector, cross, dot, length, minus};
use crate::{Error, Point, Result, Surface};

/// A point is in a triangle unless it is outside by this share of the triangle's size. That
/// forgives the rounding of a file's coordinates.
const SLACK: f64 = 1e-6;
/// A triangle has no area if it is this much less high than it is long.
const FLATTEST: f64 = 1e-10;

/// A triangulation of part of the plane, or of part or all of the sphere.
#[derive(Clone)]
pub struct Mesh {
    surface: Surface,
    pub(crate) vertices: Vec<Vector>,
    triangles: Vec<[usize; 3]>,
    /// A box around each triangle, with its index.
    boxes: OnceLock<RTree<GeomWithData<Rectangle<Vector>, usize>>>,
}

/// Where a point lies in a [`Mesh`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Location {
    /// The corners of its triangle, with weights that add up to 1.
    pub weights: [(usize, f64); 3],
    /// The side of the square that two such triangles would fill.
    pub edge: f64,
}

impl Mesh {
    /// The mesh of these `triangles`, each three indices of `points`. A point that is in no triangle
    /// is dropped, and the others keep their order.
    ///
    /// # Errors
    /// If there is no triangle, or one is repeated, has no area or names no point.
    pub fn new(surface: Surface, points: &[Point], triangles: Vec<[usize; 3]>) -> Result<Self> {
        surface.check(points)?;
        let vertices = points.iter().map(|&point| surface.embed(point));
        Self::in_space(surface, vertices.collect(), triangles)
    }

    pub(crate) fn in_space(
        surface: Surface,
        mut vertices: Vec<Vector>,
        mut triangles: Vec<[usize; 3]>,
    ) -> Result<Self> {
        check(&vertices, &triangles)?;
        let mut numbers = vec![None; vertices.len()];
        triangles
            .as_flattened()
            .iter()
            .for_each(|&corner| numbers[corner] = Some(0));
        (0..)
            .zip(numbers.iter_mut().flatten())
            .for_each(|(next, number)| *number = next);
        for corner in triangles.as_flattened_mut() {
            *corner = numbers[*corner].unwrap_or_default();
        }
        let mut used = numbers.iter();
        vertices.retain(|_| used.next().is_some_and(Option::is_some));
        Ok(Self {
            surface,
            vertices,
            triangles,
            boxes: OnceLock::new(),
        })
    }

    /// What the mesh covers.
    pub fn surface(&self) -> Surface {
        self.surface
    }

    /// The number of vertices.
    pub fn vertices(&self) -> usize {
        self.vertices.len()
    }

    /// Where a vertex is. Longitudes are between −180 and 180.
    ///
    /// # Panics
    /// Like a slice, if there is no such vertex.
    pub fn point(&self, vertex: usize) -> Point {
        self.surface.point(self.vertices[vertex])
    }

    /// The corners of each triangle.
    pub fn triangles(&self) -> impl ExactSizeIterator<Item = [usize; 3]> + '_ {
        self.triangles.iter().copied()
    }

    /// The weights that interpolate linearly at `point`, or `None` outside the mesh.
    pub fn locate(&self, point: Point) -> Option<Location> {
        self.surface.check(&[point]).ok()?;
        let place = self.surface.embed(point);
        let boxes = self.boxes.get_or_init(|| {
            let bounds = |(index, corners)| GeomWithData::new(self.bounds(corners), index);
            RTree::bulk_load(self.triangles().enumerate().map(bounds).collect())
        });
        let candidates = boxes.locate_all_at_point(place).map(|found| {
            let corners = self.triangles[found.data];
            let weights = self.weights(corners, place);
            (weights.into_iter().fold(1.0, f64::min), found.data, weights)
        });
        let (_, index, weights) = candidates
            .filter(|(least, ..)| *least >= -SLACK)
            .max_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)))?;
        let corners = self.triangles[index];
        Some(Location {
            weights: [0, 1, 2].map(|corner| (corners[corner], weights[corner])),
            edge: twice_area(&self.vertices, corners).sqrt(),
        })
    }

    /// Of the point of the flat triangle that is straight below `place`.
    fn weights(&self, corners: [usize; 3], place: Vector) -> [f64; 3] {
        let arms = corners.map(|corner| minus(self.vertices[corner], place));
        let areas = [(1, 2), (2, 0), (0, 1)]
            .map(|(i, j)| dot(cross(arms[i], arms[j]), self.surface.up(place)));
        areas.map(|area| area / areas.iter().sum::<f64>())
    }

    /// The box leaves room for the sphere to bulge above the triangle.
    fn bounds(&self, corners: [usize; 3]) -> Rectangle<Vector> {
        let side = longest_side(&self.vertices, corners);
        let room = match self.surface {
            Surface::Plane => 2.0 * SLACK * side,
            Surface::Sphere { radius } => side * (2.0 * SLACK + side / radius / 2.0),
        };
        let bound = |choose: fn(f64, f64) -> f64, room: f64| {
            let [a, b, c] = corners.map(|corner| self.vertices[corner]);
            [0, 1, 2].map(|axis| choose(choose(a[axis], b[axis]), c[axis]) + room)
        };
        Rectangle::from_corners(bound(f64::min, -room), bound(f64::max, room))
    }
}

impl fmt::Debug for Mesh {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Mesh")
            .field("surface", &self.surface)
            .field("vertices", &self.vertices())
            .finish_non_exhaustive()
    }
}

fn check(vertices: &[Vector], triangles: &[[usize; 3]]) -> Result<()> {
    let refuse = |index: usize, problem| {
        Err(Error::BadTriangle {
            triangle: index + 1,
            problem,
        })
    };
    let mut sorted = Vec::with_capacity(triangles.len());
    for (index, mut corners) in triangles.iter().copied().enumerate() {
        if corners.iter().any(|&corner| corner >= vertices.len()) {
            return refuse(index, "has a corner that is no vertex");
        }
        let area = twice_area(vertices, corners);
        if !(area.is_normal() && area > FLATTEST * longest_side(vertices, corners).powi(2)) {
            return refuse(index, "has no area; remove it");
        }
        corners.sort_unstable();
        sorted.push((corners, index));
    }
    sorted.sort_unstable();
    match sorted.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        Some(pair) => refuse(pair[1].1, "repeats an earlier one; remove it"),
        None if triangles.is_empty() => Err(Error::NoTriangles),
        None => Ok(()),
    }
}

fn twice_area(vertices: &[Vector], corners: [usize; 3]) -> f64 {
    let [a, b, c] = corners.map(|corner| vertices[corner]);
    length(cross(minus(b, a), minus(c, a)))
}

fn longest_side(vertices: &[Vector], corners: [usize; 3]) -> f64 {
    let [a, b, c] = corners.map(|corner| vertices[corner]);
    [minus(a, b), minus(b, c), minus(c, a)]
        .map(length)
        .into_iter()
        .fold(0.0, f64::max)
}
