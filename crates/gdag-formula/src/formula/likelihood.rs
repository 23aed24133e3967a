//! How a response depends on its linear predictor, and how that is fitted.

use gdag::Link;

use super::algebra::Expansion;
use super::parser::parse_expression;
use super::syntax::Syntax;
use super::terms::Terms;
use crate::error::{choices, excerpt};
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Distribution {
    #[default]
    Gaussian,
    Poisson,
    NegativeBinomial,
    Binomial,
    Gamma,
    Beta,
    Tweedie,
    Student,
}

const DISTRIBUTIONS: [(&str, Distribution); 8] = [
    ("gaussian", Distribution::Gaussian),
    ("poisson", Distribution::Poisson),
    ("negative-binomial", Distribution::NegativeBinomial),
    ("binomial", Distribution::Binomial),
    ("gamma", Distribution::Gamma),
    ("beta", Distribution::Beta),
    ("tweedie", Distribution::Tweedie),
    ("student", Distribution::Student),
];

/// What is known of each row's noise.
#[derive(Clone, Debug, Default)]
pub(crate) enum Noise {
    #[default]
    Equal,
    Weights(Syntax),
    KnownSd(Syntax),
}

impl Noise {
    pub fn syntax(&self) -> Option<&Syntax> {
        match self {
            Self::Equal => None,
            Self::Weights(syntax) | Self::KnownSd(syntax) => Some(syntax),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Likelihood {
    /// Each option that was given, with its text.
    pub options: Vec<(String, String)>,
    pub distribution: Distribution,
    pub noise: Noise,
    pub dispersion: Option<Expansion>,
    pub zero_inflation: Option<Expansion>,
    /// Whether a row's response is only a limit that it lies below, and above.
    pub censoring: [Option<Syntax>; 2],
    pub is_laplace: bool,
    link: Option<Link>,
    is_ml: Option<bool>,
}

const OPTIONS: [&str; 10] = [
    "weights",
    "noise_sd",
    "family",
    "link",
    "method",
    "laplace",
    "dispersion",
    "zero_inflation",
    "censored_below",
    "censored_above",
];

impl Likelihood {
    pub fn set(&mut self, option: &str, value: &str) -> Result<()> {
        let terms = || fixed_terms(&parse_expression(value.trim().trim_start_matches('~'))?);
        match option {
            "weights" => self.noise = Noise::Weights(parse_expression(value)?),
            "noise_sd" => self.noise = Noise::KnownSd(parse_expression(value)?),
            "family" => self.distribution = named(option, value, &DISTRIBUTIONS)?,
            "link" => self.link = Some(named(option, value, &Link::NAMED)?),
            "method" => self.is_ml = Some(named(option, value, &[("ml", true), ("reml", false)])?),
            "laplace" => {
                self.is_laplace = named(option, value, &[("true", true), ("false", false)])?
            }
            "dispersion" => self.dispersion = Some(terms()?),
            "zero_inflation" => self.zero_inflation = Some(terms()?),
            "censored_below" => self.censoring[0] = Some(parse_expression(value)?),
            "censored_above" => self.censoring[1] = Some(parse_expression(value)?),
            _ => {
                let (advice, option) = (choices(option, &OPTIONS), excerpt(option));
                return Err(Error::Data(format!(
                    "a formula has no option `{option}`; {advice}"
                )));
            }
        }
        self.options.push((option.into(), value.into()));
        Ok(())
    }

    pub fn link(&self) -> Link {
        self.link.unwrap_or(match self.distribution {
            Distribution::Gaussian | Distribution::Student => Link::Identity,
            Distribution::Binomial | Distribution::Beta => Link::Logit,
            _ => Link::Log,
        })
    }

    /// Whether the fixed effects are maximised over, and not integrated out.
    pub fn is_ml(&self) -> bool {
        self.is_ml
            .unwrap_or(self.distribution != Distribution::Gaussian)
    }

    /// Whether a response that is not censored is its linear predictor plus normal noise.
    pub fn is_normal(&self) -> bool {
        self.distribution == Distribution::Gaussian && self.link() == Link::Identity
    }

    /// The names of the family and the link.
    pub fn names(&self) -> [&'static str; 2] {
        [
            name_of(self.distribution, &DISTRIBUTIONS),
            name_of(self.link(), &Link::NAMED),
        ]
    }

    /// Whether the family was chosen, and is not just the default.
    pub fn is_chosen(&self) -> bool {
        self.options.iter().any(|option| option.0 == "family")
    }

    /// Whether the likelihood is a probability and not a density: of any reading, and of a zero.
    pub fn counts_chances(&self) -> [bool; 2] {
        let are_counts =
            !self.has_dispersion() || self.distribution == Distribution::NegativeBinomial;
        [
            are_counts,
            are_counts
                || self.zero_inflation.is_some()
                || self.distribution == Distribution::Tweedie,
        ]
    }

    pub fn has_dispersion(&self) -> bool {
        !matches!(
            self.distribution,
            Distribution::Poisson | Distribution::Binomial
        )
    }

    /// Whether an effect for each row would be more of the same noise.
    pub fn has_equal_noise(&self) -> bool {
        self.is_normal() && matches!(self.noise, Noise::Equal)
    }

    /// Those of the dispersion and of the zero inflation.
    pub fn covariates(&self) -> impl Iterator<Item = &Syntax> {
        self.dispersion
            .iter()
            .chain(&self.zero_inflation)
            .flat_map(Expansion::used)
    }

    /// The weights or the noise, and the censoring.
    pub fn given(&self) -> impl Iterator<Item = &Syntax> {
        self.noise
            .syntax()
            .into_iter()
            .chain(self.censoring.iter().flatten())
    }

    /// Refuses options that do not go together.
    pub fn check(&self) -> Result<()> {
        use Distribution::*;
        let ([family, link], own) = (self.names(), self.distribution);
        let is_known = matches!(self.noise, Noise::KnownSd(_));
        let is_probability = matches!(self.link(), Link::Logit | Link::Probit | Link::Cloglog);
        let problem = if is_probability
            && matches!(own, Poisson | NegativeBinomial | Gamma | Tweedie)
        {
            format!("the {family} family cannot have the {link} link; use its default")
        } else if is_known && own != Gaussian {
            format!("the {family} family has no known noise sd; remove it, or give weights")
        } else if is_known && self.dispersion.is_some() {
            "a known noise sd leaves no dispersion to estimate; give one or the other".into()
        } else if self.dispersion.is_some() && !self.has_dispersion() {
            format!(
                "the {family} family has no dispersion; for counts that vary more, use `negative-binomial` or a random effect for each row"
            )
        } else if self.zero_inflation.is_some() && matches!(own, Gaussian | Student) {
            format!(
                "the {family} family cannot be zero-inflated; choose a family of counts or amounts"
            )
        } else if self.censoring.iter().any(Option::is_some) && own != Gaussian {
            format!(
                "only the gaussian family can be censored, and not {family}; take logarithms of a skewed response"
            )
        } else {
            return Ok(());
        };
        Err(Error::Data(problem))
    }
}

fn fixed_terms(syntax: &Syntax) -> Result<Expansion> {
    match Terms::new(syntax, &[])? {
        terms if terms.effects.len() + terms.fields.len() + terms.offsets.len() == 0 => {
            Ok(terms.fixed)
        }
        _ => Err(syntax.error("only fixed effects can stand here, as in `~ x + group`")),
    }
}

/// What `name` stands for, in any case and with a dash, underscore or space between its words.
fn named<T: Copy>(what: &str, name: &str, all: &[(&str, T)]) -> Result<T> {
    let plain = |name: &str| name.trim().to_lowercase().replace(['_', ' '], "-");
    let found = all.iter().find(|own| plain(own.0) == plain(name));
    found.map(|own| own.1).ok_or_else(|| {
        let advice = choices(name, &Vec::from_iter(all.iter().map(|own| own.0)));
        Error::Data(format!("there is no {what} `{}`; {advice}", excerpt(name)))
    })
}

fn name_of<T: PartialEq>(value: T, all: &[(&'static str, T)]) -> &'static str {
    all.iter()
        .find(|own| own.1 == value)
        .map_or("", |own| own.0)
}
