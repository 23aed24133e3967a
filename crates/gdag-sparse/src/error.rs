/// The result of a call that can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a sparse computation stopped.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs)] // Each message documents its fields.
pub enum Error {
    /// The work would not fit in memory.
    #[error("{what} needs {needed} bytes, but {available} are available")]
    OutOfMemory {
        what: String,
        needed: u64,
        available: u64,
    },
    /// A count does not fit its index type.
    #[error("there are over {limit} {what}")]
    TooLarge { what: &'static str, limit: u64 },
    /// The [`Cancellation`](crate::Cancellation) was triggered.
    #[error("the computation was cancelled")]
    Cancelled,
    /// A back end that relies on other software or other machines could not do its work.
    #[error("{0}")]
    Backend(String),
}

/// `count` as an index. The limit is that of `i32`, so that differences fit too.
pub fn narrow(count: usize, what: &'static str) -> Result<u32> {
    let limit = i32::MAX as u64;
    let count = i32::try_from(count).map_err(|_| Error::TooLarge { what, limit })?;
    Ok(count as u32)
}
