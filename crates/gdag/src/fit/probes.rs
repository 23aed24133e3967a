//! Rough looks at the likelihood, for the survey that seeks a higher maximum.

use std::f64::consts::LN_2;

use gdag_infer::{Landscape, Probe, Role};

use super::Marginal;
use super::visits::{Visit, visit_at};
use crate::approximation::Latitude;
use crate::{Error, Result};

/// A count or a binary reading tells less than a normal one, and a scale that is far too large makes
/// its mode dear. A line is therefore given up as if a tenth of them were normal, and at most so many.
const MOST_TELLING: usize = 3000;

/// With so many free probes, even those in double-double are cheap.
const MANY_PROBES: usize = 300;

/// A number this near a whole one is taken for it.
const WHOLE: f64 = 1e-6;

/// What a survey's probes share.
#[derive(Default)]
pub(super) struct Outlook {
    /// Whether they may use double-double.
    probes_precisely: bool,
    common_scale: Option<CommonScale>,
    /// The values that the landscape was seen from, and their sketch.
    viewpoint: Option<(Vec<f64>, (f64, f64))>,
}

/// A factor `c` on all standard deviations, which adds `−m log c − Q (c⁻² − 1) / 2` to a log
/// likelihood whose misfit is `Q`. The best has `c² = Q / m`, and costs no evaluation.
struct CommonScale {
    /// The power of `c` that multiplies each parameter.
    powers: Vec<f64>,
    /// `m`: the observations, less those that flat priors use up.
    freedom: f64,
}

impl Marginal<'_> {
    pub(super) fn look_from(&mut self, values: &[f64]) -> Result<Landscape> {
        self.vanishing.look_from(values);
        let free_probes = self.free_probes();
        // A large model enters double-double only if its maximum lies there.
        (self.outlook.probes_precisely, self.outlook.viewpoint) =
            (free_probes >= MANY_PROBES, None);
        let known = self
            .normal_visit(values)
            .map(|visit| Ok((visit.log_likelihood, visit.misfit)));
        let sketch = match known.unwrap_or_else(|| self.sketch(values)) {
            Err(Error::IllConditioned { .. }) if !self.outlook.probes_precisely => {
                self.outlook.probes_precisely = true;
                self.sketch(values)?
            }
            sketch => sketch?,
        };
        self.outlook.viewpoint = Some((values.to_vec(), sketch));
        let mut influence = self.model.influence();
        if self.outlook.common_scale.is_none() && !self.model.has_families() {
            self.outlook.common_scale = self.find_common_scale(values, &influence.roles)?;
        }
        if self.outlook.common_scale.is_some() {
            influence.spare_a_line(free_probes < MANY_PROBES);
        }
        Ok(Landscape {
            roles: influence.roles,
            waves: influence.waves,
            noise: influence.noise,
            observations: match self.model.has_families() {
                true => (influence.observations / 10).clamp(1, MOST_TELLING),
                false => influence.observations.max(1),
            },
            free_probes,
        })
    }

    /// A sketch, with the `values` moved to their best common scale.
    pub(super) fn probe_scaled(&mut self, values: &mut [f64]) -> Result<Probe> {
        let (mut log_density, misfit) = self.sketch(values)?;
        let mut fit = -misfit / 2.0;
        if let Some(CommonScale { powers, freedom }) = &self.outlook.common_scale {
            let square = misfit / freedom;
            for (value, power) in values.iter_mut().zip(powers) {
                *value *= square.powf(power / 2.0);
            }
            fit = -freedom * (square.ln() + 1.0) / 2.0;
            log_density += fit + misfit / 2.0;
        }
        Ok(Probe {
            log_density,
            fit: (!self.model.has_families()).then_some(fit),
        })
    }

    /// An evaluation at these `values` that can stand for a sketch.
    fn normal_visit(&self, values: &[f64]) -> Option<&Visit> {
        visit_at(&self.visits, values).filter(|_| !self.model.has_families())
    }

    /// The log likelihood and the misfit, roughly.
    fn sketch(&mut self, values: &[f64]) -> Result<(f64, f64)> {
        if let Some((_, sketch)) = self
            .outlook
            .viewpoint
            .as_ref()
            .filter(|own| own.0 == values)
        {
            return Ok(*sketch);
        }
        let latitude = Latitude {
            is_searching: true,
            slack: if self.is_dear { f64::INFINITY } else { 0.0 },
            is_near: false,
            follows_on: !self.anchor.is_empty(),
            is_double: !self.outlook.probes_precisely,
        };
        let sketch = |model: &_, solver: &mut crate::Solver| {
            solver.sketch(model, values, &mut self.start.clone(), latitude)
        };
        self.vanishing
            .sketch((self.model, 0.0), self.solver, values, &sketch)
    }

    /// Doubles every standard deviation, to see whether they have a common scale. With known noise,
    /// or a proper prior on a fixed effect, they have none.
    fn find_common_scale(&mut self, values: &[f64], roles: &[Role]) -> Result<Option<CommonScale>> {
        let power = |role: &Role| match *role {
            Role::Scale { power, .. } => power,
            Role::Shape { .. } => 0.0,
        };
        let mut powers: Vec<f64> = roles.iter().map(power).collect();
        self.held.iter().for_each(|&index| powers[index] = 0.0);
        // The slope in a common scale is `Q − m`, which only chance would otherwise leave a whole number from `Q`.
        if let Some(visit) = self.normal_visit(values) {
            let slopes = visit.gradient.iter().zip(values).zip(&powers);
            let freedom = visit.misfit
                - slopes
                    .map(|((slope, value), power)| slope * value * power)
                    .sum::<f64>();
            if freedom > 0.5 && (freedom - freedom.round()).abs() < WHOLE {
                return Ok(Some(CommonScale {
                    powers,
                    freedom: freedom.round(),
                }));
            }
        }
        let doubled = values
            .iter()
            .zip(&powers)
            .map(|(value, power)| value * power.exp2());
        let (before, misfit) = self.sketch(values)?;
        let (after, quarter) = match self.sketch(&Vec::from_iter(doubled)) {
            Err(error) if error.is_recoverable() => return Ok(None),
            sketch => sketch?,
        };
        let freedom = (before - after + (misfit - quarter) / 2.0) / LN_2;
        let is_common = (4.0 * quarter - misfit).abs() < 1e-5 * misfit && freedom > 0.5;
        Ok(is_common.then(|| CommonScale {
            powers,
            freedom: freedom.round(),
        }))
    }
}
