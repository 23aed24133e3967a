//! Delimited text with a header.

mod cursor;
mod header;
mod names;
mod number;
mod totals;

use std::borrow::Cow;
use std::sync::OnceLock;

use rayon::prelude::*;

use self::cursor::{Cursor, is_blank};
use self::header::Header;
use self::number::Spelling;
use crate::error::excerpt;
use crate::{Error, Result, file, memory};

pub(crate) use self::cursor::trim;
pub use self::names::{NameIndex, position_of, same_name};
pub use self::number::{is_missing, parse as parse_number};

/// The text that one task reads: small enough for its results to stay in cache until merged.
const BLOCK_BYTES: usize = 1 << 17;

/// Delimited text with a header, as saved by R, Python, a spreadsheet or a person.
///
/// The separator may be a comma, semicolon, tab or bar. Quotes, spaces around cells, blank rows,
/// lines above the header and R's row names are dropped.
///
/// # Examples
/// ```
/// use gdag_table::Table;
///
/// let table = Table::parse(b"Rainfall\nSite;Depth\nKew;1,5\nWick;NA\n", &["depth"])?;
/// let column = table.column("depth")?;
/// let mut depths = Vec::new();
/// table.read(
///     |block: &mut Vec<_>, row| row.number(column).map(|depth| block.push(depth)),
///     |block| Ok(depths.extend(block)),
/// )?;
/// assert_eq!(depths, [Some(1.5), None]);
/// # Ok::<(), gdag_table::Error>(())
/// ```
#[derive(Debug)]
pub struct Table<'a> {
    text: Cow<'a, str>,
    names: Vec<String>,
    index: NameIndex,
    header_line: usize,
    /// Where the rows start. It holds no text, which it could not borrow from its own table.
    body: Cursor<'static>,
    has_row_names: bool,
    /// Whether some number shows the point to be decimal, and whether some shows the comma to be.
    /// Found only if a number is ambiguous, since that may take a pass over the whole table.
    marks: OnceLock<[bool; 2]>,
    /// Likewise, how each column spells its numbers.
    spellings: OnceLock<Vec<Spelling>>,
}

impl<'a> Table<'a> {
    /// Finds the header in `bytes`, helped by the column names that the caller `expected`, if any.
    ///
    /// # Errors
    /// If the bytes are not text, or no line near the top has any of the expected names.
    pub fn parse(bytes: &'a [u8], expected: &[&str]) -> Result<Self> {
        Self::new(file::decode(bytes)?, expected, false)
    }

    /// If the table `has_comments`, no line that starts with `#` is a row.
    pub(crate) fn new(text: Cow<'a, str>, expected: &[&str], has_comments: bool) -> Result<Self> {
        let header = Header::find(
            Cursor {
                has_comments,
                ..Cursor::new(&text)
            },
            expected,
        )?;
        Ok(Self {
            names: header.names.iter().map(|name| name.to_string()).collect(),
            index: NameIndex::new(&header.names),
            header_line: header.line,
            body: header.body.in_text(""),
            has_row_names: header.omits_row_names(),
            marks: OnceLock::new(),
            spellings: OnceLock::new(),
            text,
        })
    }

    /// The line of the header, counting from 1.
    pub fn header_line(&self) -> usize {
        self.header_line
    }

    /// The names of the columns.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The position of the column called `name`, in any case.
    ///
    /// # Errors
    /// If there is no such column, or more than one.
    pub fn column(&self, name: &str) -> Result<usize> {
        // These names are ours, so no spelling of one is more likely meant than another.
        let problem = match self.index.position_in_any_case(name) {
            Ok(Some(column)) => return Ok(column),
            Err(problem) => problem,
            Ok(None) => format!(
                "the header `{}` has no column `{name}`; add it, or correct its spelling",
                excerpt(&self.names.join(","))
            ),
        };
        Err(Error::on_line(self.header_line, problem))
    }

    /// The position of any column called `name`, in another case only if none has the same.
    ///
    /// # Errors
    /// If there is more than one.
    pub fn position(&self, name: &str) -> Result<Option<usize>> {
        (self.index.position(name)).map_err(|problem| Error::on_line(self.header_line, problem))
    }

    /// Whether the table's numbers have a decimal comma. This may take a pass over the table.
    pub fn has_decimal_commas(&self) -> bool {
        self.marks() == [false, true]
    }

    /// Reads the rows in parallel: `add` gathers consecutive rows into a block, and `merge`
    /// receives the blocks in the file's order.
    ///
    /// # Errors
    /// The first in the file's order, from a malformed row or from either closure.
    pub fn read<B: Default + Send>(
        &self,
        add: impl Fn(&mut B, &Row<'_>) -> Result<()> + Sync,
        mut merge: impl FnMut(B) -> Result<()> + Send,
    ) -> Result<()> {
        let mut next = self.body();
        let mut unmerged = Vec::new();
        while !next.is_at_end() {
            let (blocks, merged) = rayon::join(
                || self.read_batch(&mut next, &add),
                || unmerged.drain(..).try_for_each(&mut merge),
            );
            merged?;
            unmerged = blocks?;
        }
        unmerged.into_iter().try_for_each(merge)
    }

    fn marks(&self) -> [bool; 2] {
        *self
            .marks
            .get_or_init(|| number::decimal_marks(self.body()))
    }

    /// Whether the `mark` of a `number` in `column` is decimal, though it could separate thousands.
    fn is_decimal(&self, mark: u8, number: &str, column: usize) -> bool {
        let spelling = || {
            let spellings = self
                .spellings
                .get_or_init(|| Spelling::of_columns(self.body()));
            spellings
                .get(column + usize::from(self.has_row_names))
                .copied()
                .unwrap_or_default()
        };
        // No format writes both 950 and 1.020 for a fraction, which would be 950.000 or 1.02.
        if number.ends_with('0') && spelling().suits_thousands() {
            return false;
        }
        if (mark, self.body.separator) == (b'.', b',') {
            return true;
        }
        match (mark, self.marks()) {
            (b'.', [true, false]) | (b',', [false, true]) => true,
            // Semicolons are the sign of a decimal comma.
            (b'.', [false, false]) => self.body.separator != b';' && !spelling().suits_thousands(),
            _ => false,
        }
    }

    fn body(&self) -> Cursor<'_> {
        self.body.in_text(&self.text)
    }

    /// Reads a few blocks for each thread, and moves `next` past them.
    fn read_batch<'t, B: Default + Send>(
        &'t self,
        next: &mut Cursor<'t>,
        add: &(impl Fn(&mut B, &Row<'_>) -> Result<()> + Sync),
    ) -> Result<Vec<B>> {
        let after =
            |start: &Cursor<'t>| (!start.is_at_end()).then(|| start.line_after(BLOCK_BYTES));
        let count = 8 * rayon::current_num_threads();
        let starts: Vec<_> = std::iter::successors(Some(*next), after)
            .take(count + 1)
            .collect();
        // A cell can be two bytes of text, and become a number or two in a vector with room to grow.
        memory::ensure_room((starts[starts.len() - 1].offset - next.offset).saturating_mul(16))?;
        let attempts: Vec<_> = starts
            .par_windows(2)
            .map(|bounds| self.read_block(bounds[0], bounds[1].offset, add))
            .collect();
        let mut blocks = Vec::new();
        for (attempt, bounds) in attempts.into_iter().zip(starts.windows(2)) {
            // A line starts a row unless it lies within quotes, which only the block before can tell.
            let (block, end) = if bounds[0].offset == next.offset {
                attempt?
            } else {
                self.read_block(*next, bounds[1].offset, add)?
            };
            blocks.push(block);
            *next = end;
        }
        Ok(blocks)
    }

    /// Reads the rows that start between `cursor` and the offset `end`.
    fn read_block<'t, B: Default>(
        &'t self,
        mut cursor: Cursor<'t>,
        end: usize,
        add: impl Fn(&mut B, &Row<'_>) -> Result<()>,
    ) -> Result<(B, Cursor<'t>)> {
        let mut block = B::default();
        let mut cells = Vec::new();
        while cursor.offset < end {
            let line = cursor.line;
            cursor.read_row(&mut cells)?;
            if is_blank(&cells) {
                continue;
            }
            let cells = &cells[usize::from(self.has_row_names)..];
            if cells.len() != self.names.len() {
                self.check_ragged(cells, line, cursor)?;
            }
            add(
                &mut block,
                &Row {
                    table: self,
                    cells,
                    line,
                },
            )?;
        }
        Ok((block, cursor))
    }

    /// Empty cells at the end of a row may be added or left out, except where the file breaks off.
    fn check_ragged(&self, cells: &[Cow<'_, str>], line: usize, after: Cursor<'_>) -> Result<()> {
        let (found, width) = (cells.len(), self.names.len());
        let advice = if found > width && !is_blank(&cells[width..]) {
            "put quotes around any cell that contains the separator"
        } else if found < width && after.is_at_end() && after.line == line {
            "if the file was not cut short, end this line"
        } else {
            return Ok(());
        };
        let first = excerpt(cells.first().map_or("", |cell| cell));
        let problem =
            format!("the row `{first}` has {found} cells and the header {width}; {advice}");
        Err(Error::on_line(line, problem))
    }
}

/// One row of a [`Table`].
#[derive(Debug)]
pub struct Row<'a> {
    table: &'a Table<'a>,
    cells: &'a [Cow<'a, str>],
    line: usize,
}

impl Row<'_> {
    /// The line of the file on which the row starts, counting from 1.
    pub fn line(&self) -> usize {
        self.line
    }

    /// The text in `column`, without quotes or surrounding spaces.
    #[inline]
    pub fn text(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", |cell| cell)
    }

    /// The number in `column`, which may be infinite or NaN, or `None` if it is empty or `NA`.
    ///
    /// # Errors
    /// If the cell holds anything else, or a number such as `1,234` whose mark the rest of the
    /// table does not show to be decimal.
    #[inline]
    pub fn number(&self, column: usize) -> Result<Option<f64>> {
        let text = self.text(column);
        if is_missing(text) {
            return Ok(None);
        }
        let Some(value) = number::parse(text) else {
            return Err(self.bad_number(column, "is not a number; write one like -1234.5"));
        };
        if number::ambiguous_mark(text)
            .is_some_and(|mark| !self.table.is_decimal(mark, text, column))
        {
            let problem = "could be a fraction or thousands; \
                           use no thousands separator, and for fractions one decimal mark \
                           throughout with two or four decimals";
            return Err(self.bad_number(column, problem));
        }
        Ok(Some(value))
    }

    #[cold]
    fn bad_number(&self, column: usize, problem: &str) -> Error {
        let (text, name) = (
            excerpt(self.text(column)),
            excerpt(&self.table.names[column]),
        );
        Error::on_line(
            self.line,
            format!("`{text}` in the column `{name}` {problem}"),
        )
    }
}
