//! The scales on which a mean may be linear.

use std::f64::consts::SQRT_2;

use super::Real;

/// The function of an observation's mean that is its linear predictor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Link {
    /// `μ`.
    Identity,
    /// `log μ`.
    Log,
    /// `log(μ/(1 − μ))`.
    Logit,
    /// The standard normal quantile of `μ`.
    Probit,
    /// The complementary log-log, `log(−log(1 − μ))`.
    Cloglog,
}

impl Link {
    /// Each link under its usual name.
    pub const NAMED: [(&str, Self); 5] = [
        ("identity", Self::Identity),
        ("log", Self::Log),
        ("logit", Self::Logit),
        ("probit", Self::Probit),
        ("cloglog", Self::Cloglog),
    ];

    /// The predictor that gives this `mean`.
    pub fn apply(self, mean: f64) -> f64 {
        match self {
            Self::Identity => mean,
            Self::Log => mean.ln(),
            Self::Logit => (mean / (1.0 - mean)).ln(),
            Self::Probit => -SQRT_2 * statrs::function::erf::erfc_inv(2.0 * mean),
            Self::Cloglog => (-(-mean).ln_1p()).ln(),
        }
    }

    /// The mean that this `predictor` gives.
    pub fn inverse(self, predictor: f64) -> f64 {
        self.mean(predictor)
    }

    #[inline]
    pub(super) fn mean<R: Real>(self, predictor: R) -> R {
        match self {
            Self::Identity => predictor,
            _ => self.ln_mean(predictor).exp(),
        }
    }

    #[inline]
    pub(super) fn ln_mean<R: Real>(self, predictor: R) -> R {
        match self {
            Self::Log => predictor,
            Self::Logit => -(-predictor).softplus(),
            Self::Identity => predictor.ln(),
            Self::Probit => predictor.ln_normal_cdf(),
            Self::Cloglog => ln_cloglog_mean(predictor),
        }
    }

    /// `ln(1 − μ)`.
    #[inline]
    pub(super) fn ln_complement<R: Real>(self, predictor: R) -> R {
        match self {
            Self::Identity | Self::Log => (-self.mean(predictor)).ln_1p(),
            Self::Logit | Self::Probit => self.ln_mean(-predictor),
            Self::Cloglog => -predictor.exp(),
        }
    }
}

fn ln_cloglog_mean<R: Real>(predictor: R) -> R {
    match predictor.re() {
        ..-20.0 => predictor - predictor.exp() * 0.5,
        ..0.0 => (-(-predictor.exp()).exp_m1()).ln(),
        ..7.0 => (-(-predictor.exp()).exp()).ln_1p(),
        _ => R::from(0.0),
    }
}
