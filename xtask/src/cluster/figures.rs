//! The time and the memory of a step on *cube*.

use std::fs::File;
use std::io::BufWriter;
use std::path::Path;

use anyhow::Result;
use gdag_benches::Shape;
use serde::Deserialize;
use xshell::{Cmd, Shell, cmd};

use super::launch::Launch;
use crate::table::{self, rounded};

/// What `gdag bench` reports.
#[derive(Deserialize)]
struct Bench {
    step_seconds: f64,
    #[serde(default)]
    peak_bytes: Vec<f64>,
}

pub fn print(shell: &Shell, gdag: &Path) -> Result<()> {
    let scratch = shell.create_temp_dir()?;
    let model = scratch.path().join("cube.csv");
    let cube = "cube"
        .parse::<Shape>()
        .map_err(anyhow::Error::msg)?
        .generate();
    cube.write_table(BufWriter::new(File::create(&model)?))?;
    let row = |command: Cmd<'_>, backend: &str, workers: usize| -> Result<_> {
        let options = ["--steps-only", "--json", "--backend", backend];
        let report = command.arg("bench").arg(&model).args(options).read()?;
        let bench: Bench = serde_json::from_str(&report)?;
        let peaks = bench.peak_bytes.iter().map(|bytes| rounded(bytes / 1e6));
        // Ranks that share cores say nothing about speed.
        let seconds = (workers <= crate::cores()).then(|| rounded(bench.step_seconds));
        Ok([
            backend.to_string(),
            workers.to_string(),
            seconds.unwrap_or_default(),
            peaks.collect::<Vec<_>>().join(", "),
        ])
    };
    let mut rows = Vec::new();
    for ranks in [1, 2, 4] {
        let command = Launch::ranks(ranks).command(shell).arg(gdag);
        rows.push(row(command.arg("--threads=1"), "mumps", ranks)?);
    }
    for threads in [1, 2] {
        let command = cmd!(shell, "{gdag}").arg(format!("--threads={threads}"));
        rows.push(row(command, "native", threads)?);
    }
    let header = [
        "Back end",
        "Ranks or threads",
        "Seconds per step",
        "Peak MB of each rank",
    ];
    table::print(header, rows);
    Ok(())
}
