//! `gdag fit`: a formula's estimates from a table, and its fitted and predicted values.

pub mod fitted_table;
mod options;

use std::path::PathBuf;

use anyhow::{Context, Result};
use gdag::{Cancellation, Trial};
use gdag_formula::{Fitted, Regression};

use crate::report::Report;
use crate::solver_options::SolverOptions;
use crate::{output, plot, progress};

pub use self::options::FormulaOptions;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    model: FormulaOptions,
    /// Write the input's rows, with the columns fitted,fitted_sd added
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Draw the fitted values, the residuals and each random term in a PNG file
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    solver: SolverOptions,
}

pub fn run(arguments: &Arguments, cancellation: &Cancellation) -> Result<Report> {
    let file = || arguments.model.data.display().to_string();
    arguments
        .plot
        .iter()
        .try_for_each(|plot| output::expect_png(plot))?;
    output::check_all([&arguments.out, &arguments.plot], &arguments.model.data)?;
    let (regression, text) = arguments.model.build(arguments.out.is_some())?;
    let mut fitted = fit(regression, arguments, cancellation).with_context(file)?;

    let mut report = Report::of(fitted.summary(), serde_json::to_value(fitted.summary())?);
    if !fitted.summary().converged {
        progress::say(format_args!(
            "warning: the fit did not converge; simplify the model, or give its parameters priors"
        ));
    }
    if arguments.out.is_none() && arguments.plot.is_none() {
        return Ok(report);
    }
    let stage = progress::spinner("Predicting");
    let columns = [
        fitted.means().with_context(file)?,
        fitted.sds().with_context(file)?,
    ];
    stage.set_message("Writing");
    if let Some(out) = &arguments.out {
        let table = arguments.model.formula()?.table(&text)?;
        output::write_whole(out, cancellation, |file| {
            fitted_table::write(file, &table, &columns)
        })?;
        report.row([format!("Written to {}", out.display())]);
    }
    if let Some(path) = &arguments.plot {
        let png = plot::draw(&mut fitted, &columns)?;
        output::write_whole(path, cancellation, |file| file.write_all(&png))?;
        report.row([format!("Drawn in {}", path.display())]);
    }
    Ok(report)
}

fn fit(
    regression: Regression,
    arguments: &Arguments,
    cancellation: &Cancellation,
) -> gdag_formula::Result<Fitted> {
    let stage = progress::spinner("Fitting");
    let show = |trial: Trial<'_>| {
        if let Some(likelihood) = trial.log_marginal_likelihood.filter(|_| !stage.is_hidden()) {
            let count = trial.evaluations;
            stage.set_message(format!(
                "Fitting: evaluation {count}, log likelihood {likelihood:.3}"
            ));
        }
    };
    regression.fit_with_progress(arguments.solver.solver(cancellation), show)
}
