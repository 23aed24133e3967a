//! How often 95% intervals hold the truth, in designs small enough for the parameters' uncertainty
//! to matter.

use anyhow::{Result, ensure};
use gdag::rand_distr::StandardNormal;
use gdag::{Solver, seeded};
use gdag_formula::{Column, Fitted, Formula, Frame, Regression};
use rand::{Rng, RngExt};
use rayon::prelude::*;

use super::Failure;
use crate::table;

const QUANTILE: f64 = 1.959_963_984_540_054;
/// In the long run, the checked intervals must cover within this of 95%.
const TOLERATED: f64 = 0.02;

/// A table whose `x` has no effect, and the true mean of each row.
struct Data {
    y: Vec<f64>,
    x: Vec<f64>,
    group: Vec<f64>,
    time: Vec<f64>,
    means: Vec<f64>,
}

/// A formula, and how to simulate its data.
type Design = (&'static str, fn(&mut dyn Rng) -> Data);

const DESIGNS: [Design; 3] = [
    ("y ~ x + (1 | group)", |rng| groups(rng, 8, 4, 0.0)),
    ("y ~ x + time + (time | group)", |rng| {
        groups(rng, 12, 5, 0.5)
    }),
    ("y ~ x + ar1(time)", series),
];

pub fn run(seed: u32, short: bool) -> Result<Vec<Failure>> {
    let (fits, integrations) = if short { (200, 12) } else { (2_000, 400) };
    let (mut rows, mut misses) = (Vec::new(), Vec::new());
    for design in DESIGNS {
        let study = |count: u64, integrates: bool| -> Result<[f64; 4]> {
            let seeds = (0..count)
                .into_par_iter()
                .map(|own| u64::from(seed) << 32 | own);
            let all = seeds
                .map(|seed| replicate(design, seed, integrates))
                .collect::<Result<Vec<_>>>()?;
            Ok([0, 1, 2, 3].map(|at| all.iter().map(|own| own[at]).sum::<f64>() / count as f64))
        };
        let ([default, normal, plugged, plugged_fit], [.., integrated, integrated_fit]) =
            (study(fits, false)?, study(integrations, true)?);
        // A short run also allows for its own noise, at worst that of one interval a data set.
        let slack = |count: u64| {
            if short {
                2.0 * (0.95 * 0.05 / count as f64).sqrt()
            } else {
                0.0
            }
        };
        for (share, count) in [(default, fits), (integrated, integrations)] {
            misses.extend(((share - 0.95).abs() > TOLERATED + slack(count)).then_some(design.0));
        }
        let shares = [
            default,
            normal,
            integrated,
            plugged,
            integrated_fit,
            plugged_fit,
        ]
        .map(|share| format!("{:.1}%", 100.0 * share));
        rows.push([design.0.replace('|', "\\|")].into_iter().chain(shares));
    }
    table::print(
        [
            "Formula",
            "Effect",
            "Effect, if normal",
            "Predictions, integrated",
            "At the estimates",
            "Fitted values, integrated",
            "At the estimates",
        ],
        rows,
    );
    ensure!(
        misses.is_empty(),
        "with --seed {seed}, intervals cover outside 93 to 97% for {misses:?}"
    );
    Ok(Vec::new())
}

/// Whether the effect's interval covers, whether a normal one would, and the shares of the rows
/// without a response and of those with one whose intervals cover their true means.
fn replicate((formula, simulate): Design, seed: u64, integrates: bool) -> Result<[f64; 4]> {
    let (data, mut frame) = (simulate(&mut seeded(seed)), Frame::new());
    for (name, values) in [
        ("y", data.y),
        ("x", data.x),
        ("group", data.group),
        ("time", data.time),
    ] {
        frame.add(name, Column::numbers(values))?;
    }
    let regression = Regression::new(&Formula::parse(formula)?, &frame)?;
    let mut fitted: Fitted = match integrates {
        true => regression.integrate(Solver::new())?,
        false => regression.fit(Solver::new())?,
    };
    let (rows, effect) = (fitted.predict()?, &fitted.summary().fixed[1]);
    let covers =
        |&row: &usize| (rows.means[row] - data.means[row]).abs() < QUANTILE * rows.sds[row];
    let share = |is_predicted: bool| {
        let rows = (0..data.means.len()).filter(|&row| is_missing(row) == is_predicted);
        rows.clone().filter(covers).count() as f64 / rows.count() as f64
    };
    Ok([
        f64::from(effect.lower < 0.0 && 0.0 < effect.upper),
        f64::from(effect.mean.abs() < QUANTILE * effect.sd),
        share(true),
        share(false),
    ])
}

fn is_missing(row: usize) -> bool {
    row % 11 == 5
}

fn normal(rng: &mut dyn Rng) -> f64 {
    rng.sample(StandardNormal)
}

impl Data {
    /// Noisy readings of the `means`, of which about a tenth are missing.
    fn new(rng: &mut dyn Rng, means: Vec<f64>, size: usize, x: Vec<f64>) -> Self {
        let mut reading = |(row, mean): (usize, &f64)| {
            if is_missing(row) {
                f64::NAN
            } else {
                mean + normal(rng)
            }
        };
        let (group, time) = (0..means.len())
            .map(|row| ((row / size) as f64, (row % size) as f64))
            .unzip();
        Self {
            y: means.iter().enumerate().map(&mut reading).collect(),
            x,
            group,
            time,
            means,
        }
    }
}

/// Groups of one `size`, half of which are treated, with levels and slopes of their own.
fn groups(rng: &mut dyn Rng, count: usize, size: usize, slope_sd: f64) -> Data {
    let mut means = Vec::new();
    for _ in 0..count {
        let (level, slope) = (normal(rng), slope_sd * normal(rng));
        means.extend((0..size).map(|time| level + slope * time as f64));
    }
    let treated = (0..means.len())
        .map(|row| (row / size % 2) as f64)
        .collect();
    Data::new(rng, means, size, treated)
}

fn series(rng: &mut dyn Rng) -> Data {
    const LEN: usize = 60;
    const RHO: f64 = 0.8;
    let mut state = normal(rng);
    let means = Vec::from_iter((0..LEN).map(|_| {
        state = RHO * state + (1.0 - RHO * RHO).sqrt() * normal(rng);
        1.5 * state
    }));
    let x = (0..LEN).map(|_| normal(rng)).collect();
    Data::new(rng, means, LEN, x)
}
