//! Names for the numbers in MUMPS's manual.

/// Values of `JOB`.
pub const ANALYSE: i32 = 1;
pub const FACTORISE: i32 = 2;
pub const SOLVE: i32 = 3;

/// Values of `SYM`. Only the second pivots.
pub const DEFINITE: i32 = 1;
pub const INDEFINITE: i32 = 2;

/// Indices into `ICNTL`.
#[derive(Clone, Copy)]
pub enum Control {
    Matching = 6,
    Ordering = 7,
    Scaling = 8,
    Compression = 12,
    SplitRoot = 13,
    SpareWorkspace = 14,
    SidesAtOnce = 27,
    InverseEntries = 30,
    Determinant = 33,
}

/// Indices into `INFOG`.
#[derive(Clone, Copy)]
pub enum Info {
    Status = 1,
    Detail = 2,
    NegativePivots = 12,
    MostMegabytes = 16,
    DeterminantExponent = 34,
}

/// The index into `RINFOG` of the determinant's mantissa.
pub const DETERMINANT_MANTISSA: i32 = 12;

/// Statuses that mean too little workspace, a failed allocation, and a failed pivot.
pub const CRAMPED: [i32; 8] = [-8, -9, -11, -12, -14, -15, -17, -20];
pub const NO_MEMORY: [i32; 3] = [-5, -7, -13];
pub const SINGULAR: [i32; 2] = [-10, -40];

/// The index into `INFO` of the megabytes that the analysis expects this rank to need.
pub const OWN_MEGABYTES: i32 = 15;
