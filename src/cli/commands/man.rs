//! `kubelet-lint man` writes the man pages, from the same text as `--help`.

use std::path::PathBuf;

use clap::CommandFactory;

use crate::cli::{Cli, Error, Status, output};

/// Print the man page
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kubelet-lint man | man -l -")]
pub struct Args {
    /// Write it, and a page for each command, into this folder instead
    #[arg(long, value_name = "DIR")]
    into: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<Status, Error> {
    match args.into {
        Some(folder) => clap_mangen::generate_to(Cli::command(), folder)?,
        None => output::print(|out| clap_mangen::Man::new(Cli::command()).render(out))?,
    }
    Ok(Status::Clean)
}
