use std::mem::take;
use std::ops::{Index, Range};

use crate::parallel;

/// A share of the lists holds at least so many entries. Each may need a table of all indices, so
/// there are only so many.
const LEAST_SHARE: usize = 1 << 16;
const MOST_SHARES: usize = 16;

/// Lists of indices, stored one after another: the rows or the columns of a sparse matrix.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pattern {
    starts: Vec<usize>,
    indices: Vec<u32>,
}

impl Default for Pattern {
    fn default() -> Self {
        Self::with_capacity(0, 0)
    }
}

impl Pattern {
    /// No lists yet, with room for so many lists and entries.
    pub fn with_capacity(lists: usize, entries: usize) -> Self {
        let mut starts = Vec::with_capacity(lists + 1);
        starts.push(0);
        Self {
            starts,
            indices: Vec::with_capacity(entries),
        }
    }

    /// Sorts `(list, index)` pairs into `lists` lists, each in the order given.
    pub fn from_pairs(lists: usize, pairs: impl Iterator<Item = (u32, u32)> + Clone) -> Self {
        // Offset by one, so that filling the lists leaves each start in its place.
        let mut starts = vec![0; lists + 2];
        pairs
            .clone()
            .for_each(|(list, _)| starts[list as usize + 2] += 1);
        for list in 2..starts.len() {
            starts[list] += starts[list - 1];
        }
        let mut indices = vec![0; starts[lists + 1]];
        pairs.for_each(|(list, index)| {
            let next = &mut starts[list as usize + 1];
            indices[*next] = index;
            *next += 1;
        });
        starts.pop();
        Self { starts, indices }
    }

    /// The lists of all `parts`, one after another.
    pub fn concat(mut parts: Vec<Self>) -> Self {
        if parts.len() == 1 {
            return parts.remove(0);
        }
        let mut whole = Self {
            starts: vec![0; 1 + parts.iter().map(Self::len).sum::<usize>()],
            indices: vec![0; parts.iter().map(|part| part.indices.len()).sum()],
        };
        let (mut starts, mut indices, mut end) = (&mut whole.starts[1..], &mut *whole.indices, 0);
        let targets = parts.into_iter().map(|part| {
            let (own_starts, own_indices, offset);
            (own_starts, starts) = take(&mut starts).split_at_mut(part.len());
            (own_indices, indices) = take(&mut indices).split_at_mut(part.indices.len());
            (offset, end) = (end, end + part.indices.len());
            (part, own_starts, own_indices, offset)
        });
        parallel::for_each(targets, |(part, starts, indices, offset)| {
            indices.copy_from_slice(&part.indices);
            for (start, own) in starts.iter_mut().zip(&part.starts[1..]) {
                *start = offset + own;
            }
        });
        whole
    }

    /// Cuts the lists into a range for each worker, with about as many entries in each. Only work
    /// whose result does not depend on the cuts may use them.
    pub fn shares(&self) -> Vec<Range<usize>> {
        let entries = self.indices.len();
        let count = (entries / LEAST_SHARE).clamp(1, rayon::current_num_threads().min(MOST_SHARES));
        let boundary = |share: usize| match share {
            _ if share == count => self.len(),
            _ => self
                .starts
                .partition_point(|&start| start < entries / count * share),
        };
        (0..count)
            .map(|share| boundary(share)..boundary(share + 1))
            .collect()
    }

    /// Appends a list, and returns it so that it can be sorted.
    #[inline]
    pub fn push(&mut self, list: impl IntoIterator<Item = u32>) -> &mut [u32] {
        let start = self.indices.len();
        self.indices.extend(list);
        self.starts.push(self.indices.len());
        &mut self.indices[start..]
    }

    /// The same for the indices to `keep`, with no branch to mispredict. It needs room for all.
    #[inline]
    pub fn push_if(
        &mut self,
        list: impl IntoIterator<Item = u32>,
        keep: impl Fn(u32) -> bool,
    ) -> &mut [u32] {
        let start = self.indices.len();
        self.indices.extend(list);
        let (own, mut kept) = (&mut self.indices[start..], 0);
        for next in 0..own.len() {
            let index = own[next];
            own[kept] = index;
            kept += usize::from(keep(index));
        }
        self.indices.truncate(start + kept);
        self.starts.push(start + kept);
        &mut self.indices[start..]
    }

    /// The number of lists.
    #[inline]
    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    /// Whether there are no lists.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Where each list starts in [`Self::indices`], and then where the last one ends.
    #[inline]
    pub fn starts(&self) -> &[usize] {
        &self.starts
    }

    /// All lists, joined.
    #[inline]
    pub fn indices(&self) -> &[u32] {
        &self.indices
    }

    /// The positions of a list in [`Self::indices`].
    #[inline]
    pub fn range(&self, list: usize) -> Range<usize> {
        self.starts[list]..self.starts[list + 1]
    }

    /// The lists in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u32]> + Clone {
        self.starts
            .windows(2)
            .map(|ends| &self.indices[ends[0]..ends[1]])
    }

    /// Every `(list, index)`.
    pub fn pairs(&self) -> impl Iterator<Item = (u32, u32)> + Clone {
        (0..)
            .zip(self.iter())
            .flat_map(|(list, indices)| indices.iter().map(move |&index| (list, index)))
    }

    /// For each index below `bound`, the lists that hold it, in ascending order.
    #[must_use]
    pub fn transpose(&self, bound: usize) -> Self {
        Self::from_pairs(bound, self.pairs().map(|(list, index)| (index, list)))
    }

    /// Where a sorted list holds `index`, as a position in [`Self::indices`].
    #[inline]
    pub fn position(&self, list: usize, index: u32) -> Option<usize> {
        Some(self.starts[list] + self[list].binary_search(&index).ok()?)
    }

    /// The memory in use.
    pub fn bytes(&self) -> u64 {
        (size_of_val(&self.starts[..]) + size_of_val(&self.indices[..])) as u64
    }
}

impl Index<usize> for Pattern {
    type Output = [u32];

    #[inline]
    fn index(&self, list: usize) -> &[u32] {
        &self.indices[self.range(list)]
    }
}

impl<L: IntoIterator<Item = u32>> FromIterator<L> for Pattern {
    fn from_iter<I: IntoIterator<Item = L>>(lists: I) -> Self {
        let mut pattern = Self::default();
        for list in lists {
            pattern.push(list);
        }
        pattern
    }
}
