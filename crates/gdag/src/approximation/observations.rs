//! The observations that have families, in the order of their sites.

use std::ops::Range;

use gdag_sparse::{Lanes, parallel};
use num_dual::Dual2_64;

use crate::blocks::{Square, add_product};
use crate::model::{Revision, StoredFamily};
use crate::rows::{Site, Structure};
use crate::{Model, Response, Result};

/// Parallel loops over observations take this many at a time.
pub(super) const RUN: usize = 1 << 10;

#[derive(Default)]
pub(crate) struct Observations {
    pub nodes: Vec<u32>,
    /// The value of each, and its index among the model's families.
    data: Vec<(f64, u32)>,
    responses: Vec<Response>,
    /// The sum of the log densities' constants.
    pub constant: f64,
    revision: Option<Revision>,
}

/// One that is not missing.
#[derive(Clone, Copy)]
pub(crate) struct Observation<'a> {
    pub value: f64,
    pub response: &'a Response,
    family: usize,
}

/// Derivatives by slot.
pub(crate) type Scores = Vec<(u32, f64)>;

/// Adds to one of the last few entries, which mostly have the slot already.
pub(super) fn add_score(scores: &mut Scores, slot: u32, score: f64) {
    match scores.iter_mut().rev().take(4).find(|own| own.0 == slot) {
        Some(own) => own.1 += score,
        None => scores.push((slot, score)),
    }
}

impl Observation<'_> {
    #[inline(always)]
    pub fn kernel(self, predictor: f64) -> Dual2_64 {
        self.response.kernel(self.value, predictor)
    }

    /// The position of each argument that depends on the parameters, with its multiple of its slot.
    pub fn varying(self, families: &[StoredFamily]) -> impl Iterator<Item = (usize, f64, u32)> {
        let arguments = families[self.family].arguments.iter().enumerate();
        arguments
            .filter(|(_, own)| own.1 != 0)
            .map(|(position, own)| (position, own.0, own.1))
    }
}

impl Observations {
    /// Brings them up to date with the model, at these values of the `slots`.
    pub fn update(&mut self, structure: &Structure, model: &Model, slots: &[f64]) -> Result<()> {
        let responses = model.own_responses(slots)?;
        let is_new = self.revision.replace(model.revision()) != Some(model.revision());
        if is_new {
            self.nodes = structure.site_nodes();
            let nodes = self.nodes.iter().map(|&node| &model.nodes[node as usize]);
            self.data = nodes.map(|node| (node.value, node.scale)).collect();
        }
        let old = std::mem::replace(&mut self.responses, responses);
        if is_new
            || old
                .iter()
                .zip(&self.responses)
                .any(|(a, b)| a.arguments != b.arguments)
        {
            let constant =
                |index| Some(self.get(index)?).map(|own| own.response.constant(own.value));
            self.constant = self
                .by_runs(|run| run.filter_map(constant).sum::<f64>())
                .iter()
                .sum();
        }
        Ok(())
    }

    #[inline]
    pub fn get(&self, index: usize) -> Option<Observation<'_>> {
        let (value, family) = (self.data[index].0, self.data[index].1 as usize);
        (!value.is_nan()).then(|| Observation {
            value,
            response: &self.responses[family],
            family,
        })
    }

    /// The result of `work` on each run of indices.
    pub fn by_runs<R: Send>(&self, work: impl Fn(Range<usize>) -> R + Sync) -> Vec<R> {
        let count = self.data.len();
        parallel::map((0..count).step_by(RUN), |start| {
            work(start..count.min(start + RUN))
        })
    }

    /// The `value` of each observation, and the default for a missing one.
    pub fn map<V: Send + Clone + Default>(
        &self,
        value: impl Fn(usize, Observation<'_>) -> V + Sync,
    ) -> Vec<V> {
        let mut values = vec![V::default(); self.data.len()];
        parallel::for_each(values.chunks_mut(RUN).enumerate(), |(run, values)| {
            for (index, own) in (run * RUN..).zip(values) {
                if let Some(observation) = self.get(index) {
                    *own = value(index, observation);
                }
            }
        });
        values
    }

    /// Expands each kernel about its site's centre. Returns the sum of the kernels there, or NaN if
    /// any derivative is not finite.
    pub fn expand(&self, sites: &mut [Site]) -> f64 {
        let runs = sites.chunks_mut(RUN).enumerate();
        parallel::map(runs, |(run, sites)| self.expand_from(run * RUN, sites))
            .iter()
            .sum()
    }

    /// The same for some, from the `first`.
    pub fn expand_from(&self, first: usize, sites: &mut [Site]) -> f64 {
        let mut sum = 0.0;
        for (index, site) in (first..).zip(sites) {
            let kernel = self
                .get(index)
                .map_or(0.0.into(), |own| own.kernel(site.centre));
            (site.slope, site.weight) = (kernel.v1, -kernel.v2);
            sum += kernel.re + 0.0 * (kernel.v1 + kernel.v2);
        }
        sum
    }

    /// Sites that pull each predictor towards a value that suits its observation.
    pub fn starts(&self) -> Vec<Site> {
        self.map(|_, own| {
            let centre = own.response.form.start(own.value, &own.response.arguments);
            let weight = Some(own.kernel(centre).v2.abs()).filter(|weight| weight.is_normal());
            Site {
                centre,
                slope: 0.0,
                weight: weight.unwrap_or(1e-3),
            }
        })
    }

    /// The derivatives of the constants by slot, plus those that `of_kernel` gives for an observation's
    /// index and the position of an argument.
    pub fn scores(
        &self,
        model: &Model,
        of_kernel: impl Fn(usize, Observation<'_>, usize) -> f64 + Sync,
    ) -> Scores {
        if !model.has_varying_arguments() {
            return Scores::new();
        }
        let of_run = |run: Range<usize>| {
            let mut scores = Scores::new();
            for (index, own) in run.filter_map(|index| Some((index, self.get(index)?))) {
                for (position, multiple, slot) in own.varying(&model.families) {
                    let score = own.response.constant_by(position, own.value)
                        + of_kernel(index, own, position);
                    add_score(&mut scores, slot, multiple * score);
                }
            }
            scores
        };
        self.by_runs(of_run).concat()
    }

    /// The information in the families' own arguments, in parts: the outer products of each
    /// observation's scores (Berndt, Hall, Hall and Hausman, 1974).
    pub fn information(
        &self,
        model: &Model,
        sites: &[Site],
        tangents: &[Lanes<f64>],
    ) -> Vec<Square> {
        self.by_runs(|run| {
            let mut square = Square::default();
            for (index, own) in run.filter_map(|index| Some((index, self.get(index)?))) {
                let mut scores = None::<Lanes<f64>>;
                for (position, multiple, slot) in own.varying(&model.families) {
                    let score = own.response.constant_by(position, own.value)
                        + own
                            .response
                            .kernel_by(position, own.value, sites[index].centre)[0];
                    let lanes = scores
                        .get_or_insert_default()
                        .iter_mut()
                        .zip(tangents[slot as usize]);
                    lanes.for_each(|(sum, tangent)| *sum += multiple * score * tangent);
                }
                scores.inspect(|&scores| add_product(&mut square, scores, scores));
            }
            square
        })
    }
}
