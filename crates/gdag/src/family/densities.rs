//! Each family's log density, as a *kernel* that holds the predictor plus a *constant* that does not.
//! The search for a mode needs only the kernel. Both are arranged not to cancel for large counts, nor
//! where a family nears a simpler one.

use super::real::{Evaluated, LN_ROOT_TAU, stirling_error};
use super::{Form, Kind, Link, Real};

/// From here on a Poisson kernel is measured from its maximum.
const LARGE_COUNT: f64 = 1000.0;

/// Terms of a series that are this far below the largest, on the log scale, are left out.
const NEGLIGIBLE: f64 = 37.0;

impl Form {
    #[inline]
    pub fn kernel<R: Evaluated>(&self, y: f64, predictor: R, arguments: &[R]) -> R {
        let kernel = match arguments {
            [own @ .., chance] if self.is_inflated => match y == 0.0 && chance.re() > 0.0 {
                true if self.has_zeros() => {
                    // Such a family's constant is 0 here.
                    let (extra, own) = (chance.ln(), self.plain_kernel(y, predictor, own));
                    extra + ((-*chance).ln_1p() + own - extra).softplus()
                }
                true => chance.ln(),
                false => (-*chance).ln_1p() + self.plain_kernel(y, predictor, own),
            },
            _ => self.plain_kernel(y, predictor, arguments),
        };
        kernel * self.weight
    }

    /// The commonest kernels are short enough to be compiled into the loops over observations.
    #[inline(always)]
    pub fn bare_kernel<R: Evaluated>(&self, y: f64, predictor: R) -> R {
        match (&self.kind, self.link) {
            (Kind::Poisson, Link::Log) if y < LARGE_COUNT => {
                (predictor * y - predictor.exp()) * self.weight
            }
            (Kind::Binomial { trials: 1.0 }, Link::Logit) if y == 0.0 || y == 1.0 => {
                (predictor * (1.0 - 2.0 * y)).softplus() * -self.weight
            }
            _ => self.kernel(y, predictor, &[]),
        }
    }

    #[inline]
    fn plain_kernel<R: Evaluated>(&self, y: f64, predictor: R, arguments: &[R]) -> R {
        let link = self.link;
        let times = |count: f64, logarithm: &dyn Fn() -> R| match count {
            0.0 => R::from(0.0),
            _ => logarithm() * count,
        };
        let standardised = || (-link.mean(predictor) + y) / arguments[0];
        match &self.kind {
            Kind::Poisson if y < LARGE_COUNT => {
                let ln_mean = link.ln_mean(predictor);
                ln_mean * y - ln_mean.exp()
            }
            Kind::Poisson => {
                let ratio = link.ln_mean(predictor) - y.ln();
                (ratio - ratio.exp_m1()) * y
            }
            Kind::NegativeBinomial => {
                let odds = link.ln_mean(predictor) - arguments[0].ln();
                -times(y, &|| (-odds).softplus()) - odds.softplus() * arguments[0]
            }
            Kind::Binomial { trials } => {
                times(y, &|| link.ln_mean(predictor))
                    + times(trials - y, &|| link.ln_complement(predictor))
            }
            Kind::Gamma => {
                let ratio = -link.ln_mean(predictor) + y.ln();
                (ratio - ratio.exp_m1()) * arguments[0]
            }
            Kind::Beta => {
                let a = link.mean(predictor) * arguments[0];
                let b = link.ln_complement(predictor).exp() * arguments[0];
                a * y.ln() + b * (-y).ln_1p() - a.ln_gamma() - b.ln_gamma()
            }
            Kind::Tweedie => {
                let ln_mean = link.ln_mean(predictor);
                let over = |exponent: R| (ln_mean * exponent).exp() / exponent;
                (times(y, &|| over(-arguments[1] + 1.0)) - over(-arguments[1] + 2.0)) / arguments[0]
            }
            Kind::Student => {
                let (t, degrees) = (standardised(), arguments[1]);
                -(t * t / degrees).ln_1p() * (degrees + 1.0) * 0.5
            }
            Kind::Normal => -standardised() * standardised() * 0.5,
            Kind::CensoredBelow => standardised().ln_normal_cdf(),
            Kind::CensoredAbove => (-standardised()).ln_normal_cdf(),
            Kind::Custom(custom) => R::custom(&*custom.0, y, predictor, arguments),
        }
    }

    pub fn constant<R: Real>(&self, y: f64, arguments: &[R]) -> R {
        let ln_factorial = |count: f64| {
            if count < 2.0 {
                0.0
            } else {
                libm::lgamma(count + 1.0)
            }
        };
        let constant = match self.kind {
            _ if y == 0.0 && (self.is_inflated || self.has_zeros()) => R::from(0.0),
            Kind::Poisson if y < LARGE_COUNT => R::from(-ln_factorial(y)),
            Kind::Poisson => R::from(-0.5 * y.ln() - LN_ROOT_TAU - stirling_error(y)),
            Kind::NegativeBinomial => {
                let size = arguments[0];
                (size - 0.5) * (size.recip() * y).ln_1p()
                    + (size / y).ln_1p() * y
                    + stirling_error(size + y)
                    - stirling_error(size)
                    - (stirling_error(y) + 0.5 * y.ln() + LN_ROOT_TAU)
            }
            Kind::Binomial { trials } => {
                R::from(ln_factorial(trials) - ln_factorial(y) - ln_factorial(trials - y))
            }
            Kind::Gamma => {
                arguments[0].ln() * 0.5 - stirling_error(arguments[0]) - (LN_ROOT_TAU + y.ln())
            }
            Kind::Beta => arguments[0].ln_gamma() - (y.ln() + (-y).ln_1p()),
            Kind::Tweedie => ln_tweedie_series(y, arguments[0], arguments[1]) - y.ln(),
            Kind::Student => {
                let half = arguments[1] * 0.5;
                half * arguments[1].recip().ln_1p() + stirling_error(half + 0.5)
                    - stirling_error(half)
                    - arguments[0].ln()
                    - (0.5 + LN_ROOT_TAU)
            }
            Kind::Normal => -arguments[0].ln() - LN_ROOT_TAU,
            Kind::CensoredBelow | Kind::CensoredAbove | Kind::Custom(_) => R::from(0.0),
        };
        constant * self.weight
    }

    /// Whether 0 has a probability, and not just a density, without inflation.
    fn has_zeros(&self) -> bool {
        use Kind::*;
        matches!(
            self.kind,
            Poisson | NegativeBinomial | Binomial { .. } | Tweedie | Custom(_)
        )
    }

    /// A predictor under which `y` is plausible.
    pub fn start(&self, y: f64, arguments: &[f64]) -> f64 {
        let mean = match &self.kind {
            Kind::Custom(custom) => return custom.0.start(y),
            Kind::Poisson | Kind::NegativeBinomial => y + 0.5,
            Kind::Binomial { trials } => (y + 0.5) / (trials + 1.0),
            Kind::Tweedie if y == 0.0 => arguments[0].min(1.0) / 2.0,
            _ => y,
        };
        Some(self.link.apply(mean))
            .filter(|start| start.is_finite())
            .unwrap_or(0.0)
    }

    /// A spacing of predictors at which the trapezoidal rule resolves the kernel, however wide the
    /// integrand is: a third of the distance to its nearest singularity.
    pub fn resolution(&self, arguments: &[f64]) -> f64 {
        match (&self.kind, self.link) {
            (Kind::Student, Link::Identity) => arguments[0] * arguments[1].sqrt().min(2.0) / 3.0,
            (Kind::Normal | Kind::CensoredBelow | Kind::CensoredAbove, Link::Identity) => {
                0.7 * arguments[0]
            }
            (Kind::Normal | Kind::CensoredBelow | Kind::CensoredAbove, _) => 0.2,
            (Kind::Binomial { .. }, Link::Logit) => 0.75,
            _ => 0.5,
        }
    }
}

/// The sum over the number of gamma amounts that make up `y`, taken outwards from its largest term
/// (Dunn and Smyth, 2005). Where very many terms count, they are smooth and every so many suffice.
fn ln_tweedie_series<R: Real>(y: f64, dispersion: R, power: R) -> R {
    let (above, below) = (power - 1.0, -power + 2.0);
    let shape = below / above;
    let rate = shape * (-above.ln() + y.ln()) - (shape + 1.0) * dispersion.ln() - below.ln();
    let term = |count: f64| rate * count - (shape * count).ln_gamma() - libm::lgamma(count + 1.0);
    let likeliest = (y.powf(below.re()) / (below * dispersion).re())
        .round()
        .max(1.0);
    let stride = ((likeliest * above.re()).sqrt() / 2.0).floor().max(1.0);
    let (mut largest, mut sum) = (term(likeliest), R::from(1.0));
    for step in [stride, -stride] {
        let counts = (1..1000).map(|index| likeliest + f64::from(index) * step);
        for term in counts.take_while(|&count| count >= 1.0).map(term) {
            match term - largest {
                excess if excess.re() > 0.0 => (largest, sum) = (term, sum * (-excess).exp() + 1.0),
                excess if excess.re() > -NEGLIGIBLE => sum += excess.exp(),
                _ => break,
            }
        }
    }
    largest + (sum * stride).ln()
}
