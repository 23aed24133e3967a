//! Times the Rust step on *long*, and hands that model and that time to `speed/targets.py`.

use std::fs::File;
use std::io::BufWriter;
use std::path::Path;

use anyhow::{Context, Result};
use gdag_benches::{BENCHMARKS, Stage, Varying, Workload};
use xshell::{Shell, cmd};

const STEPS: usize = 30;

pub fn run(shell: &Shell, python: &Path) -> Result<()> {
    let long = BENCHMARKS.iter().find(|(name, _)| *name == "long");
    let description = long.context("there is no benchmark `long`")?.1.generate();
    let folder = tempfile::tempdir()?;
    let table = folder.path().join("long.csv");
    description.write_table(BufWriter::new(File::create(&table)?))?;
    let seconds =
        Workload::new(&description, Varying::Precisions).median_seconds(Stage::Step, STEPS)?;
    let (seconds, steps) = (seconds.to_string(), STEPS.to_string());
    Ok(cmd!(shell, "{python} speed/targets.py {table} {seconds} {steps}").run()?)
}
