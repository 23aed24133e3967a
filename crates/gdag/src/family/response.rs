//! A family with plain numbers for its arguments, and what results need from it.

use num_dual::{Dual2, Dual2_64, Dual3_64, Dual64};
use rand::{Rng, RngExt};
use rand_distr::{Beta, Binomial, Distribution, Gamma, Poisson, StandardNormal, StudentT};
use smallvec::SmallVec;
use statrs::function::{beta::checked_beta_reg, gamma::checked_gamma_lr};

use super::real::{Evaluated, LN_ROOT_TAU, normal_cdf};
use super::{Form, Kind, Link};
use crate::approximation::grid::Grid;

/// The distribution of an observation given its predictor, at some values of the parameters. See
/// [`Model::responses`](crate::Model::responses).
///
/// A [custom](crate::Family::custom) family has only a density: its distribution function and its
/// draws are NaN. A censored one has the mean and the draws of the reading itself.
#[derive(Clone, Debug)]
pub struct Response {
    pub(crate) form: Form,
    pub(crate) arguments: SmallVec<[f64; 3]>,
}

impl Response {
    /// The mean of the observation, given its `predictor`.
    pub fn mean(&self, predictor: f64) -> f64 {
        let trials = match self.form.kind {
            Kind::Binomial { trials } => trials,
            _ => 1.0,
        };
        (1.0 - self.extra_zeros()) * trials * self.form.link.inverse(predictor)
    }

    /// The mean of the observation, given the `mean` and the `variance` of a normal predictor.
    pub fn expected(&self, mean: f64, variance: f64) -> f64 {
        match self.form.link {
            Link::Identity => self.mean(mean),
            Link::Log => self.mean(mean + variance / 2.0),
            Link::Probit => self.mean(mean / (1.0 + variance).sqrt()),
            Link::Logit | Link::Cloglog => {
                let sd = variance.sqrt();
                let integrand = |z: f64| self.mean(mean + sd * z).ln() - z * z / 2.0;
                (Grid::ln_integral(0.5 / sd, integrand) - LN_ROOT_TAU).exp()
            }
        }
    }

    /// The log density or log probability of `value`, given its `predictor`.
    pub fn log_density(&self, value: f64, predictor: f64) -> f64 {
        match self.form.check(value) {
            Ok(()) => self.kernel(value, predictor).re + self.constant(value),
            Err(_) => f64::NEG_INFINITY,
        }
    }

    /// The same, given the `mean` and the `variance` of a normal predictor.
    pub fn log_predictive(&self, value: f64, mean: f64, variance: f64) -> f64 {
        if variance == 0.0 || self.form.check(value).is_err() {
            return self.log_density(value, mean);
        }
        let joint = |predictor: f64| {
            let distance = Dual2_64::from(predictor - mean).derivative();
            self.kernel(value, predictor) - distance * distance / (2.0 * variance)
        };
        let precision = |at: Dual2_64| (-at.v2).max(variance.recip());
        // The grid is centred on the integrand's mode, which Newton's method finds roughly.
        let start = self.form.start(value, &self.arguments);
        let mut mode = if joint(mean).re >= joint(start).re {
            mean
        } else {
            start
        };
        for _ in 0..100 {
            let at = joint(mode);
            let steps = std::iter::successors(Some(at.v1 / precision(at)), |step| Some(step / 2.0));
            match steps
                .take(60)
                .find(|step| joint(mode + step).re > at.re + 1e-6)
            {
                Some(step) => mode += step,
                None => break,
            }
        }
        let sd = precision(joint(mode)).sqrt().recip();
        let integral = Grid::ln_integral(self.resolution() / sd, |z| joint(mode + sd * z).re);
        integral + (sd / variance.sqrt()).ln() - LN_ROOT_TAU + self.constant(value)
    }

    /// The chances of an observation below `value`, and of one at most `value`. A uniform number
    /// between them is a randomised quantile residual, on the scale of probability.
    pub fn cdf(&self, value: f64, predictor: f64) -> [f64; 2] {
        let mean = self.form.link.inverse(predictor);
        let at_most = self.plain_cdf(value, mean);
        let own = match self.form.kind {
            Kind::Poisson | Kind::NegativeBinomial | Kind::Binomial { .. } => {
                [self.plain_cdf(value.ceil() - 1.0, mean), at_most]
            }
            Kind::Tweedie if value == 0.0 => [0.0, at_most],
            Kind::CensoredBelow => [0.0, at_most],
            Kind::CensoredAbove => [at_most, 1.0],
            _ => [at_most; 2],
        };
        let (extra, has_zero) = (self.extra_zeros(), [value > 0.0, value >= 0.0]);
        [0, 1].map(|end| (1.0 - extra) * own[end] + extra * f64::from(has_zero[end]))
    }

    /// A random observation, given its `predictor`. It is NaN if the mean is out of the family's range.
    pub fn simulate(&self, predictor: f64, rng: &mut (impl Rng + ?Sized)) -> f64 {
        if self.form.is_inflated && rng.random::<f64>() < self.extra_zeros() {
            return 0.0;
        }
        let mean = self.form.link.inverse(predictor);
        self.draw(mean, &mut &mut *rng).unwrap_or(f64::NAN)
    }

    fn draw(&self, mean: f64, rng: &mut dyn Rng) -> Option<f64> {
        let arguments = &self.arguments;
        let poisson = |mean: f64, rng: &mut dyn Rng| match mean {
            0.0 => Some(0.0),
            _ => Some(Poisson::new(mean).ok()?.sample(rng)),
        };
        let gamma = |shape: f64, scale: f64, rng: &mut dyn Rng| match shape * scale {
            0.0 => Some(0.0),
            _ => Some(Gamma::new(shape, scale).ok()?.sample(rng)),
        };
        Some(match self.form.kind {
            Kind::Poisson => poisson(mean, rng)?,
            Kind::NegativeBinomial => poisson(gamma(arguments[0], mean / arguments[0], rng)?, rng)?,
            Kind::Binomial { trials } => {
                Binomial::new(trials as u64, mean).ok()?.sample(rng) as f64
            }
            Kind::Gamma => gamma(arguments[0], mean / arguments[0], rng)?.max(f64::MIN_POSITIVE),
            Kind::Beta => {
                let beta = Beta::new(mean * arguments[0], (1.0 - mean) * arguments[0]).ok()?;
                beta.sample(rng)
                    .clamp(f64::MIN_POSITIVE, 1.0_f64.next_down())
            }
            Kind::Tweedie => {
                let [rate, shape, scale] = self.compound(mean);
                gamma(poisson(rate, rng)? * shape, scale, rng)?
            }
            Kind::Student => mean + arguments[0] * StudentT::new(arguments[1]).ok()?.sample(rng),
            Kind::Normal | Kind::CensoredBelow | Kind::CensoredAbove => {
                mean + arguments[0] * rng.sample::<f64, _>(StandardNormal)
            }
            Kind::Custom(_) => return None,
        })
    }

    fn plain_cdf(&self, y: f64, mean: f64) -> f64 {
        let (arguments, count) = (&self.arguments, y.floor());
        match self.form.kind {
            Kind::Custom(_) => f64::NAN,
            Kind::Normal | Kind::CensoredBelow | Kind::CensoredAbove => {
                normal_cdf((y - mean) / arguments[0])
            }
            Kind::Student => {
                let (t, degrees) = ((y - mean) / arguments[0], arguments[1]);
                0.5 + t.signum() * beta_cdf(0.5, degrees / 2.0, t * t / (degrees + t * t)) / 2.0
            }
            _ if y < 0.0 => 0.0,
            Kind::Poisson => 1.0 - gamma_cdf(count + 1.0, mean),
            Kind::NegativeBinomial => {
                1.0 - beta_cdf(count + 1.0, arguments[0], mean / (mean + arguments[0]))
            }
            Kind::Binomial { trials } if count >= trials => 1.0,
            Kind::Binomial { trials } => 1.0 - beta_cdf(count + 1.0, trials - count, mean),
            Kind::Gamma => gamma_cdf(arguments[0], y * arguments[0] / mean),
            Kind::Beta => beta_cdf(mean * arguments[0], (1.0 - mean) * arguments[0], y.min(1.0)),
            Kind::Tweedie => {
                let [rate, shape, scale] = self.compound(mean);
                let (reach, stride) = (
                    9.0 * rate.sqrt() + 20.0,
                    ((rate / (1.0 + shape)).sqrt() / 2.0).floor().max(1.0),
                );
                let counts = std::iter::successors(Some((rate - reach).ceil().max(1.0)), |count| {
                    Some(count + stride)
                });
                let term = |count: f64| {
                    let chance = (count * rate.ln() - rate - libm::lgamma(count + 1.0)).exp();
                    stride * chance * gamma_cdf(count * shape, y / scale)
                };
                let counts = counts
                    .take(100_000)
                    .take_while(|&count| count < rate + reach);
                ((-rate).exp() + counts.map(term).sum::<f64>()).clamp(0.0, 1.0)
            }
        }
    }

    /// A Tweedie amount is a Poisson number of gamma ones: their rate, shape and scale.
    fn compound(&self, mean: f64) -> [f64; 3] {
        let (dispersion, above, below) = (
            self.arguments[0],
            self.arguments[1] - 1.0,
            2.0 - self.arguments[1],
        );
        [
            mean.powf(below) / (dispersion * below),
            below / above,
            dispersion * above * mean.powf(above),
        ]
    }

    fn extra_zeros(&self) -> f64 {
        let chance = self.arguments.last().filter(|_| self.form.is_inflated);
        chance.copied().unwrap_or(0.0)
    }

    #[inline]
    fn lifted<R: Evaluated>(&self) -> SmallVec<[R; 3]> {
        self.arguments
            .iter()
            .map(|&argument| R::from(argument))
            .collect()
    }

    #[inline(always)]
    fn kernel_of<R: Evaluated>(&self, value: f64, predictor: R) -> R {
        match self.arguments.is_empty() {
            true => self.form.bare_kernel(value, predictor),
            false => self.form.kernel(value, predictor, &self.lifted()),
        }
    }

    /// The kernel, with two derivatives by the predictor.
    #[inline(always)]
    pub(crate) fn kernel(&self, value: f64, predictor: f64) -> Dual2_64 {
        self.kernel_of(value, Dual2_64::from(predictor).derivative())
    }

    pub(crate) fn third_derivative(&self, value: f64, predictor: f64) -> f64 {
        self.kernel_of(value, Dual3_64::from(predictor).derivative())
            .v3
    }

    /// The derivatives of the kernel and its first two by an `argument`.
    pub(crate) fn kernel_by(&self, argument: usize, value: f64, predictor: f64) -> [f64; 3] {
        let mut arguments = self.lifted::<Dual2<Dual64>>();
        arguments[argument].re.eps = 1.0;
        let kernel = self.form.kernel(
            value,
            Dual2::<Dual64>::from(predictor).derivative(),
            &arguments,
        );
        [kernel.re.eps, kernel.v1.eps, kernel.v2.eps]
    }

    pub(crate) fn constant(&self, value: f64) -> f64 {
        self.form.constant(value, &self.arguments)
    }

    pub(crate) fn constant_by(&self, argument: usize, value: f64) -> f64 {
        let mut arguments: SmallVec<[Dual64; 3]> =
            self.arguments.iter().map(|&own| own.into()).collect();
        arguments[argument].eps = 1.0;
        self.form.constant(value, &arguments).eps
    }

    pub(crate) fn resolution(&self) -> f64 {
        self.form.resolution(&self.arguments)
    }
}

/// Beyond this shape the library's series are cut short or slow, and the cube root of a gamma variable
/// is normal to five digits (Wilson and Hilferty, 1931).
const LARGE_SHAPE: f64 = 2000.0;

fn gamma_cdf(shape: f64, x: f64) -> f64 {
    let variance = (9.0 * shape).recip();
    match x {
        0.0 => 0.0,
        _ if shape > LARGE_SHAPE || x.is_infinite() => {
            normal_cdf(((x / shape).cbrt() - 1.0 + variance) / variance.sqrt())
        }
        _ => checked_gamma_lr(shape, x).unwrap_or(f64::NAN),
    }
}

fn beta_cdf(a: f64, b: f64, x: f64) -> f64 {
    // A beta variable's odds are the ratio of two gamma variables, of which one may be all but constant.
    let (odds, [of_a, of_b]) = (x / (1.0 - x), [a, b].map(|shape| (9.0 * shape).recip()));
    match x {
        0.0 | 1.0 => x,
        _ if a.min(b) > LARGE_SHAPE => {
            let root = (odds * b / a).cbrt();
            normal_cdf((root * (1.0 - of_b) - 1.0 + of_a) / (root * root * of_b + of_a).sqrt())
        }
        _ if b > 1e7 * a.max(1.0) => gamma_cdf(a, odds * b),
        _ if a > 1e7 * b.max(1.0) => 1.0 - gamma_cdf(b, a / odds),
        _ => checked_beta_reg(a, b, x).unwrap_or(f64::NAN),
    }
}
