//! The likelihood of a large normal model in which a variance is on its way to zero.
//!
//! That way leads into double-double, at ten times the cost. Near its end the log likelihood is a
//! straight line in the variance, from that of the model's [limit](crate::model::Limit), which is easy.
//! The line stands in for the model once an evaluation has been seen to lie on it.

use super::marginal::HEADROOM;
use super::visits::{Reading, Visit, unless_recoverable};
use crate::approximation::Latitude;
use crate::model::Limit;
use crate::{Error, Model, Result, Solver, Support, WarmStart};

/// A change in the log likelihood that is nothing to any test.
const NEGLIGIBLE: f64 = 1e-4;

/// The line may miss an evaluation by this share of its rise.
const MISS: f64 = 0.3;

/// It is drawn again once another parameter has moved so far on the unconstrained line.
const STALE: f64 = 0.3;

/// It reaches this many times as far as the variance that it was drawn from.
const REACH: f64 = 100.0;

/// A variance is falling if a step leaves less than this share of it.
const FALL: f64 = 0.3;

/// The evaluations of one model.
#[derive(Default)]
pub(super) struct Vanishing {
    /// The last evaluation of the model itself.
    last: Option<Visit>,
    /// The highest log likelihood of those.
    highest: Option<f64>,
    end: Option<Box<End>>,
    /// The parameters that have no limit.
    refused: Vec<usize>,
}

/// Where one parameter leads.
struct End {
    parameter: usize,
    /// The power of the parameter that the variance is.
    power: f64,
    limit: Limit,
    solver: Solver,
    /// A second variance may vanish in the limit.
    further: Vanishing,
    /// The evaluation that the line goes through, if it is one.
    line: Option<Visit>,
    /// The highest log likelihood by the line.
    highest: f64,
    /// The parameter's value in a survey that is of the limit.
    viewpoint: Option<f64>,
}

type Sketch<'a> = dyn Fn(&Model, &mut Solver) -> Result<(f64, f64)> + 'a;

/// A model, with what is wanted of it, and any limit that is evaluated in its place.
pub(super) struct Subject<'a> {
    pub model: &'a Model,
    pub limit: Option<&'a Limit>,
    pub solver: &'a mut Solver,
    pub reading: Reading<'a>,
}

impl Subject<'_> {
    fn visit(&mut self, values: &[f64], slack: f64, is_double: bool) -> Result<Visit> {
        let (model, watched, log_jacobian) = match self.limit {
            Some(limit) => (&limit.model, &limit.kept[..], limit.log_jacobian),
            None => (self.model, self.reading.watched, 0.0),
        };
        let latitude = Latitude {
            is_double,
            ..Latitude::default()
        };
        let start = (&mut WarmStart::default(), &[][..]);
        let mut posterior = self.solver.posterior_within(
            model,
            values,
            start,
            (model.tolerance_for(slack), latitude),
        )?;
        let visit = Visit::new(
            &mut posterior,
            values,
            Reading {
                watched,
                ..self.reading
            },
        )?;
        Ok(Visit {
            log_likelihood: visit.log_likelihood + log_jacobian,
            ..visit
        })
    }
}

impl Vanishing {
    /// An evaluation that may be off by `slack`.
    pub fn evaluate(
        &mut self,
        subject: &mut Subject<'_>,
        values: &[f64],
        slack: f64,
    ) -> Result<Visit> {
        if let Some(end) = &mut self.end
            && let Some(visit) = end.evaluate(subject, values, slack)?
        {
            return Ok(visit);
        }
        let visit = match subject.visit(values, slack, true) {
            Err(Error::IllConditioned { .. }) => {
                let before = self.last.take();
                if let Some(before) = &before
                    && let Some(end) = self.end_beyond(subject, before, values)
                {
                    end.approach(subject, before.clone(), values)?;
                    if let Some(visit) = end.evaluate(subject, values, slack)? {
                        return Ok(visit);
                    }
                }
                self.last.clone_from(&before);
                let visit = subject.visit(values, slack, false)?;
                if let Some(before) = &before
                    && let Some(end) = self.end_beyond(subject, before, values)
                {
                    end.draw(subject, visit.clone())?;
                }
                visit
            }
            visit => visit?,
        };
        self.highest = Some(visit.log_likelihood.max(self.highest.unwrap_or(f64::MIN)));
        Ok(self.last.insert(visit).clone())
    }

    /// The end of the variance that falls furthest from `before` to `values`, and gained by falling.
    fn end_beyond(
        &mut self,
        subject: &Subject<'_>,
        before: &Visit,
        values: &[f64],
    ) -> Option<&mut End> {
        let model = subject.model;
        let is_positive = |index| {
            model
                .parameters()
                .nth(index)
                .and_then(|own| model.parameter_prior(own).ok())
                .is_some_and(|prior| prior.support() == Support::Positive)
        };
        let distance = |index: usize| {
            (values[index] / before.values[index]).ln() * before.gradient[index].signum()
        };
        let candidates = (0..values.len()).filter(|&index| {
            is_positive(index) && before.gradient[index] != 0.0 && !self.refused.contains(&index)
        });
        let parameter = candidates
            .max_by(|&a, &b| distance(a).total_cmp(&distance(b)))
            .filter(|&own| distance(own) > -FALL.ln() / 2.0)?;
        if self
            .end
            .as_ref()
            .is_none_or(|end| end.parameter != parameter)
        {
            match End::new(subject, &before.values, parameter) {
                Some(end) => self.end = Some(end.into()),
                None => self.refused.push(parameter),
            }
        }
        let end = self
            .end
            .as_deref_mut()
            .filter(|end| end.parameter == parameter)?;
        (end.share(before, values) < FALL).then_some(end)
    }

    /// Notes that a survey looks out from `values`, which stand for the last maximum. Where that was
    /// found at an end, they are left to the limit.
    pub fn look_from(&mut self, values: &[f64]) {
        if let Some(end) = &mut self.end {
            let is_highest = Some(end.highest + NEGLIGIBLE) >= self.highest;
            end.viewpoint = is_highest.then_some(values[end.parameter]);
            end.further.look_from(values);
        }
    }

    /// The result of a `sketch` of the model, or of a limit that `values` are left to.
    pub fn sketch(
        &mut self,
        (model, log_jacobian): (&Model, f64),
        solver: &mut Solver,
        values: &[f64],
        sketch: &Sketch<'_>,
    ) -> Result<(f64, f64)> {
        // The search for a common scale doubles every standard deviation.
        let is_left = |end: &&mut End| {
            end.viewpoint
                .is_some_and(|own| (values[end.parameter] / own).powf(end.power) < 4.01)
        };
        match self.end.as_deref_mut().filter(is_left) {
            Some(End {
                limit,
                solver,
                further,
                ..
            }) => further.sketch((&limit.model, limit.log_jacobian), solver, values, sketch),
            None => sketch(model, solver)
                .map(|(log_likelihood, misfit)| (log_likelihood + log_jacobian, misfit)),
        }
    }

    /// Moves each variance that has vanished in `values` back to where it only just has, so that the
    /// model itself can be answered there.
    pub fn retreat(&self, values: &mut [f64]) {
        let Some(end) = &self.end else { return };
        if let Some(line) = &end.line {
            let least = (NEGLIGIBLE / end.rise(line).abs())
                .min(1.0)
                .max(line.strain * HEADROOM);
            if end.share(line, values) < least {
                values[end.parameter] = line.values[end.parameter] * least.powf(end.power.recip());
            }
        }
        end.further.retreat(values);
    }
}

impl End {
    fn new(subject: &Subject<'_>, values: &[f64], parameter: usize) -> Option<Self> {
        let (model, mut doubled, [mut slots, mut moved]) =
            (subject.model, values.to_vec(), [Vec::new(), Vec::new()]);
        doubled[parameter] *= 2.0;
        model
            .evaluate(values, &mut slots)
            .and(model.evaluate(&doubled, &mut moved))
            .ok()?;
        let mut changes = Vec::from_iter(slots.iter().zip(&moved).map(|(old, new)| old != new));
        let scales = model
            .nodes
            .iter()
            .filter(|node| node.is_random() && changes[node.scale as usize]);
        let mut powers =
            scales.map(|node| (slots[node.scale as usize] / moved[node.scale as usize]).log2());
        let power = powers
            .next()
            .filter(|first| powers.all(|other| (other - first).abs() < 1e-9))?;
        for (own, earlier) in changes
            .iter_mut()
            .zip(subject.limit.map_or(&[][..], |limit| &limit.vanish))
        {
            *own |= earlier;
        }
        Some(Self {
            limit: model.limit(changes, subject.reading.watched)?,
            solver: subject.solver.clone(),
            further: Vanishing::default(),
            line: None,
            highest: f64::MIN,
            viewpoint: None,
            parameter,
            power,
        })
    }

    /// The variance at `values`, as a share of that in a `visit`.
    fn share(&self, visit: &Visit, values: &[f64]) -> f64 {
        (values[self.parameter] / visit.values[self.parameter]).powf(self.power)
    }

    /// How far the tangent at a `visit` rises from there to zero.
    fn rise(&self, visit: &Visit) -> f64 {
        -visit.gradient[self.parameter] * visit.values[self.parameter] / self.power
    }

    /// `None` if the limit cannot be evaluated.
    fn at_limit(
        &mut self,
        subject: &Subject<'_>,
        values: &[f64],
        slack: f64,
    ) -> Result<Option<Visit>> {
        let (limit, solver) = (Some(&self.limit), &mut self.solver);
        let mut subject = Subject {
            limit,
            solver,
            model: subject.model,
            reading: subject.reading,
        };
        unless_recoverable(self.further.evaluate(&mut subject, values, slack))
    }

    /// Makes the tangent at a `visit` the line, if it meets the limit.
    fn draw(&mut self, subject: &Subject<'_>, visit: Visit) -> Result<()> {
        let rise = self.rise(&visit);
        self.line = None;
        if rise > 0.0
            && let Some(limit) = self.at_limit(subject, &visit.values, MISS * rise)?
        {
            let miss = limit.log_likelihood - visit.log_likelihood - rise;
            let noise = NEGLIGIBLE * if visit.is_rough { 1.0 } else { 0.01 };
            self.line = (miss.abs() < MISS * rise + noise).then_some(visit);
        }
        Ok(())
    }

    /// Seeks a line from `before` towards `values`, for as long as `f64` lasts.
    fn approach(&mut self, subject: &mut Subject<'_>, before: Visit, values: &[f64]) -> Result<()> {
        let (mut nearer, mut next) = (values.to_vec(), Some(before));
        while let Some(visit) = next.take() {
            let (slack, is_double) = (MISS * self.rise(&visit) / REACH, visit.strain == 0.0);
            nearer[self.parameter] = visit.values[self.parameter] * REACH.powf(-0.5 / self.power);
            let has_room = self.share(&visit, values) < self.share(&visit, &nearer);
            self.draw(subject, visit)?;
            if self.line.is_none() && is_double && has_room && slack > 0.0 {
                next = unless_recoverable(subject.visit(&nearer, slack, true))?;
            }
        }
        Ok(())
    }

    /// An evaluation by the line, if that is good for one.
    fn evaluate(
        &mut self,
        subject: &mut Subject<'_>,
        values: &[f64],
        slack: f64,
    ) -> Result<Option<Visit>> {
        let covers = |end: &Self| {
            let line = end.line.as_ref()?;
            let (share, rise) = (end.share(line, values), end.rise(line));
            (share < REACH && MISS * share * rise < slack.max(NEGLIGIBLE)).then_some(share * rise)
        };
        if let Some(line) = covers(self).and(self.line.as_ref()) {
            let (mut beside, (rise, is_double)) =
                (values.to_vec(), (self.rise(line), line.strain == 0.0));
            beside[self.parameter] = line.values[self.parameter];
            let places = [&beside, &line.values].map(|own| subject.model.unconstrain(own));
            // A parameter that has vanished too has no say.
            let has_moved = |index: usize| {
                (places[0][index] - places[1][index]).abs() > STALE
                    && self
                        .further
                        .end
                        .as_ref()
                        .is_none_or(|end| end.parameter != index)
            };
            if (0..values.len()).any(has_moved) {
                self.line = None;
                if let Some(visit) =
                    unless_recoverable(subject.visit(&beside, MISS * rise / 10.0, is_double))?
                {
                    self.draw(subject, visit)?;
                }
            }
        }
        let Some(rise) = covers(self) else {
            return Ok(None);
        };
        let Some(mut visit) = self.at_limit(subject, values, slack)? else {
            return Ok(None);
        };
        visit.log_likelihood -= rise;
        visit.gradient[self.parameter] = -rise * self.power / values[self.parameter];
        visit.is_rough |= MISS * rise > NEGLIGIBLE;
        self.highest = self.highest.max(visit.log_likelihood);
        Ok(Some(visit))
    }
}
