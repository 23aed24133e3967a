//! An order and conditioning sets for scattered points.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rayon::prelude::*;

use super::tree::{Query, Tree};

/// An order in which each point is the furthest from all before it (Guinness, 2018). Early points
/// then span the region, so that later ones carry its long-range correlation.
pub(super) struct Order {
    /// The indices of the points, bar those that repeat an earlier one to within [`rounding`].
    pub points: Vec<usize>,
    /// The squared distance of each from those before it, which descends.
    pub gaps: Vec<f64>,
}

impl Order {
    /// The order does not depend on the one in which the `points` are given.
    pub fn new<const D: usize>(points: &[[f64; D]]) -> Self {
        let mut indices = Vec::from_iter(0..points.len());
        indices.sort_by(|&a, &b| points[a].partial_cmp(&points[b]).expect("they are finite"));
        indices.dedup_by_key(|index| points[*index]);
        let sorted = Vec::from_iter(indices.iter().map(|&index| points[index]));
        let (tree, rounding) = (Tree::new(&sorted), rounding(&sorted));
        // Squared distances are not negative, so their bits sort as they do.
        let mut distances = vec![f64::MAX; sorted.len()];
        let mut waiting: BinaryHeap<_> = (0..sorted.len())
            .map(|point| (f64::MAX.to_bits(), Reverse(point)))
            .collect();
        let (mut order, mut gaps) = (Vec::new(), Vec::new());
        while let Some((known, Reverse(point))) = waiting.pop() {
            let distance = distances[point];
            if distance.to_bits() != known {
                waiting.push((distance.to_bits(), Reverse(point)));
            } else if distance > rounding {
                order.push(indices[point]);
                gaps.push(distance);
                let query = Query {
                    centre: sorted[point],
                    before: sorted.len(),
                    reach: distance,
                };
                tree.search(query, |near, gap| {
                    distances[near] = distances[near].min(gap);
                    distance
                });
            }
        }
        Self {
            points: order,
            gaps,
        }
    }
}

/// The squared distance within which two of the `points` are one: a billionth of their extent, or
/// what printing to 15 digits loses.
pub(super) fn rounding<const D: usize>(points: &[[f64; D]]) -> f64 {
    let coordinates = points.iter().flat_map(|point| point.iter().zip(&points[0]));
    let lost = coordinates.map(|(x, first)| (1e-9 * (x - first).abs()).max(2e-14 * x.abs()));
    lost.fold(0.0, f64::max).powi(2)
}

/// For each point, up to `count` earlier ones, nearest first.
pub(super) fn nearest_earlier<const D: usize>(
    points: &[[f64; D]],
    count: usize,
) -> Vec<Vec<usize>> {
    let tree = Tree::new(points);
    let search = |(before, point)| {
        let nearest = tree.nearest(point, before, count);
        nearest.iter().map(|&(_, index)| index).collect()
    };
    let each = points.par_iter().enumerate().with_min_len(64);
    each.map(search).collect()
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
            let cells = std::collections::BTreeSet::from_iter(cells.iter().map(|&[x, y]| [x, y % width]));
            let points: Vec<_> = cells.iter().map(|cell| cell.map(f64::from)).collect();
            let gap = |a: usize, b: usize| squared_distance(&points[a], &points[b]) as u64;
            let (mut expected, mut left) = (Vec::new(), Vec::from_iter(0..points.len()));
            while let Some(place) = (0..left.len()).min_by_key(|&place| {
                Reverse(expected.iter().map(|&done| gap(done, left[place])).min())
            }) {
                expected.push(left.remove(place));
            }
            assert_eq!(Order::new(&points).points, expected);

            for (point, found) in nearest_earlier(&points, count).into_iter().enumerate() {
                let mut earlier = Vec::from_iter(0..point);
                earlier.sort_by_key(|&other| gap(other, point));
                assert_eq!(found, earlier[..count.min(point)]);
            }
        }
    }
}
