//! Everything that depends on a model's graph alone, and is computed once.

use std::ops::Range;
use std::sync::Arc;

use gdag_sparse::{Analysis, Backend, Cost, Graph, NONE, Pattern, Problem, Settings};

use super::arrange::arrange;
use super::cross::CrossProducts;
use super::layout::{Chunk, Layout};
use super::lower::{Kind, Lowered, Rows, is_plain, kind_of, lower};
use super::{all, long, tabulate};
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
    /// The columns of the nodes that the likelihood is maximised over.
    pub fixed: Vec<u32>,
    /// Their entries off the diagonal: the position, the other column unless that is one of them
    /// too, and the index in `fixed`.
    pub fixed_entries: Vec<(u32, u32, u32)>,
    /// The number of latent nodes less that of normal and exact rows.
    pub excess: f64,
    /// The number of latent nodes less that of exact nodes.
    pub dimension: f64,
    next_edge: Vec<u32>,
    /// The edges that the order relies on to be plain.
    plain_edges: Vec<u32>,
    node_shapes: Vec<Shape>,
    parents: Vec<u32>,
}

/// What the structure depends on in a node.
#[derive(Clone, Copy, Default, PartialEq)]
struct Shape {
    edges_end: u32,
    is_latent: bool,
    row: Option<Kind>,
}

impl Shape {
    #[inline]
    fn of(node: &Conditional) -> Self {
        Self {
            edges_end: node.edges_end(),
            is_latent: node.role() == Role::Latent,
            row: kind_of(node),
        }
    }
}

impl Structure {
    /// Analyses `model`, with the nodes in each of the `announced` lists joined to each other.
    pub fn new(
        model: &Model,
        announced: &Pattern,
        backend: &dyn Backend,
        settings: &Settings,
    ) -> Result<Self> {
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
        let rows_with_density = rows.origins.iter().filter(|row| row.kind != Kind::Site);
        let excess = depth.len() as f64 - (rows_with_density.count() + cross.nodes.len()) as f64;
        cross.join(&variable_of, &mut joined);
        for nodes in announced.iter() {
            joined.push(nodes.iter().map(|&node| variable_of[node as usize]));
        }
        let (analysis, plain_edges) = analyse(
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
        let column_of = tabulate(nodes, |node| column(&variable_of[node]));
        cross.place(&column_of, &*analysis);
        let fixed = model.maximised.iter().map(|&node| column_of[node as usize]);
        let fixed: Vec<u32> = fixed.collect();
        Ok(Self {
            cross,
            layout: arrange(&rows, &*analysis, settings.memory)?,
            column_of,
            determined: determined.iter().map(column).collect(),
            fixed_entries: entries_of(&fixed, analysis.lower()),
            fixed,
            analysis,
            excess,
            dimension: depth.len() as f64 - exact.len() as f64,
            next_edge,
            plain_edges,
            node_shapes: tabulate(nodes, |node| Shape::of(&model.nodes[node])),
            parents: tabulate(edges, |edge| model.edges[edge].parent),
        })
    }

    /// Whether `model` differs from the one analysed only in numbers that the analysis leaves free.
    pub fn fits(&self, model: &Model) -> bool {
        let (shapes, parents) = (&self.node_shapes[..], &self.parents[..]);
        let (nodes, edges) = (&model.nodes[..], &model.edges[..]);
        let fixed = model
            .maximised
            .iter()
            .map(|&node| &self.column_of[node as usize]);
        (nodes.len(), edges.len()) == (shapes.len(), parents.len())
            && all(nodes.len(), |node| Shape::of(&nodes[node]) == shapes[node])
            && all(edges.len(), |edge| edges[edge].parent == parents[edge])
            && fixed.eq(&self.fixed)
            && self.plain_edges.iter().all(|&edge| is_plain(model, edge))
            && self.cross.fits(model)
    }

    /// The number of columns: latent nodes, partial sums and multipliers.
    pub fn size(&self) -> usize {
        self.analysis.lower().len()
    }

    /// The nodes with a flat prior, each with its column.
    pub fn flat_nodes(&self) -> impl Iterator<Item = (u32, u32)> {
        let shapes = (0..).zip(&self.node_shapes);
        let flat = shapes.filter(|(_, shape)| shape.is_latent && shape.row.is_none());
        flat.map(|(node, _)| (node, self.column_of[node as usize]))
    }

    /// The exact observations and constraints, each with the column of its multiplier.
    pub fn exact_observations(&self) -> impl Iterator<Item = (u32, u32)> {
        let layout = &self.layout;
        let rows = layout.exact.iter();
        rows.map(|row| (layout.nodes[row.index], layout.columns[row.multiplier]))
            .filter(|&(node, _)| {
                let shape = self.node_shapes[node as usize];
                !shape.is_latent && shape.row == Some(Kind::Exact)
            })
    }

    /// The entries of each site's row.
    pub fn site_entries(&self) -> Vec<Range<usize>> {
        let chunks = self.layout.chunks.iter();
        let entries = chunks.flat_map(|chunk| {
            let rows = chunk.rows_of(Kind::Site..Kind::Exact);
            rows.map(|row| row.entries_from(chunk.entries.start))
        });
        entries.collect()
    }

    /// The node of each site.
    pub fn site_nodes(&self) -> Vec<u32> {
        let own = |chunk: &Chunk| {
            let first = chunk.rows.start + chunk.rows_before(Kind::Site);
            &self.layout.nodes[first..][..chunk.sites.len()]
        };
        self.layout.chunks.iter().flat_map(own).copied().collect()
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
/// that are to be `joined`. Also returns the edges that the order relies on to be plain.
fn analyse(
    model: &Model,
    (rows, joined): (&mut Rows, Pattern),
    links: (&[u32], &[u32]),
    depth: &[u32],
    (backend, settings): (&dyn Backend, &Settings),
) -> Result<(Arc<dyn Analysis>, Vec<u32>)> {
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
    let entries = rows.solved_for(model, links, variables);
    let plain_edges = entries.iter().flatten().filter_map(|entry| entry.1.edge());
    let variable = |entry: &Option<(u32, _)>| entry.map_or(NONE, |entry| entry.0);
    let solved_for = &entries.iter().map(variable).collect::<Vec<_>>();
    let size = rows.add_multipliers(variables);
    let graph = &graph(size, &rows.variables)?;
    let depth = order.is_none().then_some(depth);
    let problem = Problem {
        graph,
        solved_for,
        depth,
        order: order.as_deref(),
    };
    Ok((backend.analyse(problem, settings)?, plain_edges.collect()))
}

/// The [entries](Structure::fixed_entries) of the `fixed` columns.
fn entries_of(fixed: &[u32], lower: &Pattern) -> Vec<(u32, u32, u32)> {
    if fixed.is_empty() {
        return Vec::new();
    }
    let mut index_of = vec![NONE; lower.len()];
    for (index, &column) in (0..).zip(fixed) {
        index_of[column as usize] = index;
    }
    let entry = |(position, (a, b)): (u32, (u32, u32))| match (
        index_of[a as usize],
        index_of[b as usize],
    ) {
        (NONE, NONE) => None,
        (NONE, index) => Some((position, a, index)),
        (index, NONE) => Some((position, b, index)),
        (index, _) => (a != b).then_some((position, NONE, index)),
    };
    (0..).zip(lower.pairs()).filter_map(entry).collect()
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
