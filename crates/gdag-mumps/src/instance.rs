//! One matrix in MUMPS, behind a safe interface: its controls, jobs and error codes.

use std::ops::Range;
use std::ptr::null_mut;
use std::sync::Arc;
use std::thread;

use gdag_sparse::{Buffer, Error, LANES, Lanes, Result, narrow};

use crate::codes::{
    ANALYSE, CRAMPED, Control, DEFINITE, DETERMINANT_MANTISSA, FACTORISE, INDEFINITE, Info,
    NO_MEMORY, SINGULAR, SOLVE,
};
use crate::ffi;
use crate::mumps::MOST_SPARE;
use crate::ranks::{Handle, Job, Ranks};
use crate::structure::{INVERSE_COLUMNS, Structure};

/// The analysis recurses over the elimination tree, on the first rank.
const LEAST_STACK: usize = 8 << 20;
const STACK_PER_LEVEL: usize = 1 << 10;

/// A symmetric matrix on the first rank, and its factor on all.
pub struct Instance {
    /// The matrix to factorise, in the order of its lower triangle.
    pub values: Buffer<f64>,
    /// MUMPS counts these from 1.
    rows: Buffer<i32>,
    columns: Buffer<i32>,
    order: Buffer<i32>,
    /// Right-hand sides, one after another.
    sides: Buffer<f64>,
    negative_pivots: usize,
    spare_workspace: u32,
    memory_limit: Option<u64>,
    /// The bytes of stack that the analysis gets.
    stack: usize,
    /// Whether the ranks hold the memory that the latest analysis asked for.
    allocated: bool,
    handle: Handle,
    ranks: Arc<Ranks>,
}

impl Instance {
    /// Analyses a `structure`, to be eliminated in its own order. It must not be empty.
    pub fn new(structure: &Structure) -> Result<Self> {
        let (mumps, outline) = (&structure.mumps, &structure.outline);
        let (lower, negative) = (outline.lower(), outline.negative());
        let negative_pivots = negative.iter().filter(|&&negative| negative).count();
        let (size, entries) = (lower.len(), lower.indices().len());
        narrow(entries + 1, "entries in the precision matrix")?;
        let is_definite = negative_pivots == 0;
        let mut instance = Self {
            values: Buffer::zeroed(entries)?,
            rows: from_one(entries, lower.indices().iter().copied())?,
            columns: from_one(entries, lower.pairs().map(|(column, _)| column))?,
            order: from_one(size, 0..)?,
            sides: Buffer::zeroed(size * LANES)?,
            negative_pivots,
            spare_workspace: mumps.spare_workspace,
            memory_limit: structure.settings.memory.limit,
            stack: LEAST_STACK + STACK_PER_LEVEL * structure.depth(),
            allocated: false,
            handle: mumps
                .ranks
                .create(if is_definite { DEFINITE } else { INDEFINITE })?,
            ranks: mumps.ranks.clone(),
        };
        // The order and the scaling are ours.
        instance.set(Control::Ordering, 1);
        instance.set(Control::Matching, 0);
        instance.set(Control::Compression, 1);
        instance.set(Control::Scaling, 0);
        instance.set(Control::Determinant, 1);
        // ScaLAPACK would take the root, and does not count negative pivots.
        instance.set(Control::SplitRoot, (!is_definite).into());
        instance.analyse()?;
        Ok(instance)
    }

    /// Factorises the `values`. Returns `log |det|`, unless a pivot is zero or has the wrong sign.
    pub fn factorise(&mut self) -> Result<Option<f64>> {
        let status = loop {
            match self.run_on_matrix(FACTORISE)? {
                status if CRAMPED.contains(&status) => self.enlarge_workspace()?,
                status => break status,
            }
        };
        if SINGULAR.contains(&status) {
            return Ok(None);
        }
        self.expect_success(status)?;
        // SAFETY: the state is live, and the index is within `RINFOG`.
        let mantissa =
            unsafe { ffi::gdag_mumps_real_info(self.handle.state, DETERMINANT_MANTISSA) };
        let exponent = f64::from(self.info(Info::DeterminantExponent));
        // MUMPS reports success whatever the signs of the pivots.
        let has_right_signs = self.info(Info::NegativePivots) as usize == self.negative_pivots;
        Ok(has_right_signs.then(|| mantissa.abs().ln() + exponent * std::f64::consts::LN_2))
    }

    /// Overwrites `lanes` with their solutions.
    pub fn solve(&mut self, lanes: &mut [Lanes<f64>]) -> Result<()> {
        let size = self.order.len();
        self.set(Control::InverseEntries, 0);
        self.set(Control::SidesAtOnce, LANES as i32);
        self.with_factor(|instance| {
            for (lane, side) in instance.sides.chunks_mut(size).enumerate() {
                side.iter_mut()
                    .zip(&*lanes)
                    .for_each(|(side, lanes)| *side = lanes[lane]);
            }
            let (state, sides) = (instance.handle.state, instance.sides.as_mut_ptr());
            // SAFETY: `sides` holds so many vectors of the matrix's size.
            unsafe {
                ffi::gdag_mumps_set_sides(state, LANES as i32, sides);
                instance.run(SOLVE)
            }
        })?;
        for (lane, side) in self.sides.chunks(size).enumerate() {
            lanes
                .iter_mut()
                .zip(side)
                .for_each(|(lanes, &side)| lanes[lane] = side);
        }
        Ok(())
    }

    /// Overwrites the `entries` of `inverse`, which has the pattern of the matrix.
    pub fn invert(&mut self, entries: Range<usize>, inverse: &mut [f64]) -> Result<()> {
        let size = self.order.len();
        let columns = &self.columns[entries.clone()];
        let start = |column| columns.partition_point(|&other| other <= column as i32) as u32;
        let mut starts = from_one(size + 1, (0..=size).map(start))?;
        self.set(Control::InverseEntries, 1);
        self.set(Control::SidesAtOnce, INVERSE_COLUMNS as i32);
        self.with_factor(|instance| {
            let (state, count) = (instance.handle.state, entries.len() as i32);
            let mut rows = instance.rows[entries.clone()].to_vec();
            let (rows, values) = (rows.as_mut_ptr(), inverse[entries.clone()].as_mut_ptr());
            // SAFETY: `starts` divides `count` rows and values among all columns. MUMPS forgets the
            // arrays before they go.
            unsafe {
                ffi::gdag_mumps_set_sides(state, size as i32, null_mut());
                ffi::gdag_mumps_set_entries(state, count, starts.as_mut_ptr(), rows, values);
                let status = instance.run(SOLVE);
                ffi::gdag_mumps_set_entries(state, 0, null_mut(), null_mut(), null_mut());
                status
            }
        })
    }

    /// Repeats a `solve` that lacks workspace, which only a new factorisation can give it.
    fn with_factor(&mut self, mut solve: impl FnMut(&mut Self) -> Result<i32>) -> Result<()> {
        loop {
            let status = solve(self)?;
            if !CRAMPED.contains(&status) {
                return self.expect_success(status);
            }
            self.enlarge_workspace()?;
            self.factorise()?;
        }
    }

    fn enlarge_workspace(&mut self) -> Result<()> {
        if self.spare_workspace >= MOST_SPARE {
            let status = self.info(Info::Status);
            return Err(Error::Backend(format!(
                "MUMPS ran out of workspace (error {status}) with {} times its estimate; \
                 try another ordering or number of ranks",
                MOST_SPARE / 100
            )));
        }
        self.spare_workspace = (2 * self.spare_workspace + 20).min(MOST_SPARE);
        self.analyse()
    }

    /// Maps the factor to the ranks, and holds their shares to the user's limit.
    fn analyse(&mut self) -> Result<()> {
        self.set(Control::SpareWorkspace, self.spare_workspace as i32);
        let (stack, analyse) = (self.stack, || self.run_on_matrix(ANALYSE));
        let status = with_stack(stack, analyse)?;
        self.expect_success(status)?;
        let needed = 1_000_000 * self.info(Info::MostMegabytes) as u64;
        match self.memory_limit {
            Some(available) if needed > available => Err(Error::OutOfMemory {
                what: "the largest share of the factor on one rank".into(),
                needed,
                available,
            }),
            _ => Ok(()),
        }
    }

    fn run_on_matrix(&mut self, job: i32) -> Result<i32> {
        // SAFETY: the arrays live as long as the state, and the three of entries have one length.
        // That fits 32 bits, as `new` checked, and so does the size, since they hold the diagonal.
        unsafe {
            ffi::gdag_mumps_set_matrix(
                self.handle.state,
                self.order.len() as i32,
                self.order.as_mut_ptr(),
                self.values.len() as i64,
                self.rows.as_mut_ptr(),
                self.columns.as_mut_ptr(),
                self.values.as_mut_ptr(),
            );
            self.run(job)
        }
    }

    /// Runs a job on all ranks, and returns its status.
    ///
    /// # Safety
    /// The arrays that it uses must be set and valid.
    unsafe fn run(&mut self, code: i32) -> Result<i32> {
        let allocates = code == FACTORISE && !self.allocated;
        // SAFETY: the caller's promise.
        unsafe { self.ranks.run(&self.handle, Job { code, allocates })? };
        self.allocated = code != ANALYSE;
        Ok(self.info(Info::Status))
    }

    fn expect_success(&self, status: i32) -> Result<()> {
        let code = format!("error {status}, detail {}", self.info(Info::Detail));
        match status {
            0.. => Ok(()),
            _ if NO_MEMORY.contains(&status) => Err(Error::Backend(format!(
                "MUMPS could not allocate memory ({code}); use more machines, or fewer ranks on each"
            ))),
            _ => Err(Error::Backend(format!(
                "MUMPS failed ({code}); its manual explains these as INFOG(1) and INFOG(2)"
            ))),
        }
    }

    fn set(&mut self, control: Control, value: i32) {
        // SAFETY: the state is live, and the index is within `ICNTL`.
        unsafe { ffi::gdag_mumps_set(self.handle.state, control as i32, value) };
    }

    fn info(&self, info: Info) -> i32 {
        // SAFETY: the state is live, and the index is within `INFOG`.
        unsafe { ffi::gdag_mumps_info(self.handle.state, info as i32) }
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: the handle goes with the instance.
        unsafe { self.ranks.destroy(&self.handle) };
    }
}

/// Does `work` on a thread with so many `bytes` of stack.
fn with_stack<R: Send>(bytes: usize, work: impl FnOnce() -> Result<R> + Send) -> Result<R> {
    thread::scope(|scope| {
        let thread = thread::Builder::new()
            .stack_size(bytes)
            .spawn_scoped(scope, work);
        let thread = thread.map_err(|error| {
            Error::Backend(format!(
                "cannot give MUMPS {bytes} bytes of stack: {error}; order by dissection, or allow more memory"
            ))
        })?;
        thread
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// The first `len` of these `indices`, counted from 1.
fn from_one(len: usize, indices: impl Iterator<Item = u32>) -> Result<Buffer<i32>> {
    let mut buffer = Buffer::zeroed(len)?;
    for (shifted, index) in buffer.iter_mut().zip(indices) {
        *shifted = index as i32 + 1;
    }
    Ok(buffer)
}
