//! `kubelet-lint completions` prints a shell's completion script.

use clap::CommandFactory;

use crate::cli::{Cli, Error, Status, output};

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_help = "Example:\n  source <(kubelet-lint completions bash)")]
pub struct Args {
    shell: clap_complete::Shell,
}

pub fn run(args: Args) -> Result<Status, Error> {
    // The generator panics on a closed pipe, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), env!("CARGO_PKG_NAME"), &mut script);
    output::print(|out| out.write_all(&script))?;
    Ok(Status::Clean)
}
