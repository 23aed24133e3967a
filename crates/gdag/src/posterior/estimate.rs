//! Variances from draws, Rao-Blackwellised (Sidén, Lindgren, Bolin and Villani, 2018).
//!
//! Given all other nodes, `xᵢ` has the variance `1/Kᵢᵢ` and the mean `xᵢ − (K x)ᵢ/Kᵢᵢ`, where `x`
//! counts from the posterior mean. Only the variance of that mean is left to estimate.

use gdag_sparse::NONE;
use rand::Rng;

use super::Posterior;
use crate::engine::{Either, on_system};
use crate::rows::Structure;
use crate::{Error, Result};

/// With fewer draws the standard errors would themselves be too rough to go by.
const LEAST_DRAWS: usize = 8;

/// Unbiased estimates of all variances, by [index](crate::Node::index). An observed node holds 0.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct EstimatedVariances {
    /// The estimates.
    pub values: Vec<f64>,
    /// Their Monte Carlo standard errors.
    pub standard_errors: Vec<f64>,
}

impl Posterior<'_> {
    /// Estimates every node's variance from so many `draws`, at least 8. This is for a back end on
    /// which exact [variances](Self::variances) are dear. The tolerance does not cover it.
    ///
    /// The relative standard error is `√(2/draws)` times the share of the variance that the other
    /// nodes explain. The draws are not kept, and eight cost one solve.
    ///
    /// # Examples
    /// ```
    /// use gdag::{Model, Sd, Solver, seeded};
    ///
    /// let mut model = Model::new();
    /// let first = model.latent(0.0, Sd(1.0));
    /// let second = model.latent(first, Sd(1.0));
    ///
    /// let mut solver = Solver::new();
    /// let estimate = solver.posterior(&model)?.estimate_variances(200, &mut seeded(1))?;
    /// let error = estimate.standard_errors[second.index()];
    /// assert!((estimate.values[second.index()] - 2.0).abs() < 3.0 * error && error < 0.15);
    /// # Ok::<(), gdag::Error>(())
    /// ```
    pub fn estimate_variances(
        &mut self,
        draws: usize,
        rng: &mut (impl Rng + ?Sized),
    ) -> Result<EstimatedVariances> {
        self.estimate(draws, &mut || rng.next_u64())
    }

    fn estimate(
        &self,
        draws: usize,
        next_seed: &mut dyn FnMut() -> u64,
    ) -> Result<EstimatedVariances> {
        if draws < LEAST_DRAWS {
            return Err(Error::InvalidArgument(format!(
                "estimating variances takes at least {LEAST_DRAWS} draws, not {draws}"
            )));
        }
        let (either, context) = self.engine.for_draws(self.request)?;
        let (structure, size) = (context.blocks.structure, context.blocks.structure.size());
        context
            .memory
            .check(48 * size as u64, || "estimating the variances".into())?;
        let (known, mut explained) = (conditional_variances(structure, either), vec![0.0; size]);
        self.for_each_deviation(draws, next_seed, &mut |deviation| {
            let x: Vec<f64> = (0..size).map(|column| deviation.get(column)).collect();
            let mut means = x.clone();
            for (column, row, value) in entries(structure, either) {
                means[row] -= known[row] * value * x[column];
                if row != column {
                    means[column] -= known[column] * value * x[row];
                }
            }
            for (sum, mean) in explained.iter_mut().zip(means) {
                *sum += mean * mean / draws as f64;
            }
        })?;
        for &column in &structure.determined {
            explained[column as usize] = 0.0;
        }
        let values: Vec<f64> = known.iter().zip(&explained).map(|(a, b)| a + b).collect();
        // The conditional mean is normal with mean zero, so its squares are chi-squared.
        explained
            .iter_mut()
            .for_each(|part| *part *= (2.0 / draws as f64).sqrt());
        Ok(EstimatedVariances {
            values: self.of_latent_nodes(&values),
            standard_errors: self.of_latent_nodes(&explained),
        })
    }
}

/// The assembled matrix, as `(column, row, value)` on and below the diagonal.
fn entries(structure: &Structure, either: Either<'_>) -> impl Iterator<Item = (usize, usize, f64)> {
    let pairs = structure.analysis.lower().pairs().enumerate();
    pairs.map(move |(entry, (column, row))| {
        let value = on_system!(either, |system| system.entry(entry));
        (column as usize, row as usize, value)
    })
}

/// `1/Kᵢᵢ`, or zero where the estimate must be the plain mean square: an exact row fixes a column
/// given the others, as the partial sums of a long row do.
fn conditional_variances(structure: &Structure, either: Either<'_>) -> Vec<f64> {
    let mut is_node = vec![false; structure.size()];
    for &column in structure.column_of.iter().filter(|&&column| column != NONE) {
        is_node[column as usize] = true;
    }
    let mut precisions = vec![0.0; is_node.len()];
    for (column, row, value) in entries(structure, either) {
        if !(is_node[column] && is_node[row]) {
            (precisions[column], precisions[row]) = (f64::INFINITY, f64::INFINITY);
        } else if column == row {
            precisions[column] += value;
        }
    }
    precisions.into_iter().map(f64::recip).collect()
}
