//! Numbers, with a decimal point or a decimal comma.

use super::cursor::Cursor;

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

/// The decimal mark that the numbers in a table's `body` agree on, if they do.
pub(super) fn decimal_mark(body: Cursor<'_>) -> Option<u8> {
    if !body.text[body.offset..].contains(',') {
        return Some(b'.');
    }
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
    }
    match (points, commas) {
        (true, true) => None,
        (false, true) => Some(b','),
        (_, false) => Some(b'.'),
    }
}
