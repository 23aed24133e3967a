//! The rows, arranged for passes over them: sorted by their first column, cut into chunks that are
//! tasks, and within a chunk into batches of one kind and length.

use std::ops::{Range, RangeBounds};

use gdag_sparse::Buffer;

use super::lower::Kind;
use super::scatter::Scatter;

pub(crate) struct Layout {
    pub chunks: Vec<Chunk>,
    /// The node of each row.
    pub nodes: Buffer<u32>,
    /// The list of constant edges of each row.
    pub constants: Buffer<u32>,
    /// The ascending columns of each row in turn.
    pub columns: Buffer<u32>,
    /// What each entry's [`Source`](super::lower::Source) holds.
    pub sources: Buffer<u32>,
    /// Takes each entry to its column of a vector.
    pub vector: Scatter,
    /// Takes each pair of a row's entries to the matrix: `(0, 0), (1, 0), …, (1, 1), …`.
    pub matrix: Scatter,
    /// The exact rows, in the model's order.
    pub exact: Vec<ExactRow>,
}

pub(crate) struct ExactRow {
    pub kind: Kind,
    pub index: usize,
    pub entries: Range<usize>,
    /// Which of the entries is the multiplier's.
    pub multiplier: usize,
}

pub(crate) struct Chunk {
    pub rows: Range<usize>,
    pub entries: Range<usize>,
    /// Its rows of the kind [`Kind::Site`], counted among all such rows.
    pub sites: Range<usize>,
    /// The kind, length and number of the rows of each batch.
    pub(super) batches: Vec<(Kind, usize, usize)>,
}

/// A row, with its positions counted within its chunk.
#[derive(Clone, Copy)]
pub(crate) struct Row {
    pub kind: Kind,
    pub index: usize,
    pub len: usize,
    first_entry: usize,
    first_pair: usize,
}

impl Row {
    /// Rows up to this length have their loops unrolled.
    pub const SHORT: usize = 6;

    const FIRST: Self = Self {
        kind: Kind::Random,
        index: 0,
        len: 0,
        first_entry: 0,
        first_pair: 0,
    };

    /// Moves on by so many rows of this length.
    #[inline(always)]
    fn skip(&mut self, rows: usize) {
        self.index += rows;
        self.first_entry += rows * self.len;
        self.first_pair += rows * pairs(self.len);
    }

    /// The row's entries, if those of its chunk begin at `start`.
    pub fn entries_from(self, start: usize) -> Range<usize> {
        start + self.first_entry..start + self.first_entry + self.len
    }

    /// The row's part of its chunk's values by entry.
    #[inline(always)]
    pub fn of<V>(self, entries: &[V]) -> &[V] {
        &entries[self.first_entry..][..self.len]
    }

    /// Visits each pair `p <= q` of the row's first `count` entries, with its slot.
    #[inline(always)]
    pub fn for_each_pair(
        self,
        count: usize,
        slots: &[u32],
        mut visit: impl FnMut(usize, usize, usize),
    ) {
        let mut slots = &slots[self.first_pair..][..pairs(self.len)];
        for p in 0..count {
            let own;
            (own, slots) = slots.split_at(self.len - p);
            for (q, &slot) in (p..count).zip(own) {
                visit(p, q, slot as usize);
            }
        }
    }
}

#[inline(always)]
pub(super) fn pairs(len: usize) -> usize {
    len * (len + 1) / 2
}

impl Chunk {
    /// The number of rows of kinds before `kind`, which come first.
    pub fn rows_before(&self, kind: Kind) -> usize {
        self.batches
            .iter()
            .filter(|batch| batch.0 < kind)
            .map(|batch| batch.2)
            .sum()
    }

    pub fn longest_row(&self) -> usize {
        self.batches
            .iter()
            .map(|&(_, len, _)| len)
            .max()
            .unwrap_or(0)
    }

    /// The rows of these `kinds`, for passes that are not worth unrolling.
    #[inline(always)]
    pub fn rows_of(&self, kinds: impl RangeBounds<Kind>) -> impl Iterator<Item = Row> {
        let (mut batches, mut left, mut next) = (self.batches.iter(), 0, Row::FIRST);
        std::iter::from_fn(
            #[inline(always)]
            move || {
                while left == 0 {
                    (next.kind, next.len, left) = *batches.next()?;
                    if !kinds.contains(&next.kind) {
                        next.skip(std::mem::take(&mut left));
                    }
                }
                let row = next;
                next.skip(1);
                left -= 1;
                Some(row)
            },
        )
    }

    /// Visits the rows. Short ones get their own copies of an inlined `visit`, with its loops
    /// unrolled.
    #[inline(always)]
    pub fn for_each_row(&self, mut visit: impl FnMut(Row)) {
        let mut next = Row::FIRST;
        for &(kind, len, count) in &self.batches {
            macro_rules! batch {
                ($kind:expr, $len:expr) => {{
                    (next.kind, next.len) = ($kind, $len);
                    for _ in 0..count {
                        visit(next);
                        next.skip(1);
                    }
                }};
            }
            match (kind, len) {
                (Kind::Random, 1) => batch!(Kind::Random, 1),
                (Kind::Random, 2) => batch!(Kind::Random, 2),
                (_, 3) => batch!(kind, 3),
                (_, 4) => batch!(kind, 4),
                (_, 5) => batch!(kind, 5),
                (_, 6) => batch!(kind, 6),
                _ => batch!(kind, len),
            }
        }
    }
}

impl Layout {
    pub fn bytes(&self) -> u64 {
        8 * (self.nodes.len() + self.columns.len()) as u64
            + self.vector.bytes()
            + self.matrix.bytes()
    }
}
