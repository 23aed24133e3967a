//! The block of rows that are kept as cross-products `G`. Their misfit is `v'Gv`, where `v` holds
//! the values of the terms. Without such rows every pass is empty.

use gdag_sparse::{DoubleDouble, LANES, Lanes, NONE, Scalar, parallel, probe, vectorised};

use super::{Moments, Noise, Point, Square, Totals, add_product, total};
use crate::rows::{CrossNumbers, CrossProducts, RUN};

const ZERO: DoubleDouble = DoubleDouble::ZERO;

/// Parallel loops over terms take this many at a time.
const TERMS: usize = 256;

#[derive(Clone, Copy)]
pub(super) struct Cross<'a> {
    pub products: &'a CrossProducts,
    pub numbers: &'a CrossNumbers,
}

#[inline(always)]
fn times(a: DoubleDouble, b: f64) -> DoubleDouble {
    ZERO.plus_product(a, DoubleDouble::from_f64(b))
}

impl Cross<'_> {
    pub fn assemble<T: Scalar>(
        self,
        matrix: &mut [[T; 1]],
        sides: &mut [[T; 2]],
        seed: Option<u64>,
        totals: &mut Totals,
    ) {
        let Self { products, numbers } = self;
        add_sorted(
            matrix,
            &products.by_position,
            #[inline(always)]
            |(term, entry)| {
                let other = products.pattern.indices()[entry as usize] as usize;
                let sum = times(numbers.sums[entry as usize], numbers.factors[other]);
                [self.weighted(term as usize, sum)]
            },
        );
        let at_origin = self.times(&self.values(None));
        let noises = seed.map(|seed| self.noises::<T, 1>(Noise::Seeded(&[seed])));
        add_sorted(
            sides,
            &products.by_column,
            #[inline(always)]
            |term| {
                let term = term as usize;
                let noise = noises.as_ref().map_or(T::ZERO, |noises| noises[term][0]);
                let noise = times(noise.widened(), numbers.factors[term]);
                [-self.weighted(term, at_origin[term]), noise]
            },
        );
        let groups = numbers.counts.iter().zip(&numbers.weights);
        let groups = groups.map(|(&rows, weight)| rows as f64 * weight.ln());
        totals.log_weights += numbers.log_precisions + groups.sum::<f64>();
        let constants = (0..products.terms.len()).filter(|&term| products.columns[term] == NONE);
        totals.target_magnitude += constants.map(|term| self.size(term)).sum::<f64>().powi(2);
    }

    /// How much the error of the sums exceeds one rounding. It grows with their length, and where the
    /// terms of one variable cancel.
    pub fn error_growth(self, conditional_variance: impl Fn(usize) -> f64) -> f64 {
        let by_column = self.products.by_column.chunk_by(|a, b| a.0 == b.0);
        let cancellation = |terms: &[(u32, u32)]| {
            let sizes = terms.iter().map(|&(_, term)| self.size(term as usize));
            sizes.sum::<f64>().powi(2) * conditional_variance(terms[0].0 as usize)
        };
        let shared = by_column.filter(|terms| terms.len() > 1);
        (self.products.nodes.len().max(1) as f64).sqrt()
            * shared.map(cancellation).fold(1.0, f64::max)
    }

    pub fn perturb<T: Scalar>(self, sides: &mut [[T; LANES]], noise: Noise<'_>) {
        let noises = self.noises::<T, LANES>(noise);
        add_sorted(sides, &self.products.by_column, |term| {
            let factor = self.numbers.factors[term as usize];
            noises[term as usize].map(|noise| times(noise.widened(), factor))
        });
    }

    pub fn project(self, x: Point<'_>, by_node: &mut [f64]) {
        let values = self.values(Some(x));
        for (row, &node) in self.products.nodes.iter().enumerate() {
            let terms = self.numbers.row(self.products, row);
            let sum: f64 = terms.map(|(term, c)| c * values[term].0).sum();
            by_node[node as usize] = self.row_weight(row).sqrt() * sum;
        }
    }

    pub fn misfit(self, x: Point<'_>) -> f64 {
        self.form(x, &self.times(&self.values(Some(x))))
    }

    pub fn gradient<T: Scalar>(self, sums: &mut [[T; 1]], x: Point<'_>) -> f64 {
        let slopes = self.times(&self.values(Some(x)));
        add_sorted(sums, &self.products.by_column, |term| {
            [-self.weighted(term as usize, slopes[term as usize])]
        });
        self.form(x, &slopes)
    }

    pub fn rounding<T: Scalar>(self, sides: &mut [[T; LANES]], roundoff: f64, x: Point<'_>) {
        let products = self.products;
        let sizes: Vec<f64> = (0..products.terms.len())
            .map(|term| self.size(term) * self.variable(term, Some(x)).0.abs())
            .collect();
        add_sorted(sides, &products.by_column, |term| {
            let others = products.pattern[term as usize].iter();
            let size: f64 = others.map(|&other| sizes[other as usize]).sum();
            let error = roundoff * self.size(term as usize) * size;
            probe(term as usize).map(|noise| (error * noise).into())
        });
    }

    pub fn unexpanded_misfit(self, x: Point<'_>) -> f64 {
        let values = self.values(Some(x));
        total(self.products.nodes.len(), |row| {
            let (mut residual, mut size) = (ZERO, f64::MIN_POSITIVE);
            for (term, coefficient) in self.numbers.row(self.products, row) {
                residual = residual.plus_product(coefficient.into(), values[term]);
                size += (coefficient * self.numbers.factors[term]).powi(2);
            }
            residual.0.powi(2) / size
        })
    }

    pub fn inform<T: Scalar>(
        self,
        sides: &mut [Lanes<T>],
        tangents: &[Lanes<f64>],
        x: Point<'_>,
    ) -> Square {
        let Self { products, numbers } = self;
        let change = |lane: usize, index: usize| {
            let (term, variable) = (products.terms[index], self.variable(index, Some(x)));
            let group = term.group as usize;
            let by_weight =
                tangents[products.groups[group] as usize][lane] / (2.0 * numbers.weights[group]);
            times(times(variable, numbers.factors[index]), by_weight)
                .plus_product(variable, tangents[term.slot as usize][lane].into())
        };
        let changes: Lanes<_> = std::array::from_fn(|lane| self.by_term(|term| change(lane, term)));
        let slopes = changes.each_ref().map(|changes| self.times(changes));
        add_sorted(sides, &products.by_column, |term| {
            let term = term as usize;
            std::array::from_fn(|lane| self.weighted(term, slopes[lane][term]))
        });
        let mut square = Square::default();
        for (index, term) in products.terms.iter().enumerate() {
            let weight = numbers.weights[term.group as usize];
            let slopes = slopes.each_ref().map(|slopes| weight * slopes[index].0);
            let changes = changes.each_ref().map(|changes| changes[index].0);
            add_product(&mut square, slopes, changes);
        }
        square
    }

    pub fn differentiate<T: Scalar>(self, moments: Moments<'_, T>, adjoints: &mut [f64]) {
        let (Self { products, numbers }, x) = (self, Some(moments.means));
        let at_mean = self.times(&self.values(x));
        // Half the derivative of the expected `v'Gv` by each term's factor.
        let slopes = self.by_term(
            #[inline(always)]
            |term| {
                let mut slope = ZERO.plus_product(self.variable(term, x), at_mean[term]);
                for (entry, &other) in products.pattern.range(term).zip(&products.pattern[term]) {
                    let position = products.positions[entry] as usize;
                    if let Some(covariance) = moments.covariances.get(position) {
                        let scaled = times(covariance.widened(), numbers.factors[other as usize]);
                        slope = slope.plus_product(numbers.sums[entry], scaled);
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
        for (group, &scale) in products.groups.iter().enumerate() {
            let rows = numbers.counts[group] as f64;
            adjoints[scale as usize] += (rows / numbers.weights[group] - expected[group].0) / 2.0;
        }
    }

    /// The root of what a term by itself adds to the diagonal of the matrix.
    fn size(self, term: usize) -> f64 {
        self.numbers.magnitude(self.products, term).sqrt()
    }

    #[inline(always)]
    fn row_weight(self, row: usize) -> f64 {
        self.numbers.precisions[row] * self.numbers.weights[self.products.group(row)]
    }

    /// `value` times a term's factor and its group's weight.
    #[inline(always)]
    fn weighted(self, term: usize, value: DoubleDouble) -> DoubleDouble {
        let weight = self.numbers.weights[self.products.terms[term].group as usize];
        times(times(value, self.numbers.factors[term]), weight)
    }

    /// What a term multiplies at `x` or else at the origin: its column's value, or 1.
    #[inline(always)]
    fn variable(self, term: usize, x: Option<Point<'_>>) -> DoubleDouble {
        match self.products.columns[term] {
            NONE => DoubleDouble::from_f64(1.0),
            column => x.map_or(ZERO, |x| x.get(column as usize)),
        }
    }

    #[inline(always)]
    fn by_term(self, value: impl Fn(usize) -> DoubleDouble + Sync) -> Vec<DoubleDouble> {
        let mut values = vec![ZERO; self.products.terms.len()];
        parallel::for_each(values.chunks_mut(TERMS).enumerate(), |(run, values)| {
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

    /// `v`.
    fn values(self, x: Option<Point<'_>>) -> Vec<DoubleDouble> {
        self.by_term(
            #[inline(always)]
            |term| times(self.variable(term, x), self.numbers.factors[term]),
        )
    }

    /// `G` times `values`.
    fn times(self, values: &[DoubleDouble]) -> Vec<DoubleDouble> {
        let pattern = &self.products.pattern;
        self.by_term(
            #[inline(always)]
            |term| {
                let (sums, mut product) = (&self.numbers.sums[pattern.range(term)], ZERO);
                for (&sum, &other) in sums.iter().zip(&pattern[term]) {
                    if values[other as usize].0 != 0.0 {
                        product = product.plus_product(sum, values[other as usize]);
                    }
                }
                product
            },
        )
    }

    /// The weighted `v'Gv` at `x`, given the `slopes`, `Gv`.
    fn form(self, x: Point<'_>, slopes: &[DoubleDouble]) -> f64 {
        let add = |sum: DoubleDouble, (term, &slope)| {
            sum.plus_product(self.variable(term, Some(x)), self.weighted(term, slope))
        };
        vectorised(
            #[inline(always)]
            || slopes.iter().enumerate().fold(ZERO, add).0,
        )
    }

    /// For each term and draw, `Σ √w z c` over the rows, with the same `z` as any other row would get.
    fn noises<T: Scalar, const N: usize>(self, noise: Noise<'_>) -> Vec<[T; N]> {
        let (products, terms) = (self.products, self.products.terms.len());
        let parts = parallel::map(products.tasks(terms), |rows| {
            let mut sums = vec![[T::ZERO; N]; terms];
            vectorised(
                #[inline(always)]
                || {
                    for row in rows {
                        let (root, mut noises) = (self.row_weight(row).sqrt(), [T::ZERO; N]);
                        for (draw, own) in noises.iter_mut().enumerate().take(noise.draws()) {
                            *own = T::from(root * noise.get(draw, products.nodes[row]));
                        }
                        for (term, coefficient) in self.numbers.row(products, row) {
                            for (sum, noise) in sums[term].iter_mut().zip(noises) {
                                *sum = sum.plus_product(T::from(coefficient), noise);
                            }
                        }
                    }
                },
            );
            sums
        });
        let add = |mut sums: Vec<[T; N]>, part: Vec<[T; N]>| {
            let pairs = sums.as_flattened_mut().iter_mut().zip(part.as_flattened());
            pairs.for_each(|(sum, &value)| *sum += value);
            sums
        };
        parts.into_iter().reduce(add).unwrap_or_default()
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
    let end = items.last().map_or(0, |item| item.0 as usize + 1);
    parallel::for_each(sums[..end].chunks_mut(RUN).enumerate(), |(run, sums)| {
        let [start, end] =
            [run, run + 1].map(|run| items.partition_point(|item| (item.0 as usize) < run * RUN));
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
