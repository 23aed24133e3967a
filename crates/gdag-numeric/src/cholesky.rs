//! The solver on its own, for a faer sparse matrix.

use std::sync::Arc;

use faer::sparse::{SparseColMat, SparseColMatRef, SymbolicSparseColMat};
use faer::{Index, MatMut};
use gdag_sparse::{
    Analysis, Buffer, Cost, Factor, Graph, LANES, Lanes, Pattern, Permutation, Problem, Settings,
    narrow,
};

use crate::factor::Supernodal;
use crate::structure::Structure;

/// Why a [`Cholesky`] call failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)] // Each message documents its fields.
pub enum Error {
    /// The matrix is not positive definite, to the precision of `f64`.
    #[error("the matrix is not positive definite: the pivot of column {column} is not positive")]
    NotPositiveDefinite { column: usize },
    /// A matrix has the wrong size.
    #[error("expected a matrix with {expected} rows, but it has {rows}")]
    WrongSize { rows: usize, expected: usize },
    /// A matrix has an entry outside the pattern that was analysed.
    #[error("entry ({row}, {column}) is not in the analysed pattern; make a new factorisation")]
    NewEntry { row: usize, column: usize },
    /// A nonzero above the diagonal has no mirror image below it.
    #[error(
        "entry ({row}, {column}) is above the diagonal, and ({column}, {row}) is missing; \
         give the lower triangle, or both"
    )]
    UpperTriangle { row: usize, column: usize },
    /// There is no factor to answer with.
    #[error("the last factorisation failed; refactorise with a positive definite matrix")]
    NoFactor,
    /// Memory ran out, or the work was cancelled.
    #[error(transparent)]
    Resources(#[from] gdag_sparse::Error),
}

/// The Cholesky factorisation `P A P' = L L'` of a sparse positive definite matrix `A`, given by its
/// lower triangle or by both. Any number of threads may solve with it at once.
///
/// This is plain `f64` arithmetic; the `gdag` crate adds the accuracy promise.
///
/// ```
/// use gdag_numeric::faer::mat;
/// use gdag_numeric::faer::sparse::{SparseColMat, Triplet};
/// use gdag_numeric::{Cholesky, Settings};
///
/// let matrix = |corner| {
///     let entries = [(0, 0, 4.0), (1, 0, 2.0), (1, 1, corner)];
///     let entries = entries.map(|(row, column, value)| Triplet::new(row, column, value));
///     SparseColMat::<u32, f64>::try_new_from_triplets(2, 2, &entries).unwrap()
/// };
/// let mut cholesky = Cholesky::new(matrix(2.0).as_ref(), &Settings::default())?;
///
/// // New values need no new analysis, even after a failure.
/// assert!(cholesky.refactorise(matrix(-1.0).as_ref()).is_err());
/// cholesky.refactorise(matrix(3.0).as_ref())?;
/// assert!((cholesky.log_determinant() - 8f64.ln()).abs() < 1e-14);
///
/// let mut sides = mat![[6.0], [5.0]];
/// cholesky.solve(sides.as_mut())?;
/// assert!((sides - mat![[1.0], [1.0]]).norm_max() < 1e-14);
/// # Ok::<(), gdag_numeric::Error>(())
/// ```
pub struct Cholesky {
    factor: Supernodal<f64>,
    /// The matrix, in the order of the analysis.
    values: Buffer<f64>,
    /// The two right-hand sides that every factorisation solves for, here zeros.
    unused_sides: Buffer<[f64; 2]>,
    /// `None` while the factor is not that of any matrix.
    log_determinant: Option<f64>,
    settings: Settings,
}

/// The factors of `A⁻¹ = (P' L'⁻¹) (L⁻¹ P)` that a solve applies.
#[derive(Clone, Copy, PartialEq)]
enum Halves {
    Lower,
    Upper,
    Both,
}

impl Cholesky {
    /// Orders, analyses and factorises `matrix`.
    pub fn new<I: Index>(
        matrix: SparseColMatRef<'_, I, f64>,
        settings: &Settings,
    ) -> Result<Self, Error> {
        let mut cholesky = Self::analyse(matrix, settings)?;
        cholesky.refactorise(matrix)?;
        Ok(cholesky)
    }

    /// Orders and analyses the pattern of `matrix`. Call [`Self::refactorise`] before any solve.
    pub fn analyse<I: Index>(
        matrix: SparseColMatRef<'_, I, f64>,
        settings: &Settings,
    ) -> Result<Self, Error> {
        let size = narrow(matrix.ncols(), "columns")? as usize;
        expect_rows(matrix.nrows(), size)?;
        let entries = matrix.compute_nnz();
        let bytes = (entries * (size_of::<usize>() + size_of::<[u32; 2]>())) as u64;
        settings
            .memory
            .check(bytes, || "the matrix's pattern".into())?;
        let mut edges = Pattern::with_capacity(entries, 2 * entries);
        for entry in matrix.triplet_iter().filter(|entry| entry.row > entry.col) {
            edges.push([entry.row as u32, entry.col as u32]);
        }
        Self::from_edges(size, edges, settings)
    }

    /// This is not generic, so that the kernels are compiled in this crate alone.
    fn from_edges(size: usize, edges: Pattern, settings: &Settings) -> Result<Self, Error> {
        let graph = Graph::from_cliques(size, &edges, settings)?;
        drop(edges);
        let structure = Structure::new(Problem::new(&graph), settings)?;
        let bytes = structure.cost().bytes;
        settings.memory.check(bytes, || "the factor".into())?;
        Ok(Self {
            values: Buffer::zeroed(structure.symbolic.places.len())?,
            unused_sides: Buffer::zeroed(size)?,
            factor: Supernodal::new(Arc::new(structure))?,
            log_determinant: None,
            settings: settings.clone(),
        })
    }

    /// Factorises a `matrix` with the same pattern, or part of it, in the same memory.
    ///
    /// # Errors
    /// A matrix of the wrong size or pattern leaves the old factor as it was. After any other
    /// failure the analysis remains, and solves fail until this call succeeds.
    pub fn refactorise<I: Index>(
        &mut self,
        matrix: SparseColMatRef<'_, I, f64>,
    ) -> Result<(), Error> {
        expect_rows(matrix.nrows(), self.size())?;
        expect_rows(matrix.ncols(), self.size())?;
        let (symbolic, values) = (&self.factor.structure.symbolic, &mut *self.values);
        let position = |row: usize, column: usize| {
            let [a, b] = [row, column].map(|index| symbolic.order.new_of_old()[index]);
            symbolic.lower.position(a.min(b) as usize, a.max(b))
        };
        values.fill(0.0);
        for column in 0..matrix.ncols() {
            for (row, &value) in matrix.row_idx_of_col(column).zip(matrix.val_of_col(column)) {
                let position = position(row, column);
                if row >= column {
                    values[position.ok_or(Error::NewEntry { row, column })?] += value;
                } else if value != 0.0 && position.is_none_or(|mirror| values[mirror] == 0.0) {
                    // The mirror image is in an earlier column, so it would have been read.
                    return Err(Error::UpperTriangle { row, column });
                }
            }
        }
        self.factorise()
    }

    fn factorise(&mut self) -> Result<(), Error> {
        self.log_determinant = None;
        self.unused_sides.fill([0.0; 2]);
        let (sides, cancellation) = (&mut self.unused_sides, &self.settings.cancellation);
        let outcome = self.factor.refactorise(&self.values, sides, cancellation)?;
        if let Some(pivot) = outcome.failed_pivot {
            let column = self.order().old_of_new()[pivot as usize] as usize;
            return Err(Error::NotPositiveDefinite { column });
        }
        self.log_determinant = Some(outcome.log_determinant);
        Ok(())
    }

    /// The entries, operations and memory of the factorisation.
    pub fn cost(&self) -> Cost {
        self.factor.structure.cost()
    }

    /// The logarithm of the matrix's determinant. It is not a number while there is no factor.
    pub fn log_determinant(&self) -> f64 {
        self.log_determinant.unwrap_or(f64::NAN)
    }

    /// Overwrites each column `b` of `sides` with `A⁻¹ b`.
    pub fn solve(&self, sides: MatMut<'_, f64>) -> Result<(), Error> {
        self.apply(Halves::Both, sides)
    }

    /// Overwrites each column `b` with `L⁻¹ P b`, the first half of a solve. Its squared length is
    /// `b' A⁻¹ b`.
    pub fn solve_lower(&self, sides: MatMut<'_, f64>) -> Result<(), Error> {
        self.apply(Halves::Lower, sides)
    }

    /// Overwrites each column `z` with `P' L'⁻¹ z`, the second half of a solve. If `z` is standard
    /// normal, the result has the precision `A`.
    pub fn solve_upper(&self, sides: MatMut<'_, f64>) -> Result<(), Error> {
        self.apply(Halves::Upper, sides)
    }

    /// The factor is stored as `U D U'` with a unit triangle `U`, so that `L = U √D`.
    fn apply(&self, halves: Halves, mut sides: MatMut<'_, f64>) -> Result<(), Error> {
        let (factor, cancellation) = (self.factor()?, &self.settings.cancellation);
        expect_rows(sides.nrows(), self.size())?;
        let old = |new: usize| self.order().old_of_new()[new] as usize;
        let mut lanes = Buffer::<Lanes<f64>>::zeroed(self.size())?;
        for first in (0..sides.ncols()).step_by(LANES) {
            let columns = first..sides.ncols().min(first + LANES);
            for (new, lanes) in lanes.iter_mut().enumerate() {
                let (row, scale) = match halves {
                    Halves::Upper => (new, factor.pivots[new].sqrt()),
                    _ => (old(new), 1.0),
                };
                *lanes = [0.0; LANES];
                for (lane, column) in lanes.iter_mut().zip(columns.clone()) {
                    *lane = sides[(row, column)] * scale;
                }
            }
            if halves != Halves::Upper {
                factor.solve_forward(&mut lanes, cancellation)?;
            }
            if halves != Halves::Lower {
                factor.solve_backward(&mut lanes, cancellation)?;
            }
            for (new, lanes) in lanes.iter().enumerate() {
                let (row, scale) = match halves {
                    Halves::Lower => (new, factor.pivots[new].sqrt().recip()),
                    _ => (old(new), 1.0),
                };
                for (lane, column) in lanes.iter().zip(columns.clone()) {
                    sides[(row, column)] = lane * scale;
                }
            }
        }
        Ok(())
    }

    /// The lower triangle of the inverse, on the pattern of the matrix and its diagonal.
    pub fn selected_inverse(&self) -> Result<SparseColMat<usize, f64>, Error> {
        let (factor, count) = (self.factor()?, self.values.len());
        // Each entry is held once by itself, once with its place, and once in the result.
        let bytes = self.cost().inverse_bytes + (count * size_of::<[f64; 5]>()) as u64;
        self.check_memory(bytes, "the selected inverse")?;
        let (mut values, mut sums) = (Buffer::zeroed(count)?, Buffer::zeroed(self.size())?);
        factor.invert(&mut values, &mut sums, &self.settings.cancellation)?;
        let old = |index: u32| self.order().old_of_new()[index as usize];
        let mut entries = Vec::with_capacity(count);
        let places = factor.structure.symbolic.lower.pairs();
        entries.extend(
            (places.zip(&*values))
                .map(|((a, b), &value)| (old(a).min(old(b)), old(a).max(old(b)), value)),
        );
        entries.sort_unstable_by_key(|&(column, row, _)| (column, row));
        Ok(sparse(self.size(), count, entries))
    }

    /// The permutation `P`, which numbers the rows and columns of [`Self::lower`].
    pub fn order(&self) -> &Permutation {
        &self.factor.structure.symbolic.order
    }

    /// The nonzeros of the factor `L`.
    pub fn lower(&self) -> Result<SparseColMat<usize, f64>, Error> {
        let factor = self.factor()?;
        let (symbolic, count) = (&factor.structure.symbolic, self.cost().entries);
        self.check_memory(16 * count, "a copy of the factor")?;
        let entries = symbolic.panels.iter().flat_map(|panel| {
            panel.columns().enumerate().flat_map(move |(j, column)| {
                let root = factor.pivots[column].sqrt();
                let rows = symbolic.rows(panel).iter().enumerate().skip(j);
                rows.map(move |(i, &row)| {
                    let stored = factor.values[panel.values(i..i).start + j];
                    (
                        column as u32,
                        row,
                        if i == j { root } else { stored * root },
                    )
                })
            })
        });
        let nonzeros = entries.filter(|&(_, _, value)| value != 0.0);
        Ok(sparse(self.size(), count as usize, nonzeros))
    }

    fn size(&self) -> usize {
        self.unused_sides.len()
    }

    fn factor(&self) -> Result<&Supernodal<f64>, Error> {
        self.log_determinant.ok_or(Error::NoFactor)?;
        Ok(&self.factor)
    }

    /// Fails unless there is room for a sparse matrix that takes so many `bytes`.
    fn check_memory(&self, bytes: u64, what: &str) -> Result<(), Error> {
        let memory = self.settings.memory.holding(self.cost().bytes);
        Ok(memory.check(bytes + 8 * self.size() as u64, || what.into())?)
    }
}

fn expect_rows(rows: usize, expected: usize) -> Result<(), Error> {
    if rows == expected {
        Ok(())
    } else {
        Err(Error::WrongSize { rows, expected })
    }
}

/// A square matrix from about `count` sorted `(column, row, value)`s, which include the diagonal.
fn sparse(
    size: usize,
    count: usize,
    entries: impl IntoIterator<Item = (u32, u32, f64)>,
) -> SparseColMat<usize, f64> {
    let mut starts = vec![0; size + 1];
    let (mut rows, mut values) = (Vec::with_capacity(count), Vec::with_capacity(count));
    for (column, row, value) in entries {
        rows.push(row as usize);
        values.push(value);
        starts[column as usize + 1] = rows.len();
    }
    SparseColMat::new(
        SymbolicSparseColMat::new_checked(size, size, starts, None, rows),
        values,
    )
}
