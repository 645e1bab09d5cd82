//! A report as every format shows it: within limits, and without secrets.

use std::cmp::Reverse;

use foldhash::HashSet;

use super::Format;
use crate::finding::{Finding, Severity};
use crate::lint::Report;
use crate::syntax::{HOLE, Nesting, Span};
use crate::{parallel, sort};

/// How many findings of one file are shown to a person, and to a program.
const LIMIT_FOR_PEOPLE: usize = 100;
const LIMIT_FOR_PROGRAMS: usize = 1000;
/// GitHub refuses a run with more.
const MAX_SARIF_RESULTS: usize = 25_000;
const MAX_MESSAGE_BYTES: usize = 1000;
const MAX_RELATED: usize = 20;
const MAX_NODES_NAMED: usize = 5;

pub struct View<'a> {
    pub report: &'a Report,
    pub findings: Vec<Finding>,
    /// The least severity that is listed.
    pub least: Severity,
    /// Those below it.
    pub unlisted: Vec<&'a Finding>,
    /// How many findings are past a limit.
    pub omitted: usize,
    /// The limit for the whole run, if it was passed.
    cut_at: Option<usize>,
}

impl<'a> View<'a> {
    /// Of a file or a run with more findings than the format shows, the most severe are kept.
    pub fn of(report: &'a Report, least: Severity, format: Format) -> Self {
        let per_file = if format == Format::Human { LIMIT_FOR_PEOPLE } else { LIMIT_FOR_PROGRAMS };
        let in_all = if format == Format::Sarif { MAX_SARIF_RESULTS } else { usize::MAX };
        let (mut listed, mut unlisted) = (Vec::new(), Vec::new());
        for of_line in report.findings.chunk_by(is_on_one_line) {
            // Who edits a line for one removed flag should hear of the next one on it.
            let severe = of_line
                .iter()
                .filter(|finding| format == Format::Human && finding.severity >= least);
            let rules: HashSet<_> = severe.map(|finding| finding.rule.name).collect();
            for finding in of_line {
                let is_akin = least == Severity::Warning && rules.contains(finding.rule.name);
                if finding.severity >= least || is_akin { &mut listed } else { &mut unlisted }
                    .push(finding);
            }
        }
        let by_file = listed.chunk_by(|one, next| one.span.file.name == next.span.file.name);
        let findings: Vec<_> =
            by_file.flat_map(|of_file| most_severe(of_file.iter().copied(), per_file)).collect();
        let cut_at = (findings.len() > in_all).then_some(in_all);
        let findings = present(&most_severe(findings, in_all));
        Self { report, least, unlisted, omitted: listed.len() - findings.len(), cut_at, findings }
    }

    /// A sentence on what is not shown, if anything.
    pub fn omission(&self) -> Option<String> {
        let limit = match self.cut_at {
            Some(limit) => format!("of {limit} results; the most severe were kept"),
            None => "for one file".into(),
        };
        (self.omitted > 0).then(|| format!("{} not shown: past the limit {limit}.", self.omitted))
    }
}

fn is_on_one_line(one: &Finding, next: &Finding) -> bool {
    one.span.file.name == next.span.file.name && one.span.line() == next.span.line()
}

/// In their own order.
fn most_severe<'a>(all: impl IntoIterator<Item = &'a Finding>, limit: usize) -> Vec<&'a Finding> {
    let mut chosen: Vec<_> = all.into_iter().enumerate().collect();
    if chosen.len() > limit {
        sort::by_key(&mut chosen, |(_, finding)| Reverse(finding.severity));
        chosen.truncate(limit);
        sort::by_key(&mut chosen, |(index, _)| *index);
    }
    chosen.into_iter().map(|(_, finding)| finding).collect()
}

/// The findings with their texts masked and clipped.
pub fn present(findings: &[&Finding]) -> Vec<Finding> {
    let present = |&finding: &&Finding| {
        let mut finding = finding.clone();
        finding.related.truncate(MAX_RELATED);
        super::sensitive::withhold(&mut finding);
        super::secrets::hide_in(&mut finding);
        super::lookalikes::name_in(&mut finding);
        let optional = [&mut finding.help, &mut finding.label, &mut finding.field];
        optional.into_iter().flatten().for_each(clip);
        add_inner_line(&mut finding.message, &finding.span);
        finding
            .related
            .iter_mut()
            .for_each(|related| add_inner_line(&mut related.message, &related.span));
        finding
    };
    parallel::filter_map(findings, |finding| Some(present(finding)))
}

/// A position can only point at a blob, so the message gives the line inside it.
fn add_inner_line(message: &mut String, span: &Span) {
    clip(message);
    if let Nesting::Encoded(line) = span.nesting {
        message.push_str(&format!(" (line {line} of the encoded content)"));
    }
}

/// Shows a template's holes, and drops the middle, which is where a message quotes an overlong value.
pub(super) fn clip(text: &mut String) {
    if text.contains(HOLE) {
        *text = text.replace(HOLE, "…");
    }
    if text.len() > MAX_MESSAGE_BYTES {
        let start = text.floor_char_boundary(MAX_MESSAGE_BYTES / 2);
        let end = text.ceil_char_boundary(text.len() - MAX_MESSAGE_BYTES / 2);
        text.replace_range(start..end, "…");
    }
}

/// The message, for the formats that have no place of its own for an upgrade's release.
pub fn headline(finding: &Finding) -> String {
    match finding.since.filter(|release| !finding.names_release(*release)) {
        Some(release) => format!("from {release}: {}", finding.message),
        None => finding.message.clone(),
    }
}

/// The nodes that a finding holds for, with their environments. A file's name is none.
pub fn nodes(finding: &Finding) -> Option<String> {
    let nodes = match finding.nodes.as_slice() {
        [] => None,
        [only] if only == "<args>" || *only == finding.span.file.name => None,
        names => Some(some_of(names)),
    };
    match (nodes, &finding.environments[..]) {
        (nodes, []) => nodes,
        (nodes, names) => {
            Some(format!("{} in {}", nodes.as_deref().unwrap_or("those"), some_of(names)))
        }
    }
}

pub fn some_of(names: &[String]) -> String {
    some_among(names.iter(), names.len())
}

/// The first of `count` names, and how many more there are.
pub fn some_among<'a>(names: impl Iterator<Item = &'a String>, count: usize) -> String {
    let named = Vec::from_iter(names.take(MAX_NODES_NAMED).map(String::as_str)).join(", ");
    match count.saturating_sub(MAX_NODES_NAMED) {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}

/// As `file:line:column`.
pub fn location(span: &Span) -> String {
    let start = span.start();
    format!("{}:{}:{}", span.file.name, start.line, start.column)
}

/// Everything about a finding, for the formats that have just one text for it.
pub fn in_full(finding: &Finding) -> Vec<String> {
    let mut lines = vec![headline(finding)];
    let related = finding.related.iter();
    lines
        .extend(related.map(|related| format!("{}: {}", location(&related.span), related.message)));
    if let Some(help) = &finding.help {
        lines.extend(format!("help: {help}").lines().map(String::from));
    }
    lines.extend(nodes(finding).map(|names| format!("nodes: {names}")));
    lines
}
