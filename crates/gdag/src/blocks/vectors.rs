//! The vectors that passes read and write, and reductions over them in a fixed order.

use std::ops::DerefMut;

use gdag_sparse::{Buffer, DoubleDouble, Scalar, parallel};

use crate::Result;
use crate::rows::{Scatter, runs};

/// `N` arrays side by side that rows add into, with the spill slots that this takes.
pub(crate) struct Sums<T, const N: usize> {
    values: Array<T>,
    spill: Array<T>,
}

/// Mapping its own pages would cost an array below so many bytes more than a pass over it.
const SMALL: usize = 1 << 16;

type Array<T> = Box<dyn DerefMut<Target = [T]> + Send + Sync>;

fn zeroed<T: Scalar>(len: usize) -> Result<Array<T>> {
    Ok(match len < SMALL / size_of::<T>() {
        true => Box::new(vec![T::ZERO; len]),
        false => Box::new(Buffer::zeroed(len)?),
    })
}

impl<T: Scalar, const N: usize> Sums<T, N> {
    pub fn new(len: usize, scatter: &Scatter) -> Result<Self> {
        Ok(Self {
            values: zeroed(len * N)?,
            spill: zeroed(scatter.spill_len() * N)?,
        })
    }

    #[inline(always)]
    pub fn get(&self) -> &[[T; N]] {
        self.values.as_chunks().0
    }

    pub fn get_mut(&mut self) -> &mut [[T; N]] {
        self.values.as_chunks_mut().0
    }

    pub(super) fn with_spill(&mut self) -> (&mut [[T; N]], &mut [[T; N]]) {
        (self.values.as_chunks_mut().0, self.spill.as_chunks_mut().0)
    }
}

/// A value for each column, in either arithmetic. Being one type, it has each pass compiled once.
#[derive(Clone, Copy)]
pub(crate) struct Point<'a> {
    /// The leading and the trailing parts, each with the distance between columns.
    leading: (&'a [f64], usize),
    trailing: (&'a [f64], usize),
}

impl<'a> Point<'a> {
    pub fn new<T: Scalar>(values: &'a [T]) -> Self {
        Self::first_of(values.as_chunks::<1>().0)
    }

    /// The first of `N` vectors that lie side by side.
    pub fn first_of<T: Scalar, const N: usize>(vectors: &'a [[T; N]]) -> Self {
        Self::among(vectors, 0)
    }

    /// The one of them with this `index`.
    pub fn among<T: Scalar, const N: usize>(vectors: &'a [[T; N]], index: usize) -> Self {
        let width = size_of::<T>() / size_of::<f64>();
        let parts: &[f64] = bytemuck::cast_slice(vectors.as_flattened());
        let parts = parts.get(index * width..).unwrap_or_default();
        let trailing = parts.get(1..).filter(|_| width > 1);
        Self {
            leading: (parts, N * width),
            trailing: (trailing.unwrap_or_default(), N * width),
        }
    }

    pub fn with_trailing(self, trailing: &'a [f64]) -> Self {
        Self {
            trailing: (trailing, 1),
            ..self
        }
    }

    #[inline(always)]
    pub fn get<T: Scalar>(self, column: usize) -> T {
        let mut value = DoubleDouble::from_f64(self.leading.0[column * self.leading.1]);
        if T::ROUNDOFF < f64::ROUNDOFF {
            let (trailing, stride) = self.trailing;
            value.1 = trailing.get(column * stride).copied().unwrap_or(0.0);
        }
        T::nearest(value)
    }
}

/// The larger of two errors, where not a number is the largest of all.
pub(crate) fn worse(a: f64, b: f64) -> f64 {
    if a.is_nan() || b.is_nan() {
        f64::INFINITY
    } else {
        a.max(b)
    }
}

/// The largest `error` below `size`, and the first index that has it.
pub(crate) fn worst(size: usize, error: impl Fn(usize) -> f64 + Sync) -> (f64, u32) {
    let larger = |a: (f64, u32), b: (f64, u32)| if b.0 > a.0 { b } else { a };
    let of_runs = parallel::map(runs(size), |run| {
        let errors = run.map(|index| (worse(error(index), 0.0), index as u32));
        errors.fold((0.0, 0), larger)
    });
    of_runs.into_iter().fold((0.0, 0), larger)
}

/// The sum of `term` below `size`.
pub(crate) fn total(size: usize, term: impl Fn(usize) -> f64 + Sync) -> f64 {
    let sums: Vec<f64> = parallel::map(runs(size), |run| run.map(&term).sum());
    sums.iter().sum()
}
