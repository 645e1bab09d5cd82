//! The resolver settings that pods are given.

use std::net::IpAddr;

use super::chosen::propose;
use super::strings::is_plain;
use crate::finding::{Example, Finding, OsSet, Rule, Severity, When};
use crate::kubelet::catalog::Field;
use crate::kubelet::delimiter::loose_items;
use crate::kubelet::{Config, Item, key};
use crate::rules::consequence::{Consequence, Transition};
use crate::values::{go, label};

pub static UNUSABLE_CLUSTER_DNS: Rule = Rule {
    name: "unusable-cluster-dns",
    severity: Severity::Warning,
    when: When::UNLESS_REFUSED,
    supersedes: &[],
    summary: "a server in clusterDNS cannot answer pods",
    explanation: "The kubelet drops an item that is not a bare IP address, and all after the third. A loopback address \
        is the pod's own. A resolver may ask any of the servers, so a public one beside the cluster's makes Service \
        names fail now and then: set upstream servers in CoreDNS instead.",
    failing: Example::config("clusterDNS: [kube-dns.kube-system]\n"),
    passing: Example::config("clusterDNS: [10.96.0.10]\n"),
};

pub static UNUSABLE_CLUSTER_DOMAIN: Rule = Rule {
    name: "unusable-cluster-domain",
    severity: Severity::Warning,
    when: When::UNLESS_REFUSED,
    supersedes: &[],
    summary: "clusterDomain is not a domain name",
    explanation: "The value goes unchecked into each pod's search path, after `svc.`, so a typo breaks the short names \
        of all Services. A final dot is an info: it ends up in the full names of pods too, which some software rejects.",
    failing: Example::config("clusterDomain: .cluster.local\n"),
    passing: Example::config("clusterDomain: cluster.local\n"),
};

pub static NO_CLUSTER_DNS: Rule = Rule {
    name: "no-cluster-dns",
    severity: Severity::Info,
    when: When::UNLESS_REFUSED,
    supersedes: &[],
    summary: "clusterDNS or clusterDomain is not set",
    explanation: "Neither has a default. Without `clusterDNS` pods get the node's resolver, and a `MissingClusterDNS` \
        event. Without `clusterDomain` they get no search path for Services. Installers such as kubeadm fill both in, \
        so a file on its own that sets neither authentication nor DNS gives no finding.",
    failing: Example::config("clusterDomain: cluster.local\n"),
    passing: Example::config("clusterDomain: cluster.local\nclusterDNS: [10.96.0.10]\n"),
};

pub static STUB_RESOLVER: Rule = Rule {
    name: "stub-resolver",
    severity: Severity::Warning,
    when: When::UNLESS_REFUSED.on(OsSet::Linux),
    supersedes: &[],
    summary: "resolvConf names systemd-resolved's stub",
    explanation: "That file lists only 127.0.0.53, which inside a pod is the pod itself. CoreDNS then forwards queries to \
        itself, detects the loop and exits. `/run/systemd/resolve/resolv.conf` lists the real servers.",
    failing: Example::config("resolvConf: /run/systemd/resolve/stub-resolv.conf\n"),
    passing: Example::config("resolvConf: /run/systemd/resolve/resolv.conf\n"),
};

pub static LINUX_RESOLV_CONF: Rule = Rule {
    name: "linux-resolv-conf",
    severity: Severity::Warning,
    when: When::UNLESS_REFUSED.on(OsSet::Windows),
    supersedes: &[],
    summary: "a Windows node has a Linux path as its resolvConf",
    explanation: "The kubelet reads the file for every pod, and no pod starts if it is not there. Windows nodes usually \
        set it to the empty string, or from 1.27 to `Host`. The default, `/etc/resolv.conf`, is an info, as a launcher \
        often overrides it.",
    failing: Example::config(
        "cgroupsPerQOS: false\nenforceNodeAllocatable: []\nresolvConf: /run/systemd/resolve/resolv.conf\n",
    )
    .with_options("--os windows"),
    passing: Example::config("cgroupsPerQOS: false\nenforceNodeAllocatable: []\nresolvConf: \"\"\n")
        .with_options("--os windows"),
};

const MOST_SERVERS: usize = 3;
const PUBLIC_RESOLVERS: [&str; 8] = [
    "8.8.8.8",
    "8.8.4.4",
    "1.1.1.1",
    "1.0.0.1",
    "9.9.9.9",
    "208.67.222.222",
    "114.114.114.114",
    "223.5.5.5",
];
const STUBS: [&str; 2] = ["/run/systemd/resolve/stub-resolv.conf", "/lib/systemd/resolv.conf"];

pub fn servers(config: &Config) -> Vec<Finding> {
    let mut findings = Vec::new();
    let Some(servers) = config.get(key!(ClusterDns)) else { return findings };
    let is_public = |item: &Item| PUBLIC_RESOLVERS.contains(&item.text.as_str());
    let has_own_server = servers.items.iter().any(|item| !is_public(item));
    let mut kept = 0;
    for item in &servers.items {
        let address = go::parse_ip(&item.text);
        kept += usize::from(address.is_some());
        let (fault, advice) = match address {
            None if is_delimiter_fault(item) => continue,
            None => (
                "is not an IP address, so the kubelet drops it",
                "write the DNS Service's address, with no port or prefix length",
            ),
            Some(_) if kept == MOST_SERVERS + 1 => (
                "and those after it are dropped, as a pod gets three servers",
                "list at most three",
            ),
            Some(address) if is_pods_own(address) => (
                "is the pod's own address, so its lookups fail",
                "write the DNS Service's address, or the link-local one of a node-local cache",
            ),
            Some(_) if is_public(item) && has_own_server => (
                "knows no Service, so lookups fail whenever a pod asks it",
                "list only the cluster's servers, and set upstream ones in CoreDNS",
            ),
            Some(_) => continue,
        };
        let origin = servers.origin.part(&item.span);
        let message = format!("`{}` in `{origin}` {fault}", item.text);
        findings.push(config.blame(&UNUSABLE_CLUSTER_DNS, &[&origin], message).help(advice));
    }
    findings
}

/// Addresses with delimiters around them are reported as that, and an empty item is meant as none.
fn is_delimiter_fault(item: &Item) -> bool {
    loose_items(&item.text).iter().all(|server| go::parse_ip(server).is_some())
}

fn is_pods_own(address: IpAddr) -> bool {
    address.is_loopback() || address.is_unspecified()
}

pub fn domain(config: &Config) -> Option<Finding> {
    let domain = config.filled(key!(ClusterDomain)).filter(|domain| is_plain(domain))?;
    // Resolvers take capitals and underscores, though Kubernetes' own names may not have them.
    let is_domain = |text: &str| {
        label::is_dns_subdomain(text)
            || label::is_dns_subdomain(&text.to_lowercase().replace('_', "a"))
    };
    if is_domain(&domain) {
        return None;
    }
    let (severity, fault) = if domain.strip_suffix('.').is_some_and(is_domain) {
        (
            Severity::Info,
            "ends in a dot, and so will the full names of pods, which some software rejects",
        )
    } else {
        (
            Severity::Warning,
            "is not a domain name, so pods cannot find Services by their short names",
        )
    };
    let message = format!("`{}` in `{}` {fault}", domain.value, domain.origin);
    let finding =
        config.blame(&UNUSABLE_CLUSTER_DOMAIN, &[domain.origin], message).severity(severity);
    Some(match domain.trim_matches(['.', ' ', ',']) {
        meant if is_domain(meant) => propose(finding, domain.origin, meant),
        _ => finding.help("write one domain, such as `cluster.local`"),
    })
}

pub fn unset(config: &Config) -> Option<Finding> {
    let empty = |field| {
        config
            .setting(field)
            .filter(|setting| setting.value.is_zero())
            .map(|setting| &setting.origin)
    };
    let origins: Vec<_> =
        [Field::ClusterDns, Field::ClusterDomain].into_iter().filter_map(empty).collect();
    let outcome = match origins.first().filter(|_| !config.is_overlay())?.field {
        Some(Field::ClusterDns) => "pods cannot find Services by name",
        _ => "pods cannot find Services by their short names",
    };
    let names: Vec<_> = origins.iter().map(|origin| config.name(origin)).collect();
    let message = format!("without `{}`, {outcome}", names.join("` and `"));
    let advice =
        "unless an installer adds them, set the DNS Service's address and the cluster's domain";
    Some(config.blame(&NO_CLUSTER_DNS, &origins, message).help(advice))
}

pub fn linux_resolver_file(config: &Config) -> Option<Finding> {
    let path = config.filled(key!(ResolvConf))?;
    // An empty value that was replaced by the default is reported as that.
    let was_emptied =
        config.defaulted.iter().any(|zero| zero.origin.field == Some(Field::ResolvConf));
    (path.starts_with('/') && !was_emptied).then(|| {
        let message = format!(
            "{}, and no pod starts on a Windows node that lacks that file",
            config.state(path.origin, format!("`{}`", path.value))
        );
        let severity = if path.origin.is_users() { Severity::Warning } else { Severity::Info };
        config
            .blame(&LINUX_RESOLV_CONF, &[path.origin], message)
            .severity(severity)
            .help("set it to the empty string")
    })
}

pub fn stub_resolver(config: &Config) -> Option<Finding> {
    let path = config.filled(key!(ResolvConf))?;
    STUBS.iter().any(|stub| path.ends_with(stub)).then(|| {
        let message = format!(
            "`{}` names a file that lists only 127.0.0.53, so CoreDNS forwards to itself and crashes",
            path.origin
        );
        let finding = config.blame(&STUB_RESOLVER, &[path.origin], message);
        propose(finding, path.origin, "/run/systemd/resolve/resolv.conf")
    })
}

/// A pod's `resolv.conf` is written once, when it starts.
pub fn consequence(change: &Transition) -> Option<Consequence> {
    match change.field? {
        Field::ClusterDns | Field::ClusterDomain | Field::ResolvConf => {
            Consequence::note("running pods keep their old DNS settings until they are replaced")
        }
        _ => None,
    }
}
