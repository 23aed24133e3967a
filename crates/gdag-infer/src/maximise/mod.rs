//! Maximisation of a log density that is dear to evaluate, with the curvature at the top.
//!
//! An *ascent* goes from one start to a local maximum. A *survey* then probes the lines along
//! which such densities have other maxima, and more ascents start from what it finds.

mod ascent;
mod climb;
mod curvature;
mod held;
mod landscape;
mod lines;
mod profile;
mod score;
mod search;
mod surface;
mod survey;
mod unbounded;
mod verify;
mod walk;

use std::fmt;

use serde::{Deserialize, Serialize};

use self::surface::{Muted, Surface, coordinate};
use crate::{LogDensity, Support};

pub use self::held::Held;
pub use self::landscape::{Landscape, Probe, Role};

/// The most that a coordinate moves in one step. Longer steps land on the plateaux that surround
/// the maximum wherever a variance is negligible.
const LONGEST_STEP: f64 = 2.0;

/// A function is determined if a large step along a ridge moves it by less than this many of its
/// standard errors.
const UNMOVED: f64 = 0.03;

/// Settings for finding the maximum of a [`LogDensity`].
///
/// # Examples
/// The standard deviation of 50 values with mean square 4:
/// ```
/// use gdag_infer::{LogDensity, Maximiser, Support};
///
/// struct Sample;
///
/// impl LogDensity for Sample {
///     type Error = std::convert::Infallible;
///
///     fn evaluate(&mut self, values: &[f64], gradient: &mut [f64]) -> Result<f64, Self::Error> {
///         let sd = values[0];
///         gradient[0] = -50.0 / sd + 200.0 / sd.powi(3);
///         Ok(-50.0 * sd.ln() - 100.0 / sd.powi(2))
///     }
///
///     fn is_recoverable(_: &Self::Error) -> bool {
///         false
///     }
/// }
///
/// let maximum = Maximiser::default().maximise(&mut Sample, &[(Support::Positive, 1.0)])?;
/// assert!((maximum.values[0] - 2.0).abs() < 1e-3);
/// assert!((maximum.standard_error(0).unwrap() - 0.2).abs() < 1e-3);
/// # Ok::<(), gdag_infer::MaximiseError<std::convert::Infallible>>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Maximiser {
    /// How much log density may be left to gain. The default, `1e-6`, puts the estimates within
    /// about a thousandth of a standard error. It is raised where rounding would hide it.
    pub tolerance: f64,
    /// The most evaluations to make, by default 10,000. The start is always evaluated.
    pub evaluation_limit: usize,
    /// The most that any one ascent may take before the search ends likewise. By default there is no such limit.
    pub ascent_limit: usize,
    /// Whether to measure the curvature even where convergence is plain without it, at an
    /// evaluation for each parameter. The default is to do so.
    pub standard_errors: bool,
}

impl Default for Maximiser {
    fn default() -> Self {
        Self {
            tolerance: 1e-6,
            evaluation_limit: 10_000,
            ascent_limit: usize::MAX,
            standard_errors: true,
        }
    }
}

/// Where a search ended.
// Saved fits hold these fields by name, so a new one needs a default.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Maximum {
    /// The parameters' values, strictly inside their supports.
    pub values: Vec<f64>,
    /// The log density at those values.
    pub log_density: f64,
    /// Why the search ended.
    pub convergence: Convergence,
    /// What is known of each value. Unless the search converged, all are undetermined but those
    /// whose bounds make the density [unbounded](Convergence::Unbounded).
    pub standings: Vec<Standing>,
    /// The number of evaluations, those for the curvature included.
    pub evaluations: usize,
    /// The other local maxima that the search met, highest first.
    pub lower_maxima: Vec<LowerMaximum>,
    covariance: Vec<Vec<f64>>,
    /// Large steps that the covariance leaves out, each with the reason.
    #[serde(default)]
    open: Vec<(Standing, Vec<f64>)>,
}

/// A local maximum that is not the highest.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LowerMaximum {
    /// The parameters' values there.
    pub values: Vec<f64>,
    /// By how much its log density falls short of the highest.
    pub shortfall: f64,
}

impl LowerMaximum {
    /// Whether it is within 2 of the highest, so that a test at 5% could hardly reject it.
    pub fn is_nearly_as_high(&self) -> bool {
        self.shortfall < search::NEARLY_AS_HIGH
    }
}

/// Why a search ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Convergence {
    /// Neither the measured curvature nor long steps in its flat directions show more to gain.
    Converged,
    /// The point is no maximum, yet no higher one can be evaluated.
    Stalled,
    /// The evaluations ran out.
    EvaluationLimit,
    /// The density rises without end towards a bound, so there is no maximum.
    Unbounded,
    /// The search was cancelled.
    Cancelled,
}

/// Where one parameter stands at a maximum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Standing {
    /// Inside its support, with a standard error.
    Interior,
    /// As good as at the lower end of its support, like a variance of zero.
    LowerBound,
    /// As good as at the upper end of its support, which may be infinity.
    UpperBound,
    /// The curvature does not determine it.
    Undetermined,
    /// It was not searched, but held at a given value.
    Held,
}

/// Why there is no [`Maximum`] at all.
#[derive(Debug, thiserror::Error)]
pub enum MaximiseError<E> {
    /// A starting value is not strictly inside its support.
    #[error("parameter {index} must start strictly inside its support")]
    StartOutside {
        /// The parameter's place in the list.
        index: usize,
    },
    /// The density returned a number that is not finite for the starting values.
    #[error("the log density or its gradient is not finite at the starting values")]
    StartNotFinite,
    /// The density failed at the start, or beyond recovery later.
    #[error(transparent)]
    Density(E),
}

impl Maximiser {
    /// Climbs to a local maximum, given each parameter's support and starting value, and then looks
    /// for higher ones in the density's [landscape](LogDensity::landscape).
    ///
    /// Trial points that fail recoverably, or give numbers that are not finite, are avoided.
    /// No Jacobian is added: this is the mode in the parameters as they are written.
    ///
    /// # Errors
    /// If the start cannot be evaluated, or an evaluation fails beyond recovery. A search that
    /// merely fails to converge says so in [`Maximum::convergence`].
    pub fn maximise<D: LogDensity>(
        &self,
        density: &mut D,
        start: &[(Support, f64)],
    ) -> Result<Maximum, MaximiseError<D::Error>> {
        let (supports, position): (Vec<Support>, Vec<f64>) = start
            .iter()
            .map(|&(support, value)| (support, coordinate(support, value)))
            .unzip();
        if let Some(index) = position.iter().position(|place| !place.is_finite()) {
            return Err(MaximiseError::StartOutside { index });
        }
        let mut muted = Muted {
            density,
            error: None,
        };
        let mut surface = Surface::new(&mut muted, &supports, self.evaluation_limit.max(1));
        surface.ascent_limit = self.ascent_limit.max(1);
        self.search(&mut surface, &position).ok_or_else(|| {
            (muted.error).map_or(MaximiseError::StartNotFinite, MaximiseError::Density)
        })
    }
}

impl Maximum {
    /// An entry of the inverse of the observed information, with any parameter on a bound held
    /// there. `None` unless both parameters are [interior](Standing::Interior), and the
    /// curvature was [measured](Maximiser::standard_errors).
    pub fn covariance(&self, first: usize, second: usize) -> Option<f64> {
        let interior = |index: usize| self.standings.get(index) == Some(&Standing::Interior);
        let row = self.covariance.get(first)?;
        (interior(first) && interior(second)).then(|| row[second])
    }

    /// The standard error of a function of the parameters that has this `gradient`, by the delta
    /// method. A function can be determined although some of its parameters are not.
    ///
    /// # Errors
    /// What stands in the way: the function is undetermined, or tied to a parameter on a bound.
    pub fn standard_error_of(&self, gradient: &[f64]) -> Result<f64, Standing> {
        let dot = |other: &[f64]| other.iter().zip(gradient).map(|(a, b)| a * b).sum::<f64>();
        let error = dot(&Vec::from_iter(self.covariance.iter().map(|row| dot(row)))).sqrt();
        let moving = self
            .open
            .iter()
            .filter(|(_, step)| dot(step).abs() > UNMOVED * error);
        let reasons = moving.map(|&(standing, _)| standing);
        match reasons.max_by_key(|&standing| standing == Standing::Undetermined) {
            Some(standing) => Err(standing),
            None if error.is_finite() && !self.covariance.is_empty() => Ok(error),
            None => Err(Standing::Undetermined),
        }
    }

    /// The pseudo-inverse of the observed information, by rows. It is zero for a parameter that is
    /// held or on a bound, and empty unless the curvature was measured at a maximum.
    pub fn pseudo_inverse(&self) -> &[Vec<f64>] {
        &self.covariance
    }

    /// The square root of a parameter's [`covariance`](Self::covariance) with itself.
    pub fn standard_error(&self, index: usize) -> Option<f64> {
        self.covariance(index, index).map(f64::sqrt)
    }
}

impl fmt::Display for Convergence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Converged => "converged",
            Self::Stalled => "stalled short of a maximum",
            Self::EvaluationLimit => "stopped unconverged at the limit",
            Self::Unbounded => "found the likelihood unbounded",
            Self::Cancelled => "cancelled",
        })
    }
}

impl fmt::Display for Standing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Interior => "interior",
            Self::LowerBound => "at its lower bound",
            Self::UpperBound => "at its upper bound",
            Self::Undetermined => "undetermined",
            Self::Held => "held",
        })
    }
}
