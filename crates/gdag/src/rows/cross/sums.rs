//! Sums the cross-products, once for each model.

use std::ops::Range;

use gdag_sparse::{DoubleDouble, LANES, Lanes, NONE, Scalar, log_product, two_sum, vectorised};
use pulp::Simd;
use rayon::prelude::*;

use super::CrossProducts;
use crate::Model;
use crate::model::{CONSTANT, Role};

/// The most tasks in a pass over the rows, and the least entries in each.
const TASKS: usize = 64;
const TASK_ENTRIES: usize = 1 << 14;

#[derive(Default)]
pub(crate) struct CrossNumbers {
    /// The entries of `G`.
    pub sums: Vec<DoubleDouble>,
    /// `Σ log p`.
    pub log_precisions: f64,
    /// What each term multiplies its variable by.
    pub factors: Vec<f64>,
    /// The weight of each group.
    pub weights: Vec<f64>,
}

impl CrossNumbers {
    /// Copies a model with other numbers.
    pub(in crate::rows) fn sum(&mut self, cross: &CrossProducts, model: &Model) {
        let precision = |&node: &u32| model.nodes[node as usize].precision;
        self.sum_with(
            cross,
            model,
            &cross.nodes.iter().map(precision).collect::<Vec<_>>(),
        );
    }

    fn sum_with(&mut self, cross: &CrossProducts, model: &Model, precisions: &[f64]) {
        self.log_precisions = log_product(precisions, |precision| precision);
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
            .extend(cross.groups.iter().map(|&(scale, _)| slots[scale as usize]));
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
        self.sum_with(
            cross,
            model,
            &(0..cross.nodes.len()).map(precision).collect::<Vec<_>>(),
        );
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
    pub fn tasks(&self, len: usize) -> impl IndexedParallelIterator<Item = Range<usize>> + use<> {
        let rows = self.nodes.len();
        let tasks = (self.rows.indices().len() / TASK_ENTRIES.max(4 * len)).clamp(1, TASKS);
        (0..tasks)
            .into_par_iter()
            .map(move |task| rows * task / tasks..rows * (task + 1) / tasks)
    }

    /// The group of a row.
    #[inline(always)]
    pub fn group(&self, row: usize) -> usize {
        self.terms[self.rows.indices()[self.rows.range(row).end - 1] as usize].group as usize
    }

    /// Visits each term of a row with its coefficient.
    #[inline(always)]
    pub fn for_each_entry(
        &self,
        model: &Model,
        row: usize,
        mut visit: impl FnMut(usize, DoubleDouble),
    ) {
        let (index, terms) = (self.nodes[row], &self.rows[row]);
        let (node, mut constant) = (&model.nodes[index as usize], DoubleDouble::ZERO);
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
        let own = |others: &[u32]| {
            sums.split_off_mut(..others.len())
                .expect("the pattern covers the sums")
        };
        let parts: Vec<_> = self.pattern.iter().map(own).collect();
        let scratch = || (vec![DoubleDouble::ZERO; self.terms.len()], Vec::new());
        let least = self.terms.len().div_ceil(TASKS);
        parts
            .into_par_iter()
            .enumerate()
            .with_min_len(least)
            .for_each_init(scratch, |(by_term, entries), (term, sums)| {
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
                            for &(other, coefficient) in &*entries {
                                by_term[other] = by_term[other].plus_product(own, coefficient);
                            }
                        }
                    },
                );
                for (sum, &other) in sums.iter_mut().zip(&self.pattern[term]) {
                    *sum = std::mem::replace(&mut by_term[other as usize], DoubleDouble::ZERO);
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
        let parts: Vec<_> = self.tasks(len).map(sum).collect();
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
