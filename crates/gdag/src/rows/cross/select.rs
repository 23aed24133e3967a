//! Which rows to keep as cross-products.

use gdag_sparse::{NONE, Pattern};
use rustc_hash::FxHashMap;

use super::{CrossProducts, CrossTerm};
use crate::Model;
use crate::model::{CONSTANT, Role};
use crate::rows::long;

/// A row is kept if its variables are in so many rows each, on harmonic average.
const SHARING: f32 = 48.0;

/// A model without parameters is solved once or rebuilt, so nothing is saved between steps. Only wide
/// regressions then gain, from the dense kernel and in memory.
const SHARING_WITHOUT_PARAMETERS: f32 = 256.0;
const WIDE: usize = 16;

/// Different slots make different terms of one variable. Give up unless this much sharing is left.
const SHARING_OF_TERMS: usize = 8;

/// The rows, their terms and their groups, unless cross-products would save nothing.
pub(super) fn select(model: &Model) -> Option<CrossProducts> {
    let nodes = candidates(model);
    let entries: usize = nodes
        .iter()
        .map(|&node| model.edge_range(node).len() + 2)
        .sum();
    let mut builder = Builder {
        cross: CrossProducts {
            rows: Pattern::with_capacity(nodes.len(), entries),
            ..Default::default()
        },
        groups: FxHashMap::default(),
        terms: FxHashMap::default(),
        latest: vec![NONE; if nodes.is_empty() { 0 } else { model.len() }],
        row: Vec::new(),
        last_row: Vec::new(),
    };
    for node in nodes {
        builder.add(model, node);
        if SHARING_OF_TERMS * builder.cross.terms.len() > entries {
            return None;
        }
    }
    Some(builder.cross).filter(|cross| !cross.is_empty())
}

fn candidates(model: &Model) -> Vec<u32> {
    let (sharing, least) = match model.parameter_values.is_empty() {
        true => (SHARING_WITHOUT_PARAMETERS, WIDE),
        false => (SHARING, 1),
    };
    let mut degrees = vec![0u32; model.len()];
    for edge in model.edges.iter().filter(|edge| edge.parent != CONSTANT) {
        degrees[edge.parent as usize] += 1;
    }
    if degrees.iter().all(|&degree| (degree as f32) < sharing) {
        return Vec::new();
    }
    let rarities: Vec<f32> = degrees
        .iter()
        .map(|&degree| sharing / (1 + degree) as f32)
        .collect();
    let is_candidate = |&index: &u32| {
        let (node, edges) = (
            &model.nodes[index as usize],
            &model.edges[model.edge_range(index)],
        );
        let is_latent = node.role() == Role::Latent;
        let rarity = |node: u32| rarities.get(node as usize).unwrap_or(&0.0);
        let all = edges
            .iter()
            .map(|edge| edge.parent)
            .chain(is_latent.then_some(index));
        // A latent node's coefficients that vary are mostly its own.
        node.is_random()
            && edges.len() >= least
            && !(is_latent && edges.iter().any(|edge| edge.slot != 0))
            && all.map(rarity).sum::<f32>() <= edges.len() as f32
    };
    let mut nodes: Vec<u32> = (0..model.len() as u32).filter(is_candidate).collect();
    let parents = |&node: &u32| {
        model.edges[model.edge_range(node)]
            .iter()
            .map(|edge| edge.parent)
            .filter(|&parent| parent != CONSTANT)
    };
    let lengthy: Vec<u32> = nodes
        .iter()
        .copied()
        .filter(|&node| model.edge_range(node).len() >= long::LONG)
        .collect();
    if let Some(long) = long::find(&lengthy.iter().map(parents).collect(), model.len()) {
        nodes.retain(|node| !lengthy.binary_search(node).is_ok_and(|index| long[index]));
    }
    nodes
}

struct Builder {
    cross: CrossProducts,
    groups: FxHashMap<u32, u32>,
    terms: FxHashMap<CrossTerm, u32>,
    /// The latest term of each node, which is mostly its only one.
    latest: Vec<u32>,
    row: Vec<u32>,
    /// The last node that had each term.
    last_row: Vec<u32>,
}

impl Builder {
    /// Adds a node's row, unless it repeats a term: the two might cancel.
    fn add(&mut self, model: &Model, index: u32) {
        let node = &model.nodes[index as usize];
        let group = *self.groups.entry(node.scale).or_insert_with(|| {
            self.cross.groups.push(node.scale);
            self.cross.groups.len() as u32 - 1
        });
        self.row.clear();
        let mut repeats = false;
        let mut add = |node: u32, slot: u32, is_edge: bool| {
            let is_latent = model
                .nodes
                .get(node as usize)
                .is_some_and(|node| node.role() == Role::Latent);
            if is_edge && !is_latent && slot == 0 {
                return self.row.push(NONE);
            }
            let term = self.term(CrossTerm {
                node: if is_latent { node } else { CONSTANT },
                slot,
                group,
            });
            repeats |= std::mem::replace(&mut self.last_row[term as usize], index) == index;
            self.row.push(term);
        };
        model.edges[model.edge_range(index)]
            .iter()
            .for_each(|edge| add(edge.parent, edge.slot, true));
        if node.role() == Role::Latent {
            add(index, 0, false);
        }
        add(CONSTANT, 0, false);
        if !repeats {
            self.cross.nodes.push(index);
            self.cross.rows.push(self.row.iter().copied());
        }
    }

    #[inline]
    fn term(&mut self, term: CrossTerm) -> u32 {
        let (terms, latest) = (
            &mut self.cross.terms,
            self.latest.get_mut(term.node as usize),
        );
        if let Some(&&mut index) = latest
            .as_ref()
            .filter(|index| terms.get(***index as usize) == Some(&term))
        {
            return index;
        }
        let index = *self.terms.entry(term).or_insert_with(|| {
            terms.push(term);
            self.last_row.push(NONE);
            terms.len() as u32 - 1
        });
        latest.into_iter().for_each(|latest| *latest = index);
        index
    }
}
