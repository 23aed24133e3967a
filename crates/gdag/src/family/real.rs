//! The numbers that a log density is written on, so that it yields its own derivatives.

use std::f64::consts::{FRAC_1_SQRT_2, TAU};

use num_dual::{Dual2, Dual2_64, Dual3_64, Dual64, DualNum};

/// `ln √(2π)`.
pub(super) const LN_ROOT_TAU: f64 = 0.918_938_533_204_672_8;

/// Stirling's series is exact to rounding from here on.
const STIRLING_FROM: f64 = 10.0;

/// A plain or a dual number, with the functions that log densities need beyond [`DualNum`]'s.
pub trait Real: DualNum<Primitive = f64> + Copy {
    /// The logarithm of the gamma function, of a positive number.
    fn ln_gamma(self) -> Self {
        let (mut x, mut product) = (self, Self::from(1.0));
        while x.re() < STIRLING_FROM && x.re() > 0.0 {
            (product, x) = (product * x, x + 1.0);
        }
        (x - 0.5) * x.ln() - x + LN_ROOT_TAU + stirling_series(x) - product.ln()
    }

    /// `ln(1 + eˣ)`, without overflow.
    #[inline(always)]
    fn softplus(self) -> Self {
        let is_positive = self.re() > 0.0;
        let small = if is_positive { -self } else { self }.exp();
        // The plain logarithm takes a third of the time, and here loses at most two digits.
        let rest = if small.re() > 0.01 {
            (small + 1.0).ln()
        } else {
            small.ln_1p()
        };
        if is_positive { self + rest } else { rest }
    }

    /// The logarithm of the standard normal distribution function, also far in its tail.
    fn ln_normal_cdf(self) -> Self {
        let x = self.re();
        if x < -20.0 {
            let t = -(self * self).recip();
            let odd = [13.0, 11.0, 9.0, 7.0, 5.0, 3.0, 1.0].into_iter();
            let series = odd.fold(Self::from(0.0), |sum, odd| (sum + 1.0) * t * odd);
            return series.ln_1p() - self * self * 0.5 - (-self).ln() - LN_ROOT_TAU;
        }
        let tail = normal_cdf(-x.abs());
        let (cdf, value) = if x < 0.0 {
            (tail, tail.ln())
        } else {
            (1.0 - tail, (-tail).ln_1p())
        };
        // No dual number here goes beyond the third derivative, so Taylor's series ends there.
        let first = (-x * x / 2.0).exp() / (TAU.sqrt() * cdf);
        let second = -first * (x + first);
        let third = -second * (x + 2.0 * first) - first;
        let step = self - x;
        ((step * (third / 6.0) + second / 2.0) * step + first) * step + value
    }
}

impl Real for f64 {}
impl Real for Dual64 {}
impl Real for Dual2_64 {}
impl Real for Dual3_64 {}
impl Real for Dual2<Dual64> {}

pub(super) fn normal_cdf(x: f64) -> f64 {
    libm::erfc(-x * FRAC_1_SQRT_2) / 2.0
}

/// What Stirling's formula leaves of `ln Γ(x)`. Ratios of gamma functions that are formed from it
/// do not cancel.
pub(super) fn stirling_error<R: Real>(x: R) -> R {
    match x.re() < STIRLING_FROM {
        true => x.ln_gamma() - (x - 0.5) * x.ln() + x - LN_ROOT_TAU,
        false => stirling_series(x),
    }
}

fn stirling_series<R: Real>(x: R) -> R {
    let (reciprocal, mut sum) = (x.recip(), R::from(-691.0 / 360_360.0));
    for denominator in [1188.0, -1680.0, 1260.0, -360.0, 12.0] {
        sum = sum * reciprocal * reciprocal + 1.0 / denominator;
    }
    sum * reciprocal
}

/// A likelihood of one's own, for [`Family::custom`](crate::Family::custom).
///
/// ```
/// use gdag::{Density, Family, Flat, Model, Real, Solver};
///
/// /// Waiting times, whose rate is the exponential of the predictor.
/// struct Exponential;
///
/// impl Density for Exponential {
///     fn log_density<R: Real>(&self, value: f64, predictor: R, _: &[R]) -> R {
///         predictor - predictor.exp() * value
///     }
/// }
///
/// let (mut model, family) = (Model::new(), Family::custom(Exponential, &[]));
/// let log_rate = model.latent(0.0, Flat);
/// for time in [1.0, 2.0, 9.0] {
///     model.observe_with(time, log_rate, &family);
/// }
/// let mode = Solver::new().posterior(&model)?.mean(log_rate)?;
/// assert!((mode.exp() - 0.25).abs() < 1e-9);
/// # Ok::<(), gdag::Error>(())
/// ```
pub trait Density: Send + Sync + 'static {
    /// The log density of `value`, with all its constants. It must be smooth in the `predictor` and
    /// in the family's `arguments`.
    fn log_density<R: Real>(&self, value: f64, predictor: R, arguments: &[R]) -> R;

    /// Says what is wrong with `value`, in words that follow a node's name: "has the value …".
    fn check(&self, _value: f64) -> Result<(), String> {
        Ok(())
    }

    /// A predictor under which `value` is plausible, for the search for the mode to start from.
    fn start(&self, _value: f64) -> f64 {
        0.0
    }
}

macro_rules! any_density {
    ($($method:ident: $type:ty),*) => {
        /// A [`Density`] of any type.
        pub(crate) trait AnyDensity: Send + Sync {
            fn check(&self, value: f64) -> Result<(), String>;
            fn start(&self, value: f64) -> f64;
            $(fn $method(&self, value: f64, predictor: $type, arguments: &[$type]) -> $type;)*
        }

        impl<D: Density> AnyDensity for D {
            fn check(&self, value: f64) -> Result<(), String> {
                Density::check(self, value)
            }
            fn start(&self, value: f64) -> f64 {
                Density::start(self, value)
            }
            $(fn $method(&self, value: f64, predictor: $type, arguments: &[$type]) -> $type {
                self.log_density(value, predictor, arguments)
            })*
        }

        $(impl Evaluated for $type {
            fn custom(density: &dyn AnyDensity, value: f64, predictor: Self, arguments: &[Self]) -> Self {
                density.$method(value, predictor, arguments)
            }
        })*
    };
}

/// The numbers that densities are evaluated on.
pub(crate) trait Evaluated: Real {
    fn custom(density: &dyn AnyDensity, value: f64, predictor: Self, arguments: &[Self]) -> Self;
}

any_density!(second: Dual2_64, third: Dual3_64, mixed: Dual2<Dual64>);
