//! `gdag fit`: a formula's estimates from a table, and its fitted and predicted values.

use std::path::PathBuf;

use anyhow::Result;
use gdag::{Cancellation, Convergence, Trial};
use gdag_formula::{Fitted, LeaveOneOut, Regression};

use crate::questions::Questions;
use crate::regression::{DrawOptions, FormulaOptions, QueryOptions, components_table};
use crate::report::{Report, rounded};
use crate::solver_options::SolverOptions;
use crate::{output, progress};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("fitted_rows").multiple(true))]
pub struct Arguments {
    #[command(flatten)]
    model: FormulaOptions,
    /// Write the input's rows, with the columns fitted,fitted_sd added
    #[arg(long, value_name = "FILE", group = "fitted_rows")]
    out: Option<PathBuf>,
    /// Write the mean and sd of each random term's values, by group, time or place
    #[arg(long, value_name = "FILE")]
    components: Option<PathBuf>,
    /// Write the mesh of the first field that has one, as a Wavefront file
    #[arg(long, value_name = "FILE")]
    write_mesh: Option<PathBuf>,
    /// Save the fit, for `gdag predict`, Python, R or Rust
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Score the prediction of each response from the others, to compare models
    #[arg(long)]
    leave_one_out: bool,
    /// Hold out groups, such as 'station', or the rows of a condition, such as 'year > 2020', and score them
    #[arg(long, value_name = "GROUPS")]
    hold_out: Option<String>,
    /// The most fits among which those groups are shared
    #[arg(long, value_name = "K", default_value_t = 5, requires = "hold_out", value_parser = clap::value_parser!(u32).range(2..))]
    folds: u32,
    /// Draw the predictions, the residuals and each random term in a PNG or SVG file
    #[arg(long, value_name = "FILE", group = "fitted_rows")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    questions: Questions,
    /// Average the effects and the predictions over the posterior of the parameters
    #[arg(long, conflicts_with_all = ["leave_one_out", "hold_out", "test", "profile"])]
    integrate: bool,
    #[command(flatten)]
    solver: SolverOptions,
    #[command(flatten)]
    query: QueryOptions,
    #[command(flatten)]
    draws: DrawOptions,
}

pub fn run(arguments: &Arguments, cancellation: &Cancellation) -> Result<Report> {
    let Arguments {
        model,
        out,
        components,
        plot,
        save,
        write_mesh,
        ..
    } = arguments;
    let blame = |error| model.blame(error);
    let format = plot.as_deref().map(output::figure_format).transpose()?;
    let (options, draws) = (&arguments.query, &arguments.draws);
    let outputs = [out, components, plot, save, write_mesh, &options.groups];
    let query = options.query(draws.draws, draws.seed);
    let query = (out.is_some() || plot.is_some() || options.has_groups()).then_some(&query);
    let (regression, shown) = model.build(&outputs, query, arguments.hold_out.as_deref())?;
    if write_mesh.is_some() && first_mesh(&regression).is_none() {
        anyhow::bail!("the formula has no mesh to write; only `spde` and `diffusion` have one");
    }
    let mut fitted = fit(regression, arguments, cancellation).map_err(blame)?;

    let mut summary = fitted.summary().clone();
    if let Some(shown) = &shown {
        summary.predicted += if shown.is_new {
            shown.target.predicted()
        } else {
            0
        };
        summary.notes.extend_from_slice(shown.target.notes());
    }
    let mut report = Report::of(&summary, serde_json::to_value(&summary)?);
    report.is_unconverged = !fitted.summary().converged;
    if report.is_unconverged {
        let advice = match fitted.summary().convergence {
            _ if arguments.integrate => "use `gdag sample`",
            Convergence::Unbounded => "its likelihood has no maximum; the note names the cause",
            _ => "simplify the model, or give its parameters priors",
        };
        progress::say(format_args!("error: the fit did not converge: {advice}"));
    }
    if let Some(path) = save {
        let bytes = fitted.to_bytes()?;
        output::write_whole(path, cancellation, |file| file.write_all(&bytes))?;
    }
    arguments.questions.answer(&mut fitted, &mut report)?;
    if let Some((path, mesh)) = write_mesh.as_ref().zip(first_mesh(fitted.regression())) {
        output::write_whole(path, cancellation, |file| mesh.write_wavefront(file))?;
    }
    let _stage = progress::spinner("Predicting");
    if arguments.leave_one_out {
        report_scores(&mut report, fitted.leave_one_out().map_err(blame)?)?;
    }
    if let Some(groups) = &arguments.hold_out {
        let solver = arguments.solver.solver(cancellation);
        let scores = fitted
            .regression()
            .validate(groups, arguments.folds as usize, &solver);
        let scores = scores.map_err(blame)?;
        report.json("held_out", serde_json::to_value(scores)?);
        report.row([scores.to_string()]);
    }
    if let Some(path) = components {
        let estimates = fitted.components().map_err(blame)?;
        output::write_whole(path, cancellation, |file| {
            components_table::write(file, fitted.regression().components(), &estimates)
        })?;
    }
    if let Some(shown) = shown {
        let answer = fitted.answer(&shown.target).map_err(blame)?;
        shown.write(&answer, [out, &options.groups], &mut report, cancellation)?;
        if let Some((path, format)) = plot.as_ref().zip(format) {
            let new = shown.is_new.then_some((&shown.target, &answer));
            let figure = gdag_figure::draw(&mut fitted, new, format)?;
            output::write_whole(path, cancellation, |file| file.write_all(&figure))?;
        }
    }
    report.written(&outputs);
    Ok(report)
}

fn first_mesh(regression: &Regression) -> Option<&gdag::mesh::Mesh> {
    regression
        .components()
        .iter()
        .find_map(|component| component.mesh())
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
    let solver = arguments.solver.solver(cancellation);
    match arguments.integrate {
        true => regression.integrate_with_progress(solver, show),
        false => regression.fit_with_progress(solver, show),
    }
}
