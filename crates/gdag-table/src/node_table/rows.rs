//! The rows of a node table, checked one by one, with their parents still given by name.

use super::names::Names;
use crate::error::excerpt;
use crate::table::{is_missing, parse_number, trim};
use crate::{Error, Result, Row, Table, memory};

const COLUMNS: [&str; 5] = ["name", "intercept", "precision", "value", "parents"];

/// One node's row, apart from its name and parents.
#[derive(Clone, Copy, Debug)]
pub(super) struct Record {
    pub intercept: f64,
    pub precision: f64,
    /// NaN for a latent node.
    pub value: f64,
    /// Where the node's parents start in the table's list of all parents.
    pub parents_start: u32,
    pub parent_count: u32,
}

impl Record {
    pub fn is_observed(&self) -> bool {
        !self.value.is_nan()
    }

    pub fn parents(&self) -> std::ops::Range<usize> {
        self.parents_start as usize..(self.parents_start + self.parent_count) as usize
    }
}

/// Consecutive rows, in the file's order. A table's size limit keeps every count within 32 bits.
#[derive(Debug, Default)]
pub(super) struct Rows {
    pub names: Names,
    pub lines: Vec<u32>,
    pub records: Vec<Record>,
    pub parent_names: Names,
    pub coefficients: Vec<f64>,
}

impl Rows {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let table = Table::parse(bytes, &COLUMNS)?;
        let mut columns = [0; COLUMNS.len()];
        for (column, name) in columns.iter_mut().zip(COLUMNS) {
            *column = table.column(name)?;
        }
        let mut rows = Self::default();
        table.read(
            |block: &mut Self, row| block.push(row, columns),
            |block| rows.append(&block),
        )?;
        if rows.records.is_empty() {
            let problem = "the table has a header but no rows; add a row for each node";
            return Err(Error::File(problem.to_owned()));
        }
        if rows.ends_with_totals() {
            let problem =
                "this row adds up the rows above; remove it, or rename it if it is a node";
            return Err(rows.error(rows.records.len() - 1, problem));
        }
        Ok(rows)
    }

    /// An error about the node in `row`.
    pub fn error(&self, row: usize, problem: &str) -> Error {
        node_error(self.lines[row] as usize, self.names.get(row), problem)
    }

    /// Whether the last row is a spreadsheet's totals, which would otherwise pass for a node.
    fn ends_with_totals(&self) -> bool {
        let [above @ .., last] = &self.records[..] else {
            return false;
        };
        let is_sum = || {
            let sum: f64 = above.iter().map(|record| record.precision).sum();
            (last.precision / sum - 1.0).abs() < 1e-3
        };
        let name = self.names.get(above.len()).to_lowercase();
        above.len() > 1
            && last.parent_count == 0
            && matches!(&*name, "total" | "totals" | "sum")
            && is_sum()
    }

    fn push(&mut self, row: &Row<'_>, [name, numbers @ .., parents]: [usize; 5]) -> Result<()> {
        let name = row.text(name);
        if name.is_empty() {
            return Err(Error::on_line(
                row.line(),
                "the node has no name; give it one",
            ));
        }
        let with_name = |error| match error {
            Error::Line { line, problem } => node_error(line, name, &problem),
            other => other,
        };
        let [intercept, precision, value] = read_numbers(row, numbers).map_err(with_name)?;
        let parents_start = self.coefficients.len() as u32;
        self.push_parents(row.text(parents))
            .map_err(|problem| node_error(row.line(), name, &problem))?;
        let parent_count = self.coefficients.len() as u32 - parents_start;
        self.names.push(name);
        self.lines.push(row.line() as u32);
        self.records.push(Record {
            intercept,
            precision,
            value,
            parents_start,
            parent_count,
        });
        Ok(())
    }

    fn push_parents(&mut self, mut cell: &str) -> std::result::Result<(), String> {
        if is_missing(cell) {
            return Ok(());
        }
        while !cell.is_empty() {
            let Some((parent, coefficient, rest)) = split_parent(cell) else {
                return Err(format!(
                    "cannot read `{}` as parents; write name:coefficient, with spaces between parents",
                    excerpt(trim(cell))
                ));
            };
            if !coefficient.is_finite() {
                let parent = excerpt(parent);
                return Err(format!(
                    "the coefficient of `{parent}` is {coefficient}; give a finite number"
                ));
            }
            self.parent_names.push(parent);
            self.coefficients.push(coefficient);
            cell = rest;
        }
        Ok(())
    }

    fn append(&mut self, block: &Self) -> Result<()> {
        let shift = self.coefficients.len() as u32;
        let shifted = |record: &Record| Record {
            parents_start: record.parents_start + shift,
            ..*record
        };
        self.names.append(&block.names)?;
        self.parent_names.append(&block.parent_names)?;
        memory::extend(&mut self.lines, block.lines.iter().copied())?;
        memory::extend(&mut self.records, block.records.iter().map(shifted))?;
        memory::extend(&mut self.coefficients, block.coefficients.iter().copied())
    }
}

/// A row's intercept, precision and value, the last being NaN for a latent node.
fn read_numbers(row: &Row<'_>, [intercept, precision, value]: [usize; 3]) -> Result<[f64; 3]> {
    let refuse = |what: &str, column: usize, advice: &str| {
        let found = match row.text(column) {
            "" => "missing".to_owned(),
            text => format!("`{}`", excerpt(text)),
        };
        Err(Error::on_line(
            row.line(),
            format!("the {what} is {found}; {advice}"),
        ))
    };
    let intercept = match row.number(intercept)? {
        Some(number) if number.is_finite() => number,
        _ => {
            return refuse(
                "intercept",
                intercept,
                "give a finite number, or 0 for none",
            );
        }
    };
    let precision = match row.number(precision)? {
        Some(number) if number >= 0.0 => number.abs(),
        _ => {
            let advice =
                "give a positive number, 0 for a flat prior or inf for a deterministic node";
            return refuse("precision", precision, advice);
        }
    };
    let value = match row.number(value)? {
        None => f64::NAN,
        Some(number) if number.is_finite() => number,
        _ => {
            return refuse(
                "value",
                value,
                "give a finite number, or leave it empty for a latent node",
            );
        }
    };
    Ok([intercept, precision, value])
}

/// Splits the first `name:coefficient` from the rest of `text`. The name ends at the first colon
/// that a whole number follows, so it may itself hold spaces and colons.
fn split_parent(text: &str) -> Option<(&str, f64, &str)> {
    let mut colons = text.bytes().enumerate().filter(|&(_, byte)| byte == b':');
    colons.find_map(|(colon, _)| {
        let after = text[colon + 1..].trim_ascii_start();
        let end = after
            .bytes()
            .position(|byte| byte == b':' || byte.is_ascii_whitespace());
        let (number, rest) = after.split_at(end.unwrap_or(after.len()));
        if rest.starts_with(':') {
            return None;
        }
        let coefficient = parse_number(number)?;
        Some((trim(&text[..colon]), coefficient, rest.trim_ascii_start()))
    })
}

fn node_error(line: usize, name: &str, problem: &str) -> Error {
    Error::on_line(line, format!("node `{}`: {problem}", excerpt(name)))
}
