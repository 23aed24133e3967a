//! Covariance selection.

use gdag::precision::{Error, Estimate, Estimator, Mean};
use proptest::proptest;

use super::*;

/// The estimate is zero off the graph, and its inverse equals `covariance` on it.
#[track_caller]
fn assert_defining_equations(estimate: &Estimate, graph: &Graph, covariance: &Mat<f64>) {
    let matrix = estimate.precision().unwrap();
    assert_eq!(matrix.graph(), graph);
    let fitted = inverse(&dense(&matrix));
    for (a, b, _) in matrix.entries() {
        let unit = (covariance[(a, a)] * covariance[(b, b)]).sqrt();
        assert_close(&[fitted[(a, b)] / unit], &[covariance[(a, b)] / unit], 1e-8);
    }
    let root = dense_factor(&estimate.factor);
    assert_matrices_close(&(root.transpose() * &root), &dense(&matrix), 1e-13);
}

/// Samples of a field whose precision is the graph's Laplacian, plus `shift` on the diagonal.
fn field(graph: &Graph, shift: f64, count: usize) -> Samples {
    let edges = graph
        .edges()
        .flat_map(|(a, b)| [(a, a, 1.0), (b, b, 1.0), (a, b, -1.0)]);
    let diagonal = (0..graph.variables()).map(|site| (site, site, shift));
    let matrix = PrecisionMatrix::new(graph.variables(), edges.chain(diagonal)).unwrap();
    let pattern = FactorPattern::from_graph(graph, Order::FillReducing).unwrap();
    matrix
        .factor(&pattern)
        .unwrap()
        .sample(count, &mut seeded(1))
        .unwrap()
}

fn cycle(size: usize) -> Graph {
    Graph::new(size, (0..size).map(|site| (site, (site + 1) % size))).unwrap()
}

proptest! {
    #![proptest_config(cases(60))]

    #[test]
    fn the_defining_equations_hold(size in 1usize..25, has_prior: bool, seed: u64) {
        let rng = &mut seeded(seed);
        let graph = random_graph(size, rng);
        let count = rng.random_range(2..50) + if has_prior { 0 } else { size };
        let samples = random_factor(size, rng).sample(count, rng).unwrap();
        let prior = f64::from(has_prior);
        let estimator = Estimator::new().mean(Mean::Estimated).prior(prior);
        let estimate = estimator.select(&graph, random_order(rng), &samples).unwrap();

        let deviations = samples.centred().unwrap();
        let mut sums = cross_products(&deviations);
        (0..size).for_each(|index| sums[(index, index)] *= 1.0 + prior / count as f64);
        assert_defining_equations(&estimate, &graph, &(sums / (count as f64 + prior)));
        let expected = dense_likelihood(&dense(&estimate.precision().unwrap()), &deviations);
        assert_close(&[estimate.negative_log_likelihood], &[expected], 1e-10);
    }
}

#[test]
fn strong_correlation_converges_on_small_and_large_graphs() {
    for (side, shift) in [(6, 1e-6), (20, 1.0), (20, 1e-3)] {
        let graph = lattice(side);
        let samples = field(&graph, shift, 40);
        let estimate = Estimator::new()
            .select(&graph, Order::FillReducing, &samples)
            .unwrap();
        assert_defining_equations(&estimate, &graph, &(cross_products(&samples) / 40.0));
    }
}

#[test]
fn fewer_samples_are_needed_than_with_fill_in() {
    let (graph, estimator) = (lattice(10), Estimator::new());
    let samples = field(&graph, 1.0, 6);
    let pattern = FactorPattern::from_graph(&graph, Order::FillReducing).unwrap();
    assert!(matches!(
        estimator.fit(&pattern, &samples),
        Err(Error::TooFewSamples { .. })
    ));
    let estimate = estimator.select(&graph, Order::Given, &samples).unwrap();
    assert_defining_equations(&estimate, &graph, &(cross_products(&samples) / 6.0));
}

#[test]
fn a_singular_clique_is_named() {
    let select = |samples| Estimator::new().select(&cycle(5), Order::Given, &samples);
    assert!(matches!(
        select(noise(1, 5, 1)),
        Err(Error::TooFewSamples { needed: 2, .. })
    ));
    let copied = changed(&noise(20, 5, 1), |variable, x| x[variable.min(3)]);
    assert!(matches!(select(copied), Err(Error::Unbounded { rows }) if rows.indices() == [3]));
}

/// With two samples each variable is a line in the plane. The estimate on a cycle exists unless the
/// lines come in the cycle's order (Buhl, 1993), although every clique is regular.
#[test]
fn an_estimate_that_does_not_exist_is_not_returned() {
    let select = |angles: [f64; 4]| {
        let value = |sample: usize, variable: usize| [f64::cos, f64::sin][sample](angles[variable]);
        let samples = Samples::from_fn(2, 4, value);
        Estimator::new().select(&cycle(4), Order::Given, &samples.unwrap())
    };
    assert!(select([0.0, 1.5, 0.7, 2.2]).is_ok());
    assert!(matches!(
        select([0.0, 0.7, 1.5, 2.2]),
        Err(Error::NotConverged { .. })
    ));
}
