//! Installs the package as a user would, in clean environments outside the checkout.

use std::ffi::OsStr;
use std::path::Path;

use anyhow::{Result, bail};
use xshell::{Shell, cmd};

use super::{PACKAGE, environment};
use crate::in_workspace;

pub fn run(shell: &Shell, python: &Path, profile: &str) -> Result<()> {
    let wheels = in_workspace("target/wheels");
    shell.remove_path(&wheels)?;
    cmd!(
        shell,
        "{python} -m maturin build --locked --profile {profile} --out {wheels}"
    )
    .run()?;
    match &shell.read_dir(&wheels)?[..] {
        [wheel] if wheel.to_string_lossy().contains("-abi3-") => {
            try_out(wheel.as_os_str(), profile)?
        }
        others => bail!("expected one abi3 wheel, but maturin made {others:?}"),
    }
    let root = cmd!(shell, "git rev-parse --show-toplevel").read()?;
    let commit = cmd!(shell, "git rev-parse HEAD").read()?;
    let url = format!("git+file://{root}@{commit}#subdirectory={PACKAGE}");
    try_out(url.as_ref(), profile)
}

/// Installs `source` and runs the manual's examples, the first of which is a space-time fit.
fn try_out(source: &OsStr, profile: &str) -> Result<()> {
    let (shell, folder) = (Shell::new()?, tempfile::tempdir()?);
    shell.change_dir(folder.path());
    let python = environment(&shell, &folder.path().join("environment"))?;
    cmd!(
        shell,
        "{python} -m pip install --quiet --no-cache-dir {source}"
    )
    .env("CARGO_TARGET_DIR", in_workspace("target"))
    .env("MATURIN_PEP517_ARGS", format!("--profile {profile}"))
    .run()?;
    let examples = in_workspace(PACKAGE).join("tests/test_manual.py");
    Ok(cmd!(shell, "{python} -I {examples}").run()?)
}
