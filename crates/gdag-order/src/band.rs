//! Orders that sweep along a long, thin graph such as a time series.

use gdag_sparse::{Graph, NONE, Permutation};

use crate::search::{components, search};

/// A sweep from one end of each component to the other (Cuthill and McKee, 1969).
pub fn cuthill_mckee(graph: &Graph) -> Vec<u32> {
    let (vertices, ends) = components(graph);
    let mut distance = vec![NONE; graph.len()];
    let mut order = Vec::with_capacity(graph.len());
    for end in ends {
        search(graph, vertices[end - 1], &mut distance, &mut order);
    }
    order
}

/// How many later vertices have a neighbour at or before each position of a `sweep`. That bounds the
/// entries below the diagonal in each column of the factor, and in a band it is their number.
pub fn front_sizes(graph: &Graph, sweep: &Permutation) -> impl Iterator<Item = u32> + use<> {
    let mut entering = vec![0; graph.len()];
    for (neighbours, &own) in graph.adjacency().iter().zip(sweep.new_of_old()) {
        let positions = neighbours
            .iter()
            .map(|&other| sweep.new_of_old()[other as usize]);
        entering[positions.fold(own, u32::min) as usize] += 1;
    }
    entering.into_iter().scan(0, |front, entering| {
        *front = *front + entering - 1;
        Some(*front)
    })
}

/// Cuts a `sweep` into `count` sections that can be eliminated at the same time.
///
/// The first and last sections are eliminated from their free ends, so two sections cost no more
/// than one. Each inner section carries a cut along, which takes up to four times the flops.
pub fn sections(graph: &Graph, sweep: &Permutation, count: usize) -> Vec<u32> {
    let length = graph.len().div_ceil(count.max(1)).max(1);
    let (mut order, mut cuts) = (Vec::with_capacity(graph.len()), Vec::new());
    let mut last_start = 0;
    for (section, vertices) in sweep.old_of_new().chunks(length).enumerate() {
        last_start = order.len();
        let earlier =
            |&other: &u32| (sweep.new_of_old()[other as usize] as usize) < section * length;
        for &vertex in vertices {
            if graph.neighbours(vertex).iter().any(earlier) {
                cuts.push((section.trailing_zeros(), vertex));
            } else {
                order.push(vertex);
            }
        }
    }
    if last_start > 0 {
        order[last_start..].reverse();
    }
    // Every other cut first, and so on: a balanced tree.
    cuts.sort_by_key(|&(level, _)| level);
    order.extend(cuts.iter().map(|&(_, vertex)| vertex));
    order
}
