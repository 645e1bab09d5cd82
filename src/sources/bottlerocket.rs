//! Bottlerocket: `settings.kubernetes` in TOML user data. The tools that write such user data use [`node`].
//!
//! If its API rejects one setting, it applies none of the user data, and the node never joins.

use super::installer::table::Limit::{Between, By, Keys, OneOf};
use super::installer::table::Shape::{Any, Bool, Int, List, Map, Number, Str, StrOrList, Table};
use super::installer::table::*;
use super::installer::{
    SIGNALS, as_list, as_string, coerced, converted, entry_at, except, has_unseen_keys, map_values,
};
use super::{Context, Found, Rank, Read, Source};
use crate::artifacts::{Format, Selected, Selector};
use crate::finding::Finding;
use crate::kubelet::Node;
use crate::kubelet::catalog::Field::{self, *};
use crate::syntax::{Data, Entry, Span, Text, Value};
use crate::values::{Duration, Releases, Taint};

pub(super) const SOURCE: Source = Source {
    rank: Rank::Embedded,
    markers: &["[settings", "settings.kubernetes"],
    selects: &[SELECTOR],
    owns: |text| text.lines().any(|line| line.trim_start().starts_with("[settings.kubernetes")),
    read: Read::EachFile(read),
};

pub const SELECTOR: Selector = Selector::Format(Format::Toml);

pub const BOTTLEROCKET: Installer = Installer {
    defaults: &[
        yaml(
            "\
authentication: {x509: {clientCAFile: /etc/kubernetes/pki/ca.crt}}
cgroupDriver: systemd
cgroupRoot: /
clusterDomain: cluster.local
hairpinMode: hairpin-veth
kubeReserved: {cpu: \u{FDD0}, memory: \u{FDD0}, ephemeral-storage: 1Gi}
podPidsLimit: 1048576
protectKernelDefaults: true
resolvConf: /run/netdog/resolv.conf
runtimeRequestTimeout: 15m
serializeImagePulls: false
serverTLSBootstrap: true
staticPodPath: /etc/kubernetes/static-pods/
volumePluginDir: /var/lib/kubelet/plugins/volume/exec
",
        ),
        computed(&[
            ClusterDns,
            EnableDebuggingHandlers,
            FailSwapOn,
            MaxPods,
            ProviderId,
            TlsCipherSuites,
        ]),
    ],
    keys: KEYS,
    dialect: Dialect { unknown: Unknown::Refused, is_toml: true, ..Dialect::PLAIN },
    ..Installer::named("Bottlerocket", 36).for_linux()
};

const RESOURCES: &[Limit] = &[Keys(&["cpu", "memory", "ephemeral-storage", "pid"])];
const NUMA_NODES: &str = "memory-manager-reserved-memory";

#[rustfmt::skip]
const KEYS: &[Key] = &[
    sets("allowed-unsafe-sysctls", List, AllowedUnsafeSysctls),
    own("api-server", Str),
    own("authentication-mode", Str).within(&[OneOf(&["aws", "tls"])]),
    own("bootstrap-token", Any),
    own("cloud-provider", Str).within(&[OneOf(&["aws", "external", "", "\"\""])]),
    own("cluster-certificate", Any),
    sets("cluster-dns-ip", StrOrList, ClusterDns).convert(Convert::With(as_list)),
    sets("cluster-domain", Str, ClusterDomain),
    own("cluster-name", Str),
    sets("container-log-max-files", Int, ContainerLogMaxFiles),
    sets("container-log-max-size", Str, ContainerLogMaxSize),
    sets("container-log-max-workers", Int, ContainerLogMaxWorkers),
    time("container-log-monitor-interval", ContainerLogMonitorInterval),
    own("container-runtime-endpoint", Str),
    sets("cpu-cfs-quota-enforced", Bool, CpuCfsQuota),
    sets("cpu-manager-policy", Str, CpuManagerPolicy),
    sets("cpu-manager-policy-options", List, CpuManagerPolicyOptions).convert(Convert::With(switches)),
    time("cpu-manager-reconcile-period", CpuManagerReconcilePeriod),
    own("credential-providers", Any),
    own("device-ownership-from-security-context", Bool),
    sets("event-burst", Int, EventBurst),
    sets("event-qps", Int, EventRecordQps),
    sets("eviction-hard", Map, EvictionHard).within(&[Keys(&SIGNALS), By(threshold)]),
    sets("eviction-max-pod-grace-period", Int, EvictionMaxPodGracePeriod),
    sets("eviction-soft", Map, EvictionSoft).within(&[Keys(&SIGNALS), By(threshold)]),
    sets("eviction-soft-grace-period", Map, EvictionSoftGracePeriod).within(&[Keys(&SIGNALS), By(duration)]),
    own("fail-cgroup-v1", Bool),
    own("fail-cgroupv1", Bool),
    own("hostname-override", Str),
    own("hostname-override-source", Str).within(&[OneOf(&["private-dns-name", "instance-id"])]),
    sets("ids-per-pod", Int, UserNamespacesIdsPerPod),
    percent("image-gc-high-threshold-percent", ImageGcHighThresholdPercent),
    percent("image-gc-low-threshold-percent", ImageGcLowThresholdPercent),
    time("image-maximum-gc-age", ImageMaximumGcAge),
    time("image-minimum-gc-age", ImageMinimumGcAge),
    sets("kube-api-burst", Int, KubeApiBurst),
    sets("kube-api-qps", Int, KubeApiQps),
    sets("kube-reserved", Map, KubeReserved).within(RESOURCES),
    own("kube-reserved-memory-min", Any),
    sets("log-level", Int, LoggingVerbosity),
    sets("max-parallel-image-pulls", Int, MaxParallelImagePulls),
    sets("max-pods", Int, MaxPods),
    sets("memory-manager-policy", Str, MemoryManagerPolicy).convert(Convert::By(memory_policy)),
    sets(NUMA_NODES, Table, ReservedMemory).convert(Convert::With(reserved_memory)),
    sets("memory-reservation-policy", Str, MemoryReservationPolicy)
        .dropped(Releases::until(36), "writes it only from its variant for 1.37", "remove it"),
    sets("memory-swap-behavior", Str, MemorySwapSwapBehavior),
    sets("memory-throttling-factor", Number, MemoryThrottlingFactor),
    sets("merge-default-eviction-settings", Bool, MergeDefaultEvictionSettings),
    own("node-ip", Str),
    key("node-labels", Map, Becomes::Labels),
    key("node-taints", Table, Becomes::Taints).within(&[By(taints)]),
    own("pod-infra-container-image", Str),
    sets("pod-pids-limit", Int, PodPidsLimit),
    sets("provider-id", Str, ProviderId),
    sets("registry-burst", Int, RegistryBurst),
    sets("registry-qps", Int, RegistryPullQps),
    sets("reserved-cpus", Str, ReservedSystemCpus),
    sets("seccomp-default", Bool, SeccompDefault),
    own("server-certificate", Any),
    own("server-key", Any),
    sets("server-tls-bootstrap", Bool, ServerTlsBootstrap),
    time("shutdown-grace-period", ShutdownGracePeriod),
    time("shutdown-grace-period-for-critical-pods", ShutdownGracePeriodCriticalPods),
    sets("single-process-oom-kill", Bool, SingleProcessOomKill),
    own("standalone-mode", Bool),
    own("static-pods", Any),
    own("static-pods-enabled", Bool),
    sets("system-reserved", Map, SystemReserved).within(RESOURCES),
    sets("topology-manager-policy", Str, TopologyManagerPolicy),
    sets("topology-manager-policy-options", Table, TopologyManagerPolicyOptions)
        .convert(Convert::With(|options| map_values(options, |option| as_string(&option.value)))),
    sets("topology-manager-scope", Str, TopologyManagerScope),
];

const fn time(name: &'static str, field: Field) -> Key {
    sets(name, Str, field).within(&[By(duration)])
}

/// An integer, also as a string.
const fn percent(name: &'static str, field: Field) -> Key {
    let number: Hook = |decoder, Entry { key, value, .. }, _| {
        Some(decoder.typed(Int, key, &coerced(MaxPods, value)))
    };
    sets(name, Any, field).within(&[Between("0", "100")]).convert(Convert::By(number))
}

fn read(selected: &[Selected], _: &Context, found: &mut Found) {
    for Selected { artifact, .. } in selected {
        found
            .nodes
            .extend(artifact.parsed().documents.iter().filter_map(kubernetes).filter_map(of_table));
    }
}

/// None for another program's table of that name.
pub fn of_table(Entry { key, value, .. }: &Entry) -> Option<Node> {
    let is_own = value.entries().iter().any(|entry| BOTTLEROCKET.meant("", &entry.key).is_some());
    is_own.then(|| node(value, key.span()))
}

/// The `settings.kubernetes` of user data.
pub fn kubernetes(document: &Value) -> Option<&Entry> {
    entry_at(document, "settings.kubernetes")
}

pub fn node(kubernetes: &Value, anchor: Span) -> Node {
    let mut node = BOTTLEROCKET.node(anchor.file.name.clone(), anchor);
    if kubernetes.get("reserved-cpus").is_none() {
        let system =
            kubernetes.get("system-reserved").map_or("", |_| "systemReservedCgroup: /system");
        node.documents
            .push(BOTTLEROCKET.supplies(&format!("kubeReservedCgroup: /runtime\n{system}")));
    }
    BOTTLEROCKET.read_closed(&mut node, kubernetes);
    if kubernetes.get("static-pods-enabled").and_then(Value::as_bool) == Some(false) {
        node.documents.push(BOTTLEROCKET.supplies("staticPodPath: null"));
    }
    if ["server-certificate", "server-key"].iter().all(|key| kubernetes.get(key).is_some()) {
        node.documents.push(BOTTLEROCKET.supplies("serverTLSBootstrap: null"));
        node.documents.push(BOTTLEROCKET.computes(&[TlsCertFile, TlsPrivateKeyFile]));
    }
    node
}

/// A list of names that become `name: "true"`.
fn switches(names: &Value) -> Value {
    let switch = |name: &Value| {
        let on = converted(name, Data::String(Text::derived("true", &name.span)));
        Entry::new(name.scalar_text().unwrap_or_else(|| Text::hole(&name.span)), on)
    };
    converted(names, Data::Map(names.items().iter().map(switch).collect()))
}

fn memory_policy(decoder: &mut Decoder, entry: &Entry, block: &Value) -> Option<Value> {
    let policy = match entry.value.as_text().map(Text::as_str) {
        Some("none" | "None") => return None,
        Some("static") => Value::string(Text::derived("Static", &entry.value.span)),
        _ => entry.value.clone(),
    };
    let reserved = block.get(NUMA_NODES).map(reserved_memory);
    if has_unseen_keys(block)
        || reserved.is_some_and(|all| all.is_unknown() || !all.items().is_empty())
    {
        return Some(policy);
    }
    let why = format!("writes it only if `{NUMA_NODES}` has an enabled NUMA node");
    decoder.report(
        BOTTLEROCKET.ignores(&entry.key, &why).help("reserve memory there, with `enabled = true`"),
    )
}

/// The enabled ones among tables that are named for their NUMA node.
fn reserved_memory(nodes: &Value) -> Value {
    let is_open = |node: &Entry| {
        has_unseen_keys(&node.value) || node.value.get("enabled").is_some_and(Value::is_unknown)
    };
    if has_unseen_keys(nodes) || nodes.entries().iter().any(is_open) {
        return converted(nodes, Data::Unknown);
    }
    let reservation = |Entry { key, value, .. }: &Entry| {
        let entry = |name, value| Entry::new(Text::derived(name, &key.span()), value);
        let limits = converted(value, except(value, |limit| limit.key == "enabled").data);
        let number = coerced(MaxPods, &Value::string(key.clone()));
        converted(value, Data::Map([entry("numaNode", number), entry("limits", limits)].into()))
    };
    let enabled = nodes
        .entries()
        .iter()
        .filter(|node| node.value.get("enabled").and_then(Value::as_bool) == Some(true));
    converted(nodes, Data::List(enabled.map(reservation).collect()))
}

fn threshold(installer: &Installer, Entry { key, value, .. }: &Entry) -> Option<Finding> {
    let percent: f64 = value.as_text()?.strip_suffix('%')?.parse().ok()?;
    (percent >= 100.0)
        .then(|| installer.takes_only("a percentage below 100, or `0%` to turn it off", key, value))
}

/// It takes hours, minutes, seconds and milliseconds, each once and in that order.
fn duration(installer: &Installer, Entry { key, value, .. }: &Entry) -> Option<Finding> {
    let text = value.as_text().filter(|text| text.parse::<Duration>().is_ok())?;
    let mut allowed = ["h", "m", "s", "ms"].into_iter();
    let mut units =
        text.split(|letter: char| !letter.is_alphabetic()).filter(|unit| !unit.is_empty());
    let is_taken =
        text.ends_with(char::is_alphabetic) && units.all(|unit| allowed.any(|next| next == unit));
    (!is_taken)
        .then(|| installer.takes_only("it in `h`, `m`, `s` and `ms`, in that order", key, value))
}

fn taints(installer: &Installer, Entry { key, value, .. }: &Entry) -> Option<Finding> {
    let all = as_list(value);
    if all.items().is_empty() {
        return Some(installer.needs(key, value, "at least one `value:effect`"));
    }
    all.items().iter().filter(|taint| !taint.is_unknown()).find_map(|taint| {
        let Some(text) = taint.as_text() else { return Some(installer.misfit(Str, key, taint)) };
        let wanted = match Taint::EFFECTS.contains(&text.as_str()) {
            _ if text.contains(':') => return None,
            true => format!("`:{text}`: a taint is `value:effect`, even without a value"),
            false => format!("`{text}:NoSchedule`, or another effect"),
        };
        Some(installer.takes_only(&wanted, key, taint))
    })
}
