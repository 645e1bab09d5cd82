//! `kubelet-lint server` starts the language server, for editors.

use crate::cli::{Error, Status};
use crate::kubelet::Os;
use crate::sources::NodeOptions;
use crate::values::Release;
use crate::{project, server};

/// Serve diagnostics, quick fixes and hover to an editor, over LSP on standard input and output
#[derive(clap::Args)]
pub struct Args {
    /// Such as 1.34 [default: .kubelet-lint.yaml, else what the files say, else the newest]
    #[arg(short = 'k', long, value_name = "VERSION", value_parser = project::known_version)]
    kubernetes_version: Option<Release>,
    /// The nodes' operating system [default: as for the version, else linux]
    #[arg(long, ignore_case = true)]
    os: Option<Os>,
    /// Some editors pass this; it is the only transport
    #[arg(long, hide = true)]
    stdio: bool,
}

pub fn run(args: Args) -> Result<Status, Error> {
    let release = args.kubernetes_version;
    let (version, patch) =
        (release.map(|release| release.minor), release.and_then(|release| release.patch));
    let node_options = NodeOptions { version, patch, os: args.os, ..NodeOptions::default() };
    // The protocol wants status 1 for an `exit` that no `shutdown` came before.
    Ok(if server::run(node_options) { Status::Clean } else { Status::Findings })
}
