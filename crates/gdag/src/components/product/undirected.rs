//! A product with an undirected factor: its rows, its constraints and its normaliser.

use std::collections::BTreeMap;
use std::f64::consts::TAU;

use super::{Product, residual};
use crate::components::factor::{Factor, Spread, Terms, advance, size};
use crate::{Coefficient, DualNum, Precision};

/// A factor as an undirected field sees it.
struct Density {
    rows: Vec<(Terms, Coefficient)>,
    pieces: Vec<Vec<usize>>,
    /// The variables that are neither exact nor pinned.
    free: Vec<usize>,
    rank: usize,
}

impl Product<'_> {
    /// Gives the variables, which are flat, their density.
    pub(super) fn add_density(&mut self) {
        let densities: Vec<Density> = self.process.factors.iter().map(Density::new).collect();
        self.add_rows(&densities);
        self.add_constraints(&densities);
        self.add_normaliser(&densities);
    }

    fn add_rows(&mut self, densities: &[Density]) {
        let counts: Vec<usize> = densities.iter().map(|density| density.rows.len()).collect();
        let mut indices = vec![0; counts.len()];
        for _ in 0..size(counts.iter().copied()) {
            let mut precision = self.precision;
            for ((part, density), &index) in self.parts.iter_mut().zip(densities).zip(&indices) {
                part.clone_from(&density.rows[index].0);
                precision = self.model.multiply(precision, density.rows[index].1);
            }
            self.expand();
            self.model
                .potential(self.variables.sum(&self.parts[0]), Precision(precision));
            advance(&mut indices, &counts);
        }
    }

    /// Each piece sums to zero at every position along the other axes. The sums along one axis imply
    /// those along a later one at one position of each piece, which is therefore left out.
    fn add_constraints(&mut self, densities: &[Density]) {
        let mut positions: Vec<Vec<usize>> = densities
            .iter()
            .map(|density| density.free.clone())
            .collect();
        for (axis, density) in densities.iter().enumerate() {
            let mut counts: Vec<usize> = positions.iter().map(Vec::len).collect();
            counts[axis] = density.pieces.len();
            let (count, mut indices) = (size(counts.iter().copied()), vec![0; counts.len()]);
            for _ in 0..count {
                for (other, part) in self.parts.iter_mut().enumerate() {
                    let variables = match other == axis {
                        true => &density.pieces[indices[axis]][..],
                        false => &positions[other][indices[other]..][..1],
                    };
                    *part = variables
                        .iter()
                        .map(|&variable| (variable, 1.0.into()))
                        .collect();
                }
                self.expand();
                self.model
                    .constrain(self.variables.sum(&self.parts[0]), 0.0);
                advance(&mut indices, &counts);
            }
            // A constraint is a density in its sum, and the field's is one on the subspace. They
            // differ by the root of the constraints' Gram determinant.
            for (other, density) in densities
                .iter()
                .enumerate()
                .take(axis + 1)
                .filter(|_| count > 0)
            {
                let log_sizes: f64 = density
                    .pieces
                    .iter()
                    .map(|piece| (piece.len() as f64).ln())
                    .sum();
                let sign = if other == axis { 0.5 } else { -0.5 };
                self.model
                    .normalise((sign * log_sizes * (count / counts[other]) as f64).into());
            }
            if !density.pieces.is_empty() {
                positions[axis] = density
                    .pieces
                    .iter()
                    .flat_map(|piece| &piece[1..])
                    .copied()
                    .collect();
            }
        }
    }

    /// Replaces the normaliser that each row brings by that of the whole precision matrix.
    fn add_normaliser(&mut self, densities: &[Density]) {
        let others = |axis: usize, count: fn(&Density) -> usize| {
            let others = densities
                .iter()
                .enumerate()
                .filter(|&(other, _)| other != axis);
            size(others.map(|(_, density)| count(density))) as f64
        };
        let (rank, rows) = (
            |density: &Density| density.rank,
            |density: &Density| density.rows.len(),
        );
        let mut logarithms = Logarithms::default();
        let surplus = others(densities.len(), rank) - others(densities.len(), rows);
        logarithms.add(surplus / 2.0, self.precision / TAU);
        for (axis, factor) in self.process.factors.iter().enumerate() {
            let mut multiple = -others(axis, rows) / 2.0;
            match &factor.undirected {
                Some(field) => field
                    .log_determinant
                    .iter()
                    .for_each(|&term| self.model.normalise(term * others(axis, rank) / 2.0)),
                None => multiple += others(axis, rank) / 2.0,
            }
            densities[axis]
                .rows
                .iter()
                .for_each(|row| logarithms.add(multiple, row.1));
        }
        self.model.normalise(logarithms.constant.into());
        for (slot, multiple) in logarithms.slots {
            let logarithm = self
                .model
                .derive([Coefficient::of_slot(self.model.tag(), slot)], |[value]| {
                    value.ln()
                });
            self.model.normalise(multiple * logarithm);
        }
    }
}

impl Density {
    fn new(factor: &Factor) -> Self {
        let (mut rows, mut free) = (Vec::new(), Vec::new());
        for variable in 0..factor.variables {
            let mut terms = Terms::new();
            let spread = residual(factor, variable, &mut terms);
            free.extend(spread.is_free().then_some(variable));
            if let Spread::Precision(precision) = spread {
                rows.push((terms, precision));
            }
        }
        match &factor.undirected {
            Some(field) => Self {
                rank: free.len() - field.pieces.len(),
                rows: field.rows.clone(),
                pieces: field.pieces.clone(),
                free,
            },
            None => Self {
                rank: rows.len(),
                rows,
                pieces: Vec::new(),
                free,
            },
        }
    }
}

/// A sum of multiples of logarithms, gathered by slot.
#[derive(Default)]
struct Logarithms {
    constant: f64,
    slots: BTreeMap<u32, f64>,
}

impl Logarithms {
    fn add(&mut self, multiple: f64, of: Coefficient) {
        self.constant += multiple * of.constant.ln();
        for &slot in of
            .factors
            .iter()
            .filter(|&&slot| slot != 0 && multiple != 0.0)
        {
            *self.slots.entry(slot).or_default() += multiple;
        }
    }
}
