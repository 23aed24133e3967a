//! The input's rows, with fitted values beside them.

use std::io::{self, Write};

use gdag_formula::{Row, Table};

use crate::write_table::push_cell;

const ADDED: [&str; 2] = ["fitted", "fitted_sd"];

/// Consecutive rows as text, and where each ends.
#[derive(Default)]
struct Block {
    text: String,
    ends: Vec<usize>,
}

/// Writes `table` with the two `columns` added. A NaN leaves its cell empty.
pub fn write(output: &mut dyn Write, table: &Table<'_>, columns: [&[f64]; 2]) -> io::Result<()> {
    // One file must not mix decimal marks, and a decimal comma goes with semicolons.
    let (separator, mark) = if table.has_decimal_commas() {
        (';', ",")
    } else {
        (',', ".")
    };
    let mut header = String::new();
    for name in table.names() {
        let suffix = if ADDED.contains(&name.as_str()) {
            "_input"
        } else {
            ""
        };
        push_cell(&mut header, &format!("{name}{suffix}"), separator);
        header.push(separator);
    }
    writeln!(output, "{header}{}{separator}{}", ADDED[0], ADDED[1])?;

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

    let (mut values, mut digits) = (columns[0].iter().zip(columns[1]), zmij::Buffer::new());
    for block in blocks {
        let (mut text, mut start) = (String::new(), 0);
        for (&end, (&mean, &sd)) in block.ends.iter().zip(&mut values) {
            text.push_str(&block.text[std::mem::replace(&mut start, end)..end]);
            for (number, ending) in [(mean, separator), (sd, '\n')] {
                if !number.is_nan() {
                    text.push_str(&digits.format(number).replace('.', mark));
                }
                text.push(ending);
            }
        }
        output.write_all(text.as_bytes())?;
    }
    Ok(())
}
