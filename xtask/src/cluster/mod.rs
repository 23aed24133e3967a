//! The MUMPS back end, built against the system's libraries and run under a real `mpirun`.

mod checks;
mod figures;
mod kill;
mod launch;

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::Value;
use xshell::{Shell, cmd};

use crate::{CARGO, in_workspace};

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
    install(&shell).with_context(|| format!("install {}", PACKAGES.join(", ")))?;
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

/// Installs Debian's packages, unless they are there or the libraries come from elsewhere.
fn install(shell: &Shell) -> Result<()> {
    let query = cmd!(shell, "dpkg-query --show --showformat").arg("${db:Status-Status} ");
    let Ok(states) = query.args(PACKAGES).ignore_status().ignore_stderr().read() else {
        return Ok(());
    };
    let installed = states.split(' ').filter(|&state| state == "installed");
    if installed.count() == PACKAGES.len() || shell.var_os("MUMPS_DIR").is_some() {
        return Ok(());
    }
    let (program, rest) = match cmd!(shell, "id -u").read()?.as_str() {
        "0" => ("apt-get", &[][..]),
        _ => ("sudo", &["--non-interactive", "apt-get"][..]),
    };
    let _unattended = shell.push_env("DEBIAN_FRONTEND", "noninteractive");
    cmd!(shell, "{program} {rest...} update -qq").run()?;
    let install = cmd!(
        shell,
        "{program} {rest...} install -qq --no-install-recommends"
    );
    Ok(install.args(PACKAGES).ignore_stdout().run()?)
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
