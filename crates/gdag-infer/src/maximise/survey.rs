//! Probes along the structure of a likelihood, for starts that may lead to a higher maximum.
//!
//! Each scale and each shape has a line through the highest maximum so far. A probe that is higher
//! than its neighbours on a line marks another hill, however low on its side the probe may be.

use std::f64::consts::PI;

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::ascent::Peak;
use super::search::NEARLY_AS_HIGH;
use super::surface::{Halt, Sample, Surface, coordinate};
use super::{Landscape, Role, Standing};
use crate::Support;

/// A scale at a bound is probed from no further than this from its start, in the logarithm of a
/// standard deviation. Its term is still negligible there, and the arithmetic is not yet hard.
const NEGLIGIBLE: f64 = 7.0;
/// The furthest that the line of a scale goes.
const FURTHEST: f64 = 24.0;
/// Two explanations compete only if neither takes over half of the variance, which is worth
/// `½ log 2` an observation. A line that has lost more than that leads to no rival.
const HOPELESS: f64 = 0.35;
/// A line that has lost this much is far from any close contest, and lengthens its stride.
const FAR_BELOW: f64 = 20.0;
/// Heights that differ by less than this are level.
const LEVEL: f64 = 5e-3;
/// An ascent costs about so many probes.
const ASCENT: usize = 50;
/// A scattered start is the highest of so many probes.
const TOURNAMENT: usize = 6;

/// Samples by their place along a line.
type Line = Vec<(f64, Sample)>;

pub(super) struct Survey<'s, 'a> {
    surface: &'s mut Surface<'a>,
    landscape: Landscape,
    /// Where the search began, which gives each parameter its natural size.
    start: &'s [f64],
    /// The maximum that the lines go through.
    base: Sample,
    stride: f64,
    /// Starts, each with the height that it may lead to.
    found: Vec<(f64, Vec<f64>)>,
}

impl<'s, 'a> Survey<'s, 'a> {
    /// Starts that may lead above `peak`, the most promising first. Only the `first` survey of a
    /// search includes those that do not depend on the peak.
    pub fn starts(
        surface: &'s mut Surface<'a>,
        peak: &Peak,
        start: &'s [f64],
        first: bool,
    ) -> Result<Vec<Vec<f64>>, Halt> {
        let position = base_position(peak, start, surface.supports);
        let Some(landscape) = surface.landscape(&position)? else {
            return Ok(Vec::new());
        };
        let probed = surface.probe(&position)?;
        let mut survey = Self {
            base: Sample {
                position,
                height: probed
                    .as_ref()
                    .map_or(peak.point.height, |probed| probed.height),
                fit: probed.and_then(|probed| probed.fit),
            },
            stride: if landscape.free_probes >= 40 * start.len() {
                1.0
            } else {
                2.0
            },
            found: Vec::new(),
            surface,
            landscape,
            start,
        };
        survey.probe_lines(peak)?;
        if first {
            for wave in survey.landscape.waves.clone() {
                survey.probe_waves(wave)?;
            }
            survey.scatter()?;
        }
        survey.found.sort_by(|a, b| b.0.total_cmp(&a.0));
        Ok(survey.found.into_iter().map(|(_, start)| start).collect())
    }

    fn probe_lines(&mut self, peak: &Peak) -> Result<(), Halt> {
        for (index, role) in self.landscape.roles.clone().into_iter().enumerate() {
            let is_inside = |index: usize| peak.standings[index] == Standing::Interior;
            let line = match role {
                Role::Scale {
                    power,
                    is_redundant: false,
                } => self.scale_line(index, power, is_inside(index))?,
                Role::Shape {
                    scale,
                    is_deceptive,
                } => {
                    let is_alive = scale.is_none_or(is_inside);
                    if is_alive && !is_deceptive && self.stride > 1.0 {
                        continue;
                    }
                    self.shape_line(index, scale, is_alive)?
                }
                Role::Scale { .. } => continue,
            };
            self.mark_hills(index, line);
        }
        Ok(())
    }

    fn shortfall(&self, sample: &Sample) -> f64 {
        self.base.height - sample.height
    }

    fn is_hopeless(&self, sample: &Sample) -> bool {
        self.shortfall(sample) > FAR_BELOW + HOPELESS * self.landscape.observations as f64
    }

    /// Probes the base with some of its coordinates `changed`.
    fn probe(&mut self, changed: &[(usize, f64)]) -> Result<Option<Sample>, Halt> {
        let mut position = self.base.position.clone();
        changed
            .iter()
            .for_each(|&(index, place)| position[index] = place);
        self.surface.probe(&position)
    }

    fn power(&self, index: usize) -> f64 {
        match self.landscape.roles[index] {
            Role::Scale { power, .. } => power,
            Role::Shape { .. } => 1.0,
        }
    }

    /// Goes both ways from the maximum, past the start, and on until nothing is left to gain.
    fn scale_line(&mut self, index: usize, power: f64, is_inside: bool) -> Result<Line, Halt> {
        let (mut line, origin) = (Line::new(), self.base.position[index]);
        for unit in [power, -power] {
            let to_start = (self.start[index] - origin) / unit;
            if !is_inside && to_start < -NEGLIGIBLE / 2.0 && self.stride > 1.0 {
                continue;
            }
            let (mut last, mut last_loss, mut failures) = (self.base.clone(), 0.0, 0);
            let mut distance = 0.0;
            while distance < to_start.max(0.0) + FURTHEST && failures < 2 {
                distance += self.stride;
                let place = origin + unit * distance;
                let is_past_start = distance > to_start + 2.0;
                let Some(sample) = self.probe(&[(index, place)])? else {
                    failures += usize::from(is_past_start);
                    continue;
                };
                // One part of the density gains along a line, and the other loses. Once the losses
                // have stopped growing, the gains can only fade.
                let (gain, loss) = gain_and_loss(&last, &sample);
                let is_spent = 8.0 * gain / self.stride.powi(2)
                    < self.shortfall(&sample) - NEARLY_AS_HIGH
                    || gain + loss < LEVEL;
                let is_over = self.is_hopeless(&sample)
                    || is_past_start
                        && is_spent
                        && loss <= (1.0 + 0.2 * self.stride) * last_loss + 1e-6;
                line.push((place, sample.clone()));
                (last, last_loss) = (sample, loss);
                if is_over {
                    break;
                }
            }
        }
        Ok(line)
    }

    /// The least and the greatest coordinate that a shape is tried at, and its unit of distance.
    fn range(&self, index: usize) -> (f64, f64, f64) {
        let (start, depth) = (self.start[index], (self.landscape.observations as f64).ln());
        match self.surface.supports[index] {
            // A correlation may reach across all the observations.
            Support::Interval { .. } => (
                start.min(0.0).min(-depth) - 2.0,
                start.max(depth) + 3.0,
                1.0,
            ),
            Support::Positive => (start - 1.0 - depth / 2.0, start + 3.5, 0.6),
            Support::Real => (start.min(0.0) - 1.5, start.max(0.0) + 1.5, 0.25),
        }
    }

    /// Goes both ways through the range of a shape, with its term's `scale` following the crest.
    fn shape_line(
        &mut self,
        index: usize,
        scale: Option<usize>,
        is_alive: bool,
    ) -> Result<Line, Halt> {
        let (least, most, unit) = self.range(index);
        let (mut line, origin) = (Line::new(), self.base.position[index]);
        for sign in [1.0, -1.0] {
            let sizes = if is_alive {
                &self.base.position
            } else {
                self.start
            };
            let mut follower = scale.map(|scale| (scale, sizes[scale]));
            let (mut place, mut stride) = (origin, unit * self.stride);
            if !is_alive && sign > 0.0 {
                place -= stride;
            }
            loop {
                let next = (place + sign * stride).clamp(least, most);
                if sign * (next - place) < 0.4 * unit * self.stride {
                    break;
                }
                place = next;
                let Some(sample) = self.crest((index, place), &mut follower)? else {
                    continue;
                };
                let (is_hopeless, is_far) = (
                    self.is_hopeless(&sample),
                    self.shortfall(&sample) > FAR_BELOW,
                );
                line.push((place, sample));
                stride = if is_far {
                    (1.5 * stride).min(4.0 * unit)
                } else {
                    unit * self.stride
                };
                if is_hopeless {
                    break;
                }
            }
        }
        Ok(line)
    }

    /// The highest of a few probes of a `shape`, over sizes of its term. The `follower` is left at
    /// the largest size that does about as well, from which the next shape's merit can be seen.
    fn crest(
        &mut self,
        shape: (usize, f64),
        follower: &mut Option<(usize, f64)>,
    ) -> Result<Option<Sample>, Halt> {
        let Some((scale, size)) = follower else {
            return self.probe(&[shape]);
        };
        let (from, unit) = (*size, 0.8 * self.power(*scale));
        let Some(first) = self.probe(&[shape, (*scale, from)])? else {
            return Ok(None);
        };
        let mut tried = vec![(0.0, first)];
        // Moving off the crest mostly calls for a smaller term, so that way is tried first.
        for sign in [-1.0, 1.0] {
            let (mut last, mut steps) = (tried[0].1.height, 0.0_f64);
            while steps.abs() < 6.0 {
                steps += sign * (1.0 + (steps.abs() / 2.0).floor());
                let Some(sample) = self.probe(&[shape, (*scale, from + unit * steps)])? else {
                    break;
                };
                let (rise, shortfall) = (sample.height - last, self.shortfall(&sample));
                last = sample.height;
                tried.push((steps, sample));
                if rise < (4.0 * LEVEL).max((shortfall - FAR_BELOW) / 4.0) {
                    break;
                }
            }
            if tried
                .get(1)
                .is_some_and(|next| next.1.height > tried[0].1.height + 4.0 * LEVEL)
            {
                break;
            }
        }
        let top = tried
            .iter()
            .map(|(_, sample)| sample.height)
            .fold(f64::MIN, f64::max);
        // On a plateau above, where the term has taken all of the noise, the nearest will do.
        let good = tried.iter().filter(|(_, sample)| sample.height > top - 0.3);
        let steps = good
            .map(|(steps, _)| *steps)
            .min_by(|a, b| a.abs().total_cmp(&b.abs()));
        *size = from + unit * steps.unwrap_or(0.0);
        Ok(tried
            .into_iter()
            .map(|(_, sample)| sample)
            .find(|sample| sample.height == top))
    }

    /// Notes each sample that is higher than its neighbours, if its hill might be high enough.
    fn mark_hills(&mut self, index: usize, mut line: Line) {
        let origin = self.base.position[index];
        line.retain(|(place, sample)| *place != origin || sample.height > self.base.height);
        if line.iter().all(|(place, _)| *place != origin) {
            line.push((origin, self.base.clone()));
        }
        line.sort_by(|a, b| a.0.total_cmp(&b.0));
        for (at, (_, sample)) in line.iter().enumerate() {
            let neighbours = [at.checked_sub(1), Some(at + 1)].map(|at| line.get(at?));
            let falls = neighbours
                .iter()
                .flatten()
                .map(|(_, next)| sample.height - next.height);
            let (least, most) = falls.fold((f64::MAX, 0.0_f64), |(least, most), fall| {
                (least.min(fall), most.max(fall))
            });
            // The other parameters have yet to adapt, for which a cheap model allows more.
            let hope = sample.height + most + if self.stride > 1.0 { 0.0 } else { 3.0 };
            let is_base = self.shortfall(sample).abs() < LEVEL / 5.0;
            if least >= 0.0
                && most > LEVEL / 5.0
                && !is_base
                && hope > self.base.height - NEARLY_AS_HIGH
            {
                self.found.push((sample.height, sample.position.clone()));
            }
        }
    }

    /// Probes waves of each frequency, damped enough that together they leave no gap.
    fn probe_waves(&mut self, [first, second]: [usize; 2]) -> Result<(), Halt> {
        let Landscape {
            observations,
            free_probes,
            ..
        } = self.landscape;
        let count = (3 * observations).min(free_probes.max(16));
        let damping =
            (PI / count as f64 - 1.0 / observations as f64).max(0.2 / observations as f64);
        let mut position = self.start.to_vec();
        for (index, role) in self.landscape.roles.iter().enumerate() {
            match *role {
                Role::Shape {
                    scale: Some(scale), ..
                } if index == first => {
                    // About the least share of the variance that could show.
                    let share = 16.0 / ((observations * count) as f64).sqrt();
                    position[scale] += self.power(scale) * share.min(1.0).ln() / 2.0;
                }
                _ => {}
            }
        }
        let (supports, mut line) = (self.surface.supports, Vec::new());
        position[second] = coordinate(supports[second], damping - 1.0);
        for step in 0..count {
            let frequency = PI * (step as f64 + 0.5) / count as f64;
            position[first] = coordinate(supports[first], frequency.cos());
            line.extend(self.surface.probe(&position)?);
        }
        let is_hill = |&at: &usize| {
            let near = &line[at.saturating_sub(1)..line.len().min(at + 2)];
            near.iter().all(|sample| sample.height <= line[at].height)
        };
        let mut hills: Vec<&Sample> = (0..line.len())
            .filter(is_hill)
            .map(|at| &line[at])
            .collect();
        hills.sort_by(|a, b| b.height.total_cmp(&a.height));
        let highest = hills
            .into_iter()
            .take((free_probes / (2 * ASCENT)).clamp(1, 4));
        self.found
            .extend(highest.map(|hill| (hill.height, hill.position.clone())));
        Ok(())
    }

    /// Where probes are cheap, adds starts far from any line, at which terms can swap their parts.
    fn scatter(&mut self) -> Result<(), Halt> {
        let count = self.start.len();
        let starts = (self.landscape.free_probes / ASCENT).min(4 * count.saturating_sub(2));
        let mut generator = Xoshiro256PlusPlus::seed_from_u64(0);
        for _ in 0..starts * 4 / count.max(4) {
            let mut best: Option<Sample> = None;
            for _ in 0..TOURNAMENT {
                let place = |index: usize| match self.landscape.roles[index] {
                    Role::Scale { power, .. } => {
                        self.start[index] + power * generator.random_range(-3.0..1.5)
                    }
                    Role::Shape { .. } => {
                        let (least, most, _) = self.range(index);
                        // The sum of two favours the middle.
                        let [a, b] = [(); 2].map(|()| generator.random_range(least..most));
                        a.midpoint(b)
                    }
                };
                let position: Vec<f64> = (0..count).map(place).collect();
                let sample = self.surface.probe(&position)?;
                best = best
                    .into_iter()
                    .chain(sample)
                    .max_by(|a, b| a.height.total_cmp(&b.height));
            }
            self.found
                .extend(best.map(|best| (best.height, best.position)));
        }
        Ok(())
    }
}

/// The position of `peak`, with what it leaves open or at a bound drawn back towards the `start`.
fn base_position(peak: &Peak, start: &[f64], supports: &[Support]) -> Vec<f64> {
    let place = |index: usize| {
        let (place, start) = (peak.point.position[index], start[index]);
        match (peak.standings[index], supports[index]) {
            (Standing::Interior, _) => place,
            (Standing::Undetermined, Support::Interval { .. }) if !peak.covariance.is_empty() => {
                start
            }
            (_, Support::Positive) => place.clamp(start - NEGLIGIBLE, start + NEGLIGIBLE),
            _ => place.clamp(
                start.min(0.0) - 1.5 * NEGLIGIBLE,
                start.max(0.0) + 1.5 * NEGLIGIBLE,
            ),
        }
    };
    (0..start.len()).map(place).collect()
}

/// What one part of the density gains between two samples, and what the other loses.
fn gain_and_loss(from: &Sample, to: &Sample) -> (f64, f64) {
    let change = to.height - from.height;
    let fit = from.fit.zip(to.fit).map_or(0.0, |(from, to)| to - from);
    (
        fit.max(change - fit).max(0.0),
        -fit.min(change - fit).min(0.0),
    )
}
