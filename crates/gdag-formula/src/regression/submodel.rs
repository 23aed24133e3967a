//! Fixed effects for an argument of a family: its dispersion, or its chance of an extra zero.

use foldhash::HashMap;
use gdag::{Coefficient, Dual, DualNum, Parameter, Prior};

use super::{Builder, Link};
use crate::design::{Basis, ByRow, Coding, Design, INTERCEPT};
use crate::error::listed;
use crate::formula::Expansion;
use crate::{Error, Frame, Result};

/// Each is a parameter, and the search for those is dense.
const MOST_COEFFICIENTS: usize = 100;

/// The sd of each coefficient's default prior, for a covariate of unit size.
const PRIOR_SD: f64 = 2.5;

#[derive(Clone, Debug)]
pub(super) struct Submodel {
    coding: Coding,
    /// For each centred column its parameter, which is the coefficient of so much of the column.
    coefficients: Vec<(Parameter, f64)>,
    is_chance: bool,
}

impl Submodel {
    /// A model of the logarithm of `what`, or of its logit if it `is_chance`, with each observed row's
    /// value. It starts at `guess` everywhere.
    pub fn new(
        builder: &mut Builder<'_>,
        what: &str,
        terms: &Expansion,
        guess: f64,
        is_chance: bool,
    ) -> Result<(Self, Vec<Coefficient>)> {
        let (frame, rows) = (builder.frame, builder.frame.len());
        let mut design = Design::new(terms, frame, &mut builder.notes)?;
        check(what, Design::new(terms, frame, &mut Vec::new())?, rows)?;
        let names = Vec::from_iter(
            design
                .columns
                .iter()
                .map(|own| builder.parameters.name(&[what, &own.name])),
        );
        // A user's prior is about the column as it is.
        let is_plain = names.iter().any(|name| builder.parameters.has_prior(name));
        if !is_plain {
            design.centre();
        }
        let level = if is_chance {
            (guess / (1.0 - guess)).ln()
        } else {
            guess.ln()
        };
        let mut coefficients = Vec::new();
        for (column, name) in design.columns.iter().zip(&names) {
            let is_indicator = column.vector.entries().all(|entry| entry.1 == 1.0);
            let is_level = column.name == INTERCEPT || (is_indicator && !terms.has_intercept);
            let size = column.vector.norm() / (column.vector.len() as f64).sqrt();
            let unit = if is_plain { 1.0 } else { size };
            let prior = Prior::normal(if is_level { level } else { 0.0 }, PRIOR_SD * unit / size);
            coefficients.push((
                builder
                    .parameters
                    .declare(&mut builder.model, name, prior)?,
                unit,
            ));
        }
        let submodel = Self {
            coding: design.coding,
            coefficients,
            is_chance,
        };
        submodel.report(builder, names);
        let columns = ByRow::new(
            design.columns.iter().map(|own| &own.vector).enumerate(),
            rows,
        );
        let values = submodel.derive(builder, &columns, rows);
        Ok((submodel, values))
    }

    fn report(&self, builder: &mut Builder<'_>, names: Vec<String>) {
        let (own, outputs) = (
            self.clone(),
            names.into_iter().map(|name| (name, Link::Identity)),
        );
        let inputs = self.coefficients.iter().map(|own| own.0).collect();
        builder
            .parameters
            .report_as(inputs, outputs.collect(), move |_, values| {
                let mut effects = Vec::from_iter(
                    own.coefficients
                        .iter()
                        .map(|(parameter, unit)| values[parameter.index()] / unit),
                );
                for &(column, indicator, mean) in &own.coding.centres {
                    effects[indicator] -= mean * effects[column];
                }
                Ok(effects)
            });
    }

    /// Rows with equal covariates share one value.
    fn derive(&self, builder: &mut Builder<'_>, columns: &ByRow, rows: usize) -> Vec<Coefficient> {
        let (mut places, mut distinct) = (HashMap::default(), Vec::new());
        let place = |row: usize| {
            let key = Vec::from_iter(
                columns
                    .at(row)
                    .iter()
                    .map(|entry| (entry.0, entry.1.to_bits())),
            );
            *places.entry(key).or_insert_with(|| {
                distinct.push(columns.at(row).to_vec());
                distinct.len() - 1
            })
        };
        let (of_rows, own) = (Vec::from_iter((0..rows).map(place)), self.clone());
        let inputs = Vec::from_iter(self.coefficients.iter().map(|own| own.0.into()));
        let values = builder.model.derive_all(&inputs, move |inputs| {
            distinct
                .iter()
                .map(|entries| own.value(entries, |column| inputs[column]))
                .collect()
        });
        of_rows.into_iter().map(|place| values[place]).collect()
    }

    fn value(&self, entries: &[(u32, f64)], parameter: impl Fn(usize) -> Dual) -> Dual {
        let term = |&(column, value): &(u32, f64)| {
            parameter(column as usize) * (value / self.coefficients[column as usize].1)
        };
        let sum = entries.iter().map(term).sum::<Dual>();
        match self.is_chance {
            // Beyond this, a chance would round to 1.
            true if sum.re > 36.0 => Dual::from(1.0 - f64::EPSILON),
            true => sum.exp() / (sum.exp() + 1.0),
            false => sum.exp(),
        }
    }

    /// The value in each row of `frame`, or NaN where a covariate is missing or a level is new.
    pub fn at(&self, frame: &Frame, values: &[f64]) -> Result<Vec<f64>> {
        let (columns, unseen) = self.coding.rows(frame)?;
        let parameter = |column: usize| Dual::from(values[self.coefficients[column].0.index()]);
        let mut all =
            Vec::from_iter((0..frame.len()).map(|row| self.value(columns.at(row), parameter).re));
        unseen.into_iter().for_each(|row| all[row] = f64::NAN);
        Ok(all)
    }
}

fn check(what: &str, design: Design, rows: usize) -> Result<()> {
    let (what, count) = (what.replace('_', " "), design.columns.len());
    if !(1..=MOST_COEFFICIENTS).contains(&count) {
        return Err(Error::Data(format!(
            "the {what} has {count} effects; give it from 1 to {MOST_COEFFICIENTS}, as in `~ 1`"
        )));
    }
    match &Basis::new(design, vec![1.0; rows])?.aliased()[..] {
        [] => Ok(()),
        aliased => Err(Error::Data(format!(
            "in the {what}, earlier effects already span {}; remove a term",
            listed(aliased)
        ))),
    }
}
