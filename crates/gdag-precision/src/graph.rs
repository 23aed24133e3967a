//! Which pairs of variables a precision matrix may join.

use std::sync::Arc;

use gdag_sparse::{Pattern, Settings};
use rand::{Rng, RngExt};

use super::Result;
use super::triangle::{Triangle, check_range, check_room};

/// An undirected graph on the variables: the pattern of a precision matrix. Clones share it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Graph(pub(super) Arc<Triangle>);

impl Graph {
    /// The graph with these edges, which may be repeated or given both ways. Loops are ignored.
    pub fn new(variables: usize, edges: impl IntoIterator<Item = (usize, usize)>) -> Result<Self> {
        let upper = edges.into_iter().map(|(a, b)| (a.min(b), a.max(b)));
        Ok(Self(Arc::new(Triangle::new(variables, upper)?)))
    }

    /// A graph that joins so many uniformly random `pairs`. A few of them may coincide.
    pub fn random(variables: usize, pairs: usize, rng: &mut (impl Rng + ?Sized)) -> Result<Self> {
        check_room(pairs as u64)?;
        if pairs > 0 {
            check_range(0, 1, variables)?;
        }
        let pair = |_| {
            let first = rng.random_range(0..variables);
            (first, (first + rng.random_range(1..variables)) % variables)
        };
        Self::new(variables, (0..pairs).map(pair))
    }

    /// The number of variables.
    pub fn variables(&self) -> usize {
        self.0.len()
    }

    /// Each edge once, with the smaller variable first, in ascending order.
    pub fn edges(&self) -> impl Iterator<Item = (usize, usize)> + Clone {
        let pairs = self.0.pairs().filter(|(a, b)| a != b);
        pairs.map(|(a, b)| (a as usize, b as usize))
    }

    /// The form that orderings and factorisations take.
    pub(super) fn adjacency(&self, settings: &Settings) -> Result<gdag_sparse::Graph> {
        let edges: Pattern = self.edges().map(|(a, b)| [a as u32, b as u32]).collect();
        let graph = gdag_sparse::Graph::from_cliques(self.variables(), &edges, settings)?;
        Ok(graph)
    }
}
