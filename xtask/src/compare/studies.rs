//! Whole fits of the simulated studies in `benches/fits`, each beside its fastest peer.

use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use xshell::cmd;

use super::{Tools, chart};
use crate::table::{self, rounded};
use crate::{in_workspace, memory};

/// Each study's name, what it is, and its peer. glmmTMB and lme4 are slower on all.
const STUDIES: [(&str, &str, Peer); 7] = [
    ("monitors", "Gaussian, mesh × days", Peer::Tmb),
    ("survey", "Tweedie, mesh × years", Peer::Tmb),
    ("disease", "Poisson, regions × years", Peer::Tmb),
    ("kriging", "Gaussian, scattered points", Peer::GpBoost),
    ("presence", "Binary, scattered points", Peer::GpBoost),
    ("ratings", "Binary, crossed groups", Peer::GpBoost),
    ("clinics", "Poisson, one factor", Peer::GpBoost),
];

/// TMB fits the same model, so Laplace's likelihoods must agree this closely.
const AGREEMENT: f64 = 0.02;

#[derive(clap::Args)]
#[group(id = "study")]
pub struct Options {
    /// With --fits, only these studies
    #[arg(long, value_delimiter = ',', value_parser = STUDIES.map(|study| study.0), requires = "fits")]
    studies: Vec<String>,
    /// The studies' size, as a multiple of the usual
    #[arg(long, default_value_t = 1.0, requires = "fits")]
    size: f64,
    /// The seed of their data
    #[arg(long, default_value_t = 1, requires = "fits")]
    seed: u64,
}

#[derive(Clone, Copy, PartialEq)]
enum Peer {
    Tmb,
    GpBoost,
}

/// What `make.py` says to run.
#[derive(Deserialize)]
struct Task {
    formula: String,
    options: Vec<String>,
}

#[derive(Serialize)]
struct Record {
    study: &'static str,
    model: &'static str,
    peer: &'static str,
    seconds: f64,
    peer_seconds: f64,
    peak_bytes: f64,
    peer_peak_bytes: f64,
}

pub(super) fn run(tools: &Tools, options: &Options, threads: usize, out: &Path) -> Result<()> {
    let is_wanted =
        |name: &str| options.studies.is_empty() || options.studies.iter().any(|own| own == name);
    let mut records = Vec::new();
    for study in STUDIES.into_iter().filter(|study| is_wanted(study.0)) {
        eprintln!("Fitting {}", study.0);
        records.push(
            compare(tools, options, threads, study)
                .with_context(|| format!("could not compare on {}", study.0))?,
        );
    }
    let row = |own: &Record| {
        let numbers = [
            own.seconds,
            own.peer_seconds,
            own.peer_seconds / own.seconds,
            own.peak_bytes / 1e9,
            own.peer_peak_bytes / 1e9,
        ];
        [own.study, own.model, own.peer]
            .map(String::from)
            .into_iter()
            .chain(numbers.map(rounded))
    };
    table::print(
        [
            "Study",
            "Model",
            "Peer",
            "gdag (s)",
            "Peer (s)",
            "Speed-up",
            "gdag (GB)",
            "Peer (GB)",
        ],
        records.iter().map(row),
    );
    let bars = Vec::from_iter(records.iter().map(|own| chart::Bar {
        name: own.model.into(),
        speedup: own.peer_seconds / own.seconds,
        time: format!("{:.1} s", own.seconds),
    }));
    let mean = chart::geometric_mean(bars.iter().map(|bar| bar.speedup));
    println!(
        "The geometric mean of the speed-ups is {}.\n",
        rounded(mean)
    );
    let what = format!("Whole fits on {threads} threads");
    chart::draw(
        &out.join("fits.svg"),
        [&what, "the faster of TMB and GPBoost"],
        &bars,
    )?;
    table::write_csv(&out.join("fits.csv"), records)
}

fn compare(
    tools: &Tools,
    options: &Options,
    threads: usize,
    (study, model, peer): (&'static str, &'static str, Peer),
) -> Result<Record> {
    let (
        temporary,
        Tools {
            shell,
            python,
            rscript,
            gdag,
        },
    ) = (tempfile::tempdir()?, tools);
    let (folder, scripts) = (temporary.path(), in_workspace("benches/fits"));
    let [size, seed, threads] = [
        options.size.to_string(),
        options.seed.to_string(),
        threads.to_string(),
    ];
    cmd!(
        shell,
        "{python} {scripts}/make.py {study} {folder} --size {size} --seed {seed}"
    )
    .quiet()
    .run()?;
    let Task { formula, options } =
        serde_json::from_str(&shell.read_file(folder.join("task.json"))?)?;
    let fit = || {
        cmd!(
            shell,
            "{gdag} fit data.csv --formula {formula} --threads {threads} --json"
        )
        .args(&options)
    };
    let (found, seconds, peak_bytes) = measure(fit().into(), folder)?;
    ensure!(found["converged"] == true, "gdag did not converge");
    // TMB compiles with the environment's own compiler.
    let inherited = std::env::var_os("PATH").unwrap_or_default();
    let paths = rscript
        .parent()
        .map(Path::to_owned)
        .into_iter()
        .chain(std::env::split_paths(&inherited));
    let command = match peer {
        Peer::Tmb => cmd!(shell, "{rscript} {scripts}/tmb.R {folder}")
            .env("PATH", std::env::join_paths(paths)?),
        Peer::GpBoost => cmd!(
            shell,
            "{python} {scripts}/gpboost_peer.py {folder} {threads}"
        ),
    };
    let (theirs, _, peer_peak_bytes) =
        measure(command.env_remove("OPENBLAS_CORETYPE").into(), folder)?;
    if peer == Peer::Tmb {
        let plain = if options.is_empty() {
            found
        } else {
            measure(fit().arg("--laplace").into(), folder)?.0
        };
        let [own, theirs] = [&plain, &theirs]
            .map(|fit| fit["log_marginal_likelihood"].as_f64().unwrap_or(f64::NAN));
        ensure!(
            (own - theirs).abs() < AGREEMENT,
            "gdag's likelihood is {own}, and TMB's {theirs}"
        );
    }
    Ok(Record {
        peer: if peer == Peer::Tmb { "TMB" } else { "GPBoost" },
        peer_seconds: theirs["seconds"]
            .as_f64()
            .context("the peer gave no time")?,
        study,
        model,
        seconds,
        peak_bytes,
        peer_peak_bytes,
    })
}

/// The JSON that a `command` prints last, its seconds, and its peak memory where the system tells that.
fn measure(mut command: Command, folder: &Path) -> Result<(Value, f64, f64)> {
    let start = Instant::now();
    let child = command.current_dir(folder).stdout(Stdio::piped()).spawn()?;
    let (process, (running, ended)) = (child.id(), mpsc::channel::<()>());
    let watcher = std::thread::spawn(move || {
        let mut peak = f64::NAN;
        while ended.recv_timeout(Duration::from_millis(20)) == Err(mpsc::RecvTimeoutError::Timeout)
        {
            peak = memory::peak_of(process).unwrap_or(peak);
        }
        peak
    });
    let (output, seconds) = (child.wait_with_output()?, start.elapsed().as_secs_f64());
    drop(running);
    ensure!(output.status.success(), "{command:?} failed");
    let printed = String::from_utf8(output.stdout)?;
    let json = &printed[printed.rfind("\n{").unwrap_or(0)..];
    Ok((
        serde_json::from_str(json)?,
        seconds,
        watcher.join().unwrap_or(f64::NAN),
    ))
}
