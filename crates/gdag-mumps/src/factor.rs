//! A distributed factor, as the back-end interface wants it.
//!
//! MUMPS sees the matrix scaled by powers of two to a diagonal near 1. That rounds nothing, and
//! makes its choice of pivots independent of the model's units.

use std::f64::consts::LN_2;
use std::sync::{Arc, Mutex};

use gdag_sparse::parallel::lock;
use gdag_sparse::{
    Buffer, Cancellation, DoubleDouble, Factor, Factorised, LANES, Lanes, Result, Scalar, probe,
};

use crate::instance::Instance;
use crate::rounding::{Rounding, SIDES};
use crate::structure::Structure;

/// The inverse is computed in up to so many parts, between which it can be cancelled. Each has a
/// cost of its own, so none has fewer entries than this.
const INVERSE_PARTS: usize = 32;
const LEAST_PART: usize = 1 << 16;

pub struct Distributed {
    structure: Arc<Structure>,
    instance: Mutex<Instance>,
    scales: Buffer<f64>,
    magnitudes: Buffer<f64>,
    /// The right-hand sides and probes of a factorisation.
    lanes: Buffer<Lanes<f64>>,
    rounding: Rounding,
}

impl Distributed {
    pub fn new(structure: Arc<Structure>) -> Result<Self> {
        let size = structure.outline.lower().len();
        Ok(Self {
            instance: Mutex::new(Instance::new(&structure)?),
            scales: Buffer::zeroed(size)?,
            magnitudes: Buffer::zeroed(size)?,
            lanes: Buffer::zeroed(size)?,
            rounding: Rounding::new(size)?,
            structure,
        })
    }

    /// Hands MUMPS the scaled matrix, and returns what scaling took from the log determinant. The
    /// error is a column that no valid matrix has, and that MUMPS must not see.
    fn scale(&mut self, values: &[f64]) -> std::result::Result<f64, u32> {
        let outline = &self.structure.outline;
        let mut exponents = 0.0;
        for (column, scale) in self.scales.iter_mut().enumerate() {
            // A multiplier's diagonal entry is zero, but its row is scaled as if it were 1.
            let diagonal = match outline.negative()[column] {
                true => 1.0,
                false => values[outline.lower().starts()[column]],
            };
            if !(f64::MIN_POSITIVE..f64::INFINITY).contains(&diagonal) {
                return Err(column as u32);
            }
            let exponent = (diagonal.log2() / 2.0).round();
            *scale = 0.5f64.powi(exponent as i32);
            exponents += exponent;
        }
        let mut instance = lock(&self.instance);
        let entries = instance.values.iter_mut().zip(values);
        for ((scaled, value), (column, row)) in entries.zip(outline.lower().pairs()) {
            *scaled = value * self.scales[column as usize] * self.scales[row as usize];
            if !scaled.is_finite() {
                return Err(column);
            }
        }
        Ok(2.0 * exponents * LN_2)
    }

    /// Solves for the `sides` and the probes, and judges the factor by the probes.
    fn solve_and_measure(&mut self, sides: &mut [[f64; SIDES]]) -> Result<Factorised> {
        for (column, (lanes, side)) in self.lanes.iter_mut().zip(&*sides).enumerate() {
            *lanes = probe(column);
            lanes[..SIDES].copy_from_slice(&side.map(|side| side * self.scales[column]));
        }
        let mut instance = lock(&self.instance);
        instance.solve(&mut self.lanes)?;
        let (outline, matrix) = (&self.structure.outline, &instance.values);
        let (trace, norm) =
            self.rounding
                .measure(outline, matrix, &self.lanes, &mut self.magnitudes);
        let (mut explained, mut solution_magnitude) = (DoubleDouble::ZERO, 0.0);
        for (column, side) in sides.iter_mut().enumerate() {
            let (lanes, scale) = (self.lanes[column], self.scales[column]);
            explained = explained.plus_product(side[0].into(), (lanes[0] * scale).into());
            solution_magnitude += self.magnitudes[column] * lanes[0] * lanes[0];
            *side = [lanes[0] * scale, lanes[1] * scale];
            self.magnitudes[column] /= scale * scale;
        }
        Ok(Factorised {
            explained: explained.rounded(),
            trace,
            norm,
            solution_magnitude,
            ..Factorised::default()
        })
    }

    fn rescale(&self, sides: &mut [[f64; LANES]]) {
        for (lanes, scale) in sides.iter_mut().zip(&self.scales[..]) {
            *lanes = lanes.map(|lane| lane * scale);
        }
    }
}

impl Factor<f64> for Distributed {
    fn refactorise(
        &mut self,
        values: &[f64],
        sides: &mut [[f64; SIDES]],
        cancellation: &Cancellation,
    ) -> Result<Factorised> {
        let failed = |column| Factorised {
            failed_pivot: Some(column),
            ..Factorised::default()
        };
        cancellation.check()?;
        let log_scale = match self.scale(values) {
            Ok(log_scale) => log_scale,
            Err(column) => return Ok(failed(column)),
        };
        // MUMPS does not say which pivot failed. Double-double will.
        let Some(log_determinant) = lock(&self.instance).factorise()? else {
            return Ok(failed(0));
        };
        cancellation.check()?;
        Ok(Factorised {
            log_determinant: log_determinant + log_scale,
            ..self.solve_and_measure(sides)?
        })
    }

    fn solve(&self, sides: &mut [Lanes<f64>], cancellation: &Cancellation) -> Result<()> {
        cancellation.check()?;
        self.rescale(sides);
        lock(&self.instance).solve(sides)?;
        self.rescale(sides);
        Ok(())
    }

    /// MUMPS offers no half of a solve.
    fn quadratic_forms(
        &self,
        sides: &mut [Lanes<f64>],
        cancellation: &Cancellation,
    ) -> Result<Lanes<f64>> {
        let mut solutions = Buffer::zeroed(sides.len())?;
        solutions.copy_from_slice(sides);
        self.solve(&mut solutions, cancellation)?;
        let products = |lane: usize| {
            sides
                .iter()
                .zip(&*solutions)
                .map(move |(b, x)| b[lane] * x[lane])
        };
        Ok(std::array::from_fn(|lane| products(lane).sum()))
    }

    /// Each column comes from a solve, not from later columns, so it has no cancellation of its own
    /// beyond that which the magnitudes account for.
    fn invert(
        &self,
        values: &mut [f64],
        sums: &mut [f64],
        cancellation: &Cancellation,
    ) -> Result<()> {
        let (lower, entries) = (self.structure.outline.lower(), values.len());
        let part = entries.div_ceil(INVERSE_PARTS).max(LEAST_PART);
        for start in (0..entries).step_by(part) {
            cancellation.check()?;
            lock(&self.instance).invert(start..entries.min(start + part), values)?;
        }
        for (value, (column, row)) in values.iter_mut().zip(lower.pairs()) {
            *value = *value * self.scales[column as usize] * self.scales[row as usize];
        }
        for (sum, &start) in sums.iter_mut().zip(lower.starts()) {
            *sum = values[start].abs();
        }
        Ok(())
    }

    fn magnitudes(&self) -> &[f64] {
        &self.magnitudes
    }
}
