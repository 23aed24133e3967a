//! From a table's text to typed columns.

use std::sync::atomic::{AtomicBool, Ordering};

use super::factor::FactorBuilder;
use super::text::is_long_integer;
use super::{Cells, Frame};
use crate::table::{is_missing, parse_number, position_of};
use crate::{Error, Formula, Result, Row, Table, memory};

/// Consecutive rows of the columns that are read.
#[derive(Default)]
struct Block {
    lines: Vec<u32>,
    /// Each column fills one of the two.
    columns: Vec<(Vec<f64>, FactorBuilder)>,
}

/// A table, and the position in it of each column that is read. One that it lacks is missing.
struct Source<'a> {
    table: &'a Table<'a>,
    positions: Vec<Option<usize>>,
}

/// Whether each column holds text. It is read as numbers until it proves to.
struct Kinds {
    assumed: Vec<bool>,
    found: Vec<AtomicBool>,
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
        Self::read_with_new_rows(table, None, formula)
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
        let names = table.names().to_vec();
        let used = Vec::from_iter((0..names.len()).filter(|&at| formula.uses(&names[at])));
        let data = Source {
            table,
            positions: used.iter().copied().map(Some).collect(),
        };
        let new =
            new.map(|new| Source::of_new_rows(new, used.iter().map(|&at| &names[at]), formula));
        let new = new.transpose().map_err(Error::in_new_rows)?;

        // Both tables are read as one, so that a group has one label in each. Text mostly shows in
        // the first rows, so starting again costs next to nothing.
        let mut kinds = Kinds::new(vec![false; used.len()]);
        let (all, new_rows) = loop {
            let mut all = Block::default();
            let read = data.append_to(&mut all, &kinds).and_then(|_| match &new {
                Some(new) => new.append_to(&mut all, &kinds).map_err(Error::in_new_rows),
                None => Ok(0),
            });
            match read {
                Err(_) if kinds.found() != kinds.assumed => kinds = Kinds::new(kinds.found()),
                new_rows => break (all, new_rows?),
            }
        };
        let mut columns = vec![None; names.len()];
        for (((numbers, text), position), is_text) in
            all.columns.into_iter().zip(used).zip(kinds.assumed)
        {
            columns[position] = Some(match is_text {
                true => Cells::Text(text.finish()),
                false => Cells::Numbers(numbers),
            });
        }
        Ok(Self {
            names,
            columns,
            lines: all.lines,
            new_rows,
            ..Self::default()
        })
    }
}

impl<'a> Source<'a> {
    fn of_new_rows<'n>(
        table: &'a Table<'a>,
        names: impl Iterator<Item = &'n String>,
        formula: &Formula,
    ) -> Result<Self> {
        let position = |name: &String| {
            if !formula.predictor_needs(name) {
                return Ok(None);
            }
            let position = position_of(name, table.names()).map_err(Error::File)?;
            position.map_or_else(|| table.column(name), Ok).map(Some)
        };
        let positions = names.map(position).collect::<Result<_>>()?;
        Ok(Self { table, positions })
    }

    /// Adds the rows to `all`, and counts them.
    fn append_to(&self, all: &mut Block, kinds: &Kinds) -> Result<usize> {
        let before = all.lines.len();
        all.columns
            .resize_with(self.positions.len(), Default::default);
        self.table.read(
            |block: &mut Block, row| block.add(row, &self.positions, kinds),
            |block| all.append(block),
        )?;
        match all.lines.len() - before {
            0 => Err(Error::File("the table has a header but no rows".into())),
            count => Ok(count),
        }
    }
}

impl Kinds {
    fn new(assumed: Vec<bool>) -> Self {
        let found = assumed.iter().map(|&is_text| is_text.into()).collect();
        Self { assumed, found }
    }

    fn found(&self) -> Vec<bool> {
        Vec::from_iter(self.found.iter().map(|own| own.load(Ordering::Relaxed)))
    }
}

impl Block {
    fn add(&mut self, row: &Row<'_>, positions: &[Option<usize>], kinds: &Kinds) -> Result<()> {
        self.columns.resize_with(positions.len(), Default::default);
        self.lines.push(row.line() as u32);
        let mut outcome = Ok(());
        for (column, ((numbers, labels), position)) in
            self.columns.iter_mut().zip(positions).enumerate()
        {
            let text = position.map_or("", |position| row.text(position));
            if kinds.assumed[column] {
                labels.push((!is_missing(text) && !matches!(text, "NaN" | "nan")).then_some(text));
                continue;
            }
            match position.map_or(Ok(None), |position| row.number(position)) {
                Ok(number) if !is_long_integer(text) => numbers.push(number.unwrap_or(f64::NAN)),
                Err(ambiguous) if parse_number(text).is_some() => {
                    outcome = outcome.and(Err(ambiguous))
                }
                _ => {
                    kinds.found[column].store(true, Ordering::Relaxed);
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
