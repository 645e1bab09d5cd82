//! The config file, from top to bottom as Kubespray's template writes it.

use std::net::Ipv4Addr;

use super::paste::reread;
use super::recognise::CONTROL_PLANE;
use super::release::{Run, since};
use super::rendering::{Rendering, place, supplied, unknown};
use super::variables::{ABOVE_EXTRA_ARGS, BELOW_EXTRA_ARGS, Paste, Row, SPLIT_BY_ROLE};
use crate::ansible::{Variable, to_bool};
use crate::kubelet::catalog::Field;
use crate::sources::installer::{IGNORED_BY_INSTALLER, REFUSED_BY_INSTALLER};
use crate::syntax::{Data, Text, Value};

/// Before these releases the runtime's endpoint is a flag.
pub const ENDPOINT_IS_A_FIELD: Run = since(27);

/// These releases move the kubelet and the runtime to other cgroups under the `cgroupfs` driver.
const ADAPTS_TO_CGROUPFS: Run = since(18);

impl Rendering<'_> {
    pub fn write_config(&mut self) {
        self.write_authentication();
        ABOVE_EXTRA_ARGS.iter().for_each(|row| self.write_row(row));
        self.write_cluster_dns();
        self.write_reservations();
        let above = std::mem::take(&mut self.assignments);
        BELOW_EXTRA_ARGS.iter().for_each(|row| self.write_row(row));
        self.insert_extra_args(above);
        self.check_reserved_cgroups();
        self.check_pod_addresses();
    }

    fn write_row(&mut self, row: &Row) {
        match row.field {
            Field::FeatureGates => return self.write_feature_gates(),
            _ if !self.is_in(&row.releases) => return,
            Field::CgroupDriver => return self.write(row.field, self.cgroup_driver()),
            Field::KubeletCgroups => return self.write(row.field, self.cgroup_of("kubelet")),
            Field::ContainerRuntimeEndpoint if self.is_in(&ENDPOINT_IS_A_FIELD) => {
                return self.write(row.field, self.runtime_endpoint());
            }
            Field::EvictionHard => return self.write_eviction(),
            _ => {}
        }
        let Some(variable) = self.get(row.name) else { return };
        let is_written = match row.field {
            Field::AuthorizationMode => return self.write_authorization(&variable),
            Field::EnforceNodeAllocatable => return self.write_enforcement(&variable),
            Field::TlsCipherSuites => return self.write_cipher_suites(&variable),
            Field::ContainerRuntimeEndpoint => Some(false),
            Field::KubeReservedCgroup => self.switch("kube_reserved", to_bool),
            Field::SystemReservedCgroup => self.switch("system_reserved", to_bool),
            Field::MemorySwapSwapBehavior => return self.write_swap_behavior(variable),
            Field::TracingEndpoint => match self.get("kubelet_tracing") {
                Some(tracing) => self.as_condition(Field::Tracing, &tracing),
                None => self.switch("kubelet_tracing", Value::is_truthy),
            },
            Field::TracingSamplingRatePerMillion => {
                self.switch("kubelet_tracing", Value::is_truthy)
            }
            Field::EventRecordQps if self.release < 25 => variable.value.is_truthy(),
            Field::FailCgroupV1 => Some(self.version.is_none_or(|version| version.0 >= 35)),
            Field::ShutdownGracePeriod | Field::ShutdownGracePeriodCriticalPods => {
                Some(self.version.is_none_or(|version| version.0 >= 21))
            }
            _ => Some(true),
        };
        let paste =
            if row.field == Field::TracingEndpoint { Paste::QuotedSince(28) } else { row.paste };
        match is_written {
            Some(true) => self.paste(row.field, &variable, paste),
            Some(false) => {}
            None => self.assign(row.field, &variable, unknown(&variable)),
        }
    }

    fn write(&mut self, field: Field, variable: Variable) {
        self.paste(field, &variable, Paste::Bare);
    }

    fn write_authentication(&mut self) {
        let anonymous = Field::AuthenticationAnonymousEnabled;
        self.write(anonymous, supplied(anonymous.path(), |_| Data::Bool(false)));
        let authority = Field::AuthenticationX509ClientCaFile;
        let path = self.word("kube_cert_dir").map(|folder| format!("{folder}/ca.crt"));
        self.write(authority, computed(authority.path(), path));
    }

    fn write_authorization(&mut self, webhook: &Variable) {
        let place = &webhook.value.span;
        let data = match self.as_condition(Field::AuthorizationMode, webhook) {
            Some(true) => Data::String(Text::derived("Webhook", place)),
            Some(false) => Data::String(Text::derived("AlwaysAllow", place)),
            None => Data::Unknown,
        };
        self.assign(Field::AuthorizationMode, webhook, Value::derived(data, place));
    }

    /// Docker and CRI-O are asked for their driver on the host.
    fn cgroup_driver(&self) -> Variable {
        const VARIABLE: &str = "kubelet_cgroup_driver";
        self.get(VARIABLE).unwrap_or_else(|| {
            let is_containerd =
                self.word("container_manager").is_some_and(|name| name == "containerd");
            let is_systemd = self.switch("containerd_use_systemd_cgroup", Value::is_truthy);
            let driver = is_systemd.filter(|_| is_containerd && !self.is_partial);
            computed(
                VARIABLE,
                driver.map(|systemd| if systemd { "systemd" } else { "cgroupfs" }.into()),
            )
        })
    }

    pub fn adapts_to_cgroupfs(&self) -> Option<bool> {
        if !self.is_in(&ADAPTS_TO_CGROUPFS) {
            return Some(false);
        }
        let driver = self.cgroup_driver().value;
        (!driver.is_unknown()).then(|| driver.as_text().is_some_and(|name| name == "cgroupfs"))
    }

    /// The cgroup of the `kubelet` or of the `runtime`.
    pub fn cgroup_of(&self, daemon: &str) -> Variable {
        let name = format!("kubelet_{daemon}_cgroups");
        let set = match self.adapts_to_cgroupfs() {
            Some(true) => self.get(&format!("{name}_cgroupfs")),
            Some(false) => self.get(&name),
            None => return computed(&name, None),
        };
        set.unwrap_or_else(|| computed(&name, self.default_cgroup_of(daemon)))
    }

    fn default_cgroup_of(&self, daemon: &str) -> Option<String> {
        let slice = match self.word("kube_service_cgroups") {
            Some(slice) => slice.to_string(),
            None if self.switch("kube_reserved", Value::is_truthy)? => {
                self.word("kube_reserved_cgroups_for_service_slice")?.to_string()
            }
            None => "system.slice".into(),
        };
        let manager = self.word("container_manager").filter(|_| !self.is_partial)?;
        Some(format!("/{slice}/{}.service", if daemon == "runtime" { &manager } else { daemon }))
    }

    pub fn runtime_endpoint(&self) -> Variable {
        self.get("cri_socket").filter(|_| self.release >= 20).unwrap_or_else(|| {
            let socket = match self.word("container_manager").as_deref() {
                Some("containerd") => Some("containerd/containerd.sock"),
                Some("crio") => Some("crio/crio.sock"),
                Some("docker") => Some("cri-dockerd.sock"),
                _ => None,
            };
            computed("cri_socket", socket.map(|socket| format!("unix:///var/run/{socket}")))
        })
    }

    fn write_cluster_dns(&mut self) {
        let mode = self.word("dns_mode");
        let names: &[_] =
            match (self.switch("enable_nodelocaldns", Value::is_truthy), mode.as_deref()) {
                (Some(true), _) => &["nodelocaldns_ip"],
                (Some(false), Some("coredns")) => &["skydns_server"],
                (Some(false), Some("coredns_dual")) => {
                    &["skydns_server", "skydns_server_secondary"]
                }
                (Some(false), Some("manual")) => &["manual_dns_server"],
                (Some(false), Some(_)) => return,
                _ => {
                    return self.write(Field::ClusterDns, computed(Field::ClusterDns.path(), None));
                }
            };
        let server = |(name, offset): (&&str, u32)| {
            let in_services = self.service_address(offset).filter(|_| name.starts_with("skydns"));
            self.get(name).unwrap_or_else(|| computed(name, in_services))
        };
        let servers: Vec<_> = names.iter().zip(3..).map(server).collect();
        let Some(first) = servers.iter().max_by_key(|server| server.specificity) else { return };
        // One variable holds one address, so no fix may split it into items.
        let item =
            |server: &Variable| Value::derived(server.value.data.clone(), &server.value.span);
        let list =
            Value::derived(Data::List(servers.iter().map(item).collect()), &first.value.span);
        self.assign(Field::ClusterDns, first, list);
    }

    fn service_address(&self, offset: u32) -> Option<String> {
        let network = self.word("kube_service_addresses")?;
        let base: Ipv4Addr = network.split('/').next()?.parse().ok()?;
        let is_ipv4 =
            self.get("ipv4_stack").is_none_or(|stack| to_bool(&stack.value) == Some(true));
        is_ipv4.then_some(Ipv4Addr::from(u32::from(base).checked_add(offset)?).to_string())
    }

    /// Whether the host takes the control plane's own variables in place of the plain ones.
    pub fn has_masters_variables(&self) -> bool {
        self.is_in(&SPLIT_BY_ROLE) && self.has_role(CONTROL_PLANE)
    }

    fn write_eviction(&mut self) {
        let name = if self.has_masters_variables() {
            "eviction_hard_control_plane"
        } else {
            "eviction_hard"
        };
        if let Some(thresholds) = self.get(name).filter(|one| one.value.is_truthy() != Some(false))
        {
            self.paste(Field::EvictionHard, &thresholds, Paste::IndentedSince(20));
        }
    }

    fn write_cipher_suites(&mut self, suites: &Variable) {
        let value = match self.list(Field::TlsCipherSuites.path(), suites) {
            Some([]) => return,
            Some(items) => {
                let items = items.iter().map(|item| reread(item).unwrap_or_else(|| item.clone()));
                Value { data: Data::List(items.collect()), ..suites.value.clone() }
            }
            None => unknown(suites),
        };
        self.assign(Field::TlsCipherSuites, suites, value);
    }

    fn write_swap_behavior(&mut self, behavior: Variable) {
        const FIELD: Field = Field::MemorySwapSwapBehavior;
        let Some(switch) = self.get("kubelet_fail_swap_on") else { return };
        let is_default = behavior.value.as_text().is_some_and(|name| name == "LimitedSwap");
        match switch.value.is_truthy() {
            None => self.assign(FIELD, &behavior, unknown(&behavior)),
            Some(false) if behavior.specificity > 0 => self.write(FIELD, behavior),
            // The default is written only because of the switch, so what follows from it is the switch's doing.
            Some(false) => {
                let place = &switch.value.span;
                let name = behavior.value.as_text().map(|name| Text::derived(name.as_str(), place));
                self.assign(
                    FIELD,
                    &switch,
                    Value::derived(name.map_or(Data::Unknown, Data::String), place),
                );
            }
            Some(true) if is_default || behavior.value.is_unknown() => {}
            Some(true) => {
                let message = format!(
                    "`{}` has no effect: Kubespray writes it only when swap is allowed",
                    behavior.key
                );
                let finding =
                    IGNORED_BY_INSTALLER.at(behavior.key.span(), message).field(FIELD.path());
                self.findings
                    .push(finding.help("set `kubelet_fail_swap_on: false`, without quotes"));
            }
        }
    }

    /// Kubespray's own assertion, which Calico is spared because it lends addresses between nodes.
    fn check_pod_addresses(&mut self) -> Option<()> {
        self.word("kube_network_plugin")
            .filter(|plugin| !matches!(plugin.as_str(), "calico" | "none"))?;
        let (pods, prefix) = (self.get("kubelet_max_pods")?, self.get("kube_network_node_prefix")?);
        let number = |variable: &Variable| variable.value.scalar_text()?.parse::<u32>().ok();
        let (count, bits) = (number(&pods)?, number(&prefix)?);
        let room = 1u32.checked_shl(32u32.checked_sub(bits)?)?.saturating_sub(2);
        let is_ipv4 = self.get("ipv4_stack").map_or(Some(true), |stack| to_bool(&stack.value))?;
        if count > room && is_ipv4 && !self.switch("ignore_assert_errors", Value::is_truthy)? {
            let message = format!(
                "`kubelet_max_pods` is {count}, but a node's /{bits} has addresses for {room} pods, so Kubespray stops"
            );
            let [other, culprit] = if pods.specificity >= prefix.specificity {
                [prefix, pods]
            } else {
                [pods, prefix]
            };
            let finding =
                REFUSED_BY_INSTALLER.at(place(&culprit), message).field(Field::MaxPods.path());
            self.findings.push(
                finding
                    .related(place(&other), format!("`{}` is set here", other.key))
                    .help("lower `kubelet_max_pods`, or give each node more addresses with a smaller `kube_network_node_prefix`"),
            );
        }
        Some(())
    }
}

/// A string that Kubespray works out itself, if it can be known.
pub fn computed(name: &str, text: Option<String>) -> Variable {
    supplied(name, |place| {
        text.map_or(Data::Unknown, |text| Data::String(Text::derived(text, place)))
    })
}
