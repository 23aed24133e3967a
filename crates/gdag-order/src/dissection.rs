//! Nested dissection (George, 1973): order a separator last, and its two sides in the same way.

use std::borrow::Cow;

use gdag_sparse::{Cancellation, Graph, LANES, Result};
use rayon::prelude::*;

use crate::cut::{Cut, Side, distances_from_corners};
use crate::metis::Metis;
use crate::search::components;

/// Pieces up to this size are left to METIS, which finishes them by minimum degree.
const LEAF: usize = 200;

/// The corners that level sets are measured from: enough for a box.
const CORNERS: usize = 8;

/// The first few cuts decide most of the flops, so METIS has several tries at them.
const TOP_SHARE: usize = 5;
const TOP_TRIES: usize = 3;

/// A numbering is scattered if the ends of an edge are this far apart on average.
const SCATTERED: u64 = 16_384;

/// Nested dissection, taking each separator from METIS or from level sets, whichever is better.
/// `depth` is a further source of levels, such as time.
pub fn dissection(
    graph: &Graph,
    depth: Option<&[u32]>,
    cancellation: &Cancellation,
) -> Result<Vec<u32>> {
    let (graph, mut order) = with_near_neighbours(graph);
    Dissection {
        depth,
        cancellation,
        size: graph.len(),
    }
    .order(&graph, &mut order)?;
    Ok(order)
}

/// The graph, renumbered by a search if its numbering is scattered, and its old numbers. Every piece
/// inherits the numbering, and with a scattered one each step along an edge misses the cache.
fn with_near_neighbours(graph: &Graph) -> (Cow<'_, Graph>, Vec<u32>) {
    let edges = graph.adjacency();
    let length: u64 = edges.pairs().map(|(a, b)| u64::from(a.abs_diff(b))).sum();
    if length > SCATTERED * edges.indices().len() as u64 {
        let (order, _) = components(graph);
        (Cow::Owned(graph.subgraph(&order)), order)
    } else {
        (Cow::Borrowed(graph), (0..graph.len() as u32).collect())
    }
}

struct Dissection<'a> {
    depth: Option<&'a [u32]>,
    cancellation: &'a Cancellation,
    size: usize,
}

impl Dissection<'_> {
    /// Reorders `labels`, which name the vertices of `piece` in the whole graph.
    fn order(&self, piece: &Graph, labels: &mut [u32]) -> Result<()> {
        self.cancellation.check()?;
        if piece.len() <= LANES {
            return Ok(());
        }
        let (vertices, ends) = components(piece);
        if ends.len() > 1 {
            return self.order_parts(piece, labels, &vertices, &ends);
        }
        let corner = vertices[piece.len() - 1];
        let Some(cut) = (piece.len() > LEAF)
            .then(|| self.cut(piece, labels, corner))
            .flatten()
        else {
            permute(labels, &Metis::new(piece).order());
            return Ok(());
        };
        let (mut vertices, mut ends) = (Vec::with_capacity(piece.len()), Vec::new());
        for side in Side::ALL {
            vertices.extend(
                (0..)
                    .zip(&cut.sides)
                    .filter(|(_, own)| **own == side)
                    .map(|(vertex, _)| vertex),
            );
            ends.push(vertices.len());
        }
        self.order_parts(piece, labels, &vertices, &ends[..2])
    }

    /// Orders the parts of `vertices` that stop at `ends` independently, and what remains last.
    fn order_parts(
        &self,
        piece: &Graph,
        mut labels: &mut [u32],
        vertices: &[u32],
        ends: &[usize],
    ) -> Result<()> {
        permute(labels, vertices);
        let (mut start, mut parts) = (0, Vec::new());
        for &end in ends {
            let own = labels
                .split_off_mut(..end - start)
                .expect("parts lie within the piece");
            // The columns of one window are stored densely in any order.
            if own.len() > LANES {
                parts.push((&vertices[start..end], own));
            }
            start = end;
        }
        let graphs = piece.subgraphs(parts.iter().map(|part| part.0));
        graphs
            .into_par_iter()
            .zip(parts)
            .try_for_each(|(graph, (_, labels))| self.order(&graph, labels))
    }

    /// The cheapest cut of a connected piece, unless it is too dense to have one.
    fn cut(&self, piece: &Graph, labels: &[u32], corner: u32) -> Option<Cut> {
        let tries = if piece.len() * TOP_SHARE > self.size {
            TOP_TRIES
        } else {
            1
        };
        let (level, multilevel) = rayon::join(
            || self.level_cuts(piece, labels, corner),
            || Cut::new(Metis::new(piece).separator(tries)),
        );
        level
            .into_iter()
            .chain([multilevel])
            .min_by(Cut::by_cost)
            .filter(|cut| cut.cost.is_finite())
    }

    /// The cheapest cut between levels, as it is and refined.
    fn level_cuts(&self, piece: &Graph, labels: &[u32], corner: u32) -> Vec<Cut> {
        let mut levels = distances_from_corners(piece, corner, CORNERS);
        let depth = self.depth.map(|depth| {
            labels
                .iter()
                .map(|&label| depth[label as usize])
                .collect::<Vec<_>>()
        });
        // A piece can hold both ends of a long chain, and counting its levels would be slow.
        let is_compact = |depth: &Vec<u32>| {
            depth
                .iter()
                .all(|level| level.abs_diff(depth[0]) < piece.len() as u32)
        };
        levels.extend(depth.filter(is_compact));
        let best = levels
            .iter()
            .map(|levels| Cut::between(piece, levels))
            .min_by(Cut::by_cost);
        let Some(best) = best.filter(|cut| cut.cost.is_finite()) else {
            return Vec::new();
        };
        let refined = Cut::new(Metis::new(piece).refine(&best.sides));
        vec![best, refined]
    }
}

fn permute(labels: &mut [u32], order: &[u32]) {
    let permuted: Vec<u32> = order
        .iter()
        .map(|&vertex| labels[vertex as usize])
        .collect();
    labels.copy_from_slice(&permuted);
}
