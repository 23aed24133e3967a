//! The posterior density at any values of the nodes.

use gdag_sparse::{DoubleDouble, NONE, Scalar};

use super::Posterior;
use crate::blocks::total;
use crate::{Error, Result};

impl Posterior<'_> {
    /// The posterior log density at `values`, one for every node by [index](crate::Node::index),
    /// such as a [draw's](crate::Draw::values). Those of observed nodes are ignored.
    ///
    /// With exact nodes this is the density of the nodes that they leave free, and minus infinity
    /// if `values` break one by more than the tolerance.
    pub fn log_density(&self, values: &[f64]) -> Result<f64> {
        let (model, structure) = (self.request.model, &self.engine.structure);
        if values.len() != model.len() {
            let (nodes, given) = (model.len(), values.len());
            return Err(Error::InvalidArgument(format!(
                "the model has {nodes} nodes, but {given} values were given"
            )));
        }
        let column = |node: u32| {
            structure
                .column_of
                .get(node as usize)
                .filter(|&&own| own != NONE)
        };
        let is_bad = |&node: &u32| column(node).is_some() && !values[node as usize].is_finite();
        if let Some(node) = (0..model.len() as u32).find(is_bad) {
            return Err(Error::NotFinite {
                node: model.label(node),
                what: "the value",
                value: values[node as usize],
            });
        }
        let (means, slots) = (self.engine.means(), &self.engine.numbers.slots);
        let value =
            |node: u32| column(node).map_or_else(|| model.known(node), |_| values[node as usize]);
        let deviation = |node: u32| match column(node) {
            Some(&column) => {
                DoubleDouble::from(value(node)) - means.get::<DoubleDouble>(column as usize)
            }
            None => DoubleDouble::ZERO,
        };
        // How far a node's residual is from that at the mean, and the size of its terms.
        let shift = |node: u32| {
            let (mut shift, mut size) = (deviation(node), value(node).abs());
            for edge in &model.edges[model.edge_range(node)] {
                shift = shift.plus_product((-edge.value(slots)).into(), deviation(edge.parent));
                size += (edge.value(slots) * value(edge.parent)).abs();
            }
            (shift.0, size)
        };
        let mut distance = total(model.len(), |index| {
            let (node, (shift, size)) = (&model.nodes[index], shift(index as u32));
            match node {
                _ if node.is_missing() => 0.0,
                _ if node.is_random() => {
                    node.precision * slots[node.scale as usize] * shift * shift
                }
                _ if node.is_exact() && shift.abs() > self.request.tolerance * size.max(1.0) => {
                    f64::INFINITY
                }
                _ => 0.0,
            }
        });
        for (node, site) in structure
            .site_nodes()
            .into_iter()
            .zip(&self.engine.quadratic.sites)
        {
            distance += site.weight * shift(node).0.powi(2);
        }
        let log_peak = self.engine.ask(self.request, |either, _| {
            Ok(crate::engine::on_system!(either, |system| system
                .summary
                .log_peak))
        })?;
        Ok(log_peak - distance / 2.0)
    }
}
