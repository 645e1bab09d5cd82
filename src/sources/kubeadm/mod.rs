//! kubeadm's configuration file, with its patches.

mod api;
pub mod patches;
pub mod registration;

use std::cell::LazyCell;

use foldhash::HashSet;

use super::component_gates::{self, Component, Gates};
use super::installer::table::{EMPTY_ENFORCEMENT, EMPTY_THRESHOLDS, Installer, yaml, zero};
use super::installer::{INSTALLER_SCHEMA, except, has_unseen_keys, is_kept, is_kind};
use super::source::by_artifact;
use super::{Context, Found, Rank, Read, Source};
use crate::artifacts::config::{self, anchor};
use crate::artifacts::{Artifact, Selected, Selector, declares, name_with};
use crate::facts;
use crate::files::path::parent;
use crate::finding::{Finding, Severity};
use crate::kubelet::catalog::Field;
use crate::kubelet::{API_VERSION, Document, KIND, Node, Reader, Stated, Unseen, flag};
use crate::syntax::{Entry, Span, Value};
use crate::values::Version;
use api::{Folders, GROUP};

pub(super) const SOURCE: Source = Source {
    rank: Rank::Embedded,
    markers: &[GROUP, patches::TARGET],
    selects: &[
        Selector::Kind { group: GROUP, kind: "" },
        Selector::Value(|document| {
            [INIT, JOIN, CLUSTER].iter().any(|kind| api::is_kind(document, kind))
        }),
        Selector::Name(patches::TARGET),
    ],
    owns: |text| declares(text, GROUP),
    read: Read::Together(read),
};

pub const INIT: &str = "InitConfiguration";
pub const JOIN: &str = "JoinConfiguration";
pub const CLUSTER: &str = "ClusterConfiguration";

pub const KUBEADM: Installer = Installer {
    defaults: &[
        yaml(
            "\
staticPodPath: /etc/kubernetes/manifests
clusterDomain: cluster.local
clusterDNS: [10.96.0.10]
authentication: {x509: {clientCAFile: /etc/kubernetes/pki/ca.crt}}
rotateCertificates: true",
        ),
        yaml("cgroupDriver: systemd").since(21),
    ],
    // Those of a patch survive.
    skips_zeros: &[
        EMPTY_ENFORCEMENT,
        EMPTY_THRESHOLDS,
        zero(
            Field::StaticPodPath,
            "to turn static pods off, empty it in a `kubeletconfiguration` patch",
        ),
    ],
    place_for_fields: Some(
        "in a `kubeletconfiguration` patch, or for all nodes in the KubeletConfiguration",
    ),
    ..Installer::named("kubeadm", 36)
};

/// A KubeletConfiguration that kubeadm reads, without what it overrides.
pub fn kubelet_layer(config: &Value, reader: Reader, findings: &mut Vec<Finding>) -> Document {
    let rotation =
        config.entry("rotateCertificates").filter(|entry| entry.value.as_bool() == Some(false));
    let help = "remove it, or pass the flag `rotate-certificates` in `kubeletExtraArgs`";
    findings
        .extend(rotation.map(|entry| KUBEADM.ignores(&entry.key, "always turns it on").help(help)));
    let is_filled_in = |Entry { key, value, .. }: &Entry| {
        let is_empty = value.as_text().is_some_and(|text| text.is_empty());
        match key.as_str() {
            "rotateCertificates" => rotation.is_some() || value.is_null(),
            "cgroupDriver" | "clusterDomain" => is_empty || value.is_null(),
            "authentication" | "clusterDNS" | "staticPodPath" => value.is_null(),
            _ => false,
        }
    };
    let config = except(config, is_filled_in);
    Document::new(config, Reader { name: KUBEADM.name, ..reader })
}

struct Patch<'a> {
    artifact: &'a Artifact,
    layers: Vec<Document>,
}

fn read(selected: &[Selected], context: &Context, found: &mut Found) {
    let documents: Vec<_> =
        selected.iter().filter(|selected| selected.document().is_some()).copied().collect();
    let in_use =
        documents.iter().filter_map(|document| document.value()?.text_at("patches.directory"));
    let in_use: HashSet<_> = in_use.map(|folder| patches::last_name(folder)).collect();
    let named = selected.iter().filter(|selected| selected.value().is_none());
    let patches: Vec<_> = named
        .filter_map(|selected| read_patch(selected.artifact, &in_use, &mut found.findings))
        .collect();
    let mut folders = facts::Nearby::default();
    for (at, patch) in patches.iter().enumerate() {
        folders.add(folder_name(patch.artifact), patch.artifact.file(), at);
    }
    let apis = Folders::of(&documents);
    let mut applied = HashSet::default();
    let of_clusters = LazyCell::new(|| configs_for_init(context));
    for all in by_artifact(&documents) {
        let first = &all[0];
        let file = first.artifact.file();
        let mut patches_in = |folder: &str| {
            let near = folders.nearest(patches::last_name(folder), file);
            let folder_of = |at: usize| parent(patches[at].artifact.name());
            let is_one_folder =
                near.windows(2).all(|pair| folder_of(pair[0]) == folder_of(pair[1]));
            let near = near.iter().copied().filter(|_| is_one_folder);
            applied.extend(near.clone());
            near.flat_map(|at| patches[at].layers.iter().cloned()).collect()
        };
        let count = found.nodes.len();
        let original_of = |copy: &Value| {
            let is_seen =
                |config: &Value| config.entries().iter().all(|entry| !entry.value.is_unknown());
            of_clusters.iter().find(|config| is_seen(config) && is_kept(copy, config)).map(anchor)
        };
        read_configuration(first.artifact, &mut patches_in, &original_of, context, found);
        // kubeadm's unit adds the flags of env files, which are checked as nodes of their own.
        let mut written = first.machine.artifacts().into_iter().filter(|file| file.path.is_some());
        let is_amended = first.machine.is_edited()
            || written.any(|file| name_with(file, &["kubelet_extra_args"]).is_some());
        for node in &mut found.nodes[count..] {
            if is_amended {
                node.lacks(Unseen::Edit, &node.anchor.clone());
            }
            node.plausible = apis.plausible(first);
            // One error is enough for a file whose documents all have the same API version.
            let mut refusals: Vec<_> = all
                .iter()
                .flat_map(|document| apis.refusals(document, node.version.is_some()))
                .collect();
            let mut seen = HashSet::default();
            refusals.retain(|(_, finding)| seen.insert(finding.message.clone()));
            node.release_findings.append(&mut refusals);
        }
    }
    for (_, patch) in patches.iter().enumerate().filter(|(at, _)| !applied.contains(at)) {
        let node =
            KUBEADM.partial_node(&patch.artifact.file().name, patch.artifact.text.span_of(0..0));
        found.nodes.push(Node { documents: patch.layers.clone(), ..node });
    }
}

/// The KubeletConfigurations that the project gives to `kubeadm init`.
fn configs_for_init(context: &Context) -> Vec<Value> {
    let is_of_cluster = |other: &Value| api::is_kind(other, INIT) || api::is_kind(other, CLUSTER);
    let is_for_init =
        |selected: &Selected| selected.artifact.parsed().documents.iter().any(is_of_cluster);
    let selector = [Selector::Kind { group: config::GROUP, kind: KIND }];
    let files = context.artifacts.marked().iter().filter(|file| file.text.contains(GROUP));
    let configs = files.flat_map(|file| Selected::in_file(file, &selector)).filter(is_for_init);
    configs.filter_map(|config| config.value().cloned()).collect()
}

fn folder_name(patch: &Artifact) -> &str {
    patches::last_name(parent(patch.name()))
}

/// A file of that name with a header is a whole config, unless its type or its folder says otherwise.
/// `in_use` has the names of the folders that configurations take patches from.
fn read_patch<'a>(
    artifact: &'a Artifact,
    in_use: &HashSet<&str>,
    findings: &mut Vec<Finding>,
) -> Option<Patch<'a>> {
    let (name, folder) = (artifact.name(), folder_name(artifact));
    let is_on_node = artifact.path.is_some() && folder == "patches";
    let is_evident =
        patches::last_name(name).contains('+') || is_on_node || in_use.contains(folder);
    // A file of the repository may get another name on its way to the node.
    findings.extend(patches::misnamed(artifact).filter(|_| is_evident));
    if !patches::is_patch(name) || declares(&artifact.text, GROUP) {
        return None;
    }
    let documents = &artifact.parsed().documents;
    let is_other_kind = |value: &Value| value.text_at("kind").is_some_and(|kind| kind != KIND);
    let is_ours = !documents.iter().any(is_other_kind)
        && (is_evident
            || documents
                .iter()
                .any(|patch| patch.get("kind").is_none() && config::has_kubelet_fields(patch)));
    is_ours.then(|| Patch { artifact, layers: patches::layers(artifact, findings) })
}

fn read_configuration(
    artifact: &Artifact,
    patches_in: &mut dyn FnMut(&str) -> Vec<Document>,
    original_of: &dyn Fn(&Value) -> Option<Span>,
    context: &Context,
    found: &mut Found,
) {
    let (file, documents) = (artifact.file(), &artifact.parsed().documents[..]);
    let of_kind = |kind| documents.iter().filter(move |document| api::is_kind(document, kind));
    let (init, cluster) = (of_kind(INIT).next(), of_kind(CLUSTER).next());
    // A document that cannot be seen may be any of these.
    let is_whole = !documents
        .iter()
        .any(|document| document.get("kind").is_none() && has_unseen_keys(document));
    let has_cluster = init.or(cluster).is_some();
    if !has_cluster && of_kind(JOIN).next().is_none() {
        return;
    }
    found.findings.extend(repeated_kinds(documents));
    let kubelet = kubelet_document(documents, has_cluster || !is_whole, original_of, found);
    let version = cluster.and_then(|cluster| version_of(cluster.get("kubernetesVersion")?));
    let first = init.or(cluster).map(|document| ("init", document));
    let mut nodes = Vec::new();
    for (command, document) in
        first.into_iter().chain(of_kind(JOIN).take(1).map(|document| ("join", document)))
    {
        let name = format!("{} ({command})", file.name);
        let mut node = KUBEADM.node_if(has_cluster && is_whole, name, anchor(document));
        node.version = version.clone();
        let (shape, newest) = registration::api_of(document, api::APIS);
        node.newest = newest;
        let network = |key| cluster?.get("networking")?.text_at(key);
        node.documents.push(KUBEADM.dns(network("serviceSubnet"), network("dnsDomain")));
        node.documents.extend(kubelet.clone());

        let is_worker = command == "join"
            && document.get("controlPlane").is_none()
            && !has_unseen_keys(document);
        registration::register(&KUBEADM, &mut node, document, shape, is_worker);
        KUBEADM.finish(&mut node);
        if let Some(folder) = document.text_at("patches.directory") {
            let layers = patches_in(folder);
            node.documents.extend(layers.is_empty().then(|| Document::unknown(&folder.span())));
            patches::apply(&mut node, folder, layers);
        }
        registration::overwrite_endpoint(&mut node, document.text_at(registration::SOCKET));
        if let Some(path) =
            node.flag_value(flag!("config")).or(node.flag_value(flag!("config-dir")))
        {
            node.lacks(Unseen::File, &path.span());
        }
        nodes.push(node);
    }
    // Patches may give the control plane its gates too.
    if let Some(cluster) = cluster
        .filter(|_| is_whole && documents.iter().all(|document| document.get("patches").is_none()))
    {
        let version = context.version_of(version.as_ref(), &cluster.span, KUBEADM.name);
        let gates = gates_of(cluster, documents, &nodes);
        found.findings.extend(component_gates::check(version, &gates));
    }
    found.nodes.append(&mut nodes);
}

/// `original_of` finds the config for `kubeadm init` that has all of a config's settings.
fn kubelet_document(
    documents: &[Value],
    is_for_init: bool,
    original_of: &dyn Fn(&Value) -> Option<Span>,
    found: &mut Found,
) -> Option<Document> {
    let (config, kind) = documents.iter().find_map(|document| {
        Some((document, document.text_at("kind").filter(|kind| kind.eq_ignore_ascii_case(KIND))?))
    })?;
    let group = config.known_at("apiVersion").and_then(|api| api.split_inclusive('/').next());
    let is_others = |group: &str| {
        group.ends_with('/') && group != format!("{}/", config::GROUP) && group != GROUP
    };
    let ignored = if !is_for_init {
        let because = "join takes the kubelet's file from the cluster, and skips this document";
        let finding = KUBEADM.ignores(kind, because);
        match original_of(config) {
            Some(original) => (finding.severity(Severity::Info))
                .related(original, "the node gets the same settings from here")
                .help("remove this copy"),
            None => {
                finding.help("give it to `kubeadm init`, or make it a patch in `patches.directory`")
            }
        }
    } else if group.is_some_and(is_others) {
        (KUBEADM.ignores(kind, "skips a document whose `apiVersion` it does not know"))
            .help(format!("write `apiVersion: {API_VERSION}`"))
    } else {
        return Some(kubelet_layer(config, Reader::KUBELET, &mut found.findings));
    };
    found.findings.push(ignored.field("kind"));
    found.claims.extend(config.spans());
    None
}

fn repeated_kinds(documents: &[Value]) -> impl Iterator<Item = Finding> {
    [INIT, JOIN, CLUSTER, KIND].into_iter().filter_map(|name| {
        let mut kinds = documents
            .iter()
            .filter_map(|document| document.text_at("kind").filter(|kind| *kind == name));
        let (first, second) = (kinds.next()?, kinds.next()?);
        let message = format!("there are two `{name}` documents, so kubeadm rejects the file");
        let finding =
            INSTALLER_SCHEMA.at(second.span(), message).field("kind").help("join them into one");
        Some(finding.related(first.span(), "the first is here"))
    })
}

/// A version, or a label such as `stable-1.30` or `ci/latest-1.31`.
fn version_of(value: &Value) -> Option<Stated<Version>> {
    facts::version(value).or_else(|| {
        let label = value.as_text()?;
        let name = label.rsplit('/').next()?;
        Stated::parse(&label.part(name.trim_start_matches("stable-").trim_start_matches("latest-")))
    })
}

fn gates_of(cluster: &Value, documents: &[Value], nodes: &[Node]) -> Vec<Gates> {
    // Before `v1beta1` the control plane's flags had other keys.
    if !is_kind(cluster, "kubeadm.k8s.io/v1beta", CLUSTER) {
        return Vec::new();
    }
    let mut components = registration::control_plane_gates(&[cluster]);
    components.extend(nodes.iter().map(|node| {
        let mut gates = Gates::of_node(node, "KubeletConfiguration.featureGates");
        gates.add_section(cluster);
        gates
    }));
    if let Some(proxy) =
        documents.iter().find(|document| is_kind(document, "kubeproxy.", "KubeProxyConfiguration"))
    {
        let mut gates = Gates::new(Component::Proxy, "KubeProxyConfiguration.featureGates");
        [cluster, proxy].into_iter().for_each(|section| gates.add_section(section));
        components.push(gates);
    }
    components
}
