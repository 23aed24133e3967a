//! The `gdag` command line.

mod backend;
mod bench;
mod demo;
mod diagnose;
mod fit;
mod interrupt;
mod output;
mod posterior;
mod precision;
mod predict;
mod progress;
mod questions;
mod regression;
mod report;
mod sample;
mod solver_options;
mod write_table;

use std::process::ExitCode;

use anyhow::{Result, anyhow};
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use gdag::Cancellation;

use crate::backend::Backend;
use crate::report::Report;

/// Exact Bayesian computation in large linear Gaussian DAG models.
#[derive(Parser)]
#[command(name = "gdag", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Number of threads; results do not depend on it [default: one per core]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// Print one JSON object instead of a table
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Fit a space-time model to Pacific sea temperatures, and fill gaps in them
    Demo(demo::Arguments),
    /// Means, variances and draws of the latent nodes of a node table
    Posterior(posterior::Arguments),
    /// What an MCMC step of a node table's model costs
    Bench(bench::Arguments),
    /// Estimate a formula's parameters from a table, and predict its missing responses
    Fit(fit::Arguments),
    /// Predict the rows of a table from a saved fit
    Predict(predict::Arguments),
    /// Compare saved fits by AIC and likelihood-ratio tests
    Compare(questions::Comparison),
    /// Draw from the posterior of a formula's parameters
    Sample(sample::Arguments),
    /// Summarise a file of draws, and say whether its chains have converged
    Diagnose(diagnose::Arguments),
    /// Estimate a sparse precision matrix from samples
    Precision(precision::Arguments),
}

impl Command {
    fn run(&self, cancellation: &Cancellation) -> Result<Report> {
        match self {
            Self::Demo(arguments) => demo::run(arguments, cancellation),
            Self::Posterior(arguments) => posterior::run(arguments, cancellation),
            Self::Bench(arguments) => bench::run(arguments, cancellation),
            Self::Fit(arguments) => fit::run(arguments, cancellation),
            Self::Predict(arguments) => predict::run(arguments, cancellation),
            Self::Compare(arguments) => questions::compare(arguments, cancellation),
            Self::Sample(arguments) => sample::run(arguments, cancellation),
            Self::Diagnose(arguments) => diagnose::run(arguments, cancellation),
            Self::Precision(arguments) => precision::run(arguments, cancellation),
        }
    }
}

/// A pool of so many threads, or for 0 of one per core.
fn start_pool(threads: usize) -> Result<rayon::ThreadPool> {
    const STACK_BYTES: usize = 2 << 20;
    // Once stacks have filled the address space, a started thread aborts at its first allocation.
    std::hint::black_box(&mut Vec::<u8>::new()).try_reserve_exact(threads * STACK_BYTES)?;
    Ok(rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .build()?)
}

fn run(arguments: &Arguments, cancellation: &Cancellation, code: &mut ExitCode) -> Result<()> {
    interrupt::cancel_on_signals(cancellation)?;
    let pool = start_pool(arguments.threads.map_or(0, usize::from)).map_err(|error| {
        anyhow!("cannot start the threads: {error}; lower --threads, or allow more memory")
    })?;
    let report = pool.install(|| arguments.command.run(cancellation))?;
    if report.is_unconverged {
        *code = ExitCode::from(3);
    }
    report.print(arguments.json)
}

fn main() -> ExitCode {
    let matches = Arguments::command().get_matches();
    let arguments = Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let cancellation = Cancellation::new();
    let mut code = ExitCode::SUCCESS;
    match Backend::chosen(&matches).run(|| run(&arguments, &cancellation, &mut code)) {
        Ok(()) => code,
        Err(_) if cancellation.is_cancelled() => interrupt::exit(),
        Err(error) => {
            progress::say(format_args!("error: {error:#}"));
            ExitCode::FAILURE
        }
    }
}
