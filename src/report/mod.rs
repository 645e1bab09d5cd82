//! Prints the findings and the other commands' results. Each format has a file, and secrets are
//! masked for all.

pub mod allocatable;
pub mod comparison;
pub mod diff;
pub mod effective;
mod escape;
mod excerpt;
mod github;
mod gitlab;
mod human;
mod json;
mod junit;
mod layout;
mod lookalikes;
mod markdown;
mod markup;
pub mod migrate;
mod repository;
mod sarif;
mod secrets;
mod sensitive;
mod short;
mod summary;
mod view;
pub mod why;

use std::io::{self, Write};

pub use escape::{printable, write_json};
pub use summary::{counted, describe, not_judged};
pub use view::some_of;

use crate::finding::{Failure, Finding, Severity};
use crate::lint::Report;
use crate::parallel;
use view::View;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// With the source, labels and help
    Human,
    /// One line for each finding
    Short,
    /// One versioned document
    Json,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// Annotations in GitHub Actions
    Github,
    /// A GitLab Code Quality report
    Gitlab,
    /// JUnit XML
    Junit,
    /// For a pull request's comment
    Markdown,
}

#[derive(Debug, Clone, Copy)]
pub struct Style {
    pub color: bool,
}

/// Gives back the lines of the summary that the format has no place for, and a person should see.
pub fn write(
    report: &Report,
    format: Format,
    least: Severity,
    style: Style,
    out: &mut dyn Write,
) -> io::Result<Vec<String>> {
    let view = View::of(report, least, format);
    match format {
        Format::Human => human::write(&view, style, out),
        Format::Short => short::write(&view, out),
        Format::Json => json::write(&view, out),
        Format::Sarif => sarif::write(&view, out),
        Format::Github => github::write(&view, out),
        Format::Gitlab => gitlab::write(&view, out),
        Format::Markdown => markdown::write(&view, out),
        Format::Junit => junit::write(&view, out),
    }?;
    let has_summary = matches!(format, Format::Human | Format::Json | Format::Markdown);
    let is_read_live = matches!(format, Format::Short | Format::Github);
    let needs_summary = !has_summary && (is_read_live || view.omitted > 0);
    let asides = if needs_summary { summary::lines(report, view.omission()) } else { Vec::new() };
    parallel::discard(view.findings);
    Ok(asides)
}

/// Findings with their secrets masked, for what prints them in a way of its own.
pub fn presentable<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Vec<Finding> {
    view::present(&Vec::from_iter(findings))
}

/// The report of a run that could not start.
pub fn of_failure(failure: Failure) -> Report {
    let (findings, nodes, files, elsewhere, unlisted, seen) = Default::default();
    Report {
        findings,
        nodes,
        failures: vec![failure],
        files,
        suppressed: 0,
        elsewhere,
        unlisted,
        seen,
    }
}
