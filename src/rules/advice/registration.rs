//! Nodes that the kubelet describes happily, and the API server will not have.

use std::net::IpAddr;

use foldhash::HashMap;

use super::strings::is_plain;
use crate::finding::{Example, Finding, Repeats, Rule, Severity, Symptom, When};
use crate::kubelet::catalog::Field;
use crate::kubelet::{Config, flag, key};
use crate::rules::consequence::{Consequence, Transition};
use crate::values::{Taint, go, label};

pub static REJECTED_TAINT: Rule = Rule {
    name: "rejected-taint",
    severity: Severity::Warning,
    when: When::UNLESS_REFUSED.logged(REJECTED_TAINT_LOGS),
    supersedes: &[],
    summary: "the API server rejects the node's taints, so it never registers",
    explanation: "Every taint needs an effect, and no two may have the same key and effect. The kubelet checks neither \
        in its config file. With `--cloud-provider=external` it adds the `uninitialized` taint itself, so listing that \
        one makes a pair.",
    failing: Example::config(
        "registerWithTaints:\n- {key: team, value: red, effect: NoSchedule}\n- {key: team, value: blue, effect: NoSchedule}\n",
    ),
    passing: Example::config(
        "registerWithTaints:\n- {key: team, value: red, effect: NoSchedule}\n",
    ),
};

const REJECTED_TAINT_LOGS: &[Symptom] = &[
    Symptom::repeated("is invalid: metadata.taints", Repeats::UNREGISTERED)
        .about("registerWithTaints")
        .means("the API server refuses a taint"),
    Symptom::repeated("is invalid: spec.taints", Repeats::UNREGISTERED)
        .about("registerWithTaints")
        .means("the API server refuses a taint"),
];

pub static REJECTED_NODE_NAME: Rule = Rule {
    name: "rejected-node-name",
    severity: Severity::Warning,
    when: When::UNLESS_REFUSED.logged(REJECTED_NODE_NAME_LOGS),
    supersedes: &[],
    summary: "--hostname-override is not a valid node name, so the node never registers",
    explanation: "The kubelet trims the name and puts it in lower case, and checks no more. The API server wants a DNS \
        name: letters, digits, `-` and `.`.",
    failing: Example::args(&["--hostname-override=worker_1"]),
    passing: Example::args(&["--hostname-override=worker-1"]),
};

const REJECTED_NODE_NAME_LOGS: &[Symptom] =
    &[Symptom::repeated("is invalid: metadata.name", Repeats::UNREGISTERED)
        .about("--hostname-override")
        .means("the API server refuses the node's name")
        .help(
            "use lower-case letters, digits, `-` and `.` in the host name or \
             `--hostname-override`",
        )];

pub static UNUSABLE_NODE_IP: Rule = Rule {
    name: "unusable-node-ip",
    severity: Severity::Warning,
    when: When::UNLESS_REFUSED.logged(UNUSABLE_NODE_IP_LOGS),
    supersedes: &[],
    summary: "--node-ip is a loopback, link-local or multicast address",
    explanation: "The kubelet starts, but rejects such an address each time that it reports the node's status, so the \
        node has no address.",
    failing: Example::args(&["--node-ip=127.0.0.1"]),
    passing: Example::args(&["--node-ip=10.0.0.5"]),
};

const UNUSABLE_NODE_IP_LOGS: &[Symptom] =
    &[Symptom::repeated("not found in the host's network interfaces", Repeats::WRONG_ADDRESS)
        .about("--node-ip")
        .means("the address in `--node-ip` is on none of the machine's interfaces")
        .help("write an address that `ip address` shows")];

const CLOUD_TAINT: (&str, &str) = ("node.cloudprovider.kubernetes.io/uninitialized", "NoSchedule");

pub fn taints(config: &Config) -> Vec<Finding> {
    let mut findings = Vec::new();
    let Some(taints) = config
        .get(key!(RegisterWithTaints))
        .filter(|_| config.switched(key!(RegisterNode), false).is_none())
    else {
        return findings;
    };
    let kubelet_refuses_repeats =
        taints.origin.flag.is_some() && config.target.version >= Taint::KUBECTL_SYNTAX_SINCE;
    let cloud =
        config.get(flag!("cloud-provider")).filter(|provider| provider.as_str() == "external");
    let mut seen = HashMap::default();
    for taint in taints.iter() {
        let (key, effect) = (taint.key.as_str(), taint.effect.as_str());
        let (fault, advice, other) = match (seen.insert((key, effect), &taint.span), cloud) {
            _ if effect.is_empty() => {
                ("has no effect", "add `NoSchedule`, `PreferNoSchedule` or `NoExecute`", None)
            }
            (Some(first), _) if !kubelet_refuses_repeats => (
                "is there twice with one effect",
                "keep one, or give them different keys",
                Some(first.clone()),
            ),
            (None, Some(cloud)) if (key, effect) == CLOUD_TAINT => (
                "is also added by `--cloud-provider=external`",
                "remove it",
                Some(cloud.origin.span()),
            ),
            _ => continue,
        };
        let origin = taints.origin.part(&taint.span);
        // Cluster API's Windows templates list it on purpose, so there the two may not both take effect.
        let is_in_doubt = config.target.is_windows() && (key, effect) == CLOUD_TAINT;
        let rejects = if is_in_doubt { "may reject" } else { "rejects" };
        let message = format!(
            "the taint `{key}` in `{origin}` {fault}, so the API server {rejects} the node"
        );
        let severity = if is_in_doubt { Severity::Info } else { REJECTED_TAINT.severity };
        let finding =
            config.blame(&REJECTED_TAINT, &[&origin], message).severity(severity).help(advice);
        findings.push(
            other
                .into_iter()
                .fold(finding, |finding, span| finding.related(span, "the other comes from here")),
        );
    }
    findings
}

pub fn node_name(config: &Config) -> Option<Finding> {
    let written = config.get(flag!("hostname-override")).filter(|name| is_plain(name))?;
    let name = written.trim().to_lowercase();
    // kops replaces `@aws` and the like before the kubelet sees them.
    (!name.is_empty() && !name.starts_with('@') && !label::is_dns_subdomain(&name)).then(|| {
        let message = format!(
            "`{name}` in `{}` is not a valid node name, so the API server rejects the node",
            written.origin
        );
        let advice = "use only letters, digits, `-` and `.`, with a letter or digit at each end";
        config.blame(&REJECTED_NODE_NAME, &[written.origin], message).help(advice)
    })
}

pub fn node_ip(config: &Config) -> Option<Finding> {
    let written = config.get(flag!("node-ip"))?;
    let (address, kind) = written.split(',').find_map(|part| {
        let address = go::parse_ip(part.trim())?;
        Some((address, unusable_kind(address)?))
    })?;
    let message = format!(
        "`{address}` in `{}` is a {kind} address, so the kubelet reports no address for the node",
        written.origin
    );
    Some(
        config
            .blame(&UNUSABLE_NODE_IP, &[written.origin], message)
            .help("write an address at which the cluster reaches the node"),
    )
}

fn unusable_kind(address: IpAddr) -> Option<&'static str> {
    match address {
        _ if address.is_loopback() => Some("loopback"),
        _ if address.is_multicast() => Some("multicast"),
        IpAddr::V4(address) if address.is_link_local() => Some("link-local"),
        IpAddr::V6(address) if address.is_unicast_link_local() => Some("link-local"),
        _ => None,
    }
}

/// Most of what describes a node is sent only when it registers.
pub fn consequence(change: &Transition) -> Option<Consequence> {
    match (change.field, change.name) {
        (Some(Field::RegisterWithTaints), _) => Consequence::note(
            "only new nodes get these taints; change an existing node's with `kubectl taint`",
        ),
        (None, "node-labels") => Consequence::note(
            "only new nodes get these labels; change an existing node's with `kubectl label`",
        ),
        (None, "hostname-override") => Consequence::breaking(
            "the kubelet needs a certificate for the new name, and registers as another node: \
             drain and delete the old one first",
        ),
        _ => None,
    }
}
