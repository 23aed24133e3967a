//! The derivatives of the plain rows by slot.
//!
//! The derivative of a log marginal likelihood is the posterior mean of that of the log joint
//! density (Fisher's identity). With the mean `μ` and the covariance `Σ`, a normal row therefore has
//! `d/dw = 1/(2w) − (r² + a'Σa)/2`, `d/da = −w (r μ + Σa)` and `d/db = w r`. Only entries of `Σ` on
//! the pattern of the matrix occur.

use gdag_sparse::{DoubleDouble, LANES, Lanes, Scalar, parallel, vectorised};

use super::fixed::HeldEnd;
use super::rows::Rows;
use super::{Point, Sums};
use crate::rows::{Chunk, ChunkNumbers, Dependence, Dependences, Kind, Row, with_local};

/// The moments of the latent vector.
#[derive(Clone, Copy)]
pub(crate) struct Moments<'a, T> {
    pub means: Point<'a>,
    /// On the pattern of the matrix.
    pub covariances: &'a [T],
    /// For a site and one of its columns: the covariance of the observation's slope with that
    /// variable, less what the site's quadratic gives.
    pub excess: &'a (dyn Fn(usize, usize) -> f64 + Sync),
}

/// Products of derivatives by each pair of parameters.
pub(crate) type Square = [Lanes<f64>; LANES];

/// One chunk's derivatives by slot. Its rows mostly repeat a few slots, whose sums are kept open.
struct Adjoints {
    open: [(u32, f64); 64],
    closed: Vec<(u32, f64)>,
}

impl Adjoints {
    #[inline(always)]
    fn add(&mut self, slot: u32, derivative: f64) {
        let open = &mut self.open[slot as usize % self.open.len()];
        if open.0 != slot {
            self.closed.push(std::mem::replace(open, (slot, 0.0)));
        }
        open.1 += derivative;
    }
}

impl ChunkNumbers<'_> {
    /// Fills in the covariance of each of a row's variables with its residual, `Σa`, and returns the
    /// residual's variance.
    #[inline(always)]
    pub(super) fn covariances<T: Scalar>(
        &self,
        row: Row,
        held: &HeldEnd,
        (pair_slots, entries): (&[u32], &[T]),
        covariances: &mut [T],
    ) -> T {
        let (a, covariances) = (row.of(self.coefficients), &mut covariances[..row.len]);
        covariances.fill(T::ZERO);
        let free = held.free(row.of(self.columns));
        row.for_each_pair(
            free,
            pair_slots,
            #[inline(always)]
            |p, q, slot| {
                covariances[p] = covariances[p].plus_product(entries[slot], T::from(a[q]));
                if p != q {
                    covariances[q] = covariances[q].plus_product(entries[slot], T::from(a[p]));
                }
            },
        );
        let mut variance = T::ZERO;
        for (&covariance, &a) in covariances[..free].iter().zip(a) {
            variance = variance.plus_product(covariance, T::from(a));
        }
        variance
    }
}

impl Rows<'_> {
    pub fn differentiate<T: Scalar>(self, moments: Moments<'_, T>, adjoints: &mut [f64]) {
        let chunks = self.chunks().zip(self.numbers.dependences()).enumerate();
        let parts = parallel::map(chunks, |(index, ((chunk, own), dependences))| {
            let scatter = &self.structure.layout.matrix;
            scatter.gather(index, moments.covariances, |entries| {
                with_local(chunk.entries.len() + chunk.rows.len(), |local| {
                    vectorised(
                        #[inline(always)]
                        || differentiate((chunk, own, dependences), entries, moments, local),
                    )
                })
            })
        });
        for (slot, derivative) in parts.into_iter().flatten() {
            adjoints[slot as usize] += derivative;
        }
    }

    pub fn inform<T: Scalar>(
        self,
        sides: &mut Sums<T, LANES>,
        tangents: &[Lanes<f64>],
        x: Point<'_>,
    ) -> Vec<Square> {
        let (chunks, dependences) = (&self.structure.layout.chunks, self.numbers.dependences());
        self.combine(sides, |chunk, own, (slots, sides)| {
            let index = chunks.partition_point(|other| other.rows.start < chunk.rows.start);
            let is_constant = dependences[index].is_empty();
            let mut coefficients = dependences[index].coefficients.iter().peekable();
            let mut targets = dependences[index].targets.iter().peekable();
            vectorised(
                #[inline(always)]
                || {
                    let (mut square, mut end) = (Square::default(), 0);
                    for row in chunk.rows_of(..) {
                        if row.kind == Kind::Site && is_constant {
                            continue;
                        }
                        // The derivatives of `√w r`, over `√w`.
                        let (mut change, scale) = ([0.0; LANES], own.scales[row.index] as usize);
                        let by_scale = own.residual::<f64>(row, x) / (2.0 * own.slots[scale]);
                        add_multiple(&mut change, by_scale, tangents[scale]);
                        let mut add = |of: &Dependence, variable: f64| {
                            let tangent = tangents[of.slot as usize];
                            add_multiple(&mut change, -of.multiple * variable, tangent);
                        };
                        end += row.len;
                        while let Some(of) = coefficients.next_if(|of| (of.index as usize) < end) {
                            add(of, x.get(own.columns[of.index as usize] as usize));
                        }
                        while let Some(of) = targets.next_if(|of| of.index as usize == row.index) {
                            add(of, 1.0);
                        }
                        let weighted = change.map(|change| own.weight(row) * change);
                        add_product(&mut square, weighted, change);
                        own.add(row, weighted.map(T::from), (slots, sides));
                    }
                    square
                },
            )
        })
    }
}

#[inline(always)]
fn differentiate<T: Scalar>(
    (chunk, own, dependences): (&Chunk, ChunkNumbers<'_>, &Dependences),
    entries: (&[u32], &[T]),
    moments: Moments<'_, T>,
    local: &mut [f64],
) -> Vec<(u32, f64)> {
    let mut adjoints = Adjoints {
        open: [(0, 0.0); 64],
        closed: Vec::new(),
    };
    // The derivatives by each `−a` and each `b`.
    let (by_coefficient, by_target) = local.split_at_mut(chunk.entries.len());
    let (held, is_constant) = (HeldEnd::default(), dependences.is_empty());
    let (mut covariances, mut start) = (vec![T::ZERO; chunk.longest_row()], 0);
    chunk.for_each_row(
        #[inline(always)]
        |row: Row| {
            if row.kind == Kind::Site && is_constant {
                return;
            }
            let variance = own.covariances(row, &held, entries, &mut covariances);
            // A precise row leaves a residual far smaller than its terms.
            let residual = own.residual::<DoubleDouble>(row, moments.means).0;
            let (weight, descent) = (own.weight(row), own.descent(row, residual));
            if row.kind == Kind::Random && own.scales[row.index] != 0 {
                let shortfall = T::from(1.0).plus_product(T::from(-weight), variance);
                let by_weight = (shortfall.rounded() / weight - residual * residual) / 2.0;
                adjoints.add(own.scales[row.index], own.precisions[row.index] * by_weight);
            }
            by_target[row.index] = descent;
            if dependences.coefficients.is_empty() {
                return;
            }
            for (p, &column) in row.of(own.columns).iter().enumerate() {
                let (column, site) = (column as usize, own.site_index(row));
                by_coefficient[start + p] = descent * moments.means.get::<f64>(column)
                    + weight * covariances[p].rounded()
                    + site.map_or(0.0, |site| {
                        (moments.excess)(chunk.sites.start + site, column)
                    });
            }
            start += row.len;
        },
    );
    for (dependences, derivatives) in [
        (&dependences.coefficients, by_coefficient),
        (&dependences.targets, by_target),
    ] {
        for of in dependences {
            adjoints.add(of.slot, of.multiple * derivatives[of.index as usize]);
        }
    }
    adjoints.closed.extend(adjoints.open);
    adjoints.closed
}

#[inline(always)]
pub(crate) fn add_product(square: &mut Square, a: Lanes<f64>, b: Lanes<f64>) {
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
