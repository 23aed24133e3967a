//! Tells a singular model from an ill-conditioned one, and finds a node to blame.

use gdag_sparse::{DoubleDouble, NONE, Scalar};

use super::accuracy::{total, worst};
use super::{Context, System};
use crate::model::Role;
use crate::{Error, Result};

/// Only a model whose rounding is amplified this much, in double-double, can be singular.
const SINGULAR: f64 = 1e26;

/// A direction with less relative precision than this has none. Collinearity that is inexact
/// by one rounding of a coefficient leaves 1e-32.
const NO_PRECISION: f64 = 1e-44;

/// A node takes part in the singular direction if it has this share of the largest sensitivity.
const SHARE: f64 = 1e-16;

impl System<DoubleDouble> {
    /// The reason why equilibrated rows are singular, if they are.
    ///
    /// A DAG can only be singular through a flat prior that nothing determines, or an exact
    /// observation that others imply. Solves are then dominated by the direction at fault.
    pub fn diagnose(&mut self, context: Context<'_>) -> Result<Option<Error>> {
        let (model, structure) = (context.model, context.rows.structure);
        self.factorise(context, None)?;
        self.correct(context, true)?;
        let (magnitudes, sensitivities) = (self.factor.magnitudes(), &self.sensitivities[..]);
        let weakness = |column: usize| magnitudes[column] * sensitivities[column];
        let amplified = total(structure.size(), weakness).sqrt() * self.summary.roundoff;
        if amplified < SINGULAR * DoubleDouble::ROUNDOFF {
            return Ok(None);
        }
        let flat = (0..)
            .zip(&structure.column_of)
            .filter(|&(node, &column)| column != NONE && model.nodes[node as usize].is_flat());
        let mut flat = flat.map(|(node, &column)| (node, column));
        let layout = &structure.layout;
        let exact = layout
            .exact
            .iter()
            .map(|row| (layout.nodes[row.index], layout.columns[row.multiplier]));
        let mut observed = exact.filter(|&(node, _)| {
            model.nodes[node as usize].role() != Role::Latent
                && model.nodes[node as usize].is_exact()
        });
        let least = SHARE * worst(structure.size(), weakness).0;
        let weakest = |nodes: &mut dyn Iterator<Item = (u32, u32)>| {
            let nodes = nodes.map(|(node, column)| (node, weakness(column as usize)));
            let weakest = nodes
                .filter(|&(_, weakness)| weakness >= least)
                .max_by(|a, b| a.1.total_cmp(&b.1));
            weakest.map(|(node, _)| model.label(node))
        };
        let (undetermined, implied) = (weakest(&mut flat), weakest(&mut observed));
        Ok(match undetermined {
            Some(node) if self.has_free_direction(context)? => Some(Error::Unidentified { node }),
            _ => implied.map(|node| Error::DependentExactRows { node }),
        })
    }

    /// Whether the last probe leads to a direction that no row feels. Refining towards the mean,
    /// which is 0, removes all others.
    fn has_free_direction(&mut self, context: Context<'_>) -> Result<bool> {
        for (solution, lanes) in self.solutions.get_mut().iter_mut().zip(self.lanes.get()) {
            solution[0] = lanes[1];
        }
        self.summary.accuracy.refined = false;
        for _ in 0..3 {
            self.correct(context, false)?;
        }
        let (direction, magnitudes) = (self.means(), self.factor.magnitudes());
        let size = total(magnitudes.len(), |column| {
            magnitudes[column] * direction(column).0.powi(2)
        });
        let cross = context
            .cross()
            .map_or(0.0, |cross| cross.misfit_of_rows(direction));
        Ok(context.rows.misfit(direction).abs() + cross < NO_PRECISION * size)
    }
}
