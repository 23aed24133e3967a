//! Fisher scoring, for a density that can estimate its own information.
//!
//! The estimate follows the curvature as it changes, which a quasi-Newton method must learn step by
//! step. Secant updates correct what it misjudges.

use basin::{
    AddDiagonalVectorInPlace, DenseMatrix, Dot, GeneralRankOneUpdate, LinearSolveSpd, MatVec,
    NormInfinity, ScaledAdd,
};

use super::LONGEST_STEP;
use super::surface::{Halt, Point, Surface};
use crate::Support;

/// A longer step says little about the curvature at its end.
const LOCAL: f64 = 0.7;
/// Scoring that has not converged by then is left to a climb.
const STEPS: usize = 25;

/// A step, and by how much the fall in the gradient exceeded what the information foretold.
type Secant = (Vec<f64>, Vec<f64>);

/// Steps on from `point` while that gains. Returns whether less than `gain` is then left.
pub(super) fn score(surface: &mut Surface<'_>, mut point: Point, gain: f64) -> Result<bool, Halt> {
    let mut secants: Vec<Secant> = Vec::new();
    for _ in 0..STEPS {
        let Some(mut step) = newton_step(&point, &secants, surface.supports, gain) else {
            break;
        };
        if step.dot(&point.gradient) / 2.0 < gain {
            return Ok(true);
        }
        let (mut length, mut next) = (1f64.min(LONGEST_STEP / step.norm_infinity()), None);
        for _ in 0..3 {
            next = surface
                .step(&point, length, &step)?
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
        if step.norm_infinity() > LOCAL {
            secants.clear();
        } else {
            secants.push((step, excess));
        }
        point = next;
    }
    Ok(false)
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
