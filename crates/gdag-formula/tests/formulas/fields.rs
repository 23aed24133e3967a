//! Fields on meshes, smooths and BYM2, as a formula's user sees them.

use std::collections::HashMap;
use std::fs;

use gdag::components::{Correlation, Process};
use gdag::{Model, Sd, Solver};
use gdag_formula::{Fitted, Formula, Frame, Graph, Regression};

use crate::{assert_close, assert_refused, build, column, fit, fit_formula, frame, noise};

fn estimate(fitted: &Fitted, name: &str) -> f64 {
    let mut parameters = fitted.summary().parameters.iter();
    parameters
        .find(|own| own.name == name)
        .unwrap_or_else(|| panic!("{}", fitted.summary()))
        .estimate
}

/// Evenly scattered over the unit square.
fn places(count: usize) -> [Vec<f64>; 2] {
    [0.754_877_666, 0.569_840_291]
        .map(|step| column(count, |row| (step * (row + 1) as f64).fract()))
}

/// A Matérn field of smoothness 1 and variance 1, as a sum of waves drawn from its spectrum.
fn waves(range: f64) -> impl Fn(f64, f64) -> f64 {
    let draws = noise(7, 3_000);
    move |x, y| {
        let wave = |own: &[f64]| {
            let phase = 8.0_f64.sqrt() / range * (own[0] * x + own[1] * y) / own[2].hypot(own[3]);
            own[4] * phase.cos() + own[5] * phase.sin()
        };
        draws.chunks(6).map(wave).sum::<f64>() / 500.0_f64.sqrt()
    }
}

/// Noisy readings of `truth`, of which the last 200 are left to predict.
fn readings(count: usize, truth: impl Fn(f64, f64) -> f64) -> (Frame, Vec<f64>) {
    let ([u, v], errors) = (places(count + 200), noise(1, count));
    let truth = column(count + 200, |row| truth(u[row], v[row]));
    let y = column(count + 200, |row| {
        truth[row] + errors.get(row).map_or(f64::NAN, |error| 0.2 * error)
    });
    (frame(&[("u", &u), ("v", &v), ("y", &y)]), truth)
}

#[test]
fn spde_recovers_a_simulated_field_and_covers_it() {
    let (data, truth) = readings(600, waves(0.25));
    let mut fitted = fit("y ~ spde(u, v)", &data);
    assert_close(estimate(&fitted, "spde_u_v_range"), 0.25, 0.07);
    assert_close(estimate(&fitted, "spde_u_v_sd"), 1.0, 0.25);
    let found = fitted.predict().unwrap();
    let squares = (600..800).map(|row| (found.means[row] - truth[row]).powi(2));
    assert!(squares.sum::<f64>() / 200.0 < 0.12);

    // Far from the data the prediction is the prior, and beyond the margin there is none.
    let far = fitted
        .predict_rows(&frame(&[("u", &[1.6, 30.0]), ("v", &[0.5, 0.5])]))
        .unwrap();
    assert_close(far.sds[0] / estimate(&fitted, "spde_u_v_sd"), 1.0, 0.15);
    assert!(far.means[1].is_nan());
}

#[test]
fn anisotropy_is_reported_as_a_ratio_and_an_angle() {
    let (field, (sine, cosine)) = (waves(0.4), 30.0_f64.to_radians().sin_cos());
    let (data, _) = readings(500, |u, v| {
        field((cosine * u + sine * v) / 1.5, (cosine * v - sine * u) * 1.5)
    });
    let fitted = fit("y ~ spde(u, v, anisotropic = TRUE, edge = 0.015)", &data);
    assert_close(estimate(&fitted, "spde_u_v_ratio"), 2.25, 0.6);
    assert_close(estimate(&fitted, "spde_u_v_angle"), 30.0, 10.0);
}

#[test]
fn a_default_mesh_that_is_too_coarse_is_refined_and_a_chosen_one_is_noted() {
    // One stray place makes the default mesh far too coarse for the others.
    let ([mut u, mut v], field) = (places(300), waves(0.25));
    let y = column(300, |row| field(u[row], v[row]) + 0.2 * noise(1, 300)[row]);
    (u[0], v[0]) = (12.0, 0.5);
    let data = frame(&[("u", &u), ("v", &v), ("y", &y)]);
    let refined = fit("y ~ spde(u, v)", &data);
    let text = refined.summary().to_string();
    assert!(
        text.contains("spde(u, v, edge = 0.0") && text.contains("was refined"),
        "{text}"
    );
    let bytes = refined.to_bytes().unwrap();
    assert_eq!(
        Fitted::from_bytes(&bytes, Solver::new()).unwrap().values(),
        refined.values()
    );

    let text = fit("y ~ spde(u, v, edge = 0.2)", &data)
        .summary()
        .to_string();
    assert!(text.contains("too short for its mesh"), "{text}");
}

#[test]
fn two_scales_on_a_grid_are_two_fields() {
    let [u, v] = [|row| (row % 40) as f64, |row| (row / 40) as f64]
        .map(|axis: fn(usize) -> f64| column(1_600, axis));
    let (field, errors) = (waves(3.0), noise(1, 1_600));
    let y = column(1_600, |row| {
        field(u[row], v[row])
            + 3.0 * (u[row] / 7.0).sin() * (v[row] / 9.0).cos()
            + 0.3 * errors[row]
    });
    let fitted = fit(
        "y ~ spde(u, v, scales = 2)",
        &frame(&[("u", &u), ("v", &v), ("y", &y)]),
    );
    assert_close(estimate(&fitted, "spde_u_v_short_range"), 3.0, 1.0);
    assert!(estimate(&fitted, "spde_u_v_long_range") > 15.0);
    assert!(
        fitted
            .summary()
            .to_string()
            .contains("edges of 1, on the data's grid")
    );
}

#[test]
fn a_boundary_or_a_mesh_comes_from_a_file_and_a_row_outside_is_named() {
    let (folder, (mut data, _)) = (tempfile::TempDir::new().unwrap(), readings(100, waves(0.5)));
    let write = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();
    write("pond.csv", "ring,u,v\na,0,0\na,1,0\na,1,1\na,0,1\n");
    write(
        "moat.csv",
        "ring,u,v\na,0,0\na,1,0\na,1,1\na,0,1\nb,0.2,0.2\nb,0.8,0.2\nb,0.5,0.8\n",
    );
    data.look_for_graphs_in(folder.path());
    let bounded = fit("y ~ spde(u, v, boundary = 'pond.csv', edge = 0.1)", &data);
    let mut file = fs::File::create(folder.path().join("pond.obj")).unwrap();
    bounded.regression().components()[0]
        .mesh()
        .unwrap()
        .write_wavefront(&mut file)
        .unwrap();
    let read = fit("y ~ spde(u, v, mesh = 'pond.obj')", &data);
    assert_close(
        read.summary().log_marginal_likelihood,
        bounded.summary().log_marginal_likelihood,
        1e-5,
    );

    let new = |text: &str| Regression::new(&Formula::parse(text)?, &data);
    assert_refused(
        new("y ~ spde(u, v, boundary = 'moat.csv')"),
        &["row ", "outside the boundary"],
    );
    assert_refused(
        new("y ~ spde(u, v, mesh = 'pond.csv')"),
        &["pond.csv", "no triangles"],
    );
    assert_refused(
        new("y ~ spde(u, v, mesh = 'pond.obj', edge = 1)"),
        &["used as it is"],
    );
    assert_refused(new("y ~ spde(u, v, edge = 1e-6)"), &["choose a longer one"]);
}

#[test]
fn a_diffusion_finds_which_way_a_pattern_drifts() {
    let ([u, v], field, errors) = (places(360), waves(0.7), noise(1, 360));
    let t = column(360, |row| (row % 6) as f64);
    let y = column(360, |row| {
        field(u[row] - 0.06 * t[row], v[row]) + 0.1 * errors[row]
    });
    let fitted = fit(
        "y ~ diffusion(u, v, t, edge = 0.15, drift = TRUE)",
        &frame(&[("u", &u), ("v", &v), ("t", &t), ("y", &y)]),
    );
    assert_close(estimate(&fitted, "diffusion_u_v_t_drift1"), 0.06, 0.03);
    assert_close(estimate(&fitted, "diffusion_u_v_t_drift2"), 0.0, 0.03);
}

/// The table holds the fit of mgcv 1.9-4 by REML, with `s(x, k = 40)` and a cyclic `s(hour)` of
/// that size, to simulated data.
#[test]
fn smooths_agree_with_mgcv_and_are_centred() {
    let table = include_str!("smooth.csv");
    let rows = Vec::from_iter(
        table
            .lines()
            .skip(1)
            .map(|line| Vec::from_iter(line.split(',').map(|cell| cell.parse::<f64>().unwrap()))),
    );
    for text in [
        "y ~ s(x) + s(hour, period = 24)",
        "y ~ x + s(x) + s(hour, period = 24)",
    ] {
        let mut fitted = build(text, table).unwrap().fit(Solver::new()).unwrap();
        let found = fitted.predict().unwrap();
        for (index, row) in rows.iter().enumerate() {
            assert_close(found.means[index], row[3], row[4] / 5.0);
            assert_close(found.sds[index], row[4], row[4] / 10.0);
        }
        if let [intercept] = &fitted.summary().fixed[..] {
            assert_close(
                intercept.mean,
                rows.iter().map(|row| row[2]).sum::<f64>() / 200.0,
                1e-7,
            );
        }
    }
    assert_refused(build("y ~ s(x, hour)", table), &["use `spde`"]);
    assert_refused(build("y ~ s(x, by = hour)", table), &["iid(hour):s(x)"]);
}

#[test]
fn each_group_can_have_a_curve_of_its_own() {
    let ([x, _], errors) = (places(300), noise(1, 300));
    let g = column(300, |row| (row % 3) as f64);
    let truth = column(300, |row| g[row] + (3.0 * (1.0 + g[row]) * x[row]).sin());
    let y = column(300, |row| truth[row] + 0.1 * errors[row]);
    let means = fit(
        "y ~ factor(g) + iid(g):s(x)",
        &frame(&[("x", &x), ("g", &g), ("y", &y)]),
    )
    .means()
    .unwrap();
    (0..300).for_each(|row| assert_close(means[row], truth[row], 0.15));
}

#[test]
fn bym2_takes_penalised_priors() {
    let (region, errors) = (column(120, |row| (row % 30) as f64), noise(1, 120));
    let y = column(120, |row| {
        (region[row] / 5.0).sin() + 0.3 * errors[row % 30] + 0.3 * errors[119 - row]
    });
    let mut data = frame(&[("region", &region), ("y", &y)]);
    let edges = (0..29).map(|own| (own.to_string(), (own + 1).to_string()));
    data.add_graph("chain", Graph::new(edges, []).unwrap());
    let plain = Formula::parse("y ~ bym2(region, graph = 'chain')").unwrap();
    let phi = |prior: &str| {
        let formula = plain
            .clone()
            .prior("bym2_region_sd", "pc_sd(1, 0.01)")
            .unwrap();
        estimate(
            &fit_formula(&formula.prior("bym2_region_phi", prior).unwrap(), &data),
            "bym2_region_phi",
        )
    };
    assert!(phi("pc_phi(0.5, 0.5)") > phi("pc_phi(0.1, 0.99)") + 0.05);
    let misplaced = plain.prior("bym2_region_sd", "pc_phi(0.5, 0.5)").unwrap();
    assert_refused(
        Regression::new(&misplaced, &data),
        &["so its prior must too"],
    );
}

/// [`readings`] of a draw of a Matérn field of smoothness 1, which is so much `wider` than high. A sum
/// of waves would be too smooth between close points.
fn drawn(count: usize, range: f64, wider: f64) -> (Frame, Vec<f64>) {
    let ([u, v], mut model) = (places(count + 200), Model::new());
    let points = Vec::from_iter(u.iter().zip(&v).map(|(u, v)| [u / wider, *v]));
    let correlation = Correlation::from(range).smoothness(1.0);
    let process = Process::matern(&mut model, &points, correlation).unwrap();
    let field = model.field("truth", &process, Sd(1.0)).unwrap();
    let draw = model.simulate(&mut gdag::seeded(1)).unwrap();
    let values = u
        .iter()
        .zip(field.nodes())
        .map(|(u, &node)| (u.to_bits(), draw.value(node).unwrap()));
    let values = HashMap::<_, _>::from_iter(values);
    readings(count, |u, _| values[&u.to_bits()])
}

#[test]
fn matern_estimates_a_smoothness_and_a_direction() {
    let (data, _) = drawn(1_200, 0.15, 2.0);
    let formula = "y ~ matern(u, v, smoothness = 'estimate', anisotropic = TRUE)";
    // On so few readings, a rougher field could stand in for noise that is not known.
    let fitted = fit_formula(
        &Formula::parse(formula).unwrap().noise_sd("0.2").unwrap(),
        &data,
    );
    assert_close(estimate(&fitted, "matern_u_v_smoothness"), 1.0, 0.3);
    assert_close(estimate(&fitted, "matern_u_v_ratio"), 2.0, 0.35);
    assert_close(estimate(&fitted, "matern_u_v_angle"), 0.0, 10.0);
}

#[test]
fn many_points_are_estimated_from_their_readings_alone_and_still_predicted() {
    let (data, truth) = drawn(20_000, 0.1, 1.0);
    let mut fitted = fit("y ~ u + matern(u, v, smoothness = 1)", &data);
    assert!(fitted.summary().notes.concat().contains("each reading"));
    assert_close(estimate(&fitted, "matern_u_v_range"), 0.1, 0.02);
    assert_close(estimate(&fitted, "residual_sd"), 0.2, 0.01);
    let slope = fitted.contrast("u").unwrap();
    assert!(slope.lower < 0.0 && slope.upper > 0.0 && slope.sd > 0.1);
    let rows = fitted.predict_range(20_000..20_200).unwrap();
    let square = |row: usize| ((rows.means[row] - truth[20_000 + row]) / rows.sds[row]).powi(2);
    assert_close((0..200).map(square).sum::<f64>() / 200.0, 1.0, 0.3);
}

#[test]
fn means_over_periods_have_the_dense_likelihood_and_split_into_their_steps() {
    // Periods of one to four steps, with a gap after every fifth.
    let first = column(40, |row| {
        (row / 4 * 10 + [0, 1, 3, 6][row % 4] + row / 5) as f64
    });
    let last = column(40, |row| first[row] + (row % 4) as f64);
    let y = column(40, |row| (first[row] / 9.0).sin() + 0.2 * noise(1, 40)[row]);
    let mut fitted = fit(
        "y ~ ar1(first, until = last)",
        &frame(&[("first", &first), ("last", &last), ("y", &y)]),
    );
    let [sd, rho, noise] =
        ["ar1_first_sd", "ar1_first_rho", "residual_sd"].map(|name| estimate(&fitted, name));
    let steps = |row: usize| first[row] as i32..=last[row] as i32;
    let covariance = |i: usize, j: usize| {
        let sum: f64 = steps(i)
            .flat_map(|a| steps(j).map(move |b| rho.powi((a - b).abs())))
            .sum();
        sd * sd * sum / (steps(i).count() * steps(j).count()) as f64
            + f64::from(i == j) * noise * noise
    };
    // Eliminating each row from the covariance, bordered by the intercept and the response.
    let mut matrix = Vec::from_iter((0..42).map(|i: usize| {
        column(42, |j| match (i.min(j), i.max(j)) {
            (40.., _) => 0.0,
            (_, 40) => 1.0,
            (row, 41) => y[row],
            _ => covariance(i, j),
        })
    }));
    let mut log_determinant = 0.0;
    for pivot in 0..41 {
        let own = matrix[pivot].clone();
        log_determinant += own[pivot].abs().ln();
        for row in &mut matrix[pivot + 1..] {
            let factor = row[pivot] / own[pivot];
            row.iter_mut()
                .zip(&own)
                .for_each(|(entry, own)| *entry -= factor * own);
        }
    }
    let expected = -(39.0 * std::f64::consts::TAU.ln() + log_determinant - matrix[41][41]) / 2.0;
    assert_close(fitted.summary().log_marginal_likelihood, expected, 1e-6);

    let days = [3.0, 4.0, 5.0, 500.0];
    let daily = fitted
        .predict_rows(&frame(&[("first", &days), ("last", &days)]))
        .unwrap();
    assert_close(
        daily.means[..3].iter().sum::<f64>() / 3.0,
        fitted.means().unwrap()[2],
        1e-9,
    );
    assert!(daily.sds[3] > sd);
    assert_refused(
        build("y ~ rw1(a, until = b)", "a,b,y\n1,1,2\n2,1,3\n3,4,1\n"),
        &["line 3", "whole number of steps"],
    );
}

#[test]
fn footprints_recover_the_field_that_they_blur() {
    let ([u, v], errors) = (places(300), noise(1, 300));
    let side = column(300, |row| [0.1, 0.3][row % 2]);
    // A wave's mean over a square is the wave times two sinc functions.
    let wave = |row: usize| (12.0 * u[row]).sin() * (6.0 * v[row]).cos();
    let blur = |angle: f64| angle.sin() / angle;
    let y = column(300, |row| {
        wave(row) * blur(6.0 * side[row]) * blur(3.0 * side[row]) + 0.02 * errors[row]
    });
    let mut fitted = fit(
        "y ~ spde(u, v, footprint = side)",
        &frame(&[("u", &u), ("v", &v), ("side", &side), ("y", &y)]),
    );
    assert!(estimate(&fitted, "residual_sd") < 0.03);
    let sharp = fitted
        .predict_rows(&frame(&[("u", &u), ("v", &v), ("side", &[0.0; 300])]))
        .unwrap();
    let squares: f64 = (0..300)
        .map(|row| (sharp.means[row] - wave(row)).powi(2))
        .sum();
    assert!((squares / 300.0).sqrt() < 0.06, "{squares}");
}
