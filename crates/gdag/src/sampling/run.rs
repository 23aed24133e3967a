//! A whole run, from a sampler's settings or a checkpoint to the samples.

use std::sync::{Mutex, PoisonError};

use gdag_infer::sample::{Priors, Statistics};
use gdag_sparse::{Cost, Memory};

use super::chain::Schedule;
use super::checkpoint::Checkpoint;
use super::evaluator::Target;
use super::fingerprint::Fingerprint;
use super::gibbs::Gibbs;
use super::lanes::Lanes;
use super::monitor::Monitor;
use super::prepare::{self, State};
use super::{Method, Sampler, Samples};
use crate::{Model, Result, Solver};

/// An evaluation of up to this many flops takes about a millisecond.
const SMALL_FLOPS: u64 = 10_000_000;
/// The passes over a node take as long as this many flops of a factorisation.
const FLOPS_PER_NODE: u64 = 1_000;

pub(super) fn run(sampler: Sampler<'_>, draws: usize) -> Result<Samples> {
    let (model, options) = (sampler.model, sampler.options);
    prepare::check(model, options.method)?;
    let checkpoint = sampler
        .checkpoint
        .as_ref()
        .map(|path| Fingerprint::new(&sampler).map(|own| Checkpoint::new(path.clone(), own)));
    let checkpoint = checkpoint.transpose()?;
    let kept = kept_bytes(&sampler, draws);
    let gibbs = (options.method == Method::Gibbs).then(|| Gibbs::new(model, sampler.updates));
    let gibbs = gibbs.transpose()?;
    let saved = checkpoint.as_ref().map(|checkpoint| checkpoint.open(draws));
    let saved = saved.transpose()?.flatten();

    let mut own_solver = Solver::new();
    let solver = sampler.solver.unwrap_or(&mut own_solver);
    let (cost, memory) = measure(solver, model)?;
    let what = || format!("a run of {} chains of {draws} draws", options.chains);
    memory.holding(cost.bytes).check(kept, what)?;
    let wanted = options.chains.min(rayon::current_num_threads());
    let mut lanes = Lanes::new(solver, wanted, cost, memory, kept);
    let priors = model
        .parameters()
        .map(|parameter| model.parameter_prior(parameter).cloned());
    let target = Target {
        model,
        priors: Priors(priors.collect::<Result<_>>()?),
        records: sampler.records,
        gibbs,
        monitor: Monitor::new(sampler.progress),
        is_small: cost.flops + FLOPS_PER_NODE * model.len() as u64 <= SMALL_FLOPS,
    };
    let state = match saved {
        Some(state) => state,
        None => prepare::prepare(&target, &mut lanes, options, checkpoint.is_some())?,
    };
    let schedule = Schedule {
        warmup: state.warmup,
        draws,
        interval: checkpoint.is_some().then_some(sampler.checkpoint_interval),
    };
    let state = run_chains(&target, &mut lanes, state, schedule, checkpoint.as_ref())?;
    Samples::new(state, target.records.all_names(model)?)
}

/// Checks that the model can be evaluated at its own values, and finds what that takes and what
/// the solver is allowed.
fn measure(solver: &mut Solver, model: &Model) -> Result<(Cost, Memory)> {
    let memory = solver.posterior(model)?.request.settings.memory;
    Ok((solver.analyse(model)?, memory))
}

/// The memory of what the chains keep. It is copied once, for a checkpoint or for the samples.
fn kept_bytes(sampler: &Sampler<'_>, draws: usize) -> u64 {
    let (model, records) = (sampler.model, &sampler.records);
    let variables = model.parameter_values.len() + records.names.len();
    let averaged = records.averaged.len() + usize::from(records.averages_nodes) * model.len();
    let per_draw = variables * size_of::<f64>() + size_of::<Statistics>();
    // Three sums and the two moments of a snapshot.
    let per_chain = draws
        .saturating_mul(per_draw)
        .saturating_add(5 * averaged * size_of::<f64>());
    // Sums of this with other sizes must not overflow.
    (per_chain as u64)
        .saturating_mul(2 * sampler.options.chains as u64)
        .min(u64::MAX / 2)
}

fn run_chains(
    target: &Target<'_>,
    lanes: &mut Lanes<'_>,
    state: State,
    schedule: Schedule,
    checkpoint: Option<&Checkpoint>,
) -> Result<State> {
    let (count, each) = (
        state.chains.len(),
        schedule.warmup.saturating_add(schedule.draws),
    );
    let write = |state: &State| checkpoint.map_or(Ok(()), |file| file.write(Some(state)));
    write(&state)?;
    target.monitor.report(|progress| {
        progress.iterations = state.chains.iter().map(|chain| chain.iterations).sum();
        progress.total = Some(each.saturating_mul(count));
    });
    let state = Mutex::new(state);
    // Nothing parallel runs under this lock, so a worker cannot come to wait for itself.
    let lock = || state.lock().unwrap_or_else(PoisonError::into_inner);
    lanes.map(target, count, |evaluator, index| {
        let chain = lock().chains[index].clone();
        chain.run(evaluator, schedule, |chain| {
            let mut state = lock();
            state.chains[index] = chain;
            write(&state)
        })
    })?;
    Ok(state.into_inner().unwrap_or_else(PoisonError::into_inner))
}
