//! `kubelet-lint upgrade` reports what later Kubernetes releases do to today's settings.

use crate::cli::fixing::{FixArgs, Run};
use crate::cli::input::InputArgs;
use crate::cli::reporting::ReportArgs;
use crate::cli::{Error, Status};
use crate::fix::{Allow, Goal};
use crate::project;
use crate::values::Release;

const EXAMPLES: &str = "\
Examples:
  kubelet-lint upgrade --to 1.34         nodes whose files give their version
  kubelet-lint upgrade --to 1.34 --nodes nodes.json
                                         each node from the version that it runs
  kubelet-lint upgrade -k 1.23 --to 1.30 --root /
                                         this machine, from 1.23
  kubelet-lint upgrade --to 1.34 --format markdown
                                         for a pull request or a ticket
  kubelet-lint upgrade --to 1.34 --fix   make the fixes that are safe on both";

/// Show what stops working, and which defaults change, on the way to a later release
#[derive(clap::Args)]
#[command(
    after_help = EXAMPLES,
    override_usage = "kubelet-lint upgrade [OPTIONS] --to <VERSION> [PATH]... [-- <ARGS>...]"
)]
pub struct Args {
    /// The release to upgrade to; -k is the one that the nodes run now
    #[arg(long, value_name = "VERSION", value_parser = project::known_version)]
    to: Release,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    report: ReportArgs,
    #[command(flatten)]
    fixes: FixArgs,
}

pub fn run(args: Args) -> Result<Status, Error> {
    let goal = Goal::Upgrade(args.to);
    Run { input: &args.input, report: &args.report.listing_all(), goal, allow: Allow::Safe }
        .with(&args.fixes)
}
