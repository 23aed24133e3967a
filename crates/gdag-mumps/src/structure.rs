//! What is known of a distributed factor before numbers arrive.

use gdag_sparse::{Cost, LANES, Ordering, Problem, Result, Settings};
use gdag_symbolic::{Outline, Panel};

use crate::mumps::Mumps;

/// So many columns of the inverse share a pass over the factor.
pub const INVERSE_COLUMNS: usize = 128;

/// The native back end's order and numbering, so that it can take over in double-double.
pub struct Structure {
    pub mumps: Mumps,
    pub outline: Outline,
    pub settings: Settings,
    pub cost: Cost,
}

impl Structure {
    pub fn new(mumps: &Mumps, problem: Problem<'_>, settings: &Settings) -> Result<Self> {
        // Only a bushy tree can be shared out. MUMPS also merges a band's narrow fronts into wide
        // ones, which took six times as long as dissection on a long lattice.
        let mut settings = settings.clone();
        if settings.ordering == Ordering::Automatic {
            settings.ordering = Ordering::Dissection;
        }
        let outline = gdag_numeric::outline(problem, &settings, mumps.ranks())?;
        let (size, entries) = (outline.lower().len(), outline.lower().indices().len());
        // MUMPS's copy of the matrix, three sets of lanes, and the scales and magnitudes.
        let arrays = 16 * entries + 8 * (3 * LANES + 4) * size;
        let cost = Cost {
            entries: outline.entries(),
            flops: outline.flops(),
            inverse_flops: inverse_flops(outline.panels()),
            bytes: outline.bytes() + (arrays + 8 * outline.storage() / mumps.ranks()) as u64,
            inverse_bytes: (8 * INVERSE_COLUMNS * size / mumps.ranks()) as u64,
        };
        Ok(Self {
            mumps: mumps.clone(),
            outline,
            settings,
            cost,
        })
    }

    /// The most columns on a path from a leaf of the elimination tree to its root.
    pub fn depth(&self) -> usize {
        let depths = sums_to_root(self.outline.panels(), |panel| panel.width.into());
        depths.into_iter().max().unwrap_or(0) as usize
    }
}

/// MUMPS solves for each column of the inverse, up the tree from its panel and down again.
fn inverse_flops(panels: &[Panel]) -> u64 {
    let entries = sums_to_root(panels, |panel| {
        u64::from(panel.width) * u64::from(panel.height - panel.width / 2)
    });
    let flops = panels
        .iter()
        .zip(entries)
        .map(|(panel, entries)| 4 * u64::from(panel.width) * entries);
    flops.fold(0, u64::saturating_add)
}

/// For each panel, the sum of `size` over it and its ancestors.
fn sums_to_root(panels: &[Panel], size: impl Fn(&Panel) -> u64) -> Vec<u64> {
    let mut sums = vec![0; panels.len()];
    for (index, panel) in panels.iter().enumerate().rev() {
        sums[index] = size(panel) + sums.get(panel.parent as usize).unwrap_or(&0);
    }
    sums
}
