//! What the samples say about each small set of variables.
//!
//! Cross-products are cheap and shared between rows, but they square the condition number. Where
//! that would cost more than six digits, they are formed again in double-double. That squares the
//! unit roundoff too, and so is more accurate than a QR factorisation.

use gdag_sparse::{Cancellation, DoubleDouble, Permutation, Scalar};

use super::decomposition::Decomposition;
use super::kernel::{multiply, precise_product};
use super::products::cross_products;
use super::samples::padded;
use super::triangle::Triangle;
use super::{Result, Samples};

/// `f64` is trusted with squared residuals down to this share of their terms' squares.
const TRUSTED: f64 = 1e-6;

/// Below this share, a squared residual is taken for the rounding of the data.
const NEGLIGIBLE: f64 = 1e-23;

/// What is known of the variables' means.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mean {
    /// They are all zero.
    #[default]
    Zero,
    /// They are estimated by the samples' averages.
    Estimated,
}

impl Mean {
    pub(super) fn samples_used(self) -> usize {
        usize::from(self == Self::Estimated)
    }
}

/// Sums of squares and products about the mean, with the prior's, indexed like the `rows`.
pub(super) struct Moments<'a> {
    pub rows: &'a Triangle,
    order: &'a Permutation,
    /// The samples less their mean.
    pub deviations: Samples,
    /// The samples before centring rounded them, if the mean is estimated and there is no prior.
    uncentred: Option<&'a Samples>,
    /// On the pattern of `rows`.
    pub products: Vec<f64>,
    /// The prior's part of each sum of squares.
    pub ridge: Vec<f64>,
    /// The squared norm below which each variable is lost in its own rounding.
    resolution: Vec<f64>,
    /// The number of samples, with the prior's.
    pub weight: f64,
    pub mean: Vec<f64>,
    pub cancellation: &'a Cancellation,
}

/// Memory for [`Moments::decompose`].
#[derive(Default)]
pub(super) struct Scratch {
    decomposition: Decomposition,
    matrix: Vec<f64>,
    floors: Vec<f64>,
}

impl<'a> Moments<'a> {
    pub fn new(
        (rows, order): (&'a Triangle, &'a Permutation),
        samples: &'a Samples,
        mean: Mean,
        prior: f64,
        cancellation: &'a Cancellation,
    ) -> Result<Self> {
        let (deviations, means) = match mean {
            Mean::Zero => (samples.clone(), vec![0.0; rows.len()]),
            Mean::Estimated => (samples.centred()?, samples.means()),
        };
        let (columns, count) = (deviations.columns(), samples.count() as f64);
        let column = |index: u32| columns.get(order.old_of_new()[index as usize]);
        let mut products = cross_products(rows, column, cancellation)?;
        let (mut ridge, mut resolution) = (Vec::new(), Vec::new());
        for (row, &variable) in order.old_of_new().iter().enumerate() {
            let squares = &mut products[rows.diagonal(row)];
            let uncentred = *squares + count * means[variable as usize].powi(2);
            let is_constant = *squares <= NEGLIGIBLE * uncentred;
            ridge.push(prior * if is_constant { 1.0 } else { *squares / count });
            *squares += ridge[row];
            resolution.push(NEGLIGIBLE * if prior > 0.0 { *squares } else { uncentred });
        }
        Ok(Self {
            rows,
            order,
            uncentred: (mean == Mean::Estimated && prior == 0.0).then_some(samples),
            deviations,
            products,
            ridge,
            resolution,
            weight: count + prior,
            mean: means,
            cancellation,
        })
    }

    /// Decomposes the cross-products of ascending `indices`, taken last to first, so that each is
    /// regressed on the later ones.
    pub fn decompose<'s>(
        &self,
        indices: &[u32],
        scratch: &'s mut Scratch,
    ) -> Result<&'s Decomposition> {
        scratch.decomposition.reset(indices.len())?;
        self.gather(indices, &mut scratch.matrix);
        let Scratch {
            decomposition,
            matrix,
            floors,
        } = scratch;
        let resolutions = (indices.iter().rev()).map(|&index| self.resolution[index as usize]);
        let squares = matrix.iter().step_by(padded(indices.len()) + 1);
        floors.clear();
        floors.extend((squares.zip(resolutions.clone())).map(|(sum, least)| TRUSTED * sum + least));
        if !decomposition.try_quickly(matrix, floors) {
            let floors: Vec<f64> = resolutions.collect();
            decomposition.sweep(&mut self.gather_precisely(indices)?, &floors);
        }
        Ok(decomposition)
    }

    /// Looks each line's cross-products up, and computes them from the first that is not known.
    fn gather(&self, indices: &[u32], matrix: &mut Vec<f64>) {
        let (last, stride) = (indices.len() - 1, padded(indices.len()));
        let (samples, order) = (self.deviations.columns(), self.order.old_of_new());
        let column = |&index: &u32| samples.get(order[index as usize]);
        let columns: Vec<_> = indices.iter().rev().map(column).collect();
        matrix.clear();
        matrix.resize(indices.len() * stride, 0.0);
        // The longest line comes first, so that memory is read in several streams at once.
        for (k, line) in matrix.chunks_exact_mut(stride).enumerate().rev() {
            let row = indices[last - k] as usize;
            let (known, products) = (&self.rows[row], &self.products[self.rows.range(row)]);
            let (mut at, mut missing) = (0, k + 1);
            for wanted in &indices[last - k..] {
                if known.get(at).is_some_and(|next| next < wanted) {
                    at += known[at..].partition_point(|index| index < wanted);
                }
                if known.get(at) != Some(wanted) {
                    break;
                }
                line[missing - 1] = products[at];
                (at, missing) = (at + 1, missing - 1);
            }
            if missing > 0 {
                multiply(&mut line[..missing], columns[k], &columns[..missing]);
            }
        }
    }

    fn gather_precisely(&self, indices: &[u32]) -> Result<Vec<DoubleDouble>> {
        let samples = self.uncentred.unwrap_or(&self.deviations);
        let variable = |&index: &u32| self.order.old_of_new()[index as usize];
        let variables = indices.iter().rev().map(variable);
        let columns: Vec<_> = variables.map(|one| samples.columns().get(one)).collect();
        let ones = vec![f64::from(self.uncentred.is_some()); columns[0].len()];
        let sums: Vec<_> = (columns.iter().map(|column| precise_product(column, &ones))).collect();
        let stride = padded(indices.len());
        let mut matrix = vec![DoubleDouble::ZERO; indices.len() * stride];
        for ((k, line), &index) in (matrix.chunks_mut(stride).enumerate()).zip(indices.iter().rev())
        {
            self.cancellation.check()?;
            let mean = sums[k] / (samples.count() as f64).widened();
            for j in 0..=k {
                line[j] = precise_product(columns[k], columns[j]).plus_product(-mean, sums[j]);
            }
            line[k] += self.ridge[index as usize].widened();
        }
        Ok(matrix)
    }
}
