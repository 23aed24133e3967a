//! What is known of a distributed factor before numbers arrive.

use std::sync::Arc;

use gdag_numeric::Native;
use gdag_sparse::{
    Analysis, Cost, DoubleDouble, Factor, LANES, Pattern, Permutation, Problem, Result, Settings,
};
use gdag_symbolic::{Outline, Panel};

use crate::Mumps;
use crate::factor::Distributed;
use crate::instance::INVERSE_COLUMNS;

/// The native back end's order and numbering, so that it can take over in double-double.
pub struct Structure {
    pub mumps: Mumps,
    pub outline: Outline,
    pub settings: Settings,
    cost: Cost,
}

impl Structure {
    pub fn new(mumps: &Mumps, problem: Problem<'_>, settings: &Settings) -> Result<Self> {
        let outline = gdag_numeric::outline(problem, settings, mumps.ranks())?;
        let (size, entries) = (outline.lower.len(), outline.lower.indices().len());
        // MUMPS's copy of the matrix, three sets of lanes, and the scales and magnitudes.
        let arrays = 16 * entries + 8 * (3 * LANES + 4) * size;
        let cost = Cost {
            entries: outline.entries,
            flops: outline.flops,
            inverse_flops: inverse_flops(&outline.panels),
            bytes: outline.bytes() + (arrays + 8 * outline.storage / mumps.ranks()) as u64,
            inverse_bytes: (8 * INVERSE_COLUMNS * size / mumps.ranks()) as u64,
        };
        Ok(Self {
            mumps: mumps.clone(),
            outline,
            settings: settings.clone(),
            cost,
        })
    }
}

/// MUMPS solves for each column of the inverse, up the tree from its panel and down again.
fn inverse_flops(panels: &[Panel]) -> u64 {
    let mut entries_above = vec![0.0; panels.len()];
    let mut flops = 0.0;
    for (index, panel) in panels.iter().enumerate().rev() {
        let (width, height) = (f64::from(panel.width), f64::from(panel.height));
        let above = panel.group().1.map_or(0.0, |parent| entries_above[parent]);
        entries_above[index] = above + width * (height - (width - 1.0) / 2.0);
        flops += 4.0 * width * entries_above[index];
    }
    flops as u64
}

impl Analysis for Structure {
    fn numbering(&self) -> &Permutation {
        &self.outline.order
    }

    fn lower(&self) -> &Pattern {
        &self.outline.lower
    }

    fn groups(&self) -> Vec<(usize, Option<usize>)> {
        self.outline.panels.iter().map(Panel::group).collect()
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
        let factor = (size_of::<DoubleDouble>() * self.outline.storage) as u64;
        let memory = self.settings.memory.holding(self.cost.bytes);
        memory.check(factor + 2 * self.outline.bytes(), what)?;
        Native::complete(self.outline.clone(), &self.settings.cancellation)?.precise_factor()
    }
}
