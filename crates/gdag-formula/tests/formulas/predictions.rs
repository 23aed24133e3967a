//! Rows to predict, and rows that are left out in turn.

use std::f64::consts::TAU;

use gdag::Solver;
use gdag_formula::{Error, Formula, Frame, Regression, Result};

use crate::dense::{Dense, equal_noise};
use crate::{assert_close, assert_refused, column, fit, fit_formula, frame, noise};

/// A smooth signal with noise at the first `observed` of these times.
fn readings(times: &[f64], observed: usize) -> Vec<f64> {
    let mut y = noise(1, observed);
    (y.iter_mut().zip(times)).for_each(|(y, t)| *y = 0.4 * *y + (t / 3.0).sin());
    y.resize(times.len(), f64::NAN);
    y
}

#[test]
fn a_long_forecast_leaves_the_search_as_it_was() {
    let t = column(200, |row| row as f64);
    let y = readings(&t, 40);
    let short = fit("y ~ rw1(t)", &frame(&[("y", &y[..40]), ("t", &t[..40])]));
    let data = frame(&[("y", &y), ("t", &t)]);
    let mut long = fit("y ~ rw1(t)", &data);
    assert_eq!(long.summary().parameters, short.summary().parameters);
    Dense {
        y: &y,
        flat: &[&[1.0; 200]],
        signal: &|value, i, j| value("rw1_t_sd").powi(2) * t[i].min(t[j]),
        noise: &equal_noise,
    }
    .check(&mut long);

    let regression = Regression::new(&Formula::parse("y ~ rw1(t)").unwrap(), &data).unwrap();
    let predict = |rows| regression.predict(short.values(), rows, &mut Solver::new());
    let (last, all) = (predict(190..200).unwrap(), long.predict().unwrap());
    assert_close(last.means[9], all.means[199], 1e-9);
    assert_close(last.sds[9], all.sds[199], 1e-9);
    assert_close(
        last.log_marginal_likelihood,
        short.summary().log_marginal_likelihood,
        1e-9,
    );
    assert_refused(predict(190..201), &["200 rows"]);
    assert_refused(regression.predict(&[1.0], 0..1, &mut Solver::new()), &["2"]);
}

#[test]
fn rows_between_the_steps_lie_on_a_bridge() {
    let t = column(80, |row| (row % 40) as f64 + 0.5 * (row / 40) as f64);
    let y = readings(&t, 40);
    Dense {
        y: &y,
        flat: &[&[1.0; 80]],
        signal: &|value, i, j| value("rw1_t_sd").powi(2) * t[i].min(t[j]),
        noise: &equal_noise,
    }
    .check(&mut fit("y ~ rw1(t)", &frame(&[("y", &y), ("t", &t)])));
}

#[test]
fn leaving_one_out_matches_deleting_each_row() {
    let (t, w) = (
        column(30, |row| row as f64),
        column(30, |row| 1.0 + (row % 3) as f64),
    );
    let mut y = readings(&t, 30);
    y[4] = f64::NAN;
    let formula = Formula::parse("y ~ I(t == 7) + rw1(t)")
        .unwrap()
        .weights("w")
        .unwrap();
    let data = |y: &[f64]| frame(&[("y", y), ("t", &t), ("w", &w)]);
    let mut fitted = fit_formula(&formula, &data(&y));
    let (mut log_score, mut squares) = (0.0, 0.0);
    // Row 7 alone determines its effect.
    for row in (0..30).filter(|row| ![4, 7].contains(row)) {
        let others = column(30, |other| if other == row { f64::NAN } else { y[other] });
        let regression = Regression::new(&formula, &data(&others)).unwrap();
        let found = regression
            .predict(fitted.values(), row..row + 1, &mut Solver::new())
            .unwrap();
        let variance =
            found.sds[0].powi(2) + fitted.summary().residual_sd.unwrap().powi(2) / w[row];
        let square = (y[row] - found.means[0]).powi(2);
        log_score -= 0.5 * ((TAU * variance).ln() + square / variance);
        squares += square;
    }
    let scores = fitted.leave_one_out().unwrap();
    assert_eq!(scores.rows, 28);
    assert_close(scores.log_score, log_score, 1e-8);
    assert_close(scores.rmse, (squares / 28.0).sqrt(), 1e-8);
}

fn with_new_rows(formula: &str, new: &str) -> Result<Regression> {
    let formula = Formula::parse(formula)?;
    let data = formula.table(b",x,y\n1,1,1\n2,2,2.5\n3,3,3\n")?;
    let new = formula.table(new.as_bytes())?;
    Regression::new(
        &formula,
        &Frame::read_with_new_rows(&data, Some(&new), &formula)?,
    )
}

#[test]
fn a_second_table_needs_only_the_predictors() {
    for (formula, new) in [("y ~ .", "X\n4\n"), ("y ~ x", "y;x\nunknown;4,0\n")] {
        let mut fitted = with_new_rows(formula, new)
            .unwrap()
            .fit(Solver::new())
            .unwrap();
        assert_close(fitted.means().unwrap()[3], 25.0 / 6.0, 1e-12);
    }
    let fault = with_new_rows("y ~ log(x)", "x\n4\n-1\n");
    assert!(matches!(fault, Err(Error::NewRows(_))));
    assert_refused(fault, &["line 3", "undefined"]);
    let gap = with_new_rows("y ~ x", "x,y\nNA,1\n").unwrap();
    assert!(gap.notes()[0].contains("line 2 of the new rows"));
}

#[test]
fn new_dates_may_have_another_spelling() {
    let formula = Formula::parse("y ~ day").unwrap();
    let data = formula.table(b"day,y\n2020-01-01,1\n2020-01-02,3\n2020-01-03,2\n");
    let new = formula.table(b"day\n31/01/2020\n").unwrap();
    let frame = Frame::read_with_new_rows(&data.unwrap(), Some(&new), &formula).unwrap();
    assert_close(
        fit_formula(&formula, &frame).means().unwrap()[3],
        16.5,
        1e-9,
    );
}
