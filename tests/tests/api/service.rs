//! What a long-running program needs: data that change in place, and a posterior to share.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use gdag::components::{Neighbours, Process};
use gdag::{
    Arithmetic, Error, Exact, Flat, Model, Node, Precision, Prior, Sd, SharedPosterior, Solver,
    seeded,
};
use gdag_sparse::{Analysis, Backend, Problem, Settings};
use gdag_tests::{Description, Oracle, Terms};
use proptest::prelude::*;
use rand::RngExt;
use rayon::prelude::*;

use crate::support::*;

/// The native back end, which counts its analyses.
#[derive(Clone, Default)]
struct Counting(Arc<AtomicUsize>);

impl Counting {
    fn analyses(&self) -> usize {
        self.0.load(Ordering::Relaxed)
    }
}

impl Backend for Counting {
    fn analyse(
        &self,
        problem: Problem<'_>,
        settings: &Settings,
    ) -> gdag_sparse::Result<Arc<dyn Analysis>> {
        self.0.fetch_add(1, Ordering::Relaxed);
        gdag_numeric::Native.analyse(problem, settings)
    }
}

/// A flat mean and a square field, of which every third site is read.
fn field(side: usize) -> (Model, Node, Vec<Node>) {
    let (mut model, mut sites) = (Model::new(), Vec::<Node>::new());
    let mean = model.latent(0.0, Flat);
    for site in 0..side * side {
        let parents = [site.checked_sub(1), site.checked_sub(side)];
        let parents: Vec<_> = parents
            .into_iter()
            .flatten()
            .map(|j| (sites[j], 0.45))
            .collect();
        sites.push(model.latent(parents, Sd(1.0)));
        if site % 3 == 0 {
            model.observe((site as f64).sin(), mean + sites[site], Sd(0.5));
        }
    }
    (model, mean, sites)
}

fn pairs(model: &Model, terms: &Terms) -> Vec<(Node, f64)> {
    let pair = |&(node, x): &(usize, f64)| (model.node(node).unwrap(), x);
    terms.iter().map(pair).collect()
}

proptest! {
    #![proptest_config(cases(120))]

    #[test]
    fn data_changed_in_place_are_answered_as_a_new_model(family in family(), seed: u64) {
        let (mut description, _) = proper(family, seed)?;
        let (mut model, backend, mut rng) = (description.to_model(), Counting::default(), seeded(seed));
        let mut solver = Solver::new().backend(backend.clone());
        solver.posterior(&model)?;
        let analyses = backend.analyses();
        let parents: Vec<usize> = description.nodes.iter().flat_map(|node| &node.parents).map(|parent| parent.0).collect();
        for (index, (node, handle)) in description.nodes.iter_mut().zip(model.nodes()).enumerate() {
            let Some(value) = node.value.filter(|_| node.is_noisy()) else { continue };
            match rng.random_range(0..5) {
                0 if !parents.contains(&index) => {
                    model.set_missing(handle)?;
                    // An observation with flat noise has the density 1.
                    node.precision = 0.0;
                }
                1 => {
                    model.set_missing(handle)?;
                    model.set_value(handle, value + 0.5)?;
                    node.value = Some(value + 0.5);
                }
                2 => {
                    node.precision *= 3.0;
                    model.set_noise(handle, Precision(node.precision))?;
                }
                _ => {}
            }
        }
        let Ok(oracle) = Oracle::new(&description) else { return Ok(()) };
        let (fresh, mut other) = (description.to_model(), Solver::new());
        let (mut posterior, mut expected) = (solver.posterior(&model)?, other.posterior(&fresh)?);
        let likelihoods = [&posterior, &expected].map(|own| own.log_marginal_likelihood());
        assert_close("the likelihood", likelihoods[0], likelihoods[1], 1.0);
        let draws = [posterior.sample(&mut seeded(1))?, expected.sample(&mut seeded(1))?];
        let (means, variances) = (posterior.means(), posterior.variances()?);
        for node in description.latent_nodes() {
            let variance = oracle.covariance(&[(node, 1.0)], &[(node, 1.0)]);
            assert_close("a variance", variances[node], variance, 1e-9);
            assert_close("a mean", means[node], expected.means()[node], 1.0);
            assert_close("a draw", draws[0].values()[node], draws[1].values()[node], 1.0);
        }
        prop_assert_eq!(backend.analyses(), analyses);
    }

    #[test]
    fn no_question_changes_an_answer(family in family(), seed: u64) {
        let (description, mut rng) = (family.generate(seed), seeded(seed));
        let Ok(posterior) = Solver::new().into_posterior(description.to_model()) else { return Ok(()) };
        let terms = pairs(posterior.model(), &combination(&description, &mut rng));
        let answers = || {
            let draw = posterior.sample(&mut seeded(1));
            (posterior.log_marginal_likelihood(), posterior.means(), posterior.variance(&terms), draw)
        };
        let before = answers();
        _ = posterior.variances();
        for _ in 0..5 {
            _ = posterior.variance(pairs(posterior.model(), &combination(&description, &mut rng)));
        }
        prop_assert_eq!(answers(), before);
    }

    #[test]
    fn many_variances_agree_with_the_oracle(family in family(), seed: u64, count in 1..300usize) {
        let ((description, oracle), mut rng): ((Description, _), _) = (proper(family, seed)?, seeded(seed));
        let (model, mut solver) = (description.to_model(), Solver::new());
        let all: Vec<Terms> = (0..count).map(|_| combination(&description, &mut rng)).collect();
        let variances = solver.posterior(&model)?.variances_of(count, |index| pairs(&model, &all[index]))?;
        for (terms, variance) in all.iter().zip(variances) {
            assert_close("a variance", variance, oracle.covariance(terms, terms), 1e-9);
        }
    }
}

#[test]
fn variances_in_finer_arithmetic_leave_the_means_alone() {
    let mut model = Model::new();
    let (a, b) = (model.latent(0.3, Sd(1.0)), model.latent(0.1, Sd(1.0)));
    model.observe(0.7, a + b, Exact);
    model.observe(0.1, a - b, Sd(1e-3));
    let tiny = model.latent(a + b + 1e-9 * a, Exact);
    let posterior = Solver::new().into_posterior(model).unwrap();
    let before = (posterior.means(), posterior.log_marginal_likelihood());
    assert_eq!(posterior.accuracy().arithmetic, Arithmetic::Double);
    assert!(posterior.variance(tiny).unwrap() < 1e-20);
    assert_eq!(posterior.accuracy().arithmetic, Arithmetic::DoubleDouble);
    assert_eq!(
        (posterior.means(), posterior.log_marginal_likelihood()),
        before
    );
}

#[test]
fn workers_of_one_pool_may_all_ask_at_once() {
    fn owned<T: Send + Sync + 'static>(value: T) -> T {
        value
    }
    let (model, mean, sites) = field(60);
    let ask = |posterior: &SharedPosterior, site: Node| posterior.variance(mean + site).unwrap();
    let alone = owned(Solver::new().into_posterior(model.clone()).unwrap());
    let expected: Vec<f64> = sites.iter().map(|&site| ask(&alone, site)).collect();
    for threads in THREADS {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap();
        let shared = alone.solver().into_posterior(model.clone()).unwrap();
        let got: Vec<f64> =
            pool.install(|| sites.par_iter().map(|&site| ask(&shared, site)).collect());
        assert_eq!(got, expected);
    }
}

#[test]
fn each_route_to_unannounced_variances_gives_those_of_announced_ones() {
    let (model, mean, sites) = field(70);
    let count = sites.len();
    let window = |first: usize, step: usize, span: usize| -> Vec<(Node, f64)> {
        let term = |k: usize| (sites[(first + k * step) % span], 1.0 / (1 + k) as f64);
        (0..4).map(term).chain([(mean, 1.0)]).collect()
    };
    // Each with the analyses that it should take beyond the first.
    let cases: [(Vec<_>, usize); 4] = [
        ((0..5).map(|i| window(i, 911, count)).collect(), 0),
        ((0..2000).map(|i| window(i, 7, 40)).collect(), 0),
        (
            sites
                .iter()
                .map(|&site| vec![(mean, 1.0), (site, 1.0)])
                .collect(),
            0,
        ),
        ((0..count).map(|i| window(i, 2, count)).collect(), 1),
    ];
    for (expressions, extra) in cases {
        let (backend, mut announced) = (Counting::default(), model.clone());
        expressions
            .iter()
            .for_each(|expression| announced.announce(expression));
        let posterior = Solver::new()
            .backend(backend.clone())
            .into_posterior(model.clone())
            .unwrap();
        let got = posterior
            .variances_of(expressions.len(), |i| &expressions[i])
            .unwrap();
        assert_eq!(backend.analyses(), 1 + extra);
        let announced = Solver::new().into_posterior(announced).unwrap();
        for (expression, got) in expressions.iter().zip(got).step_by(37) {
            let expected = announced.variance(expression).unwrap();
            assert_close("a variance", got, expected, 0.0);
            assert_close(
                "one alone",
                posterior.variance(expression).unwrap(),
                expected,
                0.0,
            );
        }
    }
}

#[test]
fn a_coefficient_of_an_exact_observation_may_become_zero() {
    let (mut model, mut solver) = (Model::new(), Solver::new());
    for coefficient in [1.0, 0.0] {
        model.clear();
        // Many exact observations share a hub, so each is solved for its own first node.
        let hub = model.latent(0.0, Sd(1.0));
        for index in 0..60 {
            let own = model.latent(0.0, Sd(1.0));
            let coefficient = if index == 7 { coefficient } else { 1.0 };
            model.observe(2.0, coefficient * own + hub, Exact);
        }
        let mean = solver.posterior(&model).unwrap().mean(hub).unwrap();
        let expected = if coefficient == 0.0 {
            2.0
        } else {
            120.0 / 61.0
        };
        assert_close("the mean", mean, expected, 1.0);
    }
}

#[test]
fn a_missing_observation_is_no_parent_and_no_answer() {
    let mut model = Model::new();
    let level = model.latent(0.0, Sd(1.0));
    let [first, exact] = [
        model.observe(1.0, level, Sd(1.0)),
        model.observe(5.0, level, Exact),
    ];
    model.set_missing(exact).unwrap();
    let posterior = Solver::new().into_posterior(model.clone()).unwrap();
    assert_close("the mean", posterior.mean(level).unwrap(), 0.5, 1.0);
    assert!(
        posterior
            .mean(exact)
            .unwrap_err()
            .to_string()
            .contains("node 2 is missing")
    );

    assert!(
        model
            .set_value(level, 1.0)
            .unwrap_err()
            .to_string()
            .contains("not an observation")
    );
    assert!(matches!(
        model.set_value(first, f64::NAN),
        Err(Error::NotFinite { .. })
    ));
    assert!(matches!(
        model.set_noise(first, Sd(-1.0)),
        Err(Error::InvalidPrecision { .. })
    ));
    model.latent(exact, Sd(1.0));
    let error = Solver::new().posterior(&model).unwrap_err();
    assert!(
        error
            .to_string()
            .contains("node 2 is missing but has children")
    );
}

#[test]
fn sums_multiply_nodes_and_draws_evaluate_sums() {
    let mut model = Model::new();
    let k = model.parameter("k", Prior::uniform(0.0, 0.5));
    let a = model.latent(4.0, Sd(1.0));
    let b = model.latent((1.0 - k) * a, Exact);
    let posterior = Solver::new().into_posterior(model.clone()).unwrap();
    assert_close("the mean", posterior.mean(b).unwrap(), 3.0, 1.0);
    let draw = posterior.sample(&mut seeded(1)).unwrap();
    assert_eq!(draw.value(a + 2.0 * b), Ok(draw[a] + 2.0 * draw[b]));
    assert!(draw.value(k * a).is_err());

    model.latent((1.0 - a) * b, Sd(1.0));
    let error = Solver::new().posterior(&model).unwrap_err();
    assert!(error.to_string().contains("a node by a node"));
}

#[test]
fn a_determinant_uses_the_solvers_back_end() {
    let mut model = Model::new();
    let rho = model.parameter("rho", Prior::uniform(-1.0, 1.0));
    let ring = Neighbours::new(5, (0..5).map(|site| (site, (site + 1) % 5))).unwrap();
    let process = Process::car(&mut model, &ring, rho);
    model.field("ring", &process, Sd(1.0)).unwrap();
    let backend = Counting::default();
    let mut solver = Solver::new().backend(backend.clone());
    for rho in [0.3, -0.8] {
        // A proper prior without data integrates to 1 at every `rho`.
        let mut posterior = solver.posterior_at(&model, &[rho]).unwrap();
        assert!(posterior.log_marginal_likelihood().abs() < 1e-12);
        assert!(posterior.gradient().unwrap().values()[0].abs() < 1e-12);
    }
    assert_eq!(backend.analyses(), 2);
}
