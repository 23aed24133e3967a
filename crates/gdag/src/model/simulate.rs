//! Simulation from the prior, parents first.

use rand::Rng;
use rand_distr::{Distribution, StandardNormal};

use super::{CONSTANT, Model, Role};
use crate::{Draw, Error, Response, Result};

impl Model {
    /// Draws every node from the prior, observed ones too, without a factorisation.
    ///
    /// # Errors
    /// A flat prior cannot be drawn from. With constraints or undirected fields, draw from the posterior of
    /// [`Model::prior`] instead.
    pub fn simulate(&self, rng: &mut (impl Rng + ?Sized)) -> Result<Draw> {
        self.simulator()?(&mut &mut *rng)
    }

    /// A function that does what [`Self::simulate`] does, with derived values computed only once.
    pub fn simulator(&self) -> Result<impl Fn(&mut dyn Rng) -> Result<Draw>> {
        let mut slots = Vec::new();
        self.evaluate(&self.parameter_values, &mut slots)?;
        self.check_values(&slots)?;
        let responses = self.own_responses(&slots)?;
        Ok(move |rng: &mut dyn Rng| self.simulate_at(&slots, &responses, rng))
    }

    fn simulate_at(
        &self,
        slots: &[f64],
        responses: &[Response],
        rng: &mut dyn Rng,
    ) -> Result<Draw> {
        let what = || format!("a draw of {} nodes", self.len());
        gdag_sparse::Memory::default().check(8 * self.len() as u64, what)?;
        let mut values: Vec<f64> = Vec::with_capacity(self.len());
        for (index, node) in (0..).zip(&self.nodes) {
            if node.is_flat() && node.role() == Role::Potential {
                values.push(0.0);
                continue;
            }
            if node.is_flat() && self.normalisers.is_empty() {
                return Err(Error::Unidentified {
                    node: self.label(index),
                });
            }
            if node.is_flat() || matches!(node.role(), Role::Constraint | Role::Potential) {
                return Err(Error::InvalidArgument(format!(
                    "{} is a constraint or in an undirected field, so draw from the posterior of `Model::prior` instead",
                    self.label(index)
                )));
            }
            let mut value = node.intercept;
            for edge in &self.edges[self.edge_range(index)] {
                let parent = if edge.parent == CONSTANT {
                    1.0
                } else {
                    values[edge.parent as usize]
                };
                value += edge.value(slots) * parent;
            }
            if node.is_random() {
                let noise: f64 = StandardNormal.sample(rng);
                value += noise / (node.precision * slots[node.scale as usize]).sqrt();
            }
            if node.has_family() {
                value = responses[node.scale as usize].simulate(value, rng);
            }
            values.push(value);
        }
        Ok(Draw {
            model: self.tag,
            values,
        })
    }

    pub(crate) fn tag(&self) -> u32 {
        self.tag
    }
}
