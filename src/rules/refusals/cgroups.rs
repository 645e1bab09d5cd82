//! The cgroups that the kubelet is told to use.

use super::refuse::{correct, dies};
use crate::finding::{Example, Finding, OsSet, Rule, Severity, Symptom, When};
use crate::kubelet::{Config, gate, key};

pub static INVALID_CGROUP: Rule = Rule {
    name: "invalid-cgroup",
    severity: Severity::Error,
    when: When::ALWAYS.on(OsSet::Linux).logged(INVALID_CGROUP_LOGS),
    supersedes: &[],
    summary: "cgroupRoot or systemCgroups names a cgroup that the kubelet cannot use",
    explanation: "The systemd driver makes a slice of `cgroupRoot` itself: `/a/b` stands for `/a.slice/a-b.slice`. A \
        trailing or doubled slash crashes it, and a name that already ends in `.slice` gets a second one, which is a \
        warning. From 1.31 the container runtime chooses the driver, so these are warnings whatever `cgroupDriver` says. \
        So is a path that starts with `/sys/fs/cgroup`, which the kubelet adds itself, and `/` as `systemCgroups`, for which the kubelet exits once the container runtime is ready.",
    failing: Example::config("cgroupDriver: systemd\ncgroupRoot: /workloads/\n"),
    passing: Example::config("cgroupDriver: systemd\ncgroupRoot: /workloads\n"),
};

const INVALID_CGROUP_LOGS: &[Symptom] = &[
    Symptom::exit("invalid slice name").about("cgroupRoot"),
    Symptom::exit("invalid character in component").about("cgroupRoot"),
    Symptom::exit("system container cannot be root").about("systemCgroups"),
    Symptom::exit("invalid configuration: could not read controllers for cgroup")
        .about("cgroupRoot")
        .means("the cgroup that `cgroupRoot` names does not exist")
        .help(
            "create it before the kubelet starts, with the controllers cpuset, cpu, \
             memory, hugetlb and pids",
        ),
    Symptom::exit("invalid configuration: cgroup-root {name..} doesn't exist")
        .about("cgroupRoot")
        .means("the cgroup that `cgroupRoot` names does not exist")
        .help(
            "create it before the kubelet starts, with the controllers cpuset, cpu, \
             memory, hugetlb and pids",
        ),
    Symptom::exit("invalid configuration: cgroup {name..} has some missing {parts..}")
        .about("cgroupRoot")
        .means("the cgroup that `cgroupRoot` names lacks some {parts}")
        .help(
            "create it before the kubelet starts, with the controllers cpuset, cpu, \
             memory, hugetlb and pids",
        ),
];

/// Where cgroups are mounted. The kubelet puts it before a cgroup's path.
const MOUNT: &str = "/sys/fs/cgroup";

/// A cgroup's path, if it is written with the mount point before it.
pub fn below_mount(path: &str) -> Option<&str> {
    let rest = path.strip_prefix(MOUNT).filter(|rest| rest.is_empty() || rest.starts_with('/'))?;
    Some(if rest.is_empty() { "/" } else { rest })
}

/// Whether the kubelet takes its cgroup driver from the container runtime, whatever its own says.
pub fn asks_runtime(config: &Config) -> bool {
    config.get(gate!("KubeletCgroupDriverFromCRI")).map_or(config.target.since(31), |on| on.value)
}

pub fn root_under_systemd(config: &Config) -> Option<Finding> {
    let root = config.filled(key!(CgroupRoot)).filter(|root| *root.value != "/")?;
    let has_tiers = config.switched(key!(CgroupsPerQos), true).is_some();
    if let Some(meant) = below_mount(&root).filter(|_| has_tiers) {
        let message = format!(
            "the kubelet looks for `{}` in `{}` below {MOUNT}, and exits when it finds no such cgroup",
            root.value, root.origin
        );
        let finding = config.blame(&INVALID_CGROUP, &[root.origin], message);
        return Some(finding.severity(Severity::Warning).help(format!("write `{meant}`")));
    }
    let driver = config.get(key!(CgroupDriver)).filter(|driver| *driver.value == "systemd");
    if driver.is_none() && !asks_runtime(config) {
        return None;
    }
    let origins: Vec<_> =
        [root.origin].into_iter().chain(driver.map(|setting| setting.origin)).collect();
    let whose = if driver.is_some() {
        "the systemd driver"
    } else {
        "the systemd driver, which most runtimes ask for,"
    };
    let mut parts: Vec<_> = root.strip_prefix('/').unwrap_or(&root).split('/').collect();
    if parts.contains(&"") {
        parts.retain(|part| !part.is_empty());
        let fault =
            format!("{whose} cannot read the stray slash of `{}` in `{}`", root.value, root.origin);
        let finding = dies(config, &INVALID_CGROUP, &origins, fault);
        let severity = if driver.is_some() { finding.severity } else { Severity::Warning };
        return Some(correct(
            finding.severity(severity),
            root.origin,
            &format!("/{}", parts.join("/")),
        ));
    }
    let last_slice =
        parts.iter().rposition(|part| part.ends_with(".slice")).filter(|_| has_tiers)?;
    let message = format!(
        "{whose} adds another `.slice` to `{}` in `{}`, and the kubelet exits when it finds no such cgroup",
        root.value, root.origin
    );
    let slice = parts[last_slice].trim_end_matches(".slice").replace('-', "/");
    let meant = [&[slice.as_str()], &parts[last_slice + 1..]].concat().join("/");
    let finding = config.blame(&INVALID_CGROUP, &origins, message).severity(Severity::Warning);
    Some(finding.help(format!("write `/{meant}`")))
}

pub fn system_in_root(config: &Config) -> Option<Finding> {
    let origin = config.get(key!(SystemCgroups)).filter(|path| *path.value == "/")?.origin;
    let message = format!(
        "{}, the root cgroup, so the kubelet exits once the container runtime is ready",
        config.state(origin, "`/`")
    );
    let finding = config.blame(&INVALID_CGROUP, &[origin], message).severity(Severity::Warning);
    Some(finding.help("name a cgroup such as `/system.slice`, or remove the setting"))
}
