//! Splitting text into rows and cells (RFC 4180).
//!
//! Cells borrow from the text, and a quote that is never closed is an error. The `csv` crate
//! copies every cell, and reads such a quote as one long cell, which would drop rows in silence.

use std::borrow::Cow;

use crate::{Error, Result};

const MOST_COLUMNS: usize = 1_000_000;

/// A place in a table's text, at the start of a row between calls.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cursor<'a> {
    pub text: &'a str,
    pub separator: u8,
    /// The byte that ends a line. A carriage return before a line feed is trimmed like a space.
    pub newline: u8,
    /// Whether a line that starts with `#` counts as blank.
    pub has_comments: bool,
    pub offset: usize,
    pub line: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        let newline = if text.contains('\n') { b'\n' } else { b'\r' };
        Self {
            text,
            separator: b',',
            newline,
            has_comments: false,
            offset: 0,
            line: 1,
        }
    }

    pub fn is_at_end(&self) -> bool {
        self.offset == self.text.len()
    }

    pub fn is_at_comment(&self) -> bool {
        self.rest().starts_with(b"#")
    }

    /// This place in a `text` that is the same or is left out.
    pub fn in_text<'b>(self, text: &'b str) -> Cursor<'b> {
        Cursor {
            text,
            separator: self.separator,
            newline: self.newline,
            has_comments: self.has_comments,
            offset: self.offset,
            line: self.line,
        }
    }

    /// The start of the first line that lies more than `bytes` ahead, or the end of the text.
    pub fn line_after(mut self, bytes: usize) -> Self {
        let rest = self.rest();
        let skipped = bytes.min(rest.len());
        let newline = memchr::memchr(self.newline, &rest[skipped..]);
        self.advance(newline.map_or(rest.len(), |at| skipped + at + 1));
        self
    }

    /// The rows from here on that have a filled cell, up to the first malformed one.
    pub fn filled_rows(mut self) -> impl Iterator<Item = Vec<Cow<'a, str>>> {
        let rows = std::iter::from_fn(move || {
            let mut cells = Vec::new();
            (!self.is_at_end() && self.read_row(&mut cells).is_ok()).then_some(cells)
        });
        rows.filter(|cells| !is_blank(cells))
    }

    /// Replaces `cells` with those of the next row, unquoted and trimmed.
    pub fn read_row(&mut self, cells: &mut Vec<Cow<'a, str>>) -> Result<()> {
        cells.clear();
        if self.has_comments && self.is_at_comment() {
            *self = self.line_after(0);
            return Ok(());
        }
        while cells.len() < MOST_COLUMNS {
            let start = self.offset;
            let cell = self.read_to_delimiter();
            if cell.starts_with('"') {
                cells.push(self.read_quoted(start)?);
            } else {
                cells.push(Cow::Borrowed(cell));
            }
            let Some(&delimiter) = self.rest().first() else {
                return Ok(());
            };
            self.offset += 1;
            if delimiter == self.newline {
                self.line += 1;
                return Ok(());
            }
        }
        let problem = format!("a table has at most {MOST_COLUMNS} columns");
        Err(Error::on_line(self.line, problem))
    }

    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.offset..]
    }

    fn advance(&mut self, bytes: usize) {
        self.line += memchr::memchr_iter(self.newline, &self.rest()[..bytes]).count();
        self.offset += bytes;
    }

    #[inline(always)]
    fn read_to_delimiter(&mut self) -> &'a str {
        let (start, rest) = (self.offset, self.rest());
        let is_delimiter = |&byte: &u8| byte == self.separator || byte == self.newline;
        self.offset += rest.iter().position(is_delimiter).unwrap_or(rest.len());
        trim(&self.text[start..self.offset])
    }

    /// Reads the cell at `start` again, this time heeding its quotes.
    fn read_quoted(&mut self, start: usize) -> Result<Cow<'a, str>> {
        let line = self.line;
        let unpaired = || {
            let problem = "a quote opens a cell but does not close it; \
                           add the closing quote, and double any quote inside the cell";
            Error::on_line(line, problem)
        };
        self.offset = start;
        self.pass_quote().ok_or_else(unpaired)?;
        let opening = self.offset;
        let mut has_quotes = false;
        self.pass_quote().ok_or_else(unpaired)?;
        while self.rest().starts_with(b"\"") {
            has_quotes = true;
            self.offset += 1;
            self.pass_quote().ok_or_else(unpaired)?;
        }
        let cell = trim(&self.text[opening..self.offset - 1]);
        if !self.read_to_delimiter().is_empty() {
            return Err(unpaired());
        }
        Ok(if has_quotes {
            cell.replace("\"\"", "\"").into()
        } else {
            cell.into()
        })
    }

    fn pass_quote(&mut self) -> Option<()> {
        for &byte in self.rest() {
            self.offset += 1;
            self.line += usize::from(byte == self.newline);
            if byte == b'"' {
                return Some(());
            }
        }
        None
    }
}

pub(super) fn is_blank(cells: &[Cow<'_, str>]) -> bool {
    cells.iter().all(|cell| cell.is_empty())
}

/// [`str::trim`], without decoding characters in the usual case that there is nothing to remove.
#[inline(always)]
pub(crate) fn trim(text: &str) -> &str {
    let bytes = text.as_bytes();
    let is_bare = |end: Option<&u8>| end.is_none_or(u8::is_ascii_graphic);
    if is_bare(bytes.first()) && is_bare(bytes.last()) {
        text
    } else {
        text.trim()
    }
}
