//! The steps from a formula and its observed rows to a model.

use gdag::Model;

use super::collapsed::Collapsed;
use super::dependences::Dependences;
use super::fields::PlannedField;
use super::fixed::FixedPart;
use super::moments::Moments;
use super::response::Response;
use super::{Component, Parameters, Predictors, Regression};
use crate::design::{Basis, Design, Redundancy, Vector};
use crate::error::listed;
use crate::formula::Terms;
use crate::{Error, Formula, Frame, Result};

/// What the terms share as they are added.
pub(super) struct Builder<'a> {
    /// The observed rows.
    pub frame: &'a Frame,
    pub has_equal_noise: bool,
    pub model: Model,
    pub parameters: Parameters,
    pub moments: Moments<'a>,
    pub notes: Vec<String>,
}

/// The regression of the rows of `data` that are observed. It knows no other yet.
pub(super) fn build(formula: &Formula, whole: &Frame, data: &Frame) -> Result<Regression> {
    let (terms, likelihood) = (formula.terms(data.names())?, &formula.likelihood);
    likelihood.check()?;
    let response = Response::new(formula, &terms, data)?;
    let (frame, mut notes) = (&response.frame, Vec::from_iter(response.note(formula)));
    let design = Design::new(&terms.fixed, frame, &mut notes)?;
    let mut basis = Basis::new(design, response.adjusted.clone())?;
    let exact = "the fixed effects fit every response exactly, which leaves no noise to estimate";
    let (least_squares, residuals) = match basis.least_squares.take() {
        None if likelihood.has_dispersion() => return Err(formula.response.error(exact)),
        found => found.unwrap_or_else(|| (Vector::default(), response.adjusted.clone())),
    };
    let aliased = basis.aliased();
    if !aliased.is_empty() {
        let names = listed(&aliased);
        notes.push(format!("Dropped as aliased with earlier effects: {names}."));
    }

    let mut builder = Builder {
        frame,
        has_equal_noise: likelihood.has_equal_noise(),
        model: Model::new(),
        parameters: Parameters::new(formula),
        moments: Moments::new(&residuals, response.spread),
        notes,
    };
    let (components, dependences) =
        builder.add_components(&terms, &basis, likelihood.has_dispersion())?;
    // Priors may settle what the data leave open.
    if formula.priors.is_empty() {
        (components.iter()).try_for_each(|own| check_distinct(own, &basis))?;
    }
    let collapsed = Collapsed::begin(formula, &terms, &basis, &least_squares, frame.len());
    let (fixed, fixed_effects) =
        FixedPart::new(&mut builder.model, basis, &least_squares, frame.len());
    let predictors = Predictors {
        known: response.less(&residuals),
        fixed,
        components,
    };
    let observations = builder.observe(likelihood, &response, &predictors, &residuals)?;
    builder
        .parameters
        .finish(&mut builder.model, &fixed_effects)?;
    let mut regression = Regression {
        collapsed: None,
        formula: formula.clone(),
        frame: whole.clone(),
        model: builder.model,
        parameters: builder.parameters,
        notes: builder.notes,
        observed: response.frame,
        observed_rows: response.rows,
        labels: response.labels,
        response: Vec::new(),
        unobserved: Vec::new(),
        terms,
        aliased,
        predictors,
        fixed_effects,
        dependences,
        observations,
    };
    if let Some(collapsed) = collapsed {
        regression.collapsed = collapsed.finish(&regression, &response.readings, &residuals)?;
    }
    let note = "The estimates and the likelihood come from conditioning each reading on its nearest earlier ones.";
    regression
        .notes
        .extend(regression.collapsed.as_ref().map(|_| note.into()));
    Ok(regression)
}

/// Refuses a random term that the fixed effects span. The likelihood is then flat in its variance,
/// and the fixed effects' standard errors would be arbitrary.
fn check_distinct(component: &Component, basis: &Basis) -> Result<()> {
    for (coefficient, draw) in component.draws(basis.columns.len()) {
        if !Redundancy::new(basis, &[&draw])?.pins.is_empty() {
            let name = component.name();
            let term = coefficient.map_or(format!("`{name}`"), |coefficient| {
                format!("the `{coefficient}` of each `{name}`")
            });
            return Err(Error::Data(format!(
                "the fixed effects already fit {term} freely, which leaves nothing to estimate its \
                 variance; remove the random term, or the fixed effects that repeat it"
            )));
        }
    }
    Ok(())
}

impl Builder<'_> {
    fn add_components(
        &mut self,
        terms: &Terms,
        basis: &Basis,
        has_noise: bool,
    ) -> Result<(Vec<Component>, Dependences)> {
        let effects = terms.effects.iter().map(|term| self.add_effects(term));
        let mut components = effects.collect::<Result<Vec<_>>>()?;
        let planned = terms.fields.iter().map(|term| self.plan_field(term));
        let planned = planned.collect::<Result<Vec<_>>>()?;
        // Of starts that repeat each other the last is pinned, which is the last term's first.
        let mut starts = Vec::new();
        for (component, own) in (components.len()..).zip(planned.iter().map(PlannedField::starts)) {
            starts.extend(own.into_iter().rev().map(|start| (component, start)));
        }
        let in_rows = Vec::from_iter(starts.iter().map(|(_, start)| &start.rows));
        let redundancy = Redundancy::new(basis, &in_rows)?;
        let flat = basis.columns.len() + starts.len() - redundancy.pins.len();
        if flat >= self.frame.len()
            && (has_noise || flat > self.frame.len() || !components.is_empty())
        {
            return Err(Error::Data(format!(
                "the fixed effects and the starts of the series use up all {flat} responses, \
                 which leaves none to estimate variances; use more rows or fewer terms"
            )));
        }
        for field in planned {
            let pinned = redundancy.pins.iter().map(|&pin| &starts[pin]);
            let own = pinned.filter(|(component, _)| *component == components.len());
            let mut pins = Vec::from_iter(own.map(|(_, start)| start.offset));
            pins.sort_unstable();
            let own = starts
                .iter()
                .filter(|(component, _)| *component == components.len());
            let is_flat = own.count() > pins.len();
            components.push(field.add(&mut self.model, &pins)?);
            let added = components.last().filter(|_| is_flat);
            self.parameters
                .flat_terms
                .extend(added.map(|own| own.name().into()));
        }
        let all = Vec::from_iter(basis.dependences.iter().chain(&redundancy.dependences));
        let dependences = Dependences::new(&all, basis.names.len(), &starts, &components);
        Ok((components, dependences))
    }
}
