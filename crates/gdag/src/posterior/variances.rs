//! Chooses, by counts, how to find the variances of linear expressions.

use std::sync::Arc;

use gdag_sparse::parallel::{self, lock};
use gdag_sparse::{Cost, LANES, NONE, Pattern};

use super::Posterior;
use crate::engine::{Engine, on_system};
use crate::rows::{LONG, Structure, runs};
use crate::system::{Combination, Route, is_on_pattern};
use crate::{Error, Result};

/// Work is counted in the flops of a large factorisation. A solve is bound by memory, so it takes
/// this many for each entry of the factor and for each column.
const SOLVE: (f64, f64) = (64.0, 2000.0);

/// What an analysis takes for each entry of the matrix, and for each pair of announced terms.
const ANALYSIS: (f64, f64) = (8000.0, 200.0);

/// A factorisation's or an inversion's work for each entry of the factor, beside its flops.
const SWEEP: f64 = 100.0;

impl Posterior<'_> {
    pub(super) fn covariance_of(&self, a: &Combination, b: &Combination) -> Result<f64> {
        if a.is_empty() || b.is_empty() {
            return Ok(0.0);
        }
        // An inverse of two factorisations is always worth it. A dearer one must be earned by single
        // solves, whose answers are kept so that they do not change.
        let cost = self.engine.structure.analysis.cost();
        let excess = cost
            .inverse_flops
            .saturating_sub(cost.flops.saturating_mul(2));
        let solves = (excess / (4 * LANES as u64 * cost.entries.max(1))) as usize;
        if solves > 0 {
            let terms = a.iter().chain(&[(NONE, 0.0)]).chain(b);
            let key: Vec<_> = terms.map(|&(column, x)| (column, x.to_bits())).collect();
            let solved = lock(&self.engine.solved);
            if let Some(&covariance) = solved.get(&key) {
                return Ok(covariance);
            }
            if solved.len() < solves {
                drop(solved);
                let covariance = self.engine.ask(self.request, |either, context| {
                    on_system!(either, |system| system.solve_for(context, a, b))
                })?;
                lock(&self.engine.solved).insert(key, covariance);
                return Ok(covariance);
            }
        }
        self.engine.ask(self.request, |either, context| {
            on_system!(either, |system| system.covariance(context, a, b))
        })
    }

    // Not generic, so that the work is compiled here and not in the caller's crate.
    pub(super) fn variances_with(
        &self,
        count: usize,
        combination: &(dyn Fn(usize) -> Result<Combination> + Sync),
    ) -> Result<Vec<f64>> {
        if count == 0 {
            return Ok(Vec::new());
        }
        let context = self.engine.context(self.request);
        let mut longest = 0;
        for index in (0..count).step_by(1 + count / 16) {
            longest = longest.max(combination(index)?.len());
        }
        let bytes = (count as u64).saturating_mul(150 + 24 * longest as u64);
        context
            .memory
            .check(bytes, || format!("the variances of {count} expressions"))?;
        let mut combinations = Vec::with_capacity(count);
        for run in parallel::map(runs(count), |run| {
            context.cancellation.check()?;
            run.map(combination).collect::<Result<Vec<_>>>()
        }) {
            combinations.extend(run?);
        }
        let structure = &self.engine.structure;
        let (route, work, outside) = plan(structure, &combinations);
        let pairs: usize = outside
            .iter()
            .map(|&index| combinations[index].len().pow(2))
            .sum();
        let entries = structure.analysis.lower().indices().len();
        let analysis = ANALYSIS.0 * entries as f64 + ANALYSIS.1 * pairs as f64;
        if analysis + factorise_and_invert(structure.analysis.cost()) < work {
            match self.variances_announced(&combinations, &outside, work) {
                Ok(None) | Err(Error::OutOfMemory { .. } | Error::TooLarge { .. }) => {}
                result => return result.map(Option::unwrap_or_default),
            }
        }
        self.engine.ask(self.request, |either, context| {
            on_system!(either, |system| system.variances_of(
                context,
                &combinations,
                &route
            ))
        })
    }

    /// The variances from another analysis, in which the combinations `outside` the matrix's pattern
    /// are on it, unless its factor turns out to take more than so much `work`.
    fn variances_announced(
        &self,
        combinations: &[Combination],
        outside: &[usize],
        work: f64,
    ) -> Result<Option<Vec<f64>>> {
        let (old, mut request) = (self.engine, self.request);
        let mut node_of = vec![NONE; old.structure.size()];
        for (node, &column) in (0..).zip(&old.structure.column_of) {
            node_of
                .get_mut(column as usize)
                .into_iter()
                .for_each(|own| *own = node);
        }
        let node = |term: &(u32, f64)| node_of[term.0 as usize];
        let announced = outside.iter().map(|&index| &combinations[index]);
        let announced: Pattern = announced
            .filter(|terms| terms.len() <= LONG)
            .map(|terms| terms.iter().map(node))
            .collect();
        let mut settings = request.settings.clone();
        settings.memory = settings.memory.holding(old.bytes());
        (request.settings, request.is_shared) = (&settings, false);
        let structure = Structure::new(request.model, &announced, request.backend, &settings)?;
        if factorise_and_invert(structure.analysis.cost()) > work {
            return Ok(None);
        }
        let renumber = |terms: &Combination| {
            let terms = terms
                .iter()
                .map(|term| (structure.column_of[node(term) as usize], term.1));
            let mut terms: Combination = terms.collect();
            terms.sort_unstable_by_key(|term| term.0);
            terms
        };
        let combinations: Vec<Combination> = combinations.iter().map(renumber).collect();
        let route = plan(&structure, &combinations).0;
        let engine = Engine::like(old, Arc::new(structure), request)?;
        let variances = engine.ask(request, |either, context| {
            on_system!(either, |system| system.variances_of(
                context,
                &combinations,
                &route
            ))
        });
        variances.map(Some)
    }
}

fn factorise_and_invert(cost: Cost) -> f64 {
    cost.flops as f64 + cost.inverse_flops as f64 + 2.0 * SWEEP * cost.entries as f64
}

/// The cheapest route with this structure, its work, and the combinations outside the pattern.
fn plan(structure: &Structure, combinations: &[Combination]) -> (Route, f64, Vec<usize>) {
    let (lower, cost) = (structure.analysis.lower(), structure.analysis.cost());
    let solve = SOLVE.0 * cost.entries as f64 + SOLVE.1 * lower.len() as f64;
    let solves = |count: usize| solve * count.div_ceil(LANES) as f64;
    let inverse = cost.inverse_flops as f64 + SWEEP * cost.entries as f64;
    let mut uses = vec![0u32; lower.len()];
    for &(column, _) in combinations.iter().flatten() {
        uses[column as usize] += 1;
    }
    let distinct: Vec<u32> = (0..)
        .zip(&uses)
        .filter(|of| *of.1 > 0)
        .map(|of| of.0)
        .collect();
    let outside = parallel::map(runs(combinations.len()), |run| {
        let outside = run.filter(|&index| !is_on_pattern(lower, &combinations[index]));
        outside.collect::<Vec<_>>()
    })
    .concat();
    let shared = shared_columns(
        lower,
        outside.iter().map(|&index| &combinations[index]),
        &uses,
    );
    let routes = [
        (solves(combinations.len()), false, Vec::new()),
        (solves(distinct.len()), false, distinct),
        (inverse + solves(outside.len()), true, Vec::new()),
        (inverse + solves(shared.len()), true, shared),
    ];
    let cheapest = routes.into_iter().min_by(|a, b| a.0.total_cmp(&b.0));
    let (work, inverts, columns) = cheapest.expect("there are routes");
    (Route { inverts, columns }, work, outside)
}

/// Columns without which each combination is on the pattern. Each keeps its least used terms.
fn shared_columns<'a>(
    lower: &Pattern,
    combinations: impl Iterator<Item = &'a Combination>,
    uses: &[u32],
) -> Vec<u32> {
    let mut is_shared = vec![false; uses.len()];
    let (mut columns, mut kept) = (Vec::new(), Vec::<u32>::new());
    for combination in combinations {
        columns.clear();
        kept.clear();
        columns.extend(
            combination
                .iter()
                .map(|term| term.0)
                .filter(|&j| !is_shared[j as usize]),
        );
        columns.sort_by_key(|&column| uses[column as usize]);
        for &a in &columns {
            let is_joined = |&b: &u32| lower.position(a.min(b) as usize, a.max(b)).is_some();
            match kept.iter().all(is_joined) {
                true => kept.push(a),
                false => is_shared[a as usize] = true,
            }
        }
    }
    (0..)
        .zip(is_shared)
        .filter(|of| of.1)
        .map(|of| of.0)
        .collect()
}
