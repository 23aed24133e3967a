//! The block of plain rows: passes over their chunks, in parallel.

use gdag_sparse::{DoubleDouble, LANES, Scalar, log_product, parallel, probe, vectorised};

use super::fixed::HeldEnd;
use super::{Fixed, Noise, Point, Sums, Totals};
use crate::rows::{Chunk, ChunkNumbers, Kind, Numbers, Row, Sites, Structure, with_local};

#[derive(Clone, Copy)]
pub(super) struct Rows<'a> {
    pub structure: &'a Structure,
    pub numbers: &'a Numbers,
    pub sites: Sites<'a>,
    pub fixed: Fixed<'a>,
}

impl ChunkNumbers<'_> {
    /// `a'x − b`.
    #[inline(always)]
    pub(super) fn residual<T: Scalar>(&self, row: Row, x: Point<'_>) -> T {
        self.plus_combination(-self.target::<T>(row), row, x)
    }

    /// `sum + a'x`.
    #[inline(always)]
    pub(super) fn plus_combination<T: Scalar>(&self, mut sum: T, row: Row, x: Point<'_>) -> T {
        for (&a, &column) in row.of(self.coefficients).iter().zip(row.of(self.columns)) {
            sum = sum.plus_product(T::from(a), x.get(column as usize));
        }
        sum
    }

    /// How steeply the row's log density falls with its `residual`.
    #[inline(always)]
    pub(super) fn descent<T: Scalar>(&self, row: Row, residual: T) -> T {
        T::from(self.slope(row)).plus_product(T::from(self.weight(row)), residual)
    }

    /// Adds the row's misfit to `sum`.
    #[inline(always)]
    fn plus_misfit<T: Scalar>(&self, sum: T, row: Row, residual: T) -> T {
        let factor =
            T::from(2.0 * self.slope(row)).plus_product(T::from(self.weight(row)), residual);
        sum.plus_product(factor, residual)
    }

    /// Adds the row's `a`, times each of `factors`, to `sums`.
    #[inline(always)]
    pub(super) fn add<T: Scalar, const N: usize>(
        &self,
        row: Row,
        factors: [T; N],
        (slots, sums): (&[u32], &mut [[T; N]]),
    ) {
        for (&a, &slot) in row.of(self.coefficients).iter().zip(row.of(slots)) {
            let mut sum = sums[slot as usize];
            for n in 0..N {
                sum[n] = sum[n].plus_product(T::from(a), factors[n]);
            }
            sums[slot as usize] = sum;
        }
    }

    /// Fills in each row's weight, and for each draw in turn each row's noise times the root of its
    /// weight. Exact rows have none.
    #[inline(always)]
    fn weigh(&self, chunk: &Chunk, noise: Noise<'_>, weights: &mut [f64], noises: &mut [f64]) {
        self.fill_weights(weights);
        noises.fill(0.0);
        let draws = noises.chunks_mut(weights.len().max(1)).take(noise.draws());
        for (draw, noises) in draws.enumerate() {
            let random = &mut noises[..chunk.rows_before(Kind::Exact)];
            noise.fill(draw, random, self.nodes);
            for (noise, weight) in random.iter_mut().zip(&*weights) {
                *noise *= weight.sqrt();
            }
        }
    }
}

impl<'a> Rows<'a> {
    pub fn chunks(self) -> impl ExactSizeIterator<Item = (&'a Chunk, ChunkNumbers<'a>)> + Send {
        let chunks = self.structure.layout.chunks.iter();
        chunks.map(move |chunk| (chunk, self.numbers.of(self.structure, chunk, self.sites)))
    }

    pub fn assemble<T: Scalar>(
        self,
        matrix: &mut Sums<T, 1>,
        sides: &mut Sums<T, 2>,
        seed: Option<u64>,
    ) -> Totals {
        let layout = &self.structure.layout;
        let (matrix, sides) = (matrix.with_spill(), sides.with_spill());
        let parts = layout.matrix.parts(matrix.0, matrix.1).into_iter();
        let parts = parts.zip(layout.vector.parts(sides.0, sides.1));
        let (noise, held) = (
            Noise::Seeded(seed.as_slice()),
            self.fixed.held_end(self.structure),
        );
        let totals = parallel::map(self.chunks().zip(parts), |((chunk, own), parts)| {
            parts.0.fill(|matrix| {
                parts
                    .1
                    .fill(|sides| assemble_chunk(chunk, own, &held, matrix, sides, noise))
            })
        });
        layout.matrix.collect(matrix.0, matrix.1);
        layout.vector.collect(sides.0, sides.1);
        Totals {
            log_weights: totals.iter().map(|totals| totals.log_weights).sum(),
            target_magnitude: totals.iter().map(|totals| totals.target_magnitude).sum(),
        }
    }

    /// Fills `sums` with what `add` adds for each chunk, given the slot of each entry. Returns
    /// what it returns.
    pub fn combine<T: Scalar, const N: usize, R: Send>(
        self,
        sums: &mut Sums<T, N>,
        add: impl Fn(&Chunk, ChunkNumbers<'_>, (&[u32], &mut [[T; N]])) -> R + Sync,
    ) -> Vec<R>
    where
        [T; N]: bytemuck::Pod,
    {
        let (scatter, (sums, spill)) = (&self.structure.layout.vector, sums.with_spill());
        let parts = self.chunks().zip(scatter.parts(sums, spill));
        let results = parallel::map(parts, |((chunk, own), part)| {
            part.fill(|sums| add(chunk, own, sums))
        });
        scatter.collect(sums, spill);
        results
    }

    pub fn perturb<T: Scalar>(self, sides: &mut Sums<T, LANES>, noise: Noise<'_>) {
        self.combine(sides, |chunk, own, (slots, sides)| {
            let rows = chunk.rows.len();
            with_local((1 + LANES) * rows, |local: &mut [f64]| {
                vectorised(
                    #[inline(always)]
                    move || {
                        let (weights, noises) = local.split_at_mut(rows);
                        own.weigh(chunk, noise, weights, noises);
                        chunk.for_each_row(
                            #[inline(always)]
                            |row| {
                                let noise = |lane| T::from(noises[lane * rows + row.index]);
                                own.add(row, std::array::from_fn(noise), (slots, sides));
                            },
                        );
                    },
                );
            })
        });
    }

    pub fn project(self, x: Point<'_>, by_node: &mut [f64]) {
        let parts = parallel::map(self.chunks(), |(chunk, own)| {
            let random = chunk.rows_of(Kind::Random..Kind::Exact);
            let project = |row| own.weight(row).sqrt() * own.plus_combination(0.0, row, x);
            (
                own.nodes,
                vectorised(
                    #[inline(always)]
                    || random.map(project).collect::<Vec<f64>>(),
                ),
            )
        });
        for (&node, value) in parts.into_iter().flat_map(|(a, b)| a.iter().zip(b)) {
            by_node[node as usize] = value;
        }
    }

    pub fn gradient<T: Scalar>(self, sums: &mut Sums<T, 1>, x: Point<'_>) -> f64 {
        sum(self.combine(sums, |chunk, own, (slots, sums)| {
            vectorised(
                #[inline(always)]
                move || {
                    let mut misfit = T::ZERO;
                    chunk.for_each_row(
                        #[inline(always)]
                        |row| {
                            let residual = own.residual(row, x);
                            own.add(row, [-own.descent::<T>(row, residual)], (slots, sums));
                            misfit = own.plus_misfit(misfit, row, residual);
                        },
                    );
                    misfit
                },
            )
        }))
    }

    /// A residual's own error is shared by its row's entries, and each product adds another.
    pub fn rounding<T: Scalar>(self, sides: &mut Sums<T, LANES>, x: Point<'_>) {
        self.combine(sides, |chunk, own, (slots, sides)| {
            let mut probes = (chunk.entries.start + chunk.rows.start..).map(probe);
            for row in chunk.rows_of(..) {
                let coefficients = row.of(own.coefficients);
                let terms = coefficients.iter().zip(row.of(own.columns));
                let terms = terms.map(|(a, &column)| (a * x.get::<f64>(column as usize)).abs());
                let size = own.weight(row) * (own.target::<f64>(row).abs() + terms.sum::<f64>());
                let descent = own.descent(row, own.residual::<DoubleDouble>(row, x).0);
                let shared = probes.next().unwrap_or_default();
                let entries = coefficients.iter().zip(row.of(slots));
                for ((a, &slot), separate) in entries.zip(&mut probes) {
                    for (lane, side) in sides[slot as usize].iter_mut().enumerate() {
                        let error = size * shared[lane] + descent * separate[lane];
                        *side += T::from(DoubleDouble::ROUNDOFF * a * error);
                    }
                }
            }
        });
    }

    pub fn misfit<T: Scalar>(self, x: Point<'_>) -> f64 {
        sum(parallel::map(self.chunks(), |(chunk, own)| {
            vectorised(
                #[inline(always)]
                move || {
                    // Local copies stay in registers.
                    let (own, x, mut misfit) = (own, x, T::ZERO);
                    chunk.for_each_row(
                        #[inline(always)]
                        |row| misfit = own.plus_misfit(misfit, row, own.residual(row, x)),
                    );
                    misfit
                },
            )
        }))
    }
}

fn sum<T: Scalar>(parts: Vec<T>) -> f64 {
    parts.into_iter().fold(T::ZERO, |a, b| a + b).rounded()
}

fn assemble_chunk<T: Scalar>(
    chunk: &Chunk,
    own: ChunkNumbers<'_>,
    held: &HeldEnd,
    (pair_slots, matrix): (&[u32], &mut [[T; 1]]),
    (slots, sides): (&[u32], &mut [[T; 2]]),
    noise: Noise<'_>,
) -> Totals {
    with_local(2 * chunk.rows.len(), |local: &mut [f64]| {
        vectorised(
            #[inline(always)]
            move || {
                // Local copies stay in registers.
                let (own, pair_slots, matrix, slots, sides) =
                    (own, pair_slots, matrix, slots, sides);
                let (weights, noises) = local.split_at_mut(chunk.rows.len());
                own.weigh(chunk, noise, weights, noises);
                let mut target_magnitude = 0.0;
                chunk.for_each_row(
                    #[inline(always)]
                    |row| {
                        let (weight, mut target) = (weights[row.index], own.target::<T>(row));
                        target_magnitude += (weight * target.rounded().powi(2)).abs();
                        let (a, columns) = (row.of(own.coefficients), row.of(own.columns));
                        let free = held.free(columns);
                        for (&a, &column) in a[free..].iter().zip(&columns[free..]) {
                            let value = held.value(column);
                            target = target.plus_product((-a).into(), value.into());
                            target_magnitude += (weight * (a * value).powi(2)).abs();
                        }
                        let side = T::from(-own.slope(row)).plus_product(weight.into(), target);
                        own.add(row, [side, noises[row.index].into()], (slots, sides));
                        row.for_each_pair(
                            free,
                            pair_slots,
                            #[inline(always)]
                            |p, q, slot| {
                                let weighted = T::ZERO.plus_product(weight.into(), a[p].into());
                                let [sum] = &mut matrix[slot];
                                *sum = sum.plus_product(weighted, a[q].into());
                            },
                        );
                    },
                );
                // A site brings its own constant, and a multiplier none.
                let [sites, exact, multipliers] =
                    [Kind::Site, Kind::Exact, Kind::Multiplier].map(|kind| chunk.rows_before(kind));
                Totals {
                    log_weights: log_product(&weights[..sites], |weight| weight)
                        + log_product(&weights[exact..multipliers], |weight| weight),
                    target_magnitude,
                }
            },
        )
    })
}
