//! The system's packages.

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

/// Installs `packages`, unless they are there or the system is not Debian's kind.
pub fn install(shell: &Shell, packages: &[&str]) -> Result<()> {
    let query = cmd!(shell, "dpkg-query --show --showformat").arg("${db:Status-Status} ");
    let Ok(states) = query.args(packages).ignore_status().ignore_stderr().read() else {
        return Ok(());
    };
    let installed = states.split(' ').filter(|&state| state == "installed");
    if installed.count() == packages.len() {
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
    (install.args(packages).ignore_stdout().run())
        .with_context(|| format!("install {}", packages.join(", ")))
}
