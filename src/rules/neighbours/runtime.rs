//! The kubelet against its container runtime's own config.

use crate::finding::{Example, Finding, OsSet, Repeats, Rule, Severity, Symptom, When};
use crate::kubelet::catalog::Field;
use crate::kubelet::{Config, Runtime, RuntimeKind, flag, key};
use crate::rules::consequence::{Consequence, Transition};
use crate::rules::refusals::cgroups::asks_runtime;

const CONFIG: &str = "etc/containerd/config.toml";
const SYSTEMD: (&str, &str) = (
    CONFIG,
    "version = 2\n[plugins.\"io.containerd.grpc.v1.cri\".containerd.runtimes.runc.options]\nSystemdCgroup = true\n",
);

pub static CGROUP_DRIVER_MISMATCH: Rule = Rule {
    name: "cgroup-driver-mismatch",
    severity: Severity::Warning,
    when: When::UNLESS_REFUSED.on(OsSet::Linux).logged(CGROUP_DRIVER_MISMATCH_LOGS),
    supersedes: &[],
    summary: "the kubelet and the container runtime use different cgroup drivers",
    explanation: "If only the runtime uses systemd, it refuses the kubelet's cgroup paths and no pod starts. If only the \
        kubelet does, CRI-O starts no pod either; with another runtime, on cgroup v2, pods are killed and started again \
        every few minutes. From 1.31 the kubelet asks the runtime for \
        its driver, so the rule then holds only where containerd is known to be older than 2.0. With `--root`, \
        what keeps every pod from starting is an error.",
    failing: Example::config("cgroupDriver: cgroupfs\n")
        .with_files(&[SYSTEMD])
        .with_options("-k 1.30"),
    passing: Example::config("cgroupDriver: systemd\n")
        .with_files(&[SYSTEMD])
        .with_options("-k 1.30"),
};

const CGROUP_DRIVER_MISMATCH_LOGS: &[Symptom] = &[
    Symptom::exit("is different from docker cgroup driver")
        .about("cgroupDriver")
        .help("give both the same driver, which should be `systemd`"),
    Symptom::repeated("expected cgroupsPath to be of format", Repeats::NO_PODS)
        .about("cgroupDriver")
        .means("the kubelet uses cgroupfs, and the container runtime systemd")
        .help("set `cgroupDriver` to `systemd`"),
    Symptom::repeated("did not receive slice as parent", Repeats::NO_PODS)
        .about("cgroupDriver")
        .means("the kubelet uses cgroupfs, and CRI-O systemd")
        .help("set `cgroupDriver` to `systemd`"),
];

pub static RUNTIME_WITHOUT_CRI: Rule = Rule {
    name: "runtime-without-cri",
    severity: Severity::Warning,
    when: When::ALWAYS.on(OsSet::Linux).logged(RUNTIME_WITHOUT_CRI_LOGS),
    supersedes: &[],
    summary: "containerd does not serve the interface that the kubelet talks to",
    explanation: "Docker's containerd package comes with `disabled_plugins = [\"cri\"]`. The kubelet then exits, with \
        \"unknown service runtime.v1.RuntimeService\". It does so too from 1.26 if containerd is older \
        than 1.6. With `--root` it is an error.",
    failing: Example::config("").with_files(&[(CONFIG, "disabled_plugins = [\"cri\"]\n")]),
    passing: Example::config("").with_files(&[(CONFIG, "disabled_plugins = []\n")]),
};

const RUNTIME_WITHOUT_CRI_LOGS: &[Symptom] =
    &[Symptom::exit("code = Unimplemented desc = unknown service runtime.{api}")
        .means(
            "the container runtime does not serve `runtime.{api}`: its CRI plugin is off \
             or broken, or it is too old",
        )
        .help(
            "take `cri` off `disabled_plugins` in /etc/containerd/config.toml and restart \
             containerd; from 1.26 it must be 1.6 or later",
        )];

/// The one that this kubelet talks to, if the machine configures it.
fn runtime<'a>(config: &'a Config) -> Option<&'a Runtime> {
    let all = &config.node.facts.runtimes;
    let endpoint = config.get(key!(ContainerRuntimeEndpoint));
    let kind = match endpoint.filter(|setting| setting.origin.is_users()) {
        _ if config.target.before(24) && !is_remote(config) => RuntimeKind::Docker,
        Some(path) if path.contains("crio") => RuntimeKind::CriO,
        Some(path) if path.contains("docker") => RuntimeKind::Docker,
        Some(path) if path.ends_with("/run/containerd/containerd.sock") => RuntimeKind::Containerd,
        Some(_) => return None,
        None if config.given(key!(ContainerRuntimeEndpoint)).is_some() && endpoint.is_none() => {
            return None;
        }
        None if config.node.facts.host.is_some() && !config.is_partial() => RuntimeKind::Containerd,
        // An installer finds the socket, or a flag elsewhere names it.
        None => match &all[..] {
            [only] if only.kind != RuntimeKind::Docker => only.kind,
            _ => return None,
        },
    };
    let brings_its_own = matches!(config.node.installer, Some("k3s" | "RKE2" | "k0s"));
    all.iter().find(|runtime| runtime.kind == kind).filter(|_| !brings_its_own)
}

fn is_remote(config: &Config) -> bool {
    config.get(flag!("container-runtime")).is_some_and(|runtime| *runtime.value == "remote")
        || config.node.facts.runtimes.iter().all(|runtime| runtime.kind != RuntimeKind::Docker)
            && config.node.facts.host.is_none()
}

pub fn cgroup_driver(config: &Config) -> Option<Finding> {
    let runtime = runtime(config)?;
    let theirs = runtime.uses_systemd.as_ref()?;
    let own = config.get(key!(CgroupDriver)).filter(|driver| config.is_final(driver.origin))?;
    let is_named = ["systemd", "cgroupfs"].contains(&own.as_str());
    if !is_named
        || (*own.value == "systemd") == theirs.value
        || asks_runtime(config) && !runtime.keeps_driver_to_itself
    {
        return None;
    }
    let (driver, outcome, stops_all) = match (theirs.value, runtime.kind) {
        (true, RuntimeKind::Docker) if config.target.before(24) => {
            ("systemd", "the kubelet exits", true)
        }
        (false, RuntimeKind::Docker) if config.target.before(24) => {
            ("cgroupfs", "the kubelet exits", true)
        }
        (true, _) => ("systemd", "no pod starts", true),
        (false, RuntimeKind::CriO) => ("cgroupfs", "no pod starts", true),
        (false, _) => {
            let outcome = match config.node.facts.host.as_ref().map(|host| host.has_cgroup_v1) {
                Some(true) => "two managers share the pods' cgroups, which is unstable under load",
                _ => "on cgroup v2 pods are killed and started again, over and over",
            };
            ("cgroupfs", outcome, false)
        }
    };
    let name = runtime.kind.name();
    let message = format!(
        "{}, but {name} uses {driver}, so {outcome}",
        config.state(own.origin, format!("`{}`", own.value))
    );
    let help = match (theirs.value, runtime.kind) {
        (true, _) => format!("set `{}` to `systemd`", config.name(own.origin)),
        (false, RuntimeKind::Containerd) => {
            "set `SystemdCgroup = true` in the runc options of containerd's config".into()
        }
        (false, RuntimeKind::CriO) => "set `cgroup_manager = \"systemd\"` in CRI-O's config".into(),
        (false, RuntimeKind::Docker) => {
            "set `native.cgroupdriver=systemd` in Docker's `exec-opts`".into()
        }
    };
    let label = format!("{name} uses {driver}");
    let finding = config
        .blame_with(&CGROUP_DRIVER_MISMATCH, own.origin, (&theirs.span, &label), message)
        .help(help);
    let is_certain = stops_all && config.node.facts.host.is_some();
    Some(finding.severity(if is_certain { Severity::Error } else { Severity::Warning }))
}

pub fn without_cri(config: &Config) -> Option<Finding> {
    let place = runtime(config)?.disables_cri.clone()?;
    let message = "containerd's CRI plugin is disabled, so the kubelet finds no runtime and exits";
    let severity =
        if config.node.facts.host.is_some() { Severity::Error } else { Severity::Warning };
    Some(
        RUNTIME_WITHOUT_CRI
            .at(place, message)
            .severity(severity)
            .help("take it off the list, and restart containerd"),
    )
}

/// From 1.26 the kubelet speaks only CRI v1, which came with containerd 1.6.
pub fn too_old(config: &Config) -> Option<Finding> {
    let installed = config
        .node
        .facts
        .host
        .as_ref()?
        .containerd
        .as_ref()
        .filter(|version| version.value < (1, 6))?;
    let endpoint = config.get(key!(ContainerRuntimeEndpoint))?;
    let (major, minor) = installed.value;
    (config.target.since(26) && endpoint.ends_with("/run/containerd/containerd.sock")).then(|| {
        let message = format!(
            "containerd {major}.{minor} does not serve CRI v1, so a kubelet from 1.26 exits"
        );
        let fact = (&installed.span, "containerd's version");
        let finding = config.blame_with(&RUNTIME_WITHOUT_CRI, endpoint.origin, fact, message);
        finding.severity(Severity::Error).help("upgrade containerd to 1.6 or later")
    })
}

/// Running pods stay in the cgroups and the runtime that they started in.
pub fn consequence(change: &Transition) -> Option<Consequence> {
    Consequence::breaking(match (change.field, change.name) {
        (Some(Field::CgroupDriver), _) => {
            "running pods are in the old driver's cgroups: drain the node first, and give the \
             container runtime the same driver"
        }
        (Some(Field::CgroupsPerQos | Field::CgroupRoot), _) => {
            "running pods are in the old cgroups: drain the node first"
        }
        (Some(Field::ContainerRuntimeEndpoint), _) => {
            "if this is another runtime, the old one's containers run on unmanaged: drain the \
             node first"
        }
        (None, "root-dir") => {
            "the pods' volumes and the plugins' sockets stay in the old folder: drain the node first"
        }
        _ => return None,
    })
}
