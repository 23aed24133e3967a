//! Conditions a model that has families, by an approximation.

use super::{Effort, Engine, Request, Systems};
use crate::approximation::{Groups, Latitude, Problem};
use crate::blocks::{Blocks, Fixed};
use crate::system::{Failure, Outcome};
use crate::{Approximation, Error, Result, WarmStart};

/// What an approximation is asked for besides.
pub(crate) struct Asked<'a> {
    pub method: Approximation,
    /// Read, and overwritten on success.
    pub start: &'a mut WarmStart,
    /// See [`Problem::pull`]. Empty is none.
    pub pull: &'a [f64],
    pub latitude: Latitude,
}

impl Engine {
    pub(super) fn condition_families(
        &mut self,
        request: Request<'_>,
        asked: Asked<'_>,
    ) -> Outcome<()> {
        let fixed = self.structure.fixed.len();
        self.observations
            .update(&self.structure, request.model, &self.numbers.slots)?;
        if asked.method == Approximation::Quadrature && self.groups().is_none() {
            return Err(Error::InvalidArgument(
                "quadrature needs latent nodes that fall into independent groups of up to three, given those \
                 that are maximised over, and no exact ones; use expectation propagation".into(),
            ).into());
        }
        // A step from an old mode would not meet the exact rows of today.
        let is_near = asked.latitude.is_near && self.structure.layout.exact.is_empty();
        let (mut outcome, last_mode) = (
            None,
            self.mode
                .take_if(|_| asked.latitude.slack.is_finite())
                .filter(|_| is_near),
        );
        if asked.start.suits(&self.observations, fixed) {
            outcome = match self.approximate(request, &asked, asked.start, last_mode.as_deref()) {
                Err(Failure::Other(error)) if !error.is_recoverable() => return Err(error.into()),
                outcome => outcome.ok(),
            };
        }
        *asked.start = match outcome {
            Some(end) => end,
            None => self.approximate(
                request,
                &asked,
                &WarmStart::cold(&self.observations, fixed),
                None,
            )?,
        };
        self.mode = self.mode.take().or(last_mode);
        Ok(())
    }

    /// The groups that quadrature would integrate over, if it can.
    pub fn groups(&self) -> Option<&Groups> {
        self.groups
            .get_or_init(|| Groups::new(&self.structure))
            .as_ref()
    }

    fn approximate(
        &mut self,
        request: Request<'_>,
        asked: &Asked<'_>,
        start: &WarmStart,
        last_mode: Option<&[f64]>,
    ) -> Outcome<WarmStart> {
        let (structure, held) = (&*self.structure, self.bytes());
        let sites = crate::rows::Sites {
            all: start.sites(),
            ..Default::default()
        };
        self.numbers.choose_stand_ins(structure, sites);
        let blocks = Blocks {
            structure,
            numbers: &self.numbers,
            sites,
            fixed: Fixed::Free,
        };
        let context = request.context(blocks, held);
        // The search keeps a few copies of the sites, and its secants.
        let bytes = 160 * sites.all.len() + 300 * structure.size();
        context.memory.check(bytes as u64, || {
            format!("finding the mode for {} observations", sites.all.len())
        })?;
        let mut pull = asked.pull.to_vec();
        pull.resize(structure.fixed.len(), 0.0);
        let problem = Problem {
            model: request.model,
            observations: &self.observations,
            context,
            check: &|| request.model.check_values(&self.numbers.slots),
            pull: &pull,
            latitude: asked.latitude,
            last_mode,
            is_sketch: request.effort != Effort::Full,
        };
        let joint = match structure.fixed.is_empty() {
            true => None,
            false => Some(
                self.joint
                    .storage(|| Systems::new(structure, context.memory))?,
            ),
        };
        let groups = self
            .groups
            .get()
            .and_then(Option::as_ref)
            .filter(|_| asked.method == Approximation::Quadrature);
        let found = problem.approximate((&mut self.main, joint), (asked.method, groups), start)?;
        (self.quadratic, self.expectations) = (found.quadratic, found.expectations);
        self.mode = found.mode.or(self.mode.take());
        Ok(found.start)
    }

    /// The estimates of the fixed effects, with the last step that was only allowed for.
    pub fn effects(&self) -> Vec<f64> {
        let held = self.structure.fixed.iter().zip(&self.quadratic.estimates);
        let shift = |column: u32| {
            self.expectations
                .as_ref()
                .map_or(0.0, |own| own.shift[column as usize])
        };
        held.map(|(&column, estimate)| estimate + shift(column))
            .collect()
    }

    pub(super) fn differentiate_families(
        &self,
        request: Request<'_>,
        adjoints: &mut [f64],
    ) -> Result<()> {
        let problem = Problem {
            model: request.model,
            observations: &self.observations,
            context: self.context(request),
            check: &|| Ok(()),
            pull: &[],
            latitude: Latitude::default(),
            last_mode: None,
            is_sketch: false,
        };
        problem.differentiate(
            &self.main,
            &self.quadratic,
            self.expectations.as_ref(),
            adjoints,
        )
    }
}
