//! kops: a Cluster and its InstanceGroups, in any number of files.

mod layers;
mod spec;
mod table;

use super::component_gates::{self, Gates};
use super::installer::{self, Block, is_kind, name_of};
use super::{Context, Found, Rank, Read, Source};
use crate::artifacts::config::anchor;
use crate::artifacts::{Selected, Selector, declares};
use crate::facts::Nearby;
use crate::kubelet::Node;
use crate::syntax::Value;
use crate::values::Releases;
use spec::{Cluster, Group, Role};
pub(super) use table::KOPS;

pub(super) const SOURCE: Source = Source {
    rank: Rank::Installer,
    markers: &API_VERSIONS,
    selects: &[
        Selector::Kind { group: API_VERSIONS[0], kind: "" },
        Selector::Kind { group: API_VERSIONS[1], kind: "" },
    ],
    owns: |text| API_VERSIONS.iter().any(|api| declares(text, api)),
    read: Read::Together(read),
};

const API_VERSIONS: [&str; 2] = ["kops.k8s.io/v1alpha", "kops/v1alpha"];

const SHUTDOWN_DEFAULTS: &str = "shutdownGracePeriod: 30s\nshutdownGracePeriodCriticalPods: 10s";

fn read(selected: &[Selected], context: &Context, found: &mut Found) {
    let of_kind = |kind| {
        selected
            .iter()
            .filter_map(Selected::value)
            .filter(move |document| is_kind(document, "", kind))
    };
    let clusters: Vec<_> = of_kind("Cluster")
        .map(|document| Cluster::read(document, context, &mut found.findings))
        .collect();
    let mut names = Nearby::default();
    for (at, cluster) in clusters.iter().enumerate() {
        let name = cluster.document.known_at("metadata.name");
        names.add(name.map_or(ANY_NAME, |name| name), &cluster.document.span.file, at);
    }
    let mut groups: Vec<Vec<Group>> = clusters.iter().map(|_| Vec::new()).collect();
    for document in of_kind("InstanceGroup") {
        let owner = cluster_of(document, &clusters, &names);
        let group =
            Group::read(document, owner.map(|at| &clusters[at]), context, &mut found.findings);
        match (group.role, owner) {
            (Role::Bastion, _) => {}
            (_, Some(at)) => groups[at].push(group),
            (_, None) => found.nodes.push(lone_node(&group)),
        }
    }
    for (cluster, groups) in clusters.iter().zip(&groups) {
        found.nodes.extend(nodes_of(cluster, groups, Role::ControlPlane, context));
        // A gate of the control plane's kubelet may be only for its static pods, as kops's own `ImageVolume` is.
        let nodes = nodes_of(cluster, groups, Role::Worker, context);
        let kubelets = nodes.iter().map(|node| Gates::of_node(node, "kubelet.featureGates"));
        let components: Vec<_> = kubelets.chain(cluster.components.iter().cloned()).collect();
        found.findings.extend(component_gates::check(cluster.version, &components));
        found.nodes.extend(nodes);
    }
}

/// Stands for a name that a template fills in, or that is left out.
const ANY_NAME: &str = "\u{FDD0}";

/// None unless just one cluster fits.
fn cluster_of<'a>(
    group: &'a Value,
    clusters: &[Cluster],
    names: &Nearby<'a, usize>,
) -> Option<usize> {
    let label =
        group.at("metadata.labels").and_then(|labels| labels.get("kops.k8s.io/cluster")?.as_text());
    let name = label.filter(|label| !label.has_hole()).map_or(ANY_NAME, |label| label);
    match (names.nearest(name, &group.span.file), clusters) {
        ([only], _) => Some(*only),
        ([], [_]) if name == ANY_NAME => Some(0),
        _ => None,
    }
}

fn lone_node(group: &Group) -> Node {
    let mut node = KOPS.partial_node(name_of(group.document), anchor(group.document));
    layers::apply(&mut node, &[&group.kubelet], group.version);
    node
}

/// A node for each group of a role that has settings of its own, and one for the others.
fn nodes_of(cluster: &Cluster, groups: &[Group], role: Role, context: &Context) -> Vec<Node> {
    let (plain, special): (Vec<_>, Vec<_>) = (groups.iter().filter(|group| group.role == role))
        .partition(|group| group.kubelet.settings.is_empty() && group.kubelet.unseen.is_none());
    let nodes = special.iter().map(|group| node_of(cluster, role, &[group]));
    let mut nodes = installer::within_limit(nodes, context);
    let has_own_block = role == Role::Worker || !cluster.control_plane.settings.is_empty();
    if !plain.is_empty() || special.is_empty() && has_own_block {
        nodes.push(node_of(cluster, role, &plain));
    }
    nodes
}

/// `groups` all have the same settings. With none, the node stands for its role.
fn node_of(cluster: &Cluster, role: Role, groups: &[&Group]) -> Node {
    let stand_in = if role == Role::ControlPlane { "control-plane" } else { "nodes" };
    let mut blocks: Vec<&Block> = vec![&cluster.kubelet];
    blocks.extend((role == Role::ControlPlane).then_some(&cluster.control_plane));
    let sets_shutdown = blocks.iter().any(|block| block.get("shutdownGracePeriod").is_some());
    blocks.extend(groups.first().map(|group| &group.kubelet));
    let name = |own: &str| format!("{}/{own}", name_of(cluster.document));
    let mut node = KOPS.partial_node(name(stand_in), anchor(cluster.document));
    if blocks.iter().all(|block| block.unseen.is_none()) {
        node = KOPS.node(name(stand_in), node.anchor);
        let in_spec = |path| cluster.document.get("spec")?.text_at(path);
        let subnet =
            in_spec("serviceClusterIPRange").or(in_spec("networking.serviceClusterIPRange"));
        node.documents.push(KOPS.dns(subnet, in_spec("clusterDNSDomain")));
        node.documents.extend(cluster.local_dns());
        if !sets_shutdown && !cluster.has_amazon_vpc() {
            node.documents.push(KOPS.supplies(SHUTDOWN_DEFAULTS).only_in(Releases::since(23)));
        }
    }
    if !groups.is_empty() {
        node.names = groups.iter().map(|group| name(name_of(group.document))).collect();
    }
    node.version = cluster.stated.clone();
    node.context = groups.iter().map(|group| group.document.span.file.clone()).collect();
    layers::apply(&mut node, &blocks, cluster.version);
    node
}
