//! Joint draws, intervals, groups and validation, against dense algebra and closed forms.

use faer::linalg::solvers::Solve;
use faer::{Mat, Side};
use gdag::{Link, Solver};
use gdag_formula::{Answer, Fitted, Formula, Frame, Query};

use crate::{assert_close, assert_refused, column, fit, fit_formula, frame, noise};

pub fn ask(fitted: &mut Fitted, new: Option<&Frame>, set: impl Fn(&mut Query)) -> Answer {
    let mut query = Query::default();
    set(&mut query);
    let target = fitted.regression().target(new, &query).unwrap();
    fitted.answer(&target).unwrap()
}

fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    values.sum::<f64>() / count
}

const ROWS: usize = 30;

/// A time and a group for each observed row and then each new one, of which most are new to the model.
fn places() -> Vec<[f64; 2]> {
    let seen = (0..ROWS).map(|row| [(row / 2 * 2) as f64, (row % 3) as f64]);
    let new = [
        [4.0, 0.0],
        [5.0, 7.0],
        [30.0, 7.0],
        [32.0, 8.0],
        [36.0, 1.0],
        [-2.0, 8.0],
    ];
    seen.chain(new).collect()
}

fn frame_of(places: &[[f64; 2]], y: &[f64]) -> Frame {
    let [t, g] = [0, 1].map(|at| Vec::from_iter(places.iter().map(|own| own[at])));
    frame(&[("t", &t), ("g", &g), ("y", &y[..t.len()])])
}

/// A fit with known parameters, its new rows, and their joint mean and covariance by kriging.
fn kriged(response: &str) -> (Fitted, Frame, Vec<f64>, Mat<f64>) {
    let (places, z) = (places(), noise(3, ROWS));
    let y = Vec::from_iter(z.iter().map(|&z| if response == "y" { z } else { z.exp() }));
    let holds = [
        ("ar1_t_sd", 0.5),
        ("ar1_t_rho", 0.81),
        ("g_sd", 0.4),
        ("residual_sd", 0.3),
    ];
    let formula = Formula::parse(&format!("{response} ~ ar1(t) + (1 | g)")).unwrap();
    let formula = holds
        .iter()
        .fold(formula, |formula, own| formula.hold(own.0, own.1).unwrap());
    let fitted = fit_formula(&formula, &frame_of(&places[..ROWS], &y));
    // The intercept's prior is so wide that it is flat to six digits.
    let prior = |i: usize, j: usize| {
        let ([s, g], [t, h]) = (places[i], places[j]);
        1e5 + 0.25 * 0.9_f64.powf((s - t).abs()) + 0.16 * f64::from(g == h)
    };
    let (count, data) = (
        places.len() - ROWS,
        Mat::from_fn(ROWS, ROWS, |i, j| prior(i, j) + 0.09 * f64::from(i == j)),
    );
    let shared = Mat::from_fn(count, ROWS, |i, j| prior(ROWS + i, j));
    let gain = data
        .llt(Side::Lower)
        .unwrap()
        .solve(shared.transpose())
        .transpose()
        .to_owned();
    let means = &gain * Mat::from_fn(ROWS, 1, |i, _| z[i]);
    let covariance =
        Mat::from_fn(count, count, |i, j| prior(ROWS + i, ROWS + j)) - gain * shared.transpose();
    (
        fitted,
        frame_of(&places[ROWS..], &y),
        column(count, |i| means[(i, 0)]),
        covariance,
    )
}

#[test]
fn draws_of_new_times_and_groups_have_the_joint_covariance() {
    let (mut fitted, new, means, covariance) = kriged("y");
    let answer = ask(&mut fitted, Some(&new), |query| {
        (query.draws, query.replicates) = (8_000, 8_000)
    });
    for (kind, noise) in [("draw_", 0.0), ("replicate_", 0.09)] {
        let draws = Vec::from_iter(answer.columns.iter().filter(|own| own.0.starts_with(kind)));
        for (i, j) in (0..means.len()).flat_map(|i| (0..=i).map(move |j| (i, j))) {
            let found = mean(
                draws
                    .iter()
                    .map(|own| (own.1[i] - means[i]) * (own.1[j] - means[j])),
            );
            let size = ((covariance[(i, i)] + noise) * (covariance[(j, j)] + noise)).sqrt();
            assert_close(
                found,
                covariance[(i, j)] + noise * f64::from(i == j),
                0.06 * size,
            );
        }
    }
}

#[test]
fn a_logarithm_s_intervals_and_chances_are_on_the_data_s_scale() {
    let (mut fitted, new, means, covariance) = kriged("log(y)");
    let answer = ask(&mut fitted, Some(&new), |query| {
        (query.intervals, query.exceeds) = (true, Some(1.5))
    });
    for (row, &centre) in means.iter().enumerate() {
        let (sd, total) = (
            covariance[(row, row)].sqrt(),
            (covariance[(row, row)] + 0.09).sqrt(),
        );
        let expected = [
            ("response", (centre + total * total / 2.0).exp()),
            ("response_upper", (centre + 1.959964 * sd + 0.045).exp()),
            ("reading_lower", (centre - 1.959964 * total).exp()),
            (
                "exceeds",
                Link::Probit.inverse((centre + 0.045 - 1.5_f64.ln()) / sd),
            ),
            (
                "reading_exceeds",
                Link::Probit.inverse((centre - 1.5_f64.ln()) / total),
            ),
        ];
        for (name, value) in expected {
            assert_close(answer.column(name).unwrap()[row], value, 1e-3 * value);
        }
    }
}

#[test]
fn a_weighted_total_has_the_variance_of_a_sum() {
    let (mut fitted, new, means, covariance) = kriged("y");
    let areas = Vec::from_iter(places()[ROWS..].iter().map(|own| own[1] + 1.0));
    let total: f64 = areas
        .iter()
        .zip(&means)
        .map(|(area, mean)| area * mean)
        .sum();
    let pairs = (0..6).flat_map(|i| (0..6).map(move |j| (i, j)));
    let sd = pairs
        .map(|(i, j)| areas[i] * covariance[(i, j)] * areas[j])
        .sum::<f64>()
        .sqrt();
    let limit = (total + sd) / areas.iter().sum::<f64>();
    let answer = ask(&mut fitted, Some(&new), |query| {
        (query.by, query.area, query.exceeds) =
            (Some("1".into()), Some("g + 1".into()), Some(limit));
    });
    let columns = answer.groups.unwrap().columns;
    let of = |name: &str| columns.iter().find(|own| own.0 == name).unwrap().1[0];
    assert_close(of("total"), total, 1e-4 * sd);
    assert_close(of("total_sd"), sd, 0.06 * sd);
    assert_close(of("total_upper"), total + 1.96 * sd, 0.2 * sd);
    assert_close(of("exceeds"), 0.1587, 0.03);
}

#[test]
fn a_term_that_is_left_out_needs_no_column_and_adds_no_variance() {
    let (mut fitted, ..) = kriged("y");
    let without = ask(&mut fitted, Some(&frame(&[("t", &[5.0])])), |query| {
        query.without = vec!["(1|g)".into()]
    });
    let invented = ask(
        &mut fitted,
        Some(&frame(&[("t", &[5.0]), ("g", &[99.0])])),
        |_| (),
    );
    let of = |answer: &Answer, name| answer.column(name).unwrap()[0];
    assert_close(of(&without, "fitted"), of(&invented, "fitted"), 1e-9);
    assert_close(
        of(&without, "fitted_sd").powi(2) + 0.16,
        of(&invented, "fitted_sd").powi(2),
        1e-6,
    );

    let mut query = Query::default();
    query.without = vec!["h".into()];
    assert_refused(
        fitted.regression().target(None, &query),
        &["no random term `h`"],
    );
}

#[test]
fn held_out_scores_are_those_of_the_mean_of_the_rest() {
    let (y, year) = (noise(5, 40), column(40, |row| row as f64));
    let formula = Formula::parse("y ~ 1").unwrap().keep("year").unwrap();
    let fitted = fit_formula(&formula, &frame(&[("y", &y), ("year", &year)]));
    let scores = fitted
        .regression()
        .validate("year >= 30", 5, &Solver::new())
        .unwrap();

    let (kept, held) = y.split_at(30);
    let centre = mean(kept.iter().copied());
    let variance = kept.iter().map(|y| (y - centre).powi(2)).sum::<f64>() / 29.0 * (31.0 / 30.0);
    let squares = mean(held.iter().map(|y| (y - centre).powi(2)));
    let crps = |&y: &f64| {
        let square = |x: f64| {
            (Link::Probit.inverse((x - centre) / variance.sqrt()) - f64::from(x >= y)).powi(2)
        };
        (-10_000..10_000)
            .map(|step| square(f64::from(step) / 1e3) / 1e3)
            .sum::<f64>()
    };
    assert_eq!((scores.rows, scores.folds), (10, 1));
    assert_close(scores.rmse, squares.sqrt(), 1e-9);
    assert_close(
        scores.log_score,
        -0.5 * ((std::f64::consts::TAU * variance).ln() + squares / variance),
        1e-3,
    );
    assert_close(scores.crps, mean(held.iter().map(crps)), 1e-3);
}

#[test]
fn held_out_groups_score_worse_than_held_out_rows() {
    let (effects, noise, g) = (
        noise(1, 20),
        noise(2, 200),
        column(200, |row| (row % 20) as f64),
    );
    let y = column(200, |row| effects[row % 20] + 0.2 * noise[row]);
    let mut fitted = fit("y ~ (1 | g)", &frame(&[("y", &y), ("g", &g)]));
    let scores = fitted
        .regression()
        .validate("g", 4, &Solver::new())
        .unwrap();
    assert_eq!((scores.rows, scores.folds), (200, 4));
    assert!(scores.rmse > 3.0 * fitted.leave_one_out().unwrap().rmse && scores.coverage > 0.85);
}
