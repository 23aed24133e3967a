//! Fisher scoring, for a density that can estimate its own information.
//!
//! The estimate follows the curvature as it changes, which a quasi-Newton method must learn step by
//! step. Secant updates correct what it misjudges.

use basin::{
    AddDiagonalVectorInPlace, DenseMatrix, Dot, GeneralRankOneUpdate, LinearSolveSpd, MatVec,
    NormInfinity, ScaledAdd,
};

use super::LONGEST_STEP;
use super::surface::{Halt, Point, Surface, unless_rejected};
use crate::Support;

/// A longer step says little about the curvature at its end.
const LOCAL: f64 = 0.7;
/// Scoring that has not converged by then is left to a climb.
const STEPS: usize = 25;
/// A step's evaluation may be off by this share of its promise, unless that is too little to save work.
const SLACK: f64 = 0.02;
const LEAST_SLACK: f64 = 2e-5;

/// A step, and by how much the fall in the gradient exceeded what the information foretold.
type Secant = (Vec<f64>, Vec<f64>);

/// Steps on from `point` while that gains. Returns whether less than `gain` is then left.
pub(super) fn score(surface: &mut Surface<'_>, mut point: Point, gain: f64) -> Result<bool, Halt> {
    let mut secants: Vec<Secant> = Vec::new();
    let mut last: Option<Point> = None;
    for _ in 0..STEPS {
        let Some(mut step) = newton_step(&point, &secants, surface.supports, gain) else {
            break;
        };
        if step.dot(&point.gradient) / 2.0 < gain {
            if point.slack <= gain {
                return Ok(true);
            }
            let Some(sharp) = surface.sharpen()? else {
                break;
            };
            point = sharp;
            continue;
        }
        let length = 1f64.min(LONGEST_STEP / step.norm_infinity());
        step.iter_mut().for_each(|way| *way *= length);
        if let Some(last) = &last {
            leap(&mut step, [last, &point], surface.supports, gain);
        }
        let (mut length, mut next) = (1.0, None);
        for _ in 0..3 {
            let slack = (SLACK * length * step.dot(&point.gradient) / 2.0).max(gain / 10.0);
            let slack = slack * f64::from(slack > LEAST_SLACK);
            next = unless_rejected(surface.evaluate_within(&point.moved(length, &step), slack))?
                .filter(|next| next.height > point.height);
            if next.is_some() {
                break;
            }
            length /= 3.0;
        }
        let Some(next) = next else { break };
        step.iter_mut().for_each(|way| *way *= length);
        let mut excess = point.gradient.clone();
        excess.scaled_add(-1.0, &next.gradient);
        for end in [&point, &next]
            .into_iter()
            .filter_map(|end| curvature(end, surface.supports))
        {
            excess.scaled_add(-0.5, &end.matvec(&step));
        }
        // A variance that has all but vanished may fall far without changing anything.
        let is_long = |(way, slope): (&f64, &f64)| {
            way.abs() > LOCAL && (way * slope).abs() > SLACK * step.dot(&point.gradient)
        };
        if step.iter().zip(&point.gradient).any(is_long) {
            secants.clear();
        } else {
            secants.push((step, excess));
        }
        last = Some(std::mem::replace(&mut point, next));
    }
    surface.sharpen()?;
    Ok(false)
}

/// Lengthens the `step` of a variance that is plainly vanishing, to where under `gain` is left of it.
///
/// Near zero the log density is linear in a variance, so its slope in the logarithm fades by a constant
/// factor, and each unit step would cost an evaluation in ever harder arithmetic.
fn leap(step: &mut Vec<f64>, [last, point]: [&Point; 2], supports: &[Support], gain: f64) {
    let promised = step.dot(&point.gradient);
    for (index, way) in step.iter_mut().enumerate() {
        let (slope, moved) = (
            point.gradient[index],
            point.position[index] - last.position[index],
        );
        // This is 2 for a standard deviation, and 1 for a variance or a precision.
        let rate = (last.gradient[index] / slope).ln() / (moved * slope.signum());
        let bend = point
            .information
            .as_ref()
            .map_or(f64::INFINITY, |own| own.get(index, index));
        // The other parameters must have little left to gain, since they can turn the slope.
        let is_fading =
            (0.7..2.6).contains(&rate) && bend < slope.abs() / 3.0 && *way * slope > promised / 3.0;
        if supports[index] == Support::Positive && is_fading && *way * slope.signum() > LOCAL {
            let power = if (rate - 1.0).abs() < 0.1 { 1.0 } else { 2.0 };
            let distance = (2.0 * slope.abs() / gain).ln() / power;
            *way = distance.max(way.abs()).copysign(slope);
        }
    }
}

/// The information, with the curvature of the coordinates wherever that shortens a step.
fn curvature(point: &Point, supports: &[Support]) -> Option<DenseMatrix> {
    let mut curvature = point.information.clone()?;
    // For a standard deviation that is too large this is Halley's method.
    let damping = |(&slope, support): (&f64, &Support)| match support {
        Support::Positive if slope < 0.0 => -slope,
        _ => slope.abs() / LONGEST_STEP,
    };
    curvature
        .add_diagonal_vector_in_place(&point.gradient.iter().zip(supports).map(damping).collect());
    Some(curvature)
}

fn newton_step(
    point: &Point,
    secants: &[Secant],
    supports: &[Support],
    gain: f64,
) -> Option<Vec<f64>> {
    let mut estimate = curvature(point, supports)?;
    // A parameter with nothing left to give stays put, and does not drift on into its bound.
    estimate.add_diagonal_vector_in_place(&vec![gain; supports.len()]);
    let mut corrected = estimate.clone();
    for (step, excess) in secants {
        let (mut fall, foretold) = (estimate.matvec(step), corrected.matvec(step));
        fall.scaled_add(1.0, excess);
        // This is the update of BFGS, which needs the surface to bend down.
        if fall.dot(step) > 0.1 * foretold.dot(step) {
            corrected.general_rank_one_update(fall.dot(step).recip(), &fall, &fall);
            corrected.general_rank_one_update(-foretold.dot(step).recip(), &foretold, &foretold);
        }
    }
    corrected
        .solve_spd(&point.gradient)
        .ok()
        .filter(|step| step.iter().all(|way| way.is_finite()))
}
