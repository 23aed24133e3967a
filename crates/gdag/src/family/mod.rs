//! Likelihoods other than the normal one, each a function of an observation's linear predictor.

mod densities;
mod link;
mod real;
mod response;

use std::fmt;
use std::sync::Arc;

use smallvec::SmallVec;

pub use link::Link;
pub use real::{Density, Real};
pub use response::Response;

use crate::Coefficient;
use real::AnyDensity;

/// The distribution of an observation given its linear predictor, for
/// [`Model::observe_with`](crate::Model::observe_with).
///
/// Each argument is a number, a parameter or a [derived](crate::Model::derive) value, and may differ
/// from one observation to the next. Below, `μ` is the inverse link of the predictor.
#[derive(Clone, Debug)]
pub struct Family {
    pub(crate) form: Form,
    /// The last is the chance of an extra zero, if there is one.
    pub(crate) arguments: SmallVec<[Coefficient; 3]>,
}

/// All of a family but its arguments.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Form {
    kind: Kind,
    link: Link,
    is_inflated: bool,
    weight: f64,
}

#[derive(Clone, Debug, PartialEq)]
enum Kind {
    Poisson,
    NegativeBinomial,
    Binomial { trials: f64 },
    Gamma,
    Beta,
    Tweedie,
    Student,
    Normal,
    CensoredBelow,
    CensoredAbove,
    Custom(Custom),
}

#[derive(Clone)]
struct Custom(Arc<dyn AnyDensity>);

impl PartialEq for Custom {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for Custom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

impl Family {
    fn new(kind: Kind, link: Link, arguments: &[Coefficient]) -> Self {
        Self {
            form: Form {
                kind,
                link,
                is_inflated: false,
                weight: 1.0,
            },
            arguments: arguments.into(),
        }
    }

    /// Counts with the mean and the variance `μ`. The link is the logarithm.
    pub fn poisson() -> Self {
        Self::new(Kind::Poisson, Link::Log, &[])
    }

    /// Counts with the variance `μ + μ²/size`. The link is the logarithm.
    pub fn negative_binomial(size: impl Into<Coefficient>) -> Self {
        Self::new(Kind::NegativeBinomial, Link::Log, &[size.into()])
    }

    /// The successes in so many `trials`, each with the chance `μ`. The link is the logit.
    pub fn binomial(trials: f64) -> Self {
        Self::new(Kind::Binomial { trials }, Link::Logit, &[])
    }

    /// Positive amounts with the variance `μ²/shape`. The link is the logarithm.
    pub fn gamma(shape: impl Into<Coefficient>) -> Self {
        Self::new(Kind::Gamma, Link::Log, &[shape.into()])
    }

    /// Proportions with the variance `μ (1 − μ)/(1 + precision)`. The link is the logit.
    pub fn beta(precision: impl Into<Coefficient>) -> Self {
        Self::new(Kind::Beta, Link::Logit, &[precision.into()])
    }

    /// Amounts that may be zero, with the variance `dispersion × μ^power`, for a power between 1 and
    /// 2. The link is the logarithm.
    pub fn tweedie(dispersion: impl Into<Coefficient>, power: impl Into<Coefficient>) -> Self {
        Self::new(Kind::Tweedie, Link::Log, &[dispersion.into(), power.into()])
    }

    /// `μ` plus `scale` times Student's t with so many `degrees` of freedom.
    pub fn student(scale: impl Into<Coefficient>, degrees: impl Into<Coefficient>) -> Self {
        Self::new(
            Kind::Student,
            Link::Identity,
            &[scale.into(), degrees.into()],
        )
    }

    /// Normal readings, for use with another [link](Self::link) than the identity.
    pub fn normal(sd: impl Into<Coefficient>) -> Self {
        Self::new(Kind::Normal, Link::Identity, &[sd.into()])
    }

    /// A normal reading that is only known to lie below the observed value, such as a detection limit.
    pub fn censored_below(sd: impl Into<Coefficient>) -> Self {
        Self::new(Kind::CensoredBelow, Link::Identity, &[sd.into()])
    }

    /// A normal reading that is only known to lie above the observed value.
    pub fn censored_above(sd: impl Into<Coefficient>) -> Self {
        Self::new(Kind::CensoredAbove, Link::Identity, &[sd.into()])
    }

    /// A family of one's own. Its `density` is given the predictor itself, whatever the link.
    pub fn custom(density: impl Density, arguments: &[Coefficient]) -> Self {
        Self::new(
            Kind::Custom(Custom(Arc::new(density))),
            Link::Identity,
            arguments,
        )
    }

    /// The same family with another link.
    #[must_use]
    pub fn link(mut self, link: Link) -> Self {
        self.form.link = link;
        self
    }

    /// The same family, but with this `probability` the value is 0 whatever the predictor.
    #[must_use]
    pub fn zero_inflated(mut self, probability: impl Into<Coefficient>) -> Self {
        if std::mem::replace(&mut self.form.is_inflated, true) {
            self.arguments.pop();
        }
        self.arguments.push(probability.into());
        self
    }

    /// The same family with its log density multiplied by `weight`, as for so many equal observations.
    #[must_use]
    pub fn weighted(mut self, weight: f64) -> Self {
        self.form.weight = weight;
        self
    }

    /// Says what is wrong with observing `value`, if anything is.
    ///
    /// ```
    /// let problem = gdag::Family::poisson().check(2.5).unwrap_err();
    /// assert_eq!(problem, "has the value 2.5; expected a count, which is a whole number from 0");
    /// ```
    pub fn check(&self, value: f64) -> Result<(), String> {
        self.form.check(value)
    }
}

impl Form {
    pub fn check(&self, value: f64) -> Result<(), String> {
        let is_count = |number: f64| number >= 0.0 && number.fract() == 0.0;
        let is_extra_zero = self.is_inflated && value == 0.0;
        if !(self.weight > 0.0 && self.weight.is_finite()) {
            return Err(format!(
                "has the weight {}; expected a positive number",
                self.weight
            ));
        }
        let expected = match &self.kind {
            _ if !value.is_finite() => "a finite number",
            &Kind::Binomial { trials } if !is_count(trials) => {
                return Err(format!(
                    "has {trials} trials; expected a whole number from 0"
                ));
            }
            &Kind::Binomial { trials } if value > trials => {
                return Err(format!(
                    "has more successes than trials: {value} of {trials}"
                ));
            }
            Kind::Poisson | Kind::NegativeBinomial | Kind::Binomial { .. } if !is_count(value) => {
                "a count, which is a whole number from 0"
            }
            Kind::Gamma if value <= 0.0 && !is_extra_zero => {
                "a positive amount; for zeros, use Tweedie's family or zero inflation"
            }
            Kind::Beta if (value <= 0.0 || value >= 1.0) && !is_extra_zero => {
                "a proportion strictly between 0 and 1; for zeros, use zero inflation"
            }
            Kind::Tweedie if value < 0.0 => "an amount of 0 or more",
            Kind::Custom(custom) if !is_extra_zero => return custom.0.check(value),
            _ => return Ok(()),
        };
        Err(format!("has the value {value}; expected {expected}"))
    }

    /// Says which of these values of the arguments is out of its range, if any.
    pub fn check_arguments(&self, arguments: &[f64]) -> Result<(), String> {
        let names: &[&str] = match self.kind {
            Kind::Poisson | Kind::Binomial { .. } | Kind::Custom(_) => &[],
            Kind::NegativeBinomial => &["size"],
            Kind::Gamma => &["shape"],
            Kind::Beta => &["precision"],
            Kind::Tweedie => &["dispersion", "power"],
            Kind::Student => &["scale", "degrees of freedom"],
            Kind::Normal | Kind::CensoredBelow | Kind::CensoredAbove => &["standard deviation"],
        };
        for (index, &value) in arguments.iter().enumerate() {
            let (name, is_valid, expected) = match names.get(index) {
                Some(&"power") => ("power", value > 1.0 && value < 2.0, "one between 1 and 2"),
                Some(&name) => (
                    name,
                    value > 0.0 && value.is_normal(),
                    "a positive, finite number",
                ),
                None if self.is_inflated && index + 1 == arguments.len() => (
                    "chance of an extra zero",
                    (0.0..1.0).contains(&value),
                    "one from 0 to below 1",
                ),
                None => ("argument", value.is_finite(), "a finite number"),
            };
            if !is_valid {
                return Err(format!("has the {name} {value}; expected {expected}"));
            }
        }
        Ok(())
    }
}

impl fmt::Display for Form {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let inflation = if self.is_inflated {
            "zero-inflated "
        } else {
            ""
        };
        write!(f, "{inflation}{:?}, {:?} link", self.kind, self.link)
    }
}
