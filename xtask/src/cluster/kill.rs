//! A rank dies in the middle of a chain.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use super::launch::Launch;

const LAUNCH: Launch = Launch::ranks(2);

/// The iteration after which a rank is killed, of the example's 400.
const KILLED_AT: f64 = 150.0;

/// The exit code of `mpirun` after a rank's SIGKILL. That of its timeout differs.
const KILLED: i32 = 128 + 9;

/// The job must fail by itself whichever rank dies, and the next must finish the same `chain`.
pub fn and_resume(shell: &Shell, chain: &Path) -> Result<()> {
    let scratch = shell.create_temp_dir()?;
    let finish = |checkpoint: &Path| LAUNCH.command(shell).arg(chain).arg(checkpoint).read();
    let mean = |output: &str| numbers(output, "mean ").next().context("there is no mean");
    let expected = mean(&finish(&scratch.path().join("whole"))?)?;
    for rank in 0..LAUNCH.ranks {
        println!("Killing rank {rank}, under {LAUNCH}");
        let checkpoint = scratch.path().join(rank.to_string());
        kill(shell, chain, &checkpoint, rank)?;
        let resumed = finish(&checkpoint)?;
        let first = numbers(&resumed, "iteration ").find(|&iteration| iteration > 0.0);
        ensure!(first > Some(1.0), "the chain started again");
        let got = mean(&resumed)?;
        ensure!(
            (got / expected - 1.0).abs() < 1e-9,
            "the mean is {got}, not {expected}"
        );
    }
    Ok(())
}

fn kill(shell: &Shell, chain: &Path, checkpoint: &Path, rank: usize) -> Result<()> {
    // Each rank leaves its process id beside the checkpoint.
    let script = r#"echo $$ > "$1.$OMPI_COMM_WORLD_RANK"; exec "$0" "$1""#;
    let command = LAUNCH
        .command(shell)
        .args(["sh", "-c", script])
        .args([chain, checkpoint]);
    let mut job = Command::from(command)
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()?;
    let mut lines = BufReader::new(job.stdout.take().context("no output")?)
        .lines()
        .map_while(Result::ok);
    if lines.any(|line| numbers(&line, "iteration ").any(|iteration| iteration >= KILLED_AT)) {
        let process = shell.read_file(checkpoint.with_extension(rank.to_string()))?;
        cmd!(shell, "sh -c 'kill -KILL $0'")
            .arg(process.trim())
            .quiet()
            .run()?;
    }
    lines.for_each(drop);
    let status = job.wait()?;
    ensure!(status.code() == Some(KILLED), "mpirun ended with {status}");
    Ok(())
}

/// The number on each line that starts with `label`.
fn numbers(output: &str, label: &str) -> impl Iterator<Item = f64> {
    output
        .lines()
        .filter_map(move |line| line.strip_prefix(label)?.parse().ok())
}
