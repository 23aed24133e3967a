//! Which way to step: by Newton's method on a small graph, and by L-BFGS on a large one.

use std::collections::VecDeque;

use faer::linalg::triangular_solve::{
    solve_lower_triangular_in_place, solve_upper_triangular_in_place,
};
use faer::{Mat, Par};

use super::cliques::Cliques;
use super::objective::{Objective, Point};
use crate::Result;
use crate::decomposition::cholesky;

/// The most entries for which the Hessian is formed and factorised.
const NEWTON_ENTRIES: usize = 1_000;

/// The number of past steps that shape the next one.
const MEMORY: usize = 10;

/// What the search holds for each entry of the graph.
pub(super) const BYTES_PER_ENTRY: u64 = 8 * (2 * MEMORY as u64 + 12);

/// Newton's step from the last point evaluated, unless it is too dear or lost in rounding.
pub(super) fn newton(objective: &mut Objective<'_>, point: &Point) -> Result<Option<Vec<f64>>> {
    let size = point.matrix.len();
    if size > NEWTON_ENTRIES {
        return Ok(None);
    }
    let covariance = objective.dense_inverse()?;
    let at = |a: u32, b: u32| covariance[(a as usize, b as usize)];
    let pairs: Vec<_> = objective.rows.pairs().collect();
    let mut hessian = Mat::from_fn(size, size, |first, second| {
        let ((a, b), (c, d)) = (pairs[first], pairs[second]);
        at(a, c) * at(b, d) + at(a, d) * at(b, c)
    });
    if !cholesky(hessian.as_mut()) {
        return Ok(None);
    }
    let mut step = Mat::from_fn(size, 1, |entry, _| -2.0 * point.gradient[entry]);
    solve_lower_triangular_in_place(hessian.as_ref(), step.as_mut(), Par::Seq);
    solve_upper_triangular_in_place(hessian.transpose(), step.as_mut(), Par::Seq);
    let entries = step.col_as_slice(0).iter().zip(&objective.copies);
    Ok(Some(entries.map(|(sum, copies)| sum / copies).collect()))
}

/// The last few steps, which correct the cliques' guess at the curvature (Nocedal, 1980).
#[derive(Default)]
pub(super) struct History(VecDeque<Step>);

struct Step {
    moved: Vec<f64>,
    /// The change in the gradient, and its product with `moved`.
    turned: Vec<f64>,
    curvature: f64,
}

impl History {
    pub fn record(&mut self, objective: &Objective<'_>, from: &Point, to: &Point) {
        let change = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| b - a).collect::<Vec<_>>();
        let moved = change(&from.matrix, &to.matrix);
        let turned = change(&from.gradient, &to.gradient);
        let curvature = objective.inner(&moved, &turned);
        // The function is convex, so anything else is rounding.
        if curvature > 0.0 {
            self.0.truncate(MEMORY - 1);
            self.0.push_front(Step {
                moved,
                turned,
                curvature,
            });
        }
    }

    pub fn direction(
        &self,
        objective: &Objective<'_>,
        cliques: &Cliques,
        gradient: &[f64],
    ) -> Vec<f64> {
        let mut rest: Vec<f64> = gradient.iter().map(|slope| -slope).collect();
        let mut shares = Vec::new();
        for step in &self.0 {
            let share = objective.inner(&step.moved, &rest) / step.curvature;
            add(&mut rest, -share, &step.turned);
            shares.push(share);
        }
        let scale = self.0.front().map_or(1.0, |last| {
            last.curvature / objective.inner(&last.turned, &cliques.precondition(&last.turned))
        });
        let mut direction = cliques.precondition(&rest);
        direction.iter_mut().for_each(|value| *value *= scale);
        for (step, share) in self.0.iter().zip(shares).rev() {
            let excess = objective.inner(&step.turned, &direction) / step.curvature;
            add(&mut direction, share - excess, &step.moved);
        }
        direction
    }
}

fn add(sum: &mut [f64], weight: f64, vector: &[f64]) {
    (sum.iter_mut().zip(vector)).for_each(|(sum, value)| *sum += weight * value);
}
