//! The commands. Each has a file with its options, `Args`, and a function `run`.

mod allocatable;
pub(super) mod check;
mod completions;
mod diff;
mod effective;
mod explain;
mod man;
mod migrate;
mod rules;
mod schema;
mod server;
mod upgrade;
mod why;

use super::{Error, Status, output};
use crate::finding::{Finding, Severity};

/// Each command's help is the comment on its `Args`.
#[derive(clap::Subcommand)]
pub(super) enum Command {
    Check(check::Args),
    Why(why::Args),
    Effective(effective::Args),
    Diff(diff::Args),
    Upgrade(upgrade::Args),
    Migrate(migrate::Args),
    Allocatable(allocatable::Args),
    Rules(rules::Args),
    Explain(explain::Args),
    Schema(schema::Args),
    Completions(completions::Args),
    Man(man::Args),
    Server(server::Args),
}

impl Command {
    pub(super) fn run(self) -> Result<Status, Error> {
        match self {
            Self::Check(args) => check::run(args),
            Self::Why(args) => why::run(args),
            Self::Effective(args) => effective::run(args),
            Self::Diff(args) => diff::run(args),
            Self::Upgrade(args) => upgrade::run(args),
            Self::Migrate(args) => migrate::run(args),
            Self::Allocatable(args) => allocatable::run(args),
            Self::Rules(args) => rules::run(args),
            Self::Explain(args) => explain::run(args),
            Self::Schema(args) => schema::run(args),
            Self::Completions(args) => completions::run(args),
            Self::Man(args) => man::run(args),
            Self::Server(args) => server::run(args),
        }
    }
}

/// The formats of the commands that print data and not findings.
#[derive(Clone, Copy, clap::ValueEnum)]
enum DataFormat {
    Human,
    Json,
}

/// Says on standard error why a node that is being described would not start.
fn status_of_errors<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Status {
    let errors = findings.into_iter().filter(|finding| finding.severity == Severity::Error);
    let line = |error: Finding| {
        format!("error: {}:{}: {}", error.span.file.name, error.span.line(), error.message)
    };
    let lines: std::collections::BTreeSet<_> =
        crate::report::presentable(errors).into_iter().map(line).collect();
    lines.iter().for_each(output::note);
    if lines.is_empty() { Status::Clean } else { Status::Findings }
}
