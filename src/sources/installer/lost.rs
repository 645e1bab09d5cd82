//! The user's settings that an installer overwrites or skips without a word.

use super::fragment::nested;
use super::{IGNORED_BY_INSTALLER, Installer, except};
use crate::kubelet::catalog::FlagSpec;
use crate::kubelet::{Body, Document, Node};
use crate::syntax::{Data, Entry, Text, Value, document};
use crate::values::Releases;

/// A field that an installer sets after it has merged the user's settings.
#[derive(Clone, Copy)]
pub struct Overwritten<'a> {
    path: &'a str,
    /// As YAML. To write the same loses nothing.
    value: &'a str,
    /// The value is only the usual one, and a node may get another.
    is_computed: bool,
    releases: Releases,
    help: &'a str,
}

impl<'a> Overwritten<'a> {
    pub const fn with(path: &'a str, value: &'a str, help: &'a str) -> Self {
        Self { path, value, is_computed: false, releases: Releases::ALL, help }
    }

    pub const fn usually_with(path: &'a str, value: &'a str, help: &'a str) -> Self {
        Self { is_computed: true, ..Self::with(path, value, help) }
    }

    pub const fn only_in(self, releases: Releases) -> Self {
        Self { releases, ..self }
    }
}

/// Go leaves an empty list out of the file that it writes, and the kubelet then has its default.
pub const EMPTY_ENFORCEMENT: (&str, &str) = (
    "enforceNodeAllocatable",
    "write `[none]`, or give the flag `enforce-node-allocatable` an empty value",
);
pub const EMPTY_THRESHOLDS: (&str, &str) =
    ("evictionHard", "to turn eviction off, give a signal the threshold `0%`");

impl Installer {
    /// Lays the installer's values over those of the node's documents, and reports what is lost.
    pub fn overwrite(&self, node: &mut Node, fields: &[Overwritten]) {
        for field in fields {
            let entry = users_entry(&node.documents, field.path).filter(|it| !it.value.is_null());
            let Some(Entry { key, value, .. }) = entry.cloned() else { continue };
            let usual = document::first(&Text::supplied(self.name, field.value));
            if has_flag(node, field.path) || usual.is_ok_and(|it| is_same(&it.value, &value)) {
                continue;
            }
            let layer = |value| self.supplies(&nested(field.path, value));
            let own =
                if field.is_computed { self.computes(&[field.path]) } else { layer(field.value) };
            node.documents.extend([layer("null"), own].map(|it| it.only_in(field.releases)));
            if !value.is_unknown() {
                let finding = self.ignores(&key, "puts its own value in its place");
                node.release_findings
                    .push((field.releases, finding.field(field.path).help(field.help)));
            }
        }
    }

    /// Takes these keys out of the node's documents where they are false, zero or empty, which the
    /// installer cannot tell from unset. Each comes with its advice.
    pub fn skip_zeros(&self, node: &mut Node, keys: &[(&str, &str)]) {
        for &(name, help) in keys {
            let has_flag = has_flag(node, name);
            for document in &mut node.documents {
                let entry = users_entry(std::slice::from_ref(document), name);
                let Some(Entry { key, value, .. }) =
                    entry.filter(|it| is_literal_zero(&it.value)).cloned()
                else {
                    continue;
                };
                if let Body::Tree(tree) = &mut document.body {
                    *tree = except(tree, |entry| entry.key == key);
                }
                let zero = value.span.source();
                let message = format!(
                    "`{key}: {zero}` has no effect: {} takes it for unset, so the node keeps the default",
                    self.name
                );
                let finding = IGNORED_BY_INSTALLER.at(key.span(), message).field(name).help(help);
                node.findings.extend((!has_flag).then_some(finding));
            }
        }
    }
}

/// The last entry that the user wrote for a field.
pub fn users_entry<'a>(documents: &'a [Document], path: &str) -> Option<&'a Entry> {
    documents.iter().rev().find_map(|document| {
        let Body::Tree(tree) = &document.body else { return None };
        let child = |map: &'a Value, name: &str| {
            let is_it = |key: &str| {
                key == name || document.reader.ignores_case && key.eq_ignore_ascii_case(name)
            };
            map.entries().iter().rfind(|entry| is_it(&entry.key))
        };
        let mut names = path.split('.');
        let first = child(tree, names.next()?)?;
        names
            .try_fold(first, |entry, name| child(&entry.value, name))
            .filter(|it| it.key.span().is_users())
    })
}

/// Whether a flag sets the field, so that no file's value counts.
fn has_flag(node: &Node, path: &str) -> bool {
    let sets_it =
        |flag: &&FlagSpec| flag.eventual_field().is_some_and(|field| field.path() == path);
    FlagSpec::all().iter().filter(sets_it).any(|flag| node.flag_value(flag).is_some())
}

fn is_same(one: &Value, other: &Value) -> bool {
    // One socket has several spellings.
    let plain = |value: &Value| {
        Some(value.scalar_text()?.replace("unix://", "").replace("/var/run/", "/run/"))
    };
    let is_in_other =
        |entry: &Entry| other.get(&entry.key).is_some_and(|it| is_same(&entry.value, it));
    plain(one) == plain(other)
        && (one.items().len(), one.entries().len()) == (other.items().len(), other.entries().len())
        && one.items().iter().zip(other.items()).all(|(one, other)| is_same(one, other))
        && one.entries().iter().all(is_in_other)
}

fn is_literal_zero(value: &Value) -> bool {
    match &value.data {
        Data::String(text) => ["", "0", "0s", "0m", "0h"].contains(&text.as_str()),
        Data::List(items) => items.is_empty(),
        Data::Map(entries) => entries.is_empty(),
        data => matches!(data, Data::Bool(false) | Data::Int(0)),
    }
}
