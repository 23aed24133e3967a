//! Orders that take a vertex of least degree next.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::sparse::SymbolicSparseColMatRef;
use faer::sparse::linalg::amd;
use gdag_sparse::{Graph, Result, Settings};

use crate::bits;

/// From one edge in so many pairs, rows of bits are quicker than lists.
const DENSE: usize = 16;

/// The bytes per vertex and per edge end that either method takes.
const VERTEX_BYTES: usize = 144;
const END_BYTES: usize = 32;

/// Minimum degree: exact on a dense graph, and otherwise approximate (Amestoy, Davis and Duff,
/// 1996), by faer.
pub fn minimum_degree(graph: &Graph, settings: &Settings) -> Result<Vec<u32>> {
    let (size, ends) = (graph.len(), graph.adjacency().indices().len());
    let is_dense = ends * DENSE > size * size;
    let bytes = VERTEX_BYTES * size + if is_dense { END_BYTES / 4 } else { END_BYTES } * ends;
    let what = || format!("ordering {size} variables by minimum degree");
    settings.memory.check(bytes as u64, what)?;
    settings.cancellation.check()?;
    if is_dense {
        let mut order: Vec<u32> = (0..size as u32).collect();
        bits::reorder(graph, &mut order);
        return Ok(order);
    }
    // Transposing sorts the lists. faer's workspace can outgrow 32-bit indices.
    let sorted = graph.adjacency().transpose(size);
    let neighbours: Vec<usize> = sorted
        .indices()
        .iter()
        .map(|&vertex| vertex as usize)
        .collect();
    let pattern =
        SymbolicSparseColMatRef::new_checked(size, size, sorted.starts(), None, &neighbours);
    let (mut order, mut inverse) = (vec![0; size], vec![0; size]);
    let mut scratch = MemBuffer::new(amd::order_scratch::<usize>(size, neighbours.len()));
    amd::order(
        &mut order,
        &mut inverse,
        pattern,
        amd::Control::default(),
        MemStack::new(&mut scratch),
    )
    .expect("a graph's entries fit in 64 bits");
    Ok(order.into_iter().map(|vertex| vertex as u32).collect())
}
