//! Space-time autoregressions and moving averages, which start from nothing.

use super::factor::{Factor, Spread, Terms};
use super::neighbours::Lattice;
use super::{Neighbours, Process};
use crate::{Coefficient, Result};

/// The weights of one earlier time in [`Process::starma`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Lag {
    own: Coefficient,
    neighbours: Coefficient,
}

impl Lag {
    /// The weight of a site's `own` earlier value, and that of the average of its `neighbours`'.
    pub fn new(own: impl Into<Coefficient>, neighbours: impl Into<Coefficient>) -> Self {
        Self {
            own: own.into(),
            neighbours: neighbours.into(),
        }
    }
}

impl Process {
    /// GDAGsim's lattice model, indexed by time and cell. The first layer is standard normal, and each
    /// later one adds standard normals to `alpha` times a local average of the one before. That
    /// weighs a cell, its sides and its corners as 4, 2 and 1, among the `cells` that are listed.
    ///
    /// # Errors
    /// If a cell is listed twice.
    pub fn star(times: usize, cells: &[[i64; 2]], alpha: impl Into<Coefficient>) -> Result<Self> {
        let (lattice, alpha) = (Lattice::new(cells)?, alpha.into());
        let average = |&cell: &[i64; 2]| {
            let steps = (-1..=1).flat_map(|right| (-1..=1).map(move |up| [right, up]));
            let weight = |step: [i64; 2]| f64::from(4 >> (step[0].abs() + step[1].abs()));
            let around: Vec<_> = steps
                .filter_map(|step| Some((lattice.beside(cell, step)?, weight(step))))
                .collect();
            let total: f64 = around.iter().map(|site| site.1).sum();
            around
                .iter()
                .map(|&(site, weight)| (site, weight / total * alpha))
                .collect()
        };
        let filter = Filter {
            sites: cells.len(),
            lags: vec![cells.iter().map(average).collect()],
        };
        Ok(Self::new(filter.autoregression(times)))
    }

    /// STARMA(p, q), indexed by time and site: `x[t] = Σ ar[k] x[t−1−k] + e[t] + Σ ma[k] e[t−1−k]` with
    /// standard normal `e`. Both `x` and `e` are zero before the first time.
    pub fn starma(times: usize, neighbours: &Neighbours, ar: &[Lag], ma: &[Lag]) -> Self {
        let hidden = Filter::new(neighbours, ar).autoregression(times);
        if ma.is_empty() {
            return Self::new(hidden);
        }
        // Polynomials in one matrix commute, so this is a moving average of the autoregression.
        let average = Filter::new(neighbours, ma);
        Self::new(
            hidden.with_outputs(&[times, average.sites], move |value, terms| {
                terms.push((value, 1.0.into()));
                average.apply(value, terms);
            }),
        )
    }
}

struct Filter {
    sites: usize,
    /// For each lag and site, the weights on that earlier layer.
    lags: Vec<Vec<Terms>>,
}

impl Filter {
    fn new(neighbours: &Neighbours, lags: &[Lag]) -> Self {
        let weights = |lag: &Lag, site: usize| {
            let share = lag.neighbours / neighbours.of(site).len() as f64;
            let all = neighbours
                .of(site)
                .map(|other| (other, share))
                .chain([(site, lag.own)]);
            all.filter(|term| !term.1.is_zero()).collect()
        };
        let sites = neighbours.sites();
        let lags = lags
            .iter()
            .map(|lag| (0..sites).map(|site| weights(lag, site)).collect())
            .collect();
        Self { sites, lags }
    }

    fn apply(&self, value: usize, terms: &mut Terms) {
        for (layer, weights) in (0..value / self.sites).rev().zip(&self.lags) {
            let weights = weights[value % self.sites].iter();
            terms.extend(weights.map(|&(site, weight)| (layer * self.sites + site, weight)));
        }
    }

    fn autoregression(self, times: usize) -> Factor {
        let recurs = times >= self.lags.len().max(1) && self.sites > 0;
        let factor = Factor::directed(&[times, self.sites], move |variable, parents| {
            self.apply(variable, parents);
            Spread::unit()
        });
        Factor { recurs, ..factor }
    }
}
