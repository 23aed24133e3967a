//! Whether a point is a maximum, judged without trusting the optimiser that found it.
//!
//! A small gradient is no proof. It also occurs at a saddle, and wherever a variance is so small
//! that it does not matter yet. So directions without clear curvature are explored by long steps.

use std::cmp::Ordering;

use basin::{DenseMatrix, MatrixIdentity, NormInfinity};

use super::Standing;
use super::curvature::{Quadratic, information};
use super::surface::{Halt, Point, Surface};
use super::walk::Walks;

/// With less information than this, a parameter is not known to within a unit step.
const WEAK: f64 = 1.0;

pub(super) enum Verdict {
    Maximum(Vec<Standing>, Quadratic),
    /// There is more to gain; climb on from the highest point, in this basis.
    Short(DenseMatrix),
}

pub(super) fn verify(
    surface: &mut Surface<'_>,
    point: &Point,
    tolerance: f64,
) -> Result<Verdict, Halt> {
    let count = point.position.len();
    let start_afresh = || Ok(Verdict::Short(DenseMatrix::identity(count)));
    let Some(information) = information(surface, point)? else {
        return start_afresh();
    };
    let firm: Vec<bool> = (0..count)
        .map(|index| information.get(index, index) >= WEAK)
        .collect();
    let Some(followers) = Quadratic::new(&information, &point.gradient, firm.clone()) else {
        return start_afresh();
    };
    let walks = Walks {
        start: point,
        followers: &followers,
        tolerance,
    };
    let mut standings = vec![Standing::Interior; count];
    for index in (0..count).filter(|&index| !firm[index]) {
        match walks.standing(surface, index)? {
            Some(standing) => standings[index] = standing,
            None => return Ok(Verdict::Short(followers.basis())),
        }
    }
    let free = standings.iter().map(|&found| found == Standing::Interior);
    let Some(quadratic) = Quadratic::new(&information, &point.gradient, free.collect()) else {
        return start_afresh();
    };
    if quadratic.gain(&point.gradient).partial_cmp(&tolerance) != Some(Ordering::Less) {
        return Ok(Verdict::Short(quadratic.basis()));
    }
    for axis in quadratic.axes.iter().filter(|axis| !axis.determined) {
        if rises_along(surface, point, &axis.direction, tolerance)? {
            return start_afresh();
        }
    }
    for (index, standing) in standings.iter_mut().enumerate() {
        if *standing == Standing::Interior && !quadratic.determines(index) {
            *standing = Standing::Undetermined;
        }
    }
    Ok(Verdict::Maximum(standings, quadratic))
}

/// Whether any of a range of steps, either way along `direction`, gains more than the tolerance.
fn rises_along(
    surface: &mut Surface<'_>,
    point: &Point,
    direction: &Vec<f64>,
    tolerance: f64,
) -> Result<bool, Halt> {
    for length in [1.0, 0.1, 0.01, 0.001] {
        for sign in [1.0, -1.0] {
            let trial =
                surface.step(point, sign * length / direction.norm_infinity(), direction)?;
            if trial.is_some_and(|trial| trial.height > point.height + tolerance) {
                return Ok(true);
            }
        }
    }
    Ok(false)
}
