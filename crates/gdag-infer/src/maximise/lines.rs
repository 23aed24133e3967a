//! The line of each scale and each shape through the highest maximum so far.
//!
//! A probe that is higher than its neighbours on a line marks another hill, however low on its side
//! the probe may be.

use super::ascent::Peak;
use super::search::NEARLY_AS_HIGH;
use super::surface::{Halt, Sample};
use super::survey::{NEGLIGIBLE, Survey};
use super::{Role, Standing};

/// The furthest that the line of a scale goes.
const FURTHEST: f64 = 24.0;
/// Two explanations compete only if neither takes over half of the variance, which is worth
/// `½ log 2` an observation. A line that has lost more than that leads to no rival.
const HOPELESS: f64 = 0.35;
/// A line that has lost this much is far from any close contest, and lengthens its stride.
const FAR_BELOW: f64 = 20.0;
/// Heights that differ by less than this are level.
const LEVEL: f64 = 5e-3;
/// Samples by their distance along a line from the base.
type Line = Vec<(f64, Sample)>;

impl Survey<'_, '_> {
    pub(super) fn probe_lines(&mut self, peak: &Peak) -> Result<(), Halt> {
        let (roles, is_dear) = (self.landscape.roles.clone(), self.stride > 1.0);
        let is_inside = |index: usize| peak.standings[index] == Standing::Interior;
        let shapes_of = |term: Option<usize>, only_deceptive: bool| {
            let belongs = |&index: &usize| matches!(roles[index], Role::Shape { scale, is_deceptive } if scale == term && (is_deceptive || !only_deceptive));
            Vec::from_iter((0..roles.len()).filter(belongs))
        };
        for index in shapes_of(None, false) {
            self.shape_line(&[index], None, true)?;
        }
        for (index, role) in roles.iter().enumerate() {
            let Role::Scale {
                power,
                is_redundant,
            } = *role
            else {
                continue;
            };
            let is_alive = is_inside(index);
            let dominates = !is_redundant && self.scale_line(index, power, is_alive)?;
            // A product grows rougher or smoother along all its axes at once. If it accounts for
            // most of the variance, the data leave no doubt of any one axis by itself.
            let axes = shapes_of(Some(index), true);
            let is_series = self
                .landscape
                .waves
                .iter()
                .any(|wave| axes.contains(&wave[0]));
            if axes.len() > 1 && !is_series {
                self.shape_line(&axes, Some(index), is_alive)?;
                if is_dear && dominates {
                    continue;
                }
            }
            for shape in shapes_of(Some(index), is_dear && is_alive) {
                self.shape_line(&[shape], Some(index), is_alive)?;
            }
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

    /// Goes both ways from the maximum, past the start, and on until nothing is left to gain.
    /// Returns whether it is hopeless to do without the term.
    fn scale_line(&mut self, index: usize, power: f64, is_inside: bool) -> Result<bool, Halt> {
        let (mut line, origin) = (Line::new(), self.base.position[index]);
        let mut dominates = false;
        for sign in [1.0, -1.0] {
            let to_start = sign * (self.start[index] - origin) / power;
            if !is_inside && to_start < -NEGLIGIBLE / 2.0 && self.stride > 1.0 {
                continue;
            }
            let (mut last, mut last_change) = (self.base.clone(), Change::default());
            let (mut distance, mut failures) = (0.0, 0);
            while distance < to_start.max(0.0) + FURTHEST && failures < 2 {
                distance += self.stride;
                let is_past_start = distance > to_start + 1.5;
                let Some(sample) = self.probe(&[(index, origin + sign * power * distance)])? else {
                    failures += usize::from(is_past_start);
                    continue;
                };
                let change = Change::between(&last, &sample);
                let left = change.left_to_gain(last_change, self.stride);
                let is_spent = left < LEVEL.max(self.shortfall(&sample) - NEARLY_AS_HIGH);
                line.push((sign * distance, sample.clone()));
                (last, last_change) = (sample, change);
                if self.is_hopeless(&last) || is_past_start && is_spent {
                    break;
                }
            }
            dominates = self.is_hopeless(&last);
        }
        self.mark_hills(line);
        Ok(dominates)
    }

    /// Moves `shapes` together through their ranges, with their term's `scale` following the crest.
    fn shape_line(
        &mut self,
        shapes: &[usize],
        scale: Option<usize>,
        is_alive: bool,
    ) -> Result<(), Halt> {
        let mut line = Line::new();
        for sign in [1.0, -1.0] {
            let sizes = if is_alive {
                &self.base.position
            } else {
                self.start
            };
            let mut follower = scale.map(|scale| (scale, sizes[scale]));
            let (mut distance, mut stride) = (0.0, self.stride);
            if !is_alive && sign > 0.0 {
                // A term that has vanished is tried at its own shape too.
                distance = -0.99 * stride;
            }
            loop {
                let before = self.moved(shapes, sign * distance);
                distance += stride;
                let moved = self.moved(shapes, sign * distance);
                let has_moved = |(old, new): (&(usize, f64), &(usize, f64))| {
                    (new.1 - old.1).abs() > 0.3 * self.range(new.0).2 * self.stride
                };
                if !before.iter().zip(&moved).any(has_moved) {
                    break;
                }
                // A smoother term mostly needs to be larger, to keep its small details.
                let likelier = if is_alive { sign } else { -1.0 };
                let moved = moved
                    .into_iter()
                    .chain(self.revived_noise().filter(|_| scale.is_some()))
                    .collect();
                let Some(sample) = self.crest(moved, &mut follower, likelier)? else {
                    // Smoother shapes are only harder to evaluate.
                    if sign > 0.0 && self.stride > 1.0 {
                        break;
                    }
                    continue;
                };
                let is_far = self.shortfall(&sample) > FAR_BELOW;
                let is_hopeless = self.is_hopeless(&sample);
                line.push((sign * distance, sample));
                stride = if is_far {
                    (1.5 * stride).min(4.0)
                } else {
                    self.stride
                };
                if is_hopeless {
                    break;
                }
            }
        }
        self.mark_hills(line);
        Ok(())
    }

    /// The noise at its natural size, if a term has taken most of it over. At another shape the term
    /// would have to give that back.
    fn revived_noise(&self) -> Option<(usize, f64)> {
        let noise = self.landscape.noise?;
        let fall = (self.start[noise] - self.base.position[noise]) / self.power(noise);
        (fall > 1.0).then_some((noise, self.start[noise]))
    }

    /// The `shapes` so far from the base within their ranges. A correlation moves away from zero.
    fn moved(&self, shapes: &[usize], distance: f64) -> Vec<(usize, f64)> {
        let moved = |&index: &usize| {
            let ((least, most, unit), origin) = (self.range(index), self.base.position[index]);
            let is_signed = self.surface.supports[index].bounds().0 < 0.0;
            let sign = if is_signed { origin.signum() } else { 1.0 };
            // The length of the whole step counts, not that of each part.
            let place = origin + sign * distance * unit / (shapes.len() as f64).sqrt();
            (index, place.clamp(least.min(origin), most.max(origin)))
        };
        shapes.iter().map(moved).collect()
    }

    /// The highest of a few probes of a `shape`, over sizes of its term, the `likelier` way first.
    /// The `follower` moves to the nearest size that does about as well, and so stays off the
    /// plateaux, where the next shape's merit could not be seen.
    fn crest(
        &mut self,
        shape: Vec<(usize, f64)>,
        follower: &mut Option<(usize, f64)>,
        likelier: f64,
    ) -> Result<Option<Sample>, Halt> {
        let Some((scale, size)) = follower else {
            return self.probe(&shape);
        };
        let (from, unit) = (*size, 0.8 * self.power(*scale));
        let sized = |steps: f64| [&shape[..], &[(*scale, from + unit * steps)]].concat();
        let Some(first) = self.probe(&sized(0.0))? else {
            return Ok(None);
        };
        let mut tried = vec![(0.0, first)];
        for sign in [likelier, -likelier] {
            let (mut last, mut steps) = (tried[0].1.height, 0.0_f64);
            while steps.abs() < 6.0 {
                steps += sign * (1.0 + (steps.abs() / 2.0).floor());
                let Some(sample) = self.probe(&sized(steps))? else {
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
    fn mark_hills(&mut self, mut line: Line) {
        line.push((0.0, self.base.clone()));
        line.sort_by(|a, b| a.0.total_cmp(&b.0));
        let base = line.partition_point(|(place, _)| *place <= 0.0) - 1;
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
            let between = &line[at.min(base)..=at.max(base)];
            let is_apart = between
                .iter()
                .any(|(_, other)| other.height < sample.height - LEVEL / 5.0);
            if least >= 0.0 && at != base && is_apart && hope > self.base.height - NEARLY_AS_HIGH {
                self.found.push(sample.clone());
            }
        }
    }
}

/// A step along the line of a scale. One part of the density gains by it, and the other loses.
#[derive(Clone, Copy, Default)]
struct Change {
    gain: f64,
    loss: f64,
}

impl Change {
    fn between(from: &Sample, to: &Sample) -> Self {
        let whole = to.height - from.height;
        let fit = from.fit.zip(to.fit).map_or(0.0, |(from, to)| to - from);
        Self {
            gain: fit.max(whole - fit).max(0.0),
            loss: -fit.min(whole - fit).min(0.0),
        }
    }

    /// About the most that further steps can gain, judged from this one and the `last`.
    fn left_to_gain(self, last: Self, stride: f64) -> f64 {
        const NOISE: f64 = 1e-4;
        let (net, last_net) = ((self.gain - self.loss).abs(), (last.gain - last.loss).abs());
        // Gains that fade can return only while the losses still grow.
        if self.gain < 0.7 * last.gain + NOISE
            && self.loss < (1.0 + 0.2 * stride) * last.loss + NOISE
        {
            3.0 * self.gain
        // Once the noise is negligible, the two parts are straight lines that cancel.
        } else if (self.gain - last.gain).abs() < 0.1 * self.gain && net < 0.3 * last_net + NOISE {
            3.0 * net
        } else {
            f64::INFINITY
        }
    }
}
