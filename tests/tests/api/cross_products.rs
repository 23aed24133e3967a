//! Regressions whose rows are kept as cross-products, against the same ones kept as rows.

use gdag::{Coefficient, Error, Expression, Flat, Model, Node, Prior, Sd, Solver, seeded};
use gdag_tests::{Family, Oracle, Verdict, fingerprint, judge, with_threads};
use rand::RngExt;

use crate::support::*;

/// Covariates and two crossed factors, one of whose effects is multiplied by `scale`.
fn regression(model: &mut Model, rows: usize, scale: Coefficient, offset: f64) -> Vec<Node> {
    let slopes: Vec<Node> = (0..10).map(|_| model.latent(0.0, Flat)).collect();
    let [first, second] = [40, 13].map(|levels| {
        (0..levels)
            .map(|_| model.latent(0.0, Sd(1.0)))
            .collect::<Vec<_>>()
    });
    let mut rng = seeded(1);
    for row in 0..rows {
        let mut mean: Expression = slopes[1..]
            .iter()
            .map(|&slope| rng.random::<f64>() * slope)
            .sum();
        mean += slopes[0] + scale * first[row % 40] + second[rng.random_range(0..13)];
        model.observe(
            offset + rng.random::<f64>(),
            mean,
            Sd(0.2 + rng.random::<f64>()),
        );
    }
    [slopes, first, second].concat()
}

fn with_parameter(rows: usize, offset: f64) -> (Model, Vec<Node>) {
    let mut model = Model::new();
    let scale = model.parameter("scale", Prior::uniform(0.0, 1.0));
    let nodes = regression(&mut model, rows, scale.into(), offset);
    (model, nodes)
}

#[test]
fn answers_and_draws_are_those_of_the_rows_even_far_from_zero() {
    for offset in [0.0, 1e8] {
        let (mut plain, (kept, nodes)) = (Model::new(), with_parameter(20_000, offset));
        regression(&mut plain, 20_000, 0.5.into(), offset);
        let answers = |model: &Model| {
            let (mut solver, mut first) = (Solver::new(), Default::default());
            let bytes = solver.analyse(model).unwrap().bytes;
            let mut posterior = solver.step(model, &mut seeded(2), &mut first).unwrap();
            let later = posterior.samples(3, &mut seeded(3)).unwrap().remove(2);
            let likelihood = posterior.log_marginal_likelihood();
            (
                bytes,
                likelihood,
                posterior.variances().unwrap(),
                [
                    posterior.means(),
                    first.values().to_vec(),
                    later.values().to_vec(),
                ],
            )
        };
        let (expected, got) = (answers(&plain), answers(&kept));
        assert!(3 * got.0 < expected.0, "{} and {} bytes", got.0, expected.0);
        assert_close("the likelihood", got.1, expected.1, 1.0);
        for node in nodes.iter().map(|node| node.index()) {
            assert_close("a variance", got.2[node], expected.2[node], 0.0);
            for (got, wanted) in got.3.iter().zip(&expected.3) {
                assert_close("a value", got[node], wanted[node], expected.2[node].sqrt());
            }
        }
    }
}

#[test]
fn threads_change_no_bit() {
    let (model, _) = with_parameter(20_000, 0.0);
    let [one, two, seven] =
        THREADS.map(|threads| with_threads(threads, || fingerprint(&mut Solver::new(), &model)));
    assert!(one == two && one == seven);
}

#[test]
fn a_rebuild_may_change_the_data_and_the_parameters_that_rows_use() {
    let (mut model, mut solver) = (Model::new(), Solver::new());
    for (which, offset) in [(0, 0.0), (0, 5.0), (1, 5.0)] {
        model.clear();
        let scales = [1.0, 4.0].map(|upper| model.parameter("scale", Prior::uniform(0.0, upper)));
        let nodes = regression(&mut model, 3_000, scales[which].into(), offset);
        let [reused, fresh] = [&mut solver, &mut Solver::new()].map(|solver| {
            let posterior = solver.posterior(&model).unwrap();
            (
                posterior.log_marginal_likelihood(),
                posterior.mean(nodes[0]).unwrap(),
            )
        });
        assert_eq!(reused, fresh);
    }
}

#[test]
fn an_aliased_covariate_is_named() {
    let mut model = Model::new();
    let noise = model.parameter("noise", Prior::half_normal(1.0));
    let slopes = model.fixed_effects(["a", "b", "sum", "other"]);
    let mut rng = seeded(1);
    for _ in 0..50_000 {
        let [a, b, other] = [(); 3].map(|()| f64::from(rng.random_range(0..1000)));
        model.observe(rng.random(), slopes.dot(&[a, b, a + b, other]), Sd(noise));
    }
    let error = Solver::new().posterior(&model).unwrap_err();
    assert!(
        matches!(error, Error::Unidentified { .. }) && error.node() < Some(3),
        "{error}"
    );
}

#[test]
fn an_improper_model_is_told_from_an_ill_conditioned_one_whatever_its_weights() {
    for (family, seed) in [("floating_field", 1199), ("confounded", 1319)] {
        let description = Family::named(family).unwrap().generate(seed);
        let verdict = judge(&mut Solver::new(), &description, &Oracle::new(&description));
        assert!(matches!(verdict, Ok(Verdict::Rejected)), "{verdict:?}");
    }
}
