//! Runs that are cancelled, killed or extended, and files that must be refused.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, fs, thread};

use gdag::sampling::{Method, Sampler};
use gdag::{Cancellation, Error, Flat, Model, Precision, Prior, Sd, Solver};
use tempfile::TempDir;

use crate::models::{GROUPS, OneWay};
use crate::refusals::assert_refused;
use crate::{METHODS, with_threads};

const DRAWS: usize = 60;

#[test]
fn a_run_cancelled_again_and_again_ends_as_one_that_never_was() {
    let one_way = OneWay::new(&GROUPS);
    for method in METHODS {
        let folder = TempDir::new().unwrap();
        let attempt = |patience: usize, is_early: bool| {
            let cancellation = Cancellation::new();
            let (mut solver, mut left) =
                (Solver::new().cancellation(cancellation.clone()), patience);
            let sampler = one_way
                .sampler(method)
                .solver(&mut solver)
                .progress(|progress| {
                    left = left.saturating_sub(usize::from(is_early || progress.total.is_some()));
                    if left == 0 {
                        cancellation.cancel();
                    }
                });
            sampler.checkpoint(folder.path().join("run")).run(DRAWS)
        };
        assert_eq!(attempt(2, true), Err(Error::Cancelled));
        let mut stops = 0;
        let resumed = loop {
            match attempt(30 + stops, false) {
                Err(Error::Cancelled) => stops += 1,
                outcome => break outcome.unwrap(),
            }
        };
        assert!((10..100).contains(&stops), "{method} stopped {stops} times");
        assert_eq!(resumed, one_way.sampler(method).run(DRAWS).unwrap());
    }
}

/// The test starts itself as the process to kill, which saves after every iteration and so mostly
/// dies while it writes.
#[test]
fn a_killed_run_resumes_to_the_same_draws() {
    let one_way = OneWay::new(&GROUPS);
    if let (Ok(path), Ok(method)) = (env::var("GDAG_CHECKPOINT"), env::var("GDAG_METHOD")) {
        let sampler = one_way.sampler(METHODS[method.parse::<usize>().unwrap()]);
        let sampler = sampler.checkpoint(path).checkpoint_interval(Duration::ZERO);
        let _killed = sampler.progress(announce).run(DRAWS);
        return;
    }
    for (index, method) in METHODS.into_iter().enumerate() {
        let folder = TempDir::new().unwrap();
        let path = folder.path().join("run");
        for last in [17, 90, 170] {
            let mut child = Command::new(env::current_exe().unwrap())
                .args(["a_killed_run_resumes", "--nocapture"])
                .env("GDAG_CHECKPOINT", &path)
                .env("GDAG_METHOD", index.to_string())
                .stdout(Stdio::null())
                .stderr(Stdio::piped())
                .spawn()
                .unwrap();
            let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
            let is_far =
                lines.any(|line| line.unwrap().parse().is_ok_and(|done: usize| done >= last));
            child.kill().unwrap();
            assert!(is_far && !child.wait().unwrap().success());
        }
        let mut first = None;
        let sampler = one_way.sampler(method).checkpoint(&path);
        let resumed = sampler
            .progress(|progress| _ = first.get_or_insert(progress))
            .run(DRAWS);
        assert!(first.unwrap().iterations > 160, "{method} started afresh");
        assert_eq!(resumed, one_way.sampler(method).run(DRAWS));
    }
}

fn announce(progress: gdag::sampling::Progress) {
    eprintln!("{}", progress.iterations);
    if progress.iterations > 250 {
        // The run must not end before a slow parent has killed it.
        thread::sleep(Duration::from_secs(60));
    }
}

#[test]
fn a_finished_run_can_be_extended() {
    let one_way = OneWay::new(&GROUPS);
    for method in METHODS {
        let folder = TempDir::new().unwrap();
        let saved = || {
            one_way
                .sampler(method)
                .checkpoint(folder.path().join("run"))
        };
        assert_eq!(saved().run(20).unwrap(), saved().run(20).unwrap());
        assert_eq!(
            saved().run(DRAWS).unwrap(),
            one_way.sampler(method).run(DRAWS).unwrap()
        );
        assert_refused(saved(), 20, "already has 60 draws");
    }
}

#[test]
fn another_runs_checkpoint_is_refused_and_left_alone() {
    let (folder, one_way) = (TempDir::new().unwrap(), OneWay::new(&GROUPS));
    let path = folder.path().join("run");
    let same = || one_way.sampler(Method::Gibbs).checkpoint(&path);
    same().run(10).unwrap();
    let bytes = fs::read(&path).unwrap();

    let mut groups = GROUPS;
    groups[3][2] += 1e-4;
    assert_refused(
        OneWay::new(&groups)
            .sampler(Method::Gibbs)
            .checkpoint(&path),
        10,
        "other data",
    );
    assert_refused(same().seed(1), 10, "seed");
    assert_refused(same().method(Method::Nuts), 10, "another method");
    assert_refused(same().record("twice", 2.0 * one_way.level), 10, "output");
    assert_eq!(fs::read(&path).unwrap(), bytes);

    let flipped = |place: usize| {
        let mut bytes = bytes.clone();
        bytes[place] ^= 2;
        bytes
    };
    for (contents, part) in [
        (flipped(9), "has format 514"),
        (flipped(100), "damaged"),
        (bytes[..bytes.len() / 2].to_vec(), "damaged"),
        (bytes[..12].to_vec(), "damaged"),
        (b"chain,draw\n".to_vec(), "other kind of file"),
    ] {
        fs::write(&path, &contents).unwrap();
        assert_refused(same(), 10, part);
        assert_eq!(fs::read(&path).unwrap(), contents);
    }
    assert_refused(
        same().checkpoint(folder.path().join("no/run")),
        10,
        "cannot be written",
    );
}

#[test]
fn a_changed_derived_function_is_another_model() {
    let folder = TempDir::new().unwrap();
    let run = |power: i32| {
        let mut model = Model::new();
        let scale = model.parameter("scale", Prior::half_normal(1.0));
        let sd = model.derive([scale], move |[scale]| gdag::DualNum::powi(&scale, power));
        model.observe(1.0, 0.0, Sd(sd));
        Sampler::new(&model)
            .checkpoint(folder.path().join("run"))
            .run(10)
    };
    run(2).unwrap();
    assert!(run(3).unwrap_err().to_string().contains("another model"));
}

#[test]
fn a_second_run_on_one_checkpoint_is_refused_while_the_first_lasts() {
    let (folder, one_way) = (TempDir::new().unwrap(), OneWay::new(&GROUPS));
    let path = folder.path().join("run");
    let same = || one_way.sampler(Method::RandomWalk).checkpoint(&path);
    let mut rivals = 0;
    let first = same()
        .checkpoint_interval(Duration::ZERO)
        .progress(|progress| {
            if progress.evaluations % 40 == 1 {
                rivals += 1;
                let rival =
                    || with_threads(1, || assert_refused(same(), 10, "in use by another run"));
                thread::scope(|scope| scope.spawn(rival).join().unwrap());
            }
        });
    let first = first.run(10);
    assert!(rivals > 3);
    assert_eq!(same().run(10), first);
}

/// The same posterior, with the effects written the other way, a spare node and another start.
#[test]
fn a_checkpoint_outlives_a_rewriting_of_its_model() {
    let one_way = OneWay::new(&GROUPS);
    let mut model = Model::new();
    let spread = model.parameter("spread", Prior::half_normal(1.0));
    let precision = model.parameter("precision", Prior::gamma(2.0, 1.0));
    model.set(spread, 0.1).unwrap();
    model.latent(0.0, Sd(1.0));
    // The flat node's scale adds a constant to the log density.
    let (level, mut effects) = (3.0 * model.latent(0.0, Flat), Vec::new());
    for group in GROUPS {
        let effect = model.latent(0.0, Sd(spread));
        for value in group {
            model.observe(value, level + effect, Precision(precision));
        }
        effects.push(effect);
    }
    for method in [Method::Independence, Method::RandomWalk, Method::Nuts] {
        let folder = TempDir::new().unwrap();
        let path = folder.path().join("run");
        one_way
            .sampler(method)
            .checkpoint(&path)
            .run(DRAWS)
            .unwrap();
        let sampler = Sampler::new(&model)
            .method(method)
            .chains(3)
            .warmup(40)
            .record("level", level);
        let resumed = sampler
            .average(&effects)
            .checkpoint(&path)
            .run(DRAWS + 10)
            .unwrap();
        let whole = one_way.sampler(method).run(DRAWS + 10).unwrap();
        let [found, expected] = [&resumed, &whole].map(|samples| {
            let spreads = samples.draws().variable("spread").unwrap();
            [spreads, samples.expression_averages().means.clone()].concat()
        });
        assert_eq!(found.len(), expected.len());
        assert!(
            found
                .iter()
                .zip(expected)
                .all(|(a, b)| (a - b).abs() < 1e-6),
            "{method}"
        );
    }
}
