//! Whole fits: maximum likelihood, and the default's correction of Laplace's approximation.

use gdag::{Approximation, Family, Fit, Flat, Model, Prior, Sd, Solver};

use crate::models::*;

#[test]
fn maximum_likelihood_divides_by_the_number_of_readings() {
    // Enough readings to be kept as cross-products, too.
    for count in [3, 300] {
        let (mut model, mut solver) = (Model::new(), Solver::new());
        let (sigma, level) = (
            model.parameter("sigma", Prior::flat_positive()),
            model.latent(0.0, Flat),
        );
        model.maximise_over(level);
        for index in 0..count {
            model.observe([8.0, 10.0, 12.0][index % 3], level, Sd(sigma));
        }
        let fit = Fit::new(&model)
            .solver(&mut solver)
            .tolerance(1e-12)
            .maximise_likelihood()
            .unwrap();
        let (sd, count) = ((8.0_f64 / 3.0).sqrt(), count as f64);
        assert_near("sigma", fit[sigma], sd, 1e-6);
        assert_near(
            "the likelihood",
            fit.log_marginal_likelihood(),
            count * log_normal(sd, sd),
            1e-10,
        );
        let error = solver.effects(&model, &fit, &[level]).unwrap()[0].standard_error;
        assert_near("the standard error", error, sd / count.sqrt(), 1e-6);
        assert_eq!(fit.approximation(), None);
    }
}

#[test]
fn binary_pairs_get_the_exact_estimates_and_standard_errors() {
    let ((mut model, fixed, data), mut solver) = (binary_groups(300, 2, 2.5, 1), Solver::new());
    fixed.into_iter().for_each(|node| model.maximise_over(node));
    let fit = Fit::new(&model)
        .solver(&mut solver)
        .maximise_likelihood()
        .unwrap();
    let adequacy = fit.approximation().unwrap();
    assert!(
        fit.converged() && adequacy.trusted && adequacy.laplace_shift > 1.0,
        "{fit}"
    );
    assert!(
        fit.to_string()
            .contains("By adaptive quadrature, since Laplace's estimates are off")
    );

    let posterior = solver.posterior_at(&model, fit.values()).unwrap();
    let best = [
        posterior.mean(fixed[0]).unwrap(),
        posterior.mean(fixed[1]).unwrap(),
        fit.values()[0],
    ];
    let at = |steps: &[(usize, f64)]| {
        let mut moved = best;
        steps
            .iter()
            .for_each(|&(index, step)| moved[index] += 0.01 * step);
        binary_likelihood(&data, moved)
    };
    assert_near(
        "the likelihood",
        fit.log_marginal_likelihood(),
        at(&[]),
        1e-8,
    );
    (0..3).for_each(|i| {
        assert_near(
            "a slope",
            (at(&[(i, 1.0)]) - at(&[(i, -1.0)])) / 0.02,
            0.0,
            0.01,
        )
    });
    let h = [0, 1, 2].map(|i| {
        [0, 1, 2].map(|j| {
            let corner = |a: f64, b: f64| -a * b * at(&[(i, a), (j, b)]) / 4e-4;
            corner(1.0, 1.0) + corner(1.0, -1.0) + corner(-1.0, 1.0) + corner(-1.0, -1.0)
        })
    });
    let cofactor = |i: usize, j: usize| {
        h[(i + 1) % 3][(j + 1) % 3] * h[(i + 2) % 3][(j + 2) % 3]
            - h[(i + 1) % 3][(j + 2) % 3] * h[(i + 2) % 3][(j + 1) % 3]
    };
    let determinant: f64 = (0..3).map(|j| h[0][j] * cofactor(0, j)).sum();
    let effects = solver.effects(&model, &fit, &fixed).unwrap();
    let mut errors = Vec::from_iter(effects.iter().map(|own| own.standard_error));
    errors.extend(model.parameters().filter_map(|sd| fit.standard_error(sd)));
    for (i, error) in errors.into_iter().enumerate() {
        assert_near(i, error / (cofactor(i, i) / determinant).sqrt(), 1.0, 0.01);
    }

    let plain = Fit::new(&model).laplace().maximise_likelihood().unwrap();
    assert!(
        plain.converged() && plain.values()[0] < 0.85 * best[2],
        "{plain}"
    );
}

#[test]
fn propagation_corrects_what_quadrature_cannot() {
    // Integrating the fixed effects joins all groups.
    let (model, ..) = binary_groups(150, 3, 2.0, 2);
    let fit = Fit::new(&model).maximise_likelihood().unwrap();
    assert_eq!(
        fit.approximation().unwrap().method,
        Approximation::ExpectationPropagation
    );
    assert!(
        fit.converged() && fit.approximation().unwrap().trusted,
        "{fit}"
    );
    let error = Solver::new()
        .approximation(Approximation::Quadrature)
        .posterior(&model)
        .unwrap_err();
    assert!(error.to_string().contains("independent groups"));
}

#[test]
fn large_counts_keep_laplaces_approximation() {
    let mut model = Model::new();
    let (sd, level) = (
        model.parameter("sd", Prior::flat_positive()),
        model.latent(0.0, Flat),
    );
    for group in 0..40 {
        let effect = model.latent(0.0, Sd(sd));
        model.observe_with(
            (5.0 + f64::from(group).sin()).exp().round(),
            level + effect,
            &Family::poisson(),
        );
    }
    let adequacy = Fit::new(&model)
        .maximise_likelihood()
        .unwrap()
        .approximation()
        .unwrap();
    assert!(
        adequacy.method == Approximation::Laplace
            && adequacy.trusted
            && adequacy.laplace_shift < 0.02
    );
}

#[test]
fn propagation_knows_its_own_error() {
    for (sd, trusted) in [(1.0, true), (4.0, false)] {
        let (mut model, fixed, _) = binary_groups(250, 3, sd, 3);
        fixed.into_iter().for_each(|node| model.maximise_over(node));
        let exact = Fit::new(&model)
            .approximation(Approximation::Quadrature)
            .maximise_likelihood()
            .unwrap();
        // An exact node rules quadrature out.
        model.latent(fixed[0], gdag::Exact);
        let fit = Fit::new(&model).maximise_likelihood().unwrap();
        let (adequacy, sd) = (
            fit.approximation().unwrap(),
            model.parameters().next().unwrap(),
        );
        let error = (fit[sd] - exact[sd]).abs() / exact.standard_error(sd).unwrap();
        assert_eq!(adequacy.trusted, trusted, "{fit}");
        assert_near("the error", adequacy.estimated_error, error, 0.25);
    }
}

#[test]
fn one_step_corrects_a_large_model() {
    let (mut model, fixed, _) = binary_groups(1400, 15, 1.0, 4);
    fixed.into_iter().for_each(|node| model.maximise_over(node));
    let exact = Fit::new(&model)
        .approximation(Approximation::Quadrature)
        .maximise_likelihood()
        .unwrap();
    let fit = Fit::new(&model).maximise_likelihood().unwrap();
    let (adequacy, sd) = (
        fit.approximation().unwrap(),
        model.parameters().next().unwrap(),
    );
    assert!(
        adequacy.method == Approximation::Quadrature && adequacy.laplace_shift < 1.0,
        "{fit}"
    );
    assert_near(
        "the sd",
        (fit[sd] - exact[sd]) / exact.standard_error(sd).unwrap(),
        0.0,
        0.02,
    );
    assert_near(
        "the likelihood",
        fit.log_marginal_likelihood() - exact.log_marginal_likelihood(),
        0.0,
        0.01,
    );
    // The one fit foretells its effects from its own evaluations, and the other's are found afresh.
    let [foretold, found] =
        [&fit, &exact].map(|fit| Solver::new().effects(&model, fit, &fixed).unwrap());
    for (foretold, found) in foretold.iter().zip(found) {
        assert_near(
            "an effect",
            (foretold.mean - found.mean) / found.standard_error,
            0.0,
            0.02,
        );
        assert_near(
            "its error",
            foretold.standard_error / found.standard_error,
            1.0,
            0.02,
        );
    }
    let plain = Fit::new(&model).laplace().maximise_likelihood().unwrap();
    let corrected =
        plain.log_marginal_likelihood() + plain.approximation().unwrap().likelihood_shift.unwrap();
    assert_near(
        "the shift",
        corrected - exact.log_marginal_likelihood(),
        0.0,
        0.01,
    );
}

#[test]
fn long_rows_are_held_like_short_ones() {
    // Eight fixed effects come last in the order, where their products are skipped.
    let [short, long] = [false, true].map(|is_long| {
        let mut model = Model::new();
        let fixed: Vec<_> = (0..8).map(|_| model.latent(0.0, Flat)).collect();
        fixed.iter().for_each(|&node| model.maximise_over(node));
        for group in 0..400 {
            let effect = model.latent(0.0, Sd(0.7));
            for row in 3 * group..3 * group + 3 {
                let terms = (0..8)
                    .filter(|&k| is_long || k == row % 8)
                    .map(|k| (fixed[k], f64::from(k == row % 8)));
                model.observe_with(
                    (row % 5) as f64,
                    effect + terms.collect::<Vec<_>>(),
                    &Family::poisson(),
                );
            }
        }
        let posterior = Solver::new().into_posterior(model).unwrap();
        [
            posterior.log_marginal_likelihood(),
            posterior.mean(fixed[3]).unwrap(),
        ]
    });
    (0..2).for_each(|index| assert_near(index, long[index], short[index], 1e-7));
}
