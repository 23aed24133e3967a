//! Reading a square matrix in the Matrix Market format (Boisvert, Pozo and Remington, 1996).

use gdag::precision::{Entry, FactorPattern, Graph};

use super::{ORDER_COMMENT, refusal};
use crate::error::excerpt;
use crate::{Error, Result, file, memory};

/// The most rows that a file may declare.
const MOST_ROWS: usize = 1 << 30;

/// A square matrix from a Matrix Market file, as SciPy, R, Julia and MATLAB write them.
///
/// The file may be `coordinate` or `array`; `pattern`, `real` or `integer`; and `general` or
/// `symmetric`. Every entry of a `coordinate` file counts, and the nonzeros of an `array`.
#[derive(Clone, Debug)]
pub struct MatrixMarket {
    size: usize,
    is_symmetric: bool,
    entries: Vec<Entry>,
    /// The line of the first nonzero that an upper triangular matrix cannot have, and its indices.
    stray: Option<(usize, usize, usize)>,
    /// The variable of each row, if the file is a reordered factor.
    order: Vec<usize>,
}

/// What the first line says.
struct Banner {
    is_dense: bool,
    has_values: bool,
    is_symmetric: bool,
}

impl MatrixMarket {
    /// Reads the text of a file. The memory needed follows the text, whatever sizes it declares.
    ///
    /// # Errors
    /// If the text is malformed or cut short, or the matrix is not square or has over 2³⁰ rows.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let text = file::decode(bytes)?;
        let newline = if text.contains('\n') { '\n' } else { '\r' };
        let lines = (1..).zip(text.split(newline).map(str::trim_ascii));
        let mut lines = lines.filter(|(_, line)| !line.is_empty());
        let (number, first) = lines.next().unwrap_or((1, ""));
        let banner = Banner::parse(first).map_err(on_line(number))?;

        let comments = lines.clone().take_while(|(_, line)| line.starts_with('%'));
        let mut lines = lines.filter(|(_, line)| !line.starts_with('%'));
        let (number, sizes) = lines.next().unwrap_or((number + 1, ""));
        let (size, declared) = banner.sizes(sizes).map_err(on_line(number))?;
        let mut matrix = Self {
            size,
            is_symmetric: banner.is_symmetric,
            entries: Vec::new(),
            stray: None,
            order: parse_order(comments, size)?,
        };
        let found = matrix.read_entries(&banner, lines)?;
        if found != declared {
            return Err(Error::on_line(
                number,
                format!(
                    "the file declares {declared} entries but holds {found}; \
                     if it was not cut short, correct the count"
                ),
            ));
        }
        Ok(matrix)
    }

    /// Returns how many there were.
    fn read_entries<'a>(
        &mut self,
        banner: &Banner,
        lines: impl Iterator<Item = (usize, &'a str)>,
    ) -> Result<u64> {
        let (size, mut found) = (self.size, 0);
        let top = |column| if banner.is_symmetric { column } else { 0 };
        let column = |column| (top(column)..size).map(move |row| (row, column));
        let mut positions = (0..size).flat_map(column);
        for (number, line) in lines {
            let position = banner.is_dense.then(|| positions.next().unwrap_or((0, 0)));
            let (row, column, value) =
                (banner.entry(line, position, size)).map_err(on_line(number))?;
            if value != 0.0 && (row > column || row < column && banner.is_symmetric) {
                self.stray.get_or_insert((number, row + 1, column + 1));
            }
            if value != 0.0 || !banner.is_dense {
                memory::extend(&mut self.entries, std::iter::once((row, column, value)))?;
            }
            found += 1;
        }
        Ok(found)
    }

    /// The number of rows, and of columns.
    pub fn size(&self) -> usize {
        self.size
    }

    /// The entries as the file lists them, but counted from 0. Those of a `pattern` are 1, and a
    /// `symmetric` file lists only one triangle.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The entries and the diagonal as the pattern of a factor, in the order that
    /// [`write_factor`](super::write_factor) recorded, if it did.
    ///
    /// # Errors
    /// If the matrix is not upper triangular.
    pub fn factor_pattern(&self) -> Result<FactorPattern> {
        if let Some((line, row, column)) = self.stray {
            let (fault, remedy) = if self.is_symmetric {
                (
                    "of a symmetric matrix lies on both sides of",
                    "save its upper triangle as `general`",
                )
            } else {
                ("is below", "transpose it")
            };
            let problem = format!(
                "entry ({row}, {column}) {fault} the diagonal, but a factor's pattern must be \
                 upper triangular; {remedy}, or give it as a graph"
            );
            return Err(Error::on_line(line, problem));
        }
        let upper = self.positions().filter(|(row, column)| row < column);
        let pattern = FactorPattern::new(self.size, upper).map_err(refusal)?;
        if self.order.is_empty() {
            return Ok(pattern);
        }
        pattern.with_order(&self.order).map_err(refusal)
    }

    /// The graph with an edge for each entry, in either triangle.
    ///
    /// # Errors
    /// If it does not fit in memory.
    pub fn graph(&self) -> Result<Graph> {
        let variable = |index: usize| self.order.get(index).copied().unwrap_or(index);
        let edges = self.positions().map(|(a, b)| (variable(a), variable(b)));
        Graph::new(self.size, edges).map_err(refusal)
    }

    fn positions(&self) -> impl Iterator<Item = (usize, usize)> {
        self.entries.iter().map(|&(row, column, _)| (row, column))
    }
}

/// A value, or what is wrong with its line.
type Parsed<T> = std::result::Result<T, String>;

fn on_line(line: usize) -> impl Fn(String) -> Error {
    move |problem| Error::on_line(line, problem)
}

impl Banner {
    fn parse(line: &str) -> Parsed<Self> {
        let lowercase = excerpt(&line.replace('\t', " ")).to_lowercase();
        match lowercase.split_whitespace().collect::<Vec<_>>()[..] {
            [
                "%%matrixmarket" | "%matrixmarket",
                "matrix",
                layout @ ("coordinate" | "array"),
                field @ ("pattern" | "real" | "double" | "integer" | "unsigned-integer"),
                symmetry @ ("general" | "symmetric"),
            ] => Ok(Self {
                is_dense: layout == "array",
                has_values: field != "pattern" || layout == "array",
                is_symmetric: symmetry == "symmetric",
            }),
            _ => Err(format!(
                "`{}` does not start a Matrix Market file of real numbers; expected a line such \
                 as `%%MatrixMarket matrix coordinate pattern general`",
                excerpt(line)
            )),
        }
    }

    /// The number of rows, and of the entries that follow.
    fn sizes(&self, line: &str) -> Parsed<(usize, u64)> {
        let words = line.split_ascii_whitespace().take(4);
        let numbers: Option<Vec<u64>> = words.map(|word| word.parse().ok()).collect();
        let (rows, columns, entries) = match (numbers.as_deref(), self.is_dense) {
            (Some(&[rows, columns, entries]), false) => (rows, columns, Some(entries)),
            (Some(&[rows, columns]), true) => (rows, columns, None),
            (_, is_dense) => {
                let expected = if is_dense { "" } else { ", then of entries" };
                return Err(format!(
                    "expected the numbers of rows and columns{expected}, but found `{}`",
                    excerpt(line)
                ));
            }
        };
        if rows != columns || !(1..=MOST_ROWS as u64).contains(&rows) {
            return Err(format!(
                "the matrix is {rows} by {columns}; expected a row and a column for each \
                 variable, and from 1 to {MOST_ROWS} variables"
            ));
        }
        let above = if self.is_symmetric {
            rows * (rows - 1) / 2
        } else {
            0
        };
        Ok((rows as usize, entries.unwrap_or(rows * rows - above)))
    }

    /// The entry on a line, which states its position unless that is `implied`.
    fn entry(&self, line: &str, implied: Option<(usize, usize)>, size: usize) -> Parsed<Entry> {
        let mut words = line.split_ascii_whitespace();
        let mut next = || parse_index(words.next().unwrap_or(""), size);
        let (row, column) = implied.map_or_else(|| Parsed::Ok((next()?, next()?)), Ok)?;
        let value = if self.has_values {
            words.next()
        } else {
            Some("1")
        };
        let value = value.and_then(|word| word.parse().ok());
        match (value.filter(|value: &f64| value.is_finite()), words.next()) {
            (Some(value), None) => Ok((row, column, value)),
            _ => Err(format!(
                "`{}` is not an entry; expected {}, as the first line declares",
                excerpt(line),
                match (self.is_dense, self.has_values) {
                    (true, _) => "one finite number",
                    (false, true) => "a row, a column and a finite number",
                    (false, false) => "a row and a column",
                }
            )),
        }
    }
}

/// An index that the file counts from 1, counted from 0.
fn parse_index(word: &str, size: usize) -> Parsed<usize> {
    // R writes 100000 as 1e+05.
    let as_real = || word.parse().ok().filter(|real: &f64| real.fract() == 0.0);
    let index = (word.parse().ok()).or_else(|| as_real().map(|real| real as usize));
    match index {
        Some(index @ 1..) if index <= size => Ok(index - 1),
        _ => Err(format!(
            "expected a row or column from 1 to {size}, but found `{}`",
            excerpt(word)
        )),
    }
}

fn parse_order<'a>(
    comments: impl Iterator<Item = (usize, &'a str)>,
    size: usize,
) -> Result<Vec<usize>> {
    let mut order = Vec::new();
    for (number, line) in comments {
        let list = line.strip_prefix(ORDER_COMMENT).unwrap_or("");
        for word in list.split_ascii_whitespace() {
            let variable = parse_index(word, size).map_err(on_line(number))?;
            memory::extend(&mut order, std::iter::once(variable))?;
        }
    }
    Ok(order)
}
