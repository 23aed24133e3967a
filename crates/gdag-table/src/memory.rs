//! Allocation that fails with an error, where Rust's would abort or the system would kill.

use gdag_sparse::Memory;

use crate::{Error, Result};

/// Makes room in `vector` for `additional` more items.
#[inline]
pub fn reserve<T>(vector: &mut Vec<T>, additional: usize) -> Result<()> {
    if additional <= vector.capacity() - vector.len() {
        return Ok(());
    }
    // The vector at least doubles, and is then filled without another check.
    let bytes = additional.max(vector.len()).saturating_mul(size_of::<T>());
    ensure_room(bytes)?;
    vector
        .try_reserve(additional)
        .map_err(|_| Error::OutOfMemory { bytes })
}

/// The `items` as a vector.
pub fn collect<T>(items: impl ExactSizeIterator<Item = T>) -> Result<Vec<T>> {
    let mut vector = Vec::new();
    extend(&mut vector, items).map(|()| vector)
}

/// Appends `items` to `vector`.
pub fn extend<T>(vector: &mut Vec<T>, items: impl ExactSizeIterator<Item = T>) -> Result<()> {
    reserve(vector, items.len())?;
    vector.extend(items);
    Ok(())
}

/// Checks that `bytes` can be allocated, ahead of code that allocates no more than that but
/// cannot report a failure.
pub fn ensure_room(bytes: usize) -> Result<()> {
    let room = Memory::default().check(bytes as u64, String::new);
    room.map_err(|_| Error::OutOfMemory { bytes })
}
