//! Linux's memory limits. `sysinfo` reads only the root group, which misses those that systemd and Slurm set.

use std::path::{Path, PathBuf};
use std::{fs, sync::LazyLock};

/// Version 1 spells "no limit" as a number near `i64::MAX`.
const UNLIMITED: u64 = 1 << 62;

/// The names that one version of the interface uses.
struct Version {
    mount: &'static str,
    limit: &'static str,
    usage: &'static str,
    /// Page cache, which counts as used but is given up on demand.
    reclaimable: [&'static str; 2],
}

const V1: Version = Version {
    mount: "memory",
    limit: "memory.limit_in_bytes",
    usage: "memory.usage_in_bytes",
    reclaimable: ["total_active_file", "total_inactive_file"],
};
const V2: Version =
    Version { mount: "", limit: "memory.max", usage: "memory.current", reclaimable: ["active_file", "inactive_file"] };

/// A control group that limits memory.
pub(super) struct Group {
    pub limit: u64,
    folder: PathBuf,
    version: &'static Version,
}

impl Group {
    pub fn available(&self) -> Option<u64> {
        let usage = number(&self.folder.join(self.version.usage))?;
        let statistics = fs::read_to_string(self.folder.join("memory.stat")).unwrap_or_default();
        let entries = statistics.lines().filter_map(|line| line.split_once(' '));
        let cache = entries.filter(|(name, _)| self.version.reclaimable.contains(name));
        let held = cache.filter_map(|(_, bytes)| bytes.parse().ok()).fold(usage, u64::saturating_sub);
        Some(self.limit.saturating_sub(held))
    }
}

/// Every group, from the process's own up to the root, that sets a limit.
pub(super) fn of_this_process() -> &'static [Group] {
    static GROUPS: LazyLock<Vec<Group>> = LazyLock::new(|| {
        limiting(Path::new("/sys/fs/cgroup"), &fs::read_to_string("/proc/self/cgroup").unwrap_or_default())
    });
    &GROUPS
}

fn limiting(root: &Path, membership: &str) -> Vec<Group> {
    let mut groups = Vec::new();
    for line in membership.lines() {
        let (version, path) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", path] => (&V2, path),
            [_, controllers, path] if controllers.split(',').any(|name| name == "memory") => (&V1, path),
            _ => continue,
        };
        for ancestor in Path::new(path.trim_start_matches('/')).ancestors() {
            let folder = root.join(version.mount).join(ancestor);
            let limit = number(&folder.join(version.limit)).filter(|&limit| limit < UNLIMITED);
            groups.extend(limit.map(|limit| Group { limit, folder, version }));
        }
    }
    groups
}

fn number(file: &Path) -> Option<u64> {
    fs::read_to_string(file).ok()?.trim().parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_parents_limit_counts_and_page_cache_does_not() {
        let root = tempfile::tempdir().unwrap();
        for (file, text) in [
            ("job/step/memory.max", "max\n"),
            ("job/memory.max", "1000\n"),
            ("job/memory.current", "900\n"),
            ("job/memory.stat", "anon 600\nactive_file 100\ninactive_file 200\n"),
            ("memory/old/memory.limit_in_bytes", "9223372036854771712\n"),
            ("memory/memory.limit_in_bytes", "500\n"),
            ("memory/memory.usage_in_bytes", "600\n"),
        ] {
            let path = root.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        let found = |membership| -> Vec<_> {
            limiting(root.path(), membership).iter().map(|group| (group.limit, group.available())).collect()
        };
        assert_eq!(found("0::/job/step\n"), [(1000, Some(400))]);
        assert_eq!(found("4:memory:/old\n1:cpu:/job\n"), [(500, Some(0))]);
        assert_eq!(found("0::/\nnonsense"), []);
    }
}
