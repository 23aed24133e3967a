//! The variance of every row's predictor, for the cost of one selected inverse.

use gdag::{Expression, Model, Node, Posterior, Sd, Solver};

use crate::{Regression, Result};

/// A solve for each of so few rows to predict is cheaper than a second analysis.
const FEW: usize = 32;

/// With more dense columns than this, their covariances are looked up only once.
const NARROW: usize = 8;

/// A sum that is this small beside its terms is left to the solver, which checks its error.
const CANCELLED: f64 = 1e-3;

/// By row of the frame, with NaN for those that have no predictor.
pub(super) fn row_variances(regression: &Regression, solver: &mut Solver) -> Result<Vec<f64>> {
    let joined =
        (regression.rows.len() - regression.rows.observed() > FEW).then(|| joined(regression));
    let mut posterior = solver.posterior(joined.as_ref().unwrap_or(&regression.model))?;
    let predictors = &regression.predictors;
    let dense: Vec<Node> = predictors.fixed.dense(0).map(|(node, _)| node).collect();
    let shared = (dense.len() > NARROW)
        .then(|| covariances(&dense, &mut posterior))
        .transpose()?;
    let mut variance = |position: usize| {
        if let Some(shared) = &shared {
            let (rest, values) = (
                predictors.at(position, false),
                Vec::from_iter(predictors.fixed.dense(position)),
            );
            let own = posterior.variance(&rest)?;
            let (mut total, mut size) = (own, own);
            for (&(node, value), covariances) in values.iter().zip(shared) {
                let fixed: f64 = covariances
                    .iter()
                    .zip(&values)
                    .map(|(entry, other)| entry * other.1)
                    .sum();
                let terms = [
                    value * fixed,
                    2.0 * value * posterior.covariance(node, &rest)?,
                ];
                (total, size) = (
                    total + terms[0] + terms[1],
                    size + terms[0].abs() + terms[1].abs(),
                );
            }
            if total > CANCELLED * size {
                return Ok(total);
            }
        }
        posterior.variance(predictors.at(position, true))
    };
    let rows = (0..regression.response().len())
        .map(|row| regression.position(row).map_or(Ok(f64::NAN), &mut variance));
    Ok(rows.collect::<gdag::Result<_>>()?)
}

/// The model with an observation of nothing for each row to predict. Its zero coefficients keep
/// their places, which puts the covariances of the row's nodes in the selected inverse.
fn joined(regression: &Regression) -> Model {
    let mut model = regression.model.clone();
    for position in regression.rows.observed()..regression.rows.len() {
        let mean = Expression::new() + regression.predictors.at(position, true);
        model.observe(0.0, mean * 0.0, Sd(1.0));
    }
    model
}

fn covariances(nodes: &[Node], posterior: &mut Posterior<'_>) -> gdag::Result<Vec<Vec<f64>>> {
    let row = |&a: &Node| nodes.iter().map(|&b| posterior.covariance(a, b)).collect();
    nodes.iter().map(row).collect()
}
