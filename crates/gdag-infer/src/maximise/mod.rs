//! Maximisation of a log density that is dear to evaluate, with the curvature at the top.
//!
//! Scoring goes as far as it can. Then a quasi-Newton climb alternates with an independent check
//! of where it stopped. The check measures the curvature, which then either gives the standard
//! errors or shapes the next climb.

mod climb;
mod curvature;
mod score;
mod surface;
mod verify;
mod walk;

use std::fmt;

use basin::{DenseMatrix, MatrixIdentity};

use self::climb::climb;
use self::score::score;
use self::surface::{Failure, Halt, Point, Surface, coordinate, parameters};
use self::verify::{Verdict, verify};
use crate::{LogDensity, Support};

/// The most that a coordinate moves in one step. Longer steps land on the plateaux that surround
/// the maximum wherever a variance is negligible.
const LONGEST_STEP: f64 = 2.0;
/// Differences below this fraction of the log density may be rounding noise.
const RESOLUTION: f64 = 1e-12;
/// A climb aims at this fraction of the tolerance, since it only guesses the curvature and a
/// failed check costs more than a few extra steps.
const MARGIN: f64 = 0.03;
/// The same for scoring, which knows the curvature better.
const SCORING_MARGIN: f64 = 0.3;

/// Settings for finding a local maximum of a [`LogDensity`].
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
    /// The most evaluations to make, by default 2,000. The start is always evaluated.
    pub evaluation_limit: usize,
}

impl Default for Maximiser {
    fn default() -> Self {
        Self {
            tolerance: 1e-6,
            evaluation_limit: 2_000,
        }
    }
}

/// Where a search ended.
#[derive(Clone, Debug)]
pub struct Maximum {
    /// The parameters' values, strictly inside their supports.
    pub values: Vec<f64>,
    /// The log density at those values.
    pub log_density: f64,
    /// Why the search ended.
    pub convergence: Convergence,
    /// What is known of each value. All are undetermined unless the search converged.
    pub standings: Vec<Standing>,
    /// The number of evaluations, those for the curvature included.
    pub evaluations: usize,
    covariance: Vec<Vec<f64>>,
}

/// Why a search ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Convergence {
    /// Neither the measured curvature nor long steps in its flat directions show more to gain.
    Converged,
    /// The point is no maximum, yet no higher one can be evaluated. The density may be unbounded.
    Stalled,
    /// The evaluations ran out.
    EvaluationLimit,
}

/// Where one parameter stands at a maximum.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// Inside its support, with a standard error.
    Interior,
    /// As good as at the lower end of its support, like a variance of zero.
    LowerBound,
    /// As good as at the upper end of its support, which may be infinity.
    UpperBound,
    /// The curvature does not determine it.
    Undetermined,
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
    /// Climbs to a local maximum, given each parameter's support and starting value.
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
        let mut surface = Surface::new(density, &supports, self.evaluation_limit.max(1));
        let start = surface
            .evaluate(&position)
            .map_err(|failure| match failure {
                Failure::Rejected(Some(error)) | Failure::Halted(Halt::Fatal(error)) => {
                    MaximiseError::Density(error)
                }
                _ => MaximiseError::StartNotFinite,
            })?;
        match self.search(&mut surface, start.clone()) {
            Ok(maximum) => Ok(maximum),
            Err(Halt::Fatal(error)) => Err(MaximiseError::Density(error)),
            Err(Halt::Exhausted) => {
                let highest = surface.highest_or(start);
                Ok(Maximum::at(
                    &surface,
                    &highest,
                    Convergence::EvaluationLimit,
                ))
            }
        }
    }

    fn tolerance_at(&self, point: &Point) -> f64 {
        self.tolerance.max(RESOLUTION * point.height.abs())
    }

    fn search<D: LogDensity>(
        &self,
        surface: &mut Surface<'_, D>,
        mut point: Point,
    ) -> Result<Maximum, Halt<D::Error>> {
        let mut basis = DenseMatrix::identity(point.position.len());
        let mut arrived = score(
            surface,
            point.clone(),
            SCORING_MARGIN * self.tolerance_at(&point),
        )?;
        surface.informed = false;
        point = surface.highest_or(point);
        // One idle round proves nothing, since its check may just have found a better basis.
        let mut idle_rounds = 0;
        while idle_rounds < 2 {
            let before = point.height;
            if !std::mem::take(&mut arrived) {
                climb(surface, &point, &basis, MARGIN * self.tolerance)?;
            }
            point = surface.highest_or(point);
            let tolerance = self.tolerance_at(&point);
            match verify(surface, &point, tolerance)? {
                Verdict::Short(better) => basis = better,
                Verdict::Maximum(standings, quadratic) => {
                    let mut maximum = Maximum::at(surface, &point, Convergence::Converged);
                    let (_, jacobians) = parameters(surface.supports, &point.position);
                    maximum.covariance = quadratic.covariance(&jacobians);
                    maximum.standings = standings;
                    return Ok(maximum);
                }
            }
            point = surface.highest_or(point);
            let idle = point.height <= before + MARGIN * tolerance;
            idle_rounds = if idle { idle_rounds + 1 } else { 0 };
        }
        Ok(Maximum::at(surface, &point, Convergence::Stalled))
    }
}

impl Maximum {
    fn at<D>(surface: &Surface<'_, D>, point: &Point, convergence: Convergence) -> Self {
        Self {
            values: parameters(surface.supports, &point.position).0,
            log_density: point.height,
            convergence,
            standings: vec![Standing::Undetermined; point.position.len()],
            evaluations: surface.evaluations,
            covariance: Vec::new(),
        }
    }

    /// An entry of the inverse of the observed information, with any parameter on a bound held
    /// there. `None` unless both parameters are [interior](Standing::Interior).
    pub fn covariance(&self, first: usize, second: usize) -> Option<f64> {
        let interior = |index: usize| self.standings.get(index) == Some(&Standing::Interior);
        (interior(first) && interior(second)).then(|| self.covariance[first][second])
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
        })
    }
}
