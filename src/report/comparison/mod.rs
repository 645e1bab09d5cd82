//! The output of `diff`. Each format has a file.

mod human;
mod json;
mod markdown;
mod view;

use std::io::{self, Write};

use super::Style;
use crate::analysis::diff::{Changes, Spread};
use crate::finding::Failure;
use crate::lint::Omissions;
use view::View;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    /// For a terminal
    Human,
    /// One versioned document
    Json,
    /// For a pull request's comment
    Markdown,
}

pub fn write_changes(
    changes: &Changes,
    omissions: &Omissions,
    failures: &[Failure],
    format: Format,
    style: Style,
    out: &mut dyn Write,
) -> io::Result<()> {
    match format {
        Format::Human => human::write(&View::of_changes(changes, omissions, failures), style, out),
        Format::Json => json::changes(changes, omissions, failures, out),
        Format::Markdown => markdown::write(&View::of_changes(changes, omissions, failures), out),
    }
}

pub fn write_spread(
    spread: &Spread,
    omissions: &Omissions,
    failures: &[Failure],
    format: Format,
    style: Style,
    out: &mut dyn Write,
) -> io::Result<()> {
    match format {
        Format::Human => human::write(&View::of_spread(spread, omissions, failures), style, out),
        Format::Json => json::spread(spread, omissions, failures, out),
        Format::Markdown => markdown::write(&View::of_spread(spread, omissions, failures), out),
    }
}
