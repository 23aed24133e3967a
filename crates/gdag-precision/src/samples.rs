//! The data: independent draws of all variables.

use std::fmt;
use std::sync::Arc;

use gdag_sparse::{Buffer, LANES, Memory};
use rayon::prelude::*;

use super::error::expect_size;
use super::{Error, Result};

/// A variable's largest value must lie in this range, so that squares and their rounding errors
/// neither overflow nor underflow.
const SCALES: std::ops::RangeInclusive<f64> = 1e-100..=1e100;

/// `M` samples of `n` variables, all finite. Clones share the values.
#[derive(Clone)]
pub struct Samples {
    /// Variable by variable, each padded with zeros to whole vectors.
    values: Arc<Buffer<f64>>,
    variables: usize,
    count: usize,
    names: Option<Arc<[String]>>,
}

impl Samples {
    /// Samples whose `values` come one sample after another, like the rows of a table.
    pub fn from_rows(variables: usize, values: &[f64]) -> Result<Self> {
        let count = values.len().div_ceil(variables.max(1));
        expect_size("values in whole samples", count * variables, values.len())?;
        Self::from_fn(count, variables, |sample, variable| {
            values[sample * variables + variable]
        })
    }

    /// So many samples, with the `value(sample, variable)`s.
    ///
    /// # Errors
    /// If there are no values, one is not finite, or all of a variable's are beyond 1e±100 in size.
    pub fn from_fn(
        count: usize,
        variables: usize,
        value: impl Fn(usize, usize) -> f64 + Sync,
    ) -> Result<Self> {
        let mut values = allocate(count, variables)?;
        let stride = padded(count);
        // Several variables at once, so that reading the rows of a table wastes no cache lines.
        let groups = values.par_chunks_mut(LANES * stride).enumerate();
        groups.for_each(|(group, values)| {
            for first in (0..count).step_by(256) {
                for (variable, column) in (group * LANES..).zip(values.chunks_mut(stride)) {
                    (first..count.min(first + 256))
                        .for_each(|sample| column[sample] = value(sample, variable));
                }
            }
        });
        Self::checked(values, count)
    }

    /// Takes over what [`allocate`] made.
    pub(super) fn checked(values: Buffer<f64>, count: usize) -> Result<Self> {
        let samples = Self {
            variables: values.len() / padded(count),
            values: Arc::new(values),
            count,
            names: None,
        };
        let variables = (0..samples.variables).into_par_iter();
        match variables.find_map_first(|variable| samples.check(variable).err()) {
            Some(error) => Err(error),
            None => Ok(samples),
        }
    }

    fn check(&self, variable: usize) -> Result<()> {
        let values = self.variable(variable);
        // The bits of sizes are ordered as the sizes are, with NaN last.
        let largest = values.iter().map(|value| value.abs().to_bits()).max();
        let largest = f64::from_bits(largest.unwrap_or(0));
        if largest == 0.0 || SCALES.contains(&largest) {
            return Ok(());
        }
        Err(match values.iter().position(|value| !value.is_finite()) {
            Some(sample) => Error::NotFinite {
                sample,
                variable,
                value: values[sample],
            },
            None => Error::InvalidArgument(format!(
                "the largest value of variable {variable}, counting from 0, has size {largest:e}; \
                 rescale the variable to bring it between 1e-100 and 1e100"
            )),
        })
    }

    /// Gives the variables the names that errors call them by.
    pub fn named(mut self, names: impl IntoIterator<Item: Into<String>>) -> Result<Self> {
        let names: Arc<[String]> = names.into_iter().map(Into::into).collect();
        expect_size("names", self.variables, names.len())?;
        self.names = Some(names);
        Ok(self)
    }

    /// The variables' names, if they were given any.
    pub fn names(&self) -> Option<&[String]> {
        self.names.as_deref()
    }

    /// The number of samples, `M`.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The number of variables, `n`.
    pub fn variables(&self) -> usize {
        self.variables
    }

    /// One variable's value in each sample.
    ///
    /// # Panics
    /// Like a slice, if there is no such variable.
    pub fn variable(&self, variable: usize) -> &[f64] {
        &self.columns().get(variable as u32)[..self.count]
    }

    /// The average of each variable.
    pub fn means(&self) -> Vec<f64> {
        let mean = |variable| {
            let (rough, rest) = split_mean(self.variable(variable));
            rough + rest
        };
        (0..self.variables).into_par_iter().map(mean).collect()
    }

    /// These samples less their [means](Self::means).
    pub fn centred(&self) -> Result<Self> {
        let mut values = allocate(self.count, self.variables)?;
        let columns = values.par_chunks_mut(padded(self.count)).enumerate();
        columns.for_each(|(variable, column)| {
            let original = self.variable(variable);
            let (rough, rest) = split_mean(original);
            for (centred, value) in column.iter_mut().zip(original) {
                *centred = (value - rough) - rest;
            }
        });
        Ok(Self {
            values: Arc::new(values),
            ..self.clone()
        })
    }

    pub(super) fn columns(&self) -> Columns<'_> {
        Columns {
            values: &self.values,
            stride: padded(self.count),
        }
    }

    pub(super) fn label(&self, variable: usize) -> String {
        match self.names().map(|names| names[variable].escape_debug()) {
            Some(name) => format!("`{}`", name.take(100).collect::<String>()),
            None => format!("variable {variable}"),
        }
    }
}

impl fmt::Debug for Samples {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Samples")
            .field("count", &self.count)
            .field("variables", &self.variables)
            .finish_non_exhaustive()
    }
}

/// Padded columns of equal length, one after another.
#[derive(Clone, Copy)]
pub(super) struct Columns<'a> {
    pub values: &'a [f64],
    pub stride: usize,
}

impl<'a> Columns<'a> {
    #[inline(always)]
    pub fn get(self, column: u32) -> &'a [f64] {
        &self.values[column as usize * self.stride..][..self.stride]
    }
}

/// The length of a column that holds `count` values.
#[inline]
pub(super) fn padded(count: usize) -> usize {
    count.div_ceil(LANES).saturating_mul(LANES)
}

/// Zeroed columns for so many samples.
pub(super) fn allocate(count: usize, variables: usize) -> Result<Buffer<f64>> {
    if count == 0 || variables == 0 {
        let problem = "there must be at least one sample of at least one variable";
        return Err(Error::InvalidArgument(problem.into()));
    }
    let length = padded(count).saturating_mul(variables);
    let what = || format!("holding {count} samples of {variables} variables");
    Memory::default().check((length as u64).saturating_mul(8), what)?;
    Ok(Buffer::zeroed(length)?)
}

/// The mean as a sum of two numbers, since one cannot centre values that are far from zero.
fn split_mean(values: &[f64]) -> (f64, f64) {
    let mean_above = |base: f64| {
        let mut sums = [0.0; LANES];
        for values in values.chunks(LANES) {
            (sums.iter_mut().zip(values)).for_each(|(sum, value)| *sum += value - base);
        }
        sums.iter().sum::<f64>() / values.len() as f64
    };
    let rough = mean_above(0.0);
    (rough, mean_above(rough))
}
