//! An order and conditioning sets for scattered points.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rayon::prelude::*;
use rstar::primitives::GeomWithData;
use rstar::{PointDistance, RTree};

/// An order in which each point is the furthest from all before it (Guinness, 2018). Early points
/// then span the region, so that later ones carry its long-range correlation.
pub(super) fn order<const D: usize>(points: &[[f64; D]]) -> Vec<usize> {
    let tree = tree(points);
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
        for near in tree.locate_within_distance(points[point], distance) {
            distances[near.data] = distances[near.data].min(near.distance_2(&points[point]));
        }
    }
    order
}

/// For each point, up to `count` earlier ones, nearest first.
pub(super) fn nearest_earlier<const D: usize>(
    points: &[[f64; D]],
    count: usize,
) -> Vec<Vec<usize>> {
    let mut all = Vec::with_capacity(points.len());
    while all.len() < points.len() {
        // At least half of this tree's points are earlier than each that searches it.
        let end = points.len().min(2 * all.len() + 1);
        let tree = tree(&points[..end]);
        all.par_extend((all.len()..end).into_par_iter().map(|point| {
            let mut nearest: Vec<(u64, usize)> = Vec::new();
            for (near, distance) in tree.nearest_neighbor_iter_with_distance_2(points[point]) {
                if nearest
                    .get(count - 1)
                    .is_some_and(|last| last.0 < distance.to_bits())
                {
                    break;
                }
                nearest.extend((near.data < point).then_some((distance.to_bits(), near.data)));
            }
            // Ties go to the earlier point, whatever the shape of the tree.
            nearest.sort_unstable();
            nearest.iter().take(count).map(|near| near.1).collect()
        }));
    }
    all
}

fn tree<const D: usize>(points: &[[f64; D]]) -> RTree<GeomWithData<[f64; D], usize>> {
    RTree::bulk_load(
        points
            .iter()
            .enumerate()
            .map(|(index, &point)| GeomWithData::new(point, index))
            .collect(),
    )
}
