//! Cluster API's bootstrap and control-plane objects, for kubeadm, k3s and RKE2.

mod bootstrap;
mod class;
mod versions;

use super::component_gates::{self, Gates};
use super::installer::{self, Installer, name_of};
use super::k3s::{self, Given};
use super::kubeadm::KUBEADM;
use super::kubeadm::registration::{Api, Shape, api_of, control_plane_gates};
use super::source::by_artifact;
use super::{Context, Found, Rank, Read, Source};
use crate::artifacts::config::anchor;
use crate::artifacts::{Artifact, Claims, Format, Selected, Selector, declares};
use crate::facts;
use crate::finding::Finding;
use crate::kubelet::{Arg, Node};
use crate::syntax::json_patch::merge_patches;
use crate::syntax::{Entry, Text, Value};
use crate::values::Releases;
use versions::Versions;

pub(super) const SOURCE: Source = Source {
    rank: Rank::Installer,
    markers: &["cluster.x-k8s.io/v1"],
    selects: &[
        Selector::Kind { group: CORE, kind: "" },
        Selector::Kind { group: PROVIDERS[0], kind: "" },
        Selector::Kind { group: PROVIDERS[1], kind: "" },
    ],
    owns,
    read: Read::Together(read),
};

/// It builds on kubeadm.
pub(super) const CLUSTER_API: Installer =
    Installer { place_for_fields: KUBEADM.place_for_fields, ..Installer::named("Cluster API", 37) };

const PROVIDERS: [&str; 2] = ["bootstrap.cluster.x-k8s.io/", "controlplane.cluster.x-k8s.io/"];
const CORE: &str = "cluster.x-k8s.io/";

const APIS: &[Api] = &[
    ("v1alpha3", Shape::Map, Releases::until(22)),
    ("v1alpha4", Shape::Map, Releases::until(23)),
    ("v1beta1", Shape::Map, Releases::ALL),
    ("v1beta2", Shape::List, Releases::ALL),
];

/// Each kind, and where its bootstrap settings are.
const KINDS: [(&str, &str); 12] = [
    ("KThreesConfig", "spec"),
    ("KThreesConfigTemplate", "spec.template.spec"),
    ("KThreesControlPlane", "spec.kthreesConfigSpec"),
    ("KThreesControlPlaneTemplate", "spec.template.spec.kthreesConfigSpec"),
    ("KubeadmConfig", "spec"),
    ("KubeadmConfigTemplate", "spec.template.spec"),
    ("KubeadmControlPlane", "spec.kubeadmConfigSpec"),
    ("KubeadmControlPlaneTemplate", "spec.template.spec.kubeadmConfigSpec"),
    ("RKE2Config", "spec"),
    ("RKE2ConfigTemplate", "spec.template.spec"),
    ("RKE2ControlPlane", "spec"),
    ("RKE2ControlPlaneTemplate", "spec.template.spec"),
];

fn owns(text: &str) -> bool {
    PROVIDERS.iter().any(|group| declares(text, group))
        && ["kind: Kubeadm", "kind: KThrees", "kind: RKE2"].iter().any(|kind| text.contains(kind))
}

fn is_capi_kind(object: &Value, kind: &str) -> bool {
    installer::is_kind(object, CORE, kind)
}

fn read(selected: &[Selected], context: &Context, found: &mut Found) {
    let all: Vec<_> = selected.iter().filter_map(Selected::value).collect();
    let (versions, mut parts) = (Versions::of(&all), Vec::new());
    let of_clusters = class::instances(&all).flat_map(|instance| {
        parts.extend_from_slice(&instance.parts);
        nodes_of_instance(instance)
    });
    found.nodes.extend(installer::within_limit(of_clusters, context));
    // What a cluster has used is judged only as that cluster has it.
    let mut used = Claims::default();
    used.add(parts.iter().map(|part| part.with_range(part.range().start..part.range().start + 1)));
    found.claims.append(&mut parts);
    for together in by_artifact(selected) {
        let objects =
            &together.iter().filter_map(|selected| selected.value().cloned()).collect::<Vec<_>>();
        // A class's patches complete its templates.
        let is_patched = objects.iter().any(|object| object.at("spec.patches").is_some());
        let mut nodes = Vec::new();
        for (selected, object) in together.iter().zip(objects) {
            let own = if is_capi_kind(object, "ClusterClass") {
                nodes_of_patches(selected, object, &used)
            } else if used.touches(&object.span) {
                continue;
            } else {
                nodes_of(selected, object, !is_patched)
            };
            for version in versions.of_object(object) {
                nodes.extend(
                    own.iter().map(|node| Node { version: version.clone(), ..node.clone() }),
                );
            }
        }
        if !is_patched {
            found.findings.extend(compare_gates(objects, &nodes, context));
        }
        found.nodes.append(&mut nodes);
    }
}

fn nodes_of(selected: &Selected, object: &Value, is_whole: bool) -> Vec<Node> {
    let kind = object.text_at("kind").map_or("", Text::as_str);
    let is_fragment = kind == "KubeadmControlPlane" && object.at("spec.version").is_none();
    let name = format!("{kind}/{}", name_of(object));
    nodes_of_kind(selected, kind, &name, object, is_whole && !is_fragment)
}

fn nodes_of_instance(instance: class::Instance) -> Vec<Node> {
    let class::Instance { name, file, kind, object, is_whole, version, .. } = instance;
    // The files that the patches carry are opened with those of the template.
    let artifact = Artifact::of_documents(file, Format::Data, vec![object.clone()]);
    let nodes = nodes_of_kind(&Selected::whole(&artifact), kind, &name, &object, is_whole);
    nodes.into_iter().map(|node| Node { version: version.clone(), ..node }).collect()
}

fn nodes_of_kind(
    selected: &Selected,
    kind: &str,
    name: &str,
    object: &Value,
    is_whole: bool,
) -> Vec<Node> {
    match KINDS.iter().find(|(known, _)| *known == kind).and_then(|(_, path)| object.at(path)) {
        Some(spec) if kind.starts_with("Kubeadm") => {
            let ((shape, newest), is_worker) =
                (api_of(object, APIS), kind == "KubeadmConfigTemplate");
            let nodes = bootstrap::nodes(selected, name, spec, shape, is_whole, is_worker);
            nodes.into_iter().map(|node| Node { newest, ..node }).collect()
        }
        Some(spec) => vec![agent_node(name, spec, kind.starts_with("RKE2"))],
        None => Vec::new(),
    }
}

/// Each operation that no cluster here has `used` is checked on its own, with the class's defaults.
fn nodes_of_patches(selected: &Selected, class: &Value, used: &Claims) -> Vec<Node> {
    let (defaults, mut nodes) = (class::variables(class, [].iter()), Vec::new());
    for patch in class.items_at("spec.patches") {
        let own = patch.get("name").map_or("", |name| name.span.source());
        let name = format!("ClusterClass/{}/{own}", name_of(class));
        for definition in patch.items_at("definitions") {
            let kind =
                definition.text_at("selector.kind").filter(|_| !used.touches(&definition.span));
            let Some(kind) = kind else { continue };
            for tree in merge_patches(&class::operations(definition, &defaults)) {
                nodes.extend(nodes_of_kind(selected, kind, &name, &tree, false));
            }
        }
    }
    nodes.retain(|node| {
        !node.documents.is_empty() || node.args.iter().any(|arg| matches!(arg, Arg::Named { .. }))
    });
    nodes
}

/// Partial, since k3s's or RKE2's own files on the machine add to these flags.
fn agent_node(name: &str, spec: &Value, is_rke2: bool) -> Node {
    let agent = |key| spec.get("agentConfig")?.entry(key);
    let flags = agent("kubeletArgs").or_else(|| agent("kubelet")?.value.entry("extraArgs"));
    let mut given = Given::default();
    for (option, list) in
        k3s::OPTIONS.into_iter().zip([flags, agent("nodeLabels"), agent("nodeTaints")])
    {
        let Some(Entry { key, value, .. }) = list else { continue };
        let items = value.items().iter().filter_map(Value::scalar_text);
        given.options.extend(items.map(|item| (Text::derived(option, &key.span()), item)));
    }
    let mut node = CLUSTER_API.partial_node(name, anchor(spec));
    given.add_flags(&mut node, is_rke2, None);
    node
}

/// Only a file with one control plane and its workers shows a whole cluster.
fn compare_gates(objects: &[Value], nodes: &[Node], context: &Context) -> Vec<Finding> {
    let mut planes = objects
        .iter()
        .filter(|object| installer::is_kind(object, PROVIDERS[1], "KubeadmControlPlane"));
    let (Some(plane), None) = (planes.next(), planes.next()) else { return Vec::new() };
    let Some((spec, version)) = plane.at("spec.kubeadmConfigSpec").zip(plane.at("spec.version"))
    else {
        return Vec::new();
    };
    if spec.at("initConfiguration.patches").is_some() || installer::has_unseen_keys(spec) {
        return Vec::new();
    }
    let mut components = control_plane_gates(spec.get("clusterConfiguration").as_slice());
    let has_workers = nodes.iter().any(|node| !plane.span.contains(&node.anchor));
    components.extend(nodes.iter().filter(|node| node.installer.is_some()).map(|node| {
        let mut gates = Gates::of_node(node, "kubeletExtraArgs");
        if !has_workers {
            gates.add_flag(&Text::hole(&node.anchor));
        }
        gates
    }));
    let version =
        context.version_of(facts::version(version).as_ref(), &plane.span, CLUSTER_API.name);
    component_gates::check(version, &components)
}
