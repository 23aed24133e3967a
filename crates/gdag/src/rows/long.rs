//! Long rows, such as a total or a sum to zero.
//!
//! A row joins all its variables to each other, so a long one would make the factor dense. Instead
//! the model is ordered without it, and the row is summed up the elimination tree in exact partial
//! sums. Each then joins only variables that are eliminated together anyway.

use std::collections::BTreeMap;

use gdag_sparse::{Analysis, NONE, Pattern};

use super::lower::{Kind, Origin, Rows, Source};

/// Shorter rows stay whole.
pub(crate) const LONG: usize = 128;

/// Long rows that share their variables, as covariates do, share their fill too. They stay whole
/// unless they are this many times as long as they are many.
const SHARING: usize = 32;

/// The most sums from other branches that one partial sum takes in. Branches are grouped alike for
/// every row, so that overlapping rows do not tie distant ones together.
const FAN_IN: usize = 8;

type Entry = (u32, Source);

/// An entry that stands for a whole branch, after the last group of that branch.
type Carried = (usize, Entry);

/// Which rows to split, if any.
pub(super) fn find(rows: &Pattern, variables: usize) -> Option<Vec<bool>> {
    let mut sharing = vec![0u32; variables];
    for row in rows.iter().filter(|row| row.len() > LONG) {
        row.iter()
            .for_each(|&variable| sharing[variable as usize] += 1);
    }
    let is_rare =
        |row: &[u32], variable: u32| SHARING * (sharing[variable as usize] as usize) < row.len();
    let is_long = |row: &[u32]| {
        row.iter()
            .filter(|&&variable| is_rare(row, variable))
            .count()
            > LONG
    };
    let long: Vec<bool> = rows
        .iter()
        .map(|row| row.len() > LONG && is_long(row))
        .collect();
    long.contains(&true).then_some(long)
}

struct Splitter {
    rows: Rows,
    variables: u32,
    /// For each partial sum, the position before which it is eliminated.
    anchors: Vec<usize>,
}

/// Splits the `long` rows along the tree of an `analysis` without them. Returns the new rows, and
/// an order of the old variables and the partial sums.
pub(super) fn split(rows: &Rows, long: &[bool], analysis: &dyn Analysis) -> (Rows, Vec<u32>) {
    let (groups, position) = (analysis.groups(), analysis.numbering().new_of_old());
    let mut splitter = Splitter {
        rows: Rows::default(),
        variables: position.len() as u32,
        anchors: Vec::new(),
    };
    for (row, &origin) in rows.origins.iter().enumerate() {
        if !long[row] {
            splitter.rows.push(origin, rows.entries(row));
            continue;
        }
        // The row's own entries in each group, and those that earlier groups carry into it.
        let mut pending: BTreeMap<usize, (Vec<Entry>, Vec<Carried>)> = BTreeMap::new();
        for entry in rows.entries(row) {
            let group =
                groups.partition_point(|&(end, _)| end <= position[entry.0 as usize] as usize);
            pending.entry(group).or_default().0.push(entry);
        }
        while let Some((group, (mut entries, mut carried))) = pending.pop_first() {
            let mut span = 1;
            while carried.len() > FAN_IN {
                span *= FAN_IN;
                let merge = |some: &[Carried]| {
                    let (last, entries) =
                        (some[some.len() - 1].0, some.iter().map(|carried| carried.1));
                    (
                        last,
                        splitter.sum(origin, &entries.collect::<Vec<_>>(), groups[last].0),
                    )
                };
                carried = carried
                    .chunk_by(|a, b| a.0 / span == b.0 / span)
                    .map(merge)
                    .collect();
            }
            entries.extend(carried.iter().map(|carried| carried.1));
            let start = group
                .checked_sub(1)
                .map_or(0, |previous| groups[previous].0);
            if pending.is_empty() {
                splitter.add_row(origin, &entries, start);
            } else {
                // A last group stands above all roots.
                let above = groups[group].1.unwrap_or(groups.len());
                pending
                    .entry(above)
                    .or_default()
                    .1
                    .push((group, splitter.sum(origin, &entries, start)));
            }
        }
    }
    let turn = |&variable: &u32| match position.get(variable as usize) {
        Some(&position) => (position as usize, true),
        None => (splitter.anchors[variable as usize - position.len()], false),
    };
    let mut order: Vec<u32> = (0..(position.len() + splitter.anchors.len()) as u32).collect();
    order.sort_by_key(turn);
    (splitter.rows, order)
}

impl Splitter {
    /// One entry that stands for the sum of `entries`, which are eliminated from `start` on.
    fn sum(&mut self, origin: Origin, entries: &[Entry], start: usize) -> Entry {
        if let &[entry] = entries {
            return entry;
        }
        let sum = self.variables + self.anchors.len() as u32;
        self.anchors.push(start);
        let origin = Origin {
            kind: Kind::PartialSum,
            constants: NONE,
            ..origin
        };
        self.add_row(
            origin,
            &[entries, &[(sum, Source::MINUS_ONE)]].concat(),
            start,
        );
        (sum, Source::ONE)
    }

    /// Adds a row, and has the partial sums in it wait until `start`.
    fn add_row(&mut self, origin: Origin, entries: &[Entry], start: usize) {
        for sum in entries
            .iter()
            .filter_map(|&(variable, _)| variable.checked_sub(self.variables))
        {
            self.anchors[sum as usize] = start;
        }
        self.rows.push(origin, entries.iter().copied());
    }
}
