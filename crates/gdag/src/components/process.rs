//! Gaussian priors on arrays, and their separable product.

use std::collections::BTreeSet;
use std::fmt;

use super::factor::{Factor, Spread, size, unravel};

/// A Gaussian prior with mean zero and unit scale on an array of values.
///
/// | Kind | Constructors |
/// |---|---|
/// | Exchangeable | [`independent`](Self::independent) |
/// | Series | [`ar1`](Self::ar1), [`ar1_at`](Self::ar1_at), [`autoregression`](Self::autoregression), [`arma`](Self::arma), [`random_walk`](Self::random_walk), [`seasonal`](Self::seasonal), [`dynamic`](Self::dynamic) |
/// | Space and time | [`star`](Self::star), [`starma`](Self::starma), [`diffusion`](Self::diffusion) |
/// | Space | [`matern`](Self::matern), [`spde`](Self::spde), [`anisotropic_spde`](Self::anisotropic_spde), [`besag`](Self::besag), [`bym2`](Self::bym2), [`car`](Self::car), [`from_precision`](Self::from_precision) |
/// | Curves | [`smooth`](Self::smooth) |
/// | Products | [`by`](Self::by) |
///
/// A constructor that takes a model derives coefficients in it, so the process serves only that one.
#[derive(Clone)]
pub struct Process {
    pub(super) factors: Vec<Factor>,
    pub(super) pinned: BTreeSet<usize>,
}

impl fmt::Debug for Process {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Process")
            .field("shape", &self.shape())
            .finish_non_exhaustive()
    }
}

impl Process {
    pub(super) fn new(factor: Factor) -> Self {
        Self {
            factors: vec![factor],
            pinned: BTreeSet::new(),
        }
    }

    /// `len` independent standard normal values.
    pub fn independent(len: usize) -> Self {
        Self::new(Factor::directed(&[len], |_, _| Spread::unit()))
    }

    /// The separable product, whose covariance is the Kronecker product of the two. Its indices are
    /// this process's and then the `other`'s, and a start that either has pinned stays pinned.
    #[must_use]
    pub fn by(&self, other: &Self) -> Self {
        let (rows, columns) = (size(self.sizes()), size(other.sizes()));
        let mut pinned = BTreeSet::new();
        for row in &self.pinned {
            pinned.extend((0..columns).map(|column| row * columns + column));
        }
        for column in &other.pinned {
            pinned.extend((0..rows).map(|row| row * columns + column));
        }
        Self {
            factors: [&self.factors[..], &other.factors].concat(),
            pinned,
        }
    }

    /// The extent of each index.
    pub fn shape(&self) -> Vec<usize> {
        self.factors
            .iter()
            .flat_map(|factor| factor.shape.iter().copied())
            .collect()
    }

    /// The starting values of random walks and seasons, which have flat priors. Each comes as its
    /// offset in the array, and the `(offset, value)`s of what it adds to the field when it is 1.
    ///
    /// Only data can determine a start. If an intercept or another term already spans what it adds,
    /// [pin](Self::pin) it. A product with a Besag field or a moving average lists none.
    pub fn starts(&self) -> impl Iterator<Item = (usize, Vec<(usize, f64)>)> + '_ {
        let any = self.factors.iter().any(|factor| factor.starts.is_some());
        let shape: Vec<usize> = self.factors.iter().map(Factor::values).collect();
        let offsets = 0..if any { size(shape.iter().copied()) } else { 0 };
        offsets.filter_map(move |offset| {
            let indices = unravel(offset, &shape);
            let is_start = self
                .start(&indices)
                .is_some_and(|variable| !self.pinned.contains(&variable));
            is_start.then(|| (offset, self.direction(offset, &indices)))
        })
    }

    /// Holds the values at these offsets at zero. Pinning a [start](Self::starts) that the rest of
    /// the model makes redundant leaves fitted values as they are, and makes the posterior proper.
    ///
    /// # Errors
    /// If an offset is not that of a start.
    pub fn pin(mut self, starts: impl IntoIterator<Item = usize>) -> crate::Result<Self> {
        let shape: Vec<usize> = self.factors.iter().map(Factor::values).collect();
        for start in starts {
            let indices = (start < size(shape.iter().copied())).then(|| unravel(start, &shape));
            let Some(variable) = indices.and_then(|indices| self.start(&indices)) else {
                return Err(crate::Error::InvalidArgument(format!(
                    "value {start} of the process is not one of its flat starts, so it cannot be pinned"
                )));
            };
            self.pinned.insert(variable);
        }
        Ok(self)
    }

    /// The number of variables of each factor.
    pub(super) fn sizes(&self) -> Vec<usize> {
        self.factors.iter().map(|factor| factor.variables).collect()
    }

    /// The flat variable that the value at these indices of the factors is, if any.
    fn start(&self, indices: &[usize]) -> Option<usize> {
        let is_flat = |(factor, index): (&Factor, &usize)| {
            factor
                .starts
                .as_ref()
                .is_some_and(|starts| *index < starts.0)
        };
        let constrains = |factor: &Factor| {
            factor
                .undirected
                .as_ref()
                .is_some_and(|field| !field.pieces.is_empty())
        };
        if !self.factors.iter().zip(indices).any(is_flat) || self.factors.iter().any(constrains) {
            return None;
        }
        self.factors
            .iter()
            .zip(indices)
            .try_fold(0, |offset, (factor, &index)| {
                let mut terms = Vec::new();
                match &factor.outputs {
                    Some(outputs) => outputs(index, &mut terms),
                    None => terms.push((index, 1.0.into())),
                }
                (terms.len() == 1).then(|| offset * factor.variables + terms[0].0)
            })
    }

    /// With `P` taking a factor's values to what their starts add, the product's is `I − ⊗(I − P)`.
    fn direction(&self, offset: usize, indices: &[usize]) -> Vec<(usize, f64)> {
        let mut product = vec![(0, -1.0)];
        for (factor, &index) in self.factors.iter().zip(indices) {
            let own = match &factor.starts {
                Some((count, direction)) if index < *count => {
                    let later = direction(index)
                        .into_iter()
                        .filter(|entry| entry.0 != index);
                    later.map(|(at, value)| (at, -value)).collect()
                }
                _ => vec![(index, 1.0)],
            };
            let len = factor.values();
            let times = |&(outer, a): &(usize, f64)| {
                own.iter()
                    .map(move |&(inner, b)| (outer * len + inner, a * b))
            };
            product = product.iter().flat_map(times).collect();
        }
        product.insert(0, (offset, 1.0));
        product
    }
}
