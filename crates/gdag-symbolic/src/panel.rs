//! The dense pieces that a factor is stored in.

use std::ops::Range;

use gdag_sparse::{LANES, NONE};

/// The most columns in a panel. Wider supernodes are cut into several.
pub const PANEL_WIDTH: usize = 128;

/// A [`Place`](crate::Place) holds a row in 24 bits.
pub(crate) const PANEL_HEIGHT: usize = 1 << 24;

/// Consecutive columns with the same rows, stored densely, row after row. Its first rows are its
/// own columns.
#[derive(Clone, Copy, Debug)]
pub struct Panel {
    /// The first column.
    pub first: u32,
    /// The number of columns.
    pub width: u32,
    /// The number of rows.
    pub height: u32,
    /// How many columns of its supernode precede it.
    pub shift: u32,
    /// The first panel of the supernode's parent, the next panel of its own, or [`NONE`].
    pub parent: u32,
    /// Where its values start in the factor's storage.
    pub offset: usize,
    pub(crate) rows: usize,
}

impl Panel {
    /// The panel's columns.
    #[inline(always)]
    pub fn columns(&self) -> Range<usize> {
        self.first as usize..self.first as usize + self.width as usize
    }

    /// The end of its columns and its parent, as [`gdag_sparse::Analysis::groups`] lists them.
    pub fn group(&self) -> (usize, Option<usize>) {
        let parent = (self.parent != NONE).then_some(self.parent as usize);
        (self.columns().end, parent)
    }

    /// Where some of the panel's rows lie in the factor's storage.
    #[inline(always)]
    pub fn values(&self, rows: Range<usize>) -> Range<usize> {
        self.offset + rows.start * self.width as usize..self.offset + rows.end * self.width as usize
    }

    /// The same, with the padding that follows the last row.
    #[inline(always)]
    pub fn padded_values(&self, rows: Range<usize>) -> Range<usize> {
        let padding = if rows.end == self.height as usize {
            self.windows() * LANES - self.width as usize
        } else {
            0
        };
        let values = self.values(rows);
        values.start..values.end + padding
    }

    /// How many windows of lanes cover a row.
    #[inline(always)]
    pub fn windows(&self) -> usize {
        (self.width as usize).div_ceil(LANES)
    }
}
