//! The negative log likelihood and its gradient, as sums over the rows of the factor.

use std::f64::consts::TAU;
use std::fmt;
use std::ops::Range;

use gdag_sparse::{Cancellation, Memory};
use rayon::prelude::*;

use super::error::expect_size;
use super::kernel::{combine, multiply};
use super::moments::{Moments, Scratch};
use super::samples::{Columns, padded};
use super::triangle::take;
use super::{Error, FactorPattern, Mean, Result, Samples};

/// A block's root replaces its samples if it is this many times smaller than what the rows read.
const SAVING: usize = 16;

/// The rows whose samples are fetched together.
const ROWS_AT_ONCE: usize = 16;

/// The parameters that one task puts in order.
const PARAMETERS_AT_ONCE: usize = 1 << 15;

/// `ℓ(θ) = (nM/2) log 2π − M Σ log R_ii + ½ Σ ‖R x‖²`, for samples `x` of mean zero.
///
/// An evaluation takes time proportional to `M` times the entries of `R`. Where `M` is large, each
/// row's samples are first replaced by as few as it has entries, with the same cross-products. The
/// time then does not grow with `M`, and `ℓ` is still a sum of squares, which cannot cancel.
///
/// ```
/// use gdag::precision::{FactorPattern, Likelihood, Samples};
///
/// let pattern = FactorPattern::new(2, [(0, 1)])?;
/// let samples = Samples::from_rows(2, &[1.0, 2.0])?;
/// let mut likelihood = Likelihood::new(&pattern, &samples)?;
/// let (theta, mut gradient) = ([0.0, 0.0, 0.5], [0.0; 3]);
/// let value = likelihood.value_and_gradient(&theta, &mut gradient)?;
/// assert_eq!(value, std::f64::consts::TAU.ln() + 4.0);
/// assert_eq!(gradient, [1.0, 3.0, 4.0]);
/// assert!(likelihood.check_gradient(&theta, &gradient)?.error < 1e-8);
/// # Ok::<(), gdag::precision::Error>(())
/// ```
#[derive(Clone)]
pub struct Likelihood {
    pattern: FactorPattern,
    samples: Samples,
    roots: Vec<Root>,
    /// For each row, the root that replaces its samples, if any does.
    root_of_row: Vec<Option<u32>>,
    tasks: Vec<Range<usize>>,
    /// The gradient, row by row.
    slopes: Vec<f64>,
}

/// The Cholesky factor of a block's cross-products, from its last variable to its first.
#[derive(Clone)]
struct Root {
    values: Vec<f64>,
    stride: usize,
}

/// The parameter at which a gradient agrees least with central differences.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct GradientCheck {
    /// Its place in `θ`.
    pub parameter: usize,
    /// The derivative that was given.
    pub given: f64,
    /// The derivative by differences.
    pub differenced: f64,
    /// Their gap, relative to the size of their row's terms. Expect less than 1e-8.
    pub error: f64,
}

impl Likelihood {
    /// Prepares for many evaluations. For an estimated mean, give [centred](Samples::centred) samples.
    pub fn new(pattern: &FactorPattern, samples: &Samples) -> Result<Self> {
        Self::new_until(pattern, samples, &Cancellation::new())
    }

    /// The same as [`new`](Self::new), but `cancellation` can stop it.
    pub fn new_until(
        pattern: &FactorPattern,
        samples: &Samples,
        cancellation: &Cancellation,
    ) -> Result<Self> {
        let mut likelihood = Self::direct(pattern, samples)?;
        let (rows, count) = (&pattern.0.rows, samples.count());
        let size = |block: &Range<usize>| padded(rows[block.start].len());
        let repays = |block: &Range<usize>| {
            count > 2 * size(block) && count * block.len() > SAVING * size(block)
        };
        let blocks: Vec<_> = rows.blocks(0..rows.len()).filter(repays).collect();
        let bytes = blocks.iter().map(|block| 8 * size(block).pow(2) as u64);
        if blocks.is_empty() || Memory::default().check(bytes.sum(), String::new).is_err() {
            return Ok(likelihood);
        }
        let moments = Moments::new(
            (rows, &pattern.0.order),
            samples,
            Mean::Zero,
            0.0,
            cancellation,
        )?;
        let root = |scratch: &mut Scratch, block: Range<usize>| {
            cancellation.check().ok()?;
            let decomposition = moments.decompose(&rows[block.start], scratch).ok()?;
            let Columns { values, stride } = decomposition.root();
            let values = decomposition.dependent.is_empty().then(|| values.into())?;
            Some((block, Root { values, stride }))
        };
        let roots = blocks.into_par_iter().map_init(Scratch::default, root);
        for (block, root) in roots.flatten_iter().collect::<Vec<_>>() {
            likelihood.root_of_row[block].fill(Some(likelihood.roots.len() as u32));
            likelihood.roots.push(root);
        }
        cancellation.check()?;
        let longest = (0..rows.len()).map(|row| likelihood.length(row)).max();
        likelihood.tasks = rows.tasks_of_rows(longest.unwrap_or(0));
        Ok(likelihood)
    }

    /// Prepares nothing, which is best for one evaluation.
    pub(super) fn direct(pattern: &FactorPattern, samples: &Samples) -> Result<Self> {
        pattern.check_samples(samples)?;
        Ok(Self {
            pattern: pattern.clone(),
            samples: samples.clone(),
            roots: Vec::new(),
            root_of_row: vec![None; pattern.variables()],
            tasks: pattern.0.rows.tasks_of_rows(padded(samples.count())),
            slopes: vec![0.0; pattern.parameters()],
        })
    }

    /// `ℓ` at `theta`. It is infinite if it overflows.
    pub fn value(&mut self, theta: &[f64]) -> Result<f64> {
        self.evaluate(theta, false)
    }

    /// Returns `ℓ` at `theta`, and writes its exact derivatives into `gradient`.
    pub fn value_and_gradient(&mut self, theta: &[f64], gradient: &mut [f64]) -> Result<f64> {
        expect_size("derivatives", self.pattern.parameters(), gradient.len())?;
        let value = self.evaluate(theta, true)?;
        let entries = (self.pattern.0.entry_of_parameter).par_chunks(PARAMETERS_AT_ONCE);
        (gradient.par_chunks_mut(PARAMETERS_AT_ONCE).zip(entries)).for_each(|(part, entries)| {
            for (slope, &entry) in part.iter_mut().zip(entries) {
                *slope = self.slopes[entry as usize];
            }
        });
        Ok(value)
    }

    /// Compares `gradient` with central differences of `ℓ` at `theta`, in every parameter.
    ///
    /// Only the row that holds a parameter is evaluated for it, so a check costs as much as a few
    /// evaluations for each entry of a row.
    pub fn check_gradient(&self, theta: &[f64], gradient: &[f64]) -> Result<GradientCheck> {
        expect_size("parameters", self.pattern.parameters(), theta.len())?;
        expect_size("derivatives", theta.len(), gradient.len())?;
        check_finite(theta)?;
        let rows = (0..self.pattern.variables()).into_par_iter();
        let checks = rows.flat_map_iter(|row| self.check_row(row, theta, gradient));
        let worst = checks.max_by(|a, b| a.error.total_cmp(&b.error));
        Ok(worst.unwrap_or_default())
    }

    fn check_row(&self, row: usize, theta: &[f64], gradient: &[f64]) -> Vec<GradientCheck> {
        const STEP: f64 = 1e-5;
        let (count, mut terms) = (self.samples.count() as f64, Terms::default());
        self.load(
            row,
            self.parameters(row).iter().map(|&at| theta[at as usize]),
            &mut terms,
        );
        let norm = |column: &&[f64]| column.iter().map(|x| x * x).sum::<f64>().sqrt();
        let norms: Vec<f64> = terms.columns.iter().map(norm).collect();
        let sizes = (terms.entries.iter().zip(&norms)).map(|(entry, norm)| entry.abs() * norm);
        let size = sizes.sum::<f64>() + count.sqrt();
        let check = |(k, &parameter): (usize, &u32)| {
            let (parameter, centre) = (parameter as usize, terms.entries[k]);
            // A change that matters: a factor of e on the diagonal, or a term as large as the rest.
            let unit = if k == 0 || norms[k] == 0.0 {
                1.0
            } else {
                size / norms[k]
            };
            let [above, below] = [STEP, -STEP].map(|step| {
                terms.entries[k] = centre + step * if k == 0 { centre } else { unit };
                0.5 * terms.squares() - count * terms.entries[0].ln()
            });
            terms.entries[k] = centre;
            let (given, differenced) = (gradient[parameter], (above - below) / (2.0 * STEP * unit));
            GradientCheck {
                parameter,
                given,
                differenced,
                error: ((given - differenced) * unit / size / size).abs(),
            }
        };
        self.parameters(row).iter().enumerate().map(check).collect()
    }

    fn evaluate(&mut self, theta: &[f64], with_slopes: bool) -> Result<f64> {
        expect_size("parameters", self.pattern.parameters(), theta.len())?;
        let (rows, mut slopes) = (&self.pattern.0.rows, std::mem::take(&mut self.slopes));
        let sums = rows.run(
            &self.tasks,
            &mut slopes,
            &Cancellation::new(),
            |task, part| Ok(self.sum_rows(task, theta, part, with_slopes)),
        );
        self.slopes = slopes;
        let values = (rows.len() * self.samples.count()) as f64;
        let value = 0.5 * values * TAU.ln() + sums?.iter().sum::<f64>();
        if value.is_finite() {
            return Ok(value);
        }
        check_finite(theta).map(|()| f64::INFINITY)
    }

    /// `slopes` first holds the rows' parameters: a loop that does nothing else waits for many cache
    /// misses at once.
    fn sum_rows(
        &self,
        rows: Range<usize>,
        theta: &[f64],
        mut slopes: &mut [f64],
        with_slopes: bool,
    ) -> f64 {
        let (count, starts) = (self.samples.count() as f64, &self.pattern.0.rows);
        let parameters = &self.pattern.0.parameter_of_entry[starts.range(rows.start).start..];
        slopes
            .iter_mut()
            .zip(parameters)
            .for_each(|(value, &at)| *value = theta[at as usize]);
        let (mut sum, mut terms) = (0.0, Terms::default());
        for row in rows.clone() {
            if (row - rows.start).is_multiple_of(ROWS_AT_ONCE) {
                self.fetch(row..rows.end.min(row + ROWS_AT_ONCE));
            }
            let own = take(&mut slopes, starts[row].len());
            self.load(row, own.iter().copied(), &mut terms);
            sum += 0.5 * terms.squares() - count * own[0];
            if with_slopes {
                multiply(own, &terms.residuals, &terms.columns);
                own[0] = terms.entries[0] * own[0] - count;
            }
        }
        sum
    }

    /// Brings the ends and the middle of each column that `rows` read into the cache, all at once.
    fn fetch(&self, rows: Range<usize>) {
        let mut bits = 0;
        for row in rows.filter(|&row| self.root_of_row[row].is_none()) {
            for column in self
                .pattern
                .columns(&self.pattern.0.rows[row], self.samples.columns())
            {
                bits ^= column[0].to_bits()
                    ^ column[column.len() / 2].to_bits()
                    ^ column[column.len() - 1].to_bits();
            }
        }
        std::hint::black_box(bits);
    }

    fn parameters(&self, row: usize) -> &[u32] {
        &self.pattern.0.parameter_of_entry[self.pattern.0.rows.range(row)]
    }

    fn load<'a>(
        &'a self,
        row: usize,
        parameters: impl Iterator<Item = f64>,
        terms: &mut Terms<'a>,
    ) {
        let Terms {
            entries,
            columns,
            residuals,
        } = terms;
        entries.clear();
        entries.extend(parameters);
        entries[0] = entries[0].exp();
        columns.clear();
        if let Some(root) = self.root_of_row[row] {
            let Root { values, stride } = &self.roots[root as usize];
            columns.extend(values.chunks_exact(*stride).take(entries.len()).rev());
        } else {
            let indices = &self.pattern.0.rows[row];
            columns.extend(self.pattern.columns(indices, self.samples.columns()));
        }
        residuals.resize(self.length(row), 0.0);
    }

    /// How many samples, or replacements for them, a row reads.
    fn length(&self, row: usize) -> usize {
        padded(match self.root_of_row[row] {
            Some(_) => self.pattern.0.rows[row].len(),
            None => self.samples.count(),
        })
    }
}

/// One row of `R`, with the samples that each of its entries multiplies.
#[derive(Default)]
struct Terms<'a> {
    entries: Vec<f64>,
    columns: Vec<&'a [f64]>,
    residuals: Vec<f64>,
}

impl Terms<'_> {
    /// Computes the residuals, and returns their sum of squares.
    fn squares(&mut self) -> f64 {
        combine(&mut self.residuals, &self.entries, &self.columns)
    }
}

impl fmt::Debug for Likelihood {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Likelihood")
            .field("pattern", &self.pattern)
            .field("samples", &self.samples)
            .finish_non_exhaustive()
    }
}

fn check_finite(theta: &[f64]) -> Result<()> {
    match theta.iter().position(|value| !value.is_finite()) {
        Some(index) => Err(Error::InvalidArgument(format!(
            "parameter {index} is {}; expected a finite number",
            theta[index]
        ))),
        None => Ok(()),
    }
}
