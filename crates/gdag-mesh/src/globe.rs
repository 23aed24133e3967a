//! An even mesh of the whole sphere.

use std::f64::consts::PI;

use spade::Triangulation;

use crate::triangulate::{delaunay, triangles};
use crate::vector::Vector;
use crate::{Mesh, Result, Surface};

/// With fewer vertices, flat triangles are no likeness of the sphere.
const FEWEST: usize = 50;

/// The vertices lie on a Fibonacci spiral. A stereographic chart keeps circles, so its Delaunay
/// triangles are the sphere's. The one vertex that it cannot show is joined to its hull.
pub(crate) fn globe(radius: f64, count: usize) -> Result<Mesh> {
    let count = count.max(FEWEST);
    let spiral = |index: usize| {
        let height = 1.0 - (2 * index + 1) as f64 / count as f64;
        let (sine, cosine) = (PI * (3.0 - 5.0_f64.sqrt()) * index as f64).sin_cos();
        let level = (1.0 - height * height).sqrt();
        [level * cosine, level * sine, height].map(|coordinate| radius * coordinate)
    };
    let (surface, vertices): (_, Vec<Vector>) =
        (Surface::Sphere { radius }, (0..count).map(spiral).collect());
    let chart = crate::chart::Chart::Stereographic {
        centre: vertices[count - 1].map(|coordinate| -coordinate),
    };
    let shown = vertices[..count - 1].iter();
    let flat = shown.map(|&own| {
        chart
            .project(surface, surface.point(own))
            .map(|length| length / radius)
    });
    let triangulation = delaunay(flat, Vec::new())?;
    let mut all = triangles(&triangulation, &[]);
    all.extend(
        triangulation
            .convex_hull()
            .map(|edge| [edge.from().index(), edge.to().index(), count - 1]),
    );
    Mesh::in_space(surface, vertices, all)
}
