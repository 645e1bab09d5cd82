//! `kubelet-lint rules` lists the rules, and writes their reference for the docs.

use crate::cli::{Error, Status, output};
use crate::reference;

/// List the rules
#[derive(clap::Args)]
pub struct Args {
    /// Markdown is the whole reference, with examples
    #[arg(long, default_value = "human")]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Human,
    Json,
    Markdown,
    /// The table of docs/node-does-not-start.md
    #[value(hide = true)]
    Symptoms,
}

pub fn run(args: Args) -> Result<Status, Error> {
    output::print(|out| match args.format {
        Format::Human => write!(out, "{}", reference::index()),
        Format::Markdown => write!(out, "{}", reference::manual()),
        Format::Symptoms => write!(out, "{}", reference::symptom_table()),
        Format::Json => writeln!(out, "{}", reference::rules_json()),
    })?;
    Ok(Status::Clean)
}
