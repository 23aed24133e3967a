//! The factor `R`, and the normal distribution that it stands for.

use std::sync::Arc;

use gdag_sparse::{Cancellation, NONE, Pattern};
use rand::Rng;
use rand_distr::{Distribution, StandardNormal};
use rayon::prelude::*;

use super::error::expect_size;
use super::kernel::combine;
use super::samples::{Columns, allocate, padded};
use super::triangle::{Triangle, check_room};
use super::{Entry, Error, FactorPattern, Graph, PrecisionMatrix, Result, Samples};
use crate::Network;

/// An upper triangular `R` with a positive diagonal, for which `R'R` is a precision matrix.
///
/// Its rows and columns are in its pattern's [order](FactorPattern::order).
#[derive(Clone, Debug, PartialEq)]
pub struct Factor {
    pattern: FactorPattern,
    /// Row by row.
    values: Vec<f64>,
}

impl Factor {
    pub(super) fn new(pattern: &FactorPattern, values: Vec<f64>) -> Result<Self> {
        for (row, columns) in pattern.0.rows.iter().enumerate() {
            let values = &values[pattern.0.rows.range(row)];
            let invalid = (0..values.len()).find(|&k| !values[k].is_finite() || values[0] <= 0.0);
            if let Some(k) = invalid {
                return Err(Error::InvalidArgument(format!(
                    "entry ({row}, {}) of the factor is {}; expected finite numbers, and positive \
                     ones on the diagonal",
                    columns[k], values[k]
                )));
            }
        }
        let pattern = pattern.clone();
        Ok(Self { pattern, values })
    }

    /// The factor with the parameters `theta`.
    pub fn from_theta(pattern: &FactorPattern, theta: &[f64]) -> Result<Self> {
        expect_size("parameters", pattern.parameters(), theta.len())?;
        let mut values = theta.to_vec();
        (values[..pattern.variables()].iter_mut()).for_each(|value| *value = value.exp());
        Self::from_values(pattern, &values)
    }

    /// The factor with these `entries`. Repeated ones are added.
    pub fn from_entries(
        pattern: &FactorPattern,
        entries: impl IntoIterator<Item = Entry>,
    ) -> Result<Self> {
        Self::from_values(pattern, &pattern.gather(entries)?)
    }

    fn from_values(pattern: &FactorPattern, values: &[f64]) -> Result<Self> {
        let parameters = pattern.0.parameter_of_entry.iter();
        let by_row = parameters.map(|&parameter| values[parameter as usize]);
        Self::new(pattern, by_row.collect())
    }

    /// Where the factor may be nonzero.
    pub fn pattern(&self) -> &FactorPattern {
        &self.pattern
    }

    /// The logarithms of the diagonal, then the other entries column by column, top to bottom.
    pub fn theta(&self) -> Vec<f64> {
        let mut theta: Vec<f64> = self.values_by_parameter().collect();
        (theta[..self.pattern.variables()].iter_mut()).for_each(|value| *value = value.ln());
        theta
    }

    /// The entries, in the order of `θ`.
    pub fn entries(&self) -> impl Iterator<Item = Entry> + Clone {
        let entries = self.pattern.positions().zip(self.values_by_parameter());
        entries.map(|((row, column), value)| (row, column, value))
    }

    fn values_by_parameter(&self) -> impl Iterator<Item = f64> + Clone {
        let entries = self.pattern.0.entry_of_parameter.iter();
        entries.map(|&entry| self.values[entry as usize])
    }

    /// The columns and values of a row, starting with the diagonal.
    fn row(&self, row: usize) -> (&[u32], &[f64]) {
        let rows = &self.pattern.0.rows;
        (&rows[row], &self.values[rows.range(row)])
    }

    /// `Q = R'R`, in the variables' own order.
    pub fn precision(&self) -> Result<PrecisionMatrix> {
        let (layout, size) = (&*self.pattern.0, self.pattern.variables());
        let (mut sums, mut seen_in) = (vec![0.0; size], vec![NONE; size]);
        let (mut upper, mut values, mut found) = (Pattern::default(), Vec::new(), Vec::new());
        for (variable, &column) in (0..).zip(layout.order.new_of_old()) {
            for &row in layout.columns[column as usize].iter().chain([&column]) {
                let (columns, entries) = self.row(row as usize);
                let weight = entries[columns.partition_point(|&other| other < column)];
                for (&other, entry) in columns.iter().zip(entries) {
                    let other = self.pattern.variable(other) as usize;
                    if std::mem::replace(&mut seen_in[other], variable) != variable {
                        sums[other] = 0.0;
                        found.push(other as u32);
                    }
                    sums[other] += weight * entry;
                }
            }
            if values.len() + found.len() > values.capacity() {
                check_room((values.len() + found.len()) as u64)?;
            }
            let row = upper.push(found.drain(..).filter(|&other| other >= variable));
            row.sort_unstable();
            values.extend(row.iter().map(|&other| sums[other as usize]));
        }
        let rows = Triangle::from_rows(size, |row, _, columns| columns.extend(&upper[row][1..]));
        PrecisionMatrix::from_values(Graph(Arc::new(rows)), values)
    }

    /// Draws `count` samples of `N(0, Q⁻¹)`, by solving `R x = z` for standard normal `z`.
    pub fn sample(&self, count: usize, rng: &mut (impl Rng + ?Sized)) -> Result<Samples> {
        self.sample_until(count, rng, &Cancellation::new())
    }

    /// The same as [`sample`](Self::sample), but `cancellation` can stop it.
    pub fn sample_until(
        &self,
        count: usize,
        rng: &mut (impl Rng + ?Sized),
        cancellation: &Cancellation,
    ) -> Result<Samples> {
        let (mut buffer, stride) = (allocate(count, self.pattern.variables())?, padded(count));
        let mut sums = allocate(count, 1)?;
        for row in (0..self.pattern.variables()).rev() {
            cancellation.check()?;
            let ((indices, entries), values) = (self.row(row), &*buffer);
            let parents = (self.pattern).columns(&indices[1..], Columns { values, stride });
            combine(&mut sums, &entries[1..], &parents.collect::<Vec<_>>());
            let start = self.pattern.variable(indices[0]) as usize * stride;
            for (value, sum) in buffer[start..][..count].iter_mut().zip(&*sums) {
                let noise: f64 = StandardNormal.sample(rng);
                *value = (noise - sum) / entries[0];
            }
        }
        Samples::checked(buffer, count)
    }

    /// `R x` for each sample, with each row's value in the place of its variable. These are
    /// independent and standard normal if the samples come from `N(0, Q⁻¹)`.
    pub fn standardise(&self, samples: &Samples) -> Result<Samples> {
        self.pattern.check_samples(samples)?;
        let columns = samples.columns();
        let mut buffer = allocate(samples.count(), samples.variables())?;
        let rows = self.pattern.0.order.new_of_old();
        (buffer.par_chunks_mut(columns.stride).zip(rows)).for_each(|(residuals, &row)| {
            let (indices, entries) = self.row(row as usize);
            let family: Vec<_> = self.pattern.columns(indices, columns).collect();
            combine(residuals, entries, &family);
        });
        Samples::checked(buffer, samples.count())
    }

    /// `N(mean, Q⁻¹)` as a `gdag::Model`, and the node of each variable. Those with a `known` value are
    /// observed, so that the posterior predicts the others.
    pub fn model<M: Network>(
        &self,
        mean: &[f64],
        known: &[Option<f64>],
    ) -> Result<(M, Vec<M::Node>)> {
        let size = self.pattern.variables();
        expect_size("means", size, mean.len())?;
        expect_size("known or unknown values", size, known.len())?;
        let mut model = M::with_capacity(size, self.values.len())?;
        // Parents must come first, so the last row is the first node.
        let (mut nodes, mut terms): (Vec<M::Node>, _) = (Vec::with_capacity(size), Vec::new());
        for (indices, entries) in (0..size).rev().map(|row| self.row(row)) {
            let variable = self.pattern.variable(indices[0]) as usize;
            let mut intercept = mean[variable];
            terms.clear();
            for (&parent, entry) in indices.iter().zip(entries).skip(1) {
                let slope = -entry / entries[0];
                intercept -= slope * mean[self.pattern.variable(parent) as usize];
                terms.push((nodes[size - 1 - parent as usize], slope));
            }
            nodes.push(model.add_node(known[variable], intercept, &terms, entries[0].recip()));
        }
        let rows = self.pattern.0.order.new_of_old().iter();
        let by_variable = rows.map(|&row| nodes[size - 1 - row as usize]).collect();
        Ok((model, by_variable))
    }
}
