//! How much more memory this process can use before the system ends it.

#[cfg(target_os = "linux")]
mod linux;

/// The bytes that are left, or `None` if the system does not say.
#[cfg(target_os = "linux")]
pub fn bytes() -> Option<u64> {
    linux::available(std::path::Path::new("/"))
}

/// macOS compresses memory and grows its swap on demand, so what it counts as free says little, and
/// Windows refuses an allocation that it cannot back. The machine's size is the bound for both.
#[cfg(not(target_os = "linux"))]
pub fn bytes() -> Option<u64> {
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    (system.total_memory() > 0).then(|| system.total_memory() + system.total_swap())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_working_machine_has_room_for_a_small_model() {
        assert!(super::bytes().is_none_or(|bytes| bytes > 64 << 20));
    }
}
