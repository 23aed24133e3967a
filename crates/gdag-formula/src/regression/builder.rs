//! The steps from a formula and a frame to a model.

use std::mem::take;

use foldhash::HashSet;
use gdag::{Coefficient, Model, Sd};

use super::fields::PlannedField;
use super::fixed::FixedPart;
use super::moments::Moments;
use super::response::Response;
use super::{Component, Link, Parameters, Predictors, RESIDUAL_SD, Regression};
use crate::design::{Basis, Design, Redundancy};
use crate::error::listed;
use crate::formula::{Noise, Terms};
use crate::frame::Rows;
use crate::{Error, Formula, Frame, Result};

/// What the terms share as they are added.
pub(super) struct Builder<'a> {
    pub frame: &'a Frame,
    pub rows: &'a Rows,
    pub noise: &'a Noise,
    pub model: Model,
    pub parameters: Parameters,
    pub moments: Moments<'a>,
    /// Positions whose mean the observed rows do not determine.
    pub unpredictable: Vec<u32>,
    pub notes: Vec<String>,
}

pub(super) fn build(
    formula: &Formula,
    frame: &Frame,
    terms: &Terms,
    response: Response,
) -> Result<Regression> {
    let (rows, observed) = (&response.rows, response.rows.observed());
    let mut design = Design::new(&terms.fixed, frame, rows)?;
    let notes = take(&mut design.notes);
    let mut basis = Basis::new(design, response.adjusted.clone(), observed)?;
    let exact = "the fixed effects fit every response exactly, which leaves no noise to estimate";
    let residuals = (basis.residuals.take()).ok_or_else(|| formula.response.error(exact))?;

    let mut builder = Builder {
        frame,
        rows,
        noise: &formula.noise,
        model: Model::new(),
        parameters: Parameters::new(formula),
        moments: Moments::new(&residuals[..observed], response.spread),
        unpredictable: take(&mut basis.unpredictable),
        notes,
    };
    let components = builder.add_components(terms, &basis)?;
    // Priors may settle what the data leave open.
    if formula.priors.is_empty() {
        (components.iter()).try_for_each(|own| check_distinct(own, &basis, observed))?;
    }
    let aliased = take(&mut basis.aliased);
    let (fixed, fixed_effects) = FixedPart::new(&mut builder.model, basis, rows.len());
    let predictors = Predictors {
        known: response.less(&residuals),
        fixed,
        components,
    };
    builder.observe(&predictors, &residuals[..observed], &response.noise)?;
    let positions = builder.positions(&aliased);

    let Builder {
        mut model,
        mut parameters,
        mut notes,
        ..
    } = builder;
    let mut seen = HashSet::default();
    notes.retain(|note| seen.insert(note.clone()));
    parameters.finish(&mut model, &fixed_effects)?;
    let unobserved = rows.all()[observed..].iter().copied();
    Ok(Regression {
        formula: formula.to_string(),
        predicted: unobserved
            .filter(|&row| positions[row as usize].is_some())
            .collect(),
        response: response.values,
        noise: response.noise,
        model,
        parameters,
        aliased,
        observed,
        predictors,
        fixed_effects,
        positions,
        notes,
    })
}

/// Refuses a random term that the fixed effects span. The likelihood is then flat in its variance,
/// and the fixed effects' standard errors would be arbitrary.
fn check_distinct(component: &Component, basis: &Basis, observed: usize) -> Result<()> {
    for (coefficient, draw) in component.draws(observed, basis.columns.len()) {
        if !Redundancy::new(basis, &[vec![draw]], observed)?.pins[0].is_empty() {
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
    fn add_components(&mut self, terms: &Terms, basis: &Basis) -> Result<Vec<Component>> {
        let mut components = Vec::new();
        for term in &terms.effects {
            components.push(self.add_effects(term)?);
        }
        let planned = terms.fields.iter().map(|term| self.plan_field(term));
        let planned = planned.collect::<Result<Vec<_>>>()?;
        let (offsets, starts): (Vec<_>, Vec<_>) = planned.iter().map(PlannedField::starts).unzip();
        let redundancy = Redundancy::new(basis, &starts, self.rows.observed())?;
        self.unpredictable.extend(redundancy.unpredictable);
        let mut flat = basis.columns.len();
        for ((field, offsets), pins) in planned.into_iter().zip(offsets).zip(redundancy.pins) {
            flat += offsets.len() - pins.len();
            components.push(field.add(&mut self.model, pins.into_iter().map(|pin| offsets[pin]))?);
        }
        if flat >= self.rows.observed() {
            return Err(Error::Data(format!(
                "the fixed effects and the starts of the series use up all {flat} responses, \
                 which leaves none to estimate variances; use more rows or fewer terms"
            )));
        }
        Ok(components)
    }

    fn observe(&mut self, predictors: &Predictors, values: &[f64], noise: &[f64]) -> Result<()> {
        let scale = self.noise_scale(noise)?;
        self.model
            .reserve(values.len(), predictors.terms(values.len()))?;
        for (position, &value) in values.iter().enumerate() {
            let sd = noise.get(position).map_or(scale, |&own| own * scale);
            (self.model).observe(value, predictors.unknown(position), Sd(sd));
        }
        Ok(())
    }

    /// What multiplies each row's `relative` noise.
    fn noise_scale(&mut self, relative: &[f64]) -> Result<Coefficient> {
        if matches!(self.noise, Noise::KnownSd(_)) {
            return Ok(1.0.into());
        }
        let logarithms: f64 = relative.iter().map(|sd| sd.ln()).sum();
        let typical = (logarithms / self.rows.observed() as f64).exp();
        let scale = self.moments.spread / typical;
        let sd = self.parameters.sd(&mut self.model, RESIDUAL_SD, scale)?;
        self.parameters.guess(sd, self.moments.noise_sd() / typical);
        self.parameters.report(sd, Link::Log);
        Ok(sd.into())
    }

    /// The position of each row that has a predictor. Notes say what was left out.
    fn positions(&mut self, aliased: &[String]) -> Vec<Option<u32>> {
        if !aliased.is_empty() {
            let note = format!(
                "Dropped as aliased with earlier effects: {}.",
                listed(aliased)
            );
            self.notes.push(note);
        }
        let mut positions = vec![None; self.frame.len()];
        for (&row, position) in self.rows.all().iter().zip(0..) {
            positions[row as usize] = Some(position);
        }
        let incomplete = (0..positions.len()).filter(|&row| positions[row].is_none());
        self.note_rows("Left out for lack of a predictor", incomplete.collect());

        self.unpredictable.sort_unstable();
        let rows = self
            .unpredictable
            .iter()
            .map(|&at| self.rows.all()[at as usize] as usize);
        let rows = rows
            .filter(|&row| positions[row].take().is_some())
            .collect();
        self.note_rows(
            "Not predicted, since the observed rows do not determine it",
            rows,
        );
        positions
    }

    /// Such as "70 groups, 27 of them without a response", given the index of each position.
    pub(super) fn counted(&self, noun: &str, count: usize, indices: &[u32]) -> String {
        let mut has_response = vec![false; count];
        (indices[..self.rows.observed()].iter()).for_each(|&at| has_response[at as usize] = true);
        match has_response.iter().filter(|has| !**has).count() {
            0 => format!("{count} {noun}"),
            lacking => format!("{count} {noun}, {lacking} of them without a response"),
        }
    }

    fn note_rows(&mut self, reason: &str, rows: Vec<usize>) {
        if let Some(first) = rows.first().map(|&row| self.frame.place(row)) {
            self.notes.push(match rows.len() - 1 {
                0 => format!("{reason}: {first}."),
                more => format!("{reason}: {first} and {more} more."),
            });
        }
    }
}
