//! The linear system of some [`Blocks`], in one arithmetic, and what can be read from it.
//!
//! A system is first factorised, which solves it, and then [certified](accuracy). Each later answer
//! comes with an estimate of its error too. One that cannot be vouched for is a
//! [`Failure::Inaccurate`], and the caller then asks a system in better arithmetic.

mod accuracy;
mod covariance;
mod diagnosis;
mod information;
mod inverse;
mod lazy;
mod table;

use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex};

use gdag_sparse::parallel::lock;
use gdag_sparse::{Analysis, Cancellation, Cost, Factor, Factorised, LANES, Memory, Scalar};

pub(crate) use accuracy::MARGIN;
pub use accuracy::{Accuracy, Arithmetic};
pub(crate) use covariance::{Combination, Route};
pub(crate) use diagnosis::Singularity;
pub(crate) use lazy::Lazy;
pub(crate) use table::is_on_pattern;

use crate::blocks::{Blocks, Noise, Point, Sums, Totals};
use crate::rows::Structure;
use crate::{Error, Result};

/// What a system works on.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub blocks: Blocks<'a>,
    pub tolerance: f64,
    pub memory: Memory,
    pub cancellation: &'a Cancellation,
    /// Whether other threads may be putting questions too.
    pub is_shared: bool,
    pub allows_precise: bool,
}

pub(crate) enum Failure {
    /// This arithmetic cannot reach the tolerance, worst of all at this column. The error is infinite
    /// if the factorisation broke down.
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

pub(crate) type Outcome<R> = std::result::Result<R, Failure>;

pub(crate) struct System<T> {
    factor: Box<dyn Factor<T>>,
    matrix: Sums<T, 1>,
    /// The mean, and a draw about it.
    solutions: Sums<T, 2>,
    /// Right-hand sides for later solves, which are lent to one question at a time.
    lanes: Mutex<Vec<Sums<T, LANES>>>,
    refinement: Option<accuracy::Refinement>,
    inverse: Lazy<inverse::Inverse<T>>,
    variances: Lazy<inverse::Variances>,
    /// The solutions for the last columns, which are the hubs of a model that has any.
    hubs: Lazy<covariance::Columns<T>>,
    cost: Cost,
    /// The bits of the largest estimated error among the answers so far.
    largest_error: AtomicU64,
    pub summary: Summary,
}

/// What factorising and certifying found.
#[derive(Clone, Copy, Default)]
pub(crate) struct Summary {
    pub log_marginal_likelihood: f64,
    /// The log density at the mean.
    pub log_peak: f64,
    /// The weighted sum of the squared residuals at the mean.
    pub misfit: f64,
    totals: Totals,
    factorised: Factorised,
    is_refined: bool,
    /// The `u κ` of the [bounds](accuracy).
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
        factor: impl FnOnce(Arc<dyn Analysis>) -> gdag_sparse::Result<Box<dyn Factor<T>>>,
    ) -> Result<Self> {
        let (cost, layout) = (structure.cost(), &structure.layout);
        memory.check(cost.bytes * Self::WIDTH, || {
            let (entries, arithmetic) = (cost.entries, Arithmetic::of::<T>());
            format!("a Cholesky factor with {entries} entries in {arithmetic} arithmetic")
        })?;
        Ok(Self {
            factor: factor(structure.analysis.clone())?,
            matrix: Sums::new(structure.analysis.lower().indices().len(), &layout.matrix)?,
            solutions: Sums::new(structure.size(), &layout.vector)?,
            lanes: Mutex::default(),
            refinement: None,
            inverse: Lazy::default(),
            variances: Lazy::default(),
            hubs: Lazy::default(),
            cost,
            largest_error: AtomicU64::default(),
            summary: Summary::default(),
        })
    }

    /// The memory that this system was allowed.
    pub fn bytes(&self) -> u64 {
        let inverse = u64::from(self.inverse.has_memory()) * self.cost.inverse_bytes;
        (self.cost.bytes + inverse) * Self::WIDTH
    }

    /// Assembles and factorises the matrix, and solves for the mean and, given a seed, one draw.
    /// Nothing is vouched for.
    pub fn factorise(&mut self, context: Context<'_>, seed: Option<u64>) -> Outcome<()> {
        let blocks = context.blocks;
        (self.summary, self.largest_error) = Default::default();
        self.inverse.reset();
        self.variances.reset();
        self.hubs.reset();
        let totals = blocks.assemble(&mut self.matrix, &mut self.solutions, seed);
        let fine_roundoff = blocks.fine_roundoff(self.conditional_variances(context));
        let (matrix, sides) = (self.matrix.get().as_flattened(), self.solutions.get_mut());
        let factorised = self
            .factor
            .refactorise(matrix, sides, context.cancellation)?;
        self.summary = Summary {
            totals,
            factorised,
            fine_roundoff,
            roundoff: T::ROUNDOFF.max(fine_roundoff),
            ..Summary::default()
        };
        let sum = totals.log_weights
            + totals.target_magnitude
            + factorised.log_determinant
            + factorised.solution_magnitude;
        match factorised.failed_pivot.or((!sum.is_finite()).then_some(0)) {
            Some(column) => Err(Failure::Inaccurate {
                error: f64::INFINITY,
                column,
            }),
            None => Ok(()),
        }
    }

    /// The log marginal likelihood but for the misfit. Nothing vouches for it.
    pub fn log_volume(&self, context: Context<'_>) -> f64 {
        let (summary, [by_count, normaliser]) = (&self.summary, context.blocks.log_constants());
        (summary.totals.log_weights - summary.factorised.log_determinant + by_count + normaliser)
            / 2.0
    }

    /// The posterior mean of each column.
    pub fn means(&self) -> Point<'_> {
        let means = Point::first_of(self.solutions.get());
        match &self.refinement {
            Some(refinement) if self.summary.is_refined => means.with_trailing(&refinement.rests),
            _ => means,
        }
    }

    /// The draw that was solved for with the mean, less the mean.
    pub fn first_deviation(&self) -> Point<'_> {
        Point::among(self.solutions.get(), 1)
    }

    /// Visits a draw less the mean for each `noise`.
    pub fn deviations(
        &self,
        context: Context<'_>,
        noise: Noise<'_>,
        visit: &mut dyn FnMut(Point<'_>),
    ) -> Result<()> {
        self.with_lanes(context, |lanes| {
            context.blocks.perturb(lanes, noise);
            self.factor.solve(lanes.get_mut(), context.cancellation)?;
            (0..noise.draws()).for_each(|lane| visit(Point::among(lanes.get(), lane)));
            Ok(())
        })
    }

    /// Overwrites `vector` with its solution, which nothing vouches for.
    pub fn solve(&self, context: Context<'_>, vector: &mut [f64]) -> Result<()> {
        self.with_lanes(context, |lanes| {
            crate::rows::fill(lanes.get_mut(), |column| {
                std::array::from_fn(|lane| T::from(if lane == 0 { vector[column] } else { 0.0 }))
            });
            self.factor.solve(lanes.get_mut(), context.cancellation)?;
            let lanes = lanes.get();
            crate::rows::fill(vector, |column| lanes[column][0].rounded());
            Ok(())
        })
    }

    /// An entry of the assembled matrix.
    pub fn entry(&self, position: usize) -> f64 {
        self.matrix.get()[position][0].rounded()
    }

    /// The variance of each column given all others, with exact rows at their stand-in weights.
    fn conditional_variances<'a>(
        &'a self,
        context: Context<'a>,
    ) -> impl Fn(usize) -> f64 + Sync + Copy {
        let starts = context.blocks.structure.analysis.lower().starts();
        let matrix = self.matrix.get();
        move |column| matrix[starts[column]][0].rounded().recip()
    }

    /// Lends `work` right-hand sides.
    fn with_lanes<R, E: From<Error>>(
        &self,
        context: Context<'_>,
        work: impl FnOnce(&mut Sums<T, LANES>) -> std::result::Result<R, E>,
    ) -> std::result::Result<R, E> {
        let mut lanes = self.take_lanes(context)?;
        let result = work(&mut lanes);
        lock(&self.lanes).push(lanes);
        result
    }

    fn take_lanes(&self, context: Context<'_>) -> Result<Sums<T, LANES>> {
        let (structure, spare) = (context.blocks.structure, lock(&self.lanes).pop());
        spare.map_or_else(|| Sums::new(structure.size(), &structure.layout.vector), Ok)
    }
}
