//! Fits an approximation to weighted positions, by expectation and maximisation.

use rand::{Rng, RngExt};

use super::approximation::{LogSum, score};
use super::moments::Moments;
use super::warp::Warp;
use super::{Approximation, Ellipsoid};

/// The most ellipsoids in a fitted mixture.
const MOST_PARTS: usize = 12;
/// A further ellipsoid needs this many effective draws for each number that describes it.
const DRAWS_PER_NUMBER: f64 = 8.0;
/// The most positions that the ellipsoids are fitted to.
const MOST_POSITIONS: f64 = 2_500.0;
const ITERATIONS: usize = 12;
/// An ellipsoid that is too narrow costs far more than one that is too wide.
const WIDENING: f64 = 1.05;

/// A position, and how many independent draws it is worth.
type Weighted = (Vec<f64>, f64);

/// `None` if the positions do not span their space.
pub(super) fn fit(
    positions: &[Vec<f64>],
    counts: &[f64],
    rng: &mut impl Rng,
) -> Option<Approximation> {
    let (dimension, worth) = (positions[0].len(), counts.iter().sum::<f64>());
    let warp = |axis: usize| {
        let coordinates = positions.iter().map(|position| position[axis]);
        Warp::through(coordinates.zip(counts.iter().copied()).collect())
    };
    let warps: Vec<Warp> = (0..dimension).map(warp).collect();
    let scored = |(index, count): (usize, f64)| (score(&warps, &positions[index]).0, count);
    let draws: Vec<Weighted> = thin(counts, worth / MOST_POSITIONS).map(scored).collect();

    let sphere = Ellipsoid::new(vec![0.0; dimension], |row, column| f64::from(row == column))?;
    let whole = refit(&[(1.0, sphere)], &draws).pop()?.1;
    let numbers = (dimension * (dimension + 3) / 2 + 1) as f64;
    let count = ((worth / numbers / DRAWS_PER_NUMBER) as usize).min(MOST_PARTS);
    let mut parts = vec![(1.0, whole.clone())];
    if count > 1 {
        parts = scatter(&whole, count, &draws, rng)?;
        for _ in 0..ITERATIONS {
            parts = refit(&parts, &draws);
        }
    }
    for (_, ellipsoid) in &mut parts {
        *ellipsoid = ellipsoid.stretched(&vec![WIDENING; dimension]);
    }
    (!parts.is_empty()).then(|| Approximation::warped(warps, parts))
}

/// Systematic resampling of the positions that are worth less than one `unit`.
fn thin(counts: &[f64], unit: f64) -> impl Iterator<Item = (usize, f64)> {
    let mut carried = unit / 2.0;
    counts
        .iter()
        .enumerate()
        .filter_map(move |(index, &count)| {
            if count >= unit {
                return Some((index, count));
            }
            carried += count;
            (carried >= unit).then(|| {
                carried -= unit;
                (index, unit)
            })
        })
}

/// Small copies of `whole`, each at a draw that tends to be far from the earlier ones (Arthur and
/// Vassilvitskii, 2007).
fn scatter(
    whole: &Ellipsoid,
    count: usize,
    draws: &[Weighted],
    rng: &mut impl Rng,
) -> Option<Vec<(f64, Ellipsoid)>> {
    let (mut squares, mut scratch) = (vec![f64::from(f32::MAX); draws.len()], Vec::new());
    let mut next = |_| {
        let chances = || {
            draws
                .iter()
                .zip(&squares)
                .map(|(draw, square)| draw.1 * square)
        };
        let mut left = rng.random::<f64>() * chances().sum::<f64>();
        let chosen = chances().position(|chance| {
            left -= chance;
            left <= 0.0
        });
        let centre = draws[chosen.unwrap_or(0)].0.clone();
        let part = Ellipsoid::new(centre, |row, column| whole.covariance(row, column) / 2.0)?;
        for (square, draw) in squares.iter_mut().zip(draws) {
            *square = square.min(part.square(&draw.0, &mut scratch));
        }
        Some((1.0, part))
    };
    (0..count).map(&mut next).collect()
}

/// Shares each draw among the `parts`, and gives each part the moments of its share. A part's last
/// shape counts as a few draws, which keeps it from collapsing.
fn refit(parts: &[(f64, Ellipsoid)], draws: &[Weighted]) -> Vec<(f64, Ellipsoid)> {
    let trust = 2.0 + 2.0 * draws[0].0.len() as f64;
    let heights: Vec<f64> = parts
        .iter()
        .map(|(weight, own)| weight.ln() - own.log_volume())
        .collect();
    let mut moments: Vec<Moments> = parts
        .iter()
        .map(|(_, own)| Moments::new(own, trust))
        .collect();
    let (mut claims, mut scratch) = (Vec::new(), Vec::new());
    for (position, count) in draws {
        let claim = |((_, own), height): (&(f64, Ellipsoid), &f64)| {
            height - own.square(position, &mut scratch) / 2.0
        };
        claims.clear();
        claims.extend(parts.iter().zip(&heights).map(claim));
        let total = LogSum::of(claims.iter().copied());
        for (moments, claim) in moments.iter_mut().zip(&claims) {
            moments.add(position, count * (claim - total).exp());
        }
    }
    let part = |moments: &Moments| Some((moments.weight(), moments.ellipsoid()?));
    moments.iter().filter_map(part).collect()
}
