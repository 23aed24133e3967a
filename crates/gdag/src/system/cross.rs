//! What the rows that are kept as cross-products add to each pass over the others.

use gdag_sparse::{DoubleDouble, LANES, Lanes, NONE, Scalar, probe, vectorised};
use rayon::prelude::*;

use super::information::{Square, add_product};
use super::noise::noise;
use super::passes::Totals;
use super::{Context, RUN};
use crate::Model;
use crate::rows::{CrossNumbers, CrossProducts};

const ZERO: DoubleDouble = DoubleDouble::ZERO;

/// Parallel loops over terms take at least this many at a time.
const TERMS: usize = 256;

#[derive(Clone, Copy)]
pub(super) struct Cross<'a> {
    model: &'a Model,
    products: &'a CrossProducts,
    numbers: &'a CrossNumbers,
}

impl<'a> Context<'a> {
    pub(super) fn cross(self) -> Option<Cross<'a>> {
        let (products, numbers) = (&self.rows.structure.cross, &self.rows.numbers.cross);
        (!products.is_empty()).then_some(Cross {
            model: self.model,
            products,
            numbers,
        })
    }
}

#[inline(always)]
fn times(a: DoubleDouble, b: f64) -> DoubleDouble {
    ZERO.plus_product(a, DoubleDouble::from_f64(b))
}

impl Cross<'_> {
    /// Adds to the matrix, the right-hand sides and their `totals`.
    pub fn assemble<T: Scalar>(
        self,
        matrix: &mut [[T; 1]],
        sides: &mut [[T; 2]],
        seed: Option<u64>,
        totals: &mut Totals,
    ) {
        let Self {
            products, numbers, ..
        } = self;
        add_sorted(
            matrix,
            &products.by_position,
            #[inline(always)]
            |(term, entry)| {
                let other = products.pattern.indices()[entry as usize] as usize;
                [self.weighted(
                    term as usize,
                    times(numbers.sums[entry as usize], numbers.factors[other]),
                )]
            },
        );
        let (pulls, forces) = (
            self.pulls(|_| ZERO),
            seed.map(|seed| self.forces::<T, 1>([seed])),
        );
        add_sorted(
            sides,
            &products.by_column,
            #[inline(always)]
            |term| {
                let term = term as usize;
                let force = forces.as_ref().map_or(ZERO, |forces| {
                    times(forces[term][0].widened(), numbers.factors[term])
                });
                [-self.weighted(term, pulls[term]), force]
            },
        );
        let groups = products.groups.iter().zip(&numbers.weights);
        totals.log_weights += numbers.log_precisions
            + groups
                .map(|(group, weight)| group.1 as f64 * weight.ln())
                .sum::<f64>();
        let constants = (0..products.terms.len()).filter(|&term| products.columns[term] == NONE);
        totals.target_magnitude += constants
            .map(|term| numbers.magnitude(products, term).sqrt())
            .sum::<f64>()
            .powi(2);
    }

    /// The relative error of the sums, which grows with their length and where the terms of one
    /// variable cancel. `variance` is the reciprocal of a column's diagonal entry.
    pub fn roundoff(self, variance: impl Fn(usize) -> f64) -> f64 {
        let shared = self
            .products
            .by_column
            .chunk_by(|a, b| a.0 == b.0)
            .filter(|terms| terms.len() > 1);
        let excess = |terms: &[(u32, u32)]| {
            let size = |&(_, term): &(u32, u32)| {
                self.numbers.magnitude(self.products, term as usize).sqrt()
            };
            terms.iter().map(size).sum::<f64>().powi(2) * variance(terms[0].0 as usize)
        };
        DoubleDouble::ROUNDOFF
            * (self.products.nodes.len() as f64).sqrt()
            * shared.map(excess).fold(1.0, f64::max)
    }

    pub fn perturb<T: Scalar>(self, sides: &mut [[T; LANES]], seeds: &[u64]) {
        let forces = self.forces::<T, LANES>(std::array::from_fn(|lane| seeds[lane % seeds.len()]));
        add_sorted(sides, &self.products.by_column, |term| {
            forces[term as usize]
                .map(|force| times(force.widened(), self.numbers.factors[term as usize]))
        });
    }

    pub fn imbalance(
        self,
        sums: &mut [[DoubleDouble; 1]],
        x: impl Fn(usize) -> DoubleDouble + Sync,
    ) {
        let pulls = self.pulls(x);
        add_sorted(sums, &self.products.by_column, |term| {
            [-self.weighted(term as usize, pulls[term as usize])]
        });
    }

    /// Adds random right-hand sides as large as the errors of [`Self::imbalance`].
    pub fn rounding<T: Scalar>(
        self,
        sides: &mut [[T; LANES]],
        roundoff: f64,
        x: impl Fn(usize) -> DoubleDouble + Sync,
    ) {
        let Self {
            products, numbers, ..
        } = self;
        let size = |term: usize| numbers.magnitude(products, term).sqrt();
        let reaches: Vec<f64> = (0..products.terms.len())
            .map(|term| size(term) * self.variable(term, &x).0.abs())
            .collect();
        add_sorted(sides, &products.by_column, |term| {
            let reach: f64 = products.pattern[term as usize]
                .iter()
                .map(|&other| reaches[other as usize])
                .sum();
            probe(term as usize)
                .map(|noise| (roundoff * size(term as usize) * reach * noise).into())
        });
    }

    pub fn misfit(self, x: impl Fn(usize) -> DoubleDouble + Sync) -> f64 {
        let pulls = self.pulls(&x);
        let add = |sum: DoubleDouble, (term, &pull)| {
            sum.plus_product(self.variable(term, &x), self.weighted(term, pull))
        };
        vectorised(
            #[inline(always)]
            || pulls.iter().enumerate().fold(ZERO, add).0,
        )
    }

    /// The misfit of equilibrated rows, from the rows themselves, which tells a tiny one from none.
    pub fn misfit_of_rows(self, x: impl Fn(usize) -> DoubleDouble + Sync) -> f64 {
        let values = self.values(x);
        super::accuracy::total(self.products.nodes.len(), |row| {
            let (mut residual, mut size) = (ZERO, f64::MIN_POSITIVE);
            self.products
                .for_each_entry(self.model, row, |term, coefficient| {
                    residual = residual.plus_product(coefficient, values[term]);
                    size += (coefficient.0 * self.numbers.factors[term]).powi(2);
                });
            residual.0.powi(2) / size
        })
    }

    /// Adds `A'W^½ J` to `sides` and returns `J'J`, for the [information](super::information).
    pub fn inform<T: Scalar>(
        self,
        sides: &mut [Lanes<T>],
        tangents: &[Lanes<f64>],
        means: impl Fn(usize) -> DoubleDouble + Sync,
    ) -> Square {
        let Self {
            products, numbers, ..
        } = self;
        let change = |lane: usize, index: usize| {
            let (term, variable) = (products.terms[index], self.variable(index, &means));
            let scale = products.groups[term.group as usize].0 as usize;
            let by_weight = tangents[scale][lane] / (2.0 * numbers.weights[term.group as usize]);
            times(times(variable, numbers.factors[index]), by_weight)
                .plus_product(variable, tangents[term.slot as usize][lane].into())
        };
        let changes: Vec<_> = (0..self.model.parameter_values.len())
            .map(|lane| self.by_term(|term| change(lane, term)))
            .collect();
        let pulls: Vec<_> = changes.iter().map(|changes| self.times(changes)).collect();
        add_sorted(
            sides,
            &products.by_column,
            #[inline(always)]
            |term| {
                std::array::from_fn(|lane| {
                    pulls.get(lane).map_or(ZERO, |pulls| {
                        self.weighted(term as usize, pulls[term as usize])
                    })
                })
            },
        );
        let mut square = Square::default();
        for (index, term) in products.terms.iter().enumerate() {
            let lanes = |all: &[Vec<DoubleDouble>]| {
                std::array::from_fn(|lane| all.get(lane).map_or(0.0, |values| values[index].0))
            };
            add_product(
                &mut square,
                lanes(&pulls).map(|pull| numbers.weights[term.group as usize] * pull),
                lanes(&changes),
            );
        }
        square
    }

    /// Adds the derivatives by slot, given the `means` and the `inverse` on the matrix's pattern.
    pub fn differentiate<T: Scalar>(
        self,
        means: impl Fn(usize) -> DoubleDouble + Sync,
        inverse: &[T],
        adjoints: &mut [f64],
    ) {
        let Self {
            products, numbers, ..
        } = self;
        let pulls = self.pulls(&means);
        // Half the derivative of the expected `v'Gv` by each term's factor.
        let slopes = self.by_term(
            #[inline(always)]
            |term| {
                let mut slope = ZERO.plus_product(self.variable(term, &means), pulls[term]);
                for (entry, &other) in products.pattern.range(term).zip(&products.pattern[term]) {
                    if let Some(covariance) = inverse.get(products.positions[entry] as usize) {
                        slope = slope.plus_product(
                            numbers.sums[entry],
                            times(covariance.widened(), numbers.factors[other as usize]),
                        );
                    }
                }
                slope
            },
        );
        let mut expected = vec![ZERO; products.groups.len()];
        for ((term, &factor), &slope) in products.terms.iter().zip(&numbers.factors).zip(&slopes) {
            let group = term.group as usize;
            adjoints[term.slot as usize] -= numbers.weights[group] * slope.0;
            expected[group] = expected[group].plus_product(slope, factor.into());
        }
        for ((&(scale, rows), weight), expected) in
            products.groups.iter().zip(&numbers.weights).zip(expected)
        {
            adjoints[scale as usize] += (rows as f64 / weight - expected.0) / 2.0;
        }
    }

    #[inline(always)]
    fn weight(self, row: usize) -> f64 {
        self.model.nodes[self.products.nodes[row] as usize].precision
            * self.numbers.weights[self.products.group(row)]
    }

    /// `value` times a term's factor and its group's weight.
    #[inline(always)]
    fn weighted(self, term: usize, value: DoubleDouble) -> DoubleDouble {
        let weight = self.numbers.weights[self.products.terms[term].group as usize];
        times(times(value, self.numbers.factors[term]), weight)
    }

    /// What a term multiplies: its column's `x`, or 1.
    #[inline(always)]
    fn variable(self, term: usize, x: impl Fn(usize) -> DoubleDouble) -> DoubleDouble {
        match self.products.columns[term] {
            NONE => DoubleDouble::from_f64(1.0),
            column => x(column as usize),
        }
    }

    #[inline(always)]
    fn by_term(self, value: impl Fn(usize) -> DoubleDouble + Sync) -> Vec<DoubleDouble> {
        let mut values = vec![ZERO; self.products.terms.len()];
        values
            .par_chunks_mut(TERMS)
            .enumerate()
            .for_each(|(run, values)| {
                vectorised(
                    #[inline(always)]
                    || {
                        for (term, own) in (run * TERMS..).zip(values) {
                            *own = value(term);
                        }
                    },
                )
            });
        values
    }

    /// `v` at `x`.
    fn values(self, x: impl Fn(usize) -> DoubleDouble + Sync) -> Vec<DoubleDouble> {
        self.by_term(
            #[inline(always)]
            |term| times(self.variable(term, &x), self.numbers.factors[term]),
        )
    }

    /// `G v` at `x`.
    fn pulls(self, x: impl Fn(usize) -> DoubleDouble + Sync) -> Vec<DoubleDouble> {
        self.times(&self.values(x))
    }

    /// `G` times `values`.
    fn times(self, values: &[DoubleDouble]) -> Vec<DoubleDouble> {
        let pattern = &self.products.pattern;
        self.by_term(
            #[inline(always)]
            |term| {
                let mut pull = ZERO;
                for (&sum, &other) in self.numbers.sums[pattern.range(term)]
                    .iter()
                    .zip(&pattern[term])
                {
                    if values[other as usize].0 != 0.0 {
                        pull = pull.plus_product(sum, values[other as usize]);
                    }
                }
                pull
            },
        )
    }

    /// For each term and seed, `Σ √w z c` over the rows, with the same `z` as any other row would get.
    fn forces<T: Scalar, const N: usize>(self, seeds: [u64; N]) -> Vec<[T; N]> {
        let (products, terms) = (self.products, self.products.terms.len());
        let sum = |rows: std::ops::Range<usize>| {
            let mut sums = vec![[T::ZERO; N]; terms];
            vectorised(
                #[inline(always)]
                || {
                    for row in rows {
                        let root = self.weight(row).sqrt();
                        let forces =
                            seeds.map(|seed| T::from(root * noise(seed, products.nodes[row])));
                        products.for_each_entry(
                            self.model,
                            row,
                            #[inline(always)]
                            |term, coefficient| {
                                for (sum, force) in sums[term].iter_mut().zip(forces) {
                                    *sum = sum.plus_product(T::nearest(coefficient), force);
                                }
                            },
                        );
                    }
                },
            );
            sums
        };
        let parts: Vec<_> = products.tasks(terms).map(sum).collect();
        let total = |term: usize| {
            std::array::from_fn(|n| parts.iter().fold(T::ZERO, |sum, part| sum + part[term][n]))
        };
        (0..terms)
            .into_par_iter()
            .with_min_len(RUN)
            .map(total)
            .collect()
    }
}

/// Adds the `value` of each item to its place in `sums`, by which `items` are sorted. The values for
/// one place may cancel, so they are rounded together.
#[inline(always)]
fn add_sorted<T: Scalar, const N: usize, I: Copy + Sync>(
    sums: &mut [[T; N]],
    items: &[(u32, I)],
    value: impl Fn(I) -> [DoubleDouble; N] + Sync,
) {
    sums.par_chunks_mut(RUN)
        .enumerate()
        .for_each(|(run, sums)| {
            let [start, end] = [run, run + 1]
                .map(|run| items.partition_point(|item| (item.0 as usize) < run * RUN));
            vectorised(
                #[inline(always)]
                || {
                    for items in items[start..end].chunk_by(|a, b| a.0 == b.0) {
                        let sum = &mut sums[items[0].0 as usize - run * RUN];
                        let mut total = sum.map(T::widened);
                        for &(_, item) in items {
                            for (total, value) in total.iter_mut().zip(value(item)) {
                                *total = total.plus_product(value, DoubleDouble::from_f64(1.0));
                            }
                        }
                        *sum = total.map(T::nearest);
                    }
                },
            )
        });
}
