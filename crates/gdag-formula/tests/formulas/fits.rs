//! Each kind of term against dense REML.

use gdag_formula::{Formula, Graph, Method, Regression, Status, Values};

use crate::dense::{Dense, equal_noise};
use crate::{assert_close, column, fit, fit_formula, frame, noise};

const N: usize = 120;
const ONES: &[f64] = &[1.0; N];

/// `signal` with noise, and without a response in every third row.
fn response(signal: impl Fn(usize) -> f64) -> Vec<f64> {
    let noise = noise(9, N);
    column(N, |row| {
        if row % 3 == 1 {
            f64::NAN
        } else {
            signal(row) + 0.5 * noise[row]
        }
    })
}

fn walk(seed: u64) -> Vec<f64> {
    let steps = noise(seed, 2 * N);
    column(2 * N, |t| steps[..t].iter().sum())
}

fn same(values: &[f64], i: usize, j: usize) -> f64 {
    f64::from(values[i] == values[j])
}

/// The covariance of a walk of the second order that starts with two zeros.
fn smooth(a: f64, b: f64) -> f64 {
    (1..a.min(b) as usize)
        .map(|k| (a - k as f64) * (b - k as f64))
        .sum()
}

#[test]
fn correlated_slopes_and_new_groups() {
    let (x, z, u) = (
        column(N, |row| 5.0 + noise(1, N)[row]),
        noise(2, N),
        noise(3, 60),
    );
    // Group 11 has no response.
    let g = column(N, |row| {
        if row % 30 == 1 {
            11.0
        } else {
            (row % 11) as f64
        }
    });
    let y = response(|row| {
        [2.0, x[row] - 4.0, z[row]]
            .iter()
            .zip(&u[3 * g[row] as usize..])
            .map(|(a, b)| a * b)
            .sum()
    });
    let mut fitted = fit(
        "y ~ x + (x + z | g)",
        &frame(&[("y", &y), ("x", &x), ("z", &z), ("g", &g)]),
    );
    let signal = |value: &dyn Fn(&str) -> f64, i: usize, j: usize| {
        let scaled = |row: usize| {
            [
                value("g_sd"),
                x[row] * value("g_x_sd"),
                z[row] * value("g_z_sd"),
            ]
        };
        let [ab, ac, bc] = ["g_Intercept_x_cor", "g_Intercept_z_cor", "g_x_z_cor"].map(value);
        let correlations = [[1.0, ab, ac], [ab, 1.0, bc], [ac, bc, 1.0]];
        same(&g, i, j)
            * (0..9)
                .map(|k| scaled(i)[k / 3] * correlations[k / 3][k % 3] * scaled(j)[k % 3])
                .sum::<f64>()
    };
    Dense {
        y: &y,
        flat: &[ONES, &x],
        signal: &signal,
        noise: &equal_noise,
    }
    .check(&mut fitted);

    let effects = &fitted.components().unwrap()[0].means;
    let [level, slope] = [0, 1].map(|index| fitted.summary().fixed[index].mean);
    let own = &effects[3 * g[5] as usize..];
    assert_close(
        fitted.means().unwrap()[5],
        level + own[0] + (slope + own[1]) * x[5] + own[2] * z[5],
        1e-9,
    );
    assert_eq!(fitted.regression().components()[0].shape(), [11, 3]);
}

#[test]
fn many_covariates_with_weights_and_an_offset() {
    let covariates: Vec<_> = (0..12).map(|seed| noise(20 + seed, N)).collect();
    let (g, w, u) = (
        column(N, |row| (row % 7) as f64),
        column(N, |row| 1.0 + (row % 5) as f64),
        noise(3, 7),
    );
    let y = response(|row| u[row % 7] + covariates[0][row]);
    let names: Vec<_> = (0..12).map(|index| format!("x{index}")).collect();
    let mut columns = vec![("y", &y[..]), ("g", &g), ("w", &w)];
    columns.extend(
        names
            .iter()
            .zip(&covariates)
            .map(|(name, values)| (&name[..], &values[..])),
    );
    let flat: Vec<_> = [ONES]
        .into_iter()
        .chain(covariates.iter().map(Vec::as_slice))
        .collect();
    let signal = |value: &dyn Fn(&str) -> f64, i, j| value("g_sd").powi(2) * same(&g, i, j);
    let (data, formula) = (
        frame(&columns),
        Formula::parse("y ~ . - g + iid(g)").unwrap(),
    );

    let mut weighted = fit_formula(&formula.clone().weights("w").unwrap(), &data);
    let noise = |value: &dyn Fn(&str) -> f64, row: usize| value("residual_sd") / w[row].sqrt();
    Dense {
        y: &y,
        flat: &flat,
        signal: &signal,
        noise: &noise,
    }
    .check(&mut weighted);

    let mut known = fit_formula(&formula.noise_sd("w / 4").unwrap(), &data);
    assert_eq!(known.summary().residual_sd, None);
    Dense {
        y: &y,
        flat: &flat,
        signal: &signal,
        noise: &|_, row| w[row] / 4.0,
    }
    .check(&mut known);

    let [mut plain, mut shifted] =
        ["y ~ x0 + iid(g)", "y ~ x0 + offset(2 * x0) + iid(g)"].map(|text| fit(text, &data));
    assert_close(
        shifted.summary().fixed[1].mean,
        plain.summary().fixed[1].mean - 2.0,
        1e-6,
    );
    assert_close(shifted.means().unwrap()[1], plain.means().unwrap()[1], 1e-6);
}

#[test]
fn a_series_in_each_group_with_gaps_and_repeats() {
    let (g, t) = (
        column(N, |row| (row % 4) as f64),
        column(N, |row| 2.5 * (row / 8 + row / 50) as f64),
    );
    let y = response(|row| (t[row] / 6.0 + 2.0 * g[row]).sin());
    let mut fitted = fit(
        "y ~ iid(g):ar1(t)",
        &frame(&[("y", &y), ("g", &g), ("t", &t)]),
    );
    let signal = |value: &dyn Fn(&str) -> f64, i: usize, j: usize| {
        value("iid_g:ar1_t_sd").powi(2)
            * same(&g, i, j)
            * value("ar1_t_rho").powi(((t[i] - t[j]).abs() / 2.5) as i32)
    };
    Dense {
        y: &y,
        flat: &[ONES],
        signal: &signal,
        noise: &equal_noise,
    }
    .check(&mut fitted);
    let field = &fitted.regression().components()[0];
    assert_eq!(
        (field.name(), field.shape()),
        ("iid(g):ar1(t)", vec![4, 17])
    );
    assert_eq!(field.dimensions()[1][0].values.label(1), "2.5");
}

#[test]
fn an_autoregression_of_the_second_order() {
    let (t, shocks, mut x) = (column(N, |row| row as f64), noise(4, N), vec![0.0; 2]);
    (0..N).for_each(|t| x.push(1.3 * x[t + 1] - 0.7 * x[t] + shocks[t]));
    let y = response(|row| x[row + 2]);
    let mut fitted = fit("y ~ 0 + ar(t, order = 2)", &frame(&[("y", &y), ("t", &t)]));
    let signal = |value: &dyn Fn(&str) -> f64, i: usize, j: usize| {
        let (first, second) = (value("ar_t_phi1"), value("ar_t_phi2"));
        let next = |(a, b): (f64, f64), _| (b, first * b + second * a);
        value("ar_t_sd").powi(2)
            * (0..i.abs_diff(j))
                .fold((1.0, first / (1.0 - second)), next)
                .0
    };
    Dense {
        y: &y,
        flat: &[],
        signal: &signal,
        noise: &equal_noise,
    }
    .check(&mut fitted);
}

#[test]
fn the_intercept_takes_the_levels_of_two_walks() {
    let (a, b) = (
        column(N, |row| (row / 4) as f64),
        column(N, |row| (row % 13) as f64),
    );
    let (first, second) = (walk(1), walk(2));
    let y = response(|row| first[row / 4] + second[row % 13]);
    let data = frame(&[("y", &y), ("a", &a), ("b", &b)]);
    let signal = |value: &dyn Fn(&str) -> f64, i: usize, j: usize| {
        value("rw1_a_sd").powi(2) * a[i].min(a[j]) + value("rw1_b_sd").powi(2) * b[i].min(b[j])
    };
    for formula in ["y ~ rw1(a) + rw1(b)", "y ~ 0 + rw1(a) + rw1(b)"] {
        Dense {
            y: &y,
            flat: &[ONES],
            signal: &signal,
            noise: &equal_noise,
        }
        .check(&mut fit(formula, &data));
    }
}

#[test]
fn a_trend_takes_the_slope_of_a_smooth_walk() {
    let t = column(N, |row| (row / 3 + row / 70) as f64);
    let y = response(|row| 3.0 * (t[row] / 7.0).sin());
    let data = frame(&[("y", &y), ("t", &t)]);
    let signal = |value: &dyn Fn(&str) -> f64, i: usize, j: usize| {
        value("rw2_t_sd").powi(2) * smooth(t[i], t[j])
    };
    for formula in ["y ~ t + rw2(t)", "y ~ rw2(t)", "y ~ 0 + rw2(t)"] {
        Dense {
            y: &y,
            flat: &[ONES, &t],
            signal: &signal,
            noise: &equal_noise,
        }
        .check(&mut fit(formula, &data));
    }
}

#[test]
fn a_walk_in_each_group_and_a_drifting_coefficient() {
    let (g, t, x) = (
        column(N, |row| (row % 2) as f64),
        column(N, |row| (row / 2) as f64),
        noise(5, N),
    );
    let (levels, slopes) = (walk(1), walk(2));
    let y = response(|row| 0.5 * (levels[row / 2 + N * (row % 2)] + x[row] * slopes[row / 2]));
    let mut fitted = fit(
        "y ~ x + iid(g):rw1(t) + x:rw1(t)",
        &frame(&[("y", &y), ("g", &g), ("t", &t), ("x", &x)]),
    );
    let signal = |value: &dyn Fn(&str) -> f64, i: usize, j: usize| {
        t[i].min(t[j])
            * (value("iid_g:rw1_t_sd").powi(2) * same(&g, i, j)
                + value("x:rw1_t_sd").powi(2) * x[i] * x[j])
    };
    Dense {
        y: &y,
        flat: &[ONES, &x, &g],
        signal: &signal,
        noise: &equal_noise,
    }
    .check(&mut fitted);
}

#[test]
fn a_matern_field_at_new_places() {
    let (x, z) = (
        column(N, |row| noise(6, 15)[row % 15]),
        column(N, |row| noise(7, 15)[row % 15]),
    );
    let y = response(|row| 2.0 * x[row].sin() + z[row]);
    let mut fitted = fit(
        "y ~ matern(x, z, smoothness = 1/2)",
        &frame(&[("y", &y), ("x", &x), ("z", &z)]),
    );
    let signal = |value: &dyn Fn(&str) -> f64, i: usize, j: usize| {
        value("matern_x_z_sd").powi(2)
            * (-2.0 * (x[i] - x[j]).hypot(z[i] - z[j]) / value("matern_x_z_range")).exp()
    };
    Dense {
        y: &y,
        flat: &[ONES],
        signal: &signal,
        noise: &equal_noise,
    }
    .check(&mut fitted);
}

#[test]
fn a_graph_in_memory_with_pieces_and_an_island() {
    let region = column(N, |row| (row % 5) as f64);
    let y = response(|row| [1.0, -1.0, -2.0, 2.0, 0.0][row % 5]);
    let mut data = frame(&[("y", &y), ("region", &region)]);
    let graph = Graph::new([("00", "01"), ("02", "03")], ["04"]).unwrap();
    assert_eq!(
        graph,
        Graph::parse(b"0 5 map id\n00 1\n01\n01 1\n00\n04 0\n\n02 1\n03\n03 1\n02\n").unwrap()
    );
    assert_eq!(
        graph,
        Graph::parse(b"a;b\r\n01;00\r\n00;01\r\n04;\r\n03;02").unwrap()
    );
    data.add_graph("map", graph);
    data.add_graph(
        "edges",
        Graph::new([("00", "01"), ("02", "03")], []).unwrap(),
    );
    let mut fitted = fit("y ~ besag(region, graph = map)", &data);
    let mut unlisted = fit("y ~ besag(region, edges, islands = TRUE)", &data);
    assert_eq!(unlisted.predict().unwrap(), fitted.predict().unwrap());
    assert_eq!(unlisted.summary().notes, ["Taken as islands: `4`."]);
    // The pseudo-inverse of the Laplacian of one edge is a quarter of it.
    let signal = |value: &dyn Fn(&str) -> f64, i: usize, j: usize| {
        let are_paired = i % 5 / 2 == j % 5 / 2 && i % 5 < 4;
        value("besag_region_sd").powi(2) * f64::from(are_paired) * (same(&region, i, j) - 0.5) / 2.0
    };
    Dense {
        y: &y,
        flat: &[ONES],
        signal: &signal,
        noise: &equal_noise,
    }
    .check(&mut fitted);
    let labels = &fitted.regression().components()[0].dimensions()[0][0].values;
    assert_eq!(
        *labels,
        Values::Labels(["00", "01", "02", "03", "04"].map(String::from).into())
    );
}

#[test]
fn least_squares_has_the_textbook_interval() {
    let (x, y) = (noise(1, N), response(|_| 0.0));
    let data = frame(&[("y", &y), ("x", &x)]);
    for (formula, flat) in [("y ~ 0", &[][..]), ("y ~ x", &[ONES, &x])] {
        let mut fitted = fit(formula, &data);
        Dense {
            y: &y,
            flat,
            signal: &|_, _, _| 0.0,
            noise: &equal_noise,
        }
        .check(&mut fitted);
        let sd = fitted.summary().parameter("residual_sd").unwrap();
        let error = (2.0 * (80 - flat.len()) as f64).sqrt().recip();
        assert_close(
            (sd.upper.unwrap() / sd.estimate).ln(),
            1.96 * error,
            0.01 * error,
        );
    }
}

#[test]
fn a_variance_of_zero_is_marked() {
    let (g, y) = (
        column(N, |row| (row / 2) as f64),
        column(N, |row| noise(1, N)[row / 2] * [1.0, -1.0][row % 2]),
    );
    let fitted = fit("y ~ (1 | g)", &frame(&[("y", &y), ("g", &g)]));
    let sd = fitted.summary().parameter("g_sd").unwrap();
    assert!(sd.status == Status::Boundary && sd.estimate < 1e-3 && sd.lower.is_none());
}

#[test]
fn priors_give_the_conjugate_answers() {
    let y = [1.0, 2.0, 6.0];
    let data = frame(&[("y", &y)]);
    let level = Formula::parse("y ~ 1")
        .unwrap()
        .noise_sd("1")
        .unwrap()
        .prior("(Intercept)", "normal(-1, sd = 1)");
    let level = fit_formula(&level.unwrap(), &data).summary().clone();
    assert_close(level.fixed[0].mean, 2.0, 1e-12);
    assert_close(level.fixed[0].sd, 0.5, 1e-12);

    // The mode solves 14 / σ³ − 2 / σ − σ / s² = 0.
    let spread = Formula::parse("y ~ 1")
        .unwrap()
        .prior("residual_sd", "half_normal(12^-0.5)");
    let spread = fit_formula(&spread.unwrap(), &data).summary().clone();
    assert_eq!(spread.method, Method::PosteriorMode);
    assert_close(spread.residual_sd.unwrap(), 1.0, 1e-3);
}

#[test]
fn units_and_offsets_change_nothing() {
    let (x, u, g) = (
        column(N, |row| (row / 10) as f64),
        noise(2, 20),
        column(N, |row| (row % 10) as f64),
    );
    let (t, drift) = (column(N, |row| (row / 3) as f64), walk(3));
    let y = response(|row| u[row % 10] + 0.3 * x[row] * u[10 + row % 10] + 0.3 * drift[row / 3]);
    let fit_with = |[scale, shift, unit, origin]: [f64; 4]| {
        let (y, x) = (
            column(N, |row| scale * y[row] + shift),
            column(N, |row| unit * x[row] + origin),
        );
        let mut fitted = fit(
            "y ~ x + I(x^2) + (x | g) + rw1(t)",
            &frame(&[("y", &y), ("x", &x), ("g", &g), ("t", &t)]),
        );
        // Each flat coefficient has density 1 in its own units.
        let likelihood =
            fitted.summary().log_marginal_likelihood + 77.0 * scale.ln() + 3.0 * unit.ln();
        let slope_sd = fitted.summary().parameter("g_x_sd").unwrap().estimate * unit / scale;
        [
            likelihood,
            slope_sd,
            (fitted.means().unwrap()[1] - shift) / scale,
            fitted.sds().unwrap()[1] / scale,
        ]
    };
    let expected = fit_with([1.0, 0.0, 1.0, 0.0]);
    for change in [
        [1e-8, 0.0, 1e8, 0.0],
        [1e8, 0.0, 1e-8, 0.0],
        [1.0, 1e8, 1.0, 2000.0],
        [1.0, 0.0, 86400.0, 1.7e9],
    ] {
        for (found, expected) in fit_with(change).into_iter().zip(expected) {
            assert_close(found, expected, 1e-4);
        }
    }
}

#[test]
fn a_term_that_never_decays_gets_advice() {
    let (g, t) = (
        column(N, |row| (row % 10) as f64),
        column(N, |row| (row / 10) as f64),
    );
    let notes = |signal: &dyn Fn(usize) -> f64| {
        let data = frame(&[("y", &response(signal)), ("g", &g), ("t", &t)]);
        fit("y ~ iid(g):ar1(t)", &data).summary().notes.concat()
    };
    assert!(notes(&|row| 5.0 * g[row]).contains("`ar1_t_rho` is so near 1"));
    assert!(!notes(&|row| (t[row] + g[row]).sin()).contains("so near 1"));

    let data = frame(&[("y", &response(|row| 30.0 * t[row])), ("t", &t)]);
    let regression = Regression::new(&Formula::parse("y ~ matern(t)").unwrap(), &data).unwrap();
    let fitted = regression.fit(gdag::Solver::new()).unwrap();
    assert!(fitted.summary().notes[0].contains("`matern_t_range` is far beyond"));
}
