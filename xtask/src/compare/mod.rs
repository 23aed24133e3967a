//! gdag beside CHOLMOD, PARDISO, faer, lme4, TMB and GPBoost, on the same tables in one run.

mod chart;
mod fits;
mod measure;
mod report;
mod studies;
mod tables;

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use gdag_benches::{BENCHMARKS, Shape};
use xshell::{Shell, cmd};

use crate::{in_workspace, positive, table};
pub use measure::print_peak_memory;

#[derive(Args)]
pub struct Options {
    /// Benchmarks by name, or arguments of models.py such as "star 30 30 20" [default: all ten,
    /// and a fit beside lme4]
    models: Vec<Shape>,
    /// Time only `gdag fit`: beside lme4, TMB and GPBoost, and on large tables
    #[arg(long, conflicts_with = "models")]
    fits: bool,
    #[command(flatten)]
    studies: studies::Options,
    /// The threads that gdag and each peer may use
    #[arg(long, default_value_t = 2, value_parser = positive)]
    threads: usize,
    /// Steps of which to take the median
    #[arg(long, default_value_t = 5, value_parser = positive)]
    steps: usize,
    /// Hide AVX-512 from gdag and the peers alike. This needs Linux and CPUID faulting
    #[arg(long)]
    avx2: bool,
    #[command(flatten)]
    variant: tables::Variant,
    /// Where the peers are, or are to be installed by micromamba [default: target/peers]
    #[arg(long, value_name = "DIR")]
    environment: Option<PathBuf>,
    /// The folder for the CSV file and the chart [default: target/compare]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

/// The programs that a comparison runs.
struct Tools {
    shell: Shell,
    python: PathBuf,
    rscript: PathBuf,
    gdag: PathBuf,
}

pub fn run(options: &Options) -> Result<()> {
    let out = options
        .out
        .clone()
        .unwrap_or_else(|| in_workspace("target/compare"));
    std::fs::create_dir_all(&out)?;
    let tools = Tools::prepare(options)?;
    if options.avx2 {
        return again_on_avx2(&tools.shell);
    }
    if options.fits || options.models.is_empty() {
        fits::beside_lme4(&tools, options.threads)?;
    }
    if options.fits {
        studies::run(&tools, &options.studies, options.threads, &out)?;
        return fits::large(&tools, options.threads);
    }
    let all = BENCHMARKS.map(|(_, shape)| shape);
    let shapes = if options.models.is_empty() {
        &all[..]
    } else {
        &options.models
    };
    let mut comparisons = Vec::new();
    for &shape in shapes {
        eprintln!("Measuring {shape}");
        let comparison = measure::Comparison::new(&tools, shape, options);
        comparisons.push(comparison.with_context(|| format!("could not compare on {shape}"))?);
    }
    report::print(&comparisons, options.threads);
    table::write_csv(
        &out.join("compare.csv"),
        comparisons.iter().flat_map(report::records),
    )?;
    let bars = comparisons.iter().map(|model| chart::Bar {
        name: model.shape.to_string(),
        speedup: model.speedup(),
        time: format!("{} ms", table::rounded(1e3 * model.gdag.run.step_seconds)),
    });
    let what = format!("An MCMC step on {} threads", options.threads);
    chart::draw(
        &out.join("compare.svg"),
        [&what, "the best of CHOLMOD, PARDISO and faer"],
        &Vec::from_iter(bars),
    )?;
    eprintln!("Wrote compare.csv and compare.svg in {}", out.display());
    Ok(())
}

/// Repeats this command in a process that sees no AVX-512.
fn again_on_avx2(shell: &Shell) -> Result<()> {
    let source = in_workspace("benches/peers/hide_avx512.c");
    let library = in_workspace("target/hide_avx512.so");
    cmd!(shell, "cc -O2 -shared -fPIC {source} -o {library}").run()?;
    let xtask = std::env::current_exe()?;
    let arguments = std::env::args_os()
        .skip(1)
        .filter(|argument| argument != "--avx2");
    Ok(cmd!(shell, "{xtask} {arguments...}")
        .env("LD_PRELOAD", library)
        .run()?)
}

impl Tools {
    fn prepare(options: &Options) -> Result<Self> {
        let shell = Shell::new()?;
        let environment = options
            .environment
            .clone()
            .unwrap_or_else(|| in_workspace("target/peers"));
        let environment = std::path::absolute(environment)?;
        let python = environment.join("bin/python");
        if !python.exists() {
            let setup = in_workspace("benches/peers/setup.sh");
            cmd!(shell, "sh {setup} {environment}")
                .run()
                .context("could not install the peers, which needs micromamba")?;
        }
        let gdag = crate::build_command(&shell)?;
        Ok(Self {
            shell,
            python,
            rscript: environment.join("bin/Rscript"),
            gdag,
        })
    }
}
