//! Rows to predict, placed by the design that the observed rows fixed.

use gdag::{Expression, Model};

use super::reach::{Given, Reach};
use super::response::{add_offsets, positions_of};
use crate::design::ByRow;
use crate::error::listed;
use crate::layout::UNDETERMINED;
use crate::{Frame, Regression, Result};

/// The rows of one table that have every predictor but were not observed.
#[derive(Debug)]
pub(crate) struct Unobserved {
    /// Those that can be predicted: the number by which callers know each, ascending, and its index here.
    pub rows: Vec<(usize, usize)>,
    offsets: Vec<f64>,
    fixed: ByRow,
    terms: Vec<Reach>,
}

/// [`Unobserved`] rows at some values of the parameters, or with none given.
pub(crate) struct Means<'a> {
    regression: &'a Regression,
    rows: &'a Unobserved,
    given: Vec<Given>,
}

impl Unobserved {
    /// The rows of `all`, which callers know by these `numbers`, without the `omitted` components.
    /// Notes say what is left out.
    pub fn new(
        regression: &Regression,
        all: &Frame,
        omitted: &[usize],
        numbers: &dyn Fn(usize) -> usize,
        notes: &mut Vec<String>,
    ) -> Result<Self> {
        let (mut is_complete, mut left) = (vec![true; all.len()], all.len());
        let mut lacking = Vec::new();
        for predictor in regression.terms.predictors(omitted) {
            all.strike_missing(predictor, &mut is_complete)?;
            let before =
                std::mem::replace(&mut left, is_complete.iter().filter(|&&own| own).count());
            lacking.extend((left < before).then(|| predictor.to_string().replace('`', "")));
        }
        let incomplete = Vec::from_iter((0..all.len()).filter(|&row| !is_complete[row]));
        let reason = format!("Left out for lack of a predictor ({})", listed(&lacking));
        notes.extend(note(all, &reason, &incomplete));
        let complete = positions_of(&is_complete);
        let frame = all.select(&complete);

        let (fixed, mut unseen) = regression.predictors.fixed.coding.rows(&frame)?;
        let terms = regression.components().iter().enumerate();
        let terms = terms.map(|(index, component)| match omitted.contains(&index) {
            true => Ok(Reach::Omitted),
            false => Reach::new(component, &frame, &mut unseen, notes),
        });
        let mut rows = Self {
            terms: terms.collect::<Result<_>>()?,
            offsets: add_offsets(&regression.terms.offsets, &frame)?,
            rows: Vec::new(),
            fixed,
        };
        // What can be predicted does not depend on the parameters, so any values will tell.
        let model = &regression.model;
        let values = model.parameters().map(|own| model.get(own));
        let values = values.collect::<gdag::Result<Vec<_>>>()?;
        let means = rows.at(regression, &values)?;
        let mut faults = Vec::from_iter((0..frame.len()).map(|row| means.fault(row)));
        let is_confounded = |&index: &usize| {
            regression
                .dependences
                .values
                .get(index)
                .is_some_and(Option::is_some)
        };
        if omitted.iter().any(is_confounded) {
            let undetermined = faults
                .iter_mut()
                .flatten()
                .filter(|fault| *fault == UNDETERMINED);
            undetermined.for_each(|fault| fault.push_str(": the level of a walk or a season cannot be told from the fixed effects, so keep that term"));
        }
        unseen.into_iter().for_each(|row| {
            faults[row] = Some("it has a level of a factor that no observed row has".into())
        });
        let mut lacking = Vec::from_iter((0..frame.len()).filter(|&row| faults[row].is_some()));
        lacking.sort_by_key(|&row| &faults[row]);
        for own in lacking.chunk_by(|&a, &b| faults[a] == faults[b]) {
            let reason = faults[own[0]].as_deref().unwrap_or_default();
            notes.extend(note(&frame, &format!("Not predicted, since {reason}"), own));
        }
        let predicted = (0..frame.len()).filter(|&row| faults[row].is_none());
        rows.rows = predicted
            .map(|row| (numbers(complete[row] as usize), row))
            .collect();
        Ok(rows)
    }

    pub fn at<'a>(&'a self, regression: &'a Regression, values: &[f64]) -> Result<Means<'a>> {
        let given = self
            .terms
            .iter()
            .map(|term| term.given(&regression.model, values));
        Ok(Means {
            given: given.collect::<Result<_>>()?,
            rows: self,
            regression,
        })
    }

    /// The mean of the row with this `number`, if it is a sum of nodes whatever the parameters are.
    pub fn predictor(&self, regression: &Regression, number: usize) -> Option<Expression> {
        let found = self.rows.binary_search_by_key(&number, |row| row.0);
        let (_, row) = self.rows[found.ok()?];
        let means = Means {
            given: self.terms.iter().map(|_| Given::default()).collect(),
            rows: self,
            regression,
        };
        means.noise(row).is_ok().then(|| means.expression(row))
    }
}

impl Means<'_> {
    fn terms(&self) -> impl Iterator<Item = (&Reach, &Given)> {
        self.rows.terms.iter().zip(&self.given)
    }

    /// The part of the mean of `row` that the model's nodes hold.
    pub fn expression(&self, row: usize) -> Expression {
        let mut sum = Expression::from(self.rows.offsets[row]);
        (self.regression.predictors.fixed).add_to(&mut sum, self.rows.fixed.at(row));
        self.terms()
            .for_each(|(term, given)| term.add_to(&mut sum, given, row));
        sum
    }

    /// The variance of the rest, on which no data bear.
    pub fn noise(&self, row: usize) -> std::result::Result<f64, String> {
        self.terms()
            .map(|(term, given)| term.noise(given, row))
            .sum()
    }

    /// The rest of every row, in the nodes of a model of its own that has no data.
    pub fn joint_noise(&self, values: &[f64]) -> Result<(Model, Vec<Expression>)> {
        let (mut model, mut sums) = (
            Model::new(),
            vec![Expression::new(); self.rows.offsets.len()],
        );
        let rows = Vec::from_iter(self.rows.rows.iter().map(|row| row.1));
        for (term, given) in self.terms() {
            let is_noisy = |&row: &usize| term.noise(given, row).is_ok_and(|own| own > 0.0);
            let noisy = Vec::from_iter(rows.iter().copied().filter(is_noisy));
            if !noisy.is_empty() {
                let own = term.joint_noise(given, values, &noisy, &mut model)?;
                noisy
                    .into_iter()
                    .zip(own)
                    .for_each(|(row, own)| sums[row] += own);
            }
        }
        Ok((model, sums))
    }

    /// Why `row` cannot be predicted, if it cannot.
    fn fault(&self, row: usize) -> Option<String> {
        let dependences = &self.regression.dependences;
        if let Err(reason) = self.noise(row) {
            return Some(reason);
        }
        if dependences.is_empty() {
            return None;
        }
        let mut terms = Vec::new();
        let mut add = |multiples: &[(u32, f64)], value: f64| {
            terms.extend(
                multiples
                    .iter()
                    .map(|&(number, multiple)| (number, multiple * value)),
            );
        };
        for &(column, value) in self.rows.fixed.at(row) {
            add(dependences.columns.at(column as usize), value);
        }
        for ((term, given), values) in self.terms().zip(&dependences.values) {
            if let Some(values) = values {
                let weights = term.weights(given, row).into_iter();
                weights.for_each(|(offset, weight)| add(values.at(offset), weight));
            }
        }
        (!dependences.hold(&mut terms)).then(|| UNDETERMINED.into())
    }
}

fn note(frame: &Frame, reason: &str, rows: &[usize]) -> Option<String> {
    let first = frame.place(*rows.first()?);
    Some(match rows.len() - 1 {
        0 => format!("{reason}: {first}."),
        more => format!("{reason}: {first} and {more} more."),
    })
}
