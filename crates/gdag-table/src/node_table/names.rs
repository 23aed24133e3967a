//! Millions of names: stored end to end, and indexed by all threads at once.

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use foldhash::fast::RandomState;
use rayon::prelude::*;

use super::{BATCH, fetch};
use crate::{Error, Result, memory};

/// A list of names in two allocations. They come from one table, so offsets fit in 32 bits.
#[derive(Debug, Default)]
pub(super) struct Names {
    text: String,
    ends: Vec<u32>,
}

impl Names {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    #[inline]
    pub fn get(&self, position: usize) -> &str {
        &self.text[self.span(position)]
    }

    #[inline]
    pub fn push(&mut self, name: &str) {
        self.text.push_str(name);
        self.ends.push(self.text.len() as u32);
    }

    pub fn append(&mut self, other: &Self) -> Result<()> {
        let (shift, bytes) = (self.text.len() as u32, self.text.len() + other.text.len());
        self.text
            .try_reserve(other.text.len())
            .map_err(|_| Error::OutOfMemory { bytes })?;
        self.text.push_str(&other.text);
        memory::extend(&mut self.ends, other.ends.iter().map(|end| end + shift))
    }

    #[inline]
    fn bytes(&self, position: usize) -> &[u8] {
        &self.text.as_bytes()[self.span(position)]
    }

    #[inline]
    fn span(&self, position: usize) -> Range<usize> {
        let start = position
            .checked_sub(1)
            .map_or(0, |before| self.ends[before]);
        start as usize..self.ends[position] as usize
    }
}

/// What [`Index::find_all`] gives for a name that is not in the index.
pub(super) const UNKNOWN: u32 = u32::MAX;

const EMPTY: u64 = u64::MAX;

/// The position of each name: a hash table with linear probing.
///
/// A slot holds 32 bits of a name's hash above its position. Once filled it stands for the same
/// name for good, so threads need no order among their writes.
pub(super) struct Index<'a> {
    names: &'a Names,
    hasher: RandomState,
    slots: Vec<AtomicU64>,
}

impl<'a> Index<'a> {
    /// Indexes `names`. Also returns the first position whose name occurs earlier, if any does.
    pub fn new(names: &'a Names) -> (Self, Option<usize>) {
        let slots = (0..2 * names.len() + 1)
            .into_par_iter()
            .map(|_| AtomicU64::new(EMPTY));
        let index = Self {
            names,
            hasher: RandomState::default(),
            slots: slots.collect(),
        };
        let firsts = (0..names.len()).into_par_iter().step_by(BATCH);
        let repeats = firsts.filter_map(|first| {
            let positions = first..names.len().min(first + BATCH);
            let hashes = index.hash_and_fetch(names, positions.clone());
            positions
                .zip(hashes)
                .filter_map(|(position, hash)| index.insert(position, hash))
                .min()
        });
        let repeat = repeats.min();
        (index, repeat)
    }

    /// The first position of each of the `wanted` names, or [`UNKNOWN`].
    pub fn find_all(&self, wanted: &Names) -> Vec<u32> {
        let mut found = vec![0; wanted.len()];
        found
            .par_chunks_mut(BATCH)
            .enumerate()
            .for_each(|(batch, found)| {
                let positions = batch * BATCH..batch * BATCH + found.len();
                let hashes = self.hash_and_fetch(wanted, positions.clone());
                for (found, &hash) in found.iter_mut().zip(&hashes) {
                    *found = self.candidates(hash).next().unwrap_or(UNKNOWN);
                }
                let mut spans = [const { 0..0 }; BATCH];
                for (span, &found) in spans
                    .iter_mut()
                    .zip(&*found)
                    .filter(|&(_, &found)| found != UNKNOWN)
                {
                    *span = self.names.span(found as usize);
                }
                let text = self.names.text.as_bytes();
                fetch(spans.iter().map(|span| text.get(span.start).copied()));
                for (at, (found, span)) in found.iter_mut().zip(spans).enumerate() {
                    let name = wanted.bytes(positions.start + at);
                    if text[span] != *name {
                        let is_match = |&other: &u32| self.names.bytes(other as usize) == name;
                        *found = self
                            .candidates(hashes[at])
                            .find(is_match)
                            .unwrap_or(UNKNOWN);
                    }
                }
            });
        found
    }

    /// Hashes a batch of names, and brings the slot of each into the cache.
    fn hash_and_fetch(&self, names: &Names, positions: Range<usize>) -> [u32; BATCH] {
        let mut hashes = [0; BATCH];
        for (hash, position) in hashes.iter_mut().zip(positions) {
            *hash = (self.hasher.hash_one(names.bytes(position)) >> 32) as u32;
        }
        fetch(
            hashes
                .iter()
                .map(|&hash| self.slots[self.home(hash)].load(Relaxed)),
        );
        hashes
    }

    /// Enters a name. If it is there already, keeps the earlier position and returns the later.
    fn insert(&self, position: usize, hash: u32) -> Option<usize> {
        let entry = u64::from(hash) << 32 | position as u64;
        for slot in self.probe(hash) {
            let held = slot
                .compare_exchange(EMPTY, entry, Relaxed, Relaxed)
                .err()?;
            let is_same = || self.names.bytes(held as u32 as usize) == self.names.bytes(position);
            if held >> 32 == entry >> 32 && is_same() {
                return Some(slot.fetch_min(entry, Relaxed).max(entry) as u32 as usize);
            }
        }
        unreachable!("there are more slots than names")
    }

    /// The positions of the names that have this hash.
    fn candidates(&self, hash: u32) -> impl Iterator<Item = u32> {
        self.probe(hash)
            .map(|slot| slot.load(Relaxed))
            .take_while(|&held| held != EMPTY)
            .filter_map(move |held| ((held >> 32) as u32 == hash).then_some(held as u32))
    }

    fn probe(&self, hash: u32) -> impl Iterator<Item = &AtomicU64> {
        let (before, after) = self.slots.split_at(self.home(hash));
        after.iter().chain(before)
    }

    fn home(&self, hash: u32) -> usize {
        ((u64::from(hash) * self.slots.len() as u64) >> 32) as usize
    }
}
