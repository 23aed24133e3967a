//! Linear functions of the nodes, with an uncertainty that allows for the estimated parameters.
//!
//! With `C` the parameters' covariance, the slopes `g` of a function's mean add `g'Cg` to its variance
//! `v` (Kass and Steffey, 1989), and the slopes `h` of `log v` leave that `2 / h'Ch` degrees of freedom
//! (Satterthwaite, 1946).

use super::Marginal;
use super::visits::{Moments, Neighbourhood, slopes, visit_at};
use crate::approximation::Latitude;
use crate::{Estimates, Linear, Model, Posterior, Result, Solver};

/// Differences step by this share of a standard error. One that rests on a search for a mode is longer.
const STEP: f64 = 1e-4;
pub(super) const ROUGH_STEP: f64 = 0.02;

/// With more fixed effects than this, the determinant's curvature in them is not measured.
pub(super) const MOST_MEASURED: usize = 200;

/// A linear function of the nodes, at the [`Estimates`] of the parameters. See [`Solver::effects`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Effect {
    /// Its estimate.
    pub mean: f64,
    /// Its standard deviation if the parameters were known.
    pub sd: f64,
    /// The same with allowance for their having been estimated. For nodes that are
    /// [maximised over](Model::maximise_over) this is the inverse curvature of the whole likelihood.
    pub standard_error: f64,
    /// Satterthwaite's, for Student's interval from the `sd`. There are some only if all nodes are normal,
    /// none is maximised over, and the `sd` depends on an estimate.
    pub degrees_of_freedom: Option<f64>,
}

/// The means and the variances of some functions, and their slopes in some parameters.
pub(super) struct Sensitivities {
    pub at: [Vec<f64>; 2],
    /// There are no slopes of the variances unless they give degrees of freedom.
    pub slopes: Vec<(usize, [Vec<f64>; 2])>,
}

impl Model {
    pub(super) fn has_degrees_of_freedom(&self) -> bool {
        !self.has_families() && !self.maximises()
    }
}

impl Solver {
    /// The posterior at the `estimates`, by the [approximation](Estimates::approximation) that they come
    /// from. The solver stays set to that.
    pub fn posterior_of<'a>(
        &'a mut self,
        model: &'a Model,
        estimates: &Estimates,
    ) -> Result<Posterior<'a>> {
        self.adopt(estimates);
        let start = &mut estimates.start.clone();
        self.posterior_within(model, estimates.values(), (start, &[]), Default::default())
    }

    fn adopt(&mut self, estimates: &Estimates) {
        self.approximation = estimates
            .approximation()
            .map_or(self.approximation, |own| own.method);
    }

    /// What the `estimates` of `model` say of these `functions` of its nodes, such as fixed effects.
    ///
    /// This takes an evaluation for each parameter, unless a large fit has [watched](crate::Fit::watch)
    /// all their nodes. The solver stays set to the approximation of the estimates.
    pub fn effects<L: Linear + Sync>(
        &mut self,
        model: &Model,
        estimates: &Estimates,
        functions: &[L],
    ) -> Result<Vec<Effect>> {
        self.adopt(estimates);
        let known = estimates
            .neighbourhood
            .as_ref()
            .and_then(|known| known.of(model, functions));
        let Sensitivities {
            at: [means, variances],
            slopes,
        } = match known {
            Some(known) => known,
            None => self.by_differences(model, estimates, functions)?,
        };
        let covariance = estimates.covariance_matrix();
        let effect = |index: usize| {
            let [of_mean, of_variance] = [0, 1].map(|moment| {
                let slopes = slopes
                    .iter()
                    .filter_map(|(parameter, own)| Some((*parameter, *own[moment].get(index)?)));
                let pairs = slopes
                    .clone()
                    .flat_map(|a| slopes.clone().map(move |b| (a, b)));
                pairs
                    .map(|(a, b)| a.1 * covariance[a.0][b.0] * b.1)
                    .sum::<f64>()
            });
            let variance = variances[index];
            Effect {
                mean: means[index],
                sd: variance.sqrt(),
                standard_error: (variance + of_mean).sqrt(),
                // Below 1 the approximation has long broken down, and intervals span many magnitudes.
                degrees_of_freedom: (of_variance > 0.0)
                    .then(|| (2.0 * variance * variance / of_variance).max(1.0)),
            }
        };
        Ok((0..functions.len()).map(effect).collect())
    }

    fn by_differences<L: Linear + Sync>(
        &mut self,
        model: &Model,
        estimates: &Estimates,
        functions: &[L],
    ) -> Result<Sensitivities> {
        let (values, mut start) = (estimates.values(), estimates.start.clone());
        let moments = |posterior: &mut Posterior<'_>, with_variances: bool| {
            // The variances come first, since they may move the whole posterior to finer arithmetic.
            let count = functions.len() * usize::from(with_variances);
            let variances = posterior.variances_of(count, |index| &functions[index])?;
            let means = functions.iter().map(|function| posterior.mean(function));
            Result::Ok([means.collect::<Result<_>>()?, variances])
        };
        let mut at = moments(
            &mut self.posterior_within(model, values, (&mut start, &[]), Default::default())?,
            true,
        )?;
        if model.has_families() && (1..=MOST_MEASURED).contains(&model.maximised.len()) {
            let mut marginal = Marginal::new(model, self)?;
            marginal.start = start.clone();
            let known = Neighbourhood {
                nodes: model.maximised.clone(),
                at: marginal.measure_effects(values)?,
                slopes: Vec::new(),
            };
            let mut slots = Vec::new();
            model.evaluate(values, &mut slots)?;
            for (function, variance) in functions.iter().zip(&mut at[1]) {
                if let Some((_, terms)) = known.resolve(model, &slots, function) {
                    *variance = known.at.variance(&terms);
                }
            }
        }
        let share = if model.has_families() {
            ROUGH_STEP
        } else {
            STEP
        };
        let mut all = Vec::new();
        for (parameter, row) in model.parameters().zip(estimates.covariance_matrix()) {
            let (index, mut moved) = (parameter.index(), values.to_vec());
            if row[index] == 0.0 || functions.is_empty() {
                continue;
            }
            let (lower, upper) = model.parameter_prior(parameter)?.support().bounds();
            let step = share
                * row[index]
                    .sqrt()
                    .min(values[index] - lower)
                    .min(upper - values[index]);
            moved[index] += step;
            let mut posterior = self.posterior_within(
                model,
                &moved,
                (&mut start.clone(), &[]),
                Default::default(),
            )?;
            let near = moments(&mut posterior, model.has_degrees_of_freedom())?;
            all.push((
                index,
                [0, 1].map(|moment| slopes(&at[moment], &near[moment], step)),
            ));
        }
        Ok(Sensitivities { at, slopes: all })
    }
}

impl Marginal<'_> {
    /// The estimates of the fixed effects of a model with families, and the inverse of the curvature in them.
    ///
    /// Adding `t'β` to the likelihood moves their estimates by that inverse times `t`. The posterior's
    /// covariance lacks only the curvature of the determinant, and serves if it predicts the move for a
    /// mixture of all effects.
    pub(super) fn measure_effects(&mut self, values: &[f64]) -> Result<Moments> {
        let nodes = self.model.maximised.clone();
        // A visit has found the estimates already, and their covariance needs less care.
        let known = visit_at(&self.visits, values).map(|visit| visit.means().to_vec());
        let within = |slack| {
            (
                0.0,
                Latitude {
                    slack,
                    ..Latitude::default()
                },
            )
        };
        let slack = f64::from(known.is_some()) * ROUGH_STEP.powi(2);
        let mut found = Moments::new(
            &mut self.posterior(values, &[], within(slack))?,
            &nodes,
            true,
        )?;
        found.means = known.unwrap_or(found.means);
        let (count, start) = (nodes.len(), self.start.clone());
        let sizes = Vec::from_iter((0..count).map(|i| ROUGH_STEP / found.covariance[i][i].sqrt()));
        // Each pull alone gains half the square of the step.
        let slack = if self.is_dear {
            0.005 * ROUGH_STEP.powi(2)
        } else {
            0.0
        };
        let mut moves = |pull: &[f64]| {
            self.start.clone_from(&start);
            let effects = self
                .posterior(values, pull, within(slack))?
                .engine
                .effects();
            Result::Ok(slopes(&found.means, &effects, 1.0))
        };
        let share = (count as f64).sqrt().recip();
        let pull = Vec::from_iter(
            (0..count).map(|i| sizes[i] * share * gdag_sparse::probe(i)[0].signum()),
        );
        let mut rest = moves(&pull)?;
        let is_close = |i: usize| {
            let predicted: f64 = found.covariance[i]
                .iter()
                .zip(&pull)
                .map(|(a, b)| a * b)
                .sum();
            (rest[i] - predicted).abs() * sizes[i] < 0.01 * ROUGH_STEP.powi(2) * share
        };
        if !(0..count).all(is_close) {
            // What the others leave of the mixture's move is that of the first effect.
            for i in 1..count {
                let alone = Vec::from_iter((0..count).map(|j| f64::from(i == j) * sizes[i]));
                found.covariance[i] = moves(&alone)?
                    .iter()
                    .map(|moved| moved / sizes[i])
                    .collect();
                rest.iter_mut()
                    .zip(&found.covariance[i])
                    .for_each(|(rest, own)| *rest -= pull[i] * own);
            }
            found.covariance[0] = rest.iter().map(|rest| rest / pull[0]).collect();
            for i in 1..count {
                found.covariance[0][i] = found.covariance[i][0];
            }
        }
        self.start = start;
        Ok(found)
    }
}
