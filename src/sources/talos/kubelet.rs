//! What Talos makes of `machine.kubelet`, or of a KubeletConfig document.

use super::machine::{self, Role};
use super::patches::Patches;
use super::table::{DOCUMENT, MACHINE, TALOS};
use crate::facts::version_of_image;
use crate::finding::Edit;
use crate::kubelet::Node;
use crate::sources::installer::{is_zero, map_values};
use crate::syntax::{Data, Entry, Text, Value};

/// The node that the patches make. Unless it `is_whole`, others may follow.
pub fn node(patches: &Patches, role: Option<Role>, is_whole: bool) -> Option<Node> {
    let (is_whole, mut findings) = (is_whole && patches.unseen.is_none(), Vec::new());
    let all = &patches.sections(is_whole, &mut findings);
    let (sections, others): (Vec<_>, Vec<_>) = all.iter().partition(|section| is_kubelet(section));
    let anchor = sections.first().or(others.first())?.key.span();
    let whole = role.filter(|_| is_whole && !sections.is_empty());
    let mut node =
        Node { findings, ..TALOS.node_if(whole.is_some(), anchor.file.name.clone(), anchor) };
    let reserved = |section: &&Entry| {
        let paths = ["extraConfig.systemReserved", "config.systemReserved"];
        paths.iter().filter_map(|path| section.value.at(path)).any(|amounts| !is_zero(amounts))
    };
    node.documents.extend(whole.filter(|_| !sections.iter().any(reserved)).map(Role::reservation));
    for Entry { value: section, .. } in &sections {
        let column = if section.get("kind").is_some() { DOCUMENT } else { MACHINE };
        TALOS.in_column(column).read(&mut node, &in_yaml_1_2(section));
        node.version = section.text_at("image").and_then(version_of_image).or(node.version);
    }
    TALOS.finish(&mut node);
    machine::check(&mut node, all, role);
    (!sections.is_empty() || !node.findings.is_empty()).then_some(node)
}

/// Talos reads YAML 1.2, in which `yes`, `no`, `on` and `off` are strings.
fn in_yaml_1_2(value: &Value) -> Value {
    let is_word = |word: &str| value.span.source().eq_ignore_ascii_case(word);
    // What a template filled in is not spelt as its variable is.
    let is_as_written = || Edit::replace(&value.span, "true").is_some();
    match value.data {
        Data::Bool(_)
            if ["yes", "no", "on", "off", "y", "n"].into_iter().any(is_word) && is_as_written() =>
        {
            value.with(Data::String(Text::verbatim(value.span.clone())))
        }
        _ => map_values(value, |entry| in_yaml_1_2(&entry.value)),
    }
}

pub fn is_kubelet(section: &Entry) -> bool {
    section.key == "kubelet"
        || section.value.text_at("kind").is_some_and(|kind| kind == "KubeletConfig")
}
