//! Variances from draws, Rao-Blackwellised (Sidén, Lindgren, Bolin and Villani, 2018).
//!
//! Given all other nodes, `xᵢ` has the variance `1/Kᵢᵢ` and the mean `xᵢ − (K x)ᵢ/Kᵢᵢ`, where `x`
//! counts from the posterior mean. Only the variance of that mean is left to estimate.

use gdag_sparse::{LANES, Lanes, NONE};
use rand::Rng;

use super::Posterior;
use crate::engine::{Engine, on_system};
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
        &mut self,
        draws: usize,
        next_seed: &mut dyn FnMut() -> u64,
    ) -> Result<EstimatedVariances> {
        if draws < LEAST_DRAWS {
            return Err(Error::InvalidArgument(format!(
                "estimating variances takes at least {LEAST_DRAWS} draws, not {draws}"
            )));
        }
        let context = self.engine.context(self.request);
        let size = context.rows.structure.size();
        let bytes = (2 * size_of::<Lanes<f64>>() + 5 * size_of::<f64>()) * size;
        context
            .memory
            .check(bytes as u64, || "estimating the variances".into())?;
        let (known, means) = (conditional_variances(self.engine), self.means());
        let mut explained = vec![0.0; size];
        for done in (0..draws).step_by(LANES) {
            let deviations = self.deviations(LANES.min(draws - done), next_seed, &means)?;
            let forces = times_precision(self.engine, &deviations);
            for (column, sum) in explained.iter_mut().enumerate() {
                for (deviation, force) in deviations[column].iter().zip(forces[column]) {
                    *sum += (deviation - known[column] * force).powi(2) / draws as f64;
                }
            }
        }
        let context = self.engine.context(self.request);
        for &column in &context.rows.structure.determined {
            explained[column as usize] = 0.0;
        }
        let values: Vec<f64> = known.iter().zip(&explained).map(|(a, b)| a + b).collect();
        // The conditional mean is normal with mean zero, so its squares are chi-squared.
        explained
            .iter_mut()
            .for_each(|part| *part *= (2.0 / draws as f64).sqrt());
        Ok(EstimatedVariances {
            values: context.of_latent_nodes(&values),
            standard_errors: context.of_latent_nodes(&explained),
        })
    }

    /// Up to [`LANES`] draws less the `means`, by column. Spare lanes hold zeros.
    fn deviations(
        &mut self,
        count: usize,
        next_seed: &mut dyn FnMut() -> u64,
        means: &[f64],
    ) -> Result<Vec<Lanes<f64>>> {
        let draws = self.draw(count, next_seed)?;
        let structure = &self.engine.structure;
        let mut deviations = vec![[0.0; LANES]; structure.size()];
        for (node, &column) in structure.column_of.iter().enumerate() {
            if let Some(lanes) = deviations.get_mut(column as usize) {
                for (lane, draw) in lanes.iter_mut().zip(&draws) {
                    *lane = draw.values[node] - means[node];
                }
            }
        }
        Ok(deviations)
    }
}

/// The assembled matrix, as `(column, row, value)` on and below the diagonal.
fn entries(engine: &Engine) -> impl Iterator<Item = (usize, usize, f64)> {
    let pairs = engine.structure.analysis.lower().pairs().enumerate();
    pairs.map(|(entry, (column, row))| {
        (
            column as usize,
            row as usize,
            on_system!(engine.active(), |system| system.entry(entry)),
        )
    })
}

/// `1/Kᵢᵢ`, or zero where the estimate must be the plain mean square: an exact row fixes a column
/// given the others, and a draw does not hold the partial sums of a long row.
fn conditional_variances(engine: &Engine) -> Vec<f64> {
    let mut is_node = vec![false; engine.structure.size()];
    for &column in engine
        .structure
        .column_of
        .iter()
        .filter(|&&column| column != NONE)
    {
        is_node[column as usize] = true;
    }
    let mut precisions = vec![0.0; is_node.len()];
    for (column, row, value) in entries(engine) {
        if !(is_node[column] && is_node[row]) {
            (precisions[column], precisions[row]) = (f64::INFINITY, f64::INFINITY);
        } else if column == row {
            precisions[column] += value;
        }
    }
    precisions.into_iter().map(f64::recip).collect()
}

/// `K x`, which is right wherever the conditional variance is not zero.
fn times_precision(engine: &Engine, x: &[Lanes<f64>]) -> Vec<Lanes<f64>> {
    let mut product = vec![[0.0; LANES]; x.len()];
    for (column, row, value) in entries(engine) {
        for lane in 0..LANES {
            product[row][lane] += value * x[column][lane];
            if row != column {
                product[column][lane] += value * x[row][lane];
            }
        }
    }
    product
}
