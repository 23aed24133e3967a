//! Follows the ridges that lead away from the modes.
//!
//! The curvature at a mode says nothing of them. Where a field can stand in for the noise, a ridge
//! bends away and runs on to a noise of zero. It may hold a tenth of the posterior, and yet be too
//! thin for any proposal from the mode to hit. Each ridge is the profile of some coordinate.

use super::approximation::LogSum;
use super::ellipsoid::dot;
use super::{Approximation, Ellipsoid, Mode, Priors};
use crate::{LogDensity, MaximiseError, Maximiser, Support};

/// A profile is first looked at this many standard deviations from the mode, where a normal log
/// density has fallen by 6.1.
const REACH: f64 = 3.5;
/// It is followed if it has fallen by less than this there, or bends aside by more than [`BEND`].
const NORMAL_FALL: f64 = 4.5;
/// In log density.
const BEND: f64 = 2.0;
/// The first stride along a ridge in standard deviations, and the growth of each later one.
const STRIDE: f64 = 1.5;
const GROWTH: f64 = 1.3;
const MOST_STRIDES: usize = 10;
/// A mode or a stretch of ridge is left out if its log mass is this far below the largest.
const NEGLIGIBLE: f64 = 7.0;
/// The standard deviation, on a log or logit scale, of the part that looks for what all else missed.
const SCOUT_SD: f64 = 2.0;
const CLIMB: Maximiser = Maximiser {
    ascent_limit: usize::MAX,
    tolerance: 0.05,
    evaluation_limit: 200,
    standard_errors: true,
};

/// The logarithm of the posterior's mass around an ellipsoid, by Laplace's approximation.
type Patch = (f64, Ellipsoid);

impl Priors {
    /// A first approximation of the posterior, from its `modes` and the ridges that leave them.
    /// `scouting` is the share that is spread widely, in case it has more.
    ///
    /// # Errors
    /// If the likelihood fails beyond recovery.
    ///
    /// # Panics
    /// If there is no mode.
    pub fn approximate<D: LogDensity>(
        &self,
        likelihood: &mut D,
        modes: &[Mode],
        scouting: f64,
    ) -> Result<Approximation, D::Error> {
        let floor = LogSum::of(modes.iter().map(Mode::log_mass)) - NEGLIGIBLE;
        let mut patches: Vec<Patch> = Vec::new();
        for mode in modes.iter().filter(|mode| mode.log_mass() > floor) {
            patches.push((mode.log_mass(), mode.ellipsoid.clone()));
            for axis in 0..self.0.len() {
                for sign in [-1.0, 1.0] {
                    let Some(mut ridge) = Ridge::new(self, likelihood, mode, axis, sign) else {
                        continue;
                    };
                    if ridge.is_unusual(mode.log_density)? {
                        ridge.follow(floor, &mut patches)?;
                    }
                }
            }
        }
        let weigh = |(mass, ellipsoid): Patch| ((mass - floor).exp(), ellipsoid);
        let found = Approximation::new(patches.into_iter().map(weigh).collect());
        Ok(
            match self.scout(&modes[0].ellipsoid).filter(|_| scouting > 0.0) {
                Some(scout) => found.blend(Approximation::new(vec![(1.0, scout)]), scouting),
                None => found,
            },
        )
    }

    fn scout(&self, peak: &Ellipsoid) -> Option<Ellipsoid> {
        let variance = |axis: usize| match self.0[axis].support() {
            Support::Real => SCOUT_SD.powi(2) * peak.covariance(axis, axis),
            _ => SCOUT_SD.powi(2),
        };
        Ellipsoid::new(peak.centre().to_vec(), |row, column| {
            peak.covariance(row, column) + f64::from(row == column) * variance(row)
        })
    }
}

/// A walk along the profile of one coordinate. As a [`LogDensity`] it is the section through `here`
/// across that `axis`, in the standard space of `across`.
struct Ridge<'a, D> {
    priors: &'a Priors,
    likelihood: &'a mut D,
    axis: usize,
    here: Vec<f64>,
    /// One standard deviation along the ridge.
    heading: Vec<f64>,
    /// The spread of the other coordinates about the ridge.
    across: Ellipsoid,
}

impl<'a, D: LogDensity> Ridge<'a, D> {
    fn new(
        priors: &'a Priors,
        likelihood: &'a mut D,
        mode: &Mode,
        axis: usize,
        sign: f64,
    ) -> Option<Self> {
        let peak = &mode.ellipsoid;
        let sd = sign * peak.covariance(axis, axis).sqrt();
        let heading =
            Vec::from_iter((0..peak.dimension()).map(|row| peak.covariance(row, axis) / sd));
        let across = Ellipsoid::new(vec![0.0; peak.dimension() - 1], |row, column| {
            let [row, column] = [row, column].map(|other| other + usize::from(other >= axis));
            peak.covariance(row, column) - heading[row] * heading[column]
        })?;
        Some(Self {
            priors,
            likelihood,
            axis,
            here: peak.centre().to_vec(),
            heading,
            across,
        })
    }

    /// Whether the profile differs from a normal one with this `peak`, judged by one gradient.
    fn is_unusual(&mut self, peak: f64) -> Result<bool, D::Error> {
        let (origin, mut gradient) = (self.across.centre().to_vec(), self.across.centre().to_vec());
        let far = self.ahead(REACH);
        let mode = std::mem::replace(&mut self.here, far);
        let outcome = self.evaluate(&origin, &mut gradient);
        self.here = mode;
        let bend = dot(&gradient, &gradient) / 2.0;
        match outcome {
            Ok(height) => Ok(height + bend > peak - NORMAL_FALL
                || height.is_finite() && bend > BEND && height + bend > peak - 2.0 * NEGLIGIBLE),
            Err(error) if D::is_recoverable(&error) => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// Leaves a patch after each stride, until their log mass is down to the `floor`.
    fn follow(&mut self, floor: f64, patches: &mut Vec<Patch>) -> Result<(), D::Error> {
        for stride in (0..MOST_STRIDES).map(|count| STRIDE * GROWTH.powi(count as i32)) {
            let last = self.here.clone();
            self.here = self.ahead(stride);
            let Some(height) = self.climb()? else { break };
            let moves = self.here.iter().zip(&last);
            self.heading = moves.map(|(new, old)| (new - old) / stride).collect();
            let Some(ellipsoid) = self.patch(stride) else {
                break;
            };
            let mass = height + ellipsoid.log_volume();
            if mass < floor {
                break;
            }
            patches.push((mass, ellipsoid));
        }
        Ok(())
    }

    /// Moves to the top of the section and takes its shape. Returns the height there.
    fn climb(&mut self) -> Result<Option<f64>, D::Error> {
        let count = self.across.dimension();
        let top = match CLIMB.maximise(self, &vec![(Support::Real, 0.0); count]) {
            Ok(top) => top,
            Err(MaximiseError::Density(error)) if !D::is_recoverable(&error) => return Err(error),
            Err(_) => return Ok(None),
        };
        self.here = self.position(&top.values);
        // With L for the old shape and C for the covariance in its standard space, this is L C L'.
        let column = |index| {
            (0..count)
                .map(|row| top.covariance(row, index))
                .collect::<Option<Vec<f64>>>()
        };
        let placed = |index| column(index).map(|column| self.across.place(&column));
        if let Some(halves) = (0..count).map(placed).collect::<Option<Vec<_>>>() {
            let row = |index: usize| {
                self.across
                    .place(&Vec::from_iter(halves.iter().map(|half| half[index])))
            };
            let rows: Vec<Vec<f64>> = (0..count).map(row).collect();
            let shape = Ellipsoid::new(vec![0.0; count], |row, column| rows[row][column]);
            self.across = shape.unwrap_or_else(|| self.across.clone());
        }
        Ok(Some(top.log_density))
    }

    /// The ellipsoid that covers the last `stride`.
    fn patch(&self, stride: f64) -> Option<Ellipsoid> {
        let other =
            |index: usize| (index != self.axis).then(|| index - usize::from(index > self.axis));
        Ellipsoid::new(self.here.clone(), |row, column| {
            let pair = other(row).zip(other(column));
            pair.map_or(0.0, |(row, column)| self.across.covariance(row, column))
                + (stride / 2.0).powi(2) * self.heading[row] * self.heading[column]
        })
    }

    fn ahead(&self, distance: f64) -> Vec<f64> {
        let pairs = self.here.iter().zip(&self.heading);
        pairs
            .map(|(here, heading)| here + distance * heading)
            .collect()
    }

    fn position(&self, standard: &[f64]) -> Vec<f64> {
        let mut offsets = self.across.place(standard);
        offsets.insert(self.axis, 0.0);
        offsets.iter().zip(&self.here).map(|(a, b)| a + b).collect()
    }
}

impl<D: LogDensity> LogDensity for Ridge<'_, D> {
    type Error = D::Error;

    fn evaluate(&mut self, standard: &[f64], gradient: &mut [f64]) -> Result<f64, D::Error> {
        let (position, mut slopes) = (self.position(standard), vec![0.0; self.here.len()]);
        let height = self
            .priors
            .posterior(self.likelihood, &position, &mut slopes)?;
        slopes.remove(self.axis);
        self.across.pull_back(&mut slopes);
        gradient.copy_from_slice(&slopes);
        Ok(height)
    }

    fn is_recoverable(error: &D::Error) -> bool {
        D::is_recoverable(error)
    }
}
