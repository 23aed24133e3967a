//! The precision matrix `Q`, and the way from it to its factor.

use gdag_sparse::{Cancellation, Pattern};
use rand::{Rng, RngExt};

use super::error::expect_size;
use super::triangle::check_range;
use super::{Entry, Error, Factor, FactorPattern, Graph, Result};

/// Entries that should agree may differ by this share of their diagonals' geometric mean.
const ROUNDING: f64 = 1e-10;

/// A sparse symmetric matrix, in the variables' own order.
#[derive(Clone, Debug, PartialEq)]
pub struct PrecisionMatrix {
    graph: Graph,
    /// The upper triangle, row by row.
    values: Vec<f64>,
}

impl PrecisionMatrix {
    /// The matrix with these `entries`, from either triangle or both. Repeated ones are added.
    ///
    /// # Errors
    /// If an entry is not finite, or is given in both triangles with different values.
    pub fn new(variables: usize, entries: impl IntoIterator<Item = Entry>) -> Result<Self> {
        let entries: Vec<Entry> = entries.into_iter().collect();
        let graph = Graph::new(variables, entries.iter().map(|entry| (entry.0, entry.1)))?;
        let mut halves = vec![[None; 2]; graph.0.entries()];
        for (row, column, value) in entries {
            if let Some(position) = locate(&graph, row, column) {
                *halves[position][usize::from(row > column)].get_or_insert(0.0) += value;
            }
        }
        let values = halves.iter().map(|&[a, b]| a.or(b).unwrap_or(0.0));
        let matrix = Self::from_values(graph, values.collect())?;
        for ((row, column, upper), [_, lower]) in matrix.entries().zip(halves) {
            let lower = lower.unwrap_or(upper);
            if !matrix.is_rounding(row, column, upper - lower) {
                return Err(Error::InvalidArgument(format!(
                    "entry ({row}, {column}) is {upper}, but entry ({column}, {row}) is {lower}; \
                     a precision matrix must be symmetric"
                )));
            }
        }
        Ok(matrix)
    }

    pub(super) fn from_values(graph: Graph, values: Vec<f64>) -> Result<Self> {
        let matrix = Self { graph, values };
        let invalid = matrix.entries().find(|entry| !entry.2.is_finite());
        match invalid {
            Some((row, column, value)) => Err(Error::InvalidArgument(format!(
                "entry ({row}, {column}) of the precision matrix is {value}; expected a finite number"
            ))),
            None => Ok(matrix),
        }
    }

    /// A positive definite matrix on `graph`, for tests. Each edge has a random sign and a size
    /// between 0.5 and 1. Each diagonal entry exceeds the sum of its row's sizes by 0.1 to 1.
    pub fn random(graph: &Graph, rng: &mut (impl Rng + ?Sized)) -> Self {
        let rows = &graph.0;
        let mut values = vec![0.0; rows.entries()];
        for (position, (row, column)) in rows.pairs().enumerate() {
            if row == column {
                values[position] += rng.random_range(0.1..1.0);
            } else {
                let size = rng.random_range(0.5..1.0);
                values[position] = if rng.random() { size } else { -size };
                values[rows.diagonal(row as usize)] += size;
                values[rows.diagonal(column as usize)] += size;
            }
        }
        let graph = graph.clone();
        Self { graph, values }
    }

    /// Where the matrix may be nonzero.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// The entry in `row` and `column`, which is zero off the graph.
    pub fn get(&self, row: usize, column: usize) -> f64 {
        locate(&self.graph, row, column).map_or(0.0, |position| self.values[position])
    }

    /// The entries of the upper triangle, row by row.
    pub fn entries(&self) -> impl Iterator<Item = Entry> + Clone {
        let entries = self.graph.0.pairs().zip(&self.values);
        entries.map(|((row, column), &value)| (row as usize, column as usize, value))
    }

    /// The Cholesky factor, in the order of `pattern`.
    ///
    /// # Errors
    /// [`Error::NotPositiveDefinite`] if there is none, and [`Error::OutsidePattern`] if it has an
    /// entry that `pattern` lacks. The pattern of the matrix's own graph lacks none.
    pub fn factor(&self, pattern: &FactorPattern) -> Result<Factor> {
        self.factor_until(pattern, &Cancellation::new())
    }

    /// Row by row, subtracting the earlier rows. gdag's solver would choose an order of its own.
    pub(super) fn factor_until(
        &self,
        pattern: &FactorPattern,
        cancellation: &Cancellation,
    ) -> Result<Factor> {
        let (rows, size) = (&pattern.0.rows, pattern.variables());
        expect_size("variables in the matrix", size, self.graph.variables())?;
        let variable = |index: u32| pattern.variable(index) as usize;
        let reordered = self.reordered(pattern);
        let (mut values, mut sums) = (vec![0.0; rows.entries()], vec![0.0; size]);
        // The last entry of each row that a later row has used.
        let mut used = rows.starts().to_vec();
        for (row, columns) in (0..).zip(rows.iter()) {
            cancellation.check()?;
            let given = &reordered[row as usize];
            for &column in given {
                sums[column as usize] = self.get(variable(row), variable(column));
            }
            let mut reached = vec![given];
            for &earlier in &pattern.0.columns[row as usize] {
                used[earlier as usize] += 1;
                let rest = used[earlier as usize]..rows.range(earlier as usize).end;
                let (others, entries) = (&rows.indices()[rest.clone()], &values[rest]);
                for (&column, entry) in others.iter().zip(entries) {
                    sums[column as usize] -= entries[0] * entry;
                }
                reached.push(others);
            }
            let (root, variable_here) = (sums[row as usize].sqrt(), variable(row));
            if !root.is_normal() {
                let variable = variable_here;
                return Err(Error::NotPositiveDefinite { variable });
            }
            for (value, &column) in values[rows.range(row as usize)].iter_mut().zip(columns) {
                *value = std::mem::take(&mut sums[column as usize]) / root;
            }
            for &column in reached.into_iter().flatten() {
                let rest = std::mem::take(&mut sums[column as usize]);
                if !self.is_rounding(variable_here, variable(column), rest) {
                    let (row, column) = (row as usize, column as usize);
                    return Err(Error::OutsidePattern { row, column });
                }
            }
        }
        Factor::new(pattern, values)
    }

    /// The columns of each row of the upper triangle, in the order of `pattern`.
    fn reordered(&self, pattern: &FactorPattern) -> Pattern {
        let pairs = self.graph.0.pairs().map(|(row, column)| {
            let [a, b] = [row, column].map(|index| pattern.0.order.new_of_old()[index as usize]);
            (a.min(b), a.max(b))
        });
        Pattern::from_pairs(pattern.variables(), pairs)
    }

    #[inline]
    fn is_rounding(&self, row: usize, column: usize, difference: f64) -> bool {
        let scale = |index| self.values[self.graph.0.diagonal(index)].abs().sqrt();
        difference == 0.0 || difference.abs() <= ROUNDING * scale(row) * scale(column)
    }
}

fn locate(graph: &Graph, row: usize, column: usize) -> Option<usize> {
    check_range(row, column, graph.variables()).ok()?;
    graph.0.position(row.min(column), row.max(column) as u32)
}
