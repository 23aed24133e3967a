//! Certifies a solved system: bounds the errors of its mean and its likelihood.
//!
//! Let `u` be the unit roundoff, `M` the matrix, `Σ = M⁻¹`, and `D` the factor's
//! [magnitudes](gdag_sparse::Factor::magnitudes), which are about the diagonal of `M`. A computed
//! factor is exact for a nearby matrix (Demmel, 1989; Higham, 2002, chapter 10):
//!
//! ```text
//! L L' = M + E,    |Eᵢⱼ| ≲ u √(Dᵢ Dⱼ).                                                        (1)
//! ```
//!
//! The entries of `E` are taken to be independent roundings (Higham and Mary, 2019). Write `|x|` for
//! `√(x'Dx)`, and `τ` and `κ` for the trace and the Frobenius norm of `D^½ Σ D^½`. To first order `Σ`
//! changes by `−Σ E Σ`, and a mean `μ` by `Σ f`, where the *backward error* `f` holds `−Eμ` and the
//! rounding of the right-hand side. So, with the *sensitivity* `sⱼ = |Σ eⱼ|²` of column `j`:
//!
//! ```text
//! error of log det M    ≲  u τ                                                                 (2)
//! error of Σⱼⱼ           ≲  u sⱼ     ≤  u κ Σⱼⱼ                                                  (3)
//! error of μⱼ            ≲  u m √sⱼ  ≤  u m √(κ Σⱼⱼ),    where m = |μ| + √(Σ w b²)               (4)
//! error of the misfit q ≲  u m √q,  or u m² if it is expanded as Σ w b² − μ'Mμ                  (5)
//! ```
//!
//! The factorisation estimates `τ` and `κ` from random probes (Hutchinson, 1989), and the right ends
//! of (3) and (4) then certify most models. Otherwise one more solve, of probes `D^½ z`, estimates
//! each `sⱼ` (Kenney and Laub, 1994). It also refines the mean by a correction `δ`, from the gradient
//! in double-double, whose roundoff is `ũ` (Wilkinson, 1963). What is then left is:
//!
//! ```text
//! error of μⱼ            ≲  (u |δ| + ũ m) √sⱼ                                                    (6)
//! error of the misfit q ≲  κ (u |δ|)² + ũ m (√q + ũ m)                                          (7)
//! ```

use std::f64::consts::TAU;
use std::fmt;
use std::sync::atomic::Ordering;

use gdag_sparse::{Buffer, DoubleDouble, LANES, Scalar, parallel, probe, vectorised};

use super::{Context, Failure, Outcome, System};
use crate::Result;
use crate::blocks::{Sums, total, worse, worst};
use crate::rows::{RUN, fill};

/// How far below the tolerance an estimate must be.
pub(crate) const MARGIN: f64 = 20.0;

/// The same for the factorisation's own `κ`, which its six probes understate by this much about once
/// in 100,000 times.
const QUICK_MARGIN: f64 = 100.0;

/// Exact rows can push a variance to zero. It is then judged against this share of those near it.
pub(super) const VARIANCE_FLOOR: f64 = 1e-12;

/// A mean is judged against its own size. A large one must also be right to a small part of its
/// uncertainty, so the size counts up to so many standard deviations, and beyond that by a share.
const MEAN_IN_SDS: f64 = 1e3;
const MEAN_SHARE: f64 = 1e-8;

/// A misfit may be found as the difference of terms up to this many times as large.
const EXPANSION: f64 = 100.0;

/// Each refinement gains at least as many digits as the tolerance has.
const REFINEMENTS: usize = 5;

/// The arithmetic of a factorisation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Arithmetic {
    /// `f64`, with 16 digits.
    #[default]
    Double,
    /// Pairs of `f64`, with 31 digits, for ill-conditioned models.
    DoubleDouble,
}

impl Arithmetic {
    pub(super) fn of<T: Scalar>() -> Self {
        if T::ROUNDOFF < f64::ROUNDOFF {
            Self::DoubleDouble
        } else {
            Self::Double
        }
    }
}

impl fmt::Display for Arithmetic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Double => "double",
            Self::DoubleDouble => "double-double",
        })
    }
}

/// How a posterior's answers were computed, and how far they can be trusted.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Accuracy {
    /// A cautious estimate of the largest relative error among the answers so far.
    pub estimated_error: f64,
    /// The finest arithmetic that any of them took.
    pub arithmetic: Arithmetic,
    /// Whether the mean was improved by residuals in double-double.
    pub refined: bool,
}

/// The arrays of the second stage.
pub(super) struct Refinement {
    gradient: Sums<DoubleDouble, 1>,
    /// What refinement adds to the mean beyond its last digit.
    pub rests: Buffer<f64>,
    sensitivities: Buffer<f64>,
}

/// A relative error, and the column where it is largest.
type Located = (f64, u32);

impl<T: Scalar> System<T> {
    /// Finds the likelihood of a factorised system, and vouches for it and for the mean.
    pub fn certify(&mut self, context: Context<'_>) -> Outcome<()> {
        if !context.blocks.has_exact_rows() && self.certify_by_norm(context) {
            return Ok(());
        }
        let (mut lanes, size) = (self.take_lanes(context)?, self.solutions.get().len());
        let mut correction = self.refine(context, &mut lanes, true)?;
        let norm = total(size, self.weakness()).sqrt();
        let (u, fine) = (self.summary.roundoff, self.summary.fine_roundoff);
        let variances = (u * norm, worst(size, self.weakness()).1);
        self.summary.variance_error = variances.0;
        check(context, variances)?;

        // By (6), the error of a mean is a multiple of its root sensitivity.
        let of_unit = |system: &Self| {
            let sensitivities = system.sensitivities().unwrap_or_default();
            system.mean_error(context, norm, |column| sensitivities[column].sqrt())
        };
        let is_large = |error: f64| error * MARGIN > context.tolerance / 2.0;
        let mut unit = of_unit(self);
        for _ in 1..REFINEMENTS {
            if is_large(u * correction * unit.0) {
                correction = self.refine(context, &mut lanes, false)?;
                unit = of_unit(self);
            }
        }
        let of_gradient = fine * self.magnitude();
        let unrefined = (u * correction * unit.0, unit.1);
        let mut rounding = (of_gradient * unit.0, unit.1);
        if is_large(rounding.0) {
            // The term `ũ m` lets rounding anywhere move a mean. Tracing it row by row is sharper.
            context.blocks.rounding(&mut lanes, fine, self.means());
            self.factor.solve(lanes.get_mut(), context.cancellation)?;
            let moves = lanes.get();
            rounding = self.mean_error(context, norm, |column| mean_square(&moves[column]).sqrt());
        }
        parallel::lock(&self.lanes).push(lanes);
        let column = if unrefined.0 > rounding.0 {
            unrefined.1
        } else {
            rounding.1
        };

        let misfit = context.blocks.misfit::<DoubleDouble>(self.means());
        let by_7 =
            (u * correction).powi(2) * norm + of_gradient * (misfit.abs().sqrt() + of_gradient);
        let likelihood = self.find_likelihood(context, misfit, by_7);
        self.vouch(context, (worse(likelihood, variances.0), variances.1))?;
        self.vouch(context, (unrefined.0 + rounding.0, column))
    }

    /// The first stage, which needs no solve.
    fn certify_by_norm(&mut self, context: Context<'_>) -> bool {
        let (summary, m) = (self.summary, self.magnitude());
        let (u, norm) = (summary.roundoff, summary.factorised.norm);
        let (by_3, by_4) = (u * norm, u * m * norm.sqrt());
        if worse(by_3 * QUICK_MARGIN, by_4 * MARGIN) > context.tolerance {
            return false;
        }
        // The expanded misfit comes free, and serves unless it cancels.
        let mut misfit = summary.totals.target_magnitude - summary.factorised.explained;
        let mut by_5 = f64::ROUNDOFF * m * m;
        if m * m > EXPANSION * misfit || !context.blocks.is_least_squares() {
            misfit = context.blocks.misfit::<T>(self.means());
            by_5 = u * m * misfit.abs().sqrt();
        }
        let likelihood = self.find_likelihood(context, misfit, by_5);
        self.summary.variance_error = by_3;
        let error = worse(likelihood, worse(by_3, by_4));
        self.vouch(context, (error, 0)).is_ok()
    }

    /// The `m` of (4).
    pub fn magnitude(&self) -> f64 {
        let summary = &self.summary;
        summary.factorised.solution_magnitude.sqrt() + summary.totals.target_magnitude.sqrt()
    }

    /// The factorisation's own estimate of `u κ`: about the relative error of a solve.
    pub fn solve_error(&self) -> f64 {
        self.summary.roundoff * self.summary.factorised.norm
    }

    /// Sets the likelihood, whose misfit is off by up to `misfit_error`. Returns its relative error.
    fn find_likelihood(&mut self, context: Context<'_>, misfit: f64, misfit_error: f64) -> f64 {
        let (blocks, m) = (context.blocks, self.magnitude());
        let (summary, [by_count, normaliser]) = (&mut self.summary, blocks.log_constants());
        let log_determinant = summary.factorised.log_determinant;
        let terms = [
            summary.totals.log_weights,
            -log_determinant,
            -misfit,
            by_count,
            normaliser,
        ];
        summary.log_marginal_likelihood = terms.iter().sum::<f64>() / 2.0;
        summary.misfit = misfit;
        summary.log_peak =
            (log_determinant - blocks.log_stand_ins() - blocks.structure.dimension * TAU.ln())
                / 2.0;

        let by_2 = summary.roundoff * summary.factorised.trace;
        let expansion = f64::from(blocks.expands_misfit()) * summary.fine_roundoff * m * m;
        let rounding = f64::ROUNDOFF * terms.iter().map(|term| term.abs()).sum::<f64>();
        (by_2 + misfit_error + expansion + rounding)
            / summary.log_marginal_likelihood.abs().max(1.0)
    }

    /// Accepts an answer with this estimated error, if it is small enough.
    pub(super) fn vouch(&self, context: Context<'_>, error: Located) -> Outcome<()> {
        check(context, error)?;
        // Positive numbers are ordered as their bits are.
        let bits = error.0.abs().to_bits();
        self.largest_error.fetch_max(bits, Ordering::Relaxed);
        Ok(())
    }

    pub fn accuracy(&self) -> Accuracy {
        Accuracy {
            estimated_error: f64::from_bits(self.largest_error.load(Ordering::Relaxed)),
            arithmetic: Arithmetic::of::<T>(),
            refined: self.summary.is_refined,
        }
    }

    /// Each `sⱼ`, if they were measured.
    pub(super) fn sensitivities(&self) -> Option<&[f64]> {
        let refinement = self.refinement.as_ref().filter(|_| self.summary.is_refined);
        refinement.map(|refinement| &refinement.sensitivities[..])
    }

    /// Each column's part of `κ²`, once the sensitivities are measured.
    pub(super) fn weakness(&self) -> impl Fn(usize) -> f64 + Sync + Copy {
        let sensitivities = self.sensitivities().unwrap_or_default();
        let magnitudes = self.factor.magnitudes();
        move |column| magnitudes[column] * sensitivities[column]
    }

    /// One solve, which refines the mean and, if it `probes`, measures the sensitivities in the other
    /// `lanes`. Returns `|δ|`.
    pub(super) fn refine(
        &mut self,
        context: Context<'_>,
        lanes: &mut Sums<T, LANES>,
        probes: bool,
    ) -> Result<f64> {
        let (structure, magnitudes) = (context.blocks.structure, self.factor.magnitudes());
        let size = structure.size();
        let Refinement {
            gradient,
            rests,
            sensitivities,
        } = match &mut self.refinement {
            Some(refinement) => refinement,
            none => none.insert(Refinement {
                gradient: Sums::new(size, &structure.layout.vector)?,
                rests: Buffer::zeroed(size)?,
                sensitivities: Buffer::zeroed(size)?,
            }),
        };
        let solutions = self.solutions.get();
        if !std::mem::replace(&mut self.summary.is_refined, true) {
            fill(rests, |column| solutions[column][0].widened().1);
        }
        let means = crate::blocks::Point::first_of(solutions).with_trailing(rests);
        context.blocks.gradient(gradient, means);
        let gradient = gradient.get();
        parallel::for_each(
            lanes.get_mut().chunks_mut(RUN).enumerate(),
            |(run, lanes)| {
                vectorised(
                    #[inline(always)]
                    || {
                        for (column, lanes) in (run * RUN..).zip(lanes) {
                            let root = f64::from(probes) * magnitudes[column].sqrt();
                            // These probes differ from the factorisation's, for a second opinion.
                            for (lane, noise) in lanes.iter_mut().zip(probe(size + column)) {
                                *lane = T::from(root * noise);
                            }
                            lanes[0] = T::nearest(gradient[column][0]);
                        }
                    },
                )
            },
        );
        self.factor.solve(lanes.get_mut(), context.cancellation)?;
        let lanes = lanes.get();
        if probes {
            fill(sensitivities, |column| mean_square(&lanes[column][1..]));
        }
        let means = self
            .solutions
            .get_mut()
            .chunks_mut(RUN)
            .zip(rests.chunks_mut(RUN));
        parallel::for_each(means.zip(lanes.chunks(RUN)), |((means, rests), lanes)| {
            for (([mean, _], rest), lanes) in means.iter_mut().zip(rests).zip(lanes) {
                let mut sum = mean.widened();
                sum.1 = *rest;
                sum = sum.add_accurate(lanes[0].widened());
                (*mean, *rest) = (T::nearest(sum), sum.1);
            }
        });
        let square = |column: usize| magnitudes[column] * lanes[column][0].rounded().powi(2);
        Ok(total(size, square).sqrt())
    }

    /// The largest relative error of a mean, given the `absolute` one of each column.
    fn mean_error(
        &self,
        context: Context<'_>,
        norm: f64,
        absolute: impl Fn(usize) -> f64 + Sync,
    ) -> Located {
        let (means, sensitivities) = (self.means(), self.sensitivities().unwrap_or_default());
        let conditional = self.conditional_variances(context);
        let floor = if context.blocks.has_exact_rows() {
            VARIANCE_FLOOR
        } else {
            1.0
        };
        worst(sensitivities.len(), |column| {
            // A variance is at least the conditional one and, by (3), `sⱼ/κ`.
            let least_sd = (floor * conditional(column).max(sensitivities[column] / norm)).sqrt();
            let size = means.get::<f64>(column).abs();
            let scale = size.min(MEAN_IN_SDS * least_sd).max(least_sd);
            absolute(column) / scale.max(MEAN_SHARE * size)
        })
    }
}

fn check(context: Context<'_>, (error, column): Located) -> Outcome<()> {
    match worse(error, 0.0) * MARGIN {
        error if error > context.tolerance => Err(Failure::Inaccurate { error, column }),
        _ => Ok(()),
    }
}

fn mean_square<T: Scalar>(values: &[T]) -> f64 {
    let squares = values.iter().map(|value| value.rounded().powi(2));
    squares.sum::<f64>() / values.len() as f64
}
