//! A formula and its data, lowered to gdag's components.

mod builder;
mod collapsed;
mod component;
mod dependences;
mod effects;
mod fields;
mod fixed;
mod matrix;
mod meshes;
mod moments;
mod observations;
mod outcomes;
mod parameters;
mod predictors;
mod processes;
mod reach;
mod readings;
mod response;
mod scale;
mod submodel;
mod unobserved;

use std::sync::Arc;

use foldhash::HashSet;
use gdag::{Expression, Model};

use self::builder::Builder;
use self::collapsed::Collapsed;
use self::dependences::Dependences;
use self::observations::Observations;
use self::parameters::Parameters;
use self::predictors::Predictors;
use self::readings::Readings;
use crate::formula::Terms;
use crate::{Error, Formula, Frame, Result};

pub use self::component::Component;
pub use self::fixed::FixedEffect;

pub(crate) use self::outcomes::{Outcomes, QUANTILE, chance_above};
pub(crate) use self::parameters::{Link, RESIDUAL_SD, Report};
pub(crate) use self::response::positions_of;
pub(crate) use self::unobserved::Unobserved;

/// A [`Formula`] with its data, as a [`Model`] to [fit](Self::fit) or to hand to a sampler.
///
/// The observed rows alone fix the model, which is written in well-conditioned terms. The fixed effects, the components and the rows'
/// predictors are expressions in its nodes, and [`Self::parameters_at`] translates its parameters.
///
/// # Examples
/// ```
/// use gdag::Solver;
/// use gdag_formula::{Column, Formula, Frame, Regression};
///
/// let mut frame = Frame::new();
/// frame.add("year", Column::numbers([2020.0, 2021.0, 2022.0, 2023.0]))?;
/// frame.add("y", Column::numbers([1.0, 2.5, 3.0, f64::NAN]))?;
/// let regression = Regression::new(&Formula::parse("y ~ year")?, &frame)?;
///
/// let mut solver = Solver::new();
/// let posterior = solver.posterior(regression.model())?;
/// let slope = &regression.fixed_effects()[1];
/// assert_eq!(slope.name, "year");
/// assert!((posterior.mean(&slope.value)? - 1.0).abs() < 1e-12);
/// assert!((posterior.mean(regression.predictor(3).unwrap())? - 25.0 / 6.0).abs() < 1e-12);
/// # Ok::<(), gdag_formula::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Regression {
    formula: Formula,
    frame: Frame,
    pub(crate) terms: Terms,
    pub(crate) model: Model,
    /// What is fitted in its place, if anything is.
    pub(crate) collapsed: Option<Collapsed>,
    pub(crate) parameters: Parameters,
    pub(crate) aliased: Vec<String>,
    /// The observed rows, with all that expressions learnt from them.
    pub(crate) observed: Frame,
    /// Their positions in the frame.
    pub(crate) observed_rows: Vec<u32>,
    observations: Observations,
    /// The other rows of the data, and then any new ones.
    pub(crate) unobserved: Vec<Arc<Unobserved>>,
    predictors: Predictors,
    fixed_effects: Vec<FixedEffect>,
    dependences: Dependences,
    response: Vec<f64>,
    /// The failure and the success of a binomial response that is text.
    labels: Vec<String>,
    notes: Vec<String>,
}

impl Regression {
    /// Builds the model. A row that lacks a predictor is left out, and one that lacks only the
    /// response is predicted.
    ///
    /// # Errors
    /// If the formula does not suit the data. The error points at the term or names the row.
    pub fn new(formula: &Formula, frame: &Frame) -> Result<Self> {
        let frame = &frame.keeping_files();
        let (data, new) = frame.tables();
        let mut regression = builder::build(formula, frame, &data)?;
        let data = regression.adopt(data);
        regression.response = Readings::new(formula, &data, &regression.labels)?.shown();
        regression.response.resize(frame.len(), f64::NAN);

        let mut is_other = vec![true; data.len()];
        (regression.observed_rows.iter()).for_each(|&row| is_other[row as usize] = false);
        let others = positions_of(&is_other);
        regression.add_rows(data.select(&others), &|row| others[row] as usize)?;
        if let Some(new) = new {
            regression.add_rows(regression.adopt(new.clone()), &|row| data.len() + row)?;
        }
        let mut seen = HashSet::default();
        regression.notes.retain(|note| seen.insert(note.clone()));
        Ok(regression)
    }

    fn add_rows(&mut self, rows: Frame, numbers: &dyn Fn(usize) -> usize) -> Result<()> {
        if !rows.is_empty() {
            let mut notes = Vec::new();
            let rows = Unobserved::new(self, &rows, &[], numbers, &mut notes)?;
            self.unobserved.push(rows.into());
            self.notes.extend(notes);
        }
        Ok(())
    }

    /// Makes expressions mean in `frame` what they meant in the observed rows.
    pub(crate) fn adopt(&self, frame: Frame) -> Frame {
        frame.following(&self.observed)
    }

    /// The formula that it was made from.
    pub fn formula(&self) -> &Formula {
        &self.formula
    }

    /// The frame that it was made from.
    pub fn frame(&self) -> &Frame {
        &self.frame
    }

    /// The model, whose parameters have their priors and start at estimates from moments.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The standard deviations, correlations and ranges, by name.
    pub fn parameter_names(&self) -> impl Iterator<Item = &str> {
        self.parameters.reported().map(|(name, _)| name)
    }

    /// The [named](Self::parameter_names) parameters when those of the model have these `values`.
    pub fn parameters_at(&self, values: &[f64]) -> Result<Vec<f64>> {
        self.parameters.reported_at(&self.model, values)
    }

    /// The fixed effects that are not aliased, in R's order.
    pub fn fixed_effects(&self) -> &[FixedEffect] {
        &self.fixed_effects
    }

    /// The random effects, and then the fields.
    pub fn components(&self) -> &[Component] {
        &self.predictors.components
    }

    /// The response in each row of the frame, after any transformation, or NaN. A binomial one is
    /// the share of successes.
    pub fn response(&self) -> &[f64] {
        &self.response
    }

    /// The mean of the response in a `row` of the frame, if the model's nodes hold all of it. They
    /// do not for a new group, time or place, which takes [`Self::predict`].
    pub fn predictor(&self, row: usize) -> Option<Expression> {
        match self.position(row) {
            Some(position) => Some(self.observed_predictor(position)),
            None => (self.unobserved.iter()).find_map(|rows| rows.predictor(self, row)),
        }
    }

    /// The group or the value of a [component](Self::components) that enters an observed `row`.
    pub fn cell(&self, component: usize, row: usize) -> Option<usize> {
        let placement = &self.components().get(component)?.placement;
        Some(placement.of(self.position(row)?).next()?.0)
    }

    /// What a reader of the results should know, such as which rows and columns were left out.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// The place of a `row` of the frame among the observed ones.
    fn position(&self, row: usize) -> Option<usize> {
        self.observed_rows.binary_search(&row.try_into().ok()?).ok()
    }

    pub(crate) fn observed_predictor(&self, position: usize) -> Expression {
        Expression::from(self.predictors.known[position]) + self.predictors.unknown(position)
    }

    /// What a message calls the row that `node` is the observation of.
    pub(crate) fn place_of(&self, node: usize) -> Option<String> {
        let position = node.checked_sub(self.observations.first)?;
        (position < self.observed.len()).then(|| self.observed.place(position))
    }

    /// The node of the observed row at `position`.
    pub(crate) fn node_of(&self, position: usize) -> usize {
        self.observations.first + position
    }

    /// Makes the model's likelihood that of ML, if the formula asks for it.
    pub(crate) fn maximise_fixed_effects(&mut self) {
        if self.formula.likelihood.is_ml() {
            let nodes = self.predictors.fixed.nodes.nodes();
            nodes
                .iter()
                .for_each(|&node| self.model.maximise_over(node));
            if let Some(own) = &mut self.collapsed {
                (own.covariates.iter()).for_each(|covariate| own.model.maximise_over(covariate.0));
            }
        }
    }

    /// The nodes of the fixed effects, in the model that is [fitted](Self::estimated).
    pub(crate) fn fixed_nodes(&self) -> Vec<gdag::Node> {
        match &self.collapsed {
            Some(own) => own.covariates.iter().map(|covariate| covariate.0).collect(),
            None => self.predictors.fixed.nodes.nodes().to_vec(),
        }
    }

    /// `error` in the terms of the formula and its rows.
    pub(crate) fn explain(&self, error: gdag::Error) -> Error {
        match &error {
            gdag::Error::Separation { node, observation } => Error::Data(format!(
                "{node} has no finite estimate: the further it goes, the better it fits {} and rows like it, \
                 as when a level has only zeros or a covariate separates the outcomes. Make the term random, \
                 merge the level, or give its effects priors such as `normal(0, 2.5)`",
                self.place_of(observation.index)
                    .unwrap_or_else(|| observation.to_string())
            )),
            _ => error.into(),
        }
    }
}
