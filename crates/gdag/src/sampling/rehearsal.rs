//! Fits independence proposals to the exact posterior, where they were fitted to an approximation.
//!
//! The pilot can weigh only the approximation. So the chains themselves run for a while. If they
//! accept too little, the proposals are refitted to their draws, and their autocorrelation sets the
//! sweeps of an iteration.

use gdag_infer::sample::Independence;
use gdag_infer::{Draws, Summary};
use rand::Rng;

use super::chain::Chain;
use super::evaluator::Target;
use super::workers::Workers;
use crate::Result;

/// The sweeps of all chains in the first round, in a large and in a small model. Each later round
/// has twice as many.
const FIRST_SWEEPS: [usize; 2] = [100, 400];
const MOST_ROUNDS: usize = 5;
/// Proposals that are accepted this often in the first round are left as they are.
const GOOD_ACCEPTANCE: f64 = 0.6;
/// A later round that is worth so many draws is the last.
const ENOUGH_DRAWS: f64 = 100.0;
/// The iterations that an effective draw may take, in a large and in a small model.
const ITERATIONS_HELD: [f64; 2] = [3.0, 2.0];
const MOST_SWEEPS: f64 = 50.0;

/// Leaves the `chains` further on, with the best proposals and at least `sweeps` to an iteration.
pub(super) fn rehearse(
    (target, workers): (&Target<'_>, &mut Workers<'_>),
    chains: &mut Vec<Chain>,
    (mut proposals, mut sweeps): (Independence, u32),
    rng: &mut impl Rng,
) -> Result<()> {
    let size = usize::from(target.is_small());
    for round in 0..MOST_ROUNDS {
        let length = (FIRST_SWEEPS[size] << round).div_ceil(chains.len()).max(10);
        let runs = workers.map(target, chains.len(), |evaluator, index| {
            let mut chain = chains[index].clone();
            chain.propose_exactly(proposals.clone(), 1);
            let trace = chain.rehearse(evaluator, length)?;
            Ok((chain, trace))
        })?;
        let traces: Vec<_>;
        (*chains, traces) = runs.into_iter().unzip();
        let (positions, accepted): (Vec<Vec<f64>>, Vec<f64>) = traces.concat().into_iter().unzip();
        let acceptance = accepted.iter().sum::<f64>() / accepted.len() as f64;
        if round == 0 && acceptance >= GOOD_ACCEPTANCE {
            break;
        }
        let worth = effective_size(&positions, chains.len());
        let needed = (positions.len() as f64 / worth / ITERATIONS_HELD[size]).ceil();
        if round > 0 && worth >= ENOUGH_DRAWS || round + 1 == MOST_ROUNDS {
            sweeps = sweeps.max(needed.min(MOST_SWEEPS) as u32);
            break;
        }
        proposals = proposals.refitted(&positions, worth, acceptance, rng);
    }
    chains
        .iter_mut()
        .for_each(|chain| chain.propose_exactly(proposals.clone(), sweeps));
    Ok(())
}

/// The least of any coordinate, in its bulk or its tails.
fn effective_size(positions: &[Vec<f64>], chains: usize) -> f64 {
    let names = (0..positions[0].len())
        .map(|axis| axis.to_string())
        .collect();
    let Ok(draws) = Draws::new(names, chains, positions.concat()) else {
        return positions.len() as f64;
    };
    let summary = Summary::new(&draws);
    let sizes = summary
        .variables()
        .iter()
        .flat_map(|own| [own.ess_bulk, own.ess_tail]);
    sizes
        .map(|size| size.unwrap_or(1.0))
        .fold(positions.len() as f64, f64::min)
}
