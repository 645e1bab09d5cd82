//! `kubelet-lint migrate` rewrites a kubelet's flags as a config file.

use super::{DataFormat, status_of_errors};
use crate::analysis::migrate;
use crate::cli::input::InputArgs;
use crate::cli::{Error, Status, output};
use crate::report;

const EXAMPLES: &str = "\
Examples:
  kubelet-lint migrate -k 1.30 -- --max-pods=50 --v=2 > config.yaml
  kubelet-lint migrate -k 1.30 kubelet.service

The result is printed; no file is changed.";

/// Rewrite a kubelet's flags as a config file that behaves the same
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,
    /// How to write the file and the flags that must stay
    #[arg(long, default_value = "human")]
    format: DataFormat,
    #[command(flatten)]
    color: output::ColorArgs,
}

pub fn run(args: Args) -> Result<Status, Error> {
    let mut scan = args.input.open()?.each_node(migrate::of);
    let status = args.input.conclude(&scan.failures, scan.is_empty);
    // Naming one of an installer's nodes would only lead to the same refusal.
    if scan.results.len() > 1 && scan.results.iter().any(Result::is_ok) {
        let count = scan.results.len();
        return Err(Error::Usage(format!(
            "found {count} nodes, and `migrate` writes one file; name one unit or env file, or give --host"
        )));
    }
    let Some(migration) = scan.results.pop().filter(|_| status != Status::Failed) else {
        return Ok(status.max(status_of_errors(&scan.findings)));
    };
    let migration = migration.map_err(|reason| Error::Usage(reason.to_string()))?;
    output::print(|out| match args.format {
        DataFormat::Human => report::migrate::yaml(&migration, out),
        DataFormat::Json => report::migrate::json(&migration, out),
    })?;
    Ok(status_of_errors(&migration.errors))
}
