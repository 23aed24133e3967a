//! Formulas, from their text and their data to their fits.

mod answers;
mod cells;
mod dense;
mod design;
mod families;
mod fields;
mod fits;
mod grids;
mod new_rows;
mod predictions;
mod refusals;
mod saved;
mod syntax;

use gdag::Solver;
use gdag_formula::{Column, Fitted, Formula, Frame, Regression, Result};
use rand::RngExt;

/// `count` numbers with mean 0 and variance 1.
fn noise(seed: u64, count: usize) -> Vec<f64> {
    let mut rng = gdag::seeded(seed);
    (0..count)
        .map(|_| rng.sample(gdag::rand_distr::StandardNormal))
        .collect()
}

fn column(count: usize, value: impl Fn(usize) -> f64) -> Vec<f64> {
    (0..count).map(value).collect()
}

fn frame(columns: &[(&str, &[f64])]) -> Frame {
    let mut frame = Frame::new();
    for &(name, values) in columns {
        frame.add(name, Column::numbers(values)).unwrap();
    }
    frame
}

fn fit(formula: &str, frame: &Frame) -> Fitted {
    fit_formula(&Formula::parse(formula).unwrap(), frame)
}

fn fit_formula(formula: &Formula, frame: &Frame) -> Fitted {
    let regression = Regression::new(formula, frame).unwrap_or_else(|error| panic!("{error}"));
    let fitted = regression.fit(Solver::new()).unwrap();
    assert!(fitted.summary().converged, "{}", fitted.summary());
    fitted
}

/// The regression of `formula` on the text of a table.
fn build(formula: &str, table: &str) -> Result<Regression> {
    let formula = Formula::parse(formula)?;
    Regression::new(
        &formula,
        &Frame::read(&formula.table(table.as_bytes())?, &formula)?,
    )
}

/// A table with these `cells` in the column `t`, and a response `y`.
fn series(cells: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    let rows = cells.into_iter().zip(noise(1, 1000));
    let rows: String = rows.map(|(cell, y)| format!("\"{cell}\",{y}\n")).collect();
    format!("t,y\n{rows}")
}

#[track_caller]
fn assert_refused<T>(result: Result<T>, parts: &[&str]) {
    let message = result.err().expect("it was accepted").to_string();
    for part in parts {
        assert!(message.contains(part), "no {part:?} in {message}");
    }
}

#[track_caller]
fn assert_close(found: f64, expected: f64, gap: f64) {
    assert!(
        (found - expected).abs() <= gap,
        "found {found}, expected {expected}"
    );
}
