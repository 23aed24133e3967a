//! Typed columns, and the values of expressions in them.

mod column;
mod dates;
mod evaluate;
mod factor;
mod functions;
mod polynomial;
mod read;
mod rows;
mod text;
mod variable;

use std::ops::Range;
use std::path::PathBuf;

use crate::error::{choices, excerpt};
use crate::formula::Syntax;
use crate::table::position_of;
use crate::{Error, Graph, Result};

pub use self::column::Column;

pub(crate) use self::column::Cells;
pub(crate) use self::dates::{DAY, month_of, month_start, time_label};
pub(crate) use self::factor::{Factor, FactorBuilder, label_of};
pub(crate) use self::rows::Rows;
pub(crate) use self::text::lookalikes;
pub(crate) use self::variable::Variable;

/// Named columns of equal length, read from a [`Table`](crate::Table) or filled from memory.
///
/// # Examples
/// ```
/// use gdag_formula::{Column, Frame};
///
/// let mut frame = Frame::new();
/// frame.add("depth", Column::numbers([1.5, f64::NAN, 2.0]))?;
/// frame.add("site", Column::text([Some("Kew"), Some("Wick"), None]))?;
/// assert_eq!(frame.len(), 3);
/// # Ok::<(), gdag_formula::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Frame {
    names: Vec<String>,
    /// `None` for a column that is known only by name.
    columns: Vec<Option<Cells>>,
    graphs: Vec<(String, Graph)>,
    /// The line of each row, if the frame came from a file.
    lines: Vec<u32>,
    /// How many of the last rows came from a second table, to be predicted.
    new_rows: usize,
    /// Where else to look for a graph's file.
    folder: Option<PathBuf>,
}

impl Frame {
    /// A frame without columns.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a column.
    ///
    /// # Errors
    /// If its length differs from that of the others.
    pub fn add(&mut self, name: impl Into<String>, column: Column) -> Result<()> {
        let (name, length) = (name.into(), column.0.len());
        if self.columns.iter().any(Option::is_some) && length != self.len() {
            return Err(Error::Data(format!(
                "the column `{}` has {length} rows, and the others have {}",
                excerpt(&name),
                self.len()
            )));
        }
        self.names.push(name);
        self.columns.push(Some(column.0));
        Ok(())
    }

    /// Records a column that the formula does not [use](crate::Formula::uses), so that an error
    /// can suggest it for a misspelt name.
    pub fn add_unused(&mut self, name: impl Into<String>) {
        self.names.push(name.into());
        self.columns.push(None);
    }

    /// Makes `graph = name` in a formula stand for `graph`, and not for a file.
    pub fn add_graph(&mut self, name: impl Into<String>, graph: Graph) {
        self.graphs.push((name.into(), graph));
    }

    /// Looks in `folder` for any graph file that is not in the working directory.
    pub fn look_for_graphs_in(&mut self, folder: impl Into<PathBuf>) {
        self.folder = Some(folder.into());
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.columns.iter().flatten().next().map_or(0, Cells::len)
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The rows that came from the second table of [`Self::read_with_new_rows`].
    pub fn new_rows(&self) -> Range<usize> {
        self.len() - self.new_rows..self.len()
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(String::as_str)
    }

    /// The column called `name`, which was written at `place`.
    pub(crate) fn column(&self, name: &str, place: &Syntax) -> Result<&Cells> {
        let position = position_of(name, &self.names).map_err(|problem| place.error(problem))?;
        let column = position.and_then(|position| self.columns[position].as_ref());
        column.ok_or_else(|| {
            let advice = choices(name, &self.names);
            place.error(format!("there is no column `{}`; {advice}", excerpt(name)))
        })
    }

    /// Clears `is_complete` for each row that lacks a value in a column of `syntax`.
    pub(crate) fn strike_missing(&self, syntax: &Syntax, is_complete: &mut [bool]) {
        syntax.for_each_name(&mut |name| {
            // A name that is no column is a constant, or an error for evaluation to report.
            if let Ok(column) = self.column(name, syntax) {
                column.strike_missing(is_complete);
            }
        });
    }

    /// The graph that `syntax` names.
    pub(crate) fn graph(&self, syntax: &Syntax) -> Result<Graph> {
        let name = syntax.text()?;
        if let Some((_, graph)) = self.graphs.iter().rfind(|(known, _)| *known == name) {
            return Ok(graph.clone());
        }
        let path = PathBuf::from(&name);
        let beside = self.folder.as_ref().map(|folder| folder.join(&path));
        let path = beside.filter(|_| !path.exists()).unwrap_or(path);
        if !self.graphs.is_empty() && !path.exists() {
            let known = Vec::from_iter(self.graphs.iter().map(|(known, _)| known));
            let advice = choices(&name, &known);
            return Err(syntax.error(format!("there is no graph or file `{name}`; {advice}")));
        }
        Graph::read(path).map_err(|error| syntax.error(format!("{name}: {error}")))
    }

    /// What a message calls `row`.
    pub(crate) fn place(&self, row: usize) -> String {
        match self.lines.get(row) {
            Some(line) if self.new_rows().contains(&row) => format!("line {line} of the new rows"),
            Some(line) => format!("line {line}"),
            None => format!("row {}", row + 1),
        }
    }

    /// An error about `row`, which names its line if it has one.
    pub(crate) fn error(&self, row: usize, problem: String) -> Error {
        match self.lines.get(row) {
            Some(&line) if self.new_rows().contains(&row) => {
                Error::on_line(line as usize, problem).in_new_rows()
            }
            Some(&line) => Error::on_line(line as usize, problem),
            None => Error::Row {
                row: row + 1,
                problem,
            },
        }
    }
}
