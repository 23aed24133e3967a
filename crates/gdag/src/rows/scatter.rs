//! Sums contributions from chunks of rows into one array, in parallel and in a fixed order.
//!
//! Each chunk owns a range of the array. What it adds elsewhere goes to *spill* slots of its own,
//! which the owners then collect with compensation. A slot that has taken its fill of additions
//! is also replaced by a spill slot, so a million observations of one mean lose no digits.

use std::cell::RefCell;
use std::ops::Range;

use gdag_sparse::{Pattern, Result, Scalar, narrow, parallel, two_sum};
use rustc_hash::FxHashMap;

use super::front;

/// Where each contribution goes.
#[derive(Default)]
pub(crate) struct Scatter {
    shares: Vec<Share>,
    /// The target of each spill slot.
    spill_targets: Vec<u32>,
    /// The spill slots that each chunk collects, by target.
    collected: Pattern,
}

/// A chunk's slots: first those that it owns, then its spill slots.
struct Share {
    owned: Range<usize>,
    spill: Range<usize>,
    /// The slot of each of its contributions.
    slots: Vec<u32>,
}

/// Hands out one chunk's slots.
pub(super) struct Assignment {
    owned: Range<usize>,
    slots: Vec<u32>,
    spill_targets: Vec<u32>,
    latest_spill: FxHashMap<u32, u32>,
    additions: Vec<u32>,
}

impl Assignment {
    pub fn new(owned: Range<usize>, contributions: usize) -> Self {
        Self {
            additions: vec![0; owned.len()],
            owned,
            slots: Vec::with_capacity(contributions),
            spill_targets: Vec::new(),
            latest_spill: FxHashMap::default(),
        }
    }

    /// Records the next contribution, in a slot that has had fewer than `limit`.
    #[inline(always)]
    pub fn push(&mut self, target: usize, limit: u32) {
        let mut slot = target.wrapping_sub(self.owned.start);
        if slot >= self.owned.len() || self.additions[slot] >= limit {
            slot = self.spill(target as u32, limit);
        }
        self.additions[slot] += 1;
        self.slots.push(slot as u32);
    }

    fn spill(&mut self, target: u32, limit: u32) -> usize {
        let fresh = self.additions.len() as u32;
        let latest = self.latest_spill.entry(target).or_insert(fresh);
        if self
            .additions
            .get(*latest as usize)
            .is_none_or(|&additions| additions >= limit)
        {
            *latest = fresh;
            self.additions.push(0);
            self.spill_targets.push(target);
        }
        *latest as usize
    }

    /// Frees what only handing out needed.
    pub fn finished(self) -> Self {
        Self {
            latest_spill: FxHashMap::default(),
            additions: Vec::new(),
            ..self
        }
    }
}

/// One chunk's part of a sum.
pub(crate) struct Part<'a, V> {
    slots: &'a [u32],
    owned: &'a mut [V],
    spill: &'a mut [V],
}

impl Scatter {
    /// Joins the chunks' slots. Their owned ranges must cover the array in order.
    pub(super) fn new(chunks: Vec<Assignment>) -> Result<Self> {
        let mut scatter = Self::default();
        for Assignment {
            owned,
            slots,
            spill_targets,
            ..
        } in chunks
        {
            let start = scatter.spill_targets.len();
            scatter.spill_targets.extend(spill_targets);
            scatter.shares.push(Share {
                owned,
                spill: start..scatter.spill_targets.len(),
                slots,
            });
        }
        let mut order: Vec<u32> =
            (0..narrow(scatter.spill_len(), "partial sums in the assembly")?).collect();
        let target = |&slot: &u32| scatter.spill_targets[slot as usize] as usize;
        order.sort_by_key(target);
        let before = |end: usize| order.partition_point(|slot| target(slot) < end);
        let collected = |share: &Share| {
            order[before(share.owned.start)..before(share.owned.end)]
                .iter()
                .copied()
        };
        Ok(Self {
            collected: scatter.shares.iter().map(collected).collect(),
            ..scatter
        })
    }

    pub fn spill_len(&self) -> usize {
        self.spill_targets.len()
    }

    pub fn bytes(&self) -> u64 {
        4 * (2 * self.spill_len()
            + self
                .shares
                .iter()
                .map(|share| share.slots.len())
                .sum::<usize>()) as u64
    }

    /// Divides the arrays among the chunks, which must all [`Part::fill`] theirs before
    /// [`Self::collect`].
    pub fn parts<'a, V>(
        &'a self,
        mut sums: &'a mut [V],
        mut spill: &'a mut [V],
    ) -> Vec<Part<'a, V>> {
        let part = |share: &'a Share| Part {
            slots: &share.slots,
            owned: front(&mut sums, share.owned.len()),
            spill: front(&mut spill, share.spill.len()),
        };
        self.shares.iter().map(part).collect()
    }

    /// Adds the spill slots to their targets.
    pub fn collect<T: Scalar, const N: usize>(&self, sums: &mut [[T; N]], spill: &mut [[T; N]]) {
        if spill.is_empty() {
            return;
        }
        let mut rest = sums;
        let owned = |share: &Share| front(&mut rest, share.owned.len());
        let owned: Vec<_> = self.shares.iter().map(owned).collect();
        parallel::for_each(owned.into_iter().enumerate(), |(chunk, owned)| {
            let target = |slot: u32| self.spill_targets[slot as usize] as usize;
            for slots in self.collected[chunk].chunk_by(|&a, &b| target(a) == target(b)) {
                let sum = &mut owned[target(slots[0]) - self.shares[chunk].owned.start];
                let mut errors = [T::ZERO; N];
                for &slot in slots {
                    for n in 0..N {
                        let lost;
                        (sum[n], lost) = two_sum(sum[n], spill[slot as usize][n]);
                        errors[n] += lost;
                    }
                }
                (0..N).for_each(|n| sum[n] += errors[n]);
            }
        });
    }

    /// The reverse: calls `read` with a chunk's slot numbers, and the `values` by slot.
    #[inline(always)]
    pub fn gather<T: Scalar, R>(
        &self,
        chunk: usize,
        values: &[T],
        read: impl FnOnce((&[u32], &[T])) -> R,
    ) -> R {
        let Share {
            owned,
            spill,
            slots,
        } = &self.shares[chunk];
        with_local(
            owned.len() + spill.len(),
            #[inline(always)]
            |local: &mut [T]| {
                let (own, others) = local.split_at_mut(owned.len());
                own.copy_from_slice(&values[owned.clone()]);
                for (value, &target) in others.iter_mut().zip(&self.spill_targets[spill.clone()]) {
                    *value = values[target as usize];
                }
                read((slots, local))
            },
        )
    }
}

impl<V: bytemuck::Pod> Part<'_, V> {
    /// Calls `add` with the slot of each contribution, and zeroed sums by slot.
    #[inline(always)]
    pub fn fill<R>(self, add: impl FnOnce((&[u32], &mut [V])) -> R) -> R {
        with_local(
            self.owned.len() + self.spill.len(),
            #[inline(always)]
            |local: &mut [V]| {
                local.fill(V::zeroed());
                let result = add((self.slots, local));
                let (owned, spill) = local.split_at(self.owned.len());
                self.owned.copy_from_slice(owned);
                self.spill.copy_from_slice(spill);
                result
            },
        )
    }
}

/// Lends `work` an array that stays with this thread, and so in its cache.
#[inline(always)]
pub(crate) fn with_local<V: bytemuck::Pod, R>(len: usize, work: impl FnOnce(&mut [V]) -> R) -> R {
    thread_local!(static SPARE: RefCell<Vec<Vec<f64>>> = const { RefCell::new(Vec::new()) });
    let mut memory = SPARE.with_borrow_mut(Vec::pop).unwrap_or_default();
    let len = len * size_of::<V>() / size_of::<f64>();
    memory.resize(len.max(memory.len()), 0.0);
    let result = work(bytemuck::cast_slice_mut(&mut memory[..len]));
    SPARE.with_borrow_mut(|spare| spare.push(memory));
    result
}
