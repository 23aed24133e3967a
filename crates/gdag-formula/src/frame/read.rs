//! From a table's text to typed columns.

use std::sync::atomic::{AtomicBool, Ordering};

use super::factor::FactorBuilder;
use super::text::is_long_integer;
use super::{Cells, Frame};
use crate::table::{is_missing, parse_number};
use crate::{Error, Formula, Result, Row, Table, memory};

/// Consecutive rows of the columns that are read.
#[derive(Default)]
struct Block {
    lines: Vec<u32>,
    /// Each column fills one of the two.
    columns: Vec<(Vec<f64>, FactorBuilder)>,
}

/// A column that is read as numbers until it proves to hold text.
struct Wanted {
    position: usize,
    has_text: AtomicBool,
}

impl Formula {
    /// Finds the table in `bytes`, taking for its header the line that best matches the formula.
    ///
    /// # Errors
    /// If the bytes are empty or not text.
    pub fn table<'a>(&self, bytes: &'a [u8]) -> Result<Table<'a>> {
        // If every name is misspelt, a later error points at the first.
        Table::parse(bytes, &self.names()).or_else(|_| Table::parse(bytes, &[]))
    }
}

impl Frame {
    /// Reads the columns of `table` that `formula` uses.
    ///
    /// # Errors
    /// If a row is malformed, or a number's decimal mark is ambiguous.
    pub fn read(table: &Table<'_>, formula: &Formula) -> Result<Self> {
        let names = table.names().to_vec();
        let used = (0..names.len()).filter(|&position| formula.uses(&names[position]));
        let wanted: Vec<_> = used
            .map(|position| Wanted {
                position,
                has_text: false.into(),
            })
            .collect();
        let kinds = || Vec::from_iter(wanted.iter().map(|w| w.has_text.load(Ordering::Relaxed)));
        // Text mostly shows in the first rows, so starting again costs next to nothing.
        let (all, is_text) = loop {
            let is_text = kinds();
            match read_all(table, &wanted, &is_text) {
                Err(_) if kinds() != is_text => continue,
                all => break (all?, is_text),
            }
        };
        if all.lines.is_empty() {
            return Err(Error::File("the table has a header but no rows".into()));
        }
        let mut columns = vec![None; names.len()];
        for (((numbers, text), wanted), is_text) in all.columns.into_iter().zip(wanted).zip(is_text)
        {
            columns[wanted.position] = Some(match is_text {
                true => Cells::Text(text.finish()),
                false => Cells::Numbers(numbers),
            });
        }
        Ok(Self {
            names,
            columns,
            lines: all.lines,
            ..Self::default()
        })
    }
}

fn read_all(table: &Table<'_>, wanted: &[Wanted], is_text: &[bool]) -> Result<Block> {
    let mut all = Block::default();
    all.columns.resize_with(wanted.len(), Default::default);
    table.read(
        |block: &mut Block, row| block.add(row, wanted, is_text),
        |block| all.append(block),
    )?;
    Ok(all)
}

impl Block {
    fn add(&mut self, row: &Row<'_>, wanted: &[Wanted], is_text: &[bool]) -> Result<()> {
        self.columns.resize_with(wanted.len(), Default::default);
        self.lines.push(row.line() as u32);
        let mut outcome = Ok(());
        for (((numbers, labels), wanted), &is_text) in
            self.columns.iter_mut().zip(wanted).zip(is_text)
        {
            let text = row.text(wanted.position);
            if is_text {
                labels.push((!is_missing(text) && !matches!(text, "NaN" | "nan")).then_some(text));
                continue;
            }
            match row.number(wanted.position) {
                Ok(number) if !is_long_integer(text) => numbers.push(number.unwrap_or(f64::NAN)),
                Err(ambiguous) if parse_number(text).is_some() => {
                    outcome = outcome.and(Err(ambiguous))
                }
                _ => {
                    wanted.has_text.store(true, Ordering::Relaxed);
                    outcome = outcome.and(Err(Error::on_line(row.line(), "expected a number")));
                }
            }
        }
        outcome
    }

    fn append(&mut self, later: Self) -> Result<()> {
        memory::extend(&mut self.lines, later.lines.into_iter())?;
        for (column, later) in self.columns.iter_mut().zip(later.columns) {
            memory::extend(&mut column.0, later.0.into_iter())?;
            column.1.append(later.1);
        }
        Ok(())
    }
}
