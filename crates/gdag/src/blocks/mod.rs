//! The log density of the latent vector, as a sum of blocks of rows that know no model.
//!
//! Each block is a quadratic in `x`. It adds its curvature and gradient, gives its misfit, perturbs
//! itself for a draw and returns its derivatives by slot. The blocks are the [plain rows](rows), with
//! the sites of other likelihoods among them; the [cross-products](cross); and what is done to the
//! [fixed effects](fixed). No pass depends on the number of threads.

mod cross;
mod derivatives;
mod fixed;
mod noise;
mod rows;
mod sites;
mod vectors;

use std::f64::consts::TAU;

use gdag_sparse::{DoubleDouble, LANES, Lanes, Scalar, log_product};

pub(crate) use derivatives::{Moments, Square, add_product};
pub(crate) use fixed::Fixed;
pub(crate) use noise::Noise;
pub(crate) use vectors::{Point, Sums, total, worse, worst};

use crate::rows::{Numbers, Sites, Structure};
use cross::Cross;
use rows::Rows;

#[derive(Clone, Copy)]
pub(crate) struct Blocks<'a> {
    pub structure: &'a Structure,
    pub numbers: &'a Numbers,
    pub sites: Sites<'a>,
    pub fixed: Fixed<'a>,
}

/// What assembly learns about the rows.
#[derive(Clone, Copy, Default)]
pub(crate) struct Totals {
    /// `Σ log |w|`. It is not finite if a weight is invalid.
    pub log_weights: f64,
    /// `Σ |w| b²`.
    pub target_magnitude: f64,
}

impl<'a> Blocks<'a> {
    fn rows(self) -> Rows<'a> {
        Rows {
            structure: self.structure,
            numbers: self.numbers,
            sites: self.sites,
            fixed: self.fixed,
        }
    }

    fn cross(self) -> Cross<'a> {
        Cross {
            products: &self.structure.cross,
            numbers: &self.numbers.cross,
        }
    }

    /// Forms the matrix, the right-hand side of the mean and, given a seed, that of a draw about it.
    pub fn assemble<T: Scalar>(
        self,
        matrix: &mut Sums<T, 1>,
        sides: &mut Sums<T, 2>,
        seed: Option<u64>,
    ) -> Totals {
        let mut totals = self.rows().assemble(matrix, sides, seed);
        let (matrix, sides) = (matrix.get_mut(), sides.get_mut());
        self.cross().assemble(matrix, sides, seed, &mut totals);
        self.fixed
            .assemble(self.structure, matrix, sides, &mut totals);
        totals
    }

    /// The right-hand sides of draws about the mean.
    pub fn perturb<T: Scalar>(self, sides: &mut Sums<T, LANES>, noise: Noise<'_>) {
        self.rows().perturb(sides, noise);
        self.cross().perturb(sides.get_mut(), noise);
    }

    /// The transpose of [`Self::perturb`]: sets the entry of each row's node to `√w a'x`.
    pub fn project(self, x: Point<'_>, by_node: &mut [f64]) {
        self.rows().project(x, by_node);
        self.cross().project(x, by_node);
    }

    /// Minus twice the log density at `x`, without its constants: `Σ w r²` for normal rows.
    pub fn misfit<T: Scalar>(self, x: Point<'_>) -> f64 {
        self.rows().misfit::<T>(x) + self.cross().misfit(x) + self.fixed.misfit(self.structure, x)
    }

    /// Fills in the gradient of the log density at `x`, and returns the misfit there.
    pub fn gradient<T: Scalar>(self, gradient: &mut Sums<T, 1>, x: Point<'_>) -> f64 {
        self.rows().gradient(gradient, x) + self.gradient_beside_rows(gradient, x)
    }

    /// Adds what the other blocks have of that.
    fn gradient_beside_rows<T: Scalar>(self, gradient: &mut Sums<T, 1>, x: Point<'_>) -> f64 {
        let misfit = self.cross().gradient(gradient.get_mut(), x);
        self.fixed.gradient(self.structure, gradient.get_mut());
        misfit + self.fixed.misfit(self.structure, x)
    }

    /// Random right-hand sides as large as the rounding errors of the gradient in double-double.
    pub fn rounding<T: Scalar>(self, sides: &mut Sums<T, LANES>, roundoff: f64, x: Point<'_>) {
        self.rows().rounding(sides, x);
        self.cross().rounding(sides.get_mut(), roundoff, x);
        self.hold(sides.get_mut());
    }

    /// Adds the expected derivative of the log density by each slot.
    pub fn differentiate<T: Scalar>(self, moments: Moments<'_, T>, adjoints: &mut [f64]) {
        self.rows().differentiate(moments, adjoints);
        self.cross().differentiate(moments, adjoints);
    }

    /// With `J` the derivatives of the weighted residuals at `x` along the `tangents` of the slots,
    /// fills `sides` with `A'W^½ J` and returns `J'J` in parts.
    pub fn inform<T: Scalar>(
        self,
        sides: &mut Sums<T, LANES>,
        tangents: &[Lanes<f64>],
        x: Point<'_>,
    ) -> Vec<Square> {
        let mut parts = self.rows().inform(sides, tangents, x);
        parts.push(self.cross().inform(sides.get_mut(), tangents, x));
        self.hold(sides.get_mut());
        parts
    }

    /// Zeroes the entries of the columns that are held.
    pub fn hold<T: Scalar, const N: usize>(self, vectors: &mut [[T; N]]) {
        for &column in self.held() {
            vectors[column as usize] = [T::ZERO; N];
        }
    }

    /// The columns that are held at given values, and so are no part of the integral.
    pub fn held(self) -> &'a [u32] {
        self.fixed.held(self.structure)
    }

    pub fn has_exact_rows(self) -> bool {
        !self.structure.layout.exact.is_empty()
    }

    /// Whether the misfit at the mean is `Σ w b²` less what the factorisation explains.
    pub fn is_least_squares(self) -> bool {
        !self.expands_misfit() && self.sites.all.is_empty() && matches!(self.fixed, Fixed::Free)
    }

    /// Whether part of the misfit is an expanded quadratic form, whose terms cancel.
    pub fn expands_misfit(self) -> bool {
        !self.structure.cross.is_empty()
    }

    /// The relative error of sums in double-double, given the reciprocal of each diagonal entry.
    pub fn fine_roundoff(self, conditional_variance: impl Fn(usize) -> f64) -> f64 {
        DoubleDouble::ROUNDOFF * self.cross().error_growth(conditional_variance)
    }

    /// The misfit of equilibrated rows, summed row by row, which tells a tiny one from none.
    pub fn unexpanded_misfit(self, x: Point<'_>) -> f64 {
        self.rows().misfit::<DoubleDouble>(x).abs() + self.cross().unexpanded_misfit(x)
    }

    /// Twice the terms of the log marginal likelihood that no pass finds.
    pub fn log_constants(self) -> [f64; 2] {
        let excess = self.structure.excess + self.numbers.missing as f64 - self.held().len() as f64;
        let normaliser = self.numbers.log_normaliser + self.sites.log_density;
        [excess * TAU.ln(), 2.0 * normaliser]
    }

    /// What the scaling of the multipliers adds to the log determinant.
    pub fn log_stand_ins(self) -> f64 {
        let rows = self.structure.layout.exact.iter();
        let weights: Vec<f64> = rows.map(|row| self.numbers.precisions[row.index]).collect();
        log_product(&weights, |weight| weight)
    }
}
