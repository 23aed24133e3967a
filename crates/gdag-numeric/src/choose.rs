//! Chooses the elimination order.

use gdag_order::{Core, core, dissection, minimum_degree};
use gdag_sparse::{Graph, Ordering, Permutation, Problem, Result, Settings};
use gdag_symbolic::Elimination;

use crate::multipliers::with_multipliers;
use crate::sweep::Sweep;

/// What minimum degree and nested dissection take per vertex and per edge end, in flops of a
/// factorisation, divided by the steps in which they should repay it.
const MINIMUM_DEGREE_PRICE: f64 = 500.0;
const DISSECTION_PRICE: f64 = 1_000.0;

/// On a graph up to this size minimum degree is too quick to leave out.
const QUICK: f64 = 1e6;

/// A graph with an edge in so many pairs has no separator worth looking for.
const DENSE: f64 = 4.0;

/// A sweep is priced exactly if its bound is within this factor of the best order.
const CLOSE: f64 = 1.5;

/// Separators are poor if one dense block holds this share of the flops.
const TOP_HEAVY: f64 = 0.3;

/// The elimination of all vertices: ordinary variables, then hubs, with the multipliers among them.
pub fn choose(problem: Problem<'_>, settings: &Settings) -> Result<Elimination> {
    let Problem { graph, depth, .. } = problem;
    let is_hub = graph.hubs();
    let variables = match problem.order {
        Some(order) => order.to_vec(),
        None if problem.solved_for.is_empty() && !is_hub.contains(&true) => {
            return Ok(candidate(graph, depth, settings)?.priced(graph));
        }
        None => hubs_last(problem, &is_hub, settings)?,
    };
    let order = with_multipliers(problem, Permutation::from_order(variables));
    Ok(Elimination::new(graph, order))
}

fn hubs_last(problem: Problem<'_>, is_hub: &[bool], settings: &Settings) -> Result<Vec<u32>> {
    let (hubs, ordinary): (Vec<u32>, Vec<u32>) =
        (0..problem.variables() as u32).partition(|&vertex| is_hub[vertex as usize]);
    let mut order = order_among(
        &problem.graph.subgraph(&ordinary),
        &ordinary,
        problem.depth,
        settings,
    )?;
    order.extend(hubs);
    Ok(order)
}

/// An order of some `vertices`, which number their own `graph`.
fn order_among(
    graph: &Graph,
    vertices: &[u32],
    depth: Option<&[u32]>,
    settings: &Settings,
) -> Result<Vec<u32>> {
    let pick = |all: &[u32], indices: &[u32]| -> Vec<u32> {
        indices.iter().map(|&index| all[index as usize]).collect()
    };
    let depth = depth.map(|depth| pick(depth, vertices));
    Ok(match candidate(graph, depth.as_deref(), settings)? {
        Candidate::Order(order) => pick(vertices, &order),
        Candidate::Priced(elimination) => pick(vertices, elimination.order().old_of_new()),
    })
}

/// An order, with its elimination if choosing it took that.
enum Candidate {
    Order(Vec<u32>),
    Priced(Elimination),
}

impl Candidate {
    fn priced(self, graph: &Graph) -> Elimination {
        match self {
            Self::Order(order) => priced(graph, order),
            Self::Priced(elimination) => elimination,
        }
    }
}

fn priced(graph: &Graph, order: Vec<u32>) -> Elimination {
    Elimination::new(graph, Permutation::from_order(order))
}

fn candidate(graph: &Graph, depth: Option<&[u32]>, settings: &Settings) -> Result<Candidate> {
    Ok(Candidate::Order(match settings.ordering {
        Ordering::Natural => (0..graph.len() as u32).collect(),
        Ordering::MinimumDegree => minimum_degree(graph, settings)?,
        Ordering::Dissection => dissection(graph, depth, settings)?,
        Ordering::Automatic => return cheapest(graph, depth, settings),
    }))
}

/// Tries orders from quick to slow, for as long as a better one could repay the search.
fn cheapest(graph: &Graph, depth: Option<&[u32]>, settings: &Settings) -> Result<Candidate> {
    let (sweep, workers) = (Sweep::new(graph), settings.workers);
    settings.cancellation.check()?;
    if sweep.is_good_enough || sweep.time(1) <= MINIMUM_DEGREE_PRICE * size(graph) {
        return Ok(Candidate::Order(sweep.order(graph, workers)));
    }
    let mut orders = match core(graph, settings)? {
        Some(Core {
            mut periphery,
            vertices,
            graph: core,
        }) => {
            periphery.extend(order_among(&core, &vertices, depth, settings)?);
            vec![priced(graph, periphery)]
        }
        None => searches(graph, depth, sweep.time(1), settings)?,
    };
    let time = |elimination: &Elimination| elimination.parallel_time(workers);
    if orders
        .iter()
        .all(|order| sweep.time(workers) < CLOSE * time(order))
    {
        orders.insert(0, priced(graph, sweep.order(graph, workers)));
    }
    let best = orders
        .into_iter()
        .min_by(|a, b| time(a).total_cmp(&time(b)));
    Ok(Candidate::Priced(best.expect("there is an order")))
}

/// Minimum degree, dissection or both, whichever could repay itself against an order of this `work`.
fn searches(
    graph: &Graph,
    depth: Option<&[u32]>,
    work: f64,
    settings: &Settings,
) -> Result<Vec<Elimination>> {
    let greedy = || minimum_degree(graph, settings).map(|order| priced(graph, order));
    let dissected = || dissection(graph, depth, settings).map(|order| priced(graph, order));
    let is_dense = DENSE * size(graph) > (graph.len() as f64).powi(2);
    let repays = |work: f64| work > DISSECTION_PRICE * size(graph) && !is_dense;
    let (first, second);
    if repays(work) && size(graph) > QUICK {
        first = dissected()?;
        second = is_top_heavy(&first).then(greedy);
    } else {
        first = greedy()?;
        second = repays(work.min(first.parallel_time(1))).then(dissected);
    }
    [Ok(first)].into_iter().chain(second).collect()
}

/// Whether the tallest column's block takes most of the work. Dissection beats minimum degree where
/// separators are small, and then the work is spread over many.
fn is_top_heavy(elimination: &Elimination) -> bool {
    let tallest = elimination
        .counts()
        .iter()
        .fold(0, |most, &count| count.max(most));
    f64::from(tallest).powi(3) / 3.0 > TOP_HEAVY * elimination.flops() as f64
}

fn size(graph: &Graph) -> f64 {
    (graph.len() + graph.adjacency().indices().len()) as f64
}
