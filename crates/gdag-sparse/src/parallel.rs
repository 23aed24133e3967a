//! Parallel loops over a few large pieces of work, on the current rayon pool.
//!
//! Each chain of rayon's parallel iterators compiles its own copy of the scheduler. These take
//! ordinary iterators, and share one copy.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Calls `work` on each item. Workers take the items in turn, so each should outweigh a lock.
pub fn for_each<I>(items: I, work: impl Fn(I::Item) + Sync)
where
    I: ExactSizeIterator + Send,
{
    let (count, items) = (items.len(), Mutex::new(items));
    let next = || lock(&items).next();
    on_workers(count, &|| {
        while let Some(item) = next() {
            work(item);
        }
    });
}

/// The result of `work` on each item, in the items' order.
///
/// ```
/// let values: Vec<u64> = (1..=1000).collect();
/// let sums = gdag_sparse::parallel::map(values.chunks(500), |chunk| chunk.iter().sum::<u64>());
/// assert_eq!(sums, [125_250, 375_250]);
/// ```
pub fn map<I, R: Send>(items: I, work: impl Fn(I::Item) -> R + Sync) -> Vec<R>
where
    I: ExactSizeIterator + Send,
{
    let mut results = Vec::new();
    results.resize_with(items.len(), || None);
    for_each(items.zip(&mut results), |(item, result)| {
        *result = Some(work(item));
    });
    results.into_iter().flatten().collect()
}

/// The results of two calls, which may run at the same time.
pub fn join<A: Send, B: Send>(
    a: impl FnOnce() -> A + Send,
    b: impl FnOnce() -> B + Send,
) -> (A, B) {
    let (mut calls, mut results) = ((Some(a), Some(b)), (None, None));
    both(
        &mut || results.0 = calls.0.take().map(|call| call()),
        &mut || results.1 = calls.1.take().map(|call| call()),
    );
    results.0.zip(results.1).expect("both calls have returned")
}

/// Locks data that a panic cannot leave inconsistent.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Calls `work` on up to `most` workers at once.
fn on_workers(most: usize, work: &(dyn Fn() + Sync)) {
    if most <= 1 || rayon::current_num_threads() == 1 {
        return work();
    }
    let workers = most.min(rayon::current_num_threads());
    both(&mut || on_workers(workers / 2, work), &mut || {
        on_workers(workers - workers / 2, work)
    });
}

fn both(a: &mut (dyn FnMut() + Send), b: &mut (dyn FnMut() + Send)) {
    rayon::join(a, b);
}
