//! Everything that depends on a model's graph alone, and is computed once.

use std::sync::Arc;

use gdag_sparse::{Analysis, Backend, Cost, Graph, NONE, Pattern, Problem, Settings};
use rayon::prelude::*;

use super::arrange::arrange;
use super::cross::CrossProducts;
use super::layout::Layout;
use super::lower::{Kind, Lowered, Rows, lower};
use super::{RUN, long};
use crate::model::{Conditional, Role};
use crate::{Error, Model, Result};

/// Bytes per node and edge that lowering and analysis take before they can predict more.
const LOWERING_BYTES: usize = 100;
/// The same for those that become cross-products.
const CROSS_BYTES: usize = 12;

pub(crate) struct Structure {
    pub analysis: Arc<dyn Analysis>,
    pub layout: Layout,
    /// The rows that are not in the layout.
    pub cross: CrossProducts,
    /// The column of each node, or [`NONE`] if it is observed.
    pub column_of: Vec<u32>,
    /// The columns that exact rows fix outright.
    pub determined: Vec<u32>,
    /// The number of latent nodes less that of nodes that are not flat.
    pub excess: f64,
    /// The number of latent nodes less that of exact nodes.
    pub dimension: f64,
    next_edge: Vec<u32>,
    node_shapes: Vec<(u32, u8)>,
    parents: Vec<u32>,
}

/// What the structure depends on in a node.
#[inline]
fn shape(node: &Conditional) -> (u32, u8) {
    let flags = u8::from(node.role() == Role::Latent)
        | u8::from(node.is_flat()) << 1
        | u8::from(node.is_exact()) << 2;
    (node.edges_end(), flags)
}

impl Structure {
    pub fn new(model: &Model, backend: &dyn Backend, settings: &Settings) -> Result<Self> {
        let (nodes, edges) = (model.len(), model.edges.len());
        let what = || format!("analysing {nodes} nodes and {edges} edges");
        settings
            .memory
            .check((CROSS_BYTES * (nodes + edges)) as u64, what)?;
        let mut cross = CrossProducts::new(model, settings.memory)?;
        let kept: usize = cross
            .nodes
            .iter()
            .map(|&node| model.edge_range(node).len())
            .sum();
        settings
            .memory
            .check((LOWERING_BYTES * (nodes + edges - kept)) as u64, what)?;
        let Lowered {
            mut rows,
            announced: mut joined,
            variable_of,
            next_edge,
            depth,
        } = lower(model, &cross.nodes);
        let exact: Vec<usize> = (0..rows.origins.len())
            .filter(|&row| rows.origins[row].kind == Kind::Exact)
            .collect();
        if let Some(&row) = exact.iter().find(|&&row| rows.variables[row].is_empty()) {
            return Err(Error::DependentExactRows {
                node: model.label(rows.origins[row].node),
            });
        }
        let determined = determined(
            &exact
                .iter()
                .map(|&row| rows.variables[row].iter().copied())
                .collect(),
            depth.len(),
        );
        let excess = depth.len() as f64 - (rows.origins.len() + cross.nodes.len()) as f64;
        cross.join(&variable_of, &mut joined);
        let analysis = analyse(
            model,
            (&mut rows, joined),
            (&variable_of, &next_edge),
            &depth,
            (backend, settings),
        )?;
        settings.cancellation.check()?;
        let column = |&variable: &u32| {
            analysis
                .numbering()
                .new_of_old()
                .get(variable as usize)
                .copied()
                .unwrap_or(NONE)
        };
        let column_of: Vec<u32> = variable_of
            .par_iter()
            .with_min_len(RUN)
            .map(column)
            .collect();
        cross.place(&column_of, &*analysis);
        Ok(Self {
            cross,
            layout: arrange(&rows, &*analysis, settings.memory)?,
            column_of,
            determined: determined.iter().map(column).collect(),
            analysis,
            excess,
            dimension: depth.len() as f64 - exact.len() as f64,
            next_edge,
            node_shapes: model
                .nodes
                .par_iter()
                .with_min_len(RUN)
                .map(shape)
                .collect(),
            parents: model
                .edges
                .par_iter()
                .with_min_len(RUN)
                .map(|edge| edge.parent)
                .collect(),
        })
    }

    /// Whether `model` differs from the one analysed only in its numbers.
    pub fn fits(&self, model: &Model) -> bool {
        fn all_equal<A: Sync, B: Sync>(
            a: &[A],
            b: &[B],
            equal: impl Fn(&A, &B) -> bool + Sync,
        ) -> bool {
            let chunks = a.par_chunks(RUN).zip(b.par_chunks(RUN));
            a.len() == b.len() && chunks.all(|(a, b)| a.iter().zip(b).all(|(a, b)| equal(a, b)))
        }
        all_equal(&model.nodes, &self.node_shapes, |node, known| {
            shape(node) == *known
        }) && all_equal(&model.edges, &self.parents, |edge, &parent| {
            edge.parent == parent
        }) && self.cross.fits(model)
    }

    /// The number of columns: latent nodes, partial sums and multipliers.
    pub fn size(&self) -> usize {
        self.analysis.lower().len()
    }

    /// The node of a column, or for a partial sum or a multiplier that of its row.
    pub fn node_at(&self, column: u32) -> u32 {
        let layout = &self.layout;
        let own = self
            .column_of
            .iter()
            .position(|&own| own == column)
            .map(|node| node as u32);
        let row = || {
            layout
                .exact
                .iter()
                .find(|row| layout.columns[row.entries.clone()].contains(&column))
        };
        own.or_else(|| Some(layout.nodes[row()?.index]))
            .unwrap_or(0)
    }

    /// The edges in the list that starts at `first`.
    #[inline(always)]
    pub fn edges(&self, first: u32) -> impl Iterator<Item = usize> {
        let some = |edge: u32| (edge != NONE).then_some(edge as usize);
        std::iter::successors(some(first), move |&edge| some(self.next_edge[edge]))
    }

    /// The back end's cost, with the memory of the rows and of what is assembled from them.
    pub fn cost(&self) -> Cost {
        let (cost, layout) = (self.analysis.cost(), &self.layout);
        let entries = self.analysis.lower().indices().len();
        let model = 20 * self.node_shapes.len() + 8 * self.parents.len();
        let numbers = 28 * layout.nodes.len() + 8 * layout.columns.len();
        // The vectors include those of a check on the accuracy.
        let assembled = 8 * (entries + layout.matrix.spill_len())
            + 112 * (self.size() + layout.vector.spill_len());
        Cost {
            bytes: cost.bytes
                + layout.bytes()
                + self.cross.bytes()
                + (model + numbers + assembled) as u64,
            inverse_bytes: cost.inverse_bytes + 8 * (entries + 3 * self.size()) as u64,
            ..cost
        }
    }
}

/// Splits the long rows, adds the multipliers and analyses the result, with the further cliques
/// that are to be `joined`.
fn analyse(
    model: &Model,
    (rows, joined): (&mut Rows, Pattern),
    links: (&[u32], &[u32]),
    depth: &[u32],
    (backend, settings): (&dyn Backend, &Settings),
) -> Result<Arc<dyn Analysis>> {
    let (mut variables, mut order) = (depth.len(), None);
    let graph = |size: usize, cliques: &Pattern| {
        if joined.is_empty() {
            return Graph::from_cliques(size, cliques, settings);
        }
        let all = cliques
            .iter()
            .chain(joined.iter())
            .map(|clique| clique.iter().copied());
        Graph::from_cliques(size, &all.collect(), settings)
    };
    if let Some(long) = long::find(&rows.variables, variables) {
        let short = rows.variables.iter().zip(&long).filter(|(_, long)| !**long);
        let short: Pattern = short.map(|(row, _)| row.iter().copied()).collect();
        let graph = &graph(variables, &short)?;
        let analysis = backend.analyse(
            Problem {
                graph,
                solved_for: &[],
                depth: Some(depth),
                order: None,
            },
            settings,
        )?;
        let (split, extended) = long::split(rows, &long, &*analysis);
        (*rows, variables, order) = (split, extended.len(), Some(extended));
    }
    let subjects = &rows.subjects(model, links, variables);
    let size = rows.add_multipliers(variables);
    let graph = &graph(size, &rows.variables)?;
    let depth = order.is_none().then_some(depth);
    Ok(backend.analyse(
        Problem {
            graph,
            solved_for: subjects,
            depth,
            order: order.as_deref(),
        },
        settings,
    )?)
}

/// The variables that are each the last unknown of some exact row, in turn.
fn determined(exact: &Pattern, variables: usize) -> Vec<u32> {
    let mut unknowns: Vec<usize> = exact.iter().map(<[u32]>::len).collect();
    let mut ready: Vec<usize> = (0..exact.len()).filter(|&row| unknowns[row] == 1).collect();
    if ready.is_empty() {
        return Vec::new();
    }
    let (rows_of, mut known, mut determined) = (
        exact.transpose(variables),
        vec![false; variables],
        Vec::new(),
    );
    while let Some(row) = ready.pop() {
        let Some(&variable) = exact[row]
            .iter()
            .find(|&&variable| !known[variable as usize])
        else {
            continue;
        };
        known[variable as usize] = true;
        determined.push(variable);
        for &other in &rows_of[variable as usize] {
            unknowns[other as usize] -= 1;
            if unknowns[other as usize] == 1 {
                ready.push(other as usize);
            }
        }
    }
    determined
}
