//! New crates that depend on gdag, and installations of the command, outside the checkout.
//!
//! Neither has a lock file or a profile, so each gets what a newcomer would. They share the builds
//! of other people's crates. gdag's own are built four times: the sources differ, and the command
//! turns on features of shared dependencies that a dependent must be shown to do without.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use gdag_tests::with_threads;
use serde_json::Value;
use xshell::{Shell, cmd};

use super::archives::Unpacked;
use super::step;
use crate::table::{self, rounded};
use crate::{CARGO, in_workspace};

/// A busy machine may double a time. Kernels that lose their optimisation or their vector
/// instructions are slower still.
const GROSS_GAP: f64 = 2.5;

const STEP_PROGRAM: &str = "
fn main() -> Result<()> {
    seconds().map(|seconds| println!(\"{seconds}\"))
}
";

/// Where gdag comes from.
pub enum Source {
    Archives(Unpacked),
    Git { url: String, commit: String },
}

pub fn try_out(sources: &[Source], folder: &Path, target: &Path) -> Result<()> {
    let readme = std::fs::read_to_string(in_workspace("README.md"))?;
    let example = program(&readme).context("README.md has no example in Rust")?;
    let (mut rows, mut worst) = (Vec::new(), 0.0_f64);
    for source in sources {
        let shell = Shell::new()?;
        shell.change_dir(shell.create_dir(folder.join(source.name()))?);
        shell.set_var("CARGO_TARGET_DIR", target);
        let printed = source.run_example(&shell, &example)?;
        let step = cmd!(shell, "{CARGO} run --quiet --release --bin step");
        let theirs: f64 = step.env("RAYON_NUM_THREADS", "1").read()?.parse()?;
        let ours = with_threads(1, step::seconds)?;
        worst = worst.max(theirs / ours);
        let numbers = [1e3 * theirs, 1e3 * ours, theirs / ours].map(rounded);
        source.run_demo(&shell)?;
        rows.push([source.name().into(), printed].into_iter().chain(numbers));
    }
    let header = [
        "gdag from",
        "The README's example prints",
        "Step, ms",
        "In the workspace, ms",
        "Ratio",
    ];
    table::print(header, rows);
    ensure!(worst < GROSS_GAP, "a dependent is {worst:.1} times as slow");
    println!("The command installs from each, and runs the demo.");
    Ok(())
}

impl Source {
    fn name(&self) -> &'static str {
        match self {
            Self::Archives(_) => "archives",
            Self::Git { .. } => "git",
        }
    }

    /// Writes a new crate in the shell's folder, and returns what `example` prints there.
    fn run_example(&self, shell: &Shell, example: &str) -> Result<String> {
        let dependency = match self {
            Self::Archives(_) => format!("{:?}", env!("CARGO_PKG_VERSION")),
            Self::Git { url, commit } => format!("{{ git = {url:?}, rev = {commit:?} }}"),
        };
        let manifest = format!(
            "[package]\nname = \"from-{}\"\nedition = \"2024\"\n\n[dependencies]\ngdag = {dependency}\n",
            self.name()
        );
        shell.write_file("Cargo.toml", manifest)?;
        shell.write_file("src/bin/example.rs", example)?;
        let step = [include_str!("step.rs"), STEP_PROGRAM].concat();
        shell.write_file("src/bin/step.rs", step)?;
        if let Self::Archives(crates) = self {
            // The archives stand in for the registry.
            let libraries = crates.iter().filter(|(name, _)| name != "gdag-cli");
            let patches = libraries.map(|(name, path)| format!("{name}.path = {path:?}\n"));
            let config = format!("[patch.crates-io]\n{}", String::from_iter(patches));
            shell.write_file(".cargo/config.toml", config)?;
        }
        cmd!(shell, "{CARGO} build --quiet --release").run()?;
        Ok(cmd!(shell, "{CARGO} run --quiet --release --bin example").read()?)
    }

    fn run_demo(&self, shell: &Shell) -> Result<()> {
        let root = shell.current_dir();
        let install = cmd!(shell, "{CARGO} install --quiet --root {root}");
        match self {
            Self::Archives(crates) => {
                let command = crates.iter().find(|(name, _)| name == "gdag-cli");
                let (_, path) = command.context("gdag-cli was not packaged")?;
                let config = root.join(".cargo/config.toml");
                install.arg("--config").arg(config).arg("--path").arg(path)
            }
            Self::Git { url, commit } => install.args(["--git", url, "--rev", commit, "gdag-cli"]),
        }
        .run()?;
        let gdag = root.join("bin/gdag");
        let report: Value = serde_json::from_str(&cmd!(shell, "{gdag} demo --json").read()?)?;
        let figure = report["figure"].as_str();
        let image = shell.read_binary_file(figure.context("the demo names no figure")?)?;
        ensure!(image.starts_with(b"\x89PNG"), "the demo's figure is no PNG");
        Ok(())
    }
}

/// The first Rust example of a `page` as a program, with the lines that rustdoc hides.
fn program(page: &str) -> Option<String> {
    let (code, _) = page.split_once("```rust\n")?.1.split_once("```")?;
    let lines = code.lines().map(|it| it.strip_prefix("# ").unwrap_or(it));
    let code = Vec::from_iter(lines).join("\n");
    Some(match code.contains("fn main(") {
        true => code,
        false => format!("fn main() -> Result<(), impl std::fmt::Debug> {{\n{code}\n}}\n"),
    })
}
