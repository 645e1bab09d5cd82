//! Reads a cluster's own settings, such as its service range and DNS domain, from each installer's
//! file.

use super::options::{OF_K3S, skips_dns};
use super::statements::{Statements, Topic};
use crate::syntax::{Text, Value};

/// kind has the first two too.
const KUBEADM: [(&str, Topic); 4] = [
    ("networking.serviceSubnet", Topic::ServiceRanges),
    ("networking.podSubnet", Topic::PodRanges),
    ("networking.dnsDomain", Topic::DnsDomain),
    ("kubernetesVersion", Topic::ControlPlaneVersion),
];

const KOPS: [(&str, Topic); 8] = [
    ("spec.serviceClusterIPRange", Topic::ServiceRanges),
    ("spec.networking.serviceClusterIPRange", Topic::ServiceRanges),
    ("spec.clusterDNSDomain", Topic::DnsDomain),
    ("spec.kubeDNS.domain", Topic::DnsDomain),
    ("spec.kubeDNS.serverIP", Topic::DnsAddress),
    ("spec.kubeControllerManager.clusterCIDR", Topic::PodRanges),
    ("spec.kubeControllerManager.nodeCIDRMaskSize", Topic::NodeMask),
    ("spec.kubeControllerManager.nodeMonitorGracePeriod", Topic::GracePeriod),
];

/// kops's network plugins that take pods' addresses from the node's range.
const KOPS_NETWORKS: [&str; 5] = ["kubenet", "flannel", "canal", "kuberouter", "kopeio"];

const K0S: [(&str, Topic); 3] = [
    ("spec.network.serviceCIDR", Topic::ServiceRanges),
    ("spec.network.podCIDR", Topic::PodRanges),
    ("spec.network.clusterDomain", Topic::DnsDomain),
];

const TALOS: [(&str, Topic); 3] = [
    ("cluster.network.serviceSubnets", Topic::ServiceRanges),
    ("cluster.network.podSubnets", Topic::PodRanges),
    ("cluster.network.dnsDomain", Topic::DnsDomain),
];

const TALHELPER: [(&str, Topic); 3] = [
    ("clusterSvcNets", Topic::ServiceRanges),
    ("clusterPodNets", Topic::PodRanges),
    ("domain", Topic::DnsDomain),
];

/// A ClusterConfiguration, or a patch of one.
pub(super) fn kubeadm(cluster: &Value) -> Statements {
    let mut said = Statements::of_paths(cluster, &KUBEADM);
    said.0.retain(|(topic, _)| *topic != Topic::DnsDomain || !disables_dns(cluster));
    said.add_extra_args(cluster.at("apiServer.extraArgs"));
    said.add_extra_args(cluster.at("controllerManager.extraArgs"));
    said
}

/// Another DNS server is then installed, whose address and domain kubeadm does not choose.
fn disables_dns(cluster: &Value) -> bool {
    cluster.at("dns.disabled").is_some_and(|disabled| disabled.as_bool() != Some(false))
}

/// What kubeadm does where a whole ClusterConfiguration is silent. `documents` are those of its file.
pub(super) fn kubeadm_defaults(cluster: &Value, documents: &[Value]) -> Statements {
    let mut said = Statements::default();
    let is_seen =
        |map: &Value| !map.is_unknown() && map.entries().iter().all(|entry| !entry.key.has_hole());
    if is_seen(cluster) && cluster.get("networking").is_none_or(is_seen) {
        said.add_default(Topic::ServiceRanges, "kubeadm", "10.96.0.0/12");
    }
    let skipped = documents.iter().flat_map(|document| document.items_at("skipPhases"));
    let has_own_dns = skipped.filter_map(Value::as_text).any(skips_dns) || disables_dns(cluster);
    if !has_own_dns {
        said.add_default(Topic::DnsOffset, "kubeadm", "10");
    }
    if !has_own_dns && said.has(Topic::ServiceRanges) {
        said.add_default(Topic::DnsDomain, "kubeadm", "cluster.local");
    }
    said
}

/// `patches` are the documents of its `kubeadmConfigPatches`.
pub(super) fn kind(cluster: &Value, patches: &[&Value]) -> Statements {
    let mut said = Statements::of_paths(cluster, &KUBEADM[..2]);
    let is_of_cluster = |kind: &Text| kind == "ClusterConfiguration";
    let own = patches.iter().filter(|patch| patch.text_at("kind").is_some_and(is_of_cluster));
    own.for_each(|patch| said.extend(&kubeadm(patch)));
    if cluster.at("networking.ipFamily").is_none()
        && cluster.get("kubeadmConfigPatchesJSON6902").is_none()
    {
        said.add_default(Topic::ServiceRanges, "kind", "10.96.0.0/16");
        said.add_default(Topic::PodRanges, "kind", "10.244.0.0/16");
    }
    let other_plugin = cluster.at("networking.disableDefaultCNI");
    said.add_network("kind", other_plugin.is_none_or(|disabled| disabled.as_bool() == Some(false)));
    said
}

pub(super) fn kops(cluster: &Value) -> Statements {
    let mut said = Statements::of_paths(cluster, &KOPS);
    if let Some(networking) = cluster.at("spec.networking") {
        said.add_network("kops", KOPS_NETWORKS.iter().any(|key| networking.entry(key).is_some()));
    }
    let sysctls = cluster.items_at("spec.sysctlParameters").iter();
    for (name, value) in sysctls.filter_map(|item| item.as_text()?.cut('=')) {
        said.add_sysctl(&name, value);
    }
    said
}

pub(super) fn k0s(config: &Value) -> Statements {
    let mut said = Statements::of_paths(config, &K0S);
    said.add_extra_args(config.at("spec.controllerManager.extraArgs"));
    let provider = config.text_at("spec.network.provider");
    said.add_network("k0s", provider.is_none_or(|provider| *provider == "kuberouter"));
    // A second family's range stands under `dualStack`.
    let is_dual_stack = config.at("spec.network.dualStack.enabled").and_then(Value::as_bool);
    let second = config.text_at("spec.network.dualStack.IPv6serviceCIDR");
    if let Some(second) = second.filter(|_| is_dual_stack != Some(false)) {
        let first = config.text_at("spec.network.serviceCIDR").map_or("10.96.0.0/12", Text::as_str);
        said.0.retain(|(topic, _)| *topic != Topic::ServiceRanges);
        said.add(Topic::ServiceRanges, Text::derived(format!("{first},{second}"), &second.span()));
    }
    said
}

/// A machine config, a patch of one, or talhelper's file.
pub(super) fn talos(config: &Value) -> Statements {
    let mut said = Statements::of_paths(config, &TALOS);
    if config.get("talosVersion").or(config.get("clusterName")).is_some() {
        said.extend(&Statements::of_paths(config, &TALHELPER));
    }
    said.add_extra_args(config.at("cluster.controllerManager.extraArgs"));
    let plugin = config.text_at("cluster.network.cni.name").or(config.text_at("cniConfig.name"));
    plugin.inspect(|plugin| said.add_network("Talos", **plugin == "flannel"));
    said.add_image(Topic::ControlPlaneVersion, config.text_at("cluster.apiServer.image"));
    said.add_image(Topic::KubeletVersion, config.text_at("machine.kubelet.image"));
    said.extend(&sysctl_map(config.at("machine.sysctls")));
    said
}

/// The config file of k3s or RKE2.
pub(super) fn k3s(config: &Value) -> Statements {
    let mut said = Statements::of_paths(config, &OF_K3S);
    said.add_extra_args(config.get("kube-controller-manager-arg"));
    said.add_extra_args(config.get("kube-controller-manager-arg+"));
    let plugin = config.get("cni").map(|all| all.items().last().unwrap_or(all));
    let is_flannel = |name: &Text| *name == "canal" || *name == "flannel";
    let is_off = config.text_at("flannel-backend").is_some_and(|backend| backend == "none");
    if is_off || plugin.is_some_and(|plugin| !plugin.as_text().is_some_and(is_flannel)) {
        said.add_network("k3s", false);
    }
    said
}

pub(super) fn sysctl_map(map: Option<&Value>) -> Statements {
    let mut said = Statements::default();
    for entry in map.into_iter().flat_map(Value::entries) {
        entry.value.scalar_text().into_iter().for_each(|value| said.add_sysctl(&entry.key, value));
    }
    said
}

/// A task of Ansible's `sysctl` module. One with a condition may not run.
pub(super) fn sysctl_task(task: &Value) -> Statements {
    let mut said = Statements::default();
    let module = task.get("sysctl").or(task.get("ansible.posix.sysctl"));
    let at = |key| module?.get(key)?.scalar_text();
    if let Some((name, value)) = at("name").zip(at("value")) {
        let is_certain = task.get("when").is_none();
        said.add_sysctl(&name, if is_certain { value } else { Text::hole(&value.span()) });
    }
    said
}
