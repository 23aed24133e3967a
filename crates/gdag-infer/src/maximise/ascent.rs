//! From one start to a local maximum.
//!
//! Scoring goes as far as it can. Then a quasi-Newton climb alternates with an independent check
//! of where it stopped. The check measures the curvature, which then either gives the standard
//! errors or shapes the next climb.

use basin::{DenseMatrix, MatrixIdentity};

use super::climb::climb;
use super::curvature::Quadratic;
use super::score::score;
use super::surface::{Halt, Point, Surface};
use super::unbounded::follow_rise;
use super::verify::{Verdict, verify};
use super::{Convergence, Maximiser, Standing};

/// Differences below this fraction of the log density may be rounding noise.
const RESOLUTION: f64 = 1e-12;
/// A climb aims at this fraction of the tolerance, since it only guesses the curvature and a
/// failed check costs more than a few extra steps.
const MARGIN: f64 = 0.03;
/// The same for scoring, which knows the curvature better.
const SCORING_MARGIN: f64 = 0.3;
/// A coordinate whose variance by the density's own information is below this needs no check.
const PLAIN: f64 = 0.25;

/// Where an ascent ended.
pub(super) struct Peak {
    pub point: Point,
    pub convergence: Convergence,
    pub standings: Vec<Standing>,
    /// In search coordinates, if it is known.
    pub covariance: Vec<Vec<f64>>,
    /// Unit steps that the covariance leaves out, each with the reason.
    pub open: Vec<(Standing, Vec<f64>)>,
}

impl Peak {
    pub fn unconverged(point: Point, convergence: Convergence) -> Self {
        Self {
            standings: vec![Standing::Undetermined; point.position.len()],
            covariance: Vec::new(),
            open: Vec::new(),
            point,
            convergence,
        }
    }

    fn converged(point: Point, standings: Vec<Standing>, quadratic: &Quadratic) -> Self {
        Self {
            open: quadratic.open_directions(&standings),
            standings,
            covariance: quadratic.covariance(),
            ..Self::unconverged(point, Convergence::Converged)
        }
    }

    /// The peak that scoring arrived at, if its information leaves no doubt of any parameter.
    fn plain(point: &Point) -> Option<Self> {
        let count = point.position.len();
        let quadratic = Quadratic::new(
            point.information.as_ref()?,
            &point.gradient,
            vec![true; count],
        )?;
        let peak = Self::converged(point.clone(), vec![Standing::Interior; count], &quadratic);
        let is_plain = |index| quadratic.determines(index) && peak.covariance[index][index] < PLAIN;
        (0..count).all(is_plain).then_some(peak)
    }
}

impl Maximiser {
    /// Goes on from the surface's highest point to a maximum, and checks it.
    pub(super) fn ascend(&self, surface: &mut Surface<'_>) -> Result<Peak, Halt> {
        watching_for_rises(surface, &|surface, point| self.converge(surface, point))
    }

    /// Goes on until about `gain` seems to be left, and checks nothing.
    pub(super) fn approach(surface: &mut Surface<'_>, gain: f64) -> Result<Peak, Halt> {
        watching_for_rises(surface, &|surface, point| {
            if !score(surface, point.clone(), gain)? {
                let (from, count) = (surface.highest_or(point.clone()), point.position.len());
                surface.informed = false;
                climb(surface, &from, &DenseMatrix::identity(count), gain)?;
            }
            Ok(Peak::unconverged(
                surface.highest_or(point),
                Convergence::Stalled,
            ))
        })
    }

    pub(super) fn tolerance_at(&self, point: &Point) -> f64 {
        self.tolerance.max(RESOLUTION * point.height.abs())
    }

    fn converge(&self, surface: &mut Surface<'_>, mut point: Point) -> Result<Peak, Halt> {
        let mut basis = DenseMatrix::identity(point.position.len());
        let mut arrived = score(
            surface,
            point.clone(),
            SCORING_MARGIN * self.tolerance_at(&point),
        )?;
        surface.informed = false;
        point = surface.highest_or(point);
        if let Some(peak) = Peak::plain(&point).filter(|_| arrived && !self.standard_errors) {
            return Ok(peak);
        }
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
                    return Ok(Peak::converged(point, standings, &quadratic));
                }
            }
            surface.sharpen()?;
            point = surface.highest_or(point);
            let idle = point.height <= before + MARGIN * tolerance;
            idle_rounds = if idle { idle_rounds + 1 } else { 0 };
        }
        Ok(Peak::unconverged(point, Convergence::Stalled))
    }
}

/// Runs an `ascent` from the highest point, and again after each steady rise that proves to end.
fn watching_for_rises(
    surface: &mut Surface<'_>,
    ascent: &dyn Fn(&mut Surface<'_>, Point) -> Result<Peak, Halt>,
) -> Result<Peak, Halt> {
    let highest = |surface: &Surface<'_>| surface.highest.clone().expect("the ascent has begun");
    loop {
        surface.informed = true;
        match ascent(surface, highest(surface)) {
            Err(Halt::SteadyRise) => {}
            outcome => return outcome,
        }
        let direction = surface.steady_rise().expect("a rise halted the ascent");
        (surface.informed, surface.trail) = (true, None);
        if let Some(point) = follow_rise(surface, highest(surface), &direction)? {
            let standing = |&way: &f64| match way {
                0.0 => Standing::Undetermined,
                ..0.0 => Standing::LowerBound,
                _ => Standing::UpperBound,
            };
            return Ok(Peak {
                standings: direction.iter().map(standing).collect(),
                ..Peak::unconverged(point, Convergence::Unbounded)
            });
        }
        surface.trail = Some(Vec::new());
    }
}
