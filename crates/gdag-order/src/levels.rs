//! Vertex separators from level sets.
//!
//! The levels of a breadth-first search from a corner are the planes along which a stencil is
//! thinnest. They are often oblique, and a multilevel method then misses them. They also remain
//! planes in each part of the graph, so they serve as coordinates for many cuts.

use gdag_sparse::{Graph, LANES, Lanes, NONE, vectorised};

use crate::cut::{Cut, Side, cost};
use crate::search::search;

/// A vertex's level along each of several directions, which are enough for a box.
pub type Coordinates = Lanes<u32>;

/// The distances from corners of a connected graph, each as far as can be from the earlier ones.
/// The last coordinate is the `depth` instead, if that is given.
pub fn coordinates(graph: &Graph, first: u32, depth: Option<Vec<u32>>) -> Vec<Coordinates> {
    let mut coordinates = vec![[0; LANES]; graph.len()];
    let (mut nearest, mut distance) = (vec![NONE; graph.len()], vec![NONE; graph.len()]);
    let (mut corner, mut order) = (first, Vec::with_capacity(graph.len()));
    for direction in 0..LANES - usize::from(depth.is_some()) {
        order.clear();
        search(graph, corner, &mut distance, &mut order);
        // Of equally distant vertices, that with the fewest neighbours is most like a corner.
        let mut most_remote = (0, 0);
        for (vertex, own) in coordinates.iter_mut().enumerate() {
            own[direction] = std::mem::replace(&mut distance[vertex], NONE);
            nearest[vertex] = nearest[vertex].min(own[direction]);
            let remoteness = (nearest[vertex], !graph.neighbours(vertex as u32).len());
            if remoteness >= most_remote {
                (most_remote, corner) = (remoteness, vertex as u32);
            }
        }
    }
    for (own, depth) in coordinates.iter_mut().zip(depth.into_iter().flatten()) {
        own[LANES - 1] = depth;
    }
    coordinates
}

/// The cheapest cut between two consecutive levels of any coordinate.
pub fn cut(graph: &Graph, coordinates: &[Coordinates]) -> Option<Cut> {
    let (lowest, counts) = count_levels(graph, coordinates);
    let (mut best, size) = ((f64::INFINITY, None), graph.len() as u32);
    for direction in 0..LANES {
        let (mut below, mut left) = (0, 0);
        for (level, [at_level, at_reach]) in (lowest[direction]..).zip(&counts) {
            (below, left) = (below + at_level[direction], left + at_reach[direction]);
            let sizes = [left, size - below, below - left];
            if cost(sizes) < best.0 {
                best = (cost(sizes), Some((direction, level, sizes)));
            }
        }
    }
    let (direction, level, sizes) = best.1?;
    let side_of = |own: &Coordinates| match own[direction] > level {
        true => Side::Right,
        false => Side::Left,
    };
    let mut sides: Vec<Side> = coordinates.iter().map(side_of).collect();
    for (vertex, neighbours) in graph.adjacency().iter().enumerate() {
        let is_right = |&other: &u32| sides[other as usize] == Side::Right;
        if sides[vertex] == Side::Left && neighbours.iter().any(is_right) {
            sides[vertex] = Side::Separator;
        }
    }
    Some(Cut { sides, sizes })
}

/// The lowest level in each direction and, from there up, how many vertices have each level and
/// each *reach*: the highest level among itself and its neighbours. A vertex is in the separator of
/// every cut from its level up to its reach.
fn count_levels(graph: &Graph, all: &[Coordinates]) -> (Coordinates, Vec<[Coordinates; 2]>) {
    vectorised(
        #[inline(always)]
        || {
            let (mut lowest, mut highest) = ([NONE; LANES], [0; LANES]);
            for &own in all {
                lowest = each(lowest, own, u32::min);
                highest = each(highest, own, u32::max);
            }
            // A depth can jump, and counting all the levels between would be slow.
            let ranges = each(highest, lowest, u32::wrapping_sub);
            let last = ranges.into_iter().fold(0, u32::max).min(all.len() as u32);
            let mut counts = vec![[[0; LANES]; 2]; last as usize + 1];
            for (neighbours, &own) in graph.adjacency().iter().zip(all) {
                let mut reach = own;
                for &other in neighbours {
                    reach = each(reach, all[other as usize], u32::max);
                }
                for (kind, levels) in [own, reach].into_iter().enumerate() {
                    let levels = each(levels, lowest, |level, lowest| last.min(level - lowest));
                    for (direction, level) in levels.into_iter().enumerate() {
                        counts[level as usize][kind][direction] += 1;
                    }
                }
            }
            (lowest, counts)
        },
    )
}

#[inline(always)]
fn each(mut a: Coordinates, b: Coordinates, combine: impl Fn(u32, u32) -> u32) -> Coordinates {
    for direction in 0..LANES {
        a[direction] = combine(a[direction], b[direction]);
    }
    a
}
