//! The part of `Z[B,B]` that one ancestor holds, and its product with `L[B,J]`.
//!
//! Rows are counted within the panel that is being inverted. Some of them, `C`, are columns of the
//! ancestor. It stores `Z[i,C]` for every `i` from the first of `C` down, and so by symmetry also
//! `Z[C,i]`.

use std::ops::Range;

use gdag_sparse::{LANES, Lanes, Scalar};
use gdag_symbolic::PANEL_WIDTH;
use pulp::Simd;

use crate::kernel::{Left, Product, Right};

pub struct Ancestor<'a, T> {
    /// The ancestor's panel of `Z`, and its width.
    pub inverse: &'a [T],
    pub stride: usize,
    /// The rows `C`.
    pub columns: Range<usize>,
    /// Where the rows from `C` down lie in the ancestor's supernode, and where it starts in that.
    pub relative: &'a [u32],
    pub shift: u32,
    /// The factor from the start of the panel that is being inverted, and that panel's width.
    pub lower: &'a [T],
    pub width: usize,
}

impl<T: Scalar> Ancestor<'_, T> {
    /// Subtracts `Z[rows,C] L[C,J]` from a `tile` that starts at the row `top`.
    #[inline(always)]
    pub fn subtract_columns<S: Simd>(
        &self,
        simd: S,
        (tile, top): (&mut [Lanes<T>], usize),
        rows: Range<usize>,
    ) {
        let (first, start, windows) = (self.columns.start, rows.start, self.width.div_ceil(LANES));
        let product = Product {
            left: Left {
                values: self.inverse,
                row: |i| self.position(i) * self.stride,
                depth: |k| self.position(first + k),
                span: self.stride,
            },
            right: Right::rows(&self.lower[first * self.width..], self.width),
            depth: self.columns.len(),
        };
        let place = (|row: usize| (row - top) * windows, |w| w);
        let ahead = |row, w| Some(self.ahead_of_columns(row, row - start, w));
        product.subtract_fetching(simd, tile, rows, |_| windows, place, ahead);
    }

    /// Subtracts `Z[rows,later] L[later,J]` likewise, for `rows` in `C` and `later` ones below it.
    #[inline(always)]
    pub fn subtract_rows<S: Simd>(
        &self,
        simd: S,
        (tile, top): (&mut [Lanes<T>], usize),
        rows: Range<usize>,
        later: Range<usize>,
    ) {
        let (start, windows) = (rows.start, self.width.div_ceil(LANES));
        let product = Product {
            left: Left {
                values: self.inverse,
                row: |i| self.position(i),
                depth: |k| self.position(later.start + k) * self.stride,
                span: self.position(later.end - 1) * self.stride + 1,
            },
            right: Right::rows(&self.lower[later.start * self.width..], self.width),
            depth: later.len(),
        };
        let place = (|row: usize| (row - top) * windows, |w| w);
        let ahead = |row: usize, w| Some(self.ahead_of_rows(later.end + row - start, w));
        product.subtract_fetching(simd, tile, rows, |_| windows, place, ahead);
    }

    /// Where a row lies in the ancestor.
    #[inline(always)]
    fn position(&self, row: usize) -> usize {
        (self.relative[row - self.columns.start] - self.shift) as usize
    }
}

/// What to fetch from memory while window `w` of a row is at work. No result depends on this.
impl<T: Scalar> Ancestor<'_, T> {
    /// The next rows of `Z`, and then the rows of `L` that the next product starts with.
    #[inline(always)]
    fn ahead_of_columns(&self, row: usize, done: usize, w: usize) -> *const T {
        if w > 0 && done < PANEL_WIDTH {
            self.row_of_lower(self.columns.end + done)
        } else {
            self.row_of_inverse((row + LANES).min(self.height() - 1))
        }
    }

    /// A `row` of the next product: of `Z`, and then of `L`.
    #[inline(always)]
    fn ahead_of_rows(&self, row: usize, w: usize) -> *const T {
        if w > 0 || row >= self.height() {
            self.row_of_lower(row)
        } else {
            self.row_of_inverse(row)
        }
    }

    #[inline(always)]
    fn height(&self) -> usize {
        self.columns.start + self.relative.len()
    }

    #[inline(always)]
    fn row_of_lower(&self, row: usize) -> *const T {
        self.lower.as_ptr().wrapping_add(row * self.width)
    }

    #[inline(always)]
    fn row_of_inverse(&self, row: usize) -> *const T {
        (self.inverse.as_ptr()).wrapping_add(self.position(row) * self.stride)
    }
}
