//! Linear functions of the fixed effects, with intervals that allow for the estimated parameters.

use gdag::{Design, Effect, Estimates, Expression, Linear, Model, Solver};
use statrs::distribution::{ContinuousCDF, Normal, StudentsT};

use super::intervals::QUANTILE;
use super::{FixedEstimate, moments};
use crate::Result;

/// A standard error that would grow by this factor, if it allowed for the estimate's own movement with
/// the variances, leaves an interval that covers about 1% less often.
const UNSETTLED: f64 = 1.05;
/// Beyond so many degrees of freedom, the first term of the quantile's expansion is exact enough.
const MANY: f64 = 1e4;

/// A model at the estimates of its parameters, or over their posterior.
pub(super) struct Inference<'a> {
    pub model: &'a Model,
    pub solver: &'a mut Solver,
    pub estimates: &'a Estimates,
    pub design: Option<&'a Design>,
    /// Whether an estimate over its standard error is about Student's t, and not just normal.
    pub is_student: bool,
}

/// A weight, with the means and the standard deviations of some expressions.
type Part = (f64, Vec<f64>, Vec<f64>);

impl Inference<'_> {
    /// Each of the `expressions` with its interval, under these `names`.
    pub fn estimate(
        &mut self,
        names: &[&str],
        expressions: &[Expression],
    ) -> Result<Vec<FixedEstimate>> {
        if let Some(design) = self.design {
            let parts = self.parts(design, expressions)?;
            let of_mixture = |(index, name): (usize, &&str)| {
                let own = parts
                    .iter()
                    .map(|(weight, means, sds)| (*weight, means[index], sds[index]));
                FixedEstimate::of_mixture(name, &Vec::from_iter(own))
            };
            return Ok(names.iter().enumerate().map(of_mixture).collect());
        }
        let effects = self
            .solver
            .effects(self.model, self.estimates, expressions)?;
        let estimate = |(name, own): (&&str, Effect)| FixedEstimate {
            is_unsettled: own.standard_error > UNSETTLED * self.sd(own),
            ..FixedEstimate::student(name, own.mean, self.sd(own), own.degrees_of_freedom)
        };
        Ok(names.iter().zip(effects).map(estimate).collect())
    }

    /// Where no degrees of freedom allow for the estimated parameters, the standard error does.
    fn sd(&self, effect: Effect) -> f64 {
        if self.is_student {
            effect.sd
        } else {
            effect.standard_error
        }
    }

    /// The standard deviations of the `expressions`, over all the points.
    fn sds(&mut self, expressions: &[Expression]) -> Result<Vec<f64>> {
        if let Some(design) = self.design {
            return Ok(average(
                self.model,
                self.solver,
                &design.points,
                expressions.len(),
                |index| &expressions[index],
            )?
            .1);
        }
        let effects = self
            .solver
            .effects(self.model, self.estimates, expressions)?;
        Ok(effects.into_iter().map(|effect| self.sd(effect)).collect())
    }

    fn parts(&mut self, design: &Design, expressions: &[Expression]) -> Result<Vec<Part>> {
        let part = |(weight, values): &(f64, Vec<f64>)| {
            let mut posterior = self.solver.posterior_at(self.model, values)?;
            let (means, sds) = moments(&mut posterior, expressions.len(), |index| {
                &expressions[index]
            })?;
            Ok((*weight, means, sds))
        };
        design.points.iter().map(part).collect()
    }

    /// The covariance matrix of `expressions`, by rows. It comes from the variances of their sums in
    /// pairs, which the solver finds together.
    pub fn covariance(&mut self, expressions: &[Expression]) -> Result<Vec<Vec<f64>>> {
        let (count, sds) = (expressions.len(), self.sds(expressions)?);
        crate::memory::ensure_room(count.saturating_mul(count).saturating_mul(160))?;
        let pairs = Vec::from_iter((0..count).flat_map(|i| (0..i).map(move |j| (i, j))));
        let unit = |at: usize| expressions[at].clone() * sds[at].max(f64::MIN_POSITIVE).recip();
        let sums = self.sds(&Vec::from_iter(
            pairs.iter().map(|&(i, j)| unit(i) + unit(j)),
        ))?;
        let mut matrix = Vec::from_iter(sds.iter().map(|sd| vec![sd * sd; count]));
        for (&(i, j), sum) in pairs.iter().zip(sums) {
            matrix[i][j] = (sum * sum / 2.0 - 1.0) * sds[i] * sds[j];
            matrix[j][i] = matrix[i][j];
        }
        Ok(matrix)
    }
}

/// The weighted values of the parameters that answers are averaged over.
pub(super) fn points(estimates: &Estimates, design: Option<&Design>) -> Vec<(f64, Vec<f64>)> {
    design.map_or_else(
        || vec![(1.0, estimates.values().to_vec())],
        |design| design.points.clone(),
    )
}

/// The means and the standard deviations of `count` expressions, over weighted `points`.
pub(super) fn average<L: Linear>(
    model: &Model,
    solver: &mut Solver,
    points: &[(f64, Vec<f64>)],
    count: usize,
    value: impl Fn(usize) -> L + Sync,
) -> Result<(Vec<f64>, Vec<f64>)> {
    let (mut means, mut variances, mut total) = (vec![0.0; count], vec![0.0; count], 0.0);
    for (weight, values) in points {
        let (own, sds) = moments(&mut solver.posterior_at(model, values)?, count, &value)?;
        total += weight;
        for index in 0..count {
            let (share, shift) = (weight / total, own[index] - means[index]);
            means[index] += share * shift;
            variances[index] +=
                share * (sds[index].powi(2) + (1.0 - share) * shift * shift - variances[index]);
        }
    }
    Ok((means, variances.into_iter().map(f64::sqrt).collect()))
}

impl FixedEstimate {
    /// With Student's interval, or the normal one if there are no degrees of freedom.
    pub(super) fn student(name: &str, mean: f64, sd: f64, df: Option<f64>) -> Self {
        let (ratio, freedom) = ((mean / sd).abs(), df.unwrap_or(f64::INFINITY));
        let (quantile, tail) = match StudentsT::new(0.0, 1.0, freedom) {
            Ok(student) if freedom < MANY && ratio.is_finite() => {
                (student.inverse_cdf(0.975), student.sf(ratio))
            }
            _ => (
                QUANTILE * (1.0 + (QUANTILE * QUANTILE + 1.0) / (4.0 * freedom)),
                Normal::standard().sf(ratio.min(f64::MAX)),
            ),
        };
        Self {
            name: name.into(),
            lower: mean - quantile * sd,
            upper: mean + quantile * sd,
            p_value: Some(2.0 * tail),
            is_unsettled: false,
            mean,
            sd,
            df,
        }
    }

    /// Of a mixture of normal `parts`, each a weight, a mean and a standard deviation.
    fn of_mixture(name: &str, parts: &[(f64, f64, f64)]) -> Self {
        let mean: f64 = parts.iter().map(|(weight, mean, _)| weight * mean).sum();
        let squares = parts
            .iter()
            .map(|(weight, own, sd)| weight * ((own - mean).powi(2) + sd * sd));
        let sd = squares.sum::<f64>().sqrt();
        let below = |at: f64| {
            parts
                .iter()
                .map(|(weight, mean, sd)| weight * Normal::standard().cdf((at - mean) / sd))
                .sum::<f64>()
        };
        let quantile = |share: f64| {
            // By Cantelli's inequality, a 2.5% quantile is within 7 standard deviations.
            let halvings = (0..22).map(|step| 3.5 * sd / f64::from(1 << step));
            halvings.fold(mean, |at, step| {
                if below(at) < share {
                    at + step
                } else {
                    at - step
                }
            })
        };
        Self {
            name: name.into(),
            df: None,
            lower: quantile(0.025),
            upper: quantile(0.975),
            p_value: None,
            is_unsettled: false,
            mean,
            sd,
        }
    }
}
