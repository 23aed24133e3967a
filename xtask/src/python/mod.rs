//! `cargo xtask python`: builds the Python package in an environment of its own, and tests it.

mod install;
mod speed;

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::{Path, PathBuf};

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::in_workspace;

const PACKAGE: &str = "crates/gdag-py";
const ENVIRONMENT: &str = "target/python-env";

#[derive(clap::Args)]
pub struct Options {
    #[command(subcommand)]
    task: Option<Task>,
    /// Build for installing and timing in the dev profile too, to try them out
    #[arg(long, global = true)]
    dev: bool,
}

#[derive(clap::Subcommand)]
enum Task {
    /// Install a wheel, and the last commit by its git URL, and run the manual's examples in each
    Install,
    /// Time a step beside Rust's, building a million nodes, and smoothing beside statsmodels
    Speed,
    /// Time every public operation on a tiny input, a usual one, and one ten times that
    Operations {
        /// The nodes or rows of the usual input
        #[arg(long, default_value_t = 100_000)]
        size: usize,
    },
}

pub fn run(options: &Options) -> Result<()> {
    let shell = Shell::new()?;
    shell.change_dir(in_workspace(PACKAGE));
    let python = tools(&shell)?;
    let profile = if options.dev { "dev" } else { "release" };
    match options.task {
        None => build(&shell, "dev").and_then(|()| check(&shell, &python)),
        Some(Task::Install) => install::run(&shell, &python, profile),
        Some(Task::Speed) => build(&shell, profile).and_then(|()| speed::run(&shell, &python)),
        Some(Task::Operations { size }) => {
            build(&shell, profile)?;
            let size = size.to_string();
            Ok(cmd!(shell, "{python} speed/operations.py {size}").run()?)
        }
    }
}

/// The interpreter of an environment that has the tools and the peers.
fn tools(shell: &Shell) -> Result<PathBuf> {
    let folder = in_workspace(ENVIRONMENT);
    let (wanted, stamp) = (
        shell.read_file("requirements.txt")?,
        folder.join("installed.txt"),
    );
    if shell.read_file(&stamp).ok().as_ref() != Some(&wanted) {
        let python = environment(shell, &folder)?;
        cmd!(
            shell,
            "{python} -m pip install --quiet --requirement requirements.txt"
        )
        .run()?;
        shell.write_file(stamp, wanted)?;
    }
    Ok(interpreter(&folder))
}

fn environment(shell: &Shell, folder: &Path) -> Result<PathBuf> {
    cmd!(shell, "python3 -m venv {folder}").run()?;
    Ok(interpreter(folder))
}

fn interpreter(environment: &Path) -> PathBuf {
    environment.join(if cfg!(windows) {
        "Scripts/python"
    } else {
        "bin/python"
    })
}

/// Selects what `cargo test` does, bar the tests, so that dependencies keep their features and are
/// not built again. The examples bring in the features that dev-dependencies ask for.
fn cargo(shell: &Shell, arguments: &[&str]) -> Result<()> {
    let (command, rest) = (arguments[0], &arguments[1..]);
    let cargo = cmd!(
        shell,
        "cargo {command} --workspace --lib --examples --features gdag-py/python {rest...}"
    );
    Ok(cargo.env("PYO3_BUILD_EXTENSION_MODULE", "1").run()?)
}

/// Puts the native module beside the Python sources, and those on the path.
fn build(shell: &Shell, profile: &str) -> Result<()> {
    cargo(shell, &["build", "--profile", profile])?;
    let folder = if profile == "dev" { "debug" } else { profile };
    let library = in_workspace(&format!("target/{folder}/{DLL_PREFIX}gdag_py{DLL_SUFFIX}"));
    let module = if cfg!(windows) {
        "_native.pyd"
    } else {
        "_native.abi3.so"
    };
    let module = Path::new("python/gdag").join(module);
    // Writing over the file would crash any process that has it loaded.
    shell.remove_path(&module)?;
    shell.copy_file(library, module)?;
    shell.set_var("PYTHONPATH", in_workspace(PACKAGE).join("python"));
    Ok(())
}

fn check(shell: &Shell, python: &Path) -> Result<()> {
    cargo(shell, &["clippy", "--", "-D", "warnings"])?;
    shell.set_var("MYPY_CACHE_DIR", in_workspace("target/python-mypy"));
    for tool in [
        "ruff check --no-cache",
        "ruff format --check --no-cache",
        "mypy",
        "mypy.stubtest gdag._native --mypy-config-file pyproject.toml",
        "pytest --quiet",
    ] {
        let arguments = tool.split(' ');
        cmd!(shell, "{python} -m {arguments...}").run()?;
    }
    Ok(())
}
