//! Linear finite elements.

use crate::Mesh;
use crate::vector::{compass, cross, dot, length, minus};

/// A triangle, on which a field is linear.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Element {
    /// Its vertices.
    pub corners: [usize; 3],
    /// Its area.
    pub area: f64,
    /// For each corner, the slopes to the east and the north of the field that is 1 there alone.
    pub slopes: [[f64; 2]; 3],
}

impl Mesh {
    /// The element of each triangle.
    pub fn elements(&self) -> impl ExactSizeIterator<Item = Element> + '_ {
        self.triangles().map(|corners| {
            let places = corners.map(|corner| self.vertices[corner]);
            let opposite =
                [(2, 1), (0, 2), (1, 0)].map(|(to, from)| minus(places[to], places[from]));
            let normal = cross(opposite[0], opposite[1]);
            let outwards = dot(normal, self.surface().up(places[0])).signum();
            let axes = compass(normal.map(|coordinate| outwards * coordinate));
            let slope =
                |edge| axes.map(|axis| dot(cross(normal, edge), axis) / dot(normal, normal));
            Element {
                corners,
                area: length(normal) / 2.0,
                slopes: opposite.map(slope),
            }
        })
    }
}
