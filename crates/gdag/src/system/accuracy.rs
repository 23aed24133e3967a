//! Conditioning, and the bounds on its errors.
//!
//! The factor is exact for a matrix that is off by about `u √(Dᵢ Dⱼ)` in entry `i, j`, where `u` is
//! the unit roundoff and `D` holds the factor's magnitudes. How far that can move an answer is
//! set by the norm of `D^½ M⁻¹ D^½`. An estimate comes free with the factorisation, and
//! mostly suffices. Otherwise one more solve measures it better, and refines the mean.

use std::f64::consts::TAU;
use std::fmt;
use std::ops::Range;

use gdag_sparse::{DoubleDouble, Factorised, Scalar, probe, vectorised};
use rayon::prelude::*;

use super::passes::Totals;
use super::{Context, Failure, Outcome, RUN, Summary, System};

/// How far below the tolerance an estimate must be.
pub(super) const MARGIN: f64 = 20.0;

/// The same for the factorisation's own estimate, which its six probes understate by this much
/// about once in 100,000 times.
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
    /// The arithmetic of the factorisation.
    pub arithmetic: Arithmetic,
    /// Whether the mean was improved by residuals in double-double.
    pub refined: bool,
}

/// The larger of two errors, where not a number is the largest of all.
pub(super) fn worse(a: f64, b: f64) -> f64 {
    if a.is_nan() || b.is_nan() {
        f64::INFINITY
    } else {
        a.max(b)
    }
}

/// The largest `error` over all columns, and the first column that has it.
pub(super) fn worst(size: usize, error: impl Fn(usize) -> f64 + Sync) -> (f64, u32) {
    let larger = |a: (f64, u32), b: (f64, u32)| if b.0 > a.0 { b } else { a };
    let of_run = |run: usize| {
        let errors = run_of(run, size).map(|column| (worse(error(column), 0.0), column as u32));
        errors.fold((0.0, 0), larger)
    };
    let runs = (0..size.div_ceil(RUN)).into_par_iter();
    runs.map(of_run).reduce(|| (0.0, 0), larger)
}

/// The sum of `term` over all columns, in a fixed order.
pub(super) fn total(size: usize, term: impl Fn(usize) -> f64 + Sync) -> f64 {
    let run = |run: usize| run_of(run, size).map(&term).sum();
    (0..size.div_ceil(RUN))
        .into_par_iter()
        .map(run)
        .collect::<Vec<f64>>()
        .iter()
        .sum()
}

fn run_of(run: usize, size: usize) -> Range<usize> {
    run * RUN..size.min((run + 1) * RUN)
}

impl<T: Scalar> System<T> {
    /// Finds the mean and the likelihood and, given a seed, one draw.
    pub fn condition(&mut self, context: Context<'_>, seed: Option<u64>) -> Outcome<()> {
        let (totals, factorised) = self.factorise(context, seed)?;
        if let Some(column) = factorised.failed_pivot {
            return Err(Failure::Inaccurate {
                error: f64::INFINITY,
                column,
            });
        }
        // Rounding in the matrix and the right-hand side acts like a force of `u` times this.
        let scale = factorised.solution_magnitude.sqrt() + totals.target_magnitude.sqrt();
        let (u, norm) = (self.summary.roundoff, factorised.norm);
        let mean_error = u * scale * norm.sqrt();
        if context.rows.structure.layout.exact.is_empty()
            && u * norm * QUICK_MARGIN <= context.tolerance
            && mean_error * MARGIN <= context.tolerance
        {
            // The expanded quadratic form comes free, and serves unless it cancels.
            let (mut misfit, mut error) = (
                totals.target_magnitude - factorised.explained,
                f64::ROUNDOFF * scale * scale,
            );
            if scale * scale > EXPANSION * misfit || context.cross().is_some() {
                let solutions = self.solutions.get();
                misfit = context.rows.misfit(
                    #[inline(always)]
                    move |column| solutions[column][0],
                );
                if let Some(cross) = context.cross() {
                    misfit += cross.misfit(|column| solutions[column][0].widened());
                }
                error = u * scale * misfit.abs().sqrt() + self.expansion_error(context, scale);
            }
            self.summarise(context, (totals, factorised), misfit, error);
            self.summary.variance_error = u * norm;
            if self.vouch(context, worse(u * norm, mean_error), 0).is_ok() {
                return Ok(());
            }
        }
        self.measure(context, (totals, factorised), scale)
    }

    pub(super) fn factorise(
        &mut self,
        context: Context<'_>,
        seed: Option<u64>,
    ) -> crate::Result<(Totals, Factorised)> {
        self.summary = Summary::default();
        self.summary.accuracy.arithmetic = Arithmetic::of::<T>();
        if let Some(inverse) = &mut self.inverse {
            inverse.invalidate();
        }
        let mut totals = context
            .rows
            .assemble(&mut self.matrix, &mut self.solutions, seed);
        self.summary.fine_roundoff = context.cross().map_or(DoubleDouble::ROUNDOFF, |cross| {
            cross.assemble(
                self.matrix.get_mut(),
                self.solutions.get_mut(),
                seed,
                &mut totals,
            );
            cross.roundoff(Self::conditional_variances(&self.matrix, context))
        });
        self.summary.roundoff = T::ROUNDOFF.max(self.summary.fine_roundoff);
        let matrix = self.matrix.get().as_flattened();
        let factorised =
            self.factor
                .refactorise(matrix, self.solutions.get_mut(), context.cancellation)?;
        let sum = totals.log_weights
            + totals.target_magnitude
            + factorised.log_determinant
            + factorised.solution_magnitude;
        if !sum.is_finite() || factorised.failed_pivot.is_some() {
            context.model.check_values(&context.rows.numbers.slots)?;
        }
        Ok((totals, factorised))
    }

    /// What cross-products lose of a misfit, which they expand.
    fn expansion_error(&self, context: Context<'_>, scale: f64) -> f64 {
        context
            .cross()
            .map_or(0.0, |_| self.summary.fine_roundoff * scale * scale)
    }

    /// Sets the likelihood, whose misfit is off by up to `misfit_error`, and its estimated error.
    fn summarise(
        &mut self,
        context: Context<'_>,
        (totals, factorised): (Totals, Factorised),
        misfit: f64,
        misfit_error: f64,
    ) {
        let structure = context.rows.structure;
        let terms = [
            totals.log_weights,
            -factorised.log_determinant,
            -misfit,
            structure.excess * TAU.ln(),
            2.0 * context.rows.numbers.log_normaliser,
        ];
        let likelihood = terms.iter().sum::<f64>() / 2.0;
        let rounding = f64::ROUNDOFF * terms.iter().map(|term| term.abs()).sum::<f64>();
        let error = self.summary.roundoff * factorised.trace + misfit_error + rounding;
        let stand_ins: f64 = context.rows.numbers.log_stand_ins(structure);
        self.summary.log_marginal_likelihood = likelihood;
        self.summary.misfit = misfit;
        self.summary.log_peak =
            (factorised.log_determinant - stand_ins - structure.dimension * TAU.ln()) / 2.0;

        self.summary.accuracy.estimated_error = error / likelihood.abs().max(1.0);
    }

    /// Accepts an answer with this estimated `error`, if it and those before it are small enough.
    pub(super) fn vouch(&mut self, context: Context<'_>, error: f64, column: u32) -> Outcome<()> {
        let error = worse(error, self.summary.accuracy.estimated_error);
        if error * MARGIN > context.tolerance {
            return Err(Failure::Inaccurate {
                error: error * MARGIN,
                column,
            });
        }
        self.summary.accuracy.estimated_error = error;
        Ok(())
    }

    /// Measures each column's sensitivity to rounding, and refines the mean until it is good.
    fn measure(
        &mut self,
        context: Context<'_>,
        factorised: (Totals, Factorised),
        scale: f64,
    ) -> Outcome<()> {
        let (size, u) = (context.rows.structure.size(), self.summary.roundoff);
        let mut correction = self.correct(context, true)?;
        let (magnitudes, sensitivities) = (self.factor.magnitudes(), &self.sensitivities);
        let norm = total(size, |column| magnitudes[column] * sensitivities[column]).sqrt();
        let (_, weakest) = worst(size, |column| magnitudes[column] * sensitivities[column]);
        self.summary.accuracy.estimated_error = 0.0;
        self.vouch(context, u * norm, weakest)?;
        // What is left in the mean is the error of the last correction, and that of the residuals.
        // Both are a force, times what a unit force does.
        let per_force = |system: &Self| {
            let sensitivities = &system.sensitivities[..];
            system.mean_error(context, norm, move |column| sensitivities[column].sqrt())
        };
        let (mut response, mut column) = per_force(self);
        for _ in 1..REFINEMENTS {
            if u * correction * response * MARGIN > context.tolerance / 2.0 {
                correction = self.correct(context, false)?;
                (response, column) = per_force(self);
            }
        }
        let residual_force = self.summary.fine_roundoff * scale;
        let unrefined = (u * correction * response, column);
        let mut rounding = (residual_force * response, column);
        if rounding.0 * MARGIN > context.tolerance / 2.0 {
            // That bound lets rounding anywhere move a mean. Tracing it row by row is sharper.
            let means = super::means(self.solutions.get(), Some(&self.rests));
            context.rows.rounding(&mut self.lanes, means);
            if let Some(cross) = context.cross() {
                cross.rounding(self.lanes.get_mut(), self.summary.fine_roundoff, means);
            }
            self.factor
                .solve(self.lanes.get_mut(), context.cancellation)?;
            let lanes = self.lanes.get();
            rounding = self.mean_error(context, norm, |column| mean_square(&lanes[column]).sqrt());
        }
        let misfit = context.rows.misfit(self.means())
            + context
                .cross()
                .map_or(0.0, |cross| cross.misfit(self.means()));
        let misfit_error = (u * correction).powi(2) * norm
            + residual_force * (misfit.abs().sqrt() + residual_force)
            + self.expansion_error(context, scale);
        self.summarise(context, factorised, misfit, misfit_error);
        self.summary.variance_error = u * norm;
        self.vouch(context, u * norm, weakest)?;
        self.vouch(
            context,
            unrefined.0 + rounding.0,
            if unrefined.0 > rounding.0 {
                unrefined.1
            } else {
                rounding.1
            },
        )
    }

    /// One solve, which refines the mean and, if it `probes`, measures the sensitivities. Returns the
    /// magnitude of the correction.
    pub(super) fn correct(&mut self, context: Context<'_>, probes: bool) -> crate::Result<f64> {
        let refined = std::mem::replace(&mut self.summary.accuracy.refined, true);
        let means = super::means(self.solutions.get(), refined.then_some(&self.rests));
        context.rows.imbalance(&mut self.imbalance, means);
        if let Some(cross) = context.cross() {
            cross.imbalance(self.imbalance.get_mut(), means);
        }
        let (magnitudes, imbalance) = (self.factor.magnitudes(), self.imbalance.get());
        let runs = self.lanes.get_mut().par_chunks_mut(RUN).enumerate();
        runs.for_each(|(run, lanes)| {
            vectorised(
                #[inline(always)]
                || {
                    for (column, lanes) in (run * RUN..).zip(lanes) {
                        let size = if probes {
                            magnitudes[column].sqrt()
                        } else {
                            0.0
                        };
                        // These probes differ from the factorisation's, for a second opinion.
                        for (lane, noise) in lanes.iter_mut().zip(probe(magnitudes.len() + column))
                        {
                            *lane = T::from(size * noise);
                        }
                        lanes[0] = T::nearest(imbalance[column][0]);
                    }
                },
            )
        });
        self.factor
            .solve(self.lanes.get_mut(), context.cancellation)?;
        let (lanes, magnitudes) = (self.lanes.get(), self.factor.magnitudes());
        if probes {
            let sensitivities = self
                .sensitivities
                .par_iter_mut()
                .zip(lanes)
                .with_min_len(RUN);
            sensitivities.for_each(|(sensitivity, lanes)| *sensitivity = mean_square(&lanes[1..]));
        }
        let means = self
            .solutions
            .get_mut()
            .par_iter_mut()
            .zip(&mut self.rests[..]);
        means
            .zip(lanes)
            .with_min_len(RUN)
            .for_each(|(([mean, _], rest), lanes)| {
                let mut sum = mean.widened();
                if refined {
                    sum.1 = *rest;
                }
                sum = sum.add_accurate(lanes[0].widened());
                (*mean, *rest) = (T::nearest(sum), sum.1);
            });
        Ok(total(lanes.len(), |column| {
            magnitudes[column] * lanes[column][0].rounded().powi(2)
        })
        .sqrt())
    }

    /// The largest relative error of a mean, given the `absolute` one of each column.
    fn mean_error(
        &self,
        context: Context<'_>,
        norm: f64,
        absolute: impl Fn(usize) -> f64 + Sync,
    ) -> (f64, u32) {
        let (structure, means, sensitivities) = (
            context.rows.structure,
            self.means(),
            &self.sensitivities[..],
        );
        let conditional = Self::conditional_variances(&self.matrix, context);
        let floor = if structure.layout.exact.is_empty() {
            1.0
        } else {
            VARIANCE_FLOOR
        };
        worst(structure.size(), |column| {
            let least_sd = (floor * conditional(column).max(sensitivities[column] / norm)).sqrt();
            let size = means(column).0.abs();
            absolute(column)
                / size
                    .min(MEAN_IN_SDS * least_sd)
                    .max(least_sd)
                    .max(MEAN_SHARE * size)
        })
    }
}

fn mean_square<T: Scalar>(values: &[T]) -> f64 {
    values
        .iter()
        .map(|value| value.rounded().powi(2))
        .sum::<f64>()
        / values.len() as f64
}
