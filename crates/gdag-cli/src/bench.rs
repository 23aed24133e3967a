//! `gdag bench`: what an MCMC step of a node table's model costs.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use gdag::{Accuracy, Cancellation, Cost, Draw, Model, Parameter, Solver};
use gdag_table::NodeTable;

use crate::report::Report;
use crate::solver_options::{SolverOptions, report_accuracy};
use crate::{backend, progress};

/// The variances and the gradient cost a few steps each, so they are timed on this many at most.
const MOST_REPEATS: u32 = 3;

#[derive(clap::Args)]
pub struct Arguments {
    /// Node table, as .csv or .csv.gz, with the columns name,intercept,precision,value,parents
    model: PathBuf,
    /// Number of steps; step k multiplies the latent precisions by 1 + k/10 and divides the others
    #[arg(long, value_name = "K", default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    steps: u32,
    /// Do not time the variances and the gradient, which cost many steps on a cluster
    #[arg(long)]
    steps_only: bool,
    #[command(flatten)]
    solver: SolverOptions,
}

/// Times in seconds, one for each repeat.
#[derive(Default)]
struct Measurements {
    steps: Vec<f64>,
    variances: Vec<f64>,
    gradients: Vec<f64>,
    log_marginal_likelihoods: Vec<f64>,
    /// That of the least accurate step.
    accuracy: Option<Accuracy>,
}

pub fn run(arguments: &Arguments, cancellation: &Cancellation) -> Result<Report> {
    let file = || arguments.model.display().to_string();
    let stage = progress::spinner("Reading");
    let start = Instant::now();
    let table = NodeTable::read(&arguments.model).with_context(file)?;
    let (mut model, scales) = table.scaled_model().with_context(file)?;
    let read_seconds = start.elapsed().as_secs_f64();

    stage.set_message("Ordering");
    let explain = |error| anyhow::Error::new(table.explain(error)).context(file());
    let mut solver = arguments.solver.solver(cancellation);
    let start = Instant::now();
    let cost = solver.analyse(&model).map_err(explain)?;
    let analyse_seconds = start.elapsed().as_secs_f64();
    drop(stage);
    let measured = measure(&mut solver, &mut model, scales, arguments).map_err(explain)?;

    let mut report = Report::default();
    report_size(&mut report, &model, cost);
    for (key, label, seconds) in [
        ("read_seconds", "Reading", Some(read_seconds)),
        (
            "analyse_seconds",
            "Ordering and analysis",
            Some(analyse_seconds),
        ),
        ("step_seconds", "Step", median(measured.steps)),
        (
            "variances_seconds",
            "Variances, given a factor",
            median(measured.variances),
        ),
        (
            "gradient_seconds",
            "Step with its gradient",
            median(measured.gradients),
        ),
    ] {
        report.json(key, seconds);
        if let Some(time) = seconds.map(Duration::from_secs_f64) {
            report.row([label, &format!("{time:.1?}")]);
        }
    }
    backend::report_ranks(&mut report)?;
    if let Some(accuracy) = measured.accuracy {
        report_accuracy(&mut report, accuracy);
    }
    report.json(
        "log_marginal_likelihoods",
        measured.log_marginal_likelihoods,
    );
    Ok(report)
}

fn measure(
    solver: &mut Solver,
    model: &mut Model,
    [latent, observed]: [Parameter; 2],
    &Arguments {
        steps, steps_only, ..
    }: &Arguments,
) -> gdag::Result<Measurements> {
    let rescale = |model: &mut Model, step: u32| {
        let scale = 1.0 + f64::from(step) / 10.0;
        model.set(latent, scale)?;
        model.set(observed, 1.0 / scale)
    };
    let repeats = if steps_only {
        0
    } else {
        steps.min(MOST_REPEATS)
    };
    let bar = progress::bar("Timing", (steps + 2 * repeats).into());
    let (mut generator, mut draw) = (gdag::seeded(1), Draw::default());
    let mut measured = Measurements::default();

    for step in 1..=steps {
        let start = Instant::now();
        rescale(model, step)?;
        let posterior = solver.step(model, &mut generator, &mut draw)?;
        measured
            .log_marginal_likelihoods
            .push(posterior.log_marginal_likelihood());
        measured.steps.push(start.elapsed().as_secs_f64());
        let accuracy = posterior.accuracy();
        if measured
            .accuracy
            .is_none_or(|worst| worst.estimated_error < accuracy.estimated_error)
        {
            measured.accuracy = Some(accuracy);
        }
        bar.inc(1);
    }
    for step in 1..=repeats {
        rescale(model, step)?;
        let mut posterior = solver.posterior(model)?;
        let start = Instant::now();
        posterior.variances()?;
        measured.variances.push(start.elapsed().as_secs_f64());
        bar.inc(1);
    }
    for step in 1..=repeats {
        let start = Instant::now();
        rescale(model, step)?;
        solver.step(model, &mut generator, &mut draw)?.gradient()?;
        measured.gradients.push(start.elapsed().as_secs_f64());
        bar.inc(1);
    }
    Ok(measured)
}

fn report_size(report: &mut Report, model: &Model, cost: Cost) {
    report.field("latent", "Latent nodes", model.latent_count());
    report.field("observed", "Observed nodes", model.observed_count());
    report.field("factor_entries", "Entries in the factor", cost.entries);
    report.json("flops", cost.flops);
    report.row(["Flops in a factorisation", &format!("{:.2e}", cost.flops)]);
    report.json("inverse_flops", cost.inverse_flops);
    report.row([
        "Flops for all variances",
        &format!("{:.2e}", cost.inverse_flops),
    ]);
    report.field("threads", "Threads", rayon::current_num_threads());
}

fn median(mut values: Vec<f64>) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    let upper = *values.get(values.len() / 2)?;
    Some(f64::midpoint(values[(values.len() - 1) / 2], upper))
}
