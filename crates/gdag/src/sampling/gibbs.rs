//! The half of data augmentation that updates the parameters, given every node.

use std::ops::Index;

use gdag_infer::sample::{Statistics, Stride};
use rand::{Rng, RngExt};
use rand_distr::{Gamma, StandardNormal};

use super::conditional::Conditional;
use crate::{Draw, Error, Model, Node, Parameter, Result, Solver, accept};

/// What [your own update](super::Sampler::update) conditions on. Index it by a node or a parameter.
#[derive(Clone, Copy, Debug)]
pub struct Given<'a> {
    draw: &'a Draw,
    values: &'a [f64],
}

impl<'a> Given<'a> {
    /// The value of every node, by [`Node::index`].
    pub fn nodes(self) -> &'a [f64] {
        self.draw.values()
    }

    /// The value of every parameter, by [`Parameter::index`].
    pub fn parameters(self) -> &'a [f64] {
        self.values
    }
}

impl Index<Node> for Given<'_> {
    type Output = f64;

    /// # Panics
    /// If `node` belongs to another model.
    fn index(&self, node: Node) -> &f64 {
        &self.draw[node]
    }
}

impl Index<Parameter> for Given<'_> {
    type Output = f64;

    /// # Panics
    /// If `parameter` belongs to another model.
    fn index(&self, parameter: Parameter) -> &f64 {
        assert!(
            parameter.model == self.draw.model,
            "the parameter belongs to another model"
        );
        &self.values[parameter.index()]
    }
}

type Function<'a> = Box<dyn Fn(Given<'_>, &mut dyn Rng) -> Vec<f64> + Send + Sync + 'a>;

/// A user's own update.
pub(super) struct Update<'a> {
    pub parameters: Vec<Parameter>,
    pub function: Function<'a>,
}

pub(super) struct Gibbs<'a> {
    model: &'a Model,
    conditional: Conditional<'a>,
    updates: Vec<Update<'a>>,
    /// The precisions with a conjugate prior, and its shape and rate.
    conjugates: Vec<(Parameter, (f64, f64))>,
    /// The other parameters, which take a Metropolis step.
    walkers: Vec<Parameter>,
}

impl<'a> Gibbs<'a> {
    pub fn new(model: &'a Model, updates: Vec<Update<'a>>) -> Result<Self> {
        let conditional = Conditional::new(model)?;
        let mut is_updated = vec![false; model.parameter_values.len()];
        for &parameter in updates.iter().flat_map(|update| &update.parameters) {
            model.get(parameter)?;
            is_updated[parameter.index()] = true;
        }
        let (mut conjugates, mut walkers) = (Vec::new(), Vec::new());
        for (parameter, is_plain) in model.parameters().zip(conditional.plain_precisions()?) {
            match model.parameter_prior(parameter)?.as_gamma() {
                _ if is_updated[parameter.index()] => {}
                Some(prior) if is_plain => conjugates.push((parameter, prior)),
                _ => walkers.push(parameter),
            }
        }
        Ok(Self {
            model,
            conditional,
            updates,
            conjugates,
            walkers,
        })
    }

    /// Scatters a chain's start by up to `reach` in each coordinate. Only the user knows which values
    /// their own updates can start from, so those stay.
    pub fn scatter(&self, position: &mut [f64], reach: f64, rng: &mut impl Rng) {
        let conjugates = self.conjugates.iter().map(|(parameter, _)| parameter);
        for parameter in conjugates.chain(&self.walkers) {
            position[parameter.index()] += rng.random_range(-reach..reach);
        }
    }

    /// Updates all `values` given the `draw`, and tunes the `strides`.
    pub fn sweep(
        &self,
        values: &mut [f64],
        draw: &Draw,
        strides: &mut [Stride],
        (solver, rng): (&mut Solver, &mut impl Rng),
    ) -> Result<Statistics> {
        let mut slots = Vec::new();
        for update in &self.updates {
            let updated = (update.function)(Given { draw, values }, rng);
            for (parameter, value) in update.parameters.iter().zip(updated) {
                values[parameter.index()] = value;
            }
        }
        self.model
            .evaluate(values, &mut slots)
            .map_err(blame_update)?;
        for &(parameter, (shape, rate)) in &self.conjugates {
            let terms = self
                .conditional
                .gamma_terms(parameter.slot, &slots, draw.values());
            let standard = Gamma::new(shape + terms.0, 1.0).expect("the shape is positive");
            let value =
                (rng.sample(standard) / (rate + terms.1)).clamp(f64::MIN_POSITIVE, f64::MAX);
            // No other slot that matters depends on this one.
            (values[parameter.index()], slots[parameter.slot as usize]) = (value, value);
        }
        solver.fill_determinants(self.model, &mut slots)?;
        let mut statistics = Statistics::default();
        let mut rejections = 0.0;
        for &parameter in &self.walkers {
            let stride = &mut strides[parameter.index()];
            let step = stride.length() * rng.sample::<f64, _>(StandardNormal);
            let moved = self.walk(parameter, step, (values, &mut slots), draw, (solver, rng))?;
            stride.tune(moved == Some(true));
            statistics.failures += u32::from(moved.is_none());
            rejections += f64::from(moved != Some(true));
        }
        statistics.acceptance = 1.0 - rejections / self.walkers.len().max(1) as f64;
        Ok(statistics)
    }

    /// Whether a Metropolis `step` on the unconstrained line is accepted, or `None` if the model
    /// cannot be evaluated after it.
    fn walk(
        &self,
        parameter: Parameter,
        step: f64,
        (values, slots): (&mut [f64], &mut Vec<f64>),
        draw: &Draw,
        (solver, rng): (&mut Solver, &mut impl Rng),
    ) -> Result<Option<bool>> {
        let (prior, old) = (
            self.model.parameter_prior(parameter)?,
            values[parameter.index()],
        );
        let free = prior.support().unconstrain(old);
        let prior_ratio =
            prior.unconstrained_log_density(free + step) - prior.unconstrained_log_density(free);
        if prior_ratio == f64::NEG_INFINITY {
            return Ok(Some(false));
        }
        values[parameter.index()] = prior.support().constrain(free + step).value;
        let mut proposed = Vec::new();
        self.model.slots.evaluate(values, &mut proposed);
        solver.fill_determinants(self.model, &mut proposed)?;
        let log_ratio = prior_ratio + self.conditional.log_ratio(slots, &proposed, draw.values());
        let moved = log_ratio.is_finite().then(|| accept(log_ratio, rng));
        if moved == Some(true) {
            *slots = proposed;
        } else {
            values[parameter.index()] = old;
        }
        Ok(moved)
    }
}

fn blame_update(error: Error) -> Error {
    match error {
        Error::InvalidParameter { name, problem } => Error::InvalidParameter {
            name,
            problem: format!("{problem}, which your update returned"),
        },
        other => other,
    }
}
