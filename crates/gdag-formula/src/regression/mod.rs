//! A formula and its data, lowered to gdag's components.

mod builder;
mod component;
mod effects;
mod fields;
mod fixed;
mod moments;
mod parameters;
mod predictors;
mod processes;
mod response;

use gdag::{Linear, Model};

use self::builder::Builder;
use self::parameters::Parameters;
use self::predictors::Predictors;
use self::response::Response;
use crate::{Formula, Frame, Result};

pub use self::component::Component;
pub use self::fixed::FixedEffect;

pub(crate) use self::parameters::{Link, RESIDUAL_SD, Report};

/// A [`Formula`] with its data, as a [`Model`] to [fit](Self::fit) or to hand to a sampler.
///
/// The model is written in well-conditioned terms. The fixed effects, the components and the rows'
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
    pub(crate) formula: String,
    pub(crate) model: Model,
    pub(crate) parameters: Parameters,
    pub(crate) aliased: Vec<String>,
    /// The rows that were not observed, but have a predictor.
    pub(crate) predicted: Vec<u32>,
    pub(crate) observed: usize,
    predictors: Predictors,
    fixed_effects: Vec<FixedEffect>,
    /// For each row of the frame, its position if it has a predictor.
    positions: Vec<Option<u32>>,
    response: Vec<f64>,
    /// The noise of each observed position, but for a common factor. Empty if all are equal.
    noise: Vec<f64>,
    notes: Vec<String>,
}

impl Regression {
    /// Builds the model. A row that lacks a predictor is left out, and one that lacks only the
    /// response is predicted.
    ///
    /// # Errors
    /// If the formula does not suit the data. The error points at the term or names the row.
    pub fn new(formula: &Formula, frame: &Frame) -> Result<Self> {
        let terms = formula.terms(frame.names())?;
        let response = Response::new(formula, &terms, frame)?;
        builder::build(formula, frame, &terms, response)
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

    /// The response in each row of the frame, after any transformation, or NaN.
    pub fn response(&self) -> &[f64] {
        &self.response
    }

    /// The mean of the response in a `row` of the frame. There is none if the row lacks a
    /// predictor, or depends on a fixed effect that the observed rows do not determine.
    pub fn predictor(&self, row: usize) -> Option<impl Linear + '_> {
        let position = (*self.positions.get(row)?)? as usize;
        Some((
            self.predictors.known[position],
            self.predictors.unknown(position),
        ))
    }

    /// The group or the value of a [component](Self::components) that enters a `row` of the frame.
    pub fn cell(&self, component: usize, row: usize) -> Option<usize> {
        let position = (*self.positions.get(row)?)? as usize;
        Some(self.components().get(component)?.cells[position] as usize)
    }

    /// What a reader of the results should know, such as which rows and columns were left out.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// Each observed row of the frame, with its noise but for a common factor.
    pub(crate) fn relative_noise(&self) -> impl Iterator<Item = (usize, f64)> {
        let positions = self.positions.iter().enumerate();
        positions.filter_map(|(row, position)| {
            let position = (*position)? as usize;
            (position < self.observed).then(|| (row, *self.noise.get(position).unwrap_or(&1.0)))
        })
    }
}
