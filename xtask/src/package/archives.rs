//! What `cargo package` makes of each published crate.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use super::workspace::{Member, included, sources};
use crate::{CARGO, in_workspace};

/// Each crate's name, and the folder of its packaged files.
pub type Unpacked = Vec<(String, PathBuf)>;

/// Packages the working tree's crates, unpacks them in `folder` and checks their contents.
pub fn unpack(shell: &Shell, members: &[Member], folder: &Path) -> Result<Unpacked> {
    let published: Vec<_> = members.iter().filter(|it| it.is_published()).collect();
    // Cargo's own check of the metadata asks for a web address, which the project does not have.
    let output = cmd!(
        shell,
        "{CARGO} package --locked --allow-dirty --no-verify --no-metadata --target-dir {folder}"
    )
    .args(published.iter().flat_map(|it| ["--package", &it.name]))
    .ignore_status()
    .output()?;
    let messages = String::from_utf8_lossy(&output.stderr);
    let is_clean = output.status.success() && !messages.contains("warning:");
    ensure!(is_clean, "the crates do not package cleanly:\n{messages}");

    let unpack = |member: &Member| {
        let stem = format!("{}-{}", member.name, member.version);
        let archive = folder.join(format!("package/{stem}.crate"));
        // Files take the present time, so that cargo does not mistake them for an earlier run's.
        cmd!(shell, "tar -xzmf {archive} -C {folder}")
            .quiet()
            .run()?;
        let files = folder.join(&stem);
        check(member, &files).with_context(|| format!("{stem} is incomplete"))?;
        Ok((member.name.clone(), files))
    };
    published.into_iter().map(unpack).collect()
}

fn check(member: &Member, files: &Path) -> Result<()> {
    for (key, is_given) in [
        ("description", member.description.is_some()),
        ("license", member.license.is_some()),
        ("rust-version", member.rust_version.is_some()),
        ("keywords", !member.keywords.is_empty()),
        ("categories", !member.categories.is_empty()),
    ] {
        ensure!(is_given, "its manifest has no `{key}`");
    }
    ensure!(files.join("README.md").is_file(), "it has no README.md");
    for licence in ["LICENSE-APACHE", "LICENSE-MIT"] {
        let text = fs::read(in_workspace(licence))?;
        let packaged = fs::read(files.join(licence)).ok();
        ensure!(packaged == Some(text), "it lacks the project's {licence}");
    }
    let root = files.canonicalize()?;
    for source in sources(files)? {
        for file in included(&source)? {
            let is_inside = file.canonicalize().is_ok_and(|it| it.starts_with(&root));
            ensure!(is_inside, "it includes {}", file.display());
        }
    }
    Ok(())
}
