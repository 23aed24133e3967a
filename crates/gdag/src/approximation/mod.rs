//! The posterior and the likelihood of a model with [families](crate::Family).
//!
//! Each approximation replaces every such observation by a quadratic *site*, and leaves the normal
//! model that results to the same systems as any other.

mod expectations;
pub(crate) mod grid;
mod laplace;
mod mode;
mod observations;
mod propagation;
mod quadrature;
mod secants;
mod tilted;

use std::fmt;

use serde::{Deserialize, Serialize};

pub(crate) use expectations::Expectations;
pub(crate) use observations::Observations;
pub(crate) use quadrature::Groups;

use crate::blocks::Fixed;
use crate::engine::{Quadratic, Systems, on_system};
use crate::rows::Site;
use crate::system::{Context, Failure, Outcome};
use crate::{Error, Model};
use mode::{Iterate, is_ascent};
use secants::{Secants, dot, plus};

/// The most steps in the fixed effects, for one value of the parameters, and for a sketch.
const ASCENTS: usize = 100;
const SKETCHED_ASCENTS: usize = 2;

/// How the latent nodes are integrated out of a model with [families](crate::Family).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Approximation {
    /// The normal distribution at the mode, with the curvature there.
    #[default]
    Laplace,
    /// The same posterior, with the likelihood by adaptive quadrature. Given the nodes that are
    /// [maximised over](Model::maximise_over), the others must fall into independent groups of up to three.
    Quadrature,
    /// The normal distribution under which each predictor has the mean and the variance that it would
    /// have if its own observation were treated exactly.
    ExpectationPropagation,
}

impl fmt::Display for Approximation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Laplace => "the Laplace approximation",
            Self::Quadrature => "adaptive quadrature",
            Self::ExpectationPropagation => "expectation propagation",
        })
    }
}

/// Where an approximation ended, for [`Solver::posterior_from`](crate::Solver::posterior_from) to begin
/// the next one. The default is no start. One from another model does no harm.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct WarmStart {
    sites: Vec<Site>,
    is_propagated: bool,
    /// The slopes of the rest of the approximation in the fixed effects. Added to the joint density,
    /// they make its mode their estimate.
    tilts: Vec<f64>,
    /// The share of a step in the fixed effects that was still left after it.
    contraction: Option<f64>,
}

/// What an approximation may leave undone. The default is nothing.
#[derive(Clone, Copy, Default)]
pub(crate) struct Latitude {
    /// Whether the fixed effects need only be close enough for the likelihood and its gradient.
    pub is_searching: bool,
    /// By how much the log likelihood may be off. With infinity only a [glance](Problem::glance) is taken.
    pub slack: f64,
    /// Whether the last mode and joint factor come from nearby values, and so serve as a start.
    pub is_near: bool,
    /// Whether the last evaluation was of the same search, so that its functions' values still hold.
    pub follows_on: bool,
    /// Whether to fail where double-double would be needed.
    pub is_double: bool,
}

/// What an approximation works on.
pub(crate) struct Problem<'a> {
    pub model: &'a Model,
    pub observations: &'a Observations,
    /// Its sites are not to be used.
    pub context: Context<'a>,
    /// Blames the model's numbers for a factorisation that broke down, if they are at fault.
    pub check: &'a (dyn Fn() -> crate::Result<()> + Sync),
    /// Multiples of the fixed effects that are added to the likelihood, by which its curvature is found.
    pub pull: &'a [f64],
    pub latitude: Latitude,
    /// The last mode, if the joint systems still hold a factor from near it.
    pub last_mode: Option<&'a [f64]>,
    /// Whether a quick lower bound serves where the fixed effects are hard to find.
    pub is_sketch: bool,
}

/// An approximation, which the main systems are conditioned on.
pub(crate) struct Approximated {
    pub quadratic: Quadratic,
    /// Those of Laplace's are left until they are needed.
    pub expectations: Option<Expectations>,
    pub start: WarmStart,
    /// The mode at the best fixed effects, if the joint systems were used to find it.
    pub mode: Option<Vec<f64>>,
}

/// The approximation at some values of the fixed effects.
struct Profile {
    quadratic: Quadratic,
    expectations: Expectations,
    x: Vec<f64>,
    value: f64,
    /// By column, and 0 but for the fixed effects.
    gradient: Vec<f64>,
}

impl WarmStart {
    /// A start from the data alone.
    pub(crate) fn cold(observations: &Observations, fixed: usize) -> Self {
        Self {
            sites: observations.starts(),
            tilts: vec![0.0; fixed],
            ..Self::default()
        }
    }

    pub(crate) fn suits(&self, observations: &Observations, fixed: usize) -> bool {
        (self.sites.len(), self.tilts.len()) == (observations.nodes.len(), fixed)
    }

    pub(crate) fn sites(&self) -> &[Site] {
        &self.sites
    }
}

impl Problem<'_> {
    /// `joint` systems must be given if there are fixed effects, and `groups` for quadrature.
    pub fn approximate(
        &self,
        (main, mut joint): (&mut Systems, Option<&mut Systems>),
        (method, groups): (Approximation, Option<&Groups>),
        start: &WarmStart,
    ) -> Outcome<Approximated> {
        if self.latitude.slack.is_infinite() {
            return self.glance(main, start);
        }
        if method == Approximation::ExpectationPropagation {
            let sites = match start.is_propagated || self.last_mode.is_some() {
                true => start.sites.clone(),
                false => {
                    self.joint_mode(joint.as_deref_mut().unwrap_or(main), start)?
                        .sites
                }
            };
            let (quadratic, expectations) = self.propagate(main, joint, sites)?;
            let (sites, tilts) = (quadratic.sites.clone(), start.tilts.clone());
            let start = WarmStart {
                sites,
                is_propagated: true,
                tilts,
                contraction: None,
            };
            return Ok(Approximated {
                quadratic,
                expectations: Some(expectations),
                start,
                mode: None,
            });
        }
        if let Some(joint) = joint {
            let mode = self.joint_mode(joint, start)?;
            return self.maximise(main, joint, mode, groups, start.contraction);
        }
        let mode = self.joint_mode(main, start)?;
        let quadratic = self.settle(main, mode)?;
        let expectations = groups
            .map(|groups| self.quadrature(main, &quadratic, groups))
            .transpose()?;
        let start = WarmStart {
            sites: quadratic.sites.clone(),
            tilts: start.tilts.clone(),
            ..WarmStart::default()
        };
        Ok(Approximated {
            quadratic,
            expectations,
            start,
            mode: None,
        })
    }

    /// Laplace's likelihood alone, from one factorisation: the determinant keeps the weights of the
    /// `start`, and the fixed effects are integrated out. Rival maxima fit the data about equally well,
    /// so they have about the same weights.
    fn glance(&self, main: &mut Systems, start: &WarmStart) -> Outcome<Approximated> {
        let first = self.first_iterate(main, &start.sites, Fixed::Free)?;
        let context = self.context(&start.sites, Fixed::Free);
        let constant = on_system!(main.first(), |system| system.log_volume(context));
        let mode = self.find_mode(main, first, Fixed::Free)?;
        Ok(Approximated {
            expectations: Some(Expectations::only(
                constant + self.observations.constant + mode.value,
            )),
            quadratic: Quadratic {
                sites: mode.sites,
                ..Quadratic::default()
            },
            start: WarmStart::default(),
            mode: None,
        })
    }

    fn joint_mode(&self, systems: &mut Systems, start: &WarmStart) -> Outcome<Iterate> {
        let tilts = plus(&start.tilts, 1.0, self.pull);
        let first = match self.last_mode {
            Some(mode) => self.iterate(mode.to_vec(), Fixed::Tilted(&tilts))?,
            None => self.first_iterate(systems, &start.sites, Fixed::Tilted(&tilts))?,
        };
        self.find_mode(systems, first, Fixed::Tilted(&tilts))
    }

    /// Maximises over the fixed effects, from the joint `mode`. The `joint` factor has most of their
    /// curvature, and the secants add that of the determinant.
    fn maximise(
        &self,
        main: &mut Systems,
        joint: &Systems,
        mode: Iterate,
        groups: Option<&Groups>,
        mut contraction: Option<f64>,
    ) -> Outcome<Approximated> {
        let tolerance = self.context.tolerance;
        let (mut profile, mut secants, mut last) =
            (self.profile(main, mode, groups)?, Secants::default(), None);
        for ascent in 0..ASCENTS {
            let step =
                secants.direction(&profile.gradient, |side| joint.solve(self.context, side))?;
            let gain = dot(&profile.gradient, &step) / 2.0;
            contraction = last
                .replace(gain)
                .map(|last| (gain / last).sqrt().clamp(1e-3, 1.0))
                .or(contraction);
            // The last step is not taken but allowed for, which leaves only a share of its gain in doubt.
            let doubt = contraction.filter(|_| self.latitude.is_searching);
            if gain <= self.latitude.slack.max(100.0 * tolerance.max(1e-7).powi(2))
                || doubt.is_some_and(|share| share * gain <= tolerance / 10.0)
            {
                return self.conclude(main, profile, &step, contraction);
            }
            if self.is_sketch && ascent == SKETCHED_ASCENTS {
                return self.conclude(main, profile, &vec![0.0; step.len()], contraction);
            }
            let (next, step) = self.ascend(main, &profile, step, groups)?;
            secants.push(step, &profile.gradient, &next.gradient);
            profile = next;
        }
        Err(self.no_estimate(&profile))
    }

    /// A better profile along a `step`, and the step to it.
    fn ascend(
        &self,
        main: &mut Systems,
        from: &Profile,
        mut step: Vec<f64>,
        groups: Option<&Groups>,
    ) -> Outcome<(Profile, Vec<f64>)> {
        for _ in 0..if self.is_sketch { 4 } else { 20 } {
            let x = plus(&from.x, 1.0, &step);
            let fixed = self.context.blocks.structure.fixed.iter();
            let held: Vec<f64> = fixed.map(|&column| x[column as usize]).collect();
            let first = self.iterate(x, Fixed::Held(&held))?;
            let mode = self.find_mode(main, first, Fixed::Held(&held));
            match mode.and_then(|mode| self.profile(main, mode, groups)) {
                Ok(next) => {
                    let slopes = [from, &next].map(|own| dot(&own.gradient, &step));
                    if is_ascent(
                        [from.value, next.value],
                        slopes,
                        self.context.tolerance.max(1e-6),
                    ) {
                        return Ok((next, step));
                    }
                }
                Err(Failure::Other(error)) if !error.is_recoverable() => return Err(error.into()),
                Err(_) => self.factorise(
                    main,
                    &from.quadratic.sites,
                    Fixed::Held(&from.quadratic.estimates),
                )?,
            }
            step.iter_mut().for_each(|own| *own /= 3.0);
        }
        Err(self.no_estimate(from))
    }

    fn profile(
        &self,
        main: &mut Systems,
        mode: Iterate,
        groups: Option<&Groups>,
    ) -> Outcome<Profile> {
        let quadratic = self.settle(main, mode)?;
        let expectations = match groups {
            Some(groups) => self.quadrature(main, &quadratic, groups)?,
            None => self.laplace(main, &quadratic)?,
        };
        let all = self.gradient_at(
            main,
            &expectations.shift,
            &expectations.sites,
            Fixed::Tilted(self.pull),
        )?;
        let mut gradient = vec![0.0; all.len()];
        for &column in &self.context.blocks.structure.fixed {
            gradient[column as usize] = all[column as usize];
        }
        let value = on_system!(main.first(), |system| system
            .summary
            .log_marginal_likelihood)
            + expectations.correction
            + dot(self.pull, &quadratic.estimates);
        Ok(Profile {
            x: self.solution(main),
            quadratic,
            expectations,
            value,
            gradient,
        })
    }

    /// Allows for a last, small `step` to first order.
    fn conclude(
        &self,
        main: &Systems,
        profile: Profile,
        step: &[f64],
        contraction: Option<f64>,
    ) -> Outcome<Approximated> {
        let Profile {
            quadratic,
            mut expectations,
            gradient,
            x,
            ..
        } = profile;
        expectations.correction += dot(&gradient, step) / 2.0;
        expectations.shift = plus(&expectations.shift, 1.0, step);
        let joint = self.gradient_at(main, step, &quadratic.sites, Fixed::Tilted(self.pull))?;
        let start = WarmStart {
            sites: quadratic.sites.clone(),
            is_propagated: false,
            tilts: self
                .context
                .blocks
                .structure
                .fixed
                .iter()
                .map(|&column| -joint[column as usize])
                .collect(),
            contraction,
        };
        Ok(Approximated {
            quadratic,
            expectations: Some(expectations),
            start,
            mode: Some(plus(&x, 1.0, step)),
        })
    }

    fn no_estimate(&self, profile: &Profile) -> Failure {
        let structure = self.context.blocks.structure;
        let column =
            crate::blocks::worst(structure.size(), |column| profile.gradient[column].abs()).1;
        Error::NoMode {
            node: self.model.label(structure.node_at(column)),
        }
        .into()
    }
}
