//! The nodes of a process in a model.

use std::ops::Index;

use super::Process;
use super::product::Product;
use crate::{Error, Flat, Model, Node, Noise, Result};

/// An array of nodes. Index it by `[i, j, …]`, or by an offset in which the last index runs fastest.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    shape: Vec<usize>,
    nodes: Vec<Node>,
}

impl Model {
    /// Adds the nodes of `process`, multiplied by the standard deviation of `scale`. Errors call
    /// them by `name`.
    ///
    /// # Errors
    /// If the scale is not positive and finite, the process belongs to another model, or there are
    /// more nodes than memory or a model can hold.
    pub fn field(&mut self, name: &str, process: &Process, scale: impl Noise) -> Result<Field> {
        let precision = self.precision(scale);
        if !(precision.constant > 0.0 && precision.constant.is_finite()) {
            return Err(Error::InvalidArgument(format!(
                "the scale of `{name}` must be positive and finite"
            )));
        }
        let nodes = Product::new(self, process, precision).add(name)?;
        self.check()?;
        Ok(Field {
            shape: process.shape(),
            nodes,
        })
    }

    /// Adds a coefficient with a flat prior for each of `names`. Integrating them out makes a
    /// [`Fit`](crate::Fit) REML.
    pub fn fixed_effects(&mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Field {
        let add = |name| {
            let node = self.latent(0.0, Flat);
            self.name(node, name)
        };
        let nodes: Vec<Node> = names.into_iter().map(add).collect();
        Field {
            shape: vec![nodes.len()],
            nodes,
        }
    }
}

impl Field {
    /// The extent of each index.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// All nodes, by offset.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// The node at `indices`, if there are as many as the shape has and each is within it.
    pub fn get(&self, indices: &[usize]) -> Option<&Node> {
        let step = |offset, (&index, &len)| (index < len).then(|| offset * len + index);
        let offset = indices.iter().zip(&self.shape).try_fold(0, step)?;
        self.nodes
            .get(offset)
            .filter(|_| indices.len() == self.shape.len())
    }

    /// The sum of the nodes times these `weights`, such as a row of covariates.
    ///
    /// # Panics
    /// Unless there is a weight for each node.
    pub fn dot<'a>(&'a self, weights: &'a [f64]) -> impl crate::Linear + 'a {
        assert_eq!(
            weights.len(),
            self.nodes.len(),
            "expected a weight for each node"
        );
        Dot(&self.nodes, weights)
    }
}

struct Dot<'a>(&'a [Node], &'a [f64]);

impl crate::Linear for Dot<'_> {
    #[inline]
    fn for_each_term(&self, visit: &mut impl FnMut(crate::Term)) {
        self.0
            .iter()
            .zip(self.1)
            .for_each(|(&node, &weight)| visit(node * weight));
    }
}

impl Index<usize> for Field {
    type Output = Node;

    fn index(&self, offset: usize) -> &Node {
        &self.nodes[offset]
    }
}

impl<const N: usize> Index<[usize; N]> for Field {
    type Output = Node;

    /// # Panics
    /// Like a slice, if the indices are outside the field; [`Field::get`] does not.
    fn index(&self, indices: [usize; N]) -> &Node {
        self.get(&indices)
            .unwrap_or_else(|| panic!("{indices:?} is outside a field of shape {:?}", self.shape))
    }
}
