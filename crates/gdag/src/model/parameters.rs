//! A model's parameters, and the numbers derived from them.

use std::sync::Arc;

use super::Model;
use super::expression::{CONSTANT, Coefficient, Parameter, Term};
use super::noise::{Measure, Noise};
use super::slots::{self, Function};
use crate::{Dual, Error, Prior, Result};

#[derive(Clone, Debug)]
pub(super) struct Declaration {
    handle: Parameter,
    name: String,
    pub(super) prior: Prior,
}

impl Model {
    /// Declares a parameter, whose value starts at the centre of its prior.
    pub fn parameter(&mut self, name: impl Into<String>, prior: Prior) -> Parameter {
        let name = name.into();
        if let Err(problem) = prior.check() {
            let name = name.clone();
            self.refuse(Error::InvalidParameter { name, problem });
        }
        let index = self.parameters.len();
        let handle = Parameter {
            model: self.tag,
            index: index as u32,
            slot: self.slots.parameter(index),
        };
        self.parameter_values.push(prior.centre());
        self.parameters.push(Declaration {
            handle,
            name,
            prior,
        });
        handle
    }

    /// The parameters, in the order of their declaration.
    pub fn parameters(&self) -> impl ExactSizeIterator<Item = Parameter> + '_ {
        self.parameters.iter().map(|parameter| parameter.handle)
    }

    /// The first parameter that was declared with this `name`.
    pub fn parameter_named(&self, name: &str) -> Option<Parameter> {
        let found = self.parameters.iter().find(|own| own.name == name);
        found.map(|own| own.handle)
    }

    /// The name that `parameter` was declared with.
    pub fn parameter_name(&self, parameter: Parameter) -> Result<&str> {
        Ok(&self.declaration(parameter)?.name)
    }

    /// The prior that `parameter` was declared with.
    pub fn parameter_prior(&self, parameter: Parameter) -> Result<&Prior> {
        Ok(&self.declaration(parameter)?.prior)
    }

    /// The current value of `parameter`.
    pub fn get(&self, parameter: Parameter) -> Result<f64> {
        self.declaration(parameter)?;
        Ok(self.parameter_values[parameter.index()])
    }

    /// Changes the value of `parameter`. A solver keeps its analysis.
    ///
    /// # Errors
    /// [`Error::InvalidParameter`] if the prior rules `value` out.
    pub fn set(&mut self, parameter: Parameter, value: f64) -> Result<()> {
        self.declaration(parameter)?.admit(value)?;
        self.parameter_values[parameter.index()] = value;
        Ok(())
    }

    /// A smooth function of parameters, to use like one. It runs once per evaluation of the
    /// model, on dual numbers, which give its derivatives.
    ///
    /// ```
    /// use gdag::{DualNum, Model, Prior, Sd};
    ///
    /// let mut model = Model::new();
    /// let rho = model.parameter("rho", Prior::uniform(-1.0, 1.0));
    /// let sigma = model.parameter("sigma", Prior::half_normal(1.0));
    /// let stationary = model.derive([rho, sigma], |[rho, sigma]| sigma / (-rho * rho + 1.0).sqrt());
    /// let first = model.latent(0.0, Sd(stationary));
    /// let second = model.latent(rho * first, Sd(sigma));
    /// ```
    pub fn derive<const N: usize>(
        &mut self,
        inputs: [impl Into<Coefficient>; N],
        function: impl Fn([Dual; N]) -> Dual + Send + Sync + 'static,
    ) -> Coefficient {
        let inputs = self.inputs(&inputs.map(Into::into));
        let function = Arc::new(move |inputs: &[Dual]| {
            vec![function(std::array::from_fn(|position| inputs[position]))]
        });
        Coefficient::of_slot(self.tag, self.slots.derive(inputs, 1, function))
    }

    /// Like [`Model::derive`], for a function with many outputs. It runs once here to count them,
    /// and must always return as many.
    pub fn derive_many<const N: usize>(
        &mut self,
        inputs: [impl Into<Coefficient>; N],
        function: impl Fn([Dual; N]) -> Vec<Dual> + Send + Sync + 'static,
    ) -> Vec<Coefficient> {
        self.derive_all(&inputs.map(Into::into), move |inputs| {
            function(std::array::from_fn(|position| inputs[position]))
        })
    }

    /// Like [`Model::derive_many`], for any number of inputs.
    pub fn derive_all(
        &mut self,
        inputs: &[Coefficient],
        function: impl Fn(&[Dual]) -> Vec<Dual> + Send + Sync + 'static,
    ) -> Vec<Coefficient> {
        let (inputs, function): (_, Function) = (self.inputs(inputs), Arc::new(function));
        self.slots
            .resume(&self.parameter_values, &mut self.trial_values, None);
        let count = function(&slots::arguments(&inputs, &self.trial_values)).len();
        let first = self.slots.derive(inputs, count, function);
        (first..)
            .take(count)
            .map(|slot| Coefficient::of_slot(self.tag, slot))
            .collect()
    }

    /// The value of each of `numbers` when the [parameters](Model::parameters) have these `values`.
    pub fn values_at(&self, numbers: &[Coefficient], values: &[f64]) -> Result<Vec<f64>> {
        let mut slots = Vec::new();
        self.evaluate(values, &mut slots)?;
        let value = |&coefficient: &Coefficient| match self.owns(&Term {
            coefficient,
            node: CONSTANT,
        }) {
            true => Ok(coefficient.value(&slots)),
            false => Err(self.handle_error(coefficient.is_overfull(), None)),
        };
        numbers.iter().map(value).collect()
    }

    /// The product of two coefficients, however many parameters they hold.
    #[inline]
    pub(crate) fn multiply(&mut self, a: Coefficient, b: Coefficient) -> Coefficient {
        match a * b {
            product if product.is_overfull() => {
                let [a, b] = [a, b].map(|factor| {
                    Coefficient::of_slot(self.tag, self.slot(factor, Measure::Precision, None))
                        * factor.constant
                });
                a * b
            }
            product => product,
        }
    }

    /// The precision of `noise`, as a constant times one slot.
    pub(crate) fn precision(&mut self, noise: impl Noise) -> Coefficient {
        let (measure, value) = noise.measured();
        Coefficient::of_slot(self.tag, self.slot(value, measure, None))
            * measure.precision(value.constant)
    }

    /// Adds a term that belongs to no node to the log density.
    pub(crate) fn normalise(&mut self, term: Coefficient) {
        let term = self.inputs(&[term]);
        self.normalisers.extend(term);
    }

    fn inputs(&mut self, inputs: &[Coefficient]) -> Vec<(f64, u32)> {
        let input =
            |&input: &Coefficient| (input.constant, self.slot(input, Measure::Precision, None));
        inputs.iter().map(input).collect()
    }

    fn declaration(&self, parameter: Parameter) -> Result<&Declaration> {
        let declaration = self.parameters.get(parameter.index());
        declaration
            .filter(|found| found.handle == parameter)
            .ok_or(Error::ForeignHandle { node: None })
    }

    /// Fills `slots` with the value of every slot at these values of the parameters.
    pub(crate) fn evaluate(&self, values: &[f64], slots: &mut Vec<f64>) -> Result<()> {
        self.admit(values)?;
        self.slots.evaluate(values, slots);
        Ok(())
    }

    /// Where these `values` of the parameters lie on the unconstrained line.
    pub(crate) fn unconstrain(&self, values: &[f64]) -> Vec<f64> {
        let parameters = self.parameters.iter().zip(values);
        parameters
            .map(|(own, &value)| own.prior.support().unconstrain(value))
            .collect()
    }

    /// Checks the model, and that these are values of its parameters.
    pub(crate) fn admit(&self, values: &[f64]) -> Result<()> {
        self.check()?;
        if values.len() != self.parameters.len() {
            return Err(Error::InvalidArgument(format!(
                "the model has {} parameters, but {} values were given",
                self.parameters.len(),
                values.len()
            )));
        }
        let mut parameters = self.parameters.iter().zip(values);
        parameters.try_for_each(|(parameter, &value)| parameter.admit(value))
    }
}

impl Declaration {
    fn admit(&self, value: f64) -> Result<()> {
        if value.is_finite() && self.prior.contains(value) {
            return Ok(());
        }
        Err(Error::InvalidParameter {
            name: self.name.clone(),
            problem: format!("its prior rules out the value {value}"),
        })
    }
}
