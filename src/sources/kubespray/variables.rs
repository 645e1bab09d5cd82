//! Kubespray's kubelet variables: the releases that read each, the field that it sets, and its default.

use std::sync::{LazyLock, OnceLock};

use super::NAME;
use super::release::{ALWAYS, NEWEST, OLDEST, Run, since, until};
use crate::ansible::Defaults;
use crate::kubelet::catalog::Field::{self, *};
use crate::sort;
use crate::sources::component_gates::Component;
use crate::syntax::Text;
use crate::syntax::yaml::{self, Dialect};
use Paste::*;

/// How the template puts a variable into the config file, which it writes as text.
#[derive(Clone, Copy)]
pub enum Paste {
    /// Without quotes, so that YAML gives the text a type again. Some such rows have code of their own.
    Bare,
    /// Bare before this release.
    QuotedSince(u8),
    /// Through the `bool` filter.
    Boolean,
    /// Likewise, but left out if false.
    IfTrue,
    /// A map, with its own types. Before this release, only its first key is indented.
    IndentedSince(u8),
}

pub const QUOTED: Paste = QuotedSince(0);

pub struct Row {
    pub name: &'static str,
    pub releases: Run,
    pub field: Field,
    pub paste: Paste,
}

const fn row(name: &'static str, releases: Run, field: Field, paste: Paste) -> Row {
    Row { name, releases, field, paste }
}

/// The template writes these above the extra arguments, which therefore win.
#[rustfmt::skip]
pub const ABOVE_EXTRA_ARGS: &[Row] = &[
    row("kubelet_status_update_frequency", ALWAYS, NodeStatusUpdateFrequency, QUOTED),
    row("kubelet_fail_swap_on", ALWAYS, FailSwapOn, Bare),
    row("kubelet_authentication_token_webhook", ALWAYS, AuthenticationWebhookEnabled, Bare),
    row("kubelet_authorization_mode_webhook", ALWAYS, AuthorizationMode, Bare),
    row("kubelet_fail_cgroup_v1", since(31), FailCgroupV1, Bare),
    row("kubelet_enforce_node_allocatable", ALWAYS, EnforceNodeAllocatable, Bare),
    row("kube_manifest_dir", ALWAYS, StaticPodPath, Bare),
    row("kubelet_static_pod_path", 29..=30, StaticPodPath, QUOTED),
    row("kubelet_cgroup_driver", ALWAYS, CgroupDriver, Bare),
    row("kubelet_logfiles_max_nr", since(15), ContainerLogMaxFiles, Bare),
    row("kubelet_logfiles_max_size", since(15), ContainerLogMaxSize, Bare),
    row("cri_socket", ALWAYS, ContainerRuntimeEndpoint, Bare),
    row("kubelet_max_pods", ALWAYS, MaxPods, Bare),
    row("kubelet_pod_pids_limit", since(20), PodPidsLimit, Bare),
    row("kubelet_bind_address", ALWAYS, Address, QuotedSince(28)),
    row("kube_read_only_port", ALWAYS, ReadOnlyPort, Bare),
    row("kubelet_healthz_port", since(12), HealthzPort, Bare),
    row("kubelet_healthz_bind_address", since(12), HealthzBindAddress, QuotedSince(28)),
    row("kubelet_kubelet_cgroups", ALWAYS, KubeletCgroups, Bare),
    row("dns_domain", ALWAYS, ClusterDomain, Bare),
    row("kubelet_protect_kernel_defaults", since(14), ProtectKernelDefaults, IfTrue),
    row("kubelet_rotate_certificates", since(12), RotateCertificates, IfTrue),
    row("kubelet_rotate_server_certificates", since(14), ServerTlsBootstrap, IfTrue),
    row("kube_reserved_cgroups", since(21), KubeReservedCgroup, Bare),
    row("system_reserved_cgroups", since(21), SystemReservedCgroup, Bare),
    row("eviction_hard", since(19), EvictionHard, Bare),
    row("kube_resolv_conf", ALWAYS, ResolvConf, QUOTED),
];

/// The template writes these below the extra arguments, which therefore lose.
#[rustfmt::skip]
pub const BELOW_EXTRA_ARGS: &[Row] = &[
    row("kubelet_feature_gates", since(20), FeatureGates, Bare),
    row("tls_min_version", since(14), TlsMinVersion, Bare),
    row("tls_cipher_suites", since(14), TlsCipherSuites, Bare),
    row("kubelet_event_record_qps", since(15), EventRecordQps, Bare),
    row("kubelet_shutdown_grace_period", since(17), ShutdownGracePeriod, Bare),
    row("kubelet_shutdown_grace_period_critical_pods", since(17), ShutdownGracePeriodCriticalPods, Bare),
    row("kubelet_swap_behavior", since(18), MemorySwapSwapBehavior, Bare),
    row("kubelet_streaming_connection_idle_timeout", since(19), StreamingConnectionIdleTimeout, Bare),
    row("kubelet_image_gc_high_threshold", since(22), ImageGcHighThresholdPercent, Bare),
    row("kubelet_image_gc_low_threshold", since(22), ImageGcLowThresholdPercent, Bare),
    row("kubelet_make_iptables_util_chains", since(19), MakeIptablesUtilChains, Boolean),
    row("kubelet_seccomp_default", since(20), SeccompDefault, Boolean),
    row("kubelet_cpu_manager_policy", since(23), CpuManagerPolicy, Bare),
    row("kubelet_cpu_manager_policy_options", since(25), CpuManagerPolicyOptions, IndentedSince(28)),
    row("kubelet_topology_manager_policy", since(23), TopologyManagerPolicy, Bare),
    row("kubelet_topology_manager_scope", since(23), TopologyManagerScope, Bare),
    row("kubelet_tracing_endpoint", since(25), TracingEndpoint, QuotedSince(28)),
    row("kubelet_tracing_sampling_rate_per_million", since(25), TracingSamplingRatePerMillion, Bare),
    row("kubelet_max_parallel_image_pulls", since(26), MaxParallelImagePulls, Bare),
];

/// The releases in which the control plane and the workers each have variables of their own.
pub const SPLIT_BY_ROLE: Run = until(26);

/// The kubelet's variables that are not one field's.
const FURTHER: &[(&str, Run)] = &[
    ("eviction_hard_control_plane", 19..=26),
    ("kube_cpu_reserved", ALWAYS),
    ("kube_ephemeral_storage_reserved", since(20)),
    ("kube_feature_gates", ALWAYS),
    ("kube_master_cpu_reserved", SPLIT_BY_ROLE),
    ("kube_master_ephemeral_storage_reserved", 20..=26),
    ("kube_master_memory_reserved", SPLIT_BY_ROLE),
    ("kube_master_pid_reserved", 20..=26),
    ("kube_memory_reserved", ALWAYS),
    ("kube_pid_reserved", since(20)),
    ("kube_reserved", since(21)),
    ("kube_reserved_cgroups_for_service_slice", since(21)),
    ("kubelet_address", ALWAYS),
    ("kubelet_config_extra_args", since(13)),
    ("kubelet_config_extra_args_cgroupfs", since(18)),
    ("kubelet_custom_flags", ALWAYS),
    ("kubelet_flexvolumes_plugins_dir", ALWAYS),
    ("kubelet_kubelet_cgroups_cgroupfs", since(18)),
    ("kubelet_node_config_extra_args", 13..=26),
    ("kubelet_node_custom_flags", SPLIT_BY_ROLE),
    ("kubelet_runtime_cgroups", ALWAYS),
    ("kubelet_runtime_cgroups_cgroupfs", since(18)),
    ("kubelet_tracing", since(25)),
    ("system_cpu_reserved", ALWAYS),
    ("system_ephemeral_storage_reserved", since(20)),
    ("system_master_cpu_reserved", SPLIT_BY_ROLE),
    ("system_master_ephemeral_storage_reserved", 20..=26),
    ("system_master_memory_reserved", SPLIT_BY_ROLE),
    ("system_master_pid_reserved", 20..=26),
    ("system_memory_reserved", ALWAYS),
    ("system_pid_reserved", since(20)),
    ("system_reserved", ALWAYS),
    ("system_reserved_cgroups_for_service_slice", since(21)),
];

/// Variables of the whole cluster that have a bearing on its kubelets.
const OF_THE_CLUSTER: &[&str] = &[
    "additional_sysctl",
    "cloud_provider",
    "cluster_name",
    "container_manager",
    "containerd_use_systemd_cgroup",
    "dns_mode",
    "enable_nodelocaldns",
    "ignore_assert_errors",
    "ipv4_stack",
    "kube_cert_dir",
    "kube_config_dir",
    "kube_controller_node_monitor_grace_period",
    "kube_kubeadm_apiserver_extra_args",
    "kube_kubeadm_controller_extra_args",
    "kube_kubeadm_scheduler_extra_args",
    "kube_log_level",
    "kube_network_node_prefix",
    "kube_network_plugin",
    "kube_service_addresses",
    "kube_service_cgroups",
    "kube_version",
    "kubeadm_patches",
    "manual_dns_server",
    "node_taints",
    "nodelocaldns_ip",
    "skydns_server",
    "skydns_server_secondary",
];

/// Values that depend on the host are unknown. A later block wins.
const DEFAULTS: &[(Run, &str)] = &[
    (
        ALWAYS,
        r#"
        cluster_name: cluster.local
        container_manager: containerd
        containerd_use_systemd_cgroup: true
        cri_socket: "unix:///var/run/{{ {'containerd': 'containerd/containerd', 'crio': 'crio/crio', 'docker': 'cri-dockerd'}[container_manager] }}.sock"
        dns_domain: "{{ cluster_name }}"
        dns_mode: coredns
        enable_nodelocaldns: true
        kube_cert_dir: "{{ kube_config_dir }}/ssl"
        kube_config_dir: /etc/kubernetes
        kube_cpu_reserved: 100m
        kube_log_level: 2
        kube_manifest_dir: "{{ kube_config_dir }}/manifests"
        kube_master_cpu_reserved: 200m
        kube_master_memory_reserved: 512Mi
        kube_memory_reserved: 256Mi
        kube_network_node_prefix: 24
        kube_network_plugin: calico
        kube_read_only_port: 0
        kube_reserved: false
        kube_reserved_cgroups: "/{{ kube_reserved_cgroups_for_service_slice }}"
        kube_reserved_cgroups_for_service_slice: kube.slice
        kube_resolv_conf: !unknown
        kube_service_addresses: 10.233.0.0/18
        kube_service_cgroups: "{{ kube_reserved_cgroups_for_service_slice if kube_reserved else 'system.slice' }}"
        kubelet_address: !unknown
        kubelet_authentication_token_webhook: true
        kubelet_authorization_mode_webhook: true
        kubelet_bind_address: !unknown
        # Docker and CRI-O are asked for their driver on the host.
        kubelet_cgroup_driver: "{{ {'containerd': 'systemd' if containerd_use_systemd_cgroup else 'cgroupfs'}[container_manager] }}"
        kubelet_config_extra_args_cgroupfs: {systemCgroups: /system.slice, cgroupRoot: /}
        kubelet_event_record_qps: 50
        kubelet_fail_cgroup_v1: true
        kubelet_fail_swap_on: true
        kubelet_healthz_bind_address: 127.0.0.1
        kubelet_healthz_port: 10248
        kubelet_kubelet_cgroups: "/{{ kube_service_cgroups }}/kubelet.service"
        kubelet_kubelet_cgroups_cgroupfs: /system.slice/kubelet.service
        kubelet_logfiles_max_nr: 5
        kubelet_logfiles_max_size: 10Mi
        kubelet_max_parallel_image_pulls: 1
        kubelet_max_pods: 110
        kubelet_pod_pids_limit: -1
        kubelet_protect_kernel_defaults: true
        kubelet_rotate_certificates: true
        kubelet_runtime_cgroups: "/{{ kube_service_cgroups }}/{{ container_manager }}.service"
        kubelet_runtime_cgroups_cgroupfs: "/system.slice/{{ container_manager }}.service"
        kubelet_shutdown_grace_period: 60s
        kubelet_shutdown_grace_period_critical_pods: 20s
        kubelet_status_update_frequency: 10s
        kubelet_swap_behavior: LimitedSwap
        kubelet_tracing_endpoint: "[::]:4317"
        kubelet_tracing_sampling_rate_per_million: 100
        nodelocaldns_ip: 169.254.25.10
        system_cpu_reserved: 500m
        system_master_cpu_reserved: 250m
        system_master_memory_reserved: 256Mi
        system_memory_reserved: 512Mi
        system_reserved_cgroups: "/{{ system_reserved_cgroups_for_service_slice }}"
        system_reserved_cgroups_for_service_slice: system.slice"#,
    ),
    (until(15), "containerd_use_systemd_cgroup: false"),
    (until(17), "container_manager: docker"),
    (18..=18, "kubelet_kubelet_cgroups_cgroupfs: /system.slice/kubelet.slice"),
    (20..=20, "kubelet_authorization_mode_webhook: false"),
    (
        until(20),
        "
        kubelet_kubelet_cgroups: /systemd/system.slice
        kubelet_runtime_cgroups: /systemd/system.slice
        kubelet_runtime_cgroups_cgroupfs: /system.slice/containerd.service",
    ),
    (
        21..=21,
        r#"
        kubelet_kubelet_cgroups: "{{ kube_reserved_cgroups }}/kubelet.service"
        kubelet_runtime_cgroups: "{{ kube_reserved_cgroups }}/{{ container_manager }}.service""#,
    ),
    (until(24), "kubelet_event_record_qps: 5"),
    (until(27), "kubelet_tracing_endpoint: 0.0.0.0:4317"),
    (
        since(27),
        "
        kube_ephemeral_storage_reserved: 500Mi
        kube_pid_reserved: 1000
        system_ephemeral_storage_reserved: 500Mi
        system_pid_reserved: 1000",
    ),
];

pub fn rows() -> impl Iterator<Item = &'static Row> {
    ABOVE_EXTRA_ARGS.iter().chain(BELOW_EXTRA_ARGS)
}

/// Each of the kubelet's variables, with the releases that read it.
pub fn of_the_kubelet() -> impl Iterator<Item = (&'static str, &'static Run)> {
    let further = FURTHER.iter().map(|(name, releases)| (*name, releases));
    rows().map(|row| (row.name, &row.releases)).chain(further)
}

/// The releases that read one of the kubelet's variables.
pub fn releases(name: &str) -> Option<&'static Run> {
    static SORTED: LazyLock<Vec<(&str, &Run)>> = LazyLock::new(|| {
        let mut all: Vec<_> = of_the_kubelet().collect();
        sort::by_key(&mut all, |(name, _)| *name);
        all
    });
    Some(SORTED[SORTED.binary_search_by_key(&name, |(known, _)| known).ok()?].1)
}

/// Each other component, and its own list of gates.
pub const COMPONENTS: [(Component, &str); 4] = [
    (Component::ApiServer, "kube_apiserver_feature_gates"),
    (Component::Scheduler, "kube_scheduler_feature_gates"),
    (Component::ControllerManager, "kube_controller_feature_gates"),
    (Component::Proxy, "kube_proxy_feature_gates"),
];

pub fn has_a_bearing(name: &str) -> bool {
    OF_THE_CLUSTER.contains(&name)
        || COMPONENTS.iter().any(|(_, own)| *own == name)
        || releases(name).is_some()
}

pub fn defaults(release: u8) -> &'static Defaults {
    static BY_RELEASE: [OnceLock<Defaults>; NEWEST as usize + 1] = [const { OnceLock::new() }; _];
    let release = release.clamp(OLDEST, NEWEST);
    BY_RELEASE[usize::from(release)].get_or_init(|| {
        let blocks = DEFAULTS.iter().filter(|(releases, _)| releases.contains(&release));
        let maps = blocks.flat_map(|(_, yaml)| {
            yaml::documents(&Text::supplied(NAME, yaml), Dialect::Python).values
        });
        let entries = maps.flat_map(|map| map.entries().to_vec());
        entries.map(|entry| (entry.key.to_string(), entry)).collect()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_block_of_defaults_parses_and_sets_known_variables() {
        for (_, yaml) in DEFAULTS {
            let parsed = yaml::documents(&Text::supplied(NAME, yaml), Dialect::Python);
            assert!(parsed.error.is_none(), "{yaml}");
            for entry in parsed.values[0].entries() {
                assert!(has_a_bearing(&entry.key), "{}", entry.key);
            }
        }
    }
}
