//! Typed columns, and the values of expressions in them.

mod column;
mod dates;
mod evaluate;
mod factor;
mod files;
mod frozen;
mod functions;
mod labels;
mod polynomial;
mod read;
mod record;
mod text;
mod times;
mod variable;

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use foldhash::HashMap;

use self::files::Files;
use self::frozen::Frozen;
use crate::error::{choices, excerpt};
use crate::formula::{Syntax, folded};
use crate::{Error, Graph, Result};

pub use self::column::Column;
pub use self::functions::Vocabulary;

pub(crate) use self::column::Cells;
pub(crate) use self::factor::{Factor, FactorBuilder, label_of};
pub(crate) use self::labels::{Match, find_labels, lookalikes};
pub(crate) use self::record::FrameRecord;
pub(crate) use self::times::{DAY, month_of, month_start, time_label};
pub(crate) use self::variable::Variable;

/// Named columns of equal length, read from a [`Table`](crate::Table) or filled from memory.
/// A clone shares the columns.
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
    /// The positions of the names that are alike but for case.
    positions: HashMap<String, Vec<usize>>,
    /// `None` for a column that is known only by name.
    columns: Vec<Option<Arc<Cells>>>,
    rows: usize,
    origin: Origin,
    /// The rows of a second table, which count after these.
    new: Option<Arc<Self>>,
    graphs: Vec<(String, Arc<Graph>)>,
    /// Where else to look for a graph's file.
    folder: Option<PathBuf>,
    files: Files,
    frozen: Frozen,
}

/// Where the rows came from, for messages.
#[derive(Clone, Debug, Default)]
struct Origin {
    /// Each row's line or number. Empty if they count from 1.
    numbers: Arc<Vec<u32>>,
    /// That of a file.
    header_line: Option<usize>,
    is_new: bool,
    /// The cells such as `1,234` that are labels but no clear numbers, and why.
    doubts: Arc<HashMap<String, String>>,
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
        if length != self.rows && self.columns.iter().any(Option::is_some) {
            return Err(Error::Data(format!(
                "the column `{}` has {length} rows, and the others have {}",
                excerpt(&name),
                self.rows
            )));
        }
        self.rows = length;
        self.push(name, Some(column.0));
        Ok(())
    }

    /// Records a column that the formula does not [use](crate::Formula::uses), so that an error
    /// can suggest it for a misspelt name.
    pub fn add_unused(&mut self, name: impl Into<String>) {
        self.push(name.into(), None);
    }

    fn push(&mut self, name: String, cells: Option<Cells>) {
        let alike = self.positions.entry(folded(&name)).or_default();
        alike.push(self.names.len());
        self.names.push(name);
        self.columns.push(cells.map(Arc::new));
    }

    /// Makes `graph = name` in a formula stand for `graph`, and not for a file.
    pub fn add_graph(&mut self, name: impl Into<String>, graph: Graph) {
        self.graphs.push((name.into(), graph.into()));
    }

    /// Looks in `folder` for any graph file that is not in the working directory.
    pub fn look_for_graphs_in(&mut self, folder: impl Into<PathBuf>) {
        self.folder = Some(folder.into());
    }

    /// The names of the columns whose values it holds.
    pub fn columns(&self) -> impl Iterator<Item = &str> {
        self.names()
            .zip(&self.columns)
            .filter_map(|(name, cells)| cells.as_ref().map(|_| name))
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.new_rows().end
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The rows that came from the second table of [`Self::read_with_new_rows`].
    pub fn new_rows(&self) -> Range<usize> {
        self.rows..self.rows + self.new.as_ref().map_or(0, |new| new.rows)
    }

    /// The first table alone, and any second.
    pub(crate) fn tables(&self) -> (Self, Option<&Self>) {
        let first = Self {
            new: None,
            ..self.clone()
        };
        (first, self.new.as_deref())
    }

    /// The ascending `rows` alone, with the levels that they have.
    pub(crate) fn select(&self, rows: &[u32]) -> Self {
        let mut selected = self.clone();
        if rows.len() < self.rows {
            selected.rows = rows.len();
            selected.origin.numbers = Arc::new(Vec::from_iter(
                rows.iter().map(|&row| self.number(row as usize)),
            ));
            for cells in selected.columns.iter_mut().flatten() {
                *cells = Arc::new(cells.select(rows));
            }
        }
        selected
    }

    /// Makes messages speak of new rows.
    pub(crate) fn into_new_rows(mut self) -> Self {
        self.origin.is_new = true;
        self
    }

    pub(crate) fn is_new(&self) -> bool {
        self.origin.is_new
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(String::as_str)
    }

    /// The position of `name`, in another case only if no column has the same.
    fn position(&self, name: &str) -> std::result::Result<Option<usize>, String> {
        let alike = self.positions.get(&folded(name)).map_or(&[][..], |all| all);
        let is_exact = |position: &&usize| self.names[**position] == name;
        let exact: Vec<_> = alike.iter().filter(is_exact).copied().collect();
        match if exact.is_empty() { alike } else { &exact } {
            [] => Ok(None),
            [only] => Ok(Some(*only)),
            _ => Err(format!("two columns are called `{name}`; rename one")),
        }
    }

    /// The column called `name`, which was written at `place`.
    pub(crate) fn column(&self, name: &str, place: &Syntax) -> Result<&Cells> {
        let position = self
            .position(name)
            .map_err(|problem| place.error(problem))?;
        let column = position.and_then(|position| self.columns[position].as_deref());
        column.ok_or_else(|| {
            let (advice, name) = (choices(name, &self.names), excerpt(name));
            let lacking = format!("the new rows have no column `{name}`; add it");
            match (self.origin.is_new, self.origin.header_line) {
                (true, Some(line)) => Error::on_line(line, lacking).in_new_rows(),
                (true, None) => Error::Data(lacking).in_new_rows(),
                (false, _) if position.is_some() => place.error(format!("the column `{name}` is outside the model and was not read; `keep` it when fitting")),
                (false, _) => place.error(format!("there is no column `{name}`; {advice}")),
            }
        })
    }

    /// Whether the frame has every column that `syntax` names.
    pub(crate) fn has(&self, syntax: &Syntax) -> bool {
        let is_column = |name| self.position(name).is_ok_and(|own| own.is_some());
        syntax.names().into_iter().all(is_column)
    }

    fn number(&self, row: usize) -> u32 {
        *self.origin.numbers.get(row).unwrap_or(&(row as u32 + 1))
    }

    /// What a message calls `row`.
    pub(crate) fn place(&self, row: usize) -> String {
        let unit = if self.origin.header_line.is_some() {
            "line"
        } else {
            "row"
        };
        let table = ["", " of the new rows"][usize::from(self.origin.is_new)];
        format!("{unit} {}{table}", self.number(row))
    }

    /// An error about `row`, which names its line if it has one.
    pub(crate) fn error(&self, row: usize, problem: String) -> Error {
        let row = self.number(row) as usize;
        let error = match self.origin.header_line.is_some() {
            true => Error::on_line(row, problem),
            false => Error::Row { row, problem },
        };
        match self.origin.is_new {
            true => error.in_new_rows(),
            false => error,
        }
    }
}
