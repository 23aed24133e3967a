//! An order and conditioning sets for scattered points.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rayon::prelude::*;

use super::tree::{Query, Tree};

/// An order in which each point is the furthest from all before it (Guinness, 2018). Early points
/// then span the region, so that later ones carry its long-range correlation.
pub(super) fn order<const D: usize>(points: &[[f64; D]]) -> Vec<usize> {
    let tree = Tree::new(points);
    // Squared distances are not negative, so their bits sort as they do.
    let mut distances = vec![f64::MAX; points.len()];
    let mut waiting: BinaryHeap<_> = (0..points.len())
        .map(|point| (f64::MAX.to_bits(), Reverse(point)))
        .collect();
    let mut order = Vec::with_capacity(points.len());
    while let Some((known, Reverse(point))) = waiting.pop() {
        let distance = distances[point];
        if distance.to_bits() != known {
            waiting.push((distance.to_bits(), Reverse(point)));
            continue;
        }
        order.push(point);
        let query = Query {
            centre: points[point],
            before: points.len(),
            reach: distance,
        };
        tree.search(query, |near, gap| {
            distances[near] = distances[near].min(gap);
            distance
        });
    }
    order
}

/// For each point, up to `count` earlier ones, nearest first.
pub(super) fn nearest_earlier<const D: usize>(
    points: &[[f64; D]],
    count: usize,
) -> Vec<Vec<usize>> {
    let tree = Tree::new(points);
    let search = |nearest: &mut Vec<(f64, usize)>, (before, &centre)| {
        let query = Query {
            centre,
            before,
            reach: f64::INFINITY,
        };
        // Ties go to the earlier point, whatever the shape of the tree.
        tree.search(query, |index, distance| {
            let place = nearest.partition_point(|&other| other < (distance, index));
            nearest.insert(place, (distance, index));
            nearest.truncate(count);
            nearest.get(count - 1).map_or(f64::INFINITY, |last| last.0)
        });
        nearest.drain(..).map(|(_, index)| index).collect()
    };
    let each = points.par_iter().enumerate().with_min_len(64);
    each.map_init(Vec::new, search).collect()
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::proptest;

    use super::super::tree::squared_distance;
    use super::*;

    proptest! {
        /// Whole coordinates give many ties, and a `width` of 1 gives a line.
        #[test]
        fn the_order_and_the_neighbours_are_those_of_a_full_search(
            cells in vec([0..40, 0..40], 0..120),
            width in 1..40,
            count in 1..20usize,
        ) {
            let points: Vec<_> = cells.iter().map(|&[x, y]| [x, y % width].map(f64::from)).collect();
            let gap = |a: usize, b: usize| squared_distance(&points[a], &points[b]) as u64;
            let (mut expected, mut left) = (Vec::new(), Vec::from_iter(0..points.len()));
            while let Some(place) = (0..left.len()).min_by_key(|&place| {
                Reverse(expected.iter().map(|&done| gap(done, left[place])).min())
            }) {
                expected.push(left.remove(place));
            }
            assert_eq!(order(&points), expected);

            for (point, found) in nearest_earlier(&points, count).into_iter().enumerate() {
                let mut earlier = Vec::from_iter(0..point);
                earlier.sort_by_key(|&other| gap(other, point));
                assert_eq!(found, earlier[..count.min(point)]);
            }
        }
    }
}
