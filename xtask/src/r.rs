//! `cargo xtask r`: builds the R package in an environment of its own, and tests it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use crate::{CARGO, in_workspace};

const PACKAGE: &str = "crates/gdag-r";

/// R, the peers that the tests compare with, and the tools of the checks.
const REQUIREMENTS: &str = "r-base=4.5 r-emmeans r-generics r-glmmtmb r-knitr r-lintr r-lme4 r-matrix r-mgcv \
                            r-posterior r-rmarkdown r-sf r-testthat r-tibble";

#[derive(clap::Args)]
pub struct Options {
    /// A conda environment with R, which micromamba makes if there is none [default: target/r-env]
    #[arg(long, value_name = "DIR")]
    environment: Option<PathBuf>,
    /// Have the archive compile its own Rust for release, as it does for a user
    #[arg(long)]
    release: bool,
}

pub fn run(options: &Options) -> Result<()> {
    let (shell, folder) = (Shell::new()?, tempfile::tempdir()?);
    shell.change_dir(in_workspace(""));
    let environment = options
        .environment
        .clone()
        .unwrap_or(in_workspace("target/r-env"));
    if !environment.join("bin/R").exists() {
        let requirements = REQUIREMENTS.split_whitespace();
        cmd!(shell, "micromamba create --yes --quiet --prefix {environment} --channel conda-forge {requirements...}").run()?;
    }
    check_links(&shell)?;
    let environment = environment.canonicalize()?;
    activate(&shell, &environment)?;
    // This selects what `cargo test` does, so that dependencies are not built again.
    let selection = [
        "--workspace",
        "--lib",
        "--examples",
        "--features",
        "gdag-r/r",
    ];
    cmd!(shell, "{CARGO} clippy {selection...} -- -D warnings").run()?;
    if options.release {
        shell.set_var("CARGO_TARGET_DIR", in_workspace("target/r-archive"));
    } else {
        cmd!(shell, "{CARGO} build {selection...}").run()?;
        shell.set_var("GDAG_LIBRARY", in_workspace("target/debug/libgdag_r.a"));
    }
    check_archive(&shell, &environment, folder.path())
}

fn activate(shell: &Shell, environment: &Path) -> Result<()> {
    let inherited = std::env::var_os("PATH").unwrap_or_default();
    let paths = std::iter::once(environment.join("bin")).chain(std::env::split_paths(&inherited));
    shell.set_var("PATH", std::env::join_paths(paths)?);
    shell.set_var("PROJ_DATA", environment.join("share/proj"));
    shell.set_var("LANG", "C.UTF-8");
    // savvy compiles a little C against R's headers, which need R's own compiler.
    let r = environment.join("bin/R");
    shell.set_var("CC", cmd!(shell, "{r} CMD config CC").read()?);
    shell.set_var("R_INCLUDE_DIR", environment.join("lib/R/include"));
    Ok(())
}

/// An archive holds the crates that the package links to, which must be all that it depends on.
fn check_links(shell: &Shell) -> Result<()> {
    let tree = "tree --package gdag-r --features r --edges no-dev --prefix none".split(' ');
    for line in cmd!(shell, "{CARGO} {tree...}").read()?.lines() {
        let name = line.split(' ').next().unwrap_or_default();
        let link = format!("{PACKAGE}/src/rust/crates/{name}");
        let is_needed = name.starts_with("gdag") && name != "gdag-r";
        ensure!(
            !is_needed || shell.path_exists(&link),
            "add the link {link}"
        );
    }
    Ok(())
}

/// Builds the source archive in `folder`, and checks it there, with its tests and its vignette.
fn check_archive(shell: &Shell, environment: &Path, folder: &Path) -> Result<()> {
    shell.change_dir(folder);
    let (r, package) = (environment.join("bin/R"), in_workspace(PACKAGE));
    cmd!(shell, "{r} CMD build {package}").run()?;
    let archive = format!("gdag_{}.tar.gz", env!("CARGO_PKG_VERSION"));
    let outcome = cmd!(shell, "{r} CMD check --no-manual {archive}")
        .env("_R_CHECK_TESTS_NLINES_", "0")
        .run();
    outcome.context("R CMD check found an error")?;
    let log = shell.read_file("gdag.Rcheck/00check.log")?;
    ensure!(!log.contains("WARNING"), "R CMD check gave a warning");

    // The linter finds the package's own functions in the copy that the check installed.
    shell.set_var("R_LIBS", folder.join("gdag.Rcheck"));
    let lint = "found <- lintr::lint_package(commandArgs(TRUE)); print(found); quit(status = length(found) > 0)";
    Ok(cmd!(shell, "{r} --no-echo -e {lint} --args {package}").run()?)
}
