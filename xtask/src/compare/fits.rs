//! `gdag fit` as a whole process: beside lme4, and on large tables.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use gdag::rand_distr::StandardNormal;
use rand::{Rng, RngExt};
use serde_json::Value;
use xshell::cmd;

use super::Tools;
use crate::in_workspace;
use crate::table::{self, median, rounded};

const INSTEVAL: &str = "y ~ service + (1 | s) + (1 | d) + (1 | dept)";
const ROWS: usize = 1_000_000;
const COVARIATES: usize = 50;
const LEVELS: usize = 1_000;

pub(super) fn beside_lme4(tools: &Tools, threads: usize) -> Result<()> {
    let (folder, script, rscript) = (
        tempfile::tempdir()?,
        in_workspace("benches/peers/lme4.R"),
        &tools.rscript,
    );
    let data = folder.path().join("insteval.csv.gz");
    // lme4 gets the better of one thread and all of them in its BLAS.
    let mut runs = Vec::new();
    for threads in [1, threads] {
        let command = cmd!(tools.shell, "{rscript} {script} {data} {INSTEVAL}")
            .env("OPENBLAS_NUM_THREADS", threads.to_string());
        let printed = command.read().context("could not run lme4")?;
        let (seconds, likelihood) = printed
            .trim()
            .split_once(' ')
            .context("lme4 printed no result")?;
        runs.push((seconds.parse::<f64>()?, likelihood.parse::<f64>()?));
    }
    let (peer, expected) = (runs[0].0.min(runs[1].0), runs[0].1);
    let (own, fit) = time(tools, &data, INSTEVAL, threads, 11)?;
    let found = fit["log_marginal_likelihood"].as_f64().unwrap_or(f64::NAN);
    ensure!(
        (found - expected).abs() < 1e-3,
        "gdag's likelihood is {found}, and lme4's {expected}"
    );
    let row = [
        "InstEval".into(),
        rounded(own),
        rounded(peer),
        rounded(peer / own),
    ];
    table::print(
        [
            "Data",
            "gdag fit, whole process (s)",
            "lmer alone (s)",
            "Speed-up",
        ],
        [row],
    );
    Ok(())
}

pub(super) fn large(tools: &Tools, threads: usize) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (wide, series) = (
        folder.path().join("wide.csv"),
        folder.path().join("series.csv"),
    );
    write_wide(
        &mut BufWriter::new(File::create(&wide)?),
        &mut gdag::seeded(1),
    )?;
    write_series(
        &mut BufWriter::new(File::create(&series)?),
        &mut gdag::seeded(1),
    )?;
    let cases = [
        (
            "A million rows, 50 covariates, two factors of 1,000 levels",
            wide,
            "y ~ . - a - b + (1 | a) + (1 | b)",
            3,
        ),
        ("A million points", series, "y ~ ar1(t)", 3),
        (
            "All of OSTIA",
            in_workspace("crates/gdag-cli/data/ostia_sst.csv.gz"),
            "value ~ ar1(time):ar1(lat):ar1(lon)",
            1,
        ),
    ];
    let mut rows = Vec::new();
    for (name, data, formula, runs) in cases {
        eprintln!("Fitting {formula}");
        let (seconds, fit) = time(tools, &data, formula, threads, runs)?;
        rows.push([
            name.into(),
            format!("`{}`", formula.replace('|', "\\|")),
            fit["evaluations"].to_string(),
            rounded(seconds),
        ]);
    }
    table::print(
        ["Data", "Formula", "Evaluations", "Whole process (s)"],
        rows,
    );
    Ok(())
}

/// The median seconds of so many `runs`, and the last one's result.
fn time(
    tools: &Tools,
    data: &Path,
    formula: &str,
    threads: usize,
    runs: usize,
) -> Result<(f64, Value)> {
    let (gdag, threads, mut seconds, mut fit) =
        (&tools.gdag, threads.to_string(), Vec::new(), Value::Null);
    for _ in 0..runs {
        let start = Instant::now();
        let printed = cmd!(
            tools.shell,
            "{gdag} fit {data} --formula {formula} --threads {threads} --json"
        )
        .read()?;
        seconds.push(start.elapsed().as_secs_f64());
        fit = serde_json::from_str(&printed)?;
    }
    ensure!(fit["converged"] == true, "`{formula}` did not converge");
    Ok((median(&seconds).unwrap_or_default(), fit))
}

fn write_wide(file: &mut impl Write, rng: &mut impl Rng) -> Result<()> {
    let effects: Vec<f64> = (0..2 * LEVELS)
        .map(|_| rng.sample(StandardNormal))
        .collect();
    (0..COVARIATES).try_for_each(|column| write!(file, "x{column},"))?;
    writeln!(file, "a,b,y")?;
    for _ in 0..ROWS {
        let [a, b] = [(); 2].map(|()| rng.random_range(0..LEVELS));
        let mut y =
            0.3 * effects[a] + 2.0 * effects[LEVELS + b] + rng.sample::<f64, _>(StandardNormal);
        for column in 0..COVARIATES {
            let x = (rng.sample::<f64, _>(StandardNormal) * 1e4).round() / 1e4;
            y += x / (1 + column) as f64;
            write!(file, "{x},")?;
        }
        writeln!(file, "a{a},b{b},{y:.4}")?;
    }
    Ok(file.flush()?)
}

fn write_series(file: &mut impl Write, rng: &mut impl Rng) -> Result<()> {
    let mut level = 0.0;
    writeln!(file, "t,y")?;
    for t in 0..ROWS {
        level = 0.95 * level + 0.4 * rng.sample::<f64, _>(StandardNormal);
        writeln!(
            file,
            "{t},{:.4}",
            3.0 + level + 0.5 * rng.sample::<f64, _>(StandardNormal)
        )?;
    }
    Ok(file.flush()?)
}
