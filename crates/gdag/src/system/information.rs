//! An estimate of the Fisher information in the parameters, from one solve for every eight.
//!
//! Let `e = √w r` be the rows' residuals at the mean, `J` their derivatives at a fixed mean, and `H`
//! the hat matrix. For parameters that scale a variance, `2 J'(I − H) J` is the average information
//! of Gilmour, Thompson and Cullis (1995). For others it is up to twice too large.

use gdag_sparse::{LANES, Lanes, Scalar, vectorised};
use rayon::prelude::*;

use super::passes::add_row;
use super::{Context, RUN, System};
use crate::Result;
use crate::rows::{Chunk, ChunkNumbers, Row, Source};

/// Products of derivatives by each pair of parameters.
pub(super) type Square = [Lanes<f64>; LANES];

impl<T: Scalar> System<T> {
    /// The estimate, by rows. There is none for more parameters than a solve has lanes.
    pub fn information(&mut self, context: Context<'_>) -> Result<Vec<f64>> {
        let (model, count) = (context.model, context.model.parameter_values.len());
        if count > LANES {
            return Ok(Vec::new());
        }
        let tangents = model.slots.tangents(&context.rows.numbers.slots);
        let means = super::means(self.solutions.get(), None);
        let parts = context
            .rows
            .combine(&mut self.lanes, |chunk, own, slots, sides| {
                vectorised(
                    #[inline(always)]
                    || {
                        let mut square = Square::default();
                        chunk.for_each_row(
                            #[inline(always)]
                            |row| {
                                let change =
                                    change(context, (chunk, own, row), &tangents, |column| {
                                        means(column).0
                                    });
                                let weighted = change.map(|change| own.weight(row) * change);
                                add_product(&mut square, weighted, change);
                                add_row(&own, row, weighted.map(T::from), slots, sides);
                            },
                        );
                        square
                    },
                )
            });
        let cross = context
            .cross()
            .map(|cross| cross.inform(self.lanes.get_mut(), &tangents, means));
        let sides = self.lanes.get().to_vec();
        self.factor
            .solve(self.lanes.get_mut(), context.cancellation)?;
        let explained = sides
            .par_chunks(RUN)
            .zip(self.lanes.get().par_chunks(RUN))
            .map(|(sides, solutions)| {
                vectorised(
                    #[inline(always)]
                    || {
                        let mut square = Square::default();
                        for (side, solution) in sides.iter().zip(solutions) {
                            add_product(
                                &mut square,
                                side.map(|side| -side.rounded()),
                                solution.map(T::rounded),
                            );
                        }
                        square
                    },
                )
            });
        let parts = [parts, explained.collect(), cross.into_iter().collect()].concat();
        let entry = |index: usize| {
            2.0 * parts
                .iter()
                .map(|part| part[index / count][index % count])
                .sum::<f64>()
        };
        Ok((0..count * count).map(entry).collect())
    }
}

#[inline(always)]
pub(super) fn add_product(square: &mut Square, a: Lanes<f64>, b: Lanes<f64>) {
    for (row, a) in square.iter_mut().zip(a) {
        add_multiple(row, a, b);
    }
}

#[inline(always)]
fn add_multiple(sum: &mut Lanes<f64>, factor: f64, lanes: Lanes<f64>) {
    for (sum, value) in sum.iter_mut().zip(lanes) {
        *sum += factor * value;
    }
}

/// The derivatives of `√w r`, over `√w`.
#[inline(always)]
fn change(
    context: Context<'_>,
    (chunk, own, row): (&Chunk, ChunkNumbers<'_>, Row),
    tangents: &[Lanes<f64>],
    means: impl Fn(usize) -> f64,
) -> Lanes<f64> {
    let (model, structure, scale) = (
        context.model,
        context.rows.structure,
        own.scales[row.index] as usize,
    );
    let mut change = [0.0; LANES];
    add_multiple(
        &mut change,
        own.residual(row, &means) / (2.0 * context.rows.numbers.slots[scale]),
        tangents[scale],
    );
    if context.rows.numbers.is_varying() {
        let sources = row.of(&structure.layout.sources[chunk.entries.clone()]);
        for (&source, &column) in sources.iter().zip(row.of(own.columns)) {
            for edge in structure
                .edges(Source(source).edge().unwrap_or(gdag_sparse::NONE))
                .map(|edge| &model.edges[edge])
            {
                add_multiple(
                    &mut change,
                    -edge.coefficient * means(column as usize),
                    tangents[edge.slot as usize],
                );
            }
        }
        for edge in structure
            .edges(structure.layout.constants[chunk.rows.start + row.index])
            .map(|edge| &model.edges[edge])
        {
            add_multiple(
                &mut change,
                -edge.coefficient * model.known(edge.parent),
                tangents[edge.slot as usize],
            );
        }
    }
    change
}
