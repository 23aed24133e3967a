//! The approximate marginal likelihoods, and their gradients.

use std::f64::consts::TAU;

use gdag::Approximation::{ExpectationPropagation, Laplace, Quadrature};
use gdag::{Draw, Family, Model, Sd, Solver, WarmStart, seeded};
use rand::RngExt;

use crate::models::*;

/// Eliminates a positive definite matrix with a right-hand side after it. Returns its log determinant
/// and the solution.
fn solve(mut rows: Vec<Vec<f64>>) -> (f64, Vec<f64>) {
    let (size, mut log_determinant) = (rows.len(), 0.0);
    for j in 0..size {
        log_determinant += rows[j][j].ln();
        let pivot: Vec<f64> = rows[j].iter().map(|entry| entry / rows[j][j]).collect();
        for row in &mut rows {
            let factor = row[j];
            row.iter_mut()
                .zip(&pivot)
                .for_each(|(entry, pivot)| *entry -= factor * pivot);
        }
        rows[j] = pivot;
    }
    (log_determinant, rows.iter().map(|row| row[size]).collect())
}

/// Laplace's approximation for [`Ties::Exact`], in the variables that the exact rows leave free: all
/// effects but the last and, unless they are `held`, the fixed effects. Also returns the mode.
fn dense_laplace(example: &Example, held: Option<[f64; 2]>) -> (f64, Vec<f64>) {
    let [sd, rho, loading, offset, ..] = VALUES;
    let size = GROUPS - 1 + if held.is_some() { 0 } else { 2 };
    let effect = |group: usize, j: usize| {
        f64::from(j < GROUPS - 1) * (f64::from(j == group) - f64::from(group == GROUPS - 1))
    };
    type Factor<'a> = (Vec<f64>, Box<dyn Fn(f64) -> f64 + 'a>);
    let mut factors = Vec::<Factor>::new();
    for group in 0..GROUPS {
        let a = (0..size).map(|j| {
            effect(group, j)
                - group
                    .checked_sub(1)
                    .map_or(0.0, |last| rho * effect(last, j))
        });
        factors.push((
            a.collect(),
            Box::new(move |residual| log_normal(residual, sd)),
        ));
    }
    for (group, x, y, response) in &example.rows {
        let mut a: Vec<f64> = (0..GROUPS - 1)
            .map(|j| loading * effect(*group, j))
            .collect();
        a.extend([1.0, *x].into_iter().take(size - a.len()));
        let known = x * x * offset + held.map_or(0.0, |[intercept, slope]| intercept + slope * x);
        factors.push((
            a,
            Box::new(move |rest| response.log_density(*y, known + rest)),
        ));
    }
    let (mut mode, mut value) = (vec![0.0; size], 0.0);
    for iteration in 0..40 {
        let (mut rows, mut joint) = (vec![vec![0.0; size + 1]; size], 0.0);
        for (a, density) in &factors {
            let (at, h) = (a.iter().zip(&mode).map(|(a, x)| a * x).sum::<f64>(), 4e-3);
            let f = [-2.0, -1.0, 0.0, 1.0, 2.0].map(|step| density(at + step * h));
            let slope = (f[0] - f[4] + 8.0 * (f[3] - f[1])) / (12.0 * h);
            let weight = (f[0] + f[4] - 16.0 * (f[1] + f[3]) + 30.0 * f[2]) / (12.0 * h * h);
            let weight = if iteration < 25 {
                2.0 * weight.abs()
            } else {
                weight
            };
            joint += f[2];
            for (row, own) in rows.iter_mut().zip(a) {
                row.iter_mut()
                    .zip(a)
                    .for_each(|(entry, other)| *entry += weight * own * other);
                row[size] += slope * own;
            }
        }
        let (log_determinant, step) = solve(rows);
        mode.iter_mut().zip(step).for_each(|(x, step)| *x += step);
        value = joint + (size as f64 * TAU.ln() - log_determinant) / 2.0;
    }
    (value, mode)
}

#[test]
fn laplaces_approximation_is_that_of_dense_algebra_with_exact_rows() {
    for (index, seed) in (0..RECIPES.len()).flat_map(|index| [(index, 1), (index, 2)]) {
        let own = example(RECIPES[index], Ties::Exact, false, seed);
        let (mut solver, (expected, mode)) = (Solver::new(), dense_laplace(&own, None));
        let posterior = solver.posterior_at(&own.model, &VALUES).unwrap();
        assert_near(index, posterior.log_marginal_likelihood(), expected, 1e-8);
        assert_near(
            index,
            posterior.mean(own.fixed[1]).unwrap(),
            mode[GROUPS],
            1e-7,
        );

        let own = example(RECIPES[index], Ties::Exact, true, seed);
        let posterior = solver.posterior_at(&own.model, &VALUES).unwrap();
        let best = own.fixed.map(|node| posterior.mean(node).unwrap());
        assert_near(
            index,
            posterior.log_marginal_likelihood(),
            dense_laplace(&own, Some(best)).0,
            1e-8,
        );
        for step in [[1e-3, 0.0], [0.0, 1e-3]] {
            let at =
                |sign: f64| dense_laplace(&own, Some([0, 1].map(|i| best[i] + sign * step[i]))).0;
            assert_near(
                ("the slope", index),
                (8.0 * (at(1.0) - at(-1.0)) - at(2.0) + at(-2.0)) / 12e-3,
                0.0,
                3e-4,
            );
        }
    }
}

#[test]
fn each_gradient_is_that_of_differences() {
    let cases = [
        (Laplace, Ties::Exact, false),
        (Laplace, Ties::Exact, true),
        (Laplace, Ties::None, false),
        (Laplace, Ties::None, true),
        (Quadrature, Ties::None, true),
        (ExpectationPropagation, Ties::Exact, false),
        (ExpectationPropagation, Ties::None, true),
    ];
    for (index, case) in (0..RECIPES.len()).flat_map(|index| cases.map(|case| (index, case))) {
        let model = example(RECIPES[index], case.1, case.2, 3).model;
        let mut solver = Solver::new().approximation(case.0);
        let gradient = solver
            .posterior_at(&model, &VALUES)
            .and_then(|mut own| own.gradient());
        let gradient = gradient.unwrap_or_else(|error| panic!("{index} {case:?}: {error}"));
        for (parameter, &slope) in gradient.values().iter().enumerate() {
            let [below, above] = [-1e-3, 1e-3].map(|step| {
                let mut values = VALUES;
                values[parameter] += step;
                solver
                    .posterior_at(&model, &values)
                    .unwrap()
                    .log_marginal_likelihood()
            });
            assert_near(
                (index, case, parameter),
                slope,
                (above - below) / 2e-3,
                2e-4,
            );
        }
    }
}

#[test]
fn a_warm_start_changes_no_answer_beyond_the_tolerance() {
    for (index, maximises) in (0..RECIPES.len()).flat_map(|index| [(index, false), (index, true)]) {
        let model = example(RECIPES[index], Ties::Exact, maximises, 4).model;
        let (mut solver, mut start) = (Solver::new(), WarmStart::default());
        solver
            .posterior_from(&model, &VALUES.map(|value| 1.3 * value), &mut start)
            .unwrap();
        let warm = solver
            .posterior_from(&model, &VALUES, &mut start)
            .unwrap()
            .log_marginal_likelihood();
        assert_near(
            index,
            warm,
            solver
                .posterior_at(&model, &VALUES)
                .unwrap()
                .log_marginal_likelihood(),
            1e-8,
        );
    }
}

#[test]
fn quadrature_is_exact_and_propagation_is_closer_than_laplace() {
    for sd in [0.01, 1.0, 4.0] {
        let (mut model, fixed, data) = binary_groups(100, 3, 2.0, 5);
        fixed.into_iter().for_each(|node| model.maximise_over(node));
        let [quadrature, propagation, laplace] =
            [Quadrature, ExpectationPropagation, Laplace].map(|method| {
                let mut solver = Solver::new().approximation(method);
                let posterior = solver.posterior_at(&model, &[sd]).unwrap();
                let [intercept, slope] = fixed.map(|node| posterior.mean(node).unwrap());
                (posterior.log_marginal_likelihood()
                    - binary_likelihood(&data, [intercept, slope, sd]))
                .abs()
            });
        assert!(
            quadrature < 1e-6 && propagation < laplace / 2.0 + 1e-6,
            "{quadrature} {propagation} {laplace}"
        );
    }
}

#[test]
fn no_bit_depends_on_the_number_of_threads() {
    let (mut model, fixed, _) = binary_groups(2500, 3, 1.0, 6);
    fixed.into_iter().for_each(|node| model.maximise_over(node));
    for method in [Laplace, Quadrature, ExpectationPropagation] {
        let [one, several] = [1, 5].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new()
                .num_threads(threads)
                .build()
                .unwrap();
            pool.install(|| {
                let mut solver = Solver::new().approximation(method);
                let mut posterior = solver.posterior(&model).unwrap();
                let draw = posterior.sample(&mut seeded(1));
                (
                    posterior.log_marginal_likelihood(),
                    posterior.gradient(),
                    posterior.variances(),
                    draw,
                )
            })
        });
        assert!(one == several, "{method}");
    }
}

#[test]
fn a_missing_observation_is_as_if_it_had_not_been_made() {
    let (model, fixed, _) = binary_groups(30, 3, 1.0, 7);
    let mut longer = model.clone();
    let extra = longer.observe_with(7.0, fixed[0], &Family::poisson());
    longer.set_missing(extra).unwrap();
    for method in [Laplace, ExpectationPropagation] {
        let [expected, got] = [&model, &longer].map(|model| {
            Solver::new()
                .approximation(method)
                .posterior(model)
                .unwrap()
                .log_marginal_likelihood()
        });
        assert_near(method, got, expected, 1e-9);
    }
    assert!(
        longer
            .set_value(extra, 0.5)
            .unwrap_err()
            .to_string()
            .contains("expected a count")
    );
}

#[test]
fn exact_draws_weigh_up_to_the_true_likelihood() {
    // The outlier's weight is negative.
    let (mut model, mut rng) = (Model::new(), seeded(8));
    let level = model.latent(0.0, Sd(1.0));
    let data = [
        (0.0, Family::poisson()),
        (1.0, Family::binomial(1.0)),
        (4.0, Family::student(1.0, 3.0)),
    ];
    data.iter()
        .for_each(|(y, family)| _ = model.observe_with(*y, level, family));
    let responses = model
        .responses(&data.clone().map(|own| own.1), &[])
        .unwrap();
    let joint = |x: f64, skipped: usize| {
        let kept = (0..3).filter(|&index| index != skipped);
        (log_normal(x, 1.0)
            + kept
                .map(|index| responses[index].log_density(data[index].0, x))
                .sum::<f64>())
        .exp()
    };
    let integral = |skipped| {
        (0.01
            * (-900..900)
                .map(|step| joint(0.01 * f64::from(step), skipped))
                .sum::<f64>())
        .ln()
    };
    let (mut solver, mut draw) = (Solver::new(), Draw::default());
    let mut posterior = solver.posterior(&model).unwrap();
    let mut weight = |_| {
        let noise = [(); 4].map(|()| rng.sample(gdag::rand_distr::StandardNormal));
        posterior.exact_draw(&noise, &mut draw, None).unwrap().exp()
    };
    let mean = (0..20_000).map(&mut weight).sum::<f64>() / 20_000.0;
    assert_near(
        "the likelihood",
        posterior.log_marginal_likelihood() + mean.ln() - integral(3),
        0.0,
        5e-3,
    );

    let mut solver = Solver::new().approximation(ExpectationPropagation);
    for (index, left_out) in solver
        .posterior(&model)
        .unwrap()
        .leave_one_out()
        .unwrap()
        .iter()
        .enumerate()
    {
        assert_near(
            "a score",
            left_out.log_score,
            integral(3) - integral(index),
            0.02,
        );
    }
}

#[test]
fn an_exact_draw_has_the_gradient_of_differences() {
    for index in [0, 8, 12] {
        let (model, mut rng) = (
            example(RECIPES[index], Ties::Exact, false, 9).model,
            seeded(9),
        );
        let (mut solver, mut draw) = (Solver::new(), Draw::default());
        let mut posterior = solver.posterior_at(&model, &VALUES).unwrap();
        let noise: Vec<f64> = (0..model.len())
            .map(|_| rng.random_range(-1.0..1.0))
            .collect();
        let mut gradient = vec![f64::NAN; noise.len()];
        posterior
            .exact_draw(&noise, &mut draw, Some(&mut gradient))
            .unwrap();
        for (node, slope) in gradient.into_iter().enumerate() {
            let [below, above] = [-1e-4, 1e-4].map(|step| {
                let mut moved = noise.clone();
                moved[node] += step;
                posterior.exact_draw(&moved, &mut draw, None).unwrap()
            });
            assert_near((index, node), slope, (above - below) / 2e-4, 1e-7);
        }
    }
}
