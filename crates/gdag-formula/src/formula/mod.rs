//! From the text of a formula to its terms. Nothing here sees the data.

mod algebra;
mod arguments;
mod columns;
mod likelihood;
mod mesh;
mod parser;
mod points;
mod prior;
mod process;
mod settings;
mod syntax;
mod terms;
mod tokens;

use std::fmt;
use std::str::FromStr;

use self::columns::Columns;
use crate::{Error, Result};

pub(crate) use self::algebra::Expansion;
pub(crate) use self::arguments::arithmetic;
pub(crate) use self::columns::folded;
pub(crate) use self::likelihood::{Distribution, Likelihood, Noise};
pub(crate) use self::mesh::{MeshTerm, Scale};
pub(crate) use self::parser::parse_expression;
pub(crate) use self::points::{PointsTerm, SMOOTHNESSES};
pub(crate) use self::prior::{Belief, NamedPrior};
pub(crate) use self::process::{Areal, Axis, Dynamics, Family, PROCESSES, ProcessTerm, Smooth};
pub(crate) use self::syntax::{Kind, Syntax, number_as_in_r};
pub(crate) use self::terms::{EffectsTerm, FieldTerm, Terms};
pub(crate) use self::tokens::is_in_name;

/// A model in R's notation, with lme4's random effects and terms for series and spatial fields.
///
/// # Examples
/// ```
/// use gdag_formula::Formula;
///
/// let formula = Formula::parse("log(y)~x+(x|site)+ar1(day)")?.weights("count")?;
/// assert_eq!(formula.to_string(), "log(y) ~ x + (x | site) + ar1(day)");
/// assert!(formula.uses("day") && formula.uses("count") && !formula.uses("z"));
/// # Ok::<(), gdag_formula::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Formula {
    pub(crate) response: Syntax,
    right: Syntax,
    pub(crate) likelihood: Likelihood,
    pub(crate) priors: Vec<NamedPrior>,
    /// Further expressions whose columns are read.
    kept: Vec<Syntax>,
    columns: Columns,
}

impl Formula {
    /// Reads `response ~ terms`.
    ///
    /// # Errors
    /// [`Error::Formula`], which points at the mistake.
    pub fn parse(text: &str) -> Result<Self> {
        let (response, right) = parser::parse_formula(text)?;
        Ok(Self {
            columns: Columns::new(&[&response], &right, &[])?,
            kept: Vec::new(),
            response,
            right,
            likelihood: Likelihood::default(),
            priors: Vec::new(),
        })
    }

    /// Divides each row's residual variance by a column or an expression, as lme4's `weights` do.
    /// A row of weight zero is predicted. This replaces any [`noise_sd`](Self::noise_sd).
    pub fn weights(self, expression: &str) -> Result<Self> {
        self.set("weights", expression)
    }

    /// Takes each row's noise sd as known, from a column, an expression or a number. There is then
    /// no `residual_sd` to estimate. This replaces any [`weights`](Self::weights).
    pub fn noise_sd(self, expression: &str) -> Result<Self> {
        self.set("noise_sd", expression)
    }

    /// Chooses the response's distribution: `gaussian`, `poisson`, `negative-binomial`, `binomial`,
    /// `gamma`, `beta`, `tweedie` or `student`. See [`Self::set`] for its options.
    pub fn family(self, name: &str) -> Result<Self> {
        self.set("family", name)
    }

    /// Whether the linear predictor is the mean of the response, as the formula writes that.
    pub fn has_identity_link(&self) -> bool {
        self.likelihood.link() == gdag::Link::Identity && self.likelihood.zero_inflation.is_none()
    }

    /// Gives the parameter called `name` a prior, written like `half_normal(2)`. A fixed effect
    /// may have a normal one.
    ///
    /// # Errors
    /// If the prior is malformed. The name is checked once the formula meets its data.
    pub fn prior(mut self, name: &str, prior: &str) -> Result<Self> {
        self.priors
            .push(NamedPrior::new(name.trim(), parse_expression(prior)?)?);
        Ok(self)
    }

    /// Makes a [`Frame`](crate::Frame) read the columns of `expression` too, as
    /// [holding out](crate::Regression::validate) by a column outside the model needs.
    ///
    /// # Errors
    /// If the expression is malformed.
    pub fn keep(mut self, expression: &str) -> Result<Self> {
        self.kept.push(parse_expression(expression)?);
        self.indexed()
    }

    /// Holds the parameter called `name` at `value` in a fit. A [prior](Self::prior) that is a number
    /// does the same.
    ///
    /// # Errors
    /// If the value is not finite. The name is checked once the formula meets its data.
    pub fn hold(self, name: &str, value: f64) -> Result<Self> {
        self.prior(name, &format!("{value:?}"))
    }

    /// Whether it has no priors, but for parameters that are held.
    pub(crate) fn only_holds(&self) -> bool {
        self.priors
            .iter()
            .all(|own| matches!(own.belief, Belief::Known(_)))
    }

    /// Whether the model may need the column called `column`. No other needs to be in its frame.
    pub fn uses(&self, column: &str) -> bool {
        self.columns.role(column).is_some()
    }

    /// Whether a row to predict must have the column called `column`.
    pub fn predictor_needs(&self, column: &str) -> bool {
        self.columns
            .role(column)
            .is_some_and(|role| role.is_predictor)
    }

    /// Whether the column called `column` may matter to a row to predict, if that has it.
    pub fn new_rows_need(&self, column: &str) -> bool {
        let is_named = |syntax: &Syntax| {
            syntax
                .names()
                .iter()
                .any(|name| folded(name) == folded(column))
        };
        self.predictor_needs(column)
            || self
                .likelihood
                .noise
                .syntax()
                .into_iter()
                .chain(self.likelihood.covariates())
                .chain(&self.kept)
                .any(is_named)
    }

    /// Whether the spelling of the cells of `column` matters.
    pub(crate) fn labels(&self, column: &str) -> bool {
        self.columns.role(column).is_some_and(|role| role.is_label)
    }

    /// Everything that may be the name of a column.
    pub(crate) fn names(&self) -> Vec<&str> {
        let all = self
            .given()
            .into_iter()
            .chain([&self.right])
            .chain(self.likelihood.covariates());
        let mut names = Vec::from_iter(all.flat_map(Syntax::names));
        names.sort_unstable();
        names.dedup();
        names
    }

    /// The terms, for a frame with these `columns`.
    pub(crate) fn terms<'a>(&self, columns: impl Iterator<Item = &'a str>) -> Result<Terms> {
        // A column without a name holds the row names of R or pandas.
        let mut others: Vec<_> = columns.filter(|column| !column.is_empty()).collect();
        for name in self.given().into_iter().flat_map(Syntax::names) {
            let exact = others.iter().position(|other| *other == name);
            let alike = || {
                others
                    .iter()
                    .position(|other| folded(other) == folded(name))
            };
            if let Some(position) = exact.or_else(alike) {
                others.remove(position);
            }
        }
        Terms::new(&self.right, &others)
    }

    /// The response and what is known of its noise.
    fn given(&self) -> Vec<&Syntax> {
        Vec::from_iter([&self.response].into_iter().chain(self.likelihood.given()))
    }

    /// The successes and the failures of `cbind`, or else the response.
    pub(crate) fn response_parts(&self) -> Result<Vec<&Syntax>> {
        match (self.response.function(), self.likelihood.distribution) {
            (Some("cbind"), Distribution::Binomial) => Ok(self
                .response
                .arguments(["successes", "failures"], [])?
                .0
                .into()),
            (Some("cbind"), _) => Err(self
                .response
                .error("successes and failures need the binomial family; add `--family binomial`")),
            _ => Ok(vec![&self.response]),
        }
    }

    fn indexed(mut self) -> Result<Self> {
        let given = Vec::from_iter(self.given().into_iter().chain(self.likelihood.covariates()));
        self.columns = Columns::new(&given, &self.right, &self.kept)?;
        Ok(self)
    }
}

impl FromStr for Formula {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text)
    }
}

impl fmt::Display for Formula {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ~ {}", self.response, self.right)
    }
}
