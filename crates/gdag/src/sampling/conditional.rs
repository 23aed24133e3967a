//! The density of the parameters given every node, read from the nodes that each one touches.

use gdag_sparse::{Pattern, parallel};

use crate::model::CONSTANT;
use crate::{Error, Model, Result};

/// Sums over nodes take this many at a time, so that their order is fixed.
const RUN: usize = 1 << 13;

pub(super) struct Conditional<'a> {
    model: &'a Model,
    /// The random nodes whose distribution each slot enters.
    users: Pattern,
}

impl<'a> Conditional<'a> {
    pub fn new(model: &'a Model) -> Result<Self> {
        let (mut slots_of, mut slots) = (Pattern::default(), Vec::new());
        for (index, node) in (0..).zip(&model.nodes) {
            let edges = &model.edges[model.edge_range(index)];
            if node.is_exact() && edges.iter().any(|edge| edge.slot != 0) {
                return Err(Error::InvalidArgument(format!(
                    "{} is exact and depends on a parameter, which Gibbs sampling could then never \
                     move; use another method",
                    model.label(index)
                )));
            }
            slots.clear();
            slots.extend(edges.iter().map(|edge| edge.slot).chain([node.scale]));
            slots.retain(|&slot| slot != 0 && node.is_random() && !node.is_missing());
            slots.sort_unstable();
            slots.dedup();
            slots_of.push(slots.iter().copied());
        }
        Ok(Self {
            model,
            users: slots_of.transpose(model.slots.len()),
        })
    }

    /// For each parameter, whether it is used only as a precision, times constants.
    pub fn plain_precisions(&self) -> Result<Vec<bool>> {
        let (model, mut slots) = (self.model, Vec::new());
        model.evaluate(&model.parameter_values, &mut slots)?;
        // A derivative of NaN at each other use reaches exactly the parameters that feed it,
        // whatever branch a derived function takes here.
        let is_used = |users: &[u32]| if users.is_empty() { 0.0 } else { f64::NAN };
        let mut adjoints: Vec<f64> = self.users.iter().map(is_used).collect();
        for parameter in model.parameters() {
            adjoints[parameter.slot as usize] = 0.0;
        }
        let normalisers = model.normalisers.iter().map(|&(_, slot)| slot);
        for slot in model.edges.iter().map(|edge| edge.slot).chain(normalisers) {
            adjoints[slot as usize] = f64::NAN;
        }
        let mut gradient = vec![0.0; model.parameter_values.len()];
        model.slots.gradient(&slots, &mut adjoints, &mut gradient);
        Ok(gradient.iter().map(|slope| !slope.is_nan()).collect())
    }

    /// What the nodes add to the shape and the rate of the gamma distribution of a plain precision.
    pub fn gamma_terms(&self, slot: u32, slots: &[f64], nodes: &[f64]) -> (f64, f64) {
        let users = &self.users[slot as usize];
        let squares = sum(users, |index| {
            self.model.nodes[index as usize].precision * self.residual(index, slots, nodes).powi(2)
        });
        (users.len() as f64 / 2.0, squares / 2.0)
    }

    /// How much the log density of the `nodes` rises when the slots change from `old` to `new`.
    pub fn log_ratio(&self, old: &[f64], new: &[f64], nodes: &[f64]) -> f64 {
        let changed = (0..old.len()).filter(|&slot| old[slot] != new[slot]);
        let mut touched: Vec<u32> = changed
            .flat_map(|slot| &self.users[slot])
            .copied()
            .collect();
        // The stable sort merges runs that are already in order.
        touched.sort();
        touched.dedup();
        let of_nodes = sum(&touched, |index| {
            let node = &self.model.nodes[index as usize];
            let [(old_scale, old_misfit), (new_scale, new_misfit)] = [old, new].map(|slots| {
                let scale = slots[node.scale as usize];
                (
                    scale,
                    node.precision * scale * self.residual(index, slots, nodes).powi(2),
                )
            });
            ((new_scale / old_scale).ln() + old_misfit - new_misfit) / 2.0
        });
        let normalisers = self.model.normalisers.iter();
        let rise =
            |&(constant, slot): &(f64, u32)| constant * (new[slot as usize] - old[slot as usize]);
        of_nodes + normalisers.map(rise).sum::<f64>()
    }

    fn residual(&self, index: u32, slots: &[f64], nodes: &[f64]) -> f64 {
        let mut residual = nodes[index as usize] - self.model.nodes[index as usize].intercept;
        for edge in &self.model.edges[self.model.edge_range(index)] {
            residual -= match edge.parent {
                CONSTANT => edge.value(slots),
                parent => edge.value(slots) * nodes[parent as usize],
            };
        }
        residual
    }
}

fn sum(nodes: &[u32], term: impl Fn(u32) -> f64 + Sync) -> f64 {
    let run = |run: &[u32]| run.iter().map(|&node| term(node)).sum();
    let runs: Vec<f64> = parallel::map(nodes.chunks(RUN), run);
    runs.iter().sum()
}
