//! Flat maps of a part of the surface, on which a mesh is laid out.

use crate::vector::{Vector, compass, dot, length, resized};
use crate::{Point, Surface};

/// A part of the sphere has a chart if it lies within this many degrees of its centre.
const WIDEST: f64 = 50.0;
/// Its own longitudes and latitudes serve as one up to this latitude.
const HIGHEST: f64 = 72.0;
/// A mesh on them stays within these degrees of the chart's meridian and of the equator.
const LIMITS: Point = [170.0, 88.0];

/// Near its origin, a chart keeps lengths.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Chart {
    Plane {
        origin: Point,
    },
    /// Keeps a grid of longitudes and latitudes straight. The `scales` are the lengths of a degree.
    Degrees {
        origin: Point,
        scales: Point,
    },
    /// Keeps angles, and so the shapes of triangles.
    Stereographic {
        centre: Vector,
    },
}

impl Chart {
    /// The charts that can hold all `points`. Any that keeps a grid of them comes first.
    pub fn all_for(surface: Surface, points: &[Point]) -> Vec<Self> {
        let Surface::Sphere { radius } = surface else {
            return vec![Self::Plane { origin: points[0] }];
        };
        let places = || points.iter().map(|&point| surface.embed(point));
        let sum = places().fold([0.0; 3], |sum, own| {
            [0, 1, 2].map(|axis| sum[axis] + own[axis])
        });
        let centre = resized(sum, radius);
        let is_near = |place| dot(place, centre) >= WIDEST.to_radians().cos() * radius * radius;
        if !places().all(is_near) {
            return Vec::new();
        }
        let (origin, degree) = (surface.point(centre), radius.to_radians());
        let scales = [degree * origin[1].to_radians().cos(), degree];
        let is_low = points
            .iter()
            .all(|point| point[1].abs() <= HIGHEST && turn(point[0] - origin[0]).abs() <= 90.0);
        let degrees = is_low.then_some(Self::Degrees { origin, scales });
        degrees
            .into_iter()
            .chain([Self::Stereographic { centre }])
            .collect()
    }

    pub fn project(self, surface: Surface, [x, y]: Point) -> Point {
        match self {
            Self::Plane { origin } => [x - origin[0], y - origin[1]],
            Self::Degrees { origin, scales } => {
                [scales[0] * turn(x - origin[0]), scales[1] * (y - origin[1])]
            }
            Self::Stereographic { centre } => {
                let place = surface.embed([x, y]);
                let stretch = 2.0 / (1.0 + dot(place, centre) / dot(centre, centre));
                compass(centre).map(|axis| stretch * dot(place, axis))
            }
        }
    }

    /// The nearest point to `flat` that can be [lifted](Self::lift).
    pub fn clamp(self, [x, y]: Point) -> Point {
        let Self::Degrees { origin, scales } = self else {
            return [x, y];
        };
        let [south, north] = [-LIMITS[1], LIMITS[1]].map(|limit| scales[1] * (limit - origin[1]));
        [
            x.clamp(-scales[0] * LIMITS[0], scales[0] * LIMITS[0]),
            y.clamp(south, north),
        ]
    }

    /// The place in space of a point of the chart.
    pub fn lift(self, surface: Surface, [x, y]: Point) -> Vector {
        match self {
            Self::Plane { origin } => [origin[0] + x, origin[1] + y, 0.0],
            Self::Degrees { origin, scales } => {
                surface.embed([origin[0] + x / scales[0], origin[1] + y / scales[1]])
            }
            Self::Stereographic { centre } => {
                let ([east, north], square) = (
                    compass(centre),
                    (x * x + y * y) / (4.0 * dot(centre, centre)),
                );
                let place = [0, 1, 2]
                    .map(|axis| (1.0 - square) * centre[axis] + x * east[axis] + y * north[axis]);
                resized(place, length(centre))
            }
        }
    }
}

/// The same angle, between −180 and 180 degrees.
fn turn(degrees: f64) -> f64 {
    degrees - 360.0 * (degrees / 360.0).round()
}
