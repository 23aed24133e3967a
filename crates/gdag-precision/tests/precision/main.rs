//! Precision estimation, against dense algebra.

mod estimate;
mod factor;
mod hard;
mod likelihood;
mod selection;

use faer::Mat;
use faer::linalg::solvers::DenseSolveCore;
use gdag::precision::{Factor, FactorPattern, Graph, Order, PrecisionMatrix, Samples};
use gdag::rand::{Rng, RngExt};
use gdag::seeded;
use proptest::prelude::ProptestConfig;
use proptest::test_runner::RngSeed;

fn cases(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

fn random_graph(size: usize, rng: &mut impl Rng) -> Graph {
    let pairs = rng.random_range(0..=3 * (size - 1));
    Graph::random(size, pairs, rng).unwrap()
}

fn random_order(rng: &mut impl Rng) -> Order {
    [Order::Given, Order::FillReducing][rng.random_range(0..2)]
}

/// A symbolic factor in either order, or a pattern that is not closed under elimination.
fn random_pattern(size: usize, rng: &mut impl Rng) -> FactorPattern {
    let graph = random_graph(size, rng);
    if rng.random_bool(0.4) {
        FactorPattern::new(size, graph.edges()).unwrap()
    } else {
        FactorPattern::from_graph(&graph, random_order(rng)).unwrap()
    }
}

fn random_theta(pattern: &FactorPattern, rng: &mut impl Rng) -> Vec<f64> {
    let value = |_| rng.random_range(-0.4..0.4);
    (0..pattern.parameters()).map(value).collect()
}

fn random_factor(size: usize, rng: &mut impl Rng) -> Factor {
    let pattern = random_pattern(size, rng);
    Factor::from_theta(&pattern, &random_theta(&pattern, rng)).unwrap()
}

fn complete(size: usize) -> FactorPattern {
    let upper = (0..size).flat_map(|column| (0..column).map(move |row| (row, column)));
    FactorPattern::new(size, upper).unwrap()
}

fn lattice(side: usize) -> Graph {
    let across = (0..side * side).filter(|site| site % side > 0);
    let down = (side..side * side).map(|site| (site - side, site));
    Graph::new(side * side, across.map(|site| (site - 1, site)).chain(down)).unwrap()
}

/// Independent standard normal values.
fn noise(count: usize, size: usize, seed: u64) -> Samples {
    let pattern = FactorPattern::new(size, []).unwrap();
    let identity = Factor::from_theta(&pattern, &vec![0.0; size]).unwrap();
    identity.sample(count, &mut seeded(seed)).unwrap()
}

/// Samples like these, with each value changed by `change(variable, that sample's values)`.
fn changed(samples: &Samples, change: impl Fn(usize, &[f64]) -> f64 + Sync) -> Samples {
    let by_sample = table(samples).transpose().to_owned();
    Samples::from_fn(samples.count(), samples.variables(), |sample, variable| {
        change(variable, by_sample.col_as_slice(sample))
    })
    .unwrap()
}

/// A row for each sample.
fn table(samples: &Samples) -> Mat<f64> {
    Mat::from_fn(samples.count(), samples.variables(), |sample, variable| {
        samples.variable(variable)[sample]
    })
}

fn cross_products(samples: &Samples) -> Mat<f64> {
    table(samples).transpose() * table(samples)
}

/// `R`, with each row and column moved to its variable's place.
fn dense_factor(factor: &Factor) -> Mat<f64> {
    let order: Vec<usize> = factor.pattern().order().collect();
    let mut dense = Mat::zeros(order.len(), order.len());
    for (row, column, value) in factor.entries() {
        dense[(order[row], order[column])] = value;
    }
    dense
}

fn dense(matrix: &PrecisionMatrix) -> Mat<f64> {
    let size = matrix.graph().variables();
    Mat::from_fn(size, size, |row, column| matrix.get(row, column))
}

fn inverse(matrix: &Mat<f64>) -> Mat<f64> {
    matrix.partial_piv_lu().inverse()
}

/// `ℓ` from the normal density as textbooks give it.
fn dense_likelihood(precision: &Mat<f64>, samples: &Samples) -> f64 {
    let (count, size) = (samples.count() as f64, samples.variables());
    let product = precision * cross_products(samples);
    let trace: f64 = (0..size).map(|index| product[(index, index)]).sum();
    let constant = size as f64 * std::f64::consts::TAU.ln();
    0.5 * (count * (constant - precision.determinant().ln()) + trace)
}

fn with_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
    pool.unwrap().install(work)
}

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    for (index, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!(
            (found - expected).abs() <= tolerance * expected.abs().max(1.0),
            "value {index} is {found}, expected {expected}"
        );
    }
}

#[track_caller]
fn assert_matrices_close(found: &Mat<f64>, expected: &Mat<f64>, tolerance: f64) {
    let error = (found - expected).norm_l2() / expected.norm_l2();
    assert!(error <= tolerance, "the relative error is {error:e}");
}
