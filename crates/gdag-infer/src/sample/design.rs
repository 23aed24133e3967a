//! A few weighted positions that stand for the whole posterior, in place of chains.
//!
//! Where evaluations are dear and the posterior proves nearly normal, two positions on each axis of
//! its ellipsoid are enough. Otherwise the weights come from importance sampling, with a fixed seed.

use std::f64::consts::TAU;

use rand::SeedableRng;
use rand_xoshiro::Xoshiro256PlusPlus;
use serde::{Deserialize, Serialize};

use super::approximation::LogSum;
use super::ellipsoid::dot;
use super::{Budget, Mode, Pilot, Priors};
use crate::LogDensity;

/// A posterior is nearly normal if its gradient on the axes is within this share of the normal one,
/// and its log density within so much. That admits a skew of about 0.7, whose first order is corrected.
const NORMAL_GRADIENT: f64 = 0.8;
const NORMAL_HEIGHT: f64 = 1.5;
/// A second mode with less than this log share of the mass is negligible.
const NEGLIGIBLE: f64 = -6.0;
/// The draws from a normal posterior, which cost no evaluations.
const NORMAL_DRAWS: usize = 4_000;
/// For a dear model and for a cheap one: the draws that are weighed, and the points chosen of them.
const DRAWS: [usize; 2] = [300, 3_000];
const POINTS: [usize; 2] = [32, 96];
/// Fewer effective draws leave means in doubt by over a tenth of a standard deviation.
const LEAST_EFFECTIVE: f64 = 100.0;

/// Values of the parameters, each with its weight. The weights add up to 1.
type Weighted = Vec<(f64, Vec<f64>)>;

/// The result of [`Priors::design`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Design {
    /// A few points with the posterior's means and spreads, over which to average what is dear.
    pub points: Weighted,
    /// Many, for the marginal distribution of any function of the parameters.
    pub draws: Weighted,
    /// The logarithm of the likelihood's integral over the priors.
    pub log_evidence: f64,
    /// What the weighed draws are worth, or `None` if the posterior proved nearly normal.
    pub effective_draws: Option<f64>,
}

impl Design {
    /// Whether the design passed its own check. If not, only a chain will do.
    pub fn is_reliable(&self) -> bool {
        self.effective_draws
            .is_none_or(|draws| draws >= LEAST_EFFECTIVE)
    }
}

impl Priors {
    /// A design for the posterior that has these `modes`. If evaluations are `cheap` it makes
    /// thousands, most of them [probes](LogDensity::probe), which must leave the values alone.
    ///
    /// # Errors
    /// If the likelihood fails beyond recovery.
    ///
    /// # Panics
    /// If there is no mode.
    pub fn design<D: LogDensity>(
        &self,
        likelihood: &mut D,
        modes: &[Mode],
        cheap: bool,
    ) -> Result<Design, D::Error> {
        let is_alone = modes[1..]
            .iter()
            .all(|other| other.log_mass() < modes[0].log_mass() + NEGLIGIBLE);
        if (self.0.is_empty() || is_alone && !cheap)
            && let Some(design) = self.normal_design(likelihood, &modes[0])?
        {
            return Ok(design);
        }
        self.weighed_design(likelihood, modes, cheap)
    }

    /// The axes integrate polynomials of degree 3. The gradient has mean zero under the posterior, so
    /// its mean over them is how far the skew puts the posterior's mean from the mode.
    fn normal_design<D: LogDensity>(
        &self,
        likelihood: &mut D,
        mode: &Mode,
    ) -> Result<Option<Design>, D::Error> {
        let (count, ellipsoid) = (self.0.len(), &mode.ellipsoid);
        let radius = (count as f64).sqrt();
        let axial = |at: usize| {
            Vec::from_iter(
                (0..count).map(|axis| f64::from(axis == at / 2) * [radius, -radius][at % 2]),
            )
        };
        let axes = Vec::from_iter((0..(2 * count).max(1)).map(axial));
        let (mut shift, mut excess, share) = (vec![0.0; count], 0.0, (axes.len() as f64).recip());
        for standard in &axes {
            let mut gradient = vec![0.0; count];
            let Some(height) =
                self.try_posterior(likelihood, &ellipsoid.place(standard), &mut gradient)?
            else {
                return Ok(None);
            };
            ellipsoid.pull_back(&mut gradient);
            let surprise =
                Vec::from_iter(gradient.iter().zip(standard).map(|(slope, at)| slope + at));
            let above = height - mode.log_density + radius * radius / 2.0;
            if !(dot(&surprise, &surprise).sqrt() <= NORMAL_GRADIENT * radius
                && above.abs() < NORMAL_HEIGHT)
            {
                return Ok(None);
            }
            shift
                .iter_mut()
                .zip(&surprise)
                .for_each(|(sum, own)| *sum += share * own);
            excess += share * above;
        }
        let (mean, mut rng) = (
            ellipsoid.place(&shift),
            Xoshiro256PlusPlus::seed_from_u64(0),
        );
        // Each draw comes with its mirror image.
        let draws = (0..NORMAL_DRAWS / 2).flat_map(|_| {
            let draw = ellipsoid.step(&mean, 1.0, &mut rng);
            let mirror = Vec::from_iter(mean.iter().zip(&draw).map(|(mean, own)| 2.0 * mean - own));
            [draw, mirror].map(|position| ((NORMAL_DRAWS as f64).recip(), self.values(&position)))
        });
        Ok(Some(Design {
            draws: draws.collect(),
            points: axes
                .iter()
                .map(|standard| (share, self.values(&ellipsoid.shift(&mean, standard))))
                .collect(),
            log_evidence: mode.log_mass()
                + count as f64 * TAU.ln() / 2.0
                + excess
                + dot(&shift, &shift) / 2.0,
            effective_draws: None,
        }))
    }

    fn weighed_design<D: LogDensity>(
        &self,
        likelihood: &mut D,
        modes: &[Mode],
        cheap: bool,
    ) -> Result<Design, D::Error> {
        let (count, mut rng) = (
            DRAWS[usize::from(cheap)],
            Xoshiro256PlusPlus::seed_from_u64(0),
        );
        let first = self.approximate(likelihood, modes, if cheap { 0.2 } else { 0.0 })?;
        let mut heights = |positions: &[Vec<f64>]| {
            let height = |position: &Vec<f64>| match self.log_density(position) {
                f64::NEG_INFINITY => Ok(f64::NEG_INFINITY),
                log_prior => match likelihood.probe(&mut self.values(position)) {
                    Err(error) if D::is_recoverable(&error) => Ok(f64::NEG_INFINITY),
                    probe => Ok(probe?.log_density + log_prior),
                },
            };
            positions.iter().map(height).collect::<Result<Vec<_>, _>>()
        };
        let budget = Budget {
            draws: [count / 3; 2],
            least_rounds: 1,
            holding_time: 4.0,
        };
        let proposal = Pilot::run(first, budget, &mut rng, &mut heights)?.approximation;
        let positions = Vec::from_iter((0..count).map(|_| proposal.sample(&mut rng)));
        let ratios = heights(&positions)?.into_iter().zip(&positions);
        let ratios = Vec::from_iter(
            ratios.map(|(height, position)| height - proposal.log_density(position)),
        );
        let total = LogSum::of(ratios.iter().copied());
        let weighed = ratios
            .iter()
            .map(|ratio| (ratio - total).exp())
            .zip(positions);
        let mut weighed =
            Vec::from_iter(weighed.filter(|(weight, _)| *weight > 1e-3 / count as f64));
        let kept: f64 = weighed.iter().map(|(weight, _)| weight).sum();
        weighed.iter_mut().for_each(|(weight, _)| *weight /= kept);
        if weighed.is_empty() {
            weighed.push((1.0, modes[0].ellipsoid.centre().to_vec()));
        }
        let draws = Vec::from_iter(
            weighed
                .iter()
                .map(|(weight, position)| (*weight, self.values(position))),
        );
        let (chosen, features) = (POINTS[usize::from(cheap)], self.features(&weighed));
        let point = |index: usize| ((chosen as f64).recip(), draws[index].1.clone());
        Ok(Design {
            points: herd(&features, chosen).map(point).collect(),
            log_evidence: total - (count as f64).ln(),
            effective_draws: Some(
                draws
                    .iter()
                    .map(|(weight, _)| weight * weight)
                    .sum::<f64>()
                    .recip(),
            ),
            draws,
        })
    }

    /// For each of the `weighed` positions, numbers whose means the points are to match, each with
    /// mean 0 and variance 1: the coordinates, the values, and their squares and neighbours' products.
    fn features(&self, weighed: &Weighted) -> Vec<Vec<f64>> {
        let standardise = |rows: &mut Vec<Vec<f64>>| {
            for column in 0..rows[0].len() {
                let moment = |term: &dyn Fn(f64) -> f64| -> f64 {
                    weighed
                        .iter()
                        .zip(&*rows)
                        .map(|(own, row)| own.0 * term(row[column]))
                        .sum()
                };
                let mean = moment(&|value| value);
                let sd = moment(&|value| (value - mean).powi(2))
                    .sqrt()
                    .max(f64::MIN_POSITIVE);
                rows.iter_mut()
                    .for_each(|row| row[column] = (row[column] - mean) / sd);
            }
        };
        let mut rows = Vec::from_iter(
            weighed
                .iter()
                .map(|(_, at)| [at.clone(), self.values(at)].concat()),
        );
        standardise(&mut rows);
        for row in &mut rows {
            let products = Vec::from_iter(
                row.iter()
                    .zip(&*row)
                    .chain(row.iter().zip(&row[1..]))
                    .map(|(a, b)| a * b),
            );
            row.extend(products);
        }
        standardise(&mut rows);
        rows
    }
}

/// Picks `count` rows, each of which brings the sum of their `features` nearest to zero. The error
/// of their mean falls as one over the count, not as its root (Chen, Welling and Smola, 2010).
fn herd(features: &[Vec<f64>], count: usize) -> impl Iterator<Item = usize> {
    let mut sum = vec![0.0; features[0].len()];
    let squares = Vec::from_iter(features.iter().map(|row| dot(row, row)));
    (0..count).filter_map(move |_| {
        let costs = features
            .iter()
            .zip(&squares)
            .map(|(row, square)| 2.0 * dot(row, &sum) + square);
        let (index, _) = costs.enumerate().min_by(|a, b| a.1.total_cmp(&b.1))?;
        sum.iter_mut()
            .zip(&features[index])
            .for_each(|(sum, own)| *sum += own);
        Some(index)
    })
}
