//! Every order is a permutation, and the same whatever else is running.

use gdag_order::{cuthill_mckee, dissection, minimum_degree, sections};
use gdag_sparse::{Cancellation, Error, Graph, Pattern, Permutation, Settings};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn graph(size: usize, edges: impl IntoIterator<Item = [usize; 2]>) -> Graph {
    let edges: Pattern = edges
        .into_iter()
        .map(|ends| ends.map(|vertex| vertex as u32))
        .collect();
    Graph::from_cliques(size, &edges, &Settings::default()).unwrap()
}

/// A lattice with some irregular shortcuts, on which METIS finds the best separators.
fn tangled(side: usize) -> Graph {
    let size = side * side;
    let edges = (0..size).flat_map(|v| {
        [
            [v, (v + 1) % size],
            [v, (v + side) % size],
            [v, (v + v * v % 97) % size],
        ]
    });
    graph(size, edges)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn every_order_is_a_permutation(
        size in 0..600usize,
        ends in prop::collection::vec(any::<[usize; 2]>(), 0..1500),
        count in 0..40usize,
    ) {
        let graph = graph(size, ends.iter().filter(|_| size > 0).map(|ends| ends.map(|end| end % size)));
        let depth: Vec<u32> = (0..size as u32).map(|vertex| vertex / 7).collect();
        let sweep = cuthill_mckee(&graph);
        let dissected = dissection(&graph, Some(&depth), &Cancellation::new()).unwrap();
        for mut order in [minimum_degree(&graph), sections(&graph, &Permutation::from_order(sweep.clone()), count), sweep, dissected] {
            order.sort_unstable();
            prop_assert!(order.into_iter().eq(0..size as u32));
        }
    }
}

#[test]
fn concurrent_dissections_agree() {
    let graph = tangled(70);
    let dissect = |threads| {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap();
        pool.install(|| dissection(&graph, None, &Cancellation::new()).unwrap())
    };
    let alone = dissect(1);
    std::thread::scope(|scope| {
        let runs = [1, 2, 2, 7].map(|threads| scope.spawn(move || dissect(threads)));
        runs.into_iter()
            .for_each(|run| assert_eq!(run.join().unwrap(), alone));
    });
}

#[test]
fn a_sweep_recovers_a_shuffled_chain() {
    let label = |position: usize| (position * 37 + 11) % 101;
    let sweep = cuthill_mckee(&graph(
        101,
        (1..101).map(|position| [label(position - 1), label(position)]),
    ));
    let chain = (0..101).map(|position| label(position) as u32);
    assert!(sweep.iter().copied().eq(chain.clone()) || sweep.iter().copied().eq(chain.rev()));
}

#[test]
fn a_cancelled_dissection_says_so() {
    let cancellation = Cancellation::new();
    cancellation.cancel();
    assert_eq!(
        dissection(&tangled(20), None, &cancellation),
        Err(Error::Cancelled)
    );
}
