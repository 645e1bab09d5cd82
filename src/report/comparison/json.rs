//! The result of `diff` as one versioned JSON document.

use std::io::{self, Write};

use serde_json::{Value, json};

use crate::analysis::diff::{
    Change, Changes, Group, Nodes, Spread, Unread, Variant, VersionChange,
};
use crate::analysis::setting::SourceLine;
use crate::finding::{Failure, Severity};
use crate::lint::Omissions;
use crate::report::json::omissions;
use crate::report::{presentable, write_json};

pub fn changes(
    changes: &Changes,
    omitted: &Omissions,
    failures: &[Failure],
    out: &mut dyn Write,
) -> io::Result<()> {
    let change = |change: &Change| {
        let Change { path, old, new, consequence, .. } = change;
        let consequence = consequence.as_ref().map(|consequence| &consequence.text);
        let object = json!({"field": path.to_string(), "old": old.masked(path),
            "new": new.masked(path), "consequence": consequence});
        with_nodes(object, &change.nodes, change.source.as_ref())
    };
    let unknown = |change: &Change| {
        let side = match (&change.old.meaning, &change.new.meaning) {
            (None, None) => "both",
            (None, _) => "old",
            _ => "new",
        };
        let object = json!({"field": change.path.to_string(), "side": side, "changed": change.has_new_input});
        with_nodes(object, &change.nodes, change.source.as_ref())
    };
    let unread = |unread: &Unread| with_nodes(json!({}), &unread.nodes, Some(&unread.source));
    let version = |change: &VersionChange| {
        let object = json!({"old": change.old.to_string(), "new": change.new.to_string()});
        with_nodes(object, &change.nodes, change.source.as_ref())
    };
    let findings = |severity| {
        Value::from_iter(presentable(changes.findings_of(severity)).into_iter().map(|finding| {
            let object = json!({"rule": finding.rule.name, "message": finding.message});
            let nodes = Nodes { names: finding.nodes, environments: finding.environments };
            with_nodes(object, &nodes, Some(&SourceLine::at(&finding.span)))
        }))
    };
    let document = json!({
        "version": 1,
        "added": changes.added.names,
        "removed": changes.removed.names,
        "changes": changes.changes.iter().map(change).collect::<Value>(),
        "kubernetes": changes.versions.iter().map(version).collect::<Value>(),
        "unknown": changes.unknown.iter().map(unknown).collect::<Value>(),
        "unread": changes.unread.iter().map(unread).collect::<Value>(),
        "partial": changes.partial,
        "version_assumed": changes.version_assumed,
        "errors": findings(Severity::Error),
        "warnings": findings(Severity::Warning),
        "unchecked": omitted.unchecked,
        "summary": omissions(omitted),
        "failures": failures,
    });
    write_json(out, &document)
}

pub fn spread(
    spread: &Spread,
    omitted: &Omissions,
    failures: &[Failure],
    out: &mut dyn Write,
) -> io::Result<()> {
    let names = |group: &Group| Value::from_iter(spread.names_in(group).cloned());
    let fields = spread.settings.iter().map(|setting| {
        let variant = |variant: &Variant| {
            let lines = variant.sources.iter().map(|source| with_source(json!({}), Some(source)));
            let lines: Value = lines.collect();
            json!({"value": variant.value, "nodes": names(&variant.nodes), "lines": lines})
        };
        let values: Value = setting.variants.iter().map(variant).collect();
        json!({"field": setting.path.to_string(), "values": values, "unknown": names(&setting.unknown)})
    });
    let versions = spread
        .versions
        .iter()
        .map(|version| json!({"value": version.value, "nodes": names(&version.nodes)}));
    let document = json!({
        "version": 1,
        "nodes": Vec::from_iter(spread.nodes()),
        "fields": fields.collect::<Value>(),
        "kubernetes": versions.collect::<Value>(),
        "unknown": spread.unknown.iter().map(ToString::to_string).collect::<Value>(),
        "unchecked": omitted.unchecked,
        "summary": omissions(omitted),
        "failures": failures,
    });
    write_json(out, &document)
}

fn with_nodes(mut object: Value, nodes: &Nodes, source: Option<&SourceLine>) -> Value {
    object["nodes"] = json!(nodes.names);
    object["environments"] = json!(nodes.environments);
    with_source(object, source)
}

fn with_source(mut object: Value, source: Option<&SourceLine>) -> Value {
    object["file"] = json!(source.map(|source| &source.file));
    object["line"] = json!(source.map(|source| source.line));
    object
}
