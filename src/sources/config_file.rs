//! A KubeletConfiguration that nothing else has put to use, wherever it stands, and a `/configz` dump.

use super::context::Context;
use super::installer::{has_unseen_keys, name_of};
use super::kubeadm::KUBEADM;
use super::source::{Found, Rank, Read, Source};
use crate::ansible::may_define_variables;
use crate::artifacts::config::{self, GROUP, anchor, has_kubelet_fields};
use crate::artifacts::{Artifact, Format, Part, Selected, Selector, declares, key_lines};
use crate::environments::helm::chart_around;
use crate::kubelet::catalog::Field;
use crate::kubelet::{Body, Document, Extent, KIND, Node, Reader, Stated};
use crate::syntax::Value;

pub(super) const SOURCE: Source = Source {
    rank: Rank::Alone,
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

/// Whether a file with no marker may be a config that lacks its header: one of its first keys is a
/// field that nothing else has.
pub fn starts_as_config(text: &[u8]) -> bool {
    const HEAD_BYTES: usize = 1024;
    const FIRST_KEYS: usize = 4;
    let head = &text[..text.len().min(HEAD_BYTES)];
    let lines = head.split(|byte| *byte == b'\n').filter(|line| !line.starts_with(b"#"));
    let mut keys =
        lines.filter_map(|line| Some(&line[..memchr::memchr(b':', line)?])).take(FIRST_KEYS);
    // UTF-16 without a byte order mark has a NUL beside each letter.
    head.contains(&0) && String::from_utf8_lossy(text).replace('\0', "").contains(KIND)
        || keys.any(|key| {
            let key = str::from_utf8(key).unwrap_or_default().trim_matches([' ', '{', '"']);
            key.contains(char::is_uppercase) && Field::from_path(key).is_some()
        })
}

fn read(selected: &[Selected], context: &Context, found: &mut Found) {
    // A config as it is written is the only file of its node, so no other's verdict needs it read.
    let matters = |selected: &&Selected| {
        context.environment.is_some() || context.files.is_asked_for(selected.artifact.file())
    };
    for Selected { artifact, part, .. } in selected.iter().filter(matters) {
        found.nodes.extend(match part {
            Part::Whole if artifact.format() == Format::Config => Some(of_text(artifact)),
            Part::Whole if lacks_header(artifact, context) => {
                // What is piped in is meant as a config. A file may be a part of one.
                let is_meant =
                    artifact.file().path().is_none() || config::declares_kind(&artifact.text, true);
                let assumption = (!is_meant).then_some("a kubelet reads this file");
                Some(Node { assumption, ..of_text(artifact) })
            }
            Part::Value(key, value) if is_of_kind(value) && value.entries().len() > 2 => {
                Some(of_value(value, key.is_empty() && artifact.depth == 0))
            }
            Part::Value(_, value) => {
                value.get(DUMP).filter(|dump| has_kubelet_fields(dump)).map(of_dump)
            }
            Part::Whole => of_added_lines(artifact),
            Part::Command(_) => None,
        });
    }
    let dumps = Vec::from_iter(found.nodes.iter_mut().filter(|node| node.is_dump()));
    if dumps.len() > 1 {
        for (dump, number) in dumps.into_iter().zip(1..) {
            dump.names = vec![format!("{} (dump {number})", dump.anchor.file.name)];
        }
    }
}

/// Whether a file has a config's keys and no header. Those of Helm and Ansible are variables.
fn lacks_header(artifact: &Artifact, context: &Context) -> bool {
    let place = &artifact.file().place;
    artifact.depth == 0
        && matches!(artifact.format(), Format::Data | Format::Other)
        && artifact.children().iter().all(|child| child.key.is_some())
        && starts_as_config(artifact.text.as_bytes())
        && !may_define_variables(place)
        && chart_around(place, context.files).is_none()
        && artifact.parsed().documents.iter().all(|document| document.get("kind").is_none())
        && config::holds_config(&artifact.text, true)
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
fn of_added_lines(artifact: &Artifact) -> Option<Node> {
    let path = artifact.path.as_ref()?;
    if !USUAL_PATHS.iter().any(|usual_path| path.ends_with(usual_path)) {
        return None;
    }
    // An indented line belongs to a section that is not named.
    let is_top_level = key_lines(&artifact.text).next().is_some_and(|line| !line.starts_with(' '));
    let parsed = artifact.parsed();
    let tree =
        parsed.documents.first().filter(|document| is_top_level && has_kubelet_fields(document))?;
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
