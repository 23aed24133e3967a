//! Relaxed supernodes: groups of columns that are stored with one list of rows.

use gdag_sparse::{Graph, LANES, NONE, Pattern, Permutation};

use crate::{Elimination, work};

/// Consecutive columns in the elimination order, children before parents.
#[derive(Clone)]
pub struct Supernodes {
    pub order: Permutation,
    /// The first column of each supernode, and then the number of columns.
    pub starts: Vec<u32>,
    pub parent: Vec<u32>,
    /// How many rows each supernode has below its own columns.
    pub below: Vec<u32>,
}

/// A supernode while it grows.
#[derive(Clone, Copy)]
struct Group {
    width: usize,
    below: usize,
    /// The work that its columns would take without the zeros.
    useful: f64,
    hub: bool,
}

impl Supernodes {
    /// Merges columns wherever the zeros that are then stored cost less than the overhead saved.
    /// Hubs are kept apart, since their long sums need more care than others.
    pub fn new(elimination: &Elimination, hubs: &[bool]) -> Self {
        let (group_of, mut groups, parent) = without_zeros(elimination, hubs);
        let merged_into = amalgamate(&mut groups, &parent);
        // A supernode takes the place of its last group, which keeps subtrees contiguous.
        let tops: Vec<usize> = (0..groups.len())
            .filter(|&group| merged_into[group] == NONE)
            .collect();
        let mut supernode_of = vec![NONE; groups.len()];
        (0..)
            .zip(&tops)
            .for_each(|(supernode, &top)| supernode_of[top] = supernode);
        for group in (0..groups.len())
            .rev()
            .filter(|&group| merged_into[group] != NONE)
        {
            supernode_of[group] = supernode_of[merged_into[group] as usize];
        }
        let members = group_of
            .iter()
            .zip(0..)
            .map(|(&group, column)| (supernode_of[group as usize], column));
        let columns = Pattern::from_pairs(tops.len(), members);
        let above = |&top: &usize| {
            supernode_of
                .get(parent[top] as usize)
                .copied()
                .unwrap_or(NONE)
        };
        Self {
            order: elimination.order.then(columns.indices()),
            starts: columns.starts().iter().map(|&start| start as u32).collect(),
            parent: tops.iter().map(above).collect(),
            below: tops.iter().map(|&top| groups[top].below as u32).collect(),
        }
    }

    pub fn len(&self) -> usize {
        self.parent.len()
    }

    pub fn columns(&self, supernode: usize) -> std::ops::Range<u32> {
        self.starts[supernode]..self.starts[supernode + 1]
    }

    /// The supernode of each column.
    pub fn owners(&self) -> Vec<u32> {
        (0..self.len())
            .flat_map(|supernode| self.columns(supernode).map(move |_| supernode as u32))
            .collect()
    }

    /// The rows below each supernode's own columns, unsorted.
    pub fn rows_below(&self, graph: &Graph) -> Pattern {
        let children = children(&self.parent);
        let entries = self.below.iter().map(|&below| below as usize).sum();
        let mut rows = Pattern::with_capacity(self.len(), entries);
        let (mut seen_by, mut own) = (vec![NONE; graph.len()], Vec::new());
        for supernode in 0..self.len() {
            let columns = self.columns(supernode);
            let mut add = |row: u32| {
                if row >= columns.end && seen_by[row as usize] != supernode as u32 {
                    seen_by[row as usize] = supernode as u32;
                    own.push(row);
                }
            };
            for column in columns.clone() {
                let neighbours = graph.neighbours(self.order.old_of_new()[column as usize]);
                neighbours
                    .iter()
                    .for_each(|&vertex| add(self.order.new_of_old()[vertex as usize]));
            }
            for &child in &children[supernode] {
                rows[child as usize].iter().for_each(|&row| add(row));
            }
            debug_assert_eq!(own.len(), self.below[supernode] as usize);
            rows.push(own.drain(..));
        }
        rows
    }
}

fn children(parent: &[u32]) -> Pattern {
    let pairs = parent
        .iter()
        .copied()
        .zip(0..)
        .filter(|&(parent, _)| parent != NONE);
    Pattern::from_pairs(parent.len(), pairs)
}

/// Runs of columns with nested patterns: the group of each column, the groups and their parents.
fn without_zeros(elimination: &Elimination, hubs: &[bool]) -> (Vec<u32>, Vec<Group>, Vec<u32>) {
    let Elimination {
        order,
        parent,
        counts,
    } = elimination;
    let (mut group_of, mut groups, mut parent_column) =
        (Vec::new(), Vec::<Group>::new(), Vec::new());
    for (column, &count) in counts.iter().enumerate() {
        let hub = hubs[order.old_of_new()[column] as usize];
        let nested =
            column > 0 && parent[column - 1] as usize == column && counts[column - 1] == count + 1;
        let mut width = 1;
        if let Some(last) = groups.pop_if(|last| nested && last.hub == hub) {
            width += last.width;
            parent_column.pop();
        }
        let below = count as usize - 1;
        group_of.push(groups.len() as u32);
        groups.push(Group {
            width,
            below,
            useful: work::supernode(width, below),
            hub,
        });
        parent_column.push(parent[column]);
    }
    let parent = parent_column
        .iter()
        .map(|&column| group_of.get(column as usize).copied().unwrap_or(NONE));
    let parent = parent.collect();
    (group_of, groups, parent)
}

/// Grows `groups` from the leaves up, and returns the group that absorbed each one.
fn amalgamate(groups: &mut [Group], parent: &[u32]) -> Vec<u32> {
    let mut merged_into = vec![NONE; groups.len()];
    let mut candidates = Vec::new();
    for (group, children) in children(parent).iter().enumerate() {
        candidates.clear();
        candidates.extend_from_slice(children);
        // The child that shares the most rows brings the fewest zeros.
        candidates.sort_by_key(|&child| std::cmp::Reverse(groups[child as usize].below));
        for &child in &candidates {
            if let Some(merged) = groups[group].absorbing(groups[child as usize]) {
                groups[group] = merged;
                merged_into[child as usize] = group as u32;
            }
        }
    }
    merged_into
}

impl Group {
    /// The two groups as one, if that is worth its zeros.
    fn absorbing(self, child: Self) -> Option<Self> {
        let merged = Self {
            width: self.width + child.width,
            useful: self.useful + child.useful,
            ..self
        };
        // Kernels work on whole windows of lanes, so a group that starts one will go on to fill it.
        let padded = merged.width.next_multiple_of(LANES);
        let starts_window = padded > child.width.max(self.width).next_multiple_of(LANES);
        let growth = if starts_window {
            (padded as f64 / merged.width as f64).powi(2)
        } else {
            1.0
        };
        let waste = (work::supernode(merged.width, merged.below) - merged.useful) * growth;
        let without_zeros = child.below == self.width + self.below;
        (self.hub == child.hub && (without_zeros || waste <= work::overhead(child.below)))
            .then_some(merged)
    }
}
