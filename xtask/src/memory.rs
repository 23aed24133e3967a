//! The memory that a process holds.

use anyhow::{Context, Result};

/// The bytes resident now.
pub fn resident() -> Result<usize> {
    Ok(memory_stats::memory_stats()
        .context("this system does not report memory use")?
        .physical_mem)
}

/// The most bytes ever resident, on Linux. `getrusage` would count the parent process's too.
pub fn peak() -> Option<f64> {
    peak_of(std::process::id())
}

/// The same of any `process` that is still running.
pub fn peak_of(process: u32) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let line = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(1024.0 * line.trim_end_matches("kB").trim().parse::<f64>().ok()?)
}
