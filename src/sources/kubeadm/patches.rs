//! kubeadm's patches for the kubelet's file, which only their names identify.

use crate::artifacts::Artifact;
use crate::finding::Finding;
use crate::kubelet::{Document, Node, Reader};
use crate::sources::installer::{IGNORED_BY_INSTALLER, REFUSED_BY_INSTALLER, documents};
use crate::syntax::json_patch::merge_patches;
use crate::syntax::{Text, Value, yaml};
use crate::values::Releases;

/// How the name of each one starts.
pub const TARGET: &str = "kubeletconfiguration";

/// The first release that patches the kubelet's file.
const SINCE: u16 = 25;

const TYPES: [&str; 3] = ["json", "merge", "strategic"];

/// The file or folder that a path ends with, on either OS.
pub fn last_name(path: &str) -> &str {
    path.trim_end_matches(['/', '\\']).rsplit(['/', '\\']).next().unwrap_or_default()
}

/// Whether a path ends with `kubeletconfiguration[suffix][+type].yaml` or `.json`.
pub fn is_patch(path: &str) -> bool {
    last_name(path).starts_with(TARGET) && (path.ends_with(".yaml") || path.ends_with(".json"))
}

/// The fault in the name under which a patch is written onto a node.
pub fn misnamed(file: &Artifact) -> Option<Finding> {
    let path = file.path.as_ref().filter(|path| !path.has_hole())?;
    let name = Some(last_name(path)).filter(|name| name.starts_with(TARGET))?;
    if let Some(stem) = name.strip_suffix(".yml") {
        let message =
            format!("kubeadm skips `{name}`, since a patch's name must end in `.yaml` or `.json`");
        return Some(
            IGNORED_BY_INSTALLER.at(path.span(), message).help(format!("name it `{stem}.yaml`")),
        );
    }
    let (_, kind) = name.split('.').next()?.split_once('+').filter(|_| is_patch(name))?;
    let message = format!("`{kind}` is no type of patch, so kubeadm stops");
    let finding = REFUSED_BY_INSTALLER
        .at(path.span(), message)
        .help(format!("write one of `{}`", TYPES.join("`, `")));
    (!TYPES.iter().any(|known| kind.starts_with(known))).then_some(finding)
}

/// Gives a node the layers of the patches in `folder`.
pub fn apply(node: &mut Node, folder: &Text, layers: Vec<Document>) {
    if !layers.is_empty() {
        let message =
            format!("before 1.{SINCE} kubeadm skips the kubelet's patches in this folder");
        let finding = IGNORED_BY_INSTALLER.at(folder.span(), message).field("patches");
        node.release_findings
            .push((Releases::until(SINCE - 1), finding.help("use `kubeletExtraArgs`")));
    }
    node.documents.extend(layers.into_iter().map(|layer| layer.only_in(Releases::since(SINCE))));
}

/// The layers that a patch makes. kubeadm reads each as YAML, whatever its name says.
pub fn layers(file: &Artifact, findings: &mut Vec<Finding>) -> Vec<Document> {
    let mut faults = Vec::new();
    let mut documents = documents(file, &mut faults);
    if !faults.is_empty() {
        match yaml::documents(&file.text, yaml::Dialect::Go) {
            all if all.error.is_none() && !all.values.is_empty() => documents = all.values,
            _ => findings.append(&mut faults),
        }
    }
    let is_operations = last_name(file.name()).contains("+json");
    let trees = |document: &Value| match is_operations && !document.is_unknown() {
        true => merge_patches(document),
        false => vec![document.clone()],
    };
    documents.iter().flat_map(trees).map(|tree| Document::new(tree, Reader::FRAGMENT)).collect()
}
