//! Penalised cubic splines, by their values at knots (Green and Silverman, 1994).

use faer::linalg::solvers::Solve;
use faer::{Mat, Side};

use super::Process;
use super::factor::{Factor, Spread, Terms};
use crate::{Error, Result};

/// The prior is a dense matrix of this order.
const MOST_KNOTS: usize = 300;
/// On a unit interval, a curve whose second derivative is white noise has the reciprocal of this
/// for its mean variance about the best line, and a cyclic one about its mean.
const PRECISIONS: [f64; 2] = [420.0, 720.0];
/// Knots are at least this share of their mean spacing apart, so that the penalty keeps its digits.
const CLOSEST: f64 = 0.02;

/// The knots of a smooth function of one covariate.
#[derive(Clone, Debug, PartialEq)]
pub struct Spline {
    /// Ascending, and within one period from zero if there is one.
    knots: Vec<f64>,
    period: Option<f64>,
    /// The mean weight of each knot among the covariate's values.
    shares: Vec<f64>,
}

impl Spline {
    /// Up to so many `knots` among the covariate's `values`, over which the function is centred.
    /// With a `period`, the function closes on itself.
    ///
    /// # Errors
    /// Unless there are 3 to 300 knots, at least three values differ, and the period is positive.
    pub fn new(values: &[f64], knots: usize, period: Option<f64>) -> Result<Self> {
        let refuse =
            |problem: &str| Err(Error::InvalidArgument(format!("a smooth needs {problem}")));
        if !(3..=MOST_KNOTS).contains(&knots) {
            return refuse(&format!("3 to {MOST_KNOTS} knots, not {knots}"));
        } else if period.is_some_and(|period| !(period > 0.0 && period.is_finite())) {
            return refuse("a positive period");
        } else if !values.iter().all(|value| value.is_finite()) {
            return refuse("finite values of its covariate");
        }
        let mut distinct = Vec::from_iter(values.iter().map(|&value| wrap(value, period)));
        distinct.sort_unstable_by(f64::total_cmp);
        distinct.dedup();
        let knots = if distinct.len() < 3 {
            distinct
        } else {
            choose(&distinct, knots, period)
        };
        if knots.len() < 3 {
            return refuse("three values of its covariate that are well apart");
        }
        let mut spline = Self {
            shares: vec![0.0; knots.len()],
            knots,
            period,
        };
        for &value in values {
            for (knot, weight) in spline.weights(value) {
                spline.shares[knot] += weight / values.len() as f64;
            }
        }
        Ok(spline)
    }

    /// The covariate at each value of [`Process::smooth`].
    pub fn knots(&self) -> &[f64] {
        &self.knots
    }

    /// The function at `value`, as weights of its values at four knots. Between two knots it is the
    /// cubic with the slopes of the parabolas through their neighbours. Beyond the last it is straight.
    pub fn weights(&self, value: f64) -> [(usize, f64); 4] {
        let (value, last) = (wrap(value, self.period), self.knots.len() as isize - 1);
        let mut piece = self.knots.partition_point(|&knot| knot <= value) as isize - 1;
        if self.period.is_none() {
            piece = piece.clamp(0, last - 1);
        }
        let around = [-1, 0, 1, 2].map(|offset| self.knot(piece + offset));
        let [before, width, after] = [0, 1, 2].map(|at| around[at + 1].1 - around[at].1);
        // The slopes at the piece's ends, times its width. A natural spline has no bend at a rim.
        let lean = |outer: f64| {
            if outer > 0.0 {
                [width * width / outer, outer].map(|own| own / (outer + width))
            } else {
                [0.0; 2]
            }
        };
        let ([a, b], [c, d]) = (lean(before), lean(after));
        let (mut start, mut end) = ([-a, a - b, b, 0.0], [0.0, -d, d - c, c]);
        let natural =
            |inner: [f64; 4]| [0, 1, 2, 3].map(|at| ([0.0, -3.0, 3.0, 0.0][at] - inner[at]) / 2.0);
        if before == 0.0 {
            start = natural(end);
        } else if after == 0.0 {
            end = natural(start);
        }
        let along = (value - around[1].1) / width;
        let (t, u) = (along.clamp(0.0, 1.0), 1.0 - along.clamp(0.0, 1.0));
        let values = [0.0, u * u * (1.0 + 2.0 * t), t * t * (1.0 + 2.0 * u), 0.0];
        let slopes = [
            t * u * u + along.min(0.0),
            (along - 1.0).max(0.0) - t * t * u,
        ];
        [0, 1, 2, 3].map(|at| {
            (
                around[at].0,
                values[at] + slopes[0] * start[at] + slopes[1] * end[at],
            )
        })
    }

    /// The variance that the function gains beyond its knots, as far out as `value`.
    pub fn variance_beyond(&self, value: f64) -> f64 {
        let beyond = (self.knots[0] - value).max(value - self.knots[self.knots.len() - 1]);
        match self.period {
            None => PRECISIONS[0] * (beyond.max(0.0) / self.span()).powi(3) / 3.0,
            Some(_) => 0.0,
        }
    }

    fn span(&self) -> f64 {
        self.period
            .unwrap_or(self.knots[self.knots.len() - 1] - self.knots[0])
    }

    /// The index and the place of a knot. The count goes round a period, or else stops at the ends.
    fn knot(&self, number: isize) -> (usize, f64) {
        let count = self.knots.len() as isize;
        let (index, shift) = match self.period {
            Some(period) => (
                number.rem_euclid(count),
                period * number.div_euclid(count) as f64,
            ),
            None => (number.clamp(0, count - 1), 0.0),
        };
        (index as usize, self.knots[index as usize] + shift)
    }

    /// The integral of the squared second derivative, `D'B⁻¹D`, scaled to a mean variance of 1.
    /// `D` takes the values to the changes of slope, and `B` the second derivatives to the same.
    fn penalty(&self) -> Mat<f64> {
        let (count, rim) = (self.knots.len(), usize::from(self.period.is_none()));
        let bends = count - 2 * rim;
        let (mut changes, mut overlaps) = (
            Mat::<f64>::zeros(bends, count),
            Mat::<f64>::zeros(bends, bends),
        );
        for bend in 0..bends {
            let (own, place) = self.knot((bend + rim) as isize);
            for (other, there) in [-1, 1].map(|side| self.knot(own as isize + side)) {
                let gap = (there - place).abs() / self.span();
                changes[(bend, other)] += 1.0 / gap;
                changes[(bend, own)] -= 1.0 / gap;
                overlaps[(bend, bend)] += gap / 3.0;
                if (rim..count - rim).contains(&other) {
                    overlaps[(bend, other - rim)] += gap / 6.0;
                }
            }
        }
        let factor = overlaps.llt(Side::Lower).expect("the diagonal dominates");
        changes.transpose() * factor.solve(&changes) / PRECISIONS[1 - rim]
    }
}

impl Process {
    /// A function whose integrated squared second derivative is penalised, at the knots of `spline`.
    /// Its mean over the covariate's values is zero. Unless it is cyclic, its slope has a flat prior,
    /// as its one [start](Self::starts). The rest has a variance of about 1.
    ///
    /// ```
    /// use gdag::components::{Process, Spline};
    /// use gdag::{Expression, Flat, Model, Sd, Solver};
    ///
    /// let hours = [1.0, 4.5, 7.0, 11.0, 14.5, 18.0, 22.0];
    /// let spline = Spline::new(&hours, 20, Some(24.0))?;
    /// let mut model = Model::new();
    /// let (level, day) = (model.latent(0.0, Flat), model.field("day", &Process::smooth(&spline), Sd(5.0))?);
    /// let at = |hour| -> Expression { spline.weights(hour).iter().map(|&(knot, weight)| weight * day[knot]).sum() };
    /// for (hour, degrees) in hours.into_iter().zip([9.0, 7.0, 8.0, 14.0, 18.0, 16.0, 12.0]) {
    ///     model.observe(degrees, level + at(hour), Sd(0.5));
    /// }
    /// assert!((Solver::new().posterior(&model)?.mean(level)? - 12.0).abs() < 1e-9);
    /// # Ok::<(), gdag::Error>(())
    /// ```
    pub fn smooth(spline: &Spline) -> Self {
        let (Spline { knots, shares, .. }, penalty) = (spline, spline.penalty());
        // The centring fixes the heaviest knot but the first, which is the flat one.
        let fixed = (1..knots.len())
            .max_by(|&a, &b| shares[a].total_cmp(&shares[b]))
            .expect("there are knots");
        let free = Vec::from_iter((0..knots.len()).filter(|&knot| knot != fixed));
        let ratios = Vec::from_iter(free.iter().map(|&knot| -shares[knot] / shares[fixed]));
        let centring = Mat::from_fn(knots.len(), free.len(), |knot, variable| {
            match knot == fixed {
                true => ratios[variable],
                false => f64::from(knot == free[variable]),
            }
        });
        let mut conditionals = conditionals(centring.transpose() * penalty * &centring);
        conditionals.push((
            ratios
                .iter()
                .map(|&ratio| ratio.into())
                .enumerate()
                .collect(),
            Spread::Exact,
        ));
        if spline.period.is_none() {
            conditionals[0].1 = Spread::Flat;
        }
        let factor = Factor::directed(&[knots.len()], move |variable, parents| {
            parents.extend(&conditionals[variable].0);
            conditionals[variable].1
        });
        let variable = |knot| free.binary_search(&knot).unwrap_or(free.len());
        let mut factor = factor.selecting((0..knots.len()).map(variable).collect());
        if spline.period.is_none() {
            let mean: f64 = knots
                .iter()
                .zip(shares)
                .map(|(knot, share)| (knot - knots[0]) * share)
                .sum();
            let line = Vec::from_iter(
                knots
                    .iter()
                    .map(|knot| 1.0 - (knot - knots[0]) / mean)
                    .enumerate(),
            );
            factor.starts = Some((1, std::sync::Arc::new(move |_| line.clone())));
        }
        Self::new(factor)
    }
}

/// Each variable given the earlier ones, by eliminating the last from the `precision` in turn.
fn conditionals(mut precision: Mat<f64>) -> Vec<(Terms, Spread)> {
    let mut all = Vec::new();
    for last in (0..precision.nrows()).rev() {
        let pivot = precision[(last, last)];
        let weights = Vec::from_iter((0..last).map(|other| -precision[(last, other)] / pivot));
        for row in 0..last {
            (0..=row).for_each(|column| {
                precision[(row, column)] -= pivot * weights[row] * weights[column]
            });
        }
        all.push((
            weights.into_iter().map(Into::into).enumerate().collect(),
            Spread::Precision(pivot.into()),
        ));
    }
    all.reverse();
    all
}

/// Up to `count` of the `distinct` values, evenly spaced in the mean of their rank and their size.
/// So knots are dense where the values are, and do not desert a long tail.
fn choose(distinct: &[f64], count: usize, period: Option<f64>) -> Vec<f64> {
    let (first, last) = (distinct[0], distinct[distinct.len() - 1]);
    let measure = |index: usize| {
        (index as f64 / (distinct.len() - 1) as f64)
            .midpoint((distinct[index] - first) / (last - first))
    };
    let mut next = 0;
    let pick = |knot: usize| {
        while next + 1 < distinct.len()
            && measure(next).midpoint(measure(next + 1)) < knot as f64 / (count - 1) as f64
        {
            next += 1;
        }
        distinct[next]
    };
    let mut knots = if distinct.len() <= count {
        distinct.to_vec()
    } else {
        (0..count).map(pick).collect()
    };
    let least = CLOSEST * period.unwrap_or(last - first) / count as f64;
    knots.dedup_by(|later, kept| *later - *kept < least);
    match period {
        Some(period) => knots.retain(|knot| first + period - knot >= least),
        None => *knots.last_mut().expect("the first is kept") = last,
    }
    knots
}

fn wrap(value: f64, period: Option<f64>) -> f64 {
    period.map_or(value, |period| value.rem_euclid(period))
}
