//! Splitting a formula into names, numbers, strings and symbols.

use std::sync::Arc;

use unicode_normalization::char::is_combining_mark;

use super::syntax::Place;
use crate::Result;

/// Longer symbols come before their prefixes.
const SYMBOLS: [&str; 25] = [
    "%in%", "%/%", "%%", "||", "**", "==", "!=", "<=", ">=", "~", "|", "&", "!", "<", ">", "+",
    "-", "*", "/", ":", "^", "(", ")", ",", "=",
];

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token {
    Number(f64),
    Text(String),
    Name(String),
    Symbol(&'static str),
    End,
}

/// The tokens of `source`, the last being [`Token::End`].
pub(super) fn tokens(source: &str) -> Result<Vec<(Token, Place)>> {
    let shared: Arc<str> = source.into();
    let mut found = Vec::new();
    let mut rest = source.trim_start();
    while let Some(first) = rest.chars().next() {
        let start = source.len() - rest.len();
        let place = |length| Place::new(&shared, start..start + length);
        let (token, length) =
            read(rest, first).map_err(|problem| place(first.len_utf8()).error(problem))?;
        found.push((token, place(length)));
        rest = rest[length..].trim_start();
    }
    found.push((Token::End, Place::new(&shared, source.len()..source.len())));
    Ok(found)
}

/// Whether `name` can be written without backticks.
pub(super) fn is_plain_name(name: &str) -> bool {
    let token = name.chars().next().and_then(|first| read(name, first).ok());
    token == Some((Token::Name(name.into()), name.len()))
}

/// The token that `text` starts with, and its length.
fn read(text: &str, first: char) -> std::result::Result<(Token, usize), String> {
    let is_digit = |character: char| character.is_ascii_digit();
    let after = &text[first.len_utf8()..];
    if is_digit(first) || first == '.' && after.starts_with(is_digit) {
        return read_number(text);
    }
    if first.is_alphabetic() || matches!(first, '.' | '_') {
        let length = word_length(text);
        return Ok((Token::Name(text[..length].into()), length));
    }
    if let Some(closing) = closing_quote(first) {
        let (inside, _) = (after.split_once(closing)).ok_or("this quote is never closed")?;
        let token = if first == '`' {
            Token::Name
        } else {
            Token::Text
        };
        let length = first.len_utf8() + inside.len() + closing.len_utf8();
        return Ok((token(inside.into()), length));
    }
    match SYMBOLS.into_iter().find(|symbol| text.starts_with(symbol)) {
        Some("**") => Ok((Token::Symbol("^"), 2)),
        Some(symbol) => Ok((Token::Symbol(symbol), symbol.len())),
        None if first == '\u{2212}' => Ok((Token::Symbol("-"), first.len_utf8())),
        None => Err(format!(
            "{first:?} means nothing in a formula; if it is part of a column's name, \
             put the name between backticks"
        )),
    }
}

fn closing_quote(opening: char) -> Option<char> {
    match opening {
        '"' | '\'' | '`' => Some(opening),
        '\u{201c}' => Some('\u{201d}'),
        '\u{2018}' => Some('\u{2019}'),
        _ => None,
    }
}

fn word_length(text: &str) -> usize {
    text.find(|character| !is_in_name(character))
        .unwrap_or(text.len())
}

/// Many scripts write words with combining marks and joiners.
pub(crate) fn is_in_name(character: char) -> bool {
    character.is_alphanumeric()
        || is_combining_mark(character)
        || matches!(character, '.' | '_' | '\u{200c}' | '\u{200d}')
}

fn read_number(text: &str) -> std::result::Result<(Token, usize), String> {
    let mut length = word_length(text);
    if text[..length].ends_with(['e', 'E']) && text[length..].starts_with(['+', '-']) {
        length += 1 + word_length(&text[length + 1..]);
    }
    let word = &text[..length];
    match word.parse::<f64>() {
        Ok(number) if number.is_finite() => Ok((Token::Number(number), length)),
        _ => Err(format!(
            "{word} is not a number; if it is a column's name, put it between backticks"
        )),
    }
}
