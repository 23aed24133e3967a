//! Tells a singular model from an ill-conditioned one, and finds a node to blame.

use gdag_sparse::{DoubleDouble, LANES, Scalar};

use super::{Context, Failure, System};
use crate::Result;
use crate::blocks::{Sums, total, worst};

/// Only a model whose rounding is amplified this much, in double-double, can be singular.
const SINGULAR: f64 = 1e26;

/// A direction with less relative precision than this has none. Collinearity that is inexact
/// by one rounding of a coefficient leaves 1e-32.
const NO_PRECISION: f64 = 1e-44;

/// A node takes part in the singular direction if it has this share of the largest sensitivity.
const SHARE: f64 = 1e-16;

/// The only two ways in which a DAG can be singular, each with a node that is at fault.
pub(crate) enum Singularity {
    /// Nothing determines a flat node.
    Undetermined(u32),
    /// Others imply an exact observation.
    Implied(u32),
}

impl System<DoubleDouble> {
    /// Why equilibrated rows are singular, if they are. Solves are then dominated by the direction at
    /// fault.
    pub fn diagnose(&mut self, context: Context<'_>) -> Result<Option<Singularity>> {
        let structure = context.blocks.structure;
        if let Err(Failure::Other(error)) = self.factorise(context, None) {
            return Err(error);
        }
        let mut lanes = self.take_lanes(context)?;
        self.refine(context, &mut lanes, true)?;
        let weakness = self.weakness();
        let amplified = total(structure.size(), weakness).sqrt() * self.summary.roundoff;
        if amplified < SINGULAR * DoubleDouble::ROUNDOFF {
            return Ok(None);
        }
        let least = SHARE * worst(structure.size(), weakness).0;
        let weakest = |nodes: &mut dyn Iterator<Item = (u32, u32)>| {
            let nodes = nodes.map(|(node, column)| (node, weakness(column as usize)));
            let weak = nodes.filter(|&(_, weakness)| weakness >= least);
            weak.max_by(|a, b| a.1.total_cmp(&b.1))
                .map(|(node, _)| node)
        };
        let undetermined = weakest(&mut structure.flat_nodes());
        let implied = weakest(&mut structure.exact_observations());
        Ok(match undetermined {
            Some(node) if self.has_free_direction(context, &mut lanes)? => {
                Some(Singularity::Undetermined(node))
            }
            _ => implied.map(Singularity::Implied),
        })
    }

    /// Whether a probe in `lanes` leads to a direction that no row feels. Refining towards the mean,
    /// which is 0, removes all others.
    fn has_free_direction(
        &mut self,
        context: Context<'_>,
        lanes: &mut Sums<DoubleDouble, LANES>,
    ) -> Result<bool> {
        for (solution, lanes) in self.solutions.get_mut().iter_mut().zip(lanes.get()) {
            solution[0] = lanes[1];
        }
        self.summary.is_refined = false;
        for _ in 0..3 {
            self.refine(context, lanes, false)?;
        }
        let (direction, magnitudes) = (self.means(), self.factor.magnitudes());
        let size = total(magnitudes.len(), |column| {
            magnitudes[column] * direction.get::<f64>(column).powi(2)
        });
        Ok(context.blocks.unexpanded_misfit(direction) < NO_PRECISION * size)
    }
}
