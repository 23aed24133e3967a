//! Quasi-Newton ascent: basin's L-BFGS, with a line search for dear and failing evaluations.
//!
//! L-BFGS rescales itself at every step. Far from the maximum, where the curvature changes by
//! orders of magnitude, that saves about a quarter of the evaluations that dense BFGS needs.

use std::cell::RefCell;

use basin::{
    CostFunction, DenseMatrix, Dot, Executor, FirstOrderState, Gradient, Lbfgs, LineSearch,
    LineSearchBounds, LineSearchContext, LineSearchResult, MatTransposeVec, MatVec, MoreThuente,
    NormInfinity,
};

use super::LONGEST_STEP;
use super::surface::{Failure, Halt, Point, Surface};

/// How often a line search shortens its reach, to a quarter, after a rejected point.
const RETREATS: usize = 10;
/// The number of past steps that shape the next one.
const MEMORY: usize = 30;

/// Climbs from `start` until a step promises less than `gain`, or none can be found.
///
/// Steps are combinations of the columns of `basis`, which should each be about a standard error
/// long. The surface remembers where the climb ended.
pub(super) fn climb(
    surface: &mut Surface<'_>,
    start: &Point,
    basis: &DenseMatrix,
    gain: f64,
) -> Result<(), Halt> {
    let climb = Climb {
        surface: RefCell::new(surface),
        start,
        basis,
        gain,
    };
    let solver = Lbfgs::with_line_search(GuardedSearch(&climb)).with_m_capacity(MEMORY);
    let origin = FirstOrderState::new(vec![0.0; basis.ncols()]);
    match Executor::new(Cost(&climb), solver, origin)
        .max_iter(u64::MAX)
        .run()
    {
        Err(Failure::Halted(halt)) => Err(halt),
        Ok(_) | Err(Failure::Rejected) => Ok(()),
    }
}

struct Climb<'a, 'b> {
    surface: RefCell<&'a mut Surface<'b>>,
    start: &'a Point,
    basis: &'a DenseMatrix,
    gain: f64,
}

impl Climb<'_, '_> {
    /// Whether `step` is too long in a coordinate that has nothing left to give. L-BFGS keeps
    /// pushing a variance that is already negligible, which would leave no step for the others.
    fn drifts(&self, step: &[f64]) -> bool {
        let here = self.surface.borrow().highest_or(self.start.clone());
        let mut moves = step.iter().zip(&here.gradient);
        moves.any(|(way, slope)| way.abs() > LONGEST_STEP && slope.abs() < self.gain)
    }
}

/// The surface upside down, since basin minimises, at offsets from the start in the basis.
struct Cost<'c, 'a, 'b>(&'c Climb<'a, 'b>);

impl CostFunction for Cost<'_, '_, '_> {
    type Param = Vec<f64>;
    type Output = f64;
    type Error = Failure;

    fn cost(&self, offset: &Vec<f64>) -> Result<f64, Self::Error> {
        Ok(self.cost_and_gradient(offset)?.0)
    }
}

impl Gradient for Cost<'_, '_, '_> {
    type Gradient = Vec<f64>;

    fn gradient(&self, offset: &Vec<f64>) -> Result<Vec<f64>, Self::Error> {
        Ok(self.cost_and_gradient(offset)?.1)
    }

    fn cost_and_gradient(&self, offset: &Vec<f64>) -> Result<(f64, Vec<f64>), Self::Error> {
        let Climb {
            surface,
            start,
            basis,
            ..
        } = self.0;
        let point = if offset.norm_infinity() == 0.0 {
            Point::clone(start)
        } else {
            let position = start.moved(1.0, &basis.matvec(offset));
            surface.borrow_mut().evaluate(&position)?
        };
        let downhill: Vec<f64> = point.gradient.iter().map(|slope| -slope).collect();
        Ok((-point.height, basis.mat_transpose_vec(&downhill)))
    }
}

/// Moré and Thuente's search, kept to modest steps and away from rejected points: its cubic
/// interpolation cannot digest an infinite cost.
struct GuardedSearch<'c, 'a, 'b>(&'c Climb<'a, 'b>);

impl<Problem> LineSearch<Problem, Vec<f64>> for GuardedSearch<'_, '_, '_>
where
    Problem: Gradient<Param = Vec<f64>, Output = f64, Gradient = Vec<f64>, Error = Failure>,
{
    type Error = Failure;

    fn search(
        &mut self,
        context: &mut LineSearchContext<'_, Problem, Vec<f64>>,
    ) -> Result<LineSearchResult<Vec<f64>>, Self::Error> {
        let promised = -0.5 * context.gradient().dot(context.direction());
        let step = self.0.basis.matvec(context.direction());
        let mut reach = LONGEST_STEP / step.norm_infinity();
        if !(promised > self.0.gain && reach.is_normal()) || self.0.drifts(&step) {
            return Ok(LineSearchResult::Failed);
        }
        let mut search = MoreThuente::new().maxfev(10);
        for _ in 0..RETREATS {
            let first = reach.min(1.0);
            let bounds = LineSearchBounds::new(first, reach);
            match context.with_restricted_bounds(bounds, |context| search.search(context)) {
                Err(Failure::Rejected) => reach = first / 4.0,
                // Rounding noise can make the search settle for a step that gains nothing.
                Ok(LineSearchResult::Accepted { cost, .. }) if cost >= context.cost() => break,
                outcome => return outcome,
            }
        }
        Ok(LineSearchResult::Failed)
    }
}
