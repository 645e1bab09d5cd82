//! The result of `diff` in words, which the terminal's format and Markdown share.

use serde_json::Value;

use crate::analysis::diff::{
    Change, Changes, Group, Nodes, Spread, Unread, Variant, VersionChange,
};
use crate::analysis::setting::{Observed, SourceLine};
use crate::finding::{Failure, Finding, Severity};
use crate::lint::Omissions;
use crate::report::effective::inline;
use crate::report::view::{some_among, some_of};
use crate::report::{counted, not_judged, presentable};
use crate::rules::Consequence;

const MAX_VALUE_CHARS: usize = 200;
const VERSION: &str = "Kubernetes";
const UNCHECKED: &str = "Not compared, as their settings are not checked";
const UNKNOWN: &str = "unknown";

pub struct View<'a> {
    pub summary: String,
    /// The headings of a row's values.
    pub columns: &'static [&'static str],
    pub rows: Vec<Row>,
    /// The new errors, and the new warnings.
    pub faults: Vec<Note>,
    pub notes: Vec<Note>,
    /// What was not compared.
    pub last_line: Option<String>,
    pub failures: &'a [Failure],
}

pub struct Row {
    pub setting: String,
    pub values: Vec<Shown>,
    pub nodes: String,
    pub source: Option<String>,
    pub consequence: Option<Consequence>,
}

pub struct Note {
    pub heading: &'static str,
    /// They hold the user's text.
    pub texts: Vec<String>,
}

pub enum Shown {
    Value(String),
    /// Ours, in place of a value.
    Word(&'static str),
}

impl<'a> View<'a> {
    pub fn of_changes(changes: &Changes, omissions: &Omissions, failures: &'a [Failure]) -> Self {
        let edited = changes.unknown.iter().filter(|change| change.has_new_input);
        let settings = changes.changes.iter().chain(edited).map(of_change);
        let faults = |heading, severity| Note {
            heading,
            texts: presentable(changes.findings_of(severity)).into_iter().map(of_finding).collect(),
        };
        let unread = |Unread { source: at, nodes }: &Unread| {
            format!("{} (on {})", source(at), described(nodes))
        };
        let come_or_go = |heading, nodes: &Nodes| Note {
            heading,
            texts: Vec::from_iter((!nodes.names.is_empty()).then(|| described(nodes))),
        };
        let last_lines = [untouched(changes), not_judged(omissions)];
        let last_lines = Vec::from_iter(last_lines.into_iter().flatten());
        Self {
            summary: summary(changes, omissions, failures),
            columns: &["Old", "New"],
            rows: changes.versions.iter().map(of_version).chain(settings).collect(),
            faults: vec![
                faults("New errors", Severity::Error),
                faults("New warnings", Severity::Warning),
            ],
            notes: vec![
                Note {
                    heading: "Changed, but the settings that it adds are unknown",
                    texts: changes.unread.iter().map(unread).collect(),
                },
                come_or_go("Nodes added", &changes.added),
                come_or_go("Nodes removed", &changes.removed),
                listed(UNCHECKED, &omissions.unchecked),
                listed(
                    "Compared with an assumed version's defaults; set it with -k",
                    &changes.version_assumed,
                ),
            ],
            last_line: (!last_lines.is_empty()).then(|| last_lines.join("\n")),
            failures,
        }
    }

    pub fn of_spread(spread: &Spread, omissions: &Omissions, failures: &'a [Failure]) -> Self {
        let names = |group: &Group| some_among(spread.names_in(group), group.count);
        let row = |setting: String, variant: &Variant| Row {
            setting,
            values: vec![shown(&variant.value)],
            nodes: names(&variant.nodes),
            source: first_source(variant),
            consequence: None,
        };
        let versions = spread.versions.iter().filter(|_| spread.versions.len() > 1);
        let mut rows: Vec<_> = versions.map(|variant| row(VERSION.into(), variant)).collect();
        for one in &spread.settings {
            rows.extend(one.variants.iter().map(|variant| row(one.path.to_string(), variant)));
            rows.extend((one.unknown.count > 0).then(|| Row {
                values: vec![Shown::Word(UNKNOWN)],
                nodes: names(&one.unknown),
                ..row(one.path.to_string(), &Variant::default())
            }));
        }
        let nodes = counted(spread.nodes().count(), "node");
        let summary = match spread.settings.len() {
            0 if spread.unknown.is_empty() => format!("No setting differs among {nodes}"),
            0 => format!("No setting is known to differ among {nodes}"),
            count => format!("{nodes} differ in {}", counted(count, "setting")),
        };
        let unknown: Vec<_> = spread.unknown.iter().map(ToString::to_string).collect();
        Self {
            summary: concluded(summary, failures),
            columns: &["Value"],
            rows,
            faults: Vec::new(),
            notes: vec![
                listed("Not compared on every node, as the value is unknown", &unknown),
                listed(UNCHECKED, &omissions.unchecked),
            ],
            last_line: not_judged(omissions),
            failures,
        }
    }
}

fn untouched(changes: &Changes) -> Option<String> {
    let unknown = changes.unknown.iter().filter(|change| !change.has_new_input);
    let mut paths: Vec<_> = unknown.map(|change| &change.path).collect();
    paths.dedup();
    let settings = counted(paths.len(), "setting");
    (!paths.is_empty()).then(|| format!("Not compared: {settings} whose value is unknown."))
}

fn summary(changes: &Changes, omissions: &Omissions, failures: &[Failure]) -> String {
    let nodes = counted(changes.compared, "node");
    let is_certain =
        changes.unknown.is_empty() && changes.partial.is_empty() && omissions.unchecked.is_empty();
    let mut parts = vec![match changes.changes.len() {
        0 if !changes.is_empty() => format!("{nodes} compared"),
        0 if is_certain => format!("No change on {nodes}"),
        0 => format!("No known change on {nodes}"),
        count if changes.changed == changes.compared => {
            format!("{} on {nodes}", counted(count, "change"))
        }
        count => format!("{} on {} of {nodes}", counted(count, "change"), changes.changed),
    }];
    for (count, noun, rest) in [
        (changes.count_new_inputs(), "unknown value", " changed"),
        (changes.added.names.len(), "node", " added"),
        (changes.removed.names.len(), "node", " removed"),
        (changes.findings_of(Severity::Error).count(), "new error", ""),
        (changes.findings_of(Severity::Warning).count(), "new warning", ""),
    ] {
        parts.extend((count > 0).then(|| counted(count, noun) + rest));
    }
    concluded(parts.join("; "), failures)
}

fn concluded(summary: String, failures: &[Failure]) -> String {
    match failures.len() {
        0 => summary + ".",
        count => format!("{summary}; {} left this incomplete.", counted(count, "failure")),
    }
}

/// With the environments, unless the names have them already.
fn described(Nodes { names, environments }: &Nodes) -> String {
    let is_in_names = |environment: &String| {
        let ending = format!("({environment})");
        names.iter().any(|name| name.ends_with(&ending))
    };
    match environments.iter().all(is_in_names) {
        true => some_of(names),
        false => format!("{} in {}", some_of(names), some_of(environments)),
    }
}

fn of_finding(Finding { span, message, nodes, environments, .. }: Finding) -> String {
    let nodes = Some(Nodes { names: nodes, environments }).filter(|nodes| !nodes.names.is_empty());
    let nodes = nodes.map(|nodes| format!(" (on {})", described(&nodes))).unwrap_or_default();
    format!("{}: {message}{nodes}", source(&SourceLine::at(&span)))
}

fn of_version(change: &VersionChange) -> Row {
    Row {
        setting: VERSION.into(),
        values: [change.old, change.new].map(|version| Shown::Value(version.to_string())).into(),
        nodes: described(&change.nodes),
        source: change.source.as_ref().map(source),
        consequence: None,
    }
}

fn of_change(change: &Change) -> Row {
    let value = |side: &Observed, unknown| match side.meaning {
        Some(_) => shown(&side.masked(&change.path)),
        None => Shown::Word(unknown),
    };
    let removed = if change.is_removal { ", removed" } else { "" };
    Row {
        setting: change.path.to_string(),
        values: vec![value(&change.old, UNKNOWN), value(&change.new, "unknown; its input changed")],
        nodes: described(&change.nodes),
        source: change.source.as_ref().map(|at| source(at) + removed),
        consequence: change.consequence.clone(),
    }
}

fn first_source(variant: &Variant) -> Option<String> {
    let more = match variant.sources.len() {
        0 | 1 => String::new(),
        count => format!(" and {}", counted(count - 1, "other line")),
    };
    variant.sources.first().map(|first| source(first) + &more)
}

fn shown(value: &Value) -> Shown {
    let text = match value {
        Value::Null => return Shown::Word("unset"),
        Value::String(text) if !text.is_empty() => text.clone(),
        other => inline(other),
    };
    Shown::Value(match text.char_indices().nth(MAX_VALUE_CHARS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    })
}

fn source(source: &SourceLine) -> String {
    let spelling = source.spelling.as_ref().map(|name| format!(" ({name})")).unwrap_or_default();
    format!("{}:{}{spelling}", source.file, source.line)
}

fn listed(heading: &'static str, names: &[String]) -> Note {
    Note { heading, texts: Vec::from_iter((!names.is_empty()).then(|| some_of(names))) }
}
