//! Running out of memory, threads, disk or patience.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use libc::{SIG_DFL, SIG_IGN, SIGHUP, SIGINT, SIGTERM};
use rand::RngExt;

use crate::{Folder, GDAG, HEADER, PAPER, assert_mentions, message};

/// A model whose random edges make its factor nearly dense in any order.
fn tangle(nodes: usize) -> String {
    let mut generator = gdag::seeded(1);
    let rows = (1..nodes).map(|node| {
        let parents = [(); 6].map(|()| format!("x{}:0.1", generator.random_range(0..node)));
        format!("x{node},0,1,,{}\n", parents.join(" "))
    });
    format!("{HEADER}x0,0,1,,\n{}", rows.collect::<String>())
}

fn independent(nodes: usize) -> String {
    let rows = (0..nodes).map(|node| format!("{node},0,1,,\n"));
    format!("{HEADER}{}", rows.collect::<String>())
}

/// The message of a command that must fail cleanly after the shell has run `setup`.
fn fail_under(folder: &Folder, setup: &str, arguments: &str) -> String {
    let script = format!("{setup}; exec \"$0\" {arguments}");
    let output = Command::new("sh")
        .args(["-c", &script, GDAG])
        .current_dir(&folder.0)
        .output()
        .unwrap();
    assert_eq!(
        output.status.code(),
        Some(1),
        "{setup}: {}",
        message(&output)
    );
    message(&output)
}

fn send(signal: i32, child: &Child) {
    // SAFETY: the child has not been waited for, so the number is still its own.
    assert_eq!(unsafe { libc::kill(child.id() as i32, signal) }, 0);
}

fn interrupt(signal: i32, child: Child) {
    send(signal, &child);
    let output = child.wait_with_output().unwrap();
    assert_eq!(
        (output.status.code(), message(&output).as_str()),
        (Some(128 + signal), "interrupted\n")
    );
}

/// Starts a command on a named pipe. Opening its other end waits until the command is reading.
fn start_on_pipe(folder: &Folder, arguments: &str, inherited: libc::sighandler_t) -> (Child, File) {
    assert!(
        Command::new("mkfifo")
            .arg(folder.path("pipe"))
            .status()
            .unwrap()
            .success()
    );
    let inherit = move || {
        for signal in [SIGINT, SIGTERM, SIGHUP] {
            // SAFETY: the disposition is the default or to ignore, and neither runs code.
            unsafe { libc::signal(signal, inherited) };
        }
        Ok(())
    };
    let mut command = folder.command(arguments);
    // SAFETY: `signal` may be called between a fork and an exec.
    unsafe { command.pre_exec(inherit) };
    let child = command
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    (child, File::create(folder.path("pipe")).unwrap())
}

#[test]
fn a_factor_too_large_for_memory_is_refused() {
    let folder = Folder::with_model(tangle(40_000));
    let command = "posterior model.csv --threads 2 --ordering minimum-degree";
    assert_mentions(
        &fail_under(&folder, "ulimit -v 600000", command),
        &["needs", "GB of memory"],
    );
    assert_mentions(
        &folder.fail(&format!("{command} --memory-limit 500MB"), 1),
        &["needs", "500.0 MB"],
    );
}

#[test]
fn a_table_too_large_for_memory_is_refused() {
    let folder = Folder::with_model(independent(3_000_000));
    for megabytes in [60, 150, 250, 350] {
        let limit = format!("ulimit -v {megabytes}000");
        assert_mentions(
            &fail_under(&folder, &limit, "posterior model.csv --threads 2"),
            &["memory"],
        );
    }
}

#[test]
fn too_many_draws_are_refused() {
    let folder = Folder::with_model(independent(10_000));
    let command = "posterior model.csv --out out.csv --draws 1000000 --threads 2";
    assert_mentions(
        &fail_under(&folder, "ulimit -v 1000000", command),
        &["80.0 GB", "fewer draws"],
    );
    assert_mentions(
        &folder.fail(&format!("{command} --memory-limit 2G"), 1),
        &["80.0 GB"],
    );
}

#[test]
fn threads_that_cannot_start_are_reported() {
    let message = fail_under(
        &Folder::with_model(PAPER),
        "ulimit -v 200000",
        "posterior model.csv --threads 1000",
    );
    assert_mentions(&message, &["--threads"]);
}

#[test]
fn a_failed_write_leaves_the_previous_file() {
    let folder = Folder::with_model(independent(10_000));
    fs::write(folder.path("out.csv"), "previous").unwrap();
    let message = fail_under(
        &folder,
        "trap '' XFSZ; ulimit -f 8",
        "posterior model.csv --out out.csv",
    );
    assert_mentions(&message, &["cannot write out.csv"]);
    assert_eq!(folder.text("out.csv"), "previous");
    assert_eq!(folder.files(), ["model.csv", "out.csv"]);
}

#[test]
fn ctrl_c_ends_a_blocked_read() {
    let folder = Folder::with_model("");
    let (child, _kept_open) = start_on_pipe(&folder, "posterior pipe --out out.csv", SIG_DFL);
    interrupt(SIGINT, child);
    assert_eq!(folder.files(), ["model.csv", "pipe"]);
}

#[test]
fn ctrl_c_ends_a_computation() {
    let folder = Folder::with_model("");
    let (child, mut pipe) = start_on_pipe(&folder, "bench pipe --steps 1000000", SIG_DFL);
    pipe.write_all(tangle(2_000).as_bytes()).unwrap();
    drop(pipe);
    // Any moment must do; this one is likely to fall among the steps.
    std::thread::sleep(Duration::from_millis(300));
    interrupt(SIGINT, child);
}

#[test]
fn a_request_to_stop_saves_the_checkpoint() {
    let folder = Folder::with_model("");
    let command =
        "sample pipe --formula y~1 --draws 1000000 --method nuts --checkpoint run --out out.csv";
    let (child, mut pipe) = start_on_pipe(&folder, command, SIG_DFL);
    pipe.write_all(b"y\n1\n2\n4\n7\n3\n").unwrap();
    drop(pipe);
    // Once it has spent a second of processor time, the run is among its iterations.
    let ticks = || {
        let status = fs::read_to_string(format!("/proc/{}/stat", child.id())).unwrap();
        assert!(!status.contains(") Z "), "the run has ended");
        status.split(' ').nth(13).unwrap().parse::<u64>().unwrap()
    };
    while ticks() < 100 {
        std::thread::sleep(Duration::from_millis(20));
    }
    interrupt(SIGTERM, child);
    assert_eq!(folder.files(), ["model.csv", "pipe", "run"]);
}

#[test]
fn an_inherited_ignore_is_respected() {
    let folder = Folder::with_model("");
    let (mut child, mut pipe) = start_on_pipe(&folder, "posterior pipe --out out.csv", SIG_IGN);
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        send(signal, &child);
    }
    std::thread::sleep(Duration::from_millis(100));
    pipe.write_all(PAPER.as_bytes()).unwrap();
    drop(pipe);
    assert!(child.wait().unwrap().success());
    assert_eq!(folder.nodes("out.csv").len(), 3);
}
