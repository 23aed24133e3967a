//! The side-by-side table, and the speed targets.

use std::ops::RangeInclusive;

use serde::Serialize;

use super::measure::Comparison;
use crate::table::{self, rounded};

/// Something that is measured on a model, and the values that it should take.
struct Target {
    name: &'static str,
    goal: RangeInclusive<f64>,
    value: fn(&Comparison) -> Option<f64>,
    /// Elsewhere the value is shown but not judged.
    applies: fn(&Comparison) -> bool,
}

const MEAN_SPEEDUP: f64 = 3.0;

const TARGETS: [Target; 11] = [
    Target {
        name: "Speed-up over the fastest peer",
        goal: 2.0..=f64::MAX,
        value: |model| Some(model.speedup()),
        applies: always,
    },
    Target {
        name: "Speed-up over one thread, for steps over 50 ms",
        goal: 1.7..=f64::MAX,
        value: |model| Some(model.one_thread_seconds / model.gdag.run.step_seconds),
        applies: |model| model.one_thread_seconds > 0.05,
    },
    Target {
        name: "All variances, in steps",
        goal: 0.0..=2.2,
        value: |model| Some(model.gdag.variances_seconds / model.gdag.run.step_seconds),
        applies: always,
    },
    Target {
        name: "A step with its gradient, in steps",
        goal: 0.0..=3.5,
        value: |model| Some(model.gdag.gradient_seconds / model.gdag.run.step_seconds),
        applies: always,
    },
    Target {
        name: "Steps to repay the analysis against CHOLMOD's default",
        goal: 0.0..=10.0,
        value: Comparison::steps_to_repay,
        applies: always,
    },
    Target {
        name: "Clear, rebuild and step, in the fastest peer's steps",
        goal: 0.0..=1.0,
        value: |model| Some(model.rebuild_seconds / model.best_peer_seconds("")),
        applies: always,
    },
    Target {
        name: "A step with new coefficients, in steps",
        goal: 0.0..=1.3,
        value: |model| model.coefficients_ratio,
        applies: always,
    },
    Target {
        name: "100 draws at once over 100 single ones, on cube",
        goal: 0.0..=0.2,
        value: |model| model.draws_ratio,
        applies: on_cube,
    },
    Target {
        name: "Peak GB stepping, on cube",
        goal: 0.0..=1.0,
        value: |model| Some(model.peak_bytes?[0] / 1e9),
        applies: on_cube,
    },
    Target {
        name: "Peak GB with variances, on cube",
        goal: 0.0..=1.6,
        value: |model| Some(model.peak_bytes?[1] / 1e9),
        applies: on_cube,
    },
    Target {
        name: "MB/s reading the node table, for tables over 1 MB",
        goal: 150.0..=f64::MAX,
        value: |model| Some(model.table_bytes / 1e6 / model.gdag.read_seconds),
        applies: |model| model.table_bytes > 1e6,
    },
];

fn always(_: &Comparison) -> bool {
    true
}

fn on_cube(model: &Comparison) -> bool {
    model.shape.to_string() == "cube"
}

impl Target {
    fn row(&self, comparisons: &[Comparison]) -> Vec<String> {
        let goal = match *self.goal.start() {
            0.0 => format!("≤ {}", self.goal.end()),
            least => format!("≥ {least}"),
        };
        let cells = comparisons.iter().map(|model| match (self.value)(model) {
            None => String::new(),
            Some(value) if !(self.applies)(model) => format!("({})", rounded(value)),
            Some(value) if self.goal.contains(&value) => rounded(value),
            Some(value) => format!("**{}**", rounded(value)),
        });
        [self.name.into(), goal].into_iter().chain(cells).collect()
    }
}

pub fn print(comparisons: &[Comparison], threads: usize) {
    println!("Seconds per step with up to {threads} threads. All likelihoods agree.\n");
    let header = [
        "Model",
        "Latent",
        "CHOLMOD",
        "PARDISO",
        "faer",
        "gdag",
        "Speed-up",
        "CHOLMOD's analysis",
        "gdag's analysis",
    ];
    let rows = comparisons.iter().map(|model| {
        let peers = ["cholmod", "pardiso", "faer"].map(|peer| model.best_peer_seconds(peer));
        let (ours, cholmod) = (&model.gdag.run, &model.peers["cholmod"]);
        let others = [
            ours.step_seconds,
            model.speedup(),
            cholmod.analyse_seconds,
            ours.analyse_seconds,
        ];
        let numbers = peers.into_iter().chain(others).map(rounded);
        [model.shape.to_string(), model.latent.to_string()]
            .into_iter()
            .chain(numbers)
    });
    table::print(header, rows);
    let mean = rounded(super::chart::geometric_mean(
        comparisons.iter().map(Comparison::speedup),
    ));
    println!(
        "The geometric mean of the speed-ups is {mean}, against a target of {MEAN_SPEEDUP}.\n"
    );
    println!(
        "Bold falls short of its target. A value in brackets is outside the target's scope.\n"
    );
    let names = comparisons.iter().map(|model| model.shape.to_string());
    let header = ["Measure".into(), "Target".into()].into_iter().chain(names);
    table::print(header, TARGETS.iter().map(|target| target.row(comparisons)));
}

#[derive(Serialize)]
pub struct Record {
    model: String,
    measure: String,
    value: f64,
}

/// Every number of one model, unrounded.
pub fn records(model: &Comparison) -> Vec<Record> {
    let mut records = Vec::new();
    let mut add = |measure: &str, value| {
        records.push(Record {
            model: model.shape.to_string(),
            measure: measure.into(),
            value,
        })
    };
    add("Latent nodes", model.latent as f64);
    add("gdag flops", model.gdag.flops);
    let peers = model.peers.iter().map(|(name, run)| (name.as_str(), run));
    for (name, run) in peers.chain([("gdag", &model.gdag.run)]) {
        add(&format!("{name} analysis seconds"), run.analyse_seconds);
        add(&format!("{name} step seconds"), run.step_seconds);
    }
    for target in &TARGETS {
        if let Some(value) = (target.value)(model) {
            add(target.name, value);
        }
    }
    records
}
