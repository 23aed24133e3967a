//! Putting parents before their children.

use std::ops::Range;

use rayon::prelude::*;

use super::rows::Record;
use super::{BATCH, fetch};

/// Rows that lead back to the first, each being a parent of the next.
pub(super) struct Cycle(pub Vec<usize>);

/// A chain is fetched two to this power links ahead of the peeling.
const DOUBLINGS: usize = 3;

/// What peeling needs of a row, held together so that a link of a chain costs one cache miss.
struct Vertex {
    children_left: u32,
    first_parent: u32,
    /// A far ancestor by first parents, which will soon be needed if this row is in a chain.
    ancestor: u32,
    parents_start: u32,
    parent_count: u32,
}

fn vertices(records: &[Record], parents: &[u32]) -> Vec<Vertex> {
    let first_parent = |record: &Record| parents[record.parents()].first().copied().unwrap_or(0);
    let mut ancestors: Vec<u32> = records.par_iter().map(first_parent).collect();
    for _ in 0..DOUBLINGS {
        ancestors = ancestors
            .par_iter()
            .map(|&row| ancestors[row as usize])
            .collect();
    }
    let vertex = |(record, ancestor): (&Record, u32)| Vertex {
        children_left: 0,
        first_parent: first_parent(record),
        ancestor,
        parents_start: record.parents_start,
        parent_count: record.parent_count,
    };
    let mut vertices: Vec<_> = records.par_iter().zip(ancestors).map(vertex).collect();
    for &parent in parents {
        vertices[parent as usize].children_left += 1;
    }
    vertices
}

impl Vertex {
    fn other_parents(&self) -> Range<usize> {
        let end = self.parents_start + self.parent_count;
        end.min(self.parents_start + 1) as usize..end as usize
    }
}

/// The rows in an order with parents first: the file's own order, if that is one.
///
/// Otherwise rows are peeled off from the childless end (Kahn, 1962). That goes layer by layer, so
/// it recovers the time order of a shuffled space-time model, which is often good to eliminate in.
pub(super) fn parents_first(records: &[Record], parents: &[u32]) -> Result<Vec<u32>, Cycle> {
    let rows = 0..records.len() as u32;
    let parents_of = |row: u32| &parents[records[row as usize].parents()];
    let follows_parents = |row| parents_of(row).iter().all(|&parent| parent < row);
    if rows.clone().into_par_iter().all(follows_parents) {
        return Ok(rows.collect());
    }

    let mut vertices = vertices(records, parents);
    let mut order = Vec::with_capacity(records.len());
    order.extend(
        rows.rev()
            .filter(|&row| vertices[row as usize].children_left == 0),
    );
    let (mut peeled, mut released) = (0, Vec::new());
    while peeled < order.len() {
        let batch = &order[peeled..order.len().min(peeled + BATCH)];
        peeled += batch.len();
        for &row in batch {
            let vertex = &vertices[row as usize];
            if batch.len() < BATCH {
                fetch([vertices[vertex.ancestor as usize].children_left]);
            }
            released.extend(parents[vertex.other_parents()].iter().rev());
            released.extend((vertex.parent_count > 0).then_some(vertex.first_parent));
        }
        for parent in released.drain(..) {
            let children_left = &mut vertices[parent as usize].children_left;
            *children_left -= 1;
            if *children_left == 0 {
                order.push(parent);
            }
        }
    }
    if order.len() < records.len() {
        return Err(find_cycle(records, parents, &vertices));
    }
    order.reverse();
    Ok(order)
}

/// Every row that was not peeled off has such a child, so a walk down them must come to circle.
fn find_cycle(records: &[Record], parents: &[u32], vertices: &[Vertex]) -> Cycle {
    let mut child = vec![0; records.len()];
    let mut start = 0;
    for row in (0..records.len()).filter(|&row| vertices[row].children_left > 0) {
        start = row;
        for &parent in &parents[records[row].parents()] {
            child[parent as usize] = row as u32;
        }
    }
    let step = |row: usize| child[row] as usize;
    let on_cycle = (0..records.len()).fold(start, |row, _| step(row));
    let next = |&row: &usize| Some(step(row)).filter(|&next| next != on_cycle);
    let mut cycle: Vec<_> = std::iter::successors(Some(on_cycle), next).collect();
    let earliest = (0..cycle.len()).min_by_key(|&at| cycle[at]);
    cycle.rotate_left(earliest.unwrap_or(0));
    Cycle(cycle)
}
