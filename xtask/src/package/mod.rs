//! `cargo xtask package`: packages the crates, and uses them from outside as a newcomer would.

mod archives;
mod dependencies;
mod outside;
mod step;
mod workspace;

use std::path::PathBuf;

use anyhow::Result;
use xshell::{Shell, cmd};

use self::outside::Source;
use crate::in_workspace;

#[derive(clap::Args)]
pub struct Options {
    /// Check only the archives and the dependencies, which takes seconds
    #[arg(long)]
    no_build: bool,
    /// A folder outside the checkout that keeps the builds, so that another run need not compile
    /// other people's crates again [default: a temporary one]
    #[arg(long, value_name = "DIR")]
    target_dir: Option<PathBuf>,
}

pub fn run(options: &Options) -> Result<()> {
    let shell = Shell::new()?;
    shell.change_dir(in_workspace(""));
    let members = workspace::members(&shell)?;
    dependencies::check(&shell, &members)?;

    let temporary = tempfile::tempdir()?;
    let folder = temporary.path();
    let unpacked = archives::unpack(&shell, &members, folder)?;
    println!(
        "{} crates package with their metadata, README and licences, and use all their dependencies.",
        unpacked.len()
    );
    if options.no_build {
        return Ok(());
    }

    let root = cmd!(shell, "git rev-parse --show-toplevel").read()?;
    let git = Source::Git {
        url: format!("file://{root}"),
        commit: cmd!(shell, "git rev-parse HEAD").read()?,
    };
    let target = match &options.target_dir {
        Some(target) => std::path::absolute(target)?,
        None => folder.join("target"),
    };
    outside::try_out(&[Source::Archives(unpacked), git], folder, &target)
}
