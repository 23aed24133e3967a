//! The likelihood of the parameters, with the latent nodes integrated out.

use std::f64::consts::LN_2;

use gdag_infer::{Landscape, LogDensity, Maximum, Probe, Role};

use super::visits::{Moments, Neighbourhood, Visit};
use crate::approximation::Latitude;
use crate::system::MARGIN;
use crate::{Arithmetic, Cost, Error, Model, Posterior, Result, Solver, WarmStart};

/// The step of central differences on the unconstrained line.
const DIFFERENCE: f64 = 1e-4;

/// A model is at the edge of what can be answered if its error is this near the tolerance.
const HEADROOM: f64 = 1e3;

/// Work that takes a few hundredths of a second, counted in floating-point operations of a
/// factorisation. Counts, unlike timings, give every machine the same answer.
const UNNOTICED_WORK: u64 = 500_000_000;
/// In those units, what an evaluation takes for each node or edge, for each number that is derived
/// from the parameters, and whatever the model.
const WORK_PER_ENTRY: u64 = 200;
const WORK_PER_SLOT: u64 = 1_500;
const WORK_PER_EVALUATION: u64 = 200_000;

/// What finding a mode costs, in evaluations of a normal model.
const STEPS_PER_MODE: u64 = 8;

/// A count or a binary reading tells less than a normal one, and a scale that is far too large makes
/// its mode dear. A line is therefore given up as if a tenth of them were normal, and at most so many.
const MOST_TELLING: usize = 3000;

/// A gradient that rests on a search for a mode is differenced over this step.
const ROUGH_DIFFERENCE: f64 = 2e-3;

/// With so many free probes, even those in double-double are cheap.
const MANY_PROBES: usize = 300;

/// With fewer, a model is *dear*, and is spared work that a small one would not notice.
const FEW_PROBES: usize = 10;

/// A factor serves a search for a mode until a parameter has moved so far on the unconstrained line.
const NEAR: f64 = 0.1;

/// The marginal likelihood as the density that searches climb and chains walk on.
pub(crate) struct Marginal<'a> {
    pub model: &'a Model,
    pub solver: &'a mut Solver,
    /// Where the last evaluation's approximation ended.
    pub start: WarmStart,
    /// Whether a search is only to climb, and not to look for other maxima.
    pub is_local: bool,
    cost: Cost,
    pub is_dear: bool,
    /// By how much the next evaluation may be off.
    slack: f64,
    /// The unconstrained values at which the last search for a mode began with a new factor.
    anchor: Vec<f64>,
    /// The ascending nodes whose moments are kept, and the evaluations that they were kept from.
    pub watched: Vec<u32>,
    pub visits: Vec<Visit>,
    /// Whether variances could hardly be had at the last values that were evaluated.
    pub is_at_edge: bool,
    /// The parameters that probes must leave where they are.
    pub held: Vec<usize>,
    /// Whether probes may use double-double.
    probes_precisely: bool,
    common_scale: Option<CommonScale>,
    /// The values that the last landscape was seen from, and their sketch.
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

fn free_probes(model: &Model, cost: Cost) -> usize {
    let entries = (model.len() + model.edges.len()) as u64;
    let rows = WORK_PER_ENTRY * entries + WORK_PER_SLOT * model.slots.len() as u64;
    let steps = if model.has_families() {
        STEPS_PER_MODE
    } else {
        1
    };
    (UNNOTICED_WORK / (steps * (WORK_PER_EVALUATION + rows + cost.flops))) as usize
}

impl<'a> Marginal<'a> {
    pub fn new(model: &'a Model, solver: &'a mut Solver) -> Result<Self> {
        let cost = solver.analyse(model)?;
        Ok(Self {
            cost,
            is_dear: free_probes(model, cost) < FEW_PROBES,
            slack: 0.0,
            anchor: Vec::new(),
            watched: Vec::new(),
            visits: Vec::new(),
            model,
            solver,
            start: WarmStart::default(),
            is_local: false,
            is_at_edge: false,
            held: Vec::new(),
            probes_precisely: true,
            common_scale: None,
            viewpoint: None,
        })
    }

    /// The posterior from the last one, as in [`Solver::posterior_within`].
    pub fn posterior(
        &mut self,
        values: &[f64],
        pull: &[f64],
        (tolerance, mut latitude): (f64, Latitude),
    ) -> Result<Posterior<'_>> {
        let place = self.model.unconstrain(values);
        let is_near = |(old, new): (&f64, &f64)| (new - old).abs() <= NEAR;
        latitude.is_near = self.is_dear
            && self.anchor.len() == place.len()
            && self.anchor.iter().zip(&place).all(is_near);
        latitude.follows_on = !self.anchor.is_empty();
        if !latitude.is_near {
            self.anchor = place;
        }
        (self.solver).posterior_within(
            self.model,
            values,
            (&mut self.start, pull),
            (tolerance, latitude),
        )
    }

    fn log_likelihood(
        &mut self,
        values: &[f64],
        gradient: &mut [f64],
        information: Option<&mut Vec<f64>>,
    ) -> Result<f64> {
        // On a cluster, differences can cost less than the exact gradient.
        let by_differences = self.cost.inverse_factorisations() > 2.0 * (1 + values.len()) as f64;
        if by_differences {
            self.differentiate(values, gradient)?;
        }
        let (model, slack, watched) = (
            self.model,
            std::mem::take(&mut self.slack),
            self.watched.clone(),
        );
        // An error in the factor costs about as much likelihood, and one in a weight some for each site.
        let tolerance =
            slack / (20.0 + f64::from(model.has_families()) * model.observed_count() as f64 / 50.0);
        let latitude = Latitude {
            is_searching: true,
            slack,
            ..Latitude::default()
        };
        let mut posterior = self.posterior(values, &[], (tolerance, latitude))?;
        if !by_differences {
            gradient.copy_from_slice(posterior.gradient()?.values());
        }
        if let Some(information) = information {
            *information = posterior.information()?;
        }
        let accuracy = posterior.accuracy();
        let is_at_edge = accuracy.arithmetic == Arithmetic::DoubleDouble
            && accuracy.estimated_error * HEADROOM > posterior.request.tolerance;
        // Read last, since the gradient may have moved the posterior to finer arithmetic.
        let log_likelihood = posterior.log_marginal_likelihood();
        // Variances that a rough evaluation cannot vouch for would be sought in double-double.
        let is_sound = accuracy.estimated_error * MARGIN <= posterior.request.tolerance
            || model.has_families();
        let moments = (is_sound && !watched.is_empty())
            .then(|| Moments::new(&mut posterior, &watched, !model.has_families()));
        match moments {
            Some(Ok(moments)) => self.visits.push(Visit {
                values: values.to_vec(),
                gradient: gradient.to_vec(),
                log_likelihood,
                moments,
            }),
            Some(Err(error)) if !error.is_recoverable() => return Err(error),
            _ => {}
        }
        self.is_at_edge = is_at_edge;
        Ok(log_likelihood)
    }

    fn differentiate(&mut self, values: &[f64], gradient: &mut [f64]) -> Result<()> {
        for (parameter, slope) in self.model.parameters().zip(gradient) {
            let (index, support) = (
                parameter.index(),
                self.model.parameter_prior(parameter)?.support(),
            );
            let [below, above] = [-DIFFERENCE, DIFFERENCE].map(|step| {
                let mut moved = values.to_vec();
                moved[index] = support
                    .constrain(support.unconstrain(values[index]) + step)
                    .value;
                self.solver
                    .posterior_from(self.model, &moved, &mut self.start)
                    .map(|posterior| posterior.log_marginal_likelihood())
            });
            let jacobian = support
                .constrain(support.unconstrain(values[index]))
                .jacobian;
            *slope = (above? - below?) / (2.0 * DIFFERENCE * jacobian);
        }
        Ok(())
    }

    /// What the evaluations so far say of the watched nodes at a `maximum`.
    pub(super) fn neighbourhood(&self, maximum: &Maximum) -> Option<Neighbourhood> {
        Neighbourhood::new(&self.watched, &self.visits, maximum)
    }

    /// How many evaluations without a gradient take too little time to notice.
    pub fn free_probes(&self) -> usize {
        free_probes(self.model, self.cost)
    }

    /// The log likelihood and the misfit, roughly.
    fn sketch(&mut self, values: &[f64]) -> Result<(f64, f64)> {
        match &self.viewpoint {
            Some((known, sketch)) if known == values => Ok(*sketch),
            _ => (self.solver).sketch(
                self.model,
                values,
                &mut self.start.clone(),
                Latitude {
                    is_searching: true,
                    slack: if self.is_dear { f64::INFINITY } else { 0.0 },
                    is_near: false,
                    follows_on: !self.anchor.is_empty(),
                },
                self.probes_precisely,
            ),
        }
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

impl LogDensity for Marginal<'_> {
    type Error = Error;

    fn evaluate(&mut self, values: &[f64], gradient: &mut [f64]) -> Result<f64> {
        self.log_likelihood(values, gradient, None)
    }

    fn evaluate_informed(
        &mut self,
        values: &[f64],
        gradient: &mut [f64],
        information: &mut Vec<f64>,
    ) -> Result<f64> {
        self.log_likelihood(values, gradient, Some(information))
    }

    fn landscape(&mut self, values: &[f64]) -> Result<Option<Landscape>> {
        if self.is_local {
            return Ok(None);
        }
        let free_probes = self.free_probes();
        // A large model enters double-double only if its maximum lies there.
        (self.probes_precisely, self.viewpoint) = (free_probes >= MANY_PROBES, None);
        let sketch = match self.sketch(values) {
            Err(Error::IllConditioned { .. }) if !self.probes_precisely => {
                self.probes_precisely = true;
                self.sketch(values)?
            }
            sketch => sketch?,
        };
        self.viewpoint = Some((values.to_vec(), sketch));
        let mut influence = self.model.influence();
        if self.common_scale.is_none() && !self.model.has_families() {
            self.common_scale = self.find_common_scale(values, &influence.roles)?;
        }
        if self.common_scale.is_some() {
            influence.spare_a_line(free_probes < MANY_PROBES);
        }
        Ok(Some(Landscape {
            roles: influence.roles,
            waves: influence.waves,
            observations: match self.model.has_families() {
                true => (influence.observations / 10).clamp(1, MOST_TELLING),
                false => influence.observations.max(1),
            },
            free_probes,
        }))
    }

    fn probe(&mut self, values: &mut [f64]) -> Result<Probe> {
        let (mut log_density, misfit) = self.sketch(values)?;
        let mut fit = -misfit / 2.0;
        if let Some(CommonScale { powers, freedom }) = &self.common_scale {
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

    fn loosen(&mut self, error: f64) -> bool {
        self.slack = error * f64::from(self.is_dear);
        self.is_dear
    }

    fn least_difference(&self) -> f64 {
        f64::from(self.model.has_families()) * ROUGH_DIFFERENCE
    }

    fn is_recoverable(error: &Error) -> bool {
        error.is_recoverable()
    }
}
