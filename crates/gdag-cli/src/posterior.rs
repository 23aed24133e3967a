//! `gdag posterior`: the means, variances and draws of a node table's latent nodes.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use bytesize::ByteSize;
use gdag::{Accuracy, Cancellation, Model, Posterior};
use gdag_table::NodeTable;

use crate::report::{Report, rounded};
use crate::solver_options::{SolverOptions, report_accuracy};
use crate::write_table::write_table;
use crate::{output, progress};

/// How many nodes are printed when no file is written.
const NODES_SHOWN: usize = 10;

/// Draws made between updates of the progress bar: as many as share a sweep of the factor.
const DRAWS_AT_ONCE: usize = 8;

#[derive(clap::Args)]
pub struct Arguments {
    /// Node table, as .csv or .csv.gz, with the columns name,intercept,precision,value,parents
    model: PathBuf,
    /// Write name,mean,variance,draw_1,... with a row for each latent node
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Number of joint draws to add to the output file
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = clap::value_parser!(u32).range(..=1_000_000))]
    draws: u32,
    /// Seed of the draws
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
    /// Estimate the variances from N draws, and write their standard errors as variance_se. On a
    /// cluster this is far cheaper than exact variances
    #[arg(long, value_name = "N", requires = "out", value_parser = clap::value_parser!(u32).range(8..))]
    variance_draws: Option<u32>,
    #[command(flatten)]
    solver: SolverOptions,
}

impl Arguments {
    /// The columns that come before the draws.
    fn moments(&self) -> &'static [&'static str] {
        match self.variance_draws {
            Some(_) => &["mean", "variance", "variance_se"],
            None => &["mean", "variance"],
        }
    }
}

/// What is known of the latent nodes, in the file's order.
struct Answer {
    log_marginal_likelihood: f64,
    accuracy: Accuracy,
    /// All means, then all variances, then any standard errors of those, then each draw.
    columns: Vec<f64>,
}

pub fn run(arguments: &Arguments, cancellation: &Cancellation) -> Result<Report> {
    let file = || arguments.model.display().to_string();
    let draws = match &arguments.out {
        Some(out) => output::check(out, &arguments.model).map(|()| arguments.draws as usize)?,
        None => 0,
    };
    if draws < arguments.draws as usize {
        progress::say(format_args!("warning: no draws are made without --out"));
    }

    let reading = progress::spinner("Reading");
    let table = NodeTable::read(&arguments.model).with_context(file)?;
    let model = table.model().with_context(file)?;
    let wanted = arguments.out.as_ref().map_or(NODES_SHOWN, |_| usize::MAX);
    let (names, nodes): (Vec<_>, Vec<_>) = table.latent().take(wanted).unzip();
    drop(reading);

    let columns = reserve_columns(arguments, nodes.len(), draws)?;
    let answer = solve(arguments, &model, &nodes, draws, columns, cancellation)
        .map_err(|error| table.explain(error))
        .with_context(file)?;

    let mut report = Report::default();
    report.field("latent", "Latent nodes", model.latent_count());
    report.field("observed", "Observed nodes", model.observed_count());
    report.field(
        "log_marginal_likelihood",
        "Log marginal likelihood",
        answer.log_marginal_likelihood,
    );
    report_accuracy(&mut report, answer.accuracy);
    match &arguments.out {
        Some(out) => {
            write(out, arguments, &names, &answer.columns, cancellation)?;
            report.row(["Written to", &out.to_string_lossy()]);
        }
        None => show_first(&mut report, &names, &answer.columns, model.latent_count()),
    }
    Ok(report)
}

/// Claims the memory for the answer, so that too many draws are refused before any work.
fn reserve_columns(arguments: &Arguments, nodes: usize, draws: usize) -> Result<Vec<f64>> {
    let limit = arguments.solver.memory_limit();
    let count = nodes.saturating_mul(arguments.moments().len() + draws);
    let bytes = (count as u64).saturating_mul(size_of::<f64>() as u64);
    let is_allowed = draws == 0 || limit.is_none_or(|limit| bytes <= limit);
    let mut columns = Vec::new();
    ensure!(
        is_allowed && gdag_table::memory::reserve(&mut columns, count).is_ok(),
        "the moments and {draws} draws of {nodes} nodes need {} of memory; \
         ask for fewer draws, or allow more memory",
        ByteSize(bytes).display().si()
    );
    Ok(columns)
}

fn solve(
    arguments: &Arguments,
    model: &Model,
    nodes: &[usize],
    draws: usize,
    mut columns: Vec<f64>,
    cancellation: &Cancellation,
) -> gdag::Result<Answer> {
    let mut solver = arguments.solver.solver(cancellation);
    let stage = progress::spinner("Ordering");
    solver.analyse(model)?;
    stage.set_message("Factorising");
    let mut posterior = solver.posterior(model)?;
    stage.set_message("Computing variances");
    // The variances come first, since they may move the whole posterior to double-double.
    let variances = variances(arguments, model, nodes, &mut posterior)?;
    drop(stage);

    let mut add_column = |values: &[f64]| columns.extend(nodes.iter().map(|&node| values[node]));
    add_column(&posterior.means());
    variances.iter().for_each(|column| add_column(column));
    draw(&mut posterior, draws, arguments.seed, add_column)?;
    Ok(Answer {
        log_marginal_likelihood: posterior.log_marginal_likelihood(),
        accuracy: posterior.accuracy(),
        columns,
    })
}

/// The variances of at least these `nodes`, by index, and then any standard errors.
fn variances(
    arguments: &Arguments,
    model: &Model,
    nodes: &[usize],
    posterior: &mut Posterior<'_>,
) -> gdag::Result<Vec<Vec<f64>>> {
    if let Some(draws) = arguments.variance_draws {
        // A stream of its own leaves the written draws as they are.
        let generator = &mut gdag::seeded(!arguments.seed);
        let estimate = posterior.estimate_variances(draws as usize, generator)?;
        return Ok(vec![estimate.values, estimate.standard_errors]);
    }
    if nodes.len() == model.latent_count() {
        return Ok(vec![posterior.variances()?]);
    }
    let mut variances = vec![0.0; model.len()];
    for node in model.nodes().filter(|node| nodes.contains(&node.index())) {
        variances[node.index()] = posterior.variance(node)?;
    }
    Ok(vec![variances])
}

fn draw(
    posterior: &mut Posterior<'_>,
    count: usize,
    seed: u64,
    mut keep: impl FnMut(&[f64]),
) -> gdag::Result<()> {
    let bar = progress::bar("Drawing", count as u64);
    let mut generator = gdag::seeded(seed);
    for done in (0..count).step_by(DRAWS_AT_ONCE) {
        for draw in posterior.samples(DRAWS_AT_ONCE.min(count - done), &mut generator)? {
            keep(draw.values());
            bar.inc(1);
        }
    }
    Ok(())
}

fn write(
    path: &Path,
    arguments: &Arguments,
    names: &[&str],
    columns: &[f64],
    cancellation: &Cancellation,
) -> Result<()> {
    let _writing = progress::spinner("Writing");
    let mut header = vec!["name".to_string()];
    header.extend(arguments.moments().iter().map(ToString::to_string));
    header.extend((1..=arguments.draws).map(|draw| format!("draw_{draw}")));
    output::write_whole(path, cancellation, |file| {
        write_table(file, &header, names, |row, column| {
            columns[column * names.len() + row]
        })
    })
}

fn show_first(report: &mut Report, names: &[&str], columns: &[f64], latent: usize) {
    if names.is_empty() {
        return;
    }
    let (means, variances) = columns.split_at(names.len());
    report.row([""]);
    report.row(["name", "mean", "sd"]);
    for (row, &name) in names.iter().enumerate() {
        report.row([name, &rounded(means[row]), &rounded(variances[row].sqrt())]);
    }
    if latent > names.len() {
        report.row([format!(
            "... and {} more; --out FILE writes them all",
            latent - names.len()
        )]);
    }
}
