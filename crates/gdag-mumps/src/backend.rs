//! MUMPS as one of gdag's back ends.

use std::sync::Arc;

use gdag_numeric::Native;
use gdag_sparse::{
    Analysis, Backend, Cost, DoubleDouble, Factor, Pattern, Permutation, Problem, Result, Settings,
};
use gdag_symbolic::Panel;

use crate::factor::Distributed;
use crate::mumps::Mumps;
use crate::structure::Structure;

impl Backend for Mumps {
    fn analyse(&self, problem: Problem<'_>, settings: &Settings) -> Result<Arc<dyn Analysis>> {
        // MUMPS refuses a matrix without rows.
        if problem.graph.is_empty() {
            return Native.analyse(problem, settings);
        }
        Ok(Arc::new(Structure::new(self, problem, settings)?))
    }
}

impl Analysis for Structure {
    fn numbering(&self) -> &Permutation {
        self.outline.order()
    }

    fn lower(&self) -> &Pattern {
        self.outline.lower()
    }

    fn groups(&self) -> Vec<(usize, Option<usize>)> {
        self.outline.panels().iter().map(Panel::group).collect()
    }

    fn cost(&self) -> Cost {
        self.cost
    }

    fn factor(self: Arc<Self>) -> Result<Box<dyn Factor<f64>>> {
        Ok(Box::new(Distributed::new(self)?))
    }

    /// MUMPS has no double-double, so the native back end does this on the first rank.
    fn precise_factor(self: Arc<Self>) -> Result<Box<dyn Factor<DoubleDouble>>> {
        let what = || "double-double arithmetic, which runs on the first rank alone,".into();
        let factor = (size_of::<DoubleDouble>() * self.outline.storage()) as u64;
        let memory = self.settings.memory.holding(self.cost.bytes);
        memory.check(factor + 2 * self.outline.bytes(), what)?;
        Native::complete(self.outline.clone(), &self.settings.cancellation)?.precise_factor()
    }
}
