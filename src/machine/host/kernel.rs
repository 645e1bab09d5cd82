//! What `/proc` and `/sys` say. A copy of a disk that lacks them says nothing.

use crate::facts::Statements;
use crate::kubelet::{KERNEL_DEFAULTS, NodeSize};
use crate::machine::root::Root;
use crate::syntax::{Span, Text};
use crate::values::{CpuSet, Quantity};

pub const CGROUPS: &str = "/sys/fs/cgroup";

fn read(root: &Root, path: &str) -> Option<Text> {
    Some(root.bystander(path)?.text)
}

pub fn swap(root: &Root) -> Option<Span> {
    let table = read(root, "/proc/swaps")?;
    Some(table.part(table.trim().lines().nth(1)?.split_whitespace().next()?).span())
}

pub fn has_cgroup_v1(root: &Root) -> bool {
    let names = root.list(CGROUPS);
    let has = |wanted: &str| names.iter().any(|(name, _)| name == wanted);
    let is_mounted = || {
        let is_v1 = |line: &str| line.contains(&format!(" {CGROUPS}/memory cgroup "));
        read(root, "/proc/mounts").is_some_and(|mounts| mounts.lines().any(is_v1))
    };
    !has("cgroup.controllers")
        && (["memory", "cpu", "cpuset", "unified"].into_iter().any(has) || is_mounted())
}

pub fn live_sysctls(root: &Root) -> Statements {
    let mut said = Statements::default();
    let all = read(root, "/sysctls/sysctl_all.txt").filter(|_| root.is_of_eks());
    for (name, _) in KERNEL_DEFAULTS {
        let listed =
            || {
                let all = all.as_ref()?;
                Some(all.part(
                    all.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(" = "))?,
                ))
            };
        let value = read(root, &format!("/proc/sys/{}", name.replace('.', "/"))).or_else(listed);
        value.into_iter().for_each(|value| said.add_sysctl(name, value));
    }
    said
}

pub fn size(root: &Root) -> NodeSize {
    let memory = read(root, "/proc/meminfo").and_then(|info| {
        let total = info.lines().find_map(|line| line.strip_prefix("MemTotal:"))?;
        total.split_whitespace().next()?.parse::<i64>().ok()?.checked_mul(1024)
    });
    let amount = |count: Option<i64>| {
        count.filter(|count| (1..1 << 52).contains(count)).map(Quantity::whole)
    };
    NodeSize { cpu: amount(cpus(root)), memory: amount(memory), ..NodeSize::default() }
}

/// None if some are offline, since a count stands for the CPUs from 0 up.
fn cpus(root: &Root) -> Option<i64> {
    let online = online_cpus(root)?;
    (online.highest()? + 1 == online.count()).then(|| online.count().try_into().ok())?
}

pub fn online_cpus(root: &Root) -> Option<CpuSet> {
    if let Some(list) = read(root, "/sys/devices/system/cpu/online") {
        return filled_list(&list);
    }
    let info = read(root, "/proc/cpuinfo")?;
    let numbers =
        info.lines().filter_map(|line| line.strip_prefix("processor")?.trim().strip_prefix(':'));
    filled_list(&numbers.map(str::trim).collect::<Vec<_>>().join(","))
}

pub fn numa_nodes(root: &Root) -> Option<CpuSet> {
    filled_list(&read(root, "/sys/devices/system/node/online")?)
}

/// A copy of a kernel's file may come out empty.
fn filled_list(list: &str) -> Option<CpuSet> {
    list.trim().parse().ok().filter(|set: &CpuSet| set.count() > 0)
}
