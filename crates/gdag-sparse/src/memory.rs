//! Large allocations are predicted and checked, since the system would sooner kill than refuse.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bytemuck::Pod;
use memmap2::MmapMut;

use crate::{Error, Result, available};

/// Smaller requests are not worth asking the system about.
const NEGLIGIBLE: u64 = 4 << 20;

/// The bytes in a huge page. One fault maps it faster than small ones would map half of it.
pub const HUGE_PAGE: usize = 2 << 20;

/// What a computation may still allocate.
#[derive(Clone, Copy, Debug, Default)]
pub struct Memory {
    /// The user's limit on the total.
    pub limit: Option<u64>,
    /// What is held already.
    pub held: u64,
}

impl Memory {
    /// Fails if `bytes` more would pass the limit, or what the system has free.
    pub fn check(self, bytes: u64, what: impl FnOnce() -> String) -> Result<()> {
        let needed = self.held.saturating_add(bytes);
        let free = if bytes < NEGLIGIBLE {
            bytes
        } else {
            free_up_to(bytes)
        };
        let available = (self.held + free).min(self.limit.unwrap_or(u64::MAX));
        if needed <= available {
            return Ok(());
        }
        Err(Error::OutOfMemory {
            what: what(),
            needed,
            available,
        })
    }

    /// Makes room in `list` for `more` items, or fails where pushing them might abort.
    #[inline]
    pub fn reserve<T>(self, list: &mut Vec<T>, more: usize, what: &str) -> Result<()> {
        if more > list.capacity() - list.len() {
            let capacity = (list.len() + more).max(list.capacity() + list.capacity() / 2);
            self.check((capacity * size_of::<T>()) as u64, || what.into())?;
            list.reserve_exact(capacity - list.len());
        }
        Ok(())
    }

    /// This allowance with `bytes` more in use.
    #[must_use]
    pub fn holding(self, bytes: u64) -> Self {
        Self {
            held: self.held + bytes,
            ..self
        }
    }
}

/// The least of `wanted`, the memory that the system allows, and the free address space.
fn free_up_to(wanted: u64) -> u64 {
    let mut free = wanted.min(available::bytes().unwrap_or(u64::MAX));
    while free > NEGLIGIBLE
        && usize::try_from(free).map_or(true, |free| MmapMut::map_anon(free).is_err())
    {
        free -= free / 16;
    }
    free
}

/// A zeroed array on its own pages: aligned for vector loads, on huge pages where the system has
/// them, and with an allocation that can fail.
pub struct Buffer<T> {
    pages: MmapMut,
    len: usize,
    element: PhantomData<T>,
}

impl<T: Pod> Buffer<T> {
    /// `len` zeros.
    pub fn zeroed(len: usize) -> Result<Self> {
        let bytes = len.saturating_mul(size_of::<T>());
        // Only whole huge pages are aligned as such.
        let page = if bytes < HUGE_PAGE / 2 { 1 } else { HUGE_PAGE };
        let whole = bytes.max(1).div_ceil(page).saturating_mul(page);
        let pages = MmapMut::map_anon(whole).map_err(|_| Error::OutOfMemory {
            what: "an array".into(),
            needed: bytes as u64,
            available: free_up_to(bytes as u64),
        })?;
        #[cfg(target_os = "linux")]
        let _only_advice = pages.advise(memmap2::Advice::HugePage);
        Ok(Self {
            pages,
            len,
            element: PhantomData,
        })
    }
}

impl<T: Pod> Deref for Buffer<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.pages[..self.len * size_of::<T>()])
    }
}

impl<T: Pod> DerefMut for Buffer<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.pages[..self.len * size_of::<T>()])
    }
}
