//! A distribution close to the posterior that can be drawn from: Student distributions, mixed and
//! warped.

use std::f64::consts::PI;

use rand::{Rng, RngExt};
use rand_distr::ChiSquared;
use serde::{Deserialize, Serialize};
use statrs::function::gamma::ln_gamma;

use super::Ellipsoid;
use super::warp::Warp;

/// The share, the degrees of freedom and the scale of the two Student distributions around each
/// ellipsoid. The first is nearly normal. The second bounds the ratio of a posterior to the mixture,
/// since the logarithm of a variance has an exponential tail at worst.
const STUDENTS: [(f64, f64, f64); 2] = [(0.88, 50.0, 1.0), (0.12, 4.0, 1.3)];

/// A heavy-tailed mixture with any number of modes, bends and skews.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Approximation {
    layers: Vec<Layer>,
    /// The log density of each of the [`STUDENTS`] at its centre, with its share.
    peaks: [f64; 2],
}

/// The parts that are ellipsoids in the same warped coordinates.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Layer {
    warps: Vec<Warp>,
    parts: Vec<Part>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Part {
    /// Of the whole approximation.
    share: f64,
    ellipsoid: Ellipsoid,
    /// The logarithm of the share over the volume.
    height: f64,
}

impl Approximation {
    /// A mixture around these ellipsoids, in proportion to their weights.
    ///
    /// # Panics
    /// If there are none.
    pub fn new(parts: Vec<(f64, Ellipsoid)>) -> Self {
        Self::warped(vec![Warp::identity(); parts[0].1.dimension()], parts)
    }

    pub(super) fn warped(warps: Vec<Warp>, parts: Vec<(f64, Ellipsoid)>) -> Self {
        let (dimension, total) = (
            warps.len() as f64,
            parts.iter().map(|part| part.0).sum::<f64>(),
        );
        let part = |(weight, ellipsoid): (f64, Ellipsoid)| Part {
            share: weight / total,
            height: (weight / total).ln() - ellipsoid.log_volume(),
            ellipsoid,
        };
        let peaks = STUDENTS.map(|(share, freedom, scale)| {
            share.ln() + ln_gamma(freedom.midpoint(dimension))
                - ln_gamma(freedom / 2.0)
                - dimension / 2.0 * (PI * freedom * scale * scale).ln()
        });
        let parts = parts.into_iter().map(part).collect();
        Self {
            layers: vec![Layer { warps, parts }],
            peaks,
        }
    }

    /// Gives this `share` of the whole to `other`.
    pub(super) fn blend(mut self, mut other: Self, share: f64) -> Self {
        for (own, factor) in [(&mut self, 1.0 - share), (&mut other, share)] {
            for part in own.layers.iter_mut().flat_map(|layer| &mut layer.parts) {
                part.share *= factor;
                part.height += factor.ln();
            }
        }
        self.layers.extend(other.layers);
        self
    }

    /// The number of coordinates.
    pub fn dimension(&self) -> usize {
        self.layers[0].warps.len()
    }

    /// A position drawn from the mixture.
    pub fn sample(&self, rng: &mut impl Rng) -> Vec<f64> {
        let (warps, ellipsoid) = self.choose(rng);
        let (_, freedom, scale) = STUDENTS[usize::from(rng.random_bool(STUDENTS[1].0))];
        let chi_squared = ChiSquared::new(freedom).expect("the degrees of freedom are positive");
        let stretch = (freedom / rng.sample(chi_squared)).sqrt();
        place(
            warps,
            &ellipsoid.step(ellipsoid.centre(), scale * stretch, rng),
        )
    }

    /// The log density of [`Self::sample`].
    pub fn log_density(&self, position: &[f64]) -> f64 {
        let (dimension, mut scratch) = (position.len() as f64, Vec::with_capacity(position.len()));
        let mut sum = LogSum::EMPTY;
        for Layer { warps, parts } in &self.layers {
            let (scores, log_jacobian) = score(warps, position);
            for part in parts {
                let square = part.ellipsoid.square(&scores, &mut scratch);
                for (peak, (_, freedom, scale)) in self.peaks.iter().zip(STUDENTS) {
                    let base = 1.0 + square / (freedom * scale * scale);
                    let fall = freedom.midpoint(dimension) * base.ln();
                    sum.add(log_jacobian + part.height + peak - fall);
                }
            }
        }
        sum.value()
    }

    /// A normal step from `position` in the shape of a random part, `scale` times as wide, and the
    /// log ratio of the density of the step back to that of this one.
    pub(super) fn step(&self, position: &[f64], scale: f64, rng: &mut impl Rng) -> (Vec<f64>, f64) {
        let (warps, ellipsoid) = self.choose(rng);
        let (scores, log_jacobian) = score(warps, position);
        let next = place(warps, &ellipsoid.step(&scores, scale, rng));
        let log_ratio = log_jacobian - score(warps, &next).1;
        (next, log_ratio)
    }

    fn choose(&self, rng: &mut impl Rng) -> (&[Warp], &Ellipsoid) {
        let (mut left, mut chosen) = (rng.random::<f64>(), None);
        for layer in &self.layers {
            for part in &layer.parts {
                if left >= 0.0 {
                    chosen = Some((&layer.warps[..], &part.ellipsoid));
                }
                left -= part.share;
            }
        }
        chosen.expect("a mixture has a part")
    }
}

fn place(warps: &[Warp], scores: &[f64]) -> Vec<f64> {
    let pairs = warps.iter().zip(scores);
    pairs.map(|(warp, &score)| warp.place(score)).collect()
}

/// The warped coordinates of `position`, and the logarithm of their Jacobian.
pub(super) fn score(warps: &[Warp], position: &[f64]) -> (Vec<f64>, f64) {
    let mut log_jacobian = 0.0;
    let score = |(warp, &coordinate): (&Warp, &f64)| {
        let (score, slope) = warp.score(coordinate);
        log_jacobian += slope.ln();
        score
    };
    (
        warps.iter().zip(position).map(score).collect(),
        log_jacobian,
    )
}

/// The logarithm of a sum of terms that are given by their logarithms.
#[derive(Clone, Copy)]
pub(super) struct LogSum {
    largest: f64,
    /// In units of the largest term.
    sum: f64,
}

impl LogSum {
    pub const EMPTY: Self = Self {
        largest: f64::MIN,
        sum: 0.0,
    };

    pub fn of(terms: impl Iterator<Item = f64>) -> f64 {
        let mut sum = Self::EMPTY;
        terms.for_each(|term| sum.add(term));
        sum.value()
    }

    pub fn add(&mut self, term: f64) {
        if term > self.largest {
            self.sum = self.sum * (self.largest - term).exp() + 1.0;
            self.largest = term;
        } else {
            self.sum += (term - self.largest).exp();
        }
    }

    pub fn value(self) -> f64 {
        self.largest + self.sum.ln()
    }
}
