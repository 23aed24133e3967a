//! The interface between a model and whatever factorises it.
//!
//! The matrix is `M = [K C'; C 0]`, with `K` positive definite and `C` of full row rank. `C` is
//! often empty. Its rows are the *multipliers*, and have negative pivots. They are scaled so that
//! `K − C'C` is positive semidefinite, which makes their pivots at most 1 in size.

use std::sync::Arc;

use crate::{Cancellation, DoubleDouble, Graph, Memory, Pattern, Permutation, Result};

/// The number of right-hand sides that one sweep solves.
pub const LANES: usize = 8;

/// One entry of each of [`LANES`] vectors.
pub type Lanes<T> = [T; LANES];

/// How the variables are ordered for elimination. The answers agree to rounding; time and memory
/// do not.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ordering {
    /// The cheapest of several candidates, judged by counts and never by timings.
    #[default]
    Automatic,
    /// The order of the model, with hubs last.
    Natural,
    /// Approximate minimum degree.
    MinimumDegree,
    /// Nested dissection.
    Dissection,
}

/// The user's choices.
#[derive(Clone, Debug)]
pub struct Settings {
    /// How the variables are ordered.
    pub ordering: Ordering,
    /// The number of workers that orderings are compared for. It is not the machine's thread count,
    /// on which no result depends.
    pub workers: usize,
    /// What may be allocated.
    pub memory: Memory,
    /// Stops the analysis.
    pub cancellation: Cancellation,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            ordering: Ordering::Automatic,
            workers: 4,
            memory: Memory::default(),
            cancellation: Cancellation::new(),
        }
    }
}

/// The structure of a matrix to factorise.
#[derive(Clone, Copy, Debug)]
pub struct Problem<'a> {
    /// The off-diagonal pattern of `M`. The neighbours of a multiplier are a clique.
    pub graph: &'a Graph,
    /// For each multiplier, a variable that its row can be solved for, or [`NONE`](crate::NONE). No
    /// earlier row of `C` may mention it. Multipliers are the last vertices.
    pub solved_for: &'a [u32],
    /// A hint for the ordering: each variable's depth in the DAG, which is often time.
    pub depth: Option<&'a [u32]>,
    /// An order of the variables to use as it is.
    pub order: Option<&'a [u32]>,
}

impl<'a> Problem<'a> {
    /// A positive definite matrix with this pattern, and no hints.
    pub fn new(graph: &'a Graph) -> Self {
        Self {
            graph,
            solved_for: &[],
            depth: None,
            order: None,
        }
    }

    /// The size of `K`.
    pub fn variables(&self) -> usize {
        self.graph.len() - self.solved_for.len()
    }
}

/// What a factorisation takes, known before anything numeric is allocated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cost {
    /// Nonzeros of the Cholesky factor.
    pub entries: u64,
    /// Floating-point operations of one factorisation: the sum of the squared column counts.
    pub flops: u64,
    /// Further operations for all marginal variances or a gradient.
    pub inverse_flops: u64,
    /// This process's memory for a factorisation in `f64`. Double-double takes up to twice as much.
    pub bytes: u64,
    /// Further memory for marginal variances or a gradient.
    pub inverse_bytes: u64,
}

impl Cost {
    /// What all marginal variances or a gradient cost, in factorisations: 2 on the native back end,
    /// and tens or more on one that must solve for each column of the inverse.
    pub fn inverse_factorisations(&self) -> f64 {
        self.inverse_flops as f64 / self.flops.max(1) as f64
    }
}

/// A sparse direct solver.
pub trait Backend: Send + Sync {
    /// Orders and analyses a structure, once for any number of factorisations.
    fn analyse(&self, problem: Problem<'_>, settings: &Settings) -> Result<Arc<dyn Analysis>>;
}

/// What a back end knows about a structure.
pub trait Analysis: Send + Sync {
    /// The numbering of all indices below and in [`Factor`]. A caller that assembles in it spares
    /// each factorisation a shuffle of its input.
    fn numbering(&self) -> &Permutation;

    /// The sorted columns of the lower triangle of `M`, each starting with its diagonal. Values are
    /// passed in this order.
    fn lower(&self) -> &Pattern;

    /// Consecutive groups of indices that are eliminated together: each group's end, and the later
    /// group that absorbs it.
    fn groups(&self) -> Vec<(usize, Option<usize>)>;

    /// What a factorisation takes.
    fn cost(&self) -> Cost;

    /// Allocates a factor in `f64`.
    fn factor(self: Arc<Self>) -> Result<Box<dyn Factor<f64>>>;

    /// Allocates a factor in double-double, or says why it cannot.
    fn precise_factor(self: Arc<Self>) -> Result<Box<dyn Factor<DoubleDouble>>>;
}

/// What a factorisation found. `D` is the diagonal of [`Factor::magnitudes`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Factorised {
    /// `log |det M|`.
    pub log_determinant: f64,
    /// `b' M⁻¹ b` for the first right-hand side, if there are no multipliers.
    pub explained: f64,
    /// An estimate from [`probe`]s of the trace of `D^½ |M⁻¹| D^½`: by how much the determinant can
    /// amplify rounding.
    pub trace: f64,
    /// The same for the Frobenius norm: by how much a solution or a variance can.
    pub norm: f64,
    /// `x' D x` for the first solution.
    pub solution_magnitude: f64,
    /// The first pivot that had the wrong sign. In double-double it was replaced by a tiny one, so
    /// that solves are dominated by the direction in which `M` is singular. In `f64` a back end may
    /// give up instead, name any column, and leave the other fields and the factor unusable.
    pub failed_pivot: Option<u32>,
}

/// The storage for one factorisation, which can be repeated with new values. Any number of threads
/// may put questions to it at once.
pub trait Factor<T>: Send + Sync {
    /// Factorises the matrix with these `values`, and overwrites two right-hand `sides` with their
    /// solutions in the same pass.
    fn refactorise(
        &mut self,
        values: &[T],
        sides: &mut [[T; 2]],
        cancellation: &Cancellation,
    ) -> Result<Factorised>;

    /// Overwrites `sides` with their solutions.
    fn solve(&self, sides: &mut [Lanes<T>], cancellation: &Cancellation) -> Result<()>;

    /// `b' M⁻¹ b` for each of the `sides`, which it overwrites. That takes only the forward half of
    /// a solve, and only on the paths from their nonzeros to the root of the elimination tree.
    fn quadratic_forms(
        &self,
        sides: &mut [Lanes<T>],
        cancellation: &Cancellation,
    ) -> Result<Lanes<T>>;

    /// Fills `values` with `M⁻¹` on the pattern of `M`, and `sums` with the size of the terms that
    /// each diagonal entry was summed from.
    fn invert(&self, values: &mut [T], sums: &mut [f64], cancellation: &Cancellation)
    -> Result<()>;

    /// The factor is exact for a matrix whose entry `i, j` is off by about the unit roundoff times
    /// the geometric mean of magnitudes `i` and `j`.
    fn magnitudes(&self) -> &[f64];
}

/// Output number `position` of the SplitMix64 generator (Steele, Lea and Flood, 2014), which can
/// be read in any order.
#[inline(always)]
pub fn mix(position: u64) -> u64 {
    let mut bits = position.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}

/// Entry `index` of [`LANES`] fixed vectors that behave like independent noise of variance 1.
#[inline(always)]
pub fn probe(index: usize) -> Lanes<f64> {
    let bytes = mix(index as u64 + 1).to_le_bytes();
    let mut lanes = [0.0; LANES];
    for (lane, byte) in lanes.iter_mut().zip(bytes) {
        *lane = (f64::from(byte) - 127.5) * (12f64.sqrt() / 256.0);
    }
    lanes
}
