//! Writing tables of names and numbers as CSV.

use std::io::{self, Write};

use rayon::prelude::*;

/// About this many cells are formatted by one task.
const BLOCK_CELLS: usize = 1 << 14;

/// Writes `header`, then a row for each of `names` with `number(row, column)` in the other columns,
/// counted from 0. Each number is the shortest text that reads back as exactly that number.
pub fn write_table(
    output: &mut dyn Write,
    header: &[String],
    names: &[&str],
    number: impl Fn(usize, usize) -> f64 + Sync,
) -> io::Result<()> {
    writeln!(output, "{}", header.join(","))?;
    let format_block = |rows: &[&str], first: usize| {
        let (mut text, mut digits) = (String::new(), zmij::Buffer::new());
        for (row, name) in (first..).zip(rows) {
            push_name(&mut text, name);
            for column in 0..header.len() - 1 {
                text.push(',');
                text.push_str(digits.format(number(row, column)));
            }
            text.push('\n');
        }
        text
    };
    let block_rows = BLOCK_CELLS.div_ceil(header.len());
    let batch_rows = block_rows * 4 * rayon::current_num_threads();
    for (first, batch) in (0..).step_by(batch_rows).zip(names.chunks(batch_rows)) {
        let blocks: Vec<_> = (batch.par_chunks(block_rows).enumerate())
            .map(|(block, rows)| format_block(rows, first + block * block_rows))
            .collect();
        blocks
            .iter()
            .try_for_each(|text| output.write_all(text.as_bytes()))?;
    }
    Ok(())
}

/// Appends `name` as a cell that a spreadsheet will not evaluate.
pub fn push_name(text: &mut String, name: &str) {
    if is_formula(name) {
        push_cell(text, &format!("'{name}"), ',');
    } else {
        push_cell(text, name, ',');
    }
}

/// Appends `cell`, between quotes if it needs them.
pub fn push_cell(text: &mut String, cell: &str, separator: char) {
    // Spreadsheets also split at semicolons and tabs, after which a formula could start.
    if cell.contains([separator, ';', '\t', '"', '\n', '\r']) {
        text.push('"');
        text.push_str(&cell.replace('"', "\"\""));
        text.push('"');
    } else {
        text.push_str(cell);
    }
}

/// Whether a spreadsheet would evaluate `name`. A signed number is harmless.
fn is_formula(name: &str) -> bool {
    name.starts_with(['=', '+', '-', '@']) && !name.parse().is_ok_and(f64::is_finite)
}
