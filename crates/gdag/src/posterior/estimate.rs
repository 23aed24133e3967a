//! Variances from draws, Rao-Blackwellised (Sidén, Lindgren, Bolin and Villani, 2018).
//!
//! Given all other nodes, `xᵢ` has the variance `1/Kᵢᵢ` and the mean `xᵢ − (K x)ᵢ/Kᵢᵢ`, where `x`
//! counts from the posterior mean. Only the variance of that mean is left to estimate.

use gdag_sparse::{LANES, Lanes, NONE};
use rand::Rng;

use super::Posterior;
use crate::rows::Kind;
use crate::system::WeightedRows;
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
        let (known, means) = (conditional_variances(context.rows), self.means());
        let mut explained = vec![0.0; size];
        for done in (0..draws).step_by(LANES) {
            let deviations = self.deviations(LANES.min(draws - done), next_seed, &means)?;
            let forces = times_precision(self.engine.context(self.request).rows, &deviations);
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

/// Visits the weight, the columns and the coefficients of each row that is not exact.
fn for_each_random_row(rows: WeightedRows<'_>, mut visit: impl FnMut(f64, &[u32], &[f64])) {
    for chunk in &rows.structure.layout.chunks {
        let own = rows.numbers.of(rows.structure, chunk);
        chunk.for_each_row(|row| {
            if row.kind == Kind::Random {
                visit(
                    own.weight(row),
                    row.of(own.columns),
                    row.of(own.coefficients),
                );
            }
        });
    }
}

/// `1/Kᵢᵢ`, or zero where the estimate must be the plain mean square: an exact row fixes a column
/// given the others, and a draw does not hold the partial sums of a long row.
fn conditional_variances(rows: WeightedRows<'_>) -> Vec<f64> {
    let (structure, layout) = (rows.structure, &rows.structure.layout);
    let mut is_node = vec![false; structure.size()];
    for &column in structure.column_of.iter().filter(|&&column| column != NONE) {
        is_node[column as usize] = true;
    }
    let mut precisions = vec![0.0; structure.size()];
    for_each_random_row(rows, |weight, columns, coefficients| {
        let is_whole = columns.iter().all(|&column| is_node[column as usize]);
        for (&column, a) in columns.iter().zip(coefficients) {
            precisions[column as usize] += if is_whole {
                weight * a * a
            } else {
                f64::INFINITY
            };
        }
    });
    for entry in layout.exact.iter().flat_map(|row| row.entries.clone()) {
        precisions[layout.columns[entry] as usize] = f64::INFINITY;
    }
    precisions.into_iter().map(f64::recip).collect()
}

/// `K x`, by the random rows alone.
fn times_precision(rows: WeightedRows<'_>, x: &[Lanes<f64>]) -> Vec<Lanes<f64>> {
    let add = |sum: &mut Lanes<f64>, factor: f64, lanes: Lanes<f64>| {
        (0..LANES).for_each(|lane| sum[lane] += factor * lanes[lane]);
    };
    let mut product = vec![[0.0; LANES]; x.len()];
    for_each_random_row(rows, |weight, columns, coefficients| {
        let terms = columns
            .iter()
            .map(|&column| column as usize)
            .zip(coefficients);
        let mut residual = [0.0; LANES];
        terms
            .clone()
            .for_each(|(column, &a)| add(&mut residual, a, x[column]));
        terms.for_each(|(column, &a)| add(&mut product[column], weight * a, residual));
    });
    product
}
