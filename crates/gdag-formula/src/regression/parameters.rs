//! Parameters: their names, priors and starting values, and what is reported of them.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use gdag::{Model, Parameter, Prior, Sd};

use super::FixedEffect;
use crate::error::choices;
use crate::formula::{Belief, NamedPrior, is_in_name};
use crate::{Error, Formula, Result};

/// The name of the parameter that scales the noise.
pub(crate) const RESIDUAL_SD: &str = "residual_sd";

/// A standard deviation's default prior is half normal, with so many times its natural scale.
pub(super) const PRIOR_WIDTH: f64 = 2.5;

/// The scale on which an estimate is nearly normal.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Link {
    Identity,
    Log,
    Logit,
    Fisher,
}

type Translation = Arc<dyn Fn(&Model, &[f64]) -> Result<Vec<f64>> + Send + Sync>;

/// What is reported of some of the model's parameters.
#[derive(Clone)]
pub(crate) struct Report {
    pub inputs: Vec<Parameter>,
    pub outputs: Vec<(String, Link)>,
    /// From the values of all the model's parameters to the outputs.
    pub translate: Translation,
}

impl fmt::Debug for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.outputs.fmt(f)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Parameters {
    pub reports: Vec<Report>,
    /// Whether the user gave any of them a prior.
    pub have_priors: bool,
    /// Those that the user holds at a value.
    pub holds: Vec<(Parameter, f64)>,
    /// The terms with flat starts that no fixed effect takes over, which change what the likelihood
    /// is a density of.
    pub flat_terms: BTreeSet<String>,
    /// The highest order of an autoregression.
    pub longest_memory: usize,
    /// A parameter, the values at which it deserves a note, and the note.
    cautions: Vec<(Parameter, Range<f64>, String)>,
    names: Vec<String>,
    guesses: Vec<f64>,
    /// The user's priors that no parameter has taken yet.
    priors: Vec<NamedPrior>,
}

impl Parameters {
    pub(super) fn new(formula: &Formula) -> Self {
        Self {
            reports: Vec::new(),
            have_priors: false,
            holds: Vec::new(),
            longest_memory: 0,
            flat_terms: BTreeSet::new(),
            cautions: Vec::new(),
            names: Vec::new(),
            guesses: Vec::new(),
            priors: formula.priors.clone(),
        }
    }

    /// `parts` joined into a name that needs no quotes, and that no parameter has yet.
    pub(super) fn name(&self, parts: &[&str]) -> String {
        let is_plain = |c: char| is_in_name(c) || c == ':';
        let words = parts.iter().flat_map(|part| part.split(|c| !is_plain(c)));
        let name = Vec::from_iter(words.filter(|word| !word.is_empty()))
            .join("_")
            .replace("_:", ":");
        let numbered = (2..).map(|number| format!("{name}_{number}"));
        let mut candidates = [name.clone()].into_iter().chain(numbered);
        candidates
            .find(|candidate| candidate != RESIDUAL_SD && !self.names.contains(candidate))
            .unwrap_or(name)
    }

    pub(super) fn has_prior(&self, name: &str) -> bool {
        self.priors.iter().any(|prior| prior.name == name)
    }

    /// The last prior that was given for `name`, which may be changed before it is taken.
    pub(super) fn prior_of(&mut self, name: &str) -> Option<&mut NamedPrior> {
        self.priors.iter_mut().rfind(|prior| prior.name == name)
    }

    pub(super) fn is_to_be_held(&self, name: &str) -> bool {
        (self.priors.iter()).any(|own| own.name == name && matches!(own.belief, Belief::Known(_)))
    }

    /// Declares a standard deviation of about `scale` at most.
    pub(super) fn sd(&mut self, model: &mut Model, name: &str, scale: f64) -> Result<Parameter> {
        self.declare(model, name, Prior::half_normal(PRIOR_WIDTH * scale))
    }

    pub(super) fn correlation(&mut self, model: &mut Model, name: &str) -> Result<Parameter> {
        self.declare(model, name, Prior::uniform(-1.0, 1.0))
    }

    /// Declares a parameter with the user's prior, which must lie within the `default`'s support.
    pub(super) fn declare(
        &mut self,
        model: &mut Model,
        name: &str,
        default: Prior,
    ) -> Result<Parameter> {
        let (lower, upper) = default.support().bounds();
        let mut held = None;
        let prior = match self.take_prior(name).map(|own| (own.belief, own.syntax)) {
            Some((Belief::Known(value), syntax)) => {
                if !default.contains(value) {
                    return Err(syntax.error(format!("`{name}` lies between {lower} and {upper}")));
                }
                held = Some(value);
                default
            }
            Some((Belief::Prior(prior), syntax)) => {
                let (least, most) = prior.support().bounds();
                if least < lower || most > upper {
                    return Err(syntax.error(format!(
                        "`{name}` lies between {lower} and {upper}, so its prior must too; \
                         the default is {default}"
                    )));
                }
                self.have_priors = true;
                prior
            }
            None => default,
        };
        self.guesses.push(prior.centre());
        self.names.push(name.into());
        let parameter = model.parameter(name, prior);
        self.holds.extend(held.map(|value| (parameter, value)));
        Ok(parameter)
    }

    pub fn is_held(&self, name: &str) -> bool {
        self.holds
            .iter()
            .any(|(parameter, _)| self.names[parameter.index()] == name)
    }

    /// Sets where fits and chains start. The search for the highest maximum also takes this for the
    /// parameter's natural size.
    pub(super) fn guess(&mut self, parameter: Parameter, guess: f64) {
        self.guesses[parameter.index()] = guess;
    }

    /// Notes that `parameter` "is" this `state` if its estimate exceeds `limit`.
    pub(super) fn caution(&mut self, parameter: Parameter, limit: f64, state: &str) {
        self.caution_within(parameter, limit..f64::INFINITY, state);
    }

    /// The same if its estimate is among these `values`.
    pub(super) fn caution_within(&mut self, parameter: Parameter, values: Range<f64>, state: &str) {
        let note = format!("`{}` is {state}", self.names[parameter.index()]);
        self.cautions.push((parameter, values, note));
    }

    /// The notes that the parameters deserve at these `values`.
    pub fn cautions_at(&self, values: &[f64]) -> impl Iterator<Item = String> {
        let applies = |caution: &&(Parameter, Range<f64>, String)| {
            caution.1.contains(&values[caution.0.index()])
        };
        self.cautions
            .iter()
            .filter(applies)
            .map(|caution| caution.2.clone())
    }

    /// Reports `parameter` as it is.
    pub(super) fn report(&mut self, parameter: Parameter, link: Link) {
        let output = (self.names[parameter.index()].clone(), link);
        self.report_as(vec![parameter], vec![output], move |_, values| {
            Ok(vec![values[parameter.index()]])
        });
    }

    pub(super) fn report_as(
        &mut self,
        inputs: Vec<Parameter>,
        outputs: Vec<(String, Link)>,
        translate: impl Fn(&Model, &[f64]) -> Result<Vec<f64>> + Send + Sync + 'static,
    ) {
        let translate = Arc::new(translate);
        self.reports.push(Report {
            inputs,
            outputs,
            translate,
        });
    }

    /// Gives the remaining priors to the `fixed` effects, and moves the model to the best guess.
    pub(super) fn finish(&mut self, model: &mut Model, fixed: &[FixedEffect]) -> Result<()> {
        for effect in fixed {
            if let Some(prior) = self.take_prior(&effect.name) {
                let (mean, sd) = prior.as_normal()?;
                model.observe(mean, &effect.value, Sd(sd));
            }
        }
        if let Some(NamedPrior { name, .. }) = self.priors.first() {
            let known: Vec<_> = self
                .names
                .iter()
                .chain(fixed.iter().map(|effect| &effect.name))
                .collect();
            let advice = choices(name, &known);
            return Err(Error::Data(format!(
                "no parameter `{name}` takes a prior; {advice}"
            )));
        }
        Ok(self.start(model)?)
    }

    /// Moves `model` to the guesses, as far as the priors allow.
    fn start(&self, model: &mut Model) -> gdag::Result<()> {
        for parameter in model.parameters().collect::<Vec<_>>() {
            let (prior, guess) = (
                model.parameter_prior(parameter)?,
                self.guesses[parameter.index()],
            );
            let is_inside = prior.support().unconstrain(guess).is_finite();
            model.set(parameter, if is_inside { guess } else { prior.centre() })?;
        }
        Ok(())
    }

    pub fn reported(&self) -> impl Iterator<Item = (&str, Link)> {
        let outputs = self.reports.iter().flat_map(|report| &report.outputs);
        outputs.map(|(name, link)| (name.as_str(), *link))
    }

    pub fn reported_at(&self, model: &Model, values: &[f64]) -> Result<Vec<f64>> {
        if values.len() != self.names.len() {
            let (expected, found) = (self.names.len(), values.len());
            return Err(Error::Data(format!(
                "the model has {expected} parameters, not {found}"
            )));
        }
        let outputs = self
            .reports
            .iter()
            .map(|report| (report.translate)(model, values));
        Ok(outputs.collect::<Result<Vec<_>>>()?.concat())
    }

    /// The last prior that was given for `name`.
    fn take_prior(&mut self, name: &str) -> Option<NamedPrior> {
        self.priors
            .extract_if(.., |prior| prior.name == name)
            .last()
    }
}
