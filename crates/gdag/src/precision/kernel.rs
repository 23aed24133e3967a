//! The loops over samples, on columns that are padded with zeros to whole vectors.

use gdag_sparse::{DoubleDouble, LANES, Scalar, two_sum, vectorised};
use pulp::{Arch, Simd, WithSimd};

/// The columns that share one pass.
const GROUP: usize = 4;

/// Sets `sum` to the sum of `weights[k] * column(k)`, and returns its squared norm.
#[inline]
pub(super) fn combine<'a>(
    sum: &mut [f64],
    weights: &[f64],
    column: impl Fn(usize) -> &'a [f64],
) -> f64 {
    Arch::new().dispatch(Combine(sum, weights, column))
}

/// Sets each of `products[k]` to the inner product of `vector` and `column(k)`.
#[inline]
pub(super) fn multiply<'a>(
    products: &mut [f64],
    vector: &[f64],
    column: impl Fn(usize) -> &'a [f64],
) {
    Arch::new().dispatch(Multiply(products, vector, column));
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

struct Combine<'s, F>(&'s mut [f64], &'s [f64], F);

impl<'a, F: Fn(usize) -> &'a [f64]> WithSimd for Combine<'_, F> {
    type Output = f64;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> f64 {
        let Self(sum, weights, column) = self;
        sum.fill(0.0);
        let vectors = S::as_mut_simd_f64s(sum).0;
        let (groups, rest) = weights.as_chunks::<GROUP>();
        for (group, weights) in groups.iter().enumerate() {
            add(simd, vectors, weights, GROUP * group, &column);
        }
        for (index, &weight) in (GROUP * groups.len()..).zip(rest) {
            add(simd, vectors, &[weight], index, &column);
        }
        let sum = &*sum;
        inner_products::<S, 1>(simd, S::as_simd_f64s(sum).0, 0, &|_| sum)[0]
    }
}

struct Multiply<'s, F>(&'s mut [f64], &'s [f64], F);

impl<'a, F: Fn(usize) -> &'a [f64]> WithSimd for Multiply<'_, F> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self(products, vector, column) = self;
        let vector = S::as_simd_f64s(vector).0;
        let (groups, rest) = products.as_chunks_mut::<GROUP>();
        for (index, product) in (GROUP * groups.len()..).zip(rest) {
            [*product] = inner_products(simd, vector, index, &column);
        }
        for (group, products) in groups.iter_mut().enumerate() {
            *products = inner_products(simd, vector, GROUP * group, &column);
        }
    }
}

/// `N` columns from `first` on, as so many vectors each.
#[inline(always)]
fn load<'a, S: Simd, const N: usize>(
    first: usize,
    length: usize,
    column: &impl Fn(usize) -> &'a [f64],
) -> [&'a [S::f64s]; N] {
    let mut columns: [&[S::f64s]; N] = [&[]; N];
    for (index, vectors) in columns.iter_mut().enumerate() {
        *vectors = &S::as_simd_f64s(column(first + index)).0[..length];
    }
    columns
}

#[inline(always)]
fn add<'a, S: Simd, const N: usize>(
    simd: S,
    sums: &mut [S::f64s],
    weights: &[f64; N],
    first: usize,
    column: &impl Fn(usize) -> &'a [f64],
) {
    let columns = load::<S, N>(first, sums.len(), column);
    for (at, sum) in sums.iter_mut().enumerate() {
        let mut total = *sum;
        for k in 0..N {
            total = simd.mul_add_e_f64s(simd.splat_f64s(weights[k]), columns[k][at], total);
        }
        *sum = total;
    }
}

#[inline(always)]
fn inner_products<'a, S: Simd, const N: usize>(
    simd: S,
    vector: &[S::f64s],
    first: usize,
    column: &impl Fn(usize) -> &'a [f64],
) -> [f64; N] {
    let columns = load::<S, N>(first, vector.len(), column);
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
