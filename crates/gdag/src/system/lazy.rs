//! What is computed from a factor when it is first asked for.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock};

use gdag_sparse::parallel::lock;

use crate::Error;

/// A value that is made at most once for each factorisation, in the memory of the last one.
pub(crate) struct Lazy<T> {
    ready: OnceLock<T>,
    spare: Mutex<Option<T>>,
    has_memory: AtomicBool,
}

impl<T> Default for Lazy<T> {
    fn default() -> Self {
        Self {
            ready: OnceLock::new(),
            spare: Mutex::new(None),
            has_memory: AtomicBool::new(false),
        }
    }
}

impl<T: Send + Sync> Lazy<T> {
    pub fn get(&self) -> Option<&T> {
        self.ready.get()
    }

    pub fn has_memory(&self) -> bool {
        self.has_memory.load(Ordering::Relaxed)
    }

    /// Forgets the value, and keeps its memory.
    pub fn reset(&mut self) {
        if let Some(value) = self.ready.take() {
            *lock(&self.spare) = Some(value);
        }
    }

    /// The value to work on, whether it is ready or not. It is not until [`Self::finish`].
    pub fn storage<E>(&mut self, allocate: impl FnOnce() -> Result<T, E>) -> Result<&mut T, E> {
        self.reset();
        let spare = self.spare.get_mut();
        match spare.unwrap_or_else(std::sync::PoisonError::into_inner) {
            Some(value) => Ok(value),
            none => {
                let value = none.insert(allocate()?);
                *self.has_memory.get_mut() = true;
                Ok(value)
            }
        }
    }

    pub fn finish(&mut self) {
        if let Some(value) = lock(&self.spare).take() {
            self.ready = value.into();
        }
    }

    /// The value, which is made if need be. Whether it `is_shared` says if other threads may ask too.
    pub fn get_or_make<E: From<Error> + Send>(
        &self,
        is_shared: bool,
        allocate: impl Fn() -> crate::Result<T> + Sync,
        compute: impl Fn(&mut T) -> Result<(), E> + Sync,
    ) -> Result<&T, E> {
        if let Some(value) = self.ready.get() {
            return Ok(value);
        }
        let threads = rayon::current_num_threads();
        let make = || {
            let mut spare = lock(&self.spare);
            if self.ready.get().is_none() {
                let value = match &mut *spare {
                    Some(value) => value,
                    none => none.insert(allocate()?),
                };
                self.has_memory.store(true, Ordering::Relaxed);
                match is_shared {
                    true => own_pool(threads)?.install(|| compute(value))?,
                    false => compute(value)?,
                }
            }
            Ok(self
                .ready
                .get_or_init(|| spare.take().expect("it was made")))
        };
        if !is_shared {
            return make();
        }
        // A rayon worker that waits for parallel work takes up other jobs, which may ask this very
        // question; and workers that wait for the lock do no work. So the lock is held by a thread
        // that is no worker, and the work is done by a pool that nobody waits in.
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().spawn_scoped(scope, make);
            let outcome = thread.map_err(no_threads)?.join();
            outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }
}

fn own_pool(threads: usize) -> crate::Result<rayon::ThreadPool> {
    let builder = rayon::ThreadPoolBuilder::new().num_threads(threads);
    builder.build().map_err(no_threads)
}

fn no_threads(error: impl std::fmt::Display) -> Error {
    Error::Backend(format!("cannot start a thread: {error}"))
}
