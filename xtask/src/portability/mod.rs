//! Checks that need another compiler, processor or system than this machine's.

mod toolchain;

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use crate::{CARGO, debian, in_workspace};
use toolchain::{HOST, TARGETS};

/// QEMU's names for a processor with AVX2 but no AVX-512, and for one with neither.
const PROCESSORS: [&str; 2] = ["max,avx512f=off", "Nehalem"];

#[derive(clap::Args)]
pub struct Options {
    /// Folders of further cases, like those in tests/cases
    cases: Vec<PathBuf>,
}

/// Runs the cases and the solver's sweeps on emulated processors.
pub fn processors(options: &Options) -> Result<()> {
    let shell = Shell::new()?;
    debian::install(&shell, &["qemu-user"])?;
    let manifest = in_workspace("Cargo.toml");
    cmd!(
        shell,
        "{CARGO} build --release --locked --workspace --bins --manifest-path {manifest}"
    )
    .run()?;
    let built =
        |name: &str| std::env::current_exe().map(|own| own.with_file_name("../release").join(name));
    let (gdag, sweeps, scratch) = (
        built("gdag")?,
        built("gdag-sweeps")?,
        shell.create_temp_dir()?,
    );
    let (check, own, further) = (
        in_workspace("tests/cases/check.py"),
        in_workspace("tests/cases"),
        &options.cases,
    );
    for processor in PROCESSORS {
        cmd!(shell, "qemu-x86_64 -cpu {processor} {sweeps}").run()?;
        let emulated = scratch.path().join("gdag");
        let script = format!("#!/bin/sh\nexec qemu-x86_64 -cpu {processor} {gdag:?} \"$@\"\n");
        fs::write(&emulated, script)?;
        cmd!(shell, "chmod +x {emulated}").quiet().run()?;
        cmd!(shell, "python3 {check} {emulated} {own} {further...}").run()?;
    }
    Ok(())
}

/// Type-checks the libraries and the command for other systems, with the oldest Rust that they claim.
pub fn systems() -> Result<()> {
    let shell = toolchain::shell()?;
    let targets = TARGETS.map(|target| format!("--target={target}"));
    Ok(cmd!(
        shell,
        "cargo check --locked --package gdag-cli {targets...}"
    )
    .run()?)
}

/// Runs the solver's parallel writes under the thread sanitiser.
pub fn races() -> Result<()> {
    let shell = toolchain::shell()?;
    // The standard library is built too, or the sanitiser would not see its locks.
    shell.set_var("RUSTC_BOOTSTRAP", "1");
    shell.set_var("RUSTFLAGS", "-Zsanitizer=thread --cfg scalar_kernels");
    let run = || {
        cmd!(
            shell,
            "cargo run --locked -Zbuild-std --target {HOST} --package gdag-sweeps"
        )
    };
    run()
        .run()
        .context("the solver's sweeps race, or are wrong")?;
    let report = run().args(["--", "--race"]).ignore_status().read_stderr()?;
    ensure!(
        report.contains("data race"),
        "the sanitiser misses a plain race:\n{report}"
    );
    println!("No races");
    Ok(())
}
