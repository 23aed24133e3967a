//! The log density over search coordinates, in which a unit step is a large one for any parameter.

use basin::DenseMatrix;

use super::unbounded::steady_direction;
use crate::{Landscape, LogDensity, Probe, Support};

/// The first evaluation of an ascent may be off by this much.
const FIRST_SLACK: f64 = 1.0;
/// So may one that is only to tell a fall from a rise.
const PLAIN_SLACK: f64 = 0.01;

/// A place on the surface, with the log density and its gradient there.
#[derive(Clone, Debug)]
pub(super) struct Point {
    pub position: Vec<f64>,
    pub height: f64,
    /// How far a rough evaluation may be off. It is taken off the height, so that luck never
    /// leaves a rough point above a better one.
    pub slack: f64,
    pub gradient: Vec<f64>,
    /// The density's own estimate of its curvature, if it was asked and has one.
    pub information: Option<DenseMatrix>,
}

impl Point {
    /// The position `length` times `direction` away.
    pub fn moved(&self, length: f64, direction: &[f64]) -> Vec<f64> {
        let moves = self.position.iter().zip(direction);
        moves.map(|(start, way)| start + length * way).collect()
    }
}

/// A position with a rough height, as a [probe](LogDensity::probe) finds it.
#[derive(Clone, Debug)]
pub(super) struct Sample {
    pub position: Vec<f64>,
    pub height: f64,
    pub fit: Option<f64>,
}

/// Why there is no height at a position.
pub(super) enum Failure {
    /// The search may try elsewhere.
    Rejected,
    Halted(Halt),
}

/// Why a search must end at once.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Halt {
    Fatal,
    Cancelled,
    Exhausted,
    /// The ground rises as steeply as ever; see [`Surface::steady_rise`].
    SteadyRise,
}

/// A density that keeps its last error to itself, so that the search is compiled only once.
pub(super) struct Muted<'a, D: LogDensity> {
    pub density: &'a mut D,
    pub error: Option<D::Error>,
}

impl<D: LogDensity> Muted<'_, D> {
    fn mute<T>(&mut self, call: impl FnOnce(&mut D) -> Result<T, D::Error>) -> Result<T, Failure> {
        call(self.density).map_err(|error| match self.error.insert(error) {
            error if D::is_cancellation(error) => Failure::Halted(Halt::Cancelled),
            error if D::is_recoverable(error) => Failure::Rejected,
            _ => Failure::Halted(Halt::Fatal),
        })
    }
}

impl<D: LogDensity> LogDensity for Muted<'_, D> {
    type Error = Failure;

    fn evaluate(&mut self, values: &[f64], gradient: &mut [f64]) -> Result<f64, Failure> {
        self.mute(|density| density.evaluate(values, gradient))
    }

    fn evaluate_informed(
        &mut self,
        values: &[f64],
        gradient: &mut [f64],
        information: &mut Vec<f64>,
    ) -> Result<f64, Failure> {
        self.mute(|density| density.evaluate_informed(values, gradient, information))
    }

    fn landscape(&mut self, values: &[f64]) -> Result<Option<Landscape>, Failure> {
        self.mute(|density| density.landscape(values))
    }

    fn probe(&mut self, values: &mut [f64]) -> Result<Probe, Failure> {
        self.mute(|density| density.probe(values))
    }

    fn loosen(&mut self, error: f64) {
        self.density.loosen(error);
    }

    fn was_rough(&self) -> bool {
        self.density.was_rough()
    }

    fn least_difference(&self) -> f64 {
        self.density.least_difference()
    }

    fn is_recoverable(failure: &Failure) -> bool {
        matches!(failure, Failure::Rejected)
    }
}

/// Counts the evaluations, and remembers the way up of the current ascent.
pub(super) struct Surface<'a> {
    pub density: &'a mut dyn LogDensity<Error = Failure>,
    pub supports: &'a [Support],
    limit: usize,
    pub evaluations: usize,
    /// The most evaluations of one ascent, and those of the current one.
    pub ascent_limit: usize,
    ascended: usize,
    /// Whether to ask the density for its information.
    pub informed: bool,
    /// The highest point so far.
    pub highest: Option<Point>,
    /// Earlier highest points, without their information. `None` while a rise is not to halt.
    pub trail: Option<Vec<Point>>,
}

impl<'a> Surface<'a> {
    pub fn new(
        density: &'a mut dyn LogDensity<Error = Failure>,
        supports: &'a [Support],
        limit: usize,
    ) -> Self {
        Self {
            density,
            supports,
            limit,
            evaluations: 0,
            ascent_limit: usize::MAX,
            ascended: 0,
            informed: true,
            highest: None,
            trail: None,
        }
    }

    /// Forgets the last ascent, and begins another at `position`.
    pub fn begin(&mut self, position: &[f64]) -> Result<Point, Failure> {
        (self.informed, self.highest, self.trail) = (true, None, Some(Vec::new()));
        self.ascended = 0;
        self.evaluate_within(position, FIRST_SLACK)
    }

    pub fn evaluate(&mut self, position: &[f64]) -> Result<Point, Failure> {
        self.evaluate_within(position, 0.0)
    }

    /// An evaluation that may be off by `slack`.
    pub fn evaluate_within(&mut self, position: &[f64], slack: f64) -> Result<Point, Failure> {
        self.ascended += 1;
        if self.ascended > self.ascent_limit {
            return Err(Failure::Halted(Halt::Exhausted));
        }
        let (values, jacobians) = self.admit(position)?;
        self.density.loosen(slack);
        let (count, mut information) = (values.len(), Vec::new());
        let mut gradient = vec![0.0; count];
        let height = match self.informed {
            true => (self.density).evaluate_informed(&values, &mut gradient, &mut information)?,
            false => self.density.evaluate(&values, &mut gradient)?,
        };
        let slack = slack * f64::from(self.density.was_rough());
        let height = height - slack;
        for (slope, jacobian) in gradient.iter_mut().zip(&jacobians) {
            *slope *= jacobian;
        }
        if !(height.is_finite() && gradient.iter().all(|slope| slope.is_finite())) {
            return Err(Failure::Rejected);
        }
        let entry = |i: usize, j: usize| jacobians[i] * information[i * count + j] * jacobians[j];
        let point = Point {
            position: position.to_vec(),
            height,
            slack,
            gradient,
            information: (!information.is_empty())
                .then(|| DenseMatrix::from_fn(count, count, entry)),
        };
        if self.highest.as_ref().is_none_or(|old| height > old.height) {
            if let (Some(old), Some(trail)) = (self.highest.replace(point.clone()), &mut self.trail)
            {
                trail.push(Point {
                    information: None,
                    ..old
                });
            }
            if self.steady_rise().is_some() {
                return Err(Failure::Halted(Halt::SteadyRise));
            }
        }
        Ok(point)
    }

    /// A direction in which the ascent has come a long way, with no change in the slope.
    pub fn steady_rise(&self) -> Option<Vec<f64>> {
        steady_direction(self.trail.as_ref()?, self.highest.as_ref()?)
    }

    /// A rough look at `position`, or at somewhere higher, unless it is rejected.
    pub fn probe(&mut self, position: &[f64]) -> Result<Option<Sample>, Halt> {
        let probed = self.admit(position).and_then(|(mut values, _)| {
            let Probe { log_density, fit } = self.density.probe(&mut values)?;
            let moved = self.supports.iter().zip(values);
            Ok(Sample {
                position: moved
                    .map(|(&support, value)| coordinate(support, value))
                    .collect(),
                height: log_density,
                fit,
            })
        });
        Ok(unless_rejected(probed)?.filter(|sample| sample.height.is_finite()))
    }

    pub fn landscape(&mut self, position: &[f64]) -> Result<Option<Landscape>, Halt> {
        let (values, _) = parameters(self.supports, position);
        Ok(unless_rejected(self.density.landscape(&values))?.flatten())
    }

    /// Counts an evaluation, and gives the [`parameters`] for it.
    fn admit(&mut self, position: &[f64]) -> Result<(Vec<f64>, Vec<f64>), Failure> {
        let (values, jacobians) = parameters(self.supports, position);
        // Far enough out a value rounds to its bound, where the search could not get back.
        let mut supported = self.supports.iter().zip(&values);
        if !supported.all(|(&support, &value)| coordinate(support, value).is_finite()) {
            return Err(Failure::Rejected);
        }
        if self.evaluations >= self.limit {
            return Err(Failure::Halted(Halt::Exhausted));
        }
        self.evaluations += 1;
        Ok((values, jacobians))
    }

    /// The point at `from + length * direction`, unless it is rejected.
    pub fn step(
        &mut self,
        from: &Point,
        length: f64,
        direction: &[f64],
    ) -> Result<Option<Point>, Halt> {
        unless_rejected(self.evaluate(&from.moved(length, direction)))
    }

    /// The same, but only roughly if its height then plainly differs from `level`.
    pub fn step_beside(
        &mut self,
        from: &Point,
        length: f64,
        direction: &[f64],
        level: f64,
    ) -> Result<Option<Point>, Halt> {
        match unless_rejected(self.evaluate_within(&from.moved(length, direction), PLAIN_SLACK))? {
            Some(rough) if (rough.height - level).abs() < 3.0 * rough.slack => {
                self.step(from, length, direction)
            }
            found => Ok(found),
        }
    }

    /// Evaluates the highest point again if it was rough, and returns it.
    pub fn sharpen(&mut self) -> Result<Option<Point>, Halt> {
        let Some(rough) = self.highest.take_if(|highest| highest.slack > 0.0) else {
            return Ok(None);
        };
        let sharp = unless_rejected(self.evaluate(&rough.position));
        self.highest.get_or_insert(rough);
        sharp
    }

    /// The highest point so far, or `point` if that is as high.
    pub fn highest_or(&self, point: Point) -> Point {
        match &self.highest {
            Some(highest) if highest.height > point.height => highest.clone(),
            _ => point,
        }
    }

    /// The direction in which only one coordinate grows.
    pub fn axis(&self, index: usize) -> Vec<f64> {
        let indices = 0..self.supports.len();
        indices.map(|other| f64::from(other == index)).collect()
    }
}

pub(super) fn unless_rejected<T>(outcome: Result<T, Failure>) -> Result<Option<T>, Halt> {
    match outcome {
        Ok(found) => Ok(Some(found)),
        Err(Failure::Rejected) => Ok(None),
        Err(Failure::Halted(halt)) => Err(halt),
    }
}

/// The search coordinate of a value. An unbounded parameter is searched through its inverse
/// hyperbolic sine, so that it too moves by factors when it is large.
pub(super) fn coordinate(support: Support, value: f64) -> f64 {
    match support {
        Support::Real => value.asinh(),
        bounded => bounded.unconstrain(value),
    }
}

/// The parameters' values at a position, and their derivatives in the coordinates.
pub(super) fn parameters(supports: &[Support], position: &[f64]) -> (Vec<f64>, Vec<f64>) {
    let parameter = |(&support, &coordinate): (&Support, &f64)| match support {
        Support::Real => (coordinate.sinh(), coordinate.cosh()),
        bounded => {
            let constrained = bounded.constrain(coordinate);
            (constrained.value, constrained.jacobian)
        }
    };
    supports.iter().zip(position).map(parameter).unzip()
}
