//! The tests of the library and the command line on several ranks.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use super::launch::Launch;

const LAUNCHES: [Launch; 4] = [
    Launch::ranks(1),
    Launch::ranks(2),
    Launch::ranks(4),
    Launch {
        ranks: 2,
        tcp: true,
    },
];

/// Runs `gdag-mumps`'s own `tests`.
pub fn library(shell: &Shell, tests: &Path) -> Result<()> {
    for launch in LAUNCHES {
        println!("The library, under {launch}");
        launch.command(shell).arg(tests).run()?;
    }
    Ok(())
}

/// Runs the cases that have answers under every launch. Refusals are slow, since `mpirun` lingers
/// after a failure, so folders named `hard` get one launch.
pub fn cases(shell: &Shell, gdag: &Path, further: &[PathBuf]) -> Result<()> {
    let own = ["tests/cases/posterior", "tests/cases/hard"].map(PathBuf::from);
    let scratch = shell.create_temp_dir()?;
    let wrapper = scratch.path().join("gdag");
    for launch in LAUNCHES {
        println!("The command line's cases, under {launch}");
        let mpirun = launch.words().join(" ");
        let script = format!("#!/bin/sh\nexec {mpirun} --quiet \"$GDAG\" \"$@\" --backend mumps\n");
        shell.write_file(&wrapper, script)?;
        cmd!(shell, "chmod +x {wrapper}").quiet().run()?;
        let takes_hard = launch.ranks == 2 && !launch.tcp;
        let folders = own.iter().chain(further);
        cmd!(shell, "python3 tests/cases/check.py {wrapper}")
            .args(folders.filter(|folder| takes_hard || !folder.ends_with("hard")))
            .env("GDAG", gdag)
            .quiet()
            .run()?;
    }
    Ok(())
}

/// The second rank is given a file that does not exist.
pub fn only_the_first_rank_reads(shell: &Shell, gdag: &Path) -> Result<()> {
    let posterior = |model| ["posterior", model, "--backend", "mumps", "--json"];
    let model = "tests/cases/posterior/lattice_spat/model.csv.gz";
    let first = Launch::ranks(1)
        .command(shell)
        .arg(gdag)
        .args(posterior(model));
    let both = first
        .args([":", "-n", "1"])
        .arg(gdag)
        .args(posterior("missing.csv"));
    let report: serde_json::Value = serde_json::from_str(&both.read()?)?;
    ensure!(
        report["log_marginal_likelihood"].is_f64(),
        "the report is {report}"
    );
    Ok(())
}
