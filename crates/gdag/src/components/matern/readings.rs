//! Noisy readings of a Matérn field, each conditioned on its nearest earlier readings.
//!
//! The field is then integrated out before the approximation is made (Vecchia, 1988), so the model
//! has no node for it and nothing to factorise.

use std::array::from_fn;

use rayon::prelude::*;

use super::correlation::{Curves, Kernel};
use super::{Correlation, Matern, maximin};
use crate::{Coefficient, Dual, DualNum, Error, Expression, Model, Node, Precision, Result};

/// So many readings are solved for side by side, which fills the processor's vectors.
const LANES: usize = 4;
type Lanes = [f64; LANES];

/// The noise's variance is at least this share of the field's, which is what the kernel's table keeps.
const LEAST_NOISE: f64 = 1e-7;

/// Readings that are a regression, plus a field, plus independent noise. See [`Matern::observe`].
#[derive(Clone, Copy, Debug)]
pub struct Readings<'a, const D: usize> {
    /// Where each was taken.
    pub points: &'a [[f64; D]],
    /// What was read.
    pub values: &'a [f64],
    /// Each coefficient of the regression, with its covariate.
    pub covariates: &'a [(Node, Vec<f64>)],
    /// The standard deviation of each one's noise, but for a common factor.
    pub noise: &'a [f64],
}

/// The readings, in the order in which they are conditioned.
struct Ordered<const D: usize> {
    /// Each one's point and the square of its noise.
    sites: Vec<([f64; D], f64)>,
    /// Each one's value and covariates, which are `width` in all.
    rows: Vec<f64>,
    width: usize,
    parents: Vec<Vec<usize>>,
}

impl Matern {
    /// Adds the `readings` of a field to `model` without the field itself, given its standard deviation
    /// and that of the noise. Fitting that costs a small part of what [`Process::matern`] does on many
    /// points, and needs more neighbours for the same likelihood.
    ///
    /// [`Process::matern`]: crate::components::Process::matern
    ///
    /// # Errors
    /// If the lengths differ, or as for [`Process::matern_with`](crate::components::Process::matern_with).
    pub fn observe<const D: usize>(
        self,
        model: &mut Model,
        readings: Readings<'_, D>,
        correlation: impl Into<Correlation>,
        [sd, noise_sd]: [Coefficient; 2],
    ) -> Result<()> {
        self.check(readings.points)?;
        let (count, ordered) = (
            readings.points.len(),
            Ordered::new(readings, self.neighbours)?,
        );
        let ratio = model.derive([sd, noise_sd], |[sd, noise]| {
            (noise / sd).powi(2) + LEAST_NOISE
        });
        let precision = model.derive([sd], |[sd]| sd.powi(-2));
        let [range, smoothness, along, across] = correlation.into().inputs(self.smoothness);
        let (width, curves) = (ordered.width + 1, Curves::default());
        let derived = model.derive_many(
            [ratio, range, smoothness, along, across],
            move |[ratio, shape @ ..]| {
                let kernel = Kernel::new(shape, &curves, true);
                let mut all = vec![Dual::from(0.0); width * count];
                let batches = all
                    .par_chunks_mut(width * LANES)
                    .enumerate()
                    .with_min_len(16);
                batches.for_each_init(Work::default, |work, (batch, found)| {
                    work.condition(&ordered, batch * LANES, &kernel, ratio, found);
                });
                all
            },
        );
        for own in derived.chunks(width) {
            let terms = own[2..]
                .iter()
                .zip(readings.covariates)
                .map(|(&weight, own)| weight * own.0);
            model.observe(
                0.0,
                terms.sum::<Expression>() - own[1],
                Precision(own[0] * precision),
            );
        }
        Ok(())
    }
}

impl<const D: usize> Ordered<D> {
    fn new(readings: Readings<'_, D>, neighbours: usize) -> Result<Self> {
        let Readings {
            points,
            values,
            covariates,
            noise,
        } = readings;
        let lengths = covariates.iter().map(|own| own.1.len());
        if lengths
            .chain([values.len(), noise.len()])
            .any(|length| length != points.len())
        {
            return Err(Error::InvalidArgument(
                "each reading needs one point, value, noise and value of each covariate".into(),
            ));
        }
        // Further readings of a point come last.
        let (mut order, mut is_placed) = (
            maximin::Order::new(points).points,
            vec![false; points.len()],
        );
        order.iter().for_each(|&index| is_placed[index] = true);
        order.extend((0..points.len()).filter(|&index| !is_placed[index]));
        let row = |&index: &usize| {
            [values[index]]
                .into_iter()
                .chain(covariates.iter().map(move |own| own.1[index]))
        };
        Ok(Self {
            parents: maximin::nearest_earlier(
                &Vec::from_iter(order.iter().map(|&index| points[index])),
                neighbours,
            ),
            sites: Vec::from_iter(
                order
                    .iter()
                    .map(|&index| (points[index], noise[index].powi(2))),
            ),
            rows: order.iter().flat_map(row).collect(),
            width: 1 + covariates.len(),
        })
    }
}

/// Room for some readings' covariances with their parents. Each reading is the last of its lane.
#[derive(Default)]
struct Work {
    /// The covariance, and then `L` below the diagonal and `1/D` on it.
    factor: Vec<Lanes>,
    /// The derivative of the covariance, on and below the diagonal.
    change: Vec<Lanes>,
    /// The combination of a reading and its parents that is its innovation, and the derivative of that.
    innovation: Vec<Lanes>,
    slopes: Vec<Lanes>,
}

#[inline(always)]
fn less(rest: Lanes, a: &Lanes, b: &Lanes) -> Lanes {
    from_fn(|lane| rest[lane] - a[lane] * b[lane])
}

impl Work {
    /// Writes, for each reading from `first`, its innovation's precision, value and covariates.
    fn condition<const D: usize>(
        &mut self,
        ordered: &Ordered<D>,
        first: usize,
        kernel: &Kernel,
        ratio: Dual,
        found: &mut [Dual],
    ) {
        let (width, lanes) = (
            ordered.width,
            first..first + found.len() / (ordered.width + 1),
        );
        let len = 1 + ordered.parents[lanes.end - 1].len();
        // A reading with fewer parents than the others is padded with independent values.
        let members = |reading: usize| {
            let own = &ordered.parents[reading];
            (len - 1 - own.len()..).zip(own.iter().copied().chain([reading]))
        };
        for matrix in [&mut self.factor, &mut self.change] {
            matrix.resize(len * len, [0.0; LANES]);
        }
        if lanes.len() < LANES || ordered.parents[first].len() + 1 < len {
            self.change.fill([0.0; LANES]);
            (self.factor.iter_mut().enumerate())
                .for_each(|(at, own)| *own = [f64::from(at % (len + 1) == 0); LANES]);
        }
        let mut sites = Vec::with_capacity(len);
        for (lane, reading) in lanes.clone().enumerate() {
            sites.clear();
            sites.extend(members(reading).map(|own| ordered.sites[own.1]));
            let start = len - sites.len();
            for (i, (point, noise)) in sites.iter().enumerate() {
                let row = (start + i) * len + start..=(start + i) * (len + 1);
                let (factor, change) = (&mut self.factor[row.clone()], &mut self.change[row]);
                for ((other, factor), change) in
                    sites[..i].iter().zip(&mut *factor).zip(&mut *change)
                {
                    let variogram = kernel.variogram(point, &other.0);
                    (factor[lane], change[lane]) = (1.0 - variogram.re, -variogram.eps);
                }
                (factor[i][lane], change[i][lane]) = (1.0 + ratio.re * noise, ratio.eps * noise);
            }
        }
        self.factorise(len);
        let change = self.differentiate(len);
        for ((lane, reading), found) in lanes.enumerate().zip(found.chunks_mut(width + 1)) {
            let precision = self.factor[len * len - 1][lane];
            found[0] = Dual::new(precision, -change[lane] * precision * precision);
            for (at, member) in members(reading) {
                let weight = Dual::new(self.innovation[at][lane], self.slopes[at][lane]);
                (found[1..].iter_mut().zip(&ordered.rows[member * width..]))
                    .for_each(|(sum, &own)| *sum += weight * own);
            }
        }
    }

    /// Factorises the covariance, and finds the innovation.
    fn factorise(&mut self, len: usize) {
        for i in 0..len {
            let (earlier, row) = self.factor.split_at_mut(i * len);
            // The row holds `L D` until it is complete.
            for j in 0..i {
                let products = row[..j].iter().zip(&earlier[j * len..]);
                row[j] = products.fold(row[j], |rest, (a, b)| less(rest, a, b));
            }
            for j in 0..i {
                let (scaled, pivot) = (row[j], earlier[j * (len + 1)]);
                row[j] = from_fn(|lane| scaled[lane] * pivot[lane]);
                row[i] = less(row[i], &scaled, &row[j]);
            }
            row[i] = row[i].map(f64::recip);
        }
        self.innovation.clear();
        self.innovation.resize(len, [0.0; LANES]);
        self.innovation[len - 1] = [1.0; LANES];
        substitute_back(&self.factor, len, &mut self.innovation);
    }

    /// With the innovation `u` and the covariance's derivative `C'`, returns the derivative `u'C'u` of
    /// its variance, and finds its own: minus the parents' inverse covariance times `C'u`.
    fn differentiate(&mut self, len: usize) -> Lanes {
        let (u, slopes) = (&self.innovation, &mut self.slopes);
        slopes.clear();
        for (i, row) in self.change.chunks(len).enumerate() {
            let mut own = less([0.0; LANES], &row[i], &u[i]);
            for ((slope, entry), other) in slopes.iter_mut().zip(row).zip(u) {
                (*slope, own) = (less(*slope, entry, &u[i]), less(own, entry, other));
            }
            slopes.push(own);
        }
        let change = slopes
            .iter()
            .zip(u)
            .fold([0.0; LANES], |rest, (a, b)| less(rest, a, b));
        for i in 0..len - 1 {
            let products = slopes[..i].iter().zip(&self.factor[i * len..]);
            slopes[i] = products.fold(slopes[i], |rest, (a, b)| less(rest, a, b));
        }
        for (i, slope) in slopes.iter_mut().enumerate() {
            *slope = from_fn(|lane| slope[lane] * self.factor[i * (len + 1)][lane]);
        }
        slopes[len - 1] = [0.0; LANES];
        substitute_back(&self.factor, len, slopes);
        change
    }
}

/// Solves `L'x = side` in place.
fn substitute_back(factor: &[Lanes], len: usize, side: &mut [Lanes]) {
    for i in (1..len).rev() {
        let known = side[i];
        (side[..i].iter_mut().zip(&factor[i * len..]))
            .for_each(|(own, entry)| *own = less(*own, entry, &known));
    }
}
