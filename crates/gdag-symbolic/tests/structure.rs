//! The analysis against elimination on a dense matrix of booleans.

use gdag_sparse::{Error, Graph, Memory, Pattern, Permutation, Settings};
use gdag_symbolic::{Elimination, Outline, Plan, Symbolic};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn symbolic(graph: &Graph, elimination: Elimination) -> Symbolic {
    let outline = Outline::new(graph, elimination, graph.len(), Memory::default(), 1);
    Symbolic::new(outline.unwrap()).unwrap()
}

fn graph(size: usize, cliques: impl IntoIterator<Item = Vec<u32>>) -> Graph {
    Graph::from_cliques(
        size,
        &cliques.into_iter().collect::<Pattern>(),
        &Settings::default(),
    )
    .unwrap()
}

fn natural(size: usize) -> Permutation {
    Permutation::from_order((0..size as u32).collect())
}

/// The rows of each column of the factor.
fn dense_fill(graph: &Graph, order: &Permutation) -> Vec<Vec<u32>> {
    let mut filled = vec![vec![false; graph.len()]; graph.len()];
    for (a, b) in graph.adjacency().pairs() {
        filled[order.new_of_old()[a as usize] as usize][order.new_of_old()[b as usize] as usize] =
            true;
    }
    let eliminate = |column: usize| {
        let rows: Vec<usize> = (column..graph.len())
            .filter(|&row| row == column || filled[column][row])
            .collect();
        rows.iter()
            .for_each(|&a| rows.iter().for_each(|&b| filled[a][b] = true));
        rows.into_iter().map(|row| row as u32).collect()
    };
    (0..graph.len()).map(eliminate).collect()
}

fn shuffled_graphs() -> impl Strategy<Value = (Graph, Permutation)> {
    (1..300u32).prop_flat_map(|size| {
        let cliques =
            prop::collection::vec(prop::collection::vec(0..size, 1..5), 0..2 * size as usize);
        let order = Just((0..size).collect::<Vec<_>>()).prop_shuffle();
        (cliques, order).prop_map(move |(cliques, order)| {
            (
                graph(size as usize, cliques),
                Permutation::from_order(order),
            )
        })
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 60, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn counts_are_those_of_dense_elimination((graph, order) in shuffled_graphs()) {
        let (elimination, fill) = (Elimination::new(&graph, order.clone()), dense_fill(&graph, &order));
        for (&count, &vertex) in elimination.counts().iter().zip(elimination.order().old_of_new()) {
            prop_assert_eq!(count as usize, fill[order.new_of_old()[vertex as usize] as usize].len());
        }
        prop_assert_eq!(elimination.flops(), fill.iter().map(|rows| rows.len().pow(2) as u64).sum::<u64>());
    }

    #[test]
    fn panels_hold_the_fill_and_blocks_point_at_it((graph, order) in shuffled_graphs()) {
        let symbolic = symbolic(&graph, Elimination::new(&graph, order));
        let fill = dense_fill(&graph, &symbolic.order);
        prop_assert!(symbolic.panels.iter().flat_map(|panel| panel.columns()).eq(0..graph.len()));
        for (index, panel) in symbolic.panels.iter().enumerate() {
            let rows = symbolic.rows(panel);
            prop_assert!(panel.columns().all(|column| fill[column].iter().all(|row| rows.contains(row))));
            let mut next = panel.width;
            for block in symbolic.outgoing[index].iter().map(|&block| symbolic.blocks[block as usize]) {
                prop_assert_eq!(block.start, next);
                next += block.count;
                let target = &symbolic.panels[block.target as usize];
                for (row, position) in rows[block.start as usize..].iter().zip(&symbolic.relative[block.relative as usize..]) {
                    prop_assert_eq!(*row, symbolic.rows(target)[(position - target.shift) as usize]);
                }
            }
            prop_assert_eq!(next, panel.height);
        }
    }
}

#[test]
fn every_stage_waits_for_its_sources() {
    let side = 22u32;
    let steps = |v: u32| {
        [1, side, side * side]
            .into_iter()
            .filter_map(move |step| v.checked_sub(step))
    };
    let graph = graph(
        side.pow(3) as usize,
        (0..side.pow(3)).map(|v| steps(v).chain([v]).collect()),
    );
    let order = Permutation::from_order(
        (0..graph.len() as u32)
            .map(|v| v * 5 % side.pow(3))
            .collect(),
    );
    let symbolic = symbolic(&graph, Elimination::new(&graph, order));
    let plan = Plan::new(&symbolic).unwrap();
    assert!(
        plan.stages
            .iter()
            .any(|stage| !stage.first && stage.rows.start > 0),
        "no panel is heavy"
    );

    let tasks = plan.ascent_stages.len();
    let mut precedes = vec![vec![false; tasks]; tasks];
    let mut writers = vec![Vec::new(); graph.len()];
    for (task, stages) in plan.ascent_stages.iter().enumerate() {
        precedes[task][task] = true;
        for stage in &plan.stages[stages.start as usize..stages.end as usize] {
            let own = symbolic.panels[stage.panel as usize].first as usize;
            for update in &plan.updates[stage.updates.start as usize..stage.updates.end as usize] {
                assert!(
                    writers[update.first as usize]
                        .iter()
                        .all(|&(writer, _)| precedes[task][writer])
                );
            }
            let needs = |rows: u32| rows == stage.rows.start || (rows == 0 && stage.last);
            assert!(
                writers[own]
                    .iter()
                    .all(|&(writer, rows)| !needs(rows) || precedes[task][writer])
            );
            writers[own].push((task, stage.rows.start));
        }
        for &successor in &plan.ascent.successors[task] {
            (0..=task).for_each(|earlier| {
                precedes[successor as usize][earlier] |= precedes[task][earlier]
            });
        }
    }
}

#[test]
fn a_tree_may_be_a_million_deep() {
    let size = 1_000_000;
    let chain = graph(
        size,
        (1..size as u32).map(|vertex| vec![vertex - 1, vertex]),
    );
    let elimination = Elimination::new(&chain, natural(size));
    assert_eq!(elimination.entries(), 2 * size as u64 - 1);
    let plan = Plan::new(&symbolic(&chain, elimination)).unwrap();
    assert_eq!(
        plan.descent_panels.last().map(|panels| panels.start),
        Some(0)
    );
}

#[test]
fn a_huge_factor_is_counted_in_64_bits_and_refused() {
    // Eliminating the centre of a star first fills the whole factor.
    let size = 1_000_000;
    let star = graph(size, (1..size as u32).map(|vertex| vec![0, vertex]));
    let (elimination, n) = (Elimination::new(&star, natural(size)), size as u64);
    assert_eq!(elimination.entries(), n * (n + 1) / 2);
    assert_eq!(elimination.flops(), n * (n + 1) * (2 * n + 1) / 6);
    let memory = Memory {
        limit: Some(1 << 40),
        held: 0,
    };
    assert!(
        matches!(Outline::new(&star, elimination, size, memory, 1), Err(Error::OutOfMemory { needed, .. }) if needed >= 4 * n * n)
    );
}

#[test]
fn the_cuts_of_a_long_path_have_panels_of_their_own() {
    let (size, cuts) = (40_000, [10_000, 30_000, 20_000]);
    let path = graph(size as usize, (1..size).map(|i| vec![i - 1, i]));
    let sections = (0..size).filter(|vertex| !cuts.contains(vertex));
    let order = Permutation::from_order(sections.chain(cuts).collect());
    let symbolic = symbolic(&path, Elimination::new(&path, order));
    for cut in cuts {
        let column = symbolic.order.new_of_old()[cut as usize] as usize;
        let mut panels = symbolic.panels.iter();
        assert!(panels.any(|panel| panel.columns() == (column..column + 1)));
    }
}

#[test]
fn the_time_is_that_of_the_longest_branch_when_workers_abound() {
    let path = graph(1001, (1..1001).map(|i| vec![i - 1, i]));
    let from_both_ends = (0..500).chain((500..1001).rev()).collect();
    let halves = Elimination::new(&path, Permutation::from_order(from_both_ends));
    let whole = Elimination::new(&path, natural(1001));
    let least = Elimination::least_time(&path);
    assert!(least <= whole.parallel_time(1) && whole.parallel_time(1) < 1.001 * least);
    assert_eq!(whole.parallel_time(64), whole.parallel_time(1));
    assert!((halves.parallel_time(64) / least - 0.5).abs() < 1e-3);
}

#[test]
#[should_panic(expected = "another graph's elimination")]
fn an_outline_refuses_a_tree_that_is_not_its_graphs() {
    // Two stars, and the same with their centres exchanged: the counts agree, but not the trees.
    let stars = |centres: [u32; 2]| graph(200, (0..198).map(|v| vec![v, centres[v as usize % 2]]));
    let elimination = Elimination::new(&stars([198, 199]), natural(200));
    symbolic(&stars([199, 198]), elimination);
}
