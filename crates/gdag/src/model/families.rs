//! Observations with other likelihoods than the normal one.

use smallvec::SmallVec;

use super::conditional::FAMILY;
use super::noise::Measure;
use super::{Linear, Model, Node, Precision, growth};
use crate::family::Form;
use crate::{Error, Family, Response, Result};

/// A family as a model holds it. A run of observations that have the same one shares it.
#[derive(Clone, Debug)]
pub(crate) struct StoredFamily {
    pub form: Form,
    /// A constant and a slot each.
    pub arguments: SmallVec<[(f64, u32); 2]>,
    first_node: u32,
}

impl Model {
    /// Adds a node that was seen to be `value`, and whose distribution is that of `family` given its
    /// linear `predictor`. The posterior is then [approximated](crate::Approximation) by a normal one.
    ///
    /// ```
    /// use gdag::{Family, Flat, Model, Solver};
    ///
    /// let mut model = Model::new();
    /// let log_rate = model.latent(0.0, Flat);
    /// for (cases, years) in [(3.0, 1.0_f64), (9.0, 2.0)] {
    ///     model.observe_with(cases, log_rate + years.ln(), &Family::poisson());
    /// }
    /// let mut solver = Solver::new();
    /// let mut posterior = solver.posterior(&model)?;
    /// assert!((posterior.mean(log_rate)?.exp() - 4.0).abs() < 1e-9);
    /// assert!((posterior.variance(log_rate)? - 1.0 / 12.0).abs() < 1e-7);
    /// # Ok::<(), gdag::Error>(())
    /// ```
    pub fn observe_with(&mut self, value: f64, predictor: impl Linear, family: &Family) -> Node {
        let node = self.observe(value, predictor, Precision(1.0));
        self.give_family(node.index, family);
        node
    }

    /// Whether any observation has a [`Family`].
    pub fn has_families(&self) -> bool {
        !self.families.is_empty()
    }

    /// Each of the `families` when the [parameters](Model::parameters) have these `values`.
    pub fn responses(&self, families: &[Family], values: &[f64]) -> Result<Vec<Response>> {
        let all: Vec<_> = families
            .iter()
            .flat_map(|own| &own.arguments)
            .copied()
            .collect();
        let mut numbers = self.values_at(&all, values)?.into_iter();
        let response = |family: &Family| {
            let arguments: SmallVec<_> = numbers.by_ref().take(family.arguments.len()).collect();
            let checked = family.form.check_arguments(&arguments);
            checked.map_err(|problem| Error::InvalidArgument(format!("the family {problem}")))?;
            Ok(Response {
                form: family.form.clone(),
                arguments,
            })
        };
        families.iter().map(response).collect()
    }

    /// The model's own families at these values of the `slots`.
    pub(crate) fn own_responses(&self, slots: &[f64]) -> Result<Vec<Response>> {
        let response = |family: &StoredFamily| {
            let value = |&(constant, slot): &(f64, u32)| constant * slots[slot as usize];
            let arguments: SmallVec<_> = family.arguments.iter().map(value).collect();
            let checked = family.form.check_arguments(&arguments);
            checked.map_err(|problem| self.invalid(family.first_node, problem))?;
            Ok(Response {
                form: family.form.clone(),
                arguments,
            })
        };
        self.families.iter().map(response).collect()
    }

    /// Whether any family's argument depends on the parameters.
    pub(crate) fn has_varying_arguments(&self) -> bool {
        let mut arguments = self.families.iter().flat_map(|family| &family.arguments);
        arguments.any(|argument| argument.1 != 0)
    }

    pub(super) fn invalid(&self, node: u32, problem: String) -> Error {
        Error::InvalidObservation {
            node: self.label(node),
            problem,
        }
    }

    fn give_family(&mut self, index: u32, family: &Family) {
        let Some(node) = self.nodes.get(index as usize) else {
            return;
        };
        if let Err(problem) = family.check(node.value) {
            return self.refuse(self.invalid(index, problem));
        }
        let arguments: SmallVec<_> = (family.arguments.iter())
            .map(|&own| {
                (
                    own.constant,
                    self.slot(own, Measure::Precision, Some(index)),
                )
            })
            .collect();
        let last = self.families.last();
        if !last.is_some_and(|last| last.form == family.form && last.arguments == arguments) {
            let what = || format!("the families of {index} nodes");
            if let Err(error) = growth::reserve(&mut self.families, 1, what) {
                return self.refuse(error);
            }
            let form = family.form.clone();
            self.families.push(StoredFamily {
                form,
                arguments,
                first_node: index,
            });
        }
        let node = &mut self.nodes[index as usize];
        (node.precision, node.scale) = (FAMILY, self.families.len() as u32 - 1);
    }
}
