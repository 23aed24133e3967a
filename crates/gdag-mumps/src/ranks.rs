//! The ranks in lockstep: the first announces each collective call, and all then make it.
//!
//! The first rank's threads take turns, under a lock. Nothing may wait for rayon while it is held,
//! since a waiting worker takes on other tasks, and one of those could need the lock.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use gdag_sparse::{Error, Memory, Result};

use crate::codes::OWN_MEGABYTES;
use crate::ffi::{self, State};

/// One of MUMPS's jobs.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Job {
    /// The value of `JOB`.
    pub code: i32,
    /// Whether it first fills a factor. The check of memory then shares its turn, so that no other
    /// thread's factor can come between them.
    pub allocates: bool,
}

/// A collective call. It travels as its bytes, since every rank runs the same program.
#[derive(Clone, Copy)]
#[repr(C)]
enum Request {
    Create { symmetry: i32 },
    Run { key: u64, job: Job },
    Destroy { key: u64 },
    PeakMemory,
    Stop,
}

/// One MUMPS instance: its key on every rank, and its state on the first.
pub struct Handle {
    key: u64,
    pub state: *mut State,
}

// SAFETY: MUMPS keeps no state by thread, and a handle has one owner.
unsafe impl Send for Handle {}

/// One process's part in the job. While it exists, MPI is running.
///
/// Its methods are collective. [`Ranks::together`] and [`Self::serve`] pair the calls up.
struct Rank {
    ranks: usize,
    instances: HashMap<u64, *mut State>,
    created: u64,
}

// SAFETY: MPI was started for calls from any one thread at a time, which `&mut self` ensures.
unsafe impl Send for Rank {}

impl Rank {
    /// The first rank's `request`.
    fn broadcast(&mut self, mut request: Request) -> Request {
        // SAFETY: every rank passes a whole request, and gets the bytes of a valid one.
        unsafe { ffi::gdag_mpi_broadcast((&raw mut request).cast(), size_of::<Request>() as i32) };
        request
    }

    fn gather(&mut self, own: u64) -> Vec<u64> {
        let mut all = vec![0; self.ranks];
        // SAFETY: there is room for each rank's number.
        unsafe { ffi::gdag_mpi_gather(own, all.as_mut_ptr()) };
        all
    }

    fn create(&mut self, symmetry: i32) -> Handle {
        // SAFETY: MPI is running, and all ranks make this call.
        let state = unsafe { ffi::gdag_mumps_new(symmetry) };
        self.created += 1;
        self.instances.insert(self.created, state);
        Handle {
            key: self.created,
            state,
        }
    }

    /// # Safety
    /// On the first rank, the arrays that `job` uses must be set and valid.
    unsafe fn run(&mut self, key: u64, job: Job) -> Result<()> {
        if job.allocates {
            self.check_memory(key)?;
        }
        // SAFETY: a listed state is live, and the caller vouches for its arrays.
        unsafe { ffi::gdag_mumps_run(self.instances[&key], job.code) };
        Ok(())
    }

    /// Whether each machine has room for the shares of all its ranks. All give the same answer.
    fn check_memory(&mut self, key: u64) -> Result<()> {
        // SAFETY: a listed state is live, and all ranks make this call.
        let needed = unsafe {
            let megabytes = ffi::gdag_mumps_own_info(self.instances[&key], OWN_MEGABYTES);
            ffi::gdag_mpi_sum_on_machine(1_000_000 * megabytes as u64)
        };
        let available = match Memory::default().check(needed, String::new) {
            Err(Error::OutOfMemory { available, .. }) => available,
            _ => needed,
        };
        let (needed, available) = (self.gather(needed), self.gather(available));
        match (0..self.ranks).find(|&rank| needed[rank] > available[rank]) {
            None => Ok(()),
            Some(rank) => Err(Error::OutOfMemory {
                what: format!("the part of the factor on the machine of rank {rank}"),
                needed: needed[rank],
                available: available[rank],
            }),
        }
    }

    fn destroy(&mut self, key: u64) {
        if let Some(state) = self.instances.remove(&key) {
            // SAFETY: the state was live, and its handle is being dropped.
            unsafe { ffi::gdag_mumps_free(state) };
        }
    }

    fn peak_memory(&mut self) -> Vec<u64> {
        self.gather(ffi::gdag_peak_bytes())
    }

    /// Instances that are left keep their memory, since their handles may still read it.
    fn stop(self) {
        // SAFETY: all ranks make this call, and without a `Rank` none makes another. It is on the
        // thread that started MPI, since only `serve` and the guard in `Mumps::run` come here.
        unsafe { ffi::gdag_mpi_stop() };
    }

    /// Does what the first rank announces, and then ends the process. The first rank alone reports
    /// errors, and its exit code is the job's.
    fn serve(mut self) -> ! {
        loop {
            match self.broadcast(Request::Stop) {
                Request::Create { symmetry } => _ = self.create(symmetry),
                // SAFETY: this is not the first rank.
                Request::Run { key, job } => _ = unsafe { self.run(key, job) },
                Request::Destroy { key } => self.destroy(key),
                Request::PeakMemory => _ = self.peak_memory(),
                Request::Stop => break,
            }
        }
        self.stop();
        std::process::exit(0)
    }
}

/// All ranks, as the first sees them.
pub struct Ranks {
    pub count: usize,
    first: Mutex<Option<Rank>>,
}

impl Ranks {
    /// Starts MPI. Only the first rank returns; the others serve it until it [stops](Self::stop).
    pub fn start() -> Result<Self> {
        static STARTING: Mutex<()> = Mutex::new(());
        let _alone = STARTING.lock();
        let (mut index, mut count) = (0, 0);
        // SAFETY: the shim refuses to start MPI twice, and the lock keeps two threads from trying.
        let problem = match unsafe { ffi::gdag_mpi_start(&mut index, &mut count) } {
            ffi::STARTED => None,
            ffi::STARTED_BEFORE => Some("MPI starts only once: do all work in one `Mumps::run`"),
            _ => Some("this MPI lacks MPI_THREAD_SERIALIZED: use one that is built for threads"),
        };
        if let Some(problem) = problem {
            return Err(Error::Backend(problem.into()));
        }
        let rank = Rank {
            ranks: count as usize,
            instances: HashMap::new(),
            created: 0,
        };
        if index > 0 {
            rank.serve();
        }
        Ok(Self {
            count: rank.ranks,
            first: Mutex::new(Some(rank)),
        })
    }

    /// Announces `request`, and does the first rank's `part` in it.
    fn together<R>(&self, request: Request, part: impl FnOnce(&mut Rank) -> R) -> Result<R> {
        let mut first = self.first.lock().unwrap_or_else(PoisonError::into_inner);
        let ended = "the other ranks have left: use this solver only inside `Mumps::run`";
        let first = first.as_mut().ok_or_else(|| Error::Backend(ended.into()))?;
        first.broadcast(request);
        Ok(part(first))
    }

    /// A new instance, with MUMPS's `SYM` set to `symmetry`.
    pub fn create(&self, symmetry: i32) -> Result<Handle> {
        self.together(Request::Create { symmetry }, |first| first.create(symmetry))
    }

    /// Runs one of MUMPS's jobs.
    ///
    /// # Safety
    /// The arrays that `job` uses must be set and valid.
    pub unsafe fn run(&self, &Handle { key, .. }: &Handle, job: Job) -> Result<()> {
        // SAFETY: the caller's promise.
        let part = |first: &mut Rank| unsafe { first.run(key, job) };
        self.together(Request::Run { key, job }, part)?
    }

    /// Frees an instance, unless the job is over.
    ///
    /// # Safety
    /// The handle must not be used again.
    pub unsafe fn destroy(&self, &Handle { key, .. }: &Handle) {
        _ = self.together(Request::Destroy { key }, |first| first.destroy(key));
    }

    pub fn peak_memory(&self) -> Result<Vec<u64>> {
        self.together(Request::PeakMemory, Rank::peak_memory)
    }

    /// Dismisses the other ranks and ends MPI, which the thread that started it must do.
    pub fn stop(&self) {
        let mut first = self.first.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(mut first) = first.take() {
            first.broadcast(Request::Stop);
            first.stop();
        }
    }
}
