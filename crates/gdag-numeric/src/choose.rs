//! Chooses the elimination order.

use gdag_order::{cuthill_mckee, dissection, minimum_degree, sections};
use gdag_sparse::{Graph, Ordering, Permutation, Problem, Result, Settings, parallel};
use gdag_symbolic::Elimination;

use crate::multipliers::with_multipliers;

/// What minimum degree and nested dissection take per vertex and per edge end, in flops of a
/// factorisation, divided by the steps in which they should repay it.
const MINIMUM_DEGREE_PRICE: f64 = 500.0;
const DISSECTION_PRICE: f64 = 1_500.0;

/// On a graph up to this size minimum degree is quick, so dissection waits to see if it is needed.
const QUICK: f64 = 1e6;

/// An order within this factor of the least time is not worth a search for another sweep.
const GOOD_ENOUGH: f64 = 1.02;

/// The elimination of all vertices: ordinary variables, then hubs, with the multipliers among them.
pub fn choose(problem: Problem<'_>, settings: &Settings) -> Result<Elimination> {
    let Problem { graph, depth, .. } = problem;
    let is_hub = graph.hubs();
    let variables = match problem.order {
        Some(order) => order.to_vec(),
        None if problem.solved_for.is_empty() && !is_hub.contains(&true) => {
            return eliminate(graph, depth, settings);
        }
        None => hubs_last(problem, &is_hub, settings)?,
    };
    let order = with_multipliers(problem, Permutation::from_order(variables));
    Ok(Elimination::new(graph, &order))
}

fn hubs_last(problem: Problem<'_>, is_hub: &[bool], settings: &Settings) -> Result<Vec<u32>> {
    let (hubs, ordinary): (Vec<u32>, Vec<u32>) =
        (0..problem.variables() as u32).partition(|&vertex| is_hub[vertex as usize]);
    let of_ordinary = |all: &[u32]| {
        ordinary
            .iter()
            .map(|&vertex| all[vertex as usize])
            .collect()
    };
    let depth: Option<Vec<u32>> = problem.depth.map(of_ordinary);
    let elimination = eliminate(
        &problem.graph.subgraph(&ordinary),
        depth.as_deref(),
        settings,
    )?;
    let order = elimination.order().old_of_new().iter();
    Ok(order
        .map(|&vertex| ordinary[vertex as usize])
        .chain(hubs)
        .collect())
}

fn eliminate(graph: &Graph, depth: Option<&[u32]>, settings: &Settings) -> Result<Elimination> {
    let order = match settings.ordering {
        Ordering::Natural => (0..graph.len() as u32).collect(),
        Ordering::MinimumDegree => minimum_degree(graph),
        Ordering::Dissection => dissection(graph, depth, &settings.cancellation)?,
        Ordering::Automatic => return cheapest(graph, depth, settings),
    };
    Ok(Elimination::new(graph, &Permutation::from_order(order)))
}

/// Tries candidates from quick to slow, for as long as a better order could repay the search.
fn cheapest(graph: &Graph, depth: Option<&[u32]>, settings: &Settings) -> Result<Elimination> {
    let workers = settings.workers;
    let priced = |order: Vec<u32>| Elimination::new(graph, &Permutation::from_order(order));
    let cheaper = |a: Elimination, b: Elimination| {
        if b.parallel_time(workers) < a.parallel_time(workers) {
            b
        } else {
            a
        }
    };
    // The work in two sections, and the better of those and of many, which shorten the critical path.
    let swept = |sweep: Vec<u32>| {
        let sweep = Permutation::from_order(sweep);
        let cut = |count: usize| priced(sections(graph, &sweep, count));
        let many = || (workers > 2).then(|| cut(workers.saturating_mul(2)));
        let (two, many) = parallel::join(|| cut(2), many);
        (two.parallel_time(1), many.into_iter().fold(two, cheaper))
    };
    let (mut work, mut best) = swept((0..graph.len() as u32).collect());
    if work > GOOD_ENOUGH * Elimination::least_time(graph) {
        let other = swept(cuthill_mckee(graph));
        (work, best) = (work.min(other.0), cheaper(best, other.1));
    }
    settings.cancellation.check()?;
    let size = (graph.len() + graph.adjacency().indices().len()) as f64;
    let dissected = || dissection(graph, depth, &settings.cancellation).map(priced);
    if work > DISSECTION_PRICE * size && size > QUICK {
        let (dissected, greedy) = parallel::join(dissected, || priced(minimum_degree(graph)));
        best = cheaper(cheaper(best, greedy), dissected?);
    } else if work > MINIMUM_DEGREE_PRICE * size {
        best = cheaper(best, priced(minimum_degree(graph)));
        if best.parallel_time(1) > DISSECTION_PRICE * size {
            best = cheaper(best, dissected()?);
        }
    }
    Ok(best)
}
