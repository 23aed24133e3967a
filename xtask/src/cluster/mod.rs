//! The MUMPS back end, built against the system's libraries and run under a real `mpirun`.

mod checks;
mod figures;
mod kill;
mod launch;

use std::path::PathBuf;

use anyhow::Result;
use serde_json::Value;
use xshell::{Shell, cmd};

use crate::{CARGO, debian, in_workspace};

const PACKAGES: [&str; 3] = ["libmumps-dev", "libopenmpi-dev", "libopenblas-dev"];

/// Selecting the whole workspace reuses what its own builds have compiled.
const WITH_MUMPS: [&str; 4] = ["--workspace", "--features", "gdag-cli/mumps", "--locked"];

#[derive(clap::Args)]
pub struct Options {
    /// Folders of further cases for the command line, like those in tests/cases
    cases: Vec<PathBuf>,
    /// Test nothing, but measure the time and the memory that the docs give
    #[arg(long, conflicts_with = "cases")]
    figures: bool,
}

pub fn run(options: &Options) -> Result<()> {
    let cases = options.cases.iter().map(std::path::absolute);
    let cases = cases.collect::<Result<Vec<_>, _>>()?;
    let shell = Shell::new()?;
    shell.change_dir(in_workspace("."));
    if shell.var_os("MUMPS_DIR").is_none() {
        debian::install(&shell, &PACKAGES)?;
    }
    if options.figures {
        let arguments = [&WITH_MUMPS[..], &["--release"]].concat();
        let [gdag] = build(&shell, &arguments, [("bin", "gdag")])?;
        return figures::print(&shell, &gdag);
    }
    lint(&shell)?;
    let targets = [("test", "ranks"), ("bin", "gdag"), ("example", "chain")];
    let [tests, gdag, chain] = build(&shell, &WITH_MUMPS, targets)?;
    checks::library(&shell, &tests)?;
    checks::cases(&shell, &gdag, &cases)?;
    checks::only_the_first_rank_reads(&shell, &gdag)?;
    kill::and_resume(&shell, &chain)?;
    println!("The cluster tests pass");
    Ok(())
}

/// What the workspace's own checks cannot see without the feature.
fn lint(shell: &Shell) -> Result<()> {
    cmd!(shell, "{CARGO} fmt --check --package gdag-mumps").run()?;
    cmd!(
        shell,
        "{CARGO} clippy {WITH_MUMPS...} --all-targets -- -D warnings"
    )
    .run()?;
    cmd!(shell, "{CARGO} doc {WITH_MUMPS...} --no-deps")
        .env("RUSTDOCFLAGS", "-D warnings")
        .run()?;
    Ok(())
}

/// Builds `targets`, each a kind and a name, and returns the paths of their programs.
fn build<const N: usize>(
    shell: &Shell,
    arguments: &[&str],
    targets: [(&str, &str); N],
) -> Result<[PathBuf; N]> {
    let messages = cmd!(
        shell,
        "{CARGO} build {arguments...} --message-format=json-render-diagnostics"
    )
    .args(targets.map(|(kind, name)| format!("--{kind}={name}")))
    .read()?;
    let mut programs = targets.map(|_| PathBuf::new());
    for line in messages.lines() {
        let message: Value = serde_json::from_str(line)?;
        let index = targets
            .iter()
            .position(|target| message["target"]["name"] == target.1);
        if let Some((index, program)) = index.zip(message["executable"].as_str()) {
            programs[index] = program.into();
        }
    }
    Ok(programs)
}
