//! A search by brute force: Nelder and Mead's simplex, from the best of many random points.

use std::f64::consts::{PI, TAU};

use rand::{Rng, RngExt};

/// For each coordinate, so many groups of so many random points. The best of each is a start.
const GROUPS: usize = 3;
const POINTS: usize = 40;
const MOST_STEPS: usize = 400;

/// A coordinate of a search.
#[derive(Clone, Copy)]
pub enum Axis {
    /// The logarithm of a ratio or a range, whose starts lie between these two.
    Logarithm(f64, f64),
    /// The inverse hyperbolic tangent of a correlation.
    Correlation,
    /// The same, where the correlation may be the cosine of a frequency.
    Cosine,
}

impl Axis {
    fn start(self, rng: &mut dyn Rng) -> f64 {
        match self {
            Self::Logarithm(least, most) => rng.random_range(least..most),
            Self::Cosine if rng.random_bool(0.8) => rng.random_range(0.001..PI).cos().atanh(),
            _ => rng.random_range(-4.5..4.5),
        }
    }

    /// The value at `place`, short of where rounding would make up a likelihood.
    fn value(self, place: f64) -> f64 {
        match self {
            Self::Logarithm(least, most) => place.clamp(least - 8.0, most + 3.5).exp(),
            _ => place.clamp(-8.0, 8.0).tanh(),
        }
    }
}

pub trait Likelihood {
    fn axes(&self) -> Vec<Axis>;
    /// The restricted log likelihood, or NaN.
    fn at(&self, values: &[f64]) -> f64;
}

/// The restricted log likelihood from `log det V + log det X'V⁻¹X` and the sum of squares, with
/// so many degrees of `freedom`. Unless the noise `is_known`, `V` is multiplied by the best factor.
pub fn restricted(log_determinants: f64, squares: f64, freedom: usize, is_known: bool) -> f64 {
    let freedom = freedom as f64;
    let misfit = if is_known {
        squares
    } else {
        freedom * (1.0 + (squares / freedom).ln())
    };
    -(freedom * TAU.ln() + log_determinants + misfit) / 2.0
}

type Vertex = (f64, Vec<f64>);

pub fn highest(likelihood: &dyn Likelihood, rng: &mut dyn Rng) -> f64 {
    let axes = likelihood.axes();
    let vertex = |place: Vec<f64>| {
        let values = Vec::from_iter(axes.iter().zip(&place).map(|(axis, &at)| axis.value(at)));
        let height = likelihood.at(&values);
        (if height.is_finite() { height } else { f64::MIN }, place)
    };
    let by_height = |a: &Vertex, b: &Vertex| a.0.total_cmp(&b.0);
    let ends = (0..GROUPS * axes.len()).filter_map(|group| {
        // Small groups give varied starts, and large ones good starts.
        let points = 0..if group % 2 == 0 {
            2 * POINTS
        } else {
            POINTS / 8
        };
        let points = points.map(|_| vertex(axes.iter().map(|axis| axis.start(rng)).collect()));
        Some(climb(&vertex, points.max_by(by_height)?, 1e-3))
    });
    let best = ends.max_by(by_height).expect("there is an axis");
    climb(&vertex, climb(&vertex, best, 1e-6), 1e-6).0
}

fn climb(vertex: &dyn Fn(Vec<f64>) -> Vertex, start: Vertex, tolerance: f64) -> Vertex {
    let count = start.1.len();
    let mut simplex = Vec::from_iter((0..count).map(|axis| {
        let mut place = start.1.clone();
        place[axis] += 0.4;
        vertex(place)
    }));
    simplex.push(start);
    for step in 0.. {
        simplex.sort_by(|a, b| b.0.total_cmp(&a.0));
        let is_level = simplex[0].0 - simplex[count].0 < tolerance;
        if step == MOST_STEPS || is_level && step > 3 * count {
            break;
        }
        let along = |length: f64| {
            vertex(Vec::from_iter((0..count).map(|axis| {
                let centre =
                    simplex[..count].iter().map(|own| own.1[axis]).sum::<f64>() / count as f64;
                centre + length * (centre - simplex[count].1[axis])
            })))
        };
        let reflected = along(1.0);
        let next = if reflected.0 > simplex[0].0 {
            Some(along(2.0))
                .filter(|expanded| expanded.0 > reflected.0)
                .unwrap_or(reflected)
        } else if reflected.0 > simplex[count - 1].0 {
            reflected
        } else {
            along(if reflected.0 > simplex[count].0 {
                0.5
            } else {
                -0.5
            })
        };
        if next.0 > simplex[count].0 {
            simplex[count] = next;
            continue;
        }
        let best = simplex[0].1.clone();
        for own in &mut simplex[1..] {
            *own = vertex(
                own.1
                    .iter()
                    .zip(&best)
                    .map(|(a, b)| a.midpoint(*b))
                    .collect(),
            );
        }
    }
    simplex.swap_remove(0)
}
