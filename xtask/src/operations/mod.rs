//! `cargo xtask operations`: the time of every public operation at three sizes.
//!
//! Inputs grow along time or in the number of groups, so that the cost should be about linear.

mod components;
mod data;
mod inference;
mod posterior;
mod precision;
mod shell;

use std::hint::black_box;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::table::{self, rounded};

const TINY: usize = 100;

/// An operation is repeated for this long, and its best time is taken.
const PATIENCE: Duration = Duration::from_millis(100);

#[derive(clap::Args)]
pub struct Options {
    /// Time only the operations whose `group: name` contains one of these
    filters: Vec<String>,
    /// The usual number of latent nodes or rows
    #[arg(long, default_value_t = 100_000, value_parser = clap::value_parser!(u32).range(TINY as i64..))]
    size: u32,
}

/// Returns the time of the part that is on the clock.
type Operation<Input> = fn(&mut Input) -> Result<Duration>;

struct Study<'a> {
    filters: &'a [String],
    sizes: [usize; 3],
    /// Each operation's seconds at each size.
    rows: Vec<(String, Vec<f64>)>,
}

pub fn run(options: &Options) -> Result<()> {
    let usual = options.size as usize;
    let mut study = Study {
        filters: &options.filters,
        sizes: [TINY, usual, 10 * usual],
        rows: Vec::new(),
    };
    study.time("model", posterior::Input::new, posterior::MODEL)?;
    study.time("solver", posterior::Input::new, posterior::SOLVER)?;
    study.time("posterior", posterior::Input::new, posterior::POSTERIOR)?;
    study.time("component", components::size, components::OPERATIONS)?;
    study.time("formula", inference::Input::new, inference::FORMULAS)?;
    study.time("fit", inference::Input::new, inference::FITS)?;
    study.time("sampler", inference::Input::new, inference::SAMPLERS)?;
    study.time("diagnostics", data::draws, inference::DIAGNOSTICS)?;
    study.time("precision", precision::Input::new, precision::OPERATIONS)?;
    study.time("shell", shell::Input::new, shell::COMMANDS)?;
    ensure!(!study.rows.is_empty(), "no operation has such a name");
    study.print();
    Ok(())
}

impl Study<'_> {
    fn time<Input>(
        &mut self,
        group: &str,
        prepare: fn(usize) -> Result<Input>,
        operations: &[(&str, Operation<Input>)],
    ) -> Result<()> {
        let is_wanted = |name: &str| {
            self.filters.is_empty() || self.filters.iter().any(|part| name.contains(part))
        };
        let mut chosen: Vec<_> = (operations.iter())
            .map(|&(name, operation)| (format!("{group}: {name}"), operation, Vec::new()))
            .filter(|(name, ..)| is_wanted(name))
            .collect();
        if chosen.is_empty() {
            return Ok(());
        }
        for size in self.sizes {
            let mut input = prepare(size)?;
            for (name, operation, seconds) in &mut chosen {
                let best = best_seconds(*operation, &mut input);
                let best = best.with_context(|| format!("{name} failed at size {size}"))?;
                eprintln!("{name}, size {size}: {} ms", rounded(1e3 * best));
                seconds.push(best);
            }
        }
        let rows = chosen.into_iter().map(|(name, _, times)| (name, times));
        self.rows.extend(rows);
        Ok(())
    }

    fn print(&self) {
        let sizes = self.sizes.map(|size| format!("{size}, ms"));
        let header = [&["Operation".into()][..], &sizes, &["Growth".into()]].concat();
        let row = |(name, seconds): &(String, Vec<f64>)| {
            let times = seconds.iter().map(|seconds| rounded(1e3 * seconds));
            let growth = format!("{:.1}", seconds[2] / seconds[1]);
            let name = name.replace('|', "\\|");
            Vec::from_iter([name].into_iter().chain(times).chain([growth]))
        };
        table::print(header, self.rows.iter().map(row));
        println!("Growth is the ratio of the last two times, and 10 for a linear cost.");
    }
}

fn best_seconds<Input>(operation: Operation<Input>, input: &mut Input) -> Result<f64> {
    let start = Instant::now();
    let mut best = operation(input)?;
    while start.elapsed() < PATIENCE {
        best = best.min(operation(input)?);
    }
    Ok(best.as_secs_f64())
}

fn timed<T, E: Into<anyhow::Error>>(work: impl FnOnce() -> Result<T, E>) -> Result<Duration> {
    let start = Instant::now();
    let _kept_until_the_clock_stops = black_box(work().map_err(Into::into)?);
    Ok(start.elapsed())
}

/// [`timed`], for work that cannot fail.
fn timed_ok<T>(work: impl FnOnce() -> T) -> Result<Duration> {
    timed(|| anyhow::Ok(work()))
}
