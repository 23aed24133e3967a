//! Relaxed supernodes: groups of columns that are stored with one list of rows.

use gdag_sparse::{Graph, LANES, NONE, Pattern, Permutation};

use crate::{Elimination, work};

/// A subtree of so many columns is worth a worker of its own.
const BRANCH: u32 = 4096;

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
    width: u32,
    below: u32,
    /// The work that its columns would take without the zeros.
    useful: f64,
    hub: bool,
    /// Whether its subtree is one of several large ones under its parent.
    is_branch: bool,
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
            below: tops.iter().map(|&top| groups[top].below).collect(),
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
            // Then every row is an ancestor's column, which is what keeps parallel tasks apart.
            let parent = self.parent[supernode] as usize;
            let least = self.starts.get(parent).copied().unwrap_or(NONE);
            assert!(
                own.len() == self.below[supernode] as usize && own.iter().all(|&row| row >= least),
                "another graph's elimination"
            );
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
        ..
    } = elimination;
    let (mut group_of, mut groups, mut parent_column) = (
        Vec::with_capacity(counts.len()),
        Vec::<Group>::with_capacity(counts.len()),
        Vec::with_capacity(counts.len()),
    );
    let mut branches = branches(parent).into_iter().peekable();
    for (column, &count) in counts.iter().enumerate() {
        let hub = hubs[order.old_of_new()[column] as usize];
        let nested =
            column > 0 && parent[column - 1] as usize == column && counts[column - 1] == count + 1;
        let mut width = 1;
        if let Some(last) = groups.pop_if(|last| nested && last.hub == hub && !last.is_branch) {
            width += last.width;
            parent_column.pop();
        }
        let below = count - 1;
        group_of.push(groups.len() as u32);
        groups.push(Group {
            width,
            below,
            useful: work::supernode(width as usize, below as usize),
            hub,
            is_branch: branches.next_if_eq(&column).is_some(),
        });
        parent_column.push(parent[column]);
    }
    let group = |column: u32| group_of.get(column as usize).copied().unwrap_or(NONE);
    let parent = parent_column.into_iter().map(group).collect();
    (group_of, groups, parent)
}

/// The ascending roots of the large subtrees that have a large sibling.
///
/// They stay apart from their parent. The cuts of a series would otherwise merge into one small
/// panel, and one worker would gather the updates that every section sends to its cut.
fn branches(parent: &[u32]) -> Vec<usize> {
    let (mut sizes, mut large_children) = (vec![1; parent.len()], vec![0u8; parent.len()]);
    let children = || parent.iter().enumerate().filter(|child| *child.1 != NONE);
    for (child, &parent) in children() {
        let (size, large) = (sizes[child], &mut large_children[parent as usize]);
        *large = large.saturating_add(u8::from(size >= BRANCH));
        sizes[parent as usize] += size;
    }
    children()
        .filter(|&(child, &parent)| large_children[parent as usize] > 1 && sizes[child] >= BRANCH)
        .map(|(child, _)| child)
        .collect()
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
        let (width, below) = (merged.width as usize, merged.below as usize);
        // Kernels work on whole windows of lanes, so a group that starts one will go on to fill it.
        let padded = width.next_multiple_of(LANES);
        let starts_window = padded > (child.width.max(self.width) as usize).next_multiple_of(LANES);
        let growth = if starts_window {
            (padded as f64 / width as f64).powi(2)
        } else {
            1.0
        };
        let waste = (work::supernode(width, below) - merged.useful) * growth;
        let without_zeros = child.below == self.width + self.below;
        let is_worth = without_zeros || waste <= work::overhead(child.below as usize);
        (self.hub == child.hub && !child.is_branch && is_worth).then_some(merged)
    }
}
