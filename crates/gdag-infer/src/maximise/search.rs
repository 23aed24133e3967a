//! The search for the highest maximum: ascents from the start, and from what surveys find.

use super::ascent::Peak;
use super::surface::{Halt, Point, Sample, Surface, parameters, unless_rejected};
use super::survey::Survey;
use super::{Convergence, LowerMaximum, Maximiser, Maximum, Standing};

/// A maximum that is lower by less than this is worth a user's notice.
pub(super) const NEARLY_AS_HIGH: f64 = 2.0;
/// An ascent from a probe first goes only until this much seems to be left.
const ROUGH_GAIN: f64 = 1e-3;
/// Maxima that differ by less than this in height count as one.
const SAME_HEIGHT: f64 = 2e-3;
/// However dear they are, so many evaluations may go to ascents from the starts of one survey.
const LEAST_ALLOWANCE: usize = 120;
/// Each new highest maximum gets a survey of its own, up to so many.
const SURVEYS: usize = 4;

impl Maximiser {
    /// `None` if the density fails at the `start`, or later beyond recovery.
    pub(super) fn search(&self, surface: &mut Surface<'_>, start: &[f64]) -> Option<Maximum> {
        surface.begin(start).ok()?;
        let mut peaks = Vec::new();
        if let Err(halt) = self.find_peaks(surface, start, &mut peaks) {
            let convergence = match halt {
                Halt::Cancelled => Convergence::Cancelled,
                Halt::Exhausted => Convergence::EvaluationLimit,
                _ => return None,
            };
            if let Some(point) = surface.highest.take() {
                self.record(&mut peaks, Peak::unconverged(point, convergence));
            }
            if halt == Halt::Cancelled {
                peaks[0] = Peak::unconverged(peaks[0].point.clone(), convergence);
            }
        }
        Some(self.summarise(surface, peaks))
    }

    /// Fills `peaks`, highest first.
    fn find_peaks(
        &self,
        surface: &mut Surface<'_>,
        start: &[f64],
        peaks: &mut Vec<Peak>,
    ) -> Result<(), Halt> {
        peaks.push(self.ascend(surface)?);
        let ascent = surface.evaluations;
        for round in 0..SURVEYS {
            let is_unbounded = |peaks: &[Peak]| peaks[0].convergence == Convergence::Unbounded;
            if start.is_empty() || is_unbounded(peaks) {
                break;
            }
            let before = peaks[0].point.height;
            let prospects = Survey::run(surface, &peaks[0], start, round == 0)?;
            let limit = surface.evaluations + prospects.free_evaluations.max(LEAST_ALLOWANCE);
            for Sample {
                position, height, ..
            } in prospects.starts
            {
                // Another ascent may well take half of what the first did, with its check.
                let is_affordable = surface.evaluations + ascent / 2 < limit;
                if (is_affordable || height > peaks[0].point.height) && !is_unbounded(peaks) {
                    self.try_start(surface, &position, peaks)?;
                }
            }
            if peaks[0].point.height < before + self.same_height(&peaks[0].point) {
                break;
            }
        }
        Ok(())
    }

    /// Ascends from `position`, with care only if that leads somewhere new and high.
    fn try_start(
        &self,
        surface: &mut Surface<'_>,
        position: &[f64],
        peaks: &mut Vec<Peak>,
    ) -> Result<(), Halt> {
        if unless_rejected(surface.begin(position))?.is_none() {
            return Ok(());
        }
        let gain = ROUGH_GAIN.max(self.tolerance);
        let mut peak = Self::approach(surface, gain)?;
        if peak.convergence != Convergence::Unbounded {
            if peaks
                .iter()
                .any(|known| known.is_just_above(&peak.point, gain))
            {
                return Ok(());
            }
            if peak.point.height > peaks[0].point.height - NEARLY_AS_HIGH {
                peak = self.ascend(surface)?;
            }
        }
        self.record(peaks, peak);
        Ok(())
    }

    fn same_height(&self, point: &Point) -> f64 {
        SAME_HEIGHT.max(4.0 * self.tolerance_at(point))
    }

    /// Puts `peak` in its place among the `peaks`. Of two at one height, the surer is kept.
    fn record(&self, peaks: &mut Vec<Peak>, peak: Peak) {
        let rank = |peak: &Peak| match peak.convergence {
            Convergence::Unbounded => f64::INFINITY,
            _ => peak.point.height,
        };
        let is_sure = |peak: &Peak| peak.convergence == Convergence::Converged;
        let (same, tolerance) = (
            self.same_height(&peak.point),
            self.tolerance_at(&peak.point),
        );
        match peaks
            .iter_mut()
            .find(|known| (rank(known) - rank(&peak)).abs() < same)
        {
            None => peaks.push(peak),
            Some(known) if is_sure(known) != is_sure(&peak) => {
                if is_sure(&peak) {
                    *known = peak;
                }
            }
            Some(known) if rank(&peak) > rank(known) + 10.0 * tolerance => *known = peak,
            Some(_) => {}
        }
        peaks.sort_by(|a, b| rank(b).total_cmp(&rank(a)));
    }

    fn summarise(&self, surface: &Surface<'_>, mut peaks: Vec<Peak>) -> Maximum {
        let Peak {
            point,
            convergence,
            standings,
            mut covariance,
            mut open,
        } = peaks.remove(0);
        let (values, jacobians) = parameters(surface.supports, &point.position);
        for (row, outer) in covariance.iter_mut().zip(&jacobians) {
            for (entry, inner) in row.iter_mut().zip(&jacobians) {
                *entry *= outer * inner;
            }
        }
        for (_, direction) in &mut open {
            direction
                .iter_mut()
                .zip(&jacobians)
                .for_each(|(way, jacobian)| *way *= jacobian);
        }
        if !self.standard_errors {
            covariance.clear();
        }
        let lower = |peak: &Peak| {
            let lower = LowerMaximum {
                values: parameters(surface.supports, &peak.point.position).0,
                shortfall: point.height - peak.point.height,
            };
            // Where a term vanishes its shape is free, and some other shape leads up from there.
            let is_distinct = !peak.standings.contains(&Standing::Undetermined);
            let is_lower = convergence == Convergence::Converged;
            (is_lower && (is_distinct || !lower.is_nearly_as_high())).then_some(lower)
        };
        Maximum {
            lower_maxima: peaks.iter().filter_map(lower).collect(),
            log_density: point.height,
            evaluations: surface.evaluations,
            values,
            convergence,
            standings,
            covariance,
            open,
        }
    }
}

impl Peak {
    /// Whether an ascent that stopped at `point`, with about `gain` left, was on its way here.
    fn is_just_above(&self, point: &Point, gain: f64) -> bool {
        let is_near = |index: usize| {
            let distance = point.position[index] - self.point.position[index];
            self.standings[index] != Standing::Interior
                || distance.powi(2) < self.covariance[index][index]
        };
        (-gain..20.0 * gain).contains(&(self.point.height - point.height))
            && (0..point.position.len()).all(is_near)
    }
}
