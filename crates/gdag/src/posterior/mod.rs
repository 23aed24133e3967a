//! What can be asked of a conditioned model.

mod density;
mod estimate;
mod families;
mod pairs;
mod shared;
mod variances;

use std::fmt;
use std::ops::Index;

use gdag_sparse::{DoubleDouble, LANES, NONE, Scalar, parallel};
use rand::Rng;

use crate::blocks::{Noise, Point};
use crate::engine::{Determinants, Engine, Request, on_system};
use crate::model::CONSTANT;
use crate::rows::{RUN, tabulate};
use crate::system::Combination;
use crate::{Accuracy, Draw, Error, Linear, Parameter, Result, Term};

pub use estimate::EstimatedVariances;
pub use families::LeftOut;
pub use shared::SharedPosterior;

/// The joint distribution of a model's latent nodes, given its observed ones.
///
/// It borrows the model and the solver, so it cannot outlive the numbers that it was made from; a
/// [`SharedPosterior`] owns them. The likelihood, means and covariances are right to the solver's
/// tolerance, or an error. Methods that take `&mut self` may have to repeat the factorisation in
/// double-double for that, which changes no other answer.
///
/// With [families](crate::Family), all answers are those of the solver's normal
/// [approximation](crate::Approximation).
pub struct Posterior<'a> {
    pub(crate) engine: &'a Engine,
    pub(crate) determinants: &'a Determinants,
    pub(crate) request: Request<'a>,
}

impl fmt::Debug for Posterior<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Posterior")
            .field("log_marginal_likelihood", &self.log_marginal_likelihood())
            .field("accuracy", &self.accuracy())
            .finish_non_exhaustive()
    }
}

impl Posterior<'_> {
    /// The log density of the observed values, with the latent nodes integrated out. A flat prior
    /// counts as density 1.
    pub fn log_marginal_likelihood(&self) -> f64 {
        self.engine.log_marginal_likelihood()
    }

    /// The estimated error of the answers so far, and the arithmetic that they took.
    pub fn accuracy(&self) -> Accuracy {
        self.engine.accuracy()
    }

    /// The mean of a node or of any linear expression.
    pub fn mean(&self, expression: impl Linear) -> Result<f64> {
        let (mut sum, combination) = self.resolve(expression)?;
        for (column, coefficient) in combination {
            let mean = self.engine.means().get(column as usize);
            sum = sum.plus_product(coefficient.into(), mean);
        }
        Ok(sum.rounded())
    }

    /// The mean of every node, by [index](crate::Node::index). An observed node holds its value.
    pub fn means(&self) -> Vec<f64> {
        let mut all = Draw::default();
        self.write(&mut all, None);
        all.values
    }

    /// The variance of every node, by [index](crate::Node::index). An observed node holds 0.
    ///
    /// This costs about two factorisations, and as much memory again as the factor. On a cluster it
    /// costs [far more](crate::Cost::inverse_factorisations); see [`Self::estimate_variances`].
    pub fn variances(&mut self) -> Result<Vec<f64>> {
        let variances = self.engine.ask(self.request, |either, context| {
            on_system!(either, |system| system.variances(context))
        })?;
        Ok(self.of_latent_nodes(variances))
    }

    /// The variance of a node or of any linear expression.
    ///
    /// For one node, or a few that share a row of the model, with or without an intercept, the first
    /// call computes all [variances](Self::variances) and later ones look theirs up. Any other takes a
    /// solve. On a cluster each takes a solve, until those have cost as much as all variances.
    pub fn variance(&mut self, expression: impl Linear) -> Result<f64> {
        self.covariance(&expression, &expression)
    }

    /// The [variance](Self::variance) of each of `count` expressions, in parallel.
    ///
    /// They are looked up, solved for, found from solves for the nodes that they share, or looked up
    /// after one more analysis, whichever takes the least work.
    pub fn variances_of<L: Linear>(
        &mut self,
        count: usize,
        expression: impl Fn(usize) -> L + Sync,
    ) -> Result<Vec<f64>> {
        self.variances_with(count, &|index| Ok(self.resolve(expression(index))?.1))
    }

    /// The covariance of two nodes or linear expressions.
    pub fn covariance(&mut self, a: impl Linear, b: impl Linear) -> Result<f64> {
        self.covariance_of(&self.resolve(a)?.1, &self.resolve(b)?.1)
    }

    /// The mean of the square of a linear expression, as the EM algorithm needs.
    pub fn expected_square(&mut self, expression: impl Linear) -> Result<f64> {
        Ok(self.variance(&expression)? + self.mean(&expression)?.powi(2))
    }

    /// One joint draw. It takes one `u64` from `rng`, which decides it whatever the ordering or the
    /// number of threads.
    pub fn sample(&mut self, rng: &mut (impl Rng + ?Sized)) -> Result<Draw> {
        Ok(self.samples(1, rng)?.remove(0))
    }

    /// The draws that `count` calls of [`Self::sample`] would give, eight for the cost of one.
    pub fn samples(&mut self, count: usize, rng: &mut (impl Rng + ?Sized)) -> Result<Vec<Draw>> {
        self.draw(count, &mut || rng.next_u64())
    }

    /// The analytic gradient of the log marginal likelihood in the model's parameters. The tolerance
    /// does not cover it: that by a variance near zero is accurate only on the log scale.
    ///
    /// This costs about two factorisations, whatever the number of parameters.
    pub fn gradient(&mut self) -> Result<Gradient> {
        let (engine, model) = (self.engine, self.request.model);
        let mut values = vec![0.0; model.parameter_values.len()];
        if !values.is_empty() {
            let (slots, mut adjoints) = (&engine.numbers.slots, vec![0.0; model.slots.len()]);
            engine.differentiate(self.request, &mut adjoints)?;
            for &(constant, slot) in &model.normalisers {
                adjoints[slot as usize] += constant;
            }
            self.determinants.pull_back(self.request, &mut adjoints)?;
            model
                .slots
                .pull_back(slots, engine.jacobian(model), &mut adjoints, &mut values);
        }
        if let Some((parameter, _)) = model
            .parameters()
            .zip(&values)
            .find(|(_, value)| !value.is_finite())
        {
            return Err(Error::NoGradient {
                name: model.parameter_name(parameter)?.into(),
            });
        }
        Ok(Gradient {
            model: model.tag(),
            values,
        })
    }

    /// An estimate of the Fisher information in the parameters, by rows, or nothing.
    pub(crate) fn information(&mut self) -> Result<Vec<f64>> {
        self.engine.information(self.request)
    }

    fn draw(&self, count: usize, next_seed: &mut dyn FnMut() -> u64) -> Result<Vec<Draw>> {
        let nodes = self.request.model.len();
        let bytes = (count as u64).saturating_mul((size_of::<Draw>() + 8 * nodes) as u64);
        let memory = self.engine.context(self.request).memory;
        memory.check(bytes, || format!("keeping {count} draws of {nodes} nodes"))?;
        let mut draws = Vec::with_capacity(count);
        self.for_each_deviation(count, next_seed, &mut |deviation| {
            let mut draw = Draw::default();
            self.write(&mut draw, Some(deviation));
            draws.push(draw);
        })?;
        Ok(draws)
    }

    /// Visits so many draws less the mean, by column.
    pub(crate) fn for_each_deviation(
        &self,
        count: usize,
        next_seed: &mut dyn FnMut() -> u64,
        visit: &mut dyn FnMut(Point<'_>),
    ) -> Result<()> {
        let (either, context) = self.engine.for_draws(self.request)?;
        for done in (0..count).step_by(LANES) {
            let seeds: Vec<u64> = (done..count).take(LANES).map(|_| next_seed()).collect();
            on_system!(either, |system| system.deviations(
                context,
                Noise::Seeded(&seeds),
                visit
            ))?;
        }
        Ok(())
    }

    /// Fills `draw` with the means plus a `deviation`, and the observed values.
    pub(crate) fn write(&self, draw: &mut Draw, deviation: Option<Point<'_>>) {
        let (columns, means) = (&self.engine.structure.column_of[..], self.engine.means());
        let observed = &self.engine.numbers.observed[..];
        draw.model = self.request.model.tag();
        if draw.values.len() != columns.len() {
            draw.values = vec![0.0; columns.len()];
        }
        let runs = draw
            .values
            .chunks_mut(RUN)
            .zip(columns.chunks(RUN).zip(observed.chunks(RUN)));
        parallel::for_each(runs, |(values, (columns, observed))| {
            // Local copies stay in registers.
            let (means, deviation) = (means, deviation);
            for (value, (&column, &observed)) in values.iter_mut().zip(columns.iter().zip(observed))
            {
                *value = match (column, deviation) {
                    (NONE, _) => observed,
                    (_, None) => means.get(column as usize),
                    (_, Some(shift)) => {
                        means.get::<f64>(column as usize) + shift.get::<f64>(column as usize)
                    }
                };
            }
        });
    }

    /// The value of each latent node's column, and 0 for observed nodes.
    fn of_latent_nodes(&self, values: &[f64]) -> Vec<f64> {
        let columns = &self.engine.structure.column_of;
        tabulate(columns.len(), |node| {
            values.get(columns[node] as usize).copied().unwrap_or(0.0)
        })
    }

    fn resolve(&self, expression: impl Linear) -> Result<(DoubleDouble, Combination)> {
        let mut terms = smallvec::SmallVec::<[Term; 8]>::new();
        expression.for_each_term(&mut |term| terms.push(term));
        self.resolve_terms(&terms)
    }

    /// The known part of an expression, and its combination of latent nodes.
    fn resolve_terms(&self, terms: &[Term]) -> Result<(DoubleDouble, Combination)> {
        let (model, columns) = (self.request.model, &self.engine.structure.column_of);
        let (mut known, mut latent) = (DoubleDouble::ZERO, Combination::with_capacity(terms.len()));
        for term in terms {
            if !model.owns(term) {
                return Err(model.handle_error(term.coefficient.is_overfull(), None));
            }
            let coefficient = term.coefficient.value(&self.engine.numbers.slots);
            if !coefficient.is_finite() {
                return Err(Error::InvalidArgument(format!(
                    "the expression has the coefficient {coefficient}; expected a finite number"
                )));
            }
            if term.node != CONSTANT && columns[term.node as usize] != NONE {
                latent.push((columns[term.node as usize], coefficient));
            } else if model.known(term.node).is_nan() {
                return Err(Error::InvalidArgument(format!(
                    "{} is missing; ask about the expression that is its mean instead",
                    model.label(term.node)
                )));
            } else {
                known = known.plus_product(coefficient.into(), model.known(term.node).into());
            }
        }
        latent.sort_by_key(|&(column, _)| column);
        // Repeated nodes may cancel, so their sum is rounded only once.
        for repeats in latent
            .chunk_by_mut(|a, b| a.0 == b.0)
            .filter(|repeats| repeats.len() > 1)
        {
            let terms = repeats
                .iter_mut()
                .map(|term| std::mem::take(&mut term.1).into());
            repeats[0].1 = terms.fold(DoubleDouble::ZERO, DoubleDouble::add_accurate).0;
        }
        latent.retain(|&(_, coefficient)| coefficient != 0.0);
        Ok((known, latent))
    }
}

/// The derivative of the log marginal likelihood by each parameter.
#[derive(Clone, Debug, PartialEq)]
pub struct Gradient {
    model: u32,
    values: Vec<f64>,
}

impl Gradient {
    /// The derivative by `parameter`, unless that belongs to another model.
    pub fn get(&self, parameter: Parameter) -> Option<&f64> {
        self.values
            .get(parameter.index())
            .filter(|_| parameter.model == self.model)
    }

    /// All derivatives, by [`Parameter::index`].
    pub fn values(&self) -> &[f64] {
        &self.values
    }
}

impl Index<Parameter> for Gradient {
    type Output = f64;

    /// # Panics
    /// Like a slice, if the index does not belong here; [`Gradient::get`] does not.
    fn index(&self, parameter: Parameter) -> &f64 {
        self.get(parameter)
            .expect("the parameter belongs to another model")
    }
}
