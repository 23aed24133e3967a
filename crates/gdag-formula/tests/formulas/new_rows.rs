//! Rows to predict leave a fit alone, and have the moments that dense algebra gives them.

use gdag::Solver;
use gdag_formula::{Formula, Frame, Graph, Regression};
use rand::RngExt;

use crate::dense::{Dense, Values, equal_noise};
use crate::{assert_close, build, column, fit, frame, noise};

const FORMULAS: [&str; 12] = [
    "y ~ scale(x) + (scale(x) || g)",
    "y ~ poly(x, 3) + factor(g)",
    "y ~ scale(poly(x, 2)) + (x | g)",
    "scale(y) ~ relevel(factor(g), ref = '3') + ar1(t)",
    "y ~ x + rw1(t) + seasonal(t, period = 4)",
    "y ~ rw2(t)",
    "y ~ ar(t, order = 2)",
    "y ~ matern(x, u)",
    "y ~ matern(g, h):ar1(t)",
    "y ~ iid(g):rw1(t)",
    "y ~ star(g, h, t)",
    "y ~ x:ar1(t) + (1 | g:h)",
];

#[test]
fn rows_to_predict_never_change_a_bit_of_a_fit() {
    for (seed, formula) in (0..).zip(FORMULAS.iter().cycle().take(24)) {
        let mut rng = gdag::seeded(seed);
        let (mut observed, mut mixed) =
            (String::from("x,u,g,h,t,y\n"), String::from("x,u,g,h,t,y\n"));
        for row in 0..72 {
            let (x, u, error) = (
                rng.random::<f64>(),
                rng.random::<f64>(),
                rng.random::<f64>(),
            );
            let (g, h, t) = (1 + row % 3, row / 3 % 2, 2 * (row / 6));
            let y = x + f64::from(g * h) + (f64::from(t) / 4.0).sin() + error;
            let line = format!("{x},{u},{g},{h},{t},{y}\n");
            observed += &line;
            mixed += &line;
            // Beyond the data in every column, on their steps or between them.
            while rng.random_bool(0.4) {
                let (g, h, t) = (
                    rng.random_range(0..6),
                    rng.random_range(0..3),
                    rng.random_range(-9..40),
                );
                mixed += &format!("{},{},{g},{h},{t},\n", 30.0 * x - 5.0, u * u);
            }
        }
        let [mut alone, mut among] = [observed, mixed]
            .map(|table| build(formula, &table).unwrap().fit(Solver::new()).unwrap());
        let (a, b) = (alone.summary(), among.summary());
        assert!(b.predicted > 0, "{b}");
        assert_eq!(
            a.log_marginal_likelihood, b.log_marginal_likelihood,
            "{formula}"
        );
        assert_eq!(
            (&a.fixed, &a.parameters),
            (&b.fixed, &b.parameters),
            "{formula}"
        );
        assert_eq!(
            alone.components().unwrap(),
            among.components().unwrap(),
            "{formula}"
        );
    }
}

/// A smooth signal with noise in the first `observed` rows.
fn response(signal: &[f64], observed: usize) -> Vec<f64> {
    let error = noise(1, observed);
    column(signal.len(), |row| {
        error
            .get(row)
            .map_or(f64::NAN, |own| signal[row] + 0.3 * own)
    })
}

fn exponential(value: Values<'_>, name: &str, distance: f64) -> f64 {
    (-2.0 * distance / value(name)).exp()
}

#[test]
fn new_places_at_old_new_and_fractional_times_are_kriged() {
    let place = |row: usize| if row < 80 { row % 8 } else { row % 11 };
    let (u, v) = (
        column(120, |row| noise(2, 11)[place(row)]),
        column(120, |row| noise(3, 11)[place(row)]),
    );
    let t = column(120, |row| {
        if row < 80 {
            (row / 8 + row / 72) as f64
        } else {
            (row as f64 - 90.0) / 2.0
        }
    });
    let y = response(&column(120, |row| (u[row] + t[row] / 3.0).sin()), 80);
    let data = frame(&[("u", &u), ("v", &v), ("t", &t), ("y", &y)]);
    Dense {
        y: &y,
        flat: &[&[1.0; 120]],
        signal: &|value, i, j| {
            value("matern_u_v:ar1_t_sd").powi(2)
                * exponential(value, "matern_u_v_range", (u[i] - u[j]).hypot(v[i] - v[j]))
                * value("ar1_t_rho").powf((t[i] - t[j]).abs())
        },
        noise: &equal_noise,
    }
    .check(&mut fit("y ~ matern(u, v, smoothness = 0.5):ar1(t)", &data));
}

#[test]
fn longitude_and_latitude_are_on_the_sphere() {
    let (east, north) = (noise(2, 30), noise(3, 30));
    let lon = column(30, |row| (360.0 + 8.0 * east[row]) % 360.0 - 180.0);
    let lat = column(30, |row| {
        if row % 10 == 0 {
            90.0
        } else {
            70.0 + 5.0 * north[row]
        }
    });
    let y = response(
        &column(30, |row| {
            (lat[row] / 2.0).sin() + (2.0 * east[row]).cos() * f64::from(row % 10 > 0)
        }),
        26,
    );
    let chord = |i: usize, j: usize| {
        let half = |angles: &[f64]| ((angles[i] - angles[j]).to_radians() / 2.0).sin().powi(2);
        2.0 * 6371.0
            * (half(&lat) + half(&lon) * lat[i].to_radians().cos() * lat[j].to_radians().cos())
                .sqrt()
    };
    let data = frame(&[("lon", &lon), ("LAT", &lat), ("y", &y)]);
    let mut fitted = fit(
        "y ~ matern(LAT, lon, smoothness = 0.5, neighbours = 30)",
        &data,
    );
    assert!(fitted.summary().components[0].1.contains("sphere"));
    Dense {
        y: &y,
        flat: &[&[1.0; 30]],
        signal: &|value, i, j| {
            value("matern_LAT_lon_sd").powi(2)
                * exponential(value, "matern_LAT_lon_range", chord(i, j))
        },
        noise: &equal_noise,
    }
    .check(&mut fitted);
    let plane = Regression::new(
        &Formula::parse("y ~ matern(lon, lat, sphere = FALSE)").unwrap(),
        &data,
    );
    assert!(
        plane.unwrap().components()[0]
            .description()
            .contains("plane")
    );
}

/// The rows of `data` without a response are predicted as they are when the model holds their
/// values, which rows of negligible weight make it do.
fn assert_as_if_held(formula: &str, data: &[(&str, &[f64])], y: &[f64], graph: Option<Graph>) {
    let with = |y: &[f64], sd: &[f64]| {
        let mut frame: Frame = frame(&[data, &[("y", y), ("sd", sd)]].concat());
        graph
            .iter()
            .for_each(|graph| frame.add_graph("map", graph.clone()));
        Regression::new(
            &Formula::parse(formula).unwrap().noise_sd("sd").unwrap(),
            &frame,
        )
        .unwrap()
    };
    let sd = column(y.len(), |row| if y[row].is_nan() { 1e6 } else { 0.3 });
    let filled = column(y.len(), |row| if y[row].is_nan() { 0.0 } else { y[row] });
    let (beyond, held) = (with(y, &sd), with(&filled, &sd));
    let values = column(held.model().parameters().len(), |index| {
        0.7 - 0.2 * index as f64
    });
    let [found, expected] = [beyond, held].map(|own| {
        own.predict(&values, 0..y.len(), &mut Solver::new())
            .unwrap()
    });
    for row in 0..y.len() {
        assert_close(
            found.means[row],
            expected.means[row],
            1e-5 * expected.sds[row],
        );
        assert_close(found.sds[row], expected.sds[row], 1e-5 * expected.sds[row]);
    }
}

#[test]
fn series_run_on_before_and_after_the_data() {
    let t = column(42, |row| {
        if row < 30 {
            row as f64
        } else {
            ((row - 30) * 4) as f64 - 7.0
        }
    });
    let y = response(&column(42, |row| (t[row] / 3.0).sin()), 30);
    for term in [
        "rw1(t)",
        "rw2(t)",
        "ar1(t)",
        "ar(t, order = 3)",
        "rw2(t) + seasonal(t, period = 5)",
        "t:rw1(t)",
    ] {
        assert_as_if_held(&format!("y ~ {term}"), &[("t", &t)], &y, None);
    }
}

#[test]
fn products_reach_new_times_and_groups() {
    let (a, b, t) = (
        column(96, |row| (row % 3) as f64),
        column(96, |row| (row / 3 % 4) as f64),
        column(96, |row| (row / 12) as f64),
    );
    let y = response(&column(96, |row| a[row] + t[row].sin()), 60);
    let ring = || {
        Graph::new(
            [("0", "1"), ("1", "2"), ("2", "3"), ("3", "0"), ("0", "2")],
            [],
        )
        .ok()
    };
    for term in [
        "star(a, b, t)",
        "car(b, map):ar1(t)",
        "besag(b, map):ar1(t)",
        "iid(a):rw2(t)",
        "iid(t):ar1(a):ar1(b)",
        "iid(t):car(b, map)",
        "(b | t)",
    ] {
        assert_as_if_held(
            &format!("y ~ {term}"),
            &[("a", &a), ("b", &b), ("t", &t)],
            &y,
            ring(),
        );
    }
}

#[test]
fn groups_seen_on_different_dates_have_cells_of_their_own() {
    // Forty groups of five rows, and then old and new groups at any date.
    let g = column(230, |row| if row < 200 { row / 5 } else { (row - 200) * 3 / 2 } as f64);
    let t = column(230, |row| if row < 200 { 7 * (row / 5) + row % 5 + row % 5 / 4 } else { 11 * (row - 200) } as f64);
    let y = response(&column(230, |row| (t[row] / 3.0 + 5.0 * g[row]).sin()), 200);
    let data = frame(&[("g", &g), ("t", &t), ("y", &y)]);
    let mut fitted = fit("y ~ iid(g):ar1(t)", &data);
    assert_eq!(fitted.regression().components()[0].shape(), [200]);
    assert_eq!(
        Vec::from_iter(fitted.regression().components()[0].labels(9)),
        ["1", "12"]
    );
    Dense {
        y: &y,
        flat: &[&[1.0; 230]],
        signal: &|value, i, j| {
            f64::from(g[i] == g[j])
                * value("iid_g:ar1_t_sd").powi(2)
                * value("ar1_t_rho").powf((t[i] - t[j]).abs())
        },
        noise: &equal_noise,
    }
    .check(&mut fitted);

    assert_as_if_held(
        "y ~ iid(g):rw2(t)",
        &[("g", &g[..220]), ("t", &t[..220])],
        &y[..220],
        None,
    );
    // A new group's walk has a start that nothing determines.
    let mut walks = fit("y ~ iid(g):rw1(t)", &data);
    assert_eq!(walks.regression().components()[0].shape(), [240]);
    let means = walks.means().unwrap();
    assert!(means[226].is_finite() && means[227].is_nan());
}

#[test]
fn a_season_of_months_stays_one_whatever_days_are_asked_for() {
    let row = |month: usize| {
        format!(
            "{}-{:02}-01,{}\n",
            2015 + month / 12,
            1 + month % 12,
            (month % 12) as f64 + 0.1 * noise(1, 48)[month]
        )
    };
    let table = format!(
        "date,y\n{}2019-04-15,\n2019-10-31,\n",
        String::from_iter((0..48).map(row))
    );
    let mut fitted = build("y ~ seasonal(date, period = 12)", &table)
        .unwrap()
        .fit(Solver::new())
        .unwrap();
    let means = fitted.means().unwrap();
    assert_close(means[48], 3.0, 0.2);
    assert_close(means[49], 9.0, 0.2);
}

#[test]
fn a_row_between_the_steps_of_a_second_order_walk_is_named_with_its_cure() {
    let table = format!("{}4.5,\n", crate::series(0..12));
    let regression = build("y ~ rw2(t)", &table).unwrap();
    let note = &regression.notes()[0];
    assert!(
        note.contains("line 14") && note.contains("step ="),
        "{note}"
    );
}
