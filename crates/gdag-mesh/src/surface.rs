//! The plane and the sphere.

use crate::vector::Vector;
use crate::{Error, Result};

/// Two coordinates. On the sphere they are a longitude and a latitude, in degrees.
pub type Point = [f64; 2];

/// What a mesh covers.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Surface {
    /// Lengths are in the units of the coordinates.
    Plane,
    /// Lengths are in the units of the radius.
    Sphere {
        /// A positive length.
        radius: f64,
    },
}

impl Surface {
    /// The Earth, in kilometres.
    pub const EARTH: Self = Self::Sphere { radius: 6371.0 };

    pub(crate) fn check(self, points: &[Point]) -> Result<()> {
        let limit = match self {
            Self::Plane => f64::MAX,
            Self::Sphere { radius } if radius > 0.0 && radius.is_finite() => 90.0,
            Self::Sphere { .. } => {
                return Err(Error::BadSurface("need a sphere of positive radius"));
            }
        };
        let bad = points
            .iter()
            .find(|point| !(point[0].is_finite() && point[1].abs() <= limit));
        bad.map_or(Ok(()), |&point| Err(Error::BadPoint(point)))
    }

    /// Where `point` is in space.
    pub(crate) fn embed(self, [x, y]: Point) -> Vector {
        let Self::Sphere { radius } = self else {
            return [x, y, 0.0];
        };
        let [(east, front), (north, level)] = [x, y].map(|angle| angle.to_radians().sin_cos());
        [level * front, level * east, north].map(|coordinate| radius * coordinate)
    }

    /// The inverse of [`Self::embed`].
    pub(crate) fn point(self, [x, y, z]: Vector) -> Point {
        match self {
            Self::Plane => [x, y],
            Self::Sphere { .. } => [y.atan2(x), z.atan2(x.hypot(y))].map(f64::to_degrees),
        }
    }

    /// The vertical at a `place` in space, of any length.
    pub(crate) fn up(self, place: Vector) -> Vector {
        match self {
            Self::Plane => [0.0, 0.0, 1.0],
            Self::Sphere { .. } => place,
        }
    }
}
