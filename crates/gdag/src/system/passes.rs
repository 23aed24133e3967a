//! Parallel passes over the rows. Their results do not depend on the number of threads.

use gdag_sparse::{Buffer, DoubleDouble, Scalar, log_product, probe, vectorised};
use rayon::prelude::*;

use super::noise::fill_with_noise;
use crate::rows::{Chunk, ChunkNumbers, Kind, Numbers, Part, Row, Scatter, Structure, with_local};

/// A structure with its numbers.
#[derive(Clone, Copy)]
pub(crate) struct WeightedRows<'a> {
    pub structure: &'a Structure,
    pub numbers: &'a Numbers,
}

/// `N` arrays side by side that rows add into, with the spill slots that this takes.
pub(super) struct Sums<T, const N: usize> {
    values: Buffer<T>,
    spill: Buffer<T>,
}

impl<T: Scalar, const N: usize> Sums<T, N> {
    pub fn new(len: usize, scatter: &Scatter) -> crate::Result<Self> {
        Ok(Self {
            values: Buffer::zeroed(len * N)?,
            spill: Buffer::zeroed(scatter.spill_len() * N)?,
        })
    }

    #[inline(always)]
    pub fn get(&self) -> &[[T; N]] {
        self.values.as_chunks().0
    }

    pub fn get_mut(&mut self) -> &mut [[T; N]] {
        self.values.as_chunks_mut().0
    }

    fn both(&mut self) -> (&mut [[T; N]], &mut [[T; N]]) {
        (self.values.as_chunks_mut().0, self.spill.as_chunks_mut().0)
    }
}

/// What assembly learns about the rows.
#[derive(Clone, Copy, Default)]
pub(super) struct Totals {
    /// `Σ log |w|`. It is not finite if a weight is invalid.
    pub log_weights: f64,
    /// `Σ w b²`.
    pub target_magnitude: f64,
}

/// Fills in each row's weight, and for each seed in turn `w` times the perturbation of each row's
/// `b`. Exact rows have none.
#[inline(always)]
fn weigh(
    chunk: &Chunk,
    own: &ChunkNumbers<'_>,
    seeds: &[u64],
    weights: &mut [f64],
    forces: &mut [f64],
) {
    weights
        .iter_mut()
        .zip(own.weights())
        .for_each(|(copy, weight)| *copy = weight);
    forces.fill(0.0);
    for (forces, &seed) in forces.chunks_mut(weights.len().max(1)).zip(seeds) {
        let random = &mut forces[..chunk.rows_before(Kind::Exact)];
        fill_with_noise(random, seed, own.nodes);
        for (force, weight) in random.iter_mut().zip(&*weights) {
            *force *= weight.sqrt();
        }
    }
}

/// Adds a row's `a`, times each of `factors`, to `sums`.
#[inline(always)]
pub(super) fn add_row<T: Scalar, const N: usize>(
    own: &ChunkNumbers<'_>,
    row: Row,
    factors: [T; N],
    slots: &[u32],
    sums: &mut [[T; N]],
) {
    for (&a, &slot) in row.of(own.coefficients).iter().zip(row.of(slots)) {
        let mut sum = sums[slot as usize];
        for n in 0..N {
            sum[n] = sum[n].plus_product(T::from(a), factors[n]);
        }
        sums[slot as usize] = sum;
    }
}

#[inline(always)]
fn product<T: Scalar>(a: T, b: T) -> T {
    T::ZERO.plus_product(a, b)
}

impl<'a> WeightedRows<'a> {
    pub fn chunks(self) -> impl IndexedParallelIterator<Item = (&'a Chunk, ChunkNumbers<'a>)> {
        let chunks = self.structure.layout.chunks.par_iter().with_max_len(4);
        chunks.map(move |chunk| (chunk, self.numbers.of(self.structure, chunk)))
    }

    /// Forms the matrix, the right-hand side of the mean and, given a seed, that of a draw about it.
    pub(super) fn assemble<T: Scalar>(
        self,
        matrix: &mut Sums<T, 1>,
        sides: &mut Sums<T, 2>,
        seed: Option<u64>,
    ) -> Totals {
        let layout = &self.structure.layout;
        let (matrix, sides) = (matrix.both(), sides.both());
        let parts = layout
            .matrix
            .parts(matrix.0, matrix.1)
            .into_par_iter()
            .zip(layout.vector.parts(sides.0, sides.1));
        let assemble =
            |((chunk, own), (matrix, sides)): ((&Chunk, _), (Part<'_, _>, Part<'_, _>))| {
                matrix.fill(|pair_slots, matrix| {
                    sides.fill(|slots, sides| {
                        assemble_chunk(chunk, own, (pair_slots, matrix), (slots, sides), seed)
                    })
                })
            };
        let totals: Vec<Totals> = self.chunks().zip(parts).map(assemble).collect();
        layout.matrix.collect(matrix.0, matrix.1);
        layout.vector.collect(sides.0, sides.1);
        Totals {
            log_weights: totals.iter().map(|totals| totals.log_weights).sum(),
            target_magnitude: totals.iter().map(|totals| totals.target_magnitude).sum(),
        }
    }

    /// Fills `sums` with what `add` adds for each chunk, given the slot of each entry. Returns
    /// what it returns.
    pub(super) fn combine<T: Scalar, const N: usize, R: Send>(
        self,
        sums: &mut Sums<T, N>,
        add: impl Fn(&Chunk, ChunkNumbers<'_>, &[u32], &mut [[T; N]]) -> R + Sync,
    ) -> Vec<R>
    where
        [T; N]: bytemuck::Pod,
    {
        let (scatter, (sums, spill)) = (&self.structure.layout.vector, sums.both());
        let results = self
            .chunks()
            .zip(scatter.parts(sums, spill))
            .map(|((chunk, own), part)| part.fill(|slots, sums| add(chunk, own, slots, sums)))
            .collect();
        scatter.collect(sums, spill);
        results
    }

    /// The right-hand sides of one draw about the mean for each of the `seeds`.
    pub(super) fn perturb<T: Scalar>(self, sides: &mut Sums<T, 8>, seeds: &[u64]) {
        self.combine(sides, |chunk, own, slots, sides| {
            with_local(9 * chunk.rows.len(), |local: &mut [f64]| {
                vectorised(
                    #[inline(always)]
                    move || {
                        let (weights, forces) = local.split_at_mut(chunk.rows.len());
                        weigh(chunk, &own, seeds, weights, forces);
                        chunk.for_each_row(
                            #[inline(always)]
                            |row| {
                                let forces = std::array::from_fn(|lane| {
                                    T::from(forces[lane * weights.len() + row.index])
                                });
                                add_row(&own, row, forces, slots, sides);
                            },
                        );
                    },
                );
            })
        });
    }

    /// `−Σ w r a` at `x`: the right-hand side of a correction to it.
    pub(super) fn imbalance<T: Scalar>(
        self,
        sums: &mut Sums<T, 1>,
        x: impl Fn(usize) -> T + Sync + Copy,
    ) {
        self.combine(sums, |chunk, own, slots, sums| {
            vectorised(
                #[inline(always)]
                move || {
                    chunk.for_each_row(
                        #[inline(always)]
                        |row| {
                            add_row(
                                &own,
                                row,
                                [product(T::from(-own.weight(row)), own.residual(row, x))],
                                slots,
                                sums,
                            );
                        },
                    );
                },
            )
        });
    }

    /// Random right-hand sides as large as the rounding errors of [`Self::imbalance`] in
    /// double-double.
    pub(super) fn rounding<T: Scalar>(
        self,
        sides: &mut Sums<T, 8>,
        x: impl Fn(usize) -> DoubleDouble + Sync + Copy,
    ) {
        self.combine(sides, |chunk, own, slots, sides| {
            let mut probes = (chunk.entries.start + chunk.rows.start..).map(probe);
            chunk.for_each_row(|row| {
                let terms = row.of(own.coefficients).iter().zip(row.of(own.columns));
                let size = own.target::<f64>(row).abs()
                    + terms
                        .map(|(a, &column)| (a * x(column as usize).0).abs())
                        .sum::<f64>();
                let (residual, shared) =
                    (own.residual(row, x).0, probes.next().unwrap_or_default());
                for ((a, &slot), separate) in row
                    .of(own.coefficients)
                    .iter()
                    .zip(row.of(slots))
                    .zip(&mut probes)
                {
                    for (lane, side) in sides[slot as usize].iter_mut().enumerate() {
                        let error = size * shared[lane] + residual * separate[lane];
                        *side += T::from(DoubleDouble::ROUNDOFF * own.weight(row) * a * error);
                    }
                }
            });
        });
    }

    /// `Σ w r²` at `x`. The expanded quadratic form would cancel.
    pub(super) fn misfit<T: Scalar>(self, x: impl Fn(usize) -> T + Sync + Copy) -> f64 {
        let sums: Vec<T> = self
            .chunks()
            .map(|(chunk, own)| {
                vectorised(
                    #[inline(always)]
                    move || {
                        // Local copies stay in registers.
                        let (own, x, mut sum) = (own, x, T::ZERO);
                        chunk.for_each_row(
                            #[inline(always)]
                            |row| {
                                let residual = own.residual(row, x);
                                sum = sum.plus_product(
                                    product(T::from(own.weight(row)), residual),
                                    residual,
                                );
                            },
                        );
                        sum
                    },
                )
            })
            .collect();
        sums.into_iter().fold(T::ZERO, |a, b| a + b).rounded()
    }
}

fn assemble_chunk<T: Scalar>(
    chunk: &Chunk,
    own: ChunkNumbers<'_>,
    (pair_slots, matrix): (&[u32], &mut [[T; 1]]),
    (slots, sides): (&[u32], &mut [[T; 2]]),
    seed: Option<u64>,
) -> Totals {
    with_local(2 * chunk.rows.len(), |local: &mut [f64]| {
        vectorised(
            #[inline(always)]
            move || {
                // Local copies stay in registers.
                let (own, pair_slots, matrix, slots, sides) =
                    (own, pair_slots, matrix, slots, sides);
                let (weights, forces) = local.split_at_mut(chunk.rows.len());
                weigh(chunk, &own, seed.as_slice(), weights, forces);
                let mut target_magnitude = 0.0;
                chunk.for_each_row(
                    #[inline(always)]
                    |row| {
                        let (weight, target, a) = (
                            T::from(weights[row.index]),
                            own.target::<T>(row),
                            row.of(own.coefficients),
                        );
                        target_magnitude += weight.rounded() * target.rounded() * target.rounded();
                        add_row(
                            &own,
                            row,
                            [product(weight, target), T::from(forces[row.index])],
                            slots,
                            sides,
                        );
                        row.for_each_pair(
                            pair_slots,
                            #[inline(always)]
                            |p, q, slot| {
                                let [sum] = &mut matrix[slot];
                                *sum =
                                    sum.plus_product(product(weight, T::from(a[p])), T::from(a[q]));
                            },
                        );
                    },
                );
                let log_weights =
                    log_product(&weights[..chunk.rows_before(Kind::Multiplier)], |weight| {
                        weight
                    });
                Totals {
                    log_weights,
                    target_magnitude,
                }
            },
        )
    })
}
