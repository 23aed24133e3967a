//! The *tilted* distribution of a few variables: the normal one of a quadratic, with the true
//! likelihoods of some observations in place of their sites.
//!
//! The variables are standardised to `z`. With `R` a kernel less its site's quadratic, the tilted
//! density is proportional to `exp(ΣR − z'z/2)`.

use std::f64::consts::TAU;

use super::Problem;
use super::grid::{DIMENSIONS, Grid, Vector};
use super::observations::{Scores, add_score};
use crate::rows::Site;

/// An observation whose predictor is `mean + loading'z`, and its expectations.
#[derive(Clone, Copy, Default)]
pub(super) struct Member {
    pub site: usize,
    pub mean: f64,
    pub loading: Vector,
    /// `E R'`, `E R'z` and `E(R'' + R'²)`.
    pub slope: f64,
    pub slope_with: Vector,
    pub second: f64,
    /// `R'` and `R''` at the last point.
    pub last: [f64; 2],
}

#[derive(Default)]
pub(super) struct Tilted {
    /// The logarithm of the mean of `exp ΣR` under the quadratic.
    pub log_mass: f64,
    /// `E z` and `E z z'`.
    pub mean: Vector,
    pub squares: [Vector; DIMENSIONS],
}

pub(super) fn inner(a: Vector, b: Vector) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

impl Problem<'_> {
    /// Integrates over so many `dimensions`. Fills in the `members`, and adds the kernels' expected
    /// derivatives to any `scores`.
    pub(super) fn tilt(
        &self,
        dimensions: usize,
        sites: &[Site],
        members: &mut [Member],
        scores: Option<&mut Scores>,
    ) -> Tilted {
        let observation = |member: &Member| {
            self.observations
                .get(member.site)
                .expect("no member is missing")
        };
        let mut spacings = [f64::INFINITY; DIMENSIONS];
        for member in &*members {
            let resolution = observation(member).response.resolution();
            for (spacing, loading) in spacings.iter_mut().zip(member.loading) {
                *spacing = spacing.min(resolution / loading.abs());
            }
        }
        let grid = Grid::new(&spacings[..dimensions]);
        let (mut tilted, mut mass, mut at_origin, mut own_scores) =
            (Tilted::default(), 0.0, None, Scores::new());
        grid.scan(&mut |z| {
            let mut log_weight = -inner(z, z) / 2.0;
            for member in &mut *members {
                let (site, predictor) =
                    (sites[member.site], member.mean + inner(member.loading, z));
                let (kernel, distance) = (
                    observation(member).kernel(predictor),
                    predictor - site.centre,
                );
                log_weight += kernel.re - distance * (site.slope - site.weight * distance / 2.0);
                member.last = [
                    kernel.v1 - site.slope + site.weight * distance,
                    kernel.v2 + site.weight,
                ];
            }
            log_weight -= *at_origin.get_or_insert(log_weight);
            let weight = log_weight.exp();
            if weight > 0.0 {
                mass += weight;
                for axis in 0..dimensions {
                    tilted.mean[axis] += weight * z[axis];
                    (0..dimensions).for_each(|other| {
                        tilted.squares[axis][other] += weight * z[axis] * z[other]
                    });
                }
                for member in &mut *members {
                    let [slope, curvature] = member.last;
                    member.slope += weight * slope;
                    member.second += weight * (curvature + slope * slope);
                    (0..DIMENSIONS)
                        .for_each(|axis| member.slope_with[axis] += weight * slope * z[axis]);
                }
                for member in members.iter().filter(|_| scores.is_some()) {
                    let (own, predictor) =
                        (observation(member), member.mean + inner(member.loading, z));
                    for (argument, multiple, slot) in own.varying(&self.model.families) {
                        let score = own.response.kernel_by(argument, own.value, predictor)[0];
                        add_score(&mut own_scores, slot, weight * multiple * score);
                    }
                }
            }
            log_weight
        });
        let sums = members.iter_mut().flat_map(|own| {
            [&mut own.slope, &mut own.second]
                .into_iter()
                .chain(&mut own.slope_with)
        });
        sums.chain(&mut tilted.mean)
            .chain(tilted.squares.as_flattened_mut())
            .for_each(|sum| *sum /= mass);
        if let Some(scores) = scores {
            own_scores
                .into_iter()
                .for_each(|(slot, score)| add_score(scores, slot, score / mass));
        }
        tilted.log_mass = at_origin.unwrap_or(0.0) + (mass * grid.volume()).ln()
            - dimensions as f64 * TAU.ln() / 2.0;
        tilted
    }
}
