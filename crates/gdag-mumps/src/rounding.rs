//! Measures the rounding errors of a factor that cannot be inspected.
//!
//! The native back end predicts its errors from the lengths of its sums and the growth of its
//! entries. MUMPS shows neither. But a computed solution `x` is exact for some `M + E`, so its
//! residual is `E x`, and the residuals of the probes give the size of each row of `E`.

use gdag_sparse::{Buffer, LANES, Lanes, Result, Scalar, probe};
use gdag_symbolic::Outline;

/// The first lanes of a factorisation's solve are the caller's; the rest are probes.
pub const SIDES: usize = 2;

/// The working arrays.
pub struct Rounding {
    residuals: Buffer<Lanes<f64>>,
    /// For each row, the mean square of its solution, and the summed ones of its residual's terms.
    squares: Buffer<[f64; 2]>,
}

impl Rounding {
    pub fn new(size: usize) -> Result<Self> {
        Ok(Self {
            residuals: Buffer::zeroed(size)?,
            squares: Buffer::zeroed(size)?,
        })
    }

    /// Fills in the `magnitudes` of a `matrix` whose diagonal is near 1, from the probes'
    /// `solutions`. Returns the trace and the norm of [`gdag_sparse::Factorised`].
    pub fn measure(
        &mut self,
        outline: &Outline,
        matrix: &[f64],
        solutions: &[Lanes<f64>],
        magnitudes: &mut [f64],
    ) -> (f64, f64) {
        self.find_residuals(outline, matrix, solutions);
        let (mut trace, mut squared_norm) = (0.0, 0.0);
        for (column, magnitude) in magnitudes.iter_mut().enumerate() {
            let (residual, [own, terms]) = (&self.residuals[column], self.squares[column]);
            let roundings = (mean_product(residual, residual) / terms).sqrt() / f64::ROUNDOFF;
            // Forming the matrix rounded it too. A multiplier's diagonal entry counts as 1.
            *magnitude = matrix[outline.lower().starts()[column]].max(1.0) + roundings;
            let diagonal = mean_product(&probe(column), &solutions[column]);
            trace += *magnitude
                * if outline.negative()[column] {
                    -diagonal
                } else {
                    diagonal
                };
            // This bounds the norm, since `Dᵢ Dⱼ ≤ (Dᵢ² + Dⱼ²) / 2`.
            squared_norm += magnitude.powi(2) * own;
        }
        // The norm covers the trace's sampling error, and the blocks that join it to multipliers.
        let norm = squared_norm.sqrt();
        (trace.abs() + norm, norm)
    }

    fn find_residuals(&mut self, outline: &Outline, matrix: &[f64], solutions: &[Lanes<f64>]) {
        let (residuals, squares) = (&mut *self.residuals, &mut *self.squares);
        for (column, solution) in solutions.iter().enumerate() {
            residuals[column] = probe(column);
            squares[column] = [mean_product(solution, solution); 2];
        }
        let mut subtract = |row: usize, value: f64, column: usize| {
            for (residual, solution) in residuals[row].iter_mut().zip(solutions[column]) {
                *residual -= value * solution;
            }
            squares[row][1] += value * value * squares[column][0];
        };
        for ((column, row), &value) in outline.lower().pairs().zip(matrix) {
            subtract(row as usize, value, column as usize);
            if row != column {
                subtract(column as usize, value, row as usize);
            }
        }
    }
}

/// The mean over the probes' lanes.
fn mean_product(a: &Lanes<f64>, b: &Lanes<f64>) -> f64 {
    (SIDES..LANES).map(|lane| a[lane] * b[lane]).sum::<f64>() / (LANES - SIDES) as f64
}
