//! A formula and its data, lowered to gdag's components.

mod component;
mod effects;
mod fields;
mod fixed;
mod moments;
mod parameters;
mod processes;
mod response;

use gdag::{Coefficient, Linear, Model, Parameter, Sd, Term};

use self::fields::PlannedField;
use self::fixed::FixedPart;
use self::moments::Moments;
use self::parameters::Parameters;
use self::response::Response;
use crate::design::{Basis, Design, Redundancy};
use crate::error::listed;
use crate::formula::{Noise, Terms};
use crate::frame::Rows;
use crate::{Error, Formula, Frame, Result};

pub use self::component::Component;
pub use self::fixed::FixedEffect;

pub(crate) use self::parameters::{ATTEMPTS, Link, Report};

/// The position of a row that has no linear predictor.
const NOWHERE: u32 = u32::MAX;

/// The name of the parameter that scales the noise.
pub(crate) const RESIDUAL_SD: &str = "residual_sd";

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
    pub(crate) predictors: Predictors,
    pub(crate) rows: Rows,
    pub(crate) aliased: Vec<String>,
    pub(crate) notes: Vec<String>,
    fixed_effects: Vec<FixedEffect>,
    /// For each row of the frame, its position or [`NOWHERE`].
    positions: Vec<u32>,
    /// By row of the frame.
    response: Vec<f64>,
}

/// What adds up to the mean at each position.
#[derive(Clone, Debug)]
pub(crate) struct Predictors {
    /// The offsets and the least-squares fit, from which the nodes are deviations.
    known: Vec<f64>,
    pub fixed: FixedPart,
    components: Vec<Component>,
}

/// What the terms share as they are added.
struct Builder<'a> {
    frame: &'a Frame,
    rows: &'a Rows,
    model: Model,
    parameters: Parameters,
    moments: Moments<'a>,
    has_equal_noise: bool,
    /// Positions that the observed rows say nothing about.
    unpredictable: Vec<u32>,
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
        let (rows, observed) = (&response.rows, response.rows.observed());
        let mut design = Design::new(&terms.fixed, frame, rows)?;
        let notes = std::mem::take(&mut design.notes);
        let mut basis = Basis::new(design, response.adjusted.clone(), observed)?;
        let residuals = basis.residuals.take().ok_or_else(|| {
            formula.response.error(format!(
                "the {} fixed effects fit all {observed} responses exactly, which leaves no noise to estimate",
                basis.columns.len()
            ))
        })?;
        let mut builder = Builder {
            frame,
            rows,
            model: Model::new(),
            parameters: Parameters::new(formula),
            moments: Moments::new(&residuals[..observed], response.spread),
            has_equal_noise: matches!(formula.noise, Noise::Equal),
            unpredictable: std::mem::take(&mut basis.unpredictable),
            notes,
        };
        let components = builder.add_components(&terms, &basis)?;
        let aliased = std::mem::take(&mut basis.aliased);
        let (fixed, fixed_effects) = FixedPart::new(&mut builder.model, basis, rows.len());
        let predictors = Predictors {
            known: response.less(&residuals),
            fixed,
            components,
        };
        let scale = builder.noise_scale(&formula.noise, &response.noise)?;
        builder.observe(&predictors, &residuals, &response.noise, scale)?;
        builder
            .parameters
            .finish(&mut builder.model, &fixed_effects)?;
        let positions = builder.positions(&aliased);
        Ok(Self {
            formula: formula.to_string(),
            model: builder.model,
            parameters: builder.parameters,
            notes: builder.notes,
            rows: response.rows,
            response: response.values,
            predictors,
            aliased,
            fixed_effects,
            positions,
        })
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
        let position = self.position(row)?;
        Some((
            self.predictors.known[position],
            self.predictors.at(position, true),
        ))
    }

    /// What a reader of the results should know, such as which rows and columns were left out.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    pub(crate) fn position(&self, row: usize) -> Option<usize> {
        let position = *self.positions.get(row)?;
        (position != NOWHERE).then_some(position as usize)
    }
}

impl Predictors {
    /// The unknown part of the mean at `position`, with or without the dense columns.
    pub fn at(&self, position: usize, has_dense: bool) -> impl Linear + '_ {
        Predictor {
            all: self,
            position,
            has_dense,
        }
    }
}

struct Predictor<'a> {
    all: &'a Predictors,
    position: usize,
    has_dense: bool,
}

impl Linear for Predictor<'_> {
    #[inline]
    fn for_each_term(&self, visit: &mut impl FnMut(Term)) {
        if self.has_dense {
            self.all
                .fixed
                .dense(self.position)
                .for_each(|(node, value)| visit(node * value));
        }
        self.all
            .fixed
            .sparse(self.position)
            .for_each(|(node, value)| visit(node * value));
        for component in &self.all.components {
            component.for_each_term(self.position, visit);
        }
    }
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

    /// The parameter that multiplies each row's `relative` noise, unless that is known.
    fn noise_scale(&mut self, noise: &Noise, relative: &[f64]) -> Result<Option<Parameter>> {
        if matches!(noise, Noise::KnownSd(_)) {
            return Ok(None);
        }
        let typical =
            (relative.iter().map(|sd| sd.ln()).sum::<f64>() / relative.len().max(1) as f64).exp();
        let (guess, scale) = (
            self.moments.noise_sd() / typical,
            self.moments.spread / typical,
        );
        let sd = self.parameters.sd(&mut self.model, RESIDUAL_SD, scale)?;
        self.parameters
            .guess(sd, [guess, guess, 0.3 * guess, guess]);
        self.parameters.report(sd, Link::Log);
        Ok(Some(sd))
    }

    fn observe(
        &mut self,
        predictors: &Predictors,
        residuals: &[f64],
        relative: &[f64],
        scale: Option<Parameter>,
    ) -> Result<()> {
        let observed = self.rows.observed();
        let edges = (0..observed).map(|position| {
            let mut count = predictors.fixed.dense(position).len();
            predictors
                .at(position, false)
                .for_each_term(&mut |_| count += 1);
            count
        });
        self.model.reserve(observed, edges.sum())?;
        let scale = scale.map_or(1.0.into(), Coefficient::from);
        for (position, &value) in residuals[..observed].iter().enumerate() {
            let sd = relative
                .get(position)
                .map_or(scale, |&relative| relative * scale);
            self.model
                .observe(value, predictors.at(position, true), Sd(sd));
        }
        Ok(())
    }

    /// The position of each row that has a predictor. Notes say why the others have none.
    fn positions(&mut self, aliased: &[String]) -> Vec<u32> {
        let mut positions = vec![NOWHERE; self.frame.len()];
        (self.rows.all().iter().zip(0..))
            .for_each(|(&row, position)| positions[row as usize] = position);
        if !aliased.is_empty() {
            let names = listed(aliased);
            self.notes.push(format!(
                "Dropped as aliased with earlier fixed effects: {names}."
            ));
        }
        self.note_rows(&positions, "Left out for lack of a predictor", |_| true);
        let complete = positions.clone();
        for &position in &self.unpredictable {
            positions[self.rows.all()[position as usize] as usize] = NOWHERE;
        }
        let reason = "Not predicted, since no observed row has their levels or fixes their starts";
        self.note_rows(&positions, reason, |row| complete[row] != NOWHERE);
        positions
    }

    fn note_rows(&mut self, positions: &[u32], reason: &str, is_counted: impl Fn(usize) -> bool) {
        let mut rows =
            (0..positions.len()).filter(|&row| positions[row] == NOWHERE && is_counted(row));
        if let Some(first) = rows.next().map(|row| self.frame.place(row)) {
            self.notes.push(match rows.count() {
                0 => format!("{reason}: {first}."),
                more => format!("{reason}: {first} and {more} more."),
            });
        }
    }
}
