//! The input's rows, with fitted values beside them.

use std::io::{self, Write};

use gdag_formula::{Columns, Row, Table};

use crate::write_table::push_cell;

/// Consecutive rows as text, and where each ends.
#[derive(Default)]
struct Block {
    text: String,
    ends: Vec<usize>,
}

/// Writes `table` with the `columns` added. A NaN leaves its cell empty.
pub fn write(output: &mut dyn Write, table: &Table<'_>, columns: &Columns) -> io::Result<()> {
    // One file must not mix decimal marks, and a decimal comma goes with semicolons.
    let (separator, mark) = if table.has_decimal_commas() {
        (';', ",")
    } else {
        (',', ".")
    };
    let added = Vec::from_iter(columns.iter().map(|column| &column.0[..]));
    let mut header = String::new();
    for name in table.names() {
        let suffix = if added.contains(&name.as_str()) {
            "_input"
        } else {
            ""
        };
        push_cell(&mut header, &format!("{name}{suffix}"), separator);
        header.push(separator);
    }
    writeln!(output, "{header}{}", added.join(&separator.to_string()))?;

    let add = |block: &mut Block, row: &Row<'_>| {
        for column in 0..table.names().len() {
            push_cell(&mut block.text, row.text(column), separator);
            block.text.push(separator);
        }
        block.ends.push(block.text.len());
        Ok(())
    };
    let mut blocks = Vec::new();
    let keep = |block| {
        blocks.push(block);
        Ok(())
    };
    table.read(add, keep).map_err(io::Error::other)?;

    let (mut rows, mut digits) = (0.., zmij::Buffer::new());
    for block in blocks {
        let (mut text, mut start) = (String::new(), 0);
        for (&end, row) in block.ends.iter().zip(&mut rows) {
            text.push_str(&block.text[std::mem::replace(&mut start, end)..end]);
            for (_, column) in columns {
                if !column[row].is_nan() {
                    text.push_str(&digits.format(column[row]).replace('.', mark));
                }
                text.push(separator);
            }
            text.pop();
            text.push('\n');
        }
        output.write_all(text.as_bytes())?;
    }
    Ok(())
}
