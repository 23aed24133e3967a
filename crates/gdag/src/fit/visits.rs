//! What a large fit keeps of its evaluations, so that later questions need not repeat them.
//!
//! The curvature at a maximum comes from a small step in each parameter. The same steps give the slopes
//! of the fixed effects.

use gdag_infer::Maximum;
use serde::{Deserialize, Serialize};

use super::effects::Sensitivities;
use crate::model::CONSTANT;
use crate::system::MARGIN;
use crate::{Arithmetic, Linear, Model, Node, Posterior, Result};

/// The joint moments of some nodes, or their slopes. The covariance may be left empty.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Moments {
    pub means: Vec<f64>,
    pub covariance: Vec<Vec<f64>>,
}

/// One evaluation.
#[derive(Clone)]
pub(crate) struct Visit {
    pub values: Vec<f64>,
    pub log_likelihood: f64,
    /// The weighted sum of all rows' squared residuals.
    pub misfit: f64,
    pub gradient: Vec<f64>,
    pub information: Vec<f64>,
    /// Those of the watched nodes, if they could be had.
    pub moments: Option<Moments>,
    /// Whether it falls short of the solver's tolerance.
    pub is_rough: bool,
    /// In double-double, its error as a share of that tolerance. Otherwise 0.
    pub strain: f64,
}

/// What is read from a posterior besides its likelihood.
#[derive(Clone, Copy)]
pub(crate) struct Reading<'a> {
    pub with_gradient: bool,
    pub with_information: bool,
    pub watched: &'a [u32],
}

impl Visit {
    pub fn new(
        posterior: &mut Posterior<'_>,
        values: &[f64],
        reading: Reading<'_>,
    ) -> Result<Self> {
        let gradient = reading
            .with_gradient
            .then(|| posterior.gradient())
            .transpose()?;
        let information = reading
            .with_information
            .then(|| posterior.information())
            .transpose()?;
        // These are read last, since the gradient may have moved the posterior to finer arithmetic.
        let (accuracy, log_likelihood) =
            (posterior.accuracy(), posterior.log_marginal_likelihood());
        let (share, is_normal) = (
            accuracy.estimated_error / posterior.request.tolerance,
            !posterior.request.model.has_families(),
        );
        let is_rough = share * MARGIN > 1.0;
        // Variances that a rough evaluation cannot vouch for would be sought in double-double.
        let moments = match is_rough && is_normal || reading.watched.is_empty() {
            true => None,
            false => unless_recoverable(Moments::new(posterior, reading.watched, is_normal))?,
        };
        Ok(Self {
            values: values.to_vec(),
            gradient: gradient
                .map(|own| own.values().to_vec())
                .unwrap_or_default(),
            information: information.unwrap_or_default(),
            strain: if accuracy.arithmetic == Arithmetic::Double {
                0.0
            } else {
                share.max(f64::MIN_POSITIVE)
            },
            misfit: posterior.engine.summary().misfit,
            log_likelihood,
            moments,
            is_rough,
        })
    }

    /// The means of the watched nodes.
    pub fn means(&self) -> &[f64] {
        self.moments.as_ref().map_or(&[], |own| &own.means)
    }
}

pub(super) fn unless_recoverable<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if error.is_recoverable() => Ok(None),
        outcome => outcome.map(Some),
    }
}

/// The moments of some ascending nodes at a maximum, and their slopes in each parameter that has a variance.
// Saved fits hold these fields by name, so a new one needs a default.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Neighbourhood {
    pub nodes: Vec<u32>,
    pub at: Moments,
    pub slopes: Vec<(usize, Moments)>,
}

/// Multiples of nodes, by their places.
type Terms = Vec<(usize, f64)>;

pub(super) fn slopes(at: &[f64], near: &[f64], step: f64) -> Vec<f64> {
    at.iter()
        .zip(near)
        .map(|(at, near)| (near - at) / step)
        .collect()
}

impl Moments {
    /// With families, the `nodes` must be those that are maximised over.
    pub fn new(
        posterior: &mut Posterior<'_>,
        nodes: &[u32],
        with_covariance: bool,
    ) -> Result<Self> {
        let model = posterior.request.model;
        let nodes: Vec<Node> = nodes
            .iter()
            .filter_map(|&node| model.node(node as usize))
            .collect();
        let count = nodes.len() * usize::from(with_covariance);
        // Covariances come from the variances of sums in pairs, which the solver finds together.
        let variances = posterior.variances_of(count, |i| nodes[i])?;
        let sds = Vec::from_iter(
            variances
                .iter()
                .map(|variance| variance.sqrt().max(f64::MIN_POSITIVE)),
        );
        let pairs = Vec::from_iter((0..count).flat_map(|i| (0..i).map(move |j| [i, j])));
        let sums = posterior.variances_of(pairs.len(), |at| {
            pairs[at].map(|i| (nodes[i], sds[i].recip()))
        })?;
        let mut covariance =
            Vec::from_iter(variances.iter().map(|&variance| vec![variance; count]));
        for (&[i, j], sum) in pairs.iter().zip(sums) {
            covariance[i][j] = (sum / 2.0 - 1.0) * sds[i] * sds[j];
            covariance[j][i] = covariance[i][j];
        }
        let means = match model.has_families() {
            true => posterior.engine.effects(),
            false => nodes
                .iter()
                .map(|&node| posterior.mean(node))
                .collect::<Result<_>>()?,
        };
        Ok(Self { means, covariance })
    }

    fn mean(&self, terms: &Terms) -> f64 {
        terms.iter().map(|&(i, x)| x * self.means[i]).sum()
    }

    pub fn variance(&self, terms: &Terms) -> f64 {
        let row = |&(i, x): &(usize, f64)| {
            x * terms
                .iter()
                .map(|&(j, y)| self.covariance[i][j] * y)
                .sum::<f64>()
        };
        terms.iter().map(row).sum()
    }
}

/// The last of the `visits` that was at these `values`.
pub(super) fn visit_at<'a>(visits: &'a [Visit], values: &[f64]) -> Option<&'a Visit> {
    visits.iter().rfind(|visit| visit.values == values)
}

impl Neighbourhood {
    /// `None` if a visit is lacking.
    pub fn new(nodes: &[u32], visits: &[Visit], maximum: &Maximum) -> Option<Self> {
        let values = &maximum.values;
        let (base, later) =
            visits[visits.iter().rposition(|visit| visit.values == *values)?..].split_first()?;
        let at = base.moments.as_ref()?;
        let slopes_in = |index: usize| {
            let step = |visit: &Visit| visit.values[index] - values[index];
            let is_beside = |visit: &&Visit| {
                (0..values.len())
                    .all(|other| (visit.values[other] == values[other]) != (other == index))
            };
            // Those of the curvature follow at once.
            let near = later.iter().find(is_beside)?;
            let beside = near.moments.as_ref()?;
            let rows = at.covariance.iter().zip(&beside.covariance);
            let moments = Moments {
                means: slopes(&at.means, &beside.means, step(near)),
                covariance: rows.map(|(at, row)| slopes(at, row, step(near))).collect(),
            };
            Some((index, moments))
        };
        let rows = maximum.pseudo_inverse().iter().enumerate();
        let varying = rows.filter(|(index, row)| row[*index] != 0.0);
        Some(Self {
            slopes: varying
                .map(|(index, _)| slopes_in(index))
                .collect::<Option<_>>()?,
            nodes: nodes.to_vec(),
            at: at.clone(),
        })
    }

    /// Moves the means with a small `step` in the parameters.
    pub fn follow(&mut self, step: &[f64]) {
        for (index, slopes) in &self.slopes {
            for (mean, slope) in self.at.means.iter_mut().zip(&slopes.means) {
                *mean += slope * step[*index];
            }
        }
    }

    /// A `function` as a constant and multiples of the nodes, if it holds no others.
    pub fn resolve(
        &self,
        model: &Model,
        slots: &[f64],
        function: &impl Linear,
    ) -> Option<(f64, Terms)> {
        let mut resolved = Some((0.0, Terms::new()));
        function.for_each_term(&mut |term| {
            resolved = resolved.take().filter(|_| model.owns(&term)).and_then(
                |(mut constant, mut terms)| {
                    let coefficient = term.coefficient.value(slots);
                    match term.node {
                        CONSTANT => constant += coefficient,
                        node => terms.push((self.nodes.binary_search(&node).ok()?, coefficient)),
                    }
                    Some((constant, terms))
                },
            );
        });
        resolved
    }

    /// `None` unless the `functions` are fixed multiples of the nodes alone.
    pub fn of<L: Linear>(&self, model: &Model, functions: &[L]) -> Option<Sensitivities> {
        // Only the first slot, which is 1, does not depend on the parameters.
        let mut slots = vec![f64::NAN; model.slots.len()];
        slots[0] = 1.0;
        let resolved: Vec<_> = functions
            .iter()
            .map(|own| self.resolve(model, &slots, own))
            .collect::<Option<_>>()?;
        let moments = |of: &Moments, constants: f64| {
            let varying = if of.covariance.is_empty() {
                &[]
            } else {
                &resolved[..]
            };
            [
                Vec::from_iter(
                    resolved
                        .iter()
                        .map(|(constant, terms)| constants * constant + of.mean(terms)),
                ),
                Vec::from_iter(varying.iter().map(|(_, terms)| of.variance(terms))),
            ]
        };
        let at = moments(&self.at, 1.0);
        let slopes = self
            .slopes
            .iter()
            .map(|(index, own)| (*index, moments(own, 0.0)))
            .collect();
        at[0]
            .iter()
            .all(|mean| mean.is_finite())
            .then_some(Sensitivities { at, slopes })
    }

    /// Whether it could belong to `model`, as one that was read from a file must be seen to.
    pub fn suits(&self, model: &Model) -> bool {
        let count = self.nodes.len();
        let is_whole = |own: &Moments| {
            own.means.len() == count
                && own
                    .covariance
                    .iter()
                    .all(|row| [row.len(), own.covariance.len()] == [count; 2])
        };
        is_whole(&self.at)
            && self.at.covariance.len() == count
            && self
                .slopes
                .iter()
                .all(|(index, own)| *index < model.parameters().len() && is_whole(own))
    }
}
