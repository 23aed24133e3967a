//! `gdag diagnose`: whether the chains in a file of draws have converged.

mod density;
mod figure;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use gdag::Cancellation;
use gdag::sampling::{Draws, Summary, Variable};
use serde_json::{Map, Value, json};

use crate::report::Report;
use crate::{output, progress};

/// The most variables in a figure.
const MOST_PLOTTED: usize = 12;

#[derive(clap::Args)]
pub struct Arguments {
    /// Draws, as .csv or .csv.gz, with the columns chain,draw and one for each variable
    /// (or Stan's); several files are several chains
    #[arg(required = true)]
    draws: Vec<PathBuf>,
    /// Draw traces and densities in a PNG or SVG file
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    /// A variable to plot; repeat it for more [default: the 12 with the fewest effective draws]
    #[arg(long, value_name = "NAME", requires = "plot")]
    variable: Vec<String>,
}

pub fn run(arguments: &Arguments, cancellation: &Cancellation) -> Result<Report> {
    if let Some(plot) = &arguments.plot {
        output::figure_format(plot)?;
        (arguments.draws.iter()).try_for_each(|input| output::check(plot, input))?;
    }
    let spinner = progress::spinner("Reading");
    let draws = read(&arguments.draws)?;
    spinner.set_message("Summarising");
    let summary = gdag_table::draws::summarise(&draws)?;
    if let Some(plot) = &arguments.plot {
        spinner.set_message("Drawing");
        self::plot(plot, (&draws, &summary), &arguments.variable, cancellation)?;
    }
    Ok(report(&summary, &draws))
}

fn read(paths: &[PathBuf]) -> Result<Draws> {
    let mut all = None;
    for path in paths {
        let joined = gdag_table::draws::read(path).and_then(|later| match &all {
            Some(earlier) => gdag_table::draws::join(earlier, &later),
            None => Ok(later),
        });
        all = Some(joined.with_context(|| path.display().to_string())?);
    }
    all.context("give a file of draws")
}

/// Writes the figure of the variables with these `names`, or else of those that mix worst.
pub fn plot(
    path: &Path,
    (draws, summary): (&Draws, &Summary),
    names: &[String],
    cancellation: &Cancellation,
) -> Result<()> {
    let format = output::figure_format(path)?;
    let figure = figure::draw(draws, summary, &plotted(summary, names)?, format)?;
    output::write_whole(path, cancellation, |file| file.write_all(&figure))
}

/// The table with its verdict, and the same as JSON.
pub fn report(summary: &Summary, draws: &Draws) -> Report {
    let entry = |variable: &Variable| {
        let fields = json!({
            "mean": variable.mean,
            "sd": variable.sd,
            "q5": variable.q5,
            "median": variable.median,
            "q95": variable.q95,
            "rhat": variable.rhat,
            "ess_bulk": variable.ess_bulk,
            "ess_tail": variable.ess_tail,
            "mcse_mean": variable.mcse_mean,
        });
        (variable.name.clone(), fields)
    };
    let variables: Map<String, Value> = summary.variables().iter().map(entry).collect();
    let mut report = Report::default();
    report.json("variables", variables);
    report.json("converged", summary.converged());
    report.json("warnings", summary.warnings());
    report.json("chains", draws.chains());
    report.json("draws", draws.length());
    summary
        .to_string()
        .lines()
        .for_each(|line| report.row([line]));
    report
}

/// The variables with these `names`, or else those that mix worst, in the file's order.
fn plotted<'a>(summary: &'a Summary, names: &[String]) -> Result<Vec<&'a Variable>> {
    ensure!(
        names.len() <= MOST_PLOTTED,
        "a figure holds up to {MOST_PLOTTED} variables; give --variable fewer times"
    );
    if !names.is_empty() {
        let find = |name: &String| {
            let advice = || format!("the file has no variable `{name}`; correct --variable");
            summary.get(name).with_context(advice)
        };
        return names.iter().map(find).collect();
    }
    let mut chosen: Vec<_> = summary.variables().iter().enumerate().collect();
    chosen.sort_by_key(|(_, variable)| variable.ess_bulk.map_or(u64::MAX, |size| size as u64));
    chosen.truncate(MOST_PLOTTED);
    chosen.sort_by_key(|&(index, _)| index);
    Ok(chosen.into_iter().map(|(_, variable)| variable).collect())
}
