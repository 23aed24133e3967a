//! `gdag predict`: the rows of a table, from a saved fit.

use std::path::PathBuf;

use anyhow::{Context, Result};
use gdag::Cancellation;
use gdag_formula::{Fitted, Prediction, read_file};

use crate::regression::Shown;
use crate::report::Report;
use crate::solver_options::SolverOptions;
use crate::{output, progress};

#[derive(clap::Args)]
pub struct Arguments {
    /// A file from `gdag fit --save`
    fit: PathBuf,
    /// Rows to predict, as .csv or .csv.gz; they need only the predictors
    table: PathBuf,
    /// Write the table's rows, with the columns fitted,fitted_sd added
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    #[command(flatten)]
    solver: SolverOptions,
}

pub fn run(arguments: &Arguments, cancellation: &Cancellation) -> Result<Report> {
    let Arguments {
        fit,
        table,
        out,
        solver,
    } = arguments;
    [fit, table]
        .into_iter()
        .try_for_each(|input| output::check(out, input))?;
    let stage = progress::spinner("Opening");
    let mut fitted = Fitted::open(fit, solver.solver(cancellation))
        .with_context(|| fit.display().to_string())?;
    stage.set_message("Predicting");
    let (shown, prediction) =
        predict(&mut fitted, arguments).with_context(|| table.display().to_string())?;
    shown.write(out, &prediction, cancellation)?;

    let mut report = Report::default();
    let predicted = prediction
        .means
        .iter()
        .filter(|mean| !mean.is_nan())
        .count();
    report.field("formula", "Formula", fitted.summary().formula.clone());
    report.field("rows", "Rows", shown.rows.len());
    report.field("predicted", "Predicted", predicted);
    let mut notes = prediction.notes;
    if !fitted.summary().converged {
        notes.push("The fit did not converge, so these predictions may be far off.".into());
    }
    notes.iter().for_each(|note| report.row([note]));
    report.json("notes", notes);
    report.written(&[&Some(out.clone())]);
    Ok(report)
}

fn predict(fitted: &mut Fitted, arguments: &Arguments) -> Result<(Shown, Prediction)> {
    let (formula, text) = (
        fitted.regression().formula().clone(),
        read_file(&arguments.table)?,
    );
    let new = fitted
        .regression()
        .frame()
        .read_new_rows(&formula.table(&text)?, &formula)?;
    let rows = 0..new.len();
    Ok((
        Shown {
            formula,
            text,
            rows,
        },
        fitted.predict_rows(&new)?,
    ))
}
