//! Runs work on the package's own threads, while the caller watches for Ctrl-C without the GIL.

use std::cell::Cell;
use std::num::NonZeroUsize;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use gdag::Cancellation;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::sync::MutexExt;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::error::Result;

const POLLING_INTERVAL: Duration = Duration::from_millis(100);

/// Locked only with the GIL held, so that no fork finds it locked.
static WORKERS: Mutex<Workers> = Mutex::new(Workers {
    count: None,
    pool: None,
});

thread_local! {
    static IS_WATCHING: Cell<bool> = const { Cell::new(false) };
}

struct Workers {
    count: Option<NonZeroUsize>,
    /// With the process that started it.
    pool: Option<(u32, Arc<ThreadPool>)>,
}

impl Workers {
    fn get() -> MutexGuard<'static, Self> {
        let mut workers = briefly(&WORKERS);
        let inherited = workers.pool.take_if(|pool| pool.0 != std::process::id());
        // Its threads did not survive the fork, so even asking them to stop could hang.
        std::mem::forget(inherited);
        workers
    }

    fn pool(&mut self) -> PyResult<Arc<ThreadPool>> {
        if let Some((_, pool)) = &self.pool {
            return Ok(pool.clone());
        }
        let pool = ThreadPoolBuilder::new()
            .num_threads(self.count.map_or(0, usize::from))
            .thread_name(|index| format!("gdag-{index}"))
            .build()
            .map_err(|error| PyRuntimeError::new_err(format!("cannot start threads: {error}")))?;
        let pool = Arc::new(pool);
        self.pool = Some((std::process::id(), pool.clone()));
        Ok(pool)
    }
}

/// The number of threads that gdag computes on.
#[pyfunction]
pub fn threads() -> PyResult<usize> {
    Ok(Workers::get().pool()?.current_num_threads())
}

/// Sets the number of threads, on which no result depends. `None` means one for each core.
#[pyfunction]
pub fn set_threads(count: Option<NonZeroUsize>) {
    *Workers::get() = Workers { count, pool: None };
}

/// Where a Python callback leaves its exception, since gdag's callbacks cannot fail.
#[derive(Clone, Default)]
pub struct Raised(Arc<Mutex<Option<PyErr>>>);

impl Raised {
    /// Runs `callback` with the GIL, on any thread.
    pub fn catch<T>(&self, callback: impl FnOnce(Python<'_>) -> PyResult<T>) -> Option<T> {
        let outcome = Python::attach(callback);
        outcome.map_err(|error| self.keep(error)).ok()
    }

    fn keep(&self, error: PyErr) {
        briefly(&self.0).get_or_insert(error);
    }

    fn take(&self) -> Option<PyErr> {
        briefly(&self.0).take()
    }
}

/// One piece of work, and the ways in which it and its watcher reach each other.
#[derive(Default)]
pub struct Job {
    pub cancellation: Cancellation,
    pub raised: Raised,
    status: Mutex<String>,
}

impl Job {
    pub fn new(status: &str) -> Self {
        Self {
            status: Mutex::new(status.into()),
            ..Self::default()
        }
    }

    /// Sets the line that shows progress.
    pub fn report(&self, status: String) {
        *briefly(&self.status) = status;
    }

    /// Does `work`. An exception from a signal handler or a callback cancels it, and is the result.
    pub fn run<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce() -> Result<T> + Send,
    ) -> Result<T> {
        let mut outcome = None;
        self.supervise(py, Box::new(|| outcome = Some(work())))?;
        outcome.expect("the work has ended")
    }

    fn supervise(&self, py: Python<'_>, work: Box<dyn FnOnce() + Send + '_>) -> PyResult<()> {
        refuse_nesting()?;
        let pool = Workers::get().pool()?;
        self.cancellation.reset();
        let interruption = py.detach(|| {
            let (running, ended) = mpsc::channel::<()>();
            pool.in_place_scope(|scope| {
                scope.spawn(move |_| {
                    work();
                    drop(running);
                });
                self.watch(&ended)
            })
        });
        let raised = self.raised.take();
        interruption.or(raised).map_or(Ok(()), Err)
    }

    fn watch(&self, ended: &mpsc::Receiver<()>) -> Option<PyErr> {
        let (start, mut interruption, mut has_polled) = (Instant::now(), None, false);
        IS_WATCHING.set(true);
        while ended.recv_timeout(POLLING_INTERVAL) == Err(RecvTimeoutError::Timeout) {
            has_polled = true;
            if interruption.is_none() {
                interruption = Python::attach(|py| self.poll(py, start.elapsed())).err();
            } else {
                self.cancellation.cancel();
            }
        }
        if has_polled {
            let cleared = Python::attach(|py| progress(py)?.call_method0("clear").map(drop));
            interruption = interruption.or(cleared.err());
        }
        IS_WATCHING.set(false);
        interruption
    }

    fn poll(&self, py: Python<'_>, elapsed: Duration) -> PyResult<()> {
        let show = || {
            py.check_signals()?;
            let status = briefly(&self.status).clone();
            progress(py)?.call_method1("show", (status, elapsed.as_secs_f64()))?;
            self.raised.take().map_or(Ok(()), Err)
        };
        show().inspect_err(|_| self.cancellation.cancel())
    }
}

fn progress(py: Python<'_>) -> PyResult<Bound<'_, PyModule>> {
    py.import("gdag._progress")
}

/// Waits without the GIL for a lock that is held throughout a job.
pub fn wait_for<'a, T>(py: Python<'_>, mutex: &'a Mutex<T>) -> PyResult<MutexGuard<'a, T>> {
    refuse_nesting()?;
    let guard = mutex.lock_py_attached(py);
    Ok(guard.unwrap_or_else(PoisonError::into_inner))
}

fn briefly<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn is_inside_job() -> bool {
    rayon::current_thread_index().is_some()
}

/// A job inside a job could wait for ever on the outer one's solver or threads.
fn refuse_nesting() -> PyResult<()> {
    if IS_WATCHING.get() || is_inside_job() {
        return Err(PyRuntimeError::new_err(
            "gdag cannot compute inside one of its own callbacks; do that work beforehand",
        ));
    }
    Ok(())
}
