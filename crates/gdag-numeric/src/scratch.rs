//! The memory that a task works in.

use std::sync::Mutex;

use gdag_sparse::parallel::lock;
use gdag_sparse::{Buffer, HUGE_PAGE, LANES, Lanes, Result, Scalar};
use gdag_symbolic::{PANEL_WIDTH, TILE_WINDOWS};

/// The windows of a square block of a panel's width.
pub const BLOCK_WINDOWS: usize = PANEL_WIDTH * PANEL_WIDTH / LANES;

/// The windows of a tile, with one more per column for the right-hand sides.
const TILE_SPACE: usize = TILE_WINDOWS + PANEL_WIDTH;

/// The windows of a square block, and of one more row for its pivots.
const PACKED_SPACE: usize = BLOCK_WINDOWS + PANEL_WIDTH / LANES;

pub struct Scratch<'a, T> {
    pub tile: &'a mut [Lanes<T>],
    /// A right factor, laid out for the kernels.
    pub packed: &'a mut [Lanes<T>],
    pub spare: &'a mut [Lanes<T>],
}

/// A [`Scratch`] for each thread that is at work.
pub struct ScratchPool<T> {
    free: Mutex<Vec<Buffer<T>>>,
    len: usize,
}

impl<T: Scalar> ScratchPool<T> {
    /// A pool for a factor of so many values.
    pub fn new(storage: usize) -> Self {
        let len = (TILE_SPACE + PACKED_SPACE + BLOCK_WINDOWS) * LANES;
        let len = if storage > len {
            // On a huge page, a tile spreads evenly over the cache.
            len.next_multiple_of(HUGE_PAGE / size_of::<T>())
        } else {
            len
        };
        Self {
            free: Mutex::new(Vec::new()),
            len,
        }
    }

    /// Lends `work` memory with arbitrary contents.
    pub fn with<R>(&self, work: impl FnOnce(Scratch<'_, T>) -> R) -> Result<R> {
        let free = lock(&self.free).pop();
        let mut memory = free.map_or_else(|| Buffer::zeroed(self.len), Ok)?;
        let (tile, rest) = memory.as_chunks_mut().0.split_at_mut(TILE_SPACE);
        let (packed, spare) = rest.split_at_mut(PACKED_SPACE);
        let result = work(Scratch {
            tile,
            packed,
            spare,
        });
        lock(&self.free).push(memory);
        Ok(result)
    }
}
