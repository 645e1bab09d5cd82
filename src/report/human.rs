//! Findings with their source, for a person.

use std::fmt::{self, Display, Write as _};
use std::io::{self, Write};

use miette::{Diagnostic, GraphicalReportHandler, GraphicalTheme, LabeledSpan, SourceCode};

use super::excerpt::Excerpt;
use super::layout::{terminal_width, wrapped};
use super::view::{self, View};
use super::{Style, printable, summary};
use crate::finding::{Finding, Severity};
use crate::lint::is_omission;
use crate::parallel;

/// Prose is no wider than this, whatever the terminal.
const WIDTH: usize = 80;
/// How many of the things that were not judged get a line.
const MOST_NOT_JUDGED: usize = 20;
pub(super) const HEADLINE_INDENT: usize = 4;
const NOTE_INDENT: usize = 8;
/// How many findings are drawn, and held in memory, at a time.
const BATCH: usize = 1024;
/// Room for most findings, so that their text need not move as it grows.
const USUAL_BYTES: usize = 1024;

pub(super) fn handler(style: Style) -> GraphicalReportHandler {
    let mut theme = GraphicalTheme::unicode_nocolor();
    if style.color {
        theme.styles = miette::ThemeStyles::ansi();
    }
    // miette would break a line at any hyphen, in the middle of a flag.
    GraphicalReportHandler::new_themed(theme).with_wrap_lines(false)
}

pub fn write(view: &View, style: Style, out: &mut dyn Write) -> io::Result<()> {
    let handler = handler(style);
    for batch in view.findings.chunks(BATCH) {
        for text in parallel::map(batch, |finding| draw(finding, &handler)) {
            out.write_all(text.map_err(io::Error::other)?.as_bytes())?;
        }
    }
    let mut summary = summary::lines(view.report, view.omission());
    if view.least == Severity::Warning {
        let infos = view.unlisted.iter().copied();
        let (mut not_judged, advice): (Vec<_>, Vec<_>) =
            infos.partition(|one: &&Finding| is_omission(one));
        let unlisted = advice.len() + not_judged.len().saturating_sub(MOST_NOT_JUDGED);
        not_judged.truncate(MOST_NOT_JUDGED);
        write_not_judged(&view::present(&not_judged), out)?;
        let hint =
            format!("--min-severity info lists {}.", summary::counted(unlisted, "more info"));
        summary.splice(1.min(summary.len())..1.min(summary.len()), (unlisted > 0).then_some(hint));
    }
    let width = terminal_width().unwrap_or(usize::MAX);
    summary.iter().flat_map(|line| wrapped(line, width)).try_for_each(|it| writeln!(out, "{it}"))
}

/// A line for each.
fn write_not_judged(findings: &[Finding], out: &mut dyn Write) -> io::Result<()> {
    for Finding { span, message, .. } in findings {
        let line = format!("{}:{}: {message}", span.file.name, span.line());
        writeln!(out, "{}", fitted(&line, HEADLINE_INDENT).join("\n    "))?;
    }
    if findings.is_empty() { Ok(()) } else { writeln!(out) }
}

pub(super) fn draw(
    finding: &Finding,
    handler: &GraphicalReportHandler,
) -> Result<String, fmt::Error> {
    let drawing = Drawing { finding, excerpt: Excerpt::of(finding) };
    let (mut drawn, mut text) =
        (String::with_capacity(USUAL_BYTES), String::with_capacity(USUAL_BYTES));
    handler.render_report(&mut drawn, &drawing)?;
    text.extend(drawn.lines().flat_map(|line| [line.trim_end(), "\n"]));
    for (name, note) in notes(finding) {
        write_note(&mut text, name, &note)?;
    }
    Ok(text + "\n")
}

pub(super) fn write_note(text: &mut String, name: &str, note: &str) -> fmt::Result {
    for (index, line) in note.lines().flat_map(|line| fitted(line, NOTE_INDENT)).enumerate() {
        let heading = if index == 0 { name } else { "" };
        writeln!(text, "{heading:>7} {line}")?;
    }
    Ok(())
}

fn notes(finding: &Finding) -> impl Iterator<Item = (&'static str, String)> {
    let fix = finding.fix.as_ref().filter(|_| finding.span.file.path().is_some()).map(|fix| {
        let options = if fix.safe { "--fix" } else { "--fix --unsafe-fixes" };
        format!("{} (`{options}`)", fix.message)
    });
    let notes = [("help:", finding.help.clone()), ("nodes:", view::nodes(finding)), ("fix:", fix)];
    notes.into_iter().filter_map(|(name, note)| Some((name, note?)))
}

/// Printable lines that fit beside a lead of `indent` columns.
pub(super) fn fitted(text: &str, indent: usize) -> Vec<String> {
    let width = terminal_width().map_or(WIDTH, |width| width.min(WIDTH)) - indent;
    // A line that the break starts must be no command either.
    wrapped(&printable(text), width).iter().map(|line| printable(line).into()).collect()
}

struct Drawing<'a> {
    finding: &'a Finding,
    excerpt: Excerpt,
}

impl Display for Drawing<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (severity, rule) = (self.finding.severity.name(), self.finding.rule.name);
        let headline = format!("{severity}[{rule}]: {}", view::headline(self.finding));
        formatter.write_str(&fitted(&headline, HEADLINE_INDENT).join("\n"))
    }
}

impl fmt::Debug for Drawing<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.finding.fmt(formatter)
    }
}

impl std::error::Error for Drawing<'_> {}

impl Diagnostic for Drawing<'_> {
    fn severity(&self) -> Option<miette::Severity> {
        Some(match self.finding.severity {
            Severity::Error => miette::Severity::Error,
            Severity::Warning => miette::Severity::Warning,
            Severity::Info => miette::Severity::Advice,
        })
    }

    fn source_code(&self) -> Option<&dyn SourceCode> {
        Some(&self.excerpt)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        Some(Box::new(self.excerpt.labels.iter().cloned()))
    }
}
