//! Why there is no mesh.

use crate::Point;

/// The result of making or reading a mesh.
pub type Result<T> = std::result::Result<T, Error>;

/// Why there is no mesh. Triangles are numbered from 1, as in a file.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)] // Each message documents its fields.
pub enum Error {
    #[error("({}, {}) is no point: expected finite numbers, and on the sphere a latitude within 90", .0[0], .0[1])]
    BadPoint(Point),
    #[error("a mesh needs at least two different points")]
    NoExtent,
    #[error("the edge of a mesh is {0}; expected a positive length")]
    BadEdge(f64),
    #[error("an edge of {edge} would take {vertices:.0} vertices; choose a longer one")]
    TooFine { edge: f64, vertices: f64 },
    #[error("the boundary {0}")]
    BadBoundary(&'static str),
    #[error("the mesh has no triangles")]
    NoTriangles,
    #[error("triangle {triangle} of the mesh {problem}")]
    BadTriangle {
        triangle: usize,
        problem: &'static str,
    },
    #[error("line {line} {problem}")]
    BadLine { line: usize, problem: &'static str },
    #[error("the vertices of the mesh {0}")]
    BadSurface(&'static str),
}
