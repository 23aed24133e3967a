//! Arithmetic on single windows, and copying them.

use gdag_sparse::{LANES, Lanes, Scalar};
use gdag_symbolic::PANEL_WIDTH;
use pulp::Simd;

use super::dispatch::for_lanes;

/// `sum − a b`, with `a` in every lane.
#[inline(always)]
pub fn less<T: Scalar, S: Simd>(simd: S, sum: Lanes<T>, a: T, b: Lanes<T>) -> Lanes<T> {
    T::lanes_plus_product(simd, sum, [-a; LANES], b)
}

/// `a + b`.
#[inline(always)]
pub fn add<T: Scalar, S: Simd>(simd: S, a: Lanes<T>, b: Lanes<T>) -> Lanes<T> {
    T::lanes_plus_product(simd, a, [T::from(1.0); LANES], b)
}

/// `a b` in each lane.
#[inline(always)]
pub fn times<T: Scalar, S: Simd>(simd: S, a: Lanes<T>, b: Lanes<T>) -> Lanes<T> {
    T::lanes_plus_product(simd, [T::ZERO; LANES], a, b)
}

#[inline(always)]
pub fn rounded<T: Scalar>(lanes: Lanes<T>) -> Lanes<f64> {
    let mut narrow = [0.0; LANES];
    for lane in 0..LANES {
        narrow[lane] = lanes[lane].rounded();
    }
    narrow
}

#[inline(always)]
pub fn widened<T: Scalar>(lanes: Lanes<f64>) -> Lanes<T> {
    let mut wide = [T::ZERO; LANES];
    for lane in 0..LANES {
        wide[lane] = T::from(lanes[lane]);
    }
    wide
}

/// Fills `windows` with zeros. Most are so few that a call to `memset` would take longer.
#[inline(always)]
pub fn clear<T: Scalar, S: Simd>(_: S, windows: &mut [Lanes<T>]) {
    let zero = [std::hint::black_box(T::ZERO); LANES];
    for window in windows {
        *window = zero;
    }
}

/// The window that starts at `offset`.
#[inline(always)]
pub fn window<T: Scalar>(values: &[T], offset: usize) -> Lanes<T> {
    *values[offset..]
        .first_chunk()
        .expect("panels are padded to a whole window")
}

/// Fills `packed` with the columns of `rows`, each times its `scale`. A missing row counts as zeros.
#[inline(always)]
pub fn transpose<T: Scalar, S: Simd>(
    simd: S,
    present: Lanes<Option<&[T]>>,
    scale: impl Fn(usize) -> T,
    packed: &mut [Lanes<T>],
) {
    let zeros: &[T] = bytemuck::cast_slice(&[0.0; 2 * PANEL_WIDTH]);
    let mut rows = [&zeros[..packed.len()]; LANES];
    for_lanes!(lane < LANES, {
        rows[lane] = &present[lane].unwrap_or(zeros)[..packed.len()]
    });
    for (k, window) in packed.iter_mut().enumerate() {
        let mut column = [T::ZERO; LANES];
        for_lanes!(lane < LANES, { column[lane] = rows[lane][k] });
        *window = times(simd, column, [scale(k); LANES]);
    }
}

/// Up to [`LANES`] rows that start `stride` apart, as [`transpose`] takes them.
#[inline(always)]
pub fn strided<T: Scalar, S: Simd>(
    _: S,
    values: &[T],
    stride: usize,
    count: usize,
) -> Lanes<Option<&[T]>> {
    let mut rows = [None; LANES];
    for_lanes!(lane < count, {
        rows[lane] = Some(&values[lane * stride..])
    });
    rows
}

/// Copies rows of whole windows into rows of `width` values.
#[inline(always)]
pub fn store<T: Scalar, S: Simd>(simd: S, tile: &[Lanes<T>], width: usize, rows: &mut [T]) {
    if width.is_multiple_of(LANES) {
        // Adding zero keeps this from becoming a call to `memcpy`.
        let zero = [std::hint::black_box(T::ZERO); LANES];
        for (row, &window) in rows.as_chunks_mut().0.iter_mut().zip(tile) {
            *row = add(simd, window, zero);
        }
        return;
    }
    let mut start = 0;
    for row in tile.chunks(width.div_ceil(LANES)) {
        // A last window's padding is overwritten by the next row.
        for (index, window) in row.iter().enumerate() {
            let rest = &mut rows[start + index * LANES..];
            match rest.first_chunk_mut() {
                Some(whole) => *whole = *window,
                None => rest.copy_from_slice(&window[..rest.len()]),
            }
        }
        start += width;
    }
}

/// Adds rows of `width` values to rows of whole windows.
#[inline(always)]
pub fn add_rows<T: Scalar>(tile: &mut [Lanes<T>], width: usize, rows: &[T]) {
    for (sums, row) in tile
        .chunks_exact_mut(width.div_ceil(LANES))
        .zip(rows.chunks_exact(width))
    {
        for (sum, &value) in sums.as_flattened_mut().iter_mut().zip(row) {
            *sum += value;
        }
    }
}

/// Asks for `count` values from `start` to be brought into the cache: the first level if they are
/// needed `SOON`, or else the second.
#[inline(always)]
pub fn prefetch<const SOON: bool, T>(start: *const T, count: usize) {
    #[cfg(target_arch = "x86_64")]
    for line in 0..(count * size_of::<T>()).div_ceil(64) {
        use std::arch::x86_64::{_MM_HINT_T0, _MM_HINT_T1, _mm_prefetch};
        let line = start.cast::<i8>().wrapping_add(64 * line);
        // SAFETY: a prefetch reads nothing, whatever the address.
        unsafe {
            if SOON {
                _mm_prefetch::<_MM_HINT_T0>(line)
            } else {
                _mm_prefetch::<_MM_HINT_T1>(line)
            }
        }
    }
    let _ = (start, count);
}
