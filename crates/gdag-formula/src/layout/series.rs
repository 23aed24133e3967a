//! Series in time, and their values between, before and after the observed steps.

use std::f64::consts::PI;
use std::sync::Arc;

use gdag::components::{Extension, Process};
use gdag::{Model, Parameter};

use super::means::{Means, Over, last_steps};
use super::spacing::median_gap;
use super::{Dimension, Grid, Layout, Marginal, Number, Placed, Site, Tuning, only, whole};
use crate::formula::{Dynamics, Syntax};
use crate::frame::Factor;
use crate::{Error, Frame, Result};

/// A forecast by recursion goes at most so many steps.
const FURTHEST: i64 = 10_000_000;

const AR1: Dynamics = Dynamics::Autoregression { order: 1 };

#[derive(Clone, Debug)]
pub(crate) struct Series {
    grid: Arc<Grid>,
    dynamics: Dynamics,
    /// An autoregression's partial autocorrelations.
    partials: Vec<Parameter>,
    /// Those that have a value. Only `ar1` can pass over any.
    steps: Vec<i64>,
}

impl Series {
    /// `indices` are those of the rows among the grid's steps.
    pub fn place(
        grid: Grid,
        indices: &[u32],
        dynamics: Dynamics,
        partials: Vec<Parameter>,
    ) -> Result<Placed> {
        if dynamics != AR1 {
            grid.check_filled()?;
        }
        let steps = Vec::from_iter(indices.iter().map(|&index| grid.steps[index as usize]));
        let empty = Self {
            grid: grid.into(),
            dynamics,
            partials,
            steps: Vec::new(),
        };
        let (series, offsets) = empty.holding(&steps);
        Ok((series, offsets.into()))
    }

    /// The same, where each row is the mean from its own step `until` another.
    pub fn place_periods(
        grid: Grid,
        until: &Syntax,
        dynamics: Dynamics,
        partials: Vec<Parameter>,
        frame: &Frame,
    ) -> Result<Placed> {
        let last = last_steps(&grid, until, frame)?
            .into_iter()
            .fold(0.0, f64::max);
        if last > FURTHEST as f64 {
            return Err(until.error(format!(
                "the periods span {last} steps; correct any stray value, or set a coarser `step =`"
            )));
        }
        let (grid, steps) = (Arc::new(grid), (0..=last as i64).collect());
        let series = Self {
            grid: grid.clone(),
            dynamics,
            partials,
            steps,
        };
        Means::place(Arc::new(series), until, Over::Periods(grid), frame)
    }

    /// The shortest series that has these `steps`, and the offset of each.
    fn holding(&self, steps: &[i64]) -> (Arc<dyn Layout>, Vec<u32>) {
        let mut held = steps.to_vec();
        held.sort_unstable();
        held.dedup();
        if self.dynamics != AR1 {
            let least = held[0] + self.dynamics.memory() as i64 - 1;
            held = (held[0]..=held[held.len() - 1].max(least)).collect();
        }
        let offset = |step: &i64| held.partition_point(|own| own < step) as u32;
        let offsets = steps.iter().map(offset).collect();
        let series = Self {
            grid: self.grid.clone(),
            dynamics: self.dynamics,
            partials: self.partials.clone(),
            steps: held,
        };
        (Arc::new(series), offsets)
    }

    fn regular(&self, len: usize, model: &mut Model, number: Number<'_>) -> Result<Process> {
        Ok(match self.dynamics {
            Dynamics::Autoregression { .. } => {
                let partials = Vec::from_iter(self.partials.iter().copied().map(number));
                Process::autoregression(model, len, &partials)
            }
            Dynamics::RandomWalk { order } => Process::random_walk(len, order),
            Dynamics::Seasonal { period } => Process::seasonal(len, period)?,
        })
    }

    /// The held values on either side of `step`, with their distances from it.
    fn around(&self, step: f64) -> [Option<(usize, f64)>; 2] {
        let next = self.steps.partition_point(|&own| (own as f64) < step);
        let side = |at: usize| Some((at, (*self.steps.get(at)? as f64 - step).abs()));
        [next.checked_sub(1).and_then(side), side(next)]
    }

    /// A Brownian bridge, or a walk on from one end.
    fn bridge(&self, step: f64) -> Extension {
        let (weights, variance) = match self.around(step) {
            [Some((i, a)), Some((j, b))] => {
                (vec![(i, b / (a + b)), (j, a / (a + b))], a * b / (a + b))
            }
            [side, other] => side
                .or(other)
                .map_or_else(Default::default, |(i, a)| (only(i), a)),
        };
        Extension { weights, variance }
    }

    /// The same for a stationary series. With the correlations `a` and `b` of the two sides, one has
    /// the weight `a (1 − b²) / (1 − a²b²)`, and the variance left is `(1 − a²)(1 − b²) / (1 − a²b²)`.
    ///
    /// A negative correlation makes a wave, `|ρ|ᵗ cos πt`, whose other phase no whole step shows.
    fn stationary_bridge(&self, step: f64, rho: f64) -> Extension {
        let sides = self.around(step);
        let [a, b] = sides.map(|side| side.map_or(0.0, |(_, distance)| rho.abs().powf(distance)));
        let left = |correlation: f64| (1.0 - correlation) * (1.0 + correlation);
        let wave = |distance: f64| {
            if rho < 0.0 {
                (PI * (distance % 2.0)).cos()
            } else {
                1.0
            }
        };
        let weight = |(side, weight): (Option<(usize, f64)>, f64)| {
            side.map(|(offset, distance)| (offset, wave(distance) * weight / left(a * b)))
        };
        let weights = sides.into_iter().zip([a * left(b), b * left(a)]);
        let shown = wave(step).powi(2);
        Extension {
            weights: weights.filter_map(weight).collect(),
            variance: (1.0 - shown) + shown * left(a) * left(b) / left(a * b),
        }
    }

    /// Each of these series has the same law backwards, so the past is a forecast too.
    fn forecasts(&self, sites: &[Site], values: &[f64]) -> Result<Vec<Option<Extension>>> {
        let (len, memory) = (self.steps.len(), self.dynamics.memory());
        let horizon = |&[step, ..]: &Site| {
            let step = whole(step)?;
            let ahead = step.saturating_sub(self.steps[len - 1]);
            Some(ahead.max(self.steps[0].saturating_sub(step))).filter(|&own| own <= FURTHEST)
        };
        let offsets = sites
            .iter()
            .filter_map(horizon)
            .map(|own| memory + own as usize);
        let mut model = Model::new();
        let shortest = self.regular(memory + 1, &mut model, &|own| values[own.index()].into())?;
        let mut found = shortest
            .forecast(&model, &Vec::from_iter(offsets))?
            .into_iter();
        let forecast = |site: &Site| {
            let mut extension = horizon(site).and_then(|_| found.next())?;
            for (offset, _) in &mut extension.weights {
                let back = memory - *offset;
                *offset = if site[0] < self.steps[0] as f64 {
                    back
                } else {
                    len - 1 - back
                };
            }
            Some(extension)
        };
        Ok(sites.iter().map(forecast).collect())
    }
}

/// A stationary series with the correlation `rho`, or else a walk, at any ascending `steps`.
fn irregular(steps: &[f64], rho: Option<f64>) -> Result<Process> {
    let mut entries = vec![(0, 0, 1.0)];
    for (later, pair) in (1..).zip(steps.windows(2)) {
        let gap = pair[1] - pair[0];
        let weight = rho.map_or(1.0, |rho| rho.powf(gap));
        if weight.is_nan() {
            let problem =
                "a series with a negative correlation has no joint draws between its steps";
            return Err(Error::Data(problem.into()));
        }
        let precision = rho
            .map_or(gap, |_| (1.0 - weight) * (1.0 + weight))
            .max(1e-7)
            .recip();
        entries.push((later, later, precision));
        entries.push((later, later - 1, -weight * precision));
        entries.push((later - 1, later - 1, weight * weight * precision));
    }
    Ok(Process::from_precision(steps.len(), entries)?)
}

impl Layout for Series {
    fn len(&self) -> usize {
        self.steps.len()
    }

    fn dimensions(&self) -> Vec<Dimension> {
        let tuning = match self.dynamics {
            Dynamics::Autoregression { .. } => Tuning::Correlation {
                parameter: self.partials[0],
                gap: median_gap(&self.steps),
            },
            Dynamics::RandomWalk { order: 1 } => Tuning::Innovations { share: 0.5 },
            Dynamics::RandomWalk { .. } => Tuning::Innovations { share: 0.05 },
            Dynamics::Seasonal { .. } => Tuning::Innovations { share: 0.1 },
        };
        vec![Dimension {
            coordinates: vec![self.grid.coordinate(self.steps.iter().copied())],
            tuning,
        }]
    }

    fn description(&self) -> String {
        self.grid.description()
    }

    fn process(&self, model: &mut Model, number: Number<'_>) -> Result<Process> {
        match self.dynamics {
            AR1 => Ok(Process::ar1_at(
                model,
                &self.steps,
                number(self.partials[0]),
            )?),
            _ => self.regular(self.len(), model, number),
        }
    }

    fn marginal(&self) -> Marginal {
        match self.dynamics {
            Dynamics::Autoregression { .. } => Marginal::Unit,
            _ => Marginal::Infinite,
        }
    }

    fn sites(&self, frame: &Frame, _: &mut Vec<String>) -> Result<Vec<Site>> {
        let steps = self.grid.locate(frame)?.into_iter();
        Ok(steps.map(|step| [step, 0.0, 0.0]).collect())
    }

    fn weights(&self, &[step, ..]: &Site) -> Option<Vec<(usize, f64)>> {
        self.steps.binary_search(&whole(step)?).ok().map(only)
    }

    fn extend(&self, sites: &[Site], values: &[f64]) -> Result<Vec<Option<Extension>>> {
        let steps = sites.iter().map(|site| site[0]);
        match self.dynamics {
            AR1 => {
                let rho = values[self.partials[0].index()];
                Ok(steps
                    .map(|step| Some(self.stationary_bridge(step, rho)))
                    .collect())
            }
            Dynamics::RandomWalk { order: 1 } => {
                Ok(steps.map(|step| Some(self.bridge(step))).collect())
            }
            _ => self.forecasts(sites, values),
        }
    }

    fn covering(
        &self,
        held: &[usize],
        sites: &[Site],
        model: &mut Model,
        values: &[f64],
    ) -> Result<(Process, Vec<usize>)> {
        let steps = held.iter().map(|&offset| self.steps[offset] as f64);
        let steps = Factor::distinct(&Vec::from_iter(
            steps.chain(sites.iter().map(|site| site[0])),
        ));
        let (first, last) = (steps.levels[0], steps.levels[steps.levels.len() - 1]);
        let rho = self.partials.first().map(|own| values[own.index()]);
        if matches!(self.dynamics, AR1 | Dynamics::RandomWalk { order: 1 }) {
            let offsets = steps.codes.iter().map(|&code| code as usize).collect();
            return Ok((irregular(&steps.levels, rho)?, offsets));
        }
        let process = self.regular((last - first) as usize + 1, model, &|own| {
            values[own.index()].into()
        })?;
        let starts = Vec::from_iter(process.starts().map(|start| start.0));
        let offsets = Vec::from_iter(steps.levels.iter().map(|step| (step - first) as usize));
        Ok((process.pin(starts)?, steps.spread(&offsets, 0)))
    }

    fn reach(&self) -> String {
        let column = &self.grid.axis.column;
        format!(
            "`{column}` lies between the data's steps, which a finer `step =` mends, or far beyond them"
        )
    }

    fn part(&self, offsets: &[u32]) -> Option<(Arc<dyn Layout>, Vec<u32>)> {
        let steps = offsets.iter().map(|&offset| self.steps[offset as usize]);
        Some(self.holding(&Vec::from_iter(steps)))
    }
}
