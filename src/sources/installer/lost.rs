//! The user's settings that an installer overwrites or skips without a word.

use super::IGNORED_BY_INSTALLER;
use super::apply::os_of;
use super::object::{except, nested};
use super::table::{Installer, Overwrite, Row};
use super::values::as_list;
use crate::finding::Finding;
use crate::kubelet::catalog::{Field, FlagSpec};
use crate::kubelet::{Body, Document, Node};
use crate::syntax::{Data, Entry, Text, Value, document};

impl Installer {
    /// What it does once it has merged the user's settings. Call it after the flags have been added,
    /// which would make a value in the file moot.
    pub fn finish(&self, node: &mut Node) {
        let os = os_of(node);
        for row in self.skips_zeros.iter().filter(|row| row.is_for(os)) {
            self.skip_zero(node, row.fact);
        }
        self.overwrites
            .iter()
            .filter(|row| row.is_for(os))
            .for_each(|row| self.overwrite(node, row));
    }

    /// Lays the installer's value over that of the node's documents, and reports what is lost.
    pub fn overwrite(&self, node: &mut Node, row: &Row<Overwrite<&str>>) {
        let Overwrite { field, value: own, is_computed, help } = row.fact;
        let entry = users_entry(&node.documents, field).filter(|entry| !entry.value.is_null());
        let Some(Entry { key, value, .. }) = entry.cloned() else { return };
        let usual = document::first(&Text::supplied(self.name, own));
        let is_usual =
            !value.is_unknown() && usual.is_ok_and(|usual| is_same(&usual.value, &value));
        if has_flag(node, field) || is_usual {
            return;
        }
        let layer = |value| self.supplies(&nested(field, value));
        let own = if is_computed { self.computes(&[field]) } else { layer(own) };
        node.documents.extend([layer("null"), own].map(|layer| layer.only_in(row.releases)));
        if !value.is_unknown() {
            let finding = self.ignores(&key, "puts its own value in its place");
            node.release_findings.push((row.releases, finding.field(field.path()).help(help)));
        }
    }

    /// Takes a field out of the node's documents where it is false, zero or empty.
    fn skip_zero(&self, node: &mut Node, (field, help): (Field, &str)) {
        let has_flag = has_flag(node, field);
        let is_zero = |value: &Value| match value.as_text() {
            Some(text) => ["", "0", "0s", "0m", "0h"].contains(&text.as_str()),
            None => !value.is_null() && value.is_truthy() == Some(false),
        };
        for document in &mut node.documents {
            let entry = users_entry(std::slice::from_ref(document), field);
            let zero = entry.filter(|entry| is_zero(&entry.value));
            let Some(Entry { key, value, .. }) = zero.cloned() else { continue };
            if let Body::Tree(tree) = &mut document.body {
                *tree = except(tree, |entry| entry.key == key);
            }
            let message = format!(
                "`{key}: {}` has no effect: {} takes it for unset, so the node keeps the default",
                value.span.source(),
                self.name
            );
            let finding =
                IGNORED_BY_INSTALLER.at(key.span(), message).field(field.path()).help(help);
            node.findings.extend((!has_flag).then_some(finding));
        }
    }

    /// A warning for a value that a different one replaces. Maps merge, so only their common keys count.
    pub fn replaces(&self, lost: &Entry, winner: &Entry) -> Option<Finding> {
        if lost.value.entries().is_empty() {
            return self.replaces_whole(lost, winner);
        }
        lost.value
            .entries()
            .iter()
            .find_map(|entry| self.replaces(entry, winner.value.entry(&entry.key)?))
    }

    /// The same, where a map replaces a map.
    pub fn replaces_whole(&self, lost: &Entry, winner: &Entry) -> Option<Finding> {
        let message = format!(
            "this `{}` has no effect: {} puts another value in its place",
            lost.key, self.name
        );
        let finding = IGNORED_BY_INSTALLER
            .about(&lost.key, message)
            .related(winner.key.span(), "this one wins");
        let is_lost = !winner.value.is_null() && !is_kept(&lost.value, &winner.value);
        is_lost.then(|| finding.help("keep the setting in one place"))
    }
}

/// Whether all of a value may be in the winner that takes its place. One item counts as a list of one.
pub fn is_kept(value: &Value, winner: &Value) -> bool {
    // One socket has several spellings.
    let plain = |value: &Value| {
        Some(value.scalar_text()?.replace("unix://", "").replace("/var/run/", "/run/"))
    };
    let is_in_winner = |Entry { key, value, .. }: &Entry| {
        key.has_hole() || winner.get(key).is_some_and(|other| is_kept(value, other))
    };
    let lists = [value, winner].map(as_list);
    let [items, others] = lists.each_ref().map(Value::items);
    match (&value.data, &winner.data) {
        _ if items.iter().chain(others).any(Value::is_unknown) => true,
        (Data::List(_), _) | (_, Data::List(_)) => {
            items.len() == others.len() && items.iter().zip(others).all(|(a, b)| is_kept(a, b))
        }
        _ => plain(value) == plain(winner) && value.entries().iter().all(is_in_winner),
    }
}

/// Whether two values may say the same.
pub fn is_same(one: &Value, other: &Value) -> bool {
    is_kept(one, other) && is_kept(other, one)
}

/// The last entry that the user wrote for a field.
pub fn users_entry<'a>(documents: &'a [Document], field: Field) -> Option<&'a Entry> {
    documents.iter().rev().find_map(|document| {
        let Body::Tree(tree) = &document.body else { return None };
        let child = |map: &'a Value, name: &str| {
            let is_it = |key: &str| {
                key == name || document.reader.ignores_case && key.eq_ignore_ascii_case(name)
            };
            map.entries().iter().rfind(|entry| is_it(&entry.key))
        };
        let mut names = field.path().split('.');
        let first = child(tree, names.next()?)?;
        names
            .try_fold(first, |entry, name| child(&entry.value, name))
            .filter(|entry| entry.key.span().is_users())
    })
}

/// Whether a flag sets the field, so that no file's value counts.
fn has_flag(node: &Node, field: Field) -> bool {
    let sets_it = |flag: &&FlagSpec| flag.eventual_field() == Some(field);
    FlagSpec::all().iter().filter(sets_it).any(|flag| node.flag_value(flag).is_some())
}
