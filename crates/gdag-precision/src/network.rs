//! What a factor needs of a model in order to become one.

use crate::Result;

/// A Gaussian DAG that grows node by node. `gdag::Model` is one.
pub trait Network: Sized {
    /// A handle to a node.
    type Node: Copy;

    /// An empty network with room for this many nodes and edges.
    fn with_capacity(nodes: usize, edges: usize) -> Result<Self>;

    /// Adds `node ~ N(intercept + Σ coefficient · parent, sd²)`, observed if it has a `value`.
    fn add_node(
        &mut self,
        value: Option<f64>,
        intercept: f64,
        parents: &[(Self::Node, f64)],
        sd: f64,
    ) -> Self::Node;
}
