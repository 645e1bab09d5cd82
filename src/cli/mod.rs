//! Arguments, commands and the exit status.

mod commands;
#[cfg(test)]
mod examples;
mod fixing;
mod input;
mod output;
mod reporting;

use std::io;
use std::path::Path;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use crate::finding::{Failure, nearest};
use commands::{Command, check};

const EXAMPLES: &str = "\
Examples:
  kubelet-lint                        check everything under this folder
  kubelet-lint -k 1.30 config.yaml    check one file, as 1.30 reads it
  kubelet-lint -- --config=config.yaml --max-pods=50
                                      check a kubelet's command line
  kubelet-lint --root /               check this machine's own kubelet
  kubelet-lint --diff                 show what --fix would change
  kubelet-lint --write-baseline known.json
                                      accept today's findings, for --baseline
  kubelet-lint diff --base main       say what a branch does to the nodes
  journalctl -u kubelet | kubelet-lint why -
                                      say why a node is down

Exit status:
  0  nothing at or above --fail-on
  1  findings
  2  bad usage, a file that cannot be read, or nothing to check";

/// Gives the kubelet's verdict on its configuration before any node does
#[derive(Parser)]
#[command(
    name = "kubelet-lint",
    version,
    max_term_width = 80,
    after_help = EXAMPLES,
    args_conflicts_with_subcommands = true,
    subcommand_help_heading = "Commands (the default is check)"
)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    check: check::Args,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    Clean = 0,
    Findings = 1,
    /// The linter could not do all of its job.
    Failed = 2,
}

/// What ends a command early.
#[derive(Debug, thiserror::Error)]
enum Error {
    #[error("{0}")]
    Usage(String),
    #[error("{}: {}", .0.file, .0.message)]
    File(Failure),
    #[error("cannot write the output: {0}")]
    Output(#[from] io::Error),
}

impl Cli {
    fn into_command(self) -> Result<Command, Error> {
        let first = self.check.input.paths.first().and_then(|path| path.to_str());
        let Some(word) = first.filter(|word| !Path::new(word).exists()) else {
            return Ok(self.command.unwrap_or(Command::Check(self.check)));
        };
        let cli = Self::command();
        match nearest(word, cli.get_subcommands().map(clap::Command::get_name)) {
            Some(name) if name == word => Err(Error::Usage(format!(
                "put the command before the options: `kubelet-lint {name} ...`"
            ))),
            Some(name) if word.chars().all(char::is_alphabetic) => Err(Error::Usage(format!(
                "`{word}` is neither a command nor a file; did you mean `kubelet-lint {name}`?"
            ))),
            _ => Ok(Command::Check(self.check)),
        }
    }
}

/// Runs the command line of this process.
pub fn run() -> ExitCode {
    let status = Cli::parse().into_command().and_then(Command::run).unwrap_or_else(|error| {
        output::complain(&error);
        Status::Failed
    });
    ExitCode::from(status as u8)
}
