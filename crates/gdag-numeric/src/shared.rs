use std::marker::PhantomData;
use std::ops::Range;
use std::slice;

/// A slice that tasks share, each writing its own part once those that it reads are finished.
/// The task graph, and not the borrow checker, keeps them apart.
#[derive(Clone, Copy)]
pub struct Shared<'a, T> {
    start: *mut T,
    len: usize,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: this is a `&mut [T]` whose parts are handed out under the contracts below.
unsafe impl<T: Send + Sync> Sync for Shared<'_, T> {}

impl<'a, T> Shared<'a, T> {
    pub fn new(slice: &'a mut [T]) -> Self {
        Self {
            start: slice.as_mut_ptr(),
            len: slice.len(),
            borrow: PhantomData,
        }
    }

    /// A slice that no task writes.
    pub fn finished(slice: &'a [T]) -> Self {
        Self {
            start: slice.as_ptr().cast_mut(),
            len: slice.len(),
            borrow: PhantomData,
        }
    }

    /// Where an element is, for prefetching.
    #[inline(always)]
    pub fn address(&self, index: usize) -> *const T {
        self.start.wrapping_add(index)
    }

    /// # Safety
    /// No task may write to `range` while the result is in use.
    #[inline(always)]
    pub unsafe fn read(&self, range: Range<usize>) -> &'a [T] {
        assert!(range.start <= range.end && range.end <= self.len);
        // SAFETY: the range is in bounds, and the caller rules out writers.
        unsafe { slice::from_raw_parts(self.start.add(range.start), range.end - range.start) }
    }

    /// # Safety
    /// The slice must not be [finished](Self::finished), and no one else may read or write `range`
    /// while the result is in use.
    #[inline(always)]
    pub unsafe fn write(&self, range: Range<usize>) -> &'a mut [T] {
        assert!(range.start <= range.end && range.end <= self.len);
        // SAFETY: the range is in bounds, and the caller rules out other users.
        unsafe { slice::from_raw_parts_mut(self.start.add(range.start), range.end - range.start) }
    }
}
