//! The config file, from top to bottom as Kubespray's template writes it.

use super::paste::reread;
use super::recognise::CONTROL_PLANE;
use super::release::{Run, since};
use super::rendering::{Rendering, computed, place, unknown};
use super::variables::{ABOVE_EXTRA_ARGS, BELOW_EXTRA_ARGS, Paste, Row, SPLIT_BY_ROLE};
use crate::ansible::{Variable, to_bool};
use crate::kubelet::catalog::Field;
use crate::sources::installer::{REFUSED_BY_INSTALLER, no_effect};
use crate::syntax::{Data, Text, Value};
use crate::values::Cidr;

/// Before these releases the runtime's endpoint is a flag.
pub const ENDPOINT_IS_A_FIELD: Run = since(27);

/// These releases move the kubelet and the runtime to other cgroups under the `cgroupfs` driver.
const ADAPTS_TO_CGROUPFS: Run = since(18);

impl Rendering<'_> {
    pub fn write_config(&mut self) {
        self.supply(Field::AuthenticationAnonymousEnabled, Some("false".into()));
        let authority = self.word("kube_cert_dir").map(|folder| format!("{folder}/ca.crt"));
        self.supply(Field::AuthenticationX509ClientCaFile, authority);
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

            Field::KubeletCgroups => return self.write(row.field, self.cgroup_of("kubelet")),
            Field::ContainerRuntimeEndpoint if !self.is_in(&ENDPOINT_IS_A_FIELD) => return,
            Field::CgroupDriver | Field::ContainerRuntimeEndpoint => {
                return self.write(row.field, self.given(row.name));
            }
            Field::EvictionHard => return self.write_eviction(),
            _ => {}
        }
        let Some(variable) = self.get(row.name) else { return };
        let is_written = match row.field {
            Field::AuthorizationMode => return self.write_authorization(&variable),
            Field::EnforceNodeAllocatable => return self.write_enforcement(&variable),
            Field::TlsCipherSuites => return self.write_cipher_suites(&variable),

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

        match is_written {
            Some(true) => self.paste(row.field, &variable, row.paste),
            Some(false) => {}
            None => self.assign(row.field, &variable, unknown(&variable)),
        }
    }

    fn write(&mut self, field: Field, variable: Variable) {
        self.paste(field, &variable, Paste::Bare);
    }

    fn write_authorization(&mut self, webhook: &Variable) {
        let is_on = self.as_condition(Field::AuthorizationMode, webhook);
        let mode = is_on.map(|is_on| if is_on { "Webhook" } else { "AlwaysAllow" });
        self.follow(Field::AuthorizationMode, webhook, mode);
    }

    /// Gives a field the word that follows from a switch, if that is known.
    fn follow(&mut self, field: Field, switch: &Variable, word: Option<&str>) {
        let word = word.map(|word| Value::string(Text::derived(word, &switch.value.span)));
        self.assign(field, switch, word.unwrap_or(unknown(switch)));
    }

    pub fn adapts_to_cgroupfs(&self) -> Option<bool> {
        if !self.is_in(&ADAPTS_TO_CGROUPFS) {
            return Some(false);
        }
        self.word("kubelet_cgroup_driver").map(|name| name == "cgroupfs")
    }

    /// The cgroup of the `kubelet` or of the `runtime`.
    pub fn cgroup_of(&self, daemon: &str) -> Variable {
        let name = format!("kubelet_{daemon}_cgroups");
        match self.adapts_to_cgroupfs() {
            Some(true) => self.get(&format!("{name}_cgroupfs")).unwrap_or(computed(&name, None)),
            Some(false) => self.given(&name),
            None => computed(&name, None),
        }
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
                _ => return self.supply(Field::ClusterDns, None),
            };
        let server = |(name, offset): (&&str, u32)| {
            let range = self.word("kube_service_addresses").filter(|_| name.starts_with("skydns"));
            let range = range.filter(|_| self.has_ipv4() == Some(true));
            let in_services = range
                .and_then(|range| range.parse::<Cidr>().ok()?.nth(offset))
                .map(|ip| ip.to_string());
            self.get(name).unwrap_or_else(|| computed(name, in_services))
        };
        let servers: Vec<_> = names.iter().zip(3..).map(server).collect();
        let Some(first) = servers.iter().max_by_key(|server| server.specificity) else { return };
        // One variable holds one address, so no fix may split it into items.
        let item =
            |server: &Variable| Value::derived(server.value.data.clone(), &server.value.span);
        self.assign(
            Field::ClusterDns,
            first,
            Value::list(servers.iter().map(item), &first.value.span),
        );
    }

    fn has_ipv4(&self) -> Option<bool> {
        self.get("ipv4_stack").map_or(Some(true), |stack| to_bool(&stack.value))
    }

    /// Whether the host takes the control plane's own variables in place of the plain ones.
    pub fn has_masters_variables(&self) -> bool {
        self.is_in(&SPLIT_BY_ROLE) && self.has_role(CONTROL_PLANE)
    }

    fn write_eviction(&mut self) {
        let role = if self.has_masters_variables() { "_control_plane" } else { "" };
        if let Some(thresholds) = self.unless_empty(&format!("eviction_hard{role}")) {
            self.paste(Field::EvictionHard, &thresholds, Paste::IndentedSince(20));
        }
    }

    fn write_cipher_suites(&mut self, suites: &Variable) {
        let value = match self.list(Field::TlsCipherSuites.path(), suites) {
            Some([]) => return,
            Some(items) => {
                let items = items.iter().map(|item| reread(item).unwrap_or_else(|| item.clone()));
                suites.value.with(Data::List(items.collect()))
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
            Some(false) => self.follow(FIELD, &switch, behavior.value.as_text().map(Text::as_str)),
            Some(true) if is_default || behavior.value.is_unknown() => {}
            Some(true) => {
                let finding =
                    no_effect(&behavior.key, "Kubespray writes it only when swap is allowed");
                let help = "set `kubelet_fail_swap_on: false`, without quotes";
                self.findings.push(finding.field(FIELD.path()).help(help));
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
        if count > room
            && self.has_ipv4()?
            && !self.switch("ignore_assert_errors", Value::is_truthy)?
        {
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
