//! A second Rust from conda-forge, which has the standard library's source and other targets.

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use crate::in_workspace;

pub const HOST: &str = "x86_64-unknown-linux-gnu";
pub const TARGETS: [&str; 3] = [
    "aarch64-unknown-linux-gnu",
    "aarch64-apple-darwin",
    "x86_64-pc-windows-msvc",
];

/// A shell in the workspace whose `cargo` is the oldest that gdag supports, with its own builds.
pub fn shell() -> Result<Shell> {
    let (shell, version) = (Shell::new()?, env!("CARGO_PKG_RUST_VERSION"));
    let folder = in_workspace("target").join(format!("rust-{version}"));
    if !folder.join("bin/cargo").exists() {
        let libraries = TARGETS.map(|target| format!("rust-std-{target}={version}"));
        cmd!(shell, "micromamba create -q -y -p {folder} -c conda-forge rust={version} rust-src={version} {libraries...}")
            .run()
            .context("this check gets its compiler through `micromamba`")?;
    }
    let path = shell.var_os("PATH").unwrap_or_default();
    let path = [folder.join("bin")]
        .into_iter()
        .chain(std::env::split_paths(&path));
    shell.set_var("PATH", std::env::join_paths(path)?);
    shell.set_var("CARGO_TARGET_DIR", folder.join("builds"));
    shell.change_dir(in_workspace("."));
    Ok(shell)
}
