//! The loops over samples, on columns that are padded with zeros to whole vectors.

use gdag_sparse::{DoubleDouble, LANES, Scalar, two_sum, vectorised};
use pulp::{Arch, Simd, WithSimd};

/// The columns that share one pass.
const GROUP: usize = 4;

/// Sets `sum` to the weighted sum of the `columns`, and returns its squared norm.
pub(super) fn combine(sum: &mut [f64], weights: &[f64], columns: &[&[f64]]) -> f64 {
    Arch::new().dispatch(Combine(sum, weights, columns))
}

/// Sets `products` to the inner products of `vector` with the `columns`.
pub(super) fn multiply(products: &mut [f64], vector: &[f64], columns: &[&[f64]]) {
    Arch::new().dispatch(Multiply(products, vector, columns));
}

/// An inner product that is good to 31 digits (Ogita, Rump and Oishi, 2005).
pub(super) fn precise_product(a: &[f64], b: &[f64]) -> DoubleDouble {
    let (a, b) = (a.as_chunks::<LANES>().0, b.as_chunks::<LANES>().0);
    vectorised(
        #[inline(always)]
        || {
            let (mut sums, mut errors) = ([0.0; LANES], [0.0; LANES]);
            for (a, b) in a.iter().zip(b) {
                for lane in 0..LANES {
                    let product = a[lane] * b[lane];
                    let (sum, error) = two_sum(sums[lane], product);
                    let rest = errors[lane] + a[lane].mul_add(b[lane], -product);
                    (sums[lane], errors[lane]) = two_sum(sum, error + rest);
                }
            }
            let mut total = DoubleDouble::ZERO;
            for (sum, error) in sums.into_iter().zip(errors) {
                let mut part = DoubleDouble::from_f64(sum);
                part.1 = error;
                total = total.plus_product(part, 1f64.widened());
            }
            total
        },
    )
}

struct Combine<'a>(&'a mut [f64], &'a [f64], &'a [&'a [f64]]);

impl WithSimd for Combine<'_> {
    type Output = f64;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> f64 {
        let Self(sum, weights, columns) = self;
        sum.fill(0.0);
        let vectors = S::as_mut_simd_f64s(sum).0;
        let (weights, columns) = (weights.as_chunks::<GROUP>(), columns.as_chunks());
        for (weights, columns) in weights.0.iter().zip(columns.0) {
            add(simd, vectors, weights, columns);
        }
        for (&weight, &column) in weights.1.iter().zip(columns.1) {
            add(simd, vectors, &[weight], &[column]);
        }
        inner_products(simd, S::as_simd_f64s(sum).0, &[sum])[0]
    }
}

struct Multiply<'a>(&'a mut [f64], &'a [f64], &'a [&'a [f64]]);

impl WithSimd for Multiply<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self(products, vector, columns) = self;
        let vector = S::as_simd_f64s(vector).0;
        let (products, columns) = (products.as_chunks_mut::<GROUP>(), columns.as_chunks());
        for (products, columns) in products.0.iter_mut().zip(columns.0) {
            *products = inner_products(simd, vector, columns);
        }
        for (product, &column) in products.1.iter_mut().zip(columns.1) {
            [*product] = inner_products(simd, vector, &[column]);
        }
    }
}

/// The first `length` vectors of each column.
#[inline(always)]
fn load<'a, S: Simd, const N: usize>(
    columns: &[&'a [f64]; N],
    length: usize,
) -> [&'a [S::f64s]; N] {
    let mut loaded: [&[S::f64s]; N] = [&[]; N];
    for k in 0..N {
        loaded[k] = &S::as_simd_f64s(columns[k]).0[..length];
    }
    loaded
}

#[inline(always)]
fn add<S: Simd, const N: usize>(
    simd: S,
    sums: &mut [S::f64s],
    weights: &[f64; N],
    columns: &[&[f64]; N],
) {
    let (weights, columns) = (*weights, load::<S, N>(columns, sums.len()));
    for (at, sum) in sums.iter_mut().enumerate() {
        let mut total = *sum;
        for k in 0..N {
            total = simd.mul_add_e_f64s(simd.splat_f64s(weights[k]), columns[k][at], total);
        }
        *sum = total;
    }
}

#[inline(always)]
fn inner_products<S: Simd, const N: usize>(
    simd: S,
    vector: &[S::f64s],
    columns: &[&[f64]; N],
) -> [f64; N] {
    let columns = load::<S, N>(columns, vector.len());
    let mut sums = [simd.splat_f64s(0.0); N];
    for (at, &value) in vector.iter().enumerate() {
        for k in 0..N {
            sums[k] = simd.mul_add_e_f64s(value, columns[k][at], sums[k]);
        }
    }
    let mut products = [0.0; N];
    for k in 0..N {
        products[k] = simd.reduce_sum_f64s(sums[k]);
    }
    products
}
