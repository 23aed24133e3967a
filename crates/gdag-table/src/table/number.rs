//! Numbers, with a decimal point or a decimal comma.

use super::cursor::Cursor;

/// How many rows are examined for a column's [`Spelling`].
const ROWS_EXAMINED: usize = 10_000;

/// Whether `text` is how R, a spreadsheet or a database writes a missing value.
pub fn is_missing(text: &str) -> bool {
    matches!(text, "" | "NA" | "N/A" | "n/a" | "#N/A" | "NULL")
}

/// The number in `text`, taking either a point or a comma for its decimal mark.
#[inline]
pub fn parse(text: &str) -> Option<f64> {
    text.parse().ok().or_else(|| parse_respelled(text))
}

fn parse_respelled(text: &str) -> Option<f64> {
    // Longer than any number that a program writes, and it spares an allocation for each cell.
    let mut buffer = [0; 128];
    let mut length = 0;
    for character in text.chars() {
        *buffer.get_mut(length)? = match character {
            ',' => b'.',
            '\u{2212}' => b'-',
            other => u8::try_from(other).ok()?,
        };
        length += 1;
    }
    str::from_utf8(&buffer[..length]).ok()?.parse().ok()
}

/// The mark in a number such as `1,234` or `12.500`, where it could also separate thousands.
#[inline]
pub(super) fn ambiguous_mark(number: &str) -> Option<u8> {
    let [
        ..,
        mark @ (b'.' | b','),
        b'0'..=b'9',
        b'0'..=b'9',
        b'0'..=b'9',
    ] = *number.as_bytes()
    else {
        return None;
    };
    let whole = number[..number.len() - 4].trim_start_matches(['+', '-', '\u{2212}']);
    ((1..=3).contains(&whole.len()) && !whole.starts_with('0')).then_some(mark)
}

/// Whether some number in a table's `body` shows the point to be decimal, and some the comma.
pub(super) fn decimal_marks(body: Cursor<'_>) -> [bool; 2] {
    let may_have_commas = body.text[body.offset..].contains(',');
    let (mut points, mut commas) = (false, false);
    for cell in body
        .filled_rows()
        .flatten()
        .filter(|cell| parse(cell).is_some())
    {
        let is_clear = ambiguous_mark(&cell).is_none();
        points |= is_clear && cell.contains('.');
        // Spreadsheets separate cells by semicolons because the comma is their decimal mark.
        commas |= (is_clear || body.separator == b';') && cell.contains(',');
        if points && (commas || !may_have_commas) {
            break;
        }
    }
    [points, commas]
}

/// What the numbers at the top of a column show of how it is written.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Spelling {
    /// A whole number of three digits, which is what lies just below a thousand.
    has_hundreds: bool,
    /// A plain fraction, or a whole number that lacks a thousands separator.
    is_ungrouped: bool,
}

impl Spelling {
    pub fn of_columns(body: Cursor<'_>) -> Vec<Self> {
        let mut columns = Vec::new();
        for cells in body.filled_rows().take(ROWS_EXAMINED) {
            columns.resize(columns.len().max(cells.len()), Self::default());
            for (column, cell) in columns.iter_mut().zip(&cells) {
                let digits = cell.trim_start_matches(['+', '-', '\u{2212}']);
                if digits.bytes().all(|byte| byte.is_ascii_digit()) {
                    column.has_hundreds |= digits.len() == 3;
                    column.is_ungrouped |= digits.len() > 3;
                } else {
                    column.is_ungrouped |=
                        ambiguous_mark(cell).is_none() && parse(cell).is_some_and(f64::is_finite);
                }
            }
        }
        columns
    }

    /// Whether the column looks like whole numbers with a separator of thousands.
    pub fn suits_thousands(self) -> bool {
        self.has_hundreds && !self.is_ungrouped
    }
}
