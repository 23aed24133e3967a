//! A table with a row for each sample and a column for each variable.

use std::collections::HashSet;

use gdag::precision::Samples;

use super::refusal;
use crate::error::excerpt;
use crate::table::parse_number;
use crate::{Error, Result, Row, Table, memory};

/// The samples in a [`Table`], named by its header.
///
/// A first column without a name holds the row labels of R or pandas, and is dropped.
///
/// # Errors
/// If the header is missing, or a value is missing or not a finite number.
pub fn parse_samples(bytes: &[u8]) -> Result<Samples> {
    let table = Table::parse(bytes, &[])?;
    let names = table.names();
    check_header(names)?;
    let is_named = |&column: &usize| !names[column].is_empty();
    let first = usize::from(matches!(names[0].as_str(), "" | "Unnamed: 0"));
    let (columns, unnamed): (Vec<_>, Vec<_>) = (first..names.len()).partition(is_named);

    let mut values = Vec::new();
    let add = |block: &mut Vec<f64>, row: &Row<'_>| {
        if let Some(column) = unnamed.iter().find(|&&column| !row.text(column).is_empty()) {
            let problem = format!("column {} has a value but no name; name it", column + 1);
            return Err(Error::on_line(row.line(), problem));
        }
        for &column in &columns {
            block.push(finite_number(row, column, &names[column])?);
        }
        Ok(())
    };
    table.read(add, |block| memory::extend(&mut values, block.into_iter()))?;
    table.refuse_totals(&columns)?;
    let names = columns.iter().map(|&column| &names[column]);
    Samples::from_rows(columns.len(), &values)
        .and_then(|samples| samples.named(names))
        .map_err(refusal)
}

#[inline]
fn finite_number(row: &Row<'_>, column: usize, name: &str) -> Result<f64> {
    let problem = match row.number(column)? {
        Some(value) if value.is_finite() => return Ok(value),
        Some(value) if value.is_infinite() => "an infinite",
        _ => "a missing",
    };
    let problem = format!(
        "the column `{}` has {problem} value; give it a number, or remove the row",
        excerpt(name)
    );
    Err(Error::on_line(row.line(), problem))
}

/// Without a header, the first sample would be lost unnoticed. Distinct whole numbers are names,
/// since pandas writes them.
fn check_header(names: &[String]) -> Result<()> {
    let mut filled = names.iter().filter(|name| !name.is_empty());
    let mut seen = HashSet::new();
    let is_label = |name: &String| name.parse().is_ok_and(|number: u64| seen.insert(number));
    if filled.clone().any(|name| parse_number(name).is_none()) || filled.all(is_label) {
        return Ok(());
    }
    let problem = "the table starts with numbers; add a first line that names the variables";
    Err(Error::File(problem.into()))
}
