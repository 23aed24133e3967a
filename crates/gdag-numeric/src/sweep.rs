//! The best sweep along a graph, priced by its front alone. For a series that is all the ordering.

use gdag_order::{cuthill_mckee, front_sizes, sections};
use gdag_sparse::{Graph, Permutation};
use gdag_symbolic::Elimination;

/// An order within this factor of the least time is not worth a search for another.
const GOOD_ENOUGH: f64 = 1.02;

pub struct Sweep {
    order: Permutation,
    /// Bounds on the work of all columns, in a section with a free end and in an inner one, which
    /// carries a second front along.
    outer_work: f64,
    inner_work: f64,
    /// Whether no order can be much better.
    pub is_good_enough: bool,
}

impl Sweep {
    /// The model's own order, or one from a search if that is better.
    pub fn new(graph: &Graph) -> Self {
        let own = Self::along(graph, (0..graph.len() as u32).collect());
        if own.is_good_enough {
            return own;
        }
        let searched = Self::along(graph, cuthill_mckee(graph));
        std::cmp::min_by(own, searched, |a, b| a.outer_work.total_cmp(&b.outer_work))
    }

    fn along(graph: &Graph, order: Vec<u32>) -> Self {
        let order = Permutation::from_order(order);
        let (mut outer_work, mut inner_work) = (0.0, 0.0);
        for front in front_sizes(graph, &order).map(f64::from) {
            outer_work += Elimination::column_time(1.0 + front);
            inner_work += Elimination::column_time(1.0 + 2.0 * front);
        }
        Self {
            is_good_enough: outer_work <= GOOD_ENOUGH * Elimination::least_time(graph),
            order,
            outer_work,
            inner_work,
        }
    }

    /// About the time that `workers` would take, in flops.
    pub fn time(&self, workers: usize) -> f64 {
        self.best_sections(workers).1
    }

    /// The sweep, cut into the sections that suit so many `workers`.
    pub fn order(&self, graph: &Graph, workers: usize) -> Vec<u32> {
        sections(graph, &self.order, self.best_sections(workers).0)
    }

    /// Two sections, or two for each worker, whichever is quicker, and their time.
    fn best_sections(&self, workers: usize) -> (usize, f64) {
        let shares = workers.max(1) as f64;
        let two = self.outer_work / shares.min(2.0);
        let many = (self.outer_work + (shares - 1.0) * self.inner_work) / shares / shares;
        if many < two && workers > 2 {
            (workers.saturating_mul(2), many)
        } else {
            (2, two)
        }
    }
}
