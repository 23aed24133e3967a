//! From a file to its text, within stated limits.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use flate2::read::MultiGzDecoder;

use crate::{Error, Result, memory};

/// The most text in a table. Any count of its bytes, lines or cells therefore fits in 32 bits.
const MOST_BYTES: usize = 4_000_000_000;

/// Real tables compress up to fifty times, and a decompression bomb a thousand times.
const MOST_EXPANSION: usize = 250;

/// A compressed file may expand to this size whatever the ratio.
const ALWAYS_EXPANDED: usize = 100_000_000;

const GZIP_SIGNATURE: [u8; 2] = [0x1f, 0x8b];

/// The bytes of the file at `path`, decompressed if it is in gzip's format.
///
/// # Errors
/// If the file is unreadable or damaged, does not fit in memory, holds more than 4 GB, or expands
/// more than 250 times to over 100 MB.
pub fn read_file(path: impl AsRef<Path>) -> Result<Vec<u8>> {
    let file = File::open(path).map_err(Error::Unreadable)?;
    let size = file.metadata().map_err(Error::Unreadable)?.len();
    let size = usize::try_from(size).unwrap_or(usize::MAX);
    check_size(size)?;
    let bytes = read_past(MOST_BYTES, file, size, Error::Unreadable)?;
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
    // Decoding can triple the size, and what is read from valid text takes as much.
    memory::ensure_room(bytes.len().saturating_mul(3))?;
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

fn decompress(compressed: &[u8]) -> Result<Vec<u8>> {
    let limit = compressed
        .len()
        .saturating_mul(MOST_EXPANSION)
        .clamp(ALWAYS_EXPANDED, MOST_BYTES);
    let bytes = read_past(limit, MultiGzDecoder::new(compressed), 0, |error| {
        Error::File(format!(
            "the gzip file is damaged ({error}); copy or compress it again"
        ))
    })?;
    check_size(bytes.len())?;
    if bytes.len() > limit {
        return Err(Error::File(format!(
            "the gzip file expands more than {MOST_EXPANSION} times; \
             if it really is a table, decompress it first"
        )));
    }
    Ok(bytes)
}

/// Reads all of `source`, or one byte more than `limit`.
fn read_past(
    limit: usize,
    source: impl Read,
    expected: usize,
    failure: impl Fn(io::Error) -> Error,
) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    memory::reserve(&mut bytes, expected)?;
    match source.take(limit as u64 + 1).read_to_end(&mut bytes) {
        Ok(_) => Ok(bytes),
        Err(error) if error.kind() == io::ErrorKind::OutOfMemory => {
            Err(Error::OutOfMemory { bytes: bytes.len() })
        }
        Err(error) => Err(failure(error)),
    }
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
