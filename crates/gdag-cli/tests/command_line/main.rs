//! The `gdag` binary, run as a user runs it.

mod bad_input;
mod bench;
mod cases;
mod checkpoint;
mod cluster;
mod diagnose;
mod file_forms;
mod fit;
mod inference;
mod manual;
mod maxima;
#[cfg(unix)]
mod nothing_lost;
mod output;
mod plot;
mod precision;
#[cfg(target_os = "linux")]
mod resources;
mod sample;
mod saved;

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

const GDAG: &str = env!("CARGO_BIN_EXE_gdag");

const HEADER: &str = "name,intercept,precision,value,parents\n";

/// The worked example of the GDAGsim paper.
const PAPER: &str = "name,intercept,precision,value,parents
x0,1,2,,
x1,3,4,,
x2,0,1,,x0:1 x1:2
y0,5,0.5,20,x1:1 x2:1
";

/// A temporary folder that holds `model.csv`, and in which commands run.
struct Folder(TempDir);

impl Folder {
    fn with_model(bytes: impl AsRef<[u8]>) -> Self {
        let folder = Self(TempDir::new().unwrap());
        fs::write(folder.path("model.csv"), bytes).unwrap();
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn files(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.0).unwrap();
        let mut names: Vec<_> = entries
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(GDAG);
        command
            .args(arguments.split_whitespace())
            .current_dir(&self.0);
        command
    }

    /// The standard output of a command that must succeed.
    fn run(&self, arguments: &str) -> String {
        let output = self.command(arguments).output().unwrap();
        assert!(output.status.success(), "{arguments}: {}", message(&output));
        String::from_utf8(output.stdout).unwrap()
    }

    fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{arguments} --json"))).unwrap()
    }

    /// The message of a command that must exit with `code`, and print nothing else.
    fn fail(&self, arguments: &str, code: i32) -> String {
        let output = self.command(arguments).output().unwrap();
        assert_eq!(
            output.status.code(),
            Some(code),
            "{arguments}: {}",
            message(&output)
        );
        assert!(output.stdout.is_empty());
        message(&output)
    }

    /// The name and numbers in each row of a file that `posterior` wrote.
    fn nodes(&self, name: &str) -> Vec<(String, Vec<f64>)> {
        let rows = csv::Reader::from_path(self.path(name))
            .unwrap()
            .into_records();
        rows.map(|row| {
            let row = row.unwrap();
            (
                row[0].to_owned(),
                row.iter()
                    .skip(1)
                    .map(|cell| cell.parse().unwrap())
                    .collect(),
            )
        })
        .collect()
    }
}

fn message(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}

#[track_caller]
fn assert_mentions(message: &str, parts: &[&str]) {
    for part in parts {
        assert!(message.contains(part), "no {part:?} in {message:?}");
    }
}

#[track_caller]
fn assert_within(what: &str, found: f64, expected: f64, gap: f64) {
    assert!(
        (found - expected).abs() <= gap,
        "{what} is {found}, expected {expected}"
    );
}
