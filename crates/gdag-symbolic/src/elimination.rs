//! The elimination tree and the column counts of an order.

use std::num::Wrapping;

use gdag_sparse::{Graph, NONE, Permutation};

use crate::work;

/// A column can keep one more worker busy for each so many of its entries.
const ENTRIES_PER_WORKER: u32 = 128;

/// The shape of the Cholesky factor under an order, found without forming its pattern.
#[derive(Clone, Debug)]
pub struct Elimination {
    /// An equivalent order in which every subtree is contiguous. It numbers the other fields.
    pub(crate) order: Permutation,
    pub(crate) parent: Vec<u32>,
    pub(crate) counts: Vec<u32>,
    work: f64,
    critical_path: f64,
}

impl Elimination {
    /// Eliminates the vertices of `graph` in `order`.
    pub fn new(graph: &Graph, mut order: Permutation) -> Self {
        let mut parent = elimination_tree(graph, &order);
        let position = postorder(&parent);
        if (0..).zip(&position).any(|(old, &new)| new != old) {
            let (mut columns, old_parent) = (vec![0; parent.len()], parent.clone());
            for ((old, &new), above) in (0..).zip(&position).zip(old_parent) {
                columns[new as usize] = old;
                parent[new as usize] = position.get(above as usize).copied().unwrap_or(NONE);
            }
            order = order.then(columns);
        }
        drop(position);
        let counts = column_counts(graph, &order, &parent);
        let (work, critical_path) = work_and_critical_path(&parent, &counts);
        Self {
            order,
            parent,
            counts,
            work,
            critical_path,
        }
    }

    /// The order, rearranged without changing the fill so that every subtree is contiguous.
    pub fn order(&self) -> &Permutation {
        &self.order
    }

    /// The number of nonzeros in each column, with the diagonal.
    pub fn counts(&self) -> &[u32] {
        &self.counts
    }

    /// The number of nonzeros of the factor.
    pub fn entries(&self) -> u64 {
        self.counts.iter().map(|&count| u64::from(count)).sum()
    }

    /// The floating-point operations of a factorisation.
    pub fn flops(&self) -> u64 {
        self.counts
            .iter()
            .fold(0, |sum, &count| sum.saturating_add(u64::from(count).pow(2)))
    }

    /// The time that `workers` would take, in flops: their share of the work, or the critical path.
    pub fn parallel_time(&self, workers: usize) -> f64 {
        self.critical_path.max(self.work / workers.max(1) as f64)
    }

    /// The time on one worker of a column with `count` entries.
    #[inline]
    pub fn column_time(count: f64) -> f64 {
        work::column(count)
    }

    /// A time that no order of `graph` can better on one worker: that of equal columns without fill.
    pub fn least_time(graph: &Graph) -> f64 {
        let (columns, ends) = (graph.len() as f64, graph.adjacency().indices().len() as f64);
        columns * work::column(1.0 + ends / 2.0 / columns.max(1.0))
    }
}

fn work_and_critical_path(parent: &[u32], counts: &[u32]) -> (f64, f64) {
    // The finished subtrees whose parent is yet to come. In a postorder they form a stack.
    let mut waiting: Vec<(u32, f64)> = Vec::new();
    let (mut total, mut longest) = (0.0, 0.0);
    for (column, (&count, &parent)) in (0..).zip(counts.iter().zip(parent)) {
        let work = work::column(count.into());
        let mut done = 0.0;
        while let Some((_, child)) = waiting.pop_if(|waiting| waiting.0 == column) {
            done = child.max(done);
        }
        done += work / f64::from((count / ENTRIES_PER_WORKER).max(1));
        total += work;
        match parent {
            NONE => longest = done.max(longest),
            _ => waiting.push((parent, done)),
        }
    }
    (total, longest)
}

fn neighbours<'a>(
    graph: &'a Graph,
    order: &'a Permutation,
    column: u32,
) -> impl Iterator<Item = u32> + 'a {
    let neighbours = graph.neighbours(order.old_of_new()[column as usize]);
    neighbours
        .iter()
        .map(|&vertex| order.new_of_old()[vertex as usize])
}

/// The parent of each column: its first subdiagonal nonzero in `L` (Liu, 1990).
fn elimination_tree(graph: &Graph, order: &Permutation) -> Vec<u32> {
    let mut parent = vec![NONE; graph.len()];
    // Disjoint sets, each represented by the root of a finished subtree.
    let mut link: Vec<u32> = (0..graph.len() as u32).collect();
    for row in 0..graph.len() as u32 {
        for column in neighbours(graph, order, row).filter(|&column| column < row) {
            let root = find_root(&mut link, column);
            if root != row {
                parent[root as usize] = row;
                link[root as usize] = row;
            }
        }
    }
    parent
}

fn find_root(link: &mut [u32], mut node: u32) -> u32 {
    while link[node as usize] != node {
        link[node as usize] = link[link[node as usize] as usize]; // Halve the path for later searches.
        node = link[node as usize];
    }
    node
}

/// The position of each node when it follows its subtree, with siblings in their present order.
fn postorder(parent: &[u32]) -> Vec<u32> {
    // One more node stands above all roots.
    let above = |node: usize| (parent[node] as usize).min(parent.len());
    let mut size = vec![1; parent.len() + 1];
    (0..parent.len()).for_each(|node| size[above(node)] += size[node]);
    // Each subtree's positions are handed out from the end, which takes the place of its size.
    let mut position = vec![0; parent.len()];
    size[parent.len()] -= 1;
    for node in (0..parent.len()).rev() {
        position[node] = size[above(node)] - 1;
        size[above(node)] -= size[node];
        size[node] = position[node];
    }
    position
}

/// Column counts in near-linear time (Gilbert, Ng and Peyton, 1994).
///
/// Row `i` of `L` is the subtree spanned by `i` and its earlier neighbours. Put +1 on each of
/// those, −1 where consecutive ones meet and −1 above `i`. The sum over the subtree of any column
/// is then 1 if the row has an entry there, and 0 if not.
fn column_counts(graph: &Graph, order: &Permutation, parent: &[u32]) -> Vec<u32> {
    // Sums pass below zero on the way, and wrap back.
    let mut sums = vec![Wrapping(0); parent.len()];
    let mut previous = vec![NONE; parent.len()];
    let mut link: Vec<u32> = (0..parent.len() as u32).collect();
    for (column, &parent) in (0..).zip(parent) {
        let mut own = sums[column as usize];
        let mut meet = |row: u32| {
            own += 1;
            match std::mem::replace(&mut previous[row as usize], column) {
                NONE => {}
                earlier => match find_root(&mut link, earlier) {
                    root if root == column => own -= 1,
                    root => sums[root as usize] -= 1,
                },
            }
        };
        let later = neighbours(graph, order, column).filter(|&row| row > column);
        later.for_each(&mut meet);
        meet(column);
        sums[column as usize] = own;
        if parent != NONE {
            sums[parent as usize] += own - Wrapping(1);
            link[column as usize] = parent;
        }
    }
    sums.into_iter().map(|count| count.0).collect()
}
