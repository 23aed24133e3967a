//! `gdag predict`: the rows of a table, from a saved fit.

use std::path::PathBuf;

use anyhow::{Context, Result};
use gdag::Cancellation;
use gdag_formula::{Fitted, read_file};

use crate::regression::{DrawOptions, QueryOptions, Shown};
use crate::report::Report;
use crate::solver_options::SolverOptions;
use crate::{output, progress};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("fitted_rows").multiple(true).required(true))]
pub struct Arguments {
    /// A file from `gdag fit --save`
    fit: PathBuf,
    /// Rows to predict, as .csv or .csv.gz; they need only the predictors
    table: PathBuf,
    /// Write the table's rows, with the columns fitted,fitted_sd added
    #[arg(long, value_name = "FILE", group = "fitted_rows")]
    out: Option<PathBuf>,
    /// Draw the predictions and the fit in a PNG or SVG file
    #[arg(long, value_name = "FILE", group = "fitted_rows")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    solver: SolverOptions,
    #[command(flatten)]
    query: QueryOptions,
    #[command(flatten)]
    draws: DrawOptions,
}

pub fn run(arguments: &Arguments, cancellation: &Cancellation) -> Result<Report> {
    let Arguments {
        fit,
        table,
        out,
        plot,
        solver,
        query,
        draws,
    } = arguments;
    let format = plot.as_deref().map(output::figure_format).transpose()?;
    let outputs = [out, plot, &query.groups];
    ([fit, table].into_iter()).try_for_each(|input| output::check_all(&outputs, input))?;
    let stage = progress::spinner("Opening");
    let mut fitted = Fitted::open(fit, solver.solver(cancellation))
        .with_context(|| fit.display().to_string())?;
    stage.set_message("Predicting");
    let mut predict = || {
        let query = query.query(draws.draws, draws.seed);
        let shown = Shown::new(fitted.regression(), read_file(table)?, true, &query)?;
        fitted.answer(&shown.target).map(|answer| (shown, answer))
    };
    let (shown, answer) = predict().with_context(|| table.display().to_string())?;

    let mut report = Report::default();
    report.field("formula", "Formula", fitted.summary().formula.clone());
    report.field("rows", "Rows", shown.target.len());
    report.field("predicted", "Predicted", shown.target.predicted());
    let mut notes = shown.target.notes().to_vec();
    if !fitted.summary().converged {
        notes.push("The fit did not converge, so these predictions may be far off.".into());
    }
    notes.iter().for_each(|note| report.row([note]));
    report.json("notes", notes);
    shown.write(&answer, [out, &query.groups], &mut report, cancellation)?;
    if let Some((path, format)) = plot.as_ref().zip(format) {
        let figure = gdag_figure::draw(&mut fitted, Some((&shown.target, &answer)), format)?;
        output::write_whole(path, cancellation, |file| file.write_all(&figure))?;
    }
    report.written(&outputs);
    Ok(report)
}
