//! Vectors and arrays whose allocation raises `MemoryError`, where Rust would abort or panic.

use gdag_table::memory;
use numpy::{Element, IntoPyArray};
use pyo3::prelude::*;

use crate::error::Result;
use crate::{Array, Given};

/// An empty vector with room for `count` items.
pub fn with_room<T>(count: usize) -> Result<Vec<T>> {
    let mut items = Vec::new();
    memory::reserve(&mut items, count)?;
    Ok(items)
}

pub fn collected<T>(items: impl ExactSizeIterator<Item = T>) -> Result<Vec<T>> {
    Ok(memory::collect(items)?)
}

pub fn copied<T: Element + Copy>(given: &Given<T>) -> Result<Vec<T>> {
    collected(given.as_array().into_iter().copied())
}

pub fn array<'py, T: Element + Copy>(py: Python<'py>, values: &[T]) -> Result<Array<'py, T>> {
    Ok(collected(values.iter().copied())?.into_pyarray(py))
}

/// Checks for room ahead of code that makes `count` items of `bytes` each, and cannot fail.
pub fn ensure_room(count: usize, bytes: usize) -> Result<()> {
    Ok(memory::ensure_room(count.saturating_mul(bytes))?)
}
