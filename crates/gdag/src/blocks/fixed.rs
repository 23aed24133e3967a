//! The fixed effects of a fit by maximum likelihood, which leave the integral.
//!
//! Holding a column cuts it off from the others and leaves it its diagonal entry. The matrix keeps
//! its pattern, so one analysis serves with the effects held and with them free.

use gdag_sparse::{NONE, Scalar};

use super::{Point, Totals};
use crate::rows::{Row, Structure};

/// What is done to the fixed effects. Values are in the order of [`Structure::fixed`].
#[derive(Clone, Copy)]
pub(crate) enum Fixed<'a> {
    Free,
    /// The log density gains these multiples of them.
    Tilted(&'a [f64]),
    Held(&'a [f64]),
}

/// Fixed effects are mostly hubs, and so the last columns. A long row then skips their products.
#[derive(Default)]
pub(super) struct HeldEnd {
    last: usize,
    /// From the last column backwards.
    values: Vec<f64>,
}

impl HeldEnd {
    /// How many of a row's ascending `columns` have their products formed.
    #[inline(always)]
    pub fn free(&self, columns: &[u32]) -> usize {
        match columns.len() <= Row::SHORT || self.values.is_empty() {
            true => columns.len(),
            false => {
                columns.partition_point(|&column| column as usize + self.values.len() <= self.last)
            }
        }
    }

    #[inline(always)]
    pub fn value(&self, column: u32) -> f64 {
        self.values[self.last - column as usize]
    }
}

impl Fixed<'_> {
    pub(super) fn held(self, structure: &Structure) -> &[u32] {
        match self {
            Self::Held(_) => &structure.fixed,
            _ => &[],
        }
    }

    /// The last columns, as far back as they are all held.
    pub(super) fn held_end(self, structure: &Structure) -> HeldEnd {
        let Self::Held(values) = self else {
            return HeldEnd::default();
        };
        let mut held: Vec<_> = structure
            .fixed
            .iter()
            .copied()
            .zip(values.iter().copied())
            .collect();
        held.sort_unstable_by_key(|&(column, _)| std::cmp::Reverse(column));
        let from_last = (0..structure.size() as u32).rev().zip(held);
        let end = from_last.map_while(|(last, (column, value))| (last == column).then_some(value));
        HeldEnd {
            last: structure.size() - 1,
            values: end.collect(),
        }
    }

    pub(super) fn assemble<T: Scalar>(
        self,
        structure: &Structure,
        matrix: &mut [[T; 1]],
        sides: &mut [[T; 2]],
        totals: &mut Totals,
    ) {
        let Self::Held(values) = self else {
            return self.gradient(structure, sides);
        };
        for &(position, other, effect) in &structure.fixed_entries {
            let [entry] = std::mem::replace(&mut matrix[position as usize], [T::ZERO]);
            if other != NONE {
                sides[other as usize][0] -= entry * T::from(values[effect as usize]);
            }
        }
        for (&column, &value) in structure.fixed.iter().zip(values) {
            let [diagonal] = &mut matrix[structure.analysis.lower().starts()[column as usize]];
            // Sites that curve upwards can make it negative. Any positive number serves.
            let size = Some(diagonal.rounded().abs()).filter(|size| size.is_normal());
            *diagonal = T::from(size.unwrap_or(1.0));
            sides[column as usize] = [*diagonal * T::from(value), T::ZERO];
            // This cancels the entry's part of the determinant.
            totals.log_weights += diagonal.rounded().ln();
        }
    }

    /// Amends the gradient in the first of the `vectors`.
    pub(super) fn gradient<T: Scalar, const N: usize>(
        self,
        structure: &Structure,
        vectors: &mut [[T; N]],
    ) {
        for (effect, &column) in structure.fixed.iter().enumerate() {
            let slope = &mut vectors[column as usize][0];
            match self {
                Self::Free => return,
                Self::Tilted(tilts) => *slope += T::from(tilts[effect]),
                Self::Held(_) => *slope = T::ZERO,
            }
        }
    }

    pub(super) fn misfit(self, structure: &Structure, x: Point<'_>) -> f64 {
        let Self::Tilted(tilts) = self else {
            return 0.0;
        };
        let effects = structure.fixed.iter().zip(tilts);
        effects
            .map(|(&column, tilt)| -2.0 * tilt * x.get::<f64>(column as usize))
            .sum()
    }
}
