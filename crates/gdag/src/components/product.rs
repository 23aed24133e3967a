//! Adds a process to a model. A factor's precision is `A'WA`, so a product's rows are the Kronecker
//! products of its factors' rows, and a product of DAGs is a DAG.

use std::collections::BTreeMap;
use std::f64::consts::TAU;

use super::Process;
use super::factor::{Factor, Spread, Terms, advance, size};
use crate::{Coefficient, DualNum, Exact, Flat, Model, Node, Precision, Result};

pub(super) struct Product<'a> {
    model: &'a mut Model,
    process: &'a Process,
    precision: Coefficient,
    /// The model's index of the first variable.
    first: usize,
    /// The terms of each factor, whose Kronecker product is wanted next.
    parts: Vec<Terms>,
    products: [Terms; 2],
    mean: Vec<(Node, Coefficient)>,
}

/// A factor as an undirected field sees it.
struct Density {
    rows: Vec<(Terms, Coefficient)>,
    pieces: Vec<Vec<usize>>,
    /// The variables that are neither exact nor pinned.
    free: Vec<usize>,
    rank: usize,
}

impl<'a> Product<'a> {
    pub fn new(model: &'a mut Model, process: &'a Process, precision: Coefficient) -> Self {
        Self {
            first: model.len(),
            model,
            process,
            precision,
            parts: vec![Terms::new(); process.factors.len()],
            products: Default::default(),
            mean: Vec::new(),
        }
    }

    /// Returns the node of each value.
    pub fn add(mut self, name: &str) -> Result<Vec<Node>> {
        let factors = &self.process.factors;
        let has_outputs = factors.iter().any(|factor| factor.outputs.is_some());
        self.reserve()?;
        self.add_variables();
        self.model.name_component(self.first, name, !has_outputs);
        let end = self.model.len();
        if factors.iter().any(|factor| factor.undirected.is_some()) {
            let densities: Vec<Density> = factors.iter().map(Density::new).collect();
            self.add_rows(&densities);
            self.add_constraints(&densities);
            self.add_normaliser(&densities);
        }
        let nodes = match has_outputs {
            true => self.add_outputs(),
            false => (self.first..end)
                .filter_map(|index| self.model.node(index))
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
                    self.expand(-1.0, 1);
                    self.model.latent(&self.mean, Exact)
                }
                Spread::Precision(precision) => {
                    self.expand(-1.0, 1);
                    self.model.latent(&self.mean, Precision(precision))
                }
            };
            advance(&mut indices, &sizes);
        }
    }

    /// The spread of the variable at `indices`. Its residual is left in `parts`.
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
        for (axis, part) in self.parts.iter_mut().enumerate() {
            if exact.is_some_and(|exact| exact != axis) {
                part.truncate(1);
            }
        }
        product
    }

    /// Makes `mean` the Kronecker product of `parts` times `factor`, without its first `skip` terms.
    fn expand(&mut self, factor: f64, skip: usize) {
        let [product, next] = &mut self.products;
        product.clear();
        product.push((0, factor.into()));
        for (part, factor) in self.parts.iter().zip(&self.process.factors) {
            next.clear();
            for &(outer, a) in &*product {
                for &(inner, b) in part {
                    next.push((outer * factor.variables + inner, self.model.multiply(a, b)));
                }
            }
            std::mem::swap(product, next);
        }
        let term = |&(variable, coefficient): &(usize, Coefficient)| {
            Some((self.model.node(self.first + variable)?, coefficient))
        };
        self.mean.clear();
        self.mean.extend(product[skip..].iter().filter_map(term));
    }

    fn add_rows(&mut self, densities: &[Density]) {
        let counts: Vec<usize> = densities.iter().map(|density| density.rows.len()).collect();
        let mut indices = vec![0; counts.len()];
        for _ in 0..size(counts.iter().copied()) {
            let mut precision = self.precision;
            for ((part, density), &index) in self.parts.iter_mut().zip(densities).zip(&indices) {
                part.clone_from(&density.rows[index].0);
                precision = self.model.multiply(precision, density.rows[index].1);
            }
            self.expand(1.0, 0);
            self.model.potential(&self.mean, Precision(precision));
            advance(&mut indices, &counts);
        }
    }

    /// Each piece sums to zero at every position along the other axes. The sums along one axis imply
    /// those along a later one at one position of each piece, which is therefore left out.
    fn add_constraints(&mut self, densities: &[Density]) {
        let mut positions: Vec<Vec<usize>> = densities
            .iter()
            .map(|density| density.free.clone())
            .collect();
        for (axis, density) in densities.iter().enumerate() {
            let mut counts: Vec<usize> = positions.iter().map(Vec::len).collect();
            counts[axis] = density.pieces.len();
            let (count, mut indices) = (size(counts.iter().copied()), vec![0; counts.len()]);
            for _ in 0..count {
                for (other, part) in self.parts.iter_mut().enumerate() {
                    let variables = match other == axis {
                        true => &density.pieces[indices[axis]][..],
                        false => &positions[other][indices[other]..][..1],
                    };
                    *part = variables
                        .iter()
                        .map(|&variable| (variable, 1.0.into()))
                        .collect();
                }
                self.expand(1.0, 0);
                self.model.constrain(&self.mean, 0.0);
                advance(&mut indices, &counts);
            }
            // A constraint is a density in its sum, and the field's is one on the subspace. They
            // differ by the root of the constraints' Gram determinant.
            for (other, density) in densities
                .iter()
                .enumerate()
                .take(axis + 1)
                .filter(|_| count > 0)
            {
                let log_sizes: f64 = density
                    .pieces
                    .iter()
                    .map(|piece| (piece.len() as f64).ln())
                    .sum();
                let sign = if other == axis { 0.5 } else { -0.5 };
                self.model
                    .normalise((sign * log_sizes * (count / counts[other]) as f64).into());
            }
            if !density.pieces.is_empty() {
                positions[axis] = density
                    .pieces
                    .iter()
                    .flat_map(|piece| &piece[1..])
                    .copied()
                    .collect();
            }
        }
    }

    /// Replaces the normaliser that each row brings by that of the whole precision matrix.
    fn add_normaliser(&mut self, densities: &[Density]) {
        let others = |axis: usize, count: fn(&Density) -> usize| {
            let others = densities
                .iter()
                .enumerate()
                .filter(|&(other, _)| other != axis);
            size(others.map(|(_, density)| count(density))) as f64
        };
        let (rank, rows) = (
            |density: &Density| density.rank,
            |density: &Density| density.rows.len(),
        );
        let mut logarithms = Logarithms::default();
        let surplus = others(densities.len(), rank) - others(densities.len(), rows);
        logarithms.add(surplus / 2.0, self.precision / TAU);
        for (axis, factor) in self.process.factors.iter().enumerate() {
            let mut multiple = -others(axis, rows) / 2.0;
            match &factor.undirected {
                Some(field) => field
                    .log_determinant
                    .iter()
                    .for_each(|&term| self.model.normalise(term * others(axis, rank) / 2.0)),
                None => multiple += others(axis, rank) / 2.0,
            }
            densities[axis]
                .rows
                .iter()
                .for_each(|row| logarithms.add(multiple, row.1));
        }
        self.model.normalise(logarithms.constant.into());
        for (slot, multiple) in logarithms.slots {
            let logarithm = self
                .model
                .derive([Coefficient::of_slot(self.model.tag(), slot)], |[value]| {
                    value.ln()
                });
            self.model.normalise(multiple * logarithm);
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
            self.expand(1.0, 0);
            match self.mean[..] {
                [(node, coefficient)] if coefficient == 1.0.into() => node,
                _ => self.model.latent(&self.mean, Exact),
            }
        };
        (0..size(shape.iter().copied())).map(output).collect()
    }
}

/// Makes `terms` a variable less the combination of its parents, with its own term first.
fn residual(factor: &Factor, variable: usize, terms: &mut Terms) -> Spread {
    terms.clear();
    terms.push((variable, 1.0.into()));
    let spread = (factor.conditional)(variable, terms);
    terms[1..].iter_mut().for_each(|term| term.1 = -term.1);
    spread
}

impl Density {
    fn new(factor: &Factor) -> Self {
        let (mut rows, mut free) = (Vec::new(), Vec::new());
        for variable in 0..factor.variables {
            let mut terms = Terms::new();
            let spread = residual(factor, variable, &mut terms);
            free.extend(spread.is_free().then_some(variable));
            if let Spread::Precision(precision) = spread {
                rows.push((terms, precision));
            }
        }
        match &factor.undirected {
            Some(field) => Self {
                rank: free.len() - field.pieces.len(),
                rows: field.rows.clone(),
                pieces: field.pieces.clone(),
                free,
            },
            None => Self {
                rank: rows.len(),
                rows,
                pieces: Vec::new(),
                free,
            },
        }
    }
}

/// A sum of multiples of logarithms, gathered by slot.
#[derive(Default)]
struct Logarithms {
    constant: f64,
    slots: BTreeMap<u32, f64>,
}

impl Logarithms {
    fn add(&mut self, multiple: f64, of: Coefficient) {
        self.constant += multiple * of.constant.ln();
        for &slot in of
            .factors
            .iter()
            .filter(|&&slot| slot != 0 && multiple != 0.0)
        {
            *self.slots.entry(slot).or_default() += multiple;
        }
    }
}
