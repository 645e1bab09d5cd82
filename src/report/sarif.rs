//! SARIF 2.1.0, with the properties that GitHub's code scanning reads.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::repository::name_from_top;
use super::view::{View, headline, nodes};
use super::{printable, write_json};
use crate::finding::{Finding, Fix, Rule, Severity};
use crate::project::{self, fingerprints};
use crate::sort;
use crate::syntax::Span;

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const ESCAPED_IN_PATH: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub fn write(view: &View, out: &mut dyn Write) -> io::Result<()> {
    let rules = project::rules();
    let mut results: Vec<_> =
        view.findings.iter().zip(fingerprints(&view.findings, name_from_top)).collect();
    sort::by_key(&mut results, |(finding, _)| Reverse(finding.severity));
    let results = results.iter().map(|(finding, fingerprint)| result(finding, fingerprint, &rules));
    let failures = &view.report.failures;
    let notifications = failures.iter().map(|failure| {
        let location = json!({"physicalLocation": {"artifactLocation": artifact(&failure.file)}});
        json!({"level": "error", "message": message(&failure.message), "locations": [location]})
    });
    let cut = view.omission().map(|text| json!({"level": "warning", "message": message(&text)}));
    let run = json!({
        "tool": {"driver": {
            "name": "kubelet-lint",
            "semanticVersion": env!("CARGO_PKG_VERSION"),
            "rules": rules.iter().copied().map(descriptor).collect::<Value>(),
        }},
        "invocations": [{
            "executionSuccessful": failures.is_empty(),
            "toolExecutionNotifications": notifications.chain(cut).collect::<Value>(),
        }],
        "columnKind": "unicodeCodePoints",
        "results": results.collect::<Value>(),
    });
    write_json(out, &json!({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}))
}

fn descriptor(rule: &Rule) -> Value {
    json!({
        "id": rule.name,
        "shortDescription": {"text": rule.summary},
        "fullDescription": {"text": rule.explanation.split("\n\n").next()},
        "help": {"text": rule.explanation, "markdown": rule.explanation},
        "defaultConfiguration": {"level": level(rule.severity)},
    })
}

fn result(finding: &Finding, fingerprint: &str, rules: &[&Rule]) -> Value {
    let help = finding.help.as_ref().map(|help| format!("help: {help}"));
    let nodes = nodes(finding).map(|names| format!("nodes: {names}"));
    let lines =
        [Some(headline(finding)), help, nodes].into_iter().flatten().map(|line| plain(&line));
    // GitHub shows a related location only if the message links to it.
    let links = (1..=finding.related.len()).zip(&finding.related).map(|(id, related)| {
        format!("[Line {}]({id}): {}", related.span.line(), plain(&related.message))
    });
    let text = lines.chain(links).collect::<Vec<_>>().join("\n");
    let related = finding.related.iter().zip(1..).map(|(related, id): (_, u32)| {
        json!({"id": id, "physicalLocation": location(&related.span), "message": message(&related.message)})
    });
    let fixes = finding.fix.iter().filter(|fix| !fix.edits.is_empty()).map(fix);
    let mut result = json!({
        "ruleId": finding.rule.name,
        "level": level(finding.severity),
        "message": {"text": text},
        "locations": [{"physicalLocation": location(&finding.span)}],
        "relatedLocations": related.collect::<Value>(),
        "fixes": fixes.collect::<Value>(),
        "partialFingerprints": {"kubeletLint/v1": fingerprint},
    });
    if let Ok(index) = rules.binary_search_by_key(&finding.rule.name, |rule| rule.name) {
        result["ruleIndex"] = index.into();
    }
    result
}

fn fix(fix: &Fix) -> Value {
    let mut files = BTreeMap::<_, Vec<_>>::new();
    for edit in &fix.edits {
        let replacement =
            json!({"deletedRegion": region(&edit.span), "insertedContent": {"text": edit.text}});
        files.entry(name_from_top(&edit.span.file)).or_default().push(replacement);
    }
    let changes = files.into_iter().map(|(file, replacements)| {
        json!({"artifactLocation": artifact(&file), "replacements": replacements})
    });
    json!({
        "description": message(&fix.message),
        "artifactChanges": changes.collect::<Value>(),
        "properties": {"safe": fix.safe},
    })
}

fn level(severity: Severity) -> &'static str {
    match severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Info => "note",
    }
}

fn message(text: &str) -> Value {
    json!({"text": plain(text)})
}

/// In a SARIF message, `{0}` is a placeholder and `[a](b)` is a link.
fn plain(text: &str) -> String {
    let text = text.lines().map(printable).collect::<Vec<_>>().join("\n");
    text.replace('{', "{{").replace('}', "}}").replace("](", "] (")
}

fn location(span: &Span) -> Value {
    json!({"artifactLocation": artifact(&name_from_top(&span.file)), "region": region(span)})
}

fn region(span: &Span) -> Value {
    let (start, end) = (span.start(), span.end());
    json!({"startLine": start.line, "startColumn": start.column, "endLine": end.line, "endColumn": end.column})
}

fn artifact(name: &str) -> Value {
    let path = utf8_percent_encode(name, ESCAPED_IN_PATH).to_string();
    let uri = match Path::new(name).is_absolute() {
        true if name.starts_with('/') => format!("file://{path}"),
        // The colon of a Windows drive.
        true => format!("file:///{}", path.replacen("%3A", ":", 1)),
        false => path,
    };
    json!({"uri": uri})
}
