//! The result of a fit.

mod record;

use std::fmt;
use std::ops::Index;

use gdag_infer::{Convergence, LowerMaximum, Maximum, Standing};
use serde::ser::SerializeStruct;
use serde::{Deserialize, Serialize, Serializer};

use super::visits::Neighbourhood;
use crate::{Adequacy, Label, Model, Node, Parameter, Result, WarmStart};

pub use self::record::EstimatesRecord;

/// A lower maximum may hold some of the posterior unless it falls short by more than this, or is not
/// among so many.
const LARGEST_SHORTFALL: f64 = 12.0;
const MOST_MAXIMA: usize = 8;

/// No more observations than this are named in a table.
const MOST_NAMED: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Target {
    Likelihood,
    Posterior,
}

/// The result of a [`Fit`](crate::Fit). Index it by a parameter for its estimate, or print it for
/// a table.
///
/// It serialises with each parameter under its name, as in
/// `{"parameters": {"sigma": {"estimate": 2.0, "standard_error": 1.0, "standing": "interior"}}, …}`.
/// [`Model::parameter_named`] finds the parameter again in a model that was built anew.
#[derive(Clone, Debug)]
pub struct Estimates {
    target: Target,
    parameters: Vec<Parameter>,
    names: Vec<String>,
    maximum: Maximum,
    log_marginal_likelihood: f64,
    exact: Vec<Node>,
    exact_labels: Vec<Label>,
    pub(super) adequacy: Option<Adequacy>,
    pub(super) start: WarmStart,
    pub(super) neighbourhood: Option<Neighbourhood>,
}

impl Estimates {
    pub(super) fn new(
        model: &Model,
        target: Target,
        maximum: Maximum,
        log_prior: f64,
        exact: Vec<Node>,
    ) -> Result<Self> {
        let names = model
            .parameters()
            .map(|own| model.parameter_name(own).map(String::from));
        let label = |node: &Node| model.label(node.index() as u32);
        Ok(Self {
            log_marginal_likelihood: maximum.log_density - log_prior,
            parameters: model.parameters().collect(),
            exact_labels: exact.iter().take(MOST_NAMED).map(label).collect(),
            adequacy: None,
            start: WarmStart::default(),
            neighbourhood: None,
            names: names.collect::<Result<_>>()?,
            target,
            maximum,
            exact,
        })
    }

    /// The values from which to look for the modes that hold most of the posterior's mass.
    pub(crate) fn starts<'a>(&'a self, model: &'a Model) -> impl Iterator<Item = &'a [f64]> {
        // A search that found no maximum may have ended where no climb can start.
        let highest = if self.converged() {
            self.values()
        } else {
            &model.parameter_values
        };
        let lower = self
            .lower_maxima()
            .iter()
            .filter(|lower| lower.shortfall < LARGEST_SHORTFALL);
        [highest]
            .into_iter()
            .chain(lower.map(|lower| &lower.values[..]))
            .take(MOST_MAXIMA)
    }

    /// The estimates in the order of [`Model::parameters`], ready for
    /// [`Solver::posterior_at`](crate::Solver::posterior_at).
    pub fn values(&self) -> &[f64] {
        &self.maximum.values
    }

    /// The estimate of `parameter`, or `None` if it belongs to another model.
    pub fn get(&self, parameter: Parameter) -> Option<f64> {
        Some(self.maximum.values[self.position(parameter)?])
    }

    /// Whether `parameter` ended inside its support, on a bound or undetermined. `None` if it
    /// belongs to another model.
    pub fn standing(&self, parameter: Parameter) -> Option<Standing> {
        Some(self.maximum.standings[self.position(parameter)?])
    }

    /// The standard error from the curvature at the maximum. There is none on a bound, where the
    /// curvature is singular, if the fit did not converge, or if none was
    /// [wanted](crate::Fit::standard_errors).
    pub fn standard_error(&self, parameter: Parameter) -> Option<f64> {
        self.maximum.standard_error(self.position(parameter)?)
    }

    /// The standard error of a function of the parameters that has this `gradient`, by the delta
    /// method. A function can be determined although some of its parameters are not, as the total
    /// of two variances that the data cannot tell apart.
    ///
    /// # Errors
    /// What stands in the way: the function is undetermined, or tied to a parameter on a bound.
    pub fn standard_error_of(&self, gradient: &[f64]) -> std::result::Result<f64, Standing> {
        self.maximum.standard_error_of(gradient)
    }

    /// The covariance of two estimates that have standard errors, with any parameter on a bound
    /// held there.
    pub fn covariance(&self, first: Parameter, second: Parameter) -> Option<f64> {
        self.maximum
            .covariance(self.position(first)?, self.position(second)?)
    }

    /// The covariance matrix of all the estimates, by rows, in the directions that the data
    /// determine. It is empty if there are no standard errors.
    pub fn covariance_matrix(&self) -> &[Vec<f64>] {
        self.maximum.pseudo_inverse()
    }

    /// The log marginal likelihood at the estimates, without the parameters' priors.
    pub fn log_marginal_likelihood(&self) -> f64 {
        self.log_marginal_likelihood
    }

    /// For a model with [families](crate::Family), how it was approximated and how well.
    pub fn approximation(&self) -> Option<Adequacy> {
        self.adequacy
    }

    /// A start for [`Solver::posterior_from`](crate::Solver::posterior_from) near the estimates.
    pub fn warm_start(&self) -> &WarmStart {
        &self.start
    }

    /// Whether the estimates are a maximum. If not, they are only the best point found.
    pub fn converged(&self) -> bool {
        self.maximum.convergence == Convergence::Converged
    }

    /// Why the search ended.
    pub fn convergence(&self) -> Convergence {
        self.maximum.convergence
    }

    /// The other local maxima that the search met, highest first. If the first is
    /// [nearly as high](LowerMaximum::is_nearly_as_high), the data have two explanations, and the
    /// standard errors describe only one.
    pub fn lower_maxima(&self) -> &[LowerMaximum] {
        &self.maximum.lower_maxima
    }

    /// If the likelihood is [unbounded](Convergence::Unbounded), the observations that make it so.
    /// The model predicts each of them from the others without error, as it does two equal readings
    /// of one quantity.
    pub fn exact_observations(&self) -> &[Node] {
        &self.exact
    }

    /// How often the likelihood was evaluated, with its gradient or without.
    pub fn evaluations(&self) -> usize {
        self.maximum.evaluations
    }

    /// Makes the estimates the current values of `model`.
    ///
    /// # Errors
    /// [`Error::ForeignHandle`](crate::Error::ForeignHandle) unless `model` is the one that was fitted, or a copy of it.
    pub fn assign_to(&self, model: &mut Model) -> Result<()> {
        let mut estimates = self.parameters.iter().zip(self.values());
        estimates.try_for_each(|(&parameter, &value)| model.set(parameter, value))
    }

    fn position(&self, parameter: Parameter) -> Option<usize> {
        let own = self.parameters.get(parameter.index())?;
        (*own == parameter).then_some(parameter.index())
    }
}

impl Index<Parameter> for Estimates {
    type Output = f64;

    /// # Panics
    /// If `parameter` belongs to another model. [`Estimates::get`] does not.
    fn index(&self, parameter: Parameter) -> &f64 {
        let position = self.position(parameter);
        &self.maximum.values[position.expect("the parameter belongs to another model")]
    }
}

impl fmt::Display for Estimates {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let title = match self.target {
            Target::Likelihood => "Maximum likelihood",
            Target::Posterior => "Posterior mode",
        };
        let (convergence, evaluations) = (self.convergence(), self.evaluations());
        writeln!(f, "{title}: {convergence} after {evaluations} evaluations")?;
        let widths = self.names.iter().map(|name| name.chars().count());
        let width = widths.fold("parameter".len(), usize::max);
        writeln!(
            f,
            "{:width$}  {:>12}  standard error",
            "parameter", "estimate"
        )?;
        for (index, name) in self.names.iter().enumerate() {
            let estimate = significant(self.maximum.values[index], 6);
            let error = match self.maximum.standard_error(index) {
                Some(error) => significant(error, 3),
                None => self.maximum.standings[index].to_string(),
            };
            writeln!(f, "{name:width$}  {estimate:>12}  {error}")?;
        }
        write!(
            f,
            "Log marginal likelihood: {:.4}",
            self.log_marginal_likelihood
        )?;
        if let Some(adequacy) = self.adequacy {
            write!(f, "\n{adequacy}")?;
        }
        if let Some(second) = self
            .lower_maxima()
            .first()
            .filter(|own| own.is_nearly_as_high())
        {
            let named = self.names.iter().zip(&second.values);
            let named = Vec::from_iter(
                named.map(|(name, &value)| format!("{name} = {}", significant(value, 3))),
            );
            write!(
                f,
                "\nA second maximum is only {:.3} lower, at {}",
                second.shortfall,
                named.join(", ")
            )?;
        }
        if !self.exact.is_empty() {
            let labels = Vec::from_iter(self.exact_labels.iter().map(Label::to_string)).join(", ");
            write!(
                f,
                "\n{} observations are fitted exactly, among them {labels}",
                self.exact.len()
            )?;
        }
        Ok(())
    }
}

/// Serialises as a map from the names to the items.
struct ByName<'a, T>(&'a [String], Vec<T>);

impl<T: Serialize> Serialize for ByName<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().zip(&self.1))
    }
}

#[derive(Serialize)]
struct Entry {
    estimate: f64,
    standard_error: Option<f64>,
    standing: Standing,
}

#[derive(Serialize)]
struct LowerEntry<'a> {
    shortfall: f64,
    parameters: ByName<'a, f64>,
}

impl Serialize for Estimates {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        let entries = (0..self.names.len()).map(|index| Entry {
            estimate: self.maximum.values[index],
            standard_error: self.maximum.standard_error(index),
            standing: self.maximum.standings[index],
        });
        let lower = self.lower_maxima().iter().map(|lower| LowerEntry {
            shortfall: lower.shortfall,
            parameters: ByName(&self.names, lower.values.clone()),
        });
        let mut object = serializer.serialize_struct("Estimates", 7)?;
        object.serialize_field("maximised", &self.target)?;
        object.serialize_field("convergence", &self.convergence())?;
        object.serialize_field("log_marginal_likelihood", &self.log_marginal_likelihood)?;
        object.serialize_field("evaluations", &self.evaluations())?;
        object.serialize_field("parameters", &ByName(&self.names, entries.collect()))?;
        object.serialize_field("lower_maxima", &Vec::from_iter(lower))?;
        object.serialize_field("approximation", &self.adequacy)?;
        object.end()
    }
}

/// `number` to so many significant digits, with an exponent only if it is large or small.
fn significant(number: f64, digits: usize) -> String {
    let exponent = number.abs().log10().floor();
    if (-4.0..6.0).contains(&exponent) {
        let decimals = (digits as f64 - 1.0 - exponent).max(0.0) as usize;
        format!("{number:.decimals$}")
    } else {
        format!("{number:.*e}", digits - 1)
    }
}
