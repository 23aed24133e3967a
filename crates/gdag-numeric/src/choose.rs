//! Chooses the elimination order.

use gdag_order::{cuthill_mckee, dissection, minimum_degree, sections};
use gdag_sparse::{Graph, NONE, Ordering, Pattern, Permutation, Problem, Result, Settings};
use gdag_symbolic::Elimination;

/// What minimum degree and nested dissection take per vertex and per edge end, in flops of a
/// factorisation, divided by the steps in which they should repay it.
const MINIMUM_DEGREE_PRICE: f64 = 500.0;
const DISSECTION_PRICE: f64 = 1_500.0;

/// On a graph up to this size minimum degree is quick, so dissection waits to see if it is needed.
const QUICK: f64 = 1e6;

/// A variable in more exact rows than this would keep too many multipliers waiting.
const BUSY: usize = 16;

/// The order of all vertices: ordinary variables, then hubs, with the multipliers among them.
pub fn choose(problem: Problem<'_>, settings: &Settings) -> Result<Permutation> {
    let variables = Permutation::from_order(match problem.order {
        Some(order) => order.to_vec(),
        None => order_variables(problem, settings)?,
    });
    if problem.subjects.is_empty() {
        return Ok(variables);
    }
    let position = variables.new_of_old();
    let turns = position
        .iter()
        .copied()
        .chain(multiplier_turns(problem, position))
        .zip(0..);
    let turns: Vec<(u32, u32)> = turns.collect();
    let order = Pattern::from_pairs(position.len() + 1, turns.iter().copied());
    Ok(Permutation::from_order(order.indices().to_vec()))
}

/// The position of the variable after which each multiplier is eliminated.
///
/// The signs of the pivots are known if the rows eliminated so far are independent in the variables
/// eliminated so far. Waiting for a row's last variable ensures that, and is the most stable. But
/// rows that all wait for one busy variable form a dense block. A row with a subject need not wait
/// for those, provided that rows without one wait for all that their variables are defined by.
fn multiplier_turns(problem: Problem<'_>, position: &[u32]) -> Vec<u32> {
    let row = |multiplier: usize| {
        let neighbours = problem
            .graph
            .neighbours((position.len() + multiplier) as u32);
        neighbours.iter().map(|&variable| variable as usize)
    };
    let mut rows_of = vec![0; position.len()];
    (0..problem.subjects.len())
        .flat_map(row)
        .for_each(|variable| rows_of[variable] += 1);
    // For each variable, the last one that an early row in its definition did not wait for.
    let mut owed = vec![0; position.len()];
    let turn = |(multiplier, &subject): (usize, &u32)| {
        let last = row(multiplier)
            .map(|variable| position[variable].max(owed[variable]))
            .max()
            .unwrap_or(0);
        if subject == NONE {
            return last;
        }
        let awaited = row(multiplier)
            .filter(|&variable| rows_of[variable] <= BUSY || variable == subject as usize);
        let turn = awaited
            .map(|variable| position[variable])
            .max()
            .unwrap_or(0);
        owed[subject as usize] = if turn < last {
            last
        } else {
            row(multiplier)
                .map(|variable| owed[variable])
                .max()
                .unwrap_or(0)
        };
        turn
    };
    problem.subjects.iter().enumerate().map(turn).collect()
}

fn order_variables(problem: Problem<'_>, settings: &Settings) -> Result<Vec<u32>> {
    let is_hub = problem.graph.hubs();
    let (hubs, ordinary): (Vec<u32>, Vec<u32>) =
        (0..problem.variables() as u32).partition(|&vertex| is_hub[vertex as usize]);
    if ordinary.len() == problem.graph.len() {
        return order(problem.graph, problem.depth, settings);
    }
    let depth: Option<Vec<u32>> = problem.depth.map(|depth| {
        ordinary
            .iter()
            .map(|&vertex| depth[vertex as usize])
            .collect()
    });
    let order = order(
        &problem.graph.subgraph(&ordinary),
        depth.as_deref(),
        settings,
    )?;
    Ok(order
        .into_iter()
        .map(|vertex| ordinary[vertex as usize])
        .chain(hubs)
        .collect())
}

fn order(graph: &Graph, depth: Option<&[u32]>, settings: &Settings) -> Result<Vec<u32>> {
    match settings.ordering {
        Ordering::Natural => Ok((0..graph.len() as u32).collect()),
        Ordering::MinimumDegree => Ok(minimum_degree(graph)),
        Ordering::Dissection => dissection(graph, depth, &settings.cancellation),
        Ordering::Automatic => cheapest(graph, depth, settings),
    }
}

/// Tries candidates from quick to slow, for as long as a better order could repay the search.
fn cheapest(graph: &Graph, depth: Option<&[u32]>, settings: &Settings) -> Result<Vec<u32>> {
    let workers = settings.workers;
    let priced = |order: Vec<u32>| {
        let elimination = Elimination::new(graph, &Permutation::from_order(order));
        let time = elimination.parallel_time(workers);
        (time, elimination)
    };
    let cheaper = |a: (f64, Elimination), b: (f64, Elimination)| if b.0 < a.0 { b } else { a };
    let size = (graph.len() + graph.adjacency().indices().len()) as f64;
    let mut sweep: Vec<u32> = (0..graph.len() as u32).collect();
    let mut best = priced(sections(graph, &sweep, 2));
    // An order without fill cannot be bettered.
    if 2 * best.1.entries() > (size + graph.len() as f64) as u64 {
        let other = cuthill_mckee(graph);
        let candidate = priced(sections(graph, &other, 2));
        if candidate.0 < best.0 {
            (sweep, best) = (other, candidate);
        }
    }
    settings.cancellation.check()?;
    let work = best.1.parallel_time(1);
    // More sections pay only if the critical path is what takes the time.
    if workers > 2 && work < 0.99 * best.0 * workers as f64 {
        best = cheaper(
            best,
            priced(sections(graph, &sweep, workers.saturating_mul(2))),
        );
    }
    let dissected = || dissection(graph, depth, &settings.cancellation).map(priced);
    if work > DISSECTION_PRICE * size && size > QUICK {
        let (dissected, greedy) = rayon::join(dissected, || priced(minimum_degree(graph)));
        best = cheaper(cheaper(best, greedy), dissected?);
    } else if work > MINIMUM_DEGREE_PRICE * size {
        best = cheaper(best, priced(minimum_degree(graph)));
        if best.1.parallel_time(1) > DISSECTION_PRICE * size {
            best = cheaper(best, dissected()?);
        }
    }
    Ok(best.1.order().old_of_new().to_vec())
}
