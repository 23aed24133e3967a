//! A model that posteriors share for as long as it does not change.

use std::ops::Range;
use std::sync::Arc;

use gdag::components::Effects;
use pyo3::prelude::*;

use crate::components::Process;
use crate::dual::{Dual, Operand};
use crate::error::{Error, Result, invalid};
use crate::expressions::{Expressions, Storage, Term};
use crate::family::Families;
use crate::matrix::Matrix;
use crate::memory::{array, collected, ensure_room, with_room};
use crate::nodes::{Block, Measure, with_noise};
use crate::prior::Prior;
use crate::runtime::{Job, Raised};
use crate::{Array, Given};

fn admit(name: &str, prior: &gdag::Prior, value: f64) -> Result<()> {
    if prior.contains(value) {
        return Ok(());
    }
    let (name, problem) = (
        name.into(),
        format!("its prior rules out the value {value}"),
    );
    Err(gdag::Error::InvalidParameter { name, problem }.into())
}

/// What a model and its posteriors share.
#[derive(Clone, Default)]
pub struct Shared {
    pub model: gdag::Model,
    /// The names of arrays of nodes, which would be dear to store node by node.
    arrays: Vec<(Range<usize>, String)>,
    raised: Raised,
}

impl Shared {
    /// A job in which the model's Python functions may run.
    pub fn job(&self, status: &str) -> Job {
        let mut job = Job::new(status);
        job.raised = self.raised.clone();
        job
    }

    fn ensure_room_for_a_copy(&self) -> Result<()> {
        ensure_room(1, self.model.bytes())
    }

    /// Names the node of an error, if it is in a named array.
    pub fn explain(&self, error: Error) -> Error {
        let Error::Model(error) = error else {
            return error;
        };
        let mut arrays = self.arrays.iter();
        let array = error
            .node()
            .and_then(|node| arrays.find(|array| array.0.contains(&node)));
        Error::Model(match array {
            Some((nodes, name)) => {
                error.with_node_name(|node| format!("{name}[{}]", node - nodes.start))
            }
            None => error,
        })
    }
}

#[pyclass(module = "gdag._native")]
#[derive(Clone, Default)]
pub struct Model {
    /// Copied only if it is changed while a posterior holds it.
    pub shared: Arc<Shared>,
    /// Kept apart, so that setting one changes nothing that is shared.
    #[pyo3(get)]
    pub values: Vec<f64>,
}

#[pymethods]
impl Model {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    fn copy(&self) -> Self {
        self.clone()
    }

    fn prior(&self) -> Result<Self> {
        self.shared.ensure_room_for_a_copy()?;
        let shared = Arc::new(Shared {
            model: self.shared.model.prior(),
            arrays: self.shared.arrays.clone(),
            raised: self.shared.raised.clone(),
        });
        let values = self.values.clone();
        Ok(Self { shared, values })
    }

    /// The numbers of latent and of observed nodes.
    fn counts(&self) -> (usize, usize) {
        let model = &self.shared.model;
        (model.latent_count(), model.observed_count())
    }

    fn nodes(&self) -> Result<Expressions> {
        let mut nodes = with_room(self.shared.model.len())?;
        nodes.extend(self.shared.model.nodes());
        Ok(Expressions(Storage::Nodes(nodes)))
    }

    fn describe(&mut self, py: Python<'_>) -> Result<String> {
        let shared = self.at_current_values()?;
        shared
            .job("Printing")
            .run(py, || Ok(shared.model.to_string()))
    }

    fn parameter(&mut self, name: &str, prior: &Prior, value: Option<f64>) -> Result<Expressions> {
        let value = value.unwrap_or(prior.0.centre());
        admit(name, &prior.0, value)?;
        self.values.push(value);
        Expressions::of_coefficients(&[self.edit()?.parameter(name, prior.0.clone()).into()])
    }

    #[setter]
    fn set_values(&mut self, values: Vec<f64>) -> Result<()> {
        let model = &self.shared.model;
        if values.len() != self.values.len() {
            let (expected, found) = (self.values.len(), values.len());
            return Err(invalid(format!(
                "expected {expected} values, but there are {found}"
            )));
        }
        for (parameter, &value) in model.parameters().zip(&values) {
            admit(
                model.parameter_name(parameter)?,
                model.parameter_prior(parameter)?,
                value,
            )?;
        }
        self.values = values;
        Ok(())
    }

    /// `function` takes a list of dual numbers, and returns a list of `count`.
    fn derive(
        &mut self,
        py: Python<'_>,
        inputs: &Expressions,
        count: usize,
        function: Py<PyAny>,
    ) -> Result<Expressions> {
        let (inputs, raised) = (inputs.coefficients()?, self.shared.raised.clone());
        let call = move |arguments: &[gdag::Dual]| {
            let outputs = raised.catch(|py| {
                let arguments: Vec<_> = arguments.iter().copied().map(Dual).collect();
                function
                    .call1(py, (arguments,))?
                    .extract::<Vec<Operand>>(py)
            });
            match outputs {
                Some(outputs) => outputs.iter().map(|output| output.0).collect(),
                None => vec![gdag::Dual::new(f64::NAN, f64::NAN); count],
            }
        };
        let outputs = self.build(py, |model| Ok(model.derive_all(&inputs, call)))?;
        Expressions::of_coefficients(&outputs)
    }

    /// Adds `count` nodes, of which those with a value other than NaN are observed.
    fn add(
        &mut self,
        count: usize,
        values: Option<Given>,
        mean: &Expressions,
        noise: (Measure, PyRef<Expressions>),
        within: Vec<(PyRef<Expressions>, PyRef<Matrix>)>,
        name: Option<String>,
    ) -> Result<Expressions> {
        let within = within
            .iter()
            .map(|(factor, matrix)| Ok((factor.coefficient()?, &**matrix)));
        let block = Block {
            count,
            values: values.as_ref().map(|values| values.as_array()),
            mean,
            noise: (noise.0, &noise.1),
            within: within.collect::<Result<_>>()?,
            name: name.as_deref(),
        };
        let nodes = block.add_to(self.edit()?)?;
        self.named(nodes, name)
    }

    /// Adds an observation of each of the `values`, with its predictor and its family.
    fn observe_with(
        &mut self,
        values: Given,
        predictors: &Expressions,
        families: Families,
        name: Option<String>,
    ) -> Result<Expressions> {
        let nodes =
            families.add_to(self.edit()?, values.as_array(), predictors, name.as_deref())?;
        self.named(nodes, name)
    }

    fn maximise_over(&mut self, nodes: &Expressions) -> Result<()> {
        let is_flat =
            |nodes: &&[gdag::Node]| nodes.iter().all(|&node| self.shared.model.is_flat(node));
        let nodes = nodes
            .nodes()
            .filter(is_flat)
            .ok_or_else(|| invalid("a node must be latent and flat to be maximised over"))?;
        let model = self.edit()?;
        nodes.iter().for_each(|&node| model.maximise_over(node));
        Ok(())
    }

    fn constrain(&mut self, expressions: &Expressions, values: Given) -> Result<Expressions> {
        let values = values.as_array();
        expressions.expect_len(values.len())?;
        expressions.expect_finite()?;
        if let Some(value) = values.iter().find(|value| !value.is_finite()) {
            return Err(invalid(format!(
                "a constraint has the value {value}; expected a finite number"
            )));
        }
        let (mut nodes, model) = (with_room(values.len())?, self.edit()?);
        let constrain = |(index, &value)| model.constrain(expressions.at(index), value);
        nodes.extend(values.iter().enumerate().map(constrain));
        Ok(Expressions(Storage::Nodes(nodes)))
    }

    fn announce(&mut self, expressions: &Expressions) -> Result<()> {
        expressions.expect_finite()?;
        let model = self.edit()?;
        expressions
            .elements()
            .for_each(|element| model.announce(element));
        Ok(())
    }

    fn field(
        &mut self,
        py: Python<'_>,
        name: &str,
        process: &Process,
        scale: (Measure, PyRef<Expressions>),
    ) -> Result<Expressions> {
        let (measure, scale) = (scale.0, scale.1.coefficient()?);
        let field = self.build(py, |model| {
            Ok(with_noise!(measure, scale, |scale| model.field(name, &process.0, scale))?)
        })?;
        Ok(Expressions(Storage::Nodes(collected(
            field.nodes().iter().copied(),
        )?)))
    }

    /// The Cholesky factor, by rows, of the correlation matrix with these partial correlations.
    fn correlation_factor(
        &mut self,
        py: Python<'_>,
        size: usize,
        partials: &Expressions,
    ) -> Result<Expressions> {
        let partials = partials.coefficients()?;
        let rows = self.build(py, |model| {
            Ok(Effects::correlation_factor(model, size, &partials)?)
        })?;
        Expressions::sums(size * size, partials.len() + size, |index, terms| {
            terms.extend(
                rows[index / size]
                    .get(index % size)
                    .copied()
                    .map(Term::from),
            );
        })
    }

    fn simulate<'py>(&mut self, py: Python<'py>, seed: u64) -> Result<Array<'py>> {
        let shared = self.at_current_values()?;
        let simulate = || Ok(shared.model.simulate(&mut gdag::seeded(seed))?);
        let draw = shared.job("Simulating").run(py, simulate);
        array(py, draw.map_err(|error| shared.explain(error))?.values())
    }
}

impl Model {
    pub fn of(model: gdag::Model) -> Self {
        let shared = Arc::new(Shared {
            model,
            ..Shared::default()
        });
        Self {
            shared,
            values: Vec::new(),
        }
    }

    /// The model as it is now, for long work during which other threads may go on using it.
    pub fn snapshot(model: &Bound<'_, Self>) -> Result<Arc<Shared>> {
        model
            .try_borrow_mut()
            .map_err(PyErr::from)?
            .at_current_values()
    }

    /// The shared model, for a method of gdag that reads the parameters' values from it.
    fn at_current_values(&mut self) -> Result<Arc<Shared>> {
        let parameters: Vec<_> = self.shared.model.parameters().collect();
        for (parameter, value) in parameters.into_iter().zip(self.values.clone()) {
            if self.shared.model.get(parameter)? != value {
                self.edit()?.set(parameter, value)?;
            }
        }
        Ok(self.shared.clone())
    }

    /// Changes the model in a way that may take long or use threads.
    pub fn build<T: Send>(
        &mut self,
        py: Python<'_>,
        change: impl FnOnce(&mut gdag::Model) -> Result<T> + Send,
    ) -> Result<T> {
        self.at_current_values()?;
        let job = self.shared.job("Building the model");
        job.run(py, || change(self.edit()?))
    }

    /// Names the `nodes` that were added last.
    fn named(&mut self, nodes: Vec<gdag::Node>, name: Option<String>) -> Result<Expressions> {
        let end = self.shared.model.len();
        match (name, &nodes[..]) {
            (Some(name), &[node]) => drop(self.edit()?.name(node, name)),
            (Some(name), _) => Arc::make_mut(&mut self.shared)
                .arrays
                .push((end - nodes.len()..end, name)),
            (None, _) => {}
        }
        Ok(Expressions(Storage::Nodes(nodes)))
    }

    fn edit(&mut self) -> Result<&mut gdag::Model> {
        if Arc::strong_count(&self.shared) > 1 {
            self.shared.ensure_room_for_a_copy()?;
        }
        Ok(&mut Arc::make_mut(&mut self.shared).model)
    }
}
