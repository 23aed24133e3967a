//! What can be wrong with a table or a formula.

use std::ops::Range;

/// The result of a call that can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a table or a formula was refused. Messages leave the file's name to the caller.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file could not be opened or read.
    #[error("cannot read the file ({0}); check its name and permissions")]
    Unreadable(std::io::Error),
    /// Something is wrong with the file as a whole.
    #[error("{0}")]
    File(String),
    /// Something is wrong with one row.
    #[error("line {line}: {problem}")]
    Line {
        /// The line on which the row starts, counting from 1.
        line: usize,
        /// What is wrong, and what to do about it.
        problem: String,
    },
    /// Something is wrong with one row of a frame that came from no file.
    #[error("row {row}: {problem}")]
    Row {
        /// The row, counting from 1.
        row: usize,
        /// What is wrong, and what to do about it.
        problem: String,
    },
    /// Something is wrong with the table of new rows, and not with the data.
    #[error(transparent)]
    NewRows(Box<Self>),
    /// Part of a formula is malformed, or does not suit the data.
    #[error("{problem}\n{}", underlined(text, bytes))]
    Formula {
        /// The formula, or the expression for a weight or a prior.
        text: String,
        /// The part of `text` at fault.
        bytes: Range<usize>,
        /// What is wrong, and what to do about it.
        problem: String,
    },
    /// The columns of a frame, or a model as a whole, cannot be used.
    #[error("{0}")]
    Data(String),
    /// A table, or what is made from it, does not fit in memory.
    #[error("the work needs another {} MB of memory, which is not available", bytes.div_ceil(1_000_000))]
    OutOfMemory {
        /// The size of the request that failed.
        bytes: usize,
    },
    /// The solver refused the table's model.
    #[error("{}{error}", line.map(|line| format!("line {line}: ")).unwrap_or_default())]
    Solver {
        /// The line of the node at fault, if one is.
        line: Option<usize>,
        /// The solver's reason, with the node's name from the table.
        error: Box<gdag::Error>,
    },
}

impl Error {
    /// A `problem` with the row that starts on `line`.
    pub fn on_line(line: usize, problem: impl Into<String>) -> Self {
        let problem = problem.into();
        Self::Line { line, problem }
    }

    /// This error, blamed on the table of new rows.
    #[must_use]
    pub fn in_new_rows(self) -> Self {
        Self::NewRows(self.into())
    }
}

impl From<gdag::Error> for Error {
    fn from(error: gdag::Error) -> Self {
        let (line, error) = (None, error.into());
        Self::Solver { line, error }
    }
}

/// A line of `text` around `bytes`, above a line that marks them.
fn underlined(text: &str, bytes: &Range<usize>) -> String {
    const CONTEXT: usize = 60;
    let characters = |bytes: Range<usize>| text.get(bytes).unwrap_or_default().chars().count();
    let (before, marked) = (characters(0..bytes.start), characters(bytes.clone()));
    let (skipped, marked) = (before.saturating_sub(CONTEXT), marked.clamp(1, CONTEXT));
    let shown = text.chars().take(before + marked + CONTEXT).skip(skipped);
    let line = shown.collect::<String>().replace(char::is_control, " ");
    let (indent, marks) = (" ".repeat(before - skipped), "^".repeat(marked));
    format!("    {line}\n    {indent}{marks}")
}

/// "did you mean ...?", if one of the `known` names is close to the `wrong` one.
pub fn suggestion(wrong: &str, known: &[impl AsRef<str>]) -> Option<String> {
    // A distance takes the product of the lengths.
    const LONGEST: usize = 200;
    let wrong = wrong.to_lowercase();
    let distance = |name: &str| strsim::osa_distance(&wrong, &name.to_lowercase());
    let nearest = known
        .iter()
        .map(AsRef::as_ref)
        .filter(|name| name.len().max(wrong.len()) <= LONGEST)
        .min_by_key(|name| distance(name))?;
    let length = wrong.chars().count().max(nearest.chars().count());
    (distance(nearest) <= (length + 1) / 3).then(|| format!("did you mean `{}`?", excerpt(nearest)))
}

/// A [`suggestion`], or else a list of the `known` names.
pub fn choices(wrong: &str, known: &[impl AsRef<str>]) -> String {
    suggestion(wrong, known).unwrap_or_else(|| format!("choose from {}", listed(known)))
}

/// The first few `names`, between backticks.
pub fn listed(names: &[impl AsRef<str>]) -> String {
    const SHOWN: usize = 12;
    let quoted = names
        .iter()
        .take(SHOWN)
        .map(|name| format!("`{}`", excerpt(name.as_ref())));
    let list = quoted.collect::<Vec<_>>().join(", ");
    match names.len().saturating_sub(SHOWN) {
        0 => list,
        more => format!("{list} and {more} more"),
    }
}

/// Text from a file, made short and printable enough for a message.
pub fn excerpt(text: &str) -> String {
    let mut characters = text.chars();
    let mut shown = String::new();
    for character in characters.by_ref().take(100) {
        if character.is_control() {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    if characters.next().is_some() {
        shown.push_str("...");
    }
    shown
}
