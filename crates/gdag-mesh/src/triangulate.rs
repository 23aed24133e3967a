//! Delaunay triangulations of points that are measured in edges, through spade.

use spade::handles::{FixedFaceHandle, InnerTag};
use spade::{
    AngleLimit, ConstrainedDelaunayTriangulation, Point2, RefinementParameters, Triangulation,
    mitigate_underflow,
};

use crate::{Error, Point, Result};

/// The corners of a lattice's cell lie on a circle, so either diagonal would do. This slight shear
/// decides for the same one in every cell, which gives all vertices the same mass.
const SHEAR: f64 = 1e-6;
/// Triangles along a boundary are split until their angles are this many degrees, or their area is
/// this share of a square edge.
const SHARPEST: f64 = 20.0;
const SMALLEST: f64 = 0.01;

pub(crate) type Delaunay = ConstrainedDelaunayTriangulation<Point2<f64>>;

/// Keeps the order of the `points`, and has the `sides` among its edges.
pub(crate) fn delaunay(
    points: impl Iterator<Item = Point>,
    sides: Vec<[usize; 2]>,
) -> Result<Delaunay> {
    let points = points
        .map(|[x, y]| mitigate_underflow(Point2::new(x, y)))
        .collect();
    let mut crosses = false;
    match Delaunay::try_bulk_load_cdt(points, sides, |_| crosses = true) {
        Ok(_) if crosses => Err(Error::BadBoundary(
            "crosses itself; give each ring's points in order",
        )),
        Ok(triangulation) => Ok(triangulation),
        Err(_) => Err(Error::NoExtent),
    }
}

pub(crate) fn triangles(
    triangulation: &Delaunay,
    excluded: &[FixedFaceHandle<InnerTag>],
) -> Vec<[usize; 3]> {
    let mut is_kept = vec![true; triangulation.num_all_faces()];
    excluded
        .iter()
        .for_each(|face| is_kept[face.index()] = false);
    let kept = triangulation
        .inner_faces()
        .filter(|face| is_kept[face.index()]);
    kept.map(|face| face.vertices().map(|vertex| vertex.index()))
        .collect()
}

/// The vertices and the triangles of the convex hull of `points` or, if there are `sides`, of what
/// those enclose.
pub(crate) fn triangulate(
    points: &[Point],
    sides: Vec<[usize; 2]>,
) -> Result<(Vec<Point>, Vec<[usize; 3]>)> {
    let is_bounded = !sides.is_empty();
    let mut triangulation = delaunay(points.iter().map(|&[x, y]| [x + SHEAR * y, y]), sides)?;
    let mut excluded = Vec::new();
    if is_bounded {
        let parameters = RefinementParameters::new()
            .exclude_outer_faces(true)
            .with_angle_limit(AngleLimit::from_deg(SHARPEST))
            .with_min_required_area(SMALLEST);
        excluded = triangulation.refine(parameters).excluded_faces;
    }
    let vertices = triangulation.vertices().map(|vertex| vertex.position());
    let vertices = vertices.map(|Point2 { x, y }| [x - SHEAR * y, y]);
    Ok((vertices.collect(), triangles(&triangulation, &excluded)))
}

/// The corners of the convex hull of `points`, in order (Andrew, 1979). They must be sorted.
pub(crate) fn hull(points: &[Point]) -> Vec<Point> {
    let half = |points: &mut dyn Iterator<Item = &Point>| {
        let mut chain: Vec<Point> = Vec::new();
        for &next in points {
            while let [.., a, b] = chain[..]
                && (b[0] - a[0]) * (next[1] - a[1]) <= (b[1] - a[1]) * (next[0] - a[0])
            {
                chain.pop();
            }
            chain.push(next);
        }
        chain.pop();
        chain
    };
    [half(&mut points.iter()), half(&mut points.iter().rev())].concat()
}
