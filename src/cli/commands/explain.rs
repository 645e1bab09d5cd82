//! `kubelet-lint explain` describes a rule, a field, a flag or a feature gate.

use crate::cli::{Error, Status, output};
use crate::reference;

const EXAMPLES: &str = "\
Examples:
  kubelet-lint explain list-delimiter
  kubelet-lint explain evictionHard
  kubelet-lint explain --network-plugin
  kubelet-lint explain NodeSwap
  kubelet-lint explain kubelet_max_pods";

/// Explain a rule, or show the type, default and history of a field, flag or feature gate
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A rule, a field, a flag, a feature gate, or an installer's name for a setting
    #[arg(allow_hyphen_values = true)]
    name: String,
}

pub fn run(args: Args) -> Result<Status, Error> {
    let pages =
        reference::explain(&args.name).map_err(|unknown| Error::Usage(unknown.to_string()))?;
    let pages: Vec<_> = pages.iter().map(ToString::to_string).collect();
    output::print(|out| write!(out, "{}", pages.join("\n")))?;
    Ok(Status::Clean)
}
