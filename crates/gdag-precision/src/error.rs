//! Why a precision matrix cannot be built or estimated.

use std::fmt;

use gdag_sparse::Error as ResourceError;

use super::Samples;

/// How many variables a message names.
const NAMED: usize = 5;

/// The result of a call that can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a call failed. Indices count from 0.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)] // Each message documents its fields.
pub enum Error {
    /// Some rows have so many parents that they fit any samples exactly.
    #[error(
        "the likelihood is unbounded: {rows} can be fitted exactly, having too many parents for \
         the number of samples, {samples}; this pattern needs at least {needed} samples, or use a \
         sparser one or a prior"
    )]
    TooFewSamples {
        rows: Variables,
        samples: usize,
        needed: usize,
    },
    /// Some variables lie in the span of their parents, although there are enough samples.
    #[error(
        "the likelihood is unbounded: in these samples, each of {rows} is constant or a linear \
         function of its neighbours, to 11 digits; remove redundant variables, or use a prior"
    )]
    Unbounded { rows: Variables },
    /// Some rows have many equally good estimates.
    #[error(
        "the estimate is not unique: the parents of {rows} are collinear in these samples, to 11 \
         digits, because of {redundant}; remove redundant variables, or use a prior"
    )]
    Collinear {
        rows: Variables,
        /// Parents that are constant, or linear functions of a row's later parents.
        redundant: Variables,
    },
    /// Covariance selection stopped without an estimate.
    #[error(
        "covariance selection did not converge in {iterations} iterations: the estimate does not \
         exist for these samples, or is too nearly singular to find, most of all at {variable}; \
         use more samples, a sparser graph or a prior"
    )]
    NotConverged {
        iterations: usize,
        variable: Variables,
    },
    /// A factor's pattern has an entry below the diagonal.
    #[error(
        "entry ({row}, {column}) is below the diagonal; a factor's pattern must be upper \
         triangular, so transpose it, or give it as a graph"
    )]
    NotTriangular { row: usize, column: usize },
    /// An index is too large.
    #[error("entry ({row}, {column}) is outside a matrix of {size} variables; count from 0")]
    OutOfRange {
        row: usize,
        column: usize,
        size: usize,
    },
    /// A factor has a nonzero where its pattern has none.
    #[error(
        "the factor has entry ({row}, {column}), which its pattern lacks; add it, or make the \
         pattern from the matrix's graph"
    )]
    OutsidePattern { row: usize, column: usize },
    /// A matrix cannot be factorised.
    #[error(
        "the matrix is not positive definite: the pivot of variable {variable} is not positive"
    )]
    NotPositiveDefinite { variable: usize },
    /// Two things that belong together differ in size.
    #[error("expected {expected} {what}, but there are {found}")]
    SizeMismatch {
        what: &'static str,
        expected: usize,
        found: usize,
    },
    /// A sample has a value that is missing or infinite.
    #[error(
        "variable {variable} is {value} in sample {sample}; every value must be a finite number, \
         so fill it in or drop the sample"
    )]
    NotFinite {
        sample: usize,
        variable: usize,
        value: f64,
    },
    /// A number makes no sense where it was given.
    #[error("{0}")]
    InvalidArgument(String),
    /// Memory ran out, a size limit was passed, or the work was cancelled.
    #[error(transparent)]
    Resources(#[from] ResourceError),
    /// A model that was made from an estimate was refused.
    #[error("{0}")]
    Model(String),
}

pub(super) fn expect_size(what: &'static str, expected: usize, found: usize) -> Result<()> {
    if expected == found {
        return Ok(());
    }
    Err(Error::SizeMismatch {
        what,
        expected,
        found,
    })
}

/// The variables that an error is about. The first few are displayed, by name if they have one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variables {
    indices: Vec<usize>,
    labels: Vec<String>,
}

impl Variables {
    pub(super) fn new(indices: impl IntoIterator<Item = u32>, samples: &Samples) -> Self {
        let mut indices: Vec<usize> = indices.into_iter().map(|index| index as usize).collect();
        indices.sort_unstable();
        indices.dedup();
        let labels = indices.iter().take(NAMED);
        Self {
            labels: labels.map(|&index| samples.label(index)).collect(),
            indices,
        }
    }

    /// All of them, as ascending columns of the samples.
    pub fn indices(&self) -> &[usize] {
        &self.indices
    }
}

impl fmt::Display for Variables {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.labels.join(", "))?;
        match self.indices.len() - self.labels.len() {
            0 => Ok(()),
            more => write!(f, " and {more} more"),
        }
    }
}
