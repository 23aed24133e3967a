//! An estimate of the Fisher information in up to eight parameters, from one solve.
//!
//! Let `e = √w r` be the rows' residuals at the mean, `J` their derivatives at a fixed mean, and `H`
//! the hat matrix. For parameters that scale a variance, `2 J'(I − H) J` is the average information
//! of Gilmour, Thompson and Cullis (1995). For others it is up to twice too large.

use gdag_sparse::{Lanes, Scalar, parallel, vectorised};

use super::{Context, System};
use crate::Result;
use crate::blocks::{Square, add_product};
use crate::rows::RUN;

impl<T: Scalar> System<T> {
    /// The estimate, given the derivative of each slot by each parameter.
    pub fn information(&self, context: Context<'_>, tangents: &[Lanes<f64>]) -> Result<Square> {
        self.with_lanes(context, |lanes| {
            let mut parts = context.blocks.inform(lanes, tangents, self.means());
            let sides = lanes.get().to_vec();
            self.factor.solve(lanes.get_mut(), context.cancellation)?;
            let runs = sides.chunks(RUN).zip(lanes.get().chunks(RUN));
            parts.extend(parallel::map(runs, |(sides, solutions)| {
                vectorised(
                    #[inline(always)]
                    || {
                        let mut square = Square::default();
                        for (side, solution) in sides.iter().zip(solutions) {
                            let side = side.map(|side| -side.rounded());
                            add_product(&mut square, side, solution.map(T::rounded));
                        }
                        square
                    },
                )
            }));
            let entry = |i: usize, j: usize| 2.0 * parts.iter().map(|part| part[i][j]).sum::<f64>();
            Ok(std::array::from_fn(|i| {
                std::array::from_fn(|j| entry(i, j))
            }))
        })
    }
}
