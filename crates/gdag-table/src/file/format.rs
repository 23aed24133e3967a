//! Naming the formats that people give in place of text.

const EXPORT: &str = "save the table as \"CSV UTF-8\"";
const UNPACK: &str = "unpack it first, or compress the table with gzip alone";

/// Where a signature lies, the signature, its format and the cure.
const FORMATS: [(usize, &[u8], &str, &str); 19] = [
    (0, b"\xd0\xcf\x11\xe0", "an Excel workbook (.xls)", EXPORT),
    (0, b"PK\x03\x04", "a zip archive", UNPACK),
    (0, b"PAR1\x15", "a Parquet file", EXPORT),
    (0, b"ARROW1\0", "an Arrow or Feather file", EXPORT),
    (0, b"\x89HDF", "an HDF5 or NetCDF file", EXPORT),
    (0, b"CDF\x01", "a NetCDF file", EXPORT),
    (0, b"CDF\x02", "a NetCDF file", EXPORT),
    (0, b"X\n\0\0\0", "an R object (.rds)", EXPORT),
    (0, b"RDX3\nX", "an R workspace (.RData)", EXPORT),
    (0, b"$FL2", "an SPSS file", EXPORT),
    (0, b"<stata_dta>", "a Stata file", EXPORT),
    (0, b"SQLite format 3\0", "an SQLite database", EXPORT),
    (0, b"\x93NUMPY", "a NumPy array", EXPORT),
    (0, b"gdag fit, version ", "a saved fit", "give a table here"),
    (4, b"1AY&SY", "a bzip2 file", UNPACK),
    (0, b"\xfd7zXZ", "an xz file", UNPACK),
    (0, b"\x28\xb5\x2f\xfd", "a Zstandard file", UNPACK),
    (0, b"7z\xbc\xaf", "a 7-Zip archive", UNPACK),
    (256, b"\0ustar", "a tar archive", UNPACK),
];

/// What `bytes` are and what to do about it, if they are in a known format other than text.
pub(super) fn of(bytes: &[u8]) -> Option<String> {
    let has = |at: usize, signature| {
        bytes
            .get(at..)
            .is_some_and(|rest| rest.starts_with(signature))
    };
    let zips = |name: &[u8]| has(0, b"PK\x03\x04") && memchr::memmem::find(bytes, name).is_some();
    let (format, cure) = if zips(b"xl/workbook") || zips(b"[Content_Types].xml") {
        ("an Excel workbook (.xlsx)", EXPORT)
    } else if zips(b"opendocument.spreadsheet") {
        ("an OpenDocument spreadsheet (.ods)", EXPORT)
    } else if has(0, b"PAR1") && bytes.ends_with(b"PAR1") {
        ("a Parquet file", EXPORT)
    } else {
        let known = FORMATS.iter().find(|known| has(known.0, known.1))?;
        (known.2, known.3)
    };
    Some(format!("{format}, not text; {cure}"))
}
