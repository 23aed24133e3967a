//! Writing estimates in the Matrix Market format. Every number reads back exactly.

use std::fmt::Write as _;
use std::io::{self, Write};

use gdag::precision::{Entry, Factor, PrecisionMatrix};
use rayon::prelude::*;

use super::ORDER_COMMENT;

/// Keeps comments within the format's 1,024 characters a line.
const VARIABLES_PER_LINE: usize = 20;

/// The entries that one task formats, and the tasks between writes.
const BLOCK_ENTRIES: usize = 1 << 12;
const BATCH_BLOCKS: usize = 64;

/// Writes the upper triangular `factor`, with its entries in the order of `θ`.
///
/// If it is reordered, comments that start `% gdag order:` list each row's variable, from 1.
///
/// # Errors
/// Those of `output`.
pub fn write_factor(output: &mut dyn Write, factor: &Factor) -> io::Result<()> {
    writeln!(output, "%%MatrixMarket matrix coordinate real general")?;
    let order: Vec<usize> = factor.pattern().order().collect();
    if !order.is_sorted() {
        for variables in order.chunks(VARIABLES_PER_LINE) {
            write!(output, "{ORDER_COMMENT}")?;
            (variables.iter()).try_for_each(|variable| write!(output, " {}", variable + 1))?;
            writeln!(output)?;
        }
    }
    write_entries(output, order.len(), factor.entries())
}

/// Writes the symmetric `matrix`, as its lower triangle.
///
/// # Errors
/// Those of `output`.
pub fn write_precision(output: &mut dyn Write, matrix: &PrecisionMatrix) -> io::Result<()> {
    writeln!(output, "%%MatrixMarket matrix coordinate real symmetric")?;
    let lower = (matrix.entries()).map(|(row, column, value)| (column, row, value));
    write_entries(output, matrix.graph().variables(), lower)
}

fn write_entries(
    output: &mut dyn Write,
    size: usize,
    mut entries: impl Iterator<Item = Entry> + Clone,
) -> io::Result<()> {
    writeln!(output, "{size} {size} {}", entries.clone().count())?;
    let format = |block: &[Entry]| {
        let mut text = String::new();
        for (row, column, value) in block {
            let _cannot_fail = writeln!(text, "{} {} {value:e}", row + 1, column + 1);
        }
        text
    };
    loop {
        let batch: Vec<_> = (entries.by_ref().take(BATCH_BLOCKS * BLOCK_ENTRIES)).collect();
        if batch.is_empty() {
            return Ok(());
        }
        let blocks: Vec<_> = batch.par_chunks(BLOCK_ENTRIES).map(format).collect();
        (blocks.iter()).try_for_each(|text| output.write_all(text.as_bytes()))?;
    }
}
