//! Rows that share their variables, kept as cross-products that no parameter changes.
//!
//! A *term* is a variable, or 1, times the value of a slot. A row's residual is a fixed combination
//! `c'v` of the terms' values, and its weight a fixed `p` times that of its *group*. All that a step
//! needs from such rows is then in `G = Σ p c c'`, which has far fewer entries than they have
//! products. `G` is kept in double-double, since `v'Gv` cancels.

mod select;
mod sums;

use gdag_sparse::{Analysis, Memory, NONE, Pattern, Result, narrow};
use rayon::prelude::*;

pub(crate) use sums::CrossNumbers;

use crate::Model;

/// A term is a hub if it is in one of so many rows. Hubs are multiplied densely.
const HUB: usize = 8;

/// What an entry of `G` takes here and in its numbers.
const ENTRY_BYTES: usize = 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct CrossTerm {
    /// The node, or [`CONSTANT`](crate::model::CONSTANT).
    node: u32,
    pub slot: u32,
    pub group: u32,
}

#[derive(Default)]
pub(crate) struct CrossProducts {
    /// The node of each row, in ascending order.
    pub nodes: Vec<u32>,
    /// The term of each of a row's edges, that of its node if that is latent, and that of its constant.
    /// An edge that only adds to the constant has [`NONE`].
    rows: Pattern,
    pub terms: Vec<CrossTerm>,
    /// The slot that scales each group's precisions.
    pub groups: Vec<u32>,
    hubs: Vec<u32>,
    /// The rows that each term other than a hub is in.
    members: Pattern,
    /// The sorted terms that each term meets in some row: both triangles of `G`.
    pub pattern: Pattern,
    /// The column of each term, or [`NONE`] for a constant.
    pub columns: Vec<u32>,
    /// The terms that have a column, after that column and sorted by it.
    pub by_column: Vec<(u32, u32)>,
    /// Where the matrix holds each entry's pair of columns, or [`NONE`].
    pub positions: Vec<u32>,
    /// The entries that add to the matrix's lower triangle, as `(position, (term, entry))` in order.
    pub by_position: Vec<(u32, (u32, u32))>,
}

impl CrossProducts {
    /// Chooses the rows of `model` that are better kept this way, if any.
    pub(super) fn new(model: &Model, memory: Memory) -> Result<Self> {
        let mut cross = select::select(model).unwrap_or_default();
        let mut counts = vec![0; cross.terms.len()];
        cross
            .rows
            .indices()
            .iter()
            .filter(|&&term| term != NONE)
            .for_each(|&term| counts[term as usize] += 1);
        let is_hub = |term: u32| HUB * counts[term as usize] >= cross.nodes.len();
        cross.hubs = (0..cross.terms.len() as u32)
            .filter(|&term| is_hub(term))
            .collect();
        let others = cross
            .rows
            .pairs()
            .filter(|&(_, term)| term != NONE && !is_hub(term));
        cross.members =
            Pattern::from_pairs(cross.terms.len(), others.map(|(row, term)| (term, row)));
        cross.pattern = cross.meetings(memory)?;
        Ok(cross)
    }

    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    fn meetings(&self, memory: Memory) -> Result<Pattern> {
        let (mut pairs, mut seen_from) = (Vec::new(), vec![NONE; self.terms.len()]);
        for (term, rows) in (0..).zip(self.members.iter()) {
            let (first, room) = (pairs.len(), pairs.capacity());
            for &other in rows.iter().flat_map(|&row| &self.rows[row as usize]) {
                if other != NONE && std::mem::replace(&mut seen_from[other as usize], term) != term
                {
                    pairs.push((term, other));
                }
            }
            pairs[first..].sort_unstable();
            if pairs.capacity() > room {
                let entries = narrow(2 * pairs.len(), "cross-products")?;
                memory.check((ENTRY_BYTES * pairs.len()) as u64, || {
                    format!("keeping about {entries} cross-products")
                })?;
            }
        }
        let group = |term: u32| self.terms[term as usize].group;
        let among_hubs = self
            .hubs
            .iter()
            .flat_map(|&a| self.hubs.iter().map(move |&b| (a, b)));
        let to_hubs = pairs
            .iter()
            .filter(|pair| self.members[pair.1 as usize].is_empty());
        let mut from_hubs: Vec<_> = to_hubs.map(|&(term, hub)| (hub, term)).collect();
        from_hubs.extend(among_hubs.filter(|&(a, b)| group(a) == group(b)));
        from_hubs.par_sort_unstable();
        narrow(pairs.len() + from_hubs.len(), "cross-products")?;
        Ok(Pattern::from_pairs(
            self.terms.len(),
            pairs.iter().chain(&from_hubs).copied(),
        ))
    }

    /// Adds the pairs of variables that these rows join to `cliques`.
    pub(super) fn join(&self, variable_of: &[u32], cliques: &mut Pattern) {
        let variable = |term: u32| {
            variable_of
                .get(self.terms[term as usize].node as usize)
                .copied()
        };
        for (a, b) in self.pattern.pairs() {
            if let (Some(a), Some(b)) = (variable(a), variable(b))
                && a < b
            {
                cliques.push([a, b]);
            }
        }
    }

    /// Finds the terms' places in the vectors and the matrix.
    pub(super) fn place(&mut self, column_of: &[u32], analysis: &dyn Analysis) {
        let column = |term: &CrossTerm| column_of.get(term.node as usize).copied().unwrap_or(NONE);
        self.columns = self.terms.iter().map(column).collect();
        self.by_column = self
            .columns
            .iter()
            .copied()
            .zip(0..)
            .filter(|entry| entry.0 != NONE)
            .collect();
        self.by_column.par_sort_unstable();
        let columns = |(a, b): (u32, u32)| (self.columns[a as usize], self.columns[b as usize]);
        let position = |pair| match columns(pair) {
            (NONE, _) | (_, NONE) => NONE,
            (a, b) => analysis
                .lower()
                .position(a.min(b) as usize, a.max(b))
                .expect("the graph joins them") as u32,
        };
        let of_term = |term: usize| {
            self.pattern[term]
                .iter()
                .map(move |&other| position((term as u32, other)))
        };
        self.positions = (0..self.terms.len())
            .into_par_iter()
            .flat_map_iter(of_term)
            .collect();
        let entries = self.pattern.pairs().zip(&self.positions).zip(0..);
        let lower = entries.filter(|&((pair, &position), _)| {
            position != NONE && columns(pair).0 <= columns(pair).1
        });
        self.by_position = lower
            .map(|((pair, &position), entry)| (position, (pair.0, entry)))
            .collect();
        self.by_position.par_sort_unstable();
    }

    /// Whether the rows of a `model` with the same graph have the same slots.
    pub(super) fn fits(&self, model: &Model) -> bool {
        super::all(self.nodes.len(), |row| {
            let node = self.nodes[row];
            let terms = &self.rows[row];
            let slot = |&term: &u32| self.terms.get(term as usize).map_or(0, |term| term.slot);
            model.nodes[node as usize].scale == self.groups[self.group(row)]
                && model.edges[model.edge_range(node)]
                    .iter()
                    .zip(terms)
                    .all(|(edge, term)| edge.slot == slot(term))
        })
    }

    pub(super) fn bytes(&self) -> u64 {
        self.rows.bytes() + self.members.bytes() + (ENTRY_BYTES * self.positions.len()) as u64
    }
}
