//! The causes that `why` found, for a person and as JSON.

use std::io::{self, Write};

use miette::MietteDiagnostic;
use serde::Serialize;

use super::human::{HEADLINE_INDENT, draw, fitted, handler, write_note};
use super::view::clip;
use super::{Style, counted, presentable, write_json};
use crate::analysis::why::Cause;
use crate::analysis::why::log::LastStart;
use crate::finding::{Failure, Finding};

/// What a log and the user's files say together.
pub struct Answer {
    /// The log's name.
    pub log: String,
    pub start: LastStart,
    pub causes: Vec<Cause>,
    /// The node's errors that the log does not show.
    pub other_errors: Vec<Finding>,
    pub failures: Vec<Failure>,
}

#[derive(Serialize)]
struct Document<'a> {
    version: u32,
    failures: &'a [Failure],
    causes: Vec<Shown>,
}

#[derive(Serialize)]
struct Shown {
    log_line: usize,
    log_text: String,
    rule: Option<&'static str>,
    field: Option<String>,
    message: String,
    help: String,
    file: Option<String>,
    line: Option<usize>,
}

fn clipped(text: &str) -> String {
    let mut text = text.to_owned();
    clip(&mut text);
    text
}

/// The cause's finding, masked. The log has shown it to be an error, whatever `check` could tell.
fn finding_of(cause: &Cause) -> Option<Finding> {
    let mut finding = presentable(&cause.finding).pop()?;
    finding.help.get_or_insert_with(|| clipped(&cause.help));
    Some(finding.severity(crate::finding::Severity::Error))
}

pub fn json(causes: &[Cause], failures: &[Failure], out: &mut dyn Write) -> io::Result<()> {
    let show = |cause: &Cause| {
        let line = cause.lines.last()?;
        let of_log = Shown {
            log_line: line.number,
            log_text: clipped(&line.text),
            rule: cause.rule.map(|rule| rule.name),
            field: cause.field.as_deref().map(clipped),
            message: clipped(&cause.message),
            help: clipped(&cause.help),
            file: None,
            line: None,
        };
        let Some(finding) = finding_of(cause) else { return Some(of_log) };
        Some(Shown {
            rule: Some(finding.rule.name),
            field: finding.field.or(of_log.field),
            message: finding.message,
            help: finding.help?,
            file: Some(finding.span.file.name.clone()),
            line: Some(finding.span.line()),
            ..of_log
        })
    };
    write_json(
        out,
        &Document { version: 1, failures, causes: causes.iter().filter_map(show).collect() },
    )
}

pub fn human(answer: &Answer, style: Style, out: &mut dyn Write) -> io::Result<()> {
    let handler = handler(style);
    let mut cited = 0;
    for cause in &answer.causes {
        for line in cause.lines.iter().filter(|line| line.number != cited) {
            let text = format!("{}:{}: {}", answer.log, line.number, clipped(&line.text));
            writeln!(out, "{}\n", fitted(&text, HEADLINE_INDENT).join("\n    "))?;
        }
        cited = cause.lines.last().map_or(0, |line| line.number);
        let drawn = match finding_of(cause) {
            Some(finding) => draw(&finding, &handler),
            None => draw_unplaced(cause, &handler),
        };
        out.write_all(drawn.map_err(io::Error::other)?.as_bytes())?;
    }
    let summary = summary(answer);
    summary.iter().flat_map(|line| fitted(line, 0)).try_for_each(|line| writeln!(out, "{line}"))
}

fn draw_unplaced(
    cause: &Cause,
    handler: &miette::GraphicalReportHandler,
) -> Result<String, std::fmt::Error> {
    let label = match cause.rule {
        Some(rule) => format!("error[{}]", rule.name),
        None if cause.is_unknown => "unknown".into(),
        None => "error".into(),
    };
    let headline = fitted(&format!("{label}: {}", clipped(&cause.message)), HEADLINE_INDENT);
    let mut text = String::new();
    handler.render_report(&mut text, &MietteDiagnostic::new(headline.join("\n")))?;
    write_note(&mut text, "help:", &clipped(&cause.help))?;
    Ok(text + "\n")
}

fn summary(Answer { start, causes, other_errors, .. }: &Answer) -> Vec<String> {
    let release = start.release.map(|release| format!(" {release}")).unwrap_or_default();
    let host = start.host.as_ref().map(|host| format!(" on {host}")).unwrap_or_default();
    let found = match causes.len() {
        0 => "No cause".into(),
        _ if causes[0].is_unknown => "No known cause".into(),
        count => counted(count, "cause"),
    };
    let first_line = start.first_line.max(1);
    let mut lines = vec![format!(
        "{found} in the last start of kubelet{release}{host}, from line {first_line}."
    )];
    if causes.is_empty() && start.is_stopped {
        lines.push("It was told to stop, and the log shows no start after that.".into());
    } else if let Some(line) = start.earlier_failure.filter(|_| causes.is_empty() && !start.is_up) {
        lines.push(format!(
            "The log ends before it is up, and the start before it failed at line {line}: take the log again."
        ));
    }
    if let Some(first) = other_errors.first() {
        lines.push(format!(
            "The files have {} that the log does not show, as at {}:{}; `kubelet-lint check` lists them.",
            counted(other_errors.len(), "error"),
            first.span.file.name,
            first.span.line()
        ));
    }
    lines
}
