//! Allocation that fails with an error, where Rust's would abort.

use crate::{Error, Result};

/// Makes room in `vector` for `additional` more items.
pub fn reserve<T>(vector: &mut Vec<T>, additional: usize) -> Result<()> {
    let bytes = (vector.len() + additional).saturating_mul(size_of::<T>());
    vector
        .try_reserve(additional)
        .map_err(|_| Error::OutOfMemory { bytes })
}

/// Appends `items` to `vector`.
pub fn extend<T>(vector: &mut Vec<T>, items: impl ExactSizeIterator<Item = T>) -> Result<()> {
    reserve(vector, items.len())?;
    vector.extend(items);
    Ok(())
}

/// Checks that `bytes` can be allocated, ahead of code that allocates no more than that but
/// cannot report a failure. No page is touched, so the check takes microseconds.
pub fn ensure_room(bytes: usize) -> Result<()> {
    let mut trial = Vec::<u8>::new();
    reserve(&mut trial, bytes)?;
    // The compiler may otherwise remove the allocation and take it to have succeeded.
    std::hint::black_box(&mut trial);
    Ok(())
}
