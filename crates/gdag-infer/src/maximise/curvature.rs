//! The observed information, by differences of the exact gradient.

use basin::{DenseMatrix, Dot, NormInfinity, ScaledAdd, SymmetricEigen};

use super::Standing;
use super::surface::{Halt, Point, Surface, parameters, unless_rejected};

/// The step of the differences, and hence about their relative error.
const DIFFERENCE: f64 = 1e-5;
/// A shorter step would drown in the rounding of the coordinate.
const SMALLEST_DIFFERENCE: f64 = 1e-11;
/// An evaluation beside a maximum may be off by this share of the fall that is expected there.
const SLACK: f64 = 0.01;
/// The least scaled eigenvalue that is ever divided by.
const FLOOR: f64 = 1e-8;
/// A parameter with a larger share in an undetermined direction has no standard error.
const NEGLIGIBLE_SHARE: f64 = 1e-3;

/// Minus the Hessian in the parameters themselves, measured in units of the search coordinates.
///
/// Costs an evaluation per parameter. `None` if the density fails on both sides of the point.
pub(super) fn information(
    surface: &mut Surface<'_>,
    point: &Point,
) -> Result<Option<DenseMatrix>, Halt> {
    let count = point.position.len();
    let mut columns = Vec::with_capacity(count);
    let difference = DIFFERENCE.max(surface.density.least_difference());
    for index in 0..count {
        let mut found = column(surface, point, index, difference)?;
        // A parameter known to many digits needs a step that is small beside its standard error.
        let standard_error = found.as_ref().map(|column| column[index].sqrt().recip());
        if let Some(sharp) =
            standard_error.filter(|&error| error < (10.0 * DIFFERENCE).max(difference / 4.0))
        {
            found = column(
                surface,
                point,
                index,
                (0.01 * sharp).max(SMALLEST_DIFFERENCE),
            )?;
        }
        match found {
            Some(column) => columns.push(column),
            None => return Ok(None),
        }
    }
    let symmetric = |row: usize, column: usize| columns[row][column].midpoint(columns[column][row]);
    Ok(Some(DenseMatrix::from_fn(count, count, symmetric)))
}

fn column(
    surface: &mut Surface<'_>,
    point: &Point,
    index: usize,
    difference: f64,
) -> Result<Option<Vec<f64>>, Halt> {
    let (axis, expected) = (surface.axis(index), point.information.as_ref());
    let slack = expected.map_or(0.0, |own| {
        SLACK * own.get(index, index) * difference.powi(2) / 2.0
    });
    let mut step =
        |length| unless_rejected(surface.evaluate_within(&point.moved(length, &axis), slack));
    let near = match step(difference)? {
        None => step(-difference)?,
        forward => forward,
    };
    Ok(near.map(|mut near| {
        // Holding the Jacobian still leaves out the curvature of the coordinates themselves.
        let jacobian = |point: &Point| parameters(surface.supports, &point.position).1[index];
        near.gradient[index] *= jacobian(point) / jacobian(&near);
        let step = near.position[index] - point.position[index];
        let slopes = point.gradient.iter().zip(&near.gradient);
        slopes.map(|(at, near)| (at - near) / step).collect()
    }))
}

/// An eigenvector of the information, once that is scaled to a unit diagonal.
pub(super) struct Axis {
    /// In search coordinates.
    pub direction: Vec<f64>,
    /// The squares of the scaled eigenvector, which sum to one.
    shares: Vec<f64>,
    curvature: f64,
    /// Whether the curvature is positive beyond doubt.
    pub determined: bool,
}

/// The quadratic that fits the surface at a point, in the parameters that are free to move.
pub(super) struct Quadratic {
    pub axes: Vec<Axis>,
    free: Vec<bool>,
}

impl Quadratic {
    /// `None` if the information is not finite.
    pub fn new(information: &DenseMatrix, gradient: &[f64], free: Vec<bool>) -> Option<Self> {
        let kept: Vec<usize> = (0..free.len()).filter(|&index| free[index]).collect();
        let scales = scales(information);
        let scaled = DenseMatrix::from_fn(kept.len(), kept.len(), |row, column| {
            let (row, column) = (kept[row], kept[column]);
            scales[row] * information.get(row, column) * scales[column]
        });
        let (vectors, curvatures) = scaled.try_eigh().ok()?;
        // Just off the crest of a curved ridge, the curvature along it is not zero but about as
        // large as the relative distance to the crest.
        let doubts: Vec<f64> = (gradient.iter().zip(&scales))
            .map(|(slope, scale)| 4.0 * (DIFFERENCE + slope.abs() * scale * scale.min(1.0)))
            .collect();
        let axis = |(column, curvature): (usize, f64)| {
            let (mut direction, mut shares) = (vec![0.0; free.len()], vec![0.0; free.len()]);
            for (row, &index) in kept.iter().enumerate() {
                direction[index] = scales[index] * vectors.get(row, column);
                shares[index] = vectors.get(row, column).powi(2);
            }
            let determined = curvature > shares.dot(&doubts);
            Axis {
                direction,
                shares,
                curvature: curvature.abs().max(FLOOR),
                determined,
            }
        };
        let axes: Vec<Axis> = curvatures.into_iter().enumerate().map(axis).collect();
        let finite = |axis: &Axis| axis.direction.iter().all(|way| way.is_finite());
        axes.iter().all(finite).then_some(Self { axes, free })
    }

    /// What a Newton step would add to the log density.
    pub fn gain(&self, gradient: &Vec<f64>) -> f64 {
        let gain = |axis: &Axis| axis.direction.dot(gradient).powi(2) / axis.curvature;
        0.5 * self.axes.iter().map(gain).sum::<f64>()
    }

    /// The step to the top of the quadratic.
    pub fn newton_step(&self, gradient: &Vec<f64>) -> Vec<f64> {
        let mut step = vec![0.0; gradient.len()];
        for axis in &self.axes {
            step.scaled_add(
                axis.direction.dot(gradient) / axis.curvature,
                &axis.direction,
            );
        }
        step
    }

    /// Columns in which the quadratic is round, and the axis of each parameter that is not free.
    pub fn basis(&self) -> DenseMatrix {
        let count = self.free.len();
        let held: Vec<usize> = (0..count).filter(|&index| !self.free[index]).collect();
        DenseMatrix::from_fn(count, count, |row, column| match self.axes.get(column) {
            Some(axis) => axis.direction[row] / axis.curvature.sqrt(),
            None => f64::from(row == held[column - self.axes.len()]),
        })
    }

    /// Whether the curvature gives this parameter a standard error.
    pub fn determines(&self, index: usize) -> bool {
        let spares = |axis: &Axis| axis.determined || axis.shares[index] < NEGLIGIBLE_SHARE;
        self.free[index] && self.axes.iter().all(spares)
    }

    /// Unit steps along which the curvature says nothing: ridges, and parameters that are not free.
    pub fn open_directions(&self, standings: &[Standing]) -> Vec<(Standing, Vec<f64>)> {
        let ridges = self
            .axes
            .iter()
            .filter(|axis| !axis.determined)
            .map(|axis| {
                let length = axis.direction.norm_infinity();
                (
                    Standing::Undetermined,
                    axis.direction.iter().map(|way| way / length).collect(),
                )
            });
        let indices = 0..self.free.len();
        let axis = |index: usize| {
            indices
                .clone()
                .map(|other| f64::from(other == index))
                .collect()
        };
        let held = indices.clone().filter(|&index| !self.free[index]);
        ridges
            .chain(held.map(|index| (standings[index], axis(index))))
            .collect()
    }

    /// The pseudo-inverse of the information.
    pub fn covariance(&self) -> Vec<Vec<f64>> {
        let entry = |row: usize, column: usize| {
            let determined = self.axes.iter().filter(|axis| axis.determined);
            let term = |axis: &Axis| axis.direction[row] * axis.direction[column] / axis.curvature;
            determined.map(term).sum()
        };
        let indices = 0..self.free.len();
        let row = |row| indices.clone().map(|column| entry(row, column)).collect();
        indices.clone().map(row).collect()
    }
}

/// Each coordinate's standard error if the others were known, or one where it has no curvature.
fn scales(information: &DenseMatrix) -> Vec<f64> {
    (0..information.nrows())
        .map(|index| information.get(index, index).abs().sqrt().recip())
        .map(|scale| if scale.is_normal() { scale } else { 1.0 })
        .collect()
}
