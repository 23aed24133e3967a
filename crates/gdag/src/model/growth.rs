//! A model's own memory, which is checked before it is taken.

use gdag_sparse::Memory;

use super::{Conditional, Edge, LIMIT, Model};
use crate::{Error, Result};

impl Model {
    /// The memory of the nodes and the terms of their means, which is about what a clone needs.
    pub fn bytes(&self) -> usize {
        size_of_val(&self.nodes[..]) + size_of_val(&self.edges[..])
    }

    /// Makes room for so many more nodes and terms of their means, or says now that there is none.
    pub fn reserve(&mut self, nodes: usize, edges: usize) -> Result<()> {
        let (all_nodes, all_edges) = (
            nodes.saturating_add(self.len()),
            edges.saturating_add(self.edges.len()),
        );
        let what = || format!("a model of {all_nodes} nodes and {all_edges} edges");
        if all_nodes > self.nodes.capacity() && all_edges > self.edges.capacity() {
            let bytes = bytes::<Conditional>(nodes).saturating_add(bytes::<Edge>(edges));
            Memory::default().check(bytes, what)?;
        }
        reserve(&mut self.nodes, nodes, what)?;
        reserve(&mut self.edges, edges, what)
    }

    /// Whether there is room, after making it. A model with a fault grows no further.
    #[cold]
    pub(super) fn grow(&mut self, nodes: usize, edges: usize) -> bool {
        if self.error.is_none()
            && let Err(error) = self.reserve(nodes, edges)
        {
            self.refuse(error);
        }
        self.error.is_none() && self.edges.len() < LIMIT
    }
}

fn bytes<T>(count: usize) -> u64 {
    count.saturating_mul(size_of::<T>()) as u64
}

/// Grows by a share of the length, so that many small calls take linear time in all. The share
/// shrinks as memory runs short.
pub(super) fn reserve<T>(
    items: &mut Vec<T>,
    more: usize,
    what: impl Fn() -> String + Copy,
) -> Result<()> {
    if items.capacity() - items.len() >= more {
        return Ok(());
    }
    let len = items.len();
    let mut grow = |more: usize| {
        Memory::default().check(bytes::<T>(more), what)?;
        items
            .try_reserve_exact(more)
            .map_err(|_| Error::OutOfMemory {
                what: what(),
                needed: bytes::<T>(more),
                available: 0,
            })
    };
    grow(more.max(len).max(4)).or_else(|_| grow(more.max(len / 16)))
}
