//! What a command prints: aligned tables for people, or one JSON object.

use std::fmt;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::{Map, Value};
use tabwriter::TabWriter;

use crate::output::{ignore_closed_pipe, is_standard_output_taken};

/// A command's result, in both of its forms.
#[derive(Default)]
pub struct Report {
    object: Map<String, Value>,
    /// Lines of cells separated by tabs.
    text: String,
    /// The result is only the best that was found, which the exit code must tell a script.
    pub is_unconverged: bool,
}

impl Report {
    /// A result that lays out its own table, with `object` for its JSON.
    pub fn of(table: &impl fmt::Display, object: Value) -> Self {
        Self {
            object: object.as_object().cloned().unwrap_or_default(),
            text: format!("{table}\n"),
            is_unconverged: false,
        }
    }

    /// Adds `value` to the JSON under `key`, and to the table beside `label`.
    pub fn field(&mut self, key: &str, label: &str, value: impl Into<Value>) {
        let value = value.into();
        let shown = match &value {
            Value::String(text) => text.clone(),
            value if value.is_f64() => value.as_f64().map(rounded).unwrap_or_default(),
            value => value.to_string(),
        };
        self.row([label, &shown]);
        self.json(key, value);
    }

    /// Adds `value` to the JSON alone.
    pub fn json(&mut self, key: &str, value: impl Into<Value>) {
        self.object.insert(key.to_owned(), value.into());
    }

    /// Adds a row to the table alone. Neighbouring rows are aligned; a row of one cell, such as a
    /// heading or `[""]`, starts a new table.
    pub fn row(&mut self, cells: impl IntoIterator<Item = impl AsRef<str>>) {
        let printable = |cell: &str| cell.replace(char::is_control, " ");
        let cells: Vec<_> = cells
            .into_iter()
            .map(|cell| printable(cell.as_ref()))
            .collect();
        self.text += &cells.join("\t");
        self.text.push('\n');
    }

    /// Names those of the `files` that were asked for.
    pub fn written(&mut self, files: &[&Option<PathBuf>]) {
        for file in files.iter().copied().flatten() {
            self.row([format!("Written to {}", file.display())]);
        }
    }

    /// Prints one of the two forms on standard output, or on standard error if a file went there.
    pub fn print(self, json: bool) -> Result<()> {
        let mut output: Box<dyn Write> = match is_standard_output_taken() {
            true => Box::new(io::stderr().lock()),
            false => Box::new(io::stdout().lock()),
        };
        let printed = if json {
            writeln!(output, "{:#}", Value::Object(self.object))
        } else {
            let mut table = TabWriter::new(output);
            table
                .write_all(self.text.as_bytes())
                .and_then(|()| table.flush())
        };
        ignore_closed_pipe(printed).context("cannot write to standard output")
    }
}

/// `number` to six significant digits, or to a whole number if it runs to millions.
pub fn rounded(number: f64) -> String {
    let nearest: f64 = format!("{number:.5e}").parse().unwrap_or(number);
    if nearest == 0.0 || (1e-4..1e6).contains(&nearest.abs()) {
        format!("{nearest}")
    } else if (1e6..1e12).contains(&nearest.abs()) {
        format!("{number:.0}")
    } else {
        format!("{nearest:e}")
    }
}
