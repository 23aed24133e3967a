//! What errors call the nodes.

use std::collections::HashMap;
use std::ops::Range;

use super::Model;
use crate::{Error, Label, Result};

#[derive(Clone, Debug, Default)]
pub(super) struct Names {
    nodes: HashMap<u32, String>,
    /// The nodes of each component in turn, and whether they count as its elements do.
    components: Vec<(Range<usize>, String, bool)>,
}

impl Names {
    pub fn insert(&mut self, node: u32, name: String) -> Result<()> {
        self.nodes.try_reserve(1).map_err(|_| Error::OutOfMemory {
            what: format!("naming {} nodes", self.nodes.len()),
            needed: (2 * self.nodes.len() * size_of::<(u32, String)>()) as u64,
            available: 0,
        })?;
        self.nodes.insert(node, name);
        Ok(())
    }

    pub fn get(&self, node: usize) -> Option<String> {
        self.nodes.get(&(node as u32)).cloned().or_else(|| {
            let earlier = self
                .components
                .partition_point(|(nodes, ..)| nodes.end <= node);
            let (nodes, name, indexed) = self.components.get(earlier)?;
            let offset = node.checked_sub(nodes.start)?;
            Some(if *indexed {
                format!("{name}[{offset}]")
            } else {
                name.clone()
            })
        })
    }
}

impl Model {
    /// Names the nodes from `first` on after their component, with their offsets if `indexed`.
    pub(crate) fn name_component(&mut self, first: usize, name: &str, indexed: bool) {
        let nodes = first..self.len();
        self.names.components.push((nodes, name.into(), indexed));
    }

    pub(crate) fn label(&self, index: u32) -> Label {
        let index = index as usize;
        Label {
            index,
            name: self.names.get(index),
        }
    }
}
