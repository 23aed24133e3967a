//! The Cholesky factor of a small matrix of cross-products, and its inverse.
//!
//! With `G = L L'`, row `k` of `L⁻¹` is the regression of variable `k` on all those before it,
//! scaled to a residual of norm 1. One decomposition therefore serves a whole block of nested rows.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::triangular_inverse::invert_lower_triangular;
use faer::{Mat, MatMut, MatRef, Par};
use gdag_sparse::{LANES, Memory, Scalar};
use pulp::{Arch, Simd, WithSimd};

use super::Result;
use super::samples::{Columns, padded};

/// From this size on, faer's blocked routines beat the sweep.
const LARGE: usize = 96;

/// Lower triangles are stored by padded rows. The memory serves one matrix after another.
#[derive(Default)]
pub(super) struct Decomposition {
    stride: usize,
    root: Vec<f64>,
    inverse: Vec<f64>,
    /// The variables whose residuals were negligible. Later ones are not regressed on them.
    pub dependent: Vec<usize>,
}

impl Decomposition {
    /// Makes room for a matrix of this `size`, and for the caller's copies of it.
    pub fn reset(&mut self, size: usize) -> Result<()> {
        self.stride = padded(size);
        let length = size * self.stride;
        if length > self.root.capacity() {
            let what = || format!("the regressions among {size} variables");
            Memory::default().check(64 * length as u64, what)?;
        }
        self.root.clear();
        self.root.resize(length, 0.0);
        self.inverse.resize(length, 0.0);
        Ok(())
    }

    /// The rows of `L`, which have the same inner products as the variables.
    pub fn root(&self) -> Columns<'_> {
        Columns {
            values: &self.root,
            stride: self.stride,
        }
    }

    /// Row `k` of `L⁻¹`, up to its diagonal.
    pub fn regression(&self, k: usize) -> &[f64] {
        &self.inverse[k * self.stride..][..=k]
    }

    /// Decomposes `matrix`, overwriting it. A squared residual is negligible unless it exceeds the
    /// sum of its variables' `floors`, weighted by their squared coefficients.
    pub fn sweep<T: Scalar>(&mut self, matrix: &mut [T], floors: &[f64]) {
        self.dependent.clear();
        Arch::new().dispatch(Sweep(self, matrix, floors));
    }

    /// Does as [`Self::sweep`] if no residual is negligible, and says whether that was so.
    pub fn try_quickly(&mut self, matrix: &mut [f64], floors: &[f64]) -> bool {
        let (size, stride) = (floors.len(), self.stride);
        if size < LARGE {
            self.sweep(matrix, floors);
            return self.dependent.is_empty();
        }
        self.dependent.clear();
        let given = MatRef::from_row_major_slice(matrix, size, stride);
        let (mut root, mut inverse) = (given.subcols(0, size).to_owned(), Mat::zeros(size, size));
        if !cholesky(root.as_mut()) {
            return false;
        }
        invert_lower_triangular(inverse.as_mut(), root.as_ref(), Par::Seq);
        for (target, source) in [(&mut self.root, root), (&mut self.inverse, inverse)] {
            let target = MatMut::from_row_major_slice_mut(target, size, stride);
            (target.subcols_mut(0, size)).copy_from_triangular_lower(source);
        }
        (0..size).all(|k| floor(self.regression(k), floors) < 1.0)
    }
}

/// Overwrites a lower triangle with its Cholesky factor, and says whether there is one.
pub(super) fn cholesky(matrix: MatMut<'_, f64>) -> bool {
    let needs = cholesky_in_place_scratch::<f64>(matrix.nrows(), Par::Seq, Default::default());
    let mut scratch = MemBuffer::new(needs);
    let stack = MemStack::new(&mut scratch);
    cholesky_in_place(
        matrix,
        Default::default(),
        Par::Seq,
        stack,
        Default::default(),
    )
    .is_ok()
}

#[inline(always)]
fn floor<T: Scalar>(coefficients: &[T], floors: &[f64]) -> f64 {
    let mut sum = 0.0;
    for (coefficient, floor) in coefficients.iter().zip(floors) {
        sum += coefficient.rounded() * floor * coefficient.rounded();
    }
    sum
}

/// Gaussian elimination in place (Goodnight, 1979). Before step `k`, each later row holds its
/// coefficients on the first `k` variables, and then its residual's cross-products.
struct Sweep<'a, T>(&'a mut Decomposition, &'a mut [T], &'a [f64]);

impl<T: Scalar> WithSimd for Sweep<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self(result, matrix, floors) = self;
        let (size, stride) = (floors.len(), result.stride);
        let mut line = vec![T::ZERO; stride];
        for k in 0..size {
            let pivot = matrix[k * stride + k];
            line[..k].copy_from_slice(&matrix[k * stride..][..k]);
            line[k] = T::from(1.0);
            for row in k + 1..size {
                line[row] = std::mem::replace(&mut matrix[row * stride + k], T::ZERO);
            }
            let is_independent = pivot.rounded() > floor(&line[..=k], floors);
            if !is_independent {
                result.dependent.push(k);
                continue;
            }
            let (norm, factor) = (pivot.rounded().sqrt(), T::from(-1.0) / pivot);
            let scale = norm.recip();
            for (entry, value) in result.inverse[k * stride..][..=k].iter_mut().zip(&line) {
                *entry = scale * value.rounded();
            }
            result.root[k * stride + k] = norm;
            for row in k + 1..size {
                result.root[row * stride + k] = scale * line[row].rounded();
                let multiple = [T::ZERO.plus_product(factor, line[row]); LANES];
                let targets = matrix[row * stride..][..padded(row + 1)].as_chunks_mut().0;
                for (target, &source) in targets.iter_mut().zip(line.as_chunks().0) {
                    *target = T::lanes_plus_product(simd, *target, multiple, source);
                }
            }
        }
    }
}
