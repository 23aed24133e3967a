//! The likelihood of the parameters, with the latent nodes integrated out.

use gdag_infer::{Landscape, LogDensity, Maximum, Probe};

use super::probes::Outlook;
use super::vanishing::{Subject, Vanishing};
use super::visits::{Neighbourhood, Reading, Visit};
use crate::approximation::Latitude;
use crate::{Cost, Error, Model, Posterior, Result, Solver, WarmStart};

/// The step of central differences on the unconstrained line.
const DIFFERENCE: f64 = 1e-4;

/// A model is at the edge of what can be answered if its error is this near the tolerance.
pub(super) const HEADROOM: f64 = 1e3;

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

/// A gradient that rests on a search for a mode is differenced over this step.
const ROUGH_DIFFERENCE: f64 = 2e-3;

/// With fewer free probes, a model is *dear*, and is spared work that a small one would not notice.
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
    /// By how much the next evaluation may be off, and whether the last made use of that.
    slack: f64,
    was_rough: bool,
    /// The unconstrained values at which the last search for a mode began with a new factor.
    pub(super) anchor: Vec<f64>,
    /// The ascending nodes whose moments are kept, and the evaluations that they were kept from.
    pub watched: Vec<u32>,
    pub visits: Vec<Visit>,
    /// Whether variances could hardly be had at the last values that were evaluated.
    pub is_at_edge: bool,
    /// The parameters that probes must leave where they are.
    pub held: Vec<usize>,
    pub(super) outlook: Outlook,
    pub(super) vanishing: Vanishing,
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

impl Model {
    /// The solver's tolerance under which the log likelihood is off by about `slack`. An error in the
    /// factor costs about its own size, and one in the weights a little for each site.
    pub(super) fn tolerance_for(&self, slack: f64) -> f64 {
        slack / (20.0 + f64::from(self.has_families()) * self.observed_count() as f64 / 50.0)
    }
}

impl<'a> Marginal<'a> {
    pub fn new(model: &'a Model, solver: &'a mut Solver) -> Result<Self> {
        let cost = solver.analyse(model)?;
        Ok(Self {
            cost,
            is_dear: free_probes(model, cost) < FEW_PROBES,
            slack: 0.0,
            was_rough: false,
            anchor: Vec::new(),
            watched: Vec::new(),
            visits: Vec::new(),
            model,
            solver,
            start: WarmStart::default(),
            is_local: false,
            is_at_edge: false,
            held: Vec::new(),
            outlook: Outlook::default(),
            vanishing: Vanishing::default(),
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
        let reading = Reading {
            with_gradient: !by_differences,
            with_information: information.is_some(),
            watched: &watched,
        };
        let visit = if self.is_dear && !model.has_families() && !by_differences {
            let subject = &mut Subject {
                model,
                limit: None,
                solver: self.solver,
                reading,
            };
            self.vanishing.evaluate(subject, values, slack)?
        } else {
            let latitude = Latitude {
                is_searching: true,
                slack,
                ..Latitude::default()
            };
            Visit::new(
                &mut self.posterior(values, &[], (model.tolerance_for(slack), latitude))?,
                values,
                reading,
            )?
        };
        gradient[..visit.gradient.len()].copy_from_slice(&visit.gradient);
        information
            .into_iter()
            .for_each(|own| own.clone_from(&visit.information));
        self.is_at_edge = visit.strain * HEADROOM > 1.0;
        self.was_rough = slack > 0.0 && (visit.is_rough || model.has_families());
        let log_likelihood = visit.log_likelihood;
        if visit.moments.is_some() {
            self.visits.push(Visit {
                gradient: gradient.to_vec(),
                ..visit
            });
        }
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
        (!self.is_local).then(|| self.look_from(values)).transpose()
    }

    fn probe(&mut self, values: &mut [f64]) -> Result<Probe> {
        self.probe_scaled(values)
    }

    fn loosen(&mut self, error: f64) {
        self.slack = error * f64::from(self.is_dear);
    }

    fn was_rough(&self) -> bool {
        self.was_rough
    }

    fn least_difference(&self) -> f64 {
        f64::from(self.model.has_families()) * ROUGH_DIFFERENCE
    }

    fn is_recoverable(error: &Error) -> bool {
        error.is_recoverable()
    }
}
