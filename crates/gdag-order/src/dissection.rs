//! Nested dissection (George, 1973): order a separator last, and its two sides in the same way.

use std::borrow::Cow;

use gdag_sparse::{Graph, LANES, Pattern, Result, Settings, parallel};

use crate::bits;
use crate::minimum_degree::minimum_degree;
use crate::search::components;
use crate::separator::Separators;

/// Pieces up to this size are finished by minimum degree.
const LEAF: usize = 64;

/// The bytes per vertex and per edge end that a dissection takes at its peak.
const VERTEX_BYTES: usize = 192;
const END_BYTES: usize = 48;

/// A numbering is scattered if the ends of an edge are this far apart on average.
const SCATTERED: u64 = 16_384;

/// Nested dissection, taking each separator from level sets or from a multilevel search, whichever
/// is better. `depth` is a further source of levels, such as time.
pub fn dissection(graph: &Graph, depth: Option<&[u32]>, settings: &Settings) -> Result<Vec<u32>> {
    let bytes = VERTEX_BYTES * graph.len() + END_BYTES * graph.adjacency().indices().len();
    let what = || format!("ordering {} variables by dissection", graph.len());
    settings.memory.check(bytes as u64, what)?;
    let (piece, mut order) = with_near_neighbours(graph);
    let dissection = Dissection {
        graph,
        depth,
        settings,
    };
    dissection.order(piece, &mut order, Separators::new(graph.len()))?;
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
    graph: &'a Graph,
    depth: Option<&'a [u32]>,
    settings: &'a Settings,
}

impl Dissection<'_> {
    /// Reorders `labels`, which name the vertices of `piece` in the whole graph.
    fn order(
        &self,
        piece: Cow<'_, Graph>,
        labels: &mut [u32],
        mut separators: Separators,
    ) -> Result<()> {
        self.settings.cancellation.check()?;
        let (mut vertices, mut ends) = components(&piece);
        if ends.len() == 1 && piece.len() > LEAF {
            let of_piece = |all: &[u32]| labels.iter().map(|&label| all[label as usize]).collect();
            let (corner, depth) = (vertices[piece.len() - 1], &|| self.depth.map(of_piece));
            let Some(cut) = separators.cut(&piece, corner, depth) else {
                permute(labels, &minimum_degree(&piece, self.settings)?);
                return Ok(());
            };
            let sides = Pattern::from_pairs(3, cut.sides.iter().map(|&side| side as u32).zip(0..));
            (vertices, ends) = (sides.indices().to_vec(), sides.starts()[1..3].to_vec());
        }
        permute(labels, &vertices);
        let (mut parts, mut own_labels, mut leaves) = (Vec::new(), Vec::new(), Vec::new());
        let (mut start, mut rest) = (0, labels);
        for end in ends {
            let own;
            (own, rest) = rest.split_at_mut(end - start);
            if own.len() > LEAF {
                parts.push(&vertices[start..end]);
                own_labels.push((own, separators.for_part(&vertices[start..end])));
            } else if own.len() > LANES {
                // Fewer columns are one window, which is stored densely in any order.
                leaves.push(own);
            }
            start = end;
        }
        let parts = piece.subgraphs(&parts).into_iter().zip(own_labels);
        drop((piece, vertices, separators));
        parallel::for_each(leaves.into_iter(), |leaf| bits::reorder(self.graph, leaf));
        let outcomes = parallel::map(parts, |(graph, (labels, separators))| {
            self.order(Cow::Owned(graph), labels, separators)
        });
        outcomes.into_iter().collect()
    }
}

fn permute(labels: &mut [u32], order: &[u32]) {
    let permuted: Vec<u32> = order
        .iter()
        .map(|&vertex| labels[vertex as usize])
        .collect();
    labels.copy_from_slice(&permuted);
}
