//! The functions of `shim.c`. Indices into MUMPS's arrays count from 1, as in its manual.
//!
//! A *collective* function must be called by all ranks in the same order, by one thread of each at
//! a time, between `gdag_mpi_start` and `gdag_mpi_stop`.

use std::ffi::{c_int, c_void};

/// One rank's `DMUMPS_STRUC_C`.
#[repr(C)]
pub struct State {
    _opaque: [u8; 0],
}

/// What `gdag_mpi_start` returns, other than that MPI cannot serve several threads in turn.
pub const STARTED: c_int = 0;
pub const STARTED_BEFORE: c_int = 1;

unsafe extern "C" {
    pub fn gdag_mpi_start(rank: &mut c_int, ranks: &mut c_int) -> c_int;
    /// Collective, on the thread that started.
    pub fn gdag_mpi_stop();
    /// Collective: copies the first rank's `data` to the others.
    pub fn gdag_mpi_broadcast(data: *mut c_void, bytes: c_int);
    /// Collective: fills `all` with one number from each rank.
    pub fn gdag_mpi_gather(own: u64, all: *mut u64);
    /// Collective: the sum over the ranks that share this one's memory.
    pub fn gdag_mpi_sum_on_machine(own: u64) -> u64;
    /// The most memory that this process has had resident.
    pub safe fn gdag_peak_bytes() -> u64;

    /// Collective.
    pub fn gdag_mumps_new(symmetry: c_int) -> *mut State;
    /// Collective. It uses the arrays that were set for this `job`.
    pub fn gdag_mumps_run(state: *mut State, job: c_int);
    /// Collective.
    pub fn gdag_mumps_free(state: *mut State);

    /// Sets `ICNTL(index)`.
    pub fn gdag_mumps_set(state: *mut State, index: c_int, value: c_int);
    /// `INFO(index)`.
    pub fn gdag_mumps_own_info(state: *const State, index: c_int) -> c_int;
    /// `INFOG(index)`.
    pub fn gdag_mumps_info(state: *const State, index: c_int) -> c_int;
    /// `RINFOG(index)`.
    pub fn gdag_mumps_real_info(state: *const State, index: c_int) -> f64;

    /// Sets the matrix, and each index's place in the order of elimination.
    pub fn gdag_mumps_set_matrix(
        state: *mut State,
        size: c_int,
        order: *mut i32,
        entries: i64,
        rows: *mut i32,
        columns: *mut i32,
        values: *mut f64,
    );
    /// Sets the right-hand sides, one after another.
    pub fn gdag_mumps_set_sides(state: *mut State, count: c_int, sides: *mut f64);
    /// Sets the entries of the inverse to compute, by column.
    pub fn gdag_mumps_set_entries(
        state: *mut State,
        entries: c_int,
        starts: *mut i32,
        rows: *mut i32,
        values: *mut f64,
    );
}
