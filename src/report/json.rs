//! The versioned JSON document. `docs/output.schema.json` describes it.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::{Value, json};

use super::view::View;
use super::write_json;
use crate::finding::{self, Failure, Severity};
use crate::kubelet::{Gap, Os};
use crate::lint::{Basis, NodeSummary, Omissions};
use crate::syntax::Span;

#[derive(Serialize)]
struct Document<'a> {
    version: u32,
    findings: Vec<Finding<'a>>,
    nodes: &'a [Node<'a>],
    failures: &'a [Failure],
    summary: Summary,
}

#[derive(Serialize)]
struct Finding<'a> {
    rule: &'a str,
    severity: Severity,
    message: &'a str,
    help: Option<&'a str>,
    #[serde(flatten)]
    location: Location<'a>,
    field: Option<&'a str>,
    nodes: &'a [String],
    environments: &'a [String],
    related: Vec<Related<'a>>,
    fix: Option<Fix<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    since: Option<String>,
}

#[derive(Serialize)]
struct Location<'a> {
    file: &'a str,
    line: usize,
    column: usize,
    end_line: usize,
    end_column: usize,
}

#[derive(Serialize)]
struct Related<'a> {
    #[serde(flatten)]
    location: Location<'a>,
    message: &'a str,
}

#[derive(Serialize)]
struct Fix<'a> {
    message: &'a str,
    safe: bool,
    edits: Vec<Edit<'a>>,
}

#[derive(Serialize)]
struct Edit<'a> {
    #[serde(flatten)]
    location: Location<'a>,
    text: &'a str,
}

#[derive(Serialize)]
struct Node<'a> {
    name: &'a str,
    environment: Option<&'a str>,
    kubernetes: String,
    kubernetes_patch: Option<u16>,
    version_assumed: bool,
    version_source: Option<Line<'a>>,
    os: Os,
    os_source: Option<Line<'a>>,
    partial: bool,
    partial_because: Value,
    files: Vec<&'a str>,
}

#[derive(Serialize)]
struct Line<'a> {
    file: &'a str,
    line: usize,
}

#[derive(Serialize)]
struct Summary {
    files: usize,
    nodes: usize,
    errors: usize,
    warnings: usize,
    infos: usize,
    suppressed: usize,
    #[serde(flatten)]
    omissions: Value,
    errors_elsewhere: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    omitted: Option<usize>,
}

pub fn write(view: &View, out: &mut dyn Write) -> io::Result<()> {
    let report = view.report;
    let nodes: Vec<_> = report.nodes.iter().flat_map(each_name).collect();
    let summary = Summary {
        files: report.files.len(),
        nodes: nodes.len(),
        errors: report.count(Severity::Error),
        warnings: report.count(Severity::Warning),
        infos: report.count(Severity::Info),
        suppressed: report.suppressed,
        omissions: omissions(&report.omissions()),
        errors_elsewhere: report.elsewhere.len(),
        omitted: Some(view.omitted).filter(|omitted| *omitted > 0),
    };
    let findings = view.findings.iter().map(finding).collect();
    write_json(
        out,
        &Document { version: 1, findings, nodes: &nodes, failures: &report.failures, summary },
    )
}

fn each_name(node: &NodeSummary) -> impl Iterator<Item = Node<'_>> {
    node.names.iter().map(|name| Node {
        name,
        environment: node.environment.as_deref(),
        kubernetes: node.target.version.to_string(),
        kubernetes_patch: node.target.patch,
        version_assumed: node.is_version_assumed(),
        os: node.target.os,
        partial: node.is_partial(),
        partial_because: gaps(node),
        version_source: source(&node.version_basis),
        os_source: source(&node.os_basis),
        files: node.files.iter().map(|file| file.name.as_str()).collect(),
    })
}

/// The part of `summary` that every command has.
pub(super) fn omissions(omissions: &Omissions) -> Value {
    let Omissions { unchecked, unresolved, partial } = omissions;
    json!({"unchecked": unchecked.len(), "unresolved": unresolved, "partial": partial})
}

pub(super) fn gaps(node: &NodeSummary) -> Value {
    let gap = |Gap { reason, span }: &Gap| json!({"reason": reason.wording(), "file": span.file.name, "line": span.line()});
    node.gaps.iter().map(gap).collect()
}

fn source(basis: &Basis) -> Option<Line<'_>> {
    match basis {
        Basis::Stated(span) | Basis::Near(span) if span.is_users() => {
            Some(Line { file: &span.file.name, line: span.line() })
        }
        _ => None,
    }
}

fn finding(finding: &finding::Finding) -> Finding<'_> {
    let related = finding.related.iter();
    Finding {
        rule: finding.rule.name,
        severity: finding.severity,
        message: &finding.message,
        help: finding.help.as_deref(),
        location: location(&finding.span),
        field: finding.field.as_deref(),
        nodes: &finding.nodes,
        environments: &finding.environments,
        related: related
            .map(|related| Related { location: location(&related.span), message: &related.message })
            .collect(),
        fix: finding.fix.as_ref().filter(|fix| !fix.edits.is_empty()).map(fix),
        since: finding.since.map(|release| release.to_string()),
    }
}

fn fix(fix: &finding::Fix) -> Fix<'_> {
    let edits =
        fix.edits.iter().map(|edit| Edit { location: location(&edit.span), text: &edit.text });
    Fix { message: &fix.message, safe: fix.safe, edits: edits.collect() }
}

fn location(span: &Span) -> Location<'_> {
    let (start, end) = (span.start(), span.end());
    Location {
        file: &span.file.name,
        line: start.line,
        column: start.column,
        end_line: end.line,
        end_column: end.column,
    }
}
