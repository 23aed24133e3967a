//! A Matérn field at scattered points, as a nearest-neighbour DAG (Vecchia, 1988).

mod maximin;
mod tree;

use std::sync::Arc;

use rayon::prelude::*;

use self::tree::squared_distance;
use super::Process;
use super::factor::{Factor, Spread};
use crate::{Coefficient, Dual, DualNum, Error, Model, Result};

/// More neighbours cost their cube, and gain nothing that data could show.
const MOST_NEIGHBOURS: usize = 100;

/// The parameter ν of a Matérn correlation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Smoothness {
    /// The exponential correlation, whose fields are rough.
    Half,
    /// Fields with one derivative.
    #[default]
    ThreeHalves,
    /// Fields with two.
    FiveHalves,
}

/// The choices of [`Process::matern_with`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Matern {
    /// 3/2 by default.
    pub smoothness: Smoothness,
    /// The number of parents of a point, from 1 to 100 and 15 by default. The field is exact if there
    /// are no more other points.
    pub neighbours: usize,
}

impl Default for Matern {
    fn default() -> Self {
        Self {
            smoothness: Smoothness::default(),
            neighbours: 15,
        }
    }
}

impl Process {
    /// A Matérn field with variance 1 at `points` in any number of dimensions. The correlation falls to
    /// about 0.14 at the distance `range`, which is `√(8ν) / κ`. Equal points share a node.
    ///
    /// # Errors
    /// If a coordinate is not finite.
    pub fn matern<const D: usize>(
        model: &mut Model,
        points: &[[f64; D]],
        range: impl Into<Coefficient>,
    ) -> Result<Self> {
        Self::matern_with(model, points, range, Matern::default())
    }

    /// [`Self::matern`], with another smoothness or number of neighbours.
    pub fn matern_with<const D: usize>(
        model: &mut Model,
        points: &[[f64; D]],
        range: impl Into<Coefficient>,
        choices: Matern,
    ) -> Result<Self> {
        Self::matern_predicting(model, points, |_| false, range, choices)
    }

    /// [`Self::matern_with`], where the points whose index `is_predicted` have no data. They follow the
    /// others in the DAG, which is then the same for those as if they were alone.
    pub fn matern_predicting<const D: usize>(
        model: &mut Model,
        points: &[[f64; D]],
        is_predicted: impl Fn(usize) -> bool,
        range: impl Into<Coefficient>,
        choices: Matern,
    ) -> Result<Self> {
        if !(1..=MOST_NEIGHBOURS).contains(&choices.neighbours) {
            return Err(Error::InvalidArgument(format!(
                "a Matérn field has {} neighbours; expected 1 to {MOST_NEIGHBOURS}",
                choices.neighbours
            )));
        }
        // Squared distances must be finite too.
        if let Some(index) = points
            .iter()
            .position(|point| !point.iter().all(|x| x.abs() < 1e150))
        {
            return Err(Error::InvalidArgument(format!(
                "point {index} is {:?}; expected finite coordinates",
                points[index]
            )));
        }
        let (ordered, variables) = arrange(points, is_predicted);
        let parents = Arc::new(maximin::nearest_earlier(&ordered, choices.neighbours));
        let (width, sets) = (1 + choices.neighbours.min(ordered.len()), parents.clone());
        let derived = model.derive_many([range.into()], move |[range]| {
            let mut all = vec![Dual::from(0.0); width * ordered.len()];
            let each = all
                .par_chunks_mut(width)
                .zip(&ordered)
                .zip(&*sets)
                .with_min_len(64);
            each.for_each_init(Vec::new, |matrix, ((regression, point), parents)| {
                let points: Vec<_> = parents
                    .iter()
                    .map(|&parent| &ordered[parent])
                    .chain([point])
                    .collect();
                let variogram = |i: usize, j: usize| {
                    let distance = squared_distance(points[i], points[j]).sqrt();
                    choices.smoothness.variogram(distance, range)
                };
                regress(points.len(), variogram, matrix, regression);
            });
            all
        });
        let factor = Factor::directed(&[parents.len()], move |variable, terms| {
            let own = &derived[variable * width..][..width];
            terms.extend(
                parents[variable]
                    .iter()
                    .copied()
                    .zip(own[1..].iter().copied()),
            );
            Spread::Precision(own[0])
        });
        Ok(Self::new(factor.selecting(variables)))
    }
}

/// The distinct points, in an order that does not depend on the given one, and where each went.
fn arrange<const D: usize>(
    points: &[[f64; D]],
    is_later: impl Fn(usize) -> bool,
) -> (Vec<[f64; D]>, Vec<usize>) {
    let mut distinct: Vec<_> = points
        .iter()
        .enumerate()
        .map(|(index, &point)| (point, is_later(index)))
        .collect();
    distinct.par_sort_unstable_by(|a, b| a.partial_cmp(b).expect("the points are finite"));
    distinct.dedup_by_key(|entry| entry.0);
    let place = |point: &[f64; D]| distinct.partition_point(|other| &other.0 < point);
    let (mut ordered, mut variable_of) = (Vec::new(), vec![0; distinct.len()]);
    for later in [false, true] {
        let own: Vec<_> = distinct
            .iter()
            .filter(|entry| entry.1 == later)
            .map(|entry| entry.0)
            .collect();
        for point in maximin::order(&own) {
            variable_of[place(&own[point])] = ordered.len();
            ordered.push(own[point]);
        }
    }
    (
        ordered,
        points
            .iter()
            .map(|point| variable_of[place(point)])
            .collect(),
    )
}

impl Smoothness {
    /// One minus the correlation, with all its digits however close the points are.
    fn variogram(self, distance: f64, range: Dual) -> Dual {
        let (nu, linear, quadratic) = match self {
            Self::Half => (0.5f64, 0.0, 0.0),
            Self::ThreeHalves => (1.5, 1.0, 0.0),
            Self::FiveHalves => (2.5, 1.0, 1.0 / 3.0),
        };
        // The correlation is `e⁻ˢ` times the start of the series of `eˢ`, or nearly so.
        let s = if range.re > 0.0 {
            (8.0 * nu).sqrt() * distance / range.re
        } else {
            f64::NAN
        };
        let decay = (-s).exp();
        let value = if s < 0.5 {
            let tail = TAIL.iter().rev().fold(0.0, |sum, term| sum * s + term);
            decay * s * (1.0 - linear + s * (0.5 - quadratic + s * tail))
        } else {
            1.0 - decay * (1.0 + s * (linear + s * quadratic))
        };
        let slope = decay * (1.0 - linear + s * (linear - 2.0 * quadratic + s * quadratic));
        Dual::new(value, -slope * s * range.eps / range.re)
    }
}

/// `1/3!, 1/4!, …`, as far as matters below ½.
const TAIL: [f64; 14] = {
    let (mut terms, mut k) = ([1.0 / 6.0; 14], 1);
    while k < terms.len() {
        terms[k] = terms[k - 1] / (k + 3) as f64;
        k += 1;
    }
    terms
};

/// Writes the precision of the last of `len` values given the others, and then their weights.
///
/// Correlations near 1 would cancel, so this works on the first value and on the differences of the
/// others from it, whose covariances come from the `variogram`.
fn regress(
    len: usize,
    variogram: impl Fn(usize, usize) -> Dual,
    matrix: &mut Vec<Dual>,
    regression: &mut [Dual],
) {
    matrix.resize(len * len, 0.0.into());
    // Below the diagonal goes `L`, on it `1/D`, and above it `D L'`.
    matrix[0] = 1.0.into();
    for i in 1..len {
        let from_first = variogram(i, 0);
        (matrix[i * len], matrix[i]) = (-from_first, -from_first);
        for j in 1..=i {
            let covariance = if j < i {
                from_first - matrix[j] - variogram(i, j)
            } else {
                from_first * 2.0
            };
            let rest = (0..j).fold(covariance, |rest, k| {
                rest - matrix[j * len + k] * matrix[k * len + i]
            });
            matrix[j * len + i] = rest;
            matrix[i * len + j] = if j < i {
                rest * matrix[j * len + j]
            } else {
                rest.recip()
            };
        }
    }
    let last = len - 1;
    regression[0] = matrix[last * len + last];
    let weights = &mut regression[1..len];
    for j in (0..last).rev() {
        weights[j] = (j + 1..last).fold(matrix[last * len + j], |rest, k| {
            rest - matrix[k * len + j] * weights[k]
        });
    }
    if let [first, others @ ..] = weights {
        *first += -others.iter().copied().sum::<Dual>() + 1.0;
    }
}
