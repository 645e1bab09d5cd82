//! The default format: each finding with the lines at fault, and then a summary.

use std::fmt::{self, Display, Write as _};
use std::io::{self, Write};

use foldhash::HashSet;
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
const MOST_NOT_JUDGED: usize = 12;
const MOST_NOT_JUDGED_IN_FILE: usize = 3;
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
        let not_judged = not_judged(&view.unlisted);
        write_not_judged(&not_judged, out)?;
        let has_listed = !view.findings.is_empty() || !not_judged.is_empty();
        let rest = match view.unlisted.len() - not_judged.len() {
            0 => None,
            1 if !has_listed => Some("it".into()),
            _ if !has_listed => Some("them".into()),
            count => Some(format!("{count} more")),
        };
        if let (Some(totals), Some(rest)) = (summary.first_mut(), rest) {
            totals.insert_str(totals.len() - 1, &format!("; --min-severity info lists {rest}"));
        }
    }
    let width = terminal_width().unwrap_or(usize::MAX);
    summary
        .iter()
        .flat_map(|line| wrapped(line, width))
        .try_for_each(|line| writeln!(out, "{line}"))
}

/// A few of the things in each file that were not judged, none of them twice.
fn not_judged(infos: &[&Finding]) -> Vec<Finding> {
    let files = infos.chunk_by(|one, next| one.span.file.name == next.span.file.name);
    let chosen = files.flat_map(|of_file| {
        let mut seen = HashSet::default();
        let distinct =
            of_file.iter().filter(move |info| is_omission(info) && seen.insert(&info.message));
        distinct.take(MOST_NOT_JUDGED_IN_FILE).copied()
    });
    view::present(&Vec::from_iter(chosen.take(MOST_NOT_JUDGED)))
}

/// A line for each. A path is never broken, so that a terminal can open it.
fn write_not_judged(findings: &[Finding], out: &mut dyn Write) -> io::Result<()> {
    for Finding { span, message, .. } in findings {
        let location = printable(&format!("{}:{}:", span.file.name, span.line())).into_owned();
        let mut lines = fitted(&format!("{location} {message}"), HEADLINE_INDENT);
        if !lines[0].starts_with(&location) {
            lines = [vec![location], fitted(message, HEADLINE_INDENT)].concat();
        }
        writeln!(out, "{}", lines.join("\n    "))?;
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
