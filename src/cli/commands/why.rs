//! `kubelet-lint why` finds in a kubelet's log what keeps it from running.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use super::DataFormat;
use crate::analysis::why::log::{LastStart, last_start};
use crate::analysis::why::{self, Cause};
use crate::cli::input::{InputArgs, is_dash};
use crate::cli::{Error, Status, output};
use crate::files::{Archive, bundle, display_name, normalize, uncompressed};
use crate::finding::{Failure, Finding};
use crate::report::why::Answer;
use crate::report::{self, Style};

const EXAMPLES: &str = "\
Examples:
  journalctl -u kubelet | kubelet-lint why -          from the log alone
  journalctl -u kubelet | kubelet-lint why - infra/   at the repository's line
  sudo journalctl -u kubelet | sudo kubelet-lint why - --root /
  kubelet-lint why sosreport-w1.tar.xz

Exit status:
  0  the last start shows no cause
  1  a cause
  2  bad usage, or no kubelet's log";

/// Say why a kubelet does not run, from its log or a support bundle
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A log, - for standard input, or a support bundle. With no PATH, it alone is read
    #[arg(value_name = "LOG")]
    log: PathBuf,
    #[command(flatten)]
    input: InputArgs,
    /// How to write the causes
    #[arg(long, default_value = "human", help_heading = output::OUTPUT)]
    format: DataFormat,
    #[command(flatten)]
    color: output::ColorArgs,
}

pub fn run(args: Args) -> Result<Status, Error> {
    let answer = answer(&args.log, args.input);
    output::print(|out| match (&answer, args.format) {
        (Ok(answer), DataFormat::Human) => {
            report::why::human(answer, Style { color: args.color.is_on() }, out)
        }
        (Ok(answer), DataFormat::Json) => report::why::json(&answer.causes, &answer.failures, out),
        (Err(Error::File(failure)), DataFormat::Json) => {
            report::why::json(&[], std::slice::from_ref(failure), out)
        }
        (Err(_), _) => Ok(()),
    })?;
    let Answer { causes, failures, .. } = answer?;
    output::complain_of(&failures);
    Ok(match (causes.is_empty(), failures.is_empty()) {
        (false, _) => Status::Findings,
        (true, true) => Status::Clean,
        (true, false) => Status::Failed,
    })
}

fn answer(path: &Path, mut input: InputArgs) -> Result<Answer, Error> {
    if is_dash(path) && input.reads_stdin() {
        return Err(Error::Usage("standard input cannot be both the log and a PATH".into()));
    }
    let mut log = if is_dash(path) { "<stdin>".into() } else { display_name(&normalize(path)) };
    let failure = |log: &str, message: String| Error::File(Failure { file: log.into(), message });
    let Source { start, inner_path, archive } =
        read(path).map_err(|error| failure(&log, format!("cannot read it: {error}")))?;
    if let Some(inner_path) = inner_path {
        log = format!("{log}/{inner_path}");
        // A PATH asks for the line in a repository, and not on the node.
        if input.root.is_none() && input.paths.is_empty() {
            archive.into_iter().for_each(|archive| archive.mount(path));
            input.root = Some(path.into());
        }
    }
    let mut causes = why::causes(&start);
    if !start.is_kubelets && causes.iter().all(|cause| cause.rule.is_none()) {
        let advice = "`journalctl -u kubelet` prints one; for k3s it is `journalctl -u k3s`";
        return Err(failure(&log, format!("it is no kubelet's log; {advice}")));
    }
    let (other_errors, failures) = locate(&mut causes, &start, input)?;
    Ok(Answer { log, start, causes, other_errors, failures })
}

/// A log's last start. A bundle gives its log's path, and is the node's disk too.
#[derive(Default)]
struct Source {
    start: LastStart,
    inner_path: Option<String>,
    archive: Option<Archive>,
}

fn read(path: &Path) -> io::Result<Source> {
    let kubelets: bundle::ReadLog<_> =
        &|log| Ok(Some(last_start(log)?).filter(|start| start.is_kubelets));
    let (archive, log) = if !is_dash(path) && path.is_dir() {
        (None, bundle::read_folder(path, kubelets)?)
    } else {
        let (mut stream, is_tar) = match is_dash(path) {
            true => uncompressed(io::stdin().lock())?,
            false => uncompressed(File::open(path)?)?,
        };
        if !is_tar {
            return Ok(Source { start: last_start(&mut stream)?, ..Source::default() });
        }
        let (archive, log) = bundle::read_archive(&mut stream, kubelets)?;
        (Some(archive), log)
    };
    let (inner_path, start) = log.ok_or_else(|| {
        io::Error::other("it holds no kubelet's log; `--root` checks a bundle's files without one")
    })?;
    Ok(Source { start, inner_path: Some(inner_path), archive })
}

/// Finds the causes in the user's files, if any are named. Gives the errors that are left over.
fn locate(
    causes: &mut [Cause],
    start: &LastStart,
    mut input: InputArgs,
) -> Result<(Vec<Finding>, Vec<Failure>), Error> {
    if input.paths.is_empty()
        && input.args.is_empty()
        && input.root.is_none()
        && !input.reads_stdin()
    {
        return Ok(Default::default());
    }
    input.kubernetes_version = input.kubernetes_version.or(start.release);
    let mut scan = input.open()?.each_node(|node, options| why::suspect(node, options, causes));
    if scan.is_empty && scan.failures.is_empty() && !input.paths.is_empty() {
        scan.failures.extend(input.nothing_to_check(&[]));
    }
    Ok((why::blame(causes, scan.results, scan.findings, start.host.as_deref()), scan.failures))
}
