//! Runs work on other threads, while R's own watches for interrupts and shows progress.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};
use std::{panic, thread};

use gdag::Cancellation;
use savvy::io::r_eprint;
use savvy::{Result, savvy_err};
use serde::Deserialize;

use crate::convert::Arguments;

const POLLING_INTERVAL: Duration = Duration::from_millis(100);
const PATIENCE: Duration = Duration::from_secs(2);
const LINE_WIDTH: usize = 72;

unsafe extern "C" {
    fn R_CheckUserInterrupt();
}

/// R's `options(gdag.threads, gdag.progress)`.
#[derive(Deserialize)]
struct Options {
    threads: usize,
    progress: bool,
}

pub struct Job {
    pub cancellation: Cancellation,
    options: Options,
    status: Mutex<String>,
}

impl Job {
    pub fn new(arguments: &Arguments, cancellation: Cancellation) -> Result<Self> {
        cancellation.reset();
        Ok(Self {
            cancellation,
            options: arguments.parse("job")?,
            status: Mutex::new("Working".into()),
        })
    }

    pub fn solver(&self) -> gdag::Solver {
        gdag::Solver::new().cancellation(self.cancellation.clone())
    }

    pub fn report(&self, status: String) {
        *self.status.lock().unwrap_or_else(PoisonError::into_inner) = status;
    }

    /// Does `work`, which must not touch R. Its threads end with it, so a fork inherits none.
    pub fn run<T: Send>(&self, work: impl FnOnce() -> gdag_formula::Result<T> + Send) -> Result<T> {
        // savvy's hook would print through R from the thread that panics.
        panic::set_hook(Box::new(|_| ()));
        let (running, ended) = mpsc::channel::<()>();
        let supervise = move || {
            let _until_ended = running;
            let pool = rayon::ThreadPoolBuilder::new().num_threads(self.options.threads);
            pool.build_scoped(rayon::ThreadBuilder::run, |pool| pool.install(work))
        };
        thread::scope(|scope| {
            let worker = thread::Builder::new().spawn_scoped(scope, supervise)?;
            let watched = self
                .watch(&ended)
                .inspect_err(|_| self.cancellation.cancel());
            let outcome = worker.join();
            watched?;
            let outcome = outcome.map_err(|panic| {
                let text = panic.downcast_ref::<String>().map(String::as_str);
                let text = text.or(panic.downcast_ref::<&str>().copied());
                savvy_err!("gdag has a bug: {}", text.unwrap_or("it panicked"))
            });
            Ok(outcome???)
        })
    }

    /// Waits for the work to end. An interrupt's jump is held up, and returned as the error.
    fn watch(&self, ended: &mpsc::Receiver<()>) -> Result<()> {
        let (start, mut is_shown, mut outcome) = (Instant::now(), false, Ok(()));
        while outcome.is_ok()
            && ended.recv_timeout(POLLING_INTERVAL) == Err(RecvTimeoutError::Timeout)
        {
            if self.options.progress && start.elapsed() > PATIENCE {
                let status = self
                    .status
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner)
                    .clone();
                let line = format!("{status} ({} s)", start.elapsed().as_secs());
                r_eprint(&format!("\r{line:LINE_WIDTH$}"), false);
                is_shown = true;
            }
            let check = || {
                // SAFETY: this is R's thread, and any jump is caught just outside this closure.
                unsafe { R_CheckUserInterrupt() };
                savvy::sexp::null::null()
            };
            // SAFETY: the closure owns nothing that a jump would have to drop.
            outcome = unsafe { savvy::unwind_protect(check) }.map(drop);
        }
        if is_shown {
            r_eprint(&format!("\r{:LINE_WIDTH$}\r", ""), false);
        }
        outcome
    }
}
