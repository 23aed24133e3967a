//! Adds a process to a model. A factor's precision is `A'WA`, so a product's rows are the Kronecker
//! products of its factors' rows, and a product of DAGs is a DAG.

mod undirected;

use super::Process;
use super::factor::{Factor, Spread, Terms, advance, size};
use crate::{Coefficient, Exact, Flat, Linear, Model, Node, Precision, Result, Term};

pub(super) struct Product<'a> {
    model: &'a mut Model,
    process: &'a Process,
    precision: Coefficient,
    variables: Variables,
    /// The terms of each factor, whose Kronecker product is wanted next.
    parts: Vec<Terms>,
    spare: Terms,
}

/// The product's variables, as the model's nodes from this first one on.
#[derive(Clone, Copy)]
struct Variables(Node);

/// A linear combination of the variables, which the model reads in place.
struct Sum<'a> {
    variables: Variables,
    terms: &'a [(usize, Coefficient)],
    sign: f64,
}

impl<'a> Product<'a> {
    pub fn new(model: &'a mut Model, process: &'a Process, precision: Coefficient) -> Self {
        Self {
            variables: Variables(Node {
                model: model.tag(),
                index: model.len() as u32,
            }),
            model,
            process,
            precision,
            parts: vec![Terms::new(); process.factors.len()],
            spare: Terms::new(),
        }
    }

    /// Returns the node of each value.
    pub fn add(mut self, name: &str) -> Result<Vec<Node>> {
        let factors = &self.process.factors;
        let has_outputs = factors.iter().any(|factor| factor.outputs.is_some());
        let first = self.model.len();
        self.reserve()?;
        self.add_variables();
        self.model.name_component(first, name, !has_outputs);
        let end = self.model.len();
        if factors.iter().any(|factor| factor.undirected.is_some()) {
            self.add_density();
        }
        let nodes = match has_outputs {
            true => self.add_outputs(),
            false => (0..end - first)
                .map(|variable| self.variables.node(variable))
                .collect(),
        };
        self.model.name_component(end, name, false);
        Ok(nodes)
    }

    /// Refuses a product that is too large before any of it is built.
    fn reserve(&mut self) -> Result<()> {
        let nodes = size(self.process.sizes());
        self.model.reserve(nodes, 0)?;
        let entries = self.process.factors.iter().map(|factor| {
            let own = &mut self.parts[0];
            let parents = (0..factor.variables.min(nodes)).map(|variable| {
                own.clear();
                (factor.conditional)(variable, own);
                own.len()
            });
            let rows = factor.undirected.iter().flat_map(|field| &field.rows);
            factor.variables + parents.sum::<usize>() + rows.map(|row| row.0.len()).sum::<usize>()
        });
        let edges = size(entries) - nodes;
        self.model.reserve(nodes, edges)
    }

    fn add_variables(&mut self) {
        let (process, sizes) = (self.process, self.process.sizes());
        let mut indices = vec![0; sizes.len()];
        for variable in 0..size(sizes.iter().copied()) {
            match self.spread(&indices) {
                _ if process.pinned.contains(&variable) => self.model.potential(0.0, Flat),
                Spread::Pinned => self.model.potential(0.0, Flat),
                Spread::Flat => self.model.latent(0.0, Flat),
                Spread::Exact => {
                    self.expand();
                    self.model
                        .latent(self.variables.mean(&self.parts[0]), Exact)
                }
                Spread::Precision(precision) => {
                    self.expand();
                    let mean = self.variables.mean(&self.parts[0]);
                    self.model.latent(mean, Precision(precision))
                }
            };
            advance(&mut indices, &sizes);
        }
    }

    /// The spread of the variable at `indices`. Its residual is left in `parts`.
    #[inline]
    fn spread(&mut self, indices: &[usize]) -> Spread {
        let (mut product, mut exact) = (Spread::Precision(self.precision), None);
        for (axis, factor) in self.process.factors.iter().enumerate() {
            product = match (
                product,
                residual(factor, indices[axis], &mut self.parts[axis]),
            ) {
                (Spread::Pinned, _) | (_, Spread::Pinned) => Spread::Pinned,
                (Spread::Exact, _) => Spread::Exact,
                (_, Spread::Exact) => {
                    exact = Some(axis);
                    Spread::Exact
                }
                (Spread::Precision(a), Spread::Precision(b)) => {
                    Spread::Precision(self.model.multiply(a, b))
                }
                _ => Spread::Flat,
            };
        }
        // What is exact along one axis holds for each position along the others by itself.
        if let Some(exact) = exact {
            let others = self
                .parts
                .iter_mut()
                .enumerate()
                .filter(|part| part.0 != exact);
            others.for_each(|(_, part)| part.truncate(1));
        }
        product
    }

    /// Replaces the first of the `parts` by the Kronecker product of all.
    #[inline]
    fn expand(&mut self) {
        let (product, later) = self.parts.split_at_mut(1);
        for (part, factor) in later.iter().zip(&self.process.factors[1..]) {
            self.spare.clear();
            for &(outer, a) in &product[0] {
                for &(inner, b) in part {
                    let variable = outer * factor.variables + inner;
                    self.spare.push((variable, self.model.multiply(a, b)));
                }
            }
            std::mem::swap(&mut product[0], &mut self.spare);
        }
    }

    fn add_outputs(&mut self) -> Vec<Node> {
        let factors = &self.process.factors;
        let shape: Vec<usize> = factors.iter().map(Factor::values).collect();
        let mut indices = vec![0; shape.len()];
        let output = |_| {
            for ((part, factor), &index) in self.parts.iter_mut().zip(factors).zip(&indices) {
                part.clear();
                match &factor.outputs {
                    Some(outputs) => outputs(index, part),
                    None => part.push((index, 1.0.into())),
                }
            }
            advance(&mut indices, &shape);
            self.expand();
            match self.parts[0][..] {
                [(variable, weight)] if weight == 1.0.into() => self.variables.node(variable),
                ref terms => self.model.latent(self.variables.sum(terms), Exact),
            }
        };
        (0..size(shape.iter().copied())).map(output).collect()
    }
}

impl Variables {
    #[inline]
    fn node(self, variable: usize) -> Node {
        Node {
            index: self.0.index + variable as u32,
            ..self.0
        }
    }

    #[inline]
    fn sum(self, terms: &[(usize, Coefficient)]) -> Sum<'_> {
        Sum {
            variables: self,
            terms,
            sign: 1.0,
        }
    }

    /// The mean of the variable that has this `residual`.
    #[inline]
    fn mean(self, residual: &[(usize, Coefficient)]) -> Sum<'_> {
        Sum {
            sign: -1.0,
            ..self.sum(&residual[1..])
        }
    }
}

impl Linear for Sum<'_> {
    #[inline]
    fn for_each_term(&self, visit: &mut impl FnMut(Term)) {
        for &(variable, coefficient) in self.terms {
            visit(self.sign * coefficient * self.variables.node(variable));
        }
    }
}

/// Makes `terms` a variable less the combination of its parents, with its own term first.
#[inline]
fn residual(factor: &Factor, variable: usize, terms: &mut Terms) -> Spread {
    terms.clear();
    terms.push((variable, 1.0.into()));
    let spread = (factor.conditional)(variable, terms);
    terms[1..].iter_mut().for_each(|term| term.1 = -term.1);
    spread
}
