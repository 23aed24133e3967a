//! What a run keeps of each draw.

use gdag_sparse::parallel;
use rustc_hash::FxHashMap;

use super::Draws;
use crate::model::CONSTANT;
use crate::{Coefficient, Error, Linear, Model, Result, Term};

/// Parallel loops over expressions take at least this many at a time.
const RUN: usize = 1 << 12;

#[derive(Default)]
pub(super) struct Records {
    /// Of the `variables`.
    pub names: Vec<String>,
    pub variables: Expressions,
    pub averaged: Expressions,
    pub averages_nodes: bool,
}

impl Records {
    /// The parameters' names, and then the recorded ones.
    pub fn all_names(&self, model: &Model) -> Result<Vec<String>> {
        let name = |parameter| Ok(model.parameter_name(parameter)?.to_owned());
        let recorded = self.names.iter().cloned().map(Ok);
        model.parameters().map(name).chain(recorded).collect()
    }

    pub fn check(&self, model: &Model) -> Result<()> {
        if let Some(error) = self
            .variables
            .error
            .as_ref()
            .or(self.averaged.error.as_ref())
        {
            return Err(error.clone());
        }
        let names = self.all_names(model)?;
        if names.is_empty() {
            return Err(Error::InvalidArgument(
                "there is nothing to sample: declare a parameter or record a node".into(),
            ));
        }
        Draws::check_names(&names).map_err(|error| Error::InvalidArgument(error.to_string()))
    }

    pub fn averages(&self) -> bool {
        self.averages_nodes || self.averaged.len() > 0
    }

    pub fn needs_draw(&self) -> bool {
        self.variables.mentions_nodes || !self.averaged.ends.is_empty()
    }

    pub fn needs_posterior(&self) -> bool {
        self.needs_draw() || self.averages_nodes
    }
}

/// Any number of linear expressions, in 16 bytes a term.
#[derive(Default)]
pub(super) struct Expressions {
    /// A constant, an index into `products`, and a node or [`CONSTANT`].
    terms: Vec<(f64, u32, u32)>,
    ends: Vec<usize>,
    /// The distinct products of slots.
    products: Vec<[u32; 4]>,
    mentions_nodes: bool,
    product_indices: FxHashMap<[u32; 4], u32>,
    error: Option<Error>,
}

impl Expressions {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn push(&mut self, model: &Model, expression: impl Linear) {
        expression.for_each_term(&mut |term| {
            let Coefficient {
                constant, factors, ..
            } = term.coefficient;
            if !model.owns(&term) {
                self.error = Some(model.handle_error(term.coefficient.is_overfull(), None));
            } else if !constant.is_finite() {
                self.error = Some(Error::InvalidArgument(format!(
                    "an expression to record or average has the coefficient {constant}; \
                     expected a finite number"
                )));
            }
            let product = self.product_indices.entry(factors).or_insert_with(|| {
                self.products.push(factors);
                self.products.len() as u32 - 1
            });
            self.mentions_nodes |= term.node != CONSTANT;
            self.terms.push((constant, *product, term.node));
        });
        self.ends.push(self.terms.len());
    }

    /// Visits each term with the index of its expression, when the `slots` have these values.
    pub fn for_each_term(&self, model: &Model, slots: &[f64], mut visit: impl FnMut(usize, Term)) {
        let products = self.products_at(slots);
        for index in 0..self.len() {
            for &(constant, product, node) in self.terms_of(index) {
                let coefficient = (constant * products[product as usize]).into();
                let term = model
                    .node(node as usize)
                    .map_or(Term { coefficient, node }, |node| coefficient * node);
                visit(index, term);
            }
        }
    }

    /// The value of each expression, given those of the `slots` and the `nodes`.
    pub fn evaluate(&self, slots: &[f64], nodes: &[f64]) -> Vec<f64> {
        let products = self.products_at(slots);
        let term = |&(constant, product, node): &(f64, u32, u32)| {
            let value = if node == CONSTANT {
                1.0
            } else {
                nodes[node as usize]
            };
            constant * products[product as usize] * value
        };
        let expression = |index| self.terms_of(index).iter().map(term).sum::<f64>();
        let run = |first: usize| {
            (first..self.len().min(first + RUN))
                .map(expression)
                .collect::<Vec<f64>>()
        };
        parallel::map((0..self.len()).step_by(RUN), run).concat()
    }

    fn terms_of(&self, index: usize) -> &[(f64, u32, u32)] {
        let start = index.checked_sub(1).map_or(0, |last| self.ends[last]);
        &self.terms[start..self.ends[index]]
    }

    fn products_at(&self, slots: &[f64]) -> Vec<f64> {
        let product = |&factors: &[u32; 4]| {
            Coefficient {
                factors,
                ..1.0.into()
            }
            .value(slots)
        };
        self.products.iter().map(product).collect()
    }
}
