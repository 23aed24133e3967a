//! The tests that every rank of `mpirun` takes part in. `cargo xtask cluster` launches them.
//!
//! Arguments name the tests to run. `SEEDS=100` holds more random models to the promise.

use gdag::sampling::{Method, Sampler};
use gdag::{
    Arithmetic, Cancellation, Draw, Error, Fit, Model, Ordering, Precision, Prior, Sd, Solver,
    seeded,
};
use gdag_benches::{Shape, Varying};
use gdag_mumps::Mumps;
use gdag_sparse::{Backend, Graph, Pattern, Problem, Settings};
use gdag_tests::{DEFECTIVE_FAMILIES, Description, FAMILIES, Oracle, Verdict, backend, judge};

macro_rules! tests {
    ($($test:ident),* $(,)?) => { [$((stringify!($test), $test as fn(&Mumps))),*] };
}

fn main() -> gdag::Result<()> {
    let tests = tests![
        agrees_with_dense_algebra,
        keeps_the_promise,
        keeps_the_promise_through_long_sums,
        gives_the_native_answers_and_draws,
        serves_solvers_on_several_threads,
        samples_and_fits_as_the_native_back_end_does,
        enlarges_its_workspace,
        has_stack_for_a_deep_tree,
        says_when_double_double_does_not_fit,
        refuses_a_share_beyond_the_memory_limit,
        can_be_cancelled_and_used_again,
    ];
    let wanted: Vec<String> = std::env::args().skip(1).collect();
    let mut outlived = Mumps::run(|mumps| {
        for (name, test) in tests {
            if wanted.is_empty() || wanted.iter().any(|wanted| name.contains(wanted)) {
                test(&mumps);
                println!("{name} ... ok");
            }
        }
        let mut solver = solver(&mumps);
        solver.posterior(&lattice().to_model())?;
        gdag::Result::Ok(solver)
    })?;
    let model = lattice().to_model();
    assert!(matches!(outlived.posterior(&model), Err(Error::Backend(_))));
    assert!(matches!(Mumps::run(|_| Ok(())), Err(Error::Backend(_))));
    Ok(())
}

fn solver(mumps: &Mumps) -> Solver {
    Solver::new().backend(mumps.clone())
}

fn lattice() -> Description {
    Shape::Star([12, 12, 10]).generate()
}

/// The lattice with a sum to zero, and some exact observations.
fn constrained_lattice() -> Description {
    let mut description = lattice();
    let all: Vec<_> = description.latent_nodes().map(|node| (node, 1.0)).collect();
    for pair in all.chunks(2).step_by(9) {
        description.observe(0.5, f64::INFINITY, pair.to_vec());
    }
    description.observe(0.0, f64::INFINITY, all);
    description
}

/// A random walk with an unknown scale, seen with noise.
fn walk() -> Model {
    let mut model = Model::new();
    let sigma = model.parameter("sigma", Prior::half_normal(1.0));
    let mut level = model.latent(0.0, Sd(1.0));
    for step in 0..60 {
        level = model.latent(level, Sd(sigma));
        model.observe(f64::from(step).sin(), level, Sd(0.3));
    }
    model
}

/// One of each kind of answer, which must all come from MUMPS's `f64` or the native one.
fn answers(mut solver: Solver, description: &Description) -> Vec<f64> {
    let model = Varying::Coefficients.model(description);
    let (mut rng, mut draw) = (seeded(1), Draw::default());
    solver.posterior_at(&model, &[2.0, 0.5, 0.9]).unwrap();
    let mut posterior = solver.step(&model, &mut rng, &mut draw).unwrap();
    let mut answers = posterior.means();
    answers.push(posterior.log_marginal_likelihood());
    answers.extend(draw.values());
    answers.push(posterior.log_density(draw.values()).unwrap());
    let nodes: Vec<_> = model.nodes().collect();
    answers.push(posterior.variance(nodes[5]).unwrap());
    answers.push(
        posterior
            .covariance(nodes[7] - nodes[900], nodes[8])
            .unwrap(),
    );
    answers.extend(
        posterior
            .samples(9, &mut rng)
            .unwrap()
            .iter()
            .flat_map(Draw::values),
    );
    answers.extend(posterior.estimate_variances(8, &mut rng).unwrap().values);
    answers.extend(posterior.variances().unwrap());
    answers.extend(posterior.gradient().unwrap().values());
    assert_eq!(posterior.accuracy().arithmetic, Arithmetic::Double);
    answers
}

fn assert_native(solver: Solver, description: &Description) {
    let (got, expected) = (
        answers(solver, description),
        answers(Solver::new(), description),
    );
    for (index, (got, expected)) in got.into_iter().zip(expected).enumerate() {
        assert!(
            (got - expected).abs() < 1e-10 * expected.abs().max(1.0),
            "answer {index} is {got}, not {expected}"
        );
    }
}

fn agrees_with_dense_algebra(mumps: &Mumps) {
    for case in backend::cases() {
        case.check(mumps);
    }
}

/// Double-double is native, so most models must do without it for this to test MUMPS.
fn keeps_the_promise(mumps: &Mumps) {
    let seeds = std::env::var("SEEDS").map_or(6, |seeds| seeds.parse().unwrap());
    let (mut proper, mut in_f64, mut worst) = (0, 0, 0.0f64);
    for family in FAMILIES.iter().chain(DEFECTIVE_FAMILIES) {
        for seed in 0..seeds {
            let description = family.generate(seed);
            let truth = Oracle::new(&description);
            proper += usize::from(truth.is_ok());
            match judge(&mut solver(mumps), &description, &truth) {
                Ok(Verdict::Right { error, accuracy })
                    if accuracy.arithmetic == Arithmetic::Double =>
                {
                    (in_f64, worst) = (in_f64 + 1, worst.max(error));
                }
                Ok(_) => {}
                Err(breach) => panic!("{family:?} with seed {seed}: {breach}"),
            }
        }
    }
    println!("MUMPS answered {in_f64} of {proper} proper models, with errors up to {worst:.1e}");
    assert!(4 * in_f64 > 3 * proper);
}

/// A vague mean with many children that are alike: MUMPS's rounding errors add up instead of
/// cancelling, and then all but the prior's precision cancels.
fn keeps_the_promise_through_long_sums(mumps: &Mumps) {
    for precision in [1e3, 1.0, 1e-1, 1e-2, 1e-3] {
        let mut model = Model::new();
        let mean = model.latent(1.0, Precision(precision));
        for _ in 0..30_000 {
            model.latent(0.7 * mean, Precision(1.1));
        }
        let mut solver = solver(mumps);
        let mut posterior = solver.posterior(&model).unwrap();
        let error = (posterior.variance(mean).unwrap() * precision - 1.0).abs();
        let estimate = posterior.accuracy().estimated_error;
        assert!(
            error <= 2.0 * estimate,
            "an error of {error:e} is given as {estimate:e}"
        );
    }
}

fn gives_the_native_answers_and_draws(mumps: &Mumps) {
    assert_native(solver(mumps), &lattice());
    assert_native(solver(mumps), &constrained_lattice());
}

fn serves_solvers_on_several_threads(mumps: &Mumps) {
    std::thread::scope(|scope| {
        for description in [lattice(), constrained_lattice(), lattice()] {
            scope.spawn(move || assert_native(solver(mumps), &description));
        }
    });
}

fn samples_and_fits_as_the_native_back_end_does(mumps: &Mumps) {
    let model = walk();
    let numbers = |mut solver: Solver| {
        let fit = Fit::new(&model)
            .solver(&mut solver)
            .maximise_likelihood()
            .unwrap();
        let mut numbers = vec![fit.log_marginal_likelihood()];
        for method in [Method::Independence, Method::RandomWalk, Method::Gibbs] {
            let sampler = Sampler::new(&model).method(method).chains(2).warmup(20);
            let summary = sampler.solver(&mut solver).run(30).unwrap().summary();
            numbers.push(summary.get("sigma").unwrap().mean);
        }
        numbers
    };
    for (got, expected) in numbers(solver(mumps))
        .into_iter()
        .zip(numbers(Solver::new()))
    {
        assert!(
            (got / expected - 1.0).abs() < 1e-6,
            "{got} is not {expected}"
        );
    }
}

/// Each multiplier is tied weakly to a variable of its own, and more strongly to a hub. MUMPS puts
/// off their tiny pivots until the hub's turn, which makes a dense front that it did not foresee.
fn enlarges_its_workspace(mumps: &Mumps) {
    let (count, weak, strong) = (600u32, 1e-3, 0.02);
    let (hub, settings) = (count, Settings::default());
    let rows: Pattern = (0..count).map(|own| [own, hub, hub + 1 + own]).collect();
    let graph = Graph::from_cliques(2 * count as usize + 1, &rows, &settings).unwrap();
    let solved_for: Vec<u32> = (0..count).collect();
    let problem = Problem {
        graph: &graph,
        solved_for: &solved_for,
        depth: None,
        order: None,
    };
    let analysis = mumps.analyse(problem, &settings).unwrap();
    let old = |index: u32| analysis.numbering().old_of_new()[index as usize];
    let value = |(a, b)| match (old(a).min(old(b)), old(a).max(old(b))) {
        (first, last) if last <= hub => f64::from(first == last),
        (first, _) if first < hub => weak,
        (first, _) if first == hub => strong,
        _ => 0.0,
    };
    let values: Vec<f64> = analysis.lower().pairs().map(value).collect();
    let (mut factor, mut sides) = (analysis.factor().unwrap(), vec![[0.0; 2]; graph.len()]);
    let outcome = factor
        .refactorise(&values, &mut sides, &settings.cancellation)
        .unwrap();
    let count = f64::from(count);
    let expected = 2.0 * count * weak.ln() + (count * (strong / weak).powi(2)).ln_1p();
    assert!(
        (outcome.log_determinant - expected).abs() < 1e-8,
        "{outcome:?}"
    );
}

fn has_stack_for_a_deep_tree(mumps: &Mumps) {
    let mut model = Model::new();
    let first = model.latent(0.0, Sd(1.0));
    let last = (1..100_000).fold(first, |node, _| model.latent(0.5 * node, Sd(1.0)));
    let mut solver = solver(mumps).ordering(Ordering::Natural);
    let ask = move || solver.posterior(&model)?.variance(last);
    let variance = std::thread::Builder::new().stack_size(1 << 20).spawn(ask);
    assert!((variance.unwrap().join().unwrap().unwrap() - 4.0 / 3.0).abs() < 1e-12);
}

fn says_when_double_double_does_not_fit(mumps: &Mumps) {
    let mut description = Shape::Star([20, 20, 20]).generate();
    description.latent(0.0, 1e16, vec![(0, 0.3), (1, 0.7)]);
    let model = description.to_model();
    let bytes = solver(mumps).analyse(&model).unwrap().bytes;
    let error = solver(mumps)
        .memory_limit(2 * bytes)
        .posterior(&model)
        .unwrap_err();
    assert!(matches!(error, Error::OutOfMemory { .. }), "{error}");
    assert!(
        error.to_string().contains("too ill-conditioned for f64"),
        "{error}"
    );
    let accuracy = solver(mumps).posterior(&model).unwrap().accuracy();
    assert_eq!(accuracy.arithmetic, Arithmetic::DoubleDouble);
}

fn refuses_a_share_beyond_the_memory_limit(mumps: &Mumps) {
    let mut wasteful = solver(&mumps.clone().spare_workspace(100_000)).memory_limit(100_000_000);
    let error = wasteful.posterior(&lattice().to_model()).unwrap_err();
    assert!(error.to_string().contains("on one rank"), "{error}");
}

fn can_be_cancelled_and_used_again(mumps: &Mumps) {
    let (mut model, cancellation) = (Model::new(), Cancellation::new());
    let node = model.latent(0.0, Sd(2.0));
    let mut solver = solver(mumps).cancellation(cancellation.clone());
    let mut posterior = solver.posterior(&model).unwrap();
    cancellation.cancel();
    assert_eq!(posterior.variances(), Err(Error::Cancelled));
    cancellation.reset();
    assert_eq!(posterior.variance(node), Ok(4.0));
}
