//! gdag and SciPy on the same numbers. A time counts only if their answers agree.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use gdag::precision::{self, Estimator, Factor, Likelihood, Order, Samples};
use gdag_benches::precision::{Regressions, lattice};
use gdag_tests::with_threads;
use xshell::{Shell, cmd};

use crate::table::{self, rounded};

/// Work is repeated for this long, and its best time is taken.
const PATIENCE: Duration = Duration::from_secs(1);

/// Seconds on one thread, and on all.
type Seconds = [f64; 2];

pub fn compare(python: &Path, variables: usize) -> Result<()> {
    let mut rows = Vec::new();
    for case in Regressions::evaluated(variables) {
        let (factor, samples) = case.generate()?;
        let (theta, mut answer) = (factor.theta(), vec![0.0; 1 + factor.pattern().parameters()]);
        let mut likelihood = Likelihood::new(factor.pattern(), &samples)?;
        let (seconds, value) = time(|| likelihood.value_and_gradient(&theta, &mut answer[1..]))?;
        answer[0] = value;
        let peer = run_peer(python, "gradient", &factor, &samples, &answer)?;
        rows.push(row(format!("ℓ and gradient: {case}"), seconds, Some(peer)));
    }
    for case in Regressions::fitted(variables) {
        let (factor, samples) = case.generate()?;
        let (seconds, estimate) = time(|| Estimator::new().fit(factor.pattern(), &samples))?;
        let peer = run_peer(python, "fit", &factor, &samples, &estimate.factor.theta())?;
        rows.push(row(format!("Closed form: {case}"), seconds, Some(peer)));
    }
    for shift in [1.0, 0.01] {
        let (graph, samples) = lattice(variables, shift)?;
        let (seconds, _) = time(|| Estimator::new().select(&graph, Order::FillReducing, &samples))?;
        let name = format!(
            "Selection: lattice, n = {}, shift {shift}",
            graph.variables()
        );
        rows.push(row(name, seconds, None));
    }
    let all = format!("{} threads, ms", crate::cores());
    table::print(
        [
            "Work",
            "1 thread, ms",
            &all,
            "SciPy, ms",
            "Speed-up on 1 thread",
        ],
        rows,
    );
    Ok(())
}

fn row(name: String, [one, all]: Seconds, peer: Option<f64>) -> [String; 5] {
    let milliseconds = |seconds: f64| rounded(1e3 * seconds);
    [
        name,
        milliseconds(one),
        milliseconds(all),
        peer.map(milliseconds).unwrap_or_default(),
        peer.map(|peer| rounded(peer / one)).unwrap_or_default(),
    ]
}

fn time<T: Send>(mut work: impl FnMut() -> precision::Result<T> + Send) -> Result<(Seconds, T)> {
    let mut best_of_several = || -> Result<(f64, T)> {
        let (first, mut best) = (Instant::now(), f64::INFINITY);
        loop {
            let start = Instant::now();
            let answer = work()?;
            best = best.min(start.elapsed().as_secs_f64());
            if first.elapsed() > PATIENCE {
                return Ok((best, answer));
            }
        }
    };
    let (one, _) = with_threads(1, &mut best_of_several)?;
    let (all, answer) = with_threads(crate::cores(), &mut best_of_several)?;
    Ok(([one, all], answer))
}

/// SciPy's seconds for `task`, whose answer must be the `expected` one.
fn run_peer(
    python: &Path,
    task: &str,
    factor: &Factor,
    samples: &Samples,
    expected: &[f64],
) -> Result<f64> {
    let (shell, temporary) = (Shell::new()?, tempfile::tempdir()?);
    let folder = temporary.path();
    let write = |name: &str, values: &mut dyn Iterator<Item = f64>| {
        let bytes: Vec<u8> = values.flat_map(f64::to_le_bytes).collect();
        std::fs::write(folder.join(name), bytes)
    };
    let positions = factor.pattern().positions();
    write(
        "positions",
        &mut positions.flat_map(|(a, b)| [a as f64, b as f64]),
    )?;
    write("theta", &mut factor.theta().into_iter())?;
    let variables = (0..samples.variables()).flat_map(|variable| samples.variable(variable));
    write("samples", &mut variables.copied())?;
    write("expected", &mut expected.iter().copied())?;

    let script = crate::in_workspace("benches/peers/precision_peer.py");
    let printed = cmd!(shell, "{python} {script} {task} {folder}").read()?;
    let (seconds, gap): (f64, f64) = serde_json::from_str(&printed)?;
    ensure!(gap < 1e-9, "SciPy's answer to `{task}` differs by {gap:e}");
    Ok(seconds)
}
