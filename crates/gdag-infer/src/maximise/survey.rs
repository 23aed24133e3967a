//! Probes along the structure of a likelihood, for starts that may lead to a higher maximum.

use std::f64::consts::PI;

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::ascent::Peak;
use super::surface::{Halt, Sample, Surface, coordinate};
use super::{Landscape, Role, Standing};
use crate::Support;

/// A scale at a bound is probed from no further than this from its start, in the logarithm of a
/// standard deviation. Its term is still negligible there, and the arithmetic is not yet hard.
pub(super) const NEGLIGIBLE: f64 = 7.0;
/// An ascent costs about so many probes.
const ASCENT: usize = 50;
/// A scattered start is the highest of so many probes.
const TOURNAMENT: usize = 6;
/// An autoregression of higher order has so many maxima that it gets this many times the probes.
const WAVE_EFFORT: usize = 8;

pub(super) struct Survey<'s, 'a> {
    pub surface: &'s mut Surface<'a>,
    pub landscape: Landscape,
    /// Where the search began, which gives each parameter its natural size.
    pub start: &'s [f64],
    /// The maximum that the lines go through.
    pub base: Sample,
    pub stride: f64,
    /// The starts so far.
    pub found: Vec<Sample>,
}

/// What a survey found.
#[derive(Default)]
pub(super) struct Prospects {
    /// The highest first.
    pub starts: Vec<Sample>,
    /// The evaluations that ascents from them may take unnoticed.
    pub free_evaluations: usize,
}

impl<'s, 'a> Survey<'s, 'a> {
    /// Looks for starts that may lead above `peak`. Only the `first` survey of a search includes
    /// those that do not depend on the peak.
    pub fn run(
        surface: &'s mut Surface<'a>,
        peak: &Peak,
        start: &'s [f64],
        first: bool,
    ) -> Result<Prospects, Halt> {
        let position = base_position(peak, start, surface.supports);
        let Some(landscape) = surface.landscape(&position)? else {
            return Ok(Prospects::default());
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
        if !survey.landscape.waves.is_empty() {
            survey.landscape.free_probes = survey
                .landscape
                .free_probes
                .max(WAVE_EFFORT * survey.landscape.free_probes.min(150));
        }
        if first {
            for wave in survey.landscape.waves.clone() {
                survey.probe_waves(wave)?;
            }
            survey.scatter()?;
        }
        survey.found.sort_by(|a, b| b.height.total_cmp(&a.height));
        Ok(Prospects {
            starts: survey.found,
            free_evaluations: survey.landscape.free_probes,
        })
    }

    pub fn power(&self, index: usize) -> f64 {
        match self.landscape.roles[index] {
            Role::Scale { power, .. } => power,
            Role::Shape { .. } => 1.0,
        }
    }

    /// The least and the greatest coordinate that a shape is tried at, and its unit of distance.
    pub fn range(&self, index: usize) -> (f64, f64, f64) {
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

    /// Looks for the best of the shapes that an autoregression takes near its boundary, where its
    /// `first` and `second` partial correlations have a maximum for each peak of the periodogram.
    fn probe_waves(&mut self, [first, second]: [usize; 2]) -> Result<(), Halt> {
        let Role::Shape {
            scale: Some(scale), ..
        } = self.landscape.roles[first]
        else {
            return Ok(());
        };
        let (observations, free_probes) = (
            self.landscape.observations as f64,
            self.landscape.free_probes,
        );
        let wave = |survey: &mut Self, frequency: f64, damping: f64, share: f64| {
            let (mut position, supports) = (survey.start.to_vec(), survey.surface.supports);
            position[first] = coordinate(supports[first], frequency.cos());
            position[second] = coordinate(supports[second], damping - 1.0);
            position[scale] += survey.power(scale) * share.ln() / 2.0;
            survey.surface.probe(&position)
        };
        // Even frequencies, damped enough to leave no gap, with about the least share of the
        // variance that could show.
        let count = (3 * self.landscape.observations).min(free_probes.max(16));
        let spacing = PI / count as f64;
        let damping = (spacing - 1.0 / observations).max(0.2 / observations);
        let share = (16.0 / (observations * count as f64).sqrt()).min(1.0);
        let mut even = Vec::new();
        for step in 0..count {
            even.extend(wave(self, spacing * (step as f64 + 0.5), damping, share)?);
        }
        self.found.extend(highest_hills(
            &even,
            (free_probes / (2 * ASCENT)).clamp(1, 4),
        ));
        // Slow waves, down to those that are only a trend.
        let (mut slow, mut frequency) = (Vec::new(), spacing);
        while frequency > 0.1 / observations {
            slow.extend(wave(self, frequency, frequency / 10.0, 4.0)?);
            frequency /= 2.0;
        }
        self.found.extend(highest_hills(&slow, 1));
        // No wave at all, but a series so rough that it stands in for the noise.
        let mut rough = self.start.to_vec();
        (rough[first], rough[second]) = (0.0, 0.0);
        rough[scale] += 1.5 * self.power(scale);
        self.found.extend(self.surface.probe(&rough)?);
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
            self.found.extend(best);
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

/// The `most` highest samples of a `line` that are no lower than their neighbours.
fn highest_hills(line: &[Sample], most: usize) -> Vec<Sample> {
    let is_hill = |&at: &usize| {
        let near = &line[at.saturating_sub(1)..line.len().min(at + 2)];
        near.iter().all(|sample| sample.height <= line[at].height)
    };
    let mut hills = Vec::from_iter((0..line.len()).filter(is_hill).map(|at| line[at].clone()));
    hills.sort_by(|a, b| b.height.total_cmp(&a.height));
    hills.truncate(most);
    hills
}
