//! Markov fields on undirected graphs.

use std::sync::Arc;

use faer::sparse::{SparseColMat, Triplet};
use gdag_numeric::Cholesky;

use super::factor::{Factor, Spread, Terms, Undirected};
use super::series::unexplained;
use super::{Neighbours, Process};
use crate::{Coefficient, Error, Model, Result, Solver};

/// Factorising a user's precision moves a variance by about the roundoff times its ratio to the
/// conditional variance. This ratio leaves eight digits.
const LARGEST_INFLATION: f64 = 1e8;

impl Process {
    /// The intrinsic autoregression, whose covariance is the pseudo-inverse of the graph's Laplacian.
    /// Each connected piece sums to zero, so a site without neighbours is 0.
    ///
    /// # Errors
    /// If there is not the memory to factorise the Laplacian.
    pub fn besag(neighbours: &Neighbours) -> Result<Self> {
        let (islands, pieces): (Vec<_>, Vec<_>) = neighbours
            .pieces()
            .into_iter()
            .partition(|piece| piece.len() == 1);
        let difference = |(a, b)| (vec![(a, 1.0.into()), (b, (-1.0).into())], 1.0.into());
        let rows: Vec<(Terms, Coefficient)> = neighbours.edges().map(difference).collect();
        // By the matrix-tree theorem, grounding a site of each piece divides by their sizes.
        let ground = islands
            .iter()
            .chain(&pieces)
            .map(|piece| (vec![(piece[0], 1.0.into())], 1.0.into()));
        let (mut grounded, mut slots) = (Model::new(), Vec::new());
        let all: Vec<_> = rows.iter().cloned().chain(ground).collect();
        let determinant = grounded.log_determinant(neighbours.sites(), &all);
        grounded.evaluate(&[], &mut slots)?;
        Solver::new().fill_determinants(&grounded, &mut slots)?;
        let sizes: f64 = pieces.iter().map(|piece| (piece.len() as f64).ln()).sum();
        let log_determinant = vec![(determinant.value(&slots) + sizes).into()];
        let neighbours = neighbours.clone();
        let factor = Factor::directed(&[neighbours.sites()], move |site, _| {
            match neighbours.of(site).len() {
                0 => Spread::Pinned,
                _ => Spread::Flat,
            }
        });
        Ok(Self::undirected(
            factor,
            Undirected {
                rows,
                pieces,
                log_determinant,
            },
        ))
    }

    /// The proper conditional autoregression, with precision `D − ρ A` for the degrees `D` and the
    /// adjacency matrix `A`, and `rho` between −1 and 1. A site without neighbours is standard normal.
    ///
    /// At each new `rho` the solver also factorises this precision, for its determinant.
    pub fn car(model: &mut Model, neighbours: &Neighbours, rho: impl Into<Coefficient>) -> Self {
        let rows = car_rows(model, neighbours, rho.into());
        let field = Undirected {
            log_determinant: vec![model.log_determinant(neighbours.sites(), &rows)],
            rows,
            pieces: Vec::new(),
        };
        Self::undirected(
            Factor::directed(&[neighbours.sites()], |_, _| Spread::Flat),
            field,
        )
    }

    /// `len` values with a positive definite precision matrix of one's own. Its `entries` are
    /// `(row, column, value)`, from one triangle or both. Repeated entries are added.
    ///
    /// # Errors
    /// If an entry is outside the matrix or not finite, or the matrix is not symmetric, not positive
    /// definite or nearly singular.
    pub fn from_precision(
        len: usize,
        entries: impl IntoIterator<Item = (usize, usize, f64)>,
    ) -> Result<Self> {
        let matrix = lower_triangle(len, entries)?;
        let refuse = |column: usize| {
            Error::InvalidArgument(format!(
                "the precision matrix is singular, nearly so or indefinite at column {column}; for an intrinsic field, use `besag` or `random_walk`"
            ))
        };
        let explain = |error| match error {
            gdag_numeric::Error::NotPositiveDefinite { column } => refuse(column),
            gdag_numeric::Error::Resources(error) => error.into(),
            error => Error::InvalidArgument(error.to_string()),
        };
        let cholesky = Cholesky::new(matrix.as_ref(), &Default::default()).map_err(explain)?;
        let (lower, inverse) = (
            cholesky.lower().map_err(explain)?,
            cholesky.selected_inverse().map_err(explain)?,
        );
        if let Some(column) =
            (0..len).find(|&j| matrix[(j, j)] * inverse[(j, j)] > LARGEST_INFLATION)
        {
            return Err(refuse(column));
        }
        // `L'x` is standard normal, so the variables are a DAG from the last to the first.
        let variables = cholesky
            .order()
            .new_of_old()
            .iter()
            .map(|&new| len - 1 - new as usize)
            .collect();
        let factor = Factor::directed(&[len], move |variable, parents| {
            let column = len - 1 - variable;
            let (rows, values) = (lower.row_idx_of_col(column), lower.val_of_col(column));
            parents.extend(
                rows.zip(values)
                    .skip(1)
                    .map(|(row, value)| (len - 1 - row, (-value / values[0]).into())),
            );
            Spread::Precision((values[0] * values[0]).into())
        });
        Ok(Self::new(factor.selecting(variables)))
    }

    pub(super) fn undirected(factor: Factor, field: Undirected) -> Self {
        Self::new(Factor {
            undirected: Some(Arc::new(field)),
            ..factor
        })
    }
}

/// An edge's part of the precision is `(a − ρ b)² + (1 − ρ²) b²`, which is smooth in `ρ`.
fn car_rows(
    model: &mut Model,
    neighbours: &Neighbours,
    rho: Coefficient,
) -> Vec<(Terms, Coefficient)> {
    let rest = model.derive([rho], |[rho]| unexplained(rho));
    let edges = neighbours
        .edges()
        .map(|(a, b)| (vec![(a, 1.0.into()), (b, -rho)], 1.0.into()));
    let own = (0..neighbours.sites()).filter_map(|site| {
        let precision = match neighbours.of(site).filter(|&other| other < site).count() {
            0 => (neighbours.of(site).len() == 0).then_some(1.0.into())?,
            edges => edges as f64 * rest,
        };
        Some((vec![(site, 1.0.into())], precision))
    });
    edges.chain(own).collect()
}

fn lower_triangle(
    len: usize,
    entries: impl IntoIterator<Item = (usize, usize, f64)>,
) -> Result<SparseColMat<usize, f64>> {
    gdag_sparse::narrow(len, "columns")?;
    let (mut lower, mut upper) = (Vec::new(), Vec::new());
    for (row, column, value) in entries {
        if row.max(column) >= len || !value.is_finite() {
            return Err(Error::InvalidArgument(format!(
                "entry ({row}, {column}) of the precision matrix is {value}; expected a finite number in a row and a column below {len}"
            )));
        }
        let entry = Triplet::new(row.max(column), row.min(column), value);
        lower.extend((row >= column).then_some(entry));
        upper.extend((row <= column).then_some(entry));
    }
    let build = |entries: &[Triplet<usize, usize, f64>]| {
        SparseColMat::try_new_from_triplets(len, len, entries).map_err(|error| {
            Error::InvalidArgument(format!("cannot hold the precision matrix: {error}"))
        })
    };
    let (lower, upper) = (build(&lower)?, build(&upper)?);
    let is_diagonal = |matrix: &SparseColMat<usize, f64>| {
        matrix.triplet_iter().all(|entry| entry.row == entry.col)
    };
    if is_diagonal(&lower) || is_diagonal(&upper) {
        return Ok(if is_diagonal(&upper) { lower } else { upper });
    }
    let diagonal = |index: usize| {
        lower
            .get(index, index)
            .map_or(0.0, |value| value.abs().sqrt())
    };
    // Products of matrices are symmetric only to rounding.
    let difference = &lower - &upper;
    let mut entries = difference.triplet_iter();
    match entries.find(|entry| entry.val.abs() > 1e-12 * diagonal(entry.row) * diagonal(entry.col))
    {
        Some(Triplet { row, col, .. }) => Err(Error::InvalidArgument(format!(
            "entries ({row}, {col}) and ({col}, {row}) of the precision matrix differ; make it symmetric, or give one triangle"
        ))),
        None => Ok(lower),
    }
}
