//! Variances from draws, against the exact ones.

use gdag::{Error, Model, Sd, Solver, seeded};
use gdag_benches::Shape;
use gdag_tests::{FAMILIES, Oracle};

#[test]
fn estimates_lie_within_their_errors_in_every_family() {
    for family in FAMILIES {
        let is_proper = |&seed: &u64| Oracle::new(&family.generate_mild(seed)).is_ok();
        let seed = (1..).find(is_proper).unwrap();
        let (model, mut solver) = (family.generate_mild(seed).to_model(), Solver::new());
        let mut posterior = solver.posterior(&model).unwrap();
        let estimate = posterior
            .estimate_variances(1003, &mut seeded(seed))
            .unwrap();
        for (node, exact) in posterior.variances().unwrap().into_iter().enumerate() {
            let (value, error) = (estimate.values[node], estimate.standard_errors[node]);
            // The last terms are the tolerance, and the rounding of a draw that should be constant.
            assert!(
                (value - exact).abs() <= 5.0 * error + 1e-6 * exact + 1e-24,
                "node {node} of {family:?} has {value} ± {error}, not {exact}"
            );
        }
    }
}

#[test]
fn the_stated_errors_are_calibrated_and_beat_a_plain_average() {
    let (model, mut solver) = (
        Shape::Star([12, 12, 20]).generate().to_model(),
        Solver::new(),
    );
    let mut posterior = solver.posterior(&model).unwrap();
    let (draws, latent) = (200, model.latent_count());
    let estimate = posterior.estimate_variances(draws, &mut seeded(1)).unwrap();
    let exact = posterior.variances().unwrap();
    let mean = |term: &dyn Fn(usize) -> f64| (0..latent).map(term).sum::<f64>() / latent as f64;
    let error = |node: usize| estimate.standard_errors[node];
    let square = mean(&|node| ((estimate.values[node] - exact[node]) / error(node)).powi(2));
    assert!(
        (0.85..1.25).contains(&square),
        "the mean squared score is {square}"
    );
    let share = mean(&|node| error(node) / exact[node]) / (2.0 / draws as f64).sqrt();
    assert!(share < 0.5, "the errors are {share} of a plain average's");
}

#[test]
fn too_few_draws_are_refused() {
    let (mut model, mut solver) = (Model::new(), Solver::new());
    model.latent(0.0, Sd(1.0));
    let estimate = solver
        .posterior(&model)
        .unwrap()
        .estimate_variances(7, &mut seeded(1));
    assert!(matches!(estimate, Err(Error::InvalidArgument(_))));
}
