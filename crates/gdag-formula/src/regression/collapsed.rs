//! The model in which a large field of points is estimated: that of its readings alone.

use gdag::components::Readings;
use gdag::{Coefficient, Model, Node, Parameter};

use super::fixed::FixedPart;
use super::observations::Argument;
use super::readings::Readings as Rows;
use super::{FixedEffect, Regression};
use crate::design::{Basis, Vector};
use crate::formula::{Family, Terms};
use crate::{Formula, Result};

/// From so many points, the field's own factor takes seconds for each evaluation.
const FEWEST_POINTS: usize = 20_000;

/// Each fixed effect is a dense column here.
const MOST_EFFECTS: usize = 40;

/// Noisy readings tell less of their neighbour than the field's values do, so each has so many more.
const FURTHER_NEIGHBOURS: usize = 5;

/// A model with the regression's parameters, in their order, and its fixed effects but no field.
#[derive(Clone, Debug)]
pub(crate) struct Collapsed {
    pub model: Model,
    pub effects: Vec<FixedEffect>,
    pub(super) covariates: Vec<(Node, Vec<f64>)>,
}

impl Collapsed {
    /// Its fixed effects, if the formula is those, a Matérn field and normal noise, on many rows.
    pub(super) fn begin(
        formula: &Formula,
        terms: &Terms,
        basis: &Basis,
        least_squares: &Vector,
        rows: usize,
    ) -> Option<Self> {
        let ([field], [], likelihood) =
            (&terms.fields[..], &terms.effects[..], &formula.likelihood)
        else {
            return None;
        };
        let is_alone = matches!(&field.processes[..], [only] if matches!(only.family, Family::Matern(_)))
            && field.multipliers.is_empty();
        let is_plain = likelihood.is_normal()
            && likelihood.dispersion.is_none()
            && likelihood.censoring.iter().all(Option::is_none);
        if !(is_alone
            && is_plain
            && formula.only_holds()
            && rows >= FEWEST_POINTS
            && basis.columns.len() <= MOST_EFFECTS)
        {
            return None;
        }
        let mut model = Model::new();
        let (part, effects) = FixedPart::new(&mut model, basis.clone(), least_squares, rows);
        let columns = basis
            .columns
            .iter()
            .map(|column| column.vector.to_dense(rows));
        let covariates = part.nodes.nodes().iter().copied().zip(columns).collect();
        Some(Self {
            model,
            effects,
            covariates,
        })
    }

    /// Adds the parameters of `regression`, and its `residuals` from least squares.
    pub(super) fn finish(
        mut self,
        regression: &Regression,
        rows: &Rows,
        residuals: &[f64],
    ) -> Result<Option<Self>> {
        let component = &regression.components()[0];
        let found = component.layouts()[0].points().zip(component.field_sd());
        let Some((points, sd)) = found.filter(|_| component.shape()[0] >= FEWEST_POINTS) else {
            return Ok(None);
        };
        let (whole, mut parameters) = (&regression.model, Vec::new());
        for parameter in whole.parameters() {
            let own = self.model.parameter(
                whole.parameter_name(parameter)?,
                whole.parameter_prior(parameter)?.clone(),
            );
            self.model.set(own, whole.get(parameter)?)?;
            parameters.push(own);
        }
        let number = |parameter: Parameter| Coefficient::from(parameters[parameter.index()]);
        let noise_sd = match regression.observations.dispersion {
            Argument::Estimated(parameter) => number(parameter),
            _ => 1.0.into(),
        };
        let (mut choices, correlation) = points.correlation(&number);
        choices.neighbours = (choices.neighbours + FURTHER_NEIGHBOURS).min(100);
        let readings = Readings {
            points: &points.at(&component.placement.cells()),
            values: residuals,
            covariates: &self.covariates,
            noise: &Vec::from_iter((0..residuals.len()).map(|row| rows.noise(row))),
        };
        choices.observe(
            &mut self.model,
            readings,
            correlation,
            [number(sd), noise_sd],
        )?;
        Ok(Some(self))
    }
}

impl Regression {
    /// The model that is fitted, with the fixed effects in its nodes.
    pub(crate) fn estimated(&self) -> (&Model, &[FixedEffect]) {
        match &self.collapsed {
            Some(own) => (&own.model, &own.effects),
            None => (&self.model, self.fixed_effects()),
        }
    }
}
