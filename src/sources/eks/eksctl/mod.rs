//! The node groups of eksctl's ClusterConfig, and what it makes of them for each family of image.

mod refusals;

use super::family::{Family, LAST_WITH_AL2, os_of, retired};
use super::image::{Image, lay_drop_in};
use super::user_data::UserData;
use super::{managed, nodeadm};
use crate::artifacts::Selected;
use crate::artifacts::config::anchor;
use crate::facts;
use crate::finding::Finding;
use crate::kubelet::Node;
use crate::kubelet::catalog::Field::*;
use crate::sources::installer::table::*;
use crate::sources::installer::{as_list, entry_in_any_case, except, node_name};
use crate::sources::{Context, Found, bottlerocket};
use crate::syntax::{Entry, Value};

pub const GROUP: &str = "eksctl.io/v1";

/// The keys of a node group that reach the kubelet.
pub const EKSCTL: Installer = Installer {
    keys: &[
        sets("clusterDNS", Shape::Any, ClusterDns).convert(Convert::With(as_list)),
        config(EXTRA_CONFIG, &EXTRA),
        key("labels", Shape::Any, Becomes::Labels),
        sets(MAX_PODS, Shape::Any, MaxPods).only_in(0),
        gives(MAX_PODS, Shape::Any, "max-pods").only_in(FOR_SCRIPT),
        key("taints", Shape::Any, Becomes::Taints),
    ],
    ..Installer::named("eksctl", 36).matching(str::eq_ignore_ascii_case)
};
/// The column of the families whose bootstrap script takes flags.
const FOR_SCRIPT: usize = 1;

const EXTRA: Fragment = Fragment {
    refuses: &[Address, Authentication, Authorization, ClusterDomain, ServerTlsBootstrap],
    refuses_header: true,
    ..Fragment::PLAIN
};

const EXTRA_CONFIG: &str = "kubeletExtraConfig";
const MAX_PODS: &str = "maxPodsPerNode";
const OVERRIDE: &str = "overrideBootstrapCommand";

struct Group {
    value: Value,
    family: Family,
    is_managed: bool,
}

impl Group {
    /// Go takes null, zero and an empty value for absent.
    fn entry(&self, key: &str) -> Option<&Entry> {
        entry_in_any_case(&self.value, key).filter(|entry| entry.value.is_truthy() != Some(false))
    }

    /// Its part that the table has.
    fn settings(&self) -> Value {
        except(&self.value, |entry| EKSCTL.find(&entry.key).and(self.entry(&entry.key)).is_none())
    }
}

/// What an `overrideBootstrapCommand` must pass on itself: each key, what shows that it does, and how to.
const LEFT_TO_COMMAND: [(&str, &[&str], &str); 4] = [
    (
        "labels",
        &["node-labels", "NODE_LABELS", "KUBELET_EXTRA_ARGS", "KUBELET_ARGS"],
        "add `--node-labels=${NODE_LABELS}` to the flags there",
    ),
    (
        "taints",
        &["register-with-taints", "NODE_TAINTS", "KUBELET_EXTRA_ARGS", "KUBELET_ARGS"],
        "add `--register-with-taints=${NODE_TAINTS}` to the flags there",
    ),
    (
        MAX_PODS,
        &["max-pods=", "--max-pods ", "MAX_PODS", "maxPods", "KUBELET_EXTRA_ARGS", "KUBELET_ARGS"],
        "add `--max-pods=${MAX_PODS}` to the flags there",
    ),
    (
        EXTRA_CONFIG,
        &["KUBELET_EXTRA_CONFIG", "kubelet-extra.json"],
        "give these settings as flags there",
    ),
];

pub fn read<'a>(selected: &Selected<'a>, cluster: &'a Value, context: &Context, found: &mut Found) {
    let stated = cluster.at("metadata.version").and_then(facts::version);
    let version = context.version_of(stated.as_ref(), &cluster.span, "EKS");
    for (key, is_managed) in [("nodeGroups", false), ("managedNodeGroups", true)] {
        for value in cluster.items_at(key) {
            let name = value.get("amiFamily");
            // The default was Amazon Linux 2 for as long as EKS had it, and depends on eksctl's release.
            let is_default =
                name.is_none() && value.get("ami").is_none() && version > Some(LAST_WITH_AL2);
            let family = if is_default { Family::Al2023 } else { Family::named(name) };
            let mut group = Group { value: value.clone(), family, is_managed };
            group.value = refusals::accepted(&group, &mut found.findings);
            let command = value.get(OVERRIDE).filter(|_| group.entry(OVERRIDE).is_some());
            let (launches, kubelets) =
                UserData::within(selected, command, context).on(family).into_parts(found);
            let is_script = !launches.is_empty()
                || command.is_some() && kubelets.is_empty()
                || version.is_some_and(|version| version.0 < 30);
            let mut nodes = match family {
                Family::Bottlerocket => on_bottlerocket(&group),
                Family::Al2023 => on_nodeadm(&group, &kubelets),
                Family::Custom | Family::Unknown if !is_script || !kubelets.is_empty() => {
                    on_nodeadm(&group, &kubelets)
                }
                _ => on_script(&group, launches, &mut found.findings),
            };
            if !is_managed || value.get("ami").is_none() {
                let findings =
                    nodes.first_mut().map_or(&mut found.findings, |node| &mut node.findings);
                findings.extend(retired(name, version));
            }
            if is_managed && value.get("ami").is_none() {
                nodes.iter_mut().for_each(managed::cap_pods);
            }
            found.nodes.extend(nodes.into_iter().map(|node| Node {
                names: vec![node_name(value, "name")],
                version: stated.clone(),
                os: name.and_then(os_of).or(node.os),
                ..node
            }));
        }
    }
}

/// The order is `kubeletExtraConfig`, the DNS address, `maxPodsPerNode`, and then the user's NodeConfig.
fn on_nodeadm(group: &Group, kubelets: &[Entry]) -> Vec<Node> {
    let (mut node, settings) = (Image::Nodeadm.node(anchor(&group.value)), group.settings());
    let has_own_dns = group.family == Family::Al2023 && group.entry("clusterDNS").is_none();
    let extra = group.entry(EXTRA_CONFIG).map_or(&[][..], |config| config.value.entries());
    for entry in extra.iter().chain(group.entry(MAX_PODS)) {
        let name = if entry.key == MAX_PODS { "maxPods" } else { entry.key.as_str() };
        let own = group.entry(MAX_PODS).filter(|_| entry.key == "maxPods");
        if let Some(winner) =
            nodeadm::configs(kubelets).filter(|entry| entry.key == name).last().or(own)
        {
            node.findings.extend(EKSCTL.replaces(entry, winner));
        } else if name == "clusterDNS" && has_own_dns {
            let why = "puts the cluster's DNS address in its place on Amazon Linux 2023";
            let help = "set the group's own `clusterDNS`";
            node.findings.push(EKSCTL.ignores(&entry.key, why).help(help));
        }
    }
    let of_image = node.documents.len();
    EKSCTL.read(&mut node, &settings);
    let dns = has_own_dns.then(|| EKSCTL.computes(&[ClusterDns]));
    let layers = node.documents.split_off(of_image).into_iter().rev().chain(dns);
    layers.for_each(|config| lay_drop_in(&mut node, config));
    nodeadm::apply(&mut node, kubelets);
    Vec::from_iter((!settings.entries().is_empty() || !kubelets.is_empty()).then_some(node))
}

/// eksctl's own script passes the group's settings on. An `overrideBootstrapCommand` runs in its place.
fn on_script(group: &Group, mut launches: Vec<Node>, findings: &mut Vec<Finding>) -> Vec<Node> {
    let command = group.entry(OVERRIDE).filter(|_| group.family != Family::Windows);
    let lines = command.map_or("", |script| script.value.span.source()).lines();
    let code = lines.filter(|line| !line.trim_start().starts_with('#'));
    let has = |sign: &str| code.clone().any(|line| line.contains(sign));
    let replaces_script =
        !group.is_managed && has(super::bootstrap::SCRIPT_PATH) && !has("eksctl/bootstrap.al2.sh");
    let mut passed = group.settings();
    for (key, signs, help) in LEFT_TO_COMMAND.into_iter().filter(|_| replaces_script) {
        if let Some(entry) = group.entry(key).filter(|_| !signs.iter().any(|sign| has(sign))) {
            let why = "leaves it to `overrideBootstrapCommand`, which does not pass it on";
            findings.push(EKSCTL.ignores(&entry.key, why).help(help));
            passed = except(&passed, |own| own.key == key);
        }
    }
    if launches.is_empty() && !passed.entries().is_empty() {
        let image = if group.family == Family::Windows { Image::Windows } else { Image::Script };
        let mut node = image.node(anchor(&group.value));
        node.newest = (group.family == Family::Al2).then_some(LAST_WITH_AL2);
        EKSCTL.in_column(FOR_SCRIPT).read(&mut node, &passed);
        return vec![node];
    }
    let extra = passed.entry(EXTRA_CONFIG).map(|extra| EKSCTL.config(&EXTRA, extra, findings));
    launches.iter_mut().for_each(|node| node.documents.extend(extra.clone()));
    launches
}

fn on_bottlerocket(group: &Group) -> Vec<Node> {
    let written = group.value.get("bottlerocket").and_then(bottlerocket::kubernetes);
    let (empty, mut findings) = (Value::map([], &group.value.span), Vec::new());
    let kubernetes = written.map_or(&empty, |table| &table.value);
    let settings = refusals::accepted_settings(group, kubernetes, &mut findings);
    let mut node = bottlerocket::node(&settings, anchor(&group.value));
    let limits = settings.entry("max-pods").zip(group.entry(MAX_PODS));
    node.findings.extend(
        findings.into_iter().chain(limits.and_then(|(lost, own)| EKSCTL.replaces(lost, own))),
    );
    let block = EKSCTL.read(&mut node, &group.settings());
    Vec::from_iter((written.is_some() || !block.settings.is_empty()).then_some(node))
}
