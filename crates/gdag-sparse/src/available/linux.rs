//! The machine's free memory, and the limits of the process's control groups.
//!
//! Slurm, systemd and containers set a limit on the process's own group or on any ancestor. Any of
//! these files may be absent, as in a sandbox, and then sets no limit.

use std::fs;
use std::path::{Path, PathBuf};

/// How one version of control groups names things.
struct Version {
    file_system: &'static str,
    /// Its name in `/proc/self/cgroup` and among the mount's options. The second version has none.
    controller: &'static str,
    limit: &'static str,
    usage: &'static str,
    /// The entries of `memory.stat` that count as used, but are given up on demand.
    caches: &'static [&'static str],
}

const VERSIONS: [Version; 2] = [
    Version {
        file_system: "cgroup",
        controller: "memory",
        limit: "memory.limit_in_bytes",
        usage: "memory.usage_in_bytes",
        caches: &["total_active_file", "total_inactive_file"],
    },
    Version {
        file_system: "cgroup2",
        controller: "",
        limit: "memory.max",
        usage: "memory.current",
        caches: &["active_file", "inactive_file", "slab_reclaimable"],
    },
];

/// The least room that the machine and any group leave, in the file system at `root`.
pub fn available(root: &Path) -> Option<u64> {
    let [memory, groups, mounts] =
        ["proc/meminfo", "proc/self/cgroup", "proc/self/mountinfo"].map(|file| read(root, file));
    let machine = entry(&memory, "MemAvailable:")
        .map(|free| 1024 * (free + entry(&memory, "SwapFree:").unwrap_or(0)));
    let in_groups = VERSIONS.iter().flat_map(|version| {
        let folders = version.folders(root, &groups, &mounts).unwrap_or_default();
        folders
            .into_iter()
            .filter_map(|folder| version.room(&folder))
    });
    in_groups.chain(machine).min()
}

impl Version {
    /// The folders of the process's group, and of those ancestors that are mounted.
    fn folders(&self, root: &Path, groups: &str, mounts: &str) -> Option<Vec<PathBuf>> {
        let has_controller = |list: &str| list.split(',').any(|name| name == self.controller);
        let group = groups.lines().find_map(|line| {
            let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
            has_controller(controllers).then_some(Path::new(group))
        })?;
        mounts.lines().find_map(|line| {
            let (mount, source) = line.split_once(" - ")?;
            let (mut mount, mut source) = (mount.split(' '), source.split(' '));
            let (top, place) = (mount.nth(3)?, mount.next()?);
            let (file_system, options) = (source.next()?, source.next_back()?);
            if file_system != self.file_system
                || !(self.controller.is_empty() || has_controller(options))
            {
                return None;
            }
            // A container sees only the part of the tree below `top`.
            let below = group.strip_prefix(top.replace(r"\134", r"\")).ok()?;
            let place = root.join(place.trim_start_matches('/'));
            Some(below.ancestors().map(|group| place.join(group)).collect())
        })
    }

    fn room(&self, folder: &Path) -> Option<u64> {
        let number = |file| read(folder, file).trim().parse::<u64>().ok();
        let (limit, statistics) = (number(self.limit)?, read(folder, "memory.stat"));
        let cached = self
            .caches
            .iter()
            .filter_map(|name| entry(&statistics, name))
            .sum();
        let used = number(self.usage).unwrap_or(0).saturating_sub(cached);
        Some(limit.saturating_sub(used))
    }
}

fn read(folder: &Path, file: &str) -> String {
    String::from_utf8_lossy(&fs::read(folder.join(file)).unwrap_or_default()).into_owned()
}

/// The number that follows `name` at the start of a line.
fn entry(text: &str, name: &str) -> Option<u64> {
    text.lines().find_map(|line| {
        let mut words = line.split_ascii_whitespace();
        (words.next()? == name).then(|| words.next()?.parse().ok())?
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const MACHINE: (&str, &str) = (
        "proc/meminfo",
        "MemFree: 1 kB\nMemAvailable:  90 kB\nSwapFree: 10 kB\n",
    );

    fn available_with(files: &[(&str, &str)]) -> Option<u64> {
        let root = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = root.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        available(root.path())
    }

    #[test]
    fn what_the_system_does_not_say_sets_no_limit() {
        assert_eq!(available_with(&[]), None);
        assert_eq!(
            available_with(&[("proc/meminfo", "MemTotal: 5 kB\n")]),
            None
        );
        assert_eq!(available_with(&[MACHINE]), Some(102_400));
    }

    #[test]
    fn the_tightest_ancestor_counts_and_its_cache_is_free() {
        let files = [
            ("proc/self/cgroup", "0::/slurm/job/step\n"),
            (
                "proc/self/mountinfo",
                "1 0 8:1 / / rw - ext4 /dev/a rw\n2 1 0:2 / /groups rw shared:9 - cgroup2 none rw\n",
            ),
            ("groups/slurm/job/step/memory.max", "max\n"),
            ("groups/slurm/job/memory.max", "5000\n"),
            ("groups/slurm/job/memory.current", "4000\n"),
            (
                "groups/slurm/job/memory.stat",
                "anon 2500\ninactive_file 1000\nactive_file 500\n",
            ),
            ("groups/slurm/memory.max", "9000\n"),
            ("groups/other/memory.max", "1\n"),
            MACHINE,
        ];
        assert_eq!(available_with(&files), Some(2500));
        assert_eq!(available_with(&files[..8]), Some(2500));
    }

    #[test]
    fn the_first_version_is_found_below_a_containers_mount() {
        let files = [
            (
                "proc/self/cgroup",
                "5:cpu,cpuacct:/\n4:memory:/docker/a/job\n0::/\n",
            ),
            (
                "proc/self/mountinfo",
                "2 1 0:2 / /cpu rw - cgroup none rw,cpu\n3 1 0:3 /docker/a /memory rw - cgroup none rw,memory\n",
            ),
            ("memory/memory.limit_in_bytes", "9223372036854771712\n"),
            ("memory/job/memory.limit_in_bytes", "7000\n"),
            ("memory/job/memory.usage_in_bytes", "3000\n"),
            (
                "memory/job/memory.stat",
                "inactive_file 1\ntotal_inactive_file 1000\n",
            ),
            MACHINE,
        ];
        assert_eq!(available_with(&files), Some(5000));
    }
}
