//! The linear system of a posterior, in one arithmetic, and what can be read from it.
//!
//! Every answer comes with an estimate of its error. One that cannot be vouched for is a
//! [`Failure::Inaccurate`], and the caller then asks a system in better arithmetic.

mod accuracy;
mod covariance;
mod cross;
mod diagnosis;
mod gradient;
mod information;
mod inverse;
mod noise;
mod passes;

use std::sync::Arc;

use gdag_sparse::{Buffer, Cancellation, Cost, DoubleDouble, Factor, LANES, Memory, NONE, Scalar};
use rayon::prelude::*;

pub use accuracy::{Accuracy, Arithmetic};
pub(crate) use covariance::Combination;
pub(crate) use passes::WeightedRows;

use crate::rows::{RUN, Structure};
use crate::{Draw, Error, Model};
use passes::Sums;

/// What a system works on.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub model: &'a Model,
    pub rows: WeightedRows<'a>,
    pub tolerance: f64,
    pub memory: Memory,
    pub cancellation: &'a Cancellation,
}

pub(crate) enum Failure {
    /// This arithmetic cannot reach the tolerance, worst of all at this column.
    Inaccurate {
        error: f64,
        column: u32,
    },
    Other(Error),
}

impl<E: Into<Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Other(error.into())
    }
}

pub(crate) type Outcome<R> = Result<R, Failure>;

pub(crate) struct System<T> {
    factor: Box<dyn Factor<T>>,
    matrix: Sums<T, 1>,
    /// The mean, and a draw about it.
    solutions: Sums<T, 2>,
    /// Right-hand sides for later solves.
    lanes: Sums<T, LANES>,
    imbalance: Sums<DoubleDouble, 1>,
    /// What refinement adds to the mean beyond its last digit.
    rests: Buffer<f64>,
    /// For each column `m` of the inverse, `m' D m`: how far rounding can move its variance. They
    /// are measured when the mean is refined.
    sensitivities: Buffer<f64>,
    inverse: Option<inverse::Inverse<T>>,
    cost: Cost,
    pub summary: Summary,
}

/// What conditioning found.
#[derive(Clone, Copy, Default)]
pub(crate) struct Summary {
    pub log_marginal_likelihood: f64,
    /// The log density at the mean.
    pub log_peak: f64,
    /// The weighted sum of the squares of all rows' residuals at the mean.
    pub misfit: f64,
    pub accuracy: Accuracy,
    /// A bound on the relative error of any variance that the factor's own errors cause.
    variance_error: f64,
    /// The relative error of the matrix, and that of sums in double-double.
    roundoff: f64,
    fine_roundoff: f64,
}

impl<T: Scalar> System<T> {
    /// The size of this arithmetic's numbers, in `f64`s.
    const WIDTH: u64 = (size_of::<T>() / size_of::<f64>()) as u64;

    pub fn new(
        structure: &Structure,
        memory: Memory,
        factor: impl FnOnce(Arc<dyn gdag_sparse::Analysis>) -> gdag_sparse::Result<Box<dyn Factor<T>>>,
    ) -> crate::Result<Self> {
        let (cost, size, layout) = (structure.cost(), structure.size(), &structure.layout);
        let what = || {
            format!(
                "a Cholesky factor with {} entries in {} arithmetic",
                cost.entries,
                Arithmetic::of::<T>()
            )
        };
        memory.check(cost.bytes * Self::WIDTH, what)?;
        Ok(Self {
            factor: factor(structure.analysis.clone())?,
            matrix: Sums::new(structure.analysis.lower().indices().len(), &layout.matrix)?,
            solutions: Sums::new(size, &layout.vector)?,
            lanes: Sums::new(size, &layout.vector)?,
            imbalance: Sums::new(size, &layout.vector)?,
            rests: Buffer::zeroed(size)?,
            sensitivities: Buffer::zeroed(size)?,
            inverse: None,
            cost,
            summary: Summary::default(),
        })
    }

    /// The memory that this system was allowed.
    pub fn bytes(&self) -> u64 {
        let cost = self.cost;
        (cost.bytes
            + if self.inverse.is_some() {
                cost.inverse_bytes
            } else {
                0
            })
            * Self::WIDTH
    }

    /// The posterior mean of each column.
    #[inline(always)]
    pub fn means(&self) -> impl Fn(usize) -> DoubleDouble + Sync + Copy {
        means(
            self.solutions.get(),
            self.summary.accuracy.refined.then_some(&self.rests[..]),
        )
    }

    /// An entry of the assembled matrix.
    pub fn entry(&self, position: usize) -> f64 {
        self.matrix.get()[position][0].rounded()
    }

    /// The variance of each column given all others, with exact rows at their stand-in weights.
    fn conditional_variances<'a>(
        matrix: &'a Sums<T, 1>,
        context: Context<'a>,
    ) -> impl Fn(usize) -> f64 + Sync + Copy {
        let (matrix, starts) = (
            matrix.get(),
            context.rows.structure.analysis.lower().starts(),
        );
        move |column| matrix[starts[column]][0].rounded().recip()
    }

    /// Writes the draw that was solved for with the mean.
    pub fn first_draw(&self, context: Context<'_>, draw: &mut Draw) {
        let solutions = self.solutions.get();
        context.by_node(draw, |column| {
            (solutions[column][0] + solutions[column][1]).rounded()
        });
    }

    /// Appends one draw for each of up to [`LANES`] seeds.
    pub fn draw(
        &mut self,
        context: Context<'_>,
        seeds: &[u64],
        draws: &mut Vec<Draw>,
    ) -> crate::Result<()> {
        context.rows.perturb(&mut self.lanes, seeds);
        if let Some(cross) = context.cross() {
            cross.perturb(self.lanes.get_mut(), seeds);
        }
        self.factor
            .solve(self.lanes.get_mut(), context.cancellation)?;
        let (solutions, lanes) = (self.solutions.get(), self.lanes.get());
        draws.extend((0..seeds.len()).map(|lane| {
            let mut draw = Draw::default();
            context.by_node(&mut draw, |column| {
                (solutions[column][0] + lanes[column][lane]).rounded()
            });
            draw
        }));
        Ok(())
    }
}

#[inline(always)]
fn means<'a, T: Scalar>(
    solutions: &'a [[T; 2]],
    rests: Option<&'a [f64]>,
) -> impl Fn(usize) -> DoubleDouble + Sync + Copy {
    move |column| {
        let mut mean = solutions[column][0].widened();
        mean.1 = rests.map_or(mean.1, |rests| rests[column]);
        mean
    }
}

impl Context<'_> {
    /// The value of each latent node's column, and 0 for observed nodes.
    pub fn of_latent_nodes(self, values: &[f64]) -> Vec<f64> {
        let columns = self.rows.structure.column_of.par_iter().with_min_len(RUN);
        columns
            .map(|&column| values.get(column as usize).copied().unwrap_or(0.0))
            .collect()
    }

    /// The squared distance `Σ w (a'(x − μ))²` of the nodes' `values` from the `mean` of their
    /// columns, or infinity if they break an exact node.
    pub fn distance(
        self,
        values: &[f64],
        mean: impl Fn(usize) -> DoubleDouble + Sync,
    ) -> crate::Result<f64> {
        let (model, slots) = (self.model, &self.rows.numbers.slots);
        if values.len() != model.len() {
            let (nodes, given) = (model.len(), values.len());
            return Err(Error::InvalidArgument(format!(
                "the model has {nodes} nodes, but {given} values were given"
            )));
        }
        let is_latent = |node: u32| {
            self.rows
                .structure
                .column_of
                .get(node as usize)
                .is_some_and(|&column| column != NONE)
        };
        if let Some(node) = (0..model.len() as u32)
            .find(|&node| is_latent(node) && !values[node as usize].is_finite())
        {
            return Err(Error::NotFinite {
                node: model.label(node),
                what: "the value",
                value: values[node as usize],
            });
        }
        let value = |node: u32| {
            if is_latent(node) {
                values[node as usize]
            } else {
                model.known(node)
            }
        };
        let deviation = |node: u32| match is_latent(node) {
            true => {
                DoubleDouble::from(value(node))
                    - mean(self.rows.structure.column_of[node as usize] as usize)
            }
            false => DoubleDouble::ZERO,
        };
        Ok(accuracy::total(model.len(), |index| {
            let (node, index) = (&model.nodes[index], index as u32);
            let (mut shift, mut size) = (deviation(index), value(index).abs());
            for edge in &model.edges[model.edge_range(index)] {
                shift = shift.plus_product((-edge.value(slots)).into(), deviation(edge.parent));
                size += (edge.value(slots) * value(edge.parent)).abs();
            }
            match node.is_random() {
                true => node.precision * slots[node.scale as usize] * shift.0.powi(2),
                false if node.is_exact() && shift.0.abs() > self.tolerance * size.max(1.0) => {
                    f64::INFINITY
                }
                false => 0.0,
            }
        }))
    }

    /// Fills `draw` with the `value` of each latent node's column, and the observed values.
    pub fn by_node(self, draw: &mut Draw, value: impl Fn(usize) -> f64 + Sync) {
        let nodes = self
            .rows
            .structure
            .column_of
            .par_iter()
            .zip(&self.rows.numbers.observed[..])
            .with_min_len(RUN);
        draw.model = self.model.tag();
        nodes
            .map(|(&column, &observed)| {
                if column == NONE {
                    observed
                } else {
                    value(column as usize)
                }
            })
            .collect_into_vec(&mut draw.values);
    }
}
