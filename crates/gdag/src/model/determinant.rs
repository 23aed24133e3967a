//! The determinant of an undirected field's precision, as a term that the solver computes.

use std::sync::Arc;

use super::{Coefficient, Expression, Flat, Model, Precision};

#[derive(Clone, Debug)]
pub(crate) struct Determinant {
    /// The field alone: flat variables and their rows. Its slots are those of the whole model.
    pub field: Arc<Model>,
    /// The slots that it reads.
    pub inputs: Vec<u32>,
    /// The slot that takes the logarithm.
    pub slot: u32,
}

impl Model {
    /// `log det Σ w a a'` over `rows`, each a combination `a` of so many `variables` with its weight.
    /// Only a solver knows its value, so it may only be [normalised](Self::normalise) by.
    pub(crate) fn log_determinant(
        &mut self,
        variables: usize,
        rows: &[(Vec<(usize, Coefficient)>, Coefficient)],
    ) -> Coefficient {
        let mut field = Self {
            tag: self.tag,
            slots: std::mem::take(&mut self.slots),
            ..Self::default()
        };
        let nodes: Vec<_> = (0..variables).map(|_| field.latent(0.0, Flat)).collect();
        for (terms, weight) in rows {
            let terms = terms.iter().map(|&(variable, a)| a * nodes[variable]);
            field.potential(terms.sum::<Expression>(), Precision(*weight));
        }
        self.slots = std::mem::take(&mut field.slots);
        if let Some(error) = field.error.clone() {
            self.refuse(error);
        }
        let scales = field.nodes.iter().map(|node| node.scale);
        let mut inputs: Vec<u32> = scales
            .chain(field.edges.iter().map(|edge| edge.slot))
            .collect();
        inputs.sort_unstable();
        inputs.dedup();
        let (field, slot) = (Arc::new(field), self.slots.supplied());
        self.determinants.push(Determinant {
            field,
            inputs,
            slot,
        });
        Coefficient::of_slot(self.tag, slot)
    }
}
