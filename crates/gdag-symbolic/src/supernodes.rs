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
    pub fn new(elimination: Elimination, hubs: &[bool]) -> Self {
        let (mut joins, mut tops) = amalgamate(&elimination, hubs);
        // A supernode takes the place of its last column, which keeps subtrees contiguous.
        tops.sort();
        let mut unnumbered = tops.len() as u32;
        for column in (0..joins.len()).rev() {
            unnumbered -= u32::from(joins[column] == NONE);
            joins[column] = joins
                .get(joins[column] as usize)
                .copied()
                .unwrap_or(unnumbered);
        }
        let supernode_of = joins;
        let mut starts = vec![0; tops.len() + 1];
        supernode_of
            .iter()
            .for_each(|&own| starts[own as usize] += 1);
        (1..starts.len()).for_each(|supernode| starts[supernode] += starts[supernode - 1]);
        let mut columns = vec![0; supernode_of.len()];
        for (column, &own) in supernode_of.iter().enumerate().rev() {
            starts[own as usize] -= 1;
            columns[starts[own as usize] as usize] = column as u32;
        }
        let above = |&top: &u32| supernode_of.get(elimination.parent[top as usize] as usize);
        Self {
            starts,
            parent: tops
                .iter()
                .map(|top| above(top).copied().unwrap_or(NONE))
                .collect(),
            below: tops
                .iter()
                .map(|&top| elimination.counts[top as usize] - 1)
                .collect(),
            order: elimination.order.then(columns),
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
        let mut owners = Vec::with_capacity(self.order.old_of_new().len());
        for (supernode, &end) in (0..).zip(&self.starts[1..]) {
            owners.resize(end as usize, supernode);
        }
        owners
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

/// Grows groups from the leaves up. Returns a later column of the same supernode for each column,
/// or [`NONE`] for its last, and those last columns.
fn amalgamate(elimination: &Elimination, hubs: &[bool]) -> (Vec<u32>, Vec<u32>) {
    let (parent, counts) = (&elimination.parent, &elimination.counts);
    let is_hub = |column: usize| hubs[elimination.order.old_of_new()[column] as usize];
    let mut branches = branches(parent).into_iter().peekable();
    let (mut joins, mut tops, mut width) = (vec![NONE; parent.len()], Vec::new(), 0);
    // The groups whose parent is yet to come, by their last column. In a postorder they form a stack.
    let mut waiting: Vec<(u32, Group)> = Vec::new();
    for (column, (&above, &count)) in parent.iter().zip(counts).enumerate() {
        let (hub, is_branch) = (is_hub(column), branches.next_if_eq(&column).is_some());
        let is_nested = above as usize == column + 1 && count == counts[column + 1] + 1;
        width += 1;
        if is_nested && !is_branch && hub == is_hub(column + 1) {
            joins[column] = above;
            continue;
        }
        let mut group = Group {
            useful: work::supernode(width as usize, count as usize - 1),
            width: std::mem::take(&mut width),
            below: count - 1,
            hub,
            is_branch,
        };
        let is_other = |(last, _): &(u32, Group)| parent[*last as usize] as usize > column;
        let first_child = waiting
            .iter()
            .rposition(is_other)
            .map_or(0, |other| other + 1);
        // The child that shares the most rows brings the fewest zeros.
        waiting[first_child..].sort_by_key(|(_, child)| std::cmp::Reverse(child.below));
        for &(last, child) in &waiting[first_child..] {
            match group.absorbing(child) {
                Some(merged) => (group, joins[last as usize]) = (merged, column as u32),
                None => tops.push(last),
            }
        }
        waiting.truncate(first_child);
        match above {
            NONE => tops.push(column as u32),
            _ => waiting.push((column as u32, group)),
        }
    }
    (joins, tops)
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
