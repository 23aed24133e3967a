//! Prior distributions of single parameters.

mod penalised;

use std::f64::consts::{LN_2, TAU};
use std::fmt;

use libm::lgamma;

use self::penalised::Penalised;
use crate::Support;

/// The prior of one parameter. Its support also bounds a maximum-likelihood fit.
///
/// Constructors never fail; [`check`](Self::check) says what is wrong with their numbers.
///
/// # Examples
/// ```
/// use gdag_infer::Prior;
///
/// let correlation = Prior::uniform(-1.0, 1.0);
/// assert_eq!(correlation.log_density(0.3), 0.5_f64.ln());
/// assert!(!correlation.contains(1.5));
/// assert!(Prior::half_normal(-2.0).check().is_err());
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Prior(Family);

#[derive(Clone, Debug, PartialEq)]
enum Family {
    Normal { mean: f64, sd: f64 },
    HalfNormal { scale: f64 },
    LogNormal { mean: f64, sd: f64 },
    Uniform { lower: f64, upper: f64 },
    Beta { alpha: f64, beta: f64 },
    Gamma { shape: f64, rate: f64 },
    Penalised(Penalised),
    Flat,
    FlatPositive,
}

impl Prior {
    /// A normal distribution.
    pub fn normal(mean: f64, sd: f64) -> Self {
        Self(Family::Normal { mean, sd })
    }

    /// The absolute value of a normal with mean zero and standard deviation `scale`.
    pub fn half_normal(scale: f64) -> Self {
        Self(Family::HalfNormal { scale })
    }

    /// A positive number whose *logarithm* is normal with this mean and standard deviation.
    pub fn log_normal(mean: f64, sd: f64) -> Self {
        Self(Family::LogNormal { mean, sd })
    }

    /// A uniform distribution between two finite bounds.
    pub fn uniform(lower: f64, upper: f64) -> Self {
        Self(Family::Uniform { lower, upper })
    }

    /// A beta distribution on the unit interval, with mean `alpha / (alpha + beta)`.
    pub fn beta(alpha: f64, beta: f64) -> Self {
        Self(Family::Beta { alpha, beta })
    }

    /// A gamma distribution with mean `shape / rate`, the conjugate prior of a precision.
    pub fn gamma(shape: f64, rate: f64) -> Self {
        Self(Family::Gamma { shape, rate })
    }

    /// An exponential distribution with mean `1 / rate`: a gamma of shape one.
    pub fn exponential(rate: f64) -> Self {
        Self::gamma(1.0, rate)
    }

    /// The improper prior whose density is one everywhere.
    pub fn flat() -> Self {
        Self(Family::Flat)
    }

    /// The improper prior whose density is one from zero upwards.
    pub fn flat_positive() -> Self {
        Self(Family::FlatPositive)
    }

    /// Checks the numbers that the constructor was given.
    ///
    /// # Errors
    /// A sentence that names the offending number.
    pub fn check(&self) -> Result<(), String> {
        let require = |holds: bool, problem: &str| match holds {
            true => Ok(()),
            false => Err(format!("the prior {self} needs {problem}")),
        };
        let positive = |number: f64| number.is_finite() && number > 0.0;
        match self.0 {
            Family::Normal { mean, sd } | Family::LogNormal { mean, sd } => {
                require(mean.is_finite(), "a finite mean")?;
                require(positive(sd), "a finite, positive standard deviation")
            }
            Family::HalfNormal { scale } => require(positive(scale), "a finite, positive scale"),
            Family::Uniform { lower, upper } => {
                require(positive(upper - lower), "finite bounds, the lower first")
            }
            Family::Beta { alpha, beta } => {
                require(positive(alpha) && positive(beta), "finite, positive shapes")
            }
            Family::Gamma { shape, rate } => {
                require(positive(shape), "a finite, positive shape")?;
                require(positive(rate), "a finite, positive rate")
            }
            Family::Penalised(ref own) => own
                .problem()
                .map_or(Ok(()), |problem| require(false, problem)),
            Family::Flat | Family::FlatPositive => Ok(()),
        }
    }

    /// A typical value strictly inside the support, at which a fit or a chain may start.
    pub fn centre(&self) -> f64 {
        match self.0 {
            Family::Normal { mean, .. } => mean,
            Family::HalfNormal { scale } => scale,
            Family::LogNormal { mean, .. } => mean.exp(),
            Family::Uniform { lower, upper } => lower.midpoint(upper),
            Family::Beta { alpha, beta } => alpha / (alpha + beta),
            Family::Gamma { shape, rate } => shape / rate,
            Family::Penalised(ref own) => own.centre(),
            Family::Flat => 0.0,
            Family::FlatPositive => 1.0,
        }
    }

    /// The values that the parameter may take, and their map to the unconstrained line.
    pub fn support(&self) -> Support {
        match self.0 {
            Family::Normal { .. } | Family::Flat => Support::Real,
            Family::Uniform { lower, upper } => Support::Interval { lower, upper },
            Family::Penalised(ref own) => own.support(),
            Family::Beta { .. } => Support::Interval {
                lower: 0.0,
                upper: 1.0,
            },
            Family::HalfNormal { .. }
            | Family::LogNormal { .. }
            | Family::Gamma { .. }
            | Family::FlatPositive => Support::Positive,
        }
    }

    /// Whether the density integrates to one, as all but the flat ones do.
    pub fn is_proper(&self) -> bool {
        !matches!(self.0, Family::Flat | Family::FlatPositive)
    }

    /// The shape and the rate, if this is a gamma or an exponential distribution.
    pub fn as_gamma(&self) -> Option<(f64, f64)> {
        match self.0 {
            Family::Gamma { shape, rate } => Some((shape, rate)),
            _ => None,
        }
    }

    /// Whether `value` is finite and in the support, its bounds included.
    pub fn contains(&self, value: f64) -> bool {
        self.support().contains(value)
    }

    /// The normalised log density, which is minus infinity outside the support.
    pub fn log_density(&self, value: f64) -> f64 {
        if !self.contains(value) {
            return f64::NEG_INFINITY;
        }
        let normal =
            |deviation: f64, sd: f64| -0.5 * (deviation / sd).powi(2) - sd.ln() - 0.5 * TAU.ln();
        match self.0 {
            Family::Normal { mean, sd } => normal(value - mean, sd),
            Family::HalfNormal { scale } => LN_2 + normal(value, scale),
            Family::LogNormal { .. } if value == 0.0 => f64::NEG_INFINITY,
            Family::LogNormal { mean, sd } => normal(value.ln() - mean, sd) - value.ln(),
            Family::Uniform { lower, upper } => -(upper - lower).ln(),
            Family::Beta { alpha, beta } => {
                let normaliser = lgamma(alpha + beta) - lgamma(alpha) - lgamma(beta);
                normaliser + times(alpha - 1.0, value.ln()) + times(beta - 1.0, (-value).ln_1p())
            }
            Family::Gamma { shape, rate } => {
                shape * rate.ln() - lgamma(shape) + times(shape - 1.0, value.ln()) - rate * value
            }
            Family::Penalised(ref own) => own.log_density(value),
            Family::Flat | Family::FlatPositive => 0.0,
        }
    }

    /// What a search for the posterior mode adds to the log likelihood, and its derivative. That is
    /// the log density, but on the logit scale for a penalised correlation or weight, as in INLA:
    /// their densities rise without limit towards a bound.
    pub fn penalty(&self, value: f64) -> (f64, f64) {
        let (height, slope) = (self.log_density(value), self.log_density_derivative(value));
        match (&self.0, self.support()) {
            (Family::Penalised(_), Support::Interval { lower, upper }) => {
                let (below, above) = (value - lower, upper - value);
                (
                    height + (below * above).ln(),
                    slope + below.recip() - above.recip(),
                )
            }
            _ => (height, slope),
        }
    }

    /// The derivative of [`log_density`](Self::log_density) at a value in the support.
    pub fn log_density_derivative(&self, value: f64) -> f64 {
        match self.0 {
            Family::Normal { mean, sd } => (mean - value) / sd / sd,
            Family::HalfNormal { scale } => -value / scale / scale,
            Family::LogNormal { mean, sd } => ((mean - value.ln()) / sd / sd - 1.0) / value,
            Family::Beta { alpha, beta } => {
                times(alpha - 1.0, value.recip()) - times(beta - 1.0, (1.0 - value).recip())
            }
            Family::Gamma { shape, rate } => times(shape - 1.0, value.recip()) - rate,
            Family::Penalised(ref own) => own.log_density_derivative(value),
            Family::Uniform { .. } | Family::Flat | Family::FlatPositive => 0.0,
        }
    }
}

/// A product in which a zero exponent cancels a factor that is infinite on the boundary.
fn times(exponent: f64, factor: f64) -> f64 {
    if exponent == 0.0 {
        0.0
    } else {
        exponent * factor
    }
}

impl fmt::Display for Prior {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Family::Normal { mean, sd } => write!(f, "normal({mean}, {sd})"),
            Family::HalfNormal { scale } => write!(f, "half_normal({scale})"),
            Family::LogNormal { mean, sd } => write!(f, "log_normal({mean}, {sd})"),
            Family::Uniform { lower, upper } => write!(f, "uniform({lower}, {upper})"),
            Family::Beta { alpha, beta } => write!(f, "beta({alpha}, {beta})"),
            Family::Gamma { shape: 1.0, rate } => write!(f, "exponential({rate})"),
            Family::Gamma { shape, rate } => write!(f, "gamma({shape}, {rate})"),
            Family::Penalised(ref own) => own.fmt(f),
            Family::Flat => write!(f, "flat"),
            Family::FlatPositive => write!(f, "flat_positive"),
        }
    }
}
