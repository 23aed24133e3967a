//! Each component: made, added to a model, observed at each value and conditioned once.

use std::time::Duration;

use anyhow::Result;
use gdag::components::{Effects, Lag, Neighbours, Process};
use gdag::{Model, Sd, Solver};

use super::{Operation, timed};

/// The width of the strips on which the spatial fields lie.
const WIDTH: usize = 5;

pub fn size(size: usize) -> Result<usize> {
    Ok(size)
}

fn cells(count: usize) -> Vec<[i64; 2]> {
    let cell = |index: usize| [index / WIDTH, index % WIDTH].map(|at| at as i64);
    (0..count).map(cell).collect()
}

fn strip(sites: usize) -> gdag::Result<Neighbours> {
    Neighbours::lattice(&cells(sites))
}

fn condition(process: impl FnOnce(&mut Model) -> gdag::Result<Process>) -> Result<Duration> {
    timed(|| {
        let mut model = Model::new();
        let process = process(&mut model)?;
        for &node in model.field("field", &process, Sd(1.0))?.nodes() {
            model.observe((node.index() as f64).sin(), node, Sd(1.0));
        }
        Solver::new().posterior(&model).map(drop)
    })
}

pub const OPERATIONS: &[(&str, Operation<usize>)] = &[
    ("independent", |&mut n| {
        condition(|_| Ok(Process::independent(n)))
    }),
    ("ar1", |&mut n| {
        condition(|model| Ok(Process::ar1(model, n, 0.8)))
    }),
    ("ar1_at", |&mut n| {
        let steps: Vec<_> = (0..n as i64).map(|t| 3 * t + t % 3).collect();
        condition(|model| Process::ar1_at(model, &steps, 0.8))
    }),
    ("autoregression", |&mut n| {
        condition(|model| Ok(Process::autoregression(model, n, &[0.8, -0.3, 0.1])))
    }),
    ("arma", |&mut n| {
        condition(|model| Ok(Process::arma(model, n, &[0.8], &[0.4])))
    }),
    ("random_walk", |&mut n| {
        condition(|_| Ok(Process::random_walk(n, 2)))
    }),
    ("seasonal", |&mut n| condition(|_| Process::seasonal(n, 12))),
    ("dynamic", |&mut n| {
        let (transition, covariance) = ([[1.0, 1.0], [0.0, 1.0]], [[0.0, 0.0], [0.0, 0.01]]);
        condition(|model| Process::dynamic(model, n / 2, &transition, &covariance, None))
    }),
    ("star", |&mut n| {
        condition(|_| Process::star(n / 25, &cells(25), 0.8))
    }),
    ("starma", |&mut n| {
        let lags = [Lag::new(0.5, 0.3)];
        condition(|_| Ok(Process::starma(n / 10, &strip(10)?, &lags, &lags)))
    }),
    ("matern", |&mut n| {
        let points: Vec<_> = (0..n).map(|i| [i as f64, 9.0 * (i as f64).sin()]).collect();
        condition(|model| Process::matern(model, &points, 10.0))
    }),
    ("besag", |&mut n| condition(|_| Process::besag(&strip(n)?))),
    ("car", |&mut n| {
        condition(|model| Ok(Process::car(model, &strip(n)?, 0.9)))
    }),
    ("from_precision", |&mut n| {
        let entries = (0..n).map(|i| (i, i, 3.0));
        let entries = entries.chain((1..n).flat_map(|i| [(i - 1, i, -1.0), (i, i - 1, -1.0)]));
        condition(|_| Process::from_precision(n, entries))
    }),
    ("ar1 by besag", |&mut n| {
        condition(|model| Ok(Process::ar1(model, n / 10, 0.8).by(&Process::besag(&strip(10)?)?)))
    }),
    ("correlated effects", |&mut n| {
        timed(|| {
            let mut model = Model::new();
            let effects = Effects::correlated(&mut model, "group", n / 2, &[1.0, 0.5], &[0.3])?;
            for (row, x) in (0..n).map(|row| (row, (row as f64).sin())) {
                model.observe(x, effects.dot(row / 2 % (n / 2), &[1.0, x]), Sd(1.0));
            }
            Solver::new().posterior(&model).map(drop)
        })
    }),
];
