//! The blocks of a cluster and a group, merged into what the kubelet is given.

use foldhash::HashSet;

use super::block::Block;
use super::schema::{Becomes, KopsField, Type};
use crate::finding::{Finding, Severity};
use crate::kubelet::catalog::Field;
use crate::kubelet::delimiter::LIST_DELIMITER;
use crate::kubelet::{Arg, Assignment, Document, Node};
use crate::sources::installer::{joined, split_at_spaces};
use crate::syntax::{Data, Entry, Text, Value};
use crate::values::{Version, go};

/// From this release kops writes a config file, where the ones before it pass flags.
const FIRST_WITHOUT_FLAGS: Version = Version(36);
/// The oldest Kubernetes that such a kops installs.
const OLDEST_WITHOUT_FLAGS: Version = Version(31);

struct Merged {
    field: &'static KopsField,
    entry: Entry,
    level: u8,
}

/// Gives a node the settings of `blocks`, weakest first.
pub(super) fn apply(node: &mut Node, blocks: &[&Block], version: Version) {
    let mut assignments = Vec::new();
    for Merged { field, entry: Entry { key, value, .. }, level } in merge(blocks) {
        match field.becomes {
            Becomes::Flag(flag) => {
                let items = value.items().iter().filter_map(Value::scalar_text);
                let text = value.scalar_text().unwrap_or_else(|| joined(items, &value.span));
                if (OLDEST_WITHOUT_FLAGS..FIRST_WITHOUT_FLAGS).contains(&version) {
                    node.findings.extend(space_after_comma(&key, &text));
                }
                node.args.push(Arg::Named { name: Text::meaning(flag, key.span()), value: text });
            }
            Becomes::Setting(field) => {
                let value = if field == Field::FeatureGates { as_booleans(&value) } else { value };
                assignments.push(Assignment { field, key, value, specificity: level });
            }
            Becomes::Nothing => {}
        }
    }
    if version < OLDEST_WITHOUT_FLAGS {
        node.args = split_at_spaces(std::mem::take(&mut node.args));
    }
    node.documents.push(Document::assignments(assignments));
}

/// Maps combine by key and taints are united. Anything else is replaced.
fn merge(blocks: &[&Block]) -> Vec<Merged> {
    let mut merged: Vec<Merged> = Vec::new();
    for (block, level) in blocks.iter().zip(0..) {
        for (field, entry) in &block.settings {
            let at = merged.iter().position(|below| below.field.name == field.name);
            let below = at.map(|at| merged.remove(at).entry.value);
            let layers = || below.iter().chain([&entry.value]);
            let mut entry = entry.clone();
            if field.kind == Type::Map {
                let pairs = layers().flat_map(|map| match map.as_text() {
                    Some(hole) => vec![Entry::new(hole.clone(), map.clone())],
                    None => map.entries().to_vec(),
                });
                entry.value.data =
                    Data::Map(last_of_each(pairs.collect(), |pair| pair.key.to_string()).into());
            } else if field.name == "taints" {
                let taints = layers().flat_map(|list| match list.as_text() {
                    Some(_) => vec![list.clone()],
                    None => list.items().to_vec(),
                });
                let text = |taint: &Value| taint.as_text().map(Text::to_string).unwrap_or_default();
                entry.value.data = Data::List(last_of_each(taints.collect(), text).into());
            }
            merged.push(Merged { field, entry, level });
        }
    }
    merged
}

fn last_of_each<T>(mut all: Vec<T>, key: impl Fn(&T) -> String) -> Vec<T> {
    let mut seen = HashSet::default();
    all.reverse();
    all.retain(|one| seen.insert(key(one)));
    all.reverse();
    all
}

/// The values stand in for the user's strings, so that no fix writes a bare boolean there.
fn as_booleans(gates: &Value) -> Value {
    let convert = |entry: &Entry| {
        let on = entry.value.as_text().and_then(|text| go::parse_bool(text.trim()));
        let data = on.map_or_else(|| entry.value.data.clone(), Data::Bool);
        Entry::new(entry.key.clone(), Value::derived(data, &entry.value.span))
    };
    Value { data: Data::Map(gates.entries().iter().map(convert).collect()), ..gates.clone() }
}

fn space_after_comma(key: &Text, value: &Text) -> Option<Finding> {
    let at = value.find(", ").filter(|_| key.starts_with("eviction"))?;
    let message = format!(
        "kops before {FIRST_WITHOUT_FLAGS} passes `{key}` as a flag, which this space ends, so the kubelet exits"
    );
    let finding = LIST_DELIMITER.at(value.span_of(at..at + 2), message).severity(Severity::Warning);
    Some(finding.field(key.as_str()).help("separate the items with commas alone"))
}
