//! AKS's `KubeletConfig`, with the ranges of its API reference, Terraform provider and AKSNodeClass.

use super::limit_pods;
use crate::finding::same_but_for_spelling;
use crate::kubelet::catalog::Field::{self, *};
use crate::kubelet::platform::Platform;
use crate::kubelet::{Node, Os, Stated};
use crate::sources::installer::table::Limit::{Between, OneOf};
use crate::sources::installer::table::*;
use crate::sources::installer::{converted, except, map_values, node_name};
use crate::syntax::{Data, Span, Value};

/// In Terraform's names. Its provider leaves a zero out of the request.
pub const AKS: Installer =
    Installer { keys: LINUX_KEYS, dialect: super::gke::GKE.dialect, ..Installer::named("AKS", 36) };

/// Crossplane's and Pulumi's providers are generated from Terraform's, with its names in camel case.
pub const GENERATED: Installer = AKS.matching(same_but_for_spelling);

pub const API: Installer = Installer {
    dialect: Dialect {
        column: 1,
        is_same: str::eq_ignore_ascii_case,
        unset: Unset::Empty,
        ..AKS.dialect
    },
    ..AKS
};

/// The API server prunes what a custom resource does not define.
const NODE_CLASS: Installer =
    Installer { dialect: Dialect { column: 2, unset: Unset::Empty, ..Dialect::PLAIN }, ..AKS };

/// The keys beside a node class's `kubelet`.
const NODE_CLASS_SPEC: Installer = Installer {
    keys: &[sets("maxPods", Shape::Any, MaxPods).within(&[Between("10", "250")])],
    ..NODE_CLASS
};

const LINUX_KEYS: &[Key] = &keys("M");
const WINDOWS_KEYS: &[Key] = &keys("Mi");

/// AKS gives the size of a log a `unit` that depends on the OS.
#[rustfmt::skip]
const fn keys(unit: &'static str) -> [Key; 17] { [
    spelt(["allowed_unsafe_sysctls", "allowedUnsafeSysctls", "allowedUnsafeSysctls"], AllowedUnsafeSysctls),
    spelt(["container_log_max_files", "containerLogMaxFiles", "containerLogMaxFiles"], ContainerLogMaxFiles)
        .within(&[Between("2", "")]).or("5"),
    // The provider's older name for the same.
    spelt(["container_log_max_line", "", ""], ContainerLogMaxFiles).within(&[Between("2", "")]),
    spelt(["container_log_max_size_mb", "containerLogMaxSizeMB", ""], ContainerLogMaxSize).convert(Convert::Implied(unit)),
    spelt(["", "", "containerLogMaxSize"], ContainerLogMaxSize).or("50Mi"),
    spelt(["cpu_cfs_quota_enabled", "cpuCfsQuota", "cpuCFSQuota"], CpuCfsQuota).or("true"),
    spelt(["cpu_cfs_quota_period", "cpuCfsQuotaPeriod", "cpuCFSQuotaPeriod"], CpuCfsQuotaPeriod),
    spelt(["cpu_manager_policy", "cpuManagerPolicy", "cpuManagerPolicy"], CpuManagerPolicy)
        .within(&[OneOf(&["none", "static"])]).or("none"),
    own("hardEvictionThreshold", Shape::Table).only_in(1),
    own("kubeReserved.cpuMillicores", Shape::Any).only_in(1).within(&[Between("140", "")]),
    own("kubeReserved.memoryMB", Shape::Any).only_in(1).within(&[Between("750", "")]),
    spelt(["", "failSwapOn", "failSwapOn"], FailSwapOn),
    spelt(["image_gc_high_threshold", "imageGcHighThreshold", "imageGCHighThresholdPercent"], ImageGcHighThresholdPercent)
        .within(&[Between("0", "100")]).or("85"),
    spelt(["image_gc_low_threshold", "imageGcLowThreshold", "imageGCLowThresholdPercent"], ImageGcLowThresholdPercent)
        .within(&[Between("0", "100")]).or("80"),
    spelt(["pod_max_pid", "podMaxPids", "podPidsLimit"], PodPidsLimit).within(&[Between("-1", "")]),
    spelt(["", "seccompDefault", ""], SeccompDefault)
        .convert(Convert::Words(&[("Unconfined", "false"), ("RuntimeDefault", "true")])),
    spelt(["topology_manager_policy", "topologyManagerPolicy", "topologyManagerPolicy"], TopologyManagerPolicy)
        .within(&[OneOf(&["none", "best-effort", "restricted", "single-numa-node"])]),
] }

const ON_WINDOWS: [Field; 4] = [
    ContainerLogMaxFiles,
    ContainerLogMaxSize,
    ImageGcHighThresholdPercent,
    ImageGcLowThresholdPercent,
];

/// `pool` is what holds the config. The node is partial, since the service does not publish the rest.
pub fn node(aks: &Installer, pool: &Value, config: &Value, anchor: Span) -> Node {
    let mut node = aks.partial_node(anchor.file.name.clone(), anchor);
    let os = pool.text_at("os_type").or(pool.text_at("osType")).filter(|os| **os == "Windows");
    let aks = &Installer { keys: if os.is_some() { WINDOWS_KEYS } else { LINUX_KEYS }, ..*aks };
    let block = aks.read_closed(&mut node, &without_expressions(config));
    let limit = pool.entry("max_pods").or(pool.entry("maxPods"));
    limit_pods(&mut node, limit.filter(|_| !std::ptr::eq(pool, config)));
    node.os = os.map(|os| Stated { value: Os::Windows, span: os.span() });
    for setting in
        block.settings.iter().filter(|setting| os.is_some() && !setting.entry.value.is_unknown())
    {
        if setting.key.becomes.field().is_some_and(|field| !ON_WINDOWS.contains(&field)) {
            let finding = aks.ignores(&setting.entry.key, "does not support it in a Windows pool");
            node.findings.push(finding.help("remove it"));
        }
    }
    node
}

/// In an ARM template, a string in brackets is worked out before AKS sees it.
fn without_expressions(value: &Value) -> Value {
    match &value.data {
        Data::String(text) if text.starts_with('[') && text.ends_with(']') => {
            converted(value, Data::Unknown)
        }
        Data::List(items) => {
            value.with(Data::List(items.iter().map(without_expressions).collect()))
        }
        _ => map_values(value, |entry| without_expressions(&entry.value)),
    }
}

pub fn of_node_class(class: &Value) -> Option<Node> {
    let spec = class.get("spec")?;
    let first = spec.entry("kubelet").or(spec.entry("maxPods"))?;
    let mut node = AKS.partial_node(node_name(class, "metadata.name"), first.key.span());
    node.platform = Some(Platform::AksKarpenter);
    NODE_CLASS.read_closed(&mut node, &first.value);
    NODE_CLASS_SPEC.read(&mut node, &except(spec, |entry| entry.key != "maxPods"));
    Some(node)
}
