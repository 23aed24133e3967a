//! The log density over search coordinates, in which a unit step is a large one for any parameter.

use basin::DenseMatrix;

use crate::{LogDensity, Support};

/// A place on the surface, with the log density and its gradient there.
#[derive(Clone, Debug)]
pub(super) struct Point {
    pub position: Vec<f64>,
    pub height: f64,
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

/// Why there is no height at a position.
pub(super) enum Failure<E> {
    /// The search may try elsewhere. Without an error, some number was not finite.
    Rejected(Option<E>),
    Halted(Halt<E>),
}

/// Why a search must end at once.
pub(super) enum Halt<E> {
    Fatal(E),
    Exhausted,
}

/// Counts the evaluations and remembers the highest.
pub(super) struct Surface<'a, D> {
    density: &'a mut D,
    pub supports: &'a [Support],
    limit: usize,
    pub evaluations: usize,
    /// Whether to ask the density for its information.
    pub informed: bool,
    highest: Option<Point>,
}

impl<'a, D: LogDensity> Surface<'a, D> {
    pub fn new(density: &'a mut D, supports: &'a [Support], limit: usize) -> Self {
        Self {
            density,
            supports,
            limit,
            evaluations: 0,
            informed: true,
            highest: None,
        }
    }

    pub fn evaluate(&mut self, position: &[f64]) -> Result<Point, Failure<D::Error>> {
        let (values, jacobians) = parameters(self.supports, position);
        // Far enough out a value rounds to its bound, where the search could not get back.
        let mut supported = self.supports.iter().zip(&values);
        if !supported.all(|(&support, &value)| coordinate(support, value).is_finite()) {
            return Err(Failure::Rejected(None));
        }
        if self.evaluations >= self.limit {
            return Err(Failure::Halted(Halt::Exhausted));
        }
        self.evaluations += 1;
        let (count, mut information) = (values.len(), Vec::new());
        let mut gradient = vec![0.0; count];
        let outcome = match self.informed {
            true => self
                .density
                .evaluate_informed(&values, &mut gradient, &mut information),
            false => self.density.evaluate(&values, &mut gradient),
        };
        let height = match outcome {
            Ok(height) => height,
            Err(error) if D::is_recoverable(&error) => return Err(Failure::Rejected(Some(error))),
            Err(error) => return Err(Failure::Halted(Halt::Fatal(error))),
        };
        for (slope, jacobian) in gradient.iter_mut().zip(&jacobians) {
            *slope *= jacobian;
        }
        if !(height.is_finite() && gradient.iter().all(|slope| slope.is_finite())) {
            return Err(Failure::Rejected(None));
        }
        let entry = |i: usize, j: usize| jacobians[i] * information[i * count + j] * jacobians[j];
        let point = Point {
            position: position.to_vec(),
            height,
            gradient,
            information: (!information.is_empty())
                .then(|| DenseMatrix::from_fn(count, count, entry)),
        };
        if self.highest.as_ref().is_none_or(|old| height > old.height) {
            self.highest = Some(point.clone());
        }
        Ok(point)
    }

    /// The point at `from + length * direction`, unless it is rejected.
    pub fn step(
        &mut self,
        from: &Point,
        length: f64,
        direction: &[f64],
    ) -> Result<Option<Point>, Halt<D::Error>> {
        match self.evaluate(&from.moved(length, direction)) {
            Ok(point) => Ok(Some(point)),
            Err(Failure::Rejected(_)) => Ok(None),
            Err(Failure::Halted(halt)) => Err(halt),
        }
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
