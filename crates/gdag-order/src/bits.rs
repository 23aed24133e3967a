//! Exact minimum degree, for a dense graph or a small piece of a sparse one.
//!
//! A piece's *halo* is its neighbours in the separators around it. They are eliminated later, but
//! count towards each degree (Pellegrini, Roman and Amestoy, 2000). The filled graph is held as
//! rows of bits.

use gdag_sparse::{Graph, NONE, vectorised};

const BITS: usize = u64::BITS as usize;

/// Reorders `vertices`, which are a piece of `graph`.
pub fn reorder(graph: &Graph, vertices: &mut [u32]) {
    let (mut rows, words) = rows_of_bits(graph, vertices);
    let labels = vertices.to_vec();
    let order = vectorised(
        #[inline(always)]
        || eliminate(&mut rows, words),
    );
    for (vertex, local) in vertices.iter_mut().zip(order) {
        *vertex = labels[local];
    }
}

/// For each vertex, so many words that mark itself and its neighbours. The piece is numbered first,
/// and then its halo.
fn rows_of_bits(graph: &Graph, vertices: &[u32]) -> (Vec<u64>, usize) {
    let ends: usize = vertices
        .iter()
        .map(|&vertex| graph.neighbours(vertex).len())
        .sum();
    // A table of all the graph's vertices would be too large to fill for each piece.
    let mut table = vec![
        (NONE, 0);
        (ends + vertices.len() + 1)
            .min(2 * graph.len())
            .next_power_of_two()
    ];
    let (mask, mut count) = (table.len() - 1, 0);
    let mut number = |vertex: u32| {
        let mut slot =
            (u64::from(vertex).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as usize & mask;
        while table[slot].0 != vertex {
            if table[slot].0 == NONE {
                table[slot] = (vertex, count);
                count += 1;
            } else {
                slot = (slot + 1) & mask;
            }
        }
        table[slot].1
    };
    vertices.iter().for_each(|&vertex| _ = number(vertex));
    let mut columns = Vec::with_capacity(ends);
    for &vertex in vertices {
        columns.extend(graph.neighbours(vertex).iter().map(|&other| number(other)));
    }
    let words = (count as usize).div_ceil(BITS);
    let (mut rows, mut columns) = (vec![0; vertices.len() * words], columns.into_iter());
    for ((row, &vertex), own) in rows.chunks_mut(words).zip(vertices).zip(0..) {
        for column in columns
            .by_ref()
            .take(graph.neighbours(vertex).len())
            .chain([own])
        {
            row[column as usize / BITS] |= 1 << (column as usize % BITS);
        }
    }
    (rows, words)
}

#[inline(always)]
fn eliminate(rows: &mut [u64], words: usize) -> Vec<usize> {
    let size = rows.len() / words;
    // The least key has the least degree, and names its vertex.
    let key = |degree: u32, vertex: usize| u64::from(degree) << 32 | vertex as u64;
    let mut keys = Vec::with_capacity(size);
    for (vertex, row) in rows.chunks(words).enumerate() {
        keys.push(key(row.iter().map(|word| word.count_ones()).sum(), vertex));
    }
    let (mut order, mut remaining) = (Vec::with_capacity(size), vec![u64::MAX; words]);
    let (mut pivot_row, mut neighbours) = (vec![0; words], Vec::with_capacity(size));
    while order.len() < size {
        let mut least = u64::MAX;
        for &key in &keys {
            least = least.min(key);
        }
        let (degree, pivot) = ((least >> 32) as u32, least as u32 as usize);
        pivot_row.copy_from_slice(&rows[pivot * words..][..words]);
        neighbours.clear();
        for (index, &word) in pivot_row[..size.div_ceil(BITS)].iter().enumerate() {
            let mut word = word & remaining[index];
            while word != 0 && index * BITS + (word.trailing_zeros() as usize) < size {
                neighbours.push(index * BITS + word.trailing_zeros() as usize);
                word &= word - 1;
            }
        }
        // The neighbours become a clique. Those with no others are eliminated with the pivot.
        let first = order.len();
        for &vertex in &neighbours {
            let mut count = 0;
            for ((word, added), kept) in rows[vertex * words..]
                .iter_mut()
                .zip(&pivot_row)
                .zip(&remaining)
            {
                *word = (*word | added) & kept;
                count += word.count_ones();
            }
            keys[vertex] = key(count, vertex);
            if count == degree {
                order.push(vertex);
            }
        }
        let place = order[first..].iter().position(|&vertex| vertex == pivot);
        order.swap(
            first,
            first + place.expect("the pivot has no other neighbours"),
        );
        for &vertex in &neighbours {
            keys[vertex] -= key((order.len() - first) as u32, 0);
        }
        for &vertex in &order[first..] {
            keys[vertex] = u64::MAX;
            remaining[vertex / BITS] &= !(1 << (vertex % BITS));
        }
    }
    order
}
