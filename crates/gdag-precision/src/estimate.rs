//! The estimators, and the closed form of maximum likelihood.

use std::f64::consts::TAU;
use std::ops::{Range, RangeInclusive};

use gdag_sparse::Cancellation;

use super::moments::{Moments, Scratch};
use super::pattern::own_order;
use super::samples::padded;
use super::triangle::{Triangle, take};
use super::{
    Error, Factor, FactorPattern, Graph, Likelihood, Mean, Order, PrecisionMatrix, Result, Samples,
    Variables, selection,
};
use crate::Network;

/// The settings of an estimate: by default, maximum likelihood with a mean of zero.
///
/// ```
/// use gdag::precision::{Error, Estimator, FactorPattern, Samples};
///
/// let pattern = FactorPattern::new(3, [(0, 1), (0, 2)])?;
/// let samples = Samples::from_rows(3, &[1.0, 2.0, 0.5, -1.0, 0.3, 0.8])?;
/// let refusal = Estimator::new().fit(&pattern, &samples);
/// assert!(matches!(refusal, Err(Error::TooFewSamples { needed: 3, .. })));
///
/// let estimate = Estimator::new().prior(1.0).fit(&pattern, &samples)?;
/// assert_eq!(estimate.factor.theta().len(), 5);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Estimator {
    mean: Mean,
    prior: f64,
    cancellation: Cancellation,
}

/// A normal distribution that was fitted to samples.
#[derive(Clone, Debug)]
pub struct Estimate {
    /// The factor `R` of the precision matrix.
    pub factor: Factor,
    /// The mean of each variable.
    pub mean: Vec<f64>,
    /// The samples' `ℓ` at this estimate, without any prior's part.
    pub negative_log_likelihood: f64,
    /// The matrix that covariance selection found, whose zeros `R'R` has only to rounding.
    selected: Option<PrecisionMatrix>,
}

impl Estimator {
    /// What a [prior](Self::prior) may be worth, if not zero.
    pub const PRIORS: RangeInclusive<f64> = 1e-9..=1e15;

    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Says whether the mean is zero or estimated.
    #[must_use]
    pub fn mean(self, mean: Mean) -> Self {
        Self { mean, ..self }
    }

    /// Adds a conjugate prior that is worth so many `samples` of independent variables.
    ///
    /// Each has the variance `s²` that it has in the data, or 1 if it is constant, so units do not
    /// matter. The estimate minimises `ℓ + samples · (½ Σ s_j² Q_jj − ½ log det Q)`, and always exists.
    #[must_use]
    pub fn prior(self, samples: f64) -> Self {
        Self {
            prior: samples,
            ..self
        }
    }

    /// Lets `cancellation` stop the work.
    #[must_use]
    pub fn cancellation(self, cancellation: Cancellation) -> Self {
        Self {
            cancellation,
            ..self
        }
    }

    /// The best factor on `pattern`, in closed form: each row regresses a variable on its parents.
    ///
    /// # Errors
    /// Without a prior, [`Error::TooFewSamples`] or [`Error::Unbounded`] if the likelihood has no
    /// maximum, and [`Error::Collinear`] if it has many.
    pub fn fit(&self, pattern: &FactorPattern, samples: &Samples) -> Result<Estimate> {
        self.check(pattern, samples)?;
        self.check_count(pattern, samples)?;
        let (rows, cancellation) = (&pattern.0.rows, &self.cancellation);
        let diagonal = Triangle::new(rows.len(), [])?;
        let shared = if rows.overlaps() { rows } else { &diagonal };
        let indices = (shared, &pattern.0.order);
        let moments = Moments::new(indices, samples, self.mean, self.prior, cancellation)?;
        let tasks = rows.tasks_of_blocks(padded(samples.count()));
        let mut values = vec![0.0; rows.entries()];
        let outcomes = rows.run(&tasks, &mut values, cancellation, |task, values| {
            regress(rows, &moments, task, values)
        })?;
        diagnose(&outcomes, pattern, samples)?;
        let (count, size) = (samples.count() as f64, rows.len() as f64);
        let sum: f64 = outcomes.iter().map(|outcome| outcome.likelihood).sum();
        Ok(Estimate {
            factor: Factor::new(pattern, values)?,
            mean: moments.mean,
            negative_log_likelihood: 0.5 * size * count * TAU.ln() + sum,
            selected: None,
        })
    }

    /// Covariance selection (Dempster, 1972): the best precision matrix that is zero off `graph`.
    ///
    /// Its inverse equals the samples' covariance on the graph. The matrix does not depend on
    /// `order`, which is that of the factor returned with it.
    ///
    /// # Errors
    /// [`Error::TooFewSamples`] or [`Error::Unbounded`] if the samples are singular on a clique.
    /// [`Error::NotConverged`] unless the search both proves that the estimate exists and finds it.
    pub fn select(&self, graph: &Graph, order: Order, samples: &Samples) -> Result<Estimate> {
        let cancellation = &self.cancellation;
        let pattern = FactorPattern::from_graph_until(graph, order, cancellation)?;
        if pattern.parameters() == graph.0.entries() {
            // Without fill-in, every factor on the pattern has the graph's zeros.
            return self.fit(&pattern, samples);
        }
        self.check(&pattern, samples)?;
        let indices = (&*graph.0, &own_order(graph.variables()));
        let moments = Moments::new(indices, samples, self.mean, self.prior, cancellation)?;
        let lost = (self.prior == 0.0).then(|| self.mean.samples_used());
        let matrix = selection::select(graph, &moments, lost)?;
        let factor = matrix.factor_until(&pattern, cancellation)?;
        Ok(Estimate {
            negative_log_likelihood: Likelihood::direct(&pattern, &moments.deviations)?
                .value(&factor.theta())?,
            factor,
            mean: moments.mean,
            selected: Some(matrix),
        })
    }

    fn check(&self, pattern: &FactorPattern, samples: &Samples) -> Result<()> {
        if self.prior != 0.0 && !Self::PRIORS.contains(&self.prior) {
            return Err(Error::InvalidArgument(format!(
                "the prior is worth {} samples; expected 0, or a number between 1e-9 and 1e15",
                self.prior
            )));
        }
        pattern.check_samples(samples)
    }

    fn check_count(&self, pattern: &FactorPattern, samples: &Samples) -> Result<()> {
        let needed = pattern.samples_needed(self.mean);
        if self.prior > 0.0 || samples.count() >= needed {
            return Ok(());
        }
        let most = samples.count() - self.mean.samples_used();
        let long = pattern.0.rows.iter().filter(|row| row.len() > most);
        Err(Error::TooFewSamples {
            rows: Variables::new(long.map(|row| pattern.variable(row[0])), samples),
            samples: samples.count(),
            needed,
        })
    }
}

impl Estimate {
    /// The precision matrix, in the variables' own order.
    pub fn precision(&self) -> Result<PrecisionMatrix> {
        (self.selected.clone()).map_or_else(|| self.factor.precision(), Ok)
    }

    /// This distribution as a `gdag::Model`, and the node of each variable. Those with a `known` value are
    /// observed, so that the posterior predicts the others.
    pub fn model<M: Network>(&self, known: &[Option<f64>]) -> Result<(M, Vec<M::Node>)> {
        self.factor.model(&self.mean, known)
    }
}

/// What the regressions of some rows came to.
#[derive(Default)]
struct Outcome {
    /// Their terms of `ℓ`.
    likelihood: f64,
    unbounded: Vec<u32>,
    /// Rows with collinear parents, each with one that is redundant.
    collinear: Vec<(u32, u32)>,
}

fn regress(
    rows: &Triangle,
    moments: &Moments<'_>,
    task: Range<usize>,
    mut values: &mut [f64],
) -> Result<Outcome> {
    let (mut outcome, mut scratch) = (Outcome::default(), Scratch::default());
    let (count, scale) = (moments.deviations.count() as f64, moments.weight.sqrt());
    for block in rows.blocks(task) {
        let longest = &rows[block.start];
        let decomposition = moments.decompose(longest, &mut scratch)?;
        let dependent = &decomposition.dependent;
        for indices in block.map(|row| &rows[row]) {
            let (values, parents) = (take(&mut values, indices.len()), indices.len() - 1);
            if dependent.binary_search(&parents).is_ok() {
                outcome.unbounded.push(indices[0]);
            } else if let Some(&first) = dependent.first().filter(|&&first| first < parents) {
                (outcome.collinear).push((indices[0], indices[parents - first]));
            }
            // At the optimum, the squared residuals and the prior's part of them sum to the weight.
            let mut squares = moments.weight;
            let regression = decomposition.regression(parents).iter().rev();
            for ((value, coefficient), &index) in values.iter_mut().zip(regression).zip(indices) {
                *value = scale * coefficient;
                squares -= *value * moments.ridge[index as usize] * *value;
            }
            outcome.likelihood += 0.5 * squares - count * values[0].ln();
        }
    }
    Ok(outcome)
}

fn diagnose(outcomes: &[Outcome], pattern: &FactorPattern, samples: &Samples) -> Result<()> {
    let named = |indices: Vec<u32>| {
        let variables = indices.into_iter().map(|index| pattern.variable(index));
        Variables::new(variables, samples)
    };
    let unbounded = outcomes.iter().flat_map(|outcome| &outcome.unbounded);
    let rows = named(unbounded.copied().collect());
    if !rows.indices().is_empty() {
        return Err(Error::Unbounded { rows });
    }
    let collinear = outcomes.iter().flat_map(|outcome| &outcome.collinear);
    let (rows, redundant): (Vec<u32>, Vec<u32>) = collinear.copied().unzip();
    if rows.is_empty() {
        return Ok(());
    }
    Err(Error::Collinear {
        rows: named(rows),
        redundant: named(redundant),
    })
}
