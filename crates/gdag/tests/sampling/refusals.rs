//! Bad models and settings get an error that says what to do.

use gdag::sampling::{Method, Sampler};
use gdag::{Exact, Flat, Model, Prior, Sd, Solver};

use crate::models::{GROUPS, OneWay};

#[track_caller]
pub fn assert_refused(sampler: Sampler<'_>, draws: usize, part: &str) {
    let message = sampler.run(draws).unwrap_err().to_string();
    assert!(message.contains(part), "no {part:?} in {message:?}");
}

#[test]
fn bad_settings() {
    let (one_way, other) = (OneWay::new(&GROUPS), OneWay::new(&GROUPS));
    let new = || Sampler::new(&one_way.model);
    let [own, foreign] = [&one_way, &other].map(|one| one.model.parameters().next().unwrap());
    assert_refused(new().chains(0), 10, "0 chains");
    assert_refused(new().chains(usize::MAX), 10, "expected 1 to 1000");
    assert_refused(new(), 0, "at least 1");
    assert_refused(new(), usize::MAX, "memory");
    assert_refused(
        new().solver(&mut Solver::new().memory_limit(1 << 20)),
        100_000,
        "memory",
    );
    assert_refused(new().target_acceptance(f64::NAN), 10, "target acceptance");
    assert_refused(new().record("spread", one_way.level), 10, "called `spread`");
    assert_refused(new().record("level", other.level), 10, "another model");
    assert_refused(new().average([f64::NAN * one_way.level]), 10, "finite");
    assert_refused(new().update([own], |_, _| [1.0]), 10, "Method::Gibbs");
    let gibbs = || new().method(Method::Gibbs);
    assert_refused(gibbs().update([foreign], |_, _| [1.0]), 10, "another model");
    assert_refused(
        gibbs().update([own], |_, _| [-1.0]),
        10,
        "-1, which your update returned",
    );
    assert_refused(Sampler::new(&Model::new()), 10, "nothing to sample");
}

#[test]
fn bad_priors_and_starts() {
    let with = |prior, start: Option<f64>| {
        let mut model = Model::new();
        let sigma = model.parameter("sigma", prior);
        start.inspect(|&start| model.set(sigma, start).unwrap());
        let level = model.latent(0.0, Flat);
        for value in [1.0, 2.0] {
            model.observe(value, level, Sd(sigma));
        }
        model
    };
    let refuse = |model, part| assert_refused(Sampler::new(&model), 10, part);
    refuse(
        with(Prior::half_normal(-1.0), None),
        "`sigma`: the prior half_normal(-1)",
    );
    refuse(
        with(Prior::half_normal(1.0), Some(0.0)),
        "`sigma`: a chain cannot start on a bound",
    );
    refuse(with(Prior::normal(-1.0, 1.0), None), "expected a positive");
    refuse(
        with(Prior::flat_positive(), None),
        "`sigma`: the data do not bound it",
    );
}

#[test]
fn too_many_parameters_are_left_to_gibbs() {
    let mut model = Model::new();
    for index in 0..501 {
        let weight = model.parameter(format!("weight {index}"), Prior::gamma(2.0, 2.0));
        model.observe(1.0, 0.0, gdag::Precision(weight));
    }
    assert_refused(Sampler::new(&model), 10, "501 parameters");
    let samples = Sampler::new(&model)
        .method(Method::Gibbs)
        .warmup(0)
        .run(50)
        .unwrap();
    let values = samples.draws().values();
    assert!((values.iter().sum::<f64>() / values.len() as f64 - 1.0).abs() < 0.01);
}

#[test]
fn gibbs_refuses_an_exact_node_that_would_freeze_it() {
    let mut model = Model::new();
    let scale = model.parameter("scale", Prior::half_normal(1.0));
    let standard = model.latent(0.0, Sd(1.0));
    let effect = model.latent(scale * standard, Exact);
    model.name(effect, "effect");
    model.observe(1.0, effect, Sd(1.0));
    assert_refused(
        Sampler::new(&model).method(Method::Gibbs),
        10,
        "`effect` is exact",
    );
    assert!(
        Sampler::new(&model)
            .run(1_000)
            .unwrap()
            .summary()
            .converged()
    );
}
