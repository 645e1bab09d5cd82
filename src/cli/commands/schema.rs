//! `kubelet-lint schema` prints a JSON Schema of one release's config file, for editors.

use crate::cli::{Error, Status, output};
use crate::kubelet::catalog::NEWEST;
use crate::kubelet::{Os, Target};
use crate::values::Release;
use crate::{project, reference};

/// Print a JSON Schema of KubeletConfiguration, for an editor's completion
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kubelet-lint schema -k 1.34 > kubelet-1.34.schema.json")]
pub struct Args {
    /// Such as 1.34 [default: the newest]
    #[arg(short = 'k', long, value_name = "VERSION", value_parser = project::known_version)]
    kubernetes_version: Option<Release>,
    /// The nodes' operating system
    #[arg(long, ignore_case = true, default_value = "linux")]
    os: Os,
}

pub fn run(args: Args) -> Result<Status, Error> {
    let target = Target::new(args.kubernetes_version.unwrap_or(NEWEST.into()), args.os);
    output::print(|out| writeln!(out, "{:#}", reference::schema(target)))?;
    Ok(Status::Clean)
}
