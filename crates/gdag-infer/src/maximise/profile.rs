//! Intervals from the profile of any function of the parameters.
//!
//! A spring ties the function to a target. Wherever the maximum with the spring lies, no point with
//! the same value of the function is higher, so it is on the profile however soft the spring is.

use super::{MaximiseError, Maximiser};
use crate::{LogDensity, Support};

/// The root of twice the fall in the log density at the ends of a 95% interval.
const ROOT: f64 = 1.959_963_984_540_054;
/// An end is found once the root is this close.
const CLOSE: f64 = 1e-3;
/// The play in the spring, in standard errors.
const PLAY: f64 = 0.03;
/// A profile that has not fallen enough this far from where it began to fall never will.
const FURTHEST: f64 = 12.0;
/// The same from a maximum on a plateau, which may lie far out on it.
const FURTHEST_ON_PLATEAU: f64 = 45.0;
const MOST_FITS: usize = 40;
/// The step of the function's central differences, on the unconstrained line.
const NUDGE: f64 = 1e-5;

type Function<'a> = &'a dyn Fn(&[f64]) -> f64;

/// A point of the profile.
#[derive(Clone)]
struct Crest {
    /// From the function's value at the maximum, towards the end that is sought.
    distance: f64,
    root: f64,
    values: Vec<f64>,
}

impl Maximiser {
    /// The least and the greatest value of `function` at which the profile of `density` is within
    /// 1.92 of the `maximum`: a 95% interval. An end that the profile never reaches is infinite.
    ///
    /// The function should be about linear, as the logarithm of a standard deviation is, and have
    /// roughly this `standard_error`.
    ///
    /// # Errors
    /// As for [`Self::maximise`].
    pub fn profile<D: LogDensity>(
        &self,
        density: &mut D,
        maximum: &[(Support, f64)],
        function: Function<'_>,
        standard_error: f64,
    ) -> Result<[f64; 2], MaximiseError<D::Error>> {
        let (supports, values): (Vec<_>, Vec<_>) = maximum.iter().copied().unzip();
        let top = density
            .evaluate(&values, &mut vec![0.0; values.len()])
            .map_err(MaximiseError::Density)?;
        let (centre, play) = (function(&values), PLAY * standard_error);
        let maximiser = Self {
            standard_errors: false,
            ..*self
        };
        let mut end = |sign: f64| {
            let summit = Crest {
                distance: 0.0,
                root: 0.0,
                values: values.clone(),
            };
            let distance = find_end(summit, standard_error, |distance, start| {
                let target = centre + sign * distance;
                let mut tied = Tied {
                    density: &mut *density,
                    supports: &supports,
                    function,
                    target,
                    play,
                };
                let start = Vec::from_iter(supports.iter().copied().zip(start.iter().copied()));
                let found = maximiser.maximise(&mut tied, &start)?;
                let reached = function(&found.values);
                let height = found.log_density + ((reached - target) / play).powi(2) / 2.0;
                Ok(Crest {
                    distance: sign * (reached - centre),
                    root: (2.0 * (top - height)).max(0.0).sqrt(),
                    values: found.values,
                })
            })?;
            Ok(centre + sign * distance)
        };
        Ok([end(-1.0)?, end(1.0)?])
    }
}

/// The distance at which the root is [`ROOT`]. `fit` aims at a distance, from some starting values.
fn find_end<E>(
    summit: Crest,
    standard_error: f64,
    mut fit: impl FnMut(f64, &[f64]) -> Result<Crest, E>,
) -> Result<f64, E> {
    let (mut inside, mut outside) = (summit, None::<Crest>);
    let (mut aim, mut limit) = ((ROOT * standard_error).min(2.0), FURTHEST_ON_PLATEAU);
    let mut last = inside.clone();
    for _ in 0..MOST_FITS {
        let found = fit(aim, &inside.values)?;
        let (step, slack) = (found.distance - last.distance, aim - found.distance);
        let secant = found.distance + (ROOT - found.root) * step / (found.root - last.root);
        if (found.root - ROOT).abs() < CLOSE {
            return Ok(found.distance);
        } else if found.root > ROOT {
            outside = Some(found.clone());
        } else if outside.is_none() && slack > (aim - inside.distance) / 2.0 {
            // The function can go no further, or the model cannot be evaluated there.
            return Ok(found.distance.max(inside.distance));
        } else {
            inside = found.clone();
        }
        if inside.root > 0.1 {
            limit = limit.min(inside.distance + FURTHEST.max(20.0 * standard_error.min(1.0)));
        }
        aim = slack.min(standard_error / 10.0)
            + match &outside {
                Some(outside) if inside.distance < secant && secant < outside.distance => secant,
                Some(outside) => inside.distance.midpoint(outside.distance),
                None if inside.distance > limit => return Ok(f64::INFINITY),
                None if secant > inside.distance => secant.min(inside.distance + 3.0 * step),
                None => inside.distance + 3.0 * step,
            };
        last = found;
    }
    Ok(outside.map_or(f64::INFINITY, |outside| outside.distance))
}

/// A density with the spring.
struct Tied<'a, D> {
    density: &'a mut D,
    supports: &'a [Support],
    function: Function<'a>,
    target: f64,
    play: f64,
}

impl<D> Tied<'_, D> {
    /// Adds the spring's force to `gradient` and its stiffness to any `information`, and returns
    /// what it adds to the log density.
    fn pull(&self, values: &[f64], gradient: &mut [f64], information: &mut [f64]) -> f64 {
        let slope = |(index, support): (usize, &Support)| {
            let [below, above] = [-NUDGE, NUDGE].map(|step| {
                let mut moved = values.to_vec();
                moved[index] = support
                    .constrain(support.unconstrain(values[index]) + step)
                    .value;
                (moved[index], (self.function)(&moved))
            });
            if above.1 == below.1 {
                0.0
            } else {
                (above.1 - below.1) / (above.0 - below.0) / self.play
            }
        };
        let slopes = Vec::from_iter(self.supports.iter().enumerate().map(slope));
        let stretch = ((self.function)(values) - self.target) / self.play;
        gradient
            .iter_mut()
            .zip(&slopes)
            .for_each(|(own, slope)| *own -= stretch * slope);
        for (at, entry) in information.iter_mut().enumerate() {
            *entry += slopes[at / slopes.len()] * slopes[at % slopes.len()];
        }
        -stretch * stretch / 2.0
    }
}

impl<D: LogDensity> LogDensity for Tied<'_, D> {
    type Error = D::Error;

    fn evaluate(&mut self, values: &[f64], gradient: &mut [f64]) -> Result<f64, D::Error> {
        Ok(self.density.evaluate(values, gradient)? + self.pull(values, gradient, &mut []))
    }

    fn evaluate_informed(
        &mut self,
        values: &[f64],
        gradient: &mut [f64],
        information: &mut Vec<f64>,
    ) -> Result<f64, D::Error> {
        let own = self
            .density
            .evaluate_informed(values, gradient, information)?;
        Ok(own + self.pull(values, gradient, information))
    }

    fn least_difference(&self) -> f64 {
        self.density.least_difference()
    }

    fn is_recoverable(error: &D::Error) -> bool {
        D::is_recoverable(error)
    }
}
