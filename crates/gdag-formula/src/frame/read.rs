//! From a table's text to typed columns.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::factor::FactorBuilder;
use super::{Cells, Frame, Origin};
use crate::table::{is_missing, parse_number};
use crate::{Error, Formula, Result, Row, Table, memory};

/// They would otherwise be the label of a group.
const SPREADSHEET_ERRORS: [&str; 5] = ["#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!"];

/// Consecutive rows of the columns that are read.
#[derive(Default)]
struct Block {
    lines: Vec<u32>,
    /// Each column fills one of the two.
    columns: Vec<(Vec<f64>, FactorBuilder)>,
    /// The labels that would be ambiguous as numbers, and why.
    doubts: Vec<(String, String)>,
}

/// A column to read. It is read as numbers until it proves to hold text.
struct Wanted {
    position: usize,
    is_text: bool,
    proved_text: AtomicBool,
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
    /// If a row is malformed or a total of others, or a number's decimal mark is ambiguous.
    pub fn read(table: &Table<'_>, formula: &Formula) -> Result<Self> {
        let frame = Self::read_columns(table, |name| {
            formula.uses(name).then(|| formula.labels(name))
        })?;
        let used = (0..frame.columns.len()).filter(|&column| frame.columns[column].is_some());
        table.refuse_totals(&Vec::from_iter(used))?;
        Ok(frame)
    }

    /// [`Self::read`], followed by any table of [`new` rows](Self::new_rows) to predict. It needs
    /// only the predictors, and its responses are ignored.
    ///
    /// # Errors
    /// [`Error::NewRows`] for a fault in `new`, here or when the frame is used.
    pub fn read_with_new_rows(
        table: &Table<'_>,
        new: Option<&Table<'_>>,
        formula: &Formula,
    ) -> Result<Self> {
        let mut frame = Self::read(table, formula)?;
        let new = new.map(|new| frame.read_new_rows(new, formula));
        frame.new = new.transpose()?.map(Arc::new);
        Ok(frame)
    }

    /// Reads more rows like these. A column that they lack is an error only once it is needed.
    pub(crate) fn read_new_rows(&self, table: &Table<'_>, formula: &Formula) -> Result<Self> {
        let is_text = |name: &str| {
            let own = self.position(name).ok().flatten();
            let own = own.and_then(|position| self.columns[position].as_deref());
            let is_text = formula.labels(name) || !matches!(own, Some(Cells::Numbers(_)));
            formula.uses(name).then_some(is_text)
        };
        let rows = Self::read_columns(table, is_text).map_err(Error::in_new_rows)?;
        Ok(rows.into_new_rows())
    }

    /// Reads each column for which `is_text` has an answer.
    fn read_columns(table: &Table<'_>, is_text: impl Fn(&str) -> Option<bool>) -> Result<Self> {
        let names = table.names();
        let wanted = names.iter().enumerate().filter_map(|(position, name)| {
            Some(Wanted {
                position,
                is_text: is_text(name)?,
                proved_text: false.into(),
            })
        });
        let mut wanted: Vec<_> = wanted.collect();
        let all = read_all(table, &mut wanted)?;
        let mut frame = Self {
            rows: all.lines.len(),
            origin: Origin {
                numbers: Arc::new(all.lines),
                header_line: Some(table.header_line()),
                is_new: false,
                doubts: Arc::new(all.doubts.into_iter().collect()),
            },
            ..Self::default()
        };
        let mut columns = wanted.iter().zip(all.columns).peekable();
        for (position, name) in names.iter().enumerate() {
            let column = columns.next_if(|(wanted, _)| wanted.position == position);
            let cells = column.map(|(wanted, (numbers, text))| match wanted.is_text {
                true => Cells::Spelt(text.finish()),
                false => Cells::Numbers(numbers),
            });
            frame.push(name.clone(), cells);
        }
        Ok(frame)
    }
}

/// Text mostly shows in the first rows, so starting again when it does costs next to nothing.
fn read_all(table: &Table<'_>, wanted: &mut [Wanted]) -> Result<Block> {
    loop {
        let mut all = Block::default();
        all.columns.resize_with(wanted.len(), Default::default);
        let outcome = table.read(
            |block: &mut Block, row| block.add(row, wanted),
            |block| all.append(block),
        );
        let mut is_changed = false;
        for column in wanted.iter_mut() {
            let is_text = std::mem::take(column.proved_text.get_mut());
            column.is_text |= is_text;
            is_changed |= is_text;
        }
        match outcome {
            _ if is_changed => continue,
            Ok(()) if all.lines.is_empty() => {
                return Err(Error::File("the table has a header but no rows".into()));
            }
            outcome => return outcome.map(|()| all),
        }
    }
}

impl Block {
    fn add(&mut self, row: &Row<'_>, wanted: &[Wanted]) -> Result<()> {
        self.columns.resize_with(wanted.len(), Default::default);
        self.lines.push(row.line() as u32);
        let mut outcome = Ok(());
        for ((numbers, labels), column) in self.columns.iter_mut().zip(wanted) {
            let text = row.text(column.position);
            if column.is_text {
                if text.starts_with('#') && SPREADSHEET_ERRORS.contains(&text) {
                    let problem = format!(
                        "`{text}` is a spreadsheet's error; correct the cell, or leave it empty"
                    );
                    return Err(Error::on_line(row.line(), problem));
                }
                let label = (!is_missing(text) && !matches!(text, "NaN" | "nan")).then_some(text);
                if labels.push(label)
                    && parse_number(text).is_some()
                    && let Err(Error::Line { problem, .. }) = row.number(column.position)
                {
                    self.doubts.push((text.into(), problem));
                }
                continue;
            }
            match row.number(column.position) {
                Ok(number) => numbers.push(number.unwrap_or(f64::NAN)),
                Err(error) => {
                    column.proved_text.store(true, Ordering::Relaxed);
                    outcome = Err(error);
                }
            }
        }
        outcome
    }

    fn append(&mut self, later: Self) -> Result<()> {
        memory::extend(&mut self.lines, later.lines.into_iter())?;
        self.doubts.extend(later.doubts);
        for (column, later) in self.columns.iter_mut().zip(later.columns) {
            memory::extend(&mut column.0, later.0.into_iter())?;
            column.1.append(later.1);
        }
        Ok(())
    }
}
