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

/// How often a design's intervals cover, or whether one data set's do.
#[derive(Clone, Copy)]
struct Coverage {
    effect: f64,
    /// NaN for a fit that warns of the effect's interval.
    unwarned: f64,
    normal: f64,
    /// Of the true means of the rows without a response, and of those with one.
    predicted: f64,
    fitted: f64,
}

pub fn run(seed: u32, short: bool) -> Result<Vec<Failure>> {
    let (fits, integrations) = if short { (200, 12) } else { (10_000, 1_500) };
    let (mut rows, mut misses) = (Vec::new(), Vec::new());
    for design in DESIGNS {
        let (plain, integrated) = (
            study(design, seed, fits, false)?,
            study(design, seed, integrations, true)?,
        );
        // A short run also allows for its own noise, at worst that of one interval a data set.
        let slack = |count: u64| f64::from(short) * 2.0 * (0.95 * 0.05 / count as f64).sqrt();
        for (share, count) in [(plain.unwarned, fits), (integrated.predicted, integrations)] {
            misses.extend(((share - 0.95).abs() > TOLERATED + slack(count)).then_some(design.0));
        }
        let shares = [
            plain.effect,
            plain.unwarned,
            plain.normal,
            integrated.effect,
            integrated.predicted,
            plain.predicted,
            integrated.fitted,
            plain.fitted,
        ];
        let shares = shares.map(|share| format!("{:.1}%", 100.0 * share));
        rows.push([design.0.replace('|', "\\|")].into_iter().chain(shares));
    }
    table::print(
        [
            "Formula",
            "Effect",
            "Where no note warns",
            "If it were normal",
            "Integrated",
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

fn study(design: Design, seed: u32, count: u64, integrates: bool) -> Result<Coverage> {
    let seeds = (0..count)
        .into_par_iter()
        .map(|own| u64::from(seed) << 32 | own);
    let all = seeds
        .map(|seed| replicate(design, seed, integrates))
        .collect::<Result<Vec<_>>>()?;
    let mean = |of: fn(&Coverage) -> f64| {
        let known = all.iter().map(of).filter(|own| !own.is_nan());
        known.clone().sum::<f64>() / known.count() as f64
    };
    Ok(Coverage {
        effect: mean(|own| own.effect),
        unwarned: mean(|own| own.unwarned),
        normal: mean(|own| own.normal),
        predicted: mean(|own| own.predicted),
        fitted: mean(|own| own.fitted),
    })
}

fn replicate((formula, simulate): Design, seed: u64, integrates: bool) -> Result<Coverage> {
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
    let holds = f64::from(effect.lower < 0.0 && 0.0 < effect.upper);
    Ok(Coverage {
        effect: holds,
        unwarned: if effect.is_unsettled { f64::NAN } else { holds },
        normal: f64::from(effect.mean.abs() < QUANTILE * effect.sd),
        predicted: share(true),
        fitted: share(false),
    })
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
