//! From a file to its text, within stated limits; and files that appear whole or not at all.

mod format;
mod write;

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use flate2::bufread::GzDecoder;

use crate::{Error, Result, memory};

pub use self::write::{check_replaceable, destination, links, replace};

/// The most text in a table. Any count of its bytes, lines or cells therefore fits in 32 bits.
const MOST_BYTES: usize = 4_000_000_000;

/// Real tables compress up to fifty times, and a decompression bomb a thousand times.
const MOST_EXPANSION: usize = 250;

/// A compressed file may expand to this size whatever the ratio.
const ALWAYS_EXPANDED: usize = 100_000_000;

const GZIP_SIGNATURE: [u8; 2] = [0x1f, 0x8b];

/// The bytes of the file at `path`, decompressed if it is in gzip's format. The path `-` is
/// standard input.
///
/// # Errors
/// If the file is unreadable or damaged, does not fit in memory, holds more than 4 GB, or expands
/// more than 250 times to over 100 MB.
pub fn read_file(path: impl AsRef<Path>) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if path.as_ref().as_os_str() == "-" {
        read_past(MOST_BYTES, io::stdin(), &mut bytes, Error::Unreadable)?;
    } else {
        let file = File::open(path).map_err(Error::Unreadable)?;
        let size = file.metadata().map_err(Error::Unreadable)?.len();
        let size = usize::try_from(size).unwrap_or(usize::MAX);
        check_size(size)?;
        memory::reserve(&mut bytes, size)?;
        read_past(MOST_BYTES, file, &mut bytes, Error::Unreadable)?;
    }
    check_size(bytes.len())?;
    if bytes.starts_with(&GZIP_SIGNATURE) {
        decompress(&bytes)
    } else {
        Ok(bytes)
    }
}

/// The text of `bytes`: UTF-8, or UTF-16 after a byte-order mark.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>> {
    check_size(bytes.len())?;
    if let Some(format) = format::of(bytes) {
        return Err(Error::File(format!("this is {format}")));
    }
    if encoding_rs::Encoding::utf8_valid_up_to(bytes) < bytes.len() {
        // Decoding can triple the size.
        memory::ensure_room(bytes.len().saturating_mul(3))?;
    }
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    check_size(text.len())?;
    let stray = if malformed {
        text.find(char::REPLACEMENT_CHARACTER)
    } else {
        memchr::memchr(0, text.as_bytes())
    };
    match stray {
        None => Ok(text),
        Some(at) => Err(Error::on_line(
            1 + text[..at].matches('\n').count(),
            "this is not UTF-8 text; save the table as \"CSV UTF-8\"",
        )),
    }
}

fn decompress(mut compressed: &[u8]) -> Result<Vec<u8>> {
    let limit = compressed
        .len()
        .saturating_mul(MOST_EXPANSION)
        .clamp(ALWAYS_EXPANDED, MOST_BYTES);
    let damaged = |error| {
        Error::File(format!(
            "the gzip file is damaged ({error}); copy or compress it again"
        ))
    };
    let mut bytes = Vec::new();
    // A file may have several members, and zeros that fill its last block.
    while bytes.len() <= limit && compressed.iter().any(|&byte| byte != 0) {
        read_past(limit, GzDecoder::new(&mut compressed), &mut bytes, damaged)?;
    }
    check_size(bytes.len())?;
    if bytes.len() > limit {
        return Err(Error::File(format!(
            "the gzip file expands more than {MOST_EXPANSION} times; \
             if it really is a table, decompress it first"
        )));
    }
    Ok(bytes)
}

/// Appends all of `source` to `bytes`, or enough to pass the `limit`.
fn read_past(
    limit: usize,
    mut source: impl Read,
    bytes: &mut Vec<u8>,
    failure: impl Fn(io::Error) -> Error,
) -> Result<()> {
    let mut chunk = vec![0; 1 << 16];
    while bytes.len() <= limit {
        match source.read(&mut chunk) {
            Ok(0) => break,
            Ok(count) => {
                memory::reserve(bytes, count)?;
                bytes.extend_from_slice(&chunk[..count]);
            }
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(failure(error)),
        }
    }
    Ok(())
}

fn check_size(bytes: usize) -> Result<()> {
    if bytes > MOST_BYTES {
        let limit = MOST_BYTES / 1_000_000_000;
        return Err(Error::File(format!(
            "a table holds at most {limit} GB of text; build a larger model through the library"
        )));
    }
    Ok(())
}
