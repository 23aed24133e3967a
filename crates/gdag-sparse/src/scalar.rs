//! The two arithmetics that every kernel is generic over.

use std::ops::{Add, AddAssign, Div, Mul, Neg, Sub, SubAssign};

use bytemuck::Pod;
use pulp::Simd;

use crate::{LANES, Lanes};

/// The unevaluated sum of two `f64`, good for 31 digits.
pub type DoubleDouble = faer::fx128;

/// `f64` or [`DoubleDouble`].
pub trait Scalar:
    Pod
    + PartialEq
    + std::fmt::Debug
    + Send
    + Sync
    + From<f64>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
    + AddAssign
    + SubAssign
{
    /// Zero.
    const ZERO: Self;
    /// The relative error of one operation.
    const ROUNDOFF: f64;

    /// The nearest `f64`.
    fn rounded(self) -> f64;

    /// The same number as a double-double.
    fn widened(self) -> DoubleDouble;

    /// The number nearest to `value`.
    fn nearest(value: DoubleDouble) -> Self;

    /// `self + a b`. Slow outside [`vectorised`].
    fn plus_product(self, a: Self, b: Self) -> Self;

    /// `sum + a b` in each lane.
    fn lanes_plus_product<S: Simd>(
        simd: S,
        sum: Lanes<Self>,
        a: Lanes<Self>,
        b: Lanes<Self>,
    ) -> Lanes<Self>;
}

impl Scalar for f64 {
    const ZERO: Self = 0.0;
    const ROUNDOFF: f64 = f64::EPSILON / 2.0;

    #[inline(always)]
    fn rounded(self) -> f64 {
        self
    }

    #[inline(always)]
    fn widened(self) -> DoubleDouble {
        DoubleDouble::from_f64(self)
    }

    #[inline(always)]
    fn nearest(value: DoubleDouble) -> Self {
        value.0
    }

    #[inline(always)]
    fn plus_product(self, a: Self, b: Self) -> Self {
        a.mul_add(b, self)
    }

    #[inline(always)]
    fn lanes_plus_product<S: Simd>(
        simd: S,
        mut sum: Lanes<f64>,
        a: Lanes<f64>,
        b: Lanes<f64>,
    ) -> Lanes<f64> {
        simplified(
            simd,
            #[inline(always)]
            move || {
                for part in 0..LANES / S::F64_LANES {
                    let result =
                        simd.mul_add_e_f64s(read(&a, part), read(&b, part), read(&sum, part));
                    write(&mut sum, part, result);
                }
                sum
            },
        )
    }
}

impl Scalar for DoubleDouble {
    const ZERO: Self = Self::from_f64(0.0);
    const ROUNDOFF: f64 = f64::EPSILON * f64::EPSILON;

    #[inline(always)]
    fn rounded(self) -> f64 {
        self.0
    }

    #[inline(always)]
    fn widened(self) -> DoubleDouble {
        self
    }

    #[inline(always)]
    fn nearest(value: DoubleDouble) -> Self {
        value
    }

    // faer's operators are calls, which would not use the caller's vector instructions.
    #[inline(always)]
    fn plus_product(mut self, a: Self, b: Self) -> Self {
        let product = a.0 * b.0;
        let rest =
            a.1.mul_add(b.0, a.0.mul_add(b.1, a.0.mul_add(b.0, -product)));
        let (sum, error) = two_sum(self.0, product);
        (self.0, self.1) = two_sum(sum, error + (self.1 + rest));
        self
    }

    #[inline(always)]
    fn lanes_plus_product<S: Simd>(
        simd: S,
        sum: Lanes<Self>,
        a: Lanes<Self>,
        b: Lanes<Self>,
    ) -> Lanes<Self> {
        if const { S::IS_SCALAR } {
            return lane_by_lane(sum, a, b);
        }
        simplified(
            simd,
            #[inline(always)]
            move || precise_plus_product(simd, sum, a, b),
        )
    }
}

/// Runs a small `operation` as a function of its own, with the instructions of `simd`. The compiler
/// then simplifies it once, before it inlines it, and not again in each of thousands of copies.
#[inline(always)]
fn simplified<S: Simd, R>(simd: S, operation: impl FnOnce() -> R) -> R {
    #[inline]
    fn call<R>(operation: impl FnOnce() -> R) -> R {
        operation()
    }
    if const { S::IS_SCALAR } {
        call(operation)
    } else {
        simd.vectorize(operation)
    }
}

/// Without vector instructions each fused product is a call anyway.
#[inline(never)]
fn lane_by_lane(
    sum: Lanes<DoubleDouble>,
    a: Lanes<DoubleDouble>,
    b: Lanes<DoubleDouble>,
) -> Lanes<DoubleDouble> {
    std::array::from_fn(|lane| sum[lane].plus_product(a[lane], b[lane]))
}

/// The steps of [`Scalar::plus_product`], on vectors of leading and of trailing parts.
#[inline(always)]
fn precise_plus_product<S: Simd>(
    simd: S,
    mut sum: Lanes<DoubleDouble>,
    a: Lanes<DoubleDouble>,
    b: Lanes<DoubleDouble>,
) -> Lanes<DoubleDouble> {
    #[inline(always)]
    fn two_sum<S: Simd>(simd: S, a: S::f64s, b: S::f64s) -> [S::f64s; 2] {
        let sum = simd.add_f64s(a, b);
        let part = simd.sub_f64s(sum, a);
        [
            sum,
            simd.add_f64s(
                simd.sub_f64s(a, simd.sub_f64s(sum, part)),
                simd.sub_f64s(b, part),
            ),
        ]
    }
    for part in 0..LANES / S::F64_LANES {
        let a: [S::f64s; 2] = simd.deinterleave_shfl_f64s(read(&a, part));
        let b: [S::f64s; 2] = simd.deinterleave_shfl_f64s(read(&b, part));
        let own: [S::f64s; 2] = simd.deinterleave_shfl_f64s(read(&sum, part));
        let product = simd.mul_f64s(a[0], b[0]);
        let rest = simd.mul_add_f64s(a[0], b[0], simd.neg_f64s(product));
        let rest = simd.mul_add_f64s(a[1], b[0], simd.mul_add_f64s(a[0], b[1], rest));
        let [leading, error] = two_sum(simd, own[0], product);
        let result = two_sum(
            simd,
            leading,
            simd.add_f64s(error, simd.add_f64s(own[1], rest)),
        );
        write(&mut sum, part, simd.interleave_shfl_f64s(result));
    }
    sum
}

/// Vector number `part` of `lanes`.
#[inline(always)]
fn read<T: Pod, V: Pod>(lanes: &Lanes<T>, part: usize) -> V {
    bytemuck::pod_read_unaligned(
        &bytemuck::bytes_of(lanes)[part * size_of::<V>()..][..size_of::<V>()],
    )
}

#[inline(always)]
fn write<T: Pod, V: Pod>(lanes: &mut Lanes<T>, part: usize, vector: V) {
    bytemuck::bytes_of_mut(lanes)[part * size_of::<V>()..][..size_of::<V>()]
        .copy_from_slice(bytemuck::bytes_of(&vector));
}

/// A rounded sum, and what the rounding lost (Knuth).
#[inline(always)]
pub fn two_sum<T: Scalar>(a: T, b: T) -> (T, T) {
    let sum = a + b;
    let part = sum - a;
    (sum, (a - (sum - part)) + (b - part))
}

/// Runs `work` with the best vector instructions of this processor. They reach only code that is
/// inlined into it, so mark the closure and what it calls `#[inline(always)]`.
#[inline(always)]
pub fn vectorised<R>(work: impl FnOnce() -> R) -> R {
    pulp::Arch::new().dispatch(work)
}

/// The logarithm of the product of each value's `factor`, at the cost of one logarithm. It is not a
/// number unless all factors are positive and normal.
#[inline(always)]
pub fn log_product<V: Copy>(values: &[V], factor: impl Fn(V) -> f64) -> f64 {
    const FRACTION: u64 = (1 << 52) - 1;
    let split = |value: f64| {
        (
            f64::from_bits(value.to_bits() & FRACTION | 1f64.to_bits()),
            (value.to_bits() >> 52) as i64 - 1023,
        )
    };
    let (mut product, mut exponent, mut valid) = (1.0, 0, true);
    // Fractions are below 2, so a run of them cannot overflow.
    for run in values.chunks(512) {
        let (mut products, (whole, rest)) = ([1.0; LANES], run.as_chunks::<LANES>());
        let mut take = |product: &mut f64, value: V| {
            let (fraction, power) = split(factor(value));
            *product *= fraction;
            exponent += power;
            valid &= (-1022..1024).contains(&power);
        };
        for values in whole {
            products
                .iter_mut()
                .zip(values)
                .for_each(|(product, &value)| take(product, value));
        }
        products
            .iter_mut()
            .zip(rest)
            .for_each(|(product, &value)| take(product, value));
        let power;
        (product, power) = split(product * products.iter().product::<f64>());
        exponent += power;
    }
    if valid {
        product.ln() + exponent as f64 * std::f64::consts::LN_2
    } else {
        f64::NAN
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_product_survives_extreme_factors() {
        let factors = [1e300, 1e300, 3.0, f64::MIN_POSITIVE, 1e-300, 0.7, f64::MAX].repeat(300);
        let expected: f64 = factors.iter().map(|factor| factor.ln()).sum();
        assert!((log_product(&factors, |factor| factor) / expected - 1.0).abs() < 1e-13);
        for invalid in [0.0, -2.0, 5e-324, f64::INFINITY, f64::NAN] {
            assert!(log_product(&[invalid, 2.0, invalid], |factor| factor).is_nan());
        }
    }

    #[test]
    fn a_double_double_product_is_exact() {
        let a = DoubleDouble::from(1.0 + f64::EPSILON);
        let sum = DoubleDouble::from(-1.0 - 2.0 * f64::EPSILON).plus_product(a, a);
        assert_eq!(sum.rounded(), f64::EPSILON * f64::EPSILON);
    }
}
