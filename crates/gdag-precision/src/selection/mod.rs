//! Covariance selection: minimising `tr(S Q) − log det Q` over the matrices on a graph.
//!
//! All matrices here are symmetric, held as values on the graph's upper triangle, and in units that
//! make `S` a correlation matrix. The gradient is `S − Q⁻¹`, from the selected inverse.

mod cliques;
mod direction;
mod objective;

use self::cliques::Cliques;
use self::direction::{History, newton};
use self::objective::{Objective, Point};
use super::moments::Moments;
use super::{Error, Graph, PrecisionMatrix, Result, Variables};

/// The search aims to leave this relative error in a typical entry.
const AIM: f64 = 1e-10;

/// Where rounding stops it sooner, it accepts this relative error in the matrix as a whole.
const TOLERANCE: f64 = 1e-6;

/// So many iterations without a shorter step show that rounding has taken over.
const PATIENCE: usize = 20;

const MOST_ITERATIONS: usize = 3_000;
const MOST_HALVINGS: usize = 40;

/// The function is self-concordant, so over a step whose squared length in its own metric is below
/// this it is nearly quadratic. Slopes can then judge a step, where values would be lost in rounding.
const QUADRATIC: f64 = 1e-2;

/// The estimate on `graph`. Without a prior, `lost` is the number of samples that the mean takes.
pub(super) fn select(
    graph: &Graph,
    moments: &Moments<'_>,
    lost: Option<usize>,
) -> Result<PrecisionMatrix> {
    let rows = moments.rows;
    let norm = |row| moments.products[rows.diagonal(row)].sqrt();
    let norms: Vec<f64> = (0..rows.len()).map(norm).collect();
    let cliques = Cliques::new(graph, moments, &norms, lost)?;
    let rescaled = |values: &[f64], weight: f64| -> Vec<f64> {
        let entries = rows.pairs().zip(values);
        let entry = |((a, b), value)| weight * (value / norms[a as usize]) / norms[b as usize];
        entries.map(|(at, &value)| entry((at, value))).collect()
    };
    let mut objective = Objective::new(
        graph,
        rescaled(&moments.products, 1.0),
        moments.cancellation,
    )?;
    match minimise(&mut objective, &cliques)? {
        Ok(point) => {
            PrecisionMatrix::from_values(graph.clone(), rescaled(&point.matrix, moments.weight))
        }
        Err(Failure { iterations, matrix }) => {
            let size = |&row: &usize| matrix[rows.diagonal(row)];
            let worst = (0..rows.len()).max_by(|a, b| size(a).total_cmp(&size(b)));
            Err(Error::NotConverged {
                iterations,
                variable: Variables::new(worst.map(|row| row as u32), &moments.deviations),
            })
        }
    }
}

/// Where a search gave up.
struct Failure {
    iterations: usize,
    matrix: Vec<f64>,
}

fn minimise(
    objective: &mut Objective<'_>,
    cliques: &Cliques,
) -> Result<std::result::Result<Point, Failure>> {
    let mut matrix = cliques.sum_of_inverses();
    let scale = objective.rows.len() as f64 / objective.inner(&objective.target, &matrix);
    matrix.iter_mut().for_each(|value| *value *= scale);
    let Some(mut point) = objective.evaluate(matrix.clone(), f64::INFINITY)? else {
        let iterations = 0;
        return Ok(Err(Failure { iterations, matrix }));
    };
    let aim = TOLERANCE.min(AIM * (matrix.len() as f64).sqrt());
    let (mut history, mut iterations) = (History::default(), 0);
    let (mut shortest, mut idle) = (f64::INFINITY, 0);
    let distance = loop {
        let direction = newton(objective, &point)?
            .unwrap_or_else(|| history.direction(objective, cliques, &point.gradient));
        // Newton's decrement: the relative distance to the minimum.
        let distance = (-objective.inner(&point.gradient, &direction)).abs().sqrt();
        idle = if distance < shortest { 0 } else { idle + 1 };
        shortest = shortest.min(distance);
        let has_stalled = idle >= PATIENCE && distance <= TOLERANCE;
        if distance <= aim || has_stalled || iterations == MOST_ITERATIONS {
            break distance;
        }
        let Some(next) = step(objective, &point, &direction)? else {
            break distance;
        };
        history.record(objective, &point, &next);
        (point, iterations) = (next, iterations + 1);
    };
    if distance <= TOLERANCE && objective.proves_existence(&point) {
        return Ok(Ok(point));
    }
    let matrix = point.matrix;
    Ok(Err(Failure { iterations, matrix }))
}

/// Halves a step in `direction` until it ends at a positive definite matrix that is better.
fn step(objective: &mut Objective<'_>, from: &Point, direction: &[f64]) -> Result<Option<Point>> {
    let descent = -objective.inner(&from.gradient, direction);
    for length in (0..MOST_HALVINGS).map(|halvings| 0.5f64.powi(halvings as i32)) {
        let moved = from.matrix.iter().zip(direction);
        let matrix = moved.map(|(value, change)| value + length * change);
        let is_far = descent > QUADRATIC;
        let ceiling = from.value
            + if is_far {
                -1e-4 * length * descent
            } else {
                1.0
            };
        if let Some(point) = objective.evaluate(matrix.collect(), ceiling)?
            && (is_far || objective.inner(&point.gradient, direction) <= 0.8 * descent)
        {
            return Ok(Some(point));
        }
    }
    Ok(None)
}
