//! The workspace's crates, as cargo describes them, and their source files.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;
use xshell::{Shell, cmd};

use crate::CARGO;

#[derive(Deserialize)]
pub struct Member {
    pub name: String,
    pub version: String,
    pub description: Option<String>,
    pub license: Option<String>,
    pub rust_version: Option<String>,
    pub keywords: Vec<String>,
    pub categories: Vec<String>,
    pub dependencies: Vec<Dependency>,
    /// The registries that it may go to, if not all.
    publish: Option<Vec<String>>,
    manifest_path: PathBuf,
}

#[derive(Deserialize)]
pub struct Dependency {
    pub name: String,
    /// `dev` or `build`, unless the crate's own code needs it.
    pub kind: Option<String>,
}

impl Member {
    pub fn is_published(&self) -> bool {
        self.publish.is_none()
    }

    pub fn folder(&self) -> PathBuf {
        self.manifest_path.with_file_name("")
    }
}

pub fn members(shell: &Shell) -> Result<Vec<Member>> {
    #[derive(Deserialize)]
    struct Metadata {
        packages: Vec<Member>,
    }
    let text = cmd!(shell, "{CARGO} metadata --no-deps --format-version 1").read()?;
    Ok(serde_json::from_str::<Metadata>(&text)?.packages)
}

/// The Rust files in `folder` and below it.
pub fn sources(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in folder.read_dir()? {
        let path = entry?.path();
        if path.is_dir() && !path.ends_with("target") {
            found.extend(sources(&path)?);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            found.push(path);
        }
    }
    Ok(found)
}

/// The files that `source` includes by path.
pub fn included(source: &Path) -> Result<Vec<PathBuf>> {
    let text = std::fs::read_to_string(source)?;
    let paths = ["include_str!(", "include_bytes!(", "#[path ="]
        .into_iter()
        .flat_map(|opening| text.split(opening).skip(1))
        .filter_map(|rest| rest.trim_start().strip_prefix('"')?.split_once('"'));
    let folder = source.with_file_name("");
    Ok(paths.map(|(path, _)| folder.join(path)).collect())
}
