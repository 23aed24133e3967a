//! The gradient of the log marginal likelihood, in one pass over the rows.
//!
//! With `Σ` the inverse, a row contributes `d/dw = 1/(2w) − (r² + a'Σa)/2`, `d/da = −w (r μ + Σa)`
//! and `d/db = w r`. Only entries of `Σ` on the pattern of the matrix occur.

use gdag_sparse::{DoubleDouble, Scalar, vectorised};
use rayon::prelude::*;

use super::{Context, System};
use crate::Result;
use crate::rows::{Chunk, ChunkNumbers, Kind, Row, Source};

/// One chunk's derivatives by slot. Only the few slots that it touches are listed.
struct Adjoints<'a> {
    values: &'a mut [f64],
    touched: Vec<u32>,
}

impl Adjoints<'_> {
    #[inline(always)]
    fn add(&mut self, slot: u32, derivative: f64) {
        let sum = &mut self.values[slot as usize];
        if *sum == 0.0 && self.touched.last() != Some(&slot) {
            self.touched.push(slot);
        }
        *sum += derivative;
    }
}

impl<T: Scalar> System<T> {
    /// The derivative by each parameter.
    pub fn gradient(&mut self, context: Context<'_>) -> Result<Vec<f64>> {
        let (model, slots) = (context.model, &context.rows.numbers.slots);
        let mut gradient = vec![0.0; model.parameter_values.len()];
        if gradient.is_empty() {
            return Ok(gradient);
        }
        self.invert(context)?;
        let (inverse, means) = (
            &self
                .inverse
                .as_ref()
                .expect("the matrix was inverted")
                .values[..],
            self.means(),
        );
        let chunks = context.rows.chunks().enumerate();
        let parts: Vec<Vec<(u32, f64)>> = chunks
            .map_init(
                || vec![0.0; slots.len()],
                |values, (index, (chunk, own))| {
                    let mut adjoints = Adjoints {
                        values,
                        touched: Vec::new(),
                    };
                    let scatter = &context.rows.structure.layout.matrix;
                    vectorised(
                        #[inline(always)]
                        || {
                            scatter.gather(
                                index,
                                inverse,
                                #[inline(always)]
                                |pair_slots, inverse| {
                                    differentiate(
                                        context,
                                        (chunk, own),
                                        (pair_slots, inverse),
                                        means,
                                        &mut adjoints,
                                    );
                                },
                            )
                        },
                    );
                    let Adjoints { values, touched } = adjoints;
                    touched
                        .into_iter()
                        .map(|slot| (slot, std::mem::take(&mut values[slot as usize])))
                        .collect()
                },
            )
            .collect();
        let mut adjoints = vec![0.0; slots.len()];
        parts
            .iter()
            .flatten()
            .for_each(|&(slot, derivative)| adjoints[slot as usize] += derivative);
        if let Some(cross) = context.cross() {
            cross.differentiate(means, inverse, &mut adjoints);
        }
        for &(constant, slot) in &model.normalisers {
            adjoints[slot as usize] += constant;
        }
        model.slots.gradient(slots, &mut adjoints, &mut gradient);
        Ok(gradient)
    }
}

#[inline(always)]
fn differentiate<T: Scalar>(
    context: Context<'_>,
    (chunk, own): (&Chunk, ChunkNumbers<'_>),
    (pair_slots, inverse): (&[u32], &[T]),
    means: impl Fn(usize) -> DoubleDouble + Copy,
    adjoints: &mut Adjoints<'_>,
) {
    let (model, structure) = (context.model, context.rows.structure);
    let sources = &structure.layout.sources[chunk.entries.clone()];
    let mut covariances = vec![T::ZERO; chunk.longest_row()];
    chunk.for_each_row(
        #[inline(always)]
        |row: Row| {
            let (a, weight) = (row.of(own.coefficients), own.weight(row));
            // The covariance of each of the row's variables with its residual.
            let covariances = &mut covariances[..row.len];
            covariances.fill(T::ZERO);
            row.for_each_pair(
                pair_slots,
                #[inline(always)]
                |p, q, slot| {
                    covariances[p] = covariances[p].plus_product(inverse[slot], T::from(a[q]));
                    if p != q {
                        covariances[q] = covariances[q].plus_product(inverse[slot], T::from(a[p]));
                    }
                },
            );
            // A precise row leaves a residual far smaller than its terms.
            let residual = own.residual(row, means).0;
            if row.kind == Kind::Random && own.scales[row.index] != 0 {
                let variance = covariances
                    .iter()
                    .zip(a)
                    .fold(T::ZERO, |sum, (&covariance, &a)| {
                        sum.plus_product(covariance, T::from(a))
                    });
                let shortfall = T::from(1.0)
                    .plus_product(T::from(-weight), variance)
                    .rounded()
                    / weight;
                let by_weight = (shortfall - residual * residual) / 2.0;
                adjoints.add(own.scales[row.index], own.precisions[row.index] * by_weight);
            }
            if !context.rows.numbers.is_varying() {
                return;
            }
            for ((&source, &column), covariance) in row
                .of(sources)
                .iter()
                .zip(row.of(own.columns))
                .zip(&*covariances)
            {
                // An edge enters its row with a minus.
                let by_edge = weight * (residual * means(column as usize).0 + covariance.rounded());
                for edge in Source(source)
                    .edge()
                    .into_iter()
                    .flat_map(|first| structure.edges(first))
                {
                    adjoints.add(
                        model.edges[edge].slot,
                        model.edges[edge].coefficient * by_edge,
                    );
                }
            }
            for edge in structure.edges(structure.layout.constants[chunk.rows.start + row.index]) {
                let edge = &model.edges[edge];
                adjoints.add(
                    edge.slot,
                    edge.coefficient * model.known(edge.parent) * weight * residual,
                );
            }
        },
    );
}
