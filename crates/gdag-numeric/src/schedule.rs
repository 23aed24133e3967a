//! Runs a task graph on the current rayon pool, most urgent task first.

use std::collections::BinaryHeap;
use std::sync::Mutex;

use gdag_sparse::parallel::lock;
use gdag_sparse::{Cancellation, Error, Result};
use gdag_symbolic::TaskGraph;

use crate::trace;

/// The state of a run, kept between runs for its memory.
#[derive(Default)]
pub struct Schedule<R> {
    results: Vec<R>,
    waits: Vec<u32>,
    ready: BinaryHeap<(u64, u32)>,
    workers: usize,
    failure: Option<Error>,
}

struct Run<'a, R> {
    graph: &'a TaskGraph,
    cancellation: &'a Cancellation,
    state: Mutex<&'a mut Schedule<R>>,
    task: &'a (dyn Fn(usize) -> Result<R> + Sync),
}

impl<R: Send + Default> Schedule<R> {
    /// Runs each task after those that it waits for, and returns their results in task order.
    /// After a failure no further task starts.
    pub fn run(
        &mut self,
        graph: &TaskGraph,
        cancellation: &Cancellation,
        task: &(dyn Fn(usize) -> Result<R> + Sync),
    ) -> Result<&[R]> {
        self.results.clear();
        if graph.waits.len() <= 1 || rayon::current_num_threads() == 1 {
            trace::in_turn(graph, |index| {
                cancellation.check()?;
                task(index).map(|result| self.results.push(result))
            })?;
            return Ok(&self.results);
        }
        self.results.resize_with(graph.waits.len(), R::default);
        self.waits.clone_from(&graph.waits);
        self.ready.clear();
        let free = (0..).zip(&graph.waits).filter(|&(_, &waits)| waits == 0);
        self.ready
            .extend(free.map(|(index, _)| (graph.urgency[index as usize], index)));
        self.workers = 1;
        let run = Run {
            graph,
            cancellation,
            state: Mutex::new(&mut *self),
            task,
        };
        rayon::scope(|scope| run.work(scope));
        self.failure.take().map_or(Ok(&self.results), Err)
    }
}

impl<R: Send> Run<'_, R> {
    /// Takes tasks until none is ready. A worker never blocks, so the pool stays free for others.
    fn work<'scope>(&'scope self, scope: &rayon::Scope<'scope>) {
        let mut state = lock(&self.state);
        while state.failure.is_none()
            && let Some((_, index)) = state.ready.pop()
        {
            let recruits = state
                .ready
                .len()
                .min(rayon::current_num_threads() - state.workers);
            state.workers += recruits;
            drop(state);
            (0..recruits).for_each(|_| scope.spawn(|scope| self.work(scope)));
            let result = (self.cancellation.check()).and_then(|()| (self.task)(index as usize));
            state = lock(&self.state);
            match result {
                Ok(result) => state.results[index as usize] = result,
                Err(error) => state.failure = Some(error),
            }
            for &successor in &self.graph.successors[index as usize] {
                state.waits[successor as usize] -= 1;
                if state.waits[successor as usize] == 0 {
                    state
                        .ready
                        .push((self.graph.urgency[successor as usize], successor));
                }
            }
        }
        state.workers -= 1;
    }
}
