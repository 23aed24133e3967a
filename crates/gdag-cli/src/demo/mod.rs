//! `gdag demo`: hide part of the Pacific under clouds, fit a model to the rest, and fill the gaps.

mod figure;
mod fill;
mod holdout;
mod model;
mod sea;

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use gdag::{Cancellation, seeded};
use gdag_table::file::check_replaceable;
use ndarray::{Array3, Axis};
use serde_json::{Map, json};

use self::fill::{Filled, Stopwatch, fill};
use self::holdout::{coverage, hide_under_clouds, interpolate, root_mean_square_error};
use self::sea::{CREDIT, LATITUDE, LONGITUDE, PACIFIC};
use crate::output::write_whole;
use crate::report::Report;

const SEED: u64 = 1;

#[derive(clap::Args)]
pub struct Arguments {
    /// Folder for the figure and the fitted field
    #[arg(long, value_name = "DIR", default_value = "gdag-demo")]
    out: PathBuf,
}

pub fn run(arguments: &Arguments, cancellation: &Cancellation) -> Result<Report> {
    run_on(PACIFIC, &arguments.out, cancellation)
}

fn run_on(
    shape: (usize, usize, usize),
    folder: &Path,
    cancellation: &Cancellation,
) -> Result<Report> {
    // A folder that cannot be written should fail before the fit, not after it.
    let (figure, field) = (folder.join("demo.png"), folder.join("field.csv"));
    fs::create_dir_all(folder)
        .and_then(|()| check_replaceable(&figure).and(check_replaceable(&field)))
        .with_context(|| format!("cannot write in the folder {}", folder.display()))?;

    let (mut stopwatch, mut rng) = (Stopwatch::start(), seeded(SEED));
    let truth = sea::temperatures(shape)?;
    let readings = hide_under_clouds(&truth, &mut rng);
    stopwatch.finish("read", "Reading and hiding the data");

    let filled = fill(&readings, &mut rng, &mut stopwatch, cancellation)?;

    let image = figure::draw(&readings, &filled)?;
    write_whole(&figure, cancellation, |file| file.write_all(&image))?;
    write_whole(&field, cancellation, |file| {
        write_field(file, &truth, &readings, &filled)
    })?;
    stopwatch.finish("write", "Drawing and writing");

    let mut report = Report::default();
    report_size(&mut report, &readings, &filled);
    report_estimates(&mut report, &filled)?;
    report_scores(&mut report, &truth, &readings, &filled);
    report_time(&mut report, &stopwatch);
    report.row([""]);
    report.field("figure", "Figure", figure.display().to_string());
    report.field("field", "Fitted field", field.display().to_string());
    report.row([""]);
    CREDIT.iter().for_each(|line| report.row([line]));
    report.json("credit", CREDIT.join(" "));
    Ok(report)
}

fn write_field(
    file: &mut dyn Write,
    truth: &Array3<f64>,
    readings: &Array3<Option<f64>>,
    filled: &Filled,
) -> io::Result<()> {
    writeln!(file, "lon,lat,time,value,hidden,mean,sd,draw")?;
    for (cell, value) in truth.indexed_iter() {
        let (year, month) = sea::calendar(cell.0);
        let (latitude, longitude) = (LATITUDE.centre(cell.1), LONGITUDE.centre(cell.2));
        let hidden = u8::from(readings[cell].is_none());
        let (mean, sd, draw) = (filled.mean[cell], filled.sd[cell], filled.draw[cell]);
        write!(file, "{longitude:.3},{latitude:.3},{year}-{month:02},")?;
        writeln!(file, "{value},{hidden},{mean},{sd},{draw}")?;
    }
    Ok(())
}

fn report_size(report: &mut Report, readings: &Array3<Option<f64>>, filled: &Filled) {
    let (months, latitudes, longitudes) = readings.dim();
    let observed = filled.model.observed_count();
    report.row([format!(
        "Pacific sea temperature: {longitudes} longitudes × {latitudes} latitudes × {months} months"
    )]);
    report.field("latent", "  Latent nodes", filled.model.latent_count());
    report.field("observed", "  Cells observed", observed);
    report.field(
        "hidden",
        "  Cells hidden under clouds",
        readings.len() - observed,
    );
    report.field(
        "factor_entries",
        "  Entries in the factor",
        filled.cost.entries,
    );
    report.field("flops", "  Flops per factorisation", filled.cost.flops);
}

fn report_estimates(report: &mut Report, filled: &Filled) -> Result<()> {
    let Filled {
        model, estimates, ..
    } = filled;
    report.row([""]);
    estimates
        .to_string()
        .lines()
        .for_each(|line| report.row([line]));
    let mut parameters = Map::new();
    for parameter in model.parameters() {
        let (estimate, error) = (estimates[parameter], estimates.standard_error(parameter));
        let entry = json!({ "estimate": estimate, "standard_error": error });
        parameters.insert(model.parameter_name(parameter)?.to_owned(), entry);
    }
    report.json("parameters", parameters);
    report.json(
        "log_marginal_likelihood",
        estimates.log_marginal_likelihood(),
    );
    report.json("converged", estimates.converged());
    report.json("evaluations", estimates.evaluations());
    Ok(())
}

fn report_scores(
    report: &mut Report,
    truth: &Array3<f64>,
    readings: &Array3<Option<f64>>,
    filled: &Filled,
) {
    report.row([""]);
    report.row(["Root mean square error on the hidden cells"]);
    for (key, label, guess) in [
        ("holdout_rmse", "  Posterior mean", &filled.mean),
        (
            "baseline_rmse",
            "  Linear interpolation in time",
            &interpolate(readings, Axis(0)),
        ),
        (
            "latitude_rmse",
            "  Linear interpolation north to south",
            &interpolate(readings, Axis(1)),
        ),
        (
            "longitude_rmse",
            "  Linear interpolation west to east",
            &interpolate(readings, Axis(2)),
        ),
    ] {
        let error = root_mean_square_error(guess, truth, readings);
        report.row([label, &format!("{error:.3} °C")]);
        report.json(key, error);
    }
    let coverage = coverage(&filled.mean, &filled.sd, truth, readings);
    report.row([format!(
        "The 95% intervals cover {:.1}% of them.",
        100.0 * coverage
    )]);
    report.json("coverage_95", coverage);
}

fn report_time(report: &mut Report, stopwatch: &Stopwatch) {
    let total = stopwatch.stages.iter().map(|(_, _, seconds)| seconds).sum();
    report.row([""]);
    report.row(["Where the time went"]);
    for (key, label, seconds) in stopwatch.stages.iter().chain(&[("total", "Total", total)]) {
        report.row([format!("  {label}"), format!("{seconds:6.2} s")]);
        report.json(&format!("{key}_seconds"), *seconds);
    }
}

#[cfg(test)]
mod tests;
