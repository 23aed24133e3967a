//! The pattern of an upper triangle, and parallel work on its rows.

use std::ops::Range;

use gdag_sparse::{Cancellation, Memory, Pattern, narrow};
use rayon::prelude::*;

use super::{Error, Result};

/// What an entry may take, in a pattern and in the arrays that go with it.
const ENTRY_BYTES: u64 = 64;

/// The multiplications that repay a task.
const TASK_WORK: usize = 1 << 18;

/// Sorted rows, each starting with its diagonal. Values are stored in the same order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Triangle(Pattern);

impl std::ops::Deref for Triangle {
    type Target = Pattern;

    fn deref(&self) -> &Pattern {
        &self.0
    }
}

impl Triangle {
    /// The diagonal and these `(row, column)`s, which may repeat.
    pub fn new(size: usize, entries: impl IntoIterator<Item = (usize, usize)>) -> Result<Self> {
        check_room(size as u64)?;
        let mut pairs: Vec<(u32, u32)> = (0..size as u32).map(|row| (row, row)).collect();
        for (row, column) in entries {
            check_range(row, column, size)?;
            if row > column {
                return Err(Error::NotTriangular { row, column });
            }
            pairs.push((row as u32, column as u32));
        }
        check_room(pairs.len() as u64)?;
        let unsorted = Pattern::from_pairs(size, pairs.iter().copied());
        Ok(Self::from_rows(size, |row, _, columns| {
            columns.extend(&unsorted[row]);
        }))
    }

    /// Asks `gather` for each row's columns, given the rows before it. They may repeat and come in
    /// any order, but none may precede the diagonal.
    pub fn from_rows(size: usize, mut gather: impl FnMut(usize, &Pattern, &mut Vec<u32>)) -> Self {
        let (mut rows, mut columns) = (Pattern::default(), Vec::new());
        for row in 0..size {
            columns.push(row as u32);
            gather(row, &rows, &mut columns);
            columns.sort();
            columns.dedup();
            rows.push(columns.drain(..));
        }
        Self(rows)
    }

    /// The number of entries, with the diagonal.
    pub fn entries(&self) -> usize {
        self.indices().len()
    }

    /// The position of a diagonal entry among the values.
    pub fn diagonal(&self, row: usize) -> usize {
        self.starts()[row]
    }

    /// The positions of several rows' values.
    pub fn span(&self, rows: &Range<usize>) -> Range<usize> {
        self.starts()[rows.start]..self.starts()[rows.end]
    }

    /// Cuts `rows` into blocks, in which each row is the one before it without its first entry.
    pub fn blocks(&self, rows: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let mut start = rows.start;
        (rows.start + 1..=rows.end)
            .filter(move |&end| end == rows.end || self[end - 1][1..] != self[end])
            .map(move |end| std::mem::replace(&mut start, end)..end)
    }

    /// Whether rows tend to share their parents' parents, as in a band or a symbolic factor. Only
    /// then is a product on the pattern of use to several rows.
    pub fn overlaps(&self) -> bool {
        let repeated = |row: &[u32]| match *row {
            [_, first, second, ..] if self.position(first as usize, second).is_some() => row.len(),
            _ => 0,
        };
        4 * self.iter().map(repeated).sum::<usize>() > self.entries()
    }

    /// Groups whole blocks into tasks, given the work for one entry.
    pub fn tasks_of_blocks(&self, work: usize) -> Vec<Range<usize>> {
        self.tasks(self.blocks(0..self.len()).map(|block| block.end), work)
    }

    /// Groups rows into tasks, given the work for one entry.
    pub fn tasks_of_rows(&self, work: usize) -> Vec<Range<usize>> {
        self.tasks(1..=self.len(), work)
    }

    fn tasks(&self, ends: impl Iterator<Item = usize>, work: usize) -> Vec<Range<usize>> {
        let (mut tasks, mut start) = (Vec::new(), 0);
        for end in ends {
            if end == self.len() || self.span(&(start..end)).len() * work >= TASK_WORK {
                tasks.push(start..end);
                start = end;
            }
        }
        tasks
    }

    /// Runs `work` in parallel on consecutive groups of rows, each with its own part of `values`.
    pub fn run<T: Send>(
        &self,
        tasks: &[Range<usize>],
        mut values: &mut [f64],
        cancellation: &Cancellation,
        work: impl Fn(Range<usize>, &mut [f64]) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let parts: Vec<_> = (tasks.iter())
            .map(|rows| (rows.clone(), take(&mut values, self.span(rows).len())))
            .collect();
        let run = |(rows, values)| {
            cancellation.check()?;
            work(rows, values)
        };
        parts.into_par_iter().map(run).collect()
    }
}

/// Removes the first `count` of `values`, and returns them.
#[inline]
pub(super) fn take<'a>(values: &mut &'a mut [f64], count: usize) -> &'a mut [f64] {
    (values.split_off_mut(..count)).expect("there is a value for each entry")
}

pub(super) fn check_range(row: usize, column: usize, size: usize) -> Result<()> {
    if row.max(column) < size {
        return Ok(());
    }
    Err(Error::OutOfRange { row, column, size })
}

/// Refuses a pattern that is too large to work with.
pub(super) fn check_room(entries: u64) -> Result<()> {
    narrow(entries.try_into().unwrap_or(usize::MAX), "entries")?;
    let what = || format!("a pattern of {entries} entries");
    Ok(Memory::default().check(entries * ENTRY_BYTES, what)?)
}
