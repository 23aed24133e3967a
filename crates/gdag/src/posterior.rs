//! What can be asked of a conditioned model.

mod estimate;

use std::fmt;
use std::ops::Index;

use gdag_sparse::{DoubleDouble, LANES, NONE, Scalar};
use rand::Rng;

use crate::engine::{Engine, Request, on_system};
use crate::model::CONSTANT;
use crate::system::{Combination, Context, Summary};
use crate::{Accuracy, Draw, Error, Linear, Parameter, Result, Term};

pub use estimate::EstimatedVariances;

/// The joint distribution of a model's latent nodes, given its observed ones.
///
/// It borrows the model and the solver, so it cannot outlive the numbers that it was made from.
/// The likelihood, means and covariances are right to the solver's tolerance, or an
/// error. Methods that take `&mut self` may
/// have to repeat the factorisation in double-double for that.
pub struct Posterior<'a> {
    pub(crate) engine: &'a mut Engine,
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
        self.summary().log_marginal_likelihood
    }

    /// The estimated error of the answers so far, and the arithmetic that they took.
    pub fn accuracy(&self) -> Accuracy {
        self.summary().accuracy
    }

    /// The mean of a node or of any linear expression.
    pub fn mean(&self, expression: impl Linear) -> Result<f64> {
        let (mut sum, combination) = self.resolve(expression)?;
        for (column, coefficient) in combination {
            let mean = on_system!(self.engine.active(), |system| system.means()(
                column as usize
            ));
            sum = sum.plus_product(coefficient.into(), mean);
        }
        Ok(sum.rounded())
    }

    /// The mean of every node, by [index](crate::Node::index). An observed node holds its value.
    pub fn means(&self) -> Vec<f64> {
        let (context, mut all) = (self.engine.context(self.request), Draw::default());
        on_system!(self.engine.active(), |system| {
            let means = system.means();
            context.by_node(&mut all, |column| means(column).rounded());
        });
        all.values
    }

    /// The variance of every node, by [index](crate::Node::index). An observed node holds 0.
    ///
    /// This costs about two factorisations, and as much memory again as the factor. On a cluster it
    /// costs [far more](crate::Cost::inverse_factorisations); see [`Self::estimate_variances`].
    pub fn variances(&mut self) -> Result<Vec<f64>> {
        self.engine.single_solves = 0;
        self.engine.ask(self.request, |active, context| {
            let variances = on_system!(active, |system| system.variances(context))?;
            Ok(context.of_latent_nodes(variances))
        })
    }

    /// The variance of a node or of any linear expression.
    ///
    /// For one node, or a few that share a row of the model, the first call computes all
    /// [variances](Self::variances) and later ones look theirs up. Any other takes a solve. On a
    /// cluster each takes a solve, until those have cost as much as all variances would.
    pub fn variance(&mut self, expression: impl Linear) -> Result<f64> {
        self.covariance(&expression, &expression)
    }

    /// The [variance](Self::variance) of each of `count` expressions, in parallel.
    ///
    /// One whose nodes share no row of the model takes an eighth of a solve. To make many such
    /// predictions cheap, [announce](crate::Model::announce) them.
    pub fn variances_of<L: Linear>(
        &mut self,
        count: usize,
        expression: impl Fn(usize) -> L + Sync,
    ) -> Result<Vec<f64>> {
        self.variances_with(count, &|context, index| {
            Ok(resolve(context, expression(index))?.1)
        })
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

    /// The posterior log density at `values`, one for every node by [index](crate::Node::index),
    /// such as a [draw's](Draw::values). Those of observed nodes are ignored.
    ///
    /// With exact nodes this is the density of the nodes that they leave free, and minus infinity
    /// if `values` break one by more than the tolerance.
    pub fn log_density(&self, values: &[f64]) -> Result<f64> {
        let context = self.engine.context(self.request);
        let distance = on_system!(self.engine.active(), |system| context
            .distance(values, system.means()))?;
        Ok(self.summary().log_peak - distance / 2.0)
    }

    /// The analytic gradient of the log marginal likelihood in the model's parameters. The tolerance
    /// does not cover it: that by a variance near zero is accurate only on the log scale.
    ///
    /// This costs about two factorisations, whatever the number of parameters.
    pub fn gradient(&mut self) -> Result<Gradient> {
        self.engine.single_solves = 0;
        let values = self.engine.ask(self.request, |active, context| {
            Ok(on_system!(active, |system| system.gradient(context))?)
        })?;
        let model = self.request.model;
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
        self.engine.ask(self.request, |active, context| {
            Ok(on_system!(active, |system| system.information(context))?)
        })
    }

    fn summary(&self) -> Summary {
        on_system!(self.engine.active(), |system| system.summary)
    }

    // Not generic, so that the work is compiled here and not in the caller's crate.
    fn variances_with(
        &mut self,
        count: usize,
        combination: &(dyn Fn(Context<'_>, usize) -> Result<Combination> + Sync),
    ) -> Result<Vec<f64>> {
        self.engine.ask(self.request, |active, context| {
            on_system!(active, |system| system.variances_of(
                context,
                count,
                &|index| combination(context, index)
            ))
        })
    }

    fn covariance_of(&mut self, a: &Combination, b: &Combination) -> Result<f64> {
        let singly = self.engine.single_solves > 0 && !a.is_empty() && !b.is_empty();
        self.engine.single_solves -= u64::from(singly);
        self.engine
            .ask(self.request, |active, context| match singly {
                true => on_system!(active, |system| system.solve_for(context, a, b)),
                false => on_system!(active, |system| system.covariance(context, a, b)),
            })
    }

    fn draw(&mut self, count: usize, next_seed: &mut dyn FnMut() -> u64) -> Result<Vec<Draw>> {
        let nodes = self.request.model.len();
        let bytes =
            (count as u64).saturating_mul((size_of::<Draw>() + nodes * size_of::<f64>()) as u64);
        let memory = self.engine.context(self.request).memory;
        memory.check(bytes, || format!("keeping {count} draws of {nodes} nodes"))?;
        let mut draws = Vec::with_capacity(count);
        while draws.len() < count {
            let seeds: Vec<u64> = (draws.len()..count)
                .take(LANES)
                .map(|_| next_seed())
                .collect();
            self.engine.ask(self.request, |active, context| {
                Ok(on_system!(active, |system| system.draw(context, &seeds, &mut draws))?)
            })?;
        }
        Ok(draws)
    }

    fn resolve(&self, expression: impl Linear) -> Result<(DoubleDouble, Combination)> {
        resolve(self.engine.context(self.request), expression)
    }
}

/// The known part of an expression, and its combination of latent nodes.
fn resolve(context: Context<'_>, expression: impl Linear) -> Result<(DoubleDouble, Combination)> {
    let mut terms: smallvec::SmallVec<[Term; 8]> = smallvec::SmallVec::new();
    expression.for_each_term(&mut |term| terms.push(term));
    let (model, mut known, mut combination) = (
        context.model,
        DoubleDouble::ZERO,
        Combination::with_capacity(terms.len()),
    );
    for term in &terms {
        if !model.owns(term) {
            return Err(model.handle_error(term.coefficient.is_overfull(), None));
        }
        let coefficient = term.coefficient.value(&context.rows.numbers.slots);
        if !coefficient.is_finite() {
            return Err(Error::InvalidArgument(format!(
                "the expression has the coefficient {coefficient}; expected a finite number"
            )));
        }
        match if term.node == CONSTANT {
            NONE
        } else {
            context.rows.structure.column_of[term.node as usize]
        } {
            NONE => known = known.plus_product(coefficient.into(), model.known(term.node).into()),
            column => combination.push((column, coefficient)),
        }
    }
    combination.sort_by_key(|&(column, _)| column);
    let add = |repeats: &[(u32, f64)]| {
        let sum = repeats.iter().fold(DoubleDouble::ZERO, |sum, term| {
            sum.add_accurate(term.1.into())
        });
        (repeats[0].0, sum.rounded())
    };
    combination = combination.chunk_by(|a, b| a.0 == b.0).map(add).collect();
    combination.retain(|&(_, coefficient)| coefficient != 0.0);
    Ok((known, combination))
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
