//! A k-d tree that halves each box across its longest side (Friedman, Bentley and Finkel, 1977).
//!
//! Trees that take the axes in turn, as R-trees do when loaded in bulk, search points on a line or
//! a strip in far more than logarithmic time. This one can also pass over all later points.

use std::ops::Range;

/// The most points in a box that is not halved.
const LEAF: usize = 12;

pub(super) struct Tree<const D: usize> {
    /// Each point with its index. Those of any box are consecutive.
    points: Vec<([f64; D], usize)>,
    /// The halves of box `k` are `2k + 1` and `2k + 2`.
    boxes: Vec<Bounds<D>>,
}

#[derive(Clone, Copy)]
struct Bounds<const D: usize> {
    lower: [f64; D],
    upper: [f64; D],
    least_index: usize,
}

/// The points with an index `before` this one, and a squared distance from `centre` up to `reach`.
pub(super) struct Query<const D: usize> {
    pub centre: [f64; D],
    pub before: usize,
    pub reach: f64,
}

impl<const D: usize> Tree<D> {
    pub fn new(points: &[[f64; D]]) -> Self {
        let leaves = points.len().div_ceil(LEAF).next_power_of_two();
        let mut tree = Self {
            points: points.iter().copied().zip(0..).collect(),
            boxes: vec![Bounds::EMPTY; 2 * leaves - 1],
        };
        tree.split(0, 0..points.len());
        tree
    }

    fn split(&mut self, number: usize, range: Range<usize>) {
        let points = &mut self.points[range.clone()];
        let bounds = points.iter().fold(Bounds::EMPTY, Bounds::with);
        self.boxes[number] = bounds;
        if points.len() > LEAF {
            let side = |axis: usize| bounds.upper[axis] - bounds.lower[axis];
            let axis = (0..D).fold(0, |a, b| if side(b) > side(a) { b } else { a });
            points.select_nth_unstable_by(range.len() / 2, |a, b| a.0[axis].total_cmp(&b.0[axis]));
            for (number, range) in halves(number, range) {
                self.split(number, range);
            }
        }
    }

    /// Gives `visit` the index and squared distance of each point found, nearer boxes first. It
    /// returns the reach from then on.
    pub fn search(&self, mut query: Query<D>, mut visit: impl FnMut(usize, f64) -> f64) {
        self.descend(0, 0..self.points.len(), &mut query, &mut visit);
    }

    /// The squared distances and indices of the `count` points `before` an index that are nearest
    /// to `centre`, nearest first. Ties go to the earlier point, whatever the shape of the tree.
    pub fn nearest(&self, centre: &[f64; D], before: usize, count: usize) -> Vec<(f64, usize)> {
        let mut nearest = Vec::with_capacity(count + 1);
        let query = Query {
            centre: *centre,
            before,
            reach: f64::INFINITY,
        };
        self.search(query, |index, distance| {
            let place = nearest.partition_point(|&other| other < (distance, index));
            nearest.insert(place, (distance, index));
            nearest.truncate(count);
            nearest.get(count - 1).map_or(f64::INFINITY, |last| last.0)
        });
        nearest
    }

    fn descend(
        &self,
        number: usize,
        range: Range<usize>,
        query: &mut Query<D>,
        visit: &mut impl FnMut(usize, f64) -> f64,
    ) {
        if range.len() <= LEAF {
            for (point, index) in &self.points[range] {
                let distance = squared_distance(point, &query.centre);
                if *index < query.before && distance <= query.reach {
                    query.reach = visit(*index, distance);
                }
            }
            return;
        }
        let mut halves = halves(number, range)
            .map(|(number, range)| (self.boxes[number].gap(&query.centre), number, range));
        if halves[1].0 < halves[0].0 {
            halves.swap(0, 1);
        }
        for (gap, number, range) in halves {
            if gap <= query.reach && self.boxes[number].least_index < query.before {
                self.descend(number, range, query, visit);
            }
        }
    }
}

fn halves(number: usize, range: Range<usize>) -> [(usize, Range<usize>); 2] {
    let middle = range.start + range.len() / 2;
    [
        (2 * number + 1, range.start..middle),
        (2 * number + 2, middle..range.end),
    ]
}

impl<const D: usize> Bounds<D> {
    const EMPTY: Self = Self {
        lower: [f64::INFINITY; D],
        upper: [f64::NEG_INFINITY; D],
        least_index: usize::MAX,
    };

    fn with(self, (point, index): &([f64; D], usize)) -> Self {
        Self {
            lower: std::array::from_fn(|axis| self.lower[axis].min(point[axis])),
            upper: std::array::from_fn(|axis| self.upper[axis].max(point[axis])),
            least_index: self.least_index.min(*index),
        }
    }

    /// The squared distance to the box. Even as rounded, no point inside is nearer.
    fn gap(&self, point: &[f64; D]) -> f64 {
        let nearest = |axis: usize| point[axis].max(self.lower[axis]).min(self.upper[axis]);
        squared_distance(&std::array::from_fn(nearest), point)
    }
}

pub(super) fn squared_distance<const D: usize>(a: &[f64; D], b: &[f64; D]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum()
}
