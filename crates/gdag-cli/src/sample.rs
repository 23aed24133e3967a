//! `gdag sample`: draws from the posterior of a formula's parameters and fixed effects.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use gdag::Cancellation;
use gdag::sampling::{Draws, Method, Progress, Sampler};
use gdag_formula::{Regression, Sampled};

use crate::regression::{FormulaOptions, QueryOptions};
use crate::report::Report;
use crate::solver_options::SolverOptions;
use crate::write_table::push_name;
use crate::{diagnose, interrupt, output, progress};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("fitted_rows").multiple(true))]
pub struct Arguments {
    #[command(flatten)]
    model: FormulaOptions,
    /// Number of chains
    #[arg(long, value_name = "C", default_value_t = 4, value_parser = clap::value_parser!(u16).range(1..=1000))]
    chains: u16,
    /// Draws to keep from each chain
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = clap::value_parser!(u32).range(1..))]
    draws: u32,
    /// Seed, which decides every draw
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
    /// How the chains move
    #[arg(long, value_enum, default_value_t = MethodName::Automatic)]
    method: MethodName,
    /// Iterations that each chain discards [default: what the method needs]
    #[arg(long, value_name = "N")]
    warmup: Option<usize>,
    /// Acceptance probability that NUTS aims at; raise it to cure divergences [default: 0.9]
    #[arg(long, value_name = "P")]
    target_acceptance: Option<f64>,
    /// Save the run here as it goes, and resume from here if the file exists
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
    /// Write the draws, with the columns chain,draw and one for each variable
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Write the input's rows, with fitted,fitted_sd averaged over the parameters
    #[arg(long, value_name = "FILE", group = "fitted_rows")]
    fitted: Option<PathBuf>,
    /// Add so many joint draws of `fitted` to those
    #[arg(long, value_name = "N", default_value_t = 0, requires = "fitted")]
    fitted_draws: usize,
    /// Draw traces and densities in a PNG or SVG file
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    solver: SolverOptions,
    #[command(flatten)]
    query: QueryOptions,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum MethodName {
    /// Independence proposals if they fit the posterior, and otherwise NUTS
    Automatic,
    /// Metropolis with proposals fitted around the mode
    Independence,
    /// Adaptive random-walk Metropolis
    RandomWalk,
    /// The no-U-turn sampler
    Nuts,
    /// Data augmentation
    Gibbs,
}

pub fn run(arguments: &Arguments, cancellation: &Cancellation) -> Result<Report> {
    let Arguments {
        model,
        out,
        fitted,
        plot,
        checkpoint,
        ..
    } = arguments;
    plot.as_deref().map(output::figure_format).transpose()?;
    let (options, groups) = (&arguments.query, &arguments.query.groups);
    let query = options.query(arguments.fitted_draws, arguments.seed);
    let query = (fitted.is_some() || options.has_groups()).then_some(&query);
    let (regression, shown) = model.build(&[out, fitted, plot, checkpoint, groups], query, None)?;
    let sampled =
        sample(&regression, arguments, cancellation).map_err(|error| model.blame(error))?;
    let (summary, draws) = (sampled.summary(), sampled.draws());

    let mut report = diagnose::report(&summary, draws);
    let (method, warmup) = (sampled.samples().method(), sampled.samples().warmup());
    report.row([format!(
        "Sampled by {method}, after {warmup} iterations of warm-up in each chain."
    )]);
    report.json("method", method.to_string());
    report.json("warmup", warmup);
    let of_rows = shown.iter().flat_map(|shown| shown.target.notes());
    let notes = Vec::from_iter(
        regression
            .notes_on(&sampled)
            .into_iter()
            .chain(of_rows.cloned()),
    );
    notes.iter().for_each(|note| report.row([note]));
    report.json("notes", notes);
    if let Some(out) = out {
        output::write_whole(out, cancellation, |file| write_draws(file, draws))?;
    }
    if let Some(shown) = shown {
        let _stage = progress::spinner("Predicting");
        let mut solver = arguments.solver.solver(cancellation);
        let answer = regression.answer(&shown.target, &sampled.points(), &mut solver);
        let answer = answer.map_err(|error| model.blame(error))?;
        shown.write(&answer, [fitted, groups], &mut report, cancellation)?;
    }
    if let Some(plot) = plot {
        diagnose::plot(plot, (draws, &summary), &[], cancellation)?;
    }
    report.written(&[out, fitted, plot, groups]);
    Ok(report)
}

fn sample(
    regression: &Regression,
    arguments: &Arguments,
    cancellation: &Cancellation,
) -> gdag_formula::Result<Sampled> {
    let (mut solver, stage) = (
        arguments.solver.solver(cancellation),
        progress::spinner("Sampling"),
    );
    let show = |progress: Progress| match progress.total {
        _ if stage.is_hidden() => {}
        Some(total) => stage.set_message(format!(
            "Sampling: iteration {} of {total}",
            progress.iterations
        )),
        None => stage.set_message(format!(
            "Finding the posterior: evaluation {}",
            progress.evaluations
        )),
    };
    let solver = &mut solver;
    let configure = |sampler| {
        let solver = solver;
        arguments.configure(sampler).solver(solver).progress(show)
    };
    // Ctrl-C must wait for the chains to save themselves.
    let _until_saved = arguments.checkpoint.is_some().then(interrupt::delay_exit);
    regression.sample(arguments.draws as usize, configure)
}

impl Arguments {
    fn configure<'a>(&self, sampler: Sampler<'a>) -> Sampler<'a> {
        let method = match self.method {
            MethodName::Automatic => Method::Automatic,
            MethodName::Independence => Method::Independence,
            MethodName::RandomWalk => Method::RandomWalk,
            MethodName::Nuts => Method::Nuts,
            MethodName::Gibbs => Method::Gibbs,
        };
        let sampler = sampler
            .method(method)
            .chains(self.chains.into())
            .seed(self.seed);
        let sampler = self.warmup.into_iter().fold(sampler, Sampler::warmup);
        let sampler = self
            .target_acceptance
            .into_iter()
            .fold(sampler, Sampler::target_acceptance);
        self.checkpoint.iter().fold(sampler, Sampler::checkpoint)
    }
}

fn write_draws(output: &mut dyn Write, draws: &Draws) -> io::Result<()> {
    let (mut header, mut digits) = (String::from("chain,draw"), zmij::Buffer::new());
    for name in draws.names() {
        header.push(',');
        push_name(&mut header, name);
    }
    writeln!(output, "{header}")?;
    for (index, row) in draws.rows().enumerate() {
        write!(
            output,
            "{},{}",
            1 + index / draws.length(),
            1 + index % draws.length()
        )?;
        row.iter()
            .try_for_each(|&value| write!(output, ",{}", digits.format(value)))?;
        writeln!(output)?;
    }
    Ok(())
}
