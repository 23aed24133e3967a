//! What a run promises besides its distribution.

use gdag::sampling::{Method, Sampler};
use gdag::{Model, Prior, Sd, Solver};

use crate::models::{GROUPS, OneWay};
use crate::{METHODS, assert_moments, with_threads};

#[test]
fn a_seed_decides_the_run_at_any_thread_count_and_memory_limit() {
    let one_way = OneWay::new(&GROUPS);
    let cost = Solver::new().analyse(&one_way.model).unwrap();
    for method in METHODS {
        let run = |threads, seed, mut solver: Solver| {
            let sampler = one_way.sampler(method).seed(seed).solver(&mut solver);
            with_threads(threads, || sampler.run(5).unwrap())
        };
        let reference = run(1, 7, Solver::new());
        assert_eq!(run(2, 7, Solver::new()), reference);
        assert_eq!(run(5, 7, Solver::new()), reference);
        let one_lane = Solver::new().memory_limit(5 * (cost.bytes + cost.inverse_bytes));
        assert_eq!(run(5, 7, one_lane), reference);
        assert_ne!(run(1, 8, Solver::new()).draws(), reference.draws());
        let rows: Vec<_> = reference.draws().rows().collect();
        assert_ne!(rows[..5], rows[5..10], "the chains share a stream");
    }
}

#[test]
fn recording_does_not_disturb_the_parameters() {
    let one_way = OneWay::new(&GROUPS);
    for method in METHODS {
        let plain = Sampler::new(&one_way.model)
            .method(method)
            .chains(3)
            .warmup(40);
        let [plain, full] =
            [plain, one_way.sampler(method)].map(|sampler| sampler.run(100).unwrap());
        assert_eq!(
            plain.draws().variable("spread"),
            full.draws().variable("spread")
        );
    }
}

#[test]
fn a_rejection_costs_no_second_factorisation() {
    let one_way = OneWay::new(&GROUPS);
    let evaluations = |draws| {
        let mut last = None;
        let sampler = one_way.sampler(Method::RandomWalk);
        sampler
            .progress(|progress| last = Some(progress))
            .run(draws)
            .unwrap();
        let last = last.unwrap();
        assert_eq!(
            (last.iterations, last.total),
            (3 * (40 + draws), Some(3 * (40 + draws)))
        );
        last.evaluations
    };
    assert_eq!(evaluations(300) - evaluations(100), 3 * 200);
}

#[test]
fn a_model_without_parameters_gives_its_exact_posterior() {
    let mut model = Model::new();
    let level = model.latent(10.0, Sd(2.0));
    model.observe(14.0, level, Sd(2.0));
    for method in METHODS {
        let sampler = Sampler::new(&model).method(method).record("level", level);
        let samples = sampler.average_nodes().run(500).unwrap();
        assert_moments(&samples, "level", (12.0, 2.0));
        assert!((samples.node_averages().variances[0] - 2.0).abs() < 1e-9);
    }
}

#[test]
fn an_update_of_the_users_own_starts_at_the_models_value() {
    let one_way = OneWay::new(&GROUPS);
    let spread = one_way.model.parameters().next().unwrap();
    let sampler = one_way
        .sampler(Method::Gibbs)
        .update([spread], |given, _| [given[spread]]);
    assert_eq!(
        sampler.run(2).unwrap().draws().variable("spread").unwrap(),
        [1.0; 6]
    );
}

#[test]
fn the_log_density_is_that_of_the_draw() {
    let mut model = Model::new();
    let mean = model.parameter("mean", Prior::flat());
    model.observe(1.0, mean, Sd(1.0));
    for method in METHODS {
        let samples = Sampler::new(&model).method(method).run(50).unwrap();
        for (row, statistics) in samples.draws().rows().zip(samples.statistics()) {
            let expected = Prior::normal(1.0, 1.0).log_density(row[0]);
            assert!(
                (statistics.log_density - expected).abs() < 1e-12,
                "{method}"
            );
        }
    }
}

#[test]
fn a_short_run_says_that_it_has_not_converged() {
    let samples = OneWay::new(&GROUPS)
        .sampler(Method::RandomWalk)
        .run(60)
        .unwrap();
    let table = samples.summary().to_string();
    for part in [
        "NOT CONVERGED",
        "disagree",
        "effective draws of `spread`",
        "Accepted",
    ] {
        assert!(table.contains(part), "{table}");
    }
}
