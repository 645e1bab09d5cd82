//! kops's table: its defaults, and the fields of a `kubelet` block with what each becomes on the node.

use crate::finding::{Finding, Severity};
use crate::kubelet::catalog::Field::*;
use crate::sources::installer::table::Shape::{Bool, Int, List, Map, Str};
use crate::sources::installer::table::*;
use crate::sources::installer::{REFUSED_BY_INSTALLER, has_unseen_keys};
use crate::syntax::{Entry, Value};
use crate::values::{Releases, Version};

pub const KOPS: Installer = Installer {
    defaults: &[
        yaml(
            "\
staticPodPath: /etc/kubernetes/manifests
cgroupRoot: /
clusterDomain: cluster.local
clusterDNS: [100.64.0.10]
authentication: {x509: {clientCAFile: /srv/kubernetes/ca.crt}}
evictionHard: {memory.available: 100Mi, nodefs.available: 10%, nodefs.inodesFree: 5%,
  imagefs.available: 10%, imagefs.inodesFree: 5%}",
        ),
        // Before 1.23 kops passed no `--config`, which left the kubelet with its older defaults.
        yaml("readOnlyPort: 10255\nauthentication: {anonymous: {enabled: true}}").until(22),
        yaml("authorization: {mode: AlwaysAllow}\nauthentication: {webhook: {enabled: false}}")
            .until(18),
        yaml("cgroupDriver: systemd").since(20),
        yaml("protectKernelDefaults: true").since(23),
    ],
    keys: KEYS,
    dialect: Dialect { unset: Unset::Empty, ..Dialect::PLAIN },
    ..Installer::named("kops", 37).for_linux()
};

/// The columns of `v1alpha2` and `v1alpha3`.
pub const V2: usize = 0;
pub const V3: usize = 1;

/// kops is never older than its cluster, so a refusal is certain from the release that is given.
#[rustfmt::skip]
const KEYS: &[Key] = &[
    gives("allowPrivileged", Bool, "allow-privileged").only_in(V2)
        .dropped(Releases::since(15), "has no flag to give it to, since the kubelet lost that in 1.15", "remove it"),
    gives("allowedUnsafeSysctls", List, "allowed-unsafe-sysctls"),
    gives("anonymousAuth", Bool, "anonymous-auth"),
    gives("apiServers", Str, "api-servers").refused_since(6).only_in(V2),
    gives("authenticationTokenWebhook", Bool, "authentication-token-webhook"),
    gives("authenticationTokenWebhookCacheTtl", Str, "authentication-token-webhook-cache-ttl")
        .named_in(V3, "authenticationTokenWebhookCacheTTL"),
    gives("authorizationMode", Str, "authorization-mode"),
    gives("babysitDaemons", Bool, "babysit-daemons").only_in(V2),
    gives("bootstrapKubeconfig", Str, "bootstrap-kubeconfig").refused_since(28),
    gives("cgroupDriver", Str, "cgroup-driver"),
    gives("cgroupRoot", Str, "cgroup-root"),
    gives("clientCaFile", Str, "client-ca-file").only_in(V2).convert(Convert::By(client_ca)),
    gives("cloudProvider", Str, "cloud-provider"),
    gives("clusterDNS", Str, "cluster-dns"),
    gives("clusterDomain", Str, "cluster-domain"),
    gives("configureCbr0", Bool, "configure-cbr0").refused_since(24).only_in(V2),
    gives("containerLogMaxFiles", Int, "container-log-max-files"),
    gives("containerLogMaxSize", Str, "container-log-max-size"),
    gives("cpuCFSQuota", Bool, "cpu-cfs-quota"),
    gives("cpuCFSQuotaPeriod", Str, "cpu-cfs-quota-period").refused_since(23),
    gives("cpuManagerPolicy", Str, "cpu-manager-policy"),
    sets("crashLoopBackOffMaxContainerRestartPeriod", Str, CrashLoopBackOffMaxContainerRestartPeriod),
    gives("dockerDisableSharedPID", Bool, "docker-disable-shared-pid").only_in(V2)
        .dropped(Releases::since(29), "no longer passes it on", "remove it"),
    gives("enableCadvisorJsonEndpoints", Bool, "enable-cadvisor-json-endpoints").refused_since(23),
    gives("enableCustomMetrics", Bool, "enable-custom-metrics").only_in(V2),
    gives("enableDebuggingHandlers", Bool, "enable-debugging-handlers"),
    gives("enforceNodeAllocatable", Str, "enforce-node-allocatable"),
    gives("eventBurst", Int, "event-burst"),
    gives("eventQPS", Int, "event-qps"),
    sets("eventRecordQPS", Int, EventRecordQps),
    gives("evictionHard", Str, "eviction-hard"),
    gives("evictionMaxPodGracePeriod", Int, "eviction-max-pod-grace-period"),
    gives("evictionMinimumReclaim", Str, "eviction-minimum-reclaim"),
    gives("evictionPressureTransitionPeriod", Str, "eviction-pressure-transition-period"),
    gives("evictionSoft", Str, "eviction-soft"),
    gives("evictionSoftGracePeriod", Str, "eviction-soft-grace-period"),
    gives("experimentalAllocatableIgnoreEviction", Bool, "experimental-allocatable-ignore-eviction"),
    gives("experimentalAllowedUnsafeSysctls", List, "experimental-allowed-unsafe-sysctls").refused_since(23).only_in(V2)
        .convert(Convert::By(old_sysctls)),
    gives("failSwapOn", Bool, "fail-swap-on"),
    sets("featureGates", Map, FeatureGates),
    gives("hairpinMode", Str, "hairpin-mode"),
    gives("hostnameOverride", Str, "hostname-override").only_in(V2),
    gives("housekeepingInterval", Str, "housekeeping-interval"),
    sets("imageGCHighThresholdPercent", Int, ImageGcHighThresholdPercent),
    sets("imageGCLowThresholdPercent", Int, ImageGcLowThresholdPercent),
    sets("imageMaximumGCAge", Str, ImageMaximumGcAge).convert(Convert::By(image_age)),
    sets("imageMinimumGCAge", Str, ImageMinimumGcAge).convert(Convert::By(image_age)),
    gives("imagePullProgressDeadline", Str, "image-pull-progress-deadline"),
    gives("kernelMemcgNotification", Bool, "kernel-memcg-notification"),
    gives("kubeAPIQPS", Int, "kube-api-qps"),
    sets("kubeReserved", Map, KubeReserved),
    gives("kubeReservedCgroup", Str, "kube-reserved-cgroup"),
    gives("kubeconfigPath", Str, "kubeconfig"),
    gives("kubeletCgroups", Str, "kubelet-cgroups"),
    gives("logFormat", Str, "logging-format"),
    gives("logLevel", Int, "v"),
    sets("maxParallelImagePulls", Int, MaxParallelImagePulls),
    gives("maxPods", Int, "max-pods"),
    sets("memorySwapBehavior", Str, MemorySwapSwapBehavior).within(&[Limit::By(swap_behavior)]),
    gives("networkPluginMTU", Int, "network-plugin-mtu").refused_since(24),
    gives("networkPluginName", Str, "network-plugin").refused_since(24),
    own("nodeLabels", Map).only_in(V2),
    sets("nodeLeaseDurationSeconds", Int, NodeLeaseDurationSeconds),
    gives("nodeStatusUpdateFrequency", Str, "node-status-update-frequency"),
    gives("nonMasqueradeCIDR", Str, "non-masquerade-cidr").refused_since(24),
    gives("nvidiaGPUs", Int, "experimental-nvidia-gpus").only_in(V2).unset(Unset::Zero),
    gives("podCIDR", Str, "pod-cidr"),
    gives("podInfraContainerImage", Str, "pod-infra-container-image").refused_since(35),
    gives("podManifestPath", Str, "pod-manifest-path"),
    gives("podPidsLimit", Int, "pod-max-pids"),
    gives("protectKernelDefaults", Bool, "protect-kernel-defaults"),
    gives("readOnlyPort", Int, "read-only-port"),
    gives("reconcileCIDR", Bool, "reconcile-cidr").only_in(V2),
    gives("registerNode", Bool, "register-node"),
    gives("registerSchedulable", Bool, "register-schedulable").only_in(V2),
    gives("registryBurst", Int, "registry-burst"),
    gives("registryPullQPS", Int, "registry-qps"),
    gives("requireKubeconfig", Bool, "require-kubeconfig").refused_since(10).only_in(V2),
    gives("resolvConf", Str, "resolv-conf").unset(Unset::Null),
    gives("rootDir", Str, "root-dir"),
    gives("rotateCertificates", Bool, "rotate-certificates"),
    gives("runtimeCgroups", Str, "runtime-cgroups"),
    gives("runtimeRequestTimeout", Str, "runtime-request-timeout"),
    gives("seccompDefault", Bool, "seccomp-default"),
    gives("seccompProfileRoot", Str, "seccomp-profile-root"),
    gives("serializeImagePulls", Bool, "serialize-image-pulls"),
    sets("shutdownGracePeriod", Str, ShutdownGracePeriod),
    sets("shutdownGracePeriodCriticalPods", Str, ShutdownGracePeriodCriticalPods).convert(Convert::By(critical_period)),
    gives("streamingConnectionIdleTimeout", Str, "streaming-connection-idle-timeout"),
    gives("systemCgroups", Str, "system-cgroups"),
    sets("systemReserved", Map, SystemReserved),
    gives("systemReservedCgroup", Str, "system-reserved-cgroup"),
    gives("taints", List, "register-with-taints"),
    gives("tlsCertFile", Str, "tls-cert-file"),
    gives("tlsCipherSuites", List, "tls-cipher-suites"),
    gives("tlsMinVersion", Str, "tls-min-version"),
    gives("tlsPrivateKeyFile", Str, "tls-private-key-file"),
    gives("topologyManagerPolicy", Str, "topology-manager-policy"),
    gives("volumePluginDirectory", Str, "volume-plugin-dir"),
    gives("volumeStatsAggPeriod", Str, "volume-stats-agg-period"),
];

fn swap_behavior(_: &Installer, Entry { key, value, .. }: &Entry) -> Option<Finding> {
    let text = value.known()?;
    let message = format!(
        "kops allows only `LimitedSwap` and `UnlimitedSwap` in `{key}`, and rejects the file"
    );
    let finding = REFUSED_BY_INSTALLER.about(key, message);
    (text != "LimitedSwap" && text != "UnlimitedSwap").then(|| {
        finding.help("write `LimitedSwap`, or remove the field to keep pods from swapping")
    })
}

fn critical_period(kops: &mut Decoder, entry: &Entry, block: &Value) -> Option<Value> {
    let Entry { key, value, .. } = entry;
    let may_have_period = block.get("shutdownGracePeriod").is_some() || has_unseen_keys(block);
    if may_have_period || !kops.installer.dialect.validates {
        return Some(value.clone());
    }
    let message = format!(
        "kops does not allow `{key}` without `shutdownGracePeriod` beside it, and rejects the file"
    );
    let finding = REFUSED_BY_INSTALLER.about(key, message);
    kops.report(finding.help("add `shutdownGracePeriod`, at least as long"))
}

fn client_ca(kops: &mut Decoder, Entry { key, value, .. }: &Entry, _: &Value) -> Option<Value> {
    let is_other = value.known().is_some_and(|path| path != "/srv/kubernetes/ca.crt");
    match is_other && kops.version.is_none_or(|version| version >= Version(19)) {
        true => kops
            .report(KOPS.ignores(key, "overwrites it with the cluster's own CA").help("remove it")),
        false => Some(value.clone()),
    }
}

/// Until it was refused, kops gave it to the flag's successor.
fn old_sysctls(kops: &mut Decoder, entry: &Entry, _: &Value) -> Option<Value> {
    (!matches!(kops.version, Some(Version(11..23)))).then(|| entry.value.clone())
}

/// A warning, since a later kops, which writes the field, installs these releases too.
fn image_age(kops: &mut Decoder, Entry { key, value, .. }: &Entry, _: &Value) -> Option<Value> {
    if matches!(kops.version, Some(Version(30..=32))) {
        let message = format!(
            "kops up to 1.32 passes `{key}` as a flag that no kubelet has, so the kubelet exits"
        );
        let finding = REFUSED_BY_INSTALLER.at(key.span(), message).severity(Severity::Warning);
        kops.findings
            .push(finding.field(key.as_str()).help("use kops 1.33 or later, or remove it"));
    }
    Some(value.clone())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kubelet::catalog::FlagSpec;

    #[test]
    fn each_flag_is_in_the_catalog_unless_it_went_before_its_oldest_release() {
        let is_unknown = |key: &&Key| matches!(key.becomes, Becomes::Flag(flag) if FlagSpec::find(flag).is_none());
        let unknown: Vec<_> = KEYS.iter().filter(is_unknown).map(|key| key.names[V2]).collect();
        assert_eq!(unknown, ["babysitDaemons", "configureCbr0", "nvidiaGPUs", "reconcileCIDR"]);
    }
}
