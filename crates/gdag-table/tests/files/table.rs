//! Tables that are not node tables: layout, numbers, and reading in blocks.

use std::fmt::Write as _;
use std::io::Write as _;

use flate2::Compression;
use flate2::write::GzEncoder;
use gdag_table::{Result, Row, Table, read_file};

fn collect<T: Send>(
    table: &Table<'_>,
    cell: impl Fn(&Row<'_>) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let mut all = Vec::new();
    let add = |block: &mut Vec<T>, row: &Row<'_>| cell(row).map(|value| block.push(value));
    table.read(add, |mut block| {
        all.append(&mut block);
        Ok(())
    })?;
    Ok(all)
}

/// The numbers in the column `y`.
fn numbers(text: &str) -> Result<Vec<f64>> {
    let table = Table::parse(text.as_bytes(), &["y"])?;
    let column = table.column("y")?;
    Ok(collect(&table, |row| row.number(column))?
        .into_iter()
        .flatten()
        .collect())
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn read_bytes(bytes: &[u8]) -> Result<Vec<u8>> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    read_file(&file)
}

#[test]
fn a_header_is_found_without_expected_names() {
    let table = Table::parse(b"Draws\n\nmu;sigma\n1,5;2,5\n", &[]).unwrap();
    assert_eq!(table.names(), ["mu", "sigma"]);
    assert_eq!(collect(&table, |row| row.number(1)).unwrap(), [Some(2.5)]);
    assert_eq!(Table::parse(b"mu\n1\n2\n", &[]).unwrap().names(), ["mu"]);
}

#[test]
fn other_numbers_settle_an_ambiguous_mark() {
    assert_eq!(numbers("x,y\n1,1.234\n").unwrap(), [1.234]);
    assert_eq!(numbers("x\ty\n1\t1.234\n").unwrap(), [1.234]);
    assert_eq!(numbers("x;y\n1;1,234\n").unwrap(), [1.234]);
    assert_eq!(numbers("x\ty\n1\t1,234\n0,5\t2\n").unwrap(), [1.234, 2.0]);
    assert_eq!(
        numbers("x,y\n1,\"0,234\"\n1,\u{2212}2e3\n").unwrap(),
        [0.234, -2000.0]
    );
}

#[test]
fn thousands_are_never_read_as_a_fraction() {
    for text in [
        "x,y\n1,\"1,234\"\n",
        "x\ty\n0.5\t1,234\n",
        "x;y\n0.5;-1,234\n",
        "x;y\n0,5;1.234\n",
        "x;y\n1;1.234,5\n",
        "x,y\n1,\"1,234.5\"\n",
    ] {
        let message = numbers(text).unwrap_err().to_string();
        assert!(
            message.starts_with("line 2: `") && message.contains("234"),
            "{message}"
        );
    }
}

#[test]
fn a_separator_after_each_row_is_not_a_row_name() {
    assert_eq!(numbers("x,y\n1,5,\n2,6,\n").unwrap(), [5.0, 6.0]);
    assert_eq!(numbers("x,y\n1,5,7\n2,6,8\n").unwrap(), [7.0, 8.0]);
    assert_eq!(
        numbers("\"y\",\"z\"\n\"1\",5,\"\"\n\"2\",6,\"\"\n").unwrap(),
        [5.0, 6.0]
    );
}

#[test]
fn quoted_cells_may_span_lines_and_blocks() {
    let note = |row: usize| "a,\"b\"\n".repeat(if row == 700 { 500_000 } else { row % 50 }) + "end";
    let mut text = String::from("note,y\n");
    let (mut line, mut expected) = (2, Vec::new());
    for row in 0..10_000 {
        writeln!(text, "\"{}\",{row}", note(row).replace('"', "\"\"")).unwrap();
        expected.push((line, note(row), Some(row as f64)));
        line += note(row).lines().count();
    }
    let table = Table::parse(text.as_bytes(), &["y"]).unwrap();
    for threads in [1, 2, 7] {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap();
        let read = |row: &Row<'_>| Ok((row.line(), row.text(0).to_owned(), row.number(1)?));
        assert!(pool.install(|| collect(&table, read)).unwrap() == expected);
    }
}

#[test]
fn the_first_error_in_the_file_is_reported() {
    let text = format!(
        "x,y\n{}{}",
        "1,2\n".repeat(1_000_000),
        "1,two\n".repeat(1_000_000)
    );
    let message = numbers(&text).unwrap_err().to_string();
    assert!(message.starts_with("line 1000002: `two`"), "{message}");
}

#[test]
fn too_many_columns_are_refused() {
    let message = numbers(&format!("x,y\n{}\n", ",".repeat(1_000_000)))
        .unwrap_err()
        .to_string();
    assert_eq!(message, "line 2: a table has at most 1000000 columns");
}

#[test]
fn gzip_is_known_by_its_contents_and_read_to_its_end() {
    let members = [gzip(b"x,y\n"), gzip(b"1,2\n")].concat();
    assert_eq!(read_bytes(&members).unwrap(), b"x,y\n1,2\n");
    let message = read_bytes(&members[..members.len() - 5])
        .unwrap_err()
        .to_string();
    assert!(message.contains("damaged"), "{message}");
}

#[test]
fn a_gzip_bomb_is_refused() {
    let bomb = gzip(&vec![b'\n'; 1 << 20]).repeat(150);
    let message = read_bytes(&bomb).unwrap_err().to_string();
    assert!(message.contains("expands more than 250 times"), "{message}");
}

#[cfg(unix)] // Elsewhere the file would not be sparse.
#[test]
fn an_oversized_file_is_refused_unread() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(4_000_000_001).unwrap();
    let message = read_file(&file).unwrap_err().to_string();
    assert!(message.contains("at most 4 GB"), "{message}");
}

#[test]
fn thousands_among_hundreds_are_refused_with_any_separator() {
    for separator in [";", ",", "\t", "|"] {
        let text = "version;y\n1.5;950\n2.5;1.020\n3.5;1.310\n".replace(';', separator);
        let message = numbers(&text).unwrap_err().to_string();
        assert!(
            message.starts_with("line 3: `1.020`") && message.contains("thousands"),
            "{message}"
        );
    }
    for text in [
        "x;y\nA;1.234\nB;2.345\n",
        "x\ty\nA\t1.234\nB\t950\n",
        "x;y\nA;950\nB;1,020\n",
    ] {
        assert!(numbers(text).is_err(), "{text}");
    }
    assert_eq!(
        numbers("x;y\nA;950\nB;1.020\nC;0.5\n").unwrap(),
        [950.0, 1.02, 0.5]
    );
    assert_eq!(numbers("x,y\nA,950\nB,1.125\n").unwrap(), [950.0, 1.125]);
    assert_eq!(numbers("x,y\nA,950.000\nB,1.020\n").unwrap(), [950.0, 1.02]);
}

#[test]
fn other_formats_are_named() {
    for (bytes, name) in [
        (&b"PK\x03\x04\x14\0xl/workbook.xml"[..], ".xlsx"),
        (b"PK\x03\x04\x14\0data.csv", "zip archive"),
        (b"PAR1\x15\x04\0PAR1", "Parquet"),
        (b"BZh91AY&SY\xc0", "bzip2"),
        (b"X\n\0\0\0\x03", ".rds"),
    ] {
        let message = Table::parse(bytes, &["y"]).unwrap_err().to_string();
        assert!(message.contains(name), "{message}");
    }
    assert_eq!(numbers("PAR1,y\n1,2\n").unwrap(), [2.0]);
}

#[test]
fn spaces_between_columns_are_named() {
    for text in [
        "x y\n1 2\n3 4\n",
        "\"g\" \"y\"\n\"1\" \"a\" 2.5\n",
        "# note\n  x    y\n  1  2.0\n",
    ] {
        for expected in [&["y"][..], &[]] {
            let message = Table::parse(text.as_bytes(), expected)
                .unwrap_err()
                .to_string();
            assert!(message.contains("separated by spaces"), "{message}");
        }
    }
    assert!(Table::parse(b"field plot\nplot 1\nplot 2\n", &["field plot"]).is_ok());
}

#[test]
fn a_gzip_file_may_have_several_members_and_end_in_zeros() {
    let bytes = [gzip(b"y\n"), gzip(b"1\n"), vec![0; 700]].concat();
    assert_eq!(read_bytes(&bytes).unwrap(), b"y\n1\n");
    assert!(read_bytes(&[bytes, vec![1]].concat()).is_err());
}

#[test]
fn a_header_may_follow_any_number_of_comments() {
    assert_eq!(
        numbers(&("# a,\"b\n".repeat(300) + "x,y\n1,2\n")).unwrap(),
        [2.0]
    );
    assert_eq!(numbers("#,y\n1,2\n").unwrap(), [2.0]);
}

#[test]
fn a_misspelt_name_among_thousands_is_found() {
    let names: Vec<_> = (0..30_000).map(|column| format!("X{column}")).collect();
    let text = names.join(",") + "\n" + &("1,".repeat(29_999) + "1\n").repeat(5);
    let mut wanted: Vec<_> = names.iter().step_by(20).map(String::as_str).collect();
    wanted.push("absent");
    let table = Table::parse(text.as_bytes(), &wanted).unwrap();
    for (column, name) in names.iter().enumerate() {
        assert_eq!(table.position(&name.to_lowercase()).unwrap(), Some(column));
    }
    assert!(table.column("absent").is_err());
}
