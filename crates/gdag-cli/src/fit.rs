//! `gdag fit`: a formula's estimates from a table, and its fitted and predicted values.

use std::path::PathBuf;

use anyhow::Result;
use gdag::{Cancellation, Convergence, Trial};
use gdag_formula::{Fitted, LeaveOneOut, Regression};

use crate::regression::{FormulaOptions, components_table};
use crate::report::{Report, rounded};
use crate::solver_options::SolverOptions;
use crate::{output, plot, progress};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    model: FormulaOptions,
    /// Write the input's rows, with the columns fitted,fitted_sd added
    #[arg(long, value_name = "FILE", group = "fitted_rows")]
    out: Option<PathBuf>,
    /// Write the mean and sd of each random term's values, by group, time or place
    #[arg(long, value_name = "FILE")]
    components: Option<PathBuf>,
    /// Save the fit, for `gdag predict`, Python, R or Rust
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Score the prediction of each response from the others, to compare models
    #[arg(long)]
    leave_one_out: bool,
    /// Draw the fitted values, the residuals and each random term in a PNG file
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    solver: SolverOptions,
}

pub fn run(arguments: &Arguments, cancellation: &Cancellation) -> Result<Report> {
    let Arguments {
        model,
        out,
        components,
        plot,
        save,
        ..
    } = arguments;
    let blame = |error| model.blame(error);
    plot.iter().try_for_each(|plot| output::expect_png(plot))?;
    let outputs = [out, components, plot, save];
    let (regression, shown) = model.build(&outputs, out.is_some())?;
    let mut fitted = fit(regression, arguments, cancellation).map_err(blame)?;

    let mut report = Report::of(fitted.summary(), serde_json::to_value(fitted.summary())?);
    report.is_unconverged = !fitted.summary().converged;
    if report.is_unconverged {
        let advice = match fitted.summary().convergence {
            Convergence::Unbounded => "its likelihood has no maximum; the note names the cause",
            _ => "simplify the model, or give its parameters priors",
        };
        progress::say(format_args!("error: the fit did not converge: {advice}"));
    }
    if let Some(path) = save {
        let bytes = fitted.to_bytes()?;
        output::write_whole(path, cancellation, |file| file.write_all(&bytes))?;
    }
    let _stage = progress::spinner("Predicting");
    if arguments.leave_one_out {
        report_scores(&mut report, fitted.leave_one_out().map_err(blame)?)?;
    }
    let estimates = (components.is_some() || plot.is_some()).then(|| fitted.components());
    let estimates = estimates.transpose().map_err(blame)?.unwrap_or_default();

    if let (Some(path), Some(shown)) = (out, shown) {
        let prediction = fitted.predict_range(shown.rows.clone()).map_err(blame)?;
        shown.write(path, &prediction, cancellation)?;
    }
    if let Some(path) = components {
        output::write_whole(path, cancellation, |file| {
            components_table::write(file, fitted.regression().components(), &estimates)
        })?;
    }
    if let Some(path) = plot {
        let prediction = fitted.predict().map_err(blame)?;
        let png = plot::draw(&fitted, &prediction, &estimates)?;
        output::write_whole(path, cancellation, |file| file.write_all(&png))?;
    }
    report.written(&outputs);
    Ok(report)
}

fn report_scores(report: &mut Report, scores: LeaveOneOut) -> Result<()> {
    report.json("leave_one_out", serde_json::to_value(scores)?);
    report.row([format!(
        "Leaving out each of {} rows: log score {:.2}, root mean square error {}",
        scores.rows,
        scores.log_score,
        rounded(scores.rmse)
    )]);
    Ok(())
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
