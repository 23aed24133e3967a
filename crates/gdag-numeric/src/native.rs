//! The native back end.

use std::sync::Arc;

use gdag_sparse::{
    Analysis, Backend, Cancellation, Cost, DoubleDouble, Factor, Pattern, Permutation, Problem,
    Result, Settings,
};
use gdag_symbolic::{Outline, Panel};

use crate::factor::Supernodal;
use crate::structure::Structure;

/// The back end that runs in this process, on the caller's rayon pool.
#[derive(Clone, Copy, Debug, Default)]
pub struct Native;

impl Native {
    /// Finishes the analysis that [`outline`](crate::outline) began, in the same numbering.
    pub fn complete(outline: Outline, cancellation: &Cancellation) -> Result<Arc<dyn Analysis>> {
        Ok(Arc::new(Structure::from_outline(outline, cancellation)?))
    }
}

impl Backend for Native {
    fn analyse(&self, problem: Problem<'_>, settings: &Settings) -> Result<Arc<dyn Analysis>> {
        Ok(Arc::new(Structure::new(problem, settings)?))
    }
}

impl Analysis for Structure {
    fn numbering(&self) -> &Permutation {
        &self.symbolic.order
    }

    fn lower(&self) -> &Pattern {
        &self.symbolic.lower
    }

    fn groups(&self) -> Vec<(usize, Option<usize>)> {
        self.symbolic.panels.iter().map(Panel::group).collect()
    }

    fn cost(&self) -> Cost {
        let (bytes, inverse_bytes) = Supernodal::<f64>::bytes(&self.symbolic);
        Cost {
            entries: self.entries,
            flops: self.flops,
            inverse_flops: self.flops.saturating_mul(2),
            bytes: bytes + self.symbolic.bytes() + self.plan.bytes(),
            inverse_bytes,
        }
    }

    fn factor(self: Arc<Self>) -> Result<Box<dyn Factor<f64>>> {
        Ok(Box::new(Supernodal::new(self)?))
    }

    fn precise_factor(self: Arc<Self>) -> Result<Box<dyn Factor<DoubleDouble>>> {
        Ok(Box::new(Supernodal::new(self)?))
    }
}
