//! Kubespray's kubelet variables: the releases that read each, the field that it sets, and its default.

use std::sync::{LazyLock, OnceLock};

use foldhash::HashMap;

use super::NAME;
use super::release::{ALWAYS, NEWEST, OLDEST, Run, since, until};
use crate::ansible::Defaults;
use crate::kubelet::catalog::Field::{self, *};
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

#[derive(Clone)]
pub struct Row<F = Field> {
    pub name: &'static str,
    pub releases: Run,
    pub field: F,
    pub paste: Paste,
    /// As YAML with Jinja. One that depends on the host is `!unknown`.
    default: Option<&'static str>,
    /// For `explain`, unless it simply holds the field's value.
    pub meaning: Option<&'static str>,
}

const fn row<F>(name: &'static str, releases: Run, field: F, paste: Paste) -> Row<F> {
    Row { name, releases, field, paste, default: None, meaning: None }
}

const fn other(name: &'static str, releases: Run, field: Option<Field>) -> Row<Option<Field>> {
    row(name, releases, field, Bare)
}

const fn cluster(name: &'static str) -> Row<Option<Field>> {
    other(name, ALWAYS, None)
}

impl<F: Copy> Row<F> {
    const fn or(self, default: &'static str) -> Self {
        Self { default: Some(default), ..self }
    }

    const fn means(self, meaning: &'static str) -> Self {
        Self { meaning: Some(meaning), ..self }
    }
}

/// The template writes these above the extra arguments, which therefore win.
#[rustfmt::skip]
pub const ABOVE_EXTRA_ARGS: &[Row] = &[
    row("kubelet_status_update_frequency", ALWAYS, NodeStatusUpdateFrequency, QUOTED).or("10s"),
    row("kubelet_fail_swap_on", ALWAYS, FailSwapOn, Bare).or("true"),
    row("kubelet_authentication_token_webhook", ALWAYS, AuthenticationWebhookEnabled, Bare).or("true"),
    row("kubelet_authorization_mode_webhook", ALWAYS, AuthorizationMode, Bare).or("true")
        .means("A switch: `true` makes `authorization.mode` `Webhook`, and `false` makes it `AlwaysAllow`."),
    row("kubelet_fail_cgroup_v1", since(31), FailCgroupV1, Bare).or("true"),
    row("kubelet_enforce_node_allocatable", ALWAYS, EnforceNodeAllocatable, Bare),
    row("kube_manifest_dir", ALWAYS, StaticPodPath, Bare).or(r#""{{ kube_config_dir }}/manifests""#),
    row("kubelet_static_pod_path", 29..=30, StaticPodPath, QUOTED),
    // Docker and CRI-O are asked for their driver on the host.
    row("kubelet_cgroup_driver", ALWAYS, CgroupDriver, Bare)
        .or(r#""{{ {'containerd': 'systemd' if containerd_use_systemd_cgroup else 'cgroupfs'}[container_manager] }}""#),
    row("kubelet_logfiles_max_nr", since(15), ContainerLogMaxFiles, Bare).or("5"),
    row("kubelet_logfiles_max_size", since(15), ContainerLogMaxSize, Bare).or("10Mi"),
    row("cri_socket", ALWAYS, ContainerRuntimeEndpoint, Bare)
        .or(r#""unix:///var/run/{{ {'containerd': 'containerd/containerd', 'crio': 'crio/crio', 'docker': 'cri-dockerd'}[container_manager] }}.sock""#),
    row("kubelet_max_pods", ALWAYS, MaxPods, Bare).or("110"),
    row("kubelet_pod_pids_limit", since(20), PodPidsLimit, Bare).or("-1"),
    row("kubelet_bind_address", ALWAYS, Address, QuotedSince(28)).or("!unknown"),
    row("kube_read_only_port", ALWAYS, ReadOnlyPort, Bare).or("0"),
    row("kubelet_healthz_port", since(12), HealthzPort, Bare).or("10248"),
    row("kubelet_healthz_bind_address", since(12), HealthzBindAddress, QuotedSince(28)).or("127.0.0.1"),
    row("kubelet_kubelet_cgroups", ALWAYS, KubeletCgroups, Bare)
        .or(r#""/{{ kube_service_cgroups }}/kubelet.service""#),
    row("dns_domain", ALWAYS, ClusterDomain, Bare).or(r#""{{ cluster_name }}""#),
    row("kubelet_protect_kernel_defaults", since(14), ProtectKernelDefaults, IfTrue).or("true"),
    row("kubelet_rotate_certificates", since(12), RotateCertificates, IfTrue).or("true"),
    row("kubelet_rotate_server_certificates", since(14), ServerTlsBootstrap, IfTrue),
    row("kube_reserved_cgroups", since(21), KubeReservedCgroup, Bare)
        .or(r#""/{{ kube_reserved_cgroups_for_service_slice }}""#),
    row("system_reserved_cgroups", since(21), SystemReservedCgroup, Bare)
        .or(r#""/{{ system_reserved_cgroups_for_service_slice }}""#),
    row("eviction_hard", since(19), EvictionHard, Bare),
    row("kube_resolv_conf", ALWAYS, ResolvConf, QUOTED).or("!unknown"),
];

/// The template writes these below the extra arguments, which therefore lose.
#[rustfmt::skip]
pub const BELOW_EXTRA_ARGS: &[Row] = &[
    row("kubelet_feature_gates", since(20), FeatureGates, Bare)
        .means("Items such as `Gate=true`. Unless it is empty, the kubelet gets these in place of `kube_feature_gates`."),
    row("tls_min_version", since(14), TlsMinVersion, Bare),
    row("tls_cipher_suites", since(14), TlsCipherSuites, Bare),
    row("kubelet_event_record_qps", since(15), EventRecordQps, Bare).or("50"),
    row("kubelet_shutdown_grace_period", since(17), ShutdownGracePeriod, Bare).or("60s"),
    row("kubelet_shutdown_grace_period_critical_pods", since(17), ShutdownGracePeriodCriticalPods, Bare).or("20s"),
    row("kubelet_swap_behavior", since(18), MemorySwapSwapBehavior, Bare).or("LimitedSwap"),
    row("kubelet_streaming_connection_idle_timeout", since(19), StreamingConnectionIdleTimeout, Bare),
    row("kubelet_image_gc_high_threshold", since(22), ImageGcHighThresholdPercent, Bare),
    row("kubelet_image_gc_low_threshold", since(22), ImageGcLowThresholdPercent, Bare),
    row("kubelet_make_iptables_util_chains", since(19), MakeIptablesUtilChains, Boolean),
    row("kubelet_seccomp_default", since(20), SeccompDefault, Boolean),
    row("kubelet_cpu_manager_policy", since(23), CpuManagerPolicy, Bare),
    row("kubelet_cpu_manager_policy_options", since(25), CpuManagerPolicyOptions, IndentedSince(28)),
    row("kubelet_topology_manager_policy", since(23), TopologyManagerPolicy, Bare),
    row("kubelet_topology_manager_scope", since(23), TopologyManagerScope, Bare),
    row("kubelet_tracing_endpoint", since(25), TracingEndpoint, QuotedSince(28)).or(r#""[::]:4317""#),
    row("kubelet_tracing_sampling_rate_per_million", since(25), TracingSamplingRatePerMillion, Bare).or("100"),
    row("kubelet_max_parallel_image_pulls", since(26), MaxParallelImagePulls, Bare).or("1"),
];

/// The releases in which the control plane and the workers each have variables of their own.
pub const SPLIT_BY_ROLE: Run = until(26);

/// The kubelet's variables that are not one field's.
#[rustfmt::skip]
const FURTHER: &[Row<Option<Field>>] = &[
    other("eviction_hard_control_plane", 19..=26, Some(EvictionHard))
        .means("Sets `evictionHard` on the control plane's nodes."),
    other("kube_cpu_reserved", ALWAYS, None).or("100m"),
    other("kube_ephemeral_storage_reserved", since(20), None),
    other("kube_feature_gates", ALWAYS, Some(FeatureGates))
        .means("Items such as `Gate=true`, for each component that has no list of its own."),
    other("kube_master_cpu_reserved", SPLIT_BY_ROLE, None).or("200m"),
    other("kube_master_ephemeral_storage_reserved", 20..=26, None),
    other("kube_master_memory_reserved", SPLIT_BY_ROLE, None).or("512Mi"),
    other("kube_master_pid_reserved", 20..=26, None),
    other("kube_memory_reserved", ALWAYS, None).or("256Mi"),
    other("kube_pid_reserved", since(20), None),
    other("kube_reserved", since(21), None).or("false")
        .means("A switch, not a map. It names `kubeReservedCgroup`; from 2.21 to 2.25 the amounts such as `kube_memory_reserved` also need it."),
    other("kube_reserved_cgroups_for_service_slice", since(21), None).or("kube.slice")
        .means("The slice from which `kube_reserved_cgroups` takes its default."),
    other("kubelet_address", ALWAYS, None).or("!unknown"),
    other("kubelet_config_extra_args", since(13), None)
        .means("A map of any fields of the kubelet's config file, under their own names."),
    other("kubelet_config_extra_args_cgroupfs", since(18), None)
        .or("{systemCgroups: /system.slice, cgroupRoot: /}")
        .means("Further fields of the kubelet's config file, for the `cgroupfs` driver."),
    other("kubelet_custom_flags", ALWAYS, None)
        .means("A list of further flags for the kubelet."),
    other("kubelet_flexvolumes_plugins_dir", ALWAYS, None),
    other("kubelet_kubelet_cgroups_cgroupfs", since(18), Some(KubeletCgroups)).or("/system.slice/kubelet.service")
        .means("Sets `kubeletCgroups` with the `cgroupfs` driver."),
    other("kubelet_node_config_extra_args", 13..=26, None)
        .means("Further fields of the kubelet's config file, on workers."),
    other("kubelet_node_custom_flags", SPLIT_BY_ROLE, None)
        .means("A list of further flags for the kubelet, on workers."),
    other("kubelet_runtime_cgroups", ALWAYS, None)
        .or(r#""/{{ kube_service_cgroups }}/{{ container_manager }}.service""#),
    other("kubelet_runtime_cgroups_cgroupfs", since(18), None)
        .or(r#""/system.slice/{{ container_manager }}.service""#)
        .means("Sets `--runtime-cgroups` with the `cgroupfs` driver."),
    other("kubelet_tracing", since(25), Some(Tracing))
        .means("A switch, without which the other `kubelet_tracing_` variables are not written."),
    other("system_cpu_reserved", ALWAYS, None).or("500m"),
    other("system_ephemeral_storage_reserved", since(20), None),
    other("system_master_cpu_reserved", SPLIT_BY_ROLE, None).or("250m"),
    other("system_master_ephemeral_storage_reserved", 20..=26, None),
    other("system_master_memory_reserved", SPLIT_BY_ROLE, None).or("256Mi"),
    other("system_master_pid_reserved", 20..=26, None),
    other("system_memory_reserved", ALWAYS, None).or("512Mi"),
    other("system_pid_reserved", since(20), None),
    other("system_reserved", ALWAYS, None)
        .means("A switch, not a map. It names `systemReservedCgroup`; up to 2.26 the amounts such as `system_memory_reserved` also need it."),
    other("system_reserved_cgroups_for_service_slice", since(21), None).or("system.slice")
        .means("The slice from which `system_reserved_cgroups` takes its default."),
];

/// Variables of the whole cluster that have a bearing on its kubelets.
#[rustfmt::skip]
const OF_THE_CLUSTER: &[Row<Option<Field>>] = &[
    cluster("additional_sysctl"),
    cluster("cloud_provider"),
    cluster("cluster_name").or("cluster.local"),
    cluster("container_manager").or("containerd"),
    cluster("containerd_use_systemd_cgroup").or("true"),
    cluster("dns_mode").or("coredns"),
    cluster("enable_nodelocaldns").or("true"),
    cluster("ignore_assert_errors"),
    cluster("ipv4_stack"),
    cluster("kube_cert_dir").or(r#""{{ kube_config_dir }}/ssl""#),
    cluster("kube_config_dir").or("/etc/kubernetes"),
    cluster("kube_controller_node_monitor_grace_period"),
    cluster("kube_kubeadm_apiserver_extra_args"),
    cluster("kube_kubeadm_controller_extra_args"),
    cluster("kube_kubeadm_scheduler_extra_args"),
    cluster("kube_log_level").or("2"),
    cluster("kube_network_node_prefix").or("24"),
    cluster("kube_network_plugin").or("calico"),
    cluster("kube_service_addresses").or("10.233.0.0/18"),
    cluster("kube_service_cgroups")
        .or(r#""{{ kube_reserved_cgroups_for_service_slice if kube_reserved else 'system.slice' }}""#),
    cluster("kube_version"),
    cluster("kubeadm_patches"),
    cluster("manual_dns_server"),
    cluster("node_taints"),
    cluster("nodelocaldns_ip").or("169.254.25.10"),
    cluster("skydns_server"),
    cluster("skydns_server_secondary"),
];

/// Where some releases have other defaults than the rows. A later block wins.
const OTHER_DEFAULTS: &[(Run, &str)] = &[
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

/// Each of the kubelet's variables.
pub fn of_the_kubelet() -> &'static [Row<Option<Field>>] {
    static ALL: LazyLock<Vec<Row<Option<Field>>>> = LazyLock::new(|| {
        let widened = |&Row { name, ref releases, field, paste, default, meaning }: &Row| Row {
            name,
            releases: releases.clone(),
            field: Some(field),
            paste,
            default,
            meaning,
        };
        rows().map(widened).chain(FURTHER.iter().cloned()).collect()
    });
    &ALL
}

/// The releases that read one of the kubelet's variables.
pub fn releases(name: &str) -> Option<&'static Run> {
    static BY_NAME: LazyLock<HashMap<&str, &Run>> =
        LazyLock::new(|| of_the_kubelet().iter().map(|row| (row.name, &row.releases)).collect());
    BY_NAME.get(name).copied()
}

/// Each other component, and its own list of gates.
pub const COMPONENTS: [(Component, &str); 4] = [
    (Component::ApiServer, "kube_apiserver_feature_gates"),
    (Component::Scheduler, "kube_scheduler_feature_gates"),
    (Component::ControllerManager, "kube_controller_feature_gates"),
    (Component::Proxy, "kube_proxy_feature_gates"),
];

pub fn has_a_bearing(name: &str) -> bool {
    OF_THE_CLUSTER.iter().any(|row| row.name == name)
        || COMPONENTS.iter().any(|(_, own)| *own == name)
        || releases(name).is_some()
}

pub fn defaults(release: u8) -> &'static Defaults {
    static BY_RELEASE: [OnceLock<Defaults>; NEWEST as usize + 1] = [const { OnceLock::new() }; _];
    let release = release.clamp(OLDEST, NEWEST);
    BY_RELEASE[usize::from(release)].get_or_init(|| {
        let rows = of_the_kubelet().iter().chain(OF_THE_CLUSTER);
        let usual: String =
            rows.filter_map(|row| Some(format!("{}: {}\n", row.name, row.default?))).collect();
        let others = OTHER_DEFAULTS.iter().filter(|(releases, _)| releases.contains(&release));
        let blocks = [usual.as_str()].into_iter().chain(others.map(|(_, yaml)| *yaml));
        let maps = blocks
            .flat_map(|yaml| yaml::documents(&Text::supplied(NAME, yaml), Dialect::Python).values);
        let entries = maps.flat_map(|map| map.entries().to_vec());
        entries.map(|entry| (entry.key.to_string(), entry)).collect()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_block_of_defaults_parses_and_sets_known_variables() {
        for (_, yaml) in OTHER_DEFAULTS {
            let parsed = yaml::documents(&Text::supplied(NAME, yaml), Dialect::Python);
            assert!(parsed.error.is_none(), "{yaml}");
            for entry in parsed.values[0].entries() {
                assert!(has_a_bearing(&entry.key), "{}", entry.key);
            }
        }
    }
}
