//! What tells whether saved draws are of this posterior.
//!
//! A hash of the model would change with the processor's rounding, and with any other way of writing
//! the same distribution. So a checkpoint holds answers, which the model must give again.

use serde::{Deserialize, Serialize};

use crate::sampling::evaluator::{Evaluator, Target};
use crate::sampling::records::{Expressions, Records};
use crate::{Error, Expression, Posterior, Result};

/// How far a model's own numbers may move a log density by their rounding: in all, and by its size.
const SLACK: (f64, f64) = (1e-6, 1e-11);
/// The same for a mean or a standard deviation, in standard deviations and by the mean's size.
const MOMENT_SLACK: (f64, f64) = (1e-4, 1e-7);
/// A draw is no further than this many standard deviations from its mean.
const FURTHEST_DRAW: f64 = 8.0;
/// Any number of expressions are summed into at most so many.
const SUMS: usize = 16;

#[derive(Serialize, Deserialize)]
pub(super) struct Witness {
    pub heights: Vec<Height>,
    /// At the first of those, as the averaged ones are.
    recorded: Vec<Moments>,
    averaged: Vec<Moments>,
}

/// The log posterior density at some values of the parameters.
#[derive(Serialize, Deserialize)]
pub(super) struct Height {
    pub values: Vec<f64>,
    pub log_density: f64,
    pub error: f64,
}

/// A mean, and a standard deviation unless the solver refuses it.
#[derive(Serialize, Deserialize)]
struct Moments(f64, Option<f64>);

/// How a model agrees with a [`Witness`] of the same posterior.
pub(super) struct Agreement {
    /// What this model adds to every log density.
    pub offset: f64,
    pub has_same_averages: bool,
}

impl Witness {
    /// The answers at `values`, which can be evaluated, and at two other points.
    pub fn new(evaluator: &Evaluator<'_, '_>, values: &[f64]) -> Result<Self> {
        let (target, mut moments) = (evaluator.target, (Vec::new(), Vec::new()));
        let mut heights = Vec::from_iter(Height::at(evaluator, values, |posterior, slots| {
            let [recorded, averaged] = [recorded(target, slots), averaged(target, slots)];
            moments = (
                Moments::of(posterior, &recorded)?,
                Moments::of(posterior, &averaged)?,
            );
            Ok(())
        })?);
        for side in [-1.0, 1.0].into_iter().filter(|_| !values.is_empty()) {
            let mut position = target.priors.position(values);
            for (index, coordinate) in position.iter_mut().enumerate() {
                *coordinate += side * weight(index) / 3.0;
            }
            heights.extend(Height::at(
                evaluator,
                &target.priors.values(&position),
                |_, _| Ok(()),
            )?);
        }
        let (recorded, averaged) = moments;
        Ok(Self {
            heights,
            recorded,
            averaged,
        })
    }

    /// `None` if the evaluator has another posterior.
    pub fn compare(&self, evaluator: &Evaluator<'_, '_>) -> Result<Option<Agreement>> {
        let Some(offset) = offset(evaluator, &self.heights)? else {
            return Ok(None);
        };
        let own = Self::new(evaluator, &self.heights[0].values)?;
        let agree = |a: &[Moments], b: &[Moments]| {
            a.len() == b.len() && a.iter().zip(b).all(Moments::agree)
        };
        Ok(agree(&own.recorded, &self.recorded).then(|| Agreement {
            offset,
            has_same_averages: agree(&own.averaged, &self.averaged),
        }))
    }
}

/// What the evaluator adds to each of these `heights`, or `None` if that is not a constant. Of a
/// single point, the constant must be zero.
pub(super) fn offset(evaluator: &Evaluator<'_, '_>, heights: &[Height]) -> Result<Option<f64>> {
    let mut gaps = Vec::new();
    for saved in heights {
        let Some(own) = Height::at(evaluator, &saved.values, |_, _| Ok(()))? else {
            return Ok(None);
        };
        gaps.push((own.log_density - saved.log_density, own.error + saved.error));
    }
    let is_single = heights
        .iter()
        .all(|height| height.values == heights[0].values);
    let (offset, error) = if is_single { (0.0, 0.0) } else { gaps[0] };
    let is_constant = gaps
        .iter()
        .all(|gap| (gap.0 - offset).abs() <= gap.1 + error);
    Ok((is_constant && !gaps.is_empty()).then_some(offset))
}

/// Whether the recorded `variables` could have been drawn at these `values` of the parameters.
pub(super) fn is_plausible(
    evaluator: &Evaluator<'_, '_>,
    values: &[f64],
    variables: &[f64],
) -> Result<bool> {
    let mut drawn = vec![0.0; SUMS.min(variables.len())];
    for (index, variable) in variables.iter().enumerate() {
        drawn[index % SUMS] += weight(index) * variable;
    }
    let mut moments = Vec::new();
    Height::at(evaluator, values, |posterior, slots| {
        moments = Moments::of(posterior, &recorded(evaluator.target, slots))?;
        Ok(())
    })?;
    Ok(moments
        .iter()
        .zip(drawn)
        .all(|(&Moments(mean, sd), drawn)| {
            sd.is_none_or(|sd| {
                (drawn - mean).abs() <= FURTHEST_DRAW * sd + MOMENT_SLACK.1 * mean.abs()
            })
        }))
}

impl Height {
    /// `None` if the model cannot be evaluated at `values`. Otherwise `read` sees the posterior and
    /// the slots there.
    fn at(
        evaluator: &Evaluator<'_, '_>,
        values: &[f64],
        read: impl FnOnce(&mut Posterior<'_>, &[f64]) -> Result<()>,
    ) -> Result<Option<Self>> {
        let (Target { model, priors, .. }, mut slots) = (evaluator.target, Vec::new());
        let outcome = evaluator.inspect(values, |posterior| {
            let log_likelihood = posterior.log_marginal_likelihood();
            let relative = posterior.accuracy().estimated_error + SLACK.1;
            model.evaluate(values, &mut slots)?;
            read(posterior, &slots)?;
            Ok(Self {
                values: values.to_vec(),
                log_density: log_likelihood + priors.log_density(&priors.position(values)),
                error: SLACK.0 + relative * log_likelihood.abs().max(1.0),
            })
        });
        match outcome {
            Err(error) if error.is_recoverable() => Ok(None),
            height => Ok(Some(height?).filter(|height| height.log_density.is_finite())),
        }
    }
}

impl Moments {
    fn of(posterior: &mut Posterior<'_>, sums: &[Expression]) -> Result<Vec<Self>> {
        let moments = |sum| {
            let variance = match posterior.variance(sum) {
                Err(Error::Cancelled) => return Err(Error::Cancelled),
                variance => variance.ok(),
            };
            Ok(Self(posterior.mean(sum)?, variance.map(f64::sqrt)))
        };
        sums.iter().map(moments).collect()
    }

    fn agree((a, b): (&Self, &Self)) -> bool {
        a.1.zip(b.1).is_none_or(|sds| {
            let slack = MOMENT_SLACK.0 * sds.0 + MOMENT_SLACK.1 * a.0.abs();
            (a.0 - b.0).abs() <= slack && (sds.0 - sds.1).abs() <= slack
        })
    }
}

fn recorded(target: &Target<'_>, slots: &[f64]) -> Vec<Expression> {
    sums(target, &target.records.variables, slots)
}

fn averaged(target: &Target<'_>, slots: &[f64]) -> Vec<Expression> {
    let Records {
        averaged,
        averages_nodes,
        ..
    } = &target.records;
    let mut all = sums(target, averaged, slots);
    if *averages_nodes {
        let mut sum = Expression::new();
        for node in target.model.nodes() {
            sum += weight(node.index()) * node;
        }
        all.push(sum);
    }
    all
}

fn sums(target: &Target<'_>, expressions: &Expressions, slots: &[f64]) -> Vec<Expression> {
    let mut sums = vec![Expression::new(); SUMS.min(expressions.len())];
    expressions.for_each_term(target.model, slots, |index, term| {
        sums[index % SUMS] += weight(index) * term
    });
    sums
}

/// Weights between 1 and 2 that never repeat, and that every processor rounds alike.
fn weight(index: usize) -> f64 {
    1.0 + (index as f64 * 0.618_033_988_749_895).fract()
}
