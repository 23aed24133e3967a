//! Finding the header, and with it the separator.

use std::borrow::Cow;

use foldhash::HashSet;

use super::cursor::{Cursor, is_blank};
use super::{names::folded, number};
use crate::error::excerpt;
use crate::{Error, Result};

const SEPARATORS: [u8; 4] = *b",;\t|";

/// The header must be among this many lines at the top, not counting comments.
const LINES_SEARCHED: usize = 100;

/// How many rows are examined for R's row names.
const ROWS_EXAMINED: usize = 100;

/// A line that may be the header, as split by one separator.
pub(super) struct Header<'a> {
    pub names: Vec<Cow<'a, str>>,
    pub line: usize,
    /// How many of the expected names it has.
    found: usize,
    /// The start of the next row.
    pub body: Cursor<'a>,
}

impl<'a> Header<'a> {
    /// The first line that has the most of the `expected` names. Among equals, a line with
    /// several filled cells is preferred, since a title has one.
    pub fn find(top: Cursor<'a>, expected: &[&str]) -> Result<Self> {
        let wanted: HashSet<_> = expected.iter().map(|name| folded(name)).collect();
        let (mut best, mut start, mut searched) = (None::<Self>, top, 0);
        let rank = |header: &Self| (header.found, header.filled() > 1);
        while !start.is_at_end() && searched < LINES_SEARCHED {
            let splits = SEPARATORS.into_iter().rev();
            let splits =
                splits.filter_map(|separator| Self::read(Cursor { separator, ..start }, &wanted));
            let header = splits.max_by_key(|header| (header.found, header.filled()));
            if header.as_ref().map(rank) > best.as_ref().map(rank) {
                best = header;
            }
            if best.as_ref().map(rank) == Some((wanted.len(), true)) {
                break;
            }
            searched += usize::from(!start.is_at_comment());
            start = start.line_after(0);
        }
        if best.as_ref().is_none_or(|header| header.found == 0) && is_separated_by_spaces(top) {
            let problem = "the columns are separated by spaces; save the table with commas, semicolons or tabs between them";
            return Err(Error::File(problem.into()));
        }
        best.filter(|header| expected.is_empty() || header.found > 0)
            .ok_or_else(|| not_found(top.text, expected))
    }

    /// Whether the rows start with a cell that the header leaves out, as from R's `write.table`.
    pub fn omits_row_names(&self) -> bool {
        let width = self.names.len();
        let mut is_numbered = true;
        let mut overflows = false;
        for (number, cells) in (1..=ROWS_EXAMINED).zip(self.body.filled_rows()) {
            if cells.len() != width + 1 {
                return false;
            }
            is_numbered &= cells[0].parse() == Ok(number);
            overflows |= !cells[width].is_empty();
        }
        // A spare cell that is always empty may be no more than a separator that ends each row.
        overflows || is_numbered && self.body.text[self.body.offset..].starts_with('"')
    }

    fn read(mut cursor: Cursor<'a>, wanted: &HashSet<String>) -> Option<Self> {
        let (line, mut names) = (cursor.line, Vec::new());
        // A stray quote in a comment would otherwise be followed to the end of the text.
        let end = if cursor.is_at_comment() {
            cursor.line_after(0).offset
        } else {
            cursor.text.len()
        };
        let text = cursor.text;
        cursor.text = &text[..end];
        cursor.read_row(&mut names).ok()?;
        let found: HashSet<_> = names
            .iter()
            .filter_map(|name| wanted.get(&folded(name)))
            .collect();
        (!is_blank(&names)).then_some(Self {
            found: found.len(),
            names,
            line,
            body: cursor.in_text(text),
        })
    }

    fn filled(&self) -> usize {
        self.names.iter().filter(|name| !name.is_empty()).count()
    }
}

/// Whether the first lines have no separator, but words of which some are numbers.
fn is_separated_by_spaces(top: Cursor<'_>) -> bool {
    let lines = top.text.split(char::from(top.newline)).map(str::trim);
    let lines = lines.filter(|line| !line.is_empty() && !line.starts_with('#'));
    let rows: Vec<_> = lines.take(ROWS_EXAMINED).collect();
    let is_spaced =
        |row: &&str| row.contains(' ') && !row.bytes().any(|byte| SEPARATORS.contains(&byte));
    let has_number = |row: &&str| row.split(' ').any(|word| number::parse(word).is_some());
    rows.len() > 1 && rows.iter().all(is_spaced) && rows.last().is_some_and(has_number)
}

fn not_found(text: &str, expected: &[&str]) -> Error {
    let problem = if text.trim().is_empty() {
        "the file is empty".to_owned()
    } else {
        format!("there is no header in the first {LINES_SEARCHED} lines")
    };
    let names = match expected {
        [] => "its columns".to_owned(),
        names => format!("the columns `{}`", excerpt(&names.join(","))),
    };
    Error::File(format!(
        "{problem}; start the table with a line that names {names}, \
         separated by commas, semicolons or tabs"
    ))
}
