//! The one form that every process takes: a DAG, perhaps with undirected rows and outputs.

use std::sync::Arc;

use crate::Coefficient;

/// A linear combination of variables.
pub(super) type Terms = Vec<(usize, Coefficient)>;

/// Appends the terms that belong to an index. Long series then need no storage.
pub(super) type Rule<R> = Arc<dyn Fn(usize, &mut Terms) -> R + Send + Sync>;

/// The values that a flat variable adds when it is 1, with all other free variables at 0.
pub(super) type Direction = Arc<dyn Fn(usize) -> Vec<(usize, f64)> + Send + Sync>;

/// How far a variable may stray from the combination of its parents.
#[derive(Clone, Copy)]
pub(super) enum Spread {
    Precision(Coefficient),
    Flat,
    Exact,
    /// The variable is 0.
    Pinned,
}

impl Spread {
    pub fn unit() -> Self {
        Self::Precision(1.0.into())
    }

    pub fn is_free(self) -> bool {
        matches!(self, Self::Precision(_) | Self::Flat)
    }
}

/// A process that is not a product.
#[derive(Clone)]
pub(super) struct Factor {
    /// The shape of the array of values.
    pub shape: Vec<usize>,
    pub variables: usize,
    /// Each variable's parents, which are earlier ones.
    pub conditional: Rule<Spread>,
    /// The density of an undirected field, whose variables are flat.
    pub undirected: Option<Arc<Undirected>>,
    /// Each value as a combination of the variables, unless the values are the variables.
    pub outputs: Option<Rule<()>>,
    /// The number of flat variables, which come first, and their directions.
    pub starts: Option<(usize, Direction)>,
    /// Whether `conditional` holds after the last time too, and is the same at each time there.
    pub recurs: bool,
    /// The same process with its values for its variables, where that form is dearer to compute with.
    pub plain: Option<Arc<Factor>>,
}

pub(super) struct Undirected {
    /// Residuals with their precisions.
    pub rows: Vec<(Terms, Coefficient)>,
    /// Sets of variables that sum to zero.
    pub pieces: Vec<Vec<usize>>,
    /// The logarithm of the product of the precision matrix's nonzero eigenvalues.
    pub log_determinant: Vec<Coefficient>,
}

impl Factor {
    /// The DAG on an array of this `shape`, in which the last index runs fastest.
    pub fn directed(
        shape: &[usize],
        conditional: impl Fn(usize, &mut Terms) -> Spread + Send + Sync + 'static,
    ) -> Self {
        Self {
            shape: shape.to_vec(),
            variables: size(shape.iter().copied()),
            conditional: Arc::new(conditional),
            undirected: None,
            outputs: None,
            starts: None,
            plain: None,
            recurs: false,
        }
    }

    /// Makes the values an array of this `shape`, each a combination of the variables.
    pub fn with_outputs(
        self,
        shape: &[usize],
        outputs: impl Fn(usize, &mut Terms) + Send + Sync + 'static,
    ) -> Self {
        Self {
            shape: shape.to_vec(),
            outputs: Some(Arc::new(outputs)),
            recurs: false,
            ..self
        }
    }

    /// Makes each value one of the variables.
    pub fn selecting(self, variables: Vec<usize>) -> Self {
        let len = variables.len();
        self.with_outputs(&[len], move |index, terms| {
            terms.push((variables[index], 1.0.into()))
        })
    }

    pub fn values(&self) -> usize {
        size(self.shape.iter().copied())
    }
}

/// The number of elements of an array, or the largest number if there are more.
pub(super) fn size(shape: impl IntoIterator<Item = usize>) -> usize {
    shape.into_iter().fold(1, usize::saturating_mul)
}

/// Steps `indices` on to the next element of an array of this `shape`.
pub(super) fn advance(indices: &mut [usize], shape: &[usize]) {
    for (index, &len) in indices.iter_mut().zip(shape).rev() {
        *index += 1;
        if *index < len {
            return;
        }
        *index = 0;
    }
}

/// The indices of element number `offset` of an array of this `shape`.
pub(super) fn unravel(mut offset: usize, shape: &[usize]) -> Vec<usize> {
    let mut indices = vec![0; shape.len()];
    for (index, &len) in indices.iter_mut().zip(shape).rev() {
        (*index, offset) = (offset % len, offset / len);
    }
    indices
}
