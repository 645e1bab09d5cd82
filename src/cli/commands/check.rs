//! `kubelet-lint check`, the default command, reports the faults in kubelet settings.

use std::path::{Path, PathBuf};

use crate::cli::fixing::{FIXES, FixArgs, Run};
use crate::cli::input::InputArgs;
use crate::cli::output;
use crate::cli::reporting::ReportArgs;
use crate::cli::{EXAMPLES, Error, Status};
use crate::fix::{Allow, Goal};
use crate::project::BaselineFile;
use crate::report::counted;

/// Report what the kubelet would refuse or ignore
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    pub input: InputArgs,
    #[command(flatten)]
    report: ReportArgs,
    /// Accept the present findings by writing them to this file
    #[arg(long, value_name = "FILE", conflicts_with = "fixing", help_heading = output::RULES)]
    write_baseline: Option<PathBuf>,

    #[command(flatten)]
    fixes: FixArgs,
    /// Also make the corrections that change what a running node does
    #[arg(long, requires = "fixing", help_heading = FIXES)]
    unsafe_fixes: bool,
}

pub fn run(args: Args) -> Result<Status, Error> {
    if let Some(path) = &args.write_baseline {
        return write_baseline(&args, path);
    }
    let allow = if args.unsafe_fixes { Allow::All } else { Allow::Safe };
    Run { input: &args.input, report: &args.report, goal: Goal::Check, allow }.with(&args.fixes)
}

/// A run that could not read everything writes nothing, since its baseline would lack findings.
fn write_baseline(args: &Args, path: &Path) -> Result<Status, Error> {
    let project = args.report.open_with(&args.input, BaselineFile::None)?;
    let mut report = project.check();
    if report.failures.is_empty() && (args.input.allow_empty || !report.files.is_empty()) {
        match project.write_baseline(path, &report) {
            Ok(kept) => {
                let accepted = std::mem::take(&mut report.findings).len();
                report.suppressed += accepted;
                let kept = match kept {
                    0 => String::new(),
                    _ => format!(", and kept {kept} that this run did not look for"),
                };
                output::note(format_args!(
                    "Wrote {} to {}{kept}.",
                    counted(accepted, "finding"),
                    path.display()
                ));
            }
            Err(failure) => report.failures.push(failure),
        }
    }
    args.report.finish(report, &args.input)
}
