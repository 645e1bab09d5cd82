//! The documents of an installer's file, and the trees in them.

use crate::artifacts::{Artifact, is_format_string, syntax_error};
use crate::finding::Finding;
use crate::kubelet::catalog::Field;
use crate::kubelet::{Document, Reader};
use crate::syntax::template::is_placeholder;
use crate::syntax::{Data, Entry, HOLE, Text, Value};

/// No setting lies deeper in a config.
const MAX_DEPTH: usize = 4;

/// Of text that is known to be the installer's YAML or JSON.
pub fn documents(artifact: &Artifact, findings: &mut Vec<Finding>) -> Vec<Value> {
    let parsed = artifact.parsed().into_owned();
    let error = parsed.error.filter(|_| parsed.is_certain).or(artifact.error.clone());
    findings.extend(error.map(syntax_error));
    parsed.documents
}

/// Whether a document is of `kind`, with an `apiVersion` that starts with `group`.
pub fn is_kind(document: &Value, group: &str, kind: &str) -> bool {
    document.text_at("kind").is_some_and(|text| text == kind)
        && document.text_at("apiVersion").is_some_and(|text| text.starts_with(group))
}

/// Whether a template may give a map keys that are not written in it.
pub fn has_unseen_keys(map: &Value) -> bool {
    map.is_unknown() || map.entries().iter().any(|entry| entry.key.has_hole())
}

/// A document's `metadata.name` as it is written, template and all; else its file's name.
pub fn name_of(document: &Value) -> &str {
    let name =
        document.at("metadata.name").map(|name| name.span.source().trim_matches(['"', '\'']));
    name.filter(|name| !name.is_empty() && !name.contains('\n')).unwrap_or(&document.span.file.name)
}

/// The entry at a path of keys joined by dots.
pub fn entry_at<'a>(map: &'a Value, path: &str) -> Option<&'a Entry> {
    path.rsplit_once('.').map_or(map.entry(path), |(holder, key)| map.at(holder)?.entry(key))
}

/// The entry for a key as Go's JSON decoder finds it, in any case.
pub fn entry_in_any_case<'a>(map: &'a Value, key: &str) -> Option<&'a Entry> {
    map.entries().iter().rfind(|entry| entry.key.eq_ignore_ascii_case(key))
}

/// One line of YAML that gives a field its value.
pub(super) fn nested(field: Field, value: &str) -> String {
    let path = field.path();
    format!("{}: {value}{}\n", path.replace('.', ": {"), "}".repeat(path.matches('.').count()))
}

/// A value that was worked out from another.
pub fn converted(value: &Value, data: Data) -> Value {
    Value { style: value.style, ..Value::derived(data, &value.span) }
}

pub fn map_values(map: &Value, mut change: impl FnMut(&Entry) -> Value) -> Value {
    let Data::Map(entries) = &map.data else { return map.clone() };
    map.with(Data::Map(
        entries.iter().map(|entry| Entry { value: change(entry), ..entry.clone() }).collect(),
    ))
}

/// A part of a config, in which placeholders are unknown, and `$patch: delete` is a null.
pub fn fragment(config: &Value) -> Document {
    Document::new(literal(config), Reader::FRAGMENT)
}

/// The value with a hole for each placeholder.
pub fn literal(value: &Value) -> Value {
    literal_to(value, MAX_DEPTH)
}

fn literal_to(value: &Value, depth: usize) -> Value {
    // Masking takes `$patch` for a variable, so the key is known by what the file has.
    let deletes = |entry: &Entry| entry.key.span().source() == "$patch";
    let data = match &value.data {
        Data::String(text) if is_placeholder(text) || is_format_string(text) => {
            Data::String(Text::hole(&value.span))
        }
        Data::Map(entries) if entries.iter().any(deletes) => Data::Null,
        Data::Map(_) if depth > 0 => {
            return map_values(value, |entry| literal_to(&entry.value, depth - 1));
        }
        Data::List(items) if depth > 0 => {
            Data::List(items.iter().map(|item| literal_to(item, 0)).collect())
        }
        other => other.clone(),
    };
    value.with(data)
}

/// A map less some of its entries.
pub fn except(map: &Value, is_dropped: impl Fn(&Entry) -> bool) -> Value {
    let Data::Map(entries) = &map.data else { return map.clone() };
    map.with(Data::Map(entries.iter().filter(|entry| !is_dropped(entry)).cloned().collect()))
}

/// Whether Go would decode the value as its type's zero. One that is unknown may be.
pub fn is_zero(value: &Value) -> bool {
    match &value.data {
        Data::String(text) => text.chars().all(|letter| letter == HOLE),
        Data::List(items) => items.iter().all(Value::is_unknown),
        Data::Map(entries) => entries.iter().all(|entry| entry.key.has_hole()),
        Data::Null | Data::Unknown => true,
        Data::Bool(_) | Data::Int(_) | Data::Float(_) => false,
    }
}

/// A node's name: the string at `path` if it is literal, else the file's.
pub fn node_name(object: &Value, path: &str) -> String {
    let name = object.known_at(path).filter(|name| !name.is_empty());
    name.map_or_else(|| object.span.file.name.clone(), Text::to_string)
}
