//! Long steps along a parameter that has too little curvature for a quadratic to describe it.

use super::Standing;
use super::curvature::Quadratic;
use super::surface::{Halt, Point, Surface};

/// How far a walk goes over level ground: thirteen orders of magnitude.
const DISTANCE: f64 = 30.0;
/// The step over ground that has proved level. Whatever one finds is approached again in unit steps.
const LONG_STRIDE: f64 = 5.0;
/// Ground is flat enough for long strides where its slope is below this fraction of the tolerance.
const FLAT: f64 = 1e-3;
/// A rejected step is halved, down to this length.
const SHORTEST_STRIDE: f64 = 0.1;

/// What lies along a coordinate in one direction.
#[derive(PartialEq)]
enum Ground {
    Rises,
    Falls,
    Level,
}

/// Walks that set out from one point.
pub(super) struct Walks<'a> {
    pub start: &'a Point,
    /// The well-determined parameters, which follow the crest as the walk goes.
    pub followers: &'a Quadratic,
    pub tolerance: f64,
}

impl Walks<'_> {
    /// Walks both ways along one coordinate, uphill first. `None` if there is higher ground.
    pub fn standing(
        &self,
        surface: &mut Surface<'_>,
        index: usize,
    ) -> Result<Option<Standing>, Halt> {
        let uphill = self.start.gradient[index].signum();
        let ahead = self.walk(surface, index, uphill)?;
        if ahead == Ground::Rises {
            return Ok(None);
        }
        let behind = self.walk(surface, index, -uphill)?;
        let below_and_above = if uphill < 0.0 {
            (ahead, behind)
        } else {
            (behind, ahead)
        };
        Ok(match below_and_above {
            (Ground::Rises, _) | (_, Ground::Rises) => None,
            (Ground::Falls, Ground::Falls) => Some(Standing::Interior),
            (Ground::Level, Ground::Falls) => Some(Standing::LowerBound),
            (Ground::Falls, Ground::Level) => Some(Standing::UpperBound),
            (Ground::Level, Ground::Level) => Some(Standing::Undetermined),
        })
    }

    /// Steps on until the height differs from that of the start, or plainly never will.
    fn walk(&self, surface: &mut Surface<'_>, index: usize, sign: f64) -> Result<Ground, Halt> {
        let (axis, tolerance) = (surface.axis(index), self.tolerance);
        let slope = |point: &Point| sign * point.gradient[index];
        let (mut here, mut stride) = (self.start.clone(), 1.0);
        // The climb can end far out on a plateau, so the way back to the origin does not count.
        let mut left = DISTANCE + (-sign * here.position[index]).max(0.0).floor();
        let mut may_hurry = true;
        while left > 0.0 {
            let next = surface.step_beside(&here, sign * stride, &axis, self.start.height)?;
            let is_level = |next: &Point| (next.height - self.start.height).abs() <= tolerance;
            if stride == LONG_STRIDE && !next.as_ref().is_some_and(is_level) {
                (stride, may_hurry) = (1.0, false);
                continue;
            }
            left -= stride.max(1.0);
            let Some(next) = next else {
                (stride, may_hurry) = (stride / 2.0, false);
                if stride < SHORTEST_STRIDE {
                    break;
                }
                continue;
            };
            let next = self.regain_crest(surface, next)?;
            let rise = next.height - self.start.height;
            if rise.abs() > tolerance {
                return Ok(if rise > 0.0 {
                    Ground::Rises
                } else {
                    Ground::Falls
                });
            }
            // Towards a maximum on the bound, a slope that is more than noise fades geometrically.
            let fading = (0.01..0.7).contains(&(slope(&next) / slope(&here)));
            if fading && (1e-6 * tolerance..tolerance).contains(&slope(&next)) {
                return Ok(Ground::Level);
            }
            if may_hurry {
                let is_flat = slope(&next).abs() < FLAT * tolerance;
                stride = if is_flat { LONG_STRIDE } else { 1.0 };
            }
            here = next;
        }
        // A slope that ends only because the density fails is no maximum.
        Ok(if slope(&here) > tolerance {
            Ground::Rises
        } else {
            Ground::Level
        })
    }

    /// Moves the followers by a Newton step, if that might undo a fall.
    fn regain_crest(&self, surface: &mut Surface<'_>, point: Point) -> Result<Point, Halt> {
        let shortfall = self.start.height - self.tolerance - point.height;
        if !(0.0..self.followers.gain(&point.gradient)).contains(&shortfall) {
            return Ok(point);
        }
        let moved = surface.step(&point, 1.0, &self.followers.newton_step(&point.gradient))?;
        Ok(moved
            .filter(|moved| moved.height > point.height)
            .unwrap_or(point))
    }
}
