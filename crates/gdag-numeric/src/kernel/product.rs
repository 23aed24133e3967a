//! A matrix product that gathers its left factor and scatters its result as it goes. Sparse
//! updates then need neither a buffer nor a second pass.

use std::ops::Range;

use gdag_sparse::{LANES, Lanes, Scalar};
use pulp::Simd;

use super::dispatch::{apart, for_lanes};
use super::windows::{add, less, prefetch, window};

/// A matrix whose entry `i, k` is `values[row(i) + depth(k)]`, with every `depth(k)` below `span`.
pub struct Left<'a, T, I, K> {
    pub values: &'a [T],
    pub row: I,
    pub depth: K,
    pub span: usize,
}

/// A matrix whose window `w` of row `k` starts at `values[k * stride + w * window_stride]`.
#[derive(Clone, Copy)]
pub struct Right<'a, T> {
    pub values: &'a [T],
    pub stride: usize,
    pub window_stride: usize,
}

impl<'a, T: Scalar> Right<'a, T> {
    /// Rows of `width` values, as a panel stores them.
    #[inline(always)]
    pub fn rows(values: &'a [T], width: usize) -> Self {
        Self {
            values,
            stride: width,
            window_stride: LANES,
        }
    }

    /// One window of `depth` rows after another.
    #[inline(always)]
    pub fn packed(windows: &'a [Lanes<T>], depth: usize) -> Self {
        Self {
            values: windows.as_flattened(),
            stride: LANES,
            window_stride: depth * LANES,
        }
    }
}

/// The product of two matrices with `depth` columns and rows.
pub struct Product<'a, T, I, K> {
    pub left: Left<'a, T, I, K>,
    pub right: Right<'a, T>,
    pub depth: usize,
}

/// The rows of the largest block of sums that the registers hold: 8 of three windows, 6 of one, or
/// in slow arithmetic just enough to hide latency.
pub const fn block_rows<T, S: Simd>() -> usize {
    match S::REGISTER_COUNT * S::F64_LANES / LANES {
        _ if S::IS_SCALAR => 2,
        32.. if size_of::<T>() > size_of::<f64>() => 4,
        _ if size_of::<T>() > size_of::<f64>() => 2,
        32.. => 8,
        _ => 6,
    }
}

/// Runs `$body` on blocks of `$R` rows from `$row`, of at most `$tallest`.
macro_rules! for_row_blocks {
    ($tallest:expr, $rows:expr, |$row:ident, $R:ident| $body:block) => {{
        let std::ops::Range { start: mut $row, end } = $rows;
        for_row_blocks!(@ $tallest == 8, 8, $row, end, $R, $body);
        for_row_blocks!(@ $tallest == 6, 6, $row, end, $R, $body);
        for_row_blocks!(@ $tallest >= 4, 4, $row, end, $R, $body);
        for_row_blocks!(@ true, 2, $row, end, $R, $body);
        for_row_blocks!(@ true, 1, $row, end, $R, $body);
    }};
    (@ $used:expr, $height:literal, $row:ident, $end:ident, $R:ident, $body:block) => {
        if const { $used } {
            while $end.saturating_sub($row) >= $height {
                const $R: usize = $height;
                $body
                $row += $height;
            }
        }
    };
}
pub(super) use for_row_blocks;

impl<T: Scalar, I: Fn(usize) -> usize, K: Fn(usize) -> usize> Product<'_, T, I, K> {
    /// Subtracts window `w` of row `i` from `target[place.0(i) + place.1(w)]`. Rows up to `i` need
    /// only their first `windows(i)` windows.
    #[inline(always)]
    pub fn subtract_from<S: Simd>(
        &self,
        simd: S,
        target: &mut [Lanes<T>],
        rows: Range<usize>,
        windows: impl Fn(usize) -> usize,
        place: (impl Fn(usize) -> usize, impl Fn(usize) -> usize),
    ) {
        self.subtract_fetching(simd, target, rows, windows, place, |_, _| None);
    }

    /// The same, while each block of rows from `i` and windows from `w` fetches one window per step
    /// from `ahead(i, w)` into the cache. Asking for them all at once would stall.
    #[inline(always)]
    pub fn subtract_fetching<S: Simd>(
        &self,
        simd: S,
        target: &mut [Lanes<T>],
        rows: Range<usize>,
        windows: impl Fn(usize) -> usize,
        place: (impl Fn(usize) -> usize, impl Fn(usize) -> usize),
        ahead: impl Fn(usize, usize) -> Option<*const T>,
    ) {
        apart!(simd, {
            for_row_blocks!(block_rows::<T, S>(), rows, |row, R| {
                let (mut first, end) = (0, windows(row + R - 1));
                if const { block_rows::<T, S>() == 8 } {
                    // Two pairs are faster than a triple and a single.
                    while first + 3 <= end && first + 4 != end {
                        self.subtract_block::<S, R, 3>(
                            simd,
                            target,
                            (row, first),
                            &place,
                            ahead(row, first),
                        );
                        first += 3;
                    }
                    while first + 2 <= end {
                        self.subtract_block::<S, R, 2>(
                            simd,
                            target,
                            (row, first),
                            &place,
                            ahead(row, first),
                        );
                        first += 2;
                    }
                }
                for first in first..end {
                    self.subtract_block::<S, R, 1>(
                        simd,
                        target,
                        (row, first),
                        &place,
                        ahead(row, first),
                    );
                }
            });
        })
    }

    #[inline(always)]
    fn subtract_block<S: Simd, const R: usize, const W: usize>(
        &self,
        simd: S,
        target: &mut [Lanes<T>],
        (row, first): (usize, usize),
        place: &(impl Fn(usize) -> usize, impl Fn(usize) -> usize),
        ahead: Option<*const T>,
    ) {
        let block = self.negated_block::<S, R, W>(simd, row, first, ahead);
        let mut offsets = [0; W];
        for (w, offset) in offsets.iter_mut().enumerate() {
            *offset = place.1(first + w);
        }
        for_lanes!(i < R, {
            let sums = &mut target[place.0(row + i)..];
            for (&offset, &window) in offsets.iter().zip(&block[i % R]) {
                sums[offset] = add(simd, sums[offset], window);
            }
        });
    }

    /// Minus `R` rows of the product from `row`, in `W` windows from `first`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn negated_block<S: Simd, const R: usize, const W: usize>(
        &self,
        simd: S,
        row: usize,
        first: usize,
        ahead: Option<*const T>,
    ) -> [[Lanes<T>; W]; R] {
        let Self { left, right, depth } = self;
        let mut sums = [[[T::ZERO; LANES]; W]; R];
        if *depth == 0 {
            return sums;
        }
        // Slices of one length share their bounds checks.
        let (mut rows, mut columns) = ([left.values; R], [right.values; W]);
        for (i, values) in rows.iter_mut().enumerate() {
            *values = &values[(left.row)(row + i)..][..left.span];
        }
        for (w, values) in columns.iter_mut().enumerate() {
            *values =
                &values[(first + w) * right.window_stride..][..(depth - 1) * right.stride + LANES];
        }
        for k in 0..*depth {
            let mut windows = [[T::ZERO; LANES]; W];
            for w in 0..W {
                windows[w] = window(columns[w], k * right.stride);
            }
            if let Some(ahead) = ahead {
                prefetch::<false, _>(ahead.wrapping_add(k * LANES), LANES);
            }
            let offset = (left.depth)(k);
            for i in 0..R {
                for w in 0..W {
                    sums[i][w] = less(simd, sums[i][w], rows[i][offset], windows[w]);
                }
            }
        }
        sums
    }
}
