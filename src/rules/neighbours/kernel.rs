//! The kubelet against its machine's kernel: sysctls, swap, cgroups and NUMA nodes.

use super::files::UNIT;
use crate::finding::{Example, Finding, Needs, OsSet, Rule, Severity, Symptom, When};
use crate::kubelet::catalog::Field;
use crate::kubelet::{CgroupFault, Config, KERNEL_DEFAULTS, gate, key};
use crate::rules::advice::capacity::BEYOND_NODE;
use crate::rules::advice::reservations::UNUSABLE_RESERVED_CGROUP;
use crate::rules::consequence::{Consequence, Transition};
use crate::rules::refusals::cgroups::INVALID_CGROUP;

const SYSCTLS: &str = "etc/sysctl.d/90-panic.conf";
const SWAPS: (&str, &str) =
    ("proc/swaps", "Filename Type Size Used Priority\n/swap.img file 2097148 0 -2\n");
const CGROUP_V1: (&str, &str) =
    ("proc/mounts", "cgroup /sys/fs/cgroup/memory cgroup rw,memory 0 0\n");

pub static SYSCTL_MISMATCH: Rule = Rule {
    name: "sysctl-mismatch",
    severity: Severity::Warning,
    when: When::ALWAYS.on(OsSet::Linux).logged(SYSCTL_MISMATCH_LOGS),
    supersedes: &[],
    summary: "protectKernelDefaults is on, and the machine has another value for one of the kubelet's sysctls",
    explanation: "The kubelet wants `vm.overcommit_memory=1`, `vm.panic_on_oom=0`, `kernel.panic=10`, \
        `kernel.panic_on_oops=1`, `kernel.keys.root_maxkeys=1000000` and `kernel.keys.root_maxbytes=25000000`. With \
        `protectKernelDefaults` it does not set them, and exits if one differs. It is an error where `--root` shows the \
        kernel's own value.",
    failing: Example::config("protectKernelDefaults: true\n")
        .with_files(&[(SYSCTLS, "kernel.panic = 60\n")]),
    passing: Example::config("protectKernelDefaults: true\n")
        .with_files(&[(SYSCTLS, "kernel.panic = 10\n")]),
};

const SYSCTL_MISMATCH_LOGS: &[Symptom] = &[Symptom::exit(
    "invalid kernel flag: {name}, expected value: {wanted}, actual value: \
             {actual}",
)
.about("protectKernelDefaults")
.means("`protectKernelDefaults` is on, and `{name}` is {actual} instead of {wanted}")
.help(
    "run `sysctl -w {name}={wanted}`, and keep the value in a file of \
             /etc/sysctl.d; do the same for any other that the line names",
)];

pub static SWAP_IS_ON: Rule = Rule {
    name: "swap-is-on",
    severity: Severity::Error,
    when: When::ALWAYS.on(OsSet::Linux).needs(Needs::Root).logged(SWAP_IS_ON_LOGS),
    supersedes: &[],
    summary: "the machine has swap, and failSwapOn is on",
    explanation: "The kubelet exits if `/proc/swaps` lists a device, zram included. `swapoff -a` lasts until the next \
        boot, which is why this often follows a restart.",
    failing: Example::config("").with_files(&[UNIT, SWAPS]).with_options("--root ."),
    passing: Example::config("failSwapOn: false\n")
        .with_files(&[UNIT, SWAPS])
        .with_options("--root ."),
};

const SWAP_IS_ON_LOGS: &[Symptom] = &[Symptom::exit("running with swap on is not supported")
    .about("failSwapOn")
    .means("swap is on")
    .help(
        "run `swapoff -a` and take it out of /etc/fstab or its unit, or set \
             `failSwapOn: false`",
    )];

pub static NEEDS_CGROUP_V2: Rule = Rule {
    name: "needs-cgroup-v2",
    severity: Severity::Error,
    when: When::ALWAYS.on(OsSet::Linux).needs(Needs::Root).logged(NEEDS_CGROUP_V2_LOGS),
    supersedes: &[],
    summary: "the machine has cgroup v1, and a setting needs v2",
    explanation: "On cgroup v1 the kubelet exits with `failCgroupV1`, which is on by default from 1.35, with \
        `singleProcessOOMKill: false`, and from 1.30 with `LimitedSwap`.",
    failing: Example::config("").with_files(&[UNIT, CGROUP_V1]).with_options("--root ."),
    passing: Example::config("failCgroupV1: false\n")
        .with_files(&[UNIT, CGROUP_V1])
        .with_options("--root ."),
};

const NEEDS_CGROUP_V2_LOGS: &[Symptom] = &[
    Symptom::exit("not run on a host using cgroup v1")
        .about("failCgroupV1")
        .means("the machine has cgroup v1, and `failCgroupV1` is on")
        .help(
            "boot with `systemd.unified_cgroup_hierarchy=1` for cgroup v2, or set \
             `failCgroupV1: false`",
        ),
    Symptom::exit("LimitedSwap but it is only supported with cgroupv2")
        .about("memorySwap.swapBehavior")
        .means("the machine has cgroup v1, and `LimitedSwap` needs v2")
        .help(
            "boot with `systemd.unified_cgroup_hierarchy=1` for cgroup v2, or write \
             `NoSwap`",
        ),
    Symptom::exit("set to false when using cgroup v1")
        .about("singleProcessOOMKill")
        .means("the machine has cgroup v1, and `singleProcessOOMKill` is false")
        .help(
            "boot with `systemd.unified_cgroup_hierarchy=1` for cgroup v2, or remove the \
             setting",
        ),
];

pub fn sysctls(config: &Config) -> Vec<Finding> {
    let facts = &config.node.facts;
    let protects = config.switched(key!(ProtectKernelDefaults), true);
    // No patch can turn it off there.
    let always_protects =
        config.node.installer.filter(|name| matches!(*name, "Talos" | "Bottlerocket"));
    let is_live = facts.host.as_ref().is_some_and(|host| host.has_live_sysctls);
    let mismatch = |(name, wanted): (&str, i64)| {
        let set = facts.sysctls.get(name).filter(|set| set.value != wanted)?;
        let message = |cause: String| {
            format!(
                "{cause}, so the kubelet exits unless `{name}` is {wanted}, and the machine has {}",
                set.value
            )
        };
        let finding = match protects {
            Some(origin) => {
                let label = format!("`{name}` is {}", set.value);
                config.blame_with(
                    &SYSCTL_MISMATCH,
                    origin,
                    (&set.span, &label),
                    message(config.state(origin, "on")),
                )
            }
            None => {
                let cause = format!("{} sets `protectKernelDefaults` to on", always_protects?);
                SYSCTL_MISMATCH.at(set.span.clone(), message(cause)).field("protectKernelDefaults")
            }
        };
        Some(match is_live {
            true => finding.severity(Severity::Error).help(format!(
                "run `sysctl -w {name}={wanted}`, and keep the value in a file of /etc/sysctl.d"
            )),
            false => finding.help(format!("set `{name}` to {wanted}")),
        })
    };
    KERNEL_DEFAULTS.into_iter().filter_map(mismatch).collect()
}

pub fn swap(config: &Config) -> Option<Finding> {
    let device = config.node.facts.host.as_ref()?.swap.as_ref()?;
    let origin = config.switched(key!(FailSwapOn), true)?;
    let message = format!("swap is on, and {}, so the kubelet exits", config.state(origin, true));
    Some(config.blame_with(&SWAP_IS_ON, origin, (device, "this swap is in use"), message).help(
        "run `swapoff -a` and take it out of /etc/fstab or its unit, or set `failSwapOn: false`",
    ))
}

pub fn cgroup_v1(config: &Config) -> Vec<Finding> {
    if !config.node.facts.host.as_ref().is_some_and(|host| host.has_cgroup_v1) {
        return Vec::new();
    }
    let swap = config.get(key!(MemorySwapSwapBehavior)).filter(|behavior| {
        *behavior.value == "LimitedSwap"
            && config.target.since(30)
            && config.is_on(gate!("NodeSwap"))
    });
    let needs = [
        (config.switched(key!(FailCgroupV1), true), "true", "set `failCgroupV1: false`"),
        (config.switched(key!(SingleProcessOomKill), false), "false", "remove the setting"),
        (swap.map(|behavior| behavior.origin), "`LimitedSwap`", "write `NoSwap`"),
    ];
    let finding = |(origin, value, way_out): (Option<_>, &str, &str)| {
        let message = format!(
            "the machine has cgroup v1, and {}, so the kubelet exits",
            config.state(origin?, value)
        );
        let help = format!("boot with `systemd.unified_cgroup_hierarchy=1`, or {way_out}");
        Some(config.blame(&NEEDS_CGROUP_V2, &[origin?], message).help(help))
    };
    needs.into_iter().filter_map(finding).collect()
}

fn cgroup_fault<'a>(config: &'a Config, name: &str) -> Option<&'a CgroupFault> {
    config.switched(key!(CgroupsPerQos), true)?;
    config.node.facts.host.as_ref()?.cgroup_faults.get(name)
}

pub fn cgroup_root(config: &Config) -> Option<Finding> {
    let root = config.filled(key!(CgroupRoot))?;
    let fault = match cgroup_fault(config, &root)? {
        CgroupFault::Absent => "does not exist".into(),
        CgroupFault::Lacks(controllers) => {
            format!("lacks the controllers {}", controllers.join(", "))
        }
    };
    let message = format!(
        "the cgroup `{}`, the `{}`, {fault}, so the kubelet exits",
        root.value, root.origin
    );
    let help = "create it with all controllers before the kubelet starts, or remove the setting";
    Some(config.blame(&INVALID_CGROUP, &[root.origin], message).help(help))
}

/// One that lacks a controller may yet get it, when the kubelet makes its own cgroups.
pub fn reserved_cgroups(config: &Config) -> Vec<Finding> {
    let absent = |(key, name): (_, &str)| {
        let (cgroup, enforced) = (config.filled(key)?, config.get(key!(EnforceNodeAllocatable))?);
        enforced.items.iter().find(|item| item.text.starts_with(name))?;
        cgroup_fault(config, &cgroup).filter(|fault| matches!(fault, CgroupFault::Absent))?;
        let message = format!(
            "the cgroup `{}`, the `{}`, does not exist, so the kubelet exits once the container runtime is ready",
            cgroup.value, cgroup.origin
        );
        let finding =
            config.blame(&UNUSABLE_RESERVED_CGROUP, &[cgroup.origin, enforced.origin], message);
        Some(
            finding
                .severity(Severity::Error)
                .help("create it before the kubelet starts, or stop enforcing it"),
        )
    };
    let reservations = [
        (key!(KubeReservedCgroup), "kube-reserved"),
        (key!(SystemReservedCgroup), "system-reserved"),
    ];
    reservations.into_iter().filter_map(absent).collect()
}

pub fn numa_nodes(config: &Config) -> Option<Finding> {
    let online = config.node.facts.host.as_ref()?.numa_nodes.as_ref()?;
    config.choice(key!(MemoryManagerPolicy)).filter(|policy| policy.value == "Static")?;
    let reservations = config.get(key!(ReservedMemory))?;
    let mut named =
        reservations.value.iter().filter_map(|reserved| u64::try_from(reserved.numa_node).ok());
    let absent = named.find(|node| !online.contains(*node))?;
    let message = format!(
        "`{}` names NUMA node {absent}, which the machine does not have, so the kubelet exits",
        reservations.origin
    );
    Some(
        config
            .blame(&BEYOND_NODE, &[reservations.origin], message)
            .help("name only the nodes that `lscpu` shows"),
    )
}

/// A kubelet that ran until now may refuse its machine at the next start.
pub fn consequence(change: &Transition) -> Option<Consequence> {
    let after = Some(change.after).filter(|after| !after.target.is_windows())?;
    let machine = match change.field? {
        Field::FailCgroupV1 if after.is_on(key!(FailCgroupV1)) => "cgroup v1",
        Field::FailSwapOn if after.is_on(key!(FailSwapOn)) => "swap on",
        Field::ProtectKernelDefaults if after.is_on(key!(ProtectKernelDefaults)) => {
            "other sysctls than it wants, as after a reboot unless they are in `/etc/sysctl.d`"
        }
        _ => return None,
    };
    Consequence::breaking(format!("the kubelet exits on a machine that has {machine}"))
}
