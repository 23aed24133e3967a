//! Where a factor may be nonzero, and which parameter goes where.

use std::fmt;
use std::sync::Arc;

use gdag_order::{dissection, minimum_degree};
use gdag_sparse::{Cancellation, Pattern, Permutation, Settings};
use gdag_symbolic::Elimination;

use super::error::expect_size;
use super::samples::Columns;
use super::triangle::{Triangle, check_range, check_room};
use super::{Entry, Error, Graph, Mean, Result, Samples};

/// The order in which the variables become the rows and columns of a factor.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Order {
    /// Their own order, so that `Q = R'R` as it stands.
    #[default]
    Given,
    /// Whichever of their own order, minimum degree and nested dissection has the fewest entries.
    FillReducing,
}

/// The pattern of an upper triangular factor `R`, with its whole diagonal. Clones share it.
///
/// Row and column `k` of `R` stand for variable number `k` of [`order`](Self::order). Positions and
/// `θ` refer to those rows and columns. Samples, means and precision matrices always keep the
/// variables' own order.
///
/// ```
/// use gdag::precision::FactorPattern;
///
/// let pattern = FactorPattern::new(4, [(0, 3), (1, 2)])?;
/// let positions: Vec<_> = pattern.positions().collect();
/// assert_eq!(positions, [(0, 0), (1, 1), (2, 2), (3, 3), (1, 2), (0, 3)]);
/// assert_eq!(pattern.parameter(0, 3), Some(5));
/// # Ok::<(), gdag::precision::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct FactorPattern(pub(super) Arc<Layout>);

#[derive(PartialEq, Eq)]
pub(super) struct Layout {
    pub rows: Triangle,
    pub order: Permutation,
    /// The rows of each column's entries above the diagonal.
    pub columns: Pattern,
    /// The place in `θ` of each entry of `rows`, and the reverse.
    pub parameter_of_entry: Vec<u32>,
    pub entry_of_parameter: Vec<u32>,
}

impl FactorPattern {
    /// The diagonal and these `(row, column)`s, which may repeat, in the variables' own order.
    ///
    /// # Errors
    /// [`Error::NotTriangular`] if one is below the diagonal.
    pub fn new(
        variables: usize,
        positions: impl IntoIterator<Item = (usize, usize)>,
    ) -> Result<Self> {
        let rows = Triangle::new(variables, positions)?;
        Ok(Self::from_rows(rows, own_order(variables)))
    }

    /// The pattern of the Cholesky factor of a matrix with this `graph`, fill-in included.
    pub fn from_graph(graph: &Graph, order: Order) -> Result<Self> {
        Self::from_graph_until(graph, order, &Cancellation::new())
    }

    /// The same as [`from_graph`](Self::from_graph), but `cancellation` can stop it.
    pub fn from_graph_until(
        graph: &Graph,
        order: Order,
        cancellation: &Cancellation,
    ) -> Result<Self> {
        let settings = Settings {
            cancellation: cancellation.clone(),
            ..Settings::default()
        };
        let adjacency = graph.adjacency(&settings)?;
        let given = own_order(graph.variables());
        let mut best = (Elimination::new(&adjacency, given.clone()).entries(), given);
        if order == Order::FillReducing && best.0 > graph.0.entries() as u64 {
            let (greedy, dissected) = rayon::join(
                || minimum_degree(&adjacency, &settings),
                || dissection(&adjacency, None, &settings),
            );
            for candidate in [greedy?, dissected?] {
                let tree = Elimination::new(&adjacency, Permutation::from_order(candidate));
                if tree.entries() < best.0 {
                    best = (tree.entries(), tree.order().clone());
                }
            }
        }
        let (entries, order) = best;
        check_room(entries)?;
        cancellation.check()?;
        Ok(Self::from_rows(symbolic_factor(&adjacency, &order), order))
    }

    /// This pattern, with its rows and columns standing for the variables in another `order`.
    pub fn with_order(&self, order: &[usize]) -> Result<Self> {
        expect_size("variables in the order", self.variables(), order.len())?;
        let mut is_free = vec![true; order.len()];
        for &variable in order {
            if !is_free.get_mut(variable).is_some_and(std::mem::take) {
                return Err(Error::InvalidArgument(format!(
                    "the order repeats variable {variable}, or there is none; list each one once"
                )));
            }
        }
        let order = Permutation::from_order(order.iter().map(|&index| index as u32).collect());
        Ok(Self::from_rows(self.0.rows.clone(), order))
    }

    fn from_rows(rows: Triangle, order: Permutation) -> Self {
        let above = rows.pairs().filter(|(row, column)| row != column);
        let columns = Pattern::from_pairs(rows.len(), above.map(|(row, column)| (column, row)));
        let mut next = columns.starts().to_vec();
        let mut entry_of_parameter = vec![0; rows.entries()];
        let number = |(entry, (row, column)): (u32, (u32, u32))| {
            let mut parameter = row as usize;
            if row != column {
                parameter = rows.len() + next[column as usize];
                next[column as usize] += 1;
            }
            entry_of_parameter[parameter] = entry;
            parameter as u32
        };
        Self(Arc::new(Layout {
            parameter_of_entry: (0..).zip(rows.pairs()).map(number).collect(),
            entry_of_parameter,
            rows,
            order,
            columns,
        }))
    }

    /// The number of variables, `n`.
    pub fn variables(&self) -> usize {
        self.0.rows.len()
    }

    /// The length of `θ`, which is the number of entries.
    pub fn parameters(&self) -> usize {
        self.0.rows.entries()
    }

    /// The variable that each row and column stands for.
    pub fn order(&self) -> impl ExactSizeIterator<Item = usize> + Clone {
        let variables = self.0.order.old_of_new().iter();
        variables.map(|&variable| variable as usize)
    }

    /// The `(row, column)` of each parameter, in the order of `θ`.
    pub fn positions(&self) -> impl Iterator<Item = (usize, usize)> + Clone {
        let above = self.0.columns.pairs();
        let above = above.map(|(column, row)| (row as usize, column as usize));
        (0..self.variables()).map(|row| (row, row)).chain(above)
    }

    /// The place in `θ` of a position, if the pattern has it.
    pub fn parameter(&self, row: usize, column: usize) -> Option<usize> {
        check_range(row, column, self.variables()).ok()?;
        let entry = self.0.rows.position(row, column as u32)?;
        Some(self.0.parameter_of_entry[entry] as usize)
    }

    /// The values of a matrix's `entries`, in the order of [`positions`](Self::positions). Repeated
    /// entries are added, and absent ones are zero.
    ///
    /// # Errors
    /// [`Error::OutsidePattern`] if a nonzero has no position.
    pub fn gather(&self, entries: impl IntoIterator<Item = Entry>) -> Result<Vec<f64>> {
        let mut values = vec![0.0; self.parameters()];
        for (row, column, value) in entries {
            check_range(row, column, self.variables())?;
            match self.parameter(row, column) {
                Some(parameter) => values[parameter] += value,
                None if value == 0.0 => {}
                None => return Err(Error::OutsidePattern { row, column }),
            }
        }
        Ok(values)
    }

    /// The entries of the matrix that has these `values` at the [`positions`](Self::positions).
    pub fn scatter(&self, values: &[f64]) -> Result<Vec<Entry>> {
        expect_size("values", self.parameters(), values.len())?;
        let entry = |((row, column), &value)| (row, column, value);
        Ok(self.positions().zip(values).map(entry).collect())
    }

    /// The fewest samples for which the likelihood has a maximum: one more than any row has
    /// parents, and another for an estimated mean.
    pub fn samples_needed(&self, mean: Mean) -> usize {
        let longest = self.0.rows.iter().map(<[u32]>::len).max();
        longest.unwrap_or(1) + mean.samples_used()
    }

    /// The variable of a row or column.
    #[inline]
    pub(super) fn variable(&self, index: u32) -> u32 {
        self.0.order.old_of_new()[index as usize]
    }

    /// The samples of the variables at some rows or columns.
    #[inline]
    pub(super) fn columns<'a>(
        &self,
        indices: &[u32],
        samples: Columns<'a>,
    ) -> impl Iterator<Item = &'a [f64]> {
        let order = self.0.order.old_of_new();
        indices
            .iter()
            .map(move |&index| samples.get(order[index as usize]))
    }

    pub(super) fn check_samples(&self, samples: &Samples) -> Result<()> {
        let what = "variables in the samples";
        expect_size(what, self.variables(), samples.variables())
    }
}

impl fmt::Debug for FactorPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FactorPattern")
            .field("variables", &self.variables())
            .field("parameters", &self.parameters())
            .finish_non_exhaustive()
    }
}

pub(super) fn own_order(variables: usize) -> Permutation {
    Permutation::from_order((0..variables as u32).collect())
}

/// A row holds its later neighbours, and what is left of each row whose first parent it is.
fn symbolic_factor(graph: &gdag_sparse::Graph, order: &Permutation) -> Triangle {
    let mut children: Vec<Vec<usize>> = vec![Vec::new(); graph.len()];
    Triangle::from_rows(graph.len(), |row, earlier, columns| {
        if let Some(&parent) = row.checked_sub(1).and_then(|last| earlier[last].get(1)) {
            children[parent as usize].push(row - 1);
        }
        for child in std::mem::take(&mut children[row]) {
            columns.extend(&earlier[child][2..]);
        }
        let neighbours = graph.neighbours(order.old_of_new()[row]).iter();
        let neighbours = neighbours.map(|&variable| order.new_of_old()[variable as usize]);
        columns.extend(neighbours.filter(|&column| column as usize > row));
    })
}
