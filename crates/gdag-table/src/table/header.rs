//! Finding the header, and with it the separator.

use std::borrow::Cow;

use super::cursor::{Cursor, is_blank};
use crate::{Error, Result};

const SEPARATORS: [u8; 4] = *b",;\t|";

/// The header must be among this many lines at the top.
const LINES_SEARCHED: usize = 100;

/// How many rows are examined for R's row names.
const ROWS_EXAMINED: usize = 100;

/// A line that may be the header, as split by one separator.
pub(super) struct Header<'a> {
    pub names: Vec<Cow<'a, str>>,
    pub line: usize,
    /// The start of the next row.
    pub body: Cursor<'a>,
}

impl<'a> Header<'a> {
    /// The first line that has the most of the `expected` names. Among equals, a line with
    /// several filled cells is preferred, since a title has one.
    pub fn find(text: &'a str, expected: &[&str]) -> Result<Self> {
        let mut best: Option<Self> = None;
        let mut start = Cursor::new(text);
        let rank = |header: &Self| (header.found(expected), header.filled() > 1);
        while !start.is_at_end() && start.line <= LINES_SEARCHED {
            let splits = SEPARATORS.into_iter().rev();
            let splits = splits.filter_map(|separator| Self::read(Cursor { separator, ..start }));
            let header = splits.max_by_key(|header| (header.found(expected), header.filled()));
            if header.as_ref().map(rank) > best.as_ref().map(rank) {
                best = header;
            }
            if best.as_ref().map(rank) == Some((expected.len(), true)) {
                break;
            }
            start = start.line_after(0);
        }
        best.filter(|header| expected.is_empty() || header.found(expected) > 0)
            .ok_or_else(|| not_found(text, expected))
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

    fn read(mut cursor: Cursor<'a>) -> Option<Self> {
        let (line, mut names) = (cursor.line, Vec::new());
        cursor.read_row(&mut names).ok()?;
        (!is_blank(&names)).then_some(Self {
            names,
            line,
            body: cursor,
        })
    }

    fn found(&self, expected: &[&str]) -> usize {
        let is_present = |wanted: &&&str| self.names.iter().any(|name| same_name(name, wanted));
        expected.iter().filter(is_present).count()
    }

    fn filled(&self) -> usize {
        self.names.iter().filter(|name| !name.is_empty()).count()
    }
}

/// Whether two names are the same apart from case.
pub fn same_name(a: &str, b: &str) -> bool {
    a.chars()
        .flat_map(char::to_lowercase)
        .eq(b.chars().flat_map(char::to_lowercase))
}

/// The position of `name` among `names`, in another case only if none has the same.
pub fn position_of(
    name: &str,
    names: &[impl AsRef<str>],
) -> std::result::Result<Option<usize>, String> {
    let is_exact = names.iter().any(|other| other.as_ref() == name);
    let matches = |other: &str| {
        if is_exact {
            other == name
        } else {
            same_name(other, name)
        }
    };
    let mut found = (0..names.len()).filter(|&position| matches(names[position].as_ref()));
    match (found.next(), found.next()) {
        (Some(_), Some(_)) => Err(format!("two columns are called `{name}`; rename one")),
        (first, _) => Ok(first),
    }
}

fn not_found(text: &str, expected: &[&str]) -> Error {
    let problem = if text.trim().is_empty() {
        "the file is empty".to_owned()
    } else {
        format!("there is no header in the first {LINES_SEARCHED} lines")
    };
    let names = match expected {
        [] => "its columns".to_owned(),
        names => format!("the columns `{}`", names.join(",")),
    };
    Error::File(format!(
        "{problem}; start the table with a line that names {names}, \
         separated by commas, semicolons or tabs"
    ))
}
