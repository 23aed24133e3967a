//! Sums the cross-products, once for each model.

use std::ops::Range;
use std::sync::OnceLock;

use gdag_sparse::{
    Buffer, DoubleDouble, LANES, Lanes, Memory, NONE, Result, Scalar, log_product, parallel,
    two_sum, vectorised,
};
use pulp::Simd;

use super::CrossProducts;
use crate::Model;
use crate::model::{CONSTANT, Role};
use crate::rows::front;

/// The most tasks in a pass over the rows, and the least entries in each.
const TASKS: usize = 64;
const TASK_ENTRIES: usize = 1 << 14;

#[derive(Default)]
pub(crate) struct CrossNumbers {
    /// The entries of `G`.
    pub sums: Vec<DoubleDouble>,
    /// Each row's `p`, which is 0 if its observation is missing.
    pub precisions: Vec<f64>,
    /// The number of each group's rows that are not missing.
    pub counts: Vec<usize>,
    /// Each row's `c`, in the order of its terms. Only draws need them.
    coefficients: OnceLock<Buffer<f64>>,
    /// `Σ log p`.
    pub log_precisions: f64,
    /// What each term multiplies its variable by.
    pub factors: Vec<f64>,
    /// The weight of each group.
    pub weights: Vec<f64>,
}

impl CrossNumbers {
    /// Copies a model with other numbers. Returns how many of the rows are missing.
    pub(in crate::rows) fn sum(&mut self, cross: &CrossProducts, model: &Model) -> usize {
        self.coefficients.take();
        self.precisions.clear();
        self.counts = vec![0; cross.groups.len()];
        for (row, &node) in cross.nodes.iter().enumerate() {
            let node = &model.nodes[node as usize];
            let is_seen = !node.is_missing();
            self.precisions
                .push(if is_seen { node.precision } else { 0.0 });
            self.counts[cross.group(row)] += usize::from(is_seen);
        }
        self.log_precisions = log_product(&self.precisions, |p| if p == 0.0 { 1.0 } else { p });
        self.sum_products(cross, model);
        cross.nodes.len() - self.counts.iter().sum::<usize>()
    }

    /// Copies the rows' coefficients, unless that has been done.
    pub fn copy_rows(&self, cross: &CrossProducts, model: &Model, memory: Memory) -> Result<()> {
        if cross.is_empty() || self.coefficients.get().is_some() {
            return Ok(());
        }
        let len = cross.rows.indices().len();
        memory.check(8 * len as u64, || {
            format!("drawing from rows with {len} terms")
        })?;
        let mut coefficients = Buffer::zeroed(len)?;
        let (mut rest, starts) = (&mut coefficients[..], cross.rows.starts());
        let part = |rows: Range<usize>| {
            let own = front(&mut rest, starts[rows.end] - starts[rows.start]);
            (rows, own)
        };
        parallel::for_each(cross.tasks(0).map(part), |(rows, mut rest)| {
            for row in rows {
                let own = front(&mut rest, cross.rows.range(row).len());
                let node = cross.nodes[row];
                if model.nodes[node as usize].is_missing() {
                    continue;
                }
                // The edges come first, and a latent node's own term follows.
                own.fill(1.0);
                for (own, edge) in own.iter_mut().zip(&model.edges[model.edge_range(node)]) {
                    *own = -edge.coefficient;
                }
            }
        });
        // Another thread may have been quicker, with the same numbers.
        let _ = self.coefficients.set(coefficients);
        Ok(())
    }

    /// The terms of a row that hold a variable, with their coefficients.
    #[inline(always)]
    pub fn row(&self, cross: &CrossProducts, row: usize) -> impl Iterator<Item = (usize, f64)> {
        let coefficients = self.coefficients.get().expect("the rows were copied");
        let terms = cross.rows[row].iter().map(|&term| term as usize);
        terms
            .zip(coefficients[cross.rows.range(row)].iter().copied())
            .filter(|&(term, _)| cross.columns.get(term).is_some_and(|&own| own != NONE))
    }

    fn sum_products(&mut self, cross: &CrossProducts, model: &Model) {
        let precisions = &self.precisions;
        self.sums.resize(cross.positions.len(), DoubleDouble::ZERO);
        cross.sum_by_term(model, precisions, &mut self.sums);
        let among_hubs = cross.sum_among_hubs(model, precisions);
        let width = cross.hubs.len().next_multiple_of(LANES);
        for (i, &hub) in cross.hubs.iter().enumerate() {
            for (entry, other) in cross
                .pattern
                .range(hub as usize)
                .zip(&cross.pattern[hub as usize])
            {
                self.sums[entry] = match cross.hubs.binary_search(other) {
                    Ok(j) => among_hubs[i.max(j) * width + i.min(j)],
                    Err(_) => self.sums[cross.entry(*other as usize, hub as usize)],
                };
            }
        }
    }

    pub(in crate::rows) fn scale(&mut self, cross: &CrossProducts, slots: &[f64]) {
        self.factors.clear();
        self.factors
            .extend(cross.terms.iter().map(|term| slots[term.slot as usize]));
        self.weights.clear();
        self.weights
            .extend(cross.groups.iter().map(|&scale| slots[scale as usize]));
    }

    /// Drops the constants, and gives all rows the same influence.
    pub(in crate::rows) fn equilibrate(&mut self, cross: &CrossProducts, model: &Model) {
        let constants = self
            .factors
            .iter_mut()
            .zip(&cross.terms)
            .filter(|(_, term)| term.node == CONSTANT);
        constants.for_each(|(factor, _)| *factor = 0.0);
        self.weights.fill(1.0);
        let precision = |row: usize| {
            let mut size = 0.0f64;
            cross.for_each_entry(model, row, |term, coefficient| {
                size += (coefficient.0 * self.factors[term]).powi(2)
            });
            if size.is_normal() { size.recip() } else { 1.0 }
        };
        self.precisions = (0..cross.nodes.len()).map(precision).collect();
        self.sum_products(cross, model);
    }

    /// What a term by itself adds to the diagonal of the matrix.
    pub fn magnitude(&self, cross: &CrossProducts, term: usize) -> f64 {
        let weight = self.weights[cross.terms[term].group as usize];
        let diagonal = cross
            .pattern
            .position(term, term as u32)
            .map_or(0.0, |entry| self.sums[entry].0);
        weight * self.factors[term].powi(2) * diagonal
    }
}

impl CrossProducts {
    fn entry(&self, a: usize, b: usize) -> usize {
        self.pattern
            .position(a, b as u32)
            .expect("the pattern is symmetric")
    }

    /// Runs of rows, few enough that each can keep `len` sums of its own.
    pub fn tasks(&self, len: usize) -> impl ExactSizeIterator<Item = Range<usize>> + Send + use<> {
        let rows = self.nodes.len();
        let tasks = (self.rows.indices().len() / TASK_ENTRIES.max(4 * len)).clamp(1, TASKS);
        (0..tasks).map(move |task| rows * task / tasks..rows * (task + 1) / tasks)
    }

    /// The group of a row.
    #[inline(always)]
    pub fn group(&self, row: usize) -> usize {
        self.terms[self.rows.indices()[self.rows.range(row).end - 1] as usize].group as usize
    }

    /// Visits each term of a row with its coefficient, unless its observation is missing.
    #[inline(always)]
    fn for_each_entry(
        &self,
        model: &Model,
        row: usize,
        mut visit: impl FnMut(usize, DoubleDouble),
    ) {
        let (index, terms) = (self.nodes[row], &self.rows[row]);
        let (node, mut constant) = (&model.nodes[index as usize], DoubleDouble::ZERO);
        if node.is_missing() {
            return;
        }
        (constant.0, constant.1) = two_sum(node.value, -node.intercept);
        for (edge, &term) in model.edges[model.edge_range(index)].iter().zip(terms) {
            let coefficient = DoubleDouble::from_f64(-edge.coefficient);
            if term == NONE {
                constant = constant.plus_product(coefficient, model.known(edge.parent).into());
            } else if self.columns[term as usize] == NONE {
                visit(
                    term as usize,
                    product(coefficient, model.known(edge.parent)),
                );
            } else {
                visit(term as usize, coefficient);
            }
        }
        if node.role() == Role::Latent {
            visit(terms[terms.len() - 2] as usize, DoubleDouble::from_f64(1.0));
        }
        visit(terms[terms.len() - 1] as usize, constant);
    }

    /// Fills in the entries of each term that is not a hub, from the rows that it is in.
    fn sum_by_term(&self, model: &Model, precisions: &[f64], mut sums: &mut [DoubleDouble]) {
        let mut parts: Vec<_> = (self.pattern.iter())
            .map(|others| front(&mut sums, others.len()))
            .collect();
        let run = self.terms.len().div_ceil(TASKS).max(1);
        parallel::for_each(parts.chunks_mut(run).enumerate(), |(index, parts)| {
            let (mut by_term, mut entries) =
                (vec![DoubleDouble::ZERO; self.terms.len()], Vec::new());
            for (term, sums) in (index * run..).zip(parts) {
                vectorised(
                    #[inline(always)]
                    || {
                        for &row in &self.members[term] {
                            let mut own = DoubleDouble::ZERO;
                            entries.clear();
                            self.for_each_entry(
                                model,
                                row as usize,
                                #[inline(always)]
                                |other, coefficient| {
                                    own = if other == term { coefficient } else { own };
                                    entries.push((other, coefficient));
                                },
                            );
                            let own = product(own, precisions[row as usize]);
                            for &(other, coefficient) in &entries {
                                by_term[other] = by_term[other].plus_product(own, coefficient);
                            }
                        }
                    },
                );
                for (sum, &other) in sums.iter_mut().zip(&self.pattern[term]) {
                    *sum = std::mem::replace(&mut by_term[other as usize], DoubleDouble::ZERO);
                }
            }
        });
    }

    /// The lower triangle of the hubs' block, in rows of whole vectors.
    fn sum_among_hubs(&self, model: &Model, precisions: &[f64]) -> Vec<DoubleDouble> {
        let mut hub_of = vec![NONE; self.terms.len()];
        (0..)
            .zip(&self.hubs)
            .for_each(|(hub, &term)| hub_of[term as usize] = hub);
        let len = self.hubs.len() * self.hubs.len().next_multiple_of(LANES);
        let sum = |rows| {
            pulp::Arch::new().dispatch(Hubs {
                cross: self,
                model,
                precisions,
                hub_of: &hub_of,
                rows,
            })
        };
        let parts: Vec<_> = parallel::map(self.tasks(len), sum);
        let total = |entry: usize| {
            parts.iter().fold(DoubleDouble::ZERO, |sum, part| {
                sum.add_accurate(part.as_flattened()[entry])
            })
        };
        (0..len).map(total).collect()
    }
}

struct Hubs<'a> {
    cross: &'a CrossProducts,
    model: &'a Model,
    precisions: &'a [f64],
    hub_of: &'a [u32],
    rows: Range<usize>,
}

impl pulp::WithSimd for Hubs<'_> {
    type Output = Vec<Lanes<DoubleDouble>>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let (hubs, zeros) = (self.cross.hubs.len(), [DoubleDouble::ZERO; LANES]);
        let width = hubs.div_ceil(LANES);
        let (mut sums, mut dense) = (vec![zeros; hubs * width], vec![zeros; width]);
        for row in self.rows {
            dense.fill(zeros);
            self.cross.for_each_entry(
                self.model,
                row,
                #[inline(always)]
                |term, coefficient| {
                    if let Some(entry) =
                        dense.as_flattened_mut().get_mut(self.hub_of[term] as usize)
                    {
                        *entry = coefficient;
                    }
                },
            );
            let precision = self.precisions[row];
            for (hub, &own) in dense.as_flattened().iter().enumerate() {
                if own.0 != 0.0 {
                    let own = [product(own, precision); LANES];
                    for (sum, &others) in sums[hub * width..][..=hub / LANES].iter_mut().zip(&dense)
                    {
                        *sum = DoubleDouble::lanes_plus_product(simd, *sum, own, others);
                    }
                }
            }
        }
        sums
    }
}

#[inline(always)]
fn product(a: DoubleDouble, b: f64) -> DoubleDouble {
    DoubleDouble::ZERO.plus_product(a, DoubleDouble::from_f64(b))
}
