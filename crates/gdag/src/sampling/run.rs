//! A whole run, from a sampler's settings or a checkpoint to the samples.

use std::sync::{Mutex, OnceLock, PoisonError};

use gdag_infer::sample::{Priors, Statistics};
use gdag_sparse::{Cost, Memory};

use super::chain::{Chain, Schedule};
use super::checkpoint::Checkpoint;
use super::evaluator::Target;
use super::gibbs::Gibbs;
use super::monitor::Monitor;
use super::prepare::{self, State};
use super::workers::Workers;
use super::{Method, Sampler, Samples};
use crate::{Approximation, Model, Result, Solver};

/// The passes over a node take as long as this many flops of a factorisation.
const FLOPS_PER_NODE: u64 = 1_000;
/// And so does a derived value, such as a weight of a Matérn field.
const FLOPS_PER_SLOT: u64 = 3_000;
/// What finding the nodes' mode from a warm start costs, in evaluations of a Gaussian model.
const STEPS_PER_MODE: u64 = 5;

pub(super) fn run(sampler: Sampler<'_>, draws: usize) -> Result<Samples> {
    let (model, options) = (sampler.model, sampler.options);
    prepare::check(model, options.method)?;
    let opened = sampler
        .checkpoint
        .clone()
        .map(|path| Checkpoint::open(path, &sampler));
    let (mut checkpoint, saved) = opened.transpose()?.unzip();
    let kept = kept_bytes(&sampler, draws);
    let gibbs = (options.method == Method::Gibbs).then(|| Gibbs::new(model, sampler.updates));
    let gibbs = gibbs.transpose()?;

    let mut own_solver = Solver::new();
    let solver = sampler.solver.unwrap_or(&mut own_solver);
    solver.approximation = Approximation::Laplace;
    let (cost, memory) = measure(solver, model)?;
    let what = || format!("a run of {} chains of {draws} draws", options.chains);
    memory.holding(cost.bytes).check(kept, what)?;
    let wanted = options.chains.min(rayon::current_num_threads());
    let mut workers = Workers::new(solver, wanted, cost, memory, kept);
    let priors = model
        .parameters()
        .map(|parameter| model.parameter_prior(parameter).cloned());
    let steps = if model.has_families() {
        STEPS_PER_MODE
    } else {
        1
    };
    let target = Target {
        model,
        priors: Priors(priors.collect::<Result<_>>()?),
        records: sampler.records,
        gibbs,
        monitor: Monitor::new(sampler.progress),
        anchor: OnceLock::new(),
        work: steps
            * (cost.flops
                + FLOPS_PER_NODE * model.len() as u64
                + FLOPS_PER_SLOT * model.slots.len() as u64),
    };
    let state = match checkpoint.as_ref().zip(saved.flatten()) {
        Some((checkpoint, saved)) => checkpoint.resume(saved, &target, &mut workers, draws)?,
        None => prepare::prepare(&target, &mut workers, options, &[])?,
    };
    if let Some(checkpoint) = &mut checkpoint {
        checkpoint.witness(&target, &mut workers, &state)?;
        checkpoint.write(&state)?;
    }
    let schedule = Schedule {
        draws,
        interval: checkpoint.is_some().then_some(sampler.checkpoint_interval),
    };
    let state = run_chains(&target, &mut workers, state, schedule, checkpoint)?;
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
    let noise = usize::from(model.has_families()) * model.len();
    let per_draw = variables * size_of::<f64>() + size_of::<Statistics>();
    // Three sums and the two moments of a snapshot.
    let per_chain = draws
        .saturating_mul(per_draw)
        .saturating_add(5 * (averaged + noise) * size_of::<f64>());
    // Sums of this with other sizes must not overflow.
    (per_chain as u64)
        .saturating_mul(2 * sampler.options.chains as u64)
        .min(u64::MAX / 2)
}

fn run_chains(
    target: &Target<'_>,
    workers: &mut Workers<'_>,
    state: State,
    schedule: Schedule,
    checkpoint: Option<Checkpoint>,
) -> Result<State> {
    let count = state.chains.len();
    target.monitor.report(|progress| {
        let made = |chain: &Chain| state.warmup - chain.warmup + chain.statistics.len();
        progress.iterations = state.chains.iter().map(made).sum();
        progress.total = Some(
            state
                .warmup
                .saturating_add(schedule.draws)
                .saturating_mul(count),
        );
    });
    let shared = Mutex::new((state, checkpoint));
    // Nothing parallel runs under this lock, so a worker cannot come to wait for itself.
    let lock = || shared.lock().unwrap_or_else(PoisonError::into_inner);
    workers.map(target, count, |evaluator, index| {
        let chain = lock().0.chains[index].clone();
        chain.run(evaluator, schedule, |chain| {
            let (state, checkpoint) = &mut *lock();
            state.chains[index] = chain;
            checkpoint.as_mut().map_or(Ok(()), |file| file.write(state))
        })
    })?;
    Ok(shared
        .into_inner()
        .unwrap_or_else(PoisonError::into_inner)
        .0)
}
