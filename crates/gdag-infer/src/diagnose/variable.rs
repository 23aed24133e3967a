//! The estimates and diagnostics of one variable.

use rayon::prelude::*;
use rustfft::FftPlanner;

use super::Draws;
use super::chains::{Chains, mean, variance};
use super::effective_size::effective_size;
use super::ranks::Scores;

/// One variable's row of a [`Summary`](super::Summary), as R's `posterior` package defines it.
///
/// A diagnostic is `None` where it is undefined: for draws that are constant, too few or not finite.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Variable {
    /// What the variable is called.
    pub name: String,
    /// The mean of all draws.
    pub mean: f64,
    /// Their standard deviation.
    pub sd: f64,
    /// The quantile with 5% of the draws below it.
    pub q5: f64,
    /// The quantile with half of them below it.
    pub median: f64,
    /// The quantile with 95% of them below it.
    pub q95: f64,
    /// The rank-normalised split R-hat, of the draws or of their distances from the median,
    /// whichever is larger. It is near 1 if the chains agree.
    pub rhat: Option<f64>,
    /// The effective sample size for the centre of the distribution.
    pub ess_bulk: Option<f64>,
    /// The smaller effective sample size of [`Self::q5`] and [`Self::q95`].
    pub ess_tail: Option<f64>,
    /// The Monte Carlo standard error of the mean.
    pub mcse_mean: Option<f64>,
}

impl Variable {
    pub(super) fn all(draws: &Draws) -> Vec<Self> {
        let length = draws.length();
        let chains = |index| Chains {
            values: draws.column(index),
            length,
        };
        let scores = Scores::new(chains(0).split().values.len());
        let names = draws.names().par_iter().enumerate();
        names
            .map_init(FftPlanner::new, |planner, (index, name)| {
                Self::new(name.clone(), &chains(index), &scores, planner)
            })
            .collect()
    }

    fn new(name: String, chains: &Chains, scores: &Scores, planner: &mut FftPlanner<f64>) -> Self {
        let [q5, median, q95] = quantiles(chains.values.clone(), [0.05, 0.5, 0.95]);
        let halves = chains.split();
        let ranks = scores.normalise(chains.split());
        let folded = scores.normalise(halves.map(|value| (value - median).abs()));
        let mut size = |chains: &Chains| effective_size(chains, planner);
        let [below, above] = [q5, q95].map(|quantile| {
            size(&halves.map(|value| f64::from(value <= quantile))).filter(|_| chains.varies())
        });
        let sd = variance(&chains.values).sqrt();
        Self {
            name,
            mean: mean(&chains.values),
            sd,
            q5,
            median,
            q95,
            rhat: ranks.rhat().zip(folded.rhat()).map(|(a, b)| a.max(b)),
            ess_bulk: size(&ranks),
            ess_tail: below.zip(above).map(|(a, b)| a.min(b)),
            mcse_mean: size(&halves).map(|size| sd / size.sqrt()),
        }
    }
}

/// Interpolates between the order statistics, as R does by default.
fn quantiles(mut values: Vec<f64>, probabilities: [f64; 3]) -> [f64; 3] {
    if values.iter().any(|value| value.is_nan()) {
        return [f64::NAN; 3];
    }
    values.sort_unstable_by(f64::total_cmp);
    probabilities.map(|probability| {
        // Counting from 1 rounds as R does, which decides the side of a draw on the quantile.
        let rank = 1.0 + (values.len() - 1) as f64 * probability;
        let (below, above) = (values[rank as usize - 1], values[rank.ceil() as usize - 1]);
        if below == above {
            below
        } else {
            (1.0 - rank.fract()) * below + rank.fract() * above
        }
    })
}
