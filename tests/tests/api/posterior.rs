//! Means, variances, likelihoods and densities.

use gdag::seeded;
use gdag_tests::{
    DEFECTIVE_FAMILIES, Oracle, Verdict, fingerprint, judge, with_handles, with_threads,
};
use proptest::prelude::*;

use crate::support::*;

proptest! {
    #![proptest_config(cases(150))]

    #[test]
    fn mild_models_are_answered_under_every_ordering(family in family(), seed: u64) {
        let (description, oracle) = proper(family, seed)?;
        let truth = Ok(oracle);
        for ordering in ORDERINGS {
            let verdict = judge(&mut ordered(ordering), &description, &truth)?;
            prop_assert!(matches!(verdict, Verdict::Right { .. }), "{ordering:?}: {verdict:?}");
        }
    }

    #[test]
    fn extreme_models_keep_the_promise_under_every_ordering(family in family(), seed: u64) {
        let description = family.generate(seed);
        let truth = Oracle::new(&description);
        for ordering in ORDERINGS {
            let outcome = judge(&mut ordered(ordering), &description, &truth);
            outcome.map_err(|breach| TestCaseError::fail(format!("{ordering:?}: {breach}")))?;
        }
    }

    #[test]
    fn defective_models_are_refused_with_a_true_culprit(
        family in prop::sample::select(DEFECTIVE_FAMILIES),
        seed: u64,
        ordering in ordering(),
    ) {
        let description = family.generate(seed);
        let verdict = judge(&mut ordered(ordering), &description, &Oracle::new(&description))?;
        prop_assert!(matches!(verdict, Verdict::Rejected), "{verdict:?}");
    }

    #[test]
    fn threads_change_no_bit(family in family(), seed: u64, ordering in ordering()) {
        let model = family.generate(seed).to_model();
        let run = || fingerprint(&mut ordered(ordering), &model);
        let [one, two, seven] = THREADS.map(|threads| with_threads(threads, run));
        prop_assert!(one == two && one == seven);
    }

    #[test]
    fn combinations_have_the_right_moments(family in family(), seed: u64, ordering in ordering()) {
        let (description, oracle) = proper(family, seed)?;
        let (model, mut solver, mut rng) = (description.to_model(), ordered(ordering), seeded(seed));
        let mut posterior = solver.posterior(&model)?;
        let [a, b] = [(); 2].map(|()| combination(&description, &mut rng));
        let [first, second] = [&a, &b].map(|terms| with_handles(&model, terms).collect::<Vec<_>>());
        let mean = 0.5 + a.iter().map(|&(node, c)| c * oracle.means[node]).sum::<f64>();
        let [variance, other] = [&a, &b].map(|terms| oracle.covariance(terms, terms));
        let floor = 1e-12 * oracle.variances.iter().copied().fold(0.0, f64::max);
        let spread = (variance.max(floor) * other.max(floor)).sqrt();

        let shifted = (0.5, &first[..]);
        assert_close("the mean", posterior.mean(shifted)?, mean, variance.sqrt());
        assert_close("the variance", posterior.variance(shifted)?, variance, floor);
        assert_close("the square", posterior.expected_square(shifted)?, mean * mean + variance, 0.0);
        let covariance = posterior.covariance(shifted, &second[..])?;
        assert_close("the covariance", covariance, oracle.covariance(&a, &b), spread);
    }

    #[test]
    fn many_variances_come_at_once_whether_announced_or_not(family in family(), seed: u64, announced in 0..40usize) {
        let (description, oracle) = proper(family, seed)?;
        let (mut model, mut solver, mut rng) = (description.to_model(), gdag::Solver::new(), seeded(seed));
        let all = [(); 40].map(|()| combination(&description, &mut rng));
        let handles = all.each_ref().map(|terms| with_handles(&model, terms).collect::<Vec<_>>());
        handles[..announced].iter().for_each(|terms| model.announce(terms));
        let mut posterior = solver.posterior(&model)?;
        assert_close("the likelihood", posterior.log_marginal_likelihood(), oracle.log_marginal_likelihood, 1.0);
        let floor = 1e-12 * oracle.variances.iter().copied().fold(0.0, f64::max);
        for (terms, variance) in all.iter().zip(posterior.variances_of(all.len(), |index| &handles[index])?) {
            assert_close("a variance", variance, oracle.covariance(terms, terms), floor);
        }
    }

    #[test]
    fn the_cancelling_rows_of_extreme_models_keep_the_promise(family in family(), seed: u64, ordering in ordering()) {
        let description = family.generate(seed);
        let oracle = gdag_tests::Oracle::new(&description).map_err(|_| TestCaseError::reject("no posterior"))?;
        let (model, mut solver) = (description.to_model(), ordered(ordering));
        let is_exact = description.nodes.iter().any(|node| node.is_exact());
        let nodes = (0..model.len()).filter(|_| !is_exact).take(60);
        let rows: Vec<Vec<_>> = nodes.map(|node| description.residual_terms(node).collect()).collect();
        let handles = |row: usize| with_handles(&model, &rows[row]).collect::<Vec<_>>();
        match solver.posterior(&model).and_then(|mut posterior| posterior.variances_of(rows.len(), handles)) {
            Ok(variances) => for (row, variance) in rows.iter().zip(variances) {
                assert_close("a variance", variance, oracle.covariance(row, row), 0.0);
            },
            Err(error) => prop_assert!(matches!(error, gdag::Error::IllConditioned { .. }), "{}", error),
        }
    }

    #[test]
    fn the_density_is_right_at_draws_and_elsewhere(family in family(), seed: u64, ordering in ordering()) {
        let (description, oracle) = proper(family, seed)?;
        let (model, mut solver) = (description.to_model(), ordered(ordering));
        let mut posterior = solver.posterior(&model)?;
        let draw = posterior.sample(&mut seeded(seed))?;
        // Stretching a draw about the mean keeps it on the exact rows.
        let stretched = draw.values().iter().zip(&oracle.means).map(|(x, mean)| mean + 5.0 * (x - mean));
        let stretched: Vec<f64> = stretched.collect();
        let got = [posterior.log_density(draw.values())?, posterior.log_density(&stretched)?];
        let expected = [oracle.log_density(draw.values()), oracle.log_density(&stretched)];
        assert_close("the change in log density", got[1] - got[0], expected[1] - expected[0], 1.0);
        // Under an exact observation, the constant depends on which nodes are taken as free.
        if !description.nodes.iter().any(|node| node.is_exact() && node.value.is_some()) {
            assert_close("the log density", got[0], expected[0], 1.0);
        }
    }

    #[test]
    fn the_prior_is_the_model_without_its_data(family in family(), seed: u64, ordering in ordering()) {
        let mut description = family.generate_mild(seed);
        let (prior, mut solver) = (description.to_model().prior(), ordered(ordering));
        description.nodes.iter_mut().for_each(|node| node.value = None);
        match Oracle::new(&description) {
            Ok(oracle) => {
                let mut posterior = solver.posterior(&prior)?;
                assert_close("the likelihood of no data", posterior.log_marginal_likelihood(), 0.0, 1.0);
                let (means, variances) = (posterior.means(), posterior.variances()?);
                for (node, &variance) in oracle.variances.iter().enumerate() {
                    assert_close("a mean", means[node], oracle.means[node], variance.sqrt());
                    assert_close("a variance", variances[node], variance, 1e-12);
                }
            }
            Err(defects) => {
                let blamed = solver.posterior(&prior).err().and_then(|error| error.node());
                prop_assert!(blamed.is_some_and(|node| defects.undetermined.contains(&node)), "{blamed:?}");
            }
        }
    }
}

#[test]
fn a_repeated_parent_is_summed_before_rounding() {
    let mut model = gdag::Model::new();
    let x = model.latent(0.0, gdag::Sd(1.0));
    model.observe(2.0, 1e16 * x + x - 1e16 * x, gdag::Sd(1.0));
    let mut solver = gdag::Solver::new();
    let posterior = solver.posterior(&model).unwrap();
    assert_close(
        "the mean",
        posterior.mean(1e16 * x + x - 1e16 * x).unwrap(),
        1.0,
        1.0,
    );
}

#[test]
fn a_density_survives_a_huge_misfit() {
    let mut model = gdag::Model::new();
    let x = model.latent(0.0, gdag::Sd(1.0));
    model.observe(1e9, x, gdag::Sd(1.0));
    let density = gdag::Solver::new()
        .posterior(&model)
        .unwrap()
        .log_density(&[5e8 + 0.25, 0.0]);
    assert_close(
        "the density",
        density.unwrap(),
        -0.0625 - std::f64::consts::PI.ln() / 2.0,
        1.0,
    );
}

#[test]
fn a_parameter_cannot_make_precisions_negative() {
    let mut model = gdag::Model::new();
    let precision = model.parameter("precision", gdag::Prior::normal(-0.1, 1.0));
    let x = model.latent(0.0, gdag::Sd(1.0));
    let first = model.observe(1.0, x, gdag::Precision(precision));
    model.observe(2.0, x, gdag::Precision(precision));
    let error = gdag::Solver::new().posterior(&model).unwrap_err();
    assert!(
        matches!(error, gdag::Error::InvalidPrecision { node, .. } if node.index == first.index())
    );
}

#[test]
fn a_proposal_is_accepted_at_its_rate() {
    let mut rng = gdag::seeded(1);
    let accepted = (0..10_000)
        .filter(|_| gdag::accept(0.3f64.ln(), &mut rng))
        .count();
    assert!(accepted.abs_diff(3_000) < 200 && !gdag::accept(f64::NAN, &mut rng));
}
