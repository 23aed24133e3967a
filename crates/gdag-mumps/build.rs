//! Compiles the C shim, and links to MPI and MUMPS.

use std::env;
use std::process::Command;

const ADVICE: &str = "On Debian or Ubuntu install libmumps-dev, libopenmpi-dev and libopenblas-dev. \
    Elsewhere set MPICC to MPI's C compiler, and MUMPS_DIR to the folder with MUMPS's include and lib";

fn main() {
    println!("cargo::rerun-if-changed=src/shim.c");
    if env::var_os("CARGO_FEATURE_LINK").is_none() || env::var_os("DOCS_RS").is_some() {
        return;
    }
    if let Err(problem) = link() {
        println!("cargo::error={problem}. {ADVICE}.");
    }
}

fn link() -> Result<(), String> {
    let mut flags = vec!["-ldmumps".to_string()];
    if let Some(folder) = setting("MUMPS_DIR") {
        flags.extend([format!("-I{folder}/include"), format!("-L{folder}/lib")]);
    }
    flags.extend(mpi_flags()?);
    let with = |prefix| {
        flags
            .iter()
            .filter_map(move |flag| flag.strip_prefix(prefix))
    };
    cc::Build::new()
        .file("src/shim.c")
        .includes(with("-I"))
        .try_compile("gdag_mumps_shim")
        .map_err(|_| "cannot compile against mpi.h and dmumps_c.h")?;
    with("-L").for_each(|folder| println!("cargo::rustc-link-search=native={folder}"));
    with("-l").for_each(|library| println!("cargo::rustc-link-lib={library}"));
    Ok(())
}

/// The command line that MPI's compiler wrapper would run.
fn mpi_flags() -> Result<Vec<String>, String> {
    let compiler = setting("MPICC").unwrap_or("mpicc".into());
    let output = Command::new(&compiler).arg("-show").output().ok();
    let output = output
        .filter(|output| output.status.success())
        .ok_or(format!("cannot run `{compiler} -show`"))?;
    let line = String::from_utf8_lossy(&output.stdout).replace('"', "");
    Ok(line.split_whitespace().map(String::from).collect())
}

fn setting(name: &str) -> Option<String> {
    println!("cargo::rerun-if-env-changed={name}");
    env::var(name).ok()
}
