//! GKE's `NodeKubeletConfig`, with the ranges of its API reference.

use crate::finding::same_but_for_spelling;
use crate::kubelet::Node;
use crate::kubelet::catalog::Field::{self, *};
use crate::sources::installer::table::Limit::{Between, OneOf};
use crate::sources::installer::table::*;
use crate::sources::installer::{SIGNALS, as_string, converted, has_unseen_keys};
use crate::syntax::{Data, Entry, Span, Text, Value};

/// In Terraform's names.
pub const GKE: Installer = Installer {
    keys: KEYS,
    dialect: Dialect {
        unknown: Unknown::Refused,
        unset: Unset::Zero,
        converts: true,
        ..Dialect::PLAIN
    },
    ..Installer::named("GKE", 36)
};

/// The API's names, in the capitals that alone `gcloud` takes in a node system config.
pub const GCLOUD: Installer = GKE.in_column(1);
/// The other tools that use those names differ in their capitals.
pub const API: Installer = GCLOUD.matching(str::eq_ignore_ascii_case);

const SOFT: [&str; 2] = ["eviction_soft", "evictionSoft"];
const GRACE: [&str; 2] = ["eviction_soft_grace_period", "evictionSoftGracePeriod"];

#[rustfmt::skip]
const KEYS: &[Key] = &[
    of("allowed_unsafe_sysctls", "allowedUnsafeSysctls", AllowedUnsafeSysctls),
    of("container_log_max_files", "containerLogMaxFiles", ContainerLogMaxFiles).within(&[Between("2", "10")]).or("5"),
    of("container_log_max_size", "containerLogMaxSize", ContainerLogMaxSize).within(&[Between("10Mi", "500Mi")]).or("10Mi"),
    of("container_log_max_workers", "containerLogMaxWorkers", ContainerLogMaxWorkers).within(&[Between("1", "10")]),
    of("container_log_monitor_interval", "containerLogMonitorInterval", ContainerLogMonitorInterval).within(&[Between("3s", "300s")]),
    of("cpu_cfs_quota", "cpuCFSQuota", CpuCfsQuota).or("true"),
    of("cpu_cfs_quota_period", "cpuCFSQuotaPeriod", CpuCfsQuotaPeriod).within(&[Between("1ms", "1s")]),
    of("cpu_manager_policy", "cpuManagerPolicy", CpuManagerPolicy).within(&[OneOf(&["none", "static"])]).or("none"),
    of("crash_loop_back_off.max_container_restart_period", "crashLoopBackOff.maxContainerRestartPeriod",
        CrashLoopBackOffMaxContainerRestartPeriod),
    of("eviction_max_pod_grace_period_seconds", "evictionMaxPodGracePeriodSeconds", EvictionMaxPodGracePeriod)
        .within(&[Between("0", "300")]),
    of("eviction_minimum_reclaim", "evictionMinimumReclaim", EvictionMinimumReclaim)
        .convert(Convert::By(|gke, entry, _| signals(gke, entry, &[Between("0%", "10%"); 6]))),
    of(SOFT[0], SOFT[1], EvictionSoft).convert(Convert::By(soft_thresholds)),
    of(GRACE[0], GRACE[1], EvictionSoftGracePeriod).convert(Convert::By(|gke, entry, _| signals(gke, entry, &[]))),
    of("image_gc_high_threshold_percent", "imageGcHighThresholdPercent", ImageGcHighThresholdPercent)
        .within(&[Between("10", "85")]).or("85"),
    of("image_gc_low_threshold_percent", "imageGcLowThresholdPercent", ImageGcLowThresholdPercent)
        .within(&[Between("10", "85")]).or("80"),
    of("image_maximum_gc_age", "imageMaximumGcAge", ImageMaximumGcAge),
    of("image_minimum_gc_age", "imageMinimumGcAge", ImageMinimumGcAge).within(&[Between("0s", "2m")]).or("2m"),
    of("insecure_kubelet_readonly_port_enabled", "insecureKubeletReadonlyPortEnabled", ReadOnlyPort)
        .convert(Convert::Words(&[("TRUE", "10255"), ("FALSE", "0")])),
    of("max_parallel_image_pulls", "maxParallelImagePulls", MaxParallelImagePulls).within(&[Between("2", "5")]),
    of("memory_manager.policy", "memoryManager.policy", MemoryManagerPolicy)
        .convert(Convert::Words(&[("None", "None"), ("Static", "Static")])),
    of("pod_pids_limit", "podPidsLimit", PodPidsLimit).within(&[Between("1024", "4194304")]),
    own("reserved_resources_config", Shape::Any).named_in(1, "reservedResourcesConfig"),
    of("reserved_system_cpus", "reservedSystemCpus", ReservedSystemCpus),
    of("shutdown_grace_period_critical_pods_seconds", "shutdownGracePeriodCriticalPodsSeconds", ShutdownGracePeriodCriticalPods)
        .within(&[Between("0", "120")]).convert(Convert::Implied("s")),
    of("shutdown_grace_period_seconds", "shutdownGracePeriodSeconds", ShutdownGracePeriod)
        .within(&[OneOf(&["0", "30", "120"])]).convert(Convert::Implied("s")),
    of("single_process_oom_kill", "singleProcessOomKill", SingleProcessOomKill),
    of("topology_manager.policy", "topologyManager.policy", TopologyManagerPolicy),
    of("topology_manager.scope", "topologyManager.scope", TopologyManagerScope),
];

const fn of(terraform: &'static str, api: &'static str, field: Field) -> Key {
    spelt([terraform, api, ""], field)
}

/// The node is partial, since the service does not publish the rest of its config.
pub fn node(gke: &Installer, config: &Value, anchor: Span) -> Node {
    let mut node = gke.partial_node(anchor.file.name.clone(), anchor);
    gke.read_closed(&mut node, config);
    node
}

fn soft_thresholds(gke: &mut Decoder, soft: &Entry, block: &Value) -> Option<Value> {
    if !has_unseen_keys(block) {
        let grace = GRACE[gke.installer.dialect.column];
        gke.findings.extend(GKE.unpaired(soft, grace, block.get(grace)));
    }
    let [free, inodes] = [Between("10%", "50%"), Between("5%", "50%")];
    signals(gke, soft, &[Between("100Mi", ""), free, inodes, Between("15%", "50%"), inodes, free])
}

/// A block with a key for each of [`SIGNALS`], whose `limits` are in that order.
fn signals(gke: &mut Decoder, entry: &Entry, limits: &[Limit]) -> Option<Value> {
    let block = &entry.value;
    if block.entries().is_empty() {
        return Some(block.clone());
    }
    let is_set = |entry: &&Entry| !entry.key.has_hole() && entry.value.is_truthy() != Some(false);
    let signal = |entry: &Entry| {
        let key = &entry.key;
        let is_it = |name: &&str| same_but_for_spelling(&name.replace('.', ""), key);
        let Some(at) = SIGNALS.iter().position(is_it) else {
            let example = ["nodefs_inodes_free", "nodefsInodesFree"][gke.installer.dialect.column];
            let help = format!("write one of `{}`, spelt as `{example}`", SIGNALS.join("`, `"));
            let finding = GKE.rejects(key.span(), &format!("`{key}` is no signal"));
            return gke.report(finding.field(key.as_str()).help(help));
        };
        let signal = Entry::new(Text::derived(SIGNALS[at], &key.span()), as_string(&entry.value));
        let fault = limits.get(at).and_then(|limit| limit.check(&GKE, key, entry));
        fault.map_or(Some(signal), |finding| gke.report(finding))
    };
    let signals = block.entries().iter().filter(is_set).filter_map(signal).collect();
    Some(converted(block, Data::Map(signals)))
}
