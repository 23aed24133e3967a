//! The commands, from the start of the process to its end.

use std::fmt::Write;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use gdag::precision::{Graph, Samples};
use gdag_benches::precision::lattice;
use tempfile::TempDir;
use xshell::{Shell, cmd};

use super::data::{self, MULTILEVEL, SERIES};
use super::{Operation, timed};

const SHORT_RUN: &str = "sample data.csv --chains 2 --warmup 20 --draws 20";

/// A folder of the files that the commands read.
pub struct Input {
    gdag: PathBuf,
    shell: Shell,
    _folder: TempDir,
}

impl Input {
    pub fn new(size: usize) -> Result<Self> {
        let (shell, folder) = (Shell::new()?, tempfile::tempdir()?);
        let gdag = crate::build_command(&shell)?;
        shell.change_dir(folder.path());
        let nodes = std::fs::File::create(folder.path().join("model.csv"))?;
        data::lattice(size).write_table(nodes)?;
        shell.write_file("data.csv", data::table(size)?)?;
        shell.write_file("draws.csv", data::draws_table(&data::draws(size)?)?)?;
        let (graph, samples) = lattice(size / 10, 1.0)?;
        shell.write_file("edges.mtx", matrix_market(&graph)?)?;
        shell.write_file("samples.csv", samples_table(&samples)?)?;
        Ok(Self {
            gdag,
            shell,
            _folder: folder,
        })
    }

    fn run(&self, words: &str) -> Result<Duration> {
        self.run_with(words, &[])
    }

    fn run_formula(&self, words: &str, formula: &str) -> Result<Duration> {
        self.run_with(words, &["--formula", formula])
    }

    fn run_with(&self, words: &str, more: &[&str]) -> Result<Duration> {
        let (gdag, words) = (&self.gdag, words.split(' '));
        timed(|| cmd!(self.shell, "{gdag} {words...} {more...}").read())
    }
}

/// The upper triangle, which serves as a graph and as a factor's pattern.
fn matrix_market(graph: &Graph) -> Result<String> {
    let (size, edges) = (graph.variables(), graph.edges().count());
    let mut text = String::from("%%MatrixMarket matrix coordinate pattern general\n");
    writeln!(text, "{size} {size} {edges}")?;
    for (a, b) in graph.edges() {
        writeln!(text, "{} {}", a.min(b) + 1, a.max(b) + 1)?;
    }
    Ok(text)
}

fn samples_table(samples: &Samples) -> Result<String> {
    let variables = 0..samples.variables();
    let names = variables.clone().map(|variable| format!("v{variable}"));
    let mut text = Vec::from_iter(names).join(",");
    for sample in 0..samples.count() {
        for variable in variables.clone() {
            let before = if variable == 0 { '\n' } else { ',' };
            write!(text, "{before}{:.4}", samples.variable(variable)[sample])?;
        }
    }
    Ok(text)
}

pub const COMMANDS: &[(&str, Operation<Input>)] = &[
    ("posterior", |input| input.run("posterior model.csv")),
    ("posterior --out --draws 10", |input| {
        input.run("posterior model.csv --out out.csv --draws 10")
    }),
    ("posterior --out --variance-draws 16", |input| {
        input.run("posterior model.csv --out out.csv --variance-draws 16")
    }),
    ("bench", |input| input.run("bench model.csv")),
    ("fit, multilevel", |input| {
        input.run_formula("fit data.csv", MULTILEVEL)
    }),
    ("fit --out, multilevel", |input| {
        input.run_formula("fit data.csv --out out.csv", MULTILEVEL)
    }),
    ("fit --plot, multilevel", |input| {
        input.run_formula("fit data.csv --plot out.png", MULTILEVEL)
    }),
    ("fit --out --plot, series", |input| {
        input.run_formula("fit data.csv --out out.csv --plot out.png", SERIES)
    }),
    ("sample", |input| input.run_formula(SHORT_RUN, MULTILEVEL)),
    ("sample --out --fitted --plot", |input| {
        let outputs = "--out out.csv --fitted fitted.csv --plot out.png";
        input.run_formula(&format!("{SHORT_RUN} {outputs}"), MULTILEVEL)
    }),
    ("diagnose", |input| input.run("diagnose draws.csv")),
    ("diagnose --plot", |input| {
        input.run("diagnose draws.csv --plot out.png")
    }),
    ("precision --pattern --out", |input| {
        input.run("precision samples.csv --pattern edges.mtx --out out.mtx")
    }),
    ("precision --select --out-precision", |input| {
        input.run(
            "precision samples.csv --graph edges.mtx --reorder --select --out-precision out.mtx",
        )
    }),
];
