//! A model of running time, in the time of one flop of a large matrix product.

use gdag_sparse::LANES;

/// Writing an entry of the factor to memory, and reading it again.
const ENTRY: f64 = 40.0;
/// Starting on a panel.
const PANEL: f64 = 10_000.0;
/// Starting on an update.
const UPDATE: f64 = 2_000.0;
/// Adding a product into its target costs as much as this many more columns in the source.
const SCATTER: f64 = 6.0;

/// One column with `count` entries, in a panel of ordinary width.
#[inline]
pub fn column(count: f64) -> f64 {
    PANEL / LANES as f64 + (ENTRY + count) * count
}

/// Storing and eliminating a dense block of columns, with the updates that it sends.
pub fn supernode(width: usize, below: usize) -> f64 {
    let (width, below) = (width as f64, below as f64);
    width * (below * below + below * width + width * width / 3.0 + ENTRY * (below + width))
}

/// What a supernode costs whatever its width.
pub fn overhead(below: usize) -> f64 {
    // A tall update lands outside the fastest cache.
    let scatter = if below > 512 { 3.0 * SCATTER } else { SCATTER };
    PANEL / 2.0 + scatter * (below * below) as f64
}

/// Finishing `rows` rows of a panel, once they have all their updates.
pub fn finish(rows: usize, width: usize) -> f64 {
    PANEL + (rows * width) as f64 * (ENTRY + width as f64)
}

/// An update of `rows` by `columns` entries from a panel of this `width`.
pub fn update(rows: usize, columns: usize, width: usize) -> f64 {
    UPDATE + 2.0 * (rows * columns) as f64 * (width as f64 + SCATTER)
}
