//! Talos: machine configs, and their patches, alone or as talhelper or `talosctl` put them together.

mod kubelet;
mod machine;
mod patches;
mod table;
mod talhelper;
mod talosctl;

use super::installer::{has_unseen_keys, is_kind, within_limit};
use super::source::by_machine;
use super::{Context, Found, Rank, Read, Source};
use crate::artifacts::{Claims, Part, Selected, Selector, key_lines};
use crate::finding::Finding;
use crate::syntax::Value;
use machine::Role;
use patches::Patches;
pub(super) use table::TALOS;

pub(super) const SOURCE: Source = Source {
    rank: Rank::Installer,
    markers: &[
        "machine:",
        "\"machine\"",
        "machine = {",
        "/machine/kubelet",
        "/machine/node",
        "kind: KubeNodeConfig",
        "kind: KubeletConfig\n",
        "kind: KubeletConfig\r",
        "kind: KubeletConfig ",
        talhelper::NAME,
        talosctl::PROGRAM,
    ],
    selects: &[
        Selector::Name(talhelper::NAME),
        Selector::Option(talosctl::PROGRAM),
        patches::SELECTOR,
    ],
    owns,
    read: Read::Together(read),
};

/// Whether `kubelet:` stands under a top-level `machine:`.
fn owns(text: &str) -> bool {
    let mut lines = key_lines(text);
    lines.any(|line| line.trim_end() == "machine:")
        && lines
            .take_while(|line| line.starts_with([' ', '\t']))
            .any(|line| line.trim() == "kubelet:")
}

fn read(selected: &[Selected], context: &Context, found: &mut Found) {
    let is_cluster =
        |selected: &&Selected| matches!(selected.part, Part::Whole) && selected.artifact.depth == 0;
    let mut used = Claims::default();
    for cluster in selected.iter().filter(is_cluster) {
        used.add(
            talhelper::read(cluster, context, found)
                .into_iter()
                .chain([cluster.artifact.text.span()]),
        );
    }
    let commands = selected.iter().filter(|selected| matches!(selected.part, Part::Command(_)));
    for commands in by_machine(commands.copied()) {
        let (nodes, patches): (Vec<_>, Vec<_>) =
            talosctl::nodes(&commands, context).into_iter().unzip();
        found.nodes.extend(within_limit(nodes.into_iter().flatten(), context));
        let values = patches.iter().flat_map(|patches| &patches.values);
        found.claims.extend(values.flat_map(Value::spans));
        used.add(patches.into_iter().flat_map(|patches| patches.used));
    }
    let is_left = |selected: &&Selected| {
        selected.value().is_some_and(|value| patches::is_patch(value) && !used.touches(&value.span))
    };
    let others: Vec<_> = selected.iter().filter(is_left).copied().collect();
    for in_file in
        others.chunk_by(|one, next| one.artifact.file().place == next.artifact.file().place)
    {
        let roots: Vec<_> = in_file
            .iter()
            .filter(|selected| selected.artifact.depth == 0)
            .filter_map(|selected| selected.document())
            .collect();
        found.findings.extend(both_forms(&roots));
        let mut whole = roots.iter().filter(|root| is_whole(root));
        if let (Some(config), None) = (whole.next(), whole.next()) {
            let role = role_of(config).or(Some(Role::ControlPlane));
            found.nodes.extend(kubelet::node(&Patches::of(in_file), role, true));
        } else {
            let node = |selected: &Selected| {
                let role =
                    selected.value().and_then(|patch| role_of(patch).or(role_by_label(patch)));
                kubelet::node(&Patches::of(&[*selected]), role, false)
            };
            found.nodes.extend(in_file.iter().filter_map(node));
        }
    }
    // What Talos takes there besides, such as `nodeIP`, is its own and not the kubelet's.
    let sections = selected.iter().filter_map(|selected| selected.value()?.at("machine.kubelet"));
    found.claims.extend(sections.flat_map(Value::spans));
}

fn role_of(config: &Value) -> Option<Role> {
    match config.text_at("machine.type")?.as_str() {
        "worker" | "join" => Some(Role::Worker),
        "controlplane" | "init" => Some(Role::ControlPlane),
        _ => None,
    }
}

/// A patch that nothing is seen to apply is for workers if it labels its node as one, unless it
/// lets a control plane be one too.
fn role_by_label(patch: &Value) -> Option<Role> {
    let labels = patch.at("machine.nodeLabels").or(patch.get("labels"))?;
    let is_shared = patch.at("cluster.allowSchedulingOnControlPlanes").is_some();
    labels.entry("node-role.kubernetes.io/worker").filter(|_| !is_shared).map(|_| Role::Worker)
}

/// A config has either `machine.kubelet` or the document that replaces it. A patch may delete one.
fn both_forms(documents: &[&Value]) -> Option<Finding> {
    let is_kept = |value: &Value| {
        !value.is_null() && !has_unseen_keys(value) && value.get("$patch").is_none()
    };
    let old = documents
        .iter()
        .find_map(|document| document.get("machine")?.entry("kubelet"))
        .filter(|entry| is_kept(&entry.value))?;
    let new = documents
        .iter()
        .find(|document| is_kind(document, "v1alpha1", "KubeletConfig") && is_kept(document))?;
    let finding = TALOS
        .rejects(old.key.span(), "there is both `machine.kubelet` and a KubeletConfig document");
    let finding = finding.field("kubelet").help("move these settings into the document");
    Some(finding.related(new.get("kind")?.span.clone(), "the document is here"))
}

/// A patch may state the machine's type too, but only a whole config has the rest.
fn is_whole(config: &Value) -> bool {
    let has = |path| config.at(path).is_some();
    has("version") && has("machine.type") && has("machine.token")
}
