//! Recognising a density that has no maximum.
//!
//! If `k` observations are fitted exactly, the log likelihood goes as `−k log σ` for small noise
//! `σ`: a straight line in the search coordinates. So does that of a start that is far too large,
//! until it nears the maximum. Long strides tell the two apart.

use basin::{Dot, NormInfinity};

use super::surface::{Halt, Point, Surface};

/// The distance over which a slope must hold to be suspect.
const SUSPECT: f64 = 2.5;
/// By how much of itself it may vary.
const STEADY: f64 = 0.05;
/// One observation gives the logarithm of a variance the slope ½.
const LEAST_SLOPE: f64 = 0.4;
const STRIDE: f64 = 2.5;
/// A rise that ends sooner than this, where the density fails, has only met an obstacle.
const LEAST_STRIDES: usize = 2;
/// A rise of so many strides, sixty orders of magnitude, is taken to be endless.
const MOST_STRIDES: usize = 60;

/// The direction, of zeros and ones with signs, in which the `trail` has risen steadily to `last`.
pub(super) fn steady_direction(trail: &[Point], last: &Point) -> Option<Vec<f64>> {
    let (earlier, way) = trail.iter().rev().find_map(|earlier| {
        let way = last.moved(-1.0, &earlier.position);
        (way.norm_infinity() > SUSPECT).then_some((earlier, way))
    })?;
    let length = way.norm_infinity();
    let direction: Vec<f64> = way.iter().map(|way| (way / length).round()).collect();
    is_steady(earlier, last, &direction).then_some(direction)
}

fn is_steady(from: &Point, to: &Point, direction: &Vec<f64>) -> bool {
    let [before, after] = [from, to].map(|point| point.gradient.dot(direction));
    after > LEAST_SLOPE && (after - before).abs() < STEADY * after
}

/// Strides on from `start` while the rise is steady. If it never ends, returns a point that shows
/// it, and is not yet too extreme to work with.
pub(super) fn follow_rise(
    surface: &mut Surface<'_>,
    start: Point,
    direction: &Vec<f64>,
) -> Result<Option<Point>, Halt> {
    let mut points = vec![start];
    while points.len() <= MOST_STRIDES {
        let last = &points[points.len() - 1];
        match surface.step(last, STRIDE, direction)? {
            Some(next) if is_steady(last, &next, direction) => points.push(next),
            None if points.len() > LEAST_STRIDES => break,
            _ => return Ok(None),
        }
    }
    Ok(Some(points.swap_remove(1)))
}
