//! The blocks of a cluster and a group, merged into what the kubelet is given.

use super::table::KOPS;
use crate::finding::{Finding, Severity};
use crate::kubelet::Node;
use crate::kubelet::catalog::Field;
use crate::kubelet::delimiter::LIST_DELIMITER;
use crate::sources::component_gates::OLDEST_ASSUMED;
use crate::sources::installer::table::Shape;
use crate::sources::installer::{
    Block, Setting, as_list, last_of_each, map_values, split_at_spaces,
};
use crate::syntax::{Data, Entry, Text, Value};
use crate::values::{Version, go};

/// From this release kops writes a config file, where the ones before it pass flags.
const FIRST_WITHOUT_FLAGS: Version = Version(36);
/// The oldest Kubernetes that such a kops installs.
const OLDEST_WITHOUT_FLAGS: Version = Version(31);

/// Gives a node the settings of `blocks`, weakest first.
pub(super) fn apply(node: &mut Node, blocks: &[&Block], version: Option<Version>) {
    let version = version.unwrap_or(OLDEST_ASSUMED);
    let mut merged = Block::default();
    for (block, specificity) in blocks.iter().zip(0..) {
        for own in &block.settings {
            merge(&mut merged, Setting { specificity, ..own.clone() });
        }
        merged.unseen = block.unseen.clone().or(merged.unseen);
    }
    for Setting { key, entry, .. } in &mut merged.settings {
        if key.becomes.field() == Some(Field::FeatureGates) {
            entry.value = map_values(&entry.value, as_boolean);
        }
        if (OLDEST_WITHOUT_FLAGS..FIRST_WITHOUT_FLAGS).contains(&version) {
            node.findings.extend(space_after_comma(entry));
        }
    }
    KOPS.apply(node, &merged);
    if version < OLDEST_WITHOUT_FLAGS {
        node.args = split_at_spaces(std::mem::take(&mut node.args));
    }
}

/// Maps combine by key and taints are united. Anything else is replaced.
fn merge(merged: &mut Block, mut setting: Setting) {
    let at = merged.settings.iter().position(|below| below.key.names == setting.key.names);
    let below = at.map(|at| merged.settings.remove(at).entry.value);
    let layers = below.into_iter().chain([setting.entry.value.clone()]);
    if setting.key.shape == Shape::Map {
        let pairs = layers.flat_map(|map| match map.is_unknown() {
            true => vec![Entry::new(Text::hole(&map.span), map.clone())],
            false => map.entries().to_vec(),
        });
        setting.entry.value.data =
            Data::Map(last_of_each(pairs, |pair| Some(pair.key.to_string())).into());
    } else if setting.entry.key == "taints" {
        let taints = layers.flat_map(|list| as_list(&list).items().to_vec());
        setting.entry.value.data =
            Data::List(last_of_each(taints, |taint| taint.as_text().map(Text::to_string)).into());
    }
    merged.settings.push(setting);
}

/// It stands in for the user's string, so that no fix writes a bare boolean there.
fn as_boolean(Entry { value, .. }: &Entry) -> Value {
    let on = value.as_text().and_then(|text| go::parse_bool(text.trim()));
    Value::derived(on.map_or_else(|| value.data.clone(), Data::Bool), &value.span)
}

fn space_after_comma(Entry { key, value, .. }: &Entry) -> Option<Finding> {
    let value = value.as_text().filter(|_| key.starts_with("eviction"))?;
    let at = value.find(", ")?;
    let message = format!(
        "kops before {FIRST_WITHOUT_FLAGS} passes `{key}` as a flag, which this space ends, so the kubelet exits"
    );
    let finding = LIST_DELIMITER.at(value.span_of(at..at + 2), message).severity(Severity::Warning);
    Some(finding.field(key.as_str()).help("separate the items with commas alone"))
}
