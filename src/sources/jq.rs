//! A `jq` filter that assigns literals to the kubelet's fields, as user data does to EKS's config.

use super::{Context, Found, Rank, Read, Source};
use crate::artifacts::config::has_kubelet_fields;
use crate::artifacts::{Format, Selected, Selector};
use crate::files::bundle::EKS_CONFIG;
use crate::files::path::{base_name, below, parent};
use crate::kubelet::{Document, Extent, Node, Reader};
use crate::syntax::shell::Command;
use crate::syntax::{Data, Entry, Text, Value, json};

pub(super) const SOURCE: Source = Source {
    rank: Rank::Guess,
    markers: &["ubelet", "UBELET"],
    selects: &[Selector::Format(Format::Script)],
    owns: |_| false,
    read: Read::EachFile(read),
};

fn read(selected: &[Selected], _: &Context, found: &mut Found) {
    for Selected { artifact, .. } in selected {
        let edits: Vec<_> = artifact
            .commands()
            .iter()
            .filter_map(|command| Some((command, filter(command)?)))
            .collect();
        // Each is sure to run, and is given one of the kubelet's own files.
        let is_certain = edits.iter().all(|(command, _)| {
            (command.branch, command.function) == (0, 0)
                && command.words.iter().any(|word| below(parent(EKS_CONFIG), word).is_some())
        });
        let steps = edits.iter().flat_map(|(_, filter)| filter.parts('|'));
        let patches = steps.filter_map(|step| patch(&step));
        let patches: Vec<_> = patches.filter(|map| is_certain || has_kubelet_fields(map)).collect();
        let Some(anchor) = patches.first().map(|first| &first.span) else { continue };
        let mut node = Node::new(&anchor.file.name, anchor.clone(), Extent::Partial);
        node.assumption = (!is_certain).then_some("this edits the kubelet's config");
        node.documents.extend(patches.into_iter().map(|map| Document::new(map, Reader::FRAGMENT)));
        found.nodes.push(node);
    }
}

/// That of a `jq` which assigns.
fn filter(command: &Command) -> Option<&Text> {
    let mut arguments = command.words.iter().skip_while(|word| base_name(word) != "jq");
    arguments.find(|word| word.starts_with('.') && word.contains('='))
}

/// `.a.b = 1` or `. += {"a": {"b": 1}}` as the map `{a: {b: 1}}`, if the value is JSON.
fn patch(step: &Text) -> Option<Value> {
    let (path, value) = step.trimmed().cut('=')?;
    let path = path.part(path.trim_end_matches([' ', '+']).strip_prefix('.')?);
    // Every other piece is a key in quotes, which may have dots.
    let pieces = path.parts('"').zip([false, true].into_iter().cycle());
    let keys = pieces.flat_map(|(piece, is_quoted)| {
        Vec::from_iter(piece.parts(if is_quoted { '"' } else { '.' }))
    });
    let keys: Vec<_> = keys.filter(|key| !key.is_empty()).collect();
    let is_plain = path
        .split('"')
        .step_by(2)
        .flat_map(str::chars)
        .all(|letter| letter.is_alphanumeric() || letter == '.');
    let nest = |inner: Value, key: Text| Value {
        span: key.span().to(&inner.span),
        style: inner.style,
        data: Data::Map([Entry::new(key, inner)].into()),
    };
    Some(
        keys.into_iter().rev().fold(json::parse(&value.trimmed()).ok().filter(|_| is_plain)?, nest),
    )
}
