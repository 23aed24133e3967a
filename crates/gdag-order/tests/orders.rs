//! Every order is a permutation, the same whatever else is running, and as good as theory allows.

use std::collections::BTreeSet;

use gdag_order::{core, cuthill_mckee, dissection, front_sizes, minimum_degree, sections};
use gdag_sparse::{Error, Graph, Pattern, Permutation, Settings, mix};
use gdag_symbolic::Elimination;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn graph(size: usize, edges: impl IntoIterator<Item = [usize; 2]>) -> Graph {
    let edges: Pattern = edges
        .into_iter()
        .map(|ends| ends.map(|vertex| vertex as u32))
        .collect();
    Graph::from_cliques(size, &edges, &Settings::default()).unwrap()
}

/// A lattice with some irregular shortcuts, on which the multilevel search finds the best separators.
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
        let dissected = dissection(&graph, Some(&depth), &Settings::default()).unwrap();
        for mut order in [minimum_degree(&graph, &Settings::default()).unwrap(), sections(&graph, &Permutation::from_order(sweep.clone()), count), sweep, dissected] {
            order.sort_unstable();
            prop_assert!(order.into_iter().eq(0..size as u32));
        }
    }

    #[test]
    fn a_front_bounds_its_column(size in 1..100usize, ends in prop::collection::vec(any::<[usize; 2]>(), 0..200)) {
        let graph = graph(size, ends.iter().map(|ends| ends.map(|end| end % size)));
        let sweep = Permutation::from_order(cuthill_mckee(&graph));
        let fronts: Vec<u32> = front_sizes(&graph, &sweep).collect();
        let elimination = Elimination::new(&graph, sweep.clone());
        for (&count, &vertex) in elimination.counts().iter().zip(elimination.order().old_of_new()) {
            prop_assert!(count <= 1 + fronts[sweep.new_of_old()[vertex as usize] as usize]);
        }
    }

    #[test]
    fn a_dense_graph_gets_a_vertex_of_least_degree_each_time(
        size in 2..150usize,
        ends in prop::collection::vec(any::<[usize; 2]>(), 900..1500),
    ) {
        let graph = graph(size, ends.iter().map(|ends| ends.map(|end| end % size)));
        let mut filled: Vec<BTreeSet<u32>> = graph.adjacency().iter().map(|own| own.iter().copied().collect()).collect();
        let order = minimum_degree(&graph, &Settings::default()).unwrap();
        for (turn, &pivot) in order.iter().enumerate() {
            let least = order[turn..].iter().map(|&vertex| filled[vertex as usize].len()).min();
            let clique = std::mem::take(&mut filled[pivot as usize]);
            prop_assert_eq!(Some(clique.len()), least);
            for &vertex in &clique {
                filled[vertex as usize].extend(&clique);
                filled[vertex as usize].retain(|&other| other != vertex && other != pivot);
            }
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
        pool.install(|| dissection(&graph, None, &Settings::default()).unwrap())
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
    let settings = Settings::default();
    settings.cancellation.cancel();
    assert_eq!(
        dissection(&tangled(20), None, &settings),
        Err(Error::Cancelled)
    );
}

fn flops(graph: &Graph, order: Vec<u32>) -> f64 {
    Elimination::new(graph, Permutation::from_order(order)).flops() as f64
}

/// George's dissection of a square of nine-point stencils takes `829/84 side³` multiplications,
/// less lower terms, and a flop count is twice that.
#[test]
fn a_dissection_is_as_good_as_the_textbooks_however_the_lattice_is_numbered() {
    let side = 127;
    for step in [1, 5003] {
        let at = move |x: usize, y: usize| (x * side + y) * step % (side * side);
        let cells = (1..side).flat_map(|x| (1..side).map(move |y| (x, y)));
        let cliques: Pattern = cells
            .map(|(x, y)| {
                [at(x, y), at(x - 1, y), at(x, y - 1), at(x - 1, y - 1)].map(|v| v as u32)
            })
            .collect();
        let lattice = Graph::from_cliques(side * side, &cliques, &Settings::default()).unwrap();
        let order = dissection(&lattice, None, &Settings::default()).unwrap();
        assert!(flops(&lattice, order) < 2.0 * 829.0 / 84.0 * (side as f64).powi(3));
    }
}

#[test]
fn the_multilevel_search_finds_a_waist_that_no_level_set_shows() {
    // Two random graphs that share five vertices.
    let (half, waist) = (1500, 5);
    let end =
        |edge: usize, end| edge % 2 * half + mix((2 * edge + end) as u64) as usize % (half + waist);
    let graph = graph(
        2 * half + waist,
        (0..20 * half).map(|edge| [end(edge, 0), end(edge, 1)]),
    );
    let mut order = dissection(&graph, None, &Settings::default()).unwrap();
    order[2 * half..].sort_unstable();
    assert_eq!(order[2 * half..], [1500, 1501, 1502, 1503, 1504]);
}

#[test]
fn the_core_of_crossed_factors_is_the_smaller_factor() {
    let (raters, items) = (400, 30);
    let rated =
        |rater: usize| [rater % items, (rater + 1) % items].map(|item| [rater, raters + item]);
    let crossed = graph(raters + items, (0..raters).flat_map(rated));
    let core = core(&crossed, &Settings::default()).unwrap().unwrap();
    assert!(core.periphery.into_iter().eq(0..400) && core.vertices.into_iter().eq(400..430));
    for item in 0..30 {
        let neighbours = BTreeSet::from_iter(core.graph.neighbours(item).iter().copied());
        assert_eq!(
            neighbours,
            BTreeSet::from([(item + 1) % 30, (item + 29) % 30])
        );
    }
    assert!(
        gdag_order::core(&tangled(30), &Settings::default())
            .unwrap()
            .is_none()
    );
}
