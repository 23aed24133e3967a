//! No crate has a dependency that it does not use, and the library has none of the command's.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use super::workspace::{Member, included, sources};
use crate::CARGO;

/// How the names of crates for command lines, tables and plots begin.
const NOT_FOR_THE_LIBRARY: [&str; 11] = [
    "clap",
    "csv",
    "flate2",
    "gdag-formula",
    "gdag-table",
    "image",
    "indicatif",
    "plotters",
    "png",
    "signal-hook",
    "tabwriter",
];

pub fn check(shell: &Shell, members: &[Member]) -> Result<()> {
    let tree = "tree --locked --package gdag --edges no-dev --prefix none".split(' ');
    for line in cmd!(shell, "{CARGO} {tree...}").read()?.lines() {
        let is_foreign = (NOT_FOR_THE_LIBRARY.iter()).any(|name| line.starts_with(name));
        ensure!(!is_foreign, "`gdag` alone pulls in {line}");
    }
    let mut unused = Vec::new();
    for member in members {
        let (all, own) = (code(&member.folder())?, code(&member.folder().join("src"))?);
        for dependency in &member.dependencies {
            let code = if dependency.kind.is_some() {
                &all
            } else {
                &own
            };
            if !starts_a_path(&dependency.name.replace('-', "_"), code) {
                unused.push(format!("{} does not use {}", member.name, dependency.name));
            }
        }
    }
    ensure!(unused.is_empty(), "{}", unused.join("; "));
    Ok(())
}

/// The Rust in `folder`, with the pages that it includes as doctests.
fn code(folder: &Path) -> Result<String> {
    let mut code = String::new();
    for source in sources(folder)? {
        code += &fs::read_to_string(&source)?;
        for file in included(&source)? {
            if file.extension().is_some_and(|extension| extension == "md") {
                code += &fs::read_to_string(file)?;
            }
        }
    }
    Ok(code)
}

fn starts_a_path(name: &str, code: &str) -> bool {
    let continues = |c: char| c.is_alphanumeric() || matches!(c, '_' | ':');
    let prefix = format!("{name}::");
    (code.match_indices(&prefix)).any(|(at, _)| !code[..at].ends_with(continues))
}

#[test]
fn a_longer_name_or_a_re_export_is_no_use_of_a_crate() {
    assert!(starts_a_path("rand", "use rand::Rng;"));
    assert!(!starts_a_path("rand", "gdag::rand::Rng; fastrand::f64()"));
    assert!(!starts_a_path("rand", "use rand_distr::Normal;"));
}
