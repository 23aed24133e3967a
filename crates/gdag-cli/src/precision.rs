//! `gdag precision`: a sparse precision matrix, estimated from samples.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use gdag::Cancellation;
use gdag::precision::{Error, Estimate, Estimator, FactorPattern, Mean, Order, Samples};
use gdag_table::matrix::{MatrixMarket, parse_samples, write_factor, write_precision};
use gdag_table::read_file;

use crate::report::{Report, rounded};
use crate::{output, progress};

/// How many rows of the factor are printed when no file is written.
const ROWS_SHOWN: usize = 10;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("structure").required(true))]
pub struct Arguments {
    /// Table, as .csv or .csv.gz, with a header, a row per sample and a column per variable
    samples: PathBuf,
    /// Upper triangular pattern of the factor R, where Q = R'R, as Matrix Market
    #[arg(long, value_name = "R.mtx", group = "structure")]
    pattern: Option<PathBuf>,
    /// Pattern of the precision matrix Q, as Matrix Market; R has its fill-in too
    #[arg(long, value_name = "Q.mtx", group = "structure")]
    graph: Option<PathBuf>,
    /// Put the rows and columns of R in an order that reduces the fill-in of --graph
    #[arg(long, conflicts_with = "pattern")]
    reorder: bool,
    /// Keep Q exactly zero off --graph (covariance selection)
    #[arg(long, conflicts_with = "pattern")]
    select: bool,
    /// Estimate the mean, which is otherwise zero
    #[arg(long)]
    estimate_mean: bool,
    /// Add a prior worth N samples of independent variables, so that the estimate always exists
    #[arg(long, value_name = "N", default_value_t = 0.0, value_parser = parse_prior)]
    prior: f64,
    /// Write the factor R, as Matrix Market
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Write the precision matrix Q in the table's order, as Matrix Market
    #[arg(long, value_name = "FILE")]
    out_precision: Option<PathBuf>,
}

impl Arguments {
    fn structure(&self) -> &Path {
        (self.pattern.as_deref().or(self.graph.as_deref())).expect("clap requires one of them")
    }

    fn outputs(&self) -> [&Option<PathBuf>; 2] {
        [&self.out, &self.out_precision]
    }
}

pub fn run(arguments: &Arguments, cancellation: &Cancellation) -> Result<Report> {
    output::check_all(&arguments.outputs(), &arguments.samples)?;
    output::check_all(&arguments.outputs(), arguments.structure())?;
    let stage = progress::spinner("Reading");
    let structure = read(arguments.structure(), MatrixMarket::parse)?;
    let samples = read(&arguments.samples, parse_samples)?;
    ensure!(
        structure.size() == samples.variables(),
        "{} is a matrix of size {}, but {} has {} variables; give the matrix a row and a column \
         for each column of the table",
        arguments.structure().display(),
        structure.size(),
        arguments.samples.display(),
        samples.variables()
    );

    stage.set_message("Estimating");
    let estimate = estimate(arguments, &structure, &samples, cancellation)?;

    stage.set_message("Writing");
    if let Some(path) = &arguments.out_precision {
        let matrix = estimate.precision()?;
        output::write_whole(path, cancellation, |file| write_precision(file, &matrix))?;
    }
    if let Some(path) = &arguments.out {
        output::write_whole(path, cancellation, |file| {
            write_factor(file, &estimate.factor)
        })?;
    }
    Ok(report(arguments, &samples, &estimate))
}

fn read<T>(path: &Path, parse: impl FnOnce(&[u8]) -> gdag_table::Result<T>) -> Result<T> {
    let parsed = read_file(path).and_then(|bytes| parse(&bytes));
    parsed.with_context(|| path.display().to_string())
}

fn estimate(
    arguments: &Arguments,
    structure: &MatrixMarket,
    samples: &Samples,
    cancellation: &Cancellation,
) -> Result<Estimate> {
    let file = || arguments.structure().display().to_string();
    let mean = if arguments.estimate_mean {
        Mean::Estimated
    } else {
        Mean::Zero
    };
    let order = if arguments.reorder {
        Order::FillReducing
    } else {
        Order::Given
    };
    let estimator = Estimator::new()
        .mean(mean)
        .prior(arguments.prior)
        .cancellation(cancellation.clone());
    let estimate = if arguments.pattern.is_some() {
        estimator.fit(&structure.factor_pattern().with_context(file)?, samples)
    } else if arguments.select {
        estimator.select(&structure.graph().with_context(file)?, order, samples)
    } else {
        FactorPattern::from_graph_until(&structure.graph().with_context(file)?, order, cancellation)
            .and_then(|pattern| estimator.fit(&pattern, samples))
    };
    estimate.map_err(|error| advise(arguments, error))
}

/// Names the options that do what the library's message suggests.
fn advise(arguments: &Arguments, error: Error) -> anyhow::Error {
    let may_reorder = arguments.graph.is_some() && !arguments.reorder;
    let has_fill = arguments.graph.is_some() && !arguments.select;
    let advice = match error {
        Error::Resources(_) if may_reorder => "--reorder makes the factor sparser",
        Error::Resources(error) => return gdag::Error::from(error).into(),
        Error::TooFewSamples { .. } if has_fill && may_reorder => {
            "try --reorder, --select or --prior 1"
        }
        Error::TooFewSamples { .. } if has_fill => "try --select or --prior 1",
        _ if arguments.prior == 0.0 => "try --prior 1",
        _ => "try a larger --prior",
    };
    anyhow!("{error} ({advice})")
}

fn report(arguments: &Arguments, samples: &Samples, estimate: &Estimate) -> Report {
    let (pattern, theta) = (estimate.factor.pattern(), estimate.factor.theta());
    let mut report = Report::default();
    report.field("variables", "Variables", samples.variables());
    report.field("samples", "Samples", samples.count());
    report.field("factor_entries", "Entries of the factor", theta.len());
    report.field(
        "negative_log_likelihood",
        "Negative log likelihood",
        estimate.negative_log_likelihood,
    );
    report.written(&arguments.outputs());
    if arguments.outputs() == [&None; 2] {
        show_first(&mut report, samples, estimate, &theta);
    }
    report.json("theta", theta);
    let order = pattern.order().map(|variable| variable + 1);
    report.json("order", order.collect::<Vec<_>>());
    report.json("mean", estimate.mean.clone());
    report
}

fn show_first(report: &mut Report, samples: &Samples, estimate: &Estimate, theta: &[f64]) {
    let (pattern, names) = (estimate.factor.pattern(), samples.names().unwrap_or(&[]));
    report.row([""]);
    report.row(["name", "mean", "parents", "sd given parents"]);
    for (row, variable) in pattern.order().enumerate().take(ROWS_SHOWN) {
        let columns = row + 1..pattern.variables();
        let parents = columns.filter_map(|column| pattern.parameter(row, column));
        report.row([
            &names[variable],
            &rounded(estimate.mean[variable]),
            &parents.count().to_string(),
            &rounded((-theta[row]).exp()),
        ]);
    }
    if pattern.variables() > ROWS_SHOWN {
        let more = pattern.variables() - ROWS_SHOWN;
        report.row([format!("... and {more} more; --out FILE writes the factor")]);
    }
}

fn parse_prior(text: &str) -> Result<f64, &'static str> {
    let is_valid = |samples: &f64| *samples == 0.0 || Estimator::PRIORS.contains(samples);
    (text.parse().ok().filter(is_valid)).ok_or("expected 0, or a number between 1e-9 and 1e15")
}
