//! The problems on which precision estimation is timed.

use std::fmt;

use gdag::precision::{Factor, FactorPattern, Graph, Order, PrecisionMatrix, Result, Samples};
use gdag::rand::RngExt;

/// The number of variables in the large cases.
pub const LARGE: usize = 100_000;

const PARENTS: usize = 20;

/// A factor whose rows have 20 parents each, drawn from the next `reach` variables.
#[derive(Clone, Copy)]
pub struct Regressions {
    /// The dimension, `n`.
    pub variables: usize,
    /// The number of samples, `M`.
    pub samples: usize,
    /// How far after its variable a parent may lie.
    pub reach: usize,
}

impl Regressions {
    /// The cases for the likelihood with its gradient.
    pub fn evaluated(large: usize) -> [Self; 5] {
        let [band, scattered] = Self::fitted(large);
        let few = |case| Self {
            samples: 10,
            ..case
        };
        let small = Self {
            variables: 100,
            ..few(scattered)
        };
        [small, few(band), few(scattered), band, scattered]
    }

    /// The cases for the closed form: rows that share most of their work, and rows that share none.
    pub fn fitted(variables: usize) -> [Self; 2] {
        [PARENTS, usize::MAX].map(|reach| Self {
            variables,
            samples: 200,
            reach,
        })
    }

    /// The factor and its samples, which are the same every time.
    pub fn generate(self) -> Result<(Factor, Samples)> {
        let mut rng = gdag::seeded(1);
        let mut entries = Vec::new();
        for row in 0..self.variables {
            let later = self.reach.min(self.variables - 1 - row);
            entries.push((row, row, 1.0));
            for offset in gdag::rand::seq::index::sample(&mut rng, later, later.min(PARENTS)) {
                entries.push((row, row + 1 + offset, rng.random_range(-0.2..0.2)));
            }
        }
        let positions = entries.iter().map(|&(row, column, _)| (row, column));
        let factor =
            Factor::from_entries(&FactorPattern::new(self.variables, positions)?, entries)?;
        let samples = factor.sample(self.samples, &mut rng)?;
        Ok((factor, samples))
    }
}

impl fmt::Display for Regressions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shape = if self.reach == PARENTS {
            "band"
        } else {
            "scattered"
        };
        write!(f, "{shape}, n = {}, M = {}", self.variables, self.samples)
    }
}

/// A square lattice of about so many `variables`, and 100 samples of a field on it. Its precision
/// is the lattice's Laplacian plus `shift` on the diagonal, so it is smooth over `1/√shift` sites.
pub fn lattice(variables: usize, shift: f64) -> Result<(Graph, Samples)> {
    let side = variables.isqrt();
    let sites = 0..side * side;
    let across = sites
        .clone()
        .filter(|site| site % side > 0)
        .map(|site| (site - 1, site));
    let down = sites.clone().skip(side).map(|site| (site - side, site));
    let edges = across
        .chain(down)
        .flat_map(|(a, b)| [(a, a, 1.0), (b, b, 1.0), (a, b, -1.0)]);
    let diagonal = sites.map(|site| (site, site, shift));
    let matrix = PrecisionMatrix::new(side * side, edges.chain(diagonal))?;
    let pattern = FactorPattern::from_graph(matrix.graph(), Order::FillReducing)?;
    let samples = matrix.factor(&pattern)?.sample(100, &mut gdag::seeded(1))?;
    Ok((matrix.graph().clone(), samples))
}
