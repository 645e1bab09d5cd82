//! A KubeletConfiguration that nothing else has put to use, wherever it stands, and a `/configz` dump.

use super::context::Context;
use super::installer::{has_unseen_keys, name_of};
use super::kubeadm::KUBEADM;
use super::source::{Found, Read, Source};
use crate::artifacts::config::{self, GROUP, anchor, has_kubelet_fields};
use crate::artifacts::{Artifact, Format, Part, Selected, Selector, declares, key_lines};
use crate::kubelet::catalog::Field;
use crate::kubelet::{Body, Document, Extent, KIND, Node, Reader, Stated};
use crate::syntax::Value;

pub(super) const SOURCE: Source = Source {
    markers: &[KIND, GROUP, DUMP, USUAL_PATHS[0], USUAL_PATHS[1]],
    selects: &[Selector::Name(""), Selector::Value(is_of_kind), Selector::Key(DUMP)],
    owns: |text| {
        declares(text, GROUP) && text.contains(KIND)
            || declares(text, "v1") && text.contains("\n  name: kubelet-config")
    },
    read: Read::EachFile(read),
};

const DUMP: &str = "kubeletconfig";

const USUAL_PATHS: [&str; 2] = ["/kubelet/config.yaml", "/kubelet-config.yaml"];

/// kubeadm's ConfigMap. Older releases add their version to the name.
const CONFIG_MAP: &str = "kubelet-config";

fn is_of_kind(value: &Value) -> bool {
    value.text_at("kind").is_some_and(|kind| kind == KIND)
}

/// Whether a file with no marker, which the user named, may be a config that lacks its header.
pub fn has_field_names(text: &[u8]) -> bool {
    // UTF-16 without a byte order mark has a NUL beside each letter.
    let text = String::from_utf8_lossy(text).replace('\0', "");
    let mut words = text.split(|letter: char| !letter.is_ascii_alphanumeric());
    words.any(|word| {
        word == KIND || word.contains(char::is_uppercase) && Field::from_path(word).is_some()
    })
}

fn read(selected: &[Selected], context: &Context, found: &mut Found) {
    for Selected { artifact, part, .. } in selected {
        found.nodes.extend(match part {
            Part::Whole
                if is_config(artifact, context) && !context.coverage.touches(&artifact.text) =>
            {
                Some(of_text(artifact))
            }
            Part::Value(_, value) if context.coverage.touches_value(value) => None,
            Part::Value(key, value) if is_of_kind(value) && value.entries().len() > 2 => {
                Some(of_value(value, key.is_empty() && artifact.depth == 0))
            }
            Part::Value(_, value) => {
                value.get(DUMP).filter(|it| has_kubelet_fields(it)).map(of_dump)
            }
            Part::Whole => of_added_lines(artifact, context),
            Part::Command(_) => None,
        });
    }
}

/// A file that the user named needs no header to be recognised, since a missing one is the fault to report.
fn is_config(artifact: &Artifact, context: &Context) -> bool {
    let lacks_header = || {
        let has_other_kind = artifact.parsed().documents.iter().any(|it| it.get("kind").is_some());
        !has_other_kind && config::holds_config(&artifact.text, true)
    };
    match artifact.format() {
        Format::Config => true,
        Format::Data | Format::Other => {
            artifact.depth == 0 && context.files.is_named(artifact.file()) && lacks_header()
        }
        _ => false,
    }
}

/// Only a file of its own that is no template shows a whole node.
fn of_text(artifact: &Artifact) -> Node {
    let (text, file) = (&artifact.text, artifact.file());
    let template = config::masked(text);
    let is_whole = artifact.depth == 0 && template.is_none();
    let mut node = Node::new(
        &file.name,
        text.span_of(0..0),
        if is_whole { Extent::Complete } else { Extent::Partial },
    );
    let document = match template {
        Some(template) => template.parse(&mut node.findings),
        None if text.has_hole() => config::parse_template(text, &mut node.findings),
        None => config::parse(text, &mut node.findings),
    };
    if let Body::Tree(tree) = &document.body {
        node.anchor = anchor(tree);
    }
    let is_config_map =
        |owner: &&Value| owner.text_at("kind").is_some_and(|kind| kind == "ConfigMap");
    if let Some(map) = artifact.owner.as_ref().filter(is_config_map) {
        node.names = vec![name_of(map).into()];
        let name = map.text_at("metadata.name").filter(|_| artifact.name() == "kubelet");
        if let Some(suffix) = name.and_then(|name| Some(name.part(name.strip_prefix(CONFIG_MAP)?)))
        {
            (node.installer, node.extent) = (Some(KUBEADM.name), Extent::Complete);
            node.version = Stated::parse(&suffix.part(suffix.trim_start_matches('-')));
        }
    }
    node.documents.push(document);
    node
}

/// One among documents of other kinds, or a map inside a document.
fn of_value(config: &Value, is_whole: bool) -> Node {
    let extent =
        if is_whole && !has_unseen_keys(config) { Extent::Complete } else { Extent::Partial };
    Node {
        documents: vec![Document::new(config.clone(), Reader::KUBELET)],
        ..Node::new(&config.span.file.name, anchor(config), extent)
    }
}

/// Lines that a script or a task adds to a config which cannot be seen.
fn of_added_lines(artifact: &Artifact, context: &Context) -> Option<Node> {
    let path = artifact.path.as_ref()?;
    if !USUAL_PATHS.iter().any(|it| path.ends_with(it)) || context.coverage.touches(&artifact.text)
    {
        return None;
    }
    // An indented line belongs to a section that is not named.
    let is_top_level = key_lines(&artifact.text).next().is_some_and(|it| !it.starts_with(' '));
    let parsed = artifact.parsed();
    let tree = parsed.documents.first().filter(|it| is_top_level && has_kubelet_fields(it))?;
    Some(Node {
        documents: vec![Document::new(tree.clone(), Reader::FRAGMENT)],
        ..Node::new(&tree.span.file.name, anchor(tree), Extent::Partial)
    })
}

fn of_dump(dump: &Value) -> Node {
    Node {
        documents: vec![Document::new(dump.clone(), Reader::DUMP)],
        ..Node::new(&dump.span.file.name, anchor(dump), Extent::Complete)
    }
}
