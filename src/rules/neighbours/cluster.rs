//! The kubelet against its cluster's networks and control plane.

use std::net::IpAddr;

use crate::finding::{Example, Finding, Rule, Severity, When};
use crate::kubelet::{Config, Stated, flag, key};
use crate::values::{Cidr, Version, go};

macro_rules! kubeadm {
    ($cluster:literal, $kubelet:literal) => {
        Example::files(&[(
            "kubeadm.yaml",
            concat!(
                "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\n",
                $cluster,
                "---\napiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n",
                $kubelet
            ),
        )])
    };
}

macro_rules! installing {
    ($kubelet:literal) => {
        Example::files(&[(
            "install.sh",
            concat!(
                "apt-get install -y kubelet=",
                $kubelet,
                "\ncat > /root/kubeadm.yaml <<EOF\napiVersion: kubeadm.k8s.io/v1beta4\n",
                "kind: ClusterConfiguration\nkubernetesVersion: v1.32.5\nEOF\n"
            ),
        )])
    };
}

pub static CLUSTER_DNS_MISMATCH: Rule = Rule {
    name: "cluster-dns-mismatch",
    severity: Severity::Warning,
    when: When::UNLESS_REFUSED,
    supersedes: &[],
    summary: "clusterDNS is not the address of the cluster's DNS Service",
    explanation: "The kubelet gives pods the address unchecked. If nothing listens there, every lookup times out; a \
        resolver of your network answers for all but the cluster's own names. The usual cause is a new \
        service range beside the old `10.96.0.10`. A link-local address, as a node-local cache has, is right in any cluster.",
    failing: kubeadm!(
        "networking:\n  serviceSubnet: 172.21.0.0/20\n",
        "clusterDNS: [10.96.0.10]\n"
    ),
    passing: kubeadm!(
        "networking:\n  serviceSubnet: 172.21.0.0/20\n",
        "clusterDNS: [172.21.0.10]\n"
    ),
};

pub static CLUSTER_DOMAIN_MISMATCH: Rule = Rule {
    name: "cluster-domain-mismatch",
    severity: Severity::Warning,
    when: When::UNLESS_REFUSED,
    supersedes: &[],
    summary: "clusterDomain is not the domain that the cluster's DNS serves",
    explanation: "The kubelet builds each pod's search path from `clusterDomain`. If the DNS server answers for another \
        domain, no Service is found by its short name.",
    failing: kubeadm!("networking:\n  dnsDomain: lab.internal\n", "clusterDomain: cluster.local\n"),
    passing: kubeadm!("networking:\n  dnsDomain: lab.internal\n", "clusterDomain: lab.internal\n"),
};

pub static VERSION_SKEW: Rule = Rule {
    name: "version-skew",
    severity: Severity::Warning,
    when: When::ALWAYS,
    supersedes: &[],
    summary: "the kubelet is newer than the control plane, or too far behind it",
    explanation: "A kubelet may not be of a later minor than the API server, and `kubeadm init` refuses one. It may be \
        three minors behind, or two if it is older than 1.25. Upgrade the control plane first, a minor at a time.",
    failing: installing!("1.33.1-1.1"),
    passing: installing!("1.32.5-1.1"),
};

macro_rules! dual_stack {
    ($addresses:literal) => {
        Example::files(&[(
            "kubeadm.yaml",
            concat!(
                "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\n",
                "networking:\n  serviceSubnet: 10.96.0.0/16,fd00:20::/108\n---\n",
                "apiVersion: kubeadm.k8s.io/v1beta4\nkind: InitConfiguration\n",
                "nodeRegistration:\n  kubeletExtraArgs:\n  - name: node-ip\n    value: ",
                $addresses,
                "\n"
            ),
        )])
    };
}

pub static SINGLE_STACK_NODE: Rule = Rule {
    name: "single-stack-node",
    severity: Severity::Warning,
    when: When::UNLESS_REFUSED.since(21),
    supersedes: &[],
    summary: "a node of a dual-stack cluster is given one address",
    explanation: "The kubelet reports only the addresses of `--node-ip`. With one, the node and its host-network pods \
        lack the other family, and a network plugin that routes by the node's addresses fails for it. k0sctl makes \
        the flag of a worker's `privateAddress`.",
    failing: dual_stack!("10.0.0.5"),
    passing: dual_stack!("10.0.0.5,fd00::5"),
};

/// A kubelet of this release or later may be three minors behind.
const WIDER_SKEW_SINCE: Version = Version(25);

/// " (kubeadm's default)", for a fact that the user did not write.
fn whose<T>(fact: &Stated<T>) -> String {
    if fact.span.is_users() {
        String::new()
    } else {
        format!(" ({}'s default)", fact.span.file.name)
    }
}

/// A node-local cache listens on a link-local address or, in IPv6, on any that the user makes up.
fn may_be_a_cache(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => address.is_link_local() || address.is_loopback(),
        IpAddr::V6(address) => address.segments()[7] != 0xa || address.is_unicast_link_local(),
    }
}

pub fn dns_address(config: &Config) -> Option<Finding> {
    let facts = &config.node.facts;
    let servers = config
        .get(key!(ClusterDns))
        .filter(|setting| setting.origin.is_users() && !setting.open)?;
    let addresses: Vec<_> =
        servers.items.iter().map(|item| go::parse_ip(&item.text)).collect::<Option<_>>()?;
    let (first, origin) = (*addresses.first()?, servers.origin.part(&servers.items[0].span));
    let service = facts.dns_address.as_ref();
    if addresses.iter().any(|&addresse| {
        may_be_a_cache(addresse) || service.is_some_and(|dns| dns.value == addresse)
    }) {
        return None;
    }
    let is_outside = |ranges: &&Stated<Vec<Cidr>>| {
        !addresses.iter().any(|&address| ranges.value.iter().any(|range| range.contains(address)))
    };
    let (fault, place, label) = match (facts.service_ranges.as_ref().filter(is_outside), service) {
        (Some(ranges), _) => {
            let written: Vec<_> = ranges.value.iter().map(ToString::to_string).collect();
            let fault =
                format!("is outside the service range {}{}", written.join(" and "), whose(ranges));
            (fault, &ranges.span, "the service range")
        }
        (None, Some(dns)) if dns.value.is_ipv6() == first.is_ipv6() => (
            format!("is not the DNS Service's address, {}{}", dns.value, whose(dns)),
            &dns.span,
            "the DNS Service",
        ),
        (None, _) => return None,
    };
    let message = format!(
        "`{first}` in `{origin}` {fault}, so pods find no Service, unless a resolver there forwards to the cluster's DNS"
    );
    let help = match service {
        Some(dns) => format!("write `{}`", dns.value),
        None => "write the DNS Service's address, which is usually the tenth of that range".into(),
    };
    Some(
        config
            .blame(&CLUSTER_DNS_MISMATCH, &[&origin], message)
            .related(place.clone(), label)
            .help(help),
    )
}

pub fn dns_domain(config: &Config) -> Option<Finding> {
    let served = config.node.facts.dns_domain.as_ref()?;
    let own = config.filled(key!(ClusterDomain)).filter(|setting| setting.origin.is_users())?;
    let is_name = own.chars().all(|letter| {
        letter.is_ascii_lowercase() || letter.is_ascii_digit() || ".-".contains(letter)
    });
    (is_name && !own.trim_matches('.').eq_ignore_ascii_case(served.value.trim_matches('.'))).then(|| {
        let message = format!(
            "{}, but the cluster's DNS serves `{}`{}, so pods cannot find Services by their short names",
            config.state(own.origin, format!("`{}`", own.value)),
            served.value,
            whose(served)
        );
        (config.blame(&CLUSTER_DOMAIN_MISMATCH, &[own.origin], message))
            .related(served.span.clone(), "the cluster's domain")
            .help("write the same domain in both places")
    })
}

pub fn single_stack(config: &Config) -> Option<Finding> {
    let ranges = config.node.facts.service_ranges.as_ref()?;
    let own = config.filled(flag!("node-ip")).filter(|own| own.origin.is_users())?;
    let address = go::parse_ip(own.value).filter(|address| !address.is_unspecified())?;
    let has_family = |is_ipv6| ranges.value.iter().any(|range| range.address.is_ipv6() == is_ipv6);
    // A cloud provider reports the addresses that it finds.
    let is_in_cloud = config.filled(flag!("cloud-provider")).is_some();
    (has_family(true) && has_family(false) && !is_in_cloud).then(|| {
        let lacking = if address.is_ipv6() { "IPv4" } else { "IPv6" };
        let message = format!(
            "`{}` gives the kubelet only `{address}`, so the node has no {lacking} address in a dual-stack cluster",
            own.origin
        );
        (config.blame(&SINGLE_STACK_NODE, &[own.origin], message))
            .related(ranges.span.clone(), "the cluster has both families")
            .help("give the kubelet's `--node-ip` an address of each family, with a comma between")
    })
}

pub fn version_skew(config: &Config) -> Option<Finding> {
    let facts = &config.node.facts;
    let (kubelet, plane) = (facts.kubelet_version.as_ref()?, facts.control_plane_version.as_ref()?);
    let most = if kubelet.value >= WIDER_SKEW_SINCE { 3 } else { 2 };
    let (fault, help) = match plane.value.0.checked_sub(kubelet.value.0) {
        None => ("newer than".into(), "upgrade the control plane first"),
        Some(behind) if behind > most => {
            (format!("more than {most} minors behind"), "upgrade the kubelet")
        }
        Some(_) => return None,
    };
    let message = format!(
        "kubelet {} is {fault} the control plane's {}, which Kubernetes does not support",
        kubelet.value, plane.value
    );
    Some(
        VERSION_SKEW
            .at(kubelet.span.clone(), message)
            .related(plane.span.clone(), "the control plane's version")
            .help(help),
    )
}
